import { WEATHER, expect, hermesCall, maskscope, test, tool, weatherCase } from "./support/index.ts";

const schema = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };

test("the page says what it recognized", async ({ playground }) => {
  await playground.open(weatherCase());
  const body = JSON.stringify({ tools: [WEATHER] });
  const forms: [string | object, string][] = [
    [{ messages: [], tools: [WEATHER] }, "a chat request (1 tool)"],
    [[WEATHER], "OpenAI tools (1 tool)"],
    [[{ type: "function", name: "find", parameters: schema }], "Responses form"],
    [WEATHER, "one tool"],
    [{ jsonrpc: "2.0", id: 1, result: { tools: [{ name: "find", inputSchema: schema }] } }, "an MCP tools/list reply"],
    [[{ name: "find", input_schema: schema }], "Anthropic tools"],
    [schema, "a JSON Schema"],
    [{ type: "structural_tag", format: { type: "const_string", value: "hi" } }, "a structural tag"],
    [`curl http://localhost:8000/v1/chat/completions -d '${body}'`, "a curl command"],
    ["\uFEFF```python\r\n{'type': 'object', 'additionalProperties': False,}\r\n```\r\n", "a JSON Schema"],
  ];
  for (const [text, recognized] of forms) {
    await playground.setRequest(text);
    await expect(playground.get("reading")).toContainText(recognized);
    await expect(playground.get("stale")).toBeHidden();
  }
});

test("a vllm serve line sets the server, and leaves the request alone", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const before = await playground.requestText();
  const serve = "vllm serve HuggingFaceTB/SmolLM2-135M-Instruct --enable-auto-tool-choice";
  await playground.setRequest(`${serve} \\\n  --tool-call-parser kimi_k2 --tool-strict-level function`);
  await expect(page.getByLabel("Tool call parser")).toHaveValue("kimi_k2");
  await expect(page.getByLabel("Strict level")).toHaveValue("function");
  expect(await playground.requestText()).toBe(before);
  await playground.click("Undo");
  await expect(page.getByLabel("Tool call parser")).toHaveValue("hermes");

  await playground.get("server").click();
  await page.getByLabel("The command that starts your server").fill("ls -l");
  await playground.click("Read it");
  await expect(page.getByRole("dialog")).toContainText("not a vllm serve command");
  await page.getByLabel("The command that starts your server").fill(`${serve} --tool-call-parser hermes --reasoning-parser qwen3`);
  await playground.click("Read it");
  await expect(page.getByLabel("--reasoning-parser")).toHaveValue("qwen3");
});

test("a Compose file sets the server and its release", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  const before = await playground.requestText();
  const command = '["/models/mine", "--enable-auto-tool-choice", "--tool-call-parser", "glm47"]';
  await playground.setRequest(`services:\n  llm:\n    image: vllm/vllm-openai:v0.30.0\n    command: ${command}\n`);
  await expect(page.getByLabel("Tool call parser")).toHaveValue("glm47");
  await expect(page.getByLabel("vLLM", { exact: true })).toHaveValue("0.30");
  expect(await playground.requestText()).toBe(before);
  await playground.setRequest("services:\n  cache:\n    image: redis\n");
  await expect(playground.get("notice")).toContainText("The YAML was not read");
});

test("a Responses request is told by its body, and a link keeps its route", async ({ playground }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes", outputs: [{ text: '{"town": 1}' }] });
  await playground.setRequest({ input: "Hi", text: { format: { type: "json_schema", name: "place", schema } } });
  await expect(playground.get("reading")).toContainText("Responses");
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  const native = JSON.parse(maskscope("export", await playground.link(), "--format", "constraint"));
  expect(native.constraint.json).toEqual(schema);
});

test("the further settings take effect", async ({ playground, page }) => {
  await playground.open({ request: schema, outputs: [{ text: '{\n"city": "Oslo"}' }] });
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.get("server").click();
  await playground.choose("backend", "xgrammar");
  await playground.choose("disable_any_whitespace", "on");
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");

  await page.getByLabel("vocab_size").fill("lots");
  await playground.press("Enter");
  await expect(page.getByRole("dialog")).toContainText("vocab_size takes one whole number");
  await page.getByLabel("vocab_size").fill("50,000");
  await playground.press("Enter");
  await expect(page.getByRole("heading", { name: /of 50,000 tokens/ })).toBeVisible();
});

test("the version picker offers each modelled release, and says what the masks follow", async ({ playground, page }) => {
  await playground.open(weatherCase());
  const versions = page.getByLabel("vLLM", { exact: true }).locator("option");
  await expect(versions).toHaveText([...Array.from({ length: 12 }, (_, index) => `0.${36 - index}`), "SGLang 1.0"]);
  await playground.get("reasons").click();
  await expect(page.getByRole("dialog")).toContainText("XGrammar 0.2.9");
  await expect(page.getByRole("dialog")).toContainText("name and arguments enforced");
  await playground.press("Escape");
  await playground.choose("vLLM", "SGLang 1.0");
  await expect(page.getByLabel("Tool call parser").locator("option", { hasText: /^gpt-oss$/ })).toHaveCount(1);
  await playground.choose("Server", "0.25");
  await playground.get("reasons").click();
  await expect(page.getByRole("dialog")).toContainText("vLLM 0.25 is taken to run XGrammar 0.2.3");
});

test("the page says where vLLM ignores a field and shows Outlines' masks", async ({ playground, page }) => {
  await playground.open({ request: { guided_choice: ["yes", "no"] }, outputs: [{ text: "maybe" }] });
  await expect(playground.get("cause")).toContainText("0.12");
  await playground.setRequest({ ...schema, patternProperties: { "^x": { type: "integer" } } });
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await expect(playground.get("backend")).toHaveText("Outlines");
  await expect(page.getByRole("region", { name: "Mask" })).toContainText(/of 49,152 tokens allowed/);
  await expect(playground.get("strip")).toContainText("maybe");
});

test("an output can be token ids or a saved response", async ({ playground }) => {
  const start = weatherCase();
  const { token_ids } = JSON.parse(maskscope("trace", start, "--json", "--tokenizer", "bytes")).outputs[1];
  await playground.open({ ...start, tokenizer: "bytes" });
  await playground.setOutput(JSON.stringify(token_ids));
  await playground.click("Read as token ids");
  await expect(playground.get("output")).toHaveValue(hermesCall("get_weather", '{"city_name": "Oslo"}'));

  const call = { type: "function", function: { name: "get_weather", arguments: '{"location": "Lima"}' } };
  const response = { object: "chat.completion", choices: [{ message: { role: "assistant", tool_calls: [call] } }] };
  await playground.paste(playground.get("output"), JSON.stringify(response));
  await expect(playground.get("output")).toHaveValue(hermesCall("get_weather", '{"location": "Lima"}'));
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});

test("the tag and the EBNF can be exported", async ({ playground }) => {
  await playground.open(weatherCase(), { view: "grammar" });
  const tag = JSON.parse(await playground.downloaded(() => playground.click("Download")));
  expect(tag.format.type).toBe("triggered_tags");
  expect(tag.format.tags[0].begin).toContain("get_weather");
  await playground.click("EBNF");
  await playground.click("Copy");
  expect(await playground.clipboard()).toMatch(/^root ::=/m);
  await playground.setRequest([tool("free", {}, {})]);
  await expect(playground.button("Copy")).toBeDisabled();
});

test("a missing closing quote is placed on its own line", async ({ playground }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.setRequest('{\n  "type": "object,\n  "required": ["a"]\n}');
  await expect(playground.get("reading")).toContainText("Line 2, column 11: this string is never closed");
});

test("SGLang's launch line sets the server, whose reply is not modelled", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" }, { view: "reply" });
  await playground.setRequest("python -m sglang.launch_server --model-path /models/mine --tool-call-parser qwen");
  await expect(page.getByLabel("Server", { exact: true })).toHaveValue("SGLang 1.0");
  await expect(page.getByLabel("Tool call parser")).toHaveValue("qwen");
  const [native] = JSON.parse(maskscope("trace", await playground.link(), "--json")).outputs;
  expect(native.steps.at(-1)).toMatchObject(await playground.mask());
  await expect(playground.get("received-verdict")).toHaveText("unknown");
  await expect(page.getByRole("tabpanel")).toContainText(/SGLang.*not modelled/);
});

test("a Python snippet is read, and a server that is not modelled is named", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  const tools = JSON.stringify([WEATHER]).replace("true", "True");
  await playground.setRequest(`client.chat.completions.create(model="m", messages=[], tools=${tools})`);
  await expect(playground.get("reading")).toContainText(/Python.*1 tool/);
  await playground.setRequest("llama-server -m model.gguf --jinja");
  await expect(page.getByLabel("Server", { exact: true })).toHaveValue("llama.cpp");
  await expect(page.getByRole("region", { name: "Diagnosis" })).toContainText("llama.cpp");
});
