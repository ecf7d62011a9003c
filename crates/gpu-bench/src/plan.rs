//! Where everything lies for one batch size and logit type, and the operations of each stage.

use std::ops::Range;

use maskscope_gpu_bench::Dtype;

use crate::device::{Batch, Format, Op};
use crate::table::{MaskId, MaskStore, Placement};
use crate::workload::row_steps;

/// Assumed for the CPU, whose own cache sizes no portable call gives.
const CPU_CACHE_BYTES: usize = 32 << 20;

const MAX_LAUNCHES: usize = 4096;

/// Enough that the gap between two graph replays is lost in them.
const MIN_GPU_LAUNCHES: usize = 8;

/// One sample runs `launches` steps back to back. They take turns over `buffers` copies of the logits, four times the
/// cache in all, and each has masks of its own, twice the cache in all.
///
/// The words are each launch's masks, each launch's slots, one mask that allows everything, and the table.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) dtype: Dtype,
    pub(crate) rows: usize,
    pub(crate) buffers: usize,
    pub(crate) launches: usize,
    pub(crate) table_slots: usize,
    vocab_size: usize,
}

impl Plan {
    pub(crate) fn new(
        dtype: Dtype,
        rows: usize,
        vocab_size: usize,
        table_slots: usize,
        gpu_cache: Option<usize>,
    ) -> Self {
        let mut plan = Self { dtype, rows, buffers: 0, launches: 0, table_slots, vocab_size };
        let copies = |cache: usize, words: usize| cache.div_ceil(4 * words).clamp(2, MAX_LAUNCHES);
        plan.buffers = copies(4 * gpu_cache.unwrap_or(CPU_CACHE_BYTES), plan.buffer_words());
        let launches = gpu_cache.map_or(0, |cache| copies(2 * cache, rows * plan.mask_words()).max(MIN_GPU_LAUNCHES));
        // Whole rounds, so that a sample does not begin on the buffer where the last one ended.
        plan.launches = launches.max(1).next_multiple_of(plan.buffers);
        plan
    }

    pub(crate) fn mask_words(&self) -> usize {
        self.vocab_size.div_ceil(32)
    }

    /// The size of one copy of the logits, rounded up to 256 bytes as an allocation would be.
    pub(crate) fn buffer_words(&self) -> usize {
        (self.rows * self.vocab_size).div_ceil(Format::of(self.dtype).per_word()).next_multiple_of(64)
    }

    pub(crate) fn all_words(&self) -> usize {
        self.table(self.table_slots).start
    }

    pub(crate) fn masks(&self, launch: usize) -> Range<usize> {
        nth(0, self.rows * self.mask_words(), launch)
    }

    fn slots(&self, launch: usize) -> Range<usize> {
        nth(self.masks(self.launches).start, self.rows, launch)
    }

    pub(crate) fn open_mask(&self) -> Range<usize> {
        nth(self.slots(self.launches).start, self.mask_words(), 0)
    }

    fn table(&self, slot: usize) -> Range<usize> {
        nth(self.open_mask().end.next_multiple_of(64), self.mask_words(), slot)
    }

    /// Each row's mask in one launch.
    pub(crate) fn draw(&self, pool: &[MaskId], launch: usize) -> Vec<MaskId> {
        row_steps(pool.len(), self.rows, launch, self.launches).map(|step| pool[step]).collect()
    }

    pub(crate) fn batch(&self, launch: usize) -> Batch {
        Batch {
            dtype: self.dtype,
            logits: launch % self.buffers * self.buffer_words() * Format::of(self.dtype).per_word(),
            stride: self.vocab_size,
            vocab_size: self.vocab_size,
            rows: self.rows,
            masks: self.masks(launch).start,
            mask_stride: self.mask_words(),
            indices: None,
            slots: None,
        }
    }

    pub(crate) fn fill(&self, launch: usize) -> Op {
        Op::Fill(self.dtype, nth(0, self.buffer_words(), launch % self.buffers))
    }

    /// Selection over every token, as a sampler that knows nothing of masks does it.
    pub(crate) fn select_unmasked(&self, launch: usize) -> Op {
        Op::Select(Batch { masks: self.open_mask().start, mask_stride: 0, ..self.batch(launch) })
    }

    /// Writes a placement into the host's mirror, and gives the operations that send and apply it.
    pub(crate) fn table_apply(
        &self,
        launch: usize,
        placement: &Placement,
        store: &MaskStore,
        host: &mut [u32],
    ) -> Vec<Op> {
        let mut ops = Vec::new();
        for &(slot, mask) in &placement.uploads {
            let words = self.table(slot as usize);
            host[words.clone()].copy_from_slice(store.get(mask));
            match ops.last_mut() {
                Some(Op::Upload(run)) if run.end == words.start => run.end = words.end,
                _ => ops.push(Op::Upload(words)),
            }
        }
        let slots = self.slots(launch);
        host[slots.clone()].copy_from_slice(&placement.slots);
        let batch = Batch { masks: self.table(0).start, slots: Some(slots.start), ..self.batch(launch) };
        ops.extend([Op::Upload(slots), Op::Apply(batch)]);
        ops
    }
}

fn nth(start: usize, len: usize, index: usize) -> Range<usize> {
    start + index * len..start + (index + 1) * len
}
