// The tests tagged @vllm also run against a real server: see scripts/test-live.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";

import { COMMAND, type Case, Playground, ROOT, SMOLLM2, test as base, expect } from "./support/index.ts";
import { IS_RECORDING, KEY, LocalVllm, REAL_URL, interrupt } from "./support/vllm.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const SUITE = path.join(ROOT, "tests/live/suite.jsonl");
const NETWORK_ERRORS = /CORS|Failed to load resource|ERR_/;

const test = base.extend<{ local: LocalVllm; url: string }>({
  local: async ({ allowed }, use) => {
    const local = new LocalVllm();
    await local.start();
    allowed.origins.push(local.url);
    await use(local);
    local.stop();
  },
  url: async ({ local, allowed }, use) => {
    const url = REAL_URL && !IS_RECORDING ? REAL_URL : local.url;
    allowed.origins.push(new URL(url).origin);
    await use(url);
  },
});

// A CPU generates a few tokens a second when it is shared.
if (REAL_URL) test.describe.configure({ timeout: 400_000 });

const caseFile = (name: string) => (path.isAbsolute(name) ? name : path.join(ROOT, `tests/live/cases/${name}.json`));
const readCase = (name: string) => JSON.parse(readFileSync(caseFile(name), "utf8")) as Case;

/** The parts of `maskscope compare --json` that these tests pick out. */
interface Comparison {
  settings: Record<string, string>;
  checks: object[];
  samples: [Sample, ...Sample[]];
}

interface Sample {
  arms: Record<0 | 1 | 2, { token_ids: number[]; fault: object | null }>;
  parting: { masked: boolean };
  serving: string;
  steps: object[];
}

/** Runs `maskscope compare`, without blocking the local server. */
function compare(url: string, name: string, ...more: string[]): Promise<{ status: unknown; json: Comparison }> {
  const args = ["compare", caseFile(name), "--url", url, "--tokenizer", SMOLLM2, "--json", ...more];
  return new Promise((done, fail) => {
    execFile(COMMAND, args, { env: { ...process.env, VLLM_API_KEY: KEY }, maxBuffer: 1e8 }, (error, stdout, stderr) => {
      if (stdout) done({ status: error?.code ?? 0, json: JSON.parse(stdout) });
      else fail(new Error(stderr));
    });
  });
}

async function open(playground: Playground, name: string, url: string, { key = KEY, tokenizer = MODEL } = {}) {
  const start = readCase(name);
  await playground.open({ request: start.request, server: start.server, tokenizer }, { view: "live" });
  await playground.page.getByLabel("Server", { exact: true }).fill(url);
  await playground.page.getByLabel("Key").fill(key);
}

async function run(playground: Playground, label: string) {
  await playground.button(label).click();
  await expect(playground.get("live")).toHaveAttribute("data-running", "false", { timeout: 0 });
}

async function openSuite(playground: Playground, url: string) {
  await open(playground, "strict", url);
  await playground.click("Evaluate a suite");
  await playground.page.getByLabel("Open suite…").setInputFiles(SUITE);
  await expect(playground.button(/suite\.jsonl/)).toBeVisible();
  await playground.page.getByLabel("Token limit").fill("48");
}

test.describe("the command", () => {
  test("shows a call that is invalid unconstrained and valid constrained @vllm", async ({ url }) => {
    const { status, json } = await compare(url, "off-by-default");
    const [{ arms, parting, serving, steps }] = json.samples;
    expect(arms).toMatchObject([
      { verdict: "invalid", schema_valid: false },
      { verdict: "valid_call", schema_valid: true, masks: { refused_step: null } },
      { verdict: "invalid", token_ids: arms[0].token_ids },
    ]);
    expect(steps).toHaveLength(arms[1].token_ids.length);
    expect([status, parting.masked, serving]).toEqual([1, true, "unconstrained"]);
  });

  test("takes a bare request's parser from the server @vllm", async ({ url }, info) => {
    const file = info.outputPath("request.json");
    writeFileSync(file, JSON.stringify(readCase("off-by-default").request));
    expect((await compare(url, file)).json.settings.tool_call_parser).toBe("hermes");
  });

  test("reproduces tool suppression @vllm", async ({ url }) => {
    const { json } = await compare(url, "suppression");
    const suppressed = { verdict: "no_call", masks: { refused_step: null }, diagnoses: [{ layer: "request" }] };
    expect(json.samples[0].arms).toMatchObject([{ calls: [{}] }, suppressed, suppressed]);
    expect(json.checks).toContainEqual(expect.objectContaining({ topic: "tag", holds: true }));
  });

  test("finds the server's tag as predicted, and every sampled token allowed @vllm", async ({ url }) => {
    const { json } = await compare(url, "strict", "--samples", "2", "--temperature", "0.8", "--top-tokens", "5");
    expect(json.checks).toContainEqual(expect.objectContaining({ topic: "tag", holds: true }));
    const allowed = { fault: null, masks: { refused_step: null } };
    expect(json.samples).toMatchObject([0, 1].map((seed) => ({ seed, arms: [{ fault: null }, allowed, allowed] })));
  });

  test("finds a grammar error inside a stream, and dropped tools @vllm", async ({ url }) => {
    const broken = await compare(url, "bad-schema");
    expect(broken.status).toBe(2);
    expect(broken.json.samples[0].arms[2].fault).toMatchObject({ kind: "refused", cure: expect.stringContaining("$ref") });
    const dropped = await compare(url, "dropped-tools");
    expect(dropped.json.checks).toContainEqual(expect.objectContaining({ topic: "template", holds: false }));
  });
});

test("the page shows a call that is invalid unconstrained and valid constrained @vllm", async ({ playground, page, url }) => {
  await open(playground, "off-by-default", url);
  await run(playground, "Connect");
  await expect(playground.get("live-server")).toContainText(`vLLM 0.35.0`);
  await expect(playground.get("live-check")).toContainText("The tokenizer matches the server's");

  await run(playground, "Compare");
  await expect(playground.get("unconstrained").locator(".badge")).toHaveText("invalid");
  await expect(playground.get("unconstrained")).toContainText("Fix in the grammar");
  await expect(playground.get("constrained").locator(".badge")).toHaveText("valid call");
  await expect(playground.get("constrained")).toContainText(/Our masks allow all \d+ tokens/);
  await expect(playground.get("live-serving")).toContainText("Constraints are off");
  await expect(playground.get("live-parting")).toContainText("which is masked");
  await expect(playground.get("live").locator(".live-steps")).toContainText("% masked");
  await playground.get("live-prompt").locator("summary").click();
  await expect(playground.get("live-prompt")).toContainText("get_weather: Current weather");
  await playground.expectAccessible();

  await playground.click("GPU cost");
  await expect(page.getByText("the step time of your last live comparison, which ran 3 requests at once")).toBeVisible();
  await expect(page.getByRole("region", { name: "Share of a decode step" })).toContainText(/XGrammar[\d\s.]+%/);
  await playground.click("Live");

  const parted = await playground.get("unconstrained").locator("mark").innerText();
  const step = Number(/token (\d+)/.exec(await playground.get("live-parting").innerText())?.[1]) - 1;
  await playground.get("unconstrained").getByRole("button", { name: "Open in stepper" }).click();
  await playground.idle();
  await expect(playground.token(step)).toContainText(parted);
  await expect(playground.token(step)).toHaveClass(/refused/);
});

test("the page reproduces tool suppression @vllm", async ({ playground, url }) => {
  await open(playground, "suppression", url);
  await run(playground, "Compare");
  await expect(playground.get("unconstrained")).toContainText("<tool_call>");
  for (const arm of ["constrained", "served"]) {
    await expect(playground.get(arm)).toContainText("Tool suppression");
    await expect(playground.get(arm)).toContainText(/Our masks allow all \d+ tokens/);
  }
});

test("a wrong key, which looks like a network failure, is named @vllm", async ({ playground, url, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  await open(playground, "strict", url, { key: "wrong" });
  await run(playground, "Connect");
  await expect(playground.get("live-fault")).toContainText("most likely refused the key");
});

test("an origin that the server does not list is named @vllm", async ({ page, url, local, site, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  local.allowsOrigin = false;
  const elsewhere = new Playground(page, site.replace("127.0.0.1", "localhost"));
  const { origin } = new URL(elsewhere.site);
  allowed.origins.push(origin);
  await open(elsewhere, "strict", url, { tokenizer: "bytes" });
  await run(elsewhere, "Connect");
  await expect(elsewhere.get("live-fault")).toContainText(`--allowed-origins '["${origin}"]'`);
});

test("a gateway's 403, and a key that changes during a run, both name the key", async ({ playground, local, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  await open(playground, "off-by-default", local.url);
  local.fault = (_, response) => Boolean(response.writeHead(403).end("Forbidden"));
  await run(playground, "Connect");
  await expect(playground.get("live-fault")).toContainText(/403.*check the key/);

  local.fault = ({ route }) => {
    if (route === "/v1/models") local.key = "another key";
    return false;
  };
  await run(playground, "Compare");
  await expect(playground.get("live-fault")).toContainText("most likely refused the key");
  await expect(playground.get("live-server")).toBeHidden();
});

test("with no server, the recorded comparison is offered, marked, and is what the server answered", async ({ playground, local }) => {
  const recorded = JSON.parse(readFileSync(path.join(ROOT, "public/recorded/comparison.json"), "utf8")) as Comparison;
  const { json } = await compare(local.url, path.join(ROOT, "public/recorded/case.json"));
  const tokens = ({ samples: [{ arms }] }: Comparison) => Object.values(arms).map((arm) => arm.token_ids);
  expect(tokens(recorded)).toEqual(tokens(json));

  await playground.open();
  await playground.click("Live");
  await playground.click("Show a recorded comparison");
  await expect(playground.get("live-recorded")).toContainText(/^Recorded On vLLM 0\.35/);
  await expect(playground.get("unconstrained").locator(".badge")).toHaveText("invalid");
  await playground.get("constrained").getByRole("button", { name: "Open in stepper" }).click();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await expect(playground.get("request")).toContainText("get_weather");
  await expect(playground.page.getByRole("tab", { name: /^Output/ })).toHaveCount(1);
  await expect(playground.button("Prompt: sound")).toBeVisible();
});

test("the server's tokenizer is suggested in place of another", async ({ playground, url }) => {
  await open(playground, "strict", url, { tokenizer: "bytes" });
  await run(playground, "Connect");
  await expect(playground.get("live-check")).toContainText("The tokenizer is not the server's");
  await playground.click(`Use ${MODEL}`);
  await run(playground, "Connect");
  await expect(playground.get("live-check")).toContainText("The tokenizer matches");
  await playground.get("tokenizer").click();
  await playground.click(/^bytes/);
  await expect(playground.get("live-check")).toBeHidden();
  await playground.press("Escape");
  await playground.page.getByLabel("Server", { exact: true }).fill(`${url}/other`);
  await expect(playground.get("live-server")).toBeHidden();
});

test("a closed origin gets its cure, and the proxy gets through", async ({ playground, local, allowed, site }) => {
  allowed.errors.push(NETWORK_ERRORS);
  local.allowsOrigin = false;
  await open(playground, "off-by-default", local.url);
  await run(playground, "Compare");
  await expect(playground.get("live-fault")).toContainText(`--allowed-origins '["${new URL(site).origin}"]'`);

  const proxy = spawn(COMMAND, ["proxy", local.url, "--origin", site, "--port", "0"]);
  try {
    const address = String(/http:\S+/.exec(String(await once(proxy.stdout, "data"))));
    allowed.origins.push(address);
    await playground.page.getByLabel("Server", { exact: true }).fill(address);
    await run(playground, "Compare");
    await expect(playground.get("constrained").locator(".badge")).toHaveText("valid call");
  } finally {
    proxy.kill();
  }
});

test("an https page names mixed content, and sends nothing", async ({ playground, context, allowed, site }) => {
  const secure = "https://page.test";
  allowed.origins.push(secure);
  await context.route(`${secure}/**`, async (route) => {
    const url = route.request().url().replace(secure, new URL(site).origin);
    await route.fulfill({ response: await route.fetch({ url }) });
  });
  await context.route("http://vllm.test/**", (route) => route.abort());
  const hosted = new Playground(playground.page, secure + new URL(site).pathname);
  await open(hosted, "strict", "http://vllm.test", { tokenizer: "bytes" });
  await run(hosted, "Connect");
  await expect(hosted.get("live-fault")).toContainText(`maskscope proxy http://vllm.test --origin ${secure}`);
});

test("a stopped server is not taken for a closed origin", async ({ playground, local, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  local.stop();
  await open(playground, "strict", local.url);
  await run(playground, "Connect");
  await expect(playground.get("live-fault")).toContainText("Cannot reach");
});

test("cancel, a time-out and a broken stream keep the partial output", async ({ playground, local, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  const expectKept = async (message: string) => {
    for (const arm of ["unconstrained", "constrained", "served"]) {
      await expect(playground.get(arm)).toContainText(message);
      await expect(playground.get(arm).locator("pre")).toContainText("<tool_call>");
    }
  };
  let closed = 0;
  local.fault = interrupt((response) => response.on("close", () => (closed += 1)));
  await open(playground, "off-by-default", local.url);
  await playground.button("Compare").click();
  await expectKept("<tool_call>");
  await run(playground, "Cancel");
  await expectKept("Cancelled.");
  await expect.poll(() => closed).toBe(3);

  await playground.page.getByLabel("Time-out").fill("3");
  await run(playground, "Compare");
  await expectKept("sent nothing for 3 s");

  local.fault = interrupt((response) => setTimeout(() => response.destroy(), 500));
  await playground.page.getByLabel("Time-out").fill("");
  await run(playground, "Compare");
  await expectKept("The reply broke off");
});

test("a suite is run, resumed, saved, reopened and held to a baseline", async ({ playground, local, page }) => {
  await openSuite(playground, local.url);
  local.fault = ({ request }) => request.includes("flight");
  await playground.button("Run suite").click();
  await expect(playground.get("live-progress")).toContainText("4 of 5", { timeout: 100_000 });
  await run(playground, "Cancel");
  await expect(playground.get("live-remarks")).toContainText("1 of 5 requests have not run");

  local.fault = () => false;
  await run(playground, "Resume");
  await expect(playground.get("live-outcome")).toContainText("complete");
  expect(local.seen.filter(({ route }) => route === "/v1/chat/completions")).toHaveLength(6);
  await expect(page.getByRole("row", { name: /^decline_recall/ })).toContainText("0/1");
  await playground.expectAccessible();

  const results = await playground.downloaded(() => playground.button("Save results.jsonl").click());
  const summary = await playground.downloaded(() => playground.button("Save summary.json").click());
  const file = (name: string, text: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  const better = results.replace('"passed":false', '"passed":true');
  await page.getByLabel("Open baseline…").setInputFiles(file("baseline.jsonl", better));
  await expect(playground.get("live-remarks")).toContainText("pass_rate regressed");
  await page.getByLabel("Open results…").setInputFiles(file("notes.txt", "hello"));
  await expect(playground.get("live-fault")).toContainText("this is not a result file");
  await expect(playground.get("live-outcome")).toContainText("failed");
  await page.getByLabel("Open results…").setInputFiles(file("summary.json", summary));
  await expect(playground.get("live-outcome")).toContainText("complete");

  const stored = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage, document.cookie, location.href]));
  expect(results + summary + stored).not.toContain(KEY);
  const before = local.seen.length;
  await page.reload();
  await playground.idle();
  await expect(page.getByLabel("Server", { exact: true })).toHaveValue(local.url);
  await expect(page.getByLabel("Key")).toHaveValue("");
  expect(local.seen).toHaveLength(before);
});

test("a comparison outlives a stopped server, a mistyped seed, another case and a reload", async ({ playground, local, page, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  const expectKept = () => expect(playground.get("constrained").locator(".badge")).toHaveText("valid call");
  await open(playground, "off-by-default", local.url);
  await playground.button("Compare").dblclick();
  await expectKept();
  await expect(playground.get("live")).toHaveAttribute("data-running", "false");
  await expect(playground.get("live-server")).toBeVisible();
  const saved = await playground.downloaded(() => playground.button("Save comparison.json").click());
  expect(JSON.parse(saved).samples[0].arms[1].verdict).toBe("valid_call");

  local.stop();
  await run(playground, "Compare");
  await expect(playground.get("live-fault")).toContainText("Cannot reach");
  await expect(playground.get("live-server")).toBeHidden();
  await expect(page.getByText("The tokenizer matches")).toBeHidden();
  await expectKept();
  await page.getByLabel("Seed").fill("x");
  await playground.press("Enter");
  await expect(playground.get("live-fault")).toContainText("The seed is unusable");
  await expectKept();

  await playground.setRequest('{"type": "string"}');
  await page.reload();
  await expectKept();
  await expect(page.getByText("The request has changed since")).toBeVisible();
  await playground.get("constrained").getByRole("button", { name: "Open in stepper" }).click();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.click("Go back to it");
  expect(await playground.requestText()).toBe('{"type": "string"}');
});

test("a reload keeps the samples that had finished, and a run that gives no token adds nothing", async ({ playground, local, page, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  await open(playground, "strict", local.url);
  for (const [label, value] of Object.entries({ Samples: "2", Temperature: "0.8", "Top tokens": "5" })) {
    await page.getByLabel(label).fill(value);
  }
  let held = 0;
  local.fault = ({ request }) => request.includes('"seed":1') && (held += 1) > 0;
  await playground.button("Compare").click();
  await expect.poll(() => held, { timeout: 100_000 }).toBe(3);
  await expect(playground.get("unconstrained").locator("pre")).toBeEmpty();
  await playground.idle();
  await page.reload();
  await expect(page.getByText("The run stopped after 1 of 2 samples")).toBeVisible();
  await playground.idle();

  local.fault = ({ route }, response) => route.endsWith("/completions") && Boolean(response.writeHead(400).end("No."));
  await page.getByLabel("Key").fill(KEY);
  await run(playground, "Compare");
  await expect(playground.get("live-fault")).toContainText("400");
  await expect(page.getByLabel("Run of").locator("option")).toHaveCount(1);
});

test("a comparison says when the settings have changed, and opens again from its file", async ({ playground, local, page }) => {
  await open(playground, "off-by-default", local.url);
  await run(playground, "Compare");
  await playground.get("constrained").getByRole("button", { name: "Open in stepper" }).click();
  await playground.click("Live");
  await expect(playground.get("live")).not.toContainText("changed since");
  await playground.choose("Tool call parser", "kimi_k2");
  await expect(playground.get("live")).toContainText("The server settings have changed since");

  const buffer = Buffer.from(await playground.downloaded(() => playground.button("Save comparison.json").click()));
  const file = { name: "comparison.json", mimeType: "application/json", buffer };
  await playground.get("open").click();
  await page.getByLabel("Open a file…").setInputFiles(file);
  await expect(playground.get("notice")).toContainText("opens under Live");
  await playground.drop("Live", file.name, String(buffer));
  expect(await playground.get("notice").count()).toBe(0);
  await expect(playground.get("live-recorded")).toContainText("From a file");
  await expect(playground.get("constrained").locator(".badge")).toHaveText("valid call");
  await page.getByLabel("Open comparison…").setInputFiles({ ...file, buffer: Buffer.from("{}") });
  await expect(playground.get("notice")).toContainText("is not a saved comparison");
});

test("an arm in the stepper keeps its cut, and its text under another tokenizer", async ({ playground, local }) => {
  local.fault = ({ route, response: text }, response) => {
    if (route !== "/v1/completions" || !text.startsWith("data:")) return false;
    response.writeHead(200, { "content-type": "text/event-stream" });
    return Boolean(response.end(text.replace('"finish_reason":"stop"', '"finish_reason":"length"')));
  };
  const openArm = () => playground.get("constrained").getByRole("button", { name: "Open in stepper" }).click();
  const call = /^<tool_call>\n{"name": "get_weather".*\n<\/tool_call>$/;
  await open(playground, "off-by-default", local.url);
  await run(playground, "Compare");
  await openArm();
  await playground.openTab("Reply");
  await expect(playground.page.getByLabel("Cut off by the token limit")).toBeChecked();

  await playground.get("tokenizer").click();
  await playground.click(/^bytes/);
  await playground.press("Escape");
  await expect(playground.get("output")).toHaveValue(call);
  await playground.click("Remove this output");
  await playground.click("Live");
  await openArm();
  await expect(playground.get("output")).toHaveValue(/^<tool_call>\n{"name": "get_weather"/);
});

test("a suite that a reload cuts short is kept and resumed, and a run that fails erases nothing", async ({ playground, local, page, allowed }) => {
  allowed.errors.push(NETWORK_ERRORS);
  await openSuite(playground, local.url);
  local.fault = ({ request }) => request.includes("flight");
  await playground.button("Run suite").click();
  await expect(playground.get("live-progress")).toContainText("4 of 5", { timeout: 100_000 });
  await page.reload();
  await playground.click("Evaluate a suite");
  await expect(playground.get("live-remarks")).toContainText("1 of 5 requests have not run");

  // A result file does not hold its suite.
  local.fault = () => false;
  await page.getByLabel("Key").fill(KEY);
  const buffer = Buffer.from(await playground.downloaded(() => playground.button("Save results.jsonl").click()));
  await page.getByLabel("Open results…").setInputFiles({ name: "results.jsonl", mimeType: "text/plain", buffer });
  await expect(page.getByLabel("Run of").locator("option")).toHaveCount(2);
  await run(playground, "Resume");
  await expect(playground.get("live-fault")).toContainText(/suite: suite\.jsonl -> starter.*resume it with the suite/);

  await page.getByLabel("Run of").selectOption({ index: 1 });
  await playground.idle();
  await run(playground, "Resume");
  await expect(playground.get("live-outcome")).toHaveText(/^complete/);
  for (const [index, outcome, lines] of [[0, /^incomplete/, 5], [1, /^complete/, 6]] as const) {
    await page.getByLabel("Run of").selectOption({ index });
    await expect(playground.get("live-outcome")).toHaveText(outcome);
    const saved = await playground.downloaded(() => playground.button("Save results.jsonl").click());
    expect(saved.trimEnd().split("\n")).toHaveLength(lines);
  }
  local.stop();
  await run(playground, "Run suite");
  await expect(playground.get("live-fault")).toContainText("Cannot reach");
  await expect(playground.get("live-outcome")).toContainText("complete");
});

test("a constrained suite does not run with a parser that is not the server's", async ({ playground, local, page }) => {
  await openSuite(playground, local.url);
  await playground.choose("Tool call parser", "kimi_k2");
  await page.getByRole("combobox", { name: "Arm" }).selectOption("constrained");
  await run(playground, "Run suite");
  await expect(playground.get("live-fault")).toContainText("name the parser kimi_k2, and the server's tags are those of hermes");
  expect(local.seen.filter(({ route }) => route.endsWith("/completions"))).toEqual([]);
});
