import { readFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { DIST, expect, test } from "./support/index.ts";

function gzipped(files: string[]): number {
  return files.reduce((sum, file) => sum + gzipSync(readFileSync(path.join(DIST, file))).length, 0);
}

test("at most 700 KB load before the editor takes typing, and the page keeps that text", async ({ playground, page, context }) => {
  const loaded = new Set<string>();
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await context.route(/page.*\.wasm/, (route) => released.then(() => route.continue()));
  page.on("response", (response) => loaded.add(response.url().slice(playground.site.length).split("?")[0] || "index.html"));
  await page.goto(playground.site, { waitUntil: "commit" });
  await playground.get("request").pressSequentially('{"type": "string"');
  const size = gzipped([...loaded]);
  console.log(`Before typing: ${size} bytes gzip`);
  expect(size).toBeLessThanOrEqual(700_000);

  release();
  await playground.idle();
  await page.keyboard.type("}");
  await expect(playground.get("reading")).toContainText("Read as a JSON Schema");
  console.log(`The page without its worker: ${gzipped([...loaded].filter((file) => !/^(worker|tokenizers)/.test(file)))} bytes gzip`);
});

test("all but the tokenizers and the second engine take at most 2.5 MB", async ({ playground, context }) => {
  test.skip(!process.env.MASKSCOPE_RELEASE, "this budget is for the release build");
  const entries = readdirSync(DIST, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const files = entries.map((entry) => path.relative(DIST, path.join(entry.parentPath, entry.name)));
  const size = gzipped(files.filter((file) => !/^(tokenizers|worker-guidance)/.test(file)));
  console.log(`In all: ${size} bytes gzip`);
  expect(size).toBeLessThanOrEqual(2_500_000);

  const fetched: string[] = [];
  context.on("request", (request) => fetched.push(request.url()));
  await playground.open();
  expect(fetched.filter((url) => /\.wasm/.test(url))).toHaveLength(2);
  expect(fetched.filter((url) => url.includes("guidance"))).toEqual([]);
});
