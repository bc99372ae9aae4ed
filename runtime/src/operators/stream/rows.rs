//! Rows that are held one by one, as bytes that are equal and ordered as the rows are.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMillisecondType;
use arrow_array::{ArrayRef, RecordBatch, TimestampMillisecondArray, new_null_array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType, Schema, SortOptions};

use crate::Result;
use crate::operators::SortKey;
use crate::operators::collate::with_one_nan;

pub(super) type Row = Arc<[u8]>;

/// About what holding a row takes, with its place in a tree.
pub(super) fn held_bytes(row: &[u8]) -> usize {
    row.len() + 96
}

/// Turns some columns into rows, and back.
pub(super) struct Encoder {
    columns: Vec<usize>,
    converter: RowConverter,
    /// A row of NULLs.
    pub nulls: Row,
}

/// The rows of one batch. None if they have no column.
pub(super) struct Encoded(Option<Rows>);

impl Encoded {
    pub fn row(&self, index: usize) -> &[u8] {
        self.0.as_ref().map_or(&[], |rows| rows.row(index).data())
    }
}

impl Encoder {
    pub fn new(schema: &Schema, columns: impl IntoIterator<Item = usize>) -> Result<Self> {
        let keys = columns.into_iter().map(|column| SortKey { column, descending: false, nulls_first: true });
        Self::ordering(schema, &keys.collect::<Vec<_>>())
    }

    pub fn ordering(schema: &Schema, keys: &[SortKey]) -> Result<Self> {
        let ty = |key: &SortKey| schema.field(key.column).data_type();
        let field = |key: &SortKey| {
            SortField::new_with_options(ty(key).clone(), SortOptions::new(key.descending, key.nulls_first))
        };
        let (columns, converter) =
            (keys.iter().map(|key| key.column).collect(), RowConverter::new(keys.iter().map(field).collect())?);
        let own = Self { columns, converter, nulls: Row::default() };
        let nulls = own.convert(keys.iter().map(|key| new_null_array(ty(key), 1)).collect())?.row(0).into();
        Ok(Self { nulls, ..own })
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<Encoded> {
        self.convert(self.columns.iter().map(|&column| with_one_nan(batch.column(column))).collect())
    }

    fn convert(&self, arrays: Vec<ArrayRef>) -> Result<Encoded> {
        Ok(Encoded((!arrays.is_empty()).then(|| self.converter.convert_columns(&arrays)).transpose()?))
    }

    pub fn decode<'a>(&self, rows: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(rows.into_iter().map(|row| parser.parse(row)))?)
    }
}

/// A column of timestamps of up to 3 digits.
pub(super) fn millis(batch: &RecordBatch, column: usize) -> &[i64] {
    batch.column(column).as_primitive::<TimestampMillisecondType>().values()
}

pub(super) fn time_column(millis: impl IntoIterator<Item = i64>, ty: &DataType) -> ArrayRef {
    Arc::new(TimestampMillisecondArray::from_iter_values(millis).with_data_type(ty.clone()))
}
