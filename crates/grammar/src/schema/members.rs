//! The declared properties of an object in their order, then any undeclared ones, within bounds on their number.

use rustc_hash::FxHashMap;

use super::Compiler;
use super::node::Count;
use crate::builder::{EMPTY, PART};
use crate::error::Failure;
use crate::expr::{ExprId, MachineState};
use crate::origin::Place;

/// Bounds on the count can make the machine quadratic, so its states weigh more against the size limit.
const STATE_COST: usize = 6;

pub(super) struct Members {
    /// Each property, and whether it is required.
    pub(super) declared: Vec<(ExprId, bool)>,
    pub(super) extra: Option<ExprId>,
    pub(super) separator: ExprId,
    pub(super) count: Count,
    /// Whether an undeclared key may not come first. That is all that requiring an undeclared key does.
    pub(super) declared_first: bool,
}

/// A state of the machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    /// The first declared property that may still come.
    next: usize,
    /// How many members are written, as far as the bounds can tell the difference.
    written: u32,
    /// Whether a member comes next, and not a separator or the end.
    due: bool,
}

impl Compiler<'_, '_> {
    /// One or more members, unless the bounds allow none.
    pub(super) fn members(&mut self, mut members: Members, place: Place) -> Result<Option<ExprId>, Failure> {
        let total = members.declared.len();
        let mut required_from = vec![0; total + 1];
        for (index, &(_, required)) in members.declared.iter().enumerate().rev() {
            required_from[index] = required_from[index + 1] + u32::from(required);
        }
        members.count.max = members.count.max.filter(|&max| members.extra.is_some() || (max as usize) < total);
        if required_from[0] as usize == total && members.extra.is_none() && members.count.min as usize <= total {
            let parts = members.declared.iter().flat_map(|&(property, _)| [members.separator, property]);
            return Ok(Some(self.builder.join(parts.skip(1).collect())));
        }
        self.machine(&members, &required_from, place)
    }

    fn machine(&mut self, members: &Members, required_from: &[u32], place: Place) -> Result<Option<ExprId>, Failure> {
        let &Members { ref declared, extra, separator, count, declared_first } = members;
        let can_end = |next: usize, written: u32| {
            let enough = extra.is_some() || written as usize + declared.len() - next >= count.min as usize;
            enough && count.max.is_none_or(|max| written + required_from[next] <= max)
        };
        let can_add = |next: usize, written: u32| {
            let may_be_extra = extra.is_some() && !(declared_first && written == 0);
            can_end(next, written) && count.max != Some(written) && (next < declared.len() || may_be_extra)
        };
        if !can_add(0, 0) {
            return Ok(None);
        }
        let end = Position { next: usize::MAX, written: 0, due: false };
        let mut found = vec![Position { next: 0, written: 0, due: true }];
        let mut ids = FxHashMap::default();
        let mut states = Vec::with_capacity(2 * declared.len() + 2);
        while let Some(&here @ Position { next, written, due }) = found.get(states.len()) {
            self.builder.spend(STATE_COST, place)?;
            let moves = match (declared.get(next), extra) {
                _ if here == end => [None, None],
                _ if !due => [can_add(next, written).then_some((separator, Position { due: true, ..here })), None],
                (Some(&(property, required)), _) => {
                    let counted = (written + 1).min(count.max.unwrap_or(count.min.max(1)));
                    let (after, skipped) = (
                        Position { next: next + 1, written: counted, due: false },
                        Position { next: next + 1, ..here },
                    );
                    let may_skip = !required && can_add(next + 1, written);
                    [can_end(next + 1, written + 1).then_some((property, after)), may_skip.then_some((EMPTY, skipped))]
                }
                (None, extra) => [extra.map(|extra| (self.run(extra, separator, count.after(written)), end)), None],
            };
            let calls = moves.into_iter().flatten().map(|(read, to)| {
                let id = *ids.entry(to).or_insert_with(|| {
                    found.push(to);
                    found.len() as u32 - 1
                });
                (read, id)
            });
            let calls = calls.collect();
            let accepting = here == end || (!due && required_from[next] == 0 && written >= count.min);
            states.push(MachineState { accepting, bytes: Vec::new(), calls });
        }
        Ok(Some(self.builder.machine(states, PART)))
    }
}
