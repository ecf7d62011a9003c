//! The subset construction.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::CONTINUATIONS;
use super::nfa::Nfa;
use crate::builder::Builder;
use crate::error::Fault;
use crate::expr::MachineState;

/// With `lazy`, nothing leads on from a state that may end. The work counts against the builder's size limit.
pub(super) fn determinize(nfa: &Nfa, lazy: bool, builder: &mut Builder) -> Result<Vec<MachineState>, Fault> {
    let mut subsets = vec![closure(nfa, vec![Nfa::START])];
    let mut ids = FxHashMap::from_iter([(subsets[0].clone(), 0)]);
    let mut states = Vec::new();
    while let Some(subset) = subsets.get(states.len()) {
        let mut state = MachineState { accepting: subset.contains(&nfa.end), ..MachineState::default() };
        let (edges, size) = (Vec::from_iter(subset.iter().flat_map(|&at| &nfa.states[at].bytes)), subset.len());
        for bytes in if lazy && state.accepting { Vec::new() } else { byte_classes(&edges) } {
            let taken = edges.iter().filter(|edge| edge.0.contains(bytes.start()));
            let next = closure(nfa, taken.map(|edge| edge.1).collect());
            builder.grow(4 + size + next.len())?;
            if !next.is_empty() {
                let id = ids.entry(next).or_insert_with_key(|next| {
                    subsets.push(next.clone());
                    subsets.len() as u32 - 1
                });
                state.bytes.push((bytes, *id));
            }
        }
        states.push(state);
    }
    Ok(states)
}

/// These states and all that they reach without reading, in order.
fn closure(nfa: &Nfa, mut open: Vec<usize>) -> Vec<usize> {
    let mut seen = FxHashSet::default();
    while let Some(at) = open.pop() {
        if seen.insert(at) {
            open.extend(&nfa.states[at].epsilons);
        }
    }
    let mut sorted = Vec::from_iter(seen);
    sorted.sort_unstable();
    sorted
}

/// Runs of bytes that every edge treats alike, and that either all begin a character or all continue one.
fn byte_classes(edges: &[&(RangeInclusive<u8>, usize)]) -> Vec<RangeInclusive<u8>> {
    let bounds = edges.iter().flat_map(|(bytes, _)| [u16::from(*bytes.start()), u16::from(*bytes.end()) + 1]);
    let mut cuts: Vec<_> = bounds.chain([CONTINUATIONS.start, CONTINUATIONS.end].map(u16::from)).collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| pair[0] as u8..=(pair[1] - 1) as u8).collect()
}
