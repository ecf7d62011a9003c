// Nothing that the user wrote is lost: to an undo, a paste, another tokenizer, a deletion or a reload.
import path from "node:path";

import { SMOLLM2, expect, filesIn, hermesCall, test, tool, weatherCase } from "./support/index.ts";

test("one history undoes and redoes the request, the settings and each output in turn", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes", outputs: [{ text: "a" }, { text: "b" }] });
  const [output, parser, request] = [playground.get("output"), page.getByLabel("Tool call parser"), playground.get("request")];
  await expect(playground.button("Undo")).toBeDisabled();
  await playground.setOutput("first");
  await playground.openTab(/Output 2/);
  await playground.setOutput("second");
  await playground.choose("Tool call parser", "kimi_k2");
  await playground.setRequest([tool("other_tool", {})]);

  await playground.press("ControlOrMeta+z");
  await expect(request).toContainText("get_weather");
  await expect(parser).toHaveValue("kimi_k2");
  await playground.click("Undo");
  await expect(parser).toHaveValue("hermes");
  await playground.click("Undo");
  await expect(output).toHaveValue("b");
  await playground.openTab(/Output 1/);
  await expect(output).toHaveValue("first");

  await playground.click("Redo");
  await expect(output).toHaveValue("second");
  await playground.press("ControlOrMeta+Shift+z");
  await expect(parser).toHaveValue("kimi_k2");
  await playground.setOutput("a new branch");
  await expect(playground.button("Redo")).toBeDisabled();
});

test("token ids that the vocabulary lacks are shown, and can be undone", async ({ playground }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.paste(playground.get("output"), '{"token_ids": [7, 999999]}');
  await expect(playground.get("output")).toHaveValue("[7, 999999]");
  await playground.click("Undo");
  await expect(playground.get("output")).toHaveValue(/Oslo/);
});

test("an output that was written token by token stays that text under another tokenizer", async ({ playground, page }) => {
  await playground.open(weatherCase(), { output: 1 });
  await playground.get("tokens").getByText("loc", { exact: true }).click();
  await playground.idle();
  await playground.click("Finish");
  await expect(page.getByText("Given as token ids")).toBeVisible();
  const text = await playground.get("output").inputValue();
  await page.reload();
  await playground.idle();
  await playground.get("tokenizer").click();
  await playground.click(/^bytes/);
  await expect(playground.get("output")).toHaveValue(text);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");

  await playground.press("Escape");
  await playground.click("Undo");
  await expect(playground.get("tokenizer")).toHaveText(/SmolLM2/);
  await expect(playground.get("output")).toHaveValue(text);
});

test("a deleted draft can be restored", async ({ playground }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.setOutput("worth keeping");
  await playground.get("open").click();
  await playground.click("New case");
  await playground.get("open").click();
  await playground.click("Delete this draft");
  await expect(playground.get("drafts")).toBeEmpty();
  await playground.click("Restore it");
  await playground.get("open").click();
  await playground.click(/^get_weather/);
  await expect(playground.get("output")).toHaveValue("worth keeping");
});

test("each bin deletes the draft beside it, after the list has changed too", async ({ playground }) => {
  for (const name of ["first", "second", "third"]) {
    await playground.open({ ...weatherCase(), request: { tools: [tool(name, {})] }, tokenizer: "bytes" });
    await playground.setOutput(name);
    await playground.get("open").click();
    await expect(playground.get("drafts").locator("strong").first()).toHaveText(name);
    await playground.press("Escape");
  }
  await playground.get("open").click();
  for (const left of [["second", "first"], ["first"]]) {
    await playground.button("Delete this draft").first().click();
    await expect(playground.get("drafts").locator("strong")).toHaveText(left);
  }
});

test("an uploaded tokenizer takes a later config file, outlives a serve line and stays listed", async ({ playground }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await playground.uploadTokenizer(path.join(SMOLLM2, "tokenizer.json"));
  const alone = await playground.get("tokenizer-status").innerText();
  await playground.press("Escape");
  await playground.uploadTokenizer(filesIn(SMOLLM2).filter((file) => file.endsWith("config.json")));
  await expect(playground.get("tokenizer-status")).toContainText(/49,152 tokens.*<\|im_end\|>/);
  expect(await playground.get("tokenizer-status").innerText()).not.toBe(alone);
  await playground.press("Escape");
  const name = await playground.get("tokenizer").innerText();

  await playground.setRequest("vllm serve /models/mine --enable-auto-tool-choice --tool-call-parser hermes");
  await expect(playground.get("notice")).toContainText("cannot open /models/mine");
  await expect(playground.get("tokenizer")).toHaveText(name);
  await playground.get("tokenizer").click();
  await playground.click(/^bytes/);
  await playground.button(/from your files/).first().click();
  await playground.idle();
  await expect(playground.get("tokenizer")).toHaveText(name);
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});

test("a reload leaves out only a key, and says when it did", async ({ playground, page }) => {
  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  const reloaded = async (text: string) => {
    await playground.setRequest(text);
    await page.reload();
    await playground.idle();
    return playground.requestText();
  };
  for (const text of [
    '{"type": "string", "pattern": "^Bearer [A-Za-z0-9]+$", ',
    JSON.stringify({ messages: [{ role: "user", content: "Use a Bearer token, sort key=price" }] }),
  ]) {
    expect(await reloaded(text)).toBe(text);
    await expect(playground.get("notice")).toBeHidden();
  }
  const curl = `curl localhost:8000/v1/chat/completions -H "Authorization: Bearer madeUp123456" -d '{"messages": []}'`;
  expect(await reloaded(curl)).toContain("Bearer REDACTED");
  await expect(playground.get("notice")).toContainText("A key in this case was not stored");
});

test("a link keeps the opened nodes, the chosen tool and the grammar's format", async ({ playground, page }) => {
  const outputs = [{ text: hermesCall("lookup_1", '{"id": 1}') }];
  await playground.open({ ...weatherCase(3), tokenizer: "bytes", outputs });
  await page.getByLabel("Find a tool or property").fill("note");
  await playground.press("Enter");
  await playground.openTab("Second opinion");
  await page.getByLabel("Schema to compare").selectOption("lookup_2");
  await playground.openTab(/^Grammar/);
  await playground.click("EBNF");
  const link = await playground.link();

  await playground.open({ ...weatherCase(), tokenizer: "bytes" });
  await page.goto(link);
  await expect(playground.get("grammar")).toContainText("root ::=");
  await playground.openTab("Second opinion");
  await expect(page.getByLabel("Schema to compare").locator(":checked")).toHaveText("lookup_2");
  await playground.openTab("Automaton");
  await expect(playground.get("automaton").locator('[data-key$="/note"]')).toHaveCount(1);
});

test("an example's note goes once the request is the user's own", async ({ playground }) => {
  await playground.open();
  await expect(playground.get("lesson")).toBeVisible();
  await playground.setRequest([tool("mine", {})]);
  await expect(playground.get("lesson")).toBeHidden();
  await playground.get("share").click();
  expect(JSON.parse(await playground.downloaded(() => playground.click(/^Download case file/)))).not.toHaveProperty("about");
});
