use std::fs::File;

use expect_test::expect;
use serde_json::json;

use crate::support::*;

const SOUND: &str = r#"{"location": "Oslo"}"#;
const WRONG: &str = r#"{"city_name": "Oslo"}"#;

#[test]
fn a_refusal_is_shown_beside_its_cause() {
    let outcome = Sandbox::with_case(&weather_case(&[SOUND, WRONG])).run(&["trace", "case.json"]);
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
    expect![[r#"
        case.json: a Maskscope case (1 tool); tokenizer bytes (259 tokens); backend xgrammar
        Tool names and arguments are enforced: get_weather is strict.
          - With tools, a missing `tool_choice` means auto.
          - The strict level is auto, the default for `hermes`.
          - The schema is enforced for `get_weather`, because of `"strict": true`.
          - XGrammar compiles the structural tag.
          get_weather: name and arguments enforced

        output 1 (62 tokens): accepted; valid by the schema

        output 2 (63 tokens): rejected at byte 51; valid by the schema
        error: `city_name` is not a property of `get_weather`; expected `location` or `unit`.
          --> output 2:2:40
           |
         2 | {"name": "get_weather", "arguments": {"city_name": "Oslo"}}
           |                                        ^ step 42 masks token #99 `c`
           |
          ::: case.json:11:13
           |
        11 |             "properties": {
           |             ------------ /tools/0/function/parameters/properties
           |
           = help: JSON Schema allows undeclared keys, but XGrammar takes none without `additionalProperties`.
    "#]]
    .assert_eq(&outcome.stdout);
}

#[test]
fn steps_masks_and_reasons_come_on_request() {
    let sandbox = Sandbox::with_case(&json!({"request": {"structured_outputs": {"choice": ["ab", "ac"]}}}));
    let outcome =
        sandbox.run(&["trace", "case.json", "-o", "ab", "--steps", "--at", "2", "--why", "c", "--why", "#256"]);
    assert_eq!(outcome.status, 0);
    expect![[r#"
        case.json: a Maskscope case; tokenizer bytes (257 tokens); backend xgrammar
        The list of choices in structured_outputs is enforced.
          - `structured_outputs` holds the whole output to its list of choices.
          - XGrammar compiles the list of choices.

        output 1 (2 tokens): accepted; nothing for a schema to check
          step   allowed              id  token                    read as
             1         1 forced       97  a                        answer
             2         2              98  b                        answer
             3         1 forced
        step 2: 2 of 257 tokens allowed
          inside    answer
          expected  `b`, `c`
          groups    2 letters
          tokens    b  c
          allowed   #99 c  `c` is read as part of the answer.
          masked    #256 <|stop|>  The output is not complete, so the stop token `<|stop|>` is masked; the shortest way to finish is `b`.
    "#]].assert_eq(&outcome.stdout);
}

#[test]
fn json_has_the_fields_of_the_contract() {
    let tokenizer = smollm2_folder();
    let sandbox = Sandbox::with_case(&weather_case(&[WRONG]));
    let report = &sandbox.run(&["trace", "case.json", "--json", "-t", tokenizer.to_str().unwrap()]).json_lines()[0];
    let output = &report["outputs"][0];
    assert_eq!(report["backend"], "xgrammar");
    assert_eq!(
        json!([output["verdict"], output["rejected_at_byte"], output["schema_valid"]]),
        json!(["rejected", 51, true])
    );
    assert!(output["token_ids"].as_array().unwrap().len() > output["steps"].as_array().unwrap().len());
    assert!(output["steps"][0]["allowed"].as_u64().unwrap() > 49_000 && output["steps"][0]["mask_crc32"].is_u64());
}

#[test]
fn each_line_of_cases_gets_a_line_even_if_it_fails() {
    let sandbox = Sandbox::with_case(&json!({}));
    let bad_setting = json!({"request": {}, "server": {"vllm": "new"}});
    sandbox.write(
        "cases.jsonl",
        format!("{}\n{{broken\n\n{bad_setting}\n{}\n", weather_case(&[SOUND]), json!({"request": {}})),
    );
    let outcome = Outcome::of(
        sandbox.command(&["trace", "-", "--json"]).stdin(File::open(sandbox.0.join("cases.jsonl")).unwrap()),
    );
    let backends: Vec<_> = outcome.json_lines().iter().map(|report| report["backend"].clone()).collect();
    assert_eq!(json!(backends), json!(["xgrammar", null, null, "none"]));
    assert_eq!(outcome.status, 2);
    assert!(outcome.stderr.contains("<stdin>:2:") && outcome.stderr.contains("<stdin>:4:"), "{}", outcome.stderr);
}

#[test]
fn the_exit_status_tells_refusals_from_unusable_calls() {
    let sandbox = Sandbox::with_case(&weather_case(&[SOUND]));
    let status = |more: &[&str]| sandbox.run(&[&["trace", "case.json"], more].concat()).status;
    assert_eq!(status(&[]), 0);
    assert_eq!(status(&["-o", "<tool_call>"]), 0);
    assert_eq!(status(&["-o", "<tool_call>x"]), 1);
    assert_eq!(status(&["--tokenizer", "missing.json"]), 2);
    assert_eq!(status(&["--at", "999"]), 2);
    assert_eq!(status(&["--no-such-flag"]), 2);
    assert_eq!(sandbox.run(&["trace", "missing.json"]).status, 2);
    sandbox.write("tools.json", weather_case(&[])["request"]["tools"].to_string());
    assert_eq!(sandbox.run(&["trace", "tools.json"]).status, 1, "vLLM refuses tools without a parser");
}

#[test]
fn flags_override_a_serve_line_which_overrides_the_case() {
    let sandbox = Sandbox::with_case(&weather_case(&[]));
    let marker = |more: &[&str]| {
        let outcome = sandbox.run(&[&["trace", "case.json", "--json", "-t", "bytes"], more].concat());
        outcome.json_lines()[0]["markers"][0]["text"].clone()
    };
    let serve = "vllm serve org/model --enable-auto-tool-choice --tool-call-parser kimi_k2";
    assert_eq!(marker(&[]), "<tool_call>");
    assert_eq!(marker(&["--serve", serve]), "<|tool_calls_section_begin|>");
    assert_eq!(marker(&["--serve", serve, "--tool-call-parser", "longcat"]), "<longcat_tool_call>");
}

#[test]
fn a_cases_tokenizer_path_starts_from_its_folder() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("cases/one.json", json!({"request": {}, "tokenizer": "tokens.json"}).to_string());
    sandbox.write("cases/tokens.json", std::fs::read(smollm2_folder().join("tokenizer.json")).unwrap());
    assert_eq!(sandbox.run(&["trace", "cases/one.json", "--json"]).json_lines()[0]["vocabulary"]["size"], 49_152);
}

#[test]
fn a_link_is_read_like_a_file() {
    let sandbox = Sandbox::with_case(&weather_case(&[WRONG]));
    let link = sandbox.run(&["link", "case.json"]).stdout;
    assert_eq!(
        sandbox.run(&["trace", link.trim(), "--json"]).stdout,
        sandbox.run(&["trace", "case.json", "--json"]).stdout
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let odd = "\u{1b}[2J\u{9b}1m\u{7}\u{202e}";
    let mut case = weather_case(&[&format!("{{\"{odd}\": 1}}")]);
    case["name"] = odd.into();
    case["request"]["tools"][0]["function"]["parameters"]["properties"][format!("x{odd}")] = json!({"const": odd});
    let sandbox = Sandbox::with_case(&case);
    let runs = [
        &["trace", "--steps"][..],
        &["trace", "--json"],
        &["export"],
        &["export", "-f", "ebnf"],
        &["graph", "-d", "3"],
    ];
    for arguments in runs {
        // With colour forced, nothing strips what the command lets through.
        let outcome = Outcome::of(sandbox.command(&[arguments, &["case.json"]].concat()).env("CLICOLOR_FORCE", "1"));
        assert!(outcome.status < 2, "{}", outcome.stderr);
        for raw in ["\u{1b}[2J", "\u{9b}", "\u{7}"] {
            assert!(!outcome.stdout.contains(raw), "{arguments:?} printed {raw:?}");
        }
    }
}

#[test]
fn a_schema_that_outlines_refuses_has_that_backend_and_an_error() {
    let schema = json!({"type": "object", "properties": {"a": false}, "patternProperties": {"^x": {}}});
    let case = json!({"request": {"structured_outputs": {"json": schema}}});
    let outcome = Sandbox::with_case(&case).run(&["trace", "case.json", "--json"]);
    let line = outcome.json_lines().remove(0);
    assert_eq!((outcome.status, line["backend"].as_str()), (1, Some("outlines")));
    assert!(line["error"]["message"].as_str().unwrap().contains("Outlines refuses"), "{line}");
}
