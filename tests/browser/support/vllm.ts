// A vLLM for tests: the real one at MASKSCOPE_VLLM_URL, or a local server that replays what the real one said.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { type IncomingMessage, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";

import { ROOT } from "./files.ts";

export const REAL_URL = process.env.MASKSCOPE_VLLM_URL;
export const KEY = (REAL_URL && process.env.VLLM_API_KEY) || "local-test-key";
export const IS_RECORDING = Boolean(REAL_URL && process.env.MASKSCOPE_RECORD);

const RECORDING = path.join(ROOT, "tests/live/exchanges.jsonl.gz");

export interface Exchange {
  route: string;
  request: string;
  status: number;
  response: string;
}

/** Answers in place of the recording, and returns true; or returns false. */
export type Fault = (exchange: Exchange, response: ServerResponse) => boolean;

const exchanges: Exchange[] = IS_RECORDING && !existsSync(RECORDING) ? [] : readRecording();

function readRecording(): Exchange[] {
  const lines = gunzipSync(readFileSync(RECORDING)).toString().trimEnd().split("\n");
  return lines.map((line) => JSON.parse(line) as Exchange);
}

async function record(route: string, request: string): Promise<Exchange> {
  const headers = { "content-type": "application/json", authorization: `Bearer ${KEY}` };
  const answer = await fetch(`${REAL_URL}${route}`, request ? { method: "POST", headers, body: request } : { headers });
  const exchange = { route, request, status: answer.status, response: await answer.text() };
  exchanges.push(exchange);
  writeFileSync(RECORDING, gzipSync(exchanges.map((each) => `${JSON.stringify(each)}\n`).join(""), { level: 9 }));
  return exchange;
}

export class LocalVllm {
  url = "";
  key = KEY;
  allowsOrigin = true;
  fault: Fault = () => false;
  readonly seen: Exchange[] = [];
  private readonly server = createServer((request, response) => void this.answer(request, response));

  async start(): Promise<void> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.closeAllConnections();
    this.server.close();
  }

  private async answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [route, request] = [incoming.url ?? "", await text(incoming)];
    // As in vLLM, the key guards only /v1, and a 401 has no CORS header.
    if (incoming.method !== "OPTIONS" && route.startsWith("/v1") && incoming.headers.authorization !== `Bearer ${this.key}`) {
      return void response.writeHead(401).end('{"error":"Unauthorized"}');
    }
    if (this.allowsOrigin) {
      response.setHeader("access-control-allow-origin", incoming.headers.origin ?? "*");
      response.setHeader("access-control-allow-headers", "authorization, content-type");
    }
    if (incoming.method === "OPTIONS") return void response.writeHead(this.allowsOrigin ? 200 : 400).end();

    const known = exchanges.find((each) => each.route === route && each.request === request);
    const unknown = { route, request, status: 400, response: "This request was never recorded; see docs/live.md." };
    const exchange = known ?? (IS_RECORDING ? await record(route, request) : unknown);
    this.seen.push(exchange);
    if (this.fault(exchange, response)) return;
    const type = exchange.response.startsWith("data:") ? "text/event-stream" : "application/json";
    response.writeHead(exchange.status, { "content-type": type });
    for (const event of exchange.response.split(/(?<=\n\n)/)) {
      response.write(event);
      await new Promise((next) => setTimeout(next, 2));
    }
    response.end();
  }
}

/** Sends a stream's first events, then leaves it to `then`. */
export function interrupt(then: (response: ServerResponse) => void): Fault {
  return (exchange, response) => {
    if (!exchange.response.startsWith("data:")) return false;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`${exchange.response.split("\n\n").slice(0, 8).join("\n\n")}\n\n`, () => then(response));
    return true;
  };
}
