//! `pattern`, and the keys of `patternProperties`.

use super::Compiler;
use super::formats::Format;
use super::keywords::Keyword;
use super::node::Text;
use super::style::Syntax;
use crate::class::{CharClass, CharSet};
use crate::error::{Failure, Fault};
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::quirk::Quirk;
use crate::regex::automaton::{self, Flags, Parsed};
use crate::regex::{self, Regex, expanded};

/// XGrammar gives up on an automaton when one counted repetition would need more states than this.
const MOST_STATES: u64 = 100_000;

impl Compiler<'_, '_> {
    /// The characters of a string or a key under the pattern at `place`.
    pub(super) fn pattern(&mut self, pattern: &str, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        if !is_anchored(pattern) {
            self.depart_at(place, Departure::UnanchoredPattern);
        }
        regex::meet_spaces(self.builder, pattern, place);
        let flags = Flags::of(self.builder.dialect);
        let as_automaton = match syntax {
            Syntax::Json | Syntax::EmbeddedJson => self.json_automaton(pattern, flags, place),
            _ => None,
        };
        let chars = match as_automaton {
            Some(regex) => regex.write_automaton(self.builder).map_err(|fault| self.builder.error(place, fault))?,
            None if syntax == Syntax::Gemma => {
                let parsed = automaton::parse(pattern, flags).map_err(|fault| self.bad_pattern(fault, place))?;
                self.filtered(&parsed.regex, Vec::new(), place)?
            }
            None => {
                let mut regex = expanded::parse(pattern, flags).map_err(|fault| self.bad_pattern(fault, place))?;
                regex::note_loose_classes(self.builder, pattern, place);
                let chars = regex.write(self.builder);
                if !syntax.has_raw_strings() && regex.drop_escaped() {
                    self.depart_at(place, Departure::PatternUnescaped);
                }
                if syntax.has_raw_strings() && takes_marker(&regex, false) {
                    self.depart_at(place, Departure::PatternTakesMarker);
                }
                chars
            }
        };
        Ok(self.builder.label(chars, place.with(Role::Pattern)))
    }

    /// The string under [`Quirk::BareAlternation`], where that applies.
    pub(super) fn split_string(
        &mut self,
        text: &Text,
        place: Place,
        syntax: Syntax,
    ) -> Result<Option<ExprId>, Failure> {
        let is_json = matches!(syntax, Syntax::Json | Syntax::EmbeddedJson);
        let pattern = text.pattern.filter(|pattern| is_json && pattern.contains('|'));
        let branches =
            pattern.filter(|_| text.format.and_then(Format::named).is_none()).map(branches).unwrap_or_default();
        if branches.len() < 2 || !self.meet(Quirk::BareAlternation, place, Keyword::Pattern) {
            return Ok(None);
        }
        self.depart_length(text.length, place, Departure::LengthBesidePattern);
        self.depart(place, Keyword::Pattern, Departure::PatternUnescaped);
        let (keyword, quote) = (self.builder.places.key(place, Keyword::Pattern.name()), self.mark("\""));
        let mut written = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            let (open, close) = ((index == 0).then_some(quote), (index + 1 == branches.len()).then_some(quote));
            let parts = [open, Some(self.pattern(branch, keyword, syntax)?), close];
            written.push(self.builder.join(parts.into_iter().flatten().collect()));
        }
        Ok(Some(self.builder.choice(written, place.with(Role::String))))
    }

    /// The pattern less the characters that JSON escapes. XGrammar falls back on the other dialect, which removes
    /// nothing, if the pattern is not printable ASCII, does not parse, is too large, or is left matching nothing.
    fn json_automaton(&mut self, pattern: &str, flags: Flags, place: Place) -> Option<Regex> {
        let printable = pattern.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let Parsed { mut regex, skipped_lookahead } = printable.then(|| automaton::parse(pattern, flags))?.ok()?;
        let masks_escapes = regex.drop_escaped_in_copies();
        let in_long_repeat = pattern.contains('{') && regex.clone().drop_escaped();
        let leaks_escapes = in_long_repeat && self.builder.meet(Quirk::RawLongRepeats, place);
        let masks_escapes = (in_long_repeat && !leaks_escapes && regex.drop_escaped()) || masks_escapes;
        if !regex.matches_something() || (pattern.contains('{') && states(&regex).is_none()) {
            return None;
        }
        if masks_escapes || leaks_escapes || skipped_lookahead || regex.leaks() {
            self.builder.meet(Quirk::RawPatterns, place);
        }
        if flags.dialect.has(Quirk::RawPatterns) {
            return None;
        }
        if leaks_escapes {
            self.depart_at(place, Departure::PatternUnescaped);
        }
        if masks_escapes {
            self.depart_at(place, Departure::PatternMasksEscapes);
        }
        if regex.leaks() {
            self.depart_at(place, Departure::OptionalGroup);
        }
        if skipped_lookahead {
            self.depart_at(place, Departure::Lookahead);
        }
        Some(regex)
    }

    fn bad_pattern(&self, fault: Fault, place: Place) -> Failure {
        self.builder.error(place, Fault { message: format!("in `pattern`, {}", fault.message), ..fault })
    }
}

/// Whether the regex has a `.`, or repeats a class that holds the signs of a closing marker.
fn takes_marker(regex: &Regex, is_repeated: bool) -> bool {
    match regex {
        Regex::Chars(set) => {
            let wanted = if is_repeated { CharSet::of("</>") } else { CharSet::all() };
            wanted.without(set).ranges().is_empty()
        }
        Regex::Sequence(parts) | Regex::Choice(parts) => parts.iter().any(|part| takes_marker(part, is_repeated)),
        Regex::Repeat { body, max, .. } => takes_marker(body, is_repeated || max.is_none_or(|max| max > 1)),
    }
}

/// How many states XGrammar expects the regex to need, unless that is too many.
fn states(regex: &Regex) -> Option<u64> {
    let sum = |parts: &[Regex]| parts.iter().map(states).sum::<Option<u64>>();
    match regex {
        Regex::Chars(set) if set.ranges().last().is_none_or(|&(_, last)| last < 0x80) => Some(2),
        Regex::Chars(set) => {
            Some(2 + CharClass::of(set, true).spellings().iter().map(|bytes| bytes.len() as u64 - 1).sum::<u64>())
        }
        Regex::Sequence(parts) => sum(parts),
        Regex::Choice(branches) => Some(sum(branches)? + 1),
        Regex::Repeat { body, min, max, .. } => match max.unwrap_or(*min) {
            0 | 1 => Some(states(body)? + 1),
            count => Some(states(body)? * u64::from(count)).filter(|&states| states <= MOST_STATES),
        },
    }
}

/// The pattern's alternatives that stand in no group.
pub(super) fn branches(pattern: &str) -> Vec<&str> {
    let (mut branches, mut start, mut depth, mut in_class, mut escaped) = (Vec::new(), 0, 0_usize, false, false);
    for (at, byte) in pattern.bytes().enumerate() {
        match byte {
            _ if std::mem::take(&mut escaped) => {}
            b'\\' => escaped = true,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'(' if !in_class => depth += 1,
            b')' if !in_class => depth = depth.saturating_sub(1),
            b'|' if !in_class && depth == 0 => branches.push(&pattern[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    branches.push(&pattern[start..]);
    branches
}

/// Whether searching for the pattern and matching all of it come to the same, as far as the ends of its branches show.
fn is_anchored(pattern: &str) -> bool {
    branches(pattern).into_iter().all(|branch| {
        let (head, tail) = (branch.trim_start_matches("(?i)").trim_start_matches('('), branch.trim_end_matches(')'));
        let ends = ["$", ".*", ".+"].iter().any(|end| tail.strip_suffix(end).is_some_and(|rest| !rest.ends_with('\\')));
        ends && ["^", ".*", ".+"].iter().any(|start| head.starts_with(start))
    })
}
