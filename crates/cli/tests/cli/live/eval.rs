use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use expect_test::expect;

use super::server::{Server, stall, status};
use super::{KEY, maskscope, printed, repository, scratch};

const CHAT: &str = "/v1/chat/completions";

fn eval(server: &Server, out: &Path) -> Command {
    let mut command = maskscope("eval");
    command
        .arg(repository("tests/live/suite.jsonl"))
        .args(["--url", &server.url, "--max-tokens", "48", "--out"])
        .arg(out);
    command
}

#[test]
fn a_run_prints_its_figures_and_writes_three_files() {
    let out = scratch("figures");
    let (report, _) = printed(&mut eval(&Server::replay(), &out), 0);
    expect![[r#"
        suite.jsonl on HuggingFaceTB/SmolLM2-135M-Instruct, vLLM 0.35.0, served arm, max_tokens 48
        5 of 5 requests answered

        Scores                     count    rate   95% interval
        pass_rate                    0/5      0%   0% to 43.4%
        schema_accuracy              0/3      0%   0% to 56.1%
        valid_call_rate              0/3      0%   0% to 56.1%
        argument_accuracy            0/7      0%   0% to 35.4%
        call_recall                  0/3      0%   0% to 56.1%
        ask_recall                   0/1      0%   0% to 79.3%
        decline_recall               0/1      0%   0% to 79.3%

        Symptoms                   count    rate   95% interval
        parse_errors                 0/5      0%   0% to 43.4%
        malformed_json               0/5      0%   0% to 43.4%
        unparsed_call                0/5      0%   0% to 43.4%
        schema_miss                  0/5      0%   0% to 43.4%
        missing_argument             1/5   20.0%   3.6% to 62.4%
        invented_argument            1/5   20.0%   3.6% to 62.4%
        unknown_tool                 2/5   40.0%   11.8% to 76.9%
        no_call                      0/5      0%   0% to 43.4%
        cut_off                      2/5   40.0%   11.8% to 76.9%
        wrong_value                  0/5      0%   0% to 43.4%
        wrong_tool                   0/5      0%   0% to 43.4%
        unwanted_call                2/5   40.0%   11.8% to 76.9%
        no_question                  0/5      0%   0% to 43.4%
        empty_reply                  0/5      0%   0% to 43.4%
        repetition                   0/5      0%   0% to 43.4%
        repeated_call                0/5      0%   0% to 43.4%
        markup_in_value              0/5      0%   0% to 43.4%

        Without a reply            count    rate   95% interval
        refused_requests             0/5      0%   0% to 43.4%
        transport_errors             0/5      0%   0% to 43.4%

        complete; no baseline or threshold was given
    "#]]
    .assert_eq(&report);
    for name in ["results.jsonl", "summary.json", "metrics.prom"] {
        let text = fs::read_to_string(out.join(name)).unwrap();
        assert!(text.contains("0.35.0") && text.contains("SmolLM2") && !text.contains(KEY), "{name}");
    }
    assert_eq!(printed(maskscope("eval").arg(&out), 0).0, report);
}

#[test]
fn a_regression_and_a_threshold_fail() {
    let [before, after] = ["before", "after"].map(scratch);
    printed(&mut eval(&Server::replay(), &before), 0);
    let garbled =
        r#"{"choices": [{"message": {"content": "<tool_call>{oops}</tool_call>"}, "finish_reason": "stop"}]}"#;
    let upgraded = Server::with_faults(|exchange| (exchange.route == CHAT).then(|| status(200, garbled)));
    let (report, _) = printed(eval(&upgraded, &after).arg("--baseline").arg(&before), 1);
    assert!(report.contains("parse_errors regressed from 0% to 100%") && report.contains("trigger_f1"), "{report}");
    let (report, _) = printed(maskscope("eval").arg(&after).args(["--max", "parse_errors=1%"]), 1);
    assert!(report.contains("parse_errors is 100% (5 of 5), above 1%"), "{report}");
    printed(maskscope("eval").arg(&before).args(["--max", "parse_errors=1%"]), 0);
    let (_, error) = printed(eval(&upgraded, &before).arg("--fresh").arg("--baseline").arg(&before), 2);
    assert!(error.contains("a folder of its own"), "{error}");
}

#[test]
fn a_busy_server_changes_no_figure() {
    let sent = AtomicUsize::new(0);
    let busy = Server::with_faults(move |exchange| {
        let failure = [429, 503, 500].get(sent.fetch_add(usize::from(exchange.route == CHAT), SeqCst));
        failure.filter(|_| exchange.route == CHAT).map(|code| status(*code, "busy"))
    });
    let calm = printed(&mut eval(&Server::replay(), &scratch("calm")), 0);
    assert_eq!(printed(&mut eval(&busy, &scratch("busy")), 0), calm);
    assert_eq!(busy.requests(CHAT).len(), 5 + 3);
}

#[test]
fn a_killed_run_resumes_with_nothing_lost_or_counted_twice() {
    let (out, is_stuck) = (scratch("killed"), Arc::new(AtomicBool::new(true)));
    let stuck = Arc::clone(&is_stuck);
    let server = Server::with_faults(move |exchange| {
        (stuck.load(SeqCst) && exchange.request.contains("flight")).then(|| stall("{".to_owned()))
    });
    let mut first = eval(&server, &out).stdout(Stdio::null()).spawn().unwrap();
    let lines = || fs::read_to_string(out.join("results.jsonl")).unwrap_or_default().matches('\n').count();
    while lines() < 1 + 4 || server.requests(CHAT).len() < 5 {
        assert_eq!(first.try_wait().unwrap(), None, "the run ended early");
        sleep(Duration::from_millis(20));
    }
    let (_, rival) = printed(&mut eval(&server, &out), 2);
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(rival.contains("another evaluation is writing"), "{rival}");
    assert!(printed(maskscope("eval").arg(&out), 2).0.contains("1 of 5 requests have not run"));

    is_stuck.store(false, SeqCst);
    let (report, note) = printed(&mut eval(&server, &out), 0);
    assert!(note.contains("resuming: 4 of 5"), "{note}");
    assert_eq!((server.requests(CHAT).len(), lines()), (6, 1 + 5));
    assert_eq!(report, printed(&mut eval(&Server::replay(), &scratch("unbroken")), 0).0);
}

#[test]
fn other_settings_leave_an_earlier_run_alone() {
    let (server, out) = (Server::replay(), scratch("other-settings"));
    printed(&mut eval(&server, &out), 0);
    let earlier = fs::read(out.join("results.jsonl")).unwrap();
    let (_, error) = printed(eval(&server, &out).args(["--temperature", "1"]), 2);
    assert!(error.contains("temperature") && error.contains("--fresh"), "{error}");
    assert_eq!(fs::read(out.join("results.jsonl")).unwrap(), earlier);
}
