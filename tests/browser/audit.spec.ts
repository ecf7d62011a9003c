// A log on the page. The fixture fails any test in which the page contacts another host.
import { appendFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

import { type Playground, expect, test, tool } from "./support/index.ts";

const request = { tools: [tool("open_page", { url: { type: "string", pattern: "^https://" }, tab: { type: "integer" } }, {})] };

function lines(count: number, json: string): string {
  const message = { role: "assistant", tool_calls: [{ type: "function", function: { name: "open_page", arguments: json } }] };
  const response = { object: "chat.completion", choices: [{ message, finish_reason: "tool_calls" }] };
  return `${JSON.stringify({ request, response })}\r\n`.repeat(count);
}

const LOG = `${lines(400, '{"url": "https://"}')}${lines(7, '{"url": "https://a.test"}')}not JSON\n${lines(3, '{"url": 5}')}`;

async function openLog(playground: Playground, name: string, buffer: Buffer): Promise<void> {
  await playground.page.getByLabel("Open a log…").setInputFiles({ name, mimeType: "text/plain", buffer });
}

async function expectTotals(playground: Playground, totals: Record<string, number>): Promise<void> {
  for (const [name, count] of Object.entries(totals)) {
    await expect(playground.get(name).locator("strong")).toHaveText(String(count), { timeout: 100_000 });
  }
}

test("a log's planted totals are drawn for each setting, and nothing is uploaded", async ({ playground, context }) => {
  await playground.open({ request, server: { tool_call_parser: "hermes" }, tokenizer: "bytes" }, { view: "audit" });
  const sent: string[] = [];
  context.on("request", (each) => each.url().startsWith("http") && sent.push(each.url()));
  const half = LOG.length >> 1;
  await openLog(playground, "calls.jsonl.gz", Buffer.concat([gzipSync(LOG.slice(0, half)), gzipSync(LOG.slice(half))]));
  await expectTotals(playground, { sound: 407, valid_but_blocked: 0, prevented: 0, not_prevented: 3 });
  await expect(playground.get("unread")).toContainText("calls.jsonl.gz:408");

  await playground.click("Compare from here");
  await playground.choose("Strict level", "parameter");
  await expectTotals(playground, { sound: 400, valid_but_blocked: 7, prevented: 3, not_prevented: 0 });
  await expect(playground.get("change")).toContainText("harm introduced 7, harm removed 3, unchanged 400");
  await playground.expectAccessible();
  expect(sent).toEqual([]);

  await openLog(playground, "cut.gz", gzipSync(LOG).subarray(0, 300));
  await expect(playground.get("audit").getByRole("alert")).toContainText("cut.gz could not be read");
  await playground.button("line 401").first().click();
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await expect(playground.get("schema-verdict")).toHaveText("valid");
});

test("a dropped log is audited, and totals that are missing or old say so", async ({ playground, page, allowed }, info) => {
  allowed.errors.push(/Failed to load resource|ERR_/);
  const audit = playground.get("audit");
  await playground.open({ request, server: {}, tokenizer: "bytes" }, { view: "audit" });
  await playground.drop("Audit", "calls.jsonl", lines(2, '{"url": "https://"}'));
  await expect(audit).toContainText("No line could be judged");
  await playground.click("Compare from here");
  await playground.choose("Tool call parser", "hermes");
  await expect(playground.get("unread")).toContainText("with the earlier settings");
  await playground.click("Stop comparing");
  await expectTotals(playground, { sound: 2 });

  const file = info.outputPath("growing.jsonl");
  writeFileSync(file, lines(3, '{"url": "https://"}'));
  await page.getByLabel("Open a log…").setInputFiles(file);
  await expectTotals(playground, { sound: 3 });
  await expect(audit.getByText("the last audit that finished")).toBeHidden();
  appendFileSync(file, lines(1, "{}"));
  await playground.choose("Strict level", "parameter");
  await expect(audit.getByRole("alert")).toContainText("has changed or moved since it was opened");
  await expect(audit.getByText("the last audit that finished")).toBeVisible();
});
