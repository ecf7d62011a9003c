// From a pasted incident to its stage, its cause and its fix; and the Prompt and Reply views.
import { type Playground, expect, hermesCall, maskscope, test, tool, weatherCase } from "./support/index.ts";

const stages = (playground: Playground) => playground.page.getByRole("list", { name: "Stages" }).getByRole("button");

function response(name: string, json: string, finish_reason = "tool_calls"): object {
  const message = { role: "assistant", tool_calls: [{ type: "function", function: { name, arguments: json } }] };
  return { object: "chat.completion", choices: [{ message, finish_reason }] };
}

const INCIDENT = {
  request: {
    messages: [{ role: "user", content: "A private question" }],
    tools: [tool("set_fan", { speed: { enum: ["low", "high"] } }, {})],
  },
  server: { tool_call_parser: "hermes" },
  tokenizer: "bytes",
  outputs: [response("set_fan", '{"speed": "turbo"}')],
};

test("the example's template is not blamed on a request for another model", async ({ playground }) => {
  await playground.open();
  await playground.setRequest({ model: "acme/other", ...INCIDENT.request });
  await expect(playground.button("Prompt: unknown")).toBeVisible();
  await expect(playground.get("cause")).toContainText("No fault was found");
});

test("one paste leads to the cause, and Apply to its fix", async ({ playground }) => {
  const [cause] = JSON.parse(maskscope("diagnose", INCIDENT, "--json")).outputs[0].causes;
  await playground.open();
  await playground.setRequest(INCIDENT);
  await expect(playground.get("cause")).toContainText(cause.message.replaceAll("`", ""));
  await expect(playground.get("cause")).toContainText("turbo");
  await expect(playground.button("Masks: at fault")).toBeVisible();
  await expect(playground.get("backend")).toHaveText("No grammar");
  await playground.get("evidence").click();
  await playground.expectAccessible();
  await playground.press("Escape");

  await playground.get("cause").getByRole("button", { name: /^Apply/ }).dblclick();
  await playground.idle();
  await expect(playground.get("notice")).toContainText("Applied");
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await playground.click("Undo");
  await expect(playground.get("backend")).toHaveText("No grammar");
});

test("the first example's fix leaves every stage sound", async ({ playground }) => {
  await playground.open();
  await expect(playground.button("Masks: at fault")).toBeVisible();
  await playground.get("cause").getByRole("button", { name: /^Apply/ }).click();
  await playground.idle();
  for (const stage of await stages(playground).all()) await expect(stage).toHaveAccessibleName(/: sound$/);
  await expect(playground.get("cause")).toHaveText("No fault was found in this output.");
});

test("a request and then its reply can be pasted over an example", async ({ playground, page }) => {
  await playground.open();
  await playground.setRequest({ tools: INCIDENT.request.tools, max_tokens: 9 });
  await expect(playground.get("output")).toHaveValue("");
  await playground.setRequest(response("set_fan", '{"speed": "lo', "length"));
  await expect(page.getByRole("tablist", { name: "Outputs" }).getByRole("tab")).toHaveCount(1);
  await expect(playground.get("cause")).toContainText(/limit/);
  await playground.click("Request: at fault");
  await expect(playground.get("request")).toBeFocused();
});

test("an incident report leaves the messages out unless they are asked for", async ({ playground, page }) => {
  await playground.open();
  for (const [item, holdsThem] of [[/^Copy incident report The/, false], [/^Copy incident report with messages/, true]] as const) {
    await playground.setRequest(INCIDENT);
    await playground.get("share").click();
    await playground.click(item);
    await expect(playground.get("notice")).toContainText("Incident report copied");
    const report = await playground.clipboard();
    expect(report).toMatch(/turbo[^]*Fix:/);
    await page.goto(/\(<(http.*)>\)/.exec(report)![1]!);
    await playground.idle();
    expect((await playground.requestText()).includes("A private question")).toBe(holdsThem);
  }
});

test("the Prompt view shows the command's prompt, each tool's cost, and a template that drops the tools", async ({ playground, page }) => {
  await playground.open();
  await playground.click("Prompt: sound");
  await expect(playground.get("prompt-text")).toContainText(/"open_page"[^]*Open https:\/\/example.org<\|im_end\|>/);
  await expect(playground.get("costs")).toContainText(/\d+ tokens\s*open_page \d+/);
  await playground.get("prompt-text").locator(".from-request").last().hover();
  await expect(playground.get("request").locator(".mark-lit").first()).toContainText("Open https");

  await playground.click("Set the template");
  await page.getByLabel("--chat-template, as its text").fill("");
  await playground.press("Tab");
  await playground.press("Escape");
  // An output with a call shows that the model knew its tools after all.
  await expect(playground.button("Prompt: unknown")).toBeVisible();
  for (let left = 2; left > 0; left -= 1) await playground.click("Remove this output");
  await expect(playground.button("Prompt: at fault")).toBeVisible();
  await expect(playground.get("prompt-text")).toContainText("SmolLM");
  await expect(playground.get("prompt-text")).not.toContainText("open_page");
});

test("the Reply view has the command's replies, follows the stepper, and lights their tokens", async ({ playground, page }) => {
  const start = { ...weatherCase(), tokenizer: "bytes", outputs: [{ text: hermesCall("get_weather", '{"location": "Oz"}') }] };
  const [native] = JSON.parse(maskscope("parse", start, "--json")).outputs;
  await playground.open(start, { view: "reply" });
  await expect(playground.get("received-verdict")).toHaveText("sound");
  for (const mode of ["whole", "streamed"]) {
    await expect(playground.get(mode).locator("dd")).toHaveText(["get_weather", native[mode].calls[0].arguments, "tool_calls"]);
  }
  const token = playground.get("strip").getByText("z", { exact: true });
  await playground.get("whole").locator("dd").getByText("z", { exact: true }).hover();
  await expect(token).toHaveClass(/\blit\b/);
  await token.hover();
  await expect(playground.get("streamed").locator("dd .lit")).toHaveText("z");

  const deltas = playground.get("deltas").getByRole("listitem");
  const count = await deltas.count();
  await playground.click("First step");
  await expect(playground.get("sent")).toHaveText(`0 of ${count} deltas sent by this step`);
  await page.getByLabel("Tokens in a chunk").pressSequentially("20,");
  await playground.idle();
  await expect(page.getByLabel("Tokens in a chunk")).toHaveValue("20,");
  expect(await deltas.count()).toBeLessThan(count / 2);
  await playground.expectAccessible();

  await playground.setOutput(start.outputs[0]!.text.slice(0, -18));
  await page.getByLabel("Cut off by the token limit").check();
  await expect(playground.get("received-verdict")).toHaveText("broken");
  await expect(playground.get("reply").locator("[data-code=cut-off]")).toBeVisible();
});
