//! Finds loops, and the indices that they step.

use crate::builder::Dominators;
use crate::{Binary, BlockId, Comparison, Op, Routine, Unary, Val};

pub(super) struct Graph {
    /// For each block, those that lead to it other than by going round a loop, and those that go round.
    pub before: Vec<Vec<BlockId>>,
    pub rounds: Vec<Vec<BlockId>>,
    pub dominators: Dominators,
}

impl Graph {
    pub fn of(routine: &Routine, order: &[BlockId]) -> Self {
        let nothing = vec![Vec::new(); routine.block_count()];
        let mut graph = Self { before: nothing.clone(), rounds: nothing, dominators: Dominators::default() };
        let mut is_seen = vec![false; routine.block_count()];
        for &block in order {
            if block != BlockId::ENTRY {
                graph.dominators.add(block, graph.before[block.index()].iter().copied());
            }
            is_seen[block.index()] = true;
            for next in routine[block].exit.edges().iter().map(|edge| edge.block.index()) {
                if is_seen[next] { &mut graph.rounds[next] } else { &mut graph.before[next] }.push(block);
            }
        }
        graph
    }
}

/// The small constant that takes a loop's variable to its next value, if one does.
pub(super) fn step(routine: &Routine, index: Val, next: Val) -> Option<i128> {
    let inst = &routine[next];
    let Op::Binary(op @ (Binary::Add | Binary::Sub)) = inst.op else { return None };
    let step = routine
        .number(inst.args[1])
        .filter(|step| inst.args[0] == index && (1..=1024).contains(&step.unsigned_abs()))?;
    Some(if op == Binary::Add { step } else { -step })
}

/// The index that an instruction requires to be within bounds, if it does that.
pub(super) fn checked_index(routine: &Routine, value: Val) -> Option<Val> {
    let first = |value: Val, op: Op| (routine[value].op == op).then(|| routine[value].args[0]);
    let failing = matches!(routine[value].op, Op::Check(_)).then(|| routine[value].args[0])?;
    first(first(failing, Op::Unary(Unary::Not))?, Op::Compare(Comparison::Below))
}
