//! The side of a join that streams past the table.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_select::filter::{FilterBuilder, FilterPredicate};
use arrow_select::take::take;

use super::{Joined, Keep, Probe, Table};
use crate::connector::Scan;
use crate::execution::{Flow, Halt, Next, Shared, batch_of};
use crate::kernels::cpu::accelerated;
use crate::operators::keys::{Keys, MISSING};
use crate::operators::residual::Tester;
use crate::operators::rows::{Gathered, chunks, rows_per_batch, scan_of, widest};
use crate::{Error, Result};

pub(crate) struct Prober {
    probe: Arc<Probe>,
    residual: Option<Tester>,
    /// Pushed batches that have come before the table is complete.
    waiting: Gathered,
    keys: Keys,
    /// For each row of the batch, the number of its key, and whether it has had a match.
    ids: Vec<u32>,
    matched: Vec<bool>,
}

/// Probing rows in ascending order, each beside a held row or [`MISSING`].
#[derive(Default)]
struct Pairs {
    probing: Vec<u32>,
    held: Vec<u32>,
}

/// How far the candidates of a batch have been listed.
#[derive(Default)]
struct Cursor {
    row: usize,
    /// How many of that row's.
    listed: u32,
}

impl Pairs {
    fn push(&mut self, probing: u32, held: u32) {
        self.probing.push(probing);
        self.held.push(held);
    }
}

impl Prober {
    pub fn open(shared: &Shared, probe: &Arc<Probe>) -> Result<Self> {
        let residual = Tester::open(shared, probe.residual.as_ref())?;
        let waiting = Gathered::new(shared.budget.reservation(probe.name.clone()));
        Ok(Self {
            probe: probe.clone(),
            residual,
            waiting,
            keys: Keys::default(),
            ids: Vec::new(),
            matched: Vec::new(),
        })
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        self.residual.as_mut().map_or(Ok(()), |tester| tester.close(shared))
    }

    pub fn is_futile(&self, shared: &Shared) -> bool {
        !self.probe.probing.takes(false) && self.probe.table(shared).is_some_and(|table| table.rows == 0)
    }

    pub fn push(&mut self, shared: &Shared, batch: RecordBatch, next: &mut Next<'_>) -> Flow {
        let (probe, rows) = (self.probe.clone(), batch.num_rows());
        let Some(table) = probe.table(shared) else { return Ok(self.waiting.push(batch)?) };
        let most = rows_per_batch(table.columns.iter().map(|column| column.widest), shared.options.batch_size);
        if rows > most {
            return chunks(0..rows, most)
                .try_for_each(|own| self.push(shared, batch.slice(own.start, own.len()), next));
        }
        table.look_up(&probe.keys, (batch.columns(), rows), &mut self.keys, &mut self.ids);
        if probe.residual.is_none() && probe.held == Keep::Nothing && (table.has_unique_keys() || !probe.gives_pairs) {
            return next(self.filtered(table, &batch)?);
        }
        self.matched.clear();
        self.matched.resize(rows, false);
        let repeated = batch.columns().iter().filter(|_| !table.has_unique_keys());
        let most = rows_per_batch(repeated.map(|column| widest(column)), most);
        let (mut cursor, mut settled_rows) = (Cursor::default(), 0);
        while cursor.row < rows {
            shared.canceller.check()?;
            let mut pairs = Pairs::default();
            if !probe.gives_pairs && probe.held == Keep::Nothing {
                cursor.row = self.find_first_matches(shared, table, &batch, most).map(|()| rows)?;
            } else {
                let candidates = self.candidates(table, &mut cursor, most);
                let matches = self.matches(shared, table, &batch, candidates)?;
                pairs = if probe.gives_pairs { matches } else { pairs };
            }
            if probe.probing != Keep::Nothing {
                pairs = self.with_lone_rows(pairs, std::mem::replace(&mut settled_rows, cursor.row)..cursor.row);
            }
            let count = pairs.probing.len();
            if count > 0 {
                next(batch_of(&probe.schema, self.gather(table, &batch, &pairs, &probe.outputs)?, count)?)?;
            }
        }
        Ok(())
    }

    /// Runs the batches that have waited, and gives the held rows that are rows of the result by themselves.
    pub fn finish(&mut self, shared: &Shared, next: &mut Next<'_>) -> Result<Option<Scan>, Halt> {
        let (probe, waiting) = (self.probe.clone(), std::mem::take(&mut self.waiting.batches));
        let table = probe.table(shared).ok_or_else(|| Error::internal("a join's table isn't built"))?.clone();
        waiting.into_iter().try_for_each(|batch| self.push(shared, batch, next))?;
        self.waiting.memory.resize(0)?;
        Ok((probe.held != Keep::Nothing).then(|| {
            scan_of(table.rows, shared.options.batch_size, move |rows| {
                let is_matched = |row: u32| table.matched[row as usize].load(Relaxed);
                let kept = UInt32Array::from_iter_values(
                    rows.map(|row| row as u32).filter(|&row| probe.held.takes(is_matched(row))),
                );
                let columns = probe.outputs.iter().zip(probe.schema.fields()).map(|(output, field)| match *output {
                    Joined::Probing(_) => Ok(new_null_array(field.data_type(), kept.len())),
                    Joined::Held(column) => table.columns[column].gather(&kept),
                    Joined::IsMatched => Ok(marks(kept.values(), is_matched)),
                });
                batch_of(&probe.schema, columns.collect::<Result<_>>()?, kept.len())
            })
        }))
    }

    /// The result for a batch of which each row gives one row or none, by its key alone.
    fn filtered(&mut self, table: &Table, batch: &RecordBatch) -> Result<RecordBatch> {
        let (probe, ids) = (&*self.probe, ScalarBuffer::from(std::mem::take(&mut self.ids)));
        let is_matched = present(&ids);
        let kept = match (probe.gives_pairs || probe.probing.takes(true), probe.probing.takes(false)) {
            (true, true) => None,
            (true, false) => Some(is_matched.clone()),
            (false, _) => Some(!&is_matched),
        };
        let kept = kept
            .filter(|kept| kept.count_set_bits() < kept.len())
            .map(|kept| FilterBuilder::new(&BooleanArray::new(kept, None)).optimize().build());
        let pads = probe.probing.takes(false) && is_matched.count_set_bits() < ids.len();
        let held = match pads {
            true => UInt32Array::new(
                ids.iter().map(|&id| if id == MISSING { 0 } else { id }).collect(),
                Some(is_matched.clone().into()),
            ),
            false => UInt32Array::new(ids, None),
        };
        let narrowed = |array: ArrayRef| {
            kept.as_ref().map_or_else(|| Ok(array.clone()), |kept| Ok::<_, Error>(kept.filter(&array)?))
        };
        let needs_held = probe.outputs.iter().any(|output| matches!(output, Joined::Held(_)));
        let held = if needs_held { narrowed(Arc::new(held))? } else { Arc::new(held) };
        let column = |joined: &Joined| match *joined {
            Joined::Probing(column) => narrowed(batch.column(column).clone()),
            Joined::Held(column) => table.columns[column].gather(held.as_primitive()),
            Joined::IsMatched => Ok(Arc::new(BooleanArray::new(is_matched.clone(), None)) as _),
        };
        let rows = kept.as_ref().map_or(batch.num_rows(), FilterPredicate::count);
        batch_of(&probe.schema, probe.outputs.iter().map(column).collect::<Result<_>>()?, rows)
    }

    /// Marks the rows that have a match. Each round tries twice as many candidates for the rows that have none yet.
    fn find_first_matches(&mut self, shared: &Shared, table: &Table, batch: &RecordBatch, most: usize) -> Result<()> {
        let (mut open, mut tried): (Vec<_>, _) =
            ((0..batch.num_rows()).filter(|&row| self.ids[row] != MISSING).collect(), 0);
        while !open.is_empty() {
            let (count, mut pairs) = (tried + 2, Pairs::default());
            for &row in &open {
                for place in table.places(self.ids[row]).skip(tried).take(count) {
                    pairs.push(row as u32, table.row_at(place));
                    if pairs.held.len() == most {
                        self.matches(shared, table, batch, std::mem::take(&mut pairs))?;
                    }
                }
            }
            self.matches(shared, table, batch, pairs)?;
            tried += count;
            open.retain(|&row| !self.matched[row] && table.places(self.ids[row]).len() > tried);
        }
        Ok(())
    }

    /// The next pairs whose keys are equal, without those that can change nothing.
    fn candidates(&self, table: &Table, cursor: &mut Cursor, most: usize) -> Pairs {
        if table.has_unique_keys() {
            cursor.row = self.ids.len();
            if !self.ids.contains(&MISSING) {
                return Pairs { probing: (0..cursor.row as u32).collect(), held: self.ids.clone() };
            }
            let (mut pairs, mut count) = (Pairs { probing: vec![0; cursor.row], held: vec![0; cursor.row] }, 0);
            for (row, &id) in (0..).zip(&self.ids) {
                (pairs.probing[count], pairs.held[count]) = (row, id);
                count += usize::from(id != MISSING);
            }
            pairs.probing.truncate(count);
            pairs.held.truncate(count);
            return pairs;
        }
        let (mut pairs, Probe { gives_pairs, residual, .. }) = (Pairs::default(), &*self.probe);
        while cursor.row < self.ids.len() && pairs.held.len() < most {
            let mut places = table.places(self.ids[cursor.row]);
            places.start += cursor.listed;
            let is_settled = |row: u32| !gives_pairs && table.matched[row as usize].load(Relaxed);
            // Without a condition, the rows of a key are marked in order, so its last says that all are.
            if residual.is_none() && !places.is_empty() && is_settled(table.row_at(places.end - 1)) {
                places.end = places.start;
            }
            let count = places.len().min(most - pairs.held.len());
            let rows = places.clone().take(count).map(|place| table.row_at(place));
            rows.filter(|&row| !is_settled(row)).for_each(|row| pairs.push(cursor.row as u32, row));
            *cursor = match count < places.len() {
                true => Cursor { row: cursor.row, listed: cursor.listed + count as u32 },
                false => Cursor { row: cursor.row + 1, listed: 0 },
            };
        }
        pairs
    }

    /// The candidates that meet the residual condition. Their rows are marked.
    fn matches(&mut self, shared: &Shared, table: &Table, batch: &RecordBatch, mut pairs: Pairs) -> Result<Pairs> {
        let probe = &*self.probe;
        if let Some(residual) = probe.residual.as_ref().filter(|_| !pairs.held.is_empty()) {
            let (count, mut kept) = (pairs.held.len(), Pairs::default());
            let inputs = self.gather(table, batch, &pairs, &residual.inputs)?;
            let tester = self.residual.as_mut().expect("a residual condition has a tester");
            tester.test(shared, inputs, count, |at| kept.push(pairs.probing[at], pairs.held[at]))?;
            pairs = kept;
        }
        for &row in pairs.probing.iter().take_while(|_| probe.probing != Keep::Nothing) {
            if std::mem::replace(&mut self.matched[row as usize], true) && probe.at_most_one {
                return Err(Error::data("a subquery that stands for one value gave more than one row"));
            }
        }
        for flag in
            pairs.held.iter().take_while(|_| probe.held != Keep::Nothing).map(|&row| &table.matched[row as usize])
        {
            // A store would take the cache line from the other threads.
            if !flag.load(Relaxed) {
                flag.store(true, Relaxed);
            }
        }
        Ok(pairs)
    }

    /// Adds, in their places, those of some probing rows that are rows of the result by themselves.
    fn with_lone_rows(&self, pairs: Pairs, rows: std::ops::Range<usize>) -> Pairs {
        let lone = rows.filter(|&row| self.probe.probing.takes(self.matched[row])).map(|row| row as u32);
        let (mut lone, mut all) = (lone.peekable(), Pairs::default());
        if lone.peek().is_none() {
            return pairs;
        }
        for (probing, held) in pairs.probing.into_iter().zip(pairs.held) {
            while let Some(row) = lone.next_if(|&row| row < probing) {
                all.push(row, MISSING);
            }
            all.push(probing, held);
        }
        lone.for_each(|row| all.push(row, MISSING));
        all
    }

    fn gather(&self, table: &Table, batch: &RecordBatch, pairs: &Pairs, columns: &[Joined]) -> Result<Vec<ArrayRef>> {
        let is_whole = pairs.probing.len() == batch.num_rows()
            && (0..).zip(&pairs.probing).fold(true, |all, (at, &row)| all & (at == row));
        let probing = (!is_whole).then(|| UInt32Array::from(pairs.probing.clone()));
        let held = match pairs.held.contains(&MISSING) {
            true => {
                let rows = pairs.held.iter().map(|&row| if row == MISSING { 0 } else { row });
                UInt32Array::new(rows.collect(), Some(NullBuffer::new(present(&pairs.held))))
            }
            false => UInt32Array::from(pairs.held.clone()),
        };
        let column = |joined: &Joined| match (*joined, &probing) {
            (Joined::Probing(column), None) => Ok(batch.column(column).clone()),
            (Joined::Probing(column), Some(rows)) => Ok(take(batch.column(column), rows, None)?),
            (Joined::Held(column), _) => table.columns[column].gather(&held),
            (Joined::IsMatched, _) => Ok(marks(&pairs.probing, |row| self.matched[row as usize])),
        };
        columns.iter().map(column).collect()
    }
}

/// Which numbers aren't [`MISSING`]. In this shape the compiler tests a vector of them at a time.
fn present(ids: &[u32]) -> BooleanBuffer {
    #[inline(always)]
    fn word(ids: &[u32]) -> u64 {
        let mut flags = [0; 64];
        flags.iter_mut().zip(ids).for_each(|(flag, &id)| *flag = u8::from(id != MISSING));
        // The product gathers the low bit of each byte in its top byte.
        let bytes = flags
            .as_chunks()
            .0
            .iter()
            .map(|&eight| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56);
        bytes.rev().fold(0, |word, byte| word << 8 | byte).to_le()
    }
    let mut words = vec![0; ids.len().div_ceil(64)];
    accelerated(
        #[inline(always)]
        || {
            let (whole, rest) = ids.as_chunks::<64>();
            for (bits, ids) in words.iter_mut().zip(whole) {
                *bits = word(ids);
            }
            words[whole.len()..].fill_with(|| word(rest));
        },
    );
    BooleanBuffer::new(words.into(), 0, ids.len())
}

fn marks(rows: &[u32], is_matched: impl Fn(u32) -> bool) -> ArrayRef {
    Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows.len(), |at| is_matched(rows[at])), None))
}
