//! Regular expressions. XGrammar has two dialects, which share a tree here.
//!
//! The [`expanded`] dialect is rewritten as EBNF, and serves a bare regex, the `regex` format and XML values. The
//! [`automaton`] dialect serves the `Regex` macro and most patterns of JSON strings. Both match the whole text.

pub(crate) mod automaton;
pub(crate) mod expanded;
pub(crate) mod filter;
mod nfa;

use std::convert::Infallible;

use crate::builder::{Builder, PART};
use crate::class::{CharClass, CharSet, push_utf8};
use crate::dialect::Dialect;
use crate::error::{Failure, Fault};
use crate::expr::{Expr, ExprId};
use crate::origin::{Place, Role};
use crate::quirk::Quirk;

#[derive(Clone, Debug)]
pub(crate) enum Regex {
    Chars(CharSet),
    Sequence(Vec<Regex>),
    Choice(Vec<Regex>),
    /// `counted` tells `x{0,1}` from `x?`, which XGrammar's automata build differently.
    Repeat {
        body: Box<Regex>,
        min: u32,
        max: Option<u32>,
        counted: bool,
    },
}

/// Compiles a bare regex, or the `pattern` of a `regex` format.
pub(crate) fn compile(builder: &mut Builder, pattern: &str, place: Place) -> Result<ExprId, Failure> {
    meet_spaces(builder, pattern, place);
    note_loose_classes(builder, pattern, place);
    let regex =
        expanded::parse(pattern, automaton::Flags::of(builder.dialect)).map_err(|fault| builder.error(place, fault))?;
    let body = regex.write(builder);
    Ok(builder.label(body, place.with(Role::Regex)))
}

/// Notes the quirks of `\s` and `\S`, which the parsers apply.
pub(crate) fn meet_spaces(builder: &mut Builder, pattern: &str, place: Place) {
    if pattern.contains(r"\S") {
        builder.meet(Quirk::BracketIsSpace, place);
    }
    if pattern.contains(r"\S") || pattern.contains(r"\s") {
        builder.meet(Quirk::AsciiSpace, place);
    }
}

/// Under [`Quirk::LooseUtf8`] it matters whether a class is written with `^`, which its set of characters does not always
/// show.
pub(crate) fn note_loose_classes(builder: &mut Builder, pattern: &str, place: Place) {
    let is_unclear = |class: &str| {
        let holds_complement = [r"\W", r"\S", r"\D"].iter().any(|escape| class.contains(escape));
        holds_complement && !matches!(class, r"\s\S" | r"\S\s" | r"\w\W" | r"\d\D")
    };
    if pattern.split('[').skip(1).filter_map(|rest| rest.split(']').next()).any(is_unclear) {
        builder.unchecked_before(Dialect::V0_2_8, r"a class that holds `\W`, `\S` or `\D`", place);
    }
}

impl Regex {
    /// Parses one of this crate's own patterns.
    pub(crate) fn fixed(pattern: &str) -> Regex {
        automaton::parse(pattern, automaton::Flags::default()).expect("built-in patterns are valid").regex
    }

    fn alternatives(mut branches: Vec<Vec<Regex>>) -> Regex {
        if branches.len() == 1 {
            Regex::Sequence(branches.remove(0))
        } else {
            Regex::Choice(branches.into_iter().map(Regex::Sequence).collect())
        }
    }

    /// Writes the regex's plain meaning, with no origin of its own.
    pub(crate) fn write(&self, builder: &mut Builder) -> ExprId {
        let Ok(written) = self.write_with::<Infallible>(builder, false, |part, builder| Ok(part.write(builder)));
        written
    }

    /// Writes what XGrammar's automaton for the regex matches: see [`CharClass::overlong`] and [`nfa`].
    pub(crate) fn write_automaton(&self, builder: &mut Builder) -> Result<ExprId, Fault> {
        if self.is_leaky() {
            return nfa::Nfa::new(self, false)?.write(builder);
        }
        self.write_with(builder, true, Regex::write_automaton)
    }

    fn write_with<E>(
        &self,
        builder: &mut Builder,
        overlong: bool,
        write_part: fn(&Regex, &mut Builder) -> Result<ExprId, E>,
    ) -> Result<ExprId, E> {
        let mut written = Vec::new();
        Ok(match self {
            Regex::Chars(set) if overlong => builder.push(Expr::Class(CharClass::of(set, true)), PART),
            Regex::Chars(set) => builder.class(set, PART),
            Regex::Sequence(parts) => {
                for run in parts.chunk_by(|left, right| left.only_char().and(right.only_char()).is_some()) {
                    let mut text = Vec::new();
                    run.iter().filter_map(Regex::only_char).for_each(|char| push_utf8(&mut text, char));
                    written.push(if text.is_empty() {
                        write_part(&run[0], builder)?
                    } else {
                        builder.literal(text, PART)
                    });
                }
                builder.join(written)
            }
            Regex::Choice(branches) => {
                for branch in branches {
                    written.push(write_part(branch, builder)?);
                }
                builder.either(written)
            }
            Regex::Repeat { body, min, max, .. } => {
                let body = write_part(body, builder)?;
                builder.repeat(body, *min, *max, PART)
            }
        })
    }

    /// The one text that a plain run of characters matches.
    pub(crate) fn literal(&self) -> Option<String> {
        let Regex::Sequence(parts) = self else { return None };
        parts.iter().map(|part| char::from_u32(part.only_char()?)).collect()
    }

    fn only_char(&self) -> Option<u32> {
        if let Regex::Chars(set) = self { set.only() } else { None }
    }

    /// Removes the characters that JSON would have to escape, and says whether there were any.
    pub(crate) fn drop_escaped(&mut self) -> bool {
        self.drop_escaped_within(u32::MAX)
    }

    /// As [`Regex::drop_escaped`], but spares the repetitions that XGrammar does not copy out.
    pub(crate) fn drop_escaped_in_copies(&mut self) -> bool {
        self.drop_escaped_within(nfa::MOST_COPIES)
    }

    fn drop_escaped_within(&mut self, most: u32) -> bool {
        match self {
            Regex::Chars(set) => {
                let escaped = [(0, 0x1f), (0x22, 0x22), (0x5c, 0x5c)];
                let meets =
                    |&(first, last): &(u32, u32)| escaped.iter().any(|&(low, high)| first <= high && last >= low);
                let found = set.ranges().iter().any(meets);
                if found {
                    *set = set.without(&CharSet::new(escaped.to_vec()));
                }
                found
            }
            Regex::Sequence(parts) | Regex::Choice(parts) => {
                parts.iter_mut().map(|part| part.drop_escaped_within(most)).filter(|&found| found).count() > 0
            }
            Regex::Repeat { body, min, max, .. } => max.unwrap_or(*min) <= most && body.drop_escaped_within(most),
        }
    }

    pub(crate) fn matches_something(&self) -> bool {
        match self {
            Regex::Chars(set) => !set.ranges().is_empty(),
            Regex::Sequence(parts) => parts.iter().all(Regex::matches_something),
            Regex::Choice(branches) => branches.iter().any(Regex::matches_something),
            Regex::Repeat { body, min, .. } => *min == 0 || body.matches_something(),
        }
    }
}

/// ECMAScript's `\s`, in order.
const SPACES: &[(char, char)] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];

/// The characters of `\d`, `\w` or `\s`, or for a capital letter, all the others.
fn shorthand(letter: char, spaces: &[(char, char)]) -> Option<CharSet> {
    let ranges: &[(char, char)] = match letter.to_ascii_lowercase() {
        'd' => &[('0', '9')],
        'w' => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
        's' => spaces,
        _ => return None,
    };
    let set = CharSet::new(ranges.iter().map(|&(first, last)| (first.into(), last.into())).collect());
    Some(if letter.is_ascii_uppercase() { set.complement() } else { set })
}

/// Why neither dialect takes an escape, if it is one of those.
fn unsupported_escape(letter: char) -> Option<String> {
    let feature = match letter {
        '1'..='9' | 'k' => "backreferences",
        'p' | 'P' => "Unicode properties",
        'b' | 'B' => "word boundaries",
        _ => return None,
    };
    Some(format!("{feature} (`\\{letter}`) are not supported"))
}
