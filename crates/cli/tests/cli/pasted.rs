//! From what people have in hand to the true verdict: deployments, routes, programs and saved replies.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Sandbox, weather_call, weather_case};

const PARSER: &str = "--enable-auto-tool-choice --tool-call-parser hermes";

/// A request with one tool that is not strict, in `request.json`.
fn sandbox(tool_choice: &str) -> Sandbox {
    let mut request = weather_case(&[])["request"].take();
    request["tools"][0]["function"].as_object_mut().unwrap().remove("strict");
    request["tool_choice"] = tool_choice.into();
    let sandbox = Sandbox::with_case(&weather_case(&[r#"{"city": 1}"#]));
    sandbox.write("request.json", request.to_string());
    sandbox
}

fn traced(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let outcome = sandbox.run(&[&["trace", "--json", "-t", "bytes"], arguments].concat());
    assert!(outcome.status < 2, "{arguments:?}: {}", outcome.stderr);
    outcome.json_lines().remove(0)
}

#[test]
fn a_deployment_decides_as_its_flags_would() {
    let sandbox = sandbox("required");
    let compose =
        format!("services:\n  a:\n    image: vllm/vllm-openai\n    command: m {PARSER} --tool-strict-level parameter");
    let off = format!("{compose}\n    environment: [VLLM_ENFORCE_STRICT_TOOL_CALLING=0]");
    let log = "INFO 02-03 04:05:06 [a.py:1] vLLM server version 0.30.1, serving model a/b\n\
               INFO 02-03 04:05:06 [a.py:2] non-default args: {'enable_auto_tool_choice': True, 'tool_call_parser': 'hermes'}";
    sandbox.write("compose.yaml", &compose);
    sandbox.write(
        "off.json",
        json!({"request": sandbox_request(&sandbox), "server": {"enforce_strict_tool_calling": false}}).to_string(),
    );
    for (deployment, file, flags) in [
        (&*compose, "request.json", &["--tool-strict-level", "parameter"][..]),
        ("compose.yaml", "request.json", &["--tool-strict-level", "parameter"]),
        (&off, "off.json", &["--tool-strict-level", "parameter"]),
        (log, "request.json", &["--vllm", "0.30"]),
        (
            &format!("docker run vllm/vllm-tpu:v0.30.0 sh -c 'vllm serve m {PARSER}'"),
            "request.json",
            &["--vllm", "0.30"],
        ),
        (PARSER, "request.json", &[]),
    ] {
        let by_flags = traced(&sandbox, &[&[file, "--tool-call-parser", "hermes"], flags].concat());
        assert_eq!(by_flags["backend"], "xgrammar");
        assert_eq!(traced(&sandbox, &["request.json", "--serve", deployment]), by_flags, "{deployment}");
    }
}

fn sandbox_request(sandbox: &Sandbox) -> Value {
    serde_json::from_slice(&std::fs::read(sandbox.0.join("request.json")).unwrap()).unwrap()
}

#[test]
fn a_server_with_rules_of_its_own_is_not_said_to_refuse() {
    let sandbox = sandbox("required");
    for (deployment, backend, named) in [
        ("llama-server -m a.gguf", "not_modelled", "llama.cpp"),
        (
            "vllm serve m --enable-auto-tool-choice --tool-parser-plugin p.py --tool-call-parser mine",
            "not_modelled",
            "plugin",
        ),
        ("vllm serve openai/gpt-oss-120b", "none", "still serves"),
    ] {
        let report = traced(&sandbox, &["request.json", "--serve", deployment]);
        assert!(report["backend"] == backend && report.to_string().contains(named), "{deployment}: {report}");
    }
    let launched =
        traced(&sandbox, &["request.json", "--serve", "sglang serve --model-path m --tool-call-parser qwen"]);
    assert_eq!(launched, traced(&sandbox, &["request.json", "--sglang", "1.0", "--tool-call-parser", "qwen"]));
    assert_eq!(launched["server"], "SGLang 1.0");
}

#[test]
fn what_is_not_used_is_said() {
    let outcome =
        sandbox("auto").run(&["trace", "request.json", "-t", "bytes", "--serve", "vllm serve m --new-flag 1"]);
    assert!(outcome.stderr.contains("--new-flag"), "{}", outcome.stderr);
}

#[test]
fn each_route_is_judged_by_its_own_body_and_reply() {
    let sandbox = sandbox("auto");
    let format = json!({"format": {"type": "json_schema", "name": "n", "schema": {"type": "integer"}}});
    let messages = json!([{"role": "user", "content": "Hi"}]);
    for body in [
        json!({"input": "Hi", "text": format}),
        json!({"max_tokens": 9, "messages": messages, "output_config": format}),
    ] {
        sandbox.write("body.json", body.to_string());
        let link = sandbox.run(&["link", "body.json", "--output", "Hello"]).stdout;
        assert_eq!(traced(&sandbox, &[link.trim()])["outputs"][0]["rejected_at_byte"], 0, "{body}");
    }
    let block = json!({"type": "tool_use", "name": "get_weather", "input": {"unit": "kelvin"}});
    sandbox.write("reply.json", json!({"type": "message", "stop_reason": "tool_use", "content": [block]}).to_string());
    sandbox.write("tools.json", weather_case(&[])["request"]["tools"].to_string());
    for route in ["chat", "responses", "messages"] {
        let link =
            sandbox.run(&["link", "tools.json", "--route", route, "--serve", PARSER, "--output-file", "reply.json"]);
        let output = traced(&sandbox, &[link.stdout.trim()])["outputs"][0].take();
        assert_eq!((&output["verdict"], &output["schema_valid"]), (&json!("accepted"), &json!(true)), "{route}");
    }
}

#[test]
fn json_names_each_case_and_called_tool() {
    let sandbox = sandbox("auto");
    let named = |name: &str, server: Value| json!({"name": name, "request": weather_case(&[])["request"], "server": server, "outputs": [weather_call("{}")]});
    let cases = [named("sound", json!({"tool_call_parser": "hermes"})), named("odd", json!({"vllm": "x"}))];
    sandbox.write("cases.json", format!("[\n{},\n{}]", cases[0], cases[1]));
    let lines = sandbox.run(&["trace", "cases.json", "--json"]).json_lines();
    assert_eq!(
        lines.iter().map(|line| json!([line["name"], line["line"]])).collect::<Value>(),
        json!([["sound", 2], ["odd", 3]])
    );
    assert_eq!(lines[0]["outputs"][0]["called_tools"], json!(["get_weather"]));
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let sandbox = sandbox("auto");
    let failing: [&[&str]; 5] = [
        &["trace", "case.json"],
        &["trace", "case.json", "--json"],
        &["lint", "case.json", "--tool-call-parser", "unknown"],
        &["lint", "case.json", "--tool-call-parser", "unknown", "--json"],
        &["export", "request.json", "--format", "constraint"],
    ];
    let passing = ["graph", "sample", "export", "opinion", "link"].map(|command| vec![command, "case.json"]);
    for (arguments, status) in failing.map(|it| (it.to_vec(), 1)).into_iter().chain(passing.map(|it| (it, 0))) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ended = sandbox.command(&arguments).stdout(writer).stderr(Stdio::null()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments:?}");
    }
}

#[test]
fn the_parser_reads_a_rebuilt_text_back_as_the_reply() {
    let sandbox = sandbox("auto");
    let arguments = json!({"location": "São \"Tomé\"\n<b>", "unit": "kelvin"});
    let call = json!({"name": "get_weather", "arguments": arguments.to_string()});
    let mut case = weather_case(&[]);
    case["outputs"] = json!([{"reply": {"calls": [call, call]}}]);
    sandbox.write("case.json", case.to_string());
    for parser in ["hermes", "qwen3_coder", "glm47", "kimi_k2", "deepseek_v31", "deepseek_v32", "minimax_m2"] {
        let parsed =
            sandbox.run(&["parse", "case.json", "--json", "--tool-call-parser", parser]).json_lines().remove(0);
        let calls = parsed["outputs"][0]["whole"]["calls"].as_array().unwrap();
        let read = |call: &Value| serde_json::from_str::<Value>(call["arguments"].as_str().unwrap()).unwrap();
        assert_eq!(calls.iter().map(read).collect::<Value>(), json!([arguments, arguments]), "{parser}");
    }
}
