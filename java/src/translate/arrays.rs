//! Arrays, virtual or in memory.

use std::rc::Rc;

use sqlc_ir::{Access, Binary, Repr, Val, Width};

use super::values::access;
use super::{Datum, Place, Shape, Step, Thrown, Translator};
use crate::class::{ClassRef, Layout, descriptor};
use crate::machine::kernels::{ARRAY_ACCEPTS, NEW_ARRAY, NEW_ARRAYS};
use crate::machine::{ELEMENTS, HEADER, Machine, WORD};

/// The longest array whose elements are kept in registers.
const MAX_VIRTUAL_LENGTH: i128 = 32;

impl Translator<'_> {
    /// An array of this class whose elements are zero.
    pub fn new_array(&mut self, class: &str, length: Val) -> Step {
        self.new_arrays(class, &[length])
    }

    /// An array of this class with these elements.
    pub fn array_of(&mut self, class: &str, elements: &[Datum]) -> Step {
        let length = self.ir.int(Repr::I32, elements.len() as i64);
        let array = self.new_array(class, length)?;
        for (index, element) in (0..).zip(elements) {
            let index = self.ir.int(Repr::I32, index);
            self.store_element(&array, index, kind_of(class), element)?;
        }
        Ok(array)
    }

    pub(super) fn new_arrays(&mut self, name: &str, lengths: &[Val]) -> Step {
        if lengths.is_empty() || name.bytes().take_while(|&byte| byte == b'[').count() < lengths.len() {
            return Err(self.malformed("makes an array with the wrong number of lengths"));
        }
        for &length in lengths {
            let negative = self.ir.is_below(length, 0);
            self.throw_if(negative, Thrown::new("java/lang/NegativeArraySizeException", "{}").with(&[length]))?;
        }
        let (class, site) = (self.class(name)?, self.new_site());
        if let ([_], Some(length @ 0..=MAX_VIRTUAL_LENGTH), true) =
            (lengths, self.ir.as_number(lengths[0]), self.may_be_virtual(site, &class))
        {
            // The length follows the elements, so that even an empty array has some content.
            let mut content = vec![self.zero_of(&name[1..]); length as usize];
            content.push(self.number(lengths[0]));
            return Ok(self.new_virtual(site, &class, content));
        }
        let (machine, header) = (self.ir.instance(), self.class_address(&class));
        if let [length] = *lengths {
            return self.kernel(&NEW_ARRAY, &[machine, header, length]).map(|address| self.made_at(address, class));
        }
        for (level, &length) in lengths.iter().enumerate() {
            self.class(&name[level..]).map(|inner| self.instantiates(&inner))?;
            self.ir.store(machine, access(Machine::ARGUMENTS_OFFSET + level * WORD, false), length);
        }
        let levels = self.ir.int(Repr::I32, lengths.len() as i64);
        self.kernel(&NEW_ARRAYS, &[machine, header, levels]).map(|address| self.made_at(address, class))
    }

    /// Null throws.
    pub fn array_length(&mut self, array: &Datum) -> Step<Val> {
        let array = self.require_present(array)?;
        if !self.as_pointer(&array.shape)?.bound.is_array() {
            return Err(self.malformed("takes something else for an array"));
        }
        if let Some(split) = self.as_split(&array) {
            return Ok(self.part_count(split));
        }
        if let Some(length) = self.virtual_content(&array).map(|content| content.len() - 1) {
            return Ok(self.ir.int(Repr::I32, length as i64));
        }
        Ok(match self.pointer_to(&array)? {
            (_, super::Pointer { known: Some(twin), .. }) => self.ir.int(Repr::I32, twin.length() as i64),
            (address, _) => self.ir.load(Repr::I32, address, access(HEADER, true)),
        })
    }

    /// The elements of an array of references whose length is known while translating. Null throws.
    pub fn known_elements(&mut self, array: &Datum) -> Step<Option<Vec<Datum>>> {
        let length = self.array_length(array).map(|length| self.ir.as_number(length))?;
        let Some(length @ ..=MAX_VIRTUAL_LENGTH) = length else { return Ok(None) };
        let elements = (0..length).map(|index| {
            let index = self.ir.int(Repr::I32, index);
            self.load_element(array, index, b'L')
        });
        elements.collect::<Step<_>>().map(Some)
    }

    /// `kind` is the elements' descriptor; `B` also stands for booleans, and `L` for any reference.
    pub fn load_element(&mut self, array: &Datum, index: Val, kind: u8) -> Step {
        let (array, class) = self.check_element(array, index, kind)?;
        if let Some(split) = self.as_split(&array) {
            return self.part_at(split, index);
        }
        let (constant, element) = (self.ir.as_number(index).map(|index| index as usize), &class.name[1..]);
        if let Some((content, index)) = self.virtual_content(&array).zip(constant) {
            return Ok(content[index].clone());
        }
        let (start, pointer) = self.pointer_to(&array)?;
        let twin = Place::elements(&class).and_then(|place| self.unchanging(&pointer, &place));
        let (address, place) = self.element_place(start, index, element, twin.is_some());
        let Some((twin, index)) = twin.zip(constant) else { return self.load(address, place, element) };
        let bits = match element.as_bytes()[0] {
            b'Z' | b'B' => twin.elements::<i8>()[index].get().into(),
            b'S' => twin.elements::<i16>()[index].get().into(),
            b'C' => twin.elements::<u16>()[index].get().into(),
            b'I' | b'F' => twin.elements::<i32>()[index].get().into(),
            b'J' | b'D' => twin.elements::<i64>()[index].get(),
            _ => {
                let held = self.ir.load(Repr::I64, address, place);
                return self.rehearsed(twin.references().nth(index).unwrap_or_default(), held);
            }
        };
        let value = self.ir.int(descriptor::repr(element).unwrap_or(Repr::I64), bits);
        Ok(self.number(value))
    }

    pub fn store_element(&mut self, array: &Datum, index: Val, kind: u8, value: &Datum) -> Step<()> {
        let (array, class) = self.check_element(array, index, kind)?;
        let value = match &class.layout {
            Layout::References(element) => self.check_store(&array, element, value)?,
            _ => self.conform(value, &class.name[1..])?,
        };
        let constant = self.ir.as_number(index).filter(|_| self.as_split(&array).is_none());
        if let Some((content, index)) = self.virtual_content(&array).zip(constant) {
            Rc::make_mut(content)[index as usize] = value;
            return Ok(());
        }
        let ((start, pointer), word) = (self.pointer_to(&array)?, self.word_of(&value, &class.name[1..])?);
        let (address, place) = self.element_place(start, index, &class.name[1..], false);
        self.note_write(&pointer, Place::elements(&class).expect("it is an array"));
        self.ir.store(address, place, word);
        Ok(())
    }

    /// Throws unless the array has the element. Gives the array, and a class that it has.
    fn check_element(&mut self, array: &Datum, index: Val, kind: u8) -> Step<(Datum, ClassRef)> {
        let array = self.require_present(array)?;
        let class = self.as_pointer(&array.shape)?.bound;
        if !class.is_array() || kind_of(&class.name) != kind {
            return Err(self.malformed("takes something else for an array of that type"));
        }
        let length = self.array_length(&array)?;
        let within = self.ir.below(index, length);
        let (outside, message) = (self.ir.not(within), "Index {} out of bounds for length {}");
        self.throw_if(
            outside,
            Thrown::new("java/lang/ArrayIndexOutOfBoundsException", message).with(&[index, length]),
        )?;
        Ok((array, class))
    }

    /// An array may be of a narrower class than it is known to be.
    fn check_store(&mut self, array: &Datum, element: &ClassRef, value: &Datum) -> Step {
        let (mut value, class) = (value.clone(), self.as_pointer(&value.shape)?.bound);
        let fits = match self.as_pointer(&array.shape)?.exact {
            _ if value.shape == Shape::Null => return Ok(value),
            true if class.is_a(element) => return Ok(value),
            true => {
                let (fits, null) = (self.is_instance(&value, element)?, self.ir.not(value.present()));
                self.ir.or(fits, null)
            }
            false => {
                value = self.in_memory(&value)?;
                self.pointer_to(array)
                    .and_then(|(address, _)| self.kernel(&ARRAY_ACCEPTS, &[address, value.parts[1]]))?
            }
        };
        let misfit = self.ir.not(fits);
        self.when(misfit, |t| {
            t.class_name_of(&value)
                .and_then(|name| t.throw_new(Thrown::new("java/lang/ArrayStoreException", "{}").with(&[name])))
        })?;
        Ok(value)
    }

    fn element_place(&mut self, array: Val, index: Val, element: &str, immutable: bool) -> (Val, Access) {
        let (letter, index) = (element.as_bytes()[0], self.ir.convert(index, Repr::I64));
        let width = match letter {
            b'Z' | b'B' => Width::Signed(8),
            b'S' => Width::Signed(16),
            b'C' => Width::Unsigned(16),
            _ => Width::Whole,
        };
        let offset = self.ir.with(Binary::Shl, index, descriptor::size(letter).ilog2());
        (self.ir.add(array, offset), Access { width, ..access(ELEMENTS, immutable) })
    }
}

/// What the instructions for an array class's elements call them.
pub(crate) fn kind_of(array_class: &str) -> u8 {
    match array_class.as_bytes()[1] {
        b'Z' => b'B',
        b'[' => b'L',
        letter => letter,
    }
}
