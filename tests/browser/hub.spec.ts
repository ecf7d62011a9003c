// Tokenizers from the hub: its redirects, CORS and gated models.
import { CDN, HUB, LocalHub } from "./support/hub.ts";
import { test as base, expect, weatherCase } from "./support/index.ts";

const test = base.extend<{ hub: LocalHub }>({
  // eslint-disable-next-line no-empty-pattern
  hub: async ({}, use) => {
    const hub = new LocalHub();
    await hub.start();
    await use(hub);
    hub.stop();
  },
  proxy: async ({ hub }, use) => use({ server: hub.proxy, bypass: "127.0.0.1" }),
  ignoreHTTPSErrors: true,
});

test.beforeEach(({ allowed }) => {
  allowed.origins.push(HUB, CDN);
  allowed.errors.push(/404/);
});

test("a case's hub tokenizer is downloaded only when asked for, and only once", async ({ playground, page, hub }) => {
  await playground.open({ ...weatherCase(), tokenizer: "acme/model" });
  await expect(playground.get("backend")).toHaveText("XGrammar");
  await playground.expectAccessible();
  expect(hub.asked).toEqual([]);

  await page.getByRole("region", { name: "Model output" }).getByText("Download from huggingface.co").click();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.idle();
  const urls = hub.asked.splice(0).map(({ url }) => url);
  expect(urls.slice(0, 2)).toEqual([`${HUB}/acme/model/resolve/main/tokenizer.json`, `${CDN}/signed/tokenizer.json`]);
  expect(urls).toContain(`${HUB}/api/resolve-cache/config.json`);
  await page.reload();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  expect(hub.asked).toEqual([]);
});

test("a gated model needs a token, which is not stored, shared or sent on", async ({ playground, page, context, allowed, hub }) => {
  allowed.errors.push(/401|403/);
  const token = (hub.token = "hf_madeUpForThisTest");
  await playground.open(weatherCase());
  await playground.get("tokenizer").click();
  await page.getByLabel("Hub name").fill("acme/gated");
  for (const [given, shown] of [["", "acme/gated is gated"], ["hf_another", "acme/gated is gated"], [token, "49,152 tokens"]] as const) {
    await page.getByLabel("Access token").fill(given);
    await playground.click("Download");
    await expect(playground.get("tokenizer-status")).toContainText(shown);
  }
  expect(hub.asked.filter(({ url }) => url.startsWith(CDN)).map(({ authorization }) => authorization)).toEqual([undefined]);

  await page.reload();
  await playground.idle();
  const stored = JSON.stringify([await context.storageState(), await page.evaluate(() => ({ ...sessionStorage }))]);
  expect(stored).toContain("acme/gated");
  expect(stored).not.toContain(token);
  await expect(page.getByLabel("Access token")).toHaveValue("");
});

test("the parser's preset is offered, and a download that CORS blocks can be tried again", async ({ playground, hub, allowed }) => {
  allowed.errors.push(/CORS|ERR_FAILED/);
  hub.allowsOrigin = false;
  await playground.open({ ...weatherCase(), server: { tool_call_parser: "kimi_k2" } });
  await playground.get("tokenizer").click();
  await playground.click(/^Kimi-K2.*suits this parser/);
  expect(hub.asked[0]?.url).toContain("/moonshotai/Kimi-K2");
  const status = playground.get("tokenizer-status");
  await expect(status).toContainText("could not be fetched from huggingface.co. Try again, or choose the files yourself");
  hub.allowsOrigin = true;
  await status.getByRole("button", { name: "Try again" }).click();
  await expect(status).toContainText("49,152 tokens");
});
