//! Pasted `curl` and `vllm serve` commands.

use maskscope_case::Form;
use serde_json::json;

use crate::{read, refusal, request, written};

#[test]
fn every_quoting_gives_the_same_body() {
    for (text, spelled) in [
        (r#"curl http://h/v1 -H 'A: b' -d '{"model": "it'\''s", "n": 12}'"#, r#""it'\''s""#),
        (r#"$ curl -sd "{\"model\": \"it's\", \"n\": 12}" http://h | jq ."#, r#"\"it's\""#),
        (r#"curl 'http://h' --data-raw $'{"model": "it\'s",\n"n": 12}'"#, r#""it\'s""#),
        ("```sh\r\ncurl http://h \\ \r\n  --json='{\"model\": \"it\\u0027s\", \"n\": 12}'\r\n```", r#""it\u0027s""#),
        ("# send it\ncurl http://h -d @- <<'EOF' | jq\n{\"model\": \"it's\", \"n\": 12}\nEOF\n", r#""it's""#),
        ("curl.exe http://h `\n -d'{\"model\": \"it'\"'\"'s\", \"n\": 12}'", r#""it'"'"'s""#),
    ] {
        assert_eq!((read(text).form(), request(text)), (Form::Curl, json!({"model": "it's", "n": 12})), "{text}");
        assert_eq!((written(text, "/model"), written(text, "/n")), (spelled, "12"));
    }
}

#[test]
fn a_command_without_a_readable_body_says_why() {
    for (text, cause) in [
        ("curl http://h/v1/models", "sends no body"),
        ("curl http://h -d @body.json", "`@body.json`; paste the body itself"),
        (r#"curl http://h -d '{"model": "it's"}'"#, "an apostrophe is written"),
        (r#"curl ^"http://h^" --data-raw ^"^{^}^""#, "cURL (bash)"),
        ("vllm serve m --tool-call-parser", "--tool-call-parser needs a value"),
        ("vllm serve m --config a.yaml", "keeps settings in a file"),
    ] {
        assert!(refusal(text).message.contains(cause), "{text}: {}", refusal(text));
    }
    let text = "curl http://h \\\n -d '{\"model\": oops}'";
    assert!(text[refusal(text).span].starts_with("oops"));
}

#[test]
fn a_serve_line_gives_settings_and_a_tokenizer() {
    let text = "VLLM_ENFORCE_STRICT_TOOL_CALLING=0 vllm serve Qwen/Qwen3-8B -tp 2 --enable-auto-tool-choice \\\n\
        --tool_call_parser=hermes --tool-strict-level parameter --reasoning-parser qwen3 \\\n\
        --structured-outputs-config '{\"backend\": \"xgrammar\"}' --structured-outputs-config.disable-any-whitespace True";
    let document = read(text);
    assert_eq!((document.form(), document.case().tokenizer.as_deref()), (Form::ServeCommand, Some("Qwen/Qwen3-8B")));
    let expected = json!({
        "enable_auto_tool_choice": true, "tool_call_parser": "hermes", "tool_strict_level": "parameter",
        "reasoning_parser": "qwen3", "enforce_strict_tool_calling": false,
        "structured_outputs_config": {"backend": "xgrammar", "disable_any_whitespace": true},
    });
    assert_eq!(document.case().server, expected);
}

#[test]
fn other_ways_to_start_the_server() {
    let docker = read("docker run --gpus all vllm/vllm-openai:v0.30.1 --model a/b --tokenizer c/d").into_case();
    assert_eq!(
        (docker.server, docker.tokenizer.unwrap()),
        (json!({"enable_auto_tool_choice": false, "vllm": "0.30"}), "c/d".into())
    );
    let module = read("python -m vllm.entrypoints.openai.api_server --model $M --tool-call-parser kimi_k2").into_case();
    assert_eq!((&module.server["tool_call_parser"], module.tokenizer), (&json!("kimi_k2"), None));
}

#[test]
fn both_commands_make_one_case() {
    assert_eq!(request("vllm serve a/b\rcurl h \\\r -d '{\"model\": 1}'\r"), json!({"model": 1}));
    let case = read("vllm serve a/b --tool-call-parser hermes &\ncurl h -d '{\"model\": \"a/b\"}'").into_case();
    assert_eq!((&case.request["model"], &case.server["tool_call_parser"]), (&json!("a/b"), &json!("hermes")));
}
