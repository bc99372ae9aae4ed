//! Packs columns into keys, and unpacks them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, NullArray, PrimitiveArray, StringArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};

use super::{KeyColumn, KeyTable};
use crate::abi::{Repr, Storage};
use crate::layout::{self, with_fixed_width_type};
use crate::{Error, Result, Type};

/// The top byte of a string's second word is its length, or one of these.
const LONG: u64 = 16;
const NULL: u64 = 17;
const TAG_SHIFT: u32 = 56;

/// The layout and the hash function of one operator's keys.
pub(crate) struct Codec {
    fields: Vec<Field>,
    /// The words of a key.
    pub width: usize,
    /// Whether each is first written by a value, which clears the rest of it.
    starts_every_word: bool,
    hasher: Hasher,
    strings: ahash::RandomState,
}

struct Field {
    ty: Type,
    /// In bits from the start of the key, as is the next. Nothing of up to 64 bits lies across two words.
    start: usize,
    null_bit: Option<usize>,
}

/// The keys of one batch.
#[derive(Default)]
pub(crate) struct Keys {
    pub words: Vec<u64>,
    pub rows: usize,
    pub(super) hasher: Hasher,
    /// The rows that have a key, unless all do.
    pub present: Option<NullBuffer>,
    /// The columns of strings with the positions of their second words, if some string is long.
    long: Vec<(usize, BinaryArray)>,
}

impl Keys {
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.words.chunks_exact((self.words.len() / self.rows.max(1)).max(1)).map(|words| self.hasher.hash(words))
    }

    #[inline(always)]
    pub(super) fn has_long(&self) -> bool {
        !self.long.is_empty()
    }

    /// A quick test of a row's words. A number may pass for the mark of a long string.
    #[inline(always)]
    pub(super) fn may_be_long(words: &[u64]) -> bool {
        words.iter().skip(1).fold(false, |any, word| any | (word >> TAG_SHIFT == LONG))
    }

    /// The long strings of the row that has these words.
    pub fn long_strings<'a>(&'a self, row: usize, words: &'a [u64]) -> impl Iterator<Item = &'a [u8]> {
        self.long.iter().filter(|(word, _)| words[*word] >> TAG_SHIFT == LONG).map(move |(_, column)| column.value(row))
    }
}

fn bits_of(ty: Type) -> usize {
    match Storage::of(ty) {
        Storage::Nothing => 0,
        Storage::Bits => 1,
        Storage::Fixed(16) if Repr::of(ty) == Repr::I64 => 64,
        Storage::Fixed(bytes) => 8 * usize::from(bytes),
        Storage::Offsets => 128,
    }
}

#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// The seeds of one operator's hashes.
#[derive(Clone, Copy, Default)]
pub(super) struct Hasher([u64; 3]);

impl Hasher {
    #[inline(always)]
    pub fn hash(self, words: &[u64]) -> u64 {
        let [first, second, last] = self.0;
        let mixed = match *words {
            [a, b] => fold(a ^ first, b ^ second),
            _ => words.iter().fold(first, |hash, word| fold(hash ^ word, second)),
        };
        fold(mixed, last)
    }
}

impl Codec {
    pub fn new(columns: &[KeyColumn]) -> Self {
        let (mut words, mut spare) = (0, 0..0);
        let mut place = |bits: usize| {
            if bits > spare.len() {
                let start = 64 * words;
                words += bits.div_ceil(64);
                if bits >= 64 {
                    return start;
                }
                spare = start..start + 64;
            }
            spare.start += bits;
            spare.start - bits
        };
        let fields = columns.iter().map(|&KeyColumn { ty, null_is_value, .. }| {
            let needs_bit = null_is_value && !matches!(Storage::of(ty), Storage::Offsets | Storage::Nothing);
            Field { ty, start: place(bits_of(ty)), null_bit: needs_bit.then(|| place(1)) }
        });
        let (fields, strings) = (fields.collect::<Vec<_>>(), ahash::RandomState::new());
        let starts_every_word = words > 0 && fields.iter().filter_map(|field| field.null_bit).all(|bit| bit % 64 > 0);
        let hasher = Hasher([0, 1, 2].map(|index| strings.hash_one(index) | 1));
        Self { fields, width: words.max(1), starts_every_word, hasher, strings }
    }

    /// Takes a key out of a table of this codec's keys.
    pub fn remove(&self, table: &mut KeyTable, id: u32) {
        let long_bytes = |key: &[u64]| {
            let strings = self.fields.iter().filter(|field| matches!(Storage::of(field.ty), Storage::Offsets));
            let tagged = strings.map(|field| key[field.start / 64 + 1]).filter(|word| word >> TAG_SHIFT == LONG);
            tagged.map(|word| word as u32 as usize).sum()
        };
        table.remove(id, self.hasher.hash(table.key(id as usize)), long_bytes);
    }

    /// The words that [`Codec::encode`] gives. Those of a lone `BIGINT` without NULLs are read where they are.
    pub fn words<'a>(
        &self,
        columns: &[KeyColumn],
        batch: &'a [ArrayRef],
        rows: usize,
        keys: &'a mut Keys,
    ) -> &'a [u64] {
        if let ([only], 1) = (columns, self.width)
            && let Some(values) =
                batch[only.column].as_primitive_opt::<Int64Type>().filter(|values| values.null_count() == 0)
        {
            keys.present = None;
            return values.values().inner().typed_data();
        }
        self.encode(columns, batch, rows, keys);
        &keys.words
    }

    /// Packs the keys of a batch. The columns have this codec's types.
    pub fn encode(&self, columns: &[KeyColumn], batch: &[ArrayRef], rows: usize, keys: &mut Keys) {
        if !self.starts_every_word {
            keys.words.clear();
        }
        keys.words.resize(rows * self.width, 0);
        (keys.rows, keys.hasher, keys.long, keys.present) = (rows, self.hasher, Vec::new(), None);
        for (field, column) in self.fields.iter().zip(columns) {
            let array = &*batch[column.column];
            let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
            self.pack_values(field, array, keys);
            match nulls {
                Some(nulls) if column.null_is_value => self.pack_nulls(field, &nulls, keys),
                nulls => keys.present = NullBuffer::union(keys.present.as_ref(), nulls.as_ref()),
            }
        }
    }

    fn pack_values(&self, field: &Field, array: &dyn Array, keys: &mut Keys) {
        let (word, shift, bits) = (field.start / 64, field.start % 64, bits_of(field.ty));
        let rows = keys.words.chunks_exact_mut(self.width);
        macro_rules! put {
            ($values:expr) => {{
                let mask = u64::MAX >> (64 - bits);
                let bits = $values.map(move |value| value as u64 & mask);
                match (self.width, shift) {
                    (1, 0) => keys.words.iter_mut().zip(bits).for_each(|(key, bits)| *key = bits),
                    (1, _) => keys.words.iter_mut().zip(bits).for_each(|(key, bits)| *key |= bits << shift),
                    (2, 0) if word < 2 => {
                        keys.words.as_chunks_mut::<2>().0.iter_mut().zip(bits).for_each(|(key, bits)| key[word] = bits)
                    }
                    (_, 0) => rows.zip(bits).for_each(|(key, bits)| key[word] = bits),
                    _ => rows.zip(bits).for_each(|(key, bits)| key[word] |= bits << shift),
                }
            }};
        }
        macro_rules! put_integers {
            ($arrow:ty) => {
                put!(array.as_primitive::<$arrow>().values().iter().copied())
            };
        }
        match field.ty {
            Type::Null => {}
            Type::Boolean => put!(array.as_boolean().values().iter()),
            // NaNs differ in bits that nothing shows.
            Type::Float => put!(
                array
                    .as_primitive::<Float32Type>()
                    .values()
                    .iter()
                    .map(|v| if v.is_nan() { f32::NAN } else { *v }.to_bits())
            ),
            Type::Double => put!(
                array
                    .as_primitive::<Float64Type>()
                    .values()
                    .iter()
                    .map(|v| if v.is_nan() { f64::NAN } else { *v }.to_bits())
            ),
            Type::Decimal(..) if bits == 128 => {
                rows.zip(array.as_primitive::<Decimal128Type>().values()).for_each(|(key, &value)| {
                    (key[word], key[word + 1]) = (value as u64, (value >> 64) as u64);
                })
            }
            ty if Repr::of(ty) == Repr::Str => {
                let strings = match array.as_string_opt::<i32>() {
                    Some(texts) => texts.clone().into(),
                    None => array.as_binary_opt().cloned().unwrap_or_else(|| crate::nested::pack_column(array, ty)),
                };
                let has_long = match self.width {
                    2 => self
                        .pack_strings(&strings, keys.words.as_chunks_mut::<2>().0.iter_mut().map(|key| &mut key[..])),
                    _ => self.pack_strings(&strings, rows.map(|key| &mut key[word..word + 2])),
                };
                if has_long {
                    keys.long.push((word + 1, strings));
                }
            }
            _ => with_fixed_width_type!(array.data_type(), put_integers, unreachable!("the type has a fixed width")),
        }
    }

    /// Says whether some string is long.
    fn pack_strings<'a>(&self, strings: &BinaryArray, keys: impl Iterator<Item = &'a mut [u64]>) -> bool {
        // For each length, the bits of the content, and the tag.
        const SHORT: [[u128; 2]; LONG as usize] = {
            let (mut masks, mut length) = ([[0; 2]; LONG as usize], 0);
            while length < masks.len() {
                masks[length] = [(1 << (8 * length)) - 1, (length as u128) << (64 + TAG_SHIFT)];
                length += 1;
            }
            masks
        };
        let (data, mut has_long) = (strings.value_data(), false);
        let offsets = strings.value_offsets();
        for (key, (&start, &end)) in keys.zip(offsets.iter().zip(&offsets[1..])) {
            let (start, length) = (start as u32 as usize, end.wrapping_sub(start) as u32 as usize);
            let mut put = |packed: u128| (key[0], key[1]) = (packed as u64, (packed >> 64) as u64);
            match (SHORT.get(length), data.get(start..start + 16).and_then(<[u8]>::first_chunk)) {
                (Some([mask, tag]), Some(&window)) => put(u128::from_le_bytes(window) & mask | tag),
                _ => {
                    has_long |= length >= SHORT.len();
                    self.pack_string(&data[start..][..length], key);
                }
            }
        }
        has_long
    }

    #[cold]
    #[inline(never)]
    fn pack_string(&self, string: &[u8], key: &mut [u64]) {
        let (content, tag) = match string.len() as u64 {
            length @ ..LONG => (string.iter().rev().fold(0, |all, &byte| all << 8 | u128::from(byte)), length),
            length => (u128::from(self.strings.hash_one(string)) | u128::from(length) << 64, LONG),
        };
        (key[0], key[1]) = (content as u64, (content >> 64) as u64 | tag << TAG_SHIFT);
    }

    /// Replaces whatever lay under each NULL.
    fn pack_nulls(&self, field: &Field, nulls: &NullBuffer, keys: &mut Keys) {
        let (word, bits) = (field.start / 64, bits_of(field.ty));
        for row in (!nulls.inner()).set_indices().filter(|_| bits > 0) {
            let key = &mut keys.words[row * self.width..];
            match bits {
                128 => (key[word], key[word + 1]) = (0, if field.null_bit.is_none() { NULL << TAG_SHIFT } else { 0 }),
                _ => key[word] &= !(u64::MAX >> (64 - bits) << (field.start % 64)),
            }
            field.null_bit.into_iter().for_each(|bit| key[bit / 64] |= 1 << (bit % 64));
        }
    }

    /// The columns of some of a table's keys.
    pub fn decode(&self, table: &KeyTable, ids: impl ExactSizeIterator<Item = usize> + Clone) -> Result<Vec<ArrayRef>> {
        let mut long_starts: Vec<_> = table.long_starts(ids.clone()).collect();
        let keys = || ids.clone().map(|id| table.key(id));
        let column = |field: &Field| -> Result<ArrayRef> {
            let (word, shift, data_type) = (field.start / 64, field.start % 64, layout::arrow_type(field.ty));
            let is_set = |bit: usize| BooleanBuffer::from_iter(keys().map(|key| key[bit / 64] >> (bit % 64) & 1 == 1));
            let nulls = field.null_bit.map(|bit| NullBuffer::new(!&is_set(bit))).filter(|nulls| nulls.null_count() > 0);
            macro_rules! primitive {
                ($arrow:ty) => {{
                    type Native = <$arrow as ArrowPrimitiveType>::Native;
                    let values: Buffer = match (bits_of(field.ty), size_of::<Native>()) {
                        (128, _) => {
                            keys().map(|key| i128::from(key[word + 1] as i64) << 64 | i128::from(key[word])).collect()
                        }
                        (_, 16) => keys().map(|key| i128::from(key[word] as i64)).collect(),
                        (_, 8) => keys().map(|key| key[word]).collect(),
                        (_, 4) => keys().map(|key| (key[word] >> shift) as u32).collect(),
                        (_, 2) => keys().map(|key| (key[word] >> shift) as u16).collect(),
                        _ => Buffer::from_vec(keys().map(|key| (key[word] >> shift) as u8).collect()),
                    };
                    Arc::new(
                        PrimitiveArray::<$arrow>::new(ScalarBuffer::new(values, 0, ids.len()), nulls)
                            .with_data_type(data_type.clone()),
                    )
                }};
            }
            Ok(match Storage::of(field.ty) {
                Storage::Nothing => Arc::new(NullArray::new(ids.len())),
                Storage::Bits => Arc::new(BooleanArray::new(is_set(field.start), nulls)),
                Storage::Fixed(_) => {
                    with_fixed_width_type!(&data_type, primitive, unreachable!("the type has a fixed width"))
                }
                Storage::Offsets => {
                    let strings =
                        unpack_strings(keys().map(|key| [key[word], key[word + 1]]), table, &mut long_starts)?;
                    if field.ty.is_nested() {
                        crate::nested::unpack(&strings.iter().collect::<Vec<_>>(), field.ty)?
                    } else if field.ty.is_text() {
                        Arc::new(StringArray::try_from_binary(strings)?)
                    } else {
                        Arc::new(strings)
                    }
                }
            })
        };
        self.fields.iter().map(column).collect()
    }
}

/// `long_starts` says for each key where its next long string lies in the table.
fn unpack_strings(
    keys: impl Iterator<Item = [u64; 2]>,
    table: &KeyTable,
    long_starts: &mut [usize],
) -> Result<BinaryArray> {
    let (mut data, mut offsets, mut valid) = (Vec::new(), vec![0], Vec::new());
    for (at, [low, high]) in keys.enumerate() {
        match high >> TAG_SHIFT {
            NULL => {}
            LONG => {
                let start = long_starts[at];
                long_starts[at] += high as u32 as usize;
                data.extend_from_slice(&table.long_strings()[start..long_starts[at]]);
            }
            length => {
                let end = data.len() + length as usize;
                data.extend_from_slice([low.to_le_bytes(), high.to_le_bytes()].as_flattened());
                data.truncate(end);
            }
        }
        valid.push(high >> TAG_SHIFT != NULL);
        offsets.push(i32::try_from(data.len()).map_err(|_| Error::data("the keys of one batch take more than 2 GiB"))?);
    }
    let nulls = Some(NullBuffer::from(valid)).filter(|nulls| nulls.null_count() > 0);
    Ok(BinaryArray::try_new(OffsetBuffer::new(offsets.into()), Buffer::from_vec(data), nulls)?)
}
