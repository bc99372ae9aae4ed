//! Gives a loop that asks for the set bits of a word in turn a variable with those that are left.
//!
//! The loop must check its index each time round, so that the index can't wrap and start again.

use sqlc_runtime::abi::Repr;
use sqlc_runtime::kernels::primitive::DROP_ONES;

use super::loops::{Graph, checked_index, step};
use crate::{Binary, BlockId, KernelRef, Op, Routine, Val};

/// Says whether anything changed.
pub(super) fn run(routine: &mut Routine) -> bool {
    let is_wanted =
        |value: &Val| matches!(routine[*value].op, Op::Call { kernel, .. } if kernel == KernelRef(&DROP_ONES));
    let calls: Vec<_> = routine.instructions().filter(is_wanted).collect();
    if calls.is_empty() {
        return false;
    }
    let order = routine.block_order();
    let (graph, mut homes, mut checks) =
        (Graph::of(routine, &order), vec![BlockId::ENTRY; routine.value_count()], Vec::new());
    for &block in &order {
        routine[block].params.iter().chain(&routine[block].insts).for_each(|value| homes[value.index()] = block);
        checks.extend(routine[block].insts.iter().filter_map(|&value| Some((checked_index(routine, value)?, block))));
    }
    let mut changed = false;
    for call in calls {
        let (word, index) = (routine[call].args[2], routine[call].args[3]);
        let header = homes[index.index()];
        let (&[entry], &[latch]) = (&graph.before[header.index()][..], &graph.rounds[header.index()][..]) else {
            continue;
        };
        let Some(position) = routine[header].params.iter().position(|&param| param == index) else { continue };
        let [initial, next] = [entry, latch].map(|from| {
            routine[from].exit.edges().iter().find(|edge| edge.block == header).expect("it leads there").args[position]
        });
        if let Some(skipped @ 0..=8) = routine.number(initial)
            && step(routine, index, next) == Some(1)
            && graph.dominators.dominates(homes[word.index()], entry)
            && checks.iter().any(|&(checked, block)| checked == index && graph.dominators.dominates(block, latch))
        {
            let rest = routine.add(Op::BlockParameter, Repr::I64, &[]);
            routine[header].params.push(rest);
            pass_without_ones(routine, (entry, header), word, skipped);
            pass_without_ones(routine, (latch, header), rest, 1);
            // A conversion to the same form is a copy.
            (routine[call].op, routine[call].args) = (Op::Convert, [rest][..].into());
            changed = true;
        }
    }
    changed
}

fn pass_without_ones(routine: &mut Routine, (from, to): (BlockId, BlockId), mut word: Val, count: i128) {
    let one = routine.add_number(Repr::I64, 1);
    for _ in 0..count {
        let below = routine.add(Op::Binary(Binary::Sub), Repr::I64, &[word, one]);
        word = routine.add(Op::Binary(Binary::And), Repr::I64, &[word, below]);
        routine[from].insts.extend([below, word]);
    }
    let edge = routine[from].exit.edges_mut().iter_mut().find(|edge| edge.block == to).expect("it leads there");
    edge.args.push(word);
}
