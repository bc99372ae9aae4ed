//! The operators that hold rows between pipelines: aggregation, joins, sorting and `OVER` windows.
//!
//! They own the hash tables, the accumulators' slots and the order of rows. They compute no expression: keys arrive
//! as columns, and what happens to an accumulator or a pair of rows is a pipeline that they drive.
//!
//! Invariants: what they hold counts against the run's memory limit, and the order of their output depends on
//! neither the batch size nor the number of threads.

mod accumulators;
mod aggregate;
mod collate;
mod join;
mod keys;
mod residual;
mod rows;
mod sort;
pub mod stream;
mod window;

use std::sync::Arc;

pub use accumulators::{Action, Release, SlotLayout};
pub(crate) use aggregate::Contributor;
pub use aggregate::{Aggregation, Argument};
pub use collate::SortKey;
pub use join::{Build, Joined, Keep, Probe, Residual};
pub use keys::KeyColumn;
pub use sort::Sort;
pub use window::{Bound, FrameAggregate, Ranking, Window, WindowCall};

use crate::Result;
use crate::connector::Scan;
use crate::execution::{Flow, Halt, Next, Shared};

/// What takes a pipeline's rows. Its numbers are positions among that pipeline's output columns, unless they are
/// said to be pipelines.
#[derive(Clone)]
pub enum Operator {
    /// `GROUP BY`.
    Aggregate(Arc<Aggregation>),
    /// The side of a join that is held in memory. The pipeline's target is the one with the [`Probe`].
    Build(Arc<Build>),
    /// The side of a join that streams past.
    Probe(Arc<Probe>),
    /// `ORDER BY`.
    Sort(Arc<Sort>),
    /// `OVER`.
    Window(Arc<Window>),
    /// One that gives rows as it goes.
    Stream(Arc<stream::Stream>),
}

impl Operator {
    /// Whether it keeps nothing from one batch to the next that another thread would miss.
    pub(crate) fn streams_on_any_thread(&self, shared: &Shared) -> bool {
        matches!(self, Self::Probe(probe) if probe.is_ready_for_threads(shared))
    }
}

/// State that all the threads of a run use.
pub(crate) enum Published {
    Groups(Arc<aggregate::Shards>),
    Table(Arc<join::Table>),
    Join(Arc<std::sync::Mutex<stream::JoinState>>),
}

/// One thread's way into an operator.
pub(crate) enum Intake {
    Aggregate(aggregate::Aggregator),
    Build(join::Builder),
    Probe(Box<join::Prober>),
    Sort(sort::Sorter),
    Window(Box<window::Windower>),
    Stream(Box<dyn stream::Streaming>),
}

impl Intake {
    pub fn open(shared: &Shared, pipeline: usize, operator: &Operator) -> Result<Self> {
        Ok(match operator {
            Operator::Aggregate(own) => Self::Aggregate(aggregate::Aggregator::new(pipeline, own)),
            Operator::Build(own) => Self::Build(join::Builder::new(shared, pipeline, own)),
            Operator::Probe(own) => Self::Probe(Box::new(join::Prober::open(shared, own)?)),
            Operator::Sort(own) => Self::Sort(sort::Sorter::new(shared, own)),
            Operator::Stream(own) => Self::Stream(own.open(shared, pipeline)?),
            Operator::Window(own) => Self::Window(Box::new(window::Windower::open(shared, own)?)),
        })
    }

    pub fn push(&mut self, shared: &Shared, batch: arrow_array::RecordBatch, next: &mut Next<'_>) -> Flow {
        match self {
            Self::Aggregate(own) => own.push(shared, batch, next),
            Self::Probe(own) => own.push(shared, batch, next),
            Self::Stream(own) => own.push(shared, batch, next),
            Self::Build(own) => Ok(own.push(batch)?),
            Self::Sort(own) => Ok(own.push(batch)?),
            Self::Window(own) => Ok(own.push(batch)?),
        }
    }

    /// Comes after the last row, and gives the rows that have waited for that.
    pub fn finish(&mut self, shared: &Arc<Shared>, next: &mut Next<'_>) -> Result<Option<Scan>, Halt> {
        Ok(match self {
            Self::Aggregate(own) => own.finish(shared, next)?,
            Self::Build(own) => own.finish(shared).map(|()| None)?,
            Self::Probe(own) => own.finish(shared, next)?,
            Self::Stream(own) => own.advance(shared, stream::DUSK, next).map(|_| None)?,
            Self::Sort(own) => Some(own.finish(shared)?),
            Self::Window(own) => Some(own.finish(shared)?),
        })
    }

    /// Whether it gives no row, whatever it is given.
    pub fn is_futile(&self, shared: &Shared) -> bool {
        matches!(self, Self::Probe(own) if own.is_futile(shared))
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        match self {
            Self::Aggregate(own) => own.close(shared),
            Self::Probe(own) => own.close(shared),
            Self::Window(own) => own.close(shared),
            Self::Stream(own) => own.close(shared),
            Self::Build(_) | Self::Sort(_) => Ok(()),
        }
    }
}
