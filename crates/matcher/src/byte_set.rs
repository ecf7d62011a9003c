use std::fmt;
use std::ops::{BitAnd, BitOr, Not, RangeInclusive};

/// A set of byte values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0 == [0; 4]
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u8> + use<> {
        let mut rest = *self;
        std::iter::from_fn(move || {
            let index = rest.0.iter().position(|&word| word != 0)?;
            let word = &mut rest.0[index];
            let byte = index as u32 * 64 + word.trailing_zeros();
            *word &= *word - 1;
            Some(byte as u8)
        })
    }

    #[inline]
    pub(crate) fn single(byte: u8) -> Self {
        let mut words = [0; 4];
        words[usize::from(byte >> 6)] = 1 << (byte & 63);
        Self(words)
    }

    pub(crate) fn range(range: &RangeInclusive<u8>) -> Self {
        Self::below(u32::from(*range.end()) + 1) & !Self::below(u32::from(*range.start()))
    }

    /// The least and greatest members.
    pub(crate) fn bounds(&self) -> Option<(u8, u8)> {
        let index = self.0.iter().rposition(|&word| word != 0)?;
        Some((self.iter().next()?, (index as u32 * 64 + self.0[index].ilog2()) as u8))
    }

    fn below(end: u32) -> Self {
        Self(std::array::from_fn(|index| !u64::MAX.unbounded_shl(end.saturating_sub(index as u32 * 64))))
    }
}

impl BitOr for ByteSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for ByteSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        bytes.into_iter().fold(Self::default(), |set, byte| set | Self::single(byte))
    }
}

impl fmt::Debug for ByteSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", self.iter().collect::<Vec<_>>().escape_ascii())
    }
}
