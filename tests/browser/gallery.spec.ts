import { readFileSync, readdirSync } from "node:fs";
import path from "node:path";

import { type Playground, ROOT, expect, test } from "./support/index.ts";

const FOLDER = path.join(ROOT, "public/examples");

async function expectVerdicts(playground: Playground, grammar: string, schema: string): Promise<void> {
  await expect(playground.get("grammar-verdict")).toHaveText(grammar);
  await expect(playground.get("schema-verdict")).toHaveText(schema);
}

async function expectParserFault(playground: Playground, code: string): Promise<void> {
  await expect(playground.get("received-verdict")).toHaveText("broken");
  await expect(playground.get("cause").locator("[data-code]")).toHaveAttribute("data-code", code);
  await playground.click("Reply: at fault");
  await expect(playground.get("reply").locator(`[data-code=${code}]`)).toBeVisible();
}

/** For each example, the fault that its note promises, and the cure where it names one. */
const LESSONS: Record<string, (playground: Playground) => Promise<void>> = {
  "closer-in-value": (playground) => expectParserFault(playground, "closer-in-value"),
  incident: (playground) => expectParserFault(playground, "type-lost"),
  "stream-differs": (playground) => expectParserFault(playground, "arguments-run-on"),
  "wrong-field-name": async (playground) => {
    await expectVerdicts(playground, "rejected", "invalid");
    await expect(playground.get("explanation")).toContainText(/city_name.*location/);
  },
  "kimi-path": async (playground) => {
    await expectVerdicts(playground, "accepted", "valid");
    await playground.openTab(/Output 2/);
    await expect(playground.get("tokens").locator("code")).toHaveText([..."0123456789"]);
  },
  "wrong-tool-name": async (playground) => {
    await expect(playground.get("grammar-verdict")).toHaveText("rejected");
    await expect(playground.get("explanation")).toContainText("search_web");
    await expect(playground.get("tokens").getByText("send", { exact: true })).toBeVisible();
  },
  "off-by-default": async (playground) => {
    await expect(playground.get("backend")).toHaveText("No grammar");
    await expectVerdicts(playground, "not checked", "invalid");
    await playground.choose("Strict level", "parameter");
    await expectVerdicts(playground, "rejected", "invalid");
  },
  "tool-suppression": async (playground) => {
    await expect(playground.get("grammar-verdict")).toHaveText("rejected");
    await expect(playground.get("position")).toHaveText("Step 1 of 1");
    await playground.choose("Strict level", "function");
    await expectVerdicts(playground, "accepted", "valid");
  },
  "upgrade-to-0-31": async (playground) => {
    await expectVerdicts(playground, "accepted", "invalid");
    await playground.choose("vLLM", "0.30");
    await expectVerdicts(playground, "rejected", "invalid");
  },
  "whitespace-loop": async (playground) => {
    await expect(playground.get("grammar-verdict")).toHaveText("incomplete");
    await expect(playground.button(/^whitespace [1-9]/)).toBeVisible();
    await playground.openTab(/Output 2/);
    await expect(playground.get("explanation")).toContainText("city");
  },
  "masked-escapes": async (playground) => {
    await expectVerdicts(playground, "rejected", "valid");
    await expect(playground.page.locator(".mark-cause").first()).toContainText("minLength");
  },
  "deepseek-xml": async (playground) => {
    await expectVerdicts(playground, "rejected", "invalid");
    await playground.openTab(/Output 2/);
    await expectVerdicts(playground, "accepted", "invalid");
    await playground.openTab(/Output 3/);
    await expectVerdicts(playground, "accepted", "valid");
  },
  reasoning: async (playground) => {
    await expect(playground.get("grammar-verdict")).toHaveText("rejected");
    await playground.get("server").click();
    await playground.choose("--reasoning-parser", "qwen3");
    await playground.press("Escape");
    await expectVerdicts(playground, "accepted", "valid");
    await expect(playground.get("strip").locator(".gate")).toHaveText("{");
    await playground.openTab(/Output 2/);
    await expect(playground.get("notes")).toContainText("never");
  },
  "key-order": (playground) => expectVerdicts(playground, "rejected", "valid"),
  "prefix-pattern": async (playground) => {
    await expectVerdicts(playground, "rejected", "valid");
    await playground.openTab(/Output 2/);
    await expectVerdicts(playground, "accepted", "valid");
  },
  "ignored-keyword": (playground) => expectVerdicts(playground, "accepted", "invalid"),
  "hidden-400": async (playground) => {
    await expect(playground.get("backend")).toHaveText("HTTP 400");
    await expect(playground.page.getByRole("region", { name: "Diagnosis" })).toContainText(/ship_parcel.*'triggers'/);
    await expect(playground.page.locator(".mark-cause").first()).toContainText("$ref");
  },
};

test("every example shows the fault that it teaches", async ({ playground }) => {
  const files = readdirSync(FOLDER);
  expect(files.sort()).toEqual(Object.keys(LESSONS).map((name) => `${name}.json`).sort());
  await playground.open();
  for (const file of files) {
    const { name, about } = JSON.parse(readFileSync(path.join(FOLDER, file), "utf8"));
    await test.step(name, async () => {
      await playground.get("examples").click();
      await playground.page.getByRole("dialog").getByText(name, { exact: true }).click();
      await playground.idle();
      await expect(playground.get("lesson")).toHaveText(about.replaceAll("`", ""));
      await LESSONS[path.basename(file, ".json")]!(playground);
    });
  }
});
