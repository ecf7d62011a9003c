use std::fs;
use std::io::Write;

use expect_test::expect;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use crate::support::{Sandbox, weather_case};

const STRICT: [&str; 4] = ["--tool-call-parser", "hermes", "--tool-strict-level", "parameter"];

/// Of every ten lines, six are sound, one would be blocked, two would be prevented, and one is not JSON.
fn log(tens: usize) -> String {
    let mut request = weather_case(&[])["request"].take();
    request["tools"][0]["function"]["strict"] = json!(false);
    let line = |arguments: &str| {
        let call = json!({"function": {"name": "get_weather", "arguments": arguments}});
        let choice = json!({"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
        format!("{}\n", json!({"request": request, "response": {"choices": [choice]}}))
    };
    let blocked = line(r#"{"unit": "kelvin", "location": "Oslo"}"#);
    (line(r#"{"location": "Oslo"}"#).repeat(6) + &blocked + &line(r#"{"unit": "K"}"#).repeat(2) + "-\n").repeat(tens)
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn audit(sandbox: &Sandbox, more: &[&str]) -> crate::support::Outcome {
    sandbox.run(&[&["audit"], more, &STRICT].concat())
}

#[test]
fn the_report_leads_with_what_would_be_blocked() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("calls.jsonl", log(2));
    let outcome = audit(&sandbox, &["calls.jsonl", "--examples", "cases"]);
    assert_eq!(outcome.status, 0);
    expect![[r#"
        18 replies, judged for vLLM 0.35, hermes, level parameter
                2   11.1%  Sound, but would be blocked
                0      0%  Broken, and could still happen
                4   22.2%  Broken, and would be prevented
               12   66.7%  Sound

        Sound, but would be blocked
          1. 2 x get_weather: key_order (calls.jsonl:7, 17)
             `location` must come before `unit` in `get_weather`.

        Broken, and would be prevented
          2. 4 x get_weather: schema_miss (calls.jsonl:8, 9, 18)
             In the call to `get_weather`, at `/unit`, "K" is not one of "celsius" or "kelvin".

        Lines that were not judged: 2
          2 x its JSON breaks off; a log has one whole object on each line (calls.jsonl:10, 20)

        Open an example: maskscope diagnose cases/1a.json
    "#]]
    .assert_eq(&outcome.stdout);
    let diagnosis = sandbox.run(&["diagnose", "cases/1a.json", "--json"]).json_lines().remove(0);
    assert_eq!(diagnosis["outputs"][0]["causes"][0]["code"], "blocked");
    expect![[r#"
        18 replies, judged for vLLM 0.35, hermes, level parameter
                2   11.1%  Sound, but would be blocked
                0      0%  Broken, and could still happen
                4   22.2%  Broken, and would be prevented
               12   66.7%  Sound

        Since vLLM 0.35, hermes, level auto
          harm introduced: 2, harm removed: 4, unchanged: 12

        Sound, but would be blocked
          1. 2 x get_weather: key_order (calls.jsonl:7, 17)
             `location` must come before `unit` in `get_weather`.

        Broken, and would be prevented
          2. 4 x get_weather: schema_miss (calls.jsonl:8, 9, 18)
             In the call to `get_weather`, at `/unit`, "K" is not one of "celsius" or "kelvin".

        Lines that were not judged: 2
          2 x its JSON breaks off; a log has one whole object on each line (calls.jsonl:10, 20)

        `--examples FOLDER` writes each group's examples as cases.
    "#]]
    .assert_eq(&audit(&sandbox, &["calls.jsonl", "--since", "tool_strict_level=auto"]).stdout);
}

#[test]
fn the_rollout_reads_as_the_manual_shows_it() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("rollout.jsonl.gz", include_bytes!("../../../../docs/rollout.jsonl.gz"));
    let printed =
        audit(&sandbox, &["rollout.jsonl.gz", "--since", "tool_strict_level=auto", "--examples", "cases"]).stdout;
    assert!(
        printed.contains("harm introduced") && include_str!("../../../../docs/audit.md").contains(&printed),
        "{printed}"
    );
}

#[test]
fn gzipped_and_plain_logs_of_many_blocks_add_up() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("a.jsonl", log(100).replace('\n', "\r\n"));
    sandbox.write("b.gz", [gzipped(&log(100)), gzipped(&log(1))].concat());
    let report = audit(&sandbox, &["a.jsonl", "b.gz", "--json"]).json_lines().remove(0);
    let totals = ["sound", "valid_but_blocked", "prevented", "not_prevented", "unread_lines"].map(|key| &report[key]);
    assert_eq!(totals, [1206, 201, 402, 0, 201]);
    assert_eq!(report["unread"][0]["lines"][2], json!({"file": "a.jsonl", "line": 30}));
}

#[test]
fn a_gzip_file_that_breaks_off_keeps_what_came_before_and_says_so() {
    let sandbox = Sandbox::with_case(&json!({}));
    let whole = gzipped(&log(200));
    sandbox.write("cut.gz", &whole[..whole.len() / 2]);
    let report = audit(&sandbox, &["cut.gz", "--json"]).json_lines().remove(0);
    assert!(report["sound"].as_u64() > Some(100));
    assert!(report["unread"][1]["reason"].as_str().unwrap().contains("cannot be read from here on"));
}

#[test]
fn the_status_follows_the_thresholds() {
    let sandbox = Sandbox::with_case(&json!({}));
    sandbox.write("calls.jsonl", log(1));
    sandbox.write("empty.jsonl", "");
    let gate =
        |bound| audit(&sandbox, &["calls.jsonl", "--max", bound, "--max", "unread_lines=10%", "--prometheus", "m"]);
    let metrics = || fs::read_to_string(sandbox.0.join("m")).unwrap();
    assert_eq!(gate("valid_but_blocked=12%").status, 0);
    assert!(
        metrics().contains("maskscope_audit_passed{server=\"vLLM 0.35\",parser=\"hermes\",level=\"parameter\"} 1\n")
    );
    assert_eq!(gate("valid_but_blocked=11%").status, 1);
    assert!(metrics().contains("level=\"parameter\"} 0\n"));
    assert_eq!(audit(&sandbox, &["absent.jsonl", "--prometheus", "m"]).status, 2);
    assert!(!sandbox.0.join("m").exists());
    assert_eq!(audit(&sandbox, &["calls.jsonl", "--prometheus", "calls.jsonl"]).status, 2);
    assert_eq!(fs::read_to_string(sandbox.0.join("calls.jsonl")).unwrap(), log(1));
    assert!(audit(&sandbox, &["calls.jsonl", "--vllm", "0.30"]).stderr.contains("has no `--tool-strict-level`"));
    for unusable in [&["empty.jsonl"][..], &["absent.jsonl"], &["calls.jsonl", "--since", "levl=auto"]] {
        assert_eq!(audit(&sandbox, unusable).status, 2, "{unusable:?}");
    }
}
