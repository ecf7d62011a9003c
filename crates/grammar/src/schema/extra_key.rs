//! The keys that `additionalProperties` admits.

use std::sync::LazyLock;

use super::Compiler;
use super::constant::escape;
use super::node::Property;
use super::pieces::{IDENTIFIER, JSON_TEXT, Piece};
use super::style::{Style, Syntax};
use crate::builder::PART;
use crate::class::CharSet;
use crate::error::Failure;
use crate::expr::{ExprId, MachineState};
use crate::fate::Departure;
use crate::origin::Place;
use crate::quirk::Quirk;
use crate::regex::Regex;
use crate::regex::filter::Filter;

static COHERE_KEY: LazyLock<Regex> = LazyLock::new(|| Regex::fixed(r#"([^\0"&<>]|&(amp|lt|gt|quot);)+"#));

#[derive(Default)]
struct TrieNode {
    children: Vec<(u8, u32)>,
    declared: bool,
}

impl Compiler<'_, '_> {
    /// A key other than the `declared` ones, with its quotes. The flat XML styles take any identifier.
    pub(super) fn extra_key(&mut self, declared: &[Property], place: Place, syntax: Syntax) -> Result<ExprId, Failure> {
        let names = declared.iter().map(|property| property.name);
        if matches!(syntax, Syntax::Arguments | Syntax::Gemma) {
            self.depart_at(place, Departure::ExtraKeyNames);
        }
        match syntax {
            Syntax::Cohere => {
                let reserved = names.map(|name| Style::Cohere.escape_key(name)).collect();
                Filter { reserved, overlong: true, ..Filter::default() }.write(&COHERE_KEY, self.builder, place)
            }
            Syntax::Arguments => self.piece(Piece::Identifier),
            Syntax::Gemma => self.filtered(&IDENTIFIER, names.map(str::to_owned).collect(), place),
            _ if declared.is_empty() => self.piece(Piece::String(syntax)),
            _ if self.options.excludes.is_empty() => self.unlisted_key(names, place),
            _ => {
                let text = self.filtered(&JSON_TEXT, names.map(|name| escape(name).into_owned()).collect(), place)?;
                let parts = self.quoted(text, syntax);
                Ok(self.builder.join(parts))
            }
        }
    }

    /// A JSON string that follows a trie of the names until it leaves it, and may not close on a whole name.
    ///
    /// XGrammar's trie holds the names' unescaped bytes, but it leaves the trie by any *character* whose number is not
    /// such a byte. So only a name of plain ASCII is kept out, and only when it is written with no escape.
    fn unlisted_key<'n>(&mut self, names: impl Iterator<Item = &'n str>, place: Place) -> Result<ExprId, Failure> {
        let mut trie = vec![TrieNode::default()];
        for name in names {
            self.builder.spend(name.len(), place)?;
            if !name.is_ascii() && self.builder.meet(Quirk::AsciiKeys, place) {
                return Err(self.builder.refuse(place, Quirk::AsciiKeys.effect()));
            }
            let mut at = 0;
            for byte in name.bytes() {
                let fresh = trie.len() as u32;
                let child = trie[at].children.iter().find(|edge| edge.0 == byte).map_or(fresh, |edge| edge.1);
                if child == fresh {
                    trie[at].children.push((byte, fresh));
                    trie.push(TrieNode::default());
                }
                at = child as usize;
            }
            trie[at].declared = true;
        }
        let (quote, escape, text) = (self.mark("\""), self.piece(Piece::Escape)?, self.piece(Piece::JsonText)?);
        let wide = self.builder.negated_class(&CharSet::new(vec![(0, 0x7f)]));
        let (off_trie, closed) = (trie.len() as u32, trie.len() as u32 + 1);
        let mut states = Vec::with_capacity(trie.len() + 2);
        for mut node in trie {
            node.children.sort_unstable();
            let (ascii, high) = node.children.split_at(node.children.partition_point(|edge| edge.0.is_ascii()));
            let mut calls = vec![(escape, off_trie), (wide, off_trie), (quote, closed)];
            calls.truncate(if node.declared { 2 } else { 3 });
            if !high.is_empty() {
                let listed = high.iter().map(|&(byte, _)| (byte.into(), byte.into())).chain([(0, 0x7f)]);
                calls[1].0 = self.builder.class(&CharSet::new(listed.collect()).complement(), PART);
                calls.extend(high.iter().map(|&(byte, child)| (self.builder.literal([byte], PART), child)));
            }
            states.push(MachineState { accepting: false, bytes: ascii_edges(ascii, off_trie), calls });
        }
        let tail = self.builder.sequence([text, quote], PART);
        states.push(MachineState { calls: vec![(tail, closed)], ..MachineState::default() });
        states.push(MachineState { accepting: true, ..MachineState::default() });
        let machine = self.builder.machine(states, PART);
        Ok(self.builder.sequence([quote, machine], PART))
    }
}

/// The sorted `children`, and an edge to `otherwise` for the rest of the ASCII that needs no escape.
fn ascii_edges(children: &[(u8, u32)], otherwise: u32) -> Vec<(std::ops::RangeInclusive<u8>, u32)> {
    let mut edges = Vec::with_capacity(2 * children.len() + 3);
    edges.extend(children.iter().map(|&(byte, child)| (byte..=byte, child)));
    for (mut first, last) in [(0x20, 0x21), (0x23, 0x5b), (0x5d, 0x7f)] {
        let taken = children.iter().map(|edge| edge.0).filter(move |byte| (first..=last).contains(byte));
        for stop in taken.chain([last + 1]) {
            edges.extend((first < stop).then(|| (first..=stop - 1, otherwise)));
            first = stop + 1;
        }
    }
    edges
}
