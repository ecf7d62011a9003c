import { SMOLLM2, expect, filesIn, hermesCall, maskscope, test, tool, vocabulary, weatherCase } from "./support/index.ts";

test("the page opens on a working example with SmolLM2's tokenizer", async ({ playground, page }) => {
  await playground.open();
  await expect(playground.get("backend")).toHaveText("XGrammar");
  await expect(playground.get("tokenizer")).toHaveText("SmolLM2-135M-Instruct");
  await expect(page.getByRole("heading", { name: /of 49,152 tokens allowed/ })).toBeVisible();
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await expect(page.locator(".mark-cause").first()).toBeInViewport();
  await playground.openTab(/Output 2/);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});

const kimiCall = (name: string, rest = ':0<|tool_call_argument_begin|>{"query": "tides"}<|tool_call_end|>') =>
  `<|tool_calls_section_begin|><|tool_call_begin|>functions.${name}${rest}`;

for (const { name, folder, size } of [
  { name: "qwen3", folder: vocabulary("qwen3"), size: "151,669" },
  { name: "smollm2", folder: SMOLLM2, size: "49,152" },
]) {
  test(`a Kimi call with the ${name} tokenizer has the command's counts`, async ({ playground, page }) => {
    test.skip(!folder, "MASKSCOPE_TOKENIZERS is not set");
    const request = { tools: [tool("web_search", { query: { type: "string" } }, {})] };
    const server = { tool_call_parser: "kimi_k2", tool_strict_level: "parameter" };
    const outputs = [{ text: kimiCall("web_search", ":") }, { text: kimiCall("search_web") }];
    const native = JSON.parse(maskscope("trace", { request, server, outputs }, "--json", "--tokenizer", folder!));

    await playground.open();
    await playground.setRequest(request.tools);
    await playground.choose("Tool call parser", "kimi_k2");
    await playground.uploadTokenizer(filesIn(folder!));
    await expect(playground.get("tokenizer-status")).toContainText(`${size} tokens`);
    await playground.press("Escape");
    await expect(playground.get("summary")).toHaveText("No grammar applies: tool_choice is auto and no tool is strict.");

    await playground.choose("Strict level", "parameter");
    await playground.setOutput(outputs[0]!.text);
    const index = await playground.mask();
    expect(native.outputs[0].steps.at(-1)).toMatchObject(index);
    const listed = await playground.get("tokens").locator("code").allInnerTexts();
    expect(listed).toHaveLength(index.allowed);
    expect(listed.join("")).toMatch(/^\d{10,}$/);

    await playground.setOutput(outputs[1]!.text);
    await expect(playground.get("grammar-verdict")).toHaveText("rejected");
    await expect(playground.get("explanation")).toContainText(/search_web.*web_search/);
    await expect(page.locator(".mark-cause").first()).toBeVisible();
    expect(native.outputs[1].steps.at(-1)).toMatchObject(await playground.mask());
  });
}

test("a click or an arrow key moves to a step", async ({ playground }) => {
  await playground.open(weatherCase());
  await playground.token(8).click();
  await expect(playground.get("position")).toContainText("Step 9 of");
  await playground.press("ArrowRight");
  await expect(playground.token(9)).toHaveAttribute("aria-selected", "true");
  await playground.press("Home");
  await playground.press("ArrowLeft");
  await expect(playground.get("position")).toContainText("Step 1 of");
  expect((await playground.mask()).allowed).toBeGreaterThan(49_000);
  await playground.press("End");
  await expect(playground.get("explanation")).toContainText("may stop here");
});

test("bad input is placed by line and column, and the last good view stays, marked stale", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const [summary, mask] = [await playground.get("summary").innerText(), await playground.mask()];
  const broken = '{\n  "tools": [\n    {"😀": @}\n  ]\n}';
  await playground.setRequest(broken);
  await expect(playground.get("reading")).toContainText("Line 3, column 11");
  await expect(page.locator(".cm-lintRange-error")).toHaveText("@");
  await expect(playground.get("stale")).toBeVisible();
  await expect(playground.get("summary")).toHaveText(summary);
  expect(await playground.mask()).toEqual(mask);
  await playground.expectAccessible();
  expect(await playground.requestText()).toBe(broken);

  await playground.press("ControlOrMeta+z");
  await expect(playground.get("stale")).toBeHidden();
  await expect(page.locator(".cm-lintRange-error")).toHaveCount(0);
});

test("each output has both verdicts, and an edit reruns them all", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const tabs = page.getByRole("tablist", { name: "Outputs" }).getByRole("tab");
  await expect(tabs.nth(0)).toHaveAccessibleName(/grammar: accepted.*schema: valid/);
  await expect(tabs.nth(1)).toHaveAccessibleName(/grammar: rejected.*schema: invalid/);
  await playground.setRequest([tool("get_weather", { city_name: { type: "string" } })]);
  await expect(tabs.nth(0)).toHaveAccessibleName(/grammar: rejected.*schema: invalid/);
  await expect(tabs.nth(1)).toHaveAccessibleName(/grammar: accepted.*schema: valid/);

  await playground.click("Add an output");
  await playground.setOutput(hermesCall("get_weather", "{").slice(0, -14));
  await expect(tabs.nth(2)).toHaveAccessibleName(/grammar: incomplete/);
  await playground.click("Remove this output");
  await expect(tabs).toHaveCount(2);
  await playground.click(/^Undo/);
  await expect(tabs).toHaveCount(3);
});

test("reordering a schema's keys changes the grammar", async ({ playground }) => {
  const [a, b] = [{ type: "integer" }, { type: "integer" }];
  const schema = (properties: object) => ({ type: "object", properties, required: ["a", "b"] });
  await playground.open({ request: schema({ a, b }), outputs: [{ text: '{"a": 1, "b": 2}' }] });
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.setRequest(schema({ b, a }));
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
});

test("a keyword and its tokens light each other", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const [strip, request] = [playground.get("strip"), playground.get("request")];
  await strip.getByText("Os", { exact: true }).hover();
  await expect(request.locator(".mark-lit").first()).toContainText("location");
  await request.getByText('"unit"').hover();
  await expect(strip.locator(".lit", { hasText: "unit" })).toBeVisible();
  await expect(strip.locator(".lit", { hasText: "location" })).toHaveCount(0);
  await page.mouse.move(0, 0);
  await expect(page.locator(".mark-lit, .token.lit")).toHaveCount(0);
});

test("a number out of range marks the bound that it passes", async ({ playground }) => {
  const tools = [tool("book", { people: { type: "integer", minimum: 1, maximum: 12 } })];
  await playground.open({ ...weatherCase(), request: { tools } });
  for (const [people, bound] of [["44", "maximum"], ["0", "minimum"], ["-3", "minimum"]] as const) {
    await playground.setOutput(hermesCall("book", `{"people": ${people}}`));
    await expect(playground.get("explanation").locator(".link")).toHaveAttribute("title", new RegExp(`/people/${bound} `));
  }
});
