//! The CPU path, the workloads and the refusals.

use maskscope_gpu_bench::{Dtype, Masks, Stage};
use serde_json::{Value, json};

use crate::run;

const QUICK: &str = "--device cpu --samples 1";

fn choice(outputs: &[&str]) -> Value {
    let outputs: Vec<_> = outputs.iter().map(|text| json!({"text": text})).collect();
    json!({"request": {"structured_outputs": {"choice": ["yes", "no"]}}, "outputs": outputs})
}

#[test]
fn the_cpu_path_equals_the_reference() {
    let run = run("check", &[], "--device cpu --check", |_| {});
    assert_eq!((run.status, &*run.stdout), (Some(0), "CPU: all 360 checks equal the reference bit for bit.\n"));
}

#[test]
fn the_bundled_workload_has_every_stage_and_both_extremes() {
    use Stage::*;

    let run = run("bundled", &[], &format!("{QUICK} --batches 16 --table-slots 16"), |_| {});
    let report = run.report();
    assert_eq!((report.workload.cases, report.workload.vocab_size), (10, 151_936));
    assert!(report.workload.steps >= 1024, "each row of the largest batch needs a step of its own");
    assert_eq!(report.workload.densities.iter().map(|(_, steps)| steps).sum::<usize>(), report.workload.steps);
    assert!([Masks::Few, Masks::Most, Masks::Random].iter().all(|masks| report.masks().contains(masks)));
    assert!(report.table[0].second_pass_hit_rate < 1.0, "16 slots cannot hold the workload");

    let on_device = [Fill, Upload, Apply, UploadApply, TableApply, ColdTableApply, ApplySelect, FusedSelect];
    for stage in on_device.into_iter().chain([Compute, Step, TableStep, ColdTableStep]) {
        assert!(report.time(stage, Dtype::Bf16, Masks::Mix, 16).is_some(), "{stage:?}");
    }
    assert!(run.stdout.contains("| batch | fill floor |") && !run.stdout.contains("XGrammar"), "{}", run.stdout);
    assert!(run.stderr.contains("made-up vocabulary"));
}

#[test]
fn a_users_cases_give_one_step_for_each_mask() {
    let free = json!({"request": {"tools": []}});
    let cases = format!("\u{feff}{}\r\n{free}\r\n", choice(&["yes", "no", "nx"]));
    let args = format!("cases.jsonl {QUICK} -t bytes --vocab-size 301 --batches 3,1,3 --dtypes f32,f16");
    let run = run("cases", &[("cases.jsonl", &cases)], &args, |_| {});
    let report = run.report();
    // Before y, e, s and the end; before n, o and the end; before n and the refused x. Both ends share a mask.
    assert_eq!((report.workload.steps, report.workload.distinct_masks, report.workload.vocab_size), (9, 5, 301));
    assert_eq!((report.batches(), report.dtypes()), (vec![1, 3], vec![Dtype::F16, Dtype::F32]));
    assert_eq!((report.table[0].first_pass_hit_rate, report.table[0].second_pass_hit_rate), (0.444, 1.0));
    assert!(run.stderr.contains("case 2 is left out: No grammar applies"), "{}", run.stderr);
}

#[test]
fn a_case_without_outputs_is_sampled_with_its_own_tokenizer() {
    let mut case = choice(&[]);
    case["tokenizer"] = concat!(env!("CARGO_MANIFEST_DIR"), "/../../public/tokenizers/smollm2").into();
    let run = run("sampled", &[("case.json", &case.to_string())], &format!("case.json {QUICK} --batches 64"), |_| {});
    let workload = run.report().workload;
    assert_eq!((&*workload.tokenizer, workload.vocab_size), ("smollm2", 49_152));
    assert!(workload.steps >= 8);
}

#[test]
fn without_a_gpu_it_says_so() {
    let run = run("no-gpu", &[], "", |command| _ = command.env("CUDA_VISIBLE_DEVICES", ""));
    run.assert_refused("NVIDIA GPU");
    run.assert_refused("--device cpu");
}

#[test]
fn bad_calls_are_refused_and_keep_an_earlier_result() {
    let case = choice(&["no"]).to_string();
    let files = [
        ("case.json", &*case),
        ("free.json", r#"{"request": {"tools": []}}"#),
        ("cut.json", "{\"request\": ["),
        ("gpu-bench.json", "kept"),
    ];
    let calls = [
        ("--batches 0", "0 is not in 1..=4096"),
        ("case.json -t bytes --batches 9 --table-slots 8", "--table-slots of at least 9"),
        ("case.json -t bytes --vocab-size 1000000 --batches 4096", "over 4 GiB"),
        ("case.json -t bytes -o missing/result.json", "cannot write missing/result.json"),
        ("free.json -t bytes", "no case has a grammar"),
        ("cut.json", "line 1"),
        ("absent.json", "cannot read absent.json"),
        ("--peer python3", "cannot go with --device cpu"),
    ];
    for (args, reason) in calls {
        let run = run("refused", &files, &format!("{QUICK} {args}"), |_| {});
        run.assert_refused(reason);
        assert_eq!(std::fs::read_to_string(run.folder.join("gpu-bench.json")).unwrap(), "kept");
    }
}
