use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, weather_case};

const TYPED: &str = r#"[ // Our tools
  {"type": "function", "function": {"name": "fetch", "parameters": {
    "type": "object",
    "properties": {
      "url":  {"type": "string", "pattern": "^https://"},
      "note": {"type": "string", "minLength": 1}
    }
  }}}
]
"#;

fn typed() -> Sandbox {
    let sandbox = Sandbox::with_case(&Value::Null);
    sandbox.write("tools.json", TYPED);
    sandbox
}

#[test]
fn fix_keeps_the_formatting_and_the_meaning_and_lints_again() {
    let sandbox = typed();
    let read = || fs::read_to_string(sandbox.0.join("tools.json")).unwrap();
    let outcome = sandbox.run(&["lint", "tools.json", "--tool-call-parser", "hermes", "--fix"]);
    let expected = TYPED.replace("^https://", r"^https://[\\s\\S]*$");
    assert_eq!(read().replace(r#", "strict": true"#, ""), expected, "{}", outcome.stderr);
    assert!(outcome.stdout.contains("warning[length-masks-escapes]"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("Remove `minLength` (changes the meaning)"));

    sandbox.run(&["lint", "tools.json", "--tool-call-parser", "hermes", "--fix", "--change-meaning"]);
    assert!(!read().contains("minLength"));
}

#[test]
fn deny_and_allow_set_the_exit_status() {
    let sandbox = typed();
    let status =
        |flags: &[&str]| sandbox.run(&[&["lint", "tools.json", "--tool-call-parser", "hermes"], flags].concat()).status;
    assert_eq!(status(&[]), 0);
    assert_eq!(status(&["--deny", "warning"]), 1);
    assert_eq!(status(&["--deny", "unconstrained"]), 1);
    assert_eq!(status(&["--deny", "warning", "--allow", "no-grammar"]), 0);
    let misspelt = sandbox.run(&["lint", "tools.json", "--deny", "no-gramar"]);
    assert_eq!(misspelt.status, 2);
    assert!(misspelt.stderr.contains("did you mean `no-grammar`?"));
}

#[test]
fn annotations_have_a_place_and_stay_on_one_line() {
    let sandbox = typed();
    let flags = ["lint", "tools.json", "--tool-call-parser", "hermes", "--tool-strict-level", "parameter", "--github"];
    let stdout = sandbox.run(&flags).stdout;
    assert!(stdout.lines().all(|line| line.starts_with("::warning ") || line.starts_with("::notice ")), "{stdout}");
    assert!(
        stdout.contains("::warning file=tools.json,line=5,col=34,title=maskscope unanchored-pattern::"),
        "{stdout}"
    );
}

#[test]
fn json_has_a_line_for_each_case_even_a_broken_one() {
    let sandbox = Sandbox::with_case(&Value::Null);
    let broken = json!({"request": {}, "server": {"vllm": "soon"}});
    sandbox.write("cases.jsonl", format!("{broken}\n{}\n", weather_case(&[])));
    let outcome = sandbox.run(&["lint", "cases.jsonl", "--json", "--matrix"]);
    let lines = outcome.json_lines();
    assert_eq!((outcome.status, lines.len(), &lines[0]["findings"]), (2, 2, &json!([])));
    assert_eq!(lines[1]["findings"][0]["severity"], "note");
    assert_eq!(lines[1]["matrix"]["rows"][4]["cells"][0]["label"], "names and arguments");
}

#[test]
fn explain_needs_no_file() {
    let outcome = Sandbox::with_case(&Value::Null).run(&["lint", "--explain", "unanchored-pattern"]);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert!(outcome.stdout.contains("https://example.com/"));
}
