//! `ORDER BY`. The sort is stable, and one that feeds a limit holds only the rows that can still make it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, BooleanArray, RecordBatch, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_row::OwnedRow;
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use arrow_select::filter::filter_record_batch;

use super::collate::{Collator, SortKey, sorted};
use super::rows::{Gathered, Stored, chunks, holding, scan_of};
use crate::Result;
use crate::connector::Scan;
use crate::execution::{Reservation, Shared, batch_of};
use crate::layout::with_fixed_width_type;

/// A sort for a limit lets at least so many rows gather before it drops the surplus.
const SURPLUS_ROWS: usize = 4096;

/// Orders rows.
pub struct Sort {
    /// For messages.
    pub name: Arc<str>,
    /// The first counts most.
    pub keys: Vec<SortKey>,
    /// How many of the first rows are needed, if not all.
    pub fetch: Option<usize>,
    /// That of the result, which is the first columns.
    pub schema: SchemaRef,
}

/// False for the numbers that surely come after the one in `limit`. That is much quicker to tell than their order.
fn not_behind(keys: &dyn Array, limit: &dyn Array, descending: bool) -> Option<BooleanArray> {
    macro_rules! compare {
        ($arrow:ty) => {{
            let (values, limit) =
                (keys.as_primitive::<$arrow>().values(), limit.as_primitive::<$arrow>().iter().next()??);
            match descending {
                true => BooleanBuffer::collect_bool(values.len(), |row| values[row] < limit),
                false => BooleanBuffer::collect_bool(values.len(), |row| values[row] > limit),
            }
        }};
    }
    let behind = with_fixed_width_type!(keys.data_type(), compare, return None);
    let behind = keys.nulls().map_or_else(|| behind.clone(), |nulls| &behind & nulls.inner());
    Some(BooleanArray::new(!&behind, None))
}

pub(crate) struct Sorter {
    sort: Arc<Sort>,
    rows: Gathered,
    /// For the sorting itself.
    scratch: Reservation,
    collator: Option<Collator>,
    /// The key of the last row that would make the limit so far.
    cutoff: Option<OwnedRow>,
}

impl Sorter {
    pub fn new(shared: &Shared, sort: &Arc<Sort>) -> Self {
        let [rows, scratch] = [(); 2].map(|()| shared.budget.reservation(sort.name.clone()));
        Self { sort: sort.clone(), rows: Gathered::new(rows), scratch, collator: None, cutoff: None }
    }

    pub fn push(&mut self, mut batch: RecordBatch) -> Result<()> {
        if self.collator.is_none() {
            self.collator = Some(Collator::new(&self.sort.keys, &batch)?);
        }
        if let Some((cutoff, collator)) = self.cutoff.as_ref().zip(self.collator.as_ref())
            && !self.sort.keys.is_empty()
        {
            let (first, limits) = (self.sort.keys[0], collator.converter.convert_rows([cutoff.row()])?);
            if let Some(hopeful) = not_behind(batch.column(first.column), &limits[0], first.descending) {
                batch = filter_record_batch(&batch, &hopeful)?;
            }
            let keys = collator.collate(std::slice::from_ref(&batch), &mut self.scratch)?;
            let is_ahead: Vec<_> = keys.iter().map(|key| key < cutoff.row()).collect();
            batch = filter_record_batch(&batch, &BooleanArray::from(is_ahead))?;
            self.scratch.resize(0)?;
        }
        if batch.num_rows() > 0 {
            self.rows.push(batch)?;
        }
        match self.sort.fetch {
            Some(fetch) if self.rows.rows > fetch.saturating_add(fetch.max(SURPLUS_ROWS)) => self.drop_surplus(),
            _ => Ok(()),
        }
    }

    fn drop_surplus(&mut self) -> Result<()> {
        let schema = self.rows.batches[0].schema();
        let (order, columns) = self.order(&schema)?;
        self.rows.memory.resize(0)?;
        chunks(0..order.len(), SURPLUS_ROWS)
            .try_for_each(|rows| self.rows.push(gather(&schema, &columns, &order[rows])?))
    }

    /// The rows that are needed, in order, and the first columns, which are those of the schema.
    fn order(&mut self, schema: &SchemaRef) -> Result<(Vec<u32>, Vec<Stored>)> {
        let mut order = Vec::new();
        if let Some(collator) = &self.collator {
            let keys = collator.collate(&self.rows.batches, &mut self.scratch)?;
            order = sorted(&keys, &mut self.scratch)?;
            order.truncate(self.sort.fetch.unwrap_or(usize::MAX));
            self.cutoff = order.last().map(|&last| keys.row(last as usize).owned());
        }
        self.scratch.resize(size_of_val(&order[..]))?;
        Ok((order, self.rows.take_columns(schema.fields().iter().map(|field| field.data_type().clone()))?))
    }

    pub fn finish(&mut self, shared: &Shared) -> Result<Scan> {
        let schema = self.sort.schema.clone();
        let (order, columns) = self.order(&schema)?;
        let memory = std::mem::replace(&mut self.rows.memory, shared.budget.reservation(self.sort.name.clone()));
        let scan = scan_of(order.len(), shared.options.batch_size, move |rows| gather(&schema, &columns, &order[rows]));
        Ok(holding(scan, memory))
    }
}

fn gather(schema: &SchemaRef, columns: &[Stored], rows: &[u32]) -> Result<RecordBatch> {
    let rows = UInt32Array::from(rows.to_vec());
    batch_of(schema, columns.iter().map(|column| column.gather(&rows)).collect::<Result<_>>()?, rows.len())
}
