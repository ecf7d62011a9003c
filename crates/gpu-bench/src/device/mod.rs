//! What the benchmark asks of a GPU or of the CPU.
//!
//! A device has one buffer of logits and one of 32-bit words, which holds masks, row indices and table slots. The
//! host has a mirror of the words, and an upload copies a range of it to the same place on the device.

mod cpu;
mod cuda;

use std::ops::Range;

use anyhow::Result;
use maskscope_gpu_bench::Dtype;

pub(crate) use cpu::Cpu;
pub(crate) use cuda::Cuda;

/// The most rows in a batch.
pub(crate) const MAX_ROWS: usize = 4096;

/// What selection gives for a row that allows nothing.
pub(crate) const NO_TOKEN: u32 = u32::MAX;

pub(crate) trait Device {
    fn name(&self) -> String;

    /// The size of a GPU's L2 cache. `None` for the CPU.
    fn gpu_cache_bytes(&self) -> Option<usize>;

    /// Replaces both buffers. Both sizes count 32-bit words, and the logits' is a multiple of four.
    fn allocate(&mut self, logits: usize, words: usize) -> Result<()>;

    fn host_words(&mut self) -> Result<&mut [u32]>;

    /// Writes packed logits, starting at word `at` of their buffer.
    fn write_logits(&mut self, at: usize, logits: &[u32]) -> Result<()>;

    /// Reads packed logits from the start of their buffer.
    fn read_logits(&mut self, logits: &mut [u32]) -> Result<()>;

    /// The tokens that the last [`Op::Select`] picked for its first `rows` rows.
    fn selected(&mut self, rows: usize) -> Result<Vec<u32>>;

    /// Runs the operations in order, and waits for them.
    fn run(&mut self, ops: &[Op]) -> Result<()>;

    /// Runs the operations to warm up and then `samples` times more, and gives the microseconds of each of those.
    fn time(&mut self, ops: &[Op], samples: usize) -> Result<Vec<f64>>;
}

#[derive(Clone, Debug)]
pub(crate) enum Op {
    /// Sets these words of the logits, which start and end on a multiple of four, to minus infinity.
    Fill(Dtype, Range<usize>),
    Upload(Range<usize>),
    Apply(Batch),
    Select(Batch),
}

/// The rows that one kernel works on, in the terms of XGrammar's `apply_token_bitmask_inplace`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    pub(crate) dtype: Dtype,
    /// Where row 0 starts, counted in logits.
    pub(crate) logits: usize,
    pub(crate) stride: usize,
    /// At least 1. Logits past it are left alone.
    pub(crate) vocab_size: usize,
    pub(crate) rows: usize,
    /// The word where mask 0 starts.
    pub(crate) masks: usize,
    pub(crate) mask_stride: usize,
    /// The word where a list of `rows` distinct row numbers starts. Without one, they count from 0.
    pub(crate) indices: Option<usize>,
    /// The word where a list of `rows` mask numbers starts. Without one, each row has the mask of its own number.
    pub(crate) slots: Option<usize>,
}

/// How a logit type lays out its bits.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) bytes: usize,
    pub(crate) fraction_bits: u32,
    pub(crate) minus_infinity: u32,
}

impl Format {
    pub(crate) fn of(dtype: Dtype) -> Self {
        match dtype {
            Dtype::Bf16 => Self { bytes: 2, fraction_bits: 7, minus_infinity: 0xFF80 },
            Dtype::F16 => Self { bytes: 2, fraction_bits: 10, minus_infinity: 0xFC00 },
            Dtype::F32 => Self { bytes: 4, fraction_bits: 23, minus_infinity: 0xFF80_0000 },
        }
    }

    pub(crate) fn sign(self) -> u32 {
        1 << (8 * self.bytes - 1)
    }

    pub(crate) fn infinity(self) -> u32 {
        self.minus_infinity & !self.sign()
    }

    pub(crate) fn per_word(self) -> usize {
        4 / self.bytes
    }
}
