//! Muse's calls: `<atem:invoke name="f">`, and in it an `<atem:parameter name="key">` for each argument.

use std::ops::Range;

use serde_json::Value as Schema;

use super::{Member, Reading, stripped};
use crate::{Rule, python, typing};

/// How an element starts and ends.
type Tags = (&'static str, &'static str);

pub(in crate::machine) const INVOKE: Tags = ("<atem:invoke", "</atem:invoke>");
const PARAMETER: Tags = ("<atem:parameter", "</atem:parameter>");

pub(in crate::machine) struct Element {
    pub(in crate::machine) whole: Range<usize>,
    pub(in crate::machine) name: Range<usize>,
    inside: Range<usize>,
}

/// `body` is a whole call.
pub(super) fn read(body: &str, parameters: &Schema) -> Reading {
    let mut reading = Reading::default();
    let Some(Element { inside: Range { start: mut at, end }, .. }) = element(body, 0, INVOKE) else { return reading };
    loop {
        let next = element(&body[..end], at, PARAMETER);
        let gap = stripped(body, at..next.as_ref().map_or(end, |next| next.whole.start));
        if !gap.is_empty() {
            let rule =
                if body[gap.clone()].contains(PARAMETER.1) { Rule::CloserInValue } else { Rule::ArgumentDropped };
            reading.faults.push((rule, gap));
        }
        let Some(Element { whole, name, inside }) = next else { return reading };
        let (key, text) = (&body[name.clone()], &body[inside.clone()]);
        let mut member = Member::text(body, name, inside);
        if let Ok(decoded) = python::loads(text) {
            member.value = typing::choose(text, typing::allowed_for(key, parameters).as_ref(), decoded);
            member.meant = Some(member.value.clone());
        }
        reading.insert(key, member);
        at = whole.end;
    }
}

/// The first complete element at or after `from` that has a name.
pub(in crate::machine) fn element(text: &str, from: usize, (opener, closer): Tags) -> Option<Element> {
    const NAME: &str = "name=\"";
    let is_in_word = |it: char| it.is_alphanumeric() || it == '_';
    let head = |start: usize| {
        let after = start + opener.len();
        let attributes = text[after..].split(['<', '>']).next().filter(|it| !it.starts_with(is_in_word))?;
        attributes.match_indices(NAME).filter(|(at, _)| !text[..after + at].ends_with(is_in_word)).find_map(
            |(at, _)| {
                let name = after + at + NAME.len();
                let name = name..name + text[name..].find('"').filter(|&length| length > 0)?;
                let end = name.end + text[name.end..].find(['<', '>'])?;
                text[end..].starts_with('>').then_some((start, name, end + 1))
            },
        )
    };
    let (start, name, inside) = text[from..].match_indices(opener).find_map(|(at, _)| head(from + at))?;
    let end = inside + text[inside..].find(closer)?;
    Some(Element { whole: start..end + closer.len(), name, inside: inside..end })
}
