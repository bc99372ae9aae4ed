//! Splits a cheap leading filter off a routine, so that it can be run over many rows without a branch.

use sqlc_runtime::abi::Repr;

use super::convert_branches::cost;
use super::{rebuild, remove_dead_code};
use crate::{Binary, Block, BlockId, Exit, Op, Routine, Unary, Val};

/// A routine of one block, without effects, that finds the rows worth running.
#[derive(Clone)]
pub struct Gate {
    /// Its instructions.
    pub routine: Routine,
    /// False for the rows that would neither be emitted nor fail.
    pub passes: Val,
}

/// The routine's gate, if it starts with one. The routine is then only right for the rows that pass.
pub fn split_gate(routine: &mut Routine) -> Option<Gate> {
    let entry = routine[BlockId::ENTRY].clone();
    let Exit::Branch(condition, edges) = entry.exit else { return None };
    let does_nothing = |block: &Block| block.insts.is_empty() && matches!(block.exit, Exit::Return);
    let onward = 1 - edges.iter().position(|edge| does_nothing(&routine[edge.block]))?;
    let is_check = |value: &Val| matches!(routine[*value].op, Op::Check(_));
    let (checks, pure): (Vec<Val>, Vec<Val>) = entry.insts.iter().copied().partition(is_check);
    if pure.iter().any(|&value| cost(routine, value).is_none()) {
        return None;
    }

    let mut gate = routine.clone();
    gate.blocks = vec![Block { insts: pure, ..Block::default() }];
    let mut append = |op, args: &[Val]| {
        let value = gate.add(op, Repr::Bool, args);
        gate[BlockId::ENTRY].insts.push(value);
        value
    };
    let kept = if onward == 0 { condition } else { append(Op::Unary(Unary::Not), &[condition]) };
    // A row that would fail goes through too, and fails in the routine.
    let passes =
        checks.iter().fold(kept, |passes, &check| append(Op::Binary(Binary::Or), &[passes, routine[check].args[0]]));
    append(Op::Emit, &[passes, passes]);
    remove_dead_code::run(&mut gate);
    gate[BlockId::ENTRY].insts.pop();
    // After a check has passed, a read may rely on it; the gate has no checks.
    let reads = |value: Val| matches!(gate[value].op, Op::FirstWord | Op::ByteMask(_) | Op::Call { .. });
    if !checks.is_empty() && gate.instructions().any(reads) {
        return None;
    }

    // A row that passes the gate and then the checks is one that the filter keeps.
    routine[BlockId::ENTRY].exit = Exit::Jump(edges[onward].clone());
    *routine = rebuild::run(std::mem::take(routine));
    remove_dead_code::run(routine);
    Some(Gate { routine: gate, passes })
}
