import { type Playground, expect, hermesCall, test, tool, weatherCase } from "./support/index.ts";

async function expectRecovered(playground: Playground): Promise<void> {
  await expect(playground.get("trouble")).toBeVisible();
  await expect(playground.get("output")).toHaveValue(/Lima/);
  await playground.idle();
  await playground.button("Try again").first().click();
  await expect(playground.get("trouble")).toBeHidden();
  await expect(playground.get("strip")).toContainText("Lima");
  await expect(playground.page.getByRole("heading", { name: /of 49,152 tokens/ })).toBeVisible();
}

async function jamWorker(playground: Playground): Promise<void> {
  await playground.page.workers()[0]!.evaluate(() => {
    const jam = () => {
      for (;;);
    };
    globalThis.onmessage = jam;
  });
  await playground.get("output").fill(hermesCall("get_weather", '{"location": "Lima"}'));
}

test("a stuck worker is replaced, and the text is kept", async ({ playground, page }) => {
  await page.clock.install();
  await playground.open(weatherCase());
  await jamWorker(playground);
  await page.clock.fastForward(31_000);
  await expectRecovered(playground);
  // Chromium gives a terminated worker two seconds before it ends a running script.
  await expect.poll(() => page.workers().length).toBe(2);
});

test("the user can stop a slow worker, and type meanwhile", async ({ playground, page }) => {
  await playground.open(weatherCase());
  await jamWorker(playground);
  await page.getByLabel("Search tokens").fill("still here");
  await playground.click("Stop it");
  await expectRecovered(playground);
});

test("a worker that crashes is replaced", async ({ playground, page, allowed }) => {
  allowed.errors.push(/unreachable/);
  await playground.open(weatherCase());
  await page.workers()[0]!.evaluate(() => {
    globalThis.onmessage = () => void Promise.reject(new WebAssembly.RuntimeError("unreachable"));
  });
  await playground.setOutput(hermesCall("get_weather", '{"location": "Lima"}'));
  await expectRecovered(playground);
});

test("a worker that cannot be fetched is reported, and fetched again on request", async ({ playground, context, allowed }) => {
  allowed.errors.push(/404|WebAssembly/);
  await context.route(/worker-loader\.js.*masks/, (route) => route.fulfill({ status: 404 }));
  await playground.open({ ...weatherCase(), outputs: [{ text: "Lima" }] });
  await context.unrouteAll();
  await expectRecovered(playground);
});

test("without the full worker the masks still work, and it is fetched again on request", async ({ playground, context, allowed }) => {
  allowed.errors.push(/404|WebAssembly/);
  await context.route(/worker-full_bg\.wasm/, (route) => route.fulfill({ status: 404 }));
  await playground.open({ ...weatherCase(), outputs: [{ text: hermesCall("get_weather", '{"location": "Lima"}') }] });
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await expect(playground.get("schema-verdict")).not.toHaveText("valid");
  await context.unrouteAll();
  await expectRecovered(playground);
  await expect(playground.get("schema-verdict")).toHaveText("valid");
});

test("extreme schemas get an answer or a clear refusal", async ({ playground }) => {
  await playground.open({ ...weatherCase(), outputs: [{ text: hermesCall("f", '{"a": "b"}') }] });
  const link = (index: number) => [`d${index}`, index < 3000 ? { $ref: `#/$defs/d${index + 1}` } : { type: "string" }];
  const withDefs = ($defs: object) => {
    const parameters = { type: "object", properties: { a: { $ref: "#/$defs/d0" } }, $defs };
    return [{ type: "function", function: { name: "f", strict: true, parameters } }];
  };
  const nested = (depth: number) => '{"type": "array", "items": '.repeat(depth) + "{}" + "}".repeat(depth);
  const requests = [
    withDefs({ d0: { $ref: "#/$defs/d1" }, d1: { $ref: "#/$defs/d0" } }),
    withDefs(Object.fromEntries(Array.from({ length: 3001 }, (_, index) => link(index)))),
    withDefs({ d0: JSON.parse(nested(60)) }),
    withDefs({ d0: JSON.parse(nested(190)) }),
    withDefs({ d0: { type: "string", pattern: `${"(".repeat(5000)}b${")".repeat(5000)}` } }),
    [tool("f", { a: { type: "string", maxLength: 1e9 } })],
  ];
  for (const [index, request] of requests.entries()) {
    await playground.setRequest(JSON.stringify(request));
    await expect(playground.get("reading")).toContainText("Read as");
    await expect(playground.get("trouble"), `request ${index}`).toBeHidden();
  }
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.setRequest(nested(5000));
  await expect(playground.get("reading")).toContainText(/Line 1, column \d+.*200/);
});

test("1,000 tools in a 2 MB request work", async ({ playground }) => {
  test.slow();
  const start = weatherCase(1000);
  const request = { ...start.request, messages: [{ role: "user", content: "word ".repeat(330_000) }] };
  await playground.open({ ...start, request }, { output: 1 });
  await expect(playground.get("reading")).toContainText("1000 tools");
  await expect(playground.get("explanation")).toContainText("city_name");
  await expect(playground.get("trouble")).toBeHidden();
});

test("an output of 100,000 tokens is drawn a window at a time", async ({ playground }) => {
  test.slow();
  const text = hermesCall("get_weather", `{"location": "${"word ".repeat(100_000)}", "city": 1}`);
  await playground.open({ ...weatherCase(), outputs: [{ text }] });
  await expect(playground.get("position")).toContainText(/Step 100,\d{3} of/);
  await expect(playground.get("strip").locator(".refused")).toBeInViewport();
  expect(await playground.get("strip").getByRole("option").count()).toBeLessThan(600);
  await playground.click("First step");
  await expect(playground.token(0)).toBeInViewport();
});
