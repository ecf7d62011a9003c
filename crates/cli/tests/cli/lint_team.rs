//! Lint as a team runs it: several files and targets, a baseline, SARIF, and a change of settings.

use std::fs;

use serde_json::{Value, json};

use crate::support::Sandbox;

const PROJECT: &str = "\u{FEFF}[lint]\r
files = ['tools/*.json']\r
deny = ['warning']\r
baseline = 'accepted.json'\r
[targets.json]\r
tool_call_parser = 'hermes'\r
tool_strict_level = 'parameter'\r
[targets.xml]\r
vllm = '0.35'\r
tool_call_parser = 'qwen3_coder'\r
tool_strict_level = 'parameter'\r
";

/// The first format, which every later release must read.
const BASELINE_1: &str = r#"{"version": 1, "accepted": [
  {"file": "tools/a b.json", "place": "/tools", "code": "no-grammar"},
  {"tool": "plant", "place": "/parameters/properties/bed/maxLength", "code": "length-beside-pattern"}
]}"#;

/// A tool with one leak for each of `keys`.
fn tool(name: &str, keys: &[&str]) -> Value {
    let leaky = json!({"type": "string", "pattern": "^[a-z]+$", "maxLength": 3});
    let properties = Value::from_iter(keys.iter().map(|key| (*key, leaky.clone())));
    json!({"type": "function", "function": {"name": name, "parameters": {"type": "object", "properties": properties}}})
}

fn garden() -> Sandbox {
    let sandbox = Sandbox::with_case(&Value::Null);
    sandbox.write("tools/a b.json", format!("{:#}", json!([tool("plant", &["bed"]), tool("rest", &[])])));
    sandbox.write("tools/c.json", format!("{:#}", json!([tool("water", &["row"])])));
    sandbox
}

const PINNED: [&str; 4] = ["--tool-call-parser", "hermes", "--tool-strict-level", "parameter"];

#[test]
fn a_project_lints_each_file_for_each_target_and_fails_only_on_what_is_new() {
    let sandbox = garden();
    sandbox.write("maskscope.toml", PROJECT);
    assert!(sandbox.run(&["lint"]).stderr.contains("--accept makes it"));
    let accepted = sandbox.run(&["lint", "--accept", "--json"]);
    let pairs = Value::from_iter(accepted.json_lines().iter().map(|line| json!([line["file"], line["target"]])));
    let (first, second) = ("tools/a b.json", "tools/c.json");
    assert_eq!(pairs, json!([[first, "json"], [first, "xml"], [second, "json"], [second, "xml"]]));
    assert_eq!((accepted.status, sandbox.run(&["lint"]).status), (0, 0));

    sandbox.write(first, json!([tool("rest", &[]), tool("water", &["row"])]).to_string());
    sandbox.write(second, json!([tool("plant", &["bed"])]).to_string());
    assert_eq!(sandbox.run(&["lint"]).status, 0);

    sandbox.write(second, json!([tool("plant", &["pot", "bed"])]).to_string());
    let failed = sandbox.run(&["lint", "./tools/c.json", "--target", "json", "--json"]);
    let line = &failed.json_lines()[0];
    assert_eq!((failed.status, &line["accepted"]), (1, &json!(1)));
    assert_eq!(line["findings"][0]["place"], "/parameters/properties/pot/maxLength");

    // Accepting one file's findings keeps the others'.
    sandbox.run(&["lint", second, "--accept"]);
    assert_eq!(sandbox.run(&["lint"]).status, 0);
}

#[test]
fn a_baseline_of_the_first_version_still_accepts() {
    let sandbox = garden();
    sandbox.write("accepted.json", BASELINE_1);
    let status = |file: &str, settings: &[&str]| {
        sandbox.run(&[&["lint", file, "--deny", "warning", "--baseline", "accepted.json"], settings].concat()).status
    };
    assert_eq!([status("./tools/a b.json", &PINNED), status("./tools/a b.json", &PINNED[..2])], [0, 0]);
    assert_eq!([status("tools/c.json", &PINNED), status("tools/c.json", &PINNED[..2])], [1, 1]);
}

#[test]
fn a_slip_in_the_project_file_is_named() {
    let sandbox = garden();
    for (text, named) in [
        ("[lint]\nfiles = ['tool/*.json']", "matches no file"),
        ("[lint]\nfile = ['tools/c.json']", "unknown field `file`"),
        ("[lint]\nfiles = ['tools/c.json']\ndeny = ['no-gramar']", "did you mean `no-grammar`"),
        ("[lint]\nfiles = ['tools/c.json']\n[targets.a]\nvllm = 0.30", "in quotes"),
        ("[lint]\nfiles = ['tools/c.json']\n[targets.a]\nparser = 'hermes'", "`parser` is not a server setting"),
        ("", "nothing to lint"),
    ] {
        sandbox.write("maskscope.toml", text);
        let outcome = sandbox.run(&["lint"]);
        assert!(outcome.status == 2 && outcome.stderr.contains(named), "{text}: {}", outcome.stderr);
    }
}

#[test]
fn sarif_has_each_finding_at_its_place_and_each_failure() {
    let outcome = garden().run(&[&["lint", "tools/a b.json", "lost.json", "--sarif"], &PINNED[..]].concat());
    let run = serde_json::from_str::<Value>(&outcome.stdout).unwrap()["runs"][0].take();
    assert_eq!((outcome.status, &run["invocations"][0]["executionSuccessful"]), (2, &json!(false)));
    let result = &run["results"][0];
    assert_eq!([&result["ruleId"], &result["level"]], ["length-beside-pattern", "warning"]);
    let region = json!({"startLine": 12, "startColumn": 13, "endLine": 12, "endColumn": 27});
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "tools/a%20b.json"}, "region": region})
    );
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(run["results"].as_array().unwrap().iter().all(|it| rules.iter().any(|rule| rule["id"] == it["ruleId"])));
}

#[test]
fn since_folds_what_changes_over_all_requests() {
    let sandbox = garden();
    let mut search = tool("search", &["tag"]);
    search["function"]["parameters"]["properties"]["words"] = json!({"type": "string"});
    search["function"]["parameters"]["required"] = json!(["words"]);
    sandbox.write("requests.jsonl", format!("{}\n", json!({"request": {"tools": [search]}})).repeat(30));
    let run =
        |flags: &[&str]| sandbox.run(&[&["lint", "requests.jsonl", "--allow", "note"], &PINNED[..], flags].concat());
    expect_test::expect![[r#"
        Harm introduced
          warning[optional-before-required]: 1 tool, in 30 requests
            requests.jsonl:1: A model that starts with the required `words` can no longer write `tag` in `search`.

        Harm removed
          warning[no-grammar]: 1 place, in 30 requests
            requests.jsonl:1: No grammar applies: tool_choice is auto and no tool is strict.

        In 30 requests: harm introduced 1, removed 1, unchanged 1.
    "#]]
    .assert_eq(&run(&["--since", "tool_strict_level=auto"]).stdout);
    assert_eq!(run(&["--since", "tool_strict_level=auto", "--deny", "warning"]).status, 1);
    assert_eq!(run(&["--since", "vllm=0.35", "--deny", "warning"]).status, 0);
}

#[test]
fn a_kind_is_shown_once_with_its_count() {
    let sandbox = garden();
    sandbox.write("many.json", Value::from_iter((0..9).map(|n| tool(&format!("t{n}"), &["a", "b"]))).to_string());
    let stdout = sandbox.run(&[&["lint", "many.json"], &PINNED[..]].concat()).stdout;
    assert_eq!(stdout.matches("warning[length-beside-pattern]").count(), 1);
    assert!(stdout.contains("18 places in 9 tools") && stdout.contains("in Pydantic: Write `Field("), "{stdout}");
}

#[test]
fn fix_keeps_comments_and_replaces_the_file_whole() {
    let sandbox = garden();
    let typed = "[{'name': 'a', 'strict': True, 'input_schema': {'type': 'object', 'properties': {  # ours\n  \
                 'b': {'type': 'string', 'pattern': '^[a-z]+$',  # lower case\n    'maxLength': 3}}}}]\n";
    sandbox.write("tools.py", typed);
    fs::hard_link(sandbox.0.join("tools.py"), sandbox.0.join("old.py")).unwrap();
    let outcome = sandbox.run(&["lint", "tools.py", "--tool-call-parser", "hermes", "--fix"]);
    let read = |name| fs::read_to_string(sandbox.0.join(name)).unwrap();
    assert_eq!(read("tools.py"), typed.replace("+$',", "{1,3}$'").replace("'maxLength': 3", ""), "{}", outcome.stderr);
    // The old file was never written to, so a failed write could not have cut it short.
    assert_eq!(read("old.py"), typed);
}
