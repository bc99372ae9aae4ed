//! The kernels behind allocation, type tests and calls, and the types that such kernels take.

use sqlc_ir::Repr;
use sqlc_runtime::Result;
use sqlc_runtime::abi::{Bytes, Context, Kernel, Parameter, Slot};

use super::{Machine, Ref};
use crate::class::{Class, Layout};
use crate::translate::Unit;

/// About what fits in a JVM thread's default stack.
const MAX_CALL_DEPTH: usize = 20_000;

macro_rules! addresses {
    ($($ty:ty => $at:ty, |$address:ident| $read:expr;)*) => {$(
        impl Parameter for $ty {
            const REPR: Option<Repr> = Some(Repr::I64);
            type Raw = usize;
            type At<'a> = $at;

            unsafe fn to_slot(raw: usize) -> Slot {
                Slot::from_integer(raw as i128)
            }

            unsafe fn from_slot<'a>(_: &'a Context, slot: &Slot) -> Self::At<'a> {
                let $address = slot.low as usize;
                // SAFETY: the translator passes such a parameter only the address of such a thing, which outlives
                // the call.
                unsafe { $read }
            }
        }
    )*};
}

addresses! {
    Ref => Ref, |address| Ref::at(address);
    &Machine => &'a Machine, |address| &*std::ptr::with_exposed_provenance(address);
    &Class => &'a Class, |address| &*std::ptr::with_exposed_provenance(address);
    &Unit => &'a Unit, |address| &*std::ptr::with_exposed_provenance(address);
}

pub(crate) static NEW_OBJECT: Kernel =
    Kernel::new("new_object", |c: &Context, m: &Machine, class: &Class| m.new_object(c, class).map(Ref::address))
        .impure();

pub(crate) static NEW_WITH_STRING: Kernel =
    Kernel::new("new_with_string", |c: &Context, m: &Machine, class: &Class, s: Bytes<'_>| {
        m.new_with_string(c, class, s).map(Ref::address)
    })
    .impure();

/// The length isn't negative.
pub(crate) static NEW_ARRAY: Kernel =
    Kernel::new("new_array", |c: &Context, m: &Machine, class: &Class, length: i32| {
        m.new_array(c, class, length as u32 as usize).map(Ref::address)
    })
    .impure();

/// An array of arrays, with its lengths in the machine's first arguments.
pub(crate) static NEW_ARRAYS: Kernel =
    Kernel::new("new_arrays", |c: &Context, m: &Machine, class: &Class, levels: i32| {
        let lengths: Vec<_> = (0..levels as usize).map(|level| m.argument(level) as u32 as usize).collect();
        new_arrays(c, m, class, &lengths).map(Ref::address)
    })
    .impure();

fn new_arrays(context: &Context, machine: &Machine, class: &Class, lengths: &[usize]) -> Result<Ref> {
    let array = machine.new_array(context, class, lengths[0])?;
    if let (Layout::References(element), inner @ [_, ..]) = (&class.layout, &lengths[1..]) {
        for index in 0..lengths[0] {
            array.set_element(index, new_arrays(context, machine, element, inner)?);
        }
    }
    Ok(array)
}

/// The box of a small number, which is always the same object.
pub(crate) static CACHED_BOX: Kernel = Kernel::new("cached_box", |m: &Machine, class: &Class, number: i64| {
    let new = || {
        let object = Ref::new(&m.pinned[0], class, 0);
        object.set_word(0, number as u64);
        object
    };
    m.boxes.borrow_mut().entry((class.address(), number)).or_insert_with(new).address()
})
.impure();

pub(crate) static CLONE: Kernel = Kernel::new("clone", |c: &Context, m: &Machine, object: Ref| {
    c.charge(super::object::size(object.class(), object.length())).map(|()| m.shallow_copy(object).address())
})
.impure();

/// False for null.
pub(crate) static IS_INSTANCE: Kernel =
    Kernel::new("is_instance", |object: Ref, class: &Class| object.present().is_some_and(|o| o.class().is_a(class)))
        .impure();

pub(crate) static ARRAY_ACCEPTS: Kernel = Kernel::new("array_accepts", Ref::accepts).impure();

/// Runs a procedure of a unit; absent if the stack is too deep.
pub(crate) static CALL: Kernel = Kernel::new("call", call).effectful();

fn call(context: &Context, machine: &Machine, unit: &Unit, index: i32) -> Result<Option<bool>> {
    context.poll()?;
    if machine.depth.get() >= MAX_CALL_DEPTH {
        return Ok(None);
    }
    machine.depth.set(machine.depth.get() + 1);
    // The red zone holds a small frame and a kernel's. A procedure with a large one asks for more.
    let outcome = stacker::maybe_grow(512 << 10, 8 << 20, || unit.call(index as usize, context, machine));
    machine.depth.set(machine.depth.get() - 1);
    outcome.map(|()| Some(true))
}
