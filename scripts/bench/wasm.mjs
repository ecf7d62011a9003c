// Runs the wasm build of crates/mask-bench, whose bindings are named by the first argument, on standard input.
import { readFileSync } from "node:fs";
import process from "node:process";
import { pathToFileURL } from "node:url";

Object.assign(globalThis, { readWorkload: () => readFileSync(0, "utf8") });
await import(pathToFileURL(process.argv[2] ?? "").href);
