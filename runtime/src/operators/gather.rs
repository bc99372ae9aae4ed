//! Takes numbers from a column by their rows, in fewer instructions than Arrow's kernel for any array does.

use std::sync::{Arc, OnceLock};

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, UInt32Array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, TimeUnit};

use crate::execution::pack;
use crate::layout::with_fixed_width_type;

/// A byte for each row of a column, 1 unless it is NULL. It is made when it is first needed.
pub(super) type Validity = OnceLock<Vec<u8>>;

/// None unless the column has a fixed width. It isn't empty, and `rows` lie within it unless they are NULL.
pub(super) fn numbers(column: &dyn Array, validity: &Validity, rows: &UInt32Array) -> Option<ArrayRef> {
    macro_rules! of_type {
        ($arrow:ty) => {
            Some(of::<$arrow>(column.as_primitive(), validity, rows))
        };
    }
    with_fixed_width_type!(column.data_type(), of_type, None)
}

fn of<T: ArrowPrimitiveType>(column: &PrimitiveArray<T>, validity: &Validity, rows: &UInt32Array) -> ArrayRef {
    let own = column.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| {
        let mut flags = take(validity.get_or_init(|| nulls.iter().map(u8::from).collect()), rows.values());
        flags.resize(rows.len().next_multiple_of(8), 0);
        NullBuffer::new(pack(&flags, rows.len()))
    });
    let (values, nulls) = (take(column.values(), rows.values()), NullBuffer::union(own.as_ref(), rows.nulls()));
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(column.data_type().clone()))
}

fn take<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    let last = u32::try_from(values.len() - 1).unwrap_or(u32::MAX);
    let greatest = crate::kernels::cpu::accelerated(
        #[inline(always)]
        || rows.iter().fold(0, |most, &row| row.max(most)),
    );
    let mut taken = Vec::with_capacity(rows.len().next_multiple_of(8));
    match greatest <= last && !values.is_empty() {
        // SAFETY: no row lies past the last value.
        true => taken.extend(rows.iter().map(|&row| unsafe { *values.get_unchecked(row as usize) })),
        false => taken.extend(rows.iter().map(|&row| values[row.min(last) as usize])),
    }
    taken
}
