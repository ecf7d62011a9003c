// The main paths, without the clipboard or anything else that only Chromium's driver has. `firefox.config.ts` runs these.
import { expect, hermesCall, test, weatherCase } from "./support/index.ts";

test("the first example is diagnosed, fixed, undone and kept across a reload", async ({ playground, page }) => {
  await playground.open();
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await playground.get("cause").getByRole("button", { name: /^Apply/ }).click();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
  await playground.click("Undo");
  await expect(playground.get("grammar-verdict")).toHaveText("rejected");
  await playground.click("Redo");
  await page.reload();
  await playground.idle();
  await expect(playground.get("grammar-verdict")).toHaveText("accepted");
});

test("a link opens, an output is typed and stepped through, and every view draws", async ({ playground, page }) => {
  await playground.open(weatherCase());
  await playground.setOutput(hermesCall("get_weather", '{"town": "Oslo"}'));
  await expect(playground.get("schema-verdict")).toHaveText("invalid");
  await expect(playground.get("tokens").locator("code")).toHaveText(["l", "loc", "lo", "location"]);
  await playground.click("First step");
  expect((await playground.mask()).allowed).toBeGreaterThan(49_000);
  const views = { Prompt: "prompt", Reply: "reply", Findings: "findings-total", Versions: "matrix", Automaton: "automaton" };
  for (const [name, id] of Object.entries(views)) {
    await page.getByRole("tablist", { name: "Views" }).getByRole("tab", { name }).click();
    await expect(playground.get(id)).not.toBeEmpty();
  }
  await playground.get("examples").click();
  await playground.click(/^Off by default/);
  await expect(playground.get("backend")).toHaveText("No grammar");
});
