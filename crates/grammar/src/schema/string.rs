//! Strings. A known `format` wins over `pattern`, which wins over the length bounds.

use super::Compiler;
use super::formats::Format;
use super::keywords::Keyword;
use super::node::{Count, Text};
use super::pieces::Piece;
use super::style::{GEMMA_QUOTE, Syntax};
use crate::builder::PART;
use crate::class::{CharClass, CharSet};
use crate::error::{Failure, Fault};
use crate::expr::ExprId;
use crate::fate::Departure;
use crate::origin::{Place, Role};
use crate::regex::automaton::{self, Flags, Parsed};
use crate::regex::{Regex, expanded};

/// XGrammar gives up on an automaton when one counted repetition would need more states than this.
const MOST_STATES: u64 = 100_000;

impl Compiler<'_, '_> {
    pub(super) fn string(&mut self, text: &Text, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        let Some(inside) = self.constrained(text, place, syntax)? else {
            return self.shared(Piece::String(syntax), place, Role::String);
        };
        if syntax == Syntax::Minimax {
            return Err(self.builder.refuse(place, "`minimax_m3_xml` takes no `pattern`, `format` or length bound"));
        }
        let parts = self.quoted(inside, syntax);
        Ok(self.builder.sequence(parts, place.with(Role::String)))
    }

    pub(super) fn quoted(&mut self, inside: ExprId, syntax: Syntax) -> Vec<ExprId> {
        if syntax.has_raw_strings() {
            return vec![inside];
        }
        let quote = self.mark(if syntax == Syntax::Gemma { GEMMA_QUOTE } else { "\"" });
        vec![quote, inside, quote]
    }

    /// Whether the string is any text up to the style's closing marker.
    pub(super) fn is_free(text: &Text) -> bool {
        text.pattern.is_none() && text.format.is_none() && text.length.is_free()
    }

    /// The characters of a string, unless it is a free one.
    pub(super) fn constrained(&mut self, text: &Text, place: Place, syntax: Syntax) -> Result<Option<ExprId>, Failure> {
        let format = text.format.and_then(Format::named);
        if text.format.is_some() && format.is_none() {
            self.depart(place, Keyword::Format, Departure::UnknownFormat);
        }
        if format.is_some() || text.pattern.is_some() {
            self.depart_length(text.length, place, Departure::LengthBesidePattern);
        }
        if let Some(format) = format {
            if text.pattern.is_some() {
                self.depart(place, Keyword::Pattern, Departure::PatternBesideFormat);
            }
            let place = self.builder.places.key(place, Keyword::Format.name());
            return self.shared(Piece::Format(format, syntax), place, Role::Format).map(Some);
        }
        if let Some(pattern) = text.pattern {
            let place = self.builder.places.key(place, Keyword::Pattern.name());
            return self.pattern(pattern, place, syntax).map(Some);
        }
        if syntax == Syntax::Gemma || !self.options.excludes.is_empty() {
            self.depart_length(text.length, place, Departure::LengthDropped);
            return Ok(None);
        }
        if text.format.is_some() && text.length.is_free() && syntax == Syntax::Cohere {
            // Cohere's style falls back on a JSON string here, quotes and all.
            return self.piece(Piece::String(Syntax::EmbeddedJson)).map(Some);
        }
        // An unknown format takes a raw string off the path that watches for the closing marker.
        let unwatched = text.format.is_some() && syntax.has_raw_strings() && syntax != Syntax::Minimax;
        Ok((unwatched || !text.length.is_free()).then(|| self.counted(text.length, place, syntax)))
    }

    fn counted(&mut self, length: Count, place: Place, syntax: Syntax) -> ExprId {
        let chars = if syntax.has_raw_strings() {
            self.depart_length(length, place, Departure::LengthCountsFraming);
            CharSet::all()
        } else {
            self.depart_length(length, place, Departure::LengthMasksEscapes);
            self.depart_length(length, place, Departure::LengthAllowsControls);
            CharSet::of("\"\\\r\n").complement()
        };
        let (keyword, role) = match length {
            Count { max: Some(_), .. } => (Keyword::MaxLength, Role::Length),
            Count { min: 1.., .. } => (Keyword::MinLength, Role::Length),
            _ => (Keyword::Format, Role::Format),
        };
        let char = self.builder.class(&chars, PART);
        let place = self.builder.places.key(place, keyword.name());
        self.builder.repeat(char, length.min, length.max, place.with(role))
    }

    fn depart_length(&mut self, length: Count, place: Place, departure: Departure) {
        if length.min > 0 {
            self.depart(place, Keyword::MinLength, departure);
        }
        if length.max.is_some() {
            self.depart(place, Keyword::MaxLength, departure);
        }
    }

    pub(super) fn format(&mut self, format: Format, syntax: Syntax) -> Result<ExprId, Failure> {
        match syntax {
            Syntax::Gemma => self.filtered(format.regex(true), Vec::new(), Place::ROOT),
            _ => Ok(format.regex(syntax.has_raw_strings()).write(self.builder)),
        }
    }

    /// The characters of a string or a key under the pattern at `place`.
    pub(super) fn pattern(&mut self, pattern: &str, place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        if !is_anchored(pattern) {
            self.depart_at(place, Departure::UnanchoredPattern);
        }
        let as_automaton = match syntax {
            Syntax::Json | Syntax::EmbeddedJson => self.json_automaton(pattern, place),
            _ => None,
        };
        let chars = match as_automaton {
            Some(regex) => regex.write_automaton(self.builder).map_err(|fault| self.builder.error(place, fault))?,
            None if syntax == Syntax::Gemma => {
                let parsed =
                    automaton::parse(pattern, Flags::default()).map_err(|fault| self.bad_pattern(fault, place))?;
                self.filtered(&parsed.regex, Vec::new(), place)?
            }
            None => {
                let mut regex = expanded::parse(pattern).map_err(|fault| self.bad_pattern(fault, place))?;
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

    /// The pattern less the characters that JSON escapes. XGrammar falls back on the other dialect, which removes
    /// nothing, if the pattern is not printable ASCII, does not parse, is too large, or is left matching nothing.
    fn json_automaton(&mut self, pattern: &str, place: Place) -> Option<Regex> {
        let printable = pattern.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let Parsed { mut regex, skipped_lookahead } =
            printable.then(|| automaton::parse(pattern, Flags::default()))?.ok()?;
        let masks_escapes = regex.drop_escaped();
        if !regex.matches_something() || (pattern.contains('{') && states(&regex).is_none()) {
            return None;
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

/// Whether searching for the pattern and matching all of it come to the same, as far as the ends of its branches show.
fn is_anchored(pattern: &str) -> bool {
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
    branches.into_iter().chain([&pattern[start..]]).all(|branch| {
        let (head, tail) = (branch.trim_start_matches("(?i)").trim_start_matches('('), branch.trim_end_matches(')'));
        let ends = ["$", ".*", ".+"].iter().any(|end| tail.strip_suffix(end).is_some_and(|rest| !rest.ends_with('\\')));
        ends && ["^", ".*", ".+"].iter().any(|start| head.starts_with(start))
    })
}
