//! Takes nested values apart and puts them together, as instructions.
//!
//! A column's value is a call of [`PACK`] on its place. Whatever needs only a part of it looks through that call and
//! reads the column, so the call is dead code unless the value is needed whole.

use sqlc_ir::{Binary, Builder, Called, KernelRef, Op, Operand, Repr, Storage, Val};
use sqlc_runtime::Type;
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::kernels::collections::access::*;
use sqlc_runtime::nested::{Packer, width_of};

/// The current row's value in a nested column.
pub(super) fn input(ir: &mut Builder, column: usize, nullable: bool) -> Operand {
    let (place, always) = (ir.input(column, Storage::Fixed(8), Repr::I64, nullable), ir.bool(true));
    Operand { value: ir.call(&PACK, always, &[place.value]).value, ..place }
}

fn place_of(ir: &Builder, value: Val) -> Option<Val> {
    let inst = &ir.routine()[value];
    matches!(inst.op, Op::Call { kernel, .. } if kernel == KernelRef(&PACK)).then(|| inst.args[2])
}

/// Calls the first kernel on the value's place if it has one, and else the second on the value.
fn call_on(ir: &mut Builder, [at_place, packed]: [&'static Kernel; 2], whole: Operand, rest: &[Val]) -> Called {
    let (kernel, first) = place_of(ir, whole.value).map_or((packed, whole.value), |place| (at_place, place));
    ir.call(kernel, whole.valid, &[&[first], rest].concat())
}

/// How many items a value has, as an `I64`. NULL has none.
pub fn count(ir: &mut Builder, whole: Operand) -> Val {
    call_on(ir, [&COUNT_AT, &COUNT], whole, &[]).value
}

/// The item of type `ty` at a position, which is an `I64` from 0. It is NULL if there is none.
pub fn item(ir: &mut Builder, whole: Operand, index: Val, ty: Type) -> Operand {
    let (repr, is_in_place) = (Repr::of(ty), place_of(ir, whole.value).is_some());
    let [at_place, packed] = match repr {
        Repr::Str => [if ty.is_nested() { &PACK } else { &STRING_AT }, &STRING],
        Repr::I128 => [&WIDE_AT, &WIDE],
        _ => [&WORD_AT, &WORD],
    };
    let found = call_on(ir, [&ITEM_AT, packed], whole, &[index]);
    let valid = ir.and_not(whole.valid, found.absent);
    let bits = if is_in_place { ir.call(at_place, valid, &[found.value]).value } else { found.value };
    let value = match repr {
        Repr::Bool => ir.is_above(bits, 0),
        Repr::F32 | Repr::F64 => {
            let bits = ir.convert(bits, if repr == Repr::F32 { Repr::I32 } else { Repr::I64 });
            ir.bitcast(bits, repr)
        }
        _ => ir.convert(bits, repr),
    };
    Operand { value, valid }
}

/// The value for a key in a map of type `ty`.
pub(crate) fn look_up(ir: &mut Builder, map: Operand, key: Val, ty: Type) -> Operand {
    let fields = ty.fields().expect("it is a map");
    let rest = [bytes_of(ir, key), ir.object(fields[0].ty)];
    let found = call_on(ir, [&FIND_AT, &FIND], map, &rest);
    let valid = ir.and_not(map.valid, found.absent);
    item(ir, Operand { valid, ..map }, found.value, fields[1].ty)
}

/// A value's bytes as an item.
pub(crate) fn bytes_of(ir: &mut Builder, value: Val) -> Val {
    let bits = match ir.repr(value) {
        Repr::Str => return value,
        Repr::F32 => ir.bitcast(value, Repr::I32),
        Repr::F64 => ir.bitcast(value, Repr::I64),
        _ => value,
    };
    let (always, width) = (ir.bool(true), width_of(ir.repr(value)));
    let args = [ir.convert(bits, Repr::I128), ir.int(Repr::I32, width as i64)];
    ir.call(&BYTES_OF, always, &args).value
}

/// The nested value of these items, if all are constant.
pub(crate) fn constant(ir: &mut Builder, items: &[Operand]) -> Option<Val> {
    let mut packer = Packer::default();
    packer.begin();
    for item in items {
        match (ir.as_bool(item.valid)?, ir.repr(item.value)) {
            (false, _) => packer.push(None),
            (true, Repr::Str) => packer.push(Some(ir.as_bytes(item.value)?)),
            (true, repr) => packer.push_number(ir.as_number(item.value)?, repr),
        }
    }
    Some(packer.end(|packed| ir.string(packed)))
}

/// A nested value that is being put together, in the rows where a guard holds. Values may be begun within others.
#[derive(Clone, Copy)]
pub struct Packing {
    guard: Val,
    depth: Val,
}

impl Packing {
    /// Opens one.
    pub fn begin(ir: &mut Builder, guard: Val) -> Self {
        Self { guard, depth: ir.call(&BEGIN, guard, &[]).value }
    }

    /// Adds an item. The caller must check whether that has failed, for the value's length.
    #[must_use]
    pub fn push(self, ir: &mut Builder, item: Operand) -> Val {
        let bytes = bytes_of(ir, item.value);
        ir.call(&PUSH, self.guard, &[bytes, item.valid]).failed
    }

    /// Closes it.
    pub fn end(self, ir: &mut Builder) -> Val {
        ir.call(&END, self.guard, &[self.depth]).value
    }
}

/// Builds `body` for each number from 0 to below `count`, an `I64`.
pub fn for_each<T>(owner: &mut T, ir: fn(&mut T) -> &mut Builder, count: Val, body: impl FnOnce(&mut T, Val)) {
    let (zero, done) = (ir(owner).zero(Repr::I64), ir(owner).label(&[]));
    let (start, position) = ir(owner).begin_loop(&[zero]);
    let ends = ir(owner).le(count, position[0]);
    ir(owner).jump_if(ends, done, &[]);
    body(owner, position[0]);
    let next = ir(owner).with(Binary::Add, position[0], 1);
    ir(owner).repeat(start, &[next]);
    ir(owner).enter(done);
}
