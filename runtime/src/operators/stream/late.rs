//! Rows that come after the watermark has passed them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{BooleanArray, Int32Array, RecordBatch};
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take_record_batch;

use super::rows::millis;
use super::{DAWN, Stream};
use crate::execution::{Flow, Shared};
use crate::{Result, lock};

type Receiver = Box<dyn FnMut(&str, RecordBatch) + Send>;

/// The rows of one run that came too late for a window, or for another operator that waits for the watermark.
///
/// Its clones share their counts, which outlive the run.
#[derive(Clone, Default)]
pub struct LateRows(Arc<Tally>);

#[derive(Default)]
struct Tally {
    counts: Mutex<BTreeMap<String, u64>>,
    receiver: Mutex<Option<Receiver>>,
    /// The batch whose rows are on their way from a table, and the places of those that are late.
    noted: Mutex<(Option<Arc<TableBatch>>, Vec<i32>)>,
    tables: Mutex<BTreeMap<Arc<str>, Readings>>,
}

/// What keeps a row from counting twice if a query reads its table twice.
#[derive(Default)]
struct Readings {
    all: Vec<Arc<Reading>>,
    /// The numbers and the times of the late rows that one of them has yet to pass.
    reported: BTreeSet<(u64, i64)>,
}

/// One reading of a table.
pub(super) struct Reading {
    pub table: Arc<str>,
    /// How many of its batches' first columns are the table's.
    width: usize,
    /// The column of its times.
    time: usize,
    /// How many of its rows have gone their way.
    passed: AtomicU64,
}

/// A batch as it came from a table.
pub(super) struct TableBatch {
    pub reading: Arc<Reading>,
    pub batch: RecordBatch,
    /// How many rows came before it.
    pub first: u64,
}

impl Drop for TableBatch {
    fn drop(&mut self) {
        self.reading.passed.store(self.first + self.batch.num_rows() as u64, Relaxed);
    }
}

impl LateRows {
    /// How many each table has had so far. Tables without any aren't listed.
    pub fn counts(&self) -> BTreeMap<String, u64> {
        lock(&self.0.counts).clone()
    }

    /// Has `receiver` get each table's name and its late rows from now on, on the thread that drives the run.
    ///
    /// They have the columns that the query uses, or all if `'sqlc.late-rows.columns'` is `'all'`.
    pub fn send_to(&self, receiver: impl FnMut(&str, RecordBatch) + Send + 'static) {
        *lock(&self.0.receiver) = Some(Box::new(receiver));
    }

    /// Begins the reading whose watermark an operator keeps.
    pub(super) fn reading(&self, table: &Arc<str>, stream: &Stream) -> Arc<Reading> {
        let (width, time) = (stream.width - usize::from(stream.kind.is_some()), stream.time.expect("it has a time"));
        let reading = Arc::new(Reading { table: table.clone(), width, time, passed: AtomicU64::new(0) });
        lock(&self.0.tables).entry(table.clone()).or_default().all.push_mut(reading).clone()
    }

    /// The batch whose rows are on their way now.
    pub(super) fn origin(&self) -> Option<Arc<TableBatch>> {
        lock(&self.0.noted).0.clone()
    }

    /// Has `work` pass on rows of a batch, and then counts and hands over those that operators have found late.
    pub(super) fn during(&self, origin: Option<Arc<TableBatch>>, work: impl FnOnce() -> Flow) -> Flow {
        let outer = std::mem::replace(&mut *lock(&self.0.noted), (origin, Vec::new()));
        let flow = work();
        let (origin, rows) = std::mem::replace(&mut *lock(&self.0.noted), outer);
        origin.filter(|_| !rows.is_empty()).map_or(Ok(()), |origin| self.report(&origin, rows))?;
        flow
    }

    fn report(&self, TableBatch { reading, batch, first }: &TableBatch, mut rows: Vec<i32>) -> Result<()> {
        let Reading { table, width, time, .. } = &**reading;
        rows.sort_unstable();
        rows.dedup();
        if let Some(Readings { all, reported }) = lock(&self.0.tables).get_mut(table).filter(|own| own.all.len() > 1) {
            let (times, passed) = (millis(batch, *time), all.iter().map(|own| own.passed.load(Relaxed)).min());
            *reported = reported.split_off(&(passed.unwrap_or(0), i64::MIN));
            rows.retain(|&row| reported.insert((first + row as u64, times[row as usize])));
        }
        if rows.is_empty() {
            return Ok(());
        }
        *lock(&self.0.counts).entry(table.to_string()).or_default() += rows.len() as u64;
        if let Some(receiver) = &mut *lock(&self.0.receiver) {
            receiver(table, take_record_batch(&batch.project(&Vec::from_iter(0..*width))?, &Int32Array::from(rows))?);
        }
        Ok(())
    }
}

/// Each row's watermark, and where to say that it is late.
pub(super) struct Lateness<'a> {
    watermarks: &'a [i64],
    places: &'a [i32],
    late: &'a LateRows,
}

impl<'a> Lateness<'a> {
    pub fn of(shared: &'a Shared, stream: &Stream, batch: &'a RecordBatch) -> Self {
        let (watermarks, places): (&[_], &[_]) = stream.lateness.map_or((&[], &[]), |[watermarks, places]| {
            (
                batch.column(watermarks).as_primitive::<Int64Type>().values(),
                batch.column(places).as_primitive::<Int32Type>().values(),
            )
        });
        Self { watermarks, places, late: &shared.late }
    }

    #[inline]
    pub fn watermark(&self, row: usize) -> i64 {
        self.watermarks.get(row).copied().unwrap_or(DAWN)
    }

    #[cold]
    pub fn note(&self, row: usize) {
        lock(&self.late.0.noted).1.extend(self.places.get(row));
    }

    /// The rows that aren't late, given their places and their watermarks.
    pub fn punctual(&self, batch: &RecordBatch, is_late: impl Fn(usize, i64) -> bool) -> Result<RecordBatch> {
        let is_late = |row: usize| self.watermark(row) > DAWN && is_late(row, self.watermark(row));
        if !(0..self.watermarks.len()).any(is_late) {
            return Ok(batch.clone());
        }
        let kept: Vec<_> = (0..batch.num_rows()).map(|row| is_late(row).then(|| self.note(row)).is_none()).collect();
        Ok(filter_record_batch(batch, &BooleanArray::from(kept))?)
    }
}
