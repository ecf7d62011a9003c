import { readFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";

import { DIST, expect, test, weatherCase } from "./support/index.ts";

const FILES = readdirSync(DIST, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => path.relative(DIST, path.join(entry.parentPath, entry.name)))
  .filter((file) => !file.startsWith("tokenizers"));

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
});

test("at most 1.8 MB load before the first mask, and 4 MB after it, tokenizers aside", async ({ playground, page, context }) => {
  const fetched = new Set<string>();
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const hadMask: boolean[] = [];
  const later = /worker-full|code-editor/;
  await context.route(later, async (route) => {
    hadMask.push(await page.evaluate(() => document.querySelector("[data-crc]") !== null));
    await released;
    await route.continue();
  });
  context.on("request", (request) => fetched.add(request.url().slice(playground.site.length).split("?")[0] || "index.html"));
  await page.goto(playground.site);
  await expect(playground.get("allowed")).toHaveAttribute("data-crc", /\d/, { timeout: 100_000 });
  const first = [...fetched].filter((file) => FILES.includes(file) && !later.test(file));
  release();
  await playground.idle();
  expect(hadMask, "the full worker's two files and CodeMirror are asked for after the first mask").toEqual([true, true, true]);
  expect(first.filter((file) => file.endsWith(".wasm"))).toHaveLength(1);

  const [before, after] = [gzipped(first), gzipped(FILES.filter((file) => !first.includes(file)))];
  console.log(`Before the first mask: ${before} bytes gzip. All the rest: ${after} bytes gzip`);
  test.skip(!process.env.MASKSCOPE_RELEASE, "these budgets are for the release build");
  expect(before).toBeLessThanOrEqual(1_800_000);
  expect(after).toBeLessThanOrEqual(4_000_000);
});

test("a plain field stands in for the editor, and hands over its text, its cursor and its marks", async ({ playground, page, context }) => {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await context.route(/code-editor/, (route) => released.then(() => route.continue()));
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.setRequest('{"type": }');
  await expect(playground.get("stale")).toBeVisible();
  await playground.press("ArrowLeft");
  release();
  await expect(page.locator(".cm-lintRange-error")).toHaveText("}");
  await page.keyboard.type("[]");
  expect(await playground.requestText()).toBe('{"type": []}');
});
