//! A diagnosis for people: the line of stages, then each cause with its proof and its fix.

use std::io::Write;

use anyhow::Result;
use maskscope_case::{Document, Edit};
use maskscope_diagnose::{Cause, Diagnosis, Mark, Stages, Station};

use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

const WIDTH: usize = 110;

/// The width of the column of labels.
const LABEL: usize = 9;

/// How much of an edit's value is shown.
const MAX_VALUE: usize = 80;

pub(super) fn diagnosis(out: &mut dyn Write, diagnosis: &Diagnosis, name: &str, document: &Document) -> Result<()> {
    let is_told =
        |cause: &&Cause| diagnosis.outputs.iter().flat_map(|output| &output.causes).any(|told| told.code == cause.code);
    let of_request: Vec<_> = diagnosis.causes.iter().filter(|cause| !is_told(cause)).collect();
    if diagnosis.outputs.is_empty() {
        stages(out, diagnosis.stages)?;
        let sound = "No fault was found in the request alone. Add the reply, the model's output or the server's log.";
        causes(out, &of_request, sound, name, document)?;
    }
    for (output, number) in diagnosis.outputs.iter().zip(1..) {
        if diagnosis.outputs.len() > 1 {
            writeln!(out, "{}{BOLD}Output {number}{BOLD:#}", if number > 1 { "\n" } else { "" })?;
        }
        stages(out, output.stages)?;
        let is_last = number == diagnosis.outputs.len();
        let all: Vec<_> = output.causes.iter().chain(of_request.iter().copied().filter(|_| is_last)).collect();
        let sound =
            if output.stages.reply == Mark::Sound { "This reaches the client sound." } else { "No fault was found." };
        causes(out, &all, sound, name, document)?;
    }
    let mut all: Vec<_> = diagnosis.notes.iter().collect();
    for note in diagnosis.outputs.iter().flat_map(|output| &output.notes) {
        all.extend((!all.contains(&note)).then_some(note));
    }
    notes(out, all)
}

fn stages(out: &mut dyn Write, stages: Stages) -> Result<()> {
    let mark = |station: Station| {
        let (style, sign) = match stages.get(station) {
            Mark::Sound => (GOOD, "✓"),
            Mark::AtFault => (BAD, "✗"),
            Mark::Unknown => (DIM, "?"),
        };
        format!("{style}{sign} {} {}{style:#}", station.title(), stages.get(station).title())
    };
    Ok(writeln!(out, "{}", Station::ALL.map(mark).join("   "))?)
}

fn causes(out: &mut dyn Write, causes: &[&Cause], if_none: &str, name: &str, document: &Document) -> Result<()> {
    if causes.is_empty() {
        writeln!(out, "\n{if_none}")?;
    }
    for (rank, each) in causes.iter().enumerate() {
        let (style, title) = (if rank == 0 && !each.prevented { BAD } else { WARNING }, each.title(rank));
        writeln!(out)?;
        cause(out, &format!("{style}{title}{style:#}"), each, name, document)?;
    }
    Ok(())
}

/// `title` may be styled.
pub(crate) fn cause(out: &mut dyn Write, title: &str, cause: &Cause, name: &str, document: &Document) -> Result<()> {
    paragraph(out, title, &format!("{} [{}: {}]", cause.message, cause.stage.name(), cause.code))?;
    for (index, fact) in cause.evidence.iter().enumerate() {
        paragraph(out, if index == 0 { "Proof" } else { "" }, fact)?;
    }
    if let Some(pointer) = &cause.pointer {
        let position = document.position(document.locate(pointer).whole().start);
        paragraph(out, "Where", &format!("{name}:{}:{}  {pointer}", position.line, position.column))?;
    }
    paragraph(out, &format!("{GOOD}Fix{GOOD:#}"), &cause.fix)?;
    if let Some(remedy) = &cause.remedy {
        for edit in &remedy.fix.edits {
            match edit {
                Edit::Set { pointer, value } | Edit::Insert { pointer, value } => {
                    let value = Some(value.to_string()).filter(|value| value.len() <= MAX_VALUE);
                    paragraph(out, "", &format!("{pointer} = {}", value.as_deref().unwrap_or("(see --json)")))?;
                }
                Edit::Remove { pointer } => paragraph(out, "", &format!("remove {pointer}"))?,
            }
        }
        paragraph(out, "Checked", &remedy.checked)?;
    }
    cause.settle.iter().try_for_each(|settle| paragraph(out, "Confirm", settle))
}

pub(crate) fn notes<'a>(out: &mut dyn Write, notes: impl IntoIterator<Item = &'a String>) -> Result<()> {
    for (index, note) in notes.into_iter().enumerate() {
        write!(out, "{}{DIM}", if index == 0 { "\n" } else { "" })?;
        paragraph(out, if index == 0 { "Note" } else { "" }, note)?;
        write!(out, "{DIM:#}")?;
    }
    Ok(())
}

/// A label, and beside it a text that is wrapped at its spaces.
fn paragraph(out: &mut dyn Write, label: &str, text: &str) -> Result<()> {
    let label_width = anstream::adapter::strip_str(label).map(str::len).sum::<usize>();
    write!(out, "{label}{:1$}", "", LABEL.saturating_sub(label_width))?;
    let mut column = LABEL;
    for word in escape(text).split(' ') {
        let width = word.chars().count();
        if column > LABEL && column + 1 + width > WIDTH {
            write!(out, "\n{:LABEL$}", "")?;
            column = LABEL;
        }
        let space = if column > LABEL { " " } else { "" };
        write!(out, "{space}{word}")?;
        column += space.len() + width;
    }
    Ok(writeln!(out)?)
}
