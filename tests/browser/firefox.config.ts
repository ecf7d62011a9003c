// Runs the main paths in the system's own Firefox, such as Debian's `firefox-esr`, over WebDriver BiDi.
import { defineConfig } from "@playwright/test";

import { copiesOf } from "../../scripts/setup/shell.js";
import tests from "./playwright.config.ts";

const [executablePath] = ["firefox-esr", "firefox"].flatMap(copiesOf);
if (!executablePath) throw new Error("Install Firefox first, for example with: apt-get install firefox-esr");

export default defineConfig(tests, {
  testMatch: "paths.spec.ts",
  use: { browserName: "firefox", channel: "moz-firefox", permissions: [], launchOptions: { executablePath } },
});
