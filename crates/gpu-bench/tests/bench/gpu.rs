//! Run these with `--ignored` on a machine that has a GPU.

use maskscope_gpu_bench::{Dtype, Masks, Stage};

use crate::run;

#[test]
#[ignore = "needs a CUDA GPU"]
fn the_kernels_equal_the_reference() {
    let run = run("gpu-check", &[], "--check", |_| {});
    assert!(run.stdout.ends_with("all 468 checks equal the reference bit for bit.\n"), "{}", run.stderr);
}

#[test]
#[ignore = "needs a CUDA GPU"]
fn a_table_that_evicts_stays_right_at_an_odd_width() {
    let report =
        run("gpu-table", &[], "--vocab-size 151937 --batches 1,40 --table-slots 40 --samples 1", |_| {}).report();
    assert!(report.table[1].second_pass_hit_rate < 1.0);
    assert_eq!(report.dtypes(), Dtype::ALL);
}

#[test]
#[ignore = "needs a CUDA GPU, and XGrammar in python3"]
fn the_peer_is_timed_on_every_kind_of_mask() {
    let report = run("gpu-peer", &[], "--batches 32 --dtypes bf16 --samples 1 --peer python3", |_| {}).report();
    assert!(report.peer.as_ref().is_some_and(|peer| peer.starts_with("XGrammar ")));
    assert!(report.masks().into_iter().all(|masks| report.time(Stage::PeerApply, Dtype::Bf16, masks, 32).is_some()));
    assert!(report.time(Stage::PeerUploadApply, Dtype::Bf16, Masks::Mix, 32).is_some());
}
