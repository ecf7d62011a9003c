import { defineConfig } from "@playwright/test";

import { systemBrowser } from "../../scripts/setup/tools.js";

export default defineConfig({
  outputDir: "../../test-results",
  forbidOnly: Boolean(process.env.CI),
  // The page and its worker keep two cores busy.
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  reporter: "list",
  use: {
    viewport: { width: 1280, height: 720 },
    permissions: ["clipboard-read", "clipboard-write"],
    screenshot: "only-on-failure",
    actionTimeout: 20_000,
    launchOptions: {
      executablePath: systemBrowser(),
      // A full Chromium would otherwise spend a second of each test on drawing an address bar that nobody sees.
      args: ["--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"],
    },
  },
});
