//! A routine on one row.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value, types};
use rustc_hash::FxHashMap;
use sqlc_ir::{Binary, BlockId, Comparison, Edge, Exit, Op, Repr, Routine, Storage, Unary, Val};
use sqlc_runtime::abi::{Context, Frame, Slot};

use super::frame::{FIXED, PLAIN};
use super::parking::Parking;
use super::{Emitter, Held, part_types};

pub(super) struct Scalar<'e, 'a> {
    pub code: &'e mut Emitter<'a>,
    pub routine: &'e Routine,
    pub row: Value,
    /// None for constants, and for concatenations that stay in pieces.
    pub values: Vec<Option<Held>>,
    /// How each call ended.
    pub statuses: FxHashMap<Val, Value>,
    /// Whether something needs the value in one piece.
    pub needed_whole: Vec<bool>,
    pub uses_scratch: bool,
    parking: Option<Parking>,
}

impl<'e, 'a> Scalar<'e, 'a> {
    pub(super) fn new(code: &'e mut Emitter<'a>, routine: &'e Routine, row: Value) -> Self {
        let (values, needed_whole) = (vec![None; routine.value_count()], super::strings::needed_whole(routine));
        let parking = Parking::plan(code, routine);
        Self { code, routine, row, values, statuses: FxHashMap::default(), needed_whole, uses_scratch: false, parking }
    }

    /// Runs a routine of one block, and gives one of its booleans.
    pub(super) fn test(mut self, result: Val) -> Value {
        self.routine[BlockId::ENTRY].insts.iter().for_each(|&value| self.instruction(value));
        self.number(result)
    }

    /// Runs the routine, and says whether it may leave strings in scratch memory.
    pub(super) fn run(mut self) -> bool {
        let (routine, order, done) = (self.routine, self.routine.block_order(), self.code.builder.create_block());
        let mut blocks = vec![done; routine.block_count()];
        for &id in &order[1..] {
            let block = self.code.builder.create_block();
            blocks[id.index()] = block;
            if routine[id].cold {
                self.code.builder.set_cold_block(block);
            }
            for &param in &routine[id].params {
                self.values[param.index()] = Some(self.block_parameter(block, routine[param].repr));
            }
        }
        for id in order {
            if id != BlockId::ENTRY {
                self.code.builder.switch_to_block(blocks[id.index()]);
                routine[id].params.iter().for_each(|&param| self.park(param));
            }
            routine[id].insts.iter().for_each(|&value| self.instruction(value));
            let target = |edge: &Edge| blocks[edge.block.index()];
            match &routine[id].exit {
                Exit::Return => self.code.jump(done, []),
                Exit::Jump(edge) => self.follow(edge, target(edge)),
                Exit::Branch(condition, edges) => {
                    // Cranelift would compute both edges' values before the branch, unless each has a block.
                    let condition = self.number(*condition);
                    let [then, otherwise] = edges
                        .each_ref()
                        .map(|edge| if edge.args.is_empty() { target(edge) } else { self.code.builder.create_block() });
                    self.code.builder.ins().brif(condition, then, &[], otherwise, &[]);
                    for (edge, own) in edges.iter().zip([then, otherwise]).filter(|(edge, _)| !edge.args.is_empty()) {
                        self.code.builder.switch_to_block(own);
                        if routine[id].cold || routine[edge.block].cold {
                            self.code.builder.set_cold_block(own);
                        }
                        self.follow(edge, target(edge));
                    }
                }
            }
        }
        self.code.builder.switch_to_block(done);
        self.uses_scratch
    }

    pub(super) fn block_parameter(&mut self, block: Block, repr: Repr) -> Held {
        let parts: smallvec::SmallVec<[_; 2]> =
            part_types(repr).iter().map(|&ty| self.code.builder.append_block_param(block, ty)).collect();
        Held::of(&parts)
    }

    fn follow(&mut self, edge: &Edge, target: Block) {
        let args: Vec<_> = edge.args.iter().flat_map(|&arg| self.held(arg).parts()).collect();
        self.code.jump(target, args);
    }

    pub(super) fn held(&mut self, value: Val) -> Held {
        let (inst, tables) = (&self.routine[value], &self.routine.tables);
        match inst.op {
            Op::Number(bits) => Held::Number(self.code.constant(inst.repr, bits)),
            Op::Object(index) => Held::Number(self.code.word(tables.objects[index as usize].address())),
            Op::String(index) => {
                let slot = Slot::from_bytes(tables.strings[index as usize].bytes());
                Held::String { start: self.code.word(slot.low as usize), length: self.code.word(slot.high as usize) }
            }
            _ => match self.values[value.index()] {
                Some(held) => {
                    self.parking.as_ref().and_then(|own| own.load(self.code, self.routine, value)).unwrap_or(held)
                }
                None => self.join(&inst.args),
            },
        }
    }

    fn park(&mut self, value: Val) {
        if let Some((parking, held)) = self.parking.as_ref().zip(self.values[value.index()]) {
            parking.store(self.code, value, held);
        }
    }

    pub(super) fn number(&mut self, value: Val) -> Value {
        self.held(value).parts().next().expect("a value has a part")
    }

    fn instruction(&mut self, value: Val) {
        let inst = &self.routine[value];
        let (args, repr) = (&inst.args[..], inst.repr);
        let held = match inst.op {
            Op::Input(column, storage) => self.input(column as usize, storage, repr),
            Op::InputValid(column) => {
                let bitmap = self.code.input_validity(column as usize);
                self.bit(bitmap)
            }
            Op::Parameter(index) => {
                let (slots, offset) = self.code.parameter(index);
                self.code.read_slot(slots, offset, repr, FIXED)
            }
            Op::ParameterValid(index) => {
                let (slots, offset) = self.code.parameter(index);
                self.code.read_slot(slots, offset + offset_of!(Slot, valid) as i32, repr, FIXED)
            }
            Op::Binary(Binary::And) if let Some(test) = self.range_test(args[0], args[1]) => Held::Number(test),
            // Cranelift would branch on the flipped flag, and not on the comparison.
            Op::Unary(Unary::Not) if let Some((code, a, b)) = self.integer_comparison(value) => {
                let (a, b) = (self.number(a), self.number(b));
                Held::Number(self.code.builder.ins().icmp(code, a, b))
            }
            Op::Binary(op) => Held::Number(self.binary(op, repr, args[0], args[1])),
            Op::Unary(op) => {
                let operand = self.number(args[0]);
                Held::Number(self.code.unary(op, operand))
            }
            Op::Compare(op) => {
                let (a, b) = (self.number(args[0]), self.number(args[1]));
                Held::Number(self.code.compare(op, a, b))
            }
            Op::Convert => Held::Number(self.convert(args[0], repr)),
            Op::Bitcast => {
                let operand = self.number(args[0]);
                Held::Number(self.code.builder.ins().bitcast(part_types(repr)[0], MemFlagsData::new(), operand))
            }
            Op::Select => self.select(args, repr),
            Op::Concat if !self.needed_whole[value.index()] => return,
            Op::Length | Op::Slice | Op::Concat | Op::FirstWord | Op::ByteMask(_) => {
                self.string_operation(inst.op, args)
            }
            Op::Address => Held::Number(self.number(args[0])),
            Op::StringAt => Held::String { start: self.number(args[0]), length: self.number(args[1]) },
            Op::Load(access) => Held::Number(self.load(access, args[0], repr)),
            Op::Store(access) => return self.store(access, args[0], args[1]),
            Op::Instance(index) => {
                self.uses_scratch = true;
                Held::Number(self.code.instance(index as usize))
            }
            Op::Interrupted => Held::Number(self.code.interrupted()),
            Op::Call { kernel, cold } => self.call_kernel(value, kernel.0, cold),
            Op::Invoke(index) => self.invoke(value, index),
            Op::Absent | Op::Failed => self.outcome(inst.op, args[0]),
            Op::Check(site) => return self.check(site as usize, args[0], &args[1..]),
            Op::Count(counter) => return self.count(counter as usize),
            Op::Emit => return self.emit(args),
            Op::Hold => return self.hold(args),
            Op::HasCollected => {
                let context = self.code.context();
                Held::Number(self.code.builder.ins().iadd_imm_u(context, Context::HAS_COLLECTED_OFFSET as i64))
            }
            Op::Number(_) | Op::String(_) | Op::Object(_) | Op::BlockParameter => unreachable!("it stands in no block"),
        };
        self.values[value.index()] = Some(held);
        self.park(value);
    }

    fn input(&mut self, column: usize, storage: Storage, repr: Repr) -> Held {
        let values = self.code.input_values(column);
        let bytes = match storage {
            Storage::Nothing | Storage::Bits => return self.bit(values),
            Storage::Fixed(bytes) => bytes.into(),
            Storage::Offsets => 4,
        };
        let address = self.code.element(values, self.row, bytes);
        if storage == Storage::Offsets {
            let [from, to] = [0, 4].map(|offset| self.code.builder.ins().uload32(FIXED, address, offset));
            let data = self.code.input_data(column);
            return Held::String {
                start: self.code.builder.ins().iadd(data, from),
                length: self.code.builder.ins().isub(to, from),
            };
        }
        let load = self.code.builder.ins();
        Held::Number(match bytes {
            1 => load.sload8(types::I32, FIXED, address, 0),
            2 => load.sload16(types::I32, FIXED, address, 0),
            _ => load.load(part_types(repr)[0], FIXED, address, 0),
        })
    }

    /// What a boolean compares, if it is a comparison of integers of up to 64 bits or the opposite of one.
    fn integer_comparison(&self, test: Val) -> Option<(IntCC, Val, Val)> {
        let (inst, is_opposite) = match &self.routine[test] {
            inst if inst.op == Op::Unary(Unary::Not) => (&self.routine[inst.args[0]], true),
            inst => (inst, false),
        };
        let Op::Compare(op) = inst.op else { return None };
        let code = if is_opposite { condition_codes(op).1.complement() } else { condition_codes(op).1 };
        matches!(self.routine[inst.args[0]].repr, Repr::I32 | Repr::I64).then(|| (code, inst.args[0], inst.args[1]))
    }

    /// One unsigned comparison for `low <= x AND x <= high`.
    fn range_test(&mut self, first: Val, second: Val) -> Option<Value> {
        let bound = |test: Val| {
            let (code, x, limit) = match self.integer_comparison(test)? {
                (code, a, b) if let Some(limit) = self.routine.number(b) => (code, a, limit),
                (code, a, b) => (code.swap_args(), b, self.routine.number(a)?),
            };
            match code {
                IntCC::SignedLessThan => Some((x, true, limit - 1)),
                IntCC::SignedLessThanOrEqual => Some((x, true, limit)),
                IntCC::SignedGreaterThan => Some((x, false, limit + 1)),
                IntCC::SignedGreaterThanOrEqual => Some((x, false, limit)),
                _ => None,
            }
        };
        let (x, low, high) = match (bound(first)?, bound(second)?) {
            ((x, false, low), (y, true, high)) | ((x, true, high), (y, false, low)) if x == y && low <= high => {
                (x, low, high)
            }
            _ => return None,
        };
        let (repr, x) = (self.routine[x].repr, self.number(x));
        let (low, span) = (self.code.constant(repr, low), self.code.constant(repr, high - low));
        let above_low = self.code.builder.ins().isub(x, low);
        Some(self.code.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, above_low, span))
    }

    fn bit(&mut self, bitmap: Value) -> Held {
        let bits = self.code.bits_from(bitmap, self.row);
        let bit = self.code.builder.ins().band_imm_u(bits, 1);
        Held::Number(self.code.builder.ins().ireduce(types::I8, bit))
    }

    fn binary(&mut self, op: Binary, repr: Repr, a: Val, b: Val) -> Value {
        let (x, y) = (self.number(a), self.number(b));
        let could_trap = matches!(op, Binary::Div | Binary::Rem) && !repr.is_float();
        if !could_trap || self.routine.number(b).is_some_and(|divisor| !(-1..=0).contains(&divisor)) {
            return self.code.binary(op, x, y);
        }
        // 0 and -1 divide as 1, and the quotient of the latter is then negated.
        let (one, raised) = (self.code.constant(repr, 1), self.code.builder.ins().iadd_imm_u(y, 1));
        let is_special = self.code.builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, raised, one);
        let divisor = self.code.builder.ins().select(is_special, one, y);
        let (result, negated) = (self.code.binary(op, x, divisor), self.code.builder.ins().ineg(x));
        if op == Binary::Div { self.code.builder.ins().select(raised, result, negated) } else { result }
    }

    fn convert(&mut self, operand: Val, to: Repr) -> Value {
        let (mut value, mut from, ty) = (self.number(operand), self.routine[operand].repr, part_types(to)[0]);
        if from == Repr::Bool && to != Repr::Bool {
            (value, from) = (self.code.builder.ins().uextend(types::I32, value), Repr::I32);
        }
        let (widens, ins) = (part_types(from)[0].bits() < ty.bits(), self.code.builder.ins());
        match (from.is_float(), to.is_float()) {
            _ if from == to => value,
            (true, true) if widens => ins.fpromote(ty, value),
            (true, true) => ins.fdemote(ty, value),
            (true, false) => ins.fcvt_to_sint_sat(ty, value),
            (false, true) => ins.fcvt_from_sint(ty, value),
            (false, false) if widens => ins.sextend(ty, value),
            (false, false) => ins.ireduce(ty, value),
        }
    }

    fn select(&mut self, args: &[Val], repr: Repr) -> Held {
        let (condition, mut then, mut otherwise) = (self.number(args[0]), self.held(args[1]), self.held(args[2]));
        // The empty string may as well start where the other does, if that can always be read.
        if let (Held::String { start: first, .. }, Held::String { start: second, .. }) = (&mut then, &mut otherwise) {
            let is_whole = |arm: Val| matches!(self.routine[arm].op, Op::String(_) | Op::Input(..));
            match [args[1], args[2]].map(|arm| self.routine.bytes(arm) == Some(&[])) {
                [_, true] if is_whole(args[1]) => *second = *first,
                [true, _] if is_whole(args[2]) => *first = *second,
                _ => {}
            }
        }
        let test = &self.routine[args[0]];
        let is_extreme = test.op == Op::Compare(Comparison::Lt) && args[1..].iter().all(|arg| test.args.contains(arg));
        let builder = &mut self.code.builder;
        let parts = then.parts().zip(otherwise.parts()).map(|(a, b)| {
            if repr == Repr::I128 {
                // Cranelift may turn a whole select into a 128-bit minimum or maximum, which it can't lower.
                let [(a_low, a_high), (b_low, b_high)] = [a, b].map(|value| builder.ins().isplit(value));
                let [low, high] =
                    [(a_low, b_low), (a_high, b_high)].map(|(a, b)| builder.ins().select(condition, a, b));
                return builder.ins().iconcat(low, high);
            }
            if !repr.is_float() || is_extreme {
                return builder.ins().select(condition, a, b);
            }
            // Apart from a minimum or maximum, selecting floats would take a branch on x86-64.
            let (float, flags) = (part_types(repr)[0], MemFlagsData::new());
            let [a, b] = [a, b].map(|value| builder.ins().bitcast(float.as_int(), flags, value));
            let bits = builder.ins().select(condition, a, b);
            builder.ins().bitcast(float, flags, bits)
        });
        Held::of(&parts.collect::<smallvec::SmallVec<[_; 2]>>())
    }

    fn count(&mut self, counter: usize) {
        let (counters, offset) =
            (self.code.fixed(self.code.frame, offset_of!(Frame, counters)), counter * size_of::<u64>());
        let count = self.code.current(counters, offset);
        let next = self.code.builder.ins().iadd_imm_u(count, 1);
        self.code.builder.ins().store(PLAIN, next, counters, offset as i32);
    }
}

fn condition_codes(op: Comparison) -> (FloatCC, IntCC) {
    match op {
        Comparison::Eq => (FloatCC::Equal, IntCC::Equal),
        Comparison::Ne => (FloatCC::NotEqual, IntCC::NotEqual),
        Comparison::Lt => (FloatCC::LessThan, IntCC::SignedLessThan),
        Comparison::Below => (FloatCC::LessThan, IntCC::UnsignedLessThan),
        Comparison::Le => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
    }
}

/// The operations that are spelled alike for one number and for a vector of them.
impl Emitter<'_> {
    fn holds_floats(&self, value: Value) -> bool {
        self.builder.func.dfg.value_type(value).lane_type().is_float()
    }

    pub(super) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (is_float, ins) = (self.holds_floats(a), self.builder.ins());
        match op {
            Binary::Add if is_float => ins.fadd(a, b),
            Binary::Sub if is_float => ins.fsub(a, b),
            Binary::Mul if is_float => ins.fmul(a, b),
            Binary::Div if is_float => ins.fdiv(a, b),
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::Div => ins.sdiv(a, b),
            Binary::Rem => ins.srem(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::Shr => ins.sshr(a, b),
            Binary::UnsignedShr => ins.ushr(a, b),
        }
    }

    pub(super) fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            Unary::Not => ins.bxor_imm_u(a, 1),
            Unary::Neg => ins.fneg(a),
            Unary::Abs => ins.fabs(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Nearest => ins.nearest(a),
            Unary::CountOnes => ins.popcnt(a),
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
        }
    }

    pub(super) fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Value {
        let (float, integer) = condition_codes(op);
        if self.holds_floats(a) { self.builder.ins().fcmp(float, a, b) } else { self.builder.ins().icmp(integer, a, b) }
    }
}
