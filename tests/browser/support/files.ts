// The repository's files, and the native command to compare the page with.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../../..");
export const DIST = path.join(ROOT, "dist");
export const SMOLLM2 = path.join(ROOT, "public/tokenizers/smollm2");

const TARGET = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target");
export const COMMAND = process.env.MASKSCOPE_BIN ?? path.join(TARGET, "debug/maskscope");

/** The folder of one of the larger vocabularies, if `MASKSCOPE_TOKENIZERS` says where they are. */
export function vocabulary(name: string): string | undefined {
  return process.env.MASKSCOPE_TOKENIZERS && path.resolve(ROOT, process.env.MASKSCOPE_TOKENIZERS, name);
}

export function filesIn(folder: string): string[] {
  return readdirSync(folder).map((name) => path.join(folder, name));
}

/** Runs `maskscope SUBCOMMAND FILE ARGS…` on a case, and gives what it prints. */
export function maskscope(subcommand: string, input: object | string, ...args: string[]): string {
  const folder = mkdtempSync(path.join(tmpdir(), "maskscope-"));
  const file = path.join(folder, "case.json");
  writeFileSync(file, typeof input === "string" ? input : JSON.stringify(input));
  const { status, stdout, stderr, error } = spawnSync(COMMAND, [subcommand, file, ...args], { encoding: "utf8" });
  rmSync(folder, { recursive: true });
  if (status !== 0 && status !== 1) throw new Error(`maskscope ${subcommand} failed: ${stderr}`, { cause: error });
  return stdout;
}
