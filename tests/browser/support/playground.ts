// The page, as a user handles it. Each action returns once the page has nothing left to compute.
import { readFileSync } from "node:fs";

import { AxeBuilder } from "@axe-core/playwright";
import { type Locator, type Page, expect } from "@playwright/test";

import { type Case, type Place, linkTo } from "./cases.ts";

export class Playground {
  constructor(
    readonly page: Page,
    readonly site: string,
  ) {}

  get(testId: string): Locator {
    return this.page.getByTestId(testId);
  }

  button(name: string | RegExp): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** Opens the page on a case, or as it first opens. */
  async open(start?: Case, place?: Place): Promise<void> {
    await this.page.goto(start ? linkTo(this.site, start, place) : this.site);
    await this.idle();
  }

  /** Waits until the page has been idle for two frames. */
  async idle(): Promise<void> {
    const isIdle = async () => {
      for (let frame = 0; frame < 2; frame += 1) {
        await new Promise(requestAnimationFrame);
        if (!document.querySelector("[data-busy=false]")) return false;
      }
      return true;
    };
    await expect.poll(() => this.page.evaluate(isIdle), { timeout: 100_000, intervals: [20, 50, 100] }).toBe(true);
  }

  async click(name: string | RegExp): Promise<void> {
    await this.button(name).click();
    await this.idle();
  }

  async press(key: string): Promise<void> {
    await this.page.keyboard.press(key);
    await this.idle();
  }

  /** Picks a value in the server settings. */
  async choose(label: string, value: string): Promise<void> {
    await this.page.getByLabel(label, { exact: true }).selectOption(value);
    await this.idle();
  }

  async openTab(name: string | RegExp): Promise<void> {
    await this.page.getByRole("tab", { name }).click();
    await this.idle();
  }

  /** Replaces all of a field's text through the clipboard. */
  async paste(field: Locator, text: string): Promise<void> {
    await this.page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await field.focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.press("ControlOrMeta+v");
  }

  async setRequest(request: string | object): Promise<void> {
    await this.paste(this.get("request"), typeof request === "string" ? request : JSON.stringify(request, null, 2));
  }

  /** The whole request. The editor only draws the lines in view, so this copies it. */
  async requestText(): Promise<string> {
    await this.get("request").focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.press("ControlOrMeta+c");
    return this.clipboard();
  }

  async setOutput(text: string): Promise<void> {
    await this.get("output").fill(text);
    await this.idle();
  }

  async uploadTokenizer(files: Parameters<Locator["setInputFiles"]>[0]): Promise<void> {
    await this.get("tokenizer").click();
    await this.page.getByLabel("Choose files…").setInputFiles(files);
    await this.idle();
  }

  /** Drops a file on a view's pane. */
  async drop(view: string, name: string, text: string): Promise<void> {
    const carrying = ([name = "", text = ""]: string[]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], name));
      return transfer;
    };
    const dataTransfer = await this.page.evaluateHandle(carrying, [name, text]);
    await this.page.getByRole("region", { name: view, exact: true }).dispatchEvent("drop", { dataTransfer });
    await this.idle();
  }

  /** The output's token at a step. */
  token(step: number): Locator {
    return this.page.locator(`#token-${step}`);
  }

  /** The mask on show. */
  async mask(): Promise<{ allowed: number; mask_crc32: number }> {
    const count = this.get("allowed");
    const allowed = Number((await count.innerText()).replaceAll(",", ""));
    return { allowed, mask_crc32: Number(await count.getAttribute("data-crc")) };
  }

  /** The link that Share copies. */
  async link(): Promise<string> {
    await this.get("share").click();
    await this.click(/^Copy link/);
    return this.clipboard();
  }

  clipboard(): Promise<string> {
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** The text of the file that `action` downloads. */
  async downloaded(action: () => Promise<unknown>): Promise<string> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return readFileSync(await download.path(), "utf8");
  }

  /** Fails on any serious or critical finding of axe-core in what is on show. */
  async expectAccessible(within = "html"): Promise<void> {
    const { violations } = await new AxeBuilder({ page: this.page }).include(within).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const places = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
    expect(places).toEqual([]);
  }
}
