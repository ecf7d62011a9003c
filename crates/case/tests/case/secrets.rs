//! No key reaches a link or a report, and nothing else is lost.

use maskscope_case::{Output, Permalink, redact};
use serde_json::json;

use crate::request;

const BODY: &str = r#"-d '{"model": "m"}'"#;

#[test]
fn a_key_is_removed_wherever_it_stands() {
    let options = [
        "-H 'Authorization: Bearer S3CRET'",
        "-H \"authorization:Basic S3CRET\"",
        "--header=Authorization:\\ Bearer\\ S3CRET",
        "-H'X-Api-Key: S3CRET'",
        "-H 'Cookie: a=b; session=S3CRET'",
        "-H 'X-Gateway-Access: S3CRET'",
        "-H \"Authorization: Bearer ${KEY:-S3CRET}\"",
        "-H \"Authorization: Bearer \"S3CRET",
        "-u me:S3CRET",
        "-ume:S3CRET",
        "--oauth2-bearer S3CRET",
        "-b 'session=S3CRET'",
        "https://me:S3CRET@host/v1",
        "'https://host/v1?a=1&key=S3CRET'",
    ];
    let mut texts: Vec<String> = options.iter().map(|option| format!("curl {option} {BODY}")).collect();
    texts.extend(
        [
            "vllm serve m --api-key S3CRET --tool-call-parser hermes",
            "vllm serve m --api-key one \\\n 'S3CRET two' --tool-call-parser hermes",
            "vllm serve m --api_key=S3CRET",
            "vllm serve m --api-key=\"S3CRET\"",
            "vllm serve m --hf-token 'S3CRET'",
            "export VLLM_API_KEY=S3CRET\nHF_TOKEN='S3CRET' vllm serve m",
            "vllm serve m\n# -H 'Authorization: Bearer S3CRET'",
            "{'model': 'm', 'api_key': 'S3CRET', 'extra_headers': {'Authorization': 'Bearer S3CRET'}}",
            r#"curl h -d "{\"model\": \"m\", \"apiKey\": \"S3CRET\"}""#,
            r#"{"tools": [{"function": {"name": "a", "description": "sk-S3CRET0123456789abcdefgh"}}]}"#,
        ]
        .map(str::to_owned),
    );
    for text in texts {
        let link = Permalink { text: text.clone(), ..Permalink::default() };
        let shared = Permalink::parse(&link.fragment().unwrap()).unwrap();
        assert!(!shared.text.contains("S3CRET"), "{}", shared.text);
        assert!(!link.bug_report("http://page/", "").contains("S3CRET"), "{text}");
        let (before, after) = (link.document().unwrap(), shared.document().expect(&shared.text));
        assert_eq!(before.case().server, after.case().server, "{}", shared.text);
        assert_eq!(before.case().request["model"], after.case().request["model"]);
    }
}

#[test]
fn a_key_is_removed_from_text_that_cannot_be_read() {
    for text in [
        "curl -H 'Authorization: Bearer S3CRET",
        "curl -H 'Authorization: S3CRET' -d '{\"tools\": [",
        "client = OpenAI(api_key=\"S3CRET\")",
        "args: [\"--api-key\", \"S3CRET\"]",
        "os.environ[\"HF_TOKEN\"] = \"S3CRET\"",
        "POST /v1/chat/completions\nAuthorization: Basic S3CRET\n\n{}",
    ] {
        assert!(!redact(text).contains("S3CRET"), "{}", redact(text));
    }
}

#[test]
fn settings_and_outputs_are_cleaned_too() {
    let link = Permalink {
        server: json!({"api_key": "S3CRET", "stop_token_ids": [1]}),
        outputs: vec![Output::Text(r#"{"token": "abc", "key": "hf_S3CRETabcdefghijklmnopqrstuv"}"#.into())],
        ..Permalink::default()
    };
    let shared = link.redacted();
    assert_eq!(shared.server, json!({"stop_token_ids": [1]}));
    assert_eq!(shared.outputs, [Output::Text(r#"{"token": "abc", "key": "REDACTED"}"#.into())]);
}

#[test]
fn schemas_and_plain_settings_stay_as_typed() {
    let schema = json!({"properties": {"api_key": {"const": "Bearer x"}, "o": {"default": {"token": "abc"}}}});
    for text in [
        schema.to_string(),
        format!("curl http://h -H 'Content-Type: application/json' -H \"Authorization: Bearer $KEY\" -d '{schema}'"),
        json!({"model": "task-manager-2024-preview-edition", "max_tokens": 5, "tools": [{"function": {"parameters": schema}}]}).to_string(),
        "vllm serve m --tokenizer a/b --max-num-batched-tokens 9 --api-key $KEY".to_owned(),
    ] {
        assert_eq!(redact(&text), text);
        assert!(request(&text).is_object());
    }
}

#[test]
fn words_that_only_resemble_a_credential_stay() {
    for text in [
        r#"{"tools": [{"function": {"parameters": {"properties": {"auth": {"pattern": "^Bearer [A-Za-z0-9]+$"#,
        r#"{"type": "string", "pattern": "^Bearer [A-Za-z0-9]+$", "#,
        r#"{"properties": {"login": {"default": {"password": "hunter2", "api_key": "x"}"#,
        r#"{"messages": [{"role": "user", "content": "Use a Bearer token, sort key=price. My password: forgotten"}]}"#,
        r#"{"messages": [{"role": "user", "content": "Use a Bearer token, sort key=price, see ssh://git@host/a"#,
        r#"{"model": "m", "prompt_cache_key": "shop", "metadata": {"page_token": "next"}}"#,
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_real_key_goes_from_messages_and_manifests_too() {
    for text in [
        r#"{"messages": [{"role": "user", "content": "Send Bearer S3CRET0123456789abcdef"}]}"#,
        r#"{"tools": [{"function": {}}], "api_key": "S3CRET", "#,
        "env:\n  - name: HF_TOKEN\n    value: S3CRET\n",
        "args:\n  - --api-key\n  - \"S3CRET\"\n",
        "environment:\n  VLLM_API_KEY: S3CRET\n",
        "INFO 02-03 04:05:06 [a.py:2] non-default args: {'api_key': ['S3CRET']}",
    ] {
        assert!(!redact(text).contains("S3CRET"), "{}", redact(text));
    }
}
