import { expect, hermesCall, test, tool } from "./support/index.ts";

function fetchCase(url: object, strict = true) {
  const parameters = { type: "object", properties: { url }, required: ["url"], additionalProperties: false };
  return {
    request: { tools: [{ type: "function", function: { name: "fetch_page", ...(strict && { strict }), parameters } }] },
    server: { tool_call_parser: "hermes" },
    tokenizer: "bytes",
    outputs: [{ text: "" }],
  };
}

test("a finding leads to its witness, and its fix makes it go", async ({ playground }) => {
  const { page } = playground;
  await playground.open(fetchCase({ type: "string", pattern: "^https://" }), { view: "findings" });
  const finding = page.locator("[data-code=unanchored-pattern]");
  await expect(finding).toContainText('cannot write "https://example.com/" for url in fetch_page');
  await expect(playground.get("request").locator(".mark-narrowed")).toHaveText('"pattern"');
  await expect(playground.get("request").locator(".mark-enforced").first()).toBeVisible();
  await playground.expectAccessible();

  await playground.click("Show witness");
  await expect(playground.get("output")).toHaveValue(/"url": "https:\/\/example\.com\/"/);
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");

  await expect(finding.locator(".added")).toContainText(String.raw`^https://[\\s\\S]*$`);
  const before = await playground.requestText();
  await finding.getByRole("button", { name: /^Apply/ }).dblclick();
  await playground.idle();
  await expect(playground.get("notice")).toContainText("Applied");
  await expect(finding).toHaveCount(0);
  await expect(playground.get("findings-total")).toContainText("No errors or warnings");
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  expect(await playground.requestText()).toBe(before.replace("^https://", () => String.raw`^https://[\\s\\S]*$`));
});

test("a parser's witness opens in the Reply view, in the chunks that show it", async ({ playground, page }) => {
  const server = { tool_call_parser: "deepseek_v31" };
  await playground.open({ ...fetchCase({ type: "string" }), server }, { view: "findings" });
  const finding = page.locator("[data-code=chunks-change-reply]");
  const witness = finding.getByRole("button", { name: "Show witness" });
  await expect(finding).toBeVisible();
  if (!(await witness.isVisible())) await finding.click();
  await witness.click();
  await expect(page.getByLabel("Tokens in a chunk")).toHaveValue(/^\d/);
});

test("on a phone, Show witness scrolls to the output", async ({ playground, page }) => {
  await page.setViewportSize({ width: 390, height: 740 });
  await playground.open(fetchCase({ type: "string", pattern: "^https://" }), { view: "findings" });
  await playground.click("Show witness");
  await expect(playground.get("output")).toBeInViewport();
});

test("a fix that changes the meaning says so, and a flag's fix changes the settings", async ({ playground }) => {
  await playground.open(fetchCase({ type: "string", minLength: 1 }, false), { view: "findings" });
  await playground.click("Apply: Set the strict level to parameter");
  await expect(playground.page.locator("[data-code=no-grammar]")).toHaveCount(0);
  await expect(playground.page.locator("[data-code=length-masks-escapes]")).toContainText("changes the meaning");
});

test("findings of one kind fold into one, with a count", async ({ playground, page }) => {
  const tools = ["a", "b", "c", "d"].map((name) => tool(name, { url: { type: "string", pattern: "^https://" } }));
  await playground.open({ ...fetchCase({}), request: { tools } }, { view: "findings" });
  await expect(page.locator("[data-code=unanchored-pattern]")).toHaveCount(1);
  await playground.click(/The same holds in 4 tools in all/);
  await expect(page.locator("[data-code=unanchored-pattern]")).toHaveCount(4);
});

test("the matrix shows where an output's verdict changes", async ({ playground }) => {
  const start = fetchCase({ type: "string" });
  const call = hermesCall("fetch_page", '{"url": "a"}');
  const request = { ...start.request, tool_choice: "required", parallel_tool_calls: false };
  await playground.open({ ...start, request, outputs: [{ text: call + call }] }, { view: "matrix" });
  await expect(playground.get("matrix").getByRole("row", { name: /^0\.30/ })).toContainText("output: accepted");
  await expect(playground.get("matrix").getByRole("row", { name: /^0\.35/ })).toContainText("output: rejected");
});

test("the matrix shows each release, and a click takes on a cell's settings", async ({ playground }) => {
  await playground.open(fetchCase({ type: "string" }, false), { view: "matrix" });
  const row = playground.get("matrix").getByRole("row", { name: /^0\.31/ }).getByRole("button");
  await expect(row).toHaveText([/no grammar/, /names only/, /names and arguments/]);
  await playground.expectAccessible();
  await row.last().click();
  await playground.idle();
  await expect(row.last()).toHaveAttribute("aria-pressed", "true");
  await expect(playground.get("summary")).toContainText("the strict level is parameter");
});
