//! The result file. `result-v1.json` is frozen: every release must read it.

use maskscope_gpu_bench::{Dtype, MAX_REPORT_BYTES, Masks, Report, Stage};
use serde_json::{Value, json};

const FROZEN: &str = include_str!("result-v1.json");

fn changed(pointer: &str, value: Value) -> String {
    let mut file: Value = serde_json::from_str(FROZEN).unwrap();
    *file.pointer_mut(pointer).unwrap() = value;
    file.to_string()
}

#[test]
fn version_1_is_read_and_written_unchanged() {
    let report = Report::parse(&format!("\u{feff}{FROZEN}")).unwrap();
    assert_eq!(serde_json::to_value(&report).unwrap(), serde_json::from_str::<Value>(FROZEN).unwrap());
    assert_eq!((report.batches(), report.dtypes(), report.masks()), (vec![256], vec![Dtype::Bf16], Masks::ALL.into()));
    let floor = |masks| report.time(Stage::Fill, Dtype::Bf16, masks, 256).unwrap();
    assert_eq!(floor(Masks::Few), floor(Masks::Mix));
}

#[test]
fn a_later_releases_stage_is_skipped() {
    let report = Report::parse(&changed("/timings/0/stage", json!("top_k"))).unwrap();
    assert_eq!(report.timings[0].stage, Stage::Unknown);
}

#[test]
fn other_files_are_refused_with_the_reason() {
    let files = [
        (changed("/version", json!(2)), "format version 2"),
        (changed("/timings", json!([])), "no timings"),
        (changed("/timings/0/median_us", json!(-1)), "not above zero"),
        (changed("/timings/0/batch", json!(0)), "not above zero"),
        (r#"{"version": 1, "request": {}}"#.to_owned(), "not a result of maskscope-gpu-bench: missing field"),
        (FROZEN[..200].to_owned(), "EOF"),
        (" ".repeat(MAX_REPORT_BYTES + 1), "8 MiB"),
    ];
    for (file, reason) in files {
        let error = Report::parse(&file).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
