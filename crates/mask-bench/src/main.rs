//! Times Maskscope on a workload from `scripts/bench`, which also times the peers and writes the report.
//!
//! It reads the workload from standard input and prints one JSON line for the vocabulary, then one for each case.

mod host;

use std::hint::black_box;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use maskscope_grammar::{Grammar, Whitespace};
use maskscope_matcher::{Binding, Program, TokenIndex};
use maskscope_vocab::{TokenId, Vocabulary};
use serde::Deserialize;
use serde_json::{Value, json};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[derive(Deserialize)]
struct Workload {
    pieces: Vec<Vec<u8>>,
    stop_token: u32,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    is_tag: bool,
    /// JSON text, so that reading it is timed, as it is for the peers.
    source: String,
    tokens: Vec<u32>,
}

fn main() -> Result<()> {
    let workload: Workload = serde_json::from_str(&host::input()?)?;
    let binding = Binding {
        vocab_size: workload.pieces.len(),
        stop_tokens: vec![TokenId(workload.stop_token)],
        specials_are_text: true,
    };
    let (baseline, start) = (HEAP.current_usage(), host::microseconds());
    let index = Arc::new(TokenIndex::new(Arc::new(Vocabulary::from_pieces(workload.pieces.clone()))));
    let prepare = host::microseconds() - start;
    host::print(&json!({"prepare_us": prepare, "overhead_us": clock_overhead()}).to_string());
    for case in &workload.cases {
        let result = measure(case, &index, &binding, baseline);
        let mut line = result.unwrap_or_else(|error| json!({"failure": error.to_string()}));
        line["name"] = case.name.as_str().into();
        host::print(&line.to_string());
    }
    Ok(())
}

fn measure(case: &Case, index: &Arc<TokenIndex>, binding: &Binding, baseline: usize) -> Result<Value> {
    let mut words = vec![u32::MAX; binding.vocab_size.div_ceil(32)];
    let (mut cold, mut warm) = (vec![f64::NAN; case.tokens.len()], vec![f64::NAN; case.tokens.len()]);
    HEAP.reset_peak_usage();
    let (before, start) = (HEAP.current_usage(), host::microseconds());
    let program = Program::new(Arc::new(compile(case).context("refused the grammar")?), index.clone(), binding)?;
    let cache = &mut program.cache();
    program.fill_mask(cache, cache.start(), black_box(&mut words))?;
    let first = host::microseconds() - start;
    for times in [&mut cold, &mut warm] {
        let mut state = cache.start();
        for (&token, time) in case.tokens.iter().zip(times) {
            let start = host::microseconds();
            state = program.advance(cache, state, TokenId(token))?.context("refused the output")?;
            program.fill_mask(cache, state, black_box(&mut words))?;
            *time = host::microseconds() - start;
        }
        ensure!(cache.automaton().is_accepting(state), "refused the output");
    }
    let peak = HEAP.peak_usage();
    Ok(json!({
        "first_us": first, "cold_us": cold, "warm_us": warm, "peak_bytes": peak - baseline, "case_bytes": peak - before,
    }))
}

fn compile(case: &Case) -> Result<Grammar> {
    let source = serde_json::from_str(&case.source)?;
    Ok(if case.is_tag {
        Grammar::from_structural_tag(&source)
    } else {
        Grammar::from_json_schema(&source, Whitespace::Any)
    }?)
}

/// What timing a step adds to it.
fn clock_overhead() -> f64 {
    let mut samples: Vec<_> = (0..20_001).map(|_| -host::microseconds() + host::microseconds()).collect();
    *samples.select_nth_unstable_by(10_000, f64::total_cmp).1
}
