use maskscope_live::eval::{Criteria, Outcome, Reference, Results, Summary, Threshold};

use serde_json::json;

use crate::script::*;

/// One letter for each request: a valid call, an invalid one, malformed JSON, text, a refusal, a server error.
pub(crate) fn run(outcomes: &str) -> Results {
    let respond = |body: &_| match outcomes.as_bytes()[number_of(body)] {
        b'v' => call(PARIS),
        b'i' => call("{}"),
        b'm' => call("{,}"),
        b't' => text("Sunny."),
        b'r' => status(400, "refused"),
        _ => status(500, "down"),
    };
    Script::new(respond).run(&numbered(outcomes.len()))
}

fn counts(summary: &Summary, name: &str) -> (usize, usize) {
    let metric = summary.metrics.iter().find(|metric| metric.name == name).unwrap();
    (metric.count, metric.total)
}

fn against(baseline: &str, outcomes: &str, tolerance: f64) -> Summary {
    Summary::new(&run(outcomes), &Criteria { baseline: Some(&run(baseline)), tolerance, ..Criteria::default() })
}

fn held_to(outcomes: &str, threshold: Result<Threshold, String>) -> Outcome {
    Summary::new(&run(outcomes), &Criteria { thresholds: &[threshold.unwrap()], ..Criteria::default() }).outcome
}

#[test]
fn transport_errors_are_counted_apart_from_the_models() {
    let summary = Summary::new(&run("vvimtrxx"), &Criteria::default());
    assert_eq!(counts(&summary, "schema_accuracy"), (2, 4));
    assert_eq!(counts(&summary, "parse_errors"), (1, 5));
    assert_eq!(counts(&summary, "refused_requests"), (1, 8));
    assert_eq!(counts(&summary, "transport_errors"), (2, 8));
    assert_eq!(summary.outcome, Outcome::Incomplete);
}

#[test]
fn trigger_f1_asks_only_whether_both_runs_called() {
    // Three true positives, one false positive, two false negatives, one true negative, and one request left out.
    let summary = Summary::new(
        &run("vimvtttx"),
        &Criteria { reference: Some(&Reference::from(&run("vvvtvvtv"))), ..Criteria::default() },
    );
    assert_eq!(counts(&summary, "trigger_precision"), (3, 4));
    assert_eq!(counts(&summary, "trigger_recall"), (3, 5));
    let f1 = summary.metrics.iter().find(|metric| metric.name == "trigger_f1").unwrap().rate.unwrap();
    assert!((f1.value - 2.0 * 0.75 * 0.6 / (0.75 + 0.6)).abs() < 1e-12 && f1.low < f1.value && f1.value < f1.high);
}

#[test]
fn the_vendor_verifiers_results_serve_as_a_reference() {
    let line = |index: usize, status: &str, calls| {
        let response = json!({"choices": [{"message": {"tool_calls": calls}, "finish_reason": "stop"}]});
        format!("{}\n", json!({"data_index": index, "status": status, "response": response}))
    };
    let file = [
        line(2, "success", json!([{}])),
        line(1, "success", json!([{}])),
        line(3, "success", json!(null)),
        line(4, "failed", json!(null)),
    ];
    let reference = Reference::parse("k2", &file.concat()).unwrap();
    let summary = Summary::new(&run("vtvv"), &Criteria { reference: Some(&reference), ..Criteria::default() });
    assert_eq!([counts(&summary, "trigger_precision"), counts(&summary, "trigger_recall")], [(1, 2), (1, 2)]);
}

#[test]
fn a_regression_fails_and_names_its_requests() {
    let summary = against("vvvi", "vimv", 0.0);
    assert_eq!(summary.outcome, Outcome::Failed);
    assert!(summary.failures.contains(&"schema_accuracy regressed from 75.0% to 50.0%".to_owned()), "{summary:?}");
    let change = summary.change.unwrap();
    assert_eq!((change.broken, change.fixed), (vec!["1".to_owned(), "2".to_owned()], vec!["3".to_owned()]));
}

#[test]
fn what_is_and_is_not_a_regression() {
    for (baseline, outcomes, tolerance, outcome) in [
        ("vvim", "vvim", 0.0, Outcome::Passed),
        ("vvim", "vvii", 0.0, Outcome::Passed),
        ("vvvv", "vvvi", 0.25, Outcome::Passed),
        ("vvvx", "vvvi", 0.0, Outcome::Passed),
        ("vvvv", "vvvi", 0.2, Outcome::Failed),
        ("vvvv", "vvvr", 0.0, Outcome::Failed),
        ("vvvv", "tttt", 0.0, Outcome::Failed),
        ("vvvv", "vttt", 0.0, Outcome::Failed),
        ("xxxx", "vvvv", 0.0, Outcome::Failed),
        ("vvvv", "vvvx", 0.0, Outcome::Incomplete),
    ] {
        assert_eq!(against(baseline, outcomes, tolerance).outcome, outcome, "{baseline} -> {outcomes}");
    }
}

#[test]
fn thresholds_include_their_limit_and_need_something_to_measure() {
    let hundred = |bad: usize| "m".repeat(bad) + &"v".repeat(100 - bad);
    assert_eq!(held_to(&hundred(1), Threshold::at_most("parse_errors=1%")), Outcome::Passed);
    assert_eq!(held_to(&hundred(2), Threshold::at_most("parse-errors = 0.01")), Outcome::Failed);
    assert_eq!(held_to("tt", Threshold::at_least("schema_accuracy=50%")), Outcome::Failed);
    assert_eq!(held_to("vvvx", Threshold::at_most("transport_errors=25%")), Outcome::Passed);
    assert_eq!(held_to("vvvr", Threshold::at_most("parse_errors=1%")), Outcome::Failed);
    assert_eq!(held_to("vvvr", Threshold::at_most("refused_requests=25%")), Outcome::Passed);
    for text in ["parse_errors", "parse_errors=1", "parse_errors=5", "parse_errors=NaN", "errors=1%"] {
        assert!(Threshold::at_most(text).is_err(), "{text}");
    }
}
