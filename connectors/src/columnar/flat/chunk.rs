//! The pages of one flat column in one row group. None means that something is amiss, or merely unusual.

use std::cell::LazyCell;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, DictionaryArray, Int32Array, PrimitiveArray, StringArray};
use arrow_buffer::{ArrowNativeType, NullBuffer};
use arrow_schema::DataType;
use bytes::{Buf, Bytes};
use parquet::basic::Encoding;
use parquet::column::page::{Page, PageReader};
use sqlc_runtime::execution::pack;
use sqlc_runtime::kernels::cpu::accelerated;

use super::runs::Runs;

pub(super) trait Chunk: Send {
    fn take(&mut self, rows: usize) -> Option<ArrayRef>;

    fn is_exhausted(&mut self) -> bool;
}

/// What a column's values are, and how a page spells them.
pub(super) trait Kind: Send {
    type Value: ArrowNativeType;

    /// The bytes that a value takes outside a dictionary, if it may stand there.
    fn width(&self) -> Option<usize>;

    fn read_plain(&self, bytes: &[u8], out: &mut Vec<Self::Value>);

    fn read_dictionary(&mut self, bytes: &[u8], count: usize) -> Option<Vec<Self::Value>>;

    fn array(&self, values: Vec<Self::Value>, nulls: Option<NullBuffer>) -> Option<ArrayRef>;
}

pub(super) struct Numbers<T: ArrowPrimitiveType> {
    pub ty: DataType,
    pub width: usize,
    pub read: fn(&[u8], usize, &mut Vec<T::Native>),
}

impl<T: ArrowPrimitiveType> Kind for Numbers<T> {
    type Value = T::Native;

    fn width(&self) -> Option<usize> {
        Some(self.width)
    }

    fn read_plain(&self, bytes: &[u8], out: &mut Vec<T::Native>) {
        (self.read)(bytes, self.width, out);
    }

    fn read_dictionary(&mut self, bytes: &[u8], count: usize) -> Option<Vec<T::Native>> {
        let mut values = Vec::new();
        self.read_plain(bytes, &mut values);
        (bytes.len() == count * self.width).then_some(values)
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        Some(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.ty.clone())))
    }
}

/// Text that is all in a dictionary. Its values are the codes.
#[derive(Default)]
pub(super) struct CodedText(Option<ArrayRef>);

impl Kind for CodedText {
    type Value = i32;

    fn width(&self) -> Option<usize> {
        None
    }

    fn read_plain(&self, _: &[u8], _: &mut Vec<i32>) {}

    fn read_dictionary(&mut self, mut bytes: &[u8], count: usize) -> Option<Vec<i32>> {
        let text = |_| {
            let length = bytes.try_get_u32_le().ok()?;
            str::from_utf8(bytes.split_off(..length as usize)?).ok()
        };
        let texts = StringArray::from((0..count).map(text).collect::<Option<Vec<_>>>()?);
        let codes = (0..texts.len() as i32).collect();
        self.0 = Some(Arc::new(texts));
        Some(codes)
    }

    fn array(&self, codes: Vec<i32>, nulls: Option<NullBuffer>) -> Option<ArrayRef> {
        Some(Arc::new(DictionaryArray::try_new(Int32Array::new(codes.into(), nulls), self.0.clone()?).ok()?))
    }
}

enum Values {
    Plain(Bytes),
    Coded(Runs),
}

pub(super) struct Paged<K: Kind> {
    kind: K,
    pages: Box<dyn PageReader>,
    dictionary: Option<Vec<K::Value>>,
    /// What is left of the current page: its rows, a 1 for each that isn't NULL if any may be, and their values.
    rows: usize,
    levels: Option<Runs>,
    values: Values,
}

impl<K: Kind> Paged<K> {
    pub fn new(kind: K, pages: Box<dyn PageReader>, is_optional: bool) -> Self {
        let (levels, values) = (is_optional.then(Runs::default), Values::Plain(Bytes::new()));
        Self { kind, pages, dictionary: None, rows: 0, levels, values }
    }

    fn turn_page(&mut self) -> Option<()> {
        let page = self.pages.get_next_page().ok()??;
        let nulls = if let Page::DataPageV2 { num_nulls, .. } = page { Some(num_nulls as usize) } else { None };
        let (rows, encoding, levels, mut values) = match page {
            Page::DictionaryPage {
                buf, num_values, encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, ..
            } if self.dictionary.is_none() => {
                self.dictionary = Some(self.kind.read_dictionary(&buf, num_values as usize)?);
                return Some(());
            }
            Page::DataPage { buf, num_values, encoding, .. } if self.levels.is_none() => {
                (num_values, encoding, Bytes::new(), buf)
            }
            Page::DataPage { mut buf, num_values, encoding, def_level_encoding: Encoding::RLE, .. } => {
                let length = buf.try_get_u32_le().ok()?;
                (num_values, encoding, split(&mut buf, length as usize)?, buf)
            }
            Page::DataPageV2 { mut buf, num_values, encoding, def_levels_byte_len, rep_levels_byte_len: 0, .. } => {
                (num_values, encoding, split(&mut buf, def_levels_byte_len as usize)?, buf)
            }
            _ => return None,
        };
        self.rows = rows as usize;
        if let Some(own) = &mut self.levels {
            *own = Runs::new(levels, 1)?;
        }
        let count = LazyCell::new(|| self.values_in_page());
        if nulls.is_some_and(|nulls| count.is_none_or(|count| count + nulls != self.rows)) {
            return None;
        }
        self.values = match encoding {
            // Old writers gave values of a fixed length a prefix, which only shows in the page's size.
            Encoding::PLAIN if values.len() == (*count)? * self.kind.width()? => Values::Plain(values),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let bits = values.try_get_u8().ok()?;
                Values::Coded(Runs::new(values, bits)?)
            }
            _ => return None,
        };
        Some(())
    }

    fn values_in_page(&self) -> Option<usize> {
        const STEP: usize = 4096;
        let Some(mut levels) = self.levels.clone() else { return Some(self.rows) };
        (0..self.rows).step_by(STEP).map(|row| levels.take(STEP.min(self.rows - row)).map(ones)).sum()
    }

    fn read_values(&mut self, count: usize, out: &mut Vec<K::Value>) -> Option<()> {
        match &mut self.values {
            Values::Plain(bytes) => self.kind.read_plain(&split(bytes, count * self.kind.width()?)?, out),
            Values::Coded(codes) => {
                let (codes, dictionary) = (codes.take(count)?, self.dictionary.as_deref()?);
                let greatest = accelerated(
                    #[inline(always)]
                    || codes.iter().fold(0, |most, &code| code.max(most)),
                );
                if count > 0 {
                    // The bound changes no code, but spares the loop a check.
                    let used = dictionary.get(..=greatest as usize)?;
                    out.extend(codes.iter().map(move |&code| used[code.min(greatest) as usize]));
                }
            }
        }
        Some(())
    }
}

impl<K: Kind> Chunk for Paged<K> {
    fn take(&mut self, rows: usize) -> Option<ArrayRef> {
        let (mut values, mut present, mut done) = (Vec::with_capacity(rows + 1), Vec::new(), 0);
        while done < rows {
            while self.rows == 0 {
                self.turn_page()?;
            }
            let step = self.rows.min(rows - done);
            let count = match &mut self.levels {
                Some(levels) => {
                    let levels = levels.take(step)?;
                    present.extend(levels.iter().map(|&level| level as u8));
                    ones(levels)
                }
                None => step,
            };
            self.read_values(count, &mut values)?;
            (self.rows, done) = (self.rows - step, done + step);
        }
        if values.len() == rows {
            return self.kind.array(values, None);
        }
        values.push(K::Value::default());
        let spread = spread(&values, &present);
        present.resize(rows.next_multiple_of(8), 0);
        self.kind.array(spread, Some(NullBuffer::new(pack(&present, rows))))
    }

    fn is_exhausted(&mut self) -> bool {
        self.rows == 0 && matches!(self.pages.get_next_page(), Ok(None))
    }
}

/// A NULL takes the next value and leaves it, which needs no branch. So there must be one value to spare.
fn spread<T: Copy>(values: &[T], present: &[u8]) -> Vec<T> {
    let mut next = 0;
    let take = move |&is_present: &u8| {
        let value = values[next];
        next += usize::from(is_present);
        value
    };
    present.iter().map(take).collect()
}

fn ones(levels: &[u32]) -> usize {
    levels.iter().sum::<u32>() as usize
}

fn split(bytes: &mut Bytes, length: usize) -> Option<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length))
}
