//! `maskscope diagnose` on the odd files that an incident brings.

use serde_json::{Value, json};

use crate::support::{Sandbox, weather_case};

const SERVE: &str = "vllm serve m/m --enable-auto-tool-choice --tool-call-parser hermes";

fn reply(arguments: &str) -> Value {
    let call = json!({"id": "1", "function": {"name": "get_weather", "arguments": arguments}});
    json!({"choices": [{"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"}]})
}

fn broken() -> String {
    reply(r#"{"location": 1}"#).to_string()
}

/// What is printed on both streams for a loose request and these files.
fn diagnose(files: &[&str], flags: &[&str]) -> (i32, String) {
    let mut request = weather_case(&[])["request"].take();
    request["tools"][0]["function"]["strict"] = false.into();
    let sandbox = Sandbox::with_case(&request);
    let names: Vec<_> = (0..files.len()).map(|index| format!("file{index}")).collect();
    names.iter().zip(files).for_each(|(name, text)| sandbox.write(name, text));
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let outcome = sandbox.run(&[&["diagnose", "-t", "bytes", "case.json"], &names[..], flags].concat());
    let printed = outcome.stdout + &outcome.stderr;
    (outcome.status, printed.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn check(files: &[&str], status: i32, words: &str) {
    let (actual, printed) = diagnose(files, &[]);
    assert!(actual == status && printed.contains(words), "{actual}: {printed}");
}

#[test]
fn an_error_is_not_taken_for_the_models_text() {
    for (error, code) in [
        (r#"{"error":"Unauthorized"}"#, "request-refused"),
        (r#"{"error": {"message": "The maximum context length is 9.", "type": "Bad", "code": 400}}"#, "context-full"),
        ("Traceback (most recent call last):\n  File \"a.py\"\nTimeoutError: late\n", "unknown-error"),
        ("Internal Server Error", "unknown-error"),
        ("<html><head><title>502 Bad Gateway</title></head></html>", "unknown-error"),
    ] {
        check(&[error, SERVE], 1, code);
    }
    check(&["It is cold.", SERVE], 0, "file0 is read as what the model wrote");
}

#[test]
fn several_replies_are_read_and_other_files_are_named() {
    let replies = json!([reply(r#"{"location": "Oslo"}"#), reply(r#"{"location": 1}"#)]).to_string();
    check(&[&replies, SERVE], 1, "schema-miss");
    check(&["content='' additional_kwargs={} response_metadata={}", SERVE], 2, "LangChain");
    check(&[&weather_case(&[])["request"].to_string(), SERVE], 2, "both hold a request");
}

#[test]
fn a_call_to_a_server_that_is_not_modelled_is_still_held_against_the_tools() {
    check(&[&reply(r#"{"location": "Oslo"}"#).to_string(), "ollama serve"], 0, "not modelled");
    check(&[&broken(), "ollama serve"], 1, "schema-miss");
}

#[test]
fn a_deployment_may_be_spread_over_files() {
    let strict = format!("{SERVE} --tool-strict-level parameter");
    check(&[&broken(), &strict], 1, "already prevent");
    check(&[&broken(), &strict, "VLLM_ENFORCE_STRICT_TOOL_CALLING=0\n"], 1, "Unset `VLLM_ENFORCE");
    let config = "tool-call-parser: hermes\nenable-auto-tool-choice: true\n";
    check(&[&broken(), "vllm serve m/m --config c.yaml --tool-strict-level parameter", config], 1, "already prevent");
    check(&[&broken(), "vllm serve m/m --config c.yaml"], 2, "give that file too");
    let manifest = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: vllm/vllm-openai:v0.35.0\n    \
        args: [--enable-auto-tool-choice, --tool-call-parser, hermes, --tool-strict-level, parameter]\n    \
        envFrom: [{configMapRef: {name: llm}}]\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: llm}\n\
        data: {VLLM_ENFORCE_STRICT_TOOL_CALLING: '0'}\n";
    check(&[&broken(), manifest], 1, "Unset `VLLM_ENFORCE");
}

#[test]
fn a_script_is_read_as_the_shell_would_or_a_note_says_so() {
    let array = "ARGS=(\n  --enable-auto-tool-choice\n  --tool-call-parser hermes\n)\n\
        ARGS+=(--tool-strict-level parameter)\nexec vllm serve m/m \"${ARGS[@]}\"\n";
    let (_, printed) = diagnose(&[&broken(), array], &[]);
    assert!(printed.contains("already prevent") && !printed.contains("servers"), "{printed}");
    let (_, report) = diagnose(&[&broken(), &format!("{SERVE} \\ \n --tool-strict-level parameter")], &["--report"]);
    assert!(report.contains("a shell would end the command there"), "{report}");
}

#[test]
fn a_fix_names_all_that_it_changes() {
    let refusal = r#"{"object": "error", "message": "auto tool choice requires --enable-auto-tool-choice"}"#;
    check(&[refusal, "vllm serve m/m --tool-call-parser hermes"], 1, "hermes` and `--enable-auto-tool-choice`");
    let pair = ["--vllm", "0.28", "--tool-call-parser", "qwen3_coder", "--reasoning-parser", "qwen3"];
    let (_, printed) = diagnose(&[&reply(r#"{"unit": "K"}"#).to_string()], &pair);
    assert!(printed.contains("Upgrade to vLLM 0.35. Mark `get_weather` strict."), "{printed}");
}

#[test]
fn a_parser_that_is_not_modelled_is_not_cleared_of_a_lost_call() {
    let content =
        "<tool_call>\n<function=get_weather>\n<parameter=location>\nOslo\n</parameter>\n</function>\n</tool_call>";
    let lost = json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}).to_string();
    let (_, printed) = diagnose(&[&lost], &["--sglang", "1.0", "--tool-call-parser", "hermes"]);
    assert!(printed.contains("Masks sound ✗ Reply at fault Likely"), "{printed}");
}
