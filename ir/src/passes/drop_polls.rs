//! Spares a loop that walks along a string or an array its test for being cancelled.
//!
//! Such a loop steps one way, and checks its index against a length each time round, so it ends as soon as a kernel over
//! those elements would. It must hold no other loop, and nothing that takes memory, which the test also watches.
//! It may give rows, since each batch of those is tested for both.

use rustc_hash::FxHashSet;

use super::loops::{Graph, checked_index, step};
use crate::{BlockId, Exit, Op, Routine};

/// Says whether it dropped any.
pub(super) fn run(routine: &mut Routine) -> bool {
    let order = routine.block_order();
    let polls =
        |block: &BlockId| routine[*block].exit.condition().is_some_and(|own| routine[own].op == Op::Interrupted);
    let latches: Vec<_> = order.iter().copied().filter(polls).collect();
    let graph = Graph::of(routine, &order);
    let spared: Vec<_> = latches.into_iter().filter(|&latch| graph.is_walk(routine, latch)).collect();
    for &latch in &spared {
        routine[latch].exit = Exit::Jump(routine[latch].exit.edges()[1].clone());
    }
    !spared.is_empty()
}

impl Graph {
    fn is_walk(&self, routine: &Routine, latch: BlockId) -> bool {
        let round = &routine[latch].exit.edges()[1];
        if self.rounds[round.block.index()] != [latch] {
            return false;
        }
        let variables = routine[round.block].params.iter().zip(&round.args);
        let indices: Vec<_> =
            variables.filter(|(index, next)| step(routine, **index, **next).is_some()).map(|own| *own.0).collect();
        let (mut pending, mut seen, mut is_checked) = (vec![latch], FxHashSet::default(), false);
        while let Some(block) = pending.pop() {
            if !seen.insert(block) {
                continue;
            }
            let insts = &routine[block].insts;
            let is_inner_loop = block != round.block && !self.rounds[block.index()].is_empty();
            if is_inner_loop || insts.iter().any(|&value| may_allocate(routine[value].op)) {
                return false;
            }
            is_checked |=
                insts.iter().filter_map(|&value| checked_index(routine, value)).any(|own| indices.contains(&own))
                    && self.dominators.dominates(block, latch);
            pending.extend(self.before[block.index()].iter().filter(|_| block != round.block));
        }
        is_checked
    }
}

fn may_allocate(op: Op) -> bool {
    matches!(op, Op::Call { .. } | Op::Invoke(_) | Op::Concat)
}
