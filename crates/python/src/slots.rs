//! The host's side of `maskscope.cuda.MaskTable`: which mask each slot on the card holds, and what a step must send.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use rustc_hash::FxHashMap;

use crate::call::{self, past_limit, unusable};
use crate::matcher::Matcher;

/// Where a mask was put. It is still there while the slot has the same stamp, which no other table ever uses.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    slot: u32,
    stamp: u64,
}

#[pyclass(frozen)]
pub(crate) struct Slots(Mutex<Table>);

struct Table {
    vocab_size: usize,
    capacity: usize,
    slots: Vec<Slot>,
    by_mask: FxHashMap<Arc<[u32]>, u32>,
    step: u64,
    /// The slot that eviction looks at next.
    hand: usize,
}

struct Slot {
    mask: Arc<[u32]>,
    stamp: u64,
    last_step: u64,
    /// Whether it has been used again since the hand last passed.
    is_wanted: bool,
}

#[pymethods]
impl Slots {
    #[new]
    fn new(vocab_size: usize, capacity: usize) -> Self {
        Self(Mutex::new(Table {
            vocab_size,
            capacity,
            slots: Vec::new(),
            by_mask: FxHashMap::default(),
            step: 0,
            hand: 0,
        }))
    }

    /// One step's message as 32-bit words, the number of rows with a matcher, and the number of new masks. The message
    /// is those rows, their slots, the new masks' slots, and the new masks. After an error, start a new table.
    fn place<'py>(
        &self,
        py: Python<'py>,
        matchers: Vec<Option<Py<Matcher>>>,
    ) -> PyResult<(Bound<'py, PyByteArray>, usize, usize)> {
        let (message, rows, new) = call::run(py, || {
            let table = &mut *self.0.lock().map_err(|_| PyRuntimeError::new_err("this table has met a fault"))?;
            let (mut words, matchers): (Vec<u32>, Vec<_>) =
                (0..).zip(&matchers).filter_map(|(row, matcher)| Some((row, matcher.as_ref()?.get()))).unzip();
            if matchers.len() > table.capacity {
                return Err(unusable(format!("{} rows need more than {} slots", matchers.len(), table.capacity)));
            }
            table.step += 1;
            let mut new = Vec::new();
            for matcher in &matchers {
                words.push(table.place(matcher, &mut new)?);
            }
            words.extend(&new);
            new.iter().for_each(|&slot| words.extend_from_slice(&table.slots[slot as usize].mask));
            let bytes = words.into_iter().map(u32::to_ne_bytes).collect::<Vec<_>>().into_flattened();
            Ok((bytes, matchers.len(), new.len()))
        })?;
        Ok((PyByteArray::new(py, &message), rows, new))
    }
}

impl Table {
    fn place(&mut self, matcher: &Matcher, new: &mut Vec<u32>) -> PyResult<u32> {
        if matcher.binding.vocab_size != self.vocab_size {
            return Err(unusable(format!("a matcher's `vocab_size` is not the table's, {}", self.vocab_size)));
        }
        let progress = &mut *matcher.progress()?;
        let state = matcher.open_state(progress)?;
        let is_there =
            |placed: &&Placed| self.slots.get(placed.slot as usize).is_some_and(|it| it.stamp == placed.stamp);
        let (index, is_wanted) = match progress.placed.get(&state).filter(is_there) {
            Some(placed) => (placed.slot, true),
            None => {
                let mask = matcher.program.mask(&mut progress.cache, state).map_err(past_limit)?;
                let known = self.by_mask.get(mask.words()).copied();
                let slot = known.unwrap_or_else(|| self.add(mask.words().into()));
                new.extend(known.is_none().then_some(slot));
                progress.placed.insert(state, Placed { slot, stamp: self.slots[slot as usize].stamp });
                (slot, known.is_some())
            }
        };
        let slot = &mut self.slots[index as usize];
        (slot.last_step, slot.is_wanted) = (self.step, is_wanted);
        Ok(index)
    }

    fn add(&mut self, mask: Arc<[u32]>) -> u32 {
        static STAMPS: AtomicU64 = AtomicU64::new(0);
        let stamp = STAMPS.fetch_add(1, Ordering::Relaxed);
        let slot = Slot { mask: mask.clone(), stamp, last_step: self.step, is_wanted: false };
        let index = if self.slots.len() < self.capacity {
            self.slots.push(slot);
            self.slots.len() - 1
        } else {
            let index = self.victim();
            self.by_mask.remove(&std::mem::replace(&mut self.slots[index], slot).mask);
            index
        };
        self.by_mask.insert(mask, index as u32);
        index as u32
    }

    /// A slot that this step has not used, of which there is one, since a step has no more rows than there are slots.
    fn victim(&mut self) -> usize {
        loop {
            self.hand = (self.hand + 1) % self.capacity;
            let slot = &mut self.slots[self.hand];
            if slot.last_step != self.step && !std::mem::take(&mut slot.is_wanted) {
                return self.hand;
            }
        }
    }
}
