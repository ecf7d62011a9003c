import { readFileSync } from "node:fs";
import path from "node:path";

import { SMOLLM2, expect, filesIn, test, vocabulary, weatherCase } from "./support/index.ts";

const TOKENIZER = readFileSync(path.join(SMOLLM2, "tokenizer.json"), "utf8");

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
