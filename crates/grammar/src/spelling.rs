//! The bytes that each release takes as the spellings of a class.

use std::ops::RangeInclusive;

use crate::class::{CharClass, CharSet, spell_run};
use crate::dialect::Dialect;
use crate::quirk::Quirk;

/// The values that one to four bytes can hold. Below its first, a longer form is overlong.
const BANDS: [(u32, u32); 4] = [(0, 0x7f), (0x80, 0x7ff), (0x800, 0xffff), (0x1_0000, 0x1f_ffff)];

impl CharClass {
    /// The spellings that match: each is one to four byte ranges, and none is a prefix of another.
    pub fn spellings(&self) -> Vec<Vec<RangeInclusive<u8>>> {
        self.spellings_in(Dialect::default())
    }

    /// As [`CharClass::spellings`], for the grammar of another dialect.
    pub fn spellings_in(&self, dialect: Dialect) -> Vec<Vec<RangeInclusive<u8>>> {
        let is_loose = dialect.has(Quirk::LooseUtf8) && !self.overlong;
        // The fewest continuation bytes with which a run that starts in a shorter band also takes overlong forms.
        let overlong_from = if is_loose {
            1
        } else if self.overlong {
            2
        } else {
            BANDS.len()
        };
        let mut spellings = Vec::new();
        let set = if is_loose && self.negated { self.loose_complement() } else { self.set() };
        for &(first, last) in set.ranges() {
            for (tail, (low, high)) in
                BANDS.into_iter().enumerate().filter(|(_, band)| first <= band.1 && last >= band.0)
            {
                let is_whole = (first < low || (is_loose && self.negated)) && tail >= overlong_from;
                let (start, end) = (if is_whole { 0 } else { first.max(low) }, last.min(high));
                match clipped(start, end).filter(|_| tail == 2 && dialect.has(Quirk::ClippedRanges)) {
                    Some(lost) => {
                        spell_run(start, lost.start() - 1, 2, &mut spellings);
                        if *lost.end() < end {
                            spell_run(lost.end() + 1, end, 2, &mut spellings);
                        }
                    }
                    None => spell_run(start, end, tail as u32, &mut spellings),
                }
            }
        }
        spellings
    }

    /// Whether [`Quirk::ClippedRanges`] takes any character from the class.
    pub(crate) fn is_clipped(&self) -> bool {
        let loses = |&(first, last): &(u32, u32)| last <= 0xffff && clipped(first, last).is_some();
        (self.overlong || !self.negated) && self.set().ranges().iter().any(loses)
    }

    /// Only ASCII is ever left out, by the low byte of each end of a range.
    fn loose_complement(&self) -> CharSet {
        let low_bytes = self.ranges.iter().map(|range| (range.start() & 0xff, (range.end() & 0xff).min(0x7f)));
        let left_out = CharSet::new(low_bytes.filter(|(first, last)| first <= last).collect());
        CharSet::new(left_out.complement().ranges().iter().copied().chain([(0x80, BANDS[3].1)]).collect())
    }
}

/// What [`Quirk::ClippedRanges`] loses of a run of three-byte characters: all that share a first byte with its last,
/// but for those of an unfinished block of 64.
fn clipped(first: u32, last: u32) -> Option<RangeInclusive<u32>> {
    let lost = (last & !0xfff)..=((last + 1) & !0x3f).wrapping_sub(1);
    (first < *lost.start() && last & 0xfff != 0xfff && !lost.is_empty()).then_some(lost)
}
