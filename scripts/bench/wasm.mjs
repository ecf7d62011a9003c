// usage: node wasm.mjs MODULE < workload.json
// Runs the wasm build of crates/mask-bench, which starts as it is imported.
import process from "node:process";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const workload = await text(process.stdin);
Object.assign(globalThis, { readWorkload: () => workload });
await import(pathToFileURL(process.argv[2] ?? "").href);
