// Running programs and finding them, for the set-up steps.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");
export const CACHE = process.env.XDG_CACHE_HOME || path.join(homedir(), ".cache");
export const TOOLS = path.join(CACHE, "maskscope", "tools");
export const BIN = path.join(TOOLS, "bin");

/**
 * Runs a program in the repository's root, and throws if it fails.
 * @param {string} program
 * @param {...string} args
 */
export function run(program, ...args) {
  const { status, error } = spawnSync(program, args, { cwd: ROOT, stdio: "inherit" });
  if (status !== 0) throw new Error(`${[program, ...args].join(" ")} failed`, { cause: error });
}

/**
 * What a program prints, or nothing if it is missing or fails.
 * @param {string} program
 * @param {...string} args
 */
export function outputOf(program, ...args) {
  const { status, stdout } = spawnSync(program, args, { cwd: ROOT, encoding: "utf8" });
  return status === 0 ? stdout.trim() : "";
}

/**
 * Every copy of a program on the path, then ours.
 * @param {string} name
 */
export function copiesOf(name) {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), BIN];
  return folders.map((folder) => path.join(folder, name)).filter((file) => existsSync(file));
}

/**
 * Saves a download under its name only once it is whole.
 * @param {string} url
 * @param {string} file
 */
export async function download(url, file) {
  const response = await fetch(url, { signal: AbortSignal.timeout(300_000) });
  if (!response.ok) throw new Error(`${url} answered ${String(response.status)}`);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(`${file}.part`, Buffer.from(await response.arrayBuffer()));
  renameSync(`${file}.part`, file);
}

/**
 * Tries each way to install something, quickest first, until one works.
 * @param {string} what
 * @param {Record<string, () => unknown>} routes
 */
export async function install(what, routes) {
  for (const [name, route] of Object.entries(routes)) {
    console.error(`Installing ${what} from ${name}`);
    try {
      await route();
      return;
    } catch (error) {
      console.error(`  ${error instanceof Error ? error.message : String(error)}`);
    }
  }
  throw new Error(`Could not install ${what}. Install it yourself, put it on PATH and run this again.`);
}
