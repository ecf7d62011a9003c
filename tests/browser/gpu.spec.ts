// The benchmark view: the shipped run, a user's own result, and the share of a decode step.
import { readFileSync } from "node:fs";
import path from "node:path";

import type { Page } from "@playwright/test";

import { ROOT, expect, test, weatherCase } from "./support/index.ts";

interface Result {
  device: string;
  timings: { stage: string; dtype: string; masks: string; batch: number; median_us: number }[];
}

const read = (file: string) => JSON.parse(readFileSync(path.join(ROOT, file), "utf8")) as Result;
const SHIPPED = read("public/benchmarks/gpu.json");
const FROZEN = read("crates/gpu-bench/tests/bench/result-v1.json");

function median(result: Result, stage: string, dtype = "bf16", masks = "mix"): number {
  const found = result.timings.find((t) => t.stage === stage && t.dtype === dtype && t.masks === masks && t.batch === 256);
  return found?.median_us ?? NaN;
}

function open(page: Page, name: string, contents: object | string): Promise<void> {
  const buffer = Buffer.from(typeof contents === "string" ? contents : JSON.stringify(contents));
  return page.getByLabel("Open a result…").setInputFiles({ name, mimeType: "application/json", buffer });
}

const row = (page: Page, region: string, name: string) => page.getByRole("region", { name: region }).getByRole("row", { name });

test.beforeEach(async ({ playground }) => {
  await playground.open(weatherCase(), { view: "gpu" });
  await expect(playground.get("gpu-run")).toContainText(SHIPPED.device);
});

test("the shipped run is plotted with its card, the floor and the peer", async ({ playground, page }) => {
  expect(SHIPPED.device).toMatch(/^NVIDIA /);
  const batches = new Set(SHIPPED.timings.map((timing) => timing.batch)).size;
  for (const line of ["floor", "peer", "best"]) await expect(page.locator(`g.gpu-${line} circle`)).toHaveCount(batches);

  await playground.click("Apply");
  await page.getByLabel("Logits").selectOption({ label: "f32" });
  await page.getByLabel("Masks", { exact: true }).selectOption({ label: "up to 0.1% allowed" });
  await expect(row(page, "Median times", "Maskscope's kernel")).toContainText(median(SHIPPED, "apply", "f32", "few").toFixed(1));
  const height = async (line: string) => (await page.locator(`g.gpu-${line} circle`).last().boundingBox())?.y ?? NaN;
  expect(await height("peer")).toBeLessThan(await height("best"));
  await playground.expectAccessible();
});

test("the overhead is a share of the step time that the user enters", async ({ page }) => {
  const peer = row(page, "Share of a decode step", "XGrammar");
  await expect(peer).toContainText("–");
  await page.getByLabel("Decode step, ms").fill("12.5");
  await expect(peer).toContainText(`${(median(SHIPPED, "peer_upload_apply") / 125).toFixed(2)}%`);
  await page.getByLabel("Decode step, ms").fill("0");
  await expect(page.getByText("The step time must be a number above zero.")).toBeVisible();
  await expect(peer).toContainText("–");
});

test("a batch size between two measured ones is interpolated, and one beyond them gets no figure", async ({ page }) => {
  const peer = row(page, "Share of a decode step", "XGrammar");
  const times = SHIPPED.timings.filter((t) => t.stage === "peer_upload_apply" && t.dtype === "bf16" && t.masks === "mix");
  const [low, high] = times.sort((a, b) => b.batch - a.batch).slice(0, 2).reverse();
  await page.getByLabel("Decode step, ms").fill("10");
  await page.getByLabel("Batch size", { exact: true }).fill(String((low!.batch + high!.batch) / 2));
  await expect(peer).toContainText(`${((low!.median_us + high!.median_us) / 200).toFixed(2)}%`);
  await expect(page.getByText("its times are interpolated")).toBeVisible();
  await page.getByLabel("Batch size", { exact: true }).fill("100000");
  await expect(peer).toHaveCount(0);
  await expect(page.getByText("The run covers batch sizes")).toBeVisible();
});

test("a user's result opens as text, and a bad file leaves it on show", async ({ playground, page }) => {
  const timings = FROZEN.timings.filter((timing) => !timing.stage.startsWith("peer"));
  await open(page, "mine.json", { ...FROZEN, device: "<b>My card</b>", peer: null, timings });
  await expect(playground.get("gpu-run")).toContainText("<b>My card</b> mine.json");
  await expect(page.locator("g.gpu-best circle")).toHaveCount(1);
  await expect(page.locator("g.gpu-peer")).toHaveCount(0);

  for (const [contents, reason] of [
    [{ ...FROZEN, version: 2 }, "format version 2"],
    [JSON.stringify(FROZEN).slice(0, 500), "not a result of maskscope-gpu-bench"],
    [" ".repeat(9 << 20), "over the limit of 8 MiB"],
  ] as const) {
    await open(page, "bad.json", contents);
    await expect(page.locator(".gpu").getByRole("alert")).toContainText(reason);
    await expect(playground.get("gpu-run")).toContainText("mine.json");
  }
  await playground.click("Show the shipped run");
  await expect(playground.get("gpu-run")).toContainText(SHIPPED.device);
});

test("it fits a phone", async ({ playground, page }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await page.locator(".gpu").evaluate((view) => view.scrollWidth)).toBeLessThanOrEqual(390);
  await playground.expectAccessible();
});

test("a dropped result opens, and keeps a batch size within its range", async ({ playground, page }) => {
  await page.getByLabel("Batch size", { exact: true }).fill("24");
  await playground.drop("GPU cost", "mine.json", JSON.stringify({ ...SHIPPED, device: "My card" }));
  await expect(page.getByText("My card")).toBeVisible();
  await expect(page.getByLabel("Batch size", { exact: true })).toHaveValue("24");
  await expect(page.getByText("its times are interpolated")).toBeVisible();
});
