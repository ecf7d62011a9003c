//! Hunyuan 3 and 4. Version 3 ends a name with a separator and passes over faults; version 4 refuses any.

mod stream;

use std::ops::Range;

pub(super) use stream::boxed;

use super::types::Kinds;
use super::{Arguments, CALL, KEY, PAIR, VALUE, lose_unpaired};
use crate::Rule;
use crate::classic::cut::{call, gaps, is_blank, lose, lose_between, message, stripped};
use crate::classic::search::Piece::{self, Is, Until};
use crate::classic::search::{first_hit, hits};
use crate::seam::{Call, Context, Log, Message, Text};

pub(super) const SECTION: [&str; 2] = ["<tool_calls>", "</tool_calls>"];
const SEP: &str = "<tool_sep>";
pub(super) const MARKERS: [&str; 9] =
    [SECTION[0], SECTION[1], CALL[0], CALL[1], SEP, KEY[0], KEY[1], VALUE[0], VALUE[1]];

/// Version 4 allows no space between a key and its value.
const TIGHT_PAIR: &[Piece] = &[Is(KEY[0]), Until("</arg_key><arg_value>"), Until(VALUE[1])];

fn read_call(cx: &Context, is_v4: bool, text: &Text, [name, body]: [Range<usize>; 2], log: &mut Log) -> Call {
    let name = stripped(&text.slice(name));
    let mut arguments = Arguments::of(cx, &name);
    let pairs: Vec<_> = hits(text, body.clone(), if is_v4 { TIGHT_PAIR } else { PAIR }).collect();
    for pair in &pairs {
        let (key, raw) = (text.slice(pair.part(0)), text.slice(pair.part(1)));
        arguments.add(&key, &raw, |parameters, key, raw| Kinds::of(is_v4, parameters, key).read(raw), log);
    }
    lose_unpaired(text, body, &pairs, VALUE[1], &MARKERS, log);
    call(0, name, arguments.json())
}

/// Version 3's calls. The last may lack its closer.
fn calls_3(cx: &Context, text: &Text, log: &mut Log) -> Vec<(Range<usize>, Call)> {
    let closed = hits(text, 0..text.len(), &[Is(CALL[0]), Until(SEP), Until(CALL[1])]);
    let mut blocks: Vec<_> = closed.map(|hit| (hit.all.clone(), [hit.part(0), hit.part(1)])).collect();
    let rest = text.rfind(CALL[1]).filter(|_| !blocks.is_empty()).unwrap_or(0);
    let open = first_hit(text, rest, &[Is(CALL[0]), Until(SEP)]);
    blocks.extend(open.map(|hit| (hit.all.start..text.len(), [hit.part(0), hit.all.end..text.len()])));
    blocks.into_iter().map(|(all, parts)| (all, read_call(cx, false, text, parts, log))).collect()
}

pub(super) fn whole_3(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let start = text.find(SECTION[0])?;
    let (blocks, calls): (Vec<_>, Vec<_>) = calls_3(cx, text, log).into_iter().unzip();
    lose_between(text, gaps(start..text.len(), blocks), CALL, &MARKERS, log);
    Some(message(text.slice(..start), calls))
}

pub(super) fn whole_4(cx: &Context, text: &Text, log: &mut Log) -> Option<Message> {
    let start = [SECTION[0], CALL[0]].iter().filter_map(|marker| text.find(marker)).min()?;
    let end = match text[start..].starts_with(CALL[0]) {
        true => text[start..].find(SECTION[1]).map_or(text.len(), |at| start + at),
        false => text.find(SECTION[1]).filter(|&end| end > start)?,
    };
    let is_even = |text: &str, tag: [&str; 2]| text.matches(tag[0]).count() == text.matches(tag[1]).count();
    let blocks: Vec<_> = hits(text, start..end, &[Is(CALL[0]), Until(CALL[1])]).collect();
    let mut parts = Vec::new();
    for block in &blocks {
        let inside = block.part(0);
        let split = text[inside.clone()].find(KEY[0]).map_or(inside.end, |at| inside.start + at);
        let unpaired = gaps(split..inside.end, hits(text, split..inside.end, TIGHT_PAIR).map(|pair| pair.all));
        let is_sound = [KEY, VALUE].into_iter().all(|tag| is_even(&text[split..inside.end], tag))
            && unpaired.into_iter().all(|gap| is_blank(&text[gap]))
            && !is_blank(&text[inside.start..split]);
        if !is_sound {
            log.strike(if blocks.len() > 1 { Rule::BadCallSpoilsAll } else { Rule::CallAsText }, text.source(inside));
            return None;
        }
        parts.push([inside.start..split, split..inside.end]);
    }
    let section = &text[start..end];
    (!blocks.is_empty() && is_even(section, CALL) && section.matches(CALL[0]).count() == blocks.len()).then_some(())?;
    lose_between(text, gaps(start..end, blocks.into_iter().map(|block| block.all)), CALL, &MARKERS, log);
    let after = if text[end..].contains(CALL[0]) { Rule::OnlyFirstRead } else { Rule::TextDropped };
    lose(after, text, end..text.len(), &MARKERS, log);
    Some(message(text.slice(..start), parts.into_iter().map(|parts| read_call(cx, true, text, parts, log))))
}
