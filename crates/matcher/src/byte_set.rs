use std::fmt;
use std::ops::{BitAnd, BitOr, Not, Range, RangeInclusive};

/// A set of byte values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ByteSet([u64; 4]);

/// For each bound, the bytes below it.
static BELOW: [ByteSet; 257] = {
    let (mut sets, mut byte) = ([ByteSet([0; 4]); 257], 0);
    while byte < 256 {
        sets[byte + 1] = sets[byte];
        sets[byte + 1].0[byte / 64] |= 1 << (byte % 64);
        byte += 1;
    }
    sets
};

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
            let byte = rest.least()?;
            rest = rest & !BELOW[usize::from(byte) + 1];
            Some(byte)
        })
    }

    #[inline]
    pub(crate) fn single(byte: u8) -> Self {
        Self::range(&(byte..=byte))
    }

    #[inline]
    pub(crate) fn range(range: &RangeInclusive<u8>) -> Self {
        BELOW[usize::from(*range.end()) + 1] & !BELOW[usize::from(*range.start())]
    }

    /// The members, as ranges of neighbours.
    pub(crate) fn runs(self) -> impl Iterator<Item = Range<usize>> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let start = usize::from(rest.least()?);
            let end = (!(rest | BELOW[start])).least().map_or(256, usize::from);
            rest = rest & !BELOW[end];
            Some(start..end)
        })
    }

    /// The least and greatest members.
    pub(crate) fn bounds(&self) -> Option<(u8, u8)> {
        let [low, high] = self.halves();
        Some((self.least()?, high.checked_ilog2().map_or_else(|| low.checked_ilog2(), |bit| Some(128 + bit))? as u8))
    }

    #[inline]
    fn least(&self) -> Option<u8> {
        let [low, high] = self.halves();
        u8::try_from(if low != 0 { low.trailing_zeros() } else { 128 + high.trailing_zeros() }).ok()
    }

    #[inline]
    fn halves(&self) -> [u128; 2] {
        [0, 2].map(|word| u128::from(self.0[word]) | u128::from(self.0[word + 1]) << 64)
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
