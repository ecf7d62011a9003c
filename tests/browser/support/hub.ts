// A stand-in for huggingface.co, with SmolLM2's files under any name. The browser reaches it over HTTPS through a
// proxy, and so follows its redirects and applies CORS as it does for the real one.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync } from "node:fs";
import { type IncomingMessage, type ServerResponse, createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import path from "node:path";

import { SMOLLM2 } from "./files.ts";

export const HUB = "https://huggingface.co";
export const CDN = "https://cdn.hub.test";

function selfSigned(): { key: Buffer; cert: Buffer } {
  const args = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=hub.test", "-keyout", "-", "-out", "-"];
  const both = execFileSync("openssl", args, { stdio: "pipe" });
  return { key: both, cert: both };
}

export class LocalHub {
  proxy = "";
  /** If set, every model is gated, and this token opens it. */
  token?: string;
  allowsOrigin = true;
  readonly asked: { url: string; authorization?: string }[] = [];
  private readonly site = createServer(selfSigned(), (request, response) => this.answer(request, response));
  // Every tunnel ends here, whatever host it names.
  private readonly tunnel = createProxy((_, response) => response.writeHead(502).end()).on("connect", (_, socket) => {
    socket.on("error", () => undefined).write("HTTP/1.1 200 OK\r\n\r\n");
    this.site.emit("connection", socket);
  });

  async start(): Promise<void> {
    await once(this.tunnel.listen(0, "127.0.0.1"), "listening");
    this.proxy = `http://127.0.0.1:${(this.tunnel.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.site.closeAllConnections();
    this.tunnel.close();
  }

  private answer({ url = "", method, headers }: IncomingMessage, response: ServerResponse): void {
    const origin = `https://${headers.host}`;
    if (![HUB, CDN].includes(origin)) return void response.writeHead(502).end();
    if (this.allowsOrigin) {
      response.setHeader("access-control-allow-origin", origin === CDN ? "*" : (headers.origin ?? "*"));
      response.setHeader("access-control-allow-headers", "authorization");
    }
    if (method === "OPTIONS") return void response.writeHead(200).end();
    this.asked.push({ url: origin + url, authorization: headers.authorization });

    const name = path.basename(url);
    const refuse = (status: number, code: string) => void response.writeHead(status, { "x-error-code": code }).end();
    if (!url.includes("/resolve/")) return void createReadStream(path.join(SMOLLM2, name)).pipe(response);
    if (this.token && headers.authorization !== `Bearer ${this.token}`) return refuse(headers.authorization ? 403 : 401, "GatedRepo");
    if (!existsSync(path.join(SMOLLM2, name))) return refuse(404, "EntryNotFound");
    // A large file lies on another host, and a small one in the hub's own cache.
    const isLarge = name === "tokenizer.json";
    response.writeHead(isLarge ? 302 : 307, { location: isLarge ? `${CDN}/signed/${name}` : `/api/resolve-cache/${name}` }).end();
  }
}
