//! `compare`, `eval`, `parse --url` and `proxy`, against a local server that replays real vLLM and injects faults.

mod compare;
mod eval;
mod parse;
mod proxy;
mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{fs, str};

const KEY: &str = "local-test-key";

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// An empty folder of the test's own.
fn scratch(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("live").join(name);
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    path
}

fn maskscope(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_maskscope"));
    command.arg(subcommand).env("VLLM_API_KEY", KEY).env("NO_COLOR", "1").env_remove("MASKSCOPE_TOKENIZER");
    command
}

/// What a command printed on both streams, once its exit status is checked.
#[track_caller]
fn printed(command: &mut Command, status: i32) -> (String, String) {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| str::from_utf8(&bytes).unwrap().to_owned());
    assert_eq!(actual.code(), Some(status), "{stdout}{stderr}");
    assert!(!stdout.contains(KEY) && !stderr.contains(KEY), "the key was printed");
    (stdout, stderr)
}
