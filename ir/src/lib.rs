//! The routine IR: what one row goes through, as typed SSA with machine semantics.
//!
//! SQL expressions lower to it through the [`Builder`], which folds constants and shares repeated work as it goes.
//! [`optimize`] then removes branches where that is cheap. Code generation wraps the result in a loop over a batch.
//!
//! Invariants, which [`verify`] checks as far as they are static:
//! - Every operation but a load or a store is total: none traps, whatever garbage lies under a NULL. Only
//!   [`Op::Check`] fails.
//! - A loop is entered only through its first block.
//! - A string can be read, with its padding, wherever it is read. A slice may be made ahead of the guard that its bounds
//!   need, but no read of it ever is.

mod builder;
mod passes;
mod print;
mod routine;
mod verify;

pub use builder::{Builder, Called, Label, Loop, Suspended};
pub use passes::{Gate, assume_ascii, conjunction_of_validities, cost, optimize, split_gate};
pub use routine::{
    Access, Binary, Block, BlockId, ByteTest, Comparison, Edge, Exit, Inst, Invocation, KernelRef, Op, Operand,
    Routine, Tables, Unary, Val, Width,
};
pub use sqlc_runtime::abi::{Repr, Storage};
pub use verify::verify;
