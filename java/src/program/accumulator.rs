//! An aggregate's accumulator in the slot that the runtime keeps for it.
//!
//! A plain object lies there field by field. For each call it is put together from them as an object that needn't
//! be allocated, and what the call changes is written back. Numbers and boxes lie in the slot itself. Any other
//! object stays in the function's heap, and the slot has a handle to it.

use sqlc_ir::{Access, Repr, Val, Width};
use sqlc_runtime::abi::Kernel;

use crate::class::{ClassRef, Layout, Origin, descriptor};
use crate::jdk::boxed_primitive;
use crate::machine::{Machine, Ref, WORD};
use crate::translate::{Datum, Shape, Step, Translator};

static HELD: Kernel =
    Kernel::new("held", |machine: &Machine, handle: i64| machine.held(handle as usize).address()).impure();
static HOLD: Kernel =
    Kernel::new("hold", |machine: &Machine, handle: i64, object: Ref| machine.hold(handle as usize, object) as i64)
        .effectful();

/// How an accumulator lies in its slot.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Accumulator {
    class: ClassRef,
    /// Whether it is there field by field, rather than as one handle.
    is_flat: bool,
}

/// One thing in a slot.
#[derive(Clone, Copy)]
struct Part<'a> {
    descriptor: &'a str,
    offset: usize,
}

/// An accumulator that has been taken from its slot.
pub(crate) struct Taken {
    pub object: Datum,
    /// What its fields were then.
    fields: Vec<Datum>,
}

impl Accumulator {
    /// For what `createAccumulator` gives. Nothing may be able to lead back to a flat one, whose identity is lost.
    pub fn of(t: &mut Translator<'_>, created: &Datum) -> Step<Self> {
        let class = t.as_pointer(&created.shape)?.bound;
        let mut is_flat = matches!((&created.shape, &class.layout), (Shape::Virtual(..), Layout::Fields))
            && (matches!(class.origin, Origin::Jar) || class.is_named(crate::jdk::TUPLE));
        for field in &class.fields {
            let element = field.descriptor.trim_start_matches('[');
            is_flat &= descriptor::repr(element).is_some() || t.class(descriptor::class_name(element))?.is_value();
        }
        Ok(Self { class: if is_flat { class } else { t.class(crate::class::OBJECT)? }, is_flat })
    }

    fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let fields = self
            .class
            .fields
            .iter()
            .map(|field| &*field.descriptor)
            .chain((!self.is_flat).then_some("Ljava/lang/Object;"));
        fields.scan(0, |end, descriptor| {
            let part = Part { descriptor, offset: *end };
            *end = part.end();
            Some(part)
        })
    }

    pub fn words(&self) -> usize {
        self.parts().last().map_or(0, |last| last.end() / WORD)
    }

    /// Whether all of it is in the slot.
    pub fn is_portable(&self) -> bool {
        self.parts().all(|part| descriptor::repr(part.descriptor).is_some() || part.boxed().is_some())
    }

    pub fn take(&self, t: &mut Translator<'_>, slot: Val) -> Step<Taken> {
        let fields = self.parts().map(|part| part.load(t, slot)).collect::<Step<Vec<_>>>()?;
        if !self.is_flat {
            return Ok(Taken { object: fields[0].clone(), fields });
        }
        let object = t.new_object(&self.class)?;
        fields.iter().enumerate().try_for_each(|(index, value)| t.store_field(&object, index, value))?;
        Ok(Taken { object, fields })
    }

    /// Writes back what has changed.
    pub fn put_back(&self, t: &mut Translator<'_>, slot: Val, Taken { object, fields }: &Taken) -> Step<()> {
        for (index, part) in self.parts().enumerate() {
            let value = if self.is_flat { t.load_field(object, index)? } else { object.clone() };
            if fields.get(index) != Some(&value) {
                part.store(t, slot, &value)?;
            }
        }
        Ok(())
    }

    /// Puts a new accumulator in a slot that is all zeros, or has held another.
    pub fn put(&self, t: &mut Translator<'_>, slot: Val, created: &Datum) -> Step<()> {
        let object = t
            .cast(created, &self.class.name)
            .and_then(|object| if self.is_flat { t.require_present(&object) } else { Ok(object) })?;
        self.put_back(t, slot, &Taken { object, fields: Vec::new() })
    }
}

fn at(offset: usize) -> Access {
    Access { offset: offset as i32, width: Width::Whole, immutable: false }
}

impl Part<'_> {
    /// For a box, the form of its number, and where the flag lies that says whether it is there.
    fn boxed(&self) -> Option<(Repr, usize)> {
        let repr = descriptor::repr(boxed_primitive(descriptor::class_name(self.descriptor))?)?;
        Some((repr, self.offset + if matches!(repr, Repr::I64 | Repr::F64) { WORD } else { WORD / 2 }))
    }

    fn end(&self) -> usize {
        (self.boxed().map_or(self.offset, |(_, flag)| flag) + 1).next_multiple_of(WORD)
    }

    fn load(&self, t: &mut Translator<'_>, slot: Val) -> Step {
        let class = descriptor::class_name(self.descriptor);
        match (descriptor::repr(self.descriptor), self.boxed()) {
            (Some(repr), _) => {
                let number = t.ir.load(repr, slot, at(self.offset));
                Ok(t.number(number))
            }
            (None, Some((repr, flag))) => {
                let (number, flag) = (t.ir.load(repr, slot, at(self.offset)), t.ir.load(Repr::I32, slot, at(flag)));
                let (boxed, present) = (t.value(class, &[number])?, t.is_true(flag));
                Ok(t.null_unless(present, &boxed))
            }
            (None, None) => {
                let args = [t.ir.instance(), t.ir.load(Repr::I64, slot, at(self.offset))];
                let (address, class) = (t.kernel(&HELD, &args)?, t.class(class)?);
                Ok(t.found_at(address, class))
            }
        }
    }

    fn store(&self, t: &mut Translator<'_>, slot: Val, value: &Datum) -> Step<()> {
        let word = match (descriptor::repr(self.descriptor), self.boxed()) {
            (Some(_), _) => value.number(),
            (None, Some((_, flag))) => {
                let (class, present) =
                    (t.class(descriptor::class_name(self.descriptor))?, t.ir.convert(value.present(), Repr::I32));
                t.ir.store(slot, at(flag), present);
                t.unpack(value, &class)?.parts[1]
            }
            (None, None) => {
                let args = [t.ir.instance(), t.ir.load(Repr::I64, slot, at(self.offset)), t.pointer_to(value)?.0];
                t.kernel(&HOLD, &args)?
            }
        };
        t.ir.store(slot, at(self.offset), word);
        Ok(())
    }
}
