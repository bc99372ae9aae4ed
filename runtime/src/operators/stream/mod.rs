//! The operators that give rows as they go: those of streaming mode, and time windows in either mode.
//!
//! Two things travel with a row, as hidden columns. Its *kind* says whether it is added or taken back. Its *watermark*
//! is that of its table just before it, and alone decides whether it is late. Between batches, the driver tells each
//! operator how far time has come, and that only releases what no row can change any more. So no answer depends on
//! where batches are cut.
//!
//! Invariant: whatever is kept for a key lies in a `Keyed`, or in an accumulator that one names.

mod accumulators;
mod changes;
mod groups;
mod in_time;
mod join;
mod late;
mod lookup;
mod mini_batch;
mod over;
mod rank;
mod rows;
mod sorted;
mod state;
mod watermarks;
mod windows;

use std::sync::Arc;
use std::time::Duration;

pub use accumulators::{Accumulation, step};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
pub use changes::RowKind;
pub use groups::Emits;
pub(crate) use join::JoinState;
pub use join::{Expiry, JoinSide, TimeBounds};
pub use late::LateRows;
pub use lookup::LookupJoin;
pub use mini_batch::MiniBatch;
pub use over::{Frame, OverWork};
pub use rank::Rank;
pub use windows::grid::Grid;
pub use windows::{Shape, WindowAggregation, WindowKey};

use super::{KeyColumn, SortKey};
use crate::Result;
use crate::execution::{Flow, Halt, Next, Shared};
use crate::text::Zone;

/// The watermark before any row, and the one after the last.
pub const DAWN: i64 = i64::MIN;
/// See [`DAWN`].
pub(crate) const DUSK: i64 = i64::MAX;

/// One such operator. Its numbers are positions among its pipeline's output columns.
pub struct Stream {
    /// For messages.
    pub name: Arc<str>,
    /// How many of the first columns it holds or passes on.
    pub width: usize,
    /// What its state is kept by.
    pub keys: Vec<KeyColumn>,
    /// What it orders rows by, after their times.
    pub order: Vec<SortKey>,
    /// Each row's time, in milliseconds.
    pub time: Option<usize>,
    /// Each row's [`RowKind`], unless all are insertions.
    pub kind: Option<usize>,
    /// Each row's watermark, and its place in its table's batch, unless no row can be late.
    pub lateness: Option<[usize; 2]>,
    /// How long the state of an idle key is kept, if not for ever.
    pub ttl: Option<Duration>,
    /// What it does.
    pub work: Work,
    /// That of its rows. Their kind is the last column, if they have one.
    pub schema: SchemaRef,
}

/// What a [`Stream`] does.
pub enum Work {
    /// Adds the two columns of [`Stream::lateness`].
    Watermark {
        /// The table's name.
        table: Arc<str>,
        /// The watermark that each row brings.
        column: usize,
    },
    /// Adds a column with the present time, which is also the watermark.
    Clock,
    /// `GROUP BY`, as changes for each row.
    Groups(Accumulation, Emits),
    /// `GROUP BY`, as changes for each bundle of rows.
    MiniBatch(Accumulation, MiniBatch),
    /// `GROUP BY` a window, which gives its rows when it closes.
    Windows(Accumulation, WindowAggregation),
    /// Adds each row's session: its start, its end and its time.
    Sessions {
        /// In milliseconds.
        gap: i64,
        /// The zone whose clocks the times are read on.
        zone: Zone,
    },
    /// Puts rows in the order of their times.
    InTime,
    /// Adds columns that depend on each row and those before it.
    Over(OverWork),
    /// Keeps the first rows of each key, by their order.
    Rank(Rank),
    /// Keeps the first row to arrive for each key.
    First,
    /// One side of a join.
    Join(JoinSide),
    /// Joins each row with those that a source gives for its keys.
    Lookup(Arc<LookupJoin>),
}

/// A [`Stream`] in one run.
pub(crate) trait Streaming: Send {
    fn push(&mut self, shared: &Shared, batch: RecordBatch, next: &mut Next<'_>) -> Flow;

    /// Gives what is due now that no row before this watermark will come, and then the watermark of its own rows.
    fn advance(&mut self, shared: &Shared, watermark: i64, next: &mut Next<'_>) -> Result<i64, Halt>;

    /// Gives the rows whose answers have come, or with `waits`, all that have been asked for.
    fn take_answers(&mut self, _shared: &Shared, _waits: bool, _next: &mut Next<'_>) -> Flow {
        Ok(())
    }

    /// Has a table's watermark be at least this.
    fn raise(&mut self, _watermark: i64) {}

    fn close(&mut self, _shared: &Shared) -> Result<()> {
        Ok(())
    }
}

impl Stream {
    pub(super) fn open(self: &Arc<Self>, shared: &Shared, pipeline: usize) -> Result<Box<dyn Streaming>> {
        let (stream, input) = (self.clone(), &shared.program.pipelines()[pipeline].schema);
        Ok(match &self.work {
            Work::Watermark { table, column } => {
                Box::new(watermarks::Assigner::new(stream, shared.late.reading(table, self), *column))
            }
            Work::Clock => Box::new(watermarks::Clock::new(stream)),
            Work::Groups(own, emits) => Box::new(groups::Groups::open(shared, stream, own, input, *emits)?),
            Work::MiniBatch(own, limits) => Box::new(mini_batch::Bundler::open(shared, stream, own, input, *limits)?),
            Work::Windows(own, windows) => windows::open(shared, stream, own, input, windows)?,
            Work::Sessions { gap, zone } => {
                Box::new(windows::session_rows::SessionRows::new(shared, stream, input, *gap, zone)?)
            }
            Work::InTime => Box::new(in_time::Sorter::new(shared, stream, input)?),
            Work::Over(work) => Box::new(over::Over::open(shared, stream, input, work)?),
            Work::Rank(rank) => Box::new(rank::Ranker::new(shared, stream, input, rank)?),
            Work::First => Box::new(rank::First::new(shared, stream)),
            Work::Lookup(join) => Box::new(lookup::Seeker::open(shared, stream, pipeline, input, join)?),
            Work::Join(side) => Box::new(join::Joiner::open(shared, stream, pipeline, side)?),
        })
    }

    /// Whether time can change its state, or what it gives.
    pub(crate) fn watches_time(&self) -> bool {
        self.ttl.is_some()
            || matches!(self.work, Work::Watermark { .. } | Work::Clock | Work::MiniBatch(..) | Work::Lookup(_))
    }
}
