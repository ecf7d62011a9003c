import { expect, test } from "./support/index.ts";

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
  await playground.click(/^Apply/);
  await expect(finding).toHaveCount(0);
  await expect(playground.get("findings-total")).toContainText("No errors or warnings");
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  expect(await playground.requestText()).toBe(before.replace("^https://", () => String.raw`^https://[\\s\\S]*$`));
});

test("a fix that changes the meaning says so, and a flag's fix changes the settings", async ({ playground }) => {
  await playground.open(fetchCase({ type: "string", minLength: 1 }, false), { view: "findings" });
  await playground.click("Apply: Set the strict level to parameter");
  await expect(playground.page.locator("[data-code=no-grammar]")).toHaveCount(0);
  await expect(playground.page.locator("[data-code=length-masks-escapes]")).toContainText("changes the meaning");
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
