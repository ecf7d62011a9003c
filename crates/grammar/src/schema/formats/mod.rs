//! The values of `format` that XGrammar knows: each is its RFC's syntax, less XGrammar's named departures from it.
//!
//! A syntax is a list of rules. A rule is a regex in which `<name>` stands for the text of another rule.

mod departures;
mod standard;

use std::sync::OnceLock;

use self::departures::{DEPARTURES, UNESCAPED_FORMATS};
use self::standard::{FORMATS, IN_JSON, RULES};
use crate::regex::Regex;

type Rule = (&'static str, &'static str);

/// An entry of [`FORMATS`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Format(usize);

/// How a format's quotes, backslashes and control characters are written.
#[derive(Clone, Copy)]
pub(super) enum Escaping {
    None,
    Json,
    /// See [`Quirk::UnescapedFormats`](crate::quirk::Quirk::UnescapedFormats).
    Mixed,
}

impl Format {
    pub(super) fn named(name: &str) -> Option<Format> {
        FORMATS.iter().position(|&format| format == name).map(Format)
    }

    /// Whether the format can hold a character that JSON escapes.
    pub(super) fn needs_escapes(self) -> bool {
        matches!(FORMATS[self.0], "email" | "json-pointer" | "relative-json-pointer")
    }

    pub(super) fn regex(self, escaping: Escaping) -> &'static Regex {
        static PARSED: [[OnceLock<Regex>; 3]; FORMATS.len()] =
            [const { [const { OnceLock::new() }; 3] }; FORMATS.len()];
        PARSED[self.0][escaping as usize].get_or_init(|| {
            let escapes = match escaping {
                Escaping::None => &[],
                Escaping::Json => IN_JSON,
                Escaping::Mixed => UNESCAPED_FORMATS,
            };
            let changes = DEPARTURES.iter().map(|departure| departure.rule).chain(escapes.iter().copied());
            Regex::fixed(&expand(FORMATS[self.0], &Vec::from_iter(changes)))
        })
    }
}

/// The regex of a rule, where `changes` take the place of the standard rules of the same names.
fn expand(name: &str, changes: &[Rule]) -> String {
    let (_, body) = changes.iter().chain(RULES).find(|rule| rule.0 == name).expect("every rule is defined");
    let mut parts = body.split('<');
    let first = parts.next().unwrap_or_default().to_owned();
    parts
        .filter_map(|part| part.split_once('>'))
        .fold(first, |regex, (name, text)| regex + &expand(name, changes) + text)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The offsets at which a match that starts at one of `starts` can end.
    fn ends(regex: &Regex, text: &[char], starts: BTreeSet<usize>) -> BTreeSet<usize> {
        match regex {
            Regex::Chars(set) => {
                let holds = |&char: &char| set.ranges().iter().any(|&(low, high)| (low..=high).contains(&char.into()));
                starts.into_iter().filter(|&at| text.get(at).is_some_and(holds)).map(|at| at + 1).collect()
            }
            Regex::Sequence(parts) => parts.iter().fold(starts, |at, part| ends(part, text, at)),
            Regex::Choice(branches) => branches.iter().flat_map(|branch| ends(branch, text, starts.clone())).collect(),
            Regex::Repeat { body, min, max, .. } => {
                let rounds = std::iter::successors(Some(starts), |at| Some(ends(body, text, at.clone())));
                rounds.take(1 + max.map_or(text.len() + 1, |max| max as usize)).skip(*min as usize).flatten().collect()
            }
        }
    }

    fn matches(regex: &Regex, text: &str) -> bool {
        let text = Vec::from_iter(text.chars());
        ends(regex, &text, [0].into()).contains(&text.len())
    }

    #[test]
    fn each_departure_alone_turns_the_standard_verdict_on_its_example() {
        for departure in DEPARTURES {
            let (format, text) = departure.example;
            let verdict = |changes: &[Rule]| matches(&Regex::fixed(&expand(format, changes)), text);
            assert_ne!(verdict(&[]), verdict(&[departure.rule]), "{}", departure.name);
            let ours = Format::named(format).unwrap().regex(Escaping::None);
            assert_ne!(verdict(&[]), matches(ours, text), "{}", departure.name);
        }
    }

    #[test]
    fn the_manual_lists_each_departure() {
        let manual = include_str!("../../../../../docs/fidelity.md");
        for departure in DEPARTURES {
            assert!(manual.contains(&format!("| `{}` |", departure.name)), "{}", departure.name);
        }
    }
}
