//! The same operations on one CPU thread.
//!
//! The inner loops work on fixed arrays without branches, so the compiler turns them into the target's vector
//! instructions. Logits are signed integers here: their bits order them, and NaN payloads survive.

use std::ops::{BitAnd, BitOr, Neg, Not};
use std::time::Instant;

use anyhow::Result;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use maskscope_gpu_bench::Dtype;

use super::{Batch, Device, Format, NO_TOKEN, Op};

#[derive(Default)]
pub(crate) struct Cpu {
    logits: Vec<u32>,
    host: Vec<u32>,
    words: Vec<u32>,
    selected: Vec<u32>,
}

impl Device for Cpu {
    fn name(&self) -> String {
        "CPU".to_owned()
    }

    fn gpu_cache_bytes(&self) -> Option<usize> {
        None
    }

    fn allocate(&mut self, logits: usize, words: usize) -> Result<()> {
        *self = Self { logits: vec![0; logits], host: vec![0; words], words: vec![0; words], selected: Vec::new() };
        Ok(())
    }

    fn host_words(&mut self) -> Result<&mut [u32]> {
        Ok(&mut self.host)
    }

    fn write_logits(&mut self, at: usize, logits: &[u32]) -> Result<()> {
        self.logits[at..][..logits.len()].copy_from_slice(logits);
        Ok(())
    }

    fn read_logits(&mut self, logits: &mut [u32]) -> Result<()> {
        logits.copy_from_slice(&self.logits[..logits.len()]);
        Ok(())
    }

    fn selected(&mut self, rows: usize) -> Result<Vec<u32>> {
        Ok(self.selected[..rows].to_vec())
    }

    fn run(&mut self, ops: &[Op]) -> Result<()> {
        for op in ops {
            match op {
                Op::Fill(Dtype::F32, words) => self.logits[words.clone()].fill(Format::of(Dtype::F32).minus_infinity),
                Op::Fill(dtype, words) => self.logits[words.clone()].fill(Format::of(*dtype).minus_infinity * 0x1_0001),
                Op::Upload(words) => self.words[words.clone()].copy_from_slice(&self.host[words.clone()]),
                Op::Apply(batch) if batch.dtype == Dtype::F32 => self.apply::<i32>(batch),
                Op::Apply(batch) => self.apply::<i16>(batch),
                Op::Select(batch) if batch.dtype == Dtype::F32 => self.select::<i32>(batch),
                Op::Select(batch) => self.select::<i16>(batch),
            }
        }
        Ok(())
    }

    fn time(&mut self, ops: &[Op], samples: usize) -> Result<Vec<f64>> {
        self.run(ops)?;
        let sample = |_| {
            let start = Instant::now();
            self.run(ops).map(|()| start.elapsed().as_secs_f64() * 1e6)
        };
        (0..samples).map(sample).collect()
    }
}

impl Cpu {
    fn apply<L: Lane>(&mut self, batch: &Batch) {
        let minus_infinity = L::from_bits(Format::of(batch.dtype).minus_infinity);
        for (start, mask) in rows(&self.words, batch) {
            apply_row(&mut cast_slice_mut(&mut self.logits)[start..][..batch.vocab_size], mask, minus_infinity);
        }
    }

    fn select<L: Lane>(&mut self, batch: &Batch) {
        let infinity = L::from_bits(Format::of(batch.dtype).infinity());
        let logits: &[L] = cast_slice(&self.logits);
        let select = |(start, mask)| select_row(&logits[start..][..batch.vocab_size], mask, infinity);
        self.selected = rows(&self.words, batch).map(select).collect();
    }
}

/// Where each row's logits start, and its mask.
fn rows<'a>(words: &'a [u32], batch: &'a Batch) -> impl Iterator<Item = (usize, &'a [u32])> {
    (0..batch.rows).map(move |entry| {
        let row = batch.indices.map_or(entry, |list| words[list + entry] as usize);
        let mask = batch.slots.map_or(row, |list| words[list + entry] as usize);
        let mask = &words[batch.masks + mask * batch.mask_stride..][..batch.vocab_size.div_ceil(32)];
        (batch.logits + row * batch.stride, mask)
    })
}

/// The integer as wide as a logit.
trait Lane:
    Pod + Ord + From<i16> + Neg<Output = Self> + Not<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    const MIN: Self;
    const MAX: Self;
    fn from_bits(bits: u32) -> Self;
}

impl Lane for i16 {
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
    fn from_bits(bits: u32) -> Self {
        bits as Self
    }
}

impl Lane for i32 {
    const MIN: Self = Self::MIN;
    const MAX: Self = Self::MAX;
    fn from_bits(bits: u32) -> Self {
        bits as Self
    }
}

/// Each byte of a mask, spread over eight lanes of all ones or all zeros.
static KEEP: [[i16; 8]; 256] = {
    let (mut table, mut index) = ([[0; 8]; 256], 0);
    while index < 256 * 8 {
        table[index / 8][index % 8] = -(((index / 8) >> (index % 8) & 1) as i16);
        index += 1;
    }
    table
};

#[inline(always)]
fn blend<L: Lane>(lanes: &mut [L; 32], allowed: u32, other: L) {
    for (eight, byte) in lanes.as_chunks_mut::<8>().0.iter_mut().zip(allowed.to_le_bytes()) {
        let (keep, values) = (KEEP[usize::from(byte)], *eight);
        *eight = std::array::from_fn(|lane| values[lane] & keep[lane].into() | other & !L::from(keep[lane]));
    }
}

fn apply_row<L: Lane>(logits: &mut [L], mask: &[u32], minus_infinity: L) {
    let (blocks, tail) = logits.as_chunks_mut::<32>();
    for (block, &allowed) in blocks.iter_mut().zip(mask) {
        match allowed {
            u32::MAX => {}
            0 => *block = [minus_infinity; 32],
            _ => blend(block, allowed, minus_infinity),
        }
    }
    for (bit, logit) in tail.iter_mut().enumerate() {
        if mask[blocks.len()] >> bit & 1 == 0 {
            *logit = minus_infinity;
        }
    }
}

/// Ranks a block as `torch.argmax` orders it, with [`Lane::MIN`] for masked tokens, which no logit gets.
#[inline(always)]
fn ranks<L: Lane>(block: &[L; 32], allowed: u32, infinity: L) -> [L; 32] {
    let mut ranks = *block;
    for logit in &mut ranks {
        let magnitude = *logit & L::MAX;
        let signed = if *logit < 0.into() { -magnitude } else { magnitude };
        *logit = if magnitude > infinity { L::MAX } else { signed };
    }
    blend(&mut ranks, allowed, L::MIN);
    ranks
}

fn select_row<L: Lane>(logits: &[L], mask: &[u32], infinity: L) -> u32 {
    let (mut best, mut token) = (L::MIN, NO_TOKEN);
    let mut consider = |index: usize, block: &[L; 32], allowed: u32| {
        let ranks = ranks(block, allowed, infinity);
        let greatest = ranks.iter().fold(L::MIN, |greatest, &rank| greatest.max(rank));
        if greatest > best {
            best = greatest;
            token = (index * 32 + ranks.iter().take_while(|&&rank| rank != greatest).count()) as u32;
        }
    };
    let (blocks, tail) = logits.as_chunks::<32>();
    for (index, (block, &allowed)) in blocks.iter().zip(mask).enumerate().filter(|(_, (_, allowed))| **allowed != 0) {
        consider(index, block, allowed);
    }
    if !tail.is_empty() {
        let mut block = [L::MIN; 32];
        block[..tail.len()].copy_from_slice(tail);
        consider(blocks.len(), &block, mask[blocks.len()] & !(u32::MAX << tail.len()));
    }
    token
}
