//! Tokenizers by hub name, from a stand-in for the hub on this machine.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::*;

/// Serves SmolLM2's files as `org/open`, as `org/gated` to those with a token, and cut short as `org/cut`.
/// The revision `refs/pr/1` has a wider mask.
fn start_hub() -> (String, Arc<Mutex<usize>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (endpoint, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(Mutex::new(0)));
    let counted = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            *counted.lock().unwrap() += 1;
            let path = head[0].split(' ').nth(1).unwrap();
            let (model, file) = path.split_once("/resolve/").unwrap();
            let (revision, file) = file.split_once('/').unwrap();
            let has_token = head.iter().any(|line| line.eq_ignore_ascii_case("authorization: Bearer secret"));
            let (status, body) = match std::fs::read(smollm2_folder().join(file)) {
                _ if model == "/org/gated" && !has_token => (401, Vec::new()),
                _ if revision == "refs%2Fpr%2F1" && file == "config.json" => (200, br#"{"vocab_size": 49300}"#.into()),
                Ok(body) => (200, body),
                Err(_) => (404, Vec::new()),
            };
            let sent = if model == "/org/cut" { body.len() / 2 } else { body.len() };
            let _ =
                write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&body[..sent]);
        }
    });
    (endpoint, requests)
}

fn trace(sandbox: &Sandbox, endpoint: &str, model: &str, token: &str) -> Outcome {
    let mut command = sandbox.command(&["trace", "case.json", "--json", "--tokenizer", model]);
    Outcome::of(command.env("HF_ENDPOINT", endpoint).env("HF_TOKEN", token))
}

#[test]
fn a_tokenizer_is_downloaded_once() {
    let (sandbox, (endpoint, requests)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    assert_eq!(trace(&sandbox, &endpoint, "org/open", "").json_lines()[0]["vocabulary"]["size"], 49_152);
    let made = *requests.lock().unwrap();
    assert_eq!(trace(&sandbox, &endpoint, "org/open", "").status, 0);
    assert_eq!(*requests.lock().unwrap(), made);
}

#[test]
fn a_gated_model_needs_a_token() {
    let (sandbox, (endpoint, _)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    let refused = trace(&sandbox, &endpoint, "org/gated", "");
    assert!(refused.status == 2 && refused.stderr.contains("HF_TOKEN"), "{}", refused.stderr);
    assert_eq!(trace(&sandbox, &endpoint, "org/gated", "secret").status, 0);
}

#[test]
fn the_token_may_come_from_the_file_that_logging_in_writes() {
    let (sandbox, (endpoint, _)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    sandbox.write(".cache/huggingface/token", "secret\n");
    assert_eq!(trace(&sandbox, &endpoint, "org/gated", "").status, 0);
}

#[test]
fn each_revision_has_its_own_files() {
    let (sandbox, (endpoint, _)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    let size = |model| trace(&sandbox, &endpoint, model, "").json_lines()[0]["vocabulary"]["size"].clone();
    assert_eq!([size("org/open@refs/pr/1"), size("org/open")], [49_300, 49_152]);
}

#[test]
fn offline_nothing_is_fetched() {
    let (sandbox, (endpoint, requests)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    let mut command = sandbox.command(&["trace", "case.json", "--tokenizer", "org/open"]);
    let outcome = Outcome::of(command.env("HF_ENDPOINT", endpoint).env("HF_HUB_OFFLINE", "1"));
    assert!(outcome.status == 2 && outcome.stderr.contains("HF_HUB_OFFLINE"), "{}", outcome.stderr);
    assert_eq!(*requests.lock().unwrap(), 0);
}

#[test]
fn a_broken_download_is_not_kept() {
    let (sandbox, (endpoint, _)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    let outcome = trace(&sandbox, &endpoint, "org/cut", "");
    assert!(outcome.status == 2 && outcome.stderr.contains("broke off"), "{}", outcome.stderr);
    assert_eq!(std::fs::read_dir(sandbox.0.join(".cache/maskscope/tokenizers/org")).unwrap().count(), 0);
}

#[test]
fn a_model_that_transformers_has_cached_needs_no_network() {
    let (sandbox, (endpoint, requests)) = (Sandbox::with_case(&json!({"request": {}})), start_hub());
    let model = ".cache/huggingface/hub/models--org--open";
    sandbox.write(&format!("{model}/refs/main"), "abc");
    sandbox.write(&format!("{model}/snapshots/abc/config.json"), r#"{"vocab_size": 49200}"#);
    sandbox.write(
        &format!("{model}/snapshots/abc/tokenizer.json"),
        std::fs::read(smollm2_folder().join("tokenizer.json")).unwrap(),
    );
    assert_eq!(trace(&sandbox, &endpoint, "org/open", "").json_lines()[0]["vocabulary"]["size"], 49_200);
    assert_eq!(*requests.lock().unwrap(), 0);
}
