//! Calls that are written in Python: `[get_weather(city="Oslo")]`.

mod brackets;
mod lfm;
mod stream;

use super::cut::{call, lose, message, strip_range, without};
use super::row::{Row, Special::ForCalls};
use super::search::Piece::{Is, Space, Until};
use super::search::first_hit;
use crate::Rule;
use crate::python::{Source, lstrip, strip};
use crate::seam::{Call, Log, Message, Text};
use crate::write::Body;

const LLAMA_TAG: [&str; 2] = ["<|python_start|>", "<|python_end|>"];
const OLMO_TAG: [&str; 2] = ["<function_calls>", "</function_calls>"];
const LFM_TAG: [&str; 2] = ["<|tool_call_start|>", "<|tool_call_end|>"];

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Plain,
    /// The list may stand between markers.
    Llama,
    /// One call to a line, with no list around them.
    Olmo,
    /// Text may surround the markers, and some faults are repaired.
    Lfm,
}

pub(super) const PLAIN: Row = Row::new(&[], |_, text, log| Ok(whole(text, log)), |_| stream::boxed(Dialect::Plain))
    .example("[NAME(BODY)]", Body::Python);

pub(super) const LLAMA_4: Row =
    Row::new(&LLAMA_TAG, |_, text, log| Ok(llama(text, log)), |_| stream::boxed(Dialect::Llama))
        .example("<|python_start|>[NAME(BODY)]<|python_end|>", Body::Python);

pub(super) const OLMO: Row = Row::new(&OLMO_TAG, |_, text, log| Ok(olmo(text, log)), |_| stream::boxed(Dialect::Olmo))
    .example("<function_calls>NAME(BODY)</function_calls>", Body::Python);

pub(super) const LFM: Row =
    Row::new(&LFM_TAG, |_, text, log| Ok(lfm::whole(text, log)), |_| Box::new(lfm::Around::new()))
        .special(ForCalls)
        .needs(&LFM_TAG)
        .example("<|tool_call_start|>[NAME(BODY)]<|tool_call_end|>", Body::Python);

fn whole(text: &Text, log: &mut Log) -> Option<Message> {
    let Some(calls) = looks_like_calls(text).then(|| calls(text, &parsed(text, false), log)).flatten() else {
        if first_hit(text, 0, &[Is(")"), Space, Is("]")]).is_some() && text.contains('=') {
            log.strike(Rule::CallAsText, text.source(text.find('[').unwrap_or(0)..));
        }
        return None;
    };
    Some(message(Text::default(), calls))
}

fn llama(text: &Text, log: &mut Log) -> Option<Message> {
    match text.strip_prefix(LLAMA_TAG[0]) {
        Some(rest) => {
            let reply = whole(&without(&text.part(rest), &LLAMA_TAG[1..]), log)?;
            // Each closer is removed, also from a string.
            for (at, closer) in rest[..rest.rfind(')')?].match_indices(LLAMA_TAG[1]) {
                log.strike(Rule::CloserInValue, text.source_of(&rest[at..at + closer.len()]));
            }
            Some(reply)
        }
        None => whole(text, log),
    }
}

fn olmo(text: &Text, log: &mut Log) -> Option<Message> {
    let block = first_hit(text, 0, &[Is(OLMO_TAG[0]), Until(OLMO_TAG[1])]);
    let mut list = Text::made("[");
    push_lines(&mut list, &text.slice(strip_range(text, block.as_ref().map_or(0..text.len(), |it| it.part(0)))));
    list.push_made("]");
    let reply = whole(&list, log)?;
    if let Some(block) = block {
        let after = if text[block.all.end..].contains(OLMO_TAG[0]) { Rule::OnlyFirstRead } else { Rule::TextDropped };
        lose(Rule::TextDropped, text, 0..block.all.start, &[], log);
        lose(after, text, block.all.end..text.len(), &[], log);
    }
    Some(reply)
}

fn is_line_break(char: char) -> bool {
    matches!(char, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Adds `text` with a comma for each line break and the whitespace around it, even in a string.
fn push_lines(list: &mut Text, text: &Text) {
    let mut rest = text.as_str();
    while let Some((line, after)) = rest.split_once(is_line_break) {
        list.push(&text.part(crate::python::rstrip(line)));
        list.push_made(if list.as_str() == "[" { "" } else { ", " });
        rest = lstrip(after);
    }
    list.push(&text.part(rest));
}

/// The test that comes before Python's own. It wants no space before `(` or a first `=`, and no argument without a name.
fn looks_like_calls(text: &str) -> bool {
    fn after_name(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|next: char| next.is_alphanumeric() || next == '_');
        text.starts_with(|first: char| first.is_ascii_alphabetic()).then_some(rest)
    }
    let mut rest = text.strip_prefix('[');
    while let Some(inside) = rest.and_then(after_name).and_then(|it| it.strip_prefix('(')) {
        let Some(after) = inside.strip_prefix(')') else {
            let value = after_name(inside).and_then(|it| it.strip_prefix('='));
            return value.is_some_and(|value| first_hit(value, 0, &[Is(")"), Space, Is("]")]).is_some());
        };
        if lstrip(after).starts_with(']') {
            return true;
        }
        rest = Some(lstrip(after.strip_prefix(',').unwrap_or(after)));
    }
    false
}

fn parsed(text: &str, is_lenient: bool) -> Source {
    let mut source = Source::of_calls(is_lenient);
    source.read(text, 0);
    source.try_ending("", text.len());
    source
}

fn calls(text: &Text, source: &Source, log: &mut Log) -> Option<Vec<Call>> {
    strike_oddities(text, source, log);
    let last = source.calls().last().filter(|_| source.is_sound())?;
    let rest = strip(&text[last.source().end..]).trim_start_matches([',', ' ', '\n']);
    lose(Rule::OnlyFirstRead, text, text.range_of(rest.strip_prefix(']').unwrap_or(rest)), &[], log);
    let read = |it: &crate::python::SourceCall| {
        let arguments = Text::rewritten(&source.arguments(it).json, text.source(it.source()));
        call(0, text.slice(it.name_source.clone()), arguments)
    };
    Some(source.calls().iter().map(read).collect())
}

fn strike_oddities(text: &Text, source: &Source, log: &mut Log) {
    if source.is_unknown() {
        log.strike(Rule::NotModelled, text.source(..));
    }
    for &at in source.positional.iter().filter(|_| source.is_sound()) {
        log.strike(Rule::ArgumentDropped, text.source(at..text.ceil_char_boundary(at + 1)));
    }
}
