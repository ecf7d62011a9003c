import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

import type { Page } from "@playwright/test";

import { SMOLLM2, expect, filesIn, test, vocabulary, weatherCase } from "./support/index.ts";

const HUB = "https://huggingface.co";
const TOKENIZER = readFileSync(path.join(SMOLLM2, "tokenizer.json"), "utf8");

/** Stands in for the hub, with SmolLM2's files under any name. Gives the list of requests, which keeps growing. */
async function mockHub(page: Page, token?: string): Promise<string[]> {
  const asked: string[] = [];
  await page.route(`${HUB}/**`, async (route) => {
    asked.push(route.request().url());
    const file = path.join(SMOLLM2, path.basename(route.request().url()));
    const isRefused = token && route.request().headers().authorization !== `Bearer ${token}`;
    const headers = { "access-control-allow-origin": "*" };
    await route.fulfill(isRefused || !existsSync(file) ? { status: isRefused ? 401 : 404, headers } : { path: file, headers });
  });
  return asked;
}

test("a case's hub tokenizer is downloaded only when asked for, and only once", async ({ playground, page, allowed }) => {
  allowed.origins.push(HUB);
  allowed.errors.push(/404/);
  const asked = await mockHub(page);
  await playground.open({ ...weatherCase(), tokenizer: "acme/model" });
  await expect(playground.get("backend")).toHaveText("XGrammar");
  await playground.expectAccessible();
  expect(asked).toEqual([]);

  await page.getByRole("region", { name: "Model output" }).getByText("Download from huggingface.co").click();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.idle();
  expect(asked[0]).toBe(`${HUB}/acme/model/resolve/main/tokenizer.json`);
  asked.length = 0;
  await page.reload();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  expect(asked).toEqual([]);
});

test("a gated model needs a token, which is neither stored nor shared", async ({ playground, page, context, allowed }) => {
  allowed.origins.push(HUB);
  allowed.errors.push(/401|404/);
  const token = "hf_madeUpForThisTest";
  await mockHub(page, token);
  await playground.open(weatherCase());
  await playground.get("tokenizer").click();
  await page.getByLabel("Hub name").fill("acme/gated");
  await playground.click("Download");
  await expect(playground.get("tokenizer-status")).toContainText("acme/gated is gated");
  await page.getByLabel("Access token").fill(token);
  await playground.click("Download");
  await expect(playground.get("tokenizer-status")).toContainText("49,152 tokens");

  await page.reload();
  await playground.idle();
  const stored = JSON.stringify([await context.storageState(), await page.evaluate(() => ({ ...sessionStorage }))]);
  expect(stored).toContain("acme/gated");
  expect(stored).not.toContain(token);
  await expect(page.getByLabel("Access token")).toHaveValue("");
});

test("the parser's preset is offered", async ({ playground, page, allowed }) => {
  allowed.origins.push(HUB);
  allowed.errors.push(/404/);
  const asked = await mockHub(page);
  await playground.open({ ...weatherCase(), server: { tool_call_parser: "kimi_k2" } });
  await playground.get("tokenizer").click();
  await playground.click(/^Kimi-K2.*suits this parser/);
  expect(asked[0]).toContain("/moonshotai/Kimi-K2");
});

test("a download shows its progress", async ({ playground, page, context }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  const network = await context.newCDPSession(page);
  const conditions = { offline: false, latency: 0, uploadThroughput: -1 };
  await network.send("Network.enable");
  await network.send("Network.emulateNetworkConditions", { ...conditions, downloadThroughput: 700_000 });
  await playground.get("tokenizer").click();
  await playground.button(/^SmolLM2.*comes with this page/).click();
  await expect(playground.get("tokenizer-status")).toContainText(/Downloading tokenizer.json: \d\.\d of 2\.1 MB/);
  await expect(playground.get("tokenizer-status")).toContainText("49,152 tokens");
});

test("bytes needs no download, and has each marker as one token", async ({ playground, page }) => {
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(request.url()));
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  expect(fetched.filter((url) => url.includes("/tokenizers/"))).toEqual([]);
  await playground.get("tokenizer").click();
  const marker = page.getByRole("list", { name: "The family's markers" }).getByRole("listitem").first();
  await expect(marker).toHaveText(/<tool_call>\s*1 token$/);
  await playground.click(/^SmolLM2.*comes with this page/);
  await expect(marker).toHaveText(/<tool_call>\s*\d tokens$/);
});

test("a tokenizer can be pasted, and a cut-off one leaves the last in place", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.get("tokenizer").click();
  const field = page.getByLabel("Paste a tokenizer.json");
  await playground.paste(field, TOKENIZER);
  await expect(playground.get("tokenizer")).toHaveText(/^tokenizer.json \([0-9a-f]{8}\)/);
  await expect(playground.get("tokenizer-status")).toContainText("49,152 tokens");
  const mask = await playground.mask();

  await playground.paste(field, TOKENIZER.slice(0, 1_000_000));
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText("tokenizer.json");
  expect(await playground.mask()).toEqual(mask);
});

test("a tiktoken file loads", async ({ playground }) => {
  const folder = vocabulary("llama3");
  test.skip(!folder, "MASKSCOPE_TOKENIZERS is not set");
  await playground.open(weatherCase());
  await playground.uploadTokenizer(filesIn(folder!));
  await expect(playground.get("tokenizer-status")).toContainText(/128,\d{3} tokens/);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});

test("a link names an uploaded tokenizer by its hash, and asks for it again", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.uploadTokenizer(filesIn(SMOLLM2));
  const [name, mask] = [await playground.get("tokenizer").innerText(), await playground.mask()];
  await playground.click("Clear the cache");
  const link = await playground.link();
  expect(link.length).toBeLessThan(1000);

  await page.goto("about:blank");
  await page.goto(link);
  const output = page.getByRole("region", { name: "Model output" });
  await expect(output).toContainText(`own files: ${name}`);
  await output.getByLabel("Choose its files…").setInputFiles(filesIn(SMOLLM2).reverse());
  await playground.idle();
  await expect(playground.get("tokenizer")).toHaveText(name);
  expect(await playground.mask()).toEqual(mask);
});
