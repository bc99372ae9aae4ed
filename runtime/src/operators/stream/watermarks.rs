//! Where time comes from: a table's rows, or the clock.

use std::sync::Arc;
use std::time::SystemTime;

use arrow_array::{Array, Int32Array, Int64Array, RecordBatch};

use super::late::{Reading, TableBatch};
use super::rows::{millis, time_column};
use super::windows::grid::FURTHEST;
use super::{DAWN, Stream, Streaming};
use crate::execution::{Flow, Halt, Next, Shared, batch_of};
use crate::{Error, Result};

pub(super) struct Assigner {
    stream: Arc<Stream>,
    reading: Arc<Reading>,
    arrived: u64,
    column: usize,
    watermark: i64,
    /// The numbers from 0.
    places: Int32Array,
}

impl Assigner {
    pub fn new(stream: Arc<Stream>, reading: Arc<Reading>, column: usize) -> Self {
        Self { stream, reading, arrived: 0, column, watermark: DAWN, places: Int32Array::from_iter_values([]) }
    }

    fn pass(&mut self, shared: &Shared, batch: &RecordBatch, next: &mut Next<'_>) -> Flow {
        let (rows, brought, mut watermark) = (batch.num_rows(), millis(batch, self.column), self.watermark);
        let mut before = |own: i64| {
            let raised = watermark.max(own);
            std::mem::replace(&mut watermark, raised)
        };
        let watermarks: Vec<_> = match batch.column(self.column).nulls() {
            None => brought.iter().map(|&own| before(own)).collect(),
            Some(nulls) => {
                brought.iter().zip(nulls).map(|(&own, is_valid)| before(if is_valid { own } else { DAWN })).collect()
            }
        };
        self.watermark = watermark;
        if self.places.len() < rows {
            self.places = Int32Array::from_iter_values(0..rows as i32);
        }
        let mut columns = batch.columns()[..self.stream.width].to_vec();
        columns.extend([Arc::new(Int64Array::from(watermarks)) as _, Arc::new(self.places.slice(0, rows)) as _]);
        let origin = TableBatch { reading: self.reading.clone(), batch: batch.clone(), first: self.arrived };
        self.arrived += rows as u64;
        shared.late.during(Some(Arc::new(origin)), || next(batch_of(&self.stream.schema, columns, rows)?))
    }
}

impl Streaming for Assigner {
    fn push(&mut self, shared: &Shared, batch: RecordBatch, next: &mut Next<'_>) -> Flow {
        let time = self.stream.time.expect("a watermark is for a column");
        let (array, times) = (batch.column(time), millis(&batch, time));
        // These bits are 0 for a time within the range, and can be gathered without a branch.
        let excess = |time: i64| time.wrapping_add(FURTHEST) & -(2 * FURTHEST);
        if array.null_count() == 0 && times.iter().fold(0, |all, &time| all | excess(time)) == 0 {
            return self.pass(shared, &batch, next);
        }
        let first = (0..times.len()).take_while(|&row| array.is_valid(row) && excess(times[row]) == 0).count();
        self.pass(shared, &batch.slice(0, first), next)?;
        let (table, column) = (&self.reading.table, batch.schema_ref().field(time).name());
        let value = if array.is_null(first) { "NULL" } else { "a time that is out of range" };
        Err(Error::data(format!("table '{table}': a row has {value} in '{column}', which its WATERMARK is for")).into())
    }

    fn advance(&mut self, _: &Shared, watermark: i64, _: &mut Next<'_>) -> Result<i64, Halt> {
        Ok(watermark.max(self.watermark))
    }

    fn raise(&mut self, watermark: i64) {
        self.watermark = self.watermark.max(watermark);
    }
}

/// Processing time. It never goes back, even if the system's clock does.
pub(super) struct Clock {
    stream: Arc<Stream>,
    now: i64,
}

impl Clock {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, now: 0 }
    }

    fn read(&mut self) -> i64 {
        self.now = self.now.max(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64));
        self.now
    }
}

impl Streaming for Clock {
    fn push(&mut self, _: &Shared, batch: RecordBatch, next: &mut Next<'_>) -> Flow {
        let (now, (_, mut columns, rows), Stream { width, schema, .. }) =
            (self.read(), batch.into_parts(), &*self.stream);
        columns.truncate(*width);
        columns.push(time_column(std::iter::repeat_n(now, rows), schema.field(*width).data_type()));
        next(batch_of(schema, columns, rows)?)
    }

    fn advance(&mut self, _: &Shared, watermark: i64, _: &mut Next<'_>) -> Result<i64, Halt> {
        Ok(if watermark == super::DUSK { watermark } else { self.read() - 1 })
    }
}
