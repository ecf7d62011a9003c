// usage: node scripts/setup/main.js GOAL...
// Installs what is missing for each of the goals below. Trunk runs `page` before every build.
import * as assets from "./assets.js";
import * as tools from "./tools.js";

/** @type {Partial<Record<string, (() => unknown)[]>>} */
const GOALS = {
  page: [tools.wasmTarget, tools.wasmBindgen, tools.wasmOpt, assets.npmPackages, assets.tokenizer, assets.bundle],
  wasm: [tools.wasmTarget],
  trunk: [tools.trunk],
  browser: [assets.npmPackages, tools.browser],
  firefox: [assets.npmPackages, tools.firefox],
  webkit: [assets.npmPackages, tools.webkit],
};

try {
  for (const goal of process.argv.slice(2)) {
    const steps = GOALS[goal];
    if (!steps) throw new Error(`Unknown goal ${goal}; expected one of ${Object.keys(GOALS).join(", ")}.`);
    for (const step of steps) await step();
  }
} catch (error) {
  console.error(`Set-up failed: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
