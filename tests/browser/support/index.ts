// Every test gets the built page under a sub-path, and fails on a console error or a request to another host.
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";

import { test as base, expect } from "@playwright/test";
import sirv from "sirv";

import { DIST } from "./files.ts";
import { Playground } from "./playground.ts";

export { expect };
export * from "./cases.ts";
export * from "./files.ts";
export { Playground };

const SUB_PATH = "/some/sub.js/path/";

/** What a test expects beyond the usual. Push to these before it happens. */
interface Allowed {
  origins: string[];
  errors: RegExp[];
}

export const test = base.extend<{ allowed: Allowed; playground: Playground }, { site: string }>({
  site: [
    // eslint-disable-next-line no-empty-pattern
    async ({}, use) => {
      if (!existsSync(path.join(DIST, "index.html"))) throw new Error("Build the page first: scripts/trunk build");
      const files = sirv(DIST, { etag: true });
      const server = createServer((request, response) => {
        if (!request.url?.startsWith(SUB_PATH)) return void response.writeHead(404).end();
        request.url = request.url.slice(SUB_PATH.length - 1);
        files(request, response);
      });
      await new Promise<void>((done) => server.listen(Number(process.env.MASKSCOPE_PORT ?? 0), "127.0.0.1", done));
      await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}${SUB_PATH}`);
      server.closeAllConnections();
      server.close();
    },
    { scope: "worker" },
  ],

  allowed: [
    async ({ context, site }, use) => {
      const allowed: Allowed = { origins: [new URL(site).origin], errors: [] };
      const errors: string[] = [];
      const origins = new Set<string>();
      context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      context.on("weberror", (error) => errors.push(String(error.error())));
      context.on("request", (request) => request.url().startsWith("http") && origins.add(new URL(request.url()).origin));
      await use(allowed);
      expect(errors.filter((error) => !allowed.errors.some((known) => known.test(error))), "console errors").toEqual([]);
      expect([...origins].filter((origin) => !allowed.origins.includes(origin)), "other hosts").toEqual([]);
    },
    { auto: true },
  ],

  playground: async ({ page, site }, use) => use(new Playground(page, site)),
});
