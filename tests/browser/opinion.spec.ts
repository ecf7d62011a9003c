// llguidance in the page: with the same masks as the command.
import { SMOLLM2, expect, hermesCall, maskscope, test, tool, weatherCase } from "./support/index.ts";

test("the second opinion shows where the engines differ", async ({ page, playground }) => {
  const code = { type: "string", pattern: "^[a-z]+$", maxLength: 2 };
  const tags = { type: "array", uniqueItems: true };
  await playground.open({
    ...weatherCase(),
    request: { tools: [tool("lookup", { code }), tool("label", { tags })] },
    outputs: [{ text: hermesCall("lookup", '{"code": "abc"}') }],
  });

  await playground.openTab("Second opinion");
  const opinion = playground.get("opinion");
  await expect(opinion.getByRole("listitem").first()).toContainText("Only XGrammar allows this, and maxLength forbids it");
  await expect(opinion.getByRole("table")).toContainText("XGrammar says accepted, and llguidance rejected");
  await expect(opinion.getByRole("row").last()).toContainText("masked by llguidance");
  await playground.expectAccessible();

  await page.getByLabel("Schema to compare").selectOption("label");
  await expect(opinion).toContainText("Only XGrammar gives masks");
  await expect(opinion).toContainText("uniqueItems");
});

test("where vLLM picks llguidance, the page's masks equal the command's", async ({ playground }) => {
  const schema = { type: "object", properties: { n: { type: "integer", multipleOf: 5 } }, required: ["n"] };
  const start = { request: { structured_outputs: { json: schema } }, outputs: [{ text: '{"n": 17}' }] };
  const [trace] = JSON.parse(maskscope("trace", start, "--json", "--tokenizer", SMOLLM2)).outputs;
  expect(trace.verdict).toBe("rejected");

  await playground.open({ ...start, tokenizer: "HuggingFaceTB/SmolLM2-135M-Instruct" });
  await expect(playground.get("backend")).toHaveText("llguidance");
  for (const [step, { allowed, mask_crc32 }] of trace.steps.entries()) {
    await playground.token(step).click();
    await playground.idle();
    expect(await playground.mask()).toEqual({ allowed, mask_crc32 });
  }

  await playground.setRequest({ type: "array", uniqueItems: true });
  await expect(playground.get("backend")).toHaveText("HTTP 400");
});

test("on Lark, llguidance is labelled as an approximation", async ({ playground }) => {
  const request = { structured_outputs: { grammar: 'start: WORD "a"\nWORD: /[ab]+/' } };
  await playground.open({ request, outputs: [{ text: "ba" }] }, { view: "opinion" });
  await expect(playground.get("opinion")).toContainText("only an approximation");
  await expect(playground.get("opinion")).toContainText("XGrammar says accepted, and llguidance incomplete");
});

test("schemas that would exhaust llguidance or the validator are refused at a limit", async ({ playground, page }) => {
  const chain = (length: number, link: (next: object) => object) => {
    const links = Array.from({ length }, (_, index) => [`d${index}`, link({ $ref: `#/$defs/d${index + 1}` })]);
    return { $ref: "#/$defs/d0", $defs: { ...Object.fromEntries(links), [`d${length}`]: { type: "integer", multipleOf: 2 } } };
  };
  await playground.open({ request: { structured_outputs: { json: chain(1, (next) => next) } }, outputs: [{ text: "3" }] });
  for (const [schema, shown] of [
    [chain(3000, (next) => next), /more than 200 deep/],
    [chain(60, (next) => ({ anyOf: [next, next] })), /limit for validation/],
    [{ type: "array", items: { type: "integer", multipleOf: 2 }, minItems: 1e9 }, /limit for llguidance/],
    [chain(190, (next) => next), /llguidance/],
  ] as const) {
    await playground.setRequest(JSON.stringify(schema));
    await playground.get("reasons").click();
    await expect(page.getByText(shown).filter({ visible: true }).first()).toBeVisible();
    await playground.press("Escape");
    await expect(playground.get("trouble")).toBeHidden();
  }
  await expect(playground.get("grammar-verdict")).toHaveText("incomplete");
});
