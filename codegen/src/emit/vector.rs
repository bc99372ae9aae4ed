//! A routine without branches, on four rows at a time in 128-bit vectors.
//!
//! Four 32-bit numbers take one vector and four 64-bit numbers two. A boolean is a mask in either of those shapes,
//! made when something asks for it.

use std::mem::offset_of;

use cranelift_codegen::ir::{
    Block, Endianness, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Type, Value, types,
};
use recursive::recursive;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use sqlc_ir::{Binary, BlockId, Exit, Op, Repr, Routine, Storage, Unary, Val};
use sqlc_runtime::abi::{Entry, Slot};
use sqlc_runtime::execution::Output;

use super::frame::{FIXED, PLAIN};
use super::output::{Written, written};
use super::{Emitter, part_types};

pub(super) const LANES: usize = 4;

/// A longer routine runs out of registers, and would take three times as long to compile.
const MAX_INSTRUCTIONS: usize = 400;

type Lanes = SmallVec<[Value; 2]>;

/// For each four bits, their mask in narrow lanes and then in wide ones.
#[repr(align(64))]
struct Masks([[i32; 16]; 16]);

static MASKS: Masks = {
    let (mut masks, mut cell) = ([[0; 16]; 16], 0);
    while cell < 16 * 12 {
        let (bits, word) = (cell / 12, cell % 12);
        let lane = if word < LANES { word } else { (word - LANES) / 2 };
        masks[bits][word] = -((bits >> lane & 1) as i32);
        cell += 1;
    }
    Masks(masks)
};

/// Whether every instruction has a vector form that is worth having.
pub(super) fn supports(routine: &Routine, outputs: &[Output]) -> bool {
    use Repr::*;
    let entry = &routine[BlockId::ENTRY];
    let has_lanes = |value: &Val| matches!(routine[*value].repr, Bool | I32 | I64 | F32 | F64);
    let is_plain = |storage| matches!(storage, Storage::Bits | Storage::Fixed(4 | 8));
    let is_supported = |value: &Val| {
        let inst = &routine[*value];
        let fits = match inst.op {
            Op::Check(_) => return true,
            Op::Input(_, storage) => is_plain(storage),
            Op::Emit => written(outputs, &inst.args).all(|output| is_plain(output.storage)),
            Op::Binary(Binary::Div | Binary::Rem) => inst.repr.is_float(),
            Op::Binary(Binary::Shl | Binary::Shr | Binary::UnsignedShr) => routine.number(inst.args[1]).is_some(),
            Op::Unary(op) => !matches!(op, Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros),
            Op::Convert => matches!(
                (routine[inst.args[0]].repr, inst.repr),
                (Bool | I64, I32) | (Bool, I64) | (I32, I64 | F32 | F64) | (F32, F64) | (F64, F32)
            ),
            Op::Call { kernel, .. } => kernel.lanes.is_some(),
            Op::InputValid(_)
            | Op::Parameter(_)
            | Op::ParameterValid(_)
            | Op::Binary(_)
            | Op::Compare(_)
            | Op::Bitcast
            | Op::Select => true,
            _ => false,
        };
        fits && has_lanes(value) && inst.args.iter().all(has_lanes)
    };
    matches!(entry.exit, Exit::Return) && entry.insts.len() <= MAX_INSTRUCTIONS && entry.insts.iter().all(is_supported)
}

pub(super) struct Vector<'e, 'a> {
    code: &'e mut Emitter<'a>,
    routine: &'e Routine,
    /// The first of the four rows, a multiple of four.
    row: Value,
    /// By value, and by whether its lanes are wide.
    made: FxHashMap<(Val, bool), Lanes>,
    /// Whether a boolean comes about in wide lanes; none if either is as cheap.
    shapes: FxHashMap<Val, Option<bool>>,
}

impl<'e, 'a> Vector<'e, 'a> {
    pub(super) fn new(code: &'e mut Emitter<'a>, routine: &'e Routine, row: Value) -> Self {
        let mut shapes = FxHashMap::default();
        for &value in routine[BlockId::ENTRY].insts.iter().filter(|&&value| routine[value].repr == Repr::Bool) {
            let inst = &routine[value];
            let of_args = inst.args.iter().filter_map(|arg| shapes.get(arg).copied().flatten()).min();
            shapes.insert(
                value,
                if let Op::Compare(_) = inst.op { Some(is_wide(routine[inst.args[0]].repr)) } else { of_args },
            );
        }
        Self { code, routine, row, made: FxHashMap::default(), shapes }
    }

    /// Runs the routine. If a check fails for any of the rows, it writes nothing and jumps to `give_up`.
    pub(super) fn run(mut self, give_up: Block) {
        let (routine, row) = (self.routine, self.row);
        let insts = || routine[BlockId::ENTRY].insts.iter().map(|&value| &routine[value]);
        let failures: Vec<_> =
            insts().filter(|inst| matches!(inst.op, Op::Check(_))).map(|check| self.bits(check.args[0])).collect();
        if let Some(any) = failures.into_iter().reduce(|a, b| self.code.builder.ins().bor(a, b)) {
            self.code.leave_if(any, |code| code.jump(give_up, [row]));
        }
        for emit in insts().filter(|inst| inst.op == Op::Emit) {
            for Written { column, storage, value, valid, stores_validity } in
                written(&self.code.lowered.outputs, &emit.args)
            {
                let values = self.code.output_values(column);
                if let Storage::Fixed(bytes) = storage {
                    let address = self.code.element(values, row, bytes.into());
                    for (vector, offset) in self.number(value).into_iter().zip([0, 16]) {
                        self.code.builder.ins().store(PLAIN, vector, address, offset);
                    }
                } else {
                    self.write_flags(values, value);
                }
                if stores_validity {
                    let flags = self.code.output_validity(column);
                    self.write_flags(flags, valid);
                }
            }
        }
    }

    /// A boolean as the low four bits of an `I32`.
    pub(super) fn bits(&mut self, flag: Val) -> Value {
        let mask = self.lanes(flag, false)[0];
        self.code.builder.ins().vhigh_bits(types::I32, mask)
    }

    fn write_flags(&mut self, flags: Value, flag: Val) {
        // The product moves each bit to the bottom of a byte of its own.
        let (bits, address) = (self.bits(flag), self.code.element(flags, self.row, 1));
        let spread = self.code.builder.ins().imul_imm_u(bits, 0x0020_4081);
        let bytes = self.code.builder.ins().band_imm_u(spread, 0x0101_0101);
        self.code.builder.ins().store(PLAIN, bytes, address, 0);
    }

    fn number(&mut self, value: Val) -> Lanes {
        self.lanes(value, is_wide(self.routine[value].repr))
    }

    #[recursive]
    fn lanes(&mut self, value: Val, wide: bool) -> Lanes {
        if let Some(made) = self.made.get(&(value, wide)) {
            return made.clone();
        }
        let lanes = if self.shapes.get(&value) == Some(&Some(!wide)) {
            let other = self.lanes(value, !wide);
            if wide { self.doubled(other[0]) } else { self.low_halves(&other) }
        } else {
            self.make(value, wide)
        };
        self.made.insert((value, wide), lanes.clone());
        lanes
    }

    fn make(&mut self, value: Val, wide: bool) -> Lanes {
        let (inst, count) = (&self.routine[value], 1 + usize::from(wide));
        let (args, repr) = (&inst.args[..], inst.repr);
        let ty = if repr == Repr::Bool { mask_type(wide) } else { vector_type(repr) };
        match inst.op {
            Op::Number(bits) => {
                let (bits, bytes) = (if repr == Repr::Bool { -bits } else { bits }, ty.lane_type().bytes() as usize);
                let constant =
                    self.code.builder.func.dfg.constants.insert(bits.to_le_bytes()[..bytes].repeat(16 / bytes).into());
                smallvec![self.code.builder.ins().vconst(ty, constant); count]
            }
            Op::Parameter(index) | Op::ParameterValid(index) => {
                let (slots, offset) = self.code.parameter(index);
                let field =
                    if inst.op == Op::Parameter(index) { offset_of!(Slot, low) } else { offset_of!(Slot, valid) };
                let mut lane = self.code.builder.ins().load(part_types(repr)[0], FIXED, slots, offset + field as i32);
                if repr == Repr::Bool {
                    lane = self.code.builder.ins().bmask(ty.lane_type(), lane);
                }
                smallvec![self.code.builder.ins().splat(ty, lane); count]
            }
            Op::InputValid(column) => {
                let bitmap = self.code.input_validity(column as usize);
                self.mask_from(bitmap, wide)
            }
            Op::Input(column, storage) => {
                let values = self.code.input_values(column as usize);
                let Storage::Fixed(bytes) = storage else { return self.mask_from(values, wide) };
                let address = self.code.element(values, self.row, bytes.into());
                self.load(ty, address, 0, count)
            }
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::UnsignedShr)) => {
                let amount = self.code.constant(Repr::I32, self.routine.number(args[1]).unwrap_or(0));
                self.map(args[0], wide, |code, vector| code.binary(op, vector, amount))
            }
            Op::Binary(op) => self.zip(args, wide, |code, a, b| code.binary(op, a, b)),
            Op::Compare(op) => self.zip(args, wide, |code, a, b| code.compare(op, a, b)),
            Op::Unary(Unary::Not) => self.map(args[0], wide, |code, mask| code.builder.ins().bnot(mask)),
            Op::Unary(op) => self.map(args[0], wide, |code, vector| code.unary(op, vector)),
            Op::Bitcast => self.map(args[0], wide, |code, vector| code.reinterpret(vector, ty)),
            Op::Select => {
                let (then, otherwise) = (self.lanes(args[1], wide), self.lanes(args[2], wide));
                self.select(args[0], then, otherwise)
            }
            Op::Call { kernel, .. } => self.call(kernel.lanes.expect("only such a kernel is supported"), args),
            _ => self.convert(args[0], repr),
        }
    }

    fn select(&mut self, condition: Val, then: Lanes, otherwise: Lanes) -> Lanes {
        let masks = self.lanes(condition, then.len() > 1);
        let chosen = masks.into_iter().zip(then.into_iter().zip(otherwise)).map(|(mask, (a, b))| {
            let mask = self.code.reinterpret(mask, self.code.builder.func.dfg.value_type(a));
            self.code.builder.ins().bitselect(mask, a, b)
        });
        chosen.collect()
    }

    /// Passes four doubles through a function, unless the guard holds for none of them.
    fn call(&mut self, entry: Entry, args: &[Val]) -> Lanes {
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<[f64; LANES]>() as u32, 4);
        let (guard, argument, room) = (args[0], self.number(args[2]), self.code.builder.create_sized_stack_slot(room));
        let room = self.code.builder.ins().stack_addr(types::I64, room, 0);
        for (vector, offset) in argument.into_iter().zip([0, 16]) {
            self.code.builder.ins().store(PLAIN, vector, room, offset);
        }
        let results = |code: &mut Emitter<'_>| [0, 16].map(|at| code.builder.ins().load(types::F64X2, PLAIN, room, at));
        if self.routine.number(guard) == Some(1) {
            self.code.call(entry, &[room]);
            return results(self.code).into();
        }
        let wanted = self.bits(guard);
        self.code.when(wanted, false, |code| _ = code.call(entry, &[room]));
        let (made, fallback) = (results(self.code).into(), self.number(args[1]));
        self.select(guard, made, fallback)
    }

    fn convert(&mut self, operand: Val, to: Repr) -> Lanes {
        let from = self.routine[operand].repr;
        if from == Repr::Bool {
            return self.map(operand, is_wide(to), |code, mask| code.builder.ins().ineg(mask));
        }
        let lanes = self.number(operand);
        if is_wide(from) {
            let narrowed: Lanes =
                lanes.iter().map(|&v| if to == Repr::F32 { self.code.builder.ins().fvdemote(v) } else { v }).collect();
            return if to == Repr::F32 {
                self.shuffle(&narrowed, [0, 1, 4, 5], types::F32X4)
            } else {
                self.low_halves(&lanes)
            };
        }
        if to == Repr::F32 {
            return smallvec![self.code.builder.ins().fcvt_from_sint(types::F32X4, lanes[0])];
        }
        let upper = self.shuffle(&[lanes[0]; 2], [2, 3, 2, 3], vector_type(from))[0];
        let widened = [lanes[0], upper].into_iter().map(|half| {
            if from == Repr::F32 {
                return self.code.builder.ins().fvpromote_low(half);
            }
            let integers = self.code.builder.ins().swiden_low(half);
            if to == Repr::F64 { self.code.builder.ins().fcvt_from_sint(types::F64X2, integers) } else { integers }
        });
        widened.collect()
    }

    fn map(&mut self, operand: Val, wide: bool, mut apply: impl FnMut(&mut Emitter<'a>, Value) -> Value) -> Lanes {
        self.lanes(operand, wide).into_iter().map(|vector| apply(self.code, vector)).collect()
    }

    fn zip(
        &mut self,
        operands: &[Val],
        wide: bool,
        mut apply: impl FnMut(&mut Emitter<'a>, Value, Value) -> Value,
    ) -> Lanes {
        let (first, second) = (self.lanes(operands[0], wide), self.lanes(operands[1], wide));
        first.into_iter().zip(second).map(|(a, b)| apply(self.code, a, b)).collect()
    }

    fn load(&mut self, ty: Type, address: Value, offset: i32, count: usize) -> Lanes {
        (0..count as i32).map(|index| self.code.builder.ins().load(ty, FIXED, address, offset + 16 * index)).collect()
    }

    fn mask_from(&mut self, bitmap: Value, wide: bool) -> Lanes {
        let (bits, table) =
            (self.code.bits_from(bitmap, self.row), self.code.word(MASKS.0.as_ptr().expose_provenance()));
        let four = self.code.builder.ins().band_imm_u(bits, 15);
        let index = self.code.builder.ins().uextend(types::I64, four);
        let entry = self.code.element(table, index, size_of::<[i32; 16]>() as u32);
        self.load(mask_type(wide), entry, 16 * i32::from(wide), 1 + usize::from(wide))
    }

    fn doubled(&mut self, mask: Value) -> Lanes {
        [[0, 4, 1, 5], [2, 6, 3, 7]].into_iter().map(|words| self.shuffle(&[mask; 2], words, types::I64X2)[0]).collect()
    }

    fn low_halves(&mut self, wide: &[Value]) -> Lanes {
        self.shuffle(wide, [0, 2, 4, 6], types::I32X4)
    }

    /// Four of the eight 32-bit words of two vectors.
    fn shuffle(&mut self, vectors: &[Value], words: [u8; 4], ty: Type) -> Lanes {
        let bytes: Vec<u8> = words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect();
        let order = self.code.builder.func.dfg.immediates.push(bytes.into());
        let [a, b] = [0, 1].map(|index| self.code.reinterpret(vectors[index], types::I8X16));
        let shuffled = self.code.builder.ins().shuffle(a, b, order);
        smallvec![self.code.reinterpret(shuffled, ty)]
    }
}

impl Emitter<'_> {
    fn reinterpret(&mut self, vector: Value, ty: Type) -> Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.builder.func.dfg.value_type(vector) == ty {
            vector
        } else {
            self.builder.ins().bitcast(ty, flags, vector)
        }
    }
}

fn is_wide(repr: Repr) -> bool {
    matches!(repr, Repr::I64 | Repr::F64)
}

fn mask_type(wide: bool) -> Type {
    if wide { types::I64X2 } else { types::I32X4 }
}

fn vector_type(repr: Repr) -> Type {
    let lane = part_types(repr)[0];
    lane.by(128 / lane.bits()).expect("every number has a vector type")
}
