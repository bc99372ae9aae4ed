//! Drives compiled pipelines.
//!
//! A [`Program`] is a tree of [`Pipeline`]s, and an [`Execution`] is one run of it. Batches are only ever pushed:
//! from the caller or a scan, through a pipeline's machine code and its limit or its [operator](crate::operators),
//! to the next pipeline or the sink.
//!
//! Invariant: the rows before a failing row are delivered before the failure is raised, so neither the output nor
//! the error depends on where batches are cut, and a row past a `LIMIT` raises nothing.

mod ascii;
mod budget;
mod driver;
mod failure;
mod flow;
mod input;
mod live;
mod memory;
mod output;
mod parallel;
mod prelude;
mod procedure;
mod program;
mod shared;
mod stack;
mod stage;
mod streaming;
mod turns;
mod worker;

#[cfg(test)]
pub(crate) use budget::Budget;
pub(crate) use budget::{Reservation, past_limit};
pub(crate) use flow::{Flow, Halt, Next, settled};
pub(crate) use output::batch_of;
pub(crate) use shared::Shared;
pub(crate) use turns::Ticket;
pub(crate) use worker::Worker;

pub use ascii::{AsciiVersions, OwnedCode};
pub use driver::{BatchSink, Execution};
pub use failure::{FailureSite, Reason, Speller};
pub use memory::MemorySource;
pub use output::pack;
pub use prelude::{GuardedSite, Lateral, NUMBERED_WORDS, Prelude, Round, Visit, release_numbered};
pub use procedure::{Procedure, Procedures};
pub use program::{Limit, Origin, Output, Pipeline, Program, Validity};
pub use shared::{Canceller, PipelineStatistics, RunOptions};
