//! The loops over a batch.

use std::collections::BTreeSet;
use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC::{self, UnsignedGreaterThanOrEqual, UnsignedLessThanOrEqual};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, StackSlotData, StackSlotKind, Value, types};
use sqlc_ir::{Gate, Op, Routine, Storage};
use sqlc_runtime::abi::{Context, Frame, PREFETCH, SCRATCH_RESET_BYTES, Status};
use sqlc_runtime::execution::Output;

use super::frame::PLAIN;
use super::scalar::Scalar;
use super::vector::{self, LANES, Vector};
use super::{Emitter, Rare};

/// How many rows a gate tests at a time: the bits of a word.
const WORD_ROWS: usize = 64;
/// How many it tests before any is run. Their list lies on the stack.
const STRETCH_ROWS: usize = 1024;
/// Where so many rows of a word pass, as many columns are fetched ahead as the cache can hold a stretch of.
const PREFETCHED_PASSERS: i64 = 3;
const PREFETCHED_COLUMNS: usize = 16;

impl Emitter<'_> {
    /// Runs the frame's rows, and says whether some go four at a time.
    pub(super) fn batch(&mut self) -> bool {
        let (start, end) =
            (self.current(self.frame, offset_of!(Frame, row)), self.current(self.frame, offset_of!(Frame, end)));
        let emitted = self.current(self.frame, offset_of!(Frame, emitted));
        self.builder.def_var(self.emitted, emitted);
        let vectorized = match &self.lowered.gate {
            Some(gate) => self.gated_loop(gate, start, end),
            None => self.ungated_loop(start, end),
        };
        self.succeed(end);
        vectorized
    }

    fn ungated_loop(&mut self, mut start: Value, end: Value) -> bool {
        let routine = &self.lowered.routine;
        let vectorized = !self.lowered.drops_rows && vector::supports(routine, &self.lowered.outputs);
        if vectorized {
            // A row that fails is left for the plain loop, which builds the message.
            [start] = self.stride([start], end, LANES, |emitter, [row], give_up| {
                Vector::new(emitter, routine, row).run(give_up);
                [row]
            });
        }
        self.stride([start], end, 1, |emitter, [row], _| {
            emitter.row(row);
            [row]
        });
        vectorized
    }

    /// Lists the rows of a stretch that pass, and then runs them. With no test between them, their loads overlap.
    fn gated_loop(&mut self, gate: &Gate, start: Value, end: Value) -> bool {
        let ((stretch, [first]), done) = (self.block(), self.builder.create_block());
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, (STRETCH_ROWS * size_of::<u16>()) as u32, 1);
        let (list, vectorized) = (self.builder.create_sized_stack_slot(room), vector::supports(&gate.routine, &[]));
        let place = |emitter: &mut Self, index: Value| {
            let list = emitter.builder.ins().stack_addr(types::I64, list, 0);
            emitter.element(list, index, size_of::<u16>() as u32)
        };
        self.jump(stretch, [start]);
        self.builder.switch_to_block(stretch);
        let (full, none) = (self.builder.ins().iadd_imm_u(first, STRETCH_ROWS as i64), self.word(0));
        let last = self.builder.ins().umin(full, end);

        let ((word, [from, listed]), (passer, [mask, index])) = (self.block(), self.block());
        let ((next_word, [count]), survivors) = (self.block(), self.builder.create_block());
        self.jump(word, [first, none]);
        self.builder.switch_to_block(word);
        let (to, offset) =
            (self.builder.ins().iadd_imm_u(from, WORD_ROWS as i64), self.builder.ins().isub(from, first));
        let reach = self.builder.ins().umin(to, last);
        let passed = self.gate_bits(gate, from, reach, vectorized);
        self.prefetch(gate, from, passed);
        self.builder.ins().brif(passed, passer, &[passed.into(), listed.into()], next_word, &[listed.into()]);

        self.builder.switch_to_block(passer);
        let (bit, address) = (self.builder.ins().ctz(mask), place(self, index));
        let position = self.builder.ins().iadd(offset, bit);
        self.builder.ins().istore16(PLAIN, position, address, 0);
        let (below, next) = (self.builder.ins().iadd_imm_s(mask, -1), self.builder.ins().iadd_imm_u(index, 1));
        let rest = self.builder.ins().band(mask, below);
        self.builder.ins().brif(rest, passer, &[rest.into(), next.into()], next_word, &[next.into()]);

        self.builder.switch_to_block(next_word);
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, to, last);
        self.builder.ins().brif(more, word, &[to.into(), count.into()], survivors, &[]);

        self.builder.switch_to_block(survivors);
        self.stride([none], count, 1, |emitter, [index], _| {
            let address = place(emitter, index);
            let position = emitter.builder.ins().uload16(types::I64, PLAIN, address, 0);
            let row = emitter.builder.ins().iadd(first, position);
            emitter.row(row);
            [index]
        });
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, full, end);
        self.builder.ins().brif(more, stretch, &[full.into()], done, &[]);
        self.builder.switch_to_block(done);
        vectorized
    }

    /// Starts fetching a word's rows of the columns that the gate doesn't read, unless hardly any pass. Whole runs of
    /// memory arrive faster than the scattered lines would, and the gate's further work hides the wait.
    fn prefetch(&mut self, gate: &Gate, first: Value, passed: Value) {
        let columns = |routine: &Routine| {
            let inputs = routine.instructions().filter_map(|value| match routine[value].op {
                Op::Input(column, Storage::Fixed(bytes)) => Some((column as usize, u32::from(bytes))),
                Op::Input(column, Storage::Offsets) => Some((column as usize, size_of::<i32>() as u32)),
                _ => None,
            });
            inputs.collect::<BTreeSet<_>>()
        };
        let wanted = &columns(&self.lowered.routine) - &columns(&gate.routine);
        let count = self.builder.ins().popcnt(passed);
        let is_worthwhile = self.builder.ins().icmp_imm_u(UnsignedGreaterThanOrEqual, count, PREFETCHED_PASSERS);
        self.when(is_worthwhile, false, |emitter| {
            for &(column, bytes) in wanted.iter().take(PREFETCHED_COLUMNS) {
                let values = emitter.input_values(column);
                let args = [emitter.element(values, first, bytes), emitter.word(WORD_ROWS * bytes as usize)];
                emitter.call(PREFETCH, &args);
            }
        });
    }

    /// A bit for each of up to a word's rows, which says whether it passes.
    fn gate_bits(&mut self, gate: &Gate, first: Value, last: Value, vectorized: bool) -> Value {
        let mut state = [first, self.word(0)];
        let with_bits = |emitter: &mut Self, [row, mask]: [Value; 2], bits: Value| {
            let (bits, position) =
                (emitter.builder.ins().uextend(types::I64, bits), emitter.builder.ins().isub(row, first));
            let shifted = emitter.builder.ins().ishl(bits, position);
            [row, emitter.builder.ins().bor(mask, shifted)]
        };
        if vectorized {
            state = self.stride(state, last, LANES, |emitter, state, _| {
                let bits = Vector::new(emitter, &gate.routine, state[0]).bits(gate.passes);
                with_bits(emitter, state, bits)
            });
        }
        let [_, passed] = self.stride(state, last, 1, |emitter, state, _| {
            let bit = Scalar::new(emitter, &gate.routine, state[0]).test(gate.passes);
            with_bits(emitter, state, bit)
        });
        passed
    }

    /// Runs `body` while `step` rows are left, over a state that starts with the row, and gives the state after.
    /// The body may jump out, with the state, to the block that it is given.
    fn stride<const N: usize>(
        &mut self,
        state: [Value; N],
        end: Value,
        step: usize,
        body: impl FnOnce(&mut Self, [Value; N], Block) -> [Value; N],
    ) -> [Value; N] {
        let ((inside, current), (after, last)) = (self.block(), self.block());
        let enter = |emitter: &mut Self, state: [Value; N]| {
            let (reach, args) = (emitter.builder.ins().iadd_imm_u(state[0], step as i64), state.map(BlockArg::from));
            let fits = match step {
                1 => emitter.builder.ins().icmp(IntCC::UnsignedLessThan, state[0], end),
                _ => emitter.builder.ins().icmp(UnsignedLessThanOrEqual, reach, end),
            };
            emitter.builder.ins().brif(fits, inside, &args, after, &args);
        };
        enter(self, state);
        self.builder.switch_to_block(inside);
        let mut next = body(self, current, after);
        next[0] = self.builder.ins().iadd_imm_u(next[0], step as i64);
        enter(self, next);
        self.builder.switch_to_block(after);
        last
    }

    /// Runs the routine on one row, and then whatever is due between rows.
    fn row(&mut self, row: Value) {
        let lowered = self.lowered;
        if Scalar::new(self, &lowered.routine, row).run() && !lowered.is_procedure {
            let context = self.context();
            let used = self.current(context, Context::SCRATCH_BYTES_OFFSET);
            let full = self.builder.ins().icmp_imm_u(UnsignedGreaterThanOrEqual, used, SCRATCH_RESET_BYTES as i64);
            self.when(full, true, |emitter| _ = emitter.call_rarely(Rare::ResetScratch, &[emitter.frame]));
        }
        let next = self.builder.ins().iadd_imm_u(row, 1);
        if lowered.has_quota {
            let (emitted, quota) =
                (self.builder.use_var(self.emitted), self.fixed(self.frame, offset_of!(Frame, quota)));
            let enough = self.builder.ins().icmp(UnsignedGreaterThanOrEqual, emitted, quota);
            self.leave_if(enough, |emitter| emitter.succeed(next));
        }
        // Growing a string column may have brought the end forward.
        if !lowered.expands
            && lowered.outputs.iter().any(|output| matches!(output, Output::Computed(ty, _) if ty.length().is_some()))
        {
            let end = self.current(self.frame, offset_of!(Frame, end));
            let reached = self.builder.ins().icmp(UnsignedGreaterThanOrEqual, next, end);
            self.leave_if(reached, |emitter| emitter.succeed(next));
        }
    }

    fn succeed(&mut self, row: Value) {
        let done = self.builder.ins().iconst(types::I32, Status::Done as i64);
        self.finish(row, done);
    }

    /// A new block that takes so many words.
    pub(super) fn block<const N: usize>(&mut self) -> (Block, [Value; N]) {
        let block = self.builder.create_block();
        (block, std::array::from_fn(|_| self.builder.append_block_param(block, types::I64)))
    }

    pub(super) fn jump(&mut self, block: Block, args: impl IntoIterator<Item = Value>) {
        let args: smallvec::SmallVec<[BlockArg; 4]> = args.into_iter().map(BlockArg::from).collect();
        self.builder.ins().jump(block, &args);
    }
}
