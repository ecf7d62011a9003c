//! The model's text beside both replies, and under them the rule behind each difference.

use std::io::{self, Write};

use annotate_snippets::Level;
use maskscope_analysis::Received;
use maskscope_case::Output;
use maskscope_reply::{Blame, Harm, Mode, Parsed, Reply, Rule, Strike};

use super::Outcome;
use super::columns::{self, Column};
use crate::excerpt::{self, Excerpt};
use crate::terminal::{BAD, BOLD, DIM, GOOD, WARNING, escape};

/// The rest are counted, and `--json` has them all.
const MAX_CALLS: usize = 8;
const MAX_STRIKES: usize = 8;

/// A reply's parts, each as a label and a text.
type Parts = Vec<(String, String)>;

pub(super) fn print(out: &mut impl Write, outcomes: &[Outcome], lists_deltas: bool) -> io::Result<()> {
    if outcomes.is_empty() {
        return writeln!(out, "There is no output to parse. Give one with --output or --output-file.");
    }
    for (outcome, number) in outcomes.iter().zip(1..) {
        write!(out, "{}{BOLD}output {number}{BOLD:#}: ", if number > 1 { "\n" } else { "" })?;
        match &outcome.predicted {
            Ok(received) => print_prediction(out, outcome, received, lists_deltas)?,
            Err(why) => writeln!(out, "not predicted, since {}", escape(why))?,
        }
        print_server(out, outcome)?;
    }
    Ok(())
}

fn print_prediction(
    out: &mut impl Write,
    outcome: &Outcome,
    received: &Received,
    lists_deltas: bool,
) -> io::Result<()> {
    let (observation, parsed) = (&outcome.observation, &received.parsed);
    let (style, verdict) = if received.sound { (GOOD, "sound") } else { (BAD, "faulty") };
    let gets = if observation.response().is_some() { "got" } else { "gets" };
    writeln!(out, "the client {gets} a {style}{verdict}{style:#} reply\n")?;

    let is_rebuilt = observation.response().is_some() && !matches!(observation.output, Output::TokenIds(_));
    let mut written = Column::new(if is_rebuilt { "the model's text, rebuilt" } else { "the model wrote" });
    written.text("", &parsed.text);
    let (whole, streamed) = (predicted_parts(&parsed.whole), predicted_parts(&parsed.streamed));
    let pasted = observation.response().map(|response| {
        let reply = &response.reply;
        let calls = reply.calls.iter().map(|call| (&*call.name, &*call.arguments));
        parts([&reply.reasoning, &reply.content], calls, observation.finish_reason.as_deref())
    });
    match pasted {
        Some(pasted) if received.reproduced == Some(false) && is_rebuilt => {
            columns::print(out, &[written, column("as pasted", &pasted, &pasted)])?;
        }
        _ => {
            let title = streamed_title(&observation.chunks);
            columns::print(out, &[written, column("whole", &whole, &streamed), column(&title, &streamed, &whole)])?;
            if let Some(pasted) = pasted.filter(|_| received.reproduced == Some(false)) {
                writeln!(out)?;
                columns::print(out, &[column("as pasted", &pasted, &whole)])?;
            }
        }
    }
    if lists_deltas {
        print_deltas(out, parsed)?;
    }
    print_strikes(out, parsed)?;
    let faults = received.faults.iter().take(MAX_STRIKES).map(|fault| format!("{BAD}error{BAD:#}: {}", escape(fault)));
    let notes = parsed.assumed.iter().map(|note| format!("{BOLD}note{BOLD:#}: {}", escape(note)));
    let lines: Vec<_> = faults.chain(notes).collect();
    if lines.is_empty() { Ok(()) } else { writeln!(out, "\n{}", lines.join("\n")) }
}

fn streamed_title(chunks: &[usize]) -> String {
    match chunks {
        [] | [1] => "streamed, a token at a time".to_owned(),
        [size] => format!("streamed, {size} tokens at a time"),
        _ => "streamed, in uneven chunks".to_owned(),
    }
}

fn predicted_parts(reply: &Reply) -> Parts {
    let texts = [&reply.reasoning, &reply.content].map(|text| text.as_deref().unwrap_or_default());
    let calls = reply.calls.iter().map(|call| (&*call.name, &*call.arguments));
    match &reply.error {
        Some(error) => vec![("error".to_owned(), error.clone())],
        None => parts(texts, calls, reply.finish_reason.map(|reason| reason.name())),
    }
}

fn parts<'a>(
    [reasoning, content]: [&str; 2],
    calls: impl ExactSizeIterator<Item = (&'a str, &'a str)>,
    finish: Option<&str>,
) -> Parts {
    let texts = [("reasoning", reasoning), ("content", content)].into_iter().filter(|(_, text)| !text.is_empty());
    let more = (calls.len() > MAX_CALLS).then(|| (format!("… {} calls in all", calls.len()), String::new()));
    let calls = calls
        .take(MAX_CALLS)
        .zip(1..)
        .map(|((name, arguments), n)| (format!("call {n}: {name}"), arguments.to_owned()));
    let finish = finish.map(|reason| (format!("finish: {reason}"), String::new()));
    texts.map(|(label, text)| (label.to_owned(), text.to_owned())).chain(calls).chain(more).chain(finish).collect()
}

/// Marks each part that `other` lacks.
fn column(title: &str, parts: &Parts, other: &Parts) -> Column {
    let mut column = Column::new(title);
    for part @ (label, text) in parts {
        match other.contains(part) {
            true => column.label(DIM, label),
            false => column.label(WARNING, &format!("{label} ≠")),
        }
        column.text("  ", text);
    }
    column
}

fn print_deltas(out: &mut impl Write, parsed: &Parsed) -> io::Result<()> {
    writeln!(out, "\n  {BOLD}{:>5}  {:<28} the stream sends{BOLD:#}", "chunk", "the model wrote")?;
    let offset = |token: usize| token.checked_sub(1).map_or(0, |last| parsed.token_ends[last]);
    for (delta, number) in parsed.deltas.iter().zip(1..) {
        let written =
            String::from_utf8_lossy(&parsed.text.as_bytes()[offset(delta.tokens.start)..offset(delta.tokens.end)]);
        let texts = [("reasoning", &delta.reasoning), ("content", &delta.content)];
        let texts = texts.into_iter().filter_map(|(label, text)| Some((label, text.as_ref()?)));
        let calls = delta.calls.iter().flat_map(|call| [("name", &call.name), ("arguments", &call.arguments)]);
        let sent = texts.chain(calls).filter(|(_, text)| !text.is_empty());
        let sent: String = sent.map(|(label, text)| format!(" {DIM}{label}{DIM:#} `{}`", escape(text))).collect();
        writeln!(out, "{}", format!("  {number:>5}  {:<28}{sent}", format!("`{}`", escape(&written))).trim_end())?;
    }
    Ok(())
}

fn print_strikes(out: &mut impl Write, parsed: &Parsed) -> io::Result<()> {
    let all = parsed.strikes();
    let causes = all.iter().map(|(strike, _)| *strike).filter(|it| it.harm == Harm::Call && !it.rule.is_symptom());
    let causes: Vec<_> = causes.take(MAX_STRIKES).collect();
    // An effect gets one line, since its own cure would not help.
    let (effects, strikes): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(it, _)| causes.iter().any(|cause| follows(it, cause)));
    for (strike, mode) in strikes.iter().take(MAX_STRIKES) {
        let (level, name) = match strike.harm {
            Harm::None => (Level::NOTE, "note"),
            Harm::Text => (Level::WARNING, "warning"),
            _ => (Level::ERROR, "error"),
        };
        let mode = mode_name(*mode);
        let blame = match strike.blame {
            Blame::Request => "the request or the flags",
            Blame::Model => "the model",
            Blame::Limit => "the token limit",
            _ => "the parser",
        };
        let title = format!("{name}[{}]", strike.rule.code());
        let place = Excerpt::new("output", &parsed.text, strike.span.clone()).label(&format!("{mode}, due to {blame}"));
        writeln!(
            out,
            "\n{}",
            excerpt::render(level.with_name(title.as_str()), &strike.message, &[place], Some(&strike.cure))
        )?;
    }
    for (strike, mode) in effects.iter().take(MAX_STRIKES) {
        writeln!(out, "  {DIM}so, {}:{DIM:#} {} [{}]", mode_name(*mode), strike.message, strike.rule.code())?;
    }
    let hidden = strikes.len().saturating_sub(MAX_STRIKES) + effects.len().saturating_sub(MAX_STRIKES);
    if hidden > 0 {
        writeln!(out, "\n{DIM}… and {hidden} more, which --json lists{DIM:#}")?;
    }
    Ok(())
}

fn follows(strike: &Strike, cause: &Strike) -> bool {
    let meets = strike.span.start <= cause.span.end && cause.span.start <= strike.span.end;
    match cause.rule {
        Rule::CutOff => strike.rule != Rule::CutOff && (meets || strike.blame == Blame::Limit),
        _ => strike.rule.is_symptom() && (meets || strike.rule == Rule::NoCall),
    }
}

fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Whole => "in the whole reply",
        Mode::Streamed => "in the stream",
        Mode::Both => "whole and streamed",
    }
}

fn print_server(out: &mut impl Write, outcome: &Outcome) -> io::Result<()> {
    let Some(reply) = &outcome.on_server else { return Ok(()) };
    let texts = [&reply.reasoning, &reply.content].map(|text| text.as_deref().unwrap_or_default());
    let sent =
        parts(texts, reply.calls.iter().map(|call| (&*call.name, &*call.arguments)), reply.finish_reason.as_deref());
    writeln!(out)?;
    if outcome.predicted.is_ok() && reply.differences.is_empty() {
        return writeln!(out, "The server's parser gives {GOOD}the predicted whole reply{GOOD:#}.");
    }
    columns::print(out, &[column("the server's parser, whole", &sent, &sent)])?;
    reply.differences.iter().try_for_each(|line| writeln!(out, "{WARNING}differs{WARNING:#}: {}", escape(line)))
}
