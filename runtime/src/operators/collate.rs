//! The order of rows by their keys.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, SortOptions};

use crate::Result;
use crate::execution::Reservation;

/// A column to order by.
#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    /// Its position.
    pub column: usize,
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether NULL comes first.
    pub nulls_first: bool,
}

/// Turns keys into bytes that compare as the keys do.
pub(super) struct Collator {
    keys: Vec<SortKey>,
    pub converter: RowConverter,
}

impl Collator {
    /// For batches with the columns of this one.
    pub fn new(keys: &[SortKey], sample: &RecordBatch) -> Result<Self> {
        let field = |&SortKey { column, descending, nulls_first }: &SortKey| {
            SortField::new_with_options(
                sample.column(column).data_type().clone(),
                SortOptions { descending, nulls_first },
            )
        };
        Ok(Self { keys: keys.to_vec(), converter: RowConverter::new(keys.iter().map(field).collect())? })
    }

    pub fn collate(&self, batches: &[RecordBatch], memory: &mut Reservation) -> Result<Rows> {
        let (mut rows, mut counted) = (self.converter.empty_rows(0, 0), 0);
        for batch in batches {
            let keys: Vec<_> = self.keys.iter().map(|key| with_one_nan(batch.column(key.column))).collect();
            self.converter.append(&mut rows, &keys)?;
            memory.grow(rows.size() - std::mem::replace(&mut counted, rows.size()))?;
        }
        Ok(rows)
    }
}

/// A NaN may have either sign, and all come after every number.
pub(super) fn with_one_nan(array: &ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Float32 => Arc::new(
            array.as_primitive::<Float32Type>().unary::<_, Float32Type>(|v| if v.is_nan() { f32::NAN } else { v }),
        ),
        DataType::Float64 => Arc::new(
            array.as_primitive::<Float64Type>().unary::<_, Float64Type>(|v| if v.is_nan() { f64::NAN } else { v }),
        ),
        _ => array.clone(),
    }
}

/// The rows' numbers in the order of their keys.
pub(super) fn sorted(keys: &Rows, memory: &mut Reservation) -> Result<Vec<u32>> {
    /// A key's first bytes lie above its row's number, and most comparisons need no more.
    const PREFIX: usize = 12;
    memory.grow(keys.num_rows() * (size_of::<u128>() + size_of::<u32>()))?;
    let entry = |row: u32, depth: usize| {
        let (rest, mut bytes) = (keys.row(row as usize).data().get(depth..).unwrap_or_default(), [0; 16]);
        bytes[..rest.len().min(PREFIX)].copy_from_slice(&rest[..rest.len().min(PREFIX)]);
        u128::from_be_bytes(bytes) | u128::from(row)
    };
    let mut entries: Vec<_> = (0..keys.num_rows() as u32).map(|row| entry(row, 0)).collect();
    let mut unsorted = vec![(&mut entries[..], PREFIX)];
    while let Some((run, depth)) = unsorted.pop() {
        run.sort_unstable();
        // No key is the start of another, so rows that agree this far all go on, or all end.
        let ties = run.chunk_by_mut(|a, b| a >> 32 == b >> 32);
        for tie in ties.filter(|tie| tie.len() > 1 && keys.row(tie[0] as u32 as usize).data().len() > depth) {
            tie.iter_mut().for_each(|own| *own = entry(*own as u32, depth));
            unsorted.push((tie, depth + PREFIX));
        }
    }
    Ok(entries.into_iter().map(|entry| entry as u32).collect())
}
