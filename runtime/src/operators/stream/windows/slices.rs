//! `GROUP BY` a window on a grid.
//!
//! A row is accumulated once, in the *slice* of its key that belongs to just the windows that the row does. When a
//! window closes, its slices are merged.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;

use super::grid::{FURTHEST, closes_at, first_where};
use super::{Closed, WindowAggregation};
use crate::Result;
use crate::execution::{Flow, Halt, Next, Shared};
use crate::operators::stream::accumulators::{Accumulators, Script};
use crate::operators::stream::changes::kinds_in;
use crate::operators::stream::late::Lateness;
use crate::operators::stream::rows::millis;
use crate::operators::stream::sorted::Sorted;
use crate::operators::stream::state::Keyed;
use crate::operators::stream::step::{ADD, TAKE};
use crate::operators::stream::{DAWN, Grid, Stream, Streaming};

#[derive(Default)]
struct Key {
    /// The slot of each slice, by the ends of its first and its last window.
    slices: Sorted<(i64, i64), u32>,
    /// The last slice of an even pane and of an odd one, since rows near an edge come from both sides of it.
    recent: [Recent; 2],
}

#[derive(Clone, Copy)]
struct Recent {
    /// The first time of its pane.
    start: i64,
    /// It serves the rows with a watermark before this.
    closes: i64,
    slot: u32,
}

impl Default for Recent {
    fn default() -> Self {
        Self { start: i64::MIN, closes: DAWN, slot: 0 }
    }
}

/// Sets the slots of the rows from `from` on, up to the first that no recent slice serves, and gives that row. The loop
/// calls nothing and divides nothing, and stands apart so that all it needs stays in registers.
#[inline(never)]
fn place_in_recent(
    keys: &[Key],
    (ids, times, lateness): (&[u32], &[i64], &Lateness<'_>),
    (pane_length, shift): (u64, i64),
    from: usize,
    slots: &mut [u32],
) -> Option<usize> {
    let (ids, times) = (&ids[..slots.len()], &times[..slots.len()]);
    (from..slots.len()).find(|&row| {
        let (both, time) = (&keys[ids[row] as usize].recent, times[row].wrapping_sub(shift));
        let holds = |recent: &Recent| (time.wrapping_sub(recent.start) as u64) < pane_length;
        let recent = &both[usize::from(holds(&both[1]))];
        slots[row] = recent.slot;
        !holds(recent) || lateness.watermark(row) >= recent.closes
    })
}

struct Slice {
    key: u32,
    slot: u32,
    ends: (i64, i64),
    /// How many came before it. Groups come out in this order.
    number: u64,
}

pub(super) struct Slicer {
    stream: Arc<Stream>,
    windows: WindowAggregation,
    grid: Grid,
    keys: Keyed<Key>,
    accumulators: Accumulators,
    /// The slices, by the end of their next window.
    due: BTreeMap<i64, Vec<Slice>>,
    slices: u64,
    ids: Vec<u32>,
    script: Script,
}

/// What is to be done for the windows that have closed.
#[derive(Default)]
struct Closing {
    merges: Vec<[u32; 2]>,
    windows: Vec<Closed>,
    freed: Vec<u32>,
    keys: Vec<u32>,
}

const SLICE_BYTES: usize = 2 * size_of::<Slice>();

impl Slicer {
    pub fn new(
        shared: &Shared,
        stream: Arc<Stream>,
        accumulators: Accumulators,
        windows: WindowAggregation,
        grid: Grid,
    ) -> Self {
        let (keys, due, script) = (Keyed::new(shared, &stream), BTreeMap::new(), Script::default());
        Self { stream, windows, grid, keys, accumulators, due, slices: 0, ids: Vec::new(), script }
    }

    /// The slot for a row, unless all its windows have closed. Also says whether one has.
    #[inline(never)]
    fn slice(&mut self, id: u32, time: i64, watermark: i64) -> (Option<u32>, bool) {
        let ((mut first, last), zone, step) = (self.grid.ends(time), &self.windows.zone, self.grid.step);
        let closes = closes_at(zone, first);
        let is_late = first <= last && closes <= watermark;
        if is_late {
            first += step
                * first_where(0, (last - first) / step + 1, |steps| closes_at(zone, first + steps * step) > watermark);
        }
        if first > last {
            return (None, is_late);
        }
        let key = &mut self.keys[id];
        let slot = key.slices.get_mut(&(first, last)).copied().unwrap_or_else(|| {
            let slot = self.accumulators.allocate();
            key.slices.insert((first, last), slot);
            self.due.entry(first).or_default().push(Slice { key: id, slot, ends: (first, last), number: self.slices });
            self.slices += 1;
            slot
        });
        if !is_late {
            let (length, origin) = (self.grid.pane(), self.grid.offset);
            let pane = (time - origin).div_euclid(length);
            key.recent[(pane & 1) as usize] = Recent { start: origin + pane * length, closes, slot };
        }
        (Some(slot), is_late)
    }

    fn close_window(&mut self, end: i64, mut slices: Vec<Slice>, closing: &mut Closing) {
        // As Flink merges them: a sliding window's from the latest back, and a growing one's into the earliest.
        let cumulates = self.grid.cumulates;
        slices.sort_by_key(|slice| (slice.key, if cumulates { slice.ends } else { (-slice.ends.1, slice.ends.0) }));
        let mut groups: Vec<_> = slices.chunk_by(|a, b| a.key == b.key).collect();
        groups.sort_by_cached_key(|group| group.iter().map(|slice| slice.number).min());
        for group in groups {
            let is_in_place = cumulates || group.len() == 1;
            let slot = if is_in_place { group[0].slot } else { *closing.freed.push_mut(self.accumulators.allocate()) };
            for other in &group[usize::from(is_in_place)..] {
                closing.merges.push([slot, other.slot]);
                self.accumulators.counts[slot as usize] += self.accumulators.counts[other.slot as usize];
            }
            if self.stream.kind.is_none() || self.accumulators.counts[slot as usize] > 0 {
                closing.windows.push(Closed { key: group[0].key, slot, start: self.grid.start(end), end });
            }
        }
        let mut previous = None;
        for slice in slices {
            let is_merged_away = previous.replace(slice.key) == Some(slice.key) && cumulates;
            if slice.ends.1 > end && !is_merged_away {
                self.due.entry(end + self.grid.step).or_default().push(slice);
                continue;
            }
            let key = &mut self.keys[slice.key];
            key.slices.remove(&slice.ends);
            key.recent
                .iter_mut()
                .filter(|recent| recent.slot == slice.slot)
                .for_each(|recent| *recent = Recent::default());
            closing.freed.push(slice.slot);
            closing.keys.push(slice.key);
        }
    }

    fn give(&mut self, shared: &Shared, mut closing: Closing, next: &mut Next<'_>) -> Flow {
        self.accumulators.merge(shared, &mut closing.merges)?;
        for windows in closing.windows.chunks(shared.options.batch_size) {
            self.windows.give(shared, (&self.stream, &self.keys), &mut self.accumulators, windows, next)?;
        }
        self.keys.remove_empty(&mut closing.keys, |key| key.slices.is_empty());
        Ok(self.accumulators.free(shared, closing.freed)?)
    }
}

impl Streaming for Slicer {
    fn push(&mut self, shared: &Shared, batch: RecordBatch, _: &mut Next<'_>) -> Flow {
        let (stream, mut ids, mut script) =
            (self.stream.clone(), std::mem::take(&mut self.ids), std::mem::take(&mut self.script));
        self.keys.enter(&stream.keys, &batch, &mut ids)?;
        let (lateness, times) =
            (Lateness::of(shared, &stream, &batch), millis(&batch, stream.time.expect("windows are of a time")));
        let (length, shift) = (self.grid.pane() as u64, i64::from(self.windows.shape.is_none()));
        let (mut unplaced, mut empty) = (Vec::new(), Vec::new());
        script.slots.resize(ids.len(), 0);
        let mut from = 0;
        while let Some(row) =
            place_in_recent(self.keys.values(), (&ids, times, &lateness), (length, shift), from, &mut script.slots)
        {
            let time = times[row].clamp(-FURTHEST, FURTHEST) - shift;
            let (slot, is_late) = self.slice(ids[row], time, lateness.watermark(row));
            is_late.then(|| lateness.note(row));
            script.slots[row] = slot.unwrap_or_else(|| *empty.push_mut(ids[*unplaced.push_mut(row)]));
            from = row + 1;
        }
        if !unplaced.is_empty() {
            script.rows.extend((0..ids.len() as u32).filter(|&row| unplaced.binary_search(&(row as usize)).is_err()));
            script.slots = script.rows.iter().map(|&row| script.slots[row as usize]).collect();
        }
        script.steps.resize(script.slots.len(), ADD);
        let kind = kinds_in(&batch, stream.kind);
        for (at, (&slot, step)) in
            script.slots.iter().zip(&mut script.steps).enumerate().take_while(|_| stream.kind.is_some())
        {
            let retracts = kind(script.rows.get(at).map_or(at, |&row| row as usize)).retracts();
            *step = if retracts { TAKE } else { ADD };
            self.accumulators.counts[slot as usize] += if retracts { -1 } else { 1 };
        }
        self.accumulators.apply(shared, &batch, &mut script, &mut |_| Ok(()))?;
        self.keys.remove_empty(&mut empty, |key| key.slices.is_empty());
        (self.ids, self.script, self.keys.held_bytes) = (ids, script, self.accumulators.counts.len() * SLICE_BYTES);
        Ok(self.keys.account()?)
    }

    fn advance(&mut self, shared: &Shared, watermark: i64, next: &mut Next<'_>) -> Result<i64, Halt> {
        let mut closing = Closing::default();
        while let Some(first) =
            self.due.first_entry().filter(|first| closes_at(&self.windows.zone, *first.key()) <= watermark)
        {
            shared.canceller.check()?;
            let (end, slices) = first.remove_entry();
            self.close_window(end, slices, &mut closing);
            // The next growing window would merge into the same slots.
            if self.grid.cumulates || closing.windows.len() + closing.merges.len() >= shared.options.batch_size {
                self.give(shared, std::mem::take(&mut closing), next)?;
            }
        }
        if !closing.windows.is_empty() || !closing.freed.is_empty() {
            self.give(shared, closing, next)?;
        }
        Ok(watermark)
    }

    fn close(&mut self, shared: &Shared) -> Result<()> {
        self.accumulators.close(shared)
    }
}
