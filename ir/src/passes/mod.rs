//! Passes over a finished routine.

mod convert_branches;
mod drop_polls;
mod loops;
mod narrow_flags;
mod rebuild;
mod remove_dead_code;
mod skip_empty_blocks;
mod split_gate;
mod validity;
mod walk_bits;

pub use convert_branches::cost;
pub use split_gate::{Gate, split_gate};
pub use validity::conjunction_of_validities;

use crate::{Op, Routine};

/// The routine for the rows in which these input columns hold only ASCII.
pub fn assume_ascii(routine: Routine, columns: &[usize]) -> Routine {
    optimize(rebuild::assuming_ascii(routine, columns))
}

/// Removes dead code and cheap branches, and simplifies what that uncovers.
pub fn optimize(mut routine: Routine) -> Routine {
    // Dead code would count against the arms that it stands in.
    remove_dead_code::run(&mut routine);
    skip_empty_blocks::run(&mut routine);
    if convert_branches::run(&mut routine) | narrow_flags::run(&mut routine) {
        routine = rebuild::run(routine);
        remove_dead_code::run(&mut routine);
    }
    if walk_bits::run(&mut routine) {
        remove_dead_code::run(&mut routine);
    }
    if routine.instructions().any(|value| routine[value].op == Op::Interrupted) {
        skip_empty_blocks::run(&mut routine);
        if drop_polls::run(&mut routine) {
            remove_dead_code::run(&mut routine);
        }
    }
    debug_assert_eq!(crate::verify(&routine), Ok(()), "in\n{routine}");
    routine
}
