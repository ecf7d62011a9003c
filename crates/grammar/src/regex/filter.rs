//! A regex less the texts that hold an excluded string or equal a reserved word.
//!
//! The result is the product of the regex's position automaton and a watcher. The watcher's state is the longest
//! suffix of the text that begins an excluded string, and the text itself while it begins a reserved word.

use rustc_hash::FxHashMap;

use super::Regex;
use super::nfa::{Edge, Nfa};
use crate::builder::{Builder, EMPTY, PART};
use crate::class::{CharClass, CharSet};
use crate::error::Failure;
use crate::expr::{Expr, ExprId, MachineState};
use crate::origin::Place;

#[derive(Default)]
pub(crate) struct Filter<'a> {
    pub(crate) excludes: Vec<&'a str>,
    pub(crate) reserved: Vec<String>,
    /// Whether characters take overlong spellings once the text has left every reserved word.
    pub(crate) overlong: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Watch {
    suffix: String,
    prefix: Option<String>,
}

impl Filter<'_> {
    pub(crate) fn write(&self, regex: &Regex, builder: &mut Builder, place: Place) -> Result<ExprId, Failure> {
        let nfa = Nfa::new(regex, true).map_err(|fault| builder.error(place, fault))?;
        let start = (0, Watch { suffix: String::new(), prefix: (!self.reserved.is_empty()).then(String::new) });
        let mut ids = FxHashMap::from_iter([(start.clone(), 0)]);
        let mut found = vec![start];
        let mut classes = FxHashMap::default();
        let mut states = Vec::new();
        while let Some((at, watch)) = found.get(states.len()).cloned() {
            builder.spend(1 + (self.excludes.len() + self.reserved.len() + watch.suffix.len()) / 8, place)?;
            let mut calls = Vec::new();
            for &(edge, target) in &nfa.edges[at] {
                let moves = match edge {
                    Edge::Read(Regex::Chars(set)) => self.split(set, &watch),
                    _ => vec![(None, watch.clone())],
                };
                for (part, next) in moves {
                    let class = part.map(|part| CharClass::of(&part, self.overlong && watch.prefix.is_none()));
                    let read = class.map_or(EMPTY, |class| {
                        *classes.entry(class).or_insert_with_key(|class| builder.push(Expr::Class(class.clone()), PART))
                    });
                    let id = *ids.entry((target, next)).or_insert_with_key(|key| {
                        found.push(key.clone());
                        found.len() as u32 - 1
                    });
                    calls.push((read, id));
                }
            }
            let accepting = at == 1 && !watch.prefix.is_some_and(|text| self.reserved.contains(&text));
            states.push(MachineState { accepting, bytes: Vec::new(), calls });
        }
        Ok(builder.machine(states, PART))
    }

    /// Divides a set by what the watcher makes of its characters, leaving out those that complete an excluded string.
    fn split(&self, set: &CharSet, watch: &Watch) -> Vec<(Option<CharSet>, Watch)> {
        let in_excludes = suffixes(&watch.suffix)
            .flat_map(|suffix| self.excludes.iter().filter_map(move |exclude| exclude.strip_prefix(suffix)));
        let in_reserved = self.reserved.iter().filter_map(|word| word.strip_prefix(watch.prefix.as_deref()?));
        let mut notable: Vec<_> = in_excludes.chain(in_reserved).filter_map(|rest| rest.chars().next()).collect();
        notable.sort_unstable();
        notable.dedup();
        let others = set.without(&CharSet::of(&String::from_iter(&notable)));
        let singles = notable.into_iter().filter(|&char| set.contains(char.into()));
        let singles = singles.filter_map(|char| Some((Some(CharSet::one(char.into())), self.step(watch, char)?)));
        let idle = Watch { suffix: String::new(), prefix: None };
        singles.chain((!others.ranges().is_empty()).then_some((Some(others), idle))).collect()
    }

    fn step(&self, watch: &Watch, char: char) -> Option<Watch> {
        let text = format!("{}{char}", watch.suffix);
        if self.excludes.iter().any(|exclude| text.ends_with(exclude)) {
            return None;
        }
        let suffix = suffixes(&text).find(|suffix| self.excludes.iter().any(|exclude| exclude.starts_with(suffix)));
        let prefix = watch.prefix.as_ref().map(|prefix| format!("{prefix}{char}"));
        let prefix = prefix.filter(|prefix| self.reserved.iter().any(|word| word.starts_with(prefix)));
        Some(Watch { suffix: suffix.unwrap_or_default().to_owned(), prefix })
    }
}

/// Longest first, ending with the empty one.
fn suffixes(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().map(|(start, _)| &text[start..]).chain([""])
}
