// Times the built page with a 262,145-token vocabulary and ten tools. It prints figures and judges none of them.
import { readFileSync } from "node:fs";

import type { Browser, Page } from "@playwright/test";

import { expect, filesIn, test, vocabulary, weatherCase } from "./support/index.ts";

const ROUNDS = 100;
const RELOADS = 5;
const OUTPUT = 'I will check.<tool_call>\n{"name": "get_weather", "arguments": {"location": "Oslo", "unit": "';

/** Milliseconds from a key press until the new mask is in the document, and until the frame with it is painted. */
interface Timing {
  shown: number;
  painted: number;
}

async function timeKey(page: Page, key: string): Promise<Timing> {
  const waiting = await page.evaluateHandle(() => {
    const mask = () => document.querySelector("[data-testid=allowed]")?.getAttribute("data-crc");
    const before = mask();
    let pressed = 0;
    addEventListener("keydown", (event) => (pressed = event.timeStamp), { once: true, capture: true });
    const timing = new Promise<Timing>((done) => {
      const observer = new MutationObserver(() => {
        if (!mask() || mask() === before) return;
        observer.disconnect();
        const shown = performance.now() - pressed;
        requestAnimationFrame(() => setTimeout(() => done({ shown, painted: performance.now() - pressed })));
      });
      observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-crc"] });
    });
    return { timing };
  });
  await page.keyboard.press(key);
  return waiting.evaluate(({ timing }) => timing);
}

/** Presses two keys by turns, at the pace of quick typing. */
async function timeKeys(page: Page, title: string, keys: [string, string]): Promise<string> {
  const timings: Timing[] = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    timings.push(await timeKey(page, keys[round % 2] ?? ""));
    await page.waitForTimeout(100);
  }
  const spread = (field: keyof Timing) => {
    const sorted = timings.map((timing) => timing[field]).sort((a, b) => a - b);
    return [0.5, 0.95].map((share) => sorted[Math.floor(share * ROUNDS)]?.toFixed(1)).join(" / ");
  };
  return `${title}, p50 / p95: ${spread("shown")} ms to the document, ${spread("painted")} ms painted`;
}

/** Marks when the page is first drawn, has read its tokenizer, has its mask, and has nothing left to compute. */
function markFirsts(): void {
  const due = ["[data-testid=page]", "[data-testid=strip]", "[data-crc]", "[data-busy=false]"];
  new MutationObserver(() => {
    while (due[0] && document.querySelector(due[0])) performance.mark(due.shift()!);
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-crc", "data-busy"] });
}

async function seconds(action: () => Promise<void>): Promise<string> {
  const start = performance.now();
  await action();
  return ((performance.now() - start) / 1000).toFixed(1);
}

/** The peak resident memory of the process that holds the page and its worker. Linux only. */
async function peakMegabytes(browser: Browser): Promise<number> {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const peak = (id: number) => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]);
  return Math.round(Math.max(...processInfo.filter(({ type }) => type === "renderer").map(({ id }) => peak(id))) * 0.001024);
}

test("the page's speed", async ({ browser, page, playground }) => {
  const gemma = vocabulary("gemma3");
  if (!gemma) throw new Error("Set MASKSCOPE_TOKENIZERS to a folder that holds gemma3/tokenizer.json.");
  await playground.open({ ...weatherCase(10), tokenizer: "bytes", outputs: [{ text: OUTPUT }] });
  const lines = [`tokenizer from files: ${await seconds(() => playground.uploadTokenizer(filesIn(gemma)))} s`];
  await page.keyboard.press("Escape");

  await playground.token(0).click();
  await playground.idle();
  expect((await playground.mask()).allowed).toBeGreaterThan(260_000);
  await playground.press("End");
  lines.push(await timeKeys(page, "one step", ["ArrowLeft", "ArrowRight"]));

  await playground.get("output").focus();
  await playground.press("ControlOrMeta+End");
  lines.push(await timeKeys(page, "a key in the output", ["k", "Backspace"]));

  // A letter before `kelvin` changes what the value may start with.
  await playground.get("request").getByText('"kelvin"').dblclick();
  await playground.press("ArrowLeft");
  lines.push(await timeKeys(page, "a key in the request", ["m", "Backspace"]));
  lines.push(`peak memory of the page's process: ${await peakMegabytes(browser)} MB`);

  await playground.idle();
  const mask = await playground.mask();
  await page.addInitScript(markFirsts);
  const reloads: number[][] = [];
  for (let round = 0; round < RELOADS; round += 1) {
    await page.reload();
    await playground.idle();
    expect(await playground.mask()).toEqual(mask);
    reloads.push(await page.evaluate(() => performance.getEntriesByType("mark").map(({ startTime }) => startTime)));
  }
  const median = (index: number) => reloads.map((marks) => marks[index]!).sort((a, b) => a - b)[RELOADS >> 1]!;
  const [drawn, read, masked, judged] = [0, 1, 2, 3].map((index) => (median(index) / 1000).toFixed(2));
  lines.push(`a reload with the tokenizer cached, p50: ${drawn} s to the page, ${read} s to the tokenizer, ${masked} s to the mask, ${judged} s to all verdicts`);
  console.log(lines.join("\n"));
});
