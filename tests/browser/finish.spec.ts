import type { Page } from "@playwright/test";

import { expect, hermesCall, test, tool, weatherCase } from "./support/index.ts";

const overflow = (page: Page) =>
  page.evaluate(() => {
    const root = document.documentElement;
    return { x: root.scrollWidth - root.clientWidth, y: root.scrollHeight - root.clientHeight };
  });

for (const [colorScheme, tools] of [["light", 1], ["dark", 100]] as const) {
  test(`every view and menu is accessible and fits: ${colorScheme}, ${tools} tools`, async ({ playground, page }) => {
    test.slow();
    await page.emulateMedia({ colorScheme });
    await playground.open(weatherCase(tools), { output: 1 });
    for (const id of ["explanation", "strip", "tokens", "summary", "reading"]) {
      await expect(playground.get(id)).toBeInViewport({ ratio: 1 });
    }
    for (const id of ["examples", "open", "share", "reasons", "tokenizer", "server"]) {
      await playground.get(id).click();
      await expect(page.getByRole("dialog")).toBeInViewport({ ratio: 1 });
      await playground.expectAccessible(`#${id}`);
      await page.keyboard.press("Escape");
    }
    const tabs = await page.getByRole("tablist", { name: "Views" }).getByRole("tab").all();
    for (const view of [...tabs, ...(await page.getByRole("navigation").getByRole("button").all())]) {
      await view.click();
      await playground.idle();
      await playground.expectAccessible();
      expect(await overflow(page)).toEqual({ x: 0, y: 0 });
    }
  });
}

test("at 1366x768 the cause and the whole explanation are in view", async ({ playground, page }) => {
  await page.setViewportSize({ width: 1366, height: 768 });
  await playground.open(weatherCase(), { output: 1 });
  await expect(playground.get("notes").getByRole("listitem").first()).toBeVisible();
  const expectInView = async () => {
    for (const id of ["cause", "explanation", "notes"]) await expect(playground.get(id)).toBeInViewport({ ratio: 1 });
  };
  await expectInView();
  await playground.get("examples").click();
  await playground.click(/^An object arrives as a string/);
  await expect(playground.get("notes")).toContainText("rebuilt from a parsed response");
  await expectInView();
});

test("on a phone nothing is wider than the screen", async ({ playground, page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await playground.open();
  await playground.expectAccessible();
  const tabs = await page.getByRole("tablist", { name: "Views" }).getByRole("tab").all();
  for (const view of [...tabs, ...(await page.getByRole("navigation").getByRole("button").all())]) {
    await view.click();
    await playground.idle();
    expect((await overflow(page)).x).toBe(0);
  }
  await playground.get("examples").click();
  await expect(page.getByRole("dialog")).toBeInViewport({ ratio: 1 });
});

test("on a phone, tabs that are out of view have a cue", async ({ playground, page }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  const tabs = page.getByRole("tablist", { name: "Views" });
  await tabs.evaluate((list) => {
    list.scrollIntoView();
    for (const tab of list.querySelectorAll("button")) tab.style.visibility = "hidden";
  });
  const { x, y, width } = (await tabs.boundingBox())!;
  const rightEnd = () => page.screenshot({ clip: { x: x + width - 12, y: y + 4, width: 10, height: 10 } });
  const withMore = await rightEnd();
  await tabs.evaluate((list) => (list.scrollLeft = list.scrollWidth));
  expect((await rightEnd()).equals(withMore)).toBe(false);
});

test("the theme follows the system until it is switched, and is then kept", async ({ playground, page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await playground.open();
  await expect(page.locator("body")).toHaveCSS("color-scheme", "dark");
  await playground.click("Switch between light and dark");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(255, 255, 255)");
});

test("panes are resized by mouse or keyboard, and keep their size", async ({ playground, page }) => {
  await playground.open();
  const width = async (name: string) => (await page.getByRole("region", { name, exact: true }).boundingBox())!.width;
  const handle = (await page.getByRole("separator", { name: "Width of the request" }).boundingBox())!;
  await page.mouse.move(handle.x, 400);
  await page.mouse.down();
  await page.mouse.move(512, 400);
  await page.mouse.up();
  const mask = await width("Mask");
  await page.getByRole("separator", { name: "Width of the mask" }).focus();
  await playground.press("ArrowLeft");
  await page.reload();
  await playground.idle();
  expect(await width("Request and server")).toBeCloseTo(512, -1);
  expect(await width("Mask")).toBeGreaterThan(mask + 20);
});

test("the keyboard alone finds a refusal, asks why and writes on", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const tabTo = async (selector: string) => {
    for (let press = 0; press < 200; press += 1) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((selector) => document.activeElement?.matches(selector), selector)) return;
    }
    throw new Error(`Tab never reaches ${selector}`);
  };
  await tabTo("[data-testid=request]");
  await tabTo("[aria-label=Outputs] [role=tab]");
  await playground.press("ArrowRight");
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await tabTo("[data-testid=tokens]");
  await playground.press("ArrowDown");
  await expect(playground.get("why")).toContainText("is allowed");
  await playground.press("Enter");
  await expect(playground.get("grammar-verdict")).toHaveText("incomplete");
  await expect(playground.get("tokens")).toBeFocused();
});

test("text from a schema or a token is only ever text", async ({ playground, page }) => {
  const markup = "<img src=x class=injected>";
  const request = { tools: [tool("f", { [markup]: { enum: [markup, "</svg><b class=injected>"] } })] };
  await playground.open({ ...weatherCase(), request, outputs: [{ text: hermesCall("f", `{"${markup}": "<b>"}`) }] });
  await expect(playground.get("explanation")).toContainText(markup);
  for (const tab of await page.getByRole("tablist", { name: "Views" }).getByRole("tab").all()) {
    await tab.click();
    await playground.idle();
    await expect(page.locator(".injected")).toHaveCount(0);
  }
});

test("the README's screenshot shows a refusal", async ({ playground, page }, { outputDir }) => {
  await page.setViewportSize({ width: 1440, height: 860 });
  await playground.open();
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await page.screenshot({ path: process.env.MASKSCOPE_SCREENSHOT ?? `${outputDir}/screenshot.png` });
});
