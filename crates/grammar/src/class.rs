//! Sets of characters, and their UTF-8.

use std::ops::RangeInclusive;

pub(crate) const LAST_CHAR: u32 = 0x10_ffff;

/// A set of characters, as the byte strings that spell them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CharClass {
    pub negated: bool,
    /// Code points. Surrogates count as characters, and are spelled as any other.
    pub ranges: Box<[RangeInclusive<u32>]>,
    /// Whether a run of characters that crosses into three or four bytes also takes the overlong forms of that length.
    /// XGrammar's automata for JSON Schema patterns do.
    pub overlong: bool,
}

impl CharClass {
    pub(crate) fn of(set: &CharSet, overlong: bool) -> Self {
        let negated = set.0.last().is_some_and(|&(_, last)| last == LAST_CHAR);
        let listed = if negated { &set.complement() } else { set };
        Self { negated, ranges: listed.0.iter().map(|&(first, last)| first..=last).collect(), overlong }
    }

    /// A class that is not negated, even if it reaches the last character.
    pub(crate) fn listing(set: &CharSet) -> Self {
        Self { negated: false, ranges: set.0.iter().map(|&(first, last)| first..=last).collect(), overlong: false }
    }

    pub(crate) fn set(&self) -> CharSet {
        let listed = CharSet::new(self.ranges.iter().map(|range| (*range.start(), *range.end())).collect());
        if self.negated { listed.complement() } else { listed }
    }
}

/// Splits a run of values, each written with `tail` continuation bytes, until its bytes vary independently.
pub(crate) fn spell_run(first: u32, last: u32, tail: u32, spellings: &mut Vec<Vec<RangeInclusive<u8>>>) {
    for low_bits in (1..=tail).map(|bytes| (1 << (6 * bytes)) - 1) {
        let spans_blocks = first & !low_bits != last & !low_bits;
        let cut = match (first & low_bits == 0, last & low_bits == low_bits) {
            (false, _) if spans_blocks => first | low_bits,
            (_, false) if spans_blocks => (last & !low_bits) - 1,
            _ => continue,
        };
        spell_run(first, cut, tail, spellings);
        return spell_run(cut + 1, last, tail, spellings);
    }
    spellings.push(encode(first, tail).zip(encode(last, tail)).map(|(low, high)| low..=high).collect());
}

fn encode(value: u32, tail: u32) -> impl Iterator<Item = u8> {
    let lead = [0, 0xc0, 0xe0, 0xf0][tail as usize] | (value >> (6 * tail)) as u8;
    std::iter::once(lead).chain((0..tail).rev().map(move |index| 0x80 | ((value >> (6 * index)) as u8 & 0x3f)))
}

/// Appends a code point as UTF-8 would, even a surrogate.
pub(crate) fn push_utf8(bytes: &mut Vec<u8>, value: u32) {
    let tail = [0x80, 0x800, 0x1_0000].iter().filter(|&&start| value >= start).count();
    bytes.extend(encode(value, tail as u32));
}

/// Code points, as sorted runs with gaps between them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct CharSet(Vec<(u32, u32)>);

impl CharSet {
    pub(crate) fn new(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, run| {
            let touches = next.0 <= run.1.saturating_add(1);
            if touches {
                run.1 = run.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }

    pub(crate) fn all() -> Self {
        Self(vec![(0, LAST_CHAR)])
    }

    pub(crate) fn one(value: u32) -> Self {
        Self(vec![(value, value)])
    }

    pub(crate) fn of(chars: &str) -> Self {
        Self::new(chars.chars().map(|char| (char.into(), char.into())).collect())
    }

    /// What JSON allows in a string without an escape.
    pub(crate) fn unescaped() -> Self {
        Self(vec![(0x20, 0x21), (0x23, 0x5b), (0x5d, LAST_CHAR)])
    }

    pub(crate) fn ranges(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub(crate) fn only(&self) -> Option<u32> {
        match self.0[..] {
            [(first, last)] if first == last => Some(first),
            _ => None,
        }
    }

    pub(crate) fn contains(&self, value: u32) -> bool {
        self.0.iter().any(|&(first, last)| (first..=last).contains(&value))
    }

    pub(crate) fn complement(&self) -> Self {
        let starts = std::iter::once(0).chain(self.0.iter().map(|&(_, last)| last.saturating_add(1)));
        let ends = self.0.iter().map(|&(first, _)| first.min(LAST_CHAR + 1)).chain([LAST_CHAR + 1]);
        Self(starts.zip(ends).filter(|(start, end)| start < end).map(|(start, end)| (start, end - 1)).collect())
    }

    pub(crate) fn without(&self, other: &CharSet) -> Self {
        Self::new([&self.complement().0[..], &other.0].concat()).complement()
    }

    /// Adds the other case of each ASCII letter.
    pub(crate) fn ignoring_case(&self) -> Self {
        let letters = (b'A'..=b'Z').chain(b'a'..=b'z').map(u32::from);
        let others = letters.filter(|&letter| self.contains(letter)).map(|letter| (letter ^ 0x20, letter ^ 0x20));
        Self::new(self.0.iter().copied().chain(others).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_are_exactly_the_utf8_of_the_members() {
        let edges = [0, 0x7f, 0x80, 0xe9, 0x7ff, 0x800, 0xfff, 0x4e2d, 0xffff, 0x1_0000, 0x1_f600, 0x4_0000, LAST_CHAR];
        let near_edges = Vec::from_iter(
            edges.iter().flat_map(|edge| [edge.max(&1) - 1, *edge, edge + 1]).filter_map(char::from_u32),
        );
        for (first, last) in
            edges.iter().flat_map(|&first| edges.map(|last| (first, last))).filter(|run| run.0 <= run.1)
        {
            let run = CharSet::new(vec![(first, last)]);
            for (set, inside) in [(run.complement(), false), (run, true)] {
                let spellings = CharClass::of(&set, false).spellings();
                let count = |spelling: &Vec<RangeInclusive<u8>>| {
                    spelling.iter().map(|bytes| bytes.len() as u32).product::<u32>()
                };
                assert_eq!(
                    spellings.iter().map(count).sum::<u32>(),
                    set.0.iter().map(|run| run.1 - run.0 + 1).sum::<u32>()
                );
                for char in near_edges.iter().map(char::to_string) {
                    let spells = |spelling: &Vec<RangeInclusive<u8>>| {
                        spelling.iter().zip(char.bytes()).all(|(range, byte)| range.contains(&byte))
                    };
                    let in_run = char.chars().all(|char| (first..=last).contains(&char.into()));
                    assert_eq!(spellings.iter().any(spells), in_run == inside, "{char:?} in {set:?}");
                }
            }
        }
    }
}
