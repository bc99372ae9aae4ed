//! `GROUP BY` a session, with aggregates that merge.

use std::sync::Arc;

use arrow_array::RecordBatch;

use super::sessions::{Session, Sessions};
use super::{Closed, WindowAggregation};
use crate::Result;
use crate::execution::{Flow, Halt, Next, Shared};
use crate::operators::stream::accumulators::{Accumulators, Script};
use crate::operators::stream::late::Lateness;
use crate::operators::stream::rows::millis;
use crate::operators::stream::step::ADD;
use crate::operators::stream::{Stream, Streaming};

pub(super) struct SessionGroups {
    stream: Arc<Stream>,
    windows: WindowAggregation,
    /// Each has a slot.
    sessions: Sessions<u32>,
    accumulators: Accumulators,
}

impl SessionGroups {
    pub fn new(
        shared: &Shared,
        stream: Arc<Stream>,
        accumulators: Accumulators,
        windows: WindowAggregation,
        gap: i64,
    ) -> Self {
        Self { sessions: Sessions::new(shared, &stream, gap, &windows.zone), stream, windows, accumulators }
    }
}

impl Streaming for SessionGroups {
    fn push(&mut self, shared: &Shared, batch: RecordBatch, _: &mut Next<'_>) -> Flow {
        let Self { stream, sessions, accumulators, .. } = self;
        let (mut ids, mut script, lateness) = (Vec::new(), Script::default(), Lateness::of(shared, stream, &batch));
        sessions.keys.enter(&stream.keys, &batch, &mut ids)?;
        for (row, (id, &time)) in
            ids.into_iter().zip(millis(&batch, stream.time.expect("sessions are of a time"))).enumerate()
        {
            let Some((&mut slot, absorbed)) =
                sessions.place(id, time, lateness.watermark(row), || accumulators.allocate())
            else {
                lateness.note(row);
                continue;
            };
            if !absorbed.is_empty() {
                accumulators.apply(shared, &batch, &mut script, &mut |_| Ok(()))?;
                accumulators.merge(shared, &mut absorbed.iter().map(|&other| [slot, other]).collect())?;
                accumulators.free(shared, absorbed)?;
            }
            script.push(row, slot, ADD);
        }
        accumulators.apply(shared, &batch, &mut script, &mut |_| Ok(()))?;
        sessions.forget_keys();
        Ok(sessions.keys.account()?)
    }

    fn advance(&mut self, shared: &Shared, watermark: i64, next: &mut Next<'_>) -> Result<i64, Halt> {
        loop {
            let ended = std::iter::from_fn(|| self.sessions.pop(watermark)).take(shared.options.batch_size);
            let closed: Vec<_> = ended
                .map(|Session { key, start, end, content, .. }| Closed { key, slot: content, start, end })
                .collect();
            if closed.is_empty() {
                return Ok(watermark);
            }
            self.windows.give(shared, (&self.stream, &self.sessions.keys), &mut self.accumulators, &closed, next)?;
            self.accumulators.free(shared, closed.iter().map(|window| window.slot))?;
            self.sessions.forget_keys();
        }
    }

    fn close(&mut self, shared: &Shared) -> Result<()> {
        self.accumulators.close(shared)
    }
}
