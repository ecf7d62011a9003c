// Serves the built page under a sub-path.
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";

import { test as base } from "@playwright/test";
import sirv from "sirv";

import { DIST } from "./files.ts";

const SUB_PATH = "/some/sub.js/path/";

export const test = base.extend<object, { site: string }>({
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
});
