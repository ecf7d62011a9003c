// Runs the main paths in the system's own Firefox, such as Debian's `firefox-esr`, over WebDriver BiDi.
import { defineConfig } from "@playwright/test";

import { systemFirefox } from "../../scripts/setup/tools.js";
import tests from "./playwright.config.ts";

const executablePath = systemFirefox();
if (!executablePath) throw new Error("Firefox is missing; scripts/test-firefox installs it.");

export default defineConfig(tests, {
  testMatch: "paths.spec.ts",
  use: { browserName: "firefox", channel: "moz-firefox", permissions: [], launchOptions: { executablePath } },
});
