//! A comparison, for people.

use std::io::{self, Write};

use anstyle::Style;
use maskscope_live::compare::{Arm, Candidate, Check, Comparison, Sample, Step};
use maskscope_live::{ArmKind, percent};

use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape, escape_lines};

const MARK: Style = Style::new().invert();

/// How many of a step's top tokens fit on a line.
const WANTED: usize = 4;

/// What to show beyond the essentials.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub prompt: bool,
    pub steps: bool,
}

pub(super) fn write(out: &mut impl Write, comparison: &Comparison, detail: Detail) -> io::Result<()> {
    let Comparison { server, model, temperature, prompt_tokens, samples, .. } = comparison;
    let vllm = escape(server.version.as_deref().unwrap_or("of unknown version"));
    let model = escape(model);
    writeln!(out, "{BOLD}{model} on vLLM {vllm}{BOLD:#}, temperature {temperature}, {prompt_tokens} prompt tokens")?;
    writeln!(out, "{}\n", escape(&comparison.constraint))?;
    comparison.checks.iter().try_for_each(|check| write_check(out, check))?;
    if detail.prompt {
        writeln!(out, "\n{BOLD}Prompt{BOLD:#}\n{}", quoted(&escape_lines(&comparison.prompt)))?;
    }
    for (number, sample) in (1..).zip(samples) {
        if samples.len() > 1 {
            writeln!(out, "\n{BOLD}== Sample {number}, seed {} =={BOLD:#}", sample.seed)?;
        }
        write_sample(out, sample, detail)?;
    }
    if samples.len() > 1 {
        writeln!(out, "\n{BOLD}== All samples =={BOLD:#}")?;
        ArmKind::ALL.into_iter().try_for_each(|arm| writeln!(out, "{:<22} {}", arm.label(), comparison.tally(arm)))?;
    }
    Ok(())
}

fn write_check(out: &mut impl Write, check: &Check) -> io::Result<()> {
    let (style, word) = match check.holds {
        Some(true) => (GOOD, "ok"),
        Some(false) => (WARNING, "warning"),
        None => (DIM, "unknown"),
    };
    writeln!(out, "{style}{word:>7}{style:#}  {}", escape(&check.message))?;
    check.details.iter().try_for_each(|line| writeln!(out, "{:11}{}", "", escape(line)))
}

fn write_sample(out: &mut impl Write, sample: &Sample, detail: Detail) -> io::Result<()> {
    sample.arms.iter().try_for_each(|arm| write_arm(out, arm))?;
    writeln!(out, "\n{}", escape(sample.parting_text()))?;
    writeln!(out, "{BOLD}{}{BOLD:#} {}", sample.serving.headline(), escape(&sample.serving_evidence))?;
    let shown: Vec<_> = (1..).zip(&sample.steps).filter(|(_, step)| detail.steps || step.is_notable()).collect();
    if !shown.is_empty() {
        let (count, all) = (shown.len(), sample.steps.len());
        let which = if count == all { String::new() } else { format!(" ({count} of {all}; --steps shows all)") };
        writeln!(out, "\n{BOLD}Constrained steps{BOLD:#}{which}")?;
        writeln!(out, "{DIM}step  {:<20} allowed  {:<16} the model wanted{DIM:#}", "wrote", "mask removed")?;
    }
    shown.into_iter().try_for_each(|(number, step)| write_step(out, number, step))
}

fn write_arm(out: &mut impl Write, arm: &Arm) -> io::Result<()> {
    let style = if arm.verdict.is_sound() { GOOD } else { BAD };
    writeln!(out, "\n{BOLD}{}{BOLD:#}: {style}{}{style:#}", arm.kind.label(), arm.verdict.label())?;
    if !arm.text.is_empty() {
        let (before, parting, after) = arm.split_at_parting();
        let parting =
            if parting.is_empty() { String::new() } else { format!("{MARK}{}{MARK:#}", escape_lines(parting)) };
        writeln!(out, "{}", quoted(&format!("{}{parting}{}", escape_lines(before), escape_lines(after))))?;
    }
    for call in &arm.calls {
        writeln!(out, "  call: {} {}", escape(&call.name), escape(&call.arguments))?;
    }
    for (index, diagnosis) in arm.diagnoses.iter().enumerate() {
        writeln!(out, "  {BAD}{}{BAD:#}: {}", diagnosis.symptom.label(), escape(&diagnosis.detail))?;
        if arm.diagnoses.get(index + 1).is_none_or(|next| next.cure != diagnosis.cure) {
            writeln!(out, "  fix in the {BOLD}{}{BOLD:#}: {}", diagnosis.layer.label(), escape(&diagnosis.cure))?;
        }
    }
    if let Some(fault) = &arm.fault {
        writeln!(out, "  {BAD}error{BAD:#}: {}", escape(&fault.to_string()))?;
    }
    if let Some(masks) = &arm.masks {
        writeln!(out, "  {}", escape(&masks.message))?;
    }
    writeln!(out, "  {DIM}{}{DIM:#}", escape(&arm.statistics()))
}

fn write_step(out: &mut impl Write, number: usize, step: &Step) -> io::Result<()> {
    let plain = |token: &Candidate| format!("{} {}", escape(&token.text), percent(token.probability));
    let marked =
        |token: &Candidate| if token.masked { format!("{BAD}{} masked{BAD:#}", plain(token)) } else { plain(token) };
    let wanted: Vec<_> = step.wanted.iter().take(WANTED).map(marked).collect();
    let (written, removed) = (plain(&step.written), step.removed.to_string());
    writeln!(out, "{number:>4}  {written:<20} {:>7}  {removed:<16} {}", step.allowed, wanted.join("  |  "))
}

fn quoted(text: &str) -> String {
    format!("  | {}", text.replace('\n', "\n  | "))
}
