//! A routine to Cranelift's IR, inside the loop over a batch.
//!
//! There are three loops. The plain one runs the routine on each row. If the routine is simple enough, a
//! [`vector`] loop comes first and takes four rows at a time. If it starts with a cheap filter, a gated loop tests
//! 64 rows without a branch, and then runs the rest on those that passed.

mod calls;
mod frame;
mod loops;
mod memory;
mod output;
mod parking;
mod rare;
mod scalar;
mod strings;
mod vector;

use cranelift_codegen::ir::{Function, InstBuilder, SigRef, StackSlot, Type, Value, types};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use rustc_hash::FxHashMap;
use sqlc_ir::Repr;
use sqlc_runtime::abi::Word;

pub(crate) use self::rare::{Detours, Rare};
use crate::routine::Lowered;

/// Builds a pipeline's function, and says whether it has a vector loop.
pub(crate) fn pipeline(
    lowered: &Lowered,
    (isa, detours): (&dyn TargetIsa, Detours),
    function: &mut Function,
    buffers: &mut FunctionBuilderContext,
) -> bool {
    let mut builder = FunctionBuilder::new(function, buffers);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let (frame, emitted) = (builder.block_params(entry)[0], builder.declare_var(types::I64));
    let mut emitter = Emitter {
        builder,
        lowered,
        frame,
        emitted,
        slots: None,
        signatures: FxHashMap::default(),
        detours,
        rare_status: None,
    };
    let vectorized = emitter.batch();
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(isa.frontend_config());
    vectorized
}

/// What all the code of one function shares.
struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    lowered: &'a Lowered,
    frame: Value,
    /// How many rows the outputs hold, in a pipeline that drops some.
    emitted: Variable,
    /// The stack area through which calls pass `Slot`s.
    slots: Option<StackSlot>,
    signatures: FxHashMap<(&'static [Word], Word), SigRef>,
    detours: Detours,
    rare_status: Option<StackSlot>,
}

/// What holds one value of the routine.
#[derive(Clone, Copy)]
enum Held {
    Number(Value),
    String { start: Value, length: Value },
}

impl Held {
    fn of(parts: &[Value]) -> Self {
        if let [start, length] = *parts { Self::String { start, length } } else { Self::Number(parts[0]) }
    }

    fn parts(self) -> impl Iterator<Item = Value> {
        match self {
            Self::Number(value) => [Some(value), None],
            Self::String { start, length } => [Some(start), Some(length)],
        }
        .into_iter()
        .flatten()
    }
}

/// The types of the parts of a [`Held`].
fn part_types(repr: Repr) -> &'static [Type] {
    match repr {
        Repr::Bool => &[types::I8],
        Repr::I32 => &[types::I32],
        Repr::I64 | Repr::Object => &[types::I64],
        Repr::I128 => &[types::I128],
        Repr::F32 => &[types::F32],
        Repr::F64 => &[types::F64],
        Repr::Str => &[types::I64, types::I64],
    }
}

impl Emitter<'_> {
    fn word(&mut self, number: usize) -> Value {
        self.builder.ins().iconst(types::I64, number as i64)
    }

    /// A number, or the bits of a float.
    fn constant(&mut self, repr: Repr, bits: i128) -> Value {
        match repr {
            Repr::F32 => self.builder.ins().f32const(f32::from_bits(bits as u32)),
            Repr::F64 => self.builder.ins().f64const(f64::from_bits(bits as u64)),
            Repr::I128 => {
                let (low, high) = (self.word(bits as usize), self.word((bits >> 64) as usize));
                self.builder.ins().iconcat(low, high)
            }
            Repr::I32 => self.builder.ins().iconst(types::I32, i64::from(bits as u32)),
            _ => self.builder.ins().iconst(part_types(repr)[0], bits as i64),
        }
    }

    /// The address of an element of an array.
    fn element(&mut self, array: Value, index: Value, bytes: u32) -> Value {
        let offset = self.builder.ins().ishl_imm_u(index, i64::from(bytes.ilog2()));
        self.builder.ins().iadd(array, offset)
    }

    /// Runs `then` if the condition holds, and goes on after it.
    fn when(&mut self, condition: Value, cold: bool, then: impl FnOnce(&mut Self)) {
        let (taken, after) = (self.builder.create_block(), self.builder.create_block());
        if cold {
            self.builder.set_cold_block(taken);
        }
        self.builder.ins().brif(condition, taken, &[], after, &[]);
        self.builder.switch_to_block(taken);
        then(self);
        self.builder.ins().jump(after, &[]);
        self.builder.switch_to_block(after);
    }

    /// Runs `leave`, which ends the function or jumps away, in the rare case that the condition holds.
    fn leave_if(&mut self, condition: Value, leave: impl FnOnce(&mut Self)) {
        let (taken, after) = (self.builder.create_block(), self.builder.create_block());
        self.builder.set_cold_block(taken);
        if self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block)) {
            self.builder.set_cold_block(after);
        }
        self.builder.ins().brif(condition, taken, &[], after, &[]);
        self.builder.switch_to_block(taken);
        leave(self);
        self.builder.switch_to_block(after);
    }
}
