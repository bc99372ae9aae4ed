//! Keeps the long-lived values of a wide routine on the stack.
//!
//! A row of 10,000 columns has that many values until it is emitted. Cranelift would spill them too, but takes time and
//! memory for each in every block that it lives through. A parked value is stored at once, and loaded at each use.

use cranelift_codegen::ir::{InstBuilder, StackSlot, StackSlotData, StackSlotKind, types};
use rustc_hash::FxHashMap;
use sqlc_ir::{Op, Routine, Val};

use super::frame::PLAIN;
use super::{Emitter, Held, part_types};

/// A value is long-lived if so many instructions and operands lie between it and its last use.
const FAR: usize = 128;

/// Nothing is parked unless so many of those are alive at once.
const CROWD: usize = 128;

/// The places of a routine's parked values.
pub(super) struct Parking {
    area: StackSlot,
    offsets: FxHashMap<Val, u32>,
}

impl Parking {
    /// None if the routine has room for its values.
    pub fn plan(code: &mut Emitter<'_>, routine: &Routine) -> Option<Self> {
        if routine.value_count() < CROWD {
            return None;
        }
        let mut lives = lives(routine);
        lives.retain(|life| life.end - life.start > FAR);
        let mut ends: Vec<_> = lives.iter().map(|life| life.end).collect();
        ends.sort_unstable();
        // As the lives are in the order of their starts, this one begins before all but `CROWD` earlier ones have ended.
        lives.iter().skip(CROWD).zip(ends).find(|(life, end)| life.start < *end)?;
        let (mut offsets, mut size) = (FxHashMap::default(), 0_u32);
        for Life { value, .. } in lives {
            let parts = part_types(routine[value].repr);
            let offset = size.next_multiple_of(parts[0].bytes());
            offsets.insert(value, offset);
            size = offset + parts[0].bytes() * parts.len() as u32;
        }
        let area = code.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, size, 4));
        Some(Self { area, offsets })
    }

    /// Stores a value that has just been computed, if it is parked.
    pub fn store(&self, code: &mut Emitter<'_>, value: Val, held: Held) {
        let Some(&offset) = self.offsets.get(&value) else { return };
        let address = code.builder.ins().stack_addr(types::I64, self.area, offset as i32);
        for (part, at) in held.parts().zip([0, 8]) {
            code.builder.ins().store(PLAIN, part, address, at);
        }
    }

    /// Loads a value, if it is parked.
    pub fn load(&self, code: &mut Emitter<'_>, routine: &Routine, value: Val) -> Option<Held> {
        let offset = *self.offsets.get(&value)?;
        let address = code.builder.ins().stack_addr(types::I64, self.area, offset as i32);
        Some(code.read_slot(address, 0, routine[value].repr, PLAIN))
    }
}

/// Where a value is defined and last used, in the order in which the code is laid out.
struct Life {
    value: Val,
    start: usize,
    end: usize,
}

/// In the order of their starts.
fn lives(routine: &Routine) -> Vec<Life> {
    let (mut starts, mut ends, mut position) = (Vec::new(), vec![0; routine.value_count()], 0);
    let mut use_all = |values: &[Val], position: &mut usize| {
        for value in values {
            *position += 1;
            ends[value.index()] = *position;
            // A concatenation may stay in pieces until it is used.
            if routine[*value].op == Op::Concat {
                routine[*value].args.iter().for_each(|piece| ends[piece.index()] = *position);
            }
        }
    };
    for block in routine.block_order() {
        let block = &routine[block];
        starts.extend(block.params.iter().map(|&param| (param, position)));
        for &value in &block.insts {
            use_all(&routine[value].args, &mut position);
            position += 1;
            starts.push((value, position));
        }
        use_all(block.exit.condition().as_slice(), &mut position);
        block.exit.edges().iter().for_each(|edge| use_all(&edge.args, &mut position));
    }
    starts.into_iter().map(|(value, start)| Life { value, start, end: ends[value.index()].max(start) }).collect()
}
