//! `SESSION` as a table function. Rows wait until their session closes, since only then is its end known.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::grid::time_of;
use super::sessions::Sessions;
use crate::Result;
use crate::execution::{Flow, Halt, Next, Shared, batch_of};
use crate::operators::stream::late::Lateness;
use crate::operators::stream::rows::{Encoder, Row, held_bytes, millis, time_column};
use crate::operators::stream::{Stream, Streaming};
use crate::text::Zone;

pub(crate) struct SessionRows {
    stream: Arc<Stream>,
    zone: Zone,
    encoder: Encoder,
    /// Each has its rows, after their numbers in the input.
    sessions: Sessions<Vec<(u64, Row)>>,
    arrived: u64,
}

impl SessionRows {
    pub fn new(shared: &Shared, stream: Arc<Stream>, input: &Schema, gap: i64, zone: &Zone) -> Result<Self> {
        let (encoder, sessions) = (Encoder::new(input, 0..stream.width)?, Sessions::new(shared, &stream, gap, zone));
        Ok(Self { stream, zone: zone.clone(), encoder, sessions, arrived: 0 })
    }

    /// Gives rows, each with its session's start, end and time, and clears the list.
    fn give(&mut self, rows: &mut Vec<(Row, [i64; 3])>, next: &mut Next<'_>) -> Flow {
        let (rows, Stream { width, schema, .. }) = (std::mem::take(rows), &*self.stream);
        self.sessions.keys.held_bytes -= rows.iter().map(|(row, _)| held_bytes(row)).sum::<usize>();
        let mut columns = self.encoder.decode(rows.iter().map(|(row, _)| &row[..]))?;
        columns.extend(
            (0..3).map(|at| time_column(rows.iter().map(|(_, times)| times[at]), schema.field(width + at).data_type())),
        );
        next(batch_of(schema, columns, rows.len())?)
    }
}

impl Streaming for SessionRows {
    fn push(&mut self, shared: &Shared, batch: RecordBatch, _: &mut Next<'_>) -> Flow {
        let Self { stream, sessions, .. } = self;
        let (mut ids, rows, lateness) =
            (Vec::new(), self.encoder.encode(&batch)?, Lateness::of(shared, stream, &batch));
        sessions.keys.enter(&stream.keys, &batch, &mut ids)?;
        for (row, (id, &time)) in
            ids.into_iter().zip(millis(&batch, stream.time.expect("sessions are of a time"))).enumerate()
        {
            let Some((own, absorbed)) = sessions.place(id, time, lateness.watermark(row), Vec::new) else {
                lateness.note(row);
                continue;
            };
            for mut other in absorbed {
                // Moving the shorter list bounds how often a row moves.
                if other.len() > own.len() {
                    std::mem::swap(own, &mut other);
                }
                own.append(&mut other);
            }
            own.push((self.arrived, rows.row(row).into()));
            self.arrived += 1;
            sessions.keys.held_bytes += held_bytes(rows.row(row));
        }
        sessions.forget_keys();
        Ok(sessions.keys.account()?)
    }

    fn advance(&mut self, shared: &Shared, watermark: i64, next: &mut Next<'_>) -> Result<i64, Halt> {
        let mut rows = Vec::new();
        while let Some(mut session) = self.sessions.pop(watermark) {
            session.content.sort_unstable_by_key(|&(number, _)| number);
            let times = [session.start, session.end, time_of(&self.zone, session.end)];
            for (_, row) in session.content {
                rows.push((row, times));
                if rows.len() == shared.options.batch_size {
                    self.give(&mut rows, next)?;
                }
            }
        }
        self.sessions.forget_keys();
        if rows.is_empty() { Ok(watermark) } else { self.give(&mut rows, next).map(|()| watermark) }
    }
}
