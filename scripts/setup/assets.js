// What the page needs beside its wasm: npm packages, the bundled tokenizer, the editor's script and the styles.
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import path from "node:path";

import { ROOT, download, run } from "./shell.js";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const MODEL_FILES = ["tokenizer.json", "tokenizer_config.json", "generation_config.json", "config.json"];
const FIRST_STYLES = ["tokens.css", "base.css", "controls.css"];

export function npmPackages() {
  const modified = (/** @type {string} */ file) =>
    statSync(path.join(ROOT, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
    run("npm", "ci", "--include=dev", "--ignore-scripts");
  }
}

export async function tokenizer() {
  const hub = process.env.HF_ENDPOINT || "https://huggingface.co";
  for (const name of MODEL_FILES) {
    const file = path.join(ROOT, "public/tokenizers/smollm2", name);
    if (existsSync(file)) continue;
    console.error(`Downloading ${name} of ${MODEL}`);
    await download(`${hub}/${MODEL}/resolve/main/${name}`, file);
  }
}

/** Every file in `web/styles` is included, so a new view's styles need no registering. */
export async function bundle() {
  const { build } = await import("esbuild");
  const web = path.join(ROOT, "web");
  const styles = new Set([...FIRST_STYLES, ...readdirSync(path.join(web, "styles")).sort()]);
  const contents = [...styles].map((name) => `@import "./styles/${name}";`).join("\n");
  const shared = { absWorkingDir: web, bundle: true, minify: true };
  rmSync(path.join(web, "generated/chunks"), { recursive: true, force: true });
  const parts = { splitting: true, outdir: "generated", chunkNames: "chunks/[name]-[hash]" };
  await build({ ...shared, ...parts, entryPoints: { glue: "js/main.ts" }, format: "esm", target: "es2022" });
  await build({ ...shared, stdin: { contents, loader: "css", resolveDir: web }, outfile: "generated/page.css" });
}
