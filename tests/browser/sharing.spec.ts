import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import path from "node:path";

import { type Playground, WEATHER, expect, maskscope, test, tool, weatherCase } from "./support/index.ts";

const frozen = (name: string) => readFileSync(path.join(import.meta.dirname, "frozen", name), "utf8").trim();
const OWN_TOOLS = JSON.stringify([tool("my_own_tool", { id: { type: "integer" } })]);

async function openFile(playground: Playground, text: string): Promise<void> {
  await playground.get("open").click();
  const file = { name: "case.json", mimeType: "application/json", buffer: Buffer.from(text) };
  await playground.page.getByLabel("Open a file…").setInputFiles(file);
  await playground.idle();
}

test("a link restores the case, the step and the view", async ({ playground, page, context }) => {
  await playground.open(weatherCase());
  await playground.setRequest(`// as typed\n${JSON.stringify([WEATHER])}`);
  await playground.choose("vLLM", "0.31");
  await playground.openTab(/Output 2/);
  await playground.openTab(/^Grammar/);
  await playground.token(7).click();
  const [link, text, mask] = [await playground.link(), await playground.requestText(), await playground.mask()];
  expect(JSON.parse(maskscope("trace", link, "--json", "--tokenizer", "bytes")).outputs[1].verdict).toBe("rejected");

  await context.addInitScript(() => location.protocol === "http:" && (localStorage.clear(), sessionStorage.clear()));
  await page.goto("about:blank");
  await page.goto(link);
  await playground.idle();
  expect([await playground.requestText(), await playground.mask()]).toEqual([text, mask]);
  await expect(page.getByLabel("vLLM", { exact: true })).toHaveValue("0.31");
  await expect(page.getByRole("tab", { selected: true })).toHaveText([/Output 2/, "Grammar"]);
  await expect(playground.get("position")).toContainText("Step 8 of");
});

test("a frozen version 1 link opens", async ({ playground, page }) => {
  await page.goto(`${playground.site}#${frozen("link-v1.txt")}`);
  await expect(playground.get("output")).toHaveValue(/functions\.search_web/);
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await expect(playground.get("position")).toContainText("Step 3 of");
  await expect(playground.get("tokenizer")).toHaveText("bytes");
  await expect(playground.get("grammar")).toContainText("functions.web_search:");
});

test("frozen version 1 browser state opens", async ({ playground, page, context }) => {
  const items = JSON.parse(frozen("storage-v1.json")) as Record<string, unknown>;
  await context.addInitScript((items) => {
    for (const [key, value] of Object.entries(items)) localStorage.setItem(key, JSON.stringify(value));
  }, items);
  await playground.open();
  await expect(playground.get("request")).toContainText("yes|no");
  await expect(playground.get("output")).toHaveValue("no");
  await expect(playground.get("position")).toHaveText("Step 2 of 3");
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await expect(page.getByRole("separator", { name: "Width of the request" })).toHaveAttribute("aria-valuenow", "40");
  await playground.get("open").click();
  await playground.click(/^older_tool/);
  await expect(page.getByLabel("Tool call parser")).toHaveValue("glm47");
});

test("a reload loses nothing, not even a broken request typed a moment before", async ({ playground, page }) => {
  await playground.open(weatherCase());
  await playground.setOutput("half a thought");
  await playground.setRequest(OWN_TOOLS);
  await page.keyboard.type("oops");
  await page.reload();
  await playground.idle();
  expect(await playground.requestText()).toBe(`${OWN_TOOLS}oops`);
  await expect(playground.get("output")).toHaveValue("half a thought");
});

test("opening a link or an example keeps the work in progress", async ({ playground, page }) => {
  await playground.open();
  await playground.setRequest(OWN_TOOLS);
  await playground.open(weatherCase());
  await expect(playground.get("request")).toContainText("get_weather");
  await playground.click("Go back to it");
  expect(await playground.requestText()).toBe(OWN_TOOLS);

  await playground.get("examples").click();
  await playground.click(/^Off by default/);
  await playground.setOutput("a second draft");
  await page.reload();
  await playground.get("open").click();
  await expect(playground.get("drafts").locator("strong")).toHaveText(["get_weather", "my_own_tool"]);
  await playground.click(/^my_own_tool/);
  expect(await playground.requestText()).toBe(OWN_TOOLS);
});

test("two tabs do not overwrite each other", async ({ playground, page, context }) => {
  await playground.open(weatherCase());
  await playground.setOutput("shared start");
  await playground.get("open").click();
  const other = await context.newPage();
  await other.goto(playground.site);
  await expect(other.getByTestId("output")).toHaveValue("shared start");
  await other.getByTestId("output").fill("second tab");
  await other.getByTestId("open").click();
  await page.keyboard.press("Escape");
  await playground.setOutput("first tab");
  await Promise.all([page.reload(), other.reload()]);
  await expect(other.getByTestId("output")).toHaveValue("second tab");
  await expect(playground.get("output")).toHaveValue("first tab");
  await playground.get("open").click();
  await expect(playground.get("drafts").locator("strong")).toHaveCount(2);
});

test("a cut-off, later or oversized link gets a clear message, and the work stays", async ({ playground, page }) => {
  await playground.open();
  await playground.setRequest(OWN_TOOLS);
  for (const [fragment, message] of [
    [frozen("link-v1.txt").slice(0, -20), "cut off"],
    ["v2=AAAA", "update Maskscope"],
    [`v1=${"A".repeat(1_100_000)}`, "the limit is"],
  ] as const) {
    await page.goto(`${playground.site}#${fragment}`);
    await expect(playground.get("notice")).toContainText(message);
  }
  expect(await playground.requestText()).toBe(OWN_TOOLS);

  const noise = createHash("shake256", { outputLength: 900_000 }).update("noise").digest("base64");
  await playground.setRequest({ messages: [{ role: "user", content: noise }] });
  await playground.get("share").click();
  await playground.click(/^Copy link/);
  await expect(playground.get("notice")).toContainText("share a case file instead");
});

test("a key in a pasted curl command reaches no link, report, file or storage", async ({ playground, page, context }) => {
  const key = "sk-madeUpForThisTest123";
  await playground.open(weatherCase());
  const body = JSON.stringify(weatherCase().request);
  await playground.setRequest(`curl http://localhost:8000/v1/chat/completions -H "Authorization: Bearer ${key}" -d '${body}'`);
  const link = await playground.link();
  await expect(playground.get("notice")).toContainText("without the key");
  await playground.get("share").click();
  await playground.click(/^Copy as bug report/);
  const report = await playground.clipboard();
  expect(report).toContain(link);
  expect(report).toMatch(/```sh\ncurl .*\/v1\/chat\/completions[^`]*get_weather/);
  await playground.get("share").click();
  const file = await playground.downloaded(() => playground.click(/^Download case file/));
  const stored = JSON.stringify([await context.storageState(), await page.evaluate(() => ({ ...sessionStorage }))]);
  expect(stored).toContain("Authorization");
  await page.goto(link);
  await playground.idle();
  for (const text of [report, file, stored, await playground.requestText()]) expect(text).not.toContain(key);
});

test("a case file goes out and comes back", async ({ playground }) => {
  await playground.open(weatherCase());
  await playground.get("share").click();
  const file = await playground.downloaded(() => playground.click(/^Download case file/));
  expect(JSON.parse(file)).toMatchObject({ version: 1, ...weatherCase() });

  await playground.get("open").click();
  await playground.click("New case");
  await expect(playground.get("reading")).toHaveText("The request is empty.");
  await openFile(playground, `\uFEFF${file.replaceAll("\n", "\r\n")}`);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");

  await openFile(playground, file.replace('"version": 1', '"version": 2'));
  await expect(playground.get("notice")).toContainText(/case.json was not opened.*version 2/);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});
