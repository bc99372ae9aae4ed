//! Makes a boolean of each block parameter that is only ever 0 or 1, as Java's booleans are.

use sqlc_runtime::abi::Repr;

use crate::{BlockId, Op, Routine, Val};

/// Says whether anything changed. The tests of those integers fall away when the routine is rebuilt.
pub(super) fn run(routine: &mut Routine) -> bool {
    let order = routine.block_order();
    let mut arrivals = vec![Vec::new(); routine.block_count()];
    for &block in &order {
        for (side, edge) in routine[block].exit.edges().iter().enumerate() {
            arrivals[edge.block.index()].push((block, side));
        }
    }
    let mut changed = false;
    for block in order {
        let (edges, mut widened) = (&arrivals[block.index()], Vec::new());
        for (position, integer) in routine[block].params.clone().into_iter().enumerate() {
            let arriving = |&(from, side): &(BlockId, usize)| routine[from].exit.edges()[side].args[position];
            let arriving: Vec<_> = edges.iter().map(arriving).collect();
            if routine[integer].repr != Repr::I32
                || !arriving.iter().all(|&own| own == integer || is_flag(routine, own))
            {
                continue;
            }
            let flag = routine.add(Op::BlockParameter, Repr::Bool, &[]);
            (routine[integer].op, routine[integer].args) = (Op::Convert, [flag][..].into());
            routine[block].params[position] = flag;
            widened.push(integer);
            for (&(from, side), own) in edges.iter().zip(arriving) {
                let narrow = match routine.number(own) {
                    Some(number) => routine.add_number(Repr::Bool, number),
                    None => routine[own].args[0],
                };
                routine[from].exit.edges_mut()[side].args[position] = narrow;
            }
        }
        changed |= !widened.is_empty();
        routine[block].insts.splice(0..0, widened);
    }
    changed
}

fn is_flag(routine: &Routine, value: Val) -> bool {
    let inst = &routine[value];
    matches!(inst.op, Op::Number(0 | 1)) || inst.op == Op::Convert && routine[inst.args[0]].repr == Repr::Bool
}
