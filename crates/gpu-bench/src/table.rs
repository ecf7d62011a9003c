//! Names each distinct mask by an id, and keeps the recently used ones in a fixed number of slots on the device.

use std::num::NonZeroUsize;
use std::rc::Rc;

use lru::LruCache;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MaskId(pub(crate) u32);

/// Every distinct mask so far.
#[derive(Default)]
pub(crate) struct MaskStore {
    masks: Vec<Rc<[u32]>>,
    ids: FxHashMap<Rc<[u32]>, MaskId>,
}

impl MaskStore {
    pub(crate) fn intern(&mut self, words: &[u32]) -> MaskId {
        if let Some(&id) = self.ids.get(words) {
            return id;
        }
        let (id, mask) = (MaskId(self.masks.len() as u32), Rc::<[u32]>::from(words));
        self.masks.push(mask.clone());
        self.ids.insert(mask, id);
        id
    }

    pub(crate) fn get(&self, id: MaskId) -> &[u32] {
        &self.masks[id.0 as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.masks.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.masks.iter().map(|mask| &**mask)
    }
}

/// Which mask each of the device's slots holds. A new mask takes the slot that has gone unused the longest.
pub(crate) struct Table(LruCache<MaskId, u32>);

/// What one step has to send.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    /// Each row's slot.
    pub(crate) slots: Vec<u32>,
    /// The masks that the device lacks, with their slots.
    pub(crate) uploads: Vec<(u32, MaskId)>,
}

impl Table {
    pub(crate) fn new(slots: usize) -> Self {
        Self(LruCache::new(NonZeroUsize::new(slots).unwrap_or(NonZeroUsize::MIN)))
    }

    /// Places one step's masks. There must be a slot for each row, so that none of them can evict another.
    pub(crate) fn place(&mut self, masks: &[MaskId]) -> Placement {
        // Hits go first, or an early row's miss could evict what a later row is about to use.
        masks.iter().for_each(|mask| _ = self.0.get(mask));
        let mut uploads = Vec::new();
        let slot = |&mask: &MaskId| {
            if let Some(&slot) = self.0.peek(&mask) {
                return slot;
            }
            let evicted = if self.0.len() == self.0.cap().get() { self.0.pop_lru() } else { None };
            let slot = evicted.map_or(self.0.len() as u32, |(_, slot)| slot);
            self.0.put(mask, slot);
            uploads.push((slot, mask));
            slot
        };
        Placement { slots: masks.iter().map(slot).collect(), uploads }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_evicts_only_what_the_step_does_not_use() {
        let mut table = Table::new(3);
        assert_eq!(table.place(&[1, 2, 1].map(MaskId)).uploads.len(), 2);
        table.place(&[MaskId(3)]);
        let placement = table.place(&[4, 1].map(MaskId));
        assert_eq!(placement, Placement { slots: vec![1, 0], uploads: vec![(1, MaskId(4))] });
    }

    #[test]
    fn every_row_finds_its_mask_in_its_slot() {
        let mut rng = fastrand::Rng::with_seed(3);
        let (mut table, mut device) = (Table::new(8), [None; 8]);
        for _ in 0..2000 {
            let masks: Vec<_> = (0..rng.usize(1..=8)).map(|_| MaskId(rng.u32(..20))).collect();
            let Placement { slots, uploads } = table.place(&masks);
            uploads.iter().for_each(|&(slot, mask)| device[slot as usize] = Some(mask));
            assert_eq!(slots.iter().map(|&slot| device[slot as usize].unwrap()).collect::<Vec<_>>(), masks);
        }
    }
}
