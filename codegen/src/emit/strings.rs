//! Strings. Each is followed by padding, so whole vectors are read and copied without regard to its end.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use sqlc_ir::{ByteTest, Op, Routine, Val};
use sqlc_runtime::abi::{ALLOCATE, PADDING};

use super::frame::{FIXED, PLAIN};
use super::scalar::Scalar;
use super::{Emitter, Held};

const VECTOR_BYTES: usize = 16;

/// A string to be copied.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    start: Value,
    pub length: Value,
    /// The most that its length can be.
    longest: usize,
}

/// For each value, whether something other than the output or a failure's message uses it.
pub(super) fn needed_whole(routine: &Routine) -> Vec<bool> {
    let mut needed = vec![false; routine.value_count()];
    for block in routine.block_order() {
        let insts = routine[block].insts.iter().map(|&value| &routine[value]);
        let used = insts.filter(|inst| !matches!(inst.op, Op::Emit | Op::Check(_))).flat_map(|inst| &inst.args);
        used.chain(routine[block].exit.edges().iter().flat_map(|edge| &edge.args))
            .for_each(|value| needed[value.index()] = true);
    }
    needed
}

impl Scalar<'_, '_> {
    pub(super) fn string_operation(&mut self, op: Op, args: &[Val]) -> Held {
        if op == Op::Concat {
            return self.join(args);
        }
        let Piece { start, length, .. } = self.piece(args[0]);
        Held::Number(match op {
            Op::Length => length,
            Op::FirstWord => self.code.builder.ins().load(types::I64, PLAIN, start, 0),
            Op::ByteMask(test) => {
                let [low, high] = [0, VECTOR_BYTES].map(|offset| {
                    let (a, b) = (self.bytes_at(args[0], offset), self.bytes_at(args[1], offset));
                    let test = if test == ByteTest::Equal { IntCC::Equal } else { IntCC::SignedLessThan };
                    let passed = self.code.builder.ins().icmp(test, a, b);
                    self.code.builder.ins().vhigh_bits(types::I32, passed)
                });
                let high = self.code.builder.ins().ishl_imm_u(high, VECTOR_BYTES as i64);
                let both = self.code.builder.ins().bor(low, high);
                self.code.builder.ins().uextend(types::I64, both)
            }
            _ => {
                let (from, to) = (self.number(args[1]), self.number(args[2]));
                return Held::String {
                    start: self.code.builder.ins().iadd(start, from),
                    length: self.code.builder.ins().isub(to, from),
                };
            }
        })
    }

    fn bytes_at(&mut self, string: Val, offset: usize) -> Value {
        if let Op::String(index) = self.routine[string].op {
            let bytes = &self.routine.tables.strings[index as usize].bytes().padded()[offset..][..VECTOR_BYTES];
            let constant = self.code.builder.func.dfg.constants.insert(bytes.into());
            return self.code.builder.ins().vconst(types::I8X16, constant);
        }
        let (start, is_input) = (self.number(string), self.routine.is_end_of_input(string));
        self.code.builder.ins().load(types::I8X16, if is_input { FIXED } else { PLAIN }, start, offset as i32)
    }

    fn piece(&mut self, string: Val) -> Piece {
        let Held::String { start, length } = self.held(string) else { unreachable!("the IR is well typed") };
        Piece { start, length, longest: self.routine.longest(string).unwrap_or(usize::MAX) }
    }

    /// The pieces of a string, which are many if it is a concatenation that was never built.
    pub(super) fn pieces(&mut self, string: Val) -> Vec<Piece> {
        let parts = if self.values[string.index()].is_some() {
            std::slice::from_ref(&string)
        } else {
            self.routine.pieces(&string)
        };
        parts.iter().map(|&part| self.piece(part)).collect()
    }

    /// Builds a concatenation in scratch memory.
    pub(super) fn join(&mut self, parts: &[Val]) -> Held {
        let pieces: Vec<_> = parts.iter().map(|&part| self.piece(part)).collect();
        let (code, row) = (&mut *self.code, self.row);
        let (context, length) = (code.context(), code.total_length(&pieces));
        let start = code.call(ALLOCATE, &[context, length]);
        let refused = code.builder.ins().icmp_imm_u(IntCC::Equal, start, 0);
        code.leave_if(refused, |code| code.fail(code.lowered.allocation_site, 0, row));
        code.copy(&pieces, start);
        self.uses_scratch = true;
        Held::String { start, length }
    }
}

impl Emitter<'_> {
    pub(super) fn total_length(&mut self, pieces: &[Piece]) -> Value {
        let none = self.word(0);
        pieces.iter().fold(none, |total, piece| self.builder.ins().iadd(total, piece.length))
    }

    /// Copies pieces one after another, and up to [`PADDING`] arbitrary bytes after them.
    pub(super) fn copy(&mut self, pieces: &[Piece], mut to: Value) {
        for &Piece { start, length, longest } in pieces {
            self.copy_vectors(start, to, longest.min(PADDING));
            if longest > PADDING {
                let ((more, [done]), after) = (self.block(), self.builder.create_block());
                // Out of line, it spares a short string two jumps.
                self.builder.set_cold_block(more);
                let again = |code: &mut Self, done: Value| {
                    let is_longer = code.builder.ins().icmp(IntCC::UnsignedGreaterThan, length, done);
                    code.builder.ins().brif(is_longer, more, &[done.into()], after, &[]);
                };
                let first = self.word(PADDING);
                again(self, first);
                self.builder.switch_to_block(more);
                let (source, target) = (self.builder.ins().iadd(start, done), self.builder.ins().iadd(to, done));
                self.copy_vectors(source, target, PADDING);
                let next = self.builder.ins().iadd_imm_u(done, PADDING as i64);
                again(self, next);
                self.builder.switch_to_block(after);
            }
            to = self.builder.ins().iadd(to, length);
        }
    }

    fn copy_vectors(&mut self, from: Value, to: Value, bytes: usize) {
        for offset in (0..bytes as i32).step_by(VECTOR_BYTES) {
            let vector = self.builder.ins().load(types::I8X16, PLAIN, from, offset);
            self.builder.ins().store(PLAIN, vector, to, offset);
        }
    }
}
