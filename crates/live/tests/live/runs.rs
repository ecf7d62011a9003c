use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::time::Duration;

use futures::executor::block_on;
use maskscope_live::eval::{Action, Evaluation, Pace, Results, Settings, Suite};
use maskscope_live::{FaultKind, HttpResponse};
use serde_json::json;

use crate::script::*;

#[test]
fn concurrency_is_used_and_bounded() {
    let script = Script::new(|_| call(PARIS));
    assert_eq!(script.run(&numbered(20)).records.len(), 20);
    assert_eq!(script.most_in_flight.get(), 3);
}

#[test]
fn busy_and_failing_servers_are_retried_with_growing_pauses() {
    let busy = status(429, "slow down").map(|response| HttpResponse { retry_after: Some("7".to_owned()), ..response });
    let replies = RefCell::new(vec![call(PARIS), busy, Err("reset".to_owned()), status(503, ""), status(500, "")]);
    let script = Script::new(|_| replies.borrow_mut().pop().unwrap());
    let mut evaluation = script.start(&numbered(1), Settings::default());
    script.finish(&mut evaluation, 4);
    let record = &evaluation.results().records[0];
    assert_eq!((record.attempts, record.passed), (5, true));
    let pauses = script.pauses.take();
    assert_eq!(pauses[1..], [pauses[0] * 2, pauses[0] * 4, Duration::from_secs(7)]);
}

#[test]
fn a_refusal_is_not_retried() {
    let script = Script::new(|_| status(400, r#"{"error": {"message": "bad"}}"#));
    let mut evaluation = script.start(&numbered(1), Settings::default());
    script.finish(&mut evaluation, 4);
    assert_eq!(script.sent.borrow().len(), 1);
}

#[test]
fn a_dead_server_or_a_wrong_key_stops_the_run() {
    for (is_dead, kind) in [(true, FaultKind::Unreachable), (false, FaultKind::Unauthorized)] {
        let script = Script::new(|_| if is_dead { Err("refused".to_owned()) } else { status(401, "") });
        let mut evaluation = script.start(&numbered(100), Settings::default());
        assert_eq!(script.finish(&mut evaluation, 0).unwrap().kind, kind);
        assert!(script.sent.borrow().len() < 15);
    }
}

#[test]
fn a_file_cut_at_any_byte_resumes_with_nothing_lost_or_repeated() {
    // Identical requests are separate trials.
    let suite = [request("same", json!({})), request("same", json!({})), request("other", json!({}))];
    let whole = Script::new(|_| call(PARIS)).run(&suite);
    let text = whole.to_json_lines();
    for cut in (text.find('\n').unwrap()..=text.len()).step_by(7) {
        let script = Script::new(|_| call(PARIS));
        let mut evaluation = script.start(&suite, Settings::default());
        evaluation.resume(Results::parse("r", &text[..cut]).unwrap()).unwrap();
        script.finish(&mut evaluation, 0);
        assert_eq!(evaluation.results(), &whole);
        let kept = text[..cut].lines().skip(1).filter(|line| text.lines().any(|whole| whole == *line)).count();
        assert_eq!(script.sent.borrow().len(), 3 - kept);
    }
}

#[test]
fn only_transport_errors_are_sent_again() {
    let first =
        Script::new(|body| [call(PARIS), status(503, ""), status(400, "")].into_iter().nth(number_of(body)).unwrap());
    let script = Script::new(|_| call(PARIS));
    let mut evaluation = script.start(&numbered(3), Settings::default());
    evaluation.resume(first.run(&numbered(3))).unwrap();
    script.finish(&mut evaluation, 0);
    assert_eq!(script.sent.borrow().iter().map(number_of).collect::<Vec<_>>(), [1]);
    assert_eq!(evaluation.results().records.len(), 3);
}

#[test]
fn a_different_run_is_not_resumed() {
    let script = Script::new(|_| call(PARIS));
    let earlier = script.run(&numbered(2));
    assert!(
        script.start(&numbered(3), Settings::default()).resume(earlier.clone()).unwrap_err().message.contains("suite")
    );
    let mut upgraded = earlier;
    upgraded.run.vllm = Some("0.31.0".to_owned());
    let fault = script.start(&numbered(2), Settings::default()).resume(upgraded).unwrap_err();
    assert!(fault.message.contains("vLLM: 0.31.0 -> 0.35.0"), "{fault}");
}

#[test]
fn cancelling_keeps_finished_requests_only() {
    let script = Script::new(|_| call(PARIS));
    let mut evaluation = script.start(&numbered(50), Settings::default());
    let mut client = script.client();
    let handle = Cell::new(Some(client.cancel_handle()));
    let cancel = |_: &_| {
        handle.take();
        Ok::<_, Infallible>(())
    };
    let Ok(stopped) = block_on(evaluation.run(&client, Pace { concurrency: 2, retries: 3 }, cancel));
    assert_eq!(stopped.unwrap().kind, FaultKind::Cancelled);
    assert_eq!(evaluation.results().records.iter().map(|record| record.passed).collect::<Vec<_>>(), [true]);
}

#[test]
fn the_server_gets_the_request_without_our_fields() {
    let script = Script::new(|_| call(PARIS));
    let ours =
        json!({"id": "a", "expect": {"action": "decline"}, "model": "other", "max_completion_tokens": 9, "top_p": 0.5});
    let overrides = json!({"max_tokens": 5}).as_object().cloned().unwrap();
    script.finish(&mut script.start(&[request("?", ours)], Settings { overrides, ..Settings::default() }), 0);
    assert_eq!(
        script.sent.take(),
        [request("?", json!({"model": "tiny", "top_p": 0.5, "max_tokens": 5, "temperature": 0}))]
    );
}

#[test]
fn the_vendor_verifiers_own_role_is_sent_as_system() {
    let script = Script::new(|_| call(PARIS));
    script.run(&[json!({"messages": [{"role": "_input", "content": "Be brief."}]})]);
    assert_eq!(script.sent.take()[0]["messages"][0]["role"], "system");
}

#[test]
fn connecting_waits_for_a_busy_server() {
    let failures = Cell::new(2);
    let script = Script::routes(|route, _| match route {
        _ if failures.replace(failures.get() - 1) > 0 => status(503, ""),
        "/version" => status(200, r#"{"version": "0.35.0"}"#),
        _ => status(200, r#"{"data": []}"#),
    });
    assert_eq!(block_on(script.client().connect_patiently(2)).unwrap().version.as_deref(), Some("0.35.0"));
}

#[test]
fn a_suite_saved_on_windows_is_the_same_suite() {
    let script = Script::new(|_| call(PARIS));
    let server = block_on(script.client().connect()).unwrap();
    let digest = |text: &str| {
        let evaluation = Evaluation::new(Suite::parse("s", text).unwrap(), &server, None, Settings::default()).unwrap();
        evaluation.results().run.suite_digest.clone()
    };
    let [a, b] = [0, 1].map(|index| numbered(2)[index].to_string());
    assert_eq!(digest(&format!("\u{feff}{a}\r\n\r\n{b}")), digest(&format!("{a}\n{b}\n")));
}

#[test]
fn the_starter_suite_covers_each_action_with_and_without_a_format() {
    let script = Script::new(|_| text("{}"));
    let server = block_on(script.client().connect()).unwrap();
    let mut evaluation = Evaluation::new(Suite::starter(), &server, None, Settings::default()).unwrap();
    script.finish(&mut evaluation, 0);
    for action in [Action::Call, Action::Ask, Action::Decline] {
        let labelled = evaluation.results().records.iter().filter(|record| record.expected == Some(action));
        let (formatted, plain): (Vec<_>, Vec<_>) = labelled.partition(|record| record.id.starts_with("format-"));
        assert!(!formatted.is_empty() && plain.len() >= 4, "{action:?}");
    }
}
