//! `OVER` windows. The rows are sorted by partition and order, and come out so.

mod frames;
mod script;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;

use super::collate::{Collator, sorted};
use super::rows::{Gathered, Stored, holding, rows_per_batch, scan_of};
use super::{SlotLayout, SortKey};
use crate::Result;
use crate::connector::Scan;
use crate::execution::{Shared, Worker, batch_of};

/// Adds columns that depend on each row's neighbours.
pub struct Window {
    /// For messages.
    pub name: Arc<str>,
    /// Rows that differ in these have nothing to do with each other.
    pub partition: Vec<usize>,
    /// Rows that are equal in these too are peers.
    pub order: Vec<SortKey>,
    /// One for each new column.
    pub calls: Vec<WindowCall>,
    /// That of the result: the first columns, and then the new ones.
    pub schema: SchemaRef,
}

/// A new column.
pub enum WindowCall {
    /// It follows from the row's place.
    Ranking(Ranking),
    /// `LAG` and `LEAD`.
    Shifted {
        /// The column to take from another row.
        value: usize,
        /// How many rows later that is.
        offset: i64,
        /// The column to take from this row if there is no such one.
        default: usize,
    },
    /// An aggregate over the rows of a frame.
    Aggregate(FrameAggregate),
}

/// A function of a row's place in its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ranking {
    /// `ROW_NUMBER`.
    RowNumber,
    /// `RANK`.
    Rank,
    /// `DENSE_RANK`.
    DenseRank,
    /// `PERCENT_RANK`.
    PercentRank,
    /// `CUME_DIST`.
    CumeDist,
    /// `NTILE`, into at least one tile.
    Tile(usize),
}

/// One accumulator over each row's frame.
pub struct FrameAggregate {
    /// The frame's first and last row.
    pub bounds: [Bound; 2],
    /// Takes an [`Action`](super::Action), a slot's address, another's and the arguments, and gives a row for each
    /// `Finish`.
    pub pipeline: usize,
    /// The arguments' columns.
    pub arguments: Vec<usize>,
    /// The accumulator.
    pub slot: SlotLayout,
    /// Whether the pipeline can retract.
    pub retracts: bool,
    /// Whether it can merge.
    pub merges: bool,
}

/// One end of a frame.
#[derive(Clone, Copy, Debug)]
pub enum Bound {
    /// That end of the partition.
    Unbounded,
    /// So many rows after the current one.
    Rows(i64),
    /// That end of the current row's peers.
    Peers,
    /// That end of the rows whose value in a column is the current row's in another.
    Value {
        /// The column that the rows are ordered by, in the type of the other.
        key: usize,
        /// The other.
        limit: usize,
    },
}

/// The rows in order. All its positions count in that order.
struct Sorted {
    /// The row at each position.
    rows: Vec<u32>,
    /// Where each run of peers starts, and after them the end.
    peers: Vec<u32>,
    /// The same for partitions, counted in runs of peers.
    partitions: Vec<u32>,
}

/// Where one row stands.
struct Place {
    position: usize,
    peers: Range<usize>,
    /// How many runs of peers come before those in the partition.
    earlier_runs: usize,
    partition: Range<usize>,
}

impl Sorted {
    fn places(&self) -> impl Iterator<Item = Place> {
        let start = |run: u32| self.peers[run as usize] as usize;
        self.partitions.windows(2).flat_map(move |runs| {
            (runs[0]..runs[1]).flat_map(move |run| {
                (start(run)..start(run + 1)).map(move |position| Place {
                    position,
                    peers: start(run)..start(run + 1),
                    earlier_runs: (run - runs[0]) as usize,
                    partition: start(runs[0])..start(runs[1]),
                })
            })
        })
    }
}

pub(crate) struct Windower {
    window: Arc<Window>,
    rows: Gathered,
    worker: Worker,
}

impl Windower {
    pub fn open(shared: &Shared, window: &Arc<Window>) -> Result<Self> {
        let pipelines = window
            .calls
            .iter()
            .filter_map(|call| if let WindowCall::Aggregate(own) = call { Some(own.pipeline) } else { None });
        let rows = Gathered::new(shared.budget.reservation(window.name.clone()));
        Ok(Self { window: window.clone(), rows, worker: Worker::open(shared, pipelines, Some(&window.name))? })
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        self.worker.close(shared)
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows.push(batch)
    }

    pub fn finish(&mut self, shared: &Shared) -> Result<Scan> {
        let (window, fresh) = (self.window.clone(), Gathered::new(shared.budget.reservation(self.window.name.clone())));
        let mut gathered = std::mem::replace(&mut self.rows, fresh);
        let Some(input) = gathered.batches.first().map(RecordBatch::schema) else {
            return Ok(Box::new(std::iter::empty()));
        };
        let sorted = self.sort(shared, &gathered)?;
        gathered.memory.grow(gathered.rows * (12 + 20 * window.calls.len()))?;
        let frames = |call: &WindowCall| match call {
            WindowCall::Aggregate(own) => frames::of(shared, &window, own.bounds, &sorted, &gathered.batches),
            _ => Ok(Vec::new()),
        };
        let frames = window.calls.iter().map(frames).collect::<Result<Vec<_>>>()?;
        let columns = gathered.take_columns(input.fields().iter().map(|field| field.data_type().clone()))?;
        let passed = window.schema.fields().len() - window.calls.len();
        let mut added = Vec::new();
        for (call, frames) in window.calls.iter().zip(frames) {
            added.push(match call {
                WindowCall::Ranking(ranking) => {
                    let values = rank(*ranking, &sorted);
                    (Stored::new(&values.data_type().clone(), vec![values])?, (0..sorted.rows.len() as u32).collect())
                }
                &WindowCall::Shifted { value, offset, default } => {
                    (columns[value].followed_by(&columns[default]), shift(offset, &sorted))
                }
                WindowCall::Aggregate(own) => {
                    script::run(shared, &mut self.worker, own, &frames, (&columns, &sorted.rows), &mut gathered.memory)?
                }
            });
        }
        let (order, count) = (sorted.rows, passed + added.len());
        let size = rows_per_batch(added.iter().map(|(column, _)| column.widest), shared.options.batch_size);
        let scan = scan_of(order.len(), size, move |range| {
            let part = |rows: &[u32]| UInt32Array::from(rows[range.clone()].to_vec());
            let (rows, mut arrays) = (part(&order), Vec::with_capacity(count));
            arrays.extend(columns[..passed].iter().map(|column| column.gather(&rows)));
            arrays.extend(added.iter().map(|(column, rows)| column.gather(&part(rows))));
            batch_of(&window.schema, arrays.into_iter().collect::<Result<_>>()?, range.len())
        });
        Ok(holding(scan, gathered.memory))
    }

    fn sort(&self, shared: &Shared, gathered: &Gathered) -> Result<Sorted> {
        let mut memory = shared.budget.reservation(self.window.name.clone());
        let partition: Vec<_> = self
            .window
            .partition
            .iter()
            .map(|&column| SortKey { column, descending: false, nulls_first: true })
            .collect();
        let mut collate = |keys: &[SortKey]| match keys {
            [] => Ok(None),
            keys => Collator::new(keys, &gathered.batches[0])?.collate(&gathered.batches, &mut memory).map(Some),
        };
        let (all_keys, partition_keys) =
            (collate(&[&partition[..], &self.window.order].concat())?, collate(&partition)?);
        let rows = all_keys
            .as_ref()
            .map_or_else(|| Ok((0..gathered.rows as u32).collect()), |keys| sorted(keys, &mut memory))?;
        let differs = |keys: &Option<arrow_row::Rows>, position: u32| {
            let key = |position: u32| keys.as_ref().map(|keys| keys.row(rows[position as usize] as usize));
            position == 0 || position as usize == rows.len() || key(position - 1) != key(position)
        };
        let peers: Vec<_> = (0..=rows.len() as u32).filter(|&position| differs(&all_keys, position)).collect();
        let partitions = (0..peers.len() as u32).filter(|&run| differs(&partition_keys, peers[run as usize])).collect();
        Ok(Sorted { rows, peers, partitions })
    }
}

fn rank(ranking: Ranking, sorted: &Sorted) -> ArrayRef {
    let whole = |of: &dyn Fn(Place) -> usize| {
        Arc::new(Int64Array::from_iter_values(sorted.places().map(|place| of(place) as i64 + 1)))
    };
    let share = |of: fn(Place) -> (usize, usize)| {
        Arc::new(Float64Array::from_iter_values(
            sorted.places().map(of).map(|(part, all)| part as f64 / all.max(1) as f64),
        ))
    };
    match ranking {
        Ranking::RowNumber => whole(&|place| place.position - place.partition.start),
        Ranking::Rank => whole(&|place| place.peers.start - place.partition.start),
        Ranking::DenseRank => whole(&|place| place.earlier_runs),
        Ranking::PercentRank => share(|place| (place.peers.start - place.partition.start, place.partition.len() - 1)),
        Ranking::CumeDist => share(|place| (place.peers.end - place.partition.start, place.partition.len())),
        Ranking::Tile(tiles) => whole(&|Place { position, partition, .. }| {
            // The first tiles have one row more than the others.
            let (at, size, larger) = (position - partition.start, partition.len() / tiles, partition.len() % tiles);
            if at < larger * (size + 1) { at / (size + 1) } else { (at - larger) / size }
        }),
    }
}

/// Rows of the values, or past those, of the defaults.
fn shift(offset: i64, sorted: &Sorted) -> Vec<u32> {
    let source = |Place { position, partition, .. }| {
        let other = position.checked_add_signed(offset as isize).filter(|other| partition.contains(other));
        other.map_or(sorted.rows.len() as u32 + sorted.rows[position], |other| sorted.rows[other])
    };
    sorted.places().map(source).collect()
}
