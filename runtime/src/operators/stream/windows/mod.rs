//! Time windows: where they lie, and the operators that hold rows until theirs closes.

pub(super) mod grid;
mod session_groups;
pub(super) mod session_rows;
mod sessions;
mod slices;

use std::sync::Arc;

use arrow_schema::Schema;

use self::grid::{Grid, time_of};
use self::session_groups::SessionGroups;
use self::slices::Slicer;
use super::accumulators::Accumulators;
use super::rows::time_column;
use super::state::Keyed;
use super::{Accumulation, Stream, Streaming};
use crate::Result;
use crate::execution::{Flow, Next, Shared};
use crate::text::Zone;

/// How rows come to be in windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `TUMBLE`, `HOP` or `CUMULATE`.
    Grid(Grid),
    /// `SESSION`, with its gap.
    Session(i64),
}

/// What a window aggregation has besides its aggregates.
#[derive(Clone)]
pub struct WindowAggregation {
    /// None if each row has its window already, whose end is the row's time.
    pub shape: Option<Shape>,
    /// The zone whose clocks the times are read on.
    pub zone: Zone,
    /// The keys that [`Accumulation::finish`] takes.
    pub keys: Vec<WindowKey>,
}

/// One key of a window aggregation's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowKey {
    /// One of [`Stream::keys`].
    Own(usize),
    /// `window_start`.
    Start,
    /// `window_end`.
    End,
    /// `window_time`.
    Time,
}

pub(super) fn open(
    shared: &Shared,
    stream: Arc<Stream>,
    own: &Accumulation,
    input: &Schema,
    windows: &WindowAggregation,
) -> Result<Box<dyn Streaming>> {
    let (accumulators, windows) = (Accumulators::open(shared, &stream.name, own, input)?, windows.clone());
    let grid = match windows.shape {
        Some(Shape::Session(gap)) => {
            return Ok(Box::new(SessionGroups::new(shared, stream, accumulators, windows, gap)));
        }
        Some(Shape::Grid(grid)) => grid,
        None => Grid { step: 1, size: 1, offset: 0, cumulates: false },
    };
    Ok(Box::new(Slicer::new(shared, stream, accumulators, windows, grid)))
}

/// One key's window, which has closed.
struct Closed {
    key: u32,
    slot: u32,
    start: i64,
    end: i64,
}

impl WindowAggregation {
    /// Gives the rows of some windows.
    fn give<T: Default>(
        &self,
        shared: &Shared,
        (stream, keys): (&Stream, &Keyed<T>),
        accumulators: &mut Accumulators,
        closed: &[Closed],
        next: &mut Next<'_>,
    ) -> Flow {
        let own = keys.keys(closed.iter().map(|window| window.key))?;
        let columns = self.keys.iter().zip(stream.schema.fields()).map(|(key, field)| {
            let column = |time: &dyn Fn(&Closed) -> i64| time_column(closed.iter().map(time), field.data_type());
            match *key {
                WindowKey::Own(index) => own[index].clone(),
                WindowKey::Start => column(&|window| window.start),
                WindowKey::End => column(&|window| window.end),
                WindowKey::Time => column(&|window| time_of(&self.zone, window.end)),
            }
        });
        accumulators.finish(shared, &Vec::from_iter(closed.iter().map(|window| window.slot)), columns.collect(), next)
    }
}
