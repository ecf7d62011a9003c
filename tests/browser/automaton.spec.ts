import type { Locator } from "@playwright/test";

import { type Case, type Playground, expect, hermesCall, test, tool, weatherCase } from "./support/index.ts";

const KIMI_START = "Hi<|tool_calls_section_begin|><|tool_call_begin|>functions.get_weather:";

function start(text: string, more: Partial<Case> = {}): Case {
  return { ...weatherCase(), tokenizer: "bytes", outputs: [{ text }], ...more };
}

function unfinished(name: string, json: string): string {
  return hermesCall(name, json).replace(/}\n<\/tool_call>$/, "");
}

function node(playground: Playground, key: string): Locator {
  return playground.get("automaton").locator(`[data-key$="${key}"]`);
}

function current(playground: Playground): Locator {
  return playground.get("automaton").locator("[aria-current=step] > .label");
}

/** An open node's middle holds other nodes, so this clicks its title. */
async function toggle(playground: Playground, key: string): Promise<void> {
  await node(playground, key).locator("> .label").click();
  await playground.idle();
}

test("Kimi's phases are drawn, with the current one lit and the path to it", async ({ playground }) => {
  await playground.open(start(KIMI_START, { server: { tool_call_parser: "kimi_k2" } }));
  const picture = playground.get("automaton");
  const phases = ["free text", "section begin", "begin tag", "tool name", "index", "argument marker", "arguments", "end tag"];
  await expect(picture.locator(".label")).toHaveText([...phases, "section end"]);
  await expect(node(playground, "/index")).toContainText("\\d+");
  await expect(current(playground)).toHaveText("index");
  await expect(picture.locator(".visited > .label")).toHaveText(phases.slice(0, 4));
  await expect(picture.locator(".edges-taken path")).toHaveCount(4);

  await playground.token(3).click();
  await expect(current(playground)).toHaveText("begin tag");
  await playground.expectAccessible();
});

test("a tool opens to its properties and a property to its states, by mouse or keyboard", async ({ playground }) => {
  await playground.open(start(unfinished("get_weather", '{"location": "x", "unit": "ke')));
  await expect(playground.get("stack").getByRole("listitem")).toHaveText(["get_weather", "arguments", "unit"]);
  await toggle(playground, "/arguments");
  await expect(current(playground)).toHaveText("unit");

  await node(playground, "/arguments/unit").focus();
  await playground.press("Enter");
  await expect(node(playground, "/arguments/unit")).toHaveAttribute("aria-expanded", "true");
  await expect(node(playground, "/arguments/unit")).toBeFocused();
  await expect(current(playground)).toHaveText("5");
  await playground.page.emulateMedia({ colorScheme: "dark" });
  await playground.expectAccessible();

  await playground.openTab(/^Grammar/);
  await playground.openTab("Automaton");
  await expect(current(playground)).toHaveText("5");
  await playground.click("Show the phases alone");
  await expect(current(playground)).toHaveText("arguments");
});

test("a keyword, a part of the picture and a token each light the other two", async ({ playground, page }) => {
  await playground.open(start(hermesCall("get_weather", '{"location": "x", "unit": "kelvin"}')));
  await playground.click("Enlarge this view");
  await toggle(playground, "/arguments");
  const unit = node(playground, "/arguments/unit");
  const keyword = playground.get("request").locator(".mark-lit");
  const token = playground.get("strip").getByText("v", { exact: true });
  const expectAllLit = async () => {
    await expect(unit).toHaveClass(/\blit\b/);
    await expect(node(playground, "/arguments/location")).not.toHaveClass(/\blit\b/);
    await expect(token).toHaveClass(/\blit\b/);
    await expect(keyword.first()).toContainText(/"unit"|"kelvin"|"enum"/);
    await page.mouse.move(0, 0);
    await expect(unit).not.toHaveClass(/\blit\b/);
  };
  await unit.hover();
  await expectAllLit();
  await token.hover();
  await expectAllLit();
  await playground.get("request").getByText('"unit"').hover();
  await expectAllLit();
  const box = (await unit.boundingBox())!;
  await page.mouse.move(box.x - 5, box.y + box.height / 2);
  await expectAllLit();

  await node(playground, "/begin tag").hover();
  await expect(playground.token(0)).toHaveClass(/\blit\b/);
});

test("with 100 tools the picture stays small, and follows the step to its tool", async ({ playground }) => {
  await playground.open(start(unfinished("lookup_57", '{"id": '), { request: weatherCase(100).request }));
  const picture = playground.get("automaton");
  await expect(picture.locator(".node")).toHaveCount(8);
  for (const expected of ["lookup_50 … lookup_59", "lookup_57", "id"]) {
    await playground.click("Open the current node");
    await expect(current(playground)).toHaveText(expected);
    await expect(current(playground)).toBeInViewport();
  }
  await playground.click("Follow the current step");
  await playground.token(0).click();
  await expect(current(playground)).toHaveText("free text");
  await expect(current(playground)).not.toBeInViewport();
  await playground.click("Follow the current step");
  await expect(current(playground)).toBeInViewport();
});

test("the picture pans, zooms and fits", async ({ playground, page }) => {
  await playground.open(start("", { request: weatherCase(100).request }));
  await toggle(playground, "/arguments");
  const [frame, svg] = [playground.get("automaton"), playground.get("automaton").locator("> svg")];
  const size = async () => (await svg.boundingBox())!;
  const [before, box] = [await size(), (await frame.boundingBox())!];
  expect(before.height).toBeGreaterThan(box.height);

  await page.mouse.move(box.x + 10, box.y + 120);
  await page.mouse.down();
  await page.mouse.move(box.x + 10, box.y + 40, { steps: 2 });
  await page.mouse.up();
  expect((await size()).y).toBeCloseTo(before.y - 80, 0);
  await frame.focus();
  await playground.press("Shift+ArrowUp");
  expect((await size()).y).toBeCloseTo(before.y, 0);

  await playground.click("Zoom in");
  expect((await size()).height / before.height).toBeCloseTo(1.25, 1);
  await frame.focus();
  await playground.press("-");
  expect((await size()).height / before.height).toBeCloseTo(1, 1);
  await playground.click("Fit the automaton");
  expect((await size()).height).toBeLessThanOrEqual(box.height);
});

test("a recursive schema opens one level at a time", async ({ playground }) => {
  const request = { tools: [tool("put", { next: { $ref: "#" }, id: { type: "integer" } })] };
  Object.assign((request.tools[0] as { function: { parameters: object } }).function.parameters, { required: [] });
  await playground.open(start(unfinished("put", '{"next": {"next": {"id": '), { request }));
  await expect(playground.get("stack").getByRole("listitem")).toHaveText(["put", "arguments", "next", "next", "id"]);
  for (let level = 0; level < 3; level += 1) await playground.click("Open the current node");
  await expect(node(playground, "/arguments/next/next/id")).toHaveAttribute("aria-current", "step");
  await expect(node(playground, "/arguments/next/next/next")).toContainText("↺");
});

test("the picture is saved as SVG or DOT, with names as text", async ({ playground, page }) => {
  await playground.open(start("", { request: { tools: [tool("f", { "<img src=x>": { type: "string" } })] } }));
  await toggle(playground, "/arguments");
  await expect(playground.get("automaton")).toContainText("<img src=x>");
  const svg = await playground.downloaded(() => playground.click("SVG"));
  const texts = (source: string) =>
    [...new DOMParser().parseFromString(source, "image/svg+xml").querySelectorAll("text")].map((text) => text.textContent);
  expect(await page.evaluate(texts, svg)).toEqual(expect.arrayContaining(["tool name", "<img src=x>"]));
  expect(await playground.downloaded(() => playground.click("DOT"))).toMatch(/^digraph [^]*subgraph cluster/);
});

test("without a grammar it says why there is no picture", async ({ playground }) => {
  await playground.open(start("", { request: { tools: [tool("f", {}, {})] } }));
  await expect(playground.get("automaton")).toContainText("No grammar applies");
  await expect(playground.button("SVG")).toBeDisabled();
});

test("a search leads to a tool or a property among 100 tools", async ({ playground, page }) => {
  await playground.open(start("", { request: weatherCase(100).request }));
  for (const name of ["lookup_73", "unit"]) {
    await page.getByLabel("Find a tool or property").fill(name);
    await playground.press("Enter");
    await expect(page.locator(".node:focus > .label")).toHaveText(name);
    await expect(page.locator(".node:focus > .label")).toBeInViewport();
  }
  await page.getByLabel("Find a tool or property").fill("absent");
  await playground.press("Enter");
  await expect(playground.get("notice")).toContainText("no tool or property named absent");
});

test("a search takes any case, a part of a name or a path, and withdraws its failure", async ({ playground, page }) => {
  const person = { type: "object", properties: { email: { type: "string" } } };
  const tools = [tool("send_Invoice", { payer: person }), tool("book_table", { guest: person, contact: person })];
  await playground.open(start("", { request: { tools } }));
  const search = async (text: string) => {
    await page.getByLabel("Find a tool or property").fill(text);
    await playground.press("Enter");
  };
  await search("absent");
  await expect(playground.get("notice")).toBeVisible();
  const found = { INVOICE: /send_Invoice$/, book: /book_table$/, "contact.email": /book_table.*contact.*email$/ };
  for (const [typed, key] of Object.entries(found)) {
    await search(typed);
    await expect(page.locator(".node:focus")).toHaveAttribute("data-key", key);
    expect(await playground.get("notice").count()).toBe(0);
  }
});

test("a search also leads into an output format", async ({ playground, page }) => {
  const schema = { type: "object", properties: { city: { type: "string" }, postCode: { type: "integer" } } };
  await playground.open(start("", { request: { response_format: { type: "json_schema", json_schema: { name: "a", schema } } } }));
  await page.getByLabel("Find a tool or property").fill("postc");
  await playground.press("Enter");
  await expect(page.locator(".node:focus > .label")).toHaveText("postCode");
});

test("under a parser with no format of its own, each call has its tool's name", async ({ playground, page }) => {
  const request = { ...weatherCase(3).request, tool_choice: "required" };
  await playground.open(start("", { request, server: { tool_call_parser: "pythonic" } }));
  await page.getByLabel("Find a tool or property").fill("lookup_2");
  await playground.press("Enter");
  await expect(playground.get("automaton").locator(".label")).toContainText(["get_weather", "lookup_1", "lookup_2"]);
});

test("a group of tools says that it keeps the request's order, and does", async ({ playground }) => {
  const names = [..."zyxwvutsrqponmlkjihg"];
  await playground.open(start("", { request: { tools: names.map((name) => tool(name, { id: { type: "integer" } })) } }));
  await toggle(playground, "/arguments");
  await expect(playground.get("automaton").locator(".label")).toContainText(["z … q", "p … g"]);
  await expect(node(playground, "/z … q")).toContainText("10 tools, in request order");
});

test("the nesting of one request is not shown for the next, which has no grammar", async ({ playground }) => {
  await playground.open(start(unfinished("get_weather", '{"location": "x", "unit": "ke')));
  await expect(playground.get("stack")).toContainText("get_weather");
  await playground.setRequest({ tools: [tool("f", {}, {})] });
  await expect(playground.get("automaton")).toContainText("No grammar applies");
  await expect(playground.get("stack")).toBeEmpty();
});
