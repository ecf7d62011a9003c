//! Character classes as small byte automata.

use std::ops::RangeInclusive;

use maskscope_grammar::{CharClass, Dialect};

use crate::ByteSet;

/// Reads one character of a class. State 0 is the character's start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decoder {
    states: Vec<DecoderState>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DecoderState {
    /// Every byte that is read here.
    pub(crate) first: ByteSet,
    /// The bytes that complete the character.
    pub(crate) last: ByteSet,
    /// The other bytes, grouped by the state they lead to.
    pub(crate) more: Vec<(ByteSet, u32)>,
}

type Spelling<'a> = &'a [RangeInclusive<u8>];

impl Decoder {
    pub(crate) fn new(class: &CharClass, dialect: Dialect) -> Self {
        let spellings = class.spellings_in(dialect);
        // A state is the set of spellings' tails that are still possible.
        let mut tails: Vec<Vec<Spelling>> = vec![spellings.iter().map(Vec::as_slice).collect()];
        let mut states = Vec::new();
        while let Some(current) = tails.get(states.len()).cloned() {
            let heads = |keep: fn(usize) -> bool| {
                let kept = current.iter().filter(|tail| keep(tail.len()));
                kept.fold(ByteSet::default(), |set, tail| set | ByteSet::range(&tail[0]))
            };
            let (last, mut open) = (heads(|len| len == 1), heads(|len| len > 1));
            let mut state = DecoderState { first: last | open, last, more: Vec::new() };
            while let Some(byte) = open.iter().next() {
                let (mut alike, mut next) = (open, Vec::new());
                for tail in current.iter().filter(|tail| tail.len() > 1) {
                    let head = ByteSet::range(&tail[0]);
                    alike = alike & if head.contains(byte) { head } else { !head };
                    next.extend(head.contains(byte).then(|| &tail[1..]));
                }
                let target = tails.iter().position(|known| *known == next).unwrap_or_else(|| {
                    tails.push(next);
                    tails.len() - 1
                });
                state.more.push((alike, target as u32));
                open = open & !alike;
            }
            states.push(state);
        }
        Self { states }
    }

    /// Roughly the memory in use.
    pub(crate) fn bytes_used(&self) -> usize {
        self.states.iter().map(|state| size_of_val(state) + size_of_val(&state.more[..])).sum()
    }

    #[inline]
    pub(crate) fn state(&self, at: u32) -> &DecoderState {
        &self.states[at as usize]
    }

    /// Reads a byte. Gives the bytes that act alike, and the next state, which is 0 once the character is whole.
    #[inline]
    pub(crate) fn read(&self, at: u32, byte: u8) -> Option<(&ByteSet, u32)> {
        let state = self.state(at);
        if state.last.contains(byte) {
            return Some((&state.last, 0));
        }
        state.more.iter().find(|(bytes, _)| bytes.contains(byte)).map(|(bytes, next)| (bytes, *next))
    }
}
