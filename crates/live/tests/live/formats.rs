//! Users keep result files for years. The samples here are frozen: a new format gets a new sample.

use expect_test::expect;
use maskscope_live::eval::{Criteria, Results, Summary};
use serde_json::json;

use crate::gate::run;
use crate::script::{Script, text};

const RESULTS: &str = include_str!("results-v1.jsonl");
const SUMMARY: &str = include_str!("summary-v1.json");

#[test]
fn version_1_results_still_give_their_version_1_summary() {
    let results = Results::parse("frozen", RESULTS).unwrap();
    assert_eq!(results.to_json_lines(), RESULTS);
    let mut summary = Summary::new(&results, &Criteria { baseline: Some(&results), ..Criteria::default() });
    let added_since = ["repetition", "repeated_call", "markup_in_value"];
    summary.metrics.retain(|metric| metric.count > 0 || !added_since.contains(&metric.name.as_str()));
    assert_eq!(Summary::parse("frozen", SUMMARY).unwrap().unwrap(), summary);
}

/// Old baselines pair with new runs by these ids, and old runs resume by this digest.
#[test]
fn ids_and_digests_never_change() {
    let results = Script::new(|_| text("Hello")).run(&[json!({"messages": [{"role": "user", "content": "Hi"}]})]);
    expect!["d4583d2eafe8eb36 8e85ad0f232c966e"]
        .assert_eq(&format!("{} {}", results.records[0].id, results.run.suite_digest));
}

#[test]
fn later_versions_and_damage_are_refused() {
    let problem = |text: &str| Results::parse("file", text).unwrap_err().message;
    assert!(problem(&RESULTS.replacen("\"version\":1", "\"version\":2", 1)).contains("format version 2"));
    assert!(problem(&RESULTS.replacen("\"line\":1,", "", 1)).contains("line 2 is damaged"));
    assert!(problem(SUMMARY).contains("not a result file"));
}

#[test]
fn prometheus_labels_are_escaped() {
    let mut results = run("vi");
    results.run.model = "a\"b\\c\nd".to_owned();
    let text = Summary::new(&results, &Criteria::default()).to_prometheus();
    let kept = text.lines().filter(|line| line.contains("_info") || line.contains("schema_accuracy"));
    expect![[r##"
        # HELP maskscope_eval_info The server that was evaluated.
        # TYPE maskscope_eval_info gauge
        maskscope_eval_info{model="a\"b\\c\nd",suite="suite",arm="served",vllm="0.35.0"} 1
        maskscope_eval_ratio{model="a\"b\\c\nd",suite="suite",arm="served",metric="schema_accuracy"} 0.5
        maskscope_eval_low_ratio{model="a\"b\\c\nd",suite="suite",arm="served",metric="schema_accuracy"} 0.09453120573423074
        maskscope_eval_high_ratio{model="a\"b\\c\nd",suite="suite",arm="served",metric="schema_accuracy"} 0.9054687942657693
        maskscope_eval_numerator{model="a\"b\\c\nd",suite="suite",arm="served",metric="schema_accuracy"} 1
        maskscope_eval_denominator{model="a\"b\\c\nd",suite="suite",arm="served",metric="schema_accuracy"} 2
    "##]].assert_eq(&kept.map(|line| format!("{line}\n")).collect::<String>());
}
