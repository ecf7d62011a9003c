//! Prints where a release's answers differ from our rules. `scripts/ask-vllm` runs it.

#[path = "../tests/serving/answers.rs"]
mod answers;

use std::collections::BTreeMap;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [requests, answers, known @ ..] = &arguments[..] else {
        return Err("usage: changes REQUESTS.jsonl ANSWERS.jsonl [KNOWN_RELEASE]".into());
    };
    let known = known.first().map(|release| release.parse()).transpose()?;
    let report = answers::compare(&std::fs::read_to_string(requests)?, &std::fs::read_to_string(answers)?, known);
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (kind, example) in &report.differences {
        kinds.entry(kind).or_default().push(example);
    }
    for (kind, examples) in &kinds {
        match examples.iter().min_by_key(|example| example.len()).filter(|example| !example.is_empty()) {
            Some(shortest) => println!("{kind} ({} times)\n    {shortest}", examples.len()),
            None => println!("{kind}"),
        }
    }
    println!(
        "{} differences in {} requests and {} reasoning parsers",
        report.differences.len(),
        report.requests,
        report.gates
    );
    Ok(if kinds.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
