//! Compares a device's results, bit for bit, with a reference that goes token by token.

use anyhow::{Result, bail};
use bytemuck::{cast_slice, cast_slice_mut};
use fastrand::Rng;
use maskscope_gpu_bench::Dtype;

use crate::device::{Batch, Device, Format, NO_TOKEN, Op};

/// A row's number and the mask that it should get.
pub(crate) type Row<'a> = (usize, &'a [u32]);

/// Packed logits to start from, and a count of the results that came out right.
pub(crate) struct Checker {
    format: Format,
    pub(crate) logits: Vec<u32>,
    pub(crate) passed: usize,
    /// Room for the expected and the actual logits, kept because a large batch has hundreds of megabytes.
    scratch: [Vec<u32>; 2],
}

/// What random logits hold besides ordinary numbers. One NaN decides a row's selection, so they must also be rare.
#[derive(Clone, Copy)]
pub(crate) enum Oddities {
    Rare,
    Common,
    /// Nothing above zero, so that the two zeros tie.
    NotPositive,
    OnlyMinusInfinity,
}

impl Checker {
    pub(crate) fn new(dtype: Dtype, words: usize, oddities: Oddities, rng: &mut Rng) -> Self {
        /// A prime, so that no two rows are alike.
        const PERIOD: usize = 500_009;

        let format = Format::of(dtype);
        let word = |_| match format.bytes {
            4 => random_logit(format, oddities, rng),
            _ => random_logit(format, oddities, rng) << 16 | random_logit(format, oddities, rng),
        };
        let mut logits = (0..words.min(PERIOD)).map(word).collect::<Vec<_>>().repeat(words.div_ceil(PERIOD));
        logits.truncate(words);
        Self { format, logits, passed: 0, scratch: Default::default() }
    }

    /// Runs `ops` on fresh logits, and checks all of them, padding included, and any selection.
    pub(crate) fn check(&mut self, device: &mut dyn Device, ops: &[Op], rows: &[Row<'_>]) -> Result<()> {
        device.write_logits(0, &self.logits)?;
        device.run(ops)?;
        let [mut expected, mut actual] = std::mem::take(&mut self.scratch);
        expected.clone_from(&self.logits);
        for op in ops {
            match op {
                Op::Apply(batch) => rows.iter().for_each(|row| self.apply(&mut expected, batch, row)),
                Op::Select(batch) => {
                    let expected: Vec<_> = rows.iter().map(|row| self.select(&expected, batch, row)).collect();
                    compare("the token of row", &device.selected(rows.len())?, &expected, ops)?;
                }
                Op::Fill(_, words) => {
                    let logits = words.start * self.format.per_word()..words.end * self.format.per_word();
                    logits.for_each(|index| self.mask(&mut expected, index));
                }
                Op::Upload(_) => {}
            }
        }
        actual.resize(expected.len(), 0);
        device.read_logits(&mut actual)?;
        compare("the logits' word", &actual, &expected, ops)?;
        self.passed += 1;
        self.scratch = [expected, actual];
        Ok(())
    }

    fn apply(&self, logits: &mut [u32], batch: &Batch, &(row, mask): &Row<'_>) {
        for token in (0..batch.vocab_size).filter(|&token| !allows(mask, token)) {
            self.mask(logits, batch.logits + row * batch.stride + token);
        }
    }

    fn select(&self, logits: &[u32], batch: &Batch, &(row, mask): &Row<'_>) -> u32 {
        let mut best: Option<(usize, f32)> = None;
        // A stride of zero gives every row the one mask that allows everything.
        for token in (0..batch.vocab_size).filter(|&token| batch.mask_stride == 0 || allows(mask, token)) {
            let value = value(batch.dtype, logits, batch.logits + row * batch.stride + token);
            if best.is_none_or(|(_, best)| value > best || value.is_nan() && !best.is_nan()) {
                best = Some((token, value));
            }
        }
        best.map_or(NO_TOKEN, |(token, _)| token as u32)
    }

    fn mask(&self, logits: &mut [u32], index: usize) {
        match self.format.bytes {
            4 => logits[index] = self.format.minus_infinity,
            _ => cast_slice_mut(logits)[index] = self.format.minus_infinity as u16,
        }
    }
}

fn allows(mask: &[u32], token: usize) -> bool {
    mask[token / 32] >> (token % 32) & 1 == 1
}

fn value(dtype: Dtype, logits: &[u32], index: usize) -> f32 {
    let half = || u32::from(cast_slice::<u32, u16>(logits)[index]);
    match dtype {
        Dtype::F32 => f32::from_bits(logits[index]),
        Dtype::Bf16 => f32::from_bits(half() << 16),
        Dtype::F16 => {
            let (sign, magnitude) = (half() >> 15 << 31, (half() & 0x7FFF) << 13);
            match half() & 0x7C00 {
                0x7C00 => f32::from_bits(sign | 0x7F80_0000 | magnitude),
                _ => f32::from_bits(sign | magnitude) * 2f32.powi(127 - 15),
            }
        }
    }
}

fn compare(what: &str, actual: &[u32], expected: &[u32], ops: &[Op]) -> Result<()> {
    if actual != expected {
        let at = actual.iter().zip(expected).take_while(|(actual, expected)| actual == expected).count();
        bail!("wrong result: {what} {at} is {:#x}, not {:#x}, after {:?}", actual[at], expected[at], ops.last());
    }
    Ok(())
}

fn random_logit(format: Format, oddities: Oddities, rng: &mut Rng) -> u32 {
    let sign = if rng.bool() { format.sign() } else { 0 };
    let nan = sign | format.infinity() | rng.u32(1..1 << format.fraction_bits);
    let finite = rng.u32(..format.infinity());
    match (oddities, rng.u32(..400_000)) {
        (Oddities::OnlyMinusInfinity, _) | (_, 390_000..) => format.minus_infinity,
        (Oddities::Rare, 0) | (Oddities::Common, ..8000) => nan,
        (Oddities::Rare, 1) | (Oddities::Common, ..40_000) => format.infinity(),
        (_, 380_000..) => sign,
        (Oddities::NotPositive, _) => format.sign() | finite,
        _ => sign | finite,
    }
}

/// Checks every type on awkward layouts, and gives the number of results compared.
pub(crate) fn layouts(device: &mut dyn Device) -> Result<usize> {
    /// Vocabulary sizes and rows.
    const SHAPES: &[(usize, usize)] =
        &[(1, 3), (3, 2), (7, 9), (8, 1), (31, 4), (33, 5), (255, 7), (4099, 3), (32_768, 2), (70_001, 5)];
    /// These reach the GPU's kernel for large batches, the first with two groups of rows.
    const LARGE_SHAPES: &[(usize, usize)] = &[(12_345, 301), (151_665, 23), (262_144, 13)];
    const ODDITIES: [Oddities; 4] =
        [Oddities::Rare, Oddities::Common, Oddities::NotPositive, Oddities::OnlyMinusInfinity];

    let mut rng = Rng::with_seed(8);
    let large = if device.gpu_cache_bytes().is_some() { LARGE_SHAPES } else { &[] };
    let mut passed = 0;
    for dtype in Dtype::ALL {
        for (shape, &(vocab_size, rows)) in SHAPES.iter().chain(large).enumerate() {
            for variant in 0..4 {
                let layout = Layout::random(dtype, vocab_size, rows, variant & 1 == 1, variant & 2 == 2, &mut rng);
                passed += layout.check(device, ODDITIES[(shape + variant) % 4], &mut rng)?;
            }
        }
    }
    Ok(passed)
}

/// A batch with its words. The masks come last and nothing follows them, so a sanitizer sees any read past them.
struct Layout {
    batch: Batch,
    logit_words: usize,
    words: Vec<u32>,
    /// Each entry's row and mask numbers.
    entries: Vec<(usize, usize)>,
}

impl Layout {
    fn random(dtype: Dtype, vocab_size: usize, rows: usize, indexed: bool, slotted: bool, rng: &mut Rng) -> Self {
        let all_rows = rows + 2 * usize::from(indexed);
        let mut order: Vec<usize> = (0..all_rows).collect();
        if indexed {
            rng.shuffle(&mut order);
        }
        let entry = |&row: &usize| (row, if slotted { rng.usize(..all_rows) } else { row });
        let entries: Vec<_> = order[..rows].iter().map(entry).collect();

        // Dense rows are the common case; the others move every row to another alignment.
        let mut slack = |most: usize| if indexed || slotted { rng.usize(..=most) } else { 0 };
        let (logits, stride, mask_stride) = (slack(9), vocab_size + slack(9), vocab_size.div_ceil(32) + slack(2));
        let (indices, slots) = (indexed.then_some(0), slotted.then_some(rows));
        let batch = Batch { dtype, logits, stride, vocab_size, rows, masks: 2 * rows, mask_stride, indices, slots };

        let lists = entries.iter().map(|entry| entry.0).chain(entries.iter().map(|entry| entry.1));
        let mut words: Vec<u32> = lists.map(|number| number as u32).collect();
        for _ in 0..all_rows {
            let share = [0.0, 0.0003, 0.03, 0.5, 0.97, 1.0][rng.usize(..6)];
            words.extend((0..mask_stride).map(|_| (0..32).fold(0, |word, _| word << 1 | u32::from(rng.f64() < share))));
        }
        let logit_words = (logits + all_rows * stride).div_ceil(Format::of(dtype).per_word()).next_multiple_of(4);
        Self { batch, logit_words, words, entries }
    }

    fn check(&self, device: &mut dyn Device, oddities: Oddities, rng: &mut Rng) -> Result<usize> {
        let batch = self.batch;
        device.allocate(self.logit_words, self.words.len())?;
        device.host_words()?.copy_from_slice(&self.words);
        device.run(&[Op::Upload(0..self.words.len())])?;
        let mask = |number: usize| &self.words[batch.masks + number * batch.mask_stride..];
        let rows: Vec<Row> = self.entries.iter().map(|&(row, number)| (row, mask(number))).collect();
        let mut checker = Checker::new(batch.dtype, self.logit_words, oddities, rng);
        for op in [Op::Apply(batch), Op::Select(batch), Op::Fill(batch.dtype, 0..self.logit_words)] {
            checker.check(device, &[op], &rows)?;
        }
        Ok(checker.passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Cpu;

    #[test]
    fn half_floats_have_their_ieee_values() {
        let f16 = |bits: u32| value(Dtype::F16, &[bits], 0);
        assert_eq!([0x3C00, 0xC000, 0x7BFF, 0x0001].map(f16), [1.0, -2.0, 65504.0, 2f32.powi(-24)]);
        assert!(f16(0xFC00) == f32::NEG_INFINITY && f16(0x7C01).is_nan());
        assert_eq!(value(Dtype::Bf16, &[0xC040_0000], 1), -3.0);
    }

    #[test]
    fn one_wrong_mask_bit_fails_the_check() {
        let mut rng = Rng::with_seed(1);
        let mut layout = Layout::random(Dtype::Bf16, 100, 1, false, false, &mut rng);
        let (batch, mut device) = (layout.batch, Cpu::default());
        layout.check(&mut device, Oddities::Rare, &mut rng).unwrap();
        layout.words[batch.masks] ^= 1 << 6;
        let mut checker = Checker::new(batch.dtype, layout.logit_words, Oddities::Rare, &mut rng);
        let error = checker.check(&mut device, &[Op::Apply(batch)], &[(0, &layout.words[batch.masks..])]).unwrap_err();
        assert!(error.to_string().starts_with("wrong result: the logits' word 3 "), "{error}");
    }
}
