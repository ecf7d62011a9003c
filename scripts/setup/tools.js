// The programs that build and test the page. One that is on PATH is used; the rest go to the user's cache.
import { existsSync, mkdirSync, readFileSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

import { BIN, CACHE, ROOT, TOOLS, copiesOf, download, install, outputOf, run } from "./shell.js";

const TRUNK = "0.21.14";
const BINARYEN = "123";
const WASM = "wasm32-unknown-unknown";
const MAC = process.platform === "darwin";
const ARCH = process.arch === "arm64" ? "aarch64" : "x86_64";

export function wasmTarget() {
  if (!existsSync(outputOf("rustc", "--print", "target-libdir", "--target", WASM))) {
    run("rustup", "target", "add", WASM);
  }
}

export async function trunk() {
  if (copiesOf("trunk").length > 0) return;
  const system = MAC ? "apple-darwin" : "unknown-linux-musl";
  await install("Trunk", {
    "conda-forge": () => {
      fromConda("trunk", "trunk=0.21");
    },
    GitHub: () => fromGitHub("trunk", "trunk-rs/trunk", `v${TRUNK}/trunk-${ARCH}-${system}`),
    "crates.io": () => {
      run("cargo", "install", "trunk", "--version", TRUNK, "--locked", "--debug", "--root", TOOLS);
    },
  });
}

/** The program must match the `wasm-bindgen` library in Cargo.lock exactly. */
export async function wasmBindgen() {
  const lock = readFileSync(path.join(ROOT, "Cargo.lock"), "utf8");
  const version = /name = "wasm-bindgen"\s+version = "(.+)"/.exec(lock)?.[1] ?? "";
  const find = () => copiesOf("wasm-bindgen").find((file) => outputOf(file, "--version").split(" ")[1] === version);
  if (!find()) {
    const system = MAC ? "apple-darwin" : "unknown-linux-musl";
    const archive = `${version}/wasm-bindgen-${version}-${ARCH}-${system}`;
    await install(`wasm-bindgen ${version}`, {
      GitHub: () => fromGitHub("wasm-bindgen", "wasm-bindgen/wasm-bindgen", archive),
      "crates.io": () => {
        const only = ["--no-default-features", "--bin", "wasm-bindgen", "--debug", "--force"];
        run("cargo", "install", "wasm-bindgen-cli", "--version", version, ...only, "--root", TOOLS);
      },
    });
  }
  offerToTrunk(find(), `wasm-bindgen-${version}/wasm-bindgen`);
}

export async function wasmOpt() {
  if (copiesOf("wasm-opt").length === 0) {
    const system = MAC ? `${process.arch === "arm64" ? "arm64" : ARCH}-macos` : `${ARCH}-linux`;
    const archive = `version_${BINARYEN}/binaryen-version_${BINARYEN}-${system}`;
    await install("wasm-opt", {
      "conda-forge": () => {
        fromConda("wasm-opt", "binaryen");
      },
      GitHub: () => fromGitHub("wasm-opt", "WebAssembly/binaryen", archive),
      npm: () => {
        const folder = path.join(TOOLS, "wasm-opt");
        run("npm", "install", "--no-save", "--prefix", folder, `binaryen@${BINARYEN}`);
        link(path.join(folder, "node_modules/.bin/wasm-opt"), path.join(BIN, "wasm-opt"));
      },
    });
  }
  offerToTrunk(copiesOf("wasm-opt")[0], `wasm-opt-version_${BINARYEN}/bin/wasm-opt`);
}

/** The Chromium that the user named or installed. Without one, Playwright uses its own. */
export function systemBrowser() {
  return process.env.MASKSCOPE_CHROMIUM || ["chromium", "chromium-browser", "google-chrome"].flatMap(copiesOf)[0];
}

export async function browser() {
  const { chromium } = await import("@playwright/test");
  if (systemBrowser() || existsSync(chromium.executablePath())) return;
  await install("Chromium", {
    Playwright: () => {
      run("npx", "playwright", "install", "chromium");
    },
    apt: () => {
      fromApt("chromium");
    },
  });
}

export function systemFirefox() {
  return ["firefox-esr", "firefox"].flatMap(copiesOf)[0];
}

export async function firefox() {
  if (systemFirefox()) return;
  await install("Firefox", {
    apt: () => {
      fromApt("firefox-esr");
    },
  });
}

export async function webkit() {
  if (["WebKitWebDriver", "xvfb-run"].every((program) => copiesOf(program).length > 0)) return;
  await install("WebKit", {
    apt: () => {
      fromApt("webkit2gtk-driver", "xvfb", "xauth");
    },
  });
}

/** @param {...string} packages */
function fromApt(...packages) {
  for (const args of [["update", "-q"], ["install", "-qy", "--no-install-recommends", ...packages, "fonts-dejavu-core"]]) {
    if (process.getuid?.() === 0) run("apt-get", ...args);
    else run("sudo", "apt-get", ...args);
  }
}

/**
 * @param {string} program
 * @param {string} spec
 */
function fromConda(program, spec) {
  if (copiesOf("micromamba").length === 0) throw new Error("micromamba is not installed");
  const folder = path.join(TOOLS, program);
  run("micromamba", "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", spec);
  link(path.join(folder, "bin", program), path.join(BIN, program));
}

/**
 * @param {string} program
 * @param {string} repository
 * @param {string} archive The release's tag and the file's name, less `.tar.gz`.
 */
async function fromGitHub(program, repository, archive) {
  const folder = path.join(TOOLS, program);
  const file = path.join(folder, "download.tar.gz");
  rmSync(folder, { recursive: true, force: true });
  await download(`https://github.com/${repository}/releases/download/${archive}.tar.gz`, file);
  run("tar", "-xzf", file, "-C", folder);
  const found = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((at) => path.basename(at) === program);
  if (!found) throw new Error(`the archive holds no ${program}`);
  link(path.join(folder, found), path.join(BIN, program));
}

/**
 * Trunk looks on PATH and then in its own cache. A hook cannot change Trunk's PATH, so it fills the cache.
 * @param {string | undefined} program
 * @param {string} place
 */
function offerToTrunk(program, place) {
  const cache = MAC ? path.join(homedir(), "Library/Caches/dev.trunkrs.trunk") : path.join(CACHE, "trunk");
  if (program && !existsSync(path.join(cache, place))) link(program, path.join(cache, place));
}

/**
 * @param {string} target
 * @param {string} name
 */
function link(target, name) {
  mkdirSync(path.dirname(name), { recursive: true });
  rmSync(name, { force: true });
  symlinkSync(realpathSync(target), name);
}
