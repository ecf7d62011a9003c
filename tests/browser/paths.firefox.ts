// The main paths in the system's own Firefox, such as Debian's `firefox-esr`. Playwright drives only a Firefox of its
// own making, so Puppeteer drives this one.
import { expect } from "@playwright/test";
import { type Page, launch } from "puppeteer-core";

import { systemFirefox } from "../../scripts/setup/tools.js";
import { hermesCall, linkTo, weatherCase } from "./support/cases.ts";
import { SMOLLM2, filesIn, maskscope } from "./support/files.ts";
import { test as base } from "./support/site.ts";

const test = base.extend<{ tab: Page }>({
  // eslint-disable-next-line no-empty-pattern
  tab: async ({}, use) => {
    const executablePath = systemFirefox();
    if (!executablePath) throw new Error("Firefox is missing; scripts/test-firefox installs it.");
    const browser = await launch({ browser: "firefox", executablePath, defaultViewport: { width: 1366, height: 768 }, timeout: 100_000 });
    const [tab, errors] = [await browser.newPage(), [] as string[]];
    tab.on("pageerror", (error) => errors.push(String(error)));
    tab.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    await use(tab);
    await browser.close();
    expect(errors).toEqual([]);
  },
});

const id = (name: string) => `[data-testid=${name}]`;
const click = (tab: Page, selector: string) => tab.locator(selector).click();
const idle = (tab: Page) => tab.waitForSelector("[data-busy=false]", { timeout: 100_000 });

function expectText(tab: Page, selector: string) {
  const text = () => tab.evaluate((selector) => document.querySelector(selector)?.textContent ?? "", selector);
  return expect.poll(text, { message: selector, timeout: 60_000 });
}

async function replaceText(tab: Page, selector: string, text: string): Promise<void> {
  const modifier = process.platform === "darwin" ? "Meta" : "Control";
  await tab.focus(selector);
  await tab.keyboard.down(modifier);
  await tab.keyboard.press("a");
  await tab.keyboard.up(modifier);
  await tab.keyboard.type(text);
}

test("the first example is diagnosed, fixed, undone and kept across a reload", async ({ tab, site }) => {
  await tab.goto(site);
  await expectText(tab, id("grammar-verdict")).toBe("rejected");
  await idle(tab);
  for (const [button, verdict] of [["^=Apply", "accepted"], ["=Undo", "rejected"], ["=Redo", "accepted"]]) {
    await click(tab, `button[aria-label${button}]`);
    await expectText(tab, id("grammar-verdict")).toBe(verdict);
  }
  await tab.reload();
  await expectText(tab, id("grammar-verdict")).toBe("accepted");
});

test("a link opens, an output is typed and stepped through, every view draws, and the request is edited", async ({ tab, site }) => {
  const start = weatherCase();
  await tab.goto(linkTo(site, { ...start, request: { ...start.request, messages: [{ role: "user", content: "Hello" }] } }));
  await idle(tab);
  await replaceText(tab, id("output"), hermesCall("get_weather", '{"town": "Oslo"}'));
  await expectText(tab, id("schema-verdict")).toBe("invalid");
  await expectText(tab, id("matches")).toMatch(/^4 tokens/);
  await click(tab, "[aria-label='First step']");
  await expectText(tab, id("allowed")).toMatch(/^49,/);
  for (const [name, view, text] of [
    ["Prompt", "prompt-text", "Hello"],
    ["Reply", "reply", "Oslo"],
    ["Findings", "findings-total", "note"],
    ["Versions", "matrix", "0.35"],
    ["Second opinion", "opinion", "llguidance"],
    ["Automaton", "automaton", "free text"],
  ] as const) {
    await click(tab, `[role=tab]::-p-text(${name})`);
    await expectText(tab, id(view)).toContain(text);
  }
  await replaceText(tab, ".cm-content", '{"type": "string"}');
  await expectText(tab, id("reading")).toContain("Read as a JSON Schema");
  await click(tab, id("examples"));
  await click(tab, "#examples ::-p-text(Off by default)");
  await expectText(tab, id("backend")).toBe("No grammar");
});

test("an uploaded tokenizer gives the command's mask, also from the cache", async ({ tab, site }) => {
  const start = { ...weatherCase(), tokenizer: "bytes" };
  const [, refused] = JSON.parse(maskscope("trace", start, "--json", "--tokenizer", SMOLLM2)).outputs;
  const mask = () => tab.evaluate(() => Number(document.querySelector("[data-crc]")?.getAttribute("data-crc")));
  await tab.goto(linkTo(site, start, { output: 1 }));
  await idle(tab);
  await click(tab, id("tokenizer"));
  await (await tab.waitForSelector("#tokenizer input[type=file]"))!.uploadFile(...filesIn(SMOLLM2));
  await expect.poll(mask).toBe(refused.steps.at(-1).mask_crc32);
  await tab.reload();
  await expectText(tab, id("tokenizer")).toContain("tokenizer.json");
  await expect.poll(mask, { timeout: 60_000 }).toBe(refused.steps.at(-1).mask_crc32);
});
