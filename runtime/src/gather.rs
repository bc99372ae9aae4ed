//! Takes values from a column by their rows. For numbers and text, that needs fewer instructions than Arrow's kernel has.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, StringArray, UInt32Array};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, TimeUnit};

use crate::Result;
use crate::execution::pack;
use crate::kernels::cpu::accelerated;
use crate::layout::with_fixed_width_type;

/// Text of up to so many bytes is copied without regard to its end.
const SHORT: usize = 32;

/// A byte for each row of a column, 1 unless it is NULL. It is made when it is first needed.
pub(crate) type Validity = OnceLock<Vec<u8>>;

/// `rows` lie within the column, unless they are NULL.
pub(crate) fn gather(column: &dyn Array, validity: &Validity, rows: &UInt32Array) -> Result<ArrayRef> {
    let nulls = || {
        let own = column.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| {
            let mut flags = take(validity.get_or_init(|| nulls.iter().map(u8::from).collect()), rows.values());
            flags.resize(rows.len().next_multiple_of(8), 0);
            NullBuffer::new(pack(&flags, rows.len()))
        });
        NullBuffer::union(own.as_ref(), rows.nulls())
    };
    macro_rules! of_type {
        ($arrow:ty) => {
            Some(numbers::<$arrow>(column.as_primitive(), rows.values(), nulls()))
        };
    }
    let taken = match column.data_type() {
        _ if column.is_empty() => None,
        DataType::Utf8 => texts(column.as_string(), rows.values(), nulls()),
        other => with_fixed_width_type!(other, of_type, None),
    };
    Ok(taken.map_or_else(|| arrow_select::take::take(column, rows, None), Ok)?)
}

/// The values of a column that is coded by a dictionary.
pub(crate) fn decode(coded: &dyn Array) -> Result<ArrayRef> {
    let (keys, values) = (coded.as_any_dictionary().keys(), coded.as_any_dictionary().values());
    match keys.as_primitive_opt::<Int32Type>().filter(|_| values.null_count() == 0) {
        Some(keys) => gather(values, &Validity::new(), &keys.unary(|key| key as u32)),
        None => Ok(arrow_select::take::take(values, keys, None)?),
    }
}

fn numbers<T: ArrowPrimitiveType>(column: &PrimitiveArray<T>, rows: &[u32], nulls: Option<NullBuffer>) -> ArrayRef {
    let taken = PrimitiveArray::<T>::new(take(column.values(), rows).into(), nulls);
    Arc::new(taken.with_data_type(column.data_type().clone()))
}

/// None if they take more than an array holds.
fn texts(column: &StringArray, rows: &[u32], nulls: Option<NullBuffer>) -> Option<ArrayRef> {
    let (ends, mut data) = (column.value_offsets(), Cow::from(column.value_data()));
    let (starts, mut ends) = (take(&ends[..column.len()], rows), take(&ends[1..], rows));
    if let Some(nulls) = &nulls {
        (!nulls.inner()).set_indices().for_each(|row| ends[row] = starts[row]);
    }
    let total = starts.iter().zip(&ends).map(|(start, end)| i64::from(end - start)).sum::<i64>();
    let total = i32::try_from(total).ok()? as usize;
    if data.len() < total {
        // Much of a small column lies near its end.
        data.to_mut().extend([0; SHORT]);
    }
    let (mut taken, mut offsets, mut used) = (vec![0; total + SHORT], vec![0; rows.len() + 1], 0);
    for ((&start, &end), offset) in starts.iter().zip(&ends).zip(&mut offsets[1..]) {
        let (start, length) = (start as u32 as usize, (end - start) as u32 as usize);
        match data.get(start..start + SHORT) {
            Some(window) if length <= SHORT => taken[used..used + SHORT].copy_from_slice(window),
            _ => copy(&data[start..][..length], &mut taken[used..]),
        }
        used += length;
        *offset = used as i32;
    }
    // SAFETY: the offsets ascend from zero, with a whole value of a string array, or nothing, between each two.
    let texts = unsafe {
        StringArray::new_unchecked(OffsetBuffer::new_unchecked(offsets.into()), Buffer::from_vec(taken), nulls)
    };
    Some(Arc::new(texts))
}

/// Apart, or the compiler makes one call of `memcpy` of both cases.
#[inline(never)]
fn copy(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}

/// A row past the last value takes that one.
fn take<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    assert!(!values.is_empty());
    let last = u32::try_from(values.len() - 1).unwrap_or(u32::MAX);
    let greatest = accelerated(
        #[inline(always)]
        || rows.iter().fold(0, |most, &row| row.max(most)),
    );
    let mut taken = Vec::with_capacity(rows.len().next_multiple_of(8));
    match greatest <= last {
        // SAFETY: there is a last value, and no row lies past it.
        true => taken.extend(rows.iter().map(|&row| unsafe { *values.get_unchecked(row as usize) })),
        false => taken.extend(rows.iter().map(|&row| values[row.min(last) as usize])),
    }
    taken
}

#[cfg(test)]
mod tests {
    use arrow_array::{BooleanArray, Float64Array};

    use super::*;

    #[test]
    fn agrees_with_arrows_kernel() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 1..60 {
            let values: Vec<_> = (0..=size).map(|_| (random.u8(..5) > 0).then(|| random.usize(..20))).collect();
            let columns: [ArrayRef; 3] = [
                Arc::new(values.iter().map(|value| value.map(|length| "é".repeat(length))).collect::<StringArray>()),
                Arc::new(values.iter().map(|value| value.map(|number| number as f64)).collect::<Float64Array>()),
                Arc::new(values.iter().map(|value| value.map(|number| number > 9)).collect::<BooleanArray>()),
            ];
            // What lies under a NULL may be any number.
            let valid: Vec<_> = (0..random.usize(..80)).map(|_| random.u8(..9) > 0).collect();
            let rows = valid.iter().map(|&is_valid| random.u32(..if is_valid { size } else { u32::MAX })).collect();
            let rows = UInt32Array::new(rows, Some(valid.into()));
            for column in columns.map(|column| column.slice(1, size as usize)) {
                let taken = gather(&column, &Validity::new(), &rows).unwrap();
                taken.to_data().validate_full().unwrap();
                assert_eq!(&taken, &arrow_select::take::take(&column, &rows, None).unwrap());
            }
        }
    }
}
