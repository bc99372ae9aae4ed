//! `ORDER BY`. The sort is stable, and one that feeds a limit holds only the rows that can still make it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_row::{OwnedRow, RowConverter, Rows, SortField};
use arrow_schema::{DataType, SchemaRef, SortOptions, TimeUnit};
use arrow_select::filter::filter_record_batch;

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
    converter: RowConverter,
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
