import { expect, hermesCall, test, tool, weatherCase } from "./support/index.ts";

const until = (tail: string) => `<tool_call>\n{"name": "get_weather", "arguments": {${tail}`;
const startingAt = (text: string) => ({ ...weatherCase(), outputs: [{ text }] });

test("the groups add up to the count, and filter the list", async ({ playground, page }) => {
  await playground.open(startingAt(until('"location": "O')));
  const groups = page.getByRole("group", { name: "Allowed tokens by group" }).getByRole("button");
  const counts = (await groups.allInnerTexts()).map((text) => Number(/[\d,]+$/.exec(text)![0].replaceAll(",", "")));
  expect(counts.reduce((sum, count) => sum + count)).toBe((await playground.mask()).allowed);

  const texts = playground.get("tokens").locator("code");
  await playground.click(/^digits/);
  await expect(texts).toHaveText([..."0123456789"]);
  await playground.click(/^partial UTF-8/);
  await expect(texts.first()).toHaveText(/\\x[0-9A-F]{2}/);
  await playground.click(/^whitespace/);
  await expect(texts.first()).toHaveText(/^␣+$/);
});

test("the list is windowed, and is searched by text or id", async ({ playground, page }) => {
  await playground.open(startingAt(""));
  const list = playground.get("tokens");
  expect(await list.getByRole("option").count()).toBeLessThan(100);
  await list.evaluate((list) => (list.scrollTop = list.scrollHeight));
  await expect(list.locator("[data-id='49151']")).toBeInViewport();

  await page.getByLabel("Search tokens").fill("weather");
  await expect(list.locator("code").first()).toHaveText("weather");
  await expect(list.locator("code").first()).toBeInViewport();
  await page.getByLabel("Search tokens").fill("#2");
  await expect(list.locator("code")).toHaveText(["<|im_end|>"]);
});

test("the map shows where the allowed ids are, and leads to them", async ({ playground }) => {
  await playground.open(startingAt(until('"')));
  const map = playground.get("map");
  const cells = async (kind: string) => (await map.locator(kind).getAttribute("d"))!.split("M").length - 1;
  expect(await cells(".allowed")).toBeGreaterThan(0);
  expect(await cells(".allowed")).toBeLessThanOrEqual((await playground.mask()).allowed);
  expect(await cells(".masked")).toBeGreaterThan(400);
  await map.locator("svg").click();
  const first = /Ids (\d+) to/.exec(await map.innerText())![1];
  await expect(playground.get("tokens").locator(`[data-id='${first}']`)).toBeInViewport();
});

test("the change since the last step is counted and listed", async ({ playground }) => {
  await playground.open(startingAt(until('"location": "')));
  const now = (await playground.mask()).allowed;
  const [gained, lost] = (await playground.get("changes").innerText()).match(/[\d,]+/g)!;
  await playground.click(/^\+.* allowed$/);
  await expect(playground.get("matches")).toContainText(`${gained} tokens`);
  await playground.click(/^Previous step/);
  const number = (text?: string) => Number(text!.replaceAll(",", ""));
  expect((await playground.mask()).allowed + number(gained) - number(lost)).toBe(now);
});

test("the plot marks forced steps and the refusal, and a click on it moves there", async ({ playground }) => {
  await playground.open(weatherCase(), { output: 1 });
  const plot = playground.get("plot");
  const ticks = (await plot.locator(".ticks").getAttribute("d"))!.split("M").length - 1;
  expect(ticks).toBeGreaterThan(5);
  await expect(playground.get("strip").locator(".forced")).toHaveCount(ticks);
  await expect(plot.locator(".refused")).toHaveAttribute("d", /^M/);
  await plot.locator("svg").click({ position: { x: 1, y: 10 } });
  await expect(playground.get("position")).toContainText("Step 1 of");
});

test("any token says why it is allowed or masked", async ({ playground, page }) => {
  await playground.open(startingAt(until('"location": "Oslo", "unit": "')));
  const first = playground.get("tokens").getByRole("option").first();
  await first.getByText("why?").click();
  await expect(playground.get("why")).toContainText("is allowed");
  await page.getByLabel("Search tokens").fill("degree");
  await playground.click("Look among all");
  await first.click();
  await expect(playground.get("why")).toContainText(/is masked.*celsius/);
  await playground.expectAccessible();
});

test("from a refusal the user goes on as the model, and can undo each move", async ({ playground }) => {
  await playground.open(weatherCase(), { output: 1, step: 0 });
  const output = playground.get("output");
  await playground.click("Go to the refusal");
  await playground.get("tokens").getByText("loc", { exact: true }).click();
  await expect(output).toHaveValue(until('"loc'));
  await playground.idle();
  await playground.click("Skip forced");
  await expect(output).toHaveValue(until('"location"'));
  await playground.click("Finish");
  await expect(output).toHaveValue(/"location": ?""}}\n<\/tool_call>$/);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  for (let move = 0; move < 3; move += 1) await playground.click(/^Undo/);
  await expect(output).toHaveValue(hermesCall("get_weather", '{"city_name": "Oslo"}'));
});

test("a token that is part of a character stays the token that was picked", async ({ playground }) => {
  await playground.open({ ...startingAt(until('"location": "')), tokenizer: "bytes" });
  await playground.click(/^partial UTF-8/);
  await playground.get("tokens").getByText("\\xC3").click();
  await expect(playground.get("strip")).toContainText("\\xC3");
  await playground.idle();
  expect((await playground.mask()).allowed).toBe(64);
});

test("a seed always gives the same sample, and the grammar accepts it", async ({ playground, page }) => {
  const request = { tools: [tool("roll", { sides: { type: "integer" } })], tool_choice: "required" };
  await playground.open({ ...weatherCase(), request });
  const sample = async (seed: string) => {
    await page.getByLabel("seed").fill(seed);
    await playground.click("Sample");
    await expect(playground.get("grammar-verdict")).toHaveText("accepted");
    return playground.get("output").inputValue();
  };
  const samples = [await sample("7"), await sample("8"), await sample("7")];
  expect(samples[0]).toContain("roll");
  expect(samples[1]).not.toBe(samples[0]);
  expect(samples[2]).toBe(samples[0]);
});

test("a reason advises nothing that the mask refuses", async ({ playground, page }) => {
  const request = { tools: [tool("set", { level: { enum: ["low", "high"] }, note: { type: "string", maxLength: 9 } })] };
  const why = async (text: string, id: number) => {
    await playground.setOutput(`<tool_call>\n{"name": "set", "arguments": ${text}`);
    await page.getByLabel("Search tokens").fill(`#${id}`);
    await playground.get("tokens").locator(`[data-id='${id}']`).click();
    await playground.idle();
    return playground.get("why");
  };
  await playground.open({ ...weatherCase(), request, tokenizer: "bytes" });
  await page.getByLabel("Tokens to list").selectOption("Masked");
  await expect(await why('{"level": "low', 32)).toContainText("is masked");
  await expect(playground.get("why")).not.toContainText('No value starts with "low.');
  await expect(playground.get("why")).toContainText('"');
  await expect(await why('{"level": "low", "note": "a', 10)).toContainText("maxLength");
  await expect(playground.get("why")).not.toContainText("must be written as");
});

test("the row that a key selects stays in view beside its explanation", async ({ playground }) => {
  await playground.open({ ...weatherCase(), outputs: [{ text: "" }] });
  await playground.get("tokens").focus();
  await playground.press("End");
  await expect(playground.get("why")).toBeVisible();
  await expect(playground.get("tokens").locator("[aria-selected=true]")).toBeInViewport({ ratio: 0.9 });
});
