//! The rows that both sides of a join have had.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{Array, RecordBatch};

use super::pairs::{Pairs, pair};
use super::{Expiry, JoinSide, LEFT, RIGHT};
use crate::execution::{Flow, Next, Shared};
use crate::operators::stream::RowKind::{self, Delete, Insert};
use crate::operators::stream::changes::kinds_in;
use crate::operators::stream::late::Lateness;
use crate::operators::stream::rows::{Row, held_bytes, millis};
use crate::operators::stream::sorted::Sorted;
use crate::operators::stream::state::Keyed;
use crate::operators::stream::windows::grid::{FURTHEST, closes_at};
use crate::operators::stream::{DAWN, DUSK, Stream};
use crate::operators::{Keep, Probe};
use crate::{Error, Result};

/// A row after its time, which is 0 in a regular join.
type Timed = (i64, Row);

struct Entry {
    /// How many such rows there are.
    copies: u64,
    /// How many rows of the other side each of them matches.
    matches: u64,
    written: Instant,
}

/// The left and the right rows of one key.
type Sides = [Sorted<Timed, Entry>; 2];

/// A row that has come, with the number of its key.
struct Arrival {
    id: u32,
    row: Timed,
    kind: RowKind,
}

/// A held row that has the key of the arrival at some position, and how many copies it has.
type Candidate = (usize, Timed, u64);

/// A row after its time, its number in the input and that of its key.
type Leaving = (i64, u64, u32, Row);

pub(crate) struct JoinState {
    join: Arc<Probe>,
    expiry: Option<Expiry>,
    keys: Keyed<Sides>,
    pairs: Pairs,
    /// For each side, the rows that will be forgotten.
    leaving: [BinaryHeap<Reverse<Leaving>>; 2],
    watermarks: [i64; 2],
    arrived: u64,
    /// Keys that may have no row left.
    emptied: Vec<u32>,
}

impl JoinState {
    pub(super) fn open(shared: &Shared, stream: &Stream, own: &JoinSide) -> Result<Self> {
        Ok(Self {
            join: own.join.clone(),
            expiry: own.expiry.clone(),
            keys: Keyed::new(shared, stream),
            pairs: Pairs::open(shared, own)?,
            leaving: Default::default(),
            watermarks: [DAWN; 2],
            arrived: 0,
            emptied: Vec::new(),
        })
    }

    pub(super) fn close(&mut self, shared: &Shared) -> Result<()> {
        self.pairs.close(shared)
    }

    /// Which of a side's rows are rows of the result by themselves.
    fn alone(&self, side: usize) -> Keep {
        [self.join.probing, self.join.held][side]
    }

    pub(super) fn push(
        &mut self,
        shared: &Shared,
        (side, stream, strict): (usize, &Stream, &[usize]),
        batch: &RecordBatch,
        next: &mut Next<'_>,
    ) -> Flow {
        self.expire();
        let (mut ids, rows, kind) =
            (Vec::new(), self.pairs.encoders[side].encode(batch)?, kinds_in(batch, stream.kind));
        self.keys.enter(&stream.keys, batch, &mut ids)?;
        let (lateness, times) = (Lateness::of(shared, stream, batch), stream.time.map(|time| millis(batch, time)));
        let nulls: Vec<_> = strict.iter().filter_map(|&column| batch.column(column).logical_nulls()).collect();
        let (mut arrivals, mut candidates) = (Vec::new(), Vec::<Candidate>::new());
        for (index, &id) in ids.iter().enumerate() {
            let time = match (times.map_or(0, |times| times[index].clamp(-FURTHEST, FURTHEST)), &self.expiry) {
                (end, Some(Expiry::Window(zone))) => closes_at(zone, end) - 1,
                (time, _) => time,
            };
            if time < lateness.watermark(index) {
                lateness.note(index);
                self.emptied.push(id);
                continue;
            }
            if !nulls.iter().any(|nulls| nulls.is_null(index)) {
                let reach = self.expiry.as_ref().map(|expiry| expiry.reach(side));
                let [start, end] = [0, 1]
                    .map(|at| reach.map(|reach| (time + reach[at].max(reach[0] - 1) + at as i64, Row::default())));
                let held = self.keys[id][1 - side].between(start.as_ref(), end.as_ref());
                candidates.extend(held.map(|(row, entry)| (arrivals.len(), row.clone(), entry.copies)));
            } else if self.alone(side) == Keep::Nothing {
                self.emptied.push(id);
                continue;
            }
            arrivals.push(Arrival { id, row: (time, rows.row(index).into()), kind: kind(index) });
            if candidates.len() >= shared.options.batch_size {
                self.meet(shared, side, std::mem::take(&mut arrivals), std::mem::take(&mut candidates), next)?;
            }
        }
        self.meet(shared, side, arrivals, candidates, next)?;
        self.settle(shared, next)
    }

    /// The other side's rows stay the same meanwhile, so all the candidates can be tested first.
    fn meet(
        &mut self,
        shared: &Shared,
        side: usize,
        arrivals: Vec<Arrival>,
        mut candidates: Vec<Candidate>,
        next: &mut Next<'_>,
    ) -> Flow {
        shared.canceller.check()?;
        self.pairs.retain_matches(shared, &mut candidates, |(at, (_, other), _)| {
            pair(side, &arrivals[*at].row.1, Some(other))
        })?;
        let (mut rest, now) = (&candidates[..], Instant::now());
        for (position, arrival) in arrivals.into_iter().enumerate() {
            let matches;
            (matches, rest) = rest.split_at(rest.partition_point(|&(at, ..)| at == position));
            let count = matches.iter().map(|&(.., copies)| copies).sum();
            if self.join.at_most_one && side == LEFT && count > 1 {
                return Err(second_row().into());
            }
            self.hold(side, &arrival, count, now);
            // As in Flink, what an outer join does isn't an update.
            let pads = |side: usize| self.join.gives_pairs && self.alone(side) != Keep::Nothing;
            let kind = match arrival.kind.retracts() {
                true if pads(side) => Delete,
                false if pads(side) || pads(1 - side) => Insert,
                _ => arrival.kind,
            };
            if self.alone(side).takes(count > 0) && (count > 0 || self.expiry.is_none()) {
                self.pairs.push(kind, pair(side, &arrival.row.1, None), count > 0, 1);
            }
            for (_, other, copies) in matches {
                (!kind.retracts()).then(|| self.recount(1 - side, &arrival, other)).transpose()?;
                if self.join.gives_pairs {
                    self.pairs.push(kind, pair(side, &arrival.row.1, Some(&other.1)), true, *copies);
                }
                kind.retracts().then(|| self.recount(1 - side, &arrival, other)).transpose()?;
                self.pairs.give(shared, shared.options.batch_size, next)?;
            }
        }
        Ok(())
    }

    /// Adds a row to its side, or takes it out.
    fn hold(&mut self, side: usize, Arrival { id, row, kind }: &Arrival, matches: u64, written: Instant) {
        let (rows, bytes) = (&mut self.keys[*id][side], held_bytes(&row.1));
        match (rows.get_mut(row), kind.retracts()) {
            (Some(entry), false) => *entry = Entry { copies: entry.copies + 1, matches, written },
            (Some(Entry { copies: copies @ 2.., .. }), true) => *copies -= 1,
            (None, false) => {
                rows.insert(row.clone(), Entry { copies: 1, matches, written });
                self.keys.held_bytes += bytes;
                self.arrived += 1;
                self.leaving[side]
                    .extend(self.expiry.is_some().then(|| Reverse((row.0, self.arrived, *id, row.1.clone()))));
            }
            (_, true) => {
                self.keys.held_bytes -= rows.remove(row).map_or(0, |_| bytes);
                self.emptied.push(*id);
            }
        }
    }

    /// Notes that a held row has gained or lost a match, and gives what that changes for the row by itself.
    fn recount(&mut self, side: usize, arrival: &Arrival, row: &Timed) -> Result<()> {
        let (alone, gains) = (self.alone(side), !arrival.kind.retracts());
        let Some(entry) = self.keys[arrival.id][side].get_mut(row).filter(|_| alone != Keep::Nothing) else {
            return Ok(());
        };
        let before = entry.matches;
        entry.matches = if gains { before + 1 } else { before.saturating_sub(1) };
        if self.join.at_most_one && side == LEFT && entry.matches > 1 {
            return Err(second_row());
        }
        if (before == 0) == (entry.matches == 0) {
            return Ok(());
        }
        let [going, coming] = if alone == Keep::Matched { [arrival.kind; 2] } else { [Delete, Insert] };
        for (kind, is_matched) in [(going, !gains), (coming, gains)] {
            if alone.takes(is_matched) && (is_matched || self.expiry.is_none()) {
                self.pairs.push(kind, pair(side, &row.1, None), is_matched, entry.copies);
            }
        }
        Ok(())
    }

    /// Takes a side's watermark. That side may have brought rows since the other's came, so both have some to forget.
    pub(super) fn advance(&mut self, shared: &Shared, side: usize, watermark: i64, next: &mut Next<'_>) -> Flow {
        self.expire();
        self.watermarks[side] = watermark;
        [1 - side, side].into_iter().try_for_each(|side| self.forget(shared, side, next))?;
        self.settle(shared, next)
    }

    /// Forgets the rows of a side that nothing after the other side's watermark can match.
    fn forget(&mut self, shared: &Shared, side: usize, next: &mut Next<'_>) -> Flow {
        let watermark = self.watermarks[1 - side];
        let reach = self.expiry.as_ref().map_or(0, |expiry| expiry.reach(side)[1]);
        while self.leaving[side].peek().is_some_and(|first| first.0.0 + reach < watermark || watermark == DUSK) {
            let Reverse((time, _, id, row)) = self.leaving[side].pop().expect("there is a first");
            let entry = self.keys[id][side].remove(&(time, row.clone())).expect("only this removes it");
            if entry.matches == 0 && self.alone(side).takes(false) {
                self.pairs.push(Insert, pair(side, &row, None), false, entry.copies);
                self.pairs.give(shared, shared.options.batch_size, next)?;
            }
            self.keys.held_bytes -= held_bytes(&row);
            self.emptied.push(id);
        }
        Ok(())
    }

    /// Drops the rows that have outlived their time to live. Their keys go when it next settles.
    fn expire(&mut self) {
        let Some(oldest) = self.keys.sweep() else { return };
        for id in self.keys.ids().collect::<Vec<_>>() {
            let mut bytes = 0;
            for side in [LEFT, RIGHT] {
                self.keys[id][side]
                    .retain(|(_, row), entry| (entry.written <= oldest).then(|| bytes += held_bytes(row)).is_none());
            }
            self.keys.held_bytes -= bytes;
            self.emptied.extend((bytes > 0).then_some(id));
        }
    }

    fn settle(&mut self, shared: &Shared, next: &mut Next<'_>) -> Flow {
        self.keys.remove_empty(&mut self.emptied, |sides| sides.iter().all(Sorted::is_empty));
        self.keys.account()?;
        self.pairs.give(shared, 1, next)
    }
}

fn second_row() -> Error {
    Error::data("a subquery that stands for one value gave more than one row")
}
