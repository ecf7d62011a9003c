import { SMOLLM2, type Case, expect, filesIn, hermesCall, maskscope, test, tool, vocabulary } from "./support/index.ts";

const properties = {
  note: { type: "string", maxLength: 12 },
  count: { type: "integer", minimum: -5, maximum: 4_000_000_000_000 },
  code: { type: "string", pattern: "^[A-Z]{2}\\d+$" },
};

const CASES: Case[] = [
  {
    request: { tools: [tool("log", properties)] },
    server: { tool_call_parser: "hermes" },
    outputs: [{ text: `Hi ${hermesCall("log", '{"note": "晴れ🦀", "count": 3999999999999, "code": "AB7"}')}` }],
  },
  {
    request: { tools: [tool("log", properties)], tool_choice: "required" },
    server: { tool_call_parser: "qwen3_coder" },
    outputs: [{ text: "<tool_call>\n<function=log>\n<parameter=note>\n<b>\n</parameter>\n<parameter=count>\n-6" }],
  },
  { request: { structured_outputs: { regex: "(é|ab)+\\d{2}" } }, outputs: [{ text: "éab42" }] },
  // vLLM gives `multipleOf` to llguidance.
  {
    request: { structured_outputs: { json: { type: "array", items: { type: "integer", multipleOf: 5 } } } },
    outputs: [{ text: "[15, 7]" }],
  },
];

for (const { name, folder } of [
  { name: "smollm2", folder: SMOLLM2 },
  { name: "gemma3", folder: vocabulary("gemma3") },
]) {
  test(`wasm and native masks are equal at every step with ${name}`, async ({ playground }) => {
    test.skip(!folder, "MASKSCOPE_TOKENIZERS is not set");
    test.slow();
    await playground.open();
    await playground.uploadTokenizer(filesIn(folder!));
    await playground.press("Escape");
    for (const { request, server, outputs } of CASES) {
      const native = JSON.parse(maskscope("trace", { request, server, outputs }, "--json", "--tokenizer", folder!));
      await playground.setRequest(request);
      await playground.choose("Tool call parser", (server as { tool_call_parser?: string })?.tool_call_parser ?? "none");
      await playground.setOutput((outputs![0] as { text: string }).text);
      await expect(playground.get("backend")).toHaveAttribute("data-backend", native.backend);
      await expect(playground.get("grammar-verdict")).toHaveText(native.outputs[0].verdict);
      await playground.get("strip").focus();
      await playground.press("Home");
      expect(native.outputs[0].steps.length).toBeGreaterThan(3);
      for (const step of native.outputs[0].steps) {
        expect(step).toMatchObject(await playground.mask());
        await playground.press("ArrowRight");
      }
    }
  });
}
