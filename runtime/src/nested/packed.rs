//! A nested value as a string of bytes: its items, then where each ends, then their count.
//!
//! The items are an array's elements, a row's fields, or a map's keys and values in turn. A number is the little-endian
//! bytes of its [`Repr`], and any other item its string. No bytes at all read as no items.

use crate::abi::{Bytes, Repr, Slot};
use crate::{Type, Value};

/// An item's bytes, or NULL.
pub type Item<'a> = Option<&'a [u8]>;

const WORD: usize = size_of::<u32>();
/// Set in the end of an item that is NULL.
const IS_NULL: u32 = 1 << 31;

/// The items of a packed value.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    content: &'a [u8],
    ends: &'a [[u8; WORD]],
}

impl<'a> Items<'a> {
    /// Reads a packed value.
    #[inline]
    pub fn of(packed: &'a [u8]) -> Self {
        let (rest, count) =
            packed.split_last_chunk().map_or((packed, 0), |(rest, &count)| (rest, u32::from_le_bytes(count)));
        let (content, ends) = rest.split_at(rest.len().saturating_sub(WORD * count as usize));
        Self { content, ends: ends.as_chunks().0 }
    }

    /// How many there are.
    #[inline]
    pub fn count(self) -> usize {
        self.ends.len()
    }

    /// The one at a position. Past the end there are only NULLs.
    #[inline]
    pub fn get(self, index: usize) -> Item<'a> {
        let end = Some(u32::from_le_bytes(*self.ends.get(index)?)).filter(|end| end & IS_NULL == 0)?;
        let start = index.checked_sub(1).map_or(0, |before| u32::from_le_bytes(self.ends[before]) & !IS_NULL);
        self.content.get(start as usize..end as usize)
    }

    /// All of them.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Item<'a>> + ExactSizeIterator + Clone {
        (0..self.count()).map(move |index| self.get(index))
    }

    /// A map's keys and values.
    pub fn entries(self) -> impl DoubleEndedIterator<Item = [Item<'a>; 2]> + ExactSizeIterator + Clone {
        (0..self.count() / 2).map(move |index| [self.get(2 * index), self.get(2 * index + 1)])
    }
}

/// Packs values, of which some may be items of others that are still being packed.
#[derive(Default)]
pub struct Packer {
    bytes: Vec<u8>,
    /// The ends so far of the items of all the open values.
    ends: Vec<u32>,
    /// Where each open value's bytes and ends begin.
    open: Vec<(usize, usize)>,
}

impl Packer {
    /// Opens a value.
    #[inline]
    pub fn begin(&mut self) {
        self.open.push((self.bytes.len(), self.ends.len()));
    }

    /// Adds an item to the innermost open value.
    #[inline]
    pub fn push(&mut self, item: Item<'_>) {
        self.bytes.extend_from_slice(item.unwrap_or_default());
        self.end_item(item.is_none());
    }

    /// Adds a number of this form.
    #[inline]
    pub fn push_number(&mut self, bits: i128, repr: Repr) {
        self.push(Some(&bits.to_le_bytes()[..width_of(repr)]));
    }

    /// Adds a value of this form.
    ///
    /// # Safety
    /// The slot is NULL or holds such a value.
    #[inline]
    pub(crate) unsafe fn push_slot(&mut self, slot: &Slot, repr: Repr) {
        match repr {
            _ if !slot.valid => self.push(None),
            // SAFETY: the duty is the caller's.
            Repr::Str => self.push(Some(&unsafe { slot.bytes() })),
            _ => self.push_number(slot.integer(repr), repr),
        }
    }

    /// Adds a value that has this type.
    pub(crate) fn push_value(&mut self, value: &Value, ty: Type) {
        match value {
            Value::Null => self.push(None),
            Value::String(text) => self.push(Some(text.as_bytes())),
            Value::Bytes(bytes) => self.push(Some(bytes)),
            Value::Array(_) | Value::Map(_) | Value::Row(_) => {
                self.begin();
                value
                    .parts()
                    .zip(ty.fields().iter().flat_map(|fields| fields.as_slice()).cycle())
                    .for_each(|(part, field)| self.push_value(part, field.ty));
                self.end_as_item();
            }
            number => {
                self.push_number(Slot::from_value(number, ty, |_| Bytes::EMPTY).integer(Repr::of(ty)), Repr::of(ty))
            }
        }
    }

    /// Closes a value, which becomes an item of the one around it.
    #[inline]
    pub(crate) fn end_as_item(&mut self) {
        self.close();
        self.end_item(false);
    }

    /// Closes a value, and shows it to `take`.
    #[inline]
    pub fn end<T>(&mut self, take: impl FnOnce(&[u8]) -> T) -> T {
        let start = self.close();
        let taken = take(&self.bytes[start..]);
        self.bytes.truncate(start);
        taken
    }

    /// Shows `take` the one item that `push` adds.
    pub fn one<T>(&mut self, push: impl FnOnce(&mut Self), take: impl FnOnce(Item<'_>) -> T) -> T {
        self.begin();
        push(self);
        self.end(|packed| take(Items::of(packed).get(0)))
    }

    /// How many values are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Abandons the values that are open within the outermost so many.
    #[inline]
    pub(crate) fn unwind(&mut self, depth: usize) {
        if let Some(&(bytes, ends)) = self.open.get(depth) {
            self.bytes.truncate(bytes);
            self.ends.truncate(ends);
            self.open.truncate(depth);
        }
    }

    /// The bytes that the open values take.
    pub fn size(&self) -> usize {
        self.bytes.len() + WORD * self.ends.len()
    }

    #[inline]
    fn end_item(&mut self, is_null: bool) {
        let end = self.bytes.len() - self.open.last().map_or(0, |&(start, _)| start);
        assert!(end < IS_NULL as usize, "one nested value takes more than the limit of 2 GiB");
        self.ends.push(end as u32 | if is_null { IS_NULL } else { 0 });
    }

    #[inline]
    fn close(&mut self) -> usize {
        let (start, first) = self.open.pop().expect("a value is open");
        let count = (self.ends.len() - first) as u32;
        self.ends.drain(first..).chain([count]).for_each(|word| self.bytes.extend_from_slice(&word.to_le_bytes()));
        start
    }
}

/// The bytes of a number of this form.
pub fn width_of(repr: Repr) -> usize {
    match repr {
        Repr::Bool => 1,
        Repr::I32 | Repr::F32 => 4,
        Repr::I128 => 16,
        _ => 8,
    }
}

impl Slot {
    /// An item that is a number.
    #[inline]
    pub(crate) fn from_number_item(bytes: &[u8]) -> Self {
        Self::from_integer(match *bytes {
            [flag] => flag.into(),
            [a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.first_chunk().map_or_else(
                || bytes.first_chunk().map_or(0, |&word| i64::from_le_bytes(word).into()),
                |&wide| i128::from_le_bytes(wide),
            ),
        })
    }

    /// An item of a packed value, which has this form.
    #[inline]
    pub(crate) fn from_item(packed: Bytes<'_>, item: Item<'_>, repr: Repr) -> Self {
        match item {
            None => Self::null(repr),
            Some(bytes) if repr == Repr::Str => Self::from_bytes(packed.containing(bytes).unwrap_or(Bytes::EMPTY)),
            Some(bytes) => Self::from_number_item(bytes),
        }
    }
}

/// The bytes of a value that has this type, as an item.
pub fn pack_value(value: &Value, ty: Type) -> Option<Vec<u8>> {
    Packer::default().one(|packer| packer.push_value(value, ty), |item| item.map(<[u8]>::to_vec))
}

/// The value of an item that has this type.
pub fn unpack_value(item: Item<'_>, ty: Type) -> Value {
    let Some(bytes) = item else { return Value::Null };
    let (items, field) =
        (|| Items::of(bytes), |index: usize| ty.fields().map_or(Type::Null, |fields| fields[index].ty));
    match ty {
        Type::Array(_) => Value::Array(items().iter().map(|item| unpack_value(item, field(0))).collect()),
        Type::Row(fields) => Value::Row((0..fields.len()).map(|at| unpack_value(items().get(at), field(at))).collect()),
        Type::Map(_) | Type::Multiset(_) => Value::Map(
            items()
                .entries()
                .map(|[key, value]| (unpack_value(key, field(0)), unpack_value(value, field(1))))
                .collect(),
        ),
        _ if ty.is_text() => String::from_utf8_lossy(bytes).as_ref().into(),
        _ if ty.is_binary() => bytes.into(),
        // SAFETY: the type is that of a number, so the slot is read as one.
        _ => unsafe { Slot::from_number_item(bytes).to_value(ty) },
    }
}
