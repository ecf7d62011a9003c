// The main paths in WebKitGTK, over plain WebDriver. It needs a display, such as `xvfb-run` gives.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";

import { expect } from "@playwright/test";

import { hermesCall, linkTo, weatherCase } from "./support/cases.ts";
import { maskscope } from "./support/files.ts";
import { test as base } from "./support/site.ts";

/** Sends one of the session's commands, and gives its value. */
type Send = (route: string, body?: object) => Promise<any>; // eslint-disable-line @typescript-eslint/no-explicit-any

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const test = base.extend<{ send: Send }>({
  // eslint-disable-next-line no-empty-pattern
  send: async ({}, use) => {
    const port = await freePort();
    const driver = spawn("WebKitWebDriver", [`--port=${port}`], { stdio: "ignore" });
    const origin = `http://127.0.0.1:${port}`;
    const post: Send = async (route, body = {}) => {
      const response = await fetch(origin + route, { method: "POST", body: JSON.stringify(body) });
      const { value } = await response.json();
      if (!response.ok) throw new Error(`${route}: ${JSON.stringify(value)}`);
      return value;
    };
    try {
      await expect(() => fetch(`${origin}/status`)).toPass({ timeout: 20_000 });
      const session = `/session/${(await post("/session", { capabilities: {} })).sessionId}`;
      await post(`${session}/window/rect`, { width: 1366, height: 860 });
      await use((route, body) => post(session + route, body));
      await fetch(origin + session, { method: "DELETE" });
    } finally {
      driver.kill();
    }
  },
});

const id = (name: string) => `[data-testid=${name}]`;

async function act(send: Send, selector: string, action: string, body?: object): Promise<void> {
  const [element] = Object.values(await send("/element", { using: "css selector", value: selector }));
  await send(`/element/${element}/${action}`, body);
}

function expectText(send: Send, selector: string, attribute = "") {
  const script = "const found = document.querySelector(arguments[0]); return found?.getAttribute(arguments[1]) ?? found?.textContent";
  return expect.poll(() => send("/execute/sync", { script, args: [selector, attribute] }), { message: selector, timeout: 60_000 });
}

test("the first example is diagnosed, fixed, undone and kept across a reload", async ({ send, site }) => {
  await send("/url", { url: site });
  await expectText(send, id("cause")).toContain("The masks block this sound call");
  await expectText(send, id("page"), "data-busy").toBe("false");
  for (const [button, verdict] of [["^=Apply", "accepted"], ["=Undo", "rejected"], ["=Redo", "accepted"]]) {
    await act(send, `button[aria-label${button}]`, "click");
    await expectText(send, id("grammar-verdict")).toBe(verdict);
  }
  await send("/refresh");
  await expectText(send, id("grammar-verdict")).toBe("accepted");
});

test("a link opens with the command's mask and its reply, and the output takes typing", async ({ send, site }) => {
  const start = { ...weatherCase(), tokenizer: "bytes", outputs: [{ text: hermesCall("get_weather", '{"location": "Oslo"}') }] };
  const [{ steps }] = JSON.parse(maskscope("trace", start, "--json")).outputs;
  await send("/url", { url: linkTo(site, start, { view: "reply", step: 5 }) });
  await expectText(send, id("allowed"), "data-crc").toBe(String(steps[5].mask_crc32));
  await expectText(send, id("streamed")).toContain("Oslo");
  await act(send, id("output"), "value", { text: "<tool_call>x" });
  await expectText(send, id("grammar-verdict")).toBe("rejected");
});
