//! Has `xgrammar_peer.py` time XGrammar's own kernel on the same plans and masks.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use maskscope_gpu_bench::{Dtype, Masks, Stage, Timing};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::measure::spread;
use crate::plan::Plan;
use crate::workload::Workload;

const SCRIPT: &str = include_str!("../xgrammar_peer.py");

#[derive(Deserialize)]
struct Reply {
    peer: String,
    results: Vec<Samples>,
}

#[derive(Deserialize)]
struct Samples {
    stage: Stage,
    dtype: Dtype,
    masks: Masks,
    batch: usize,
    launches: usize,
    samples: Vec<f64>,
}

/// Fails unless `python` can run XGrammar on a GPU, so that a run does not find that out at its end.
pub(crate) fn probe(python: &Path) -> Result<()> {
    let code = "import torch, triton, xgrammar; torch.cuda.init()";
    let output = Command::new(python).args(["-c", code]).output().with_context(|| format!("cannot run {python:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "--peer needs XGrammar and PyTorch for CUDA: {}",
        errors.lines().last().unwrap_or("")
    );
    Ok(())
}

/// Gives the peer's versions and timings.
pub(crate) fn run(python: &Path, workload: &Workload, plans: &[Plan], samples: usize) -> Result<(String, Vec<Timing>)> {
    let request = json!({"vocab_size": workload.summary.vocab_size, "samples": samples, "runs": runs(workload, plans)});
    let mut input = format!("{request}\n").into_bytes();
    workload.store.iter().for_each(|mask| input.extend_from_slice(bytemuck::cast_slice(mask)));

    let mut child = Command::new(python).args(["-c", SCRIPT]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let written = child.stdin.take().context("the script has no input")?.write_all(&input);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the script that times XGrammar failed, as it says above");
    written?;

    let last_line = output.stdout.trim_ascii().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let reply: Reply = serde_json::from_slice(last_line).context("the script that times XGrammar gave no result")?;
    let timing = |Samples { stage, dtype, masks, batch, launches, samples }| Timing {
        stage,
        dtype,
        masks,
        batch,
        time: spread(samples, launches),
    };
    Ok((reply.peer, reply.results.into_iter().map(timing).collect()))
}

fn runs(workload: &Workload, plans: &[Plan]) -> Vec<Value> {
    let mut runs = Vec::new();
    for masks in Masks::ALL {
        let pool = workload.pool(masks);
        for plan in plans.iter().filter(|_| !pool.is_empty()) {
            let launch = |launch| plan.draw(&pool, launch).iter().map(|id| id.0).collect::<Vec<_>>();
            let ids: Vec<_> = (0..plan.launches).map(launch).collect();
            runs.push(
                json!({"dtype": plan.dtype, "masks": masks, "batch": plan.rows, "buffers": plan.buffers, "ids": ids}),
            );
        }
    }
    runs
}
