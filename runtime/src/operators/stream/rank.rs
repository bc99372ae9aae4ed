//! Top-N and deduplication.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{BooleanArray, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::Schema;
use arrow_select::filter::filter_record_batch;
use arrow_select::take::take;

use super::RowKind::{Delete, Insert, UpdateAfter, UpdateBefore};
use super::changes::{kind_column, kinds_in};
use super::late::Lateness;
use super::rows::{Encoder, Row, held_bytes, millis};
use super::sorted::Sorted;
use super::state::Keyed;
use super::windows::grid::closes_at;
use super::{RowKind, Stream, Streaming};
use crate::Result;
use crate::execution::{Flow, Halt, Next, Shared, batch_of};
use crate::text::Zone;

/// Which rows of each key are kept.
#[derive(Clone)]
pub struct Rank {
    /// Their places in the order, from 0.
    pub places: Range<usize>,
    /// Whether each is followed by its number, from 1.
    pub gives_numbers: bool,
    /// Whether of two rows that tie, the one that arrives later comes first.
    pub prefers_later: bool,
    /// If the rows' time is the end of their window, its zone. They are then given once, when it closes.
    pub window: Option<Zone>,
}

/// A row's keys for the order, and what breaks a tie.
type Place = (Row, i64);

#[derive(Default)]
struct Partition {
    /// The rows up to the last that is kept.
    top: Sorted<Place, Row>,
    /// Where rows can be retracted: all the others, and the place of every row.
    rest: Sorted<Place, Row>,
    ties: Sorted<(Row, Place), ()>,
    bytes: usize,
}

/// Rows to give, with their kinds and their places.
type Changes = Vec<(RowKind, Row, usize)>;

pub(super) struct Ranker {
    stream: Arc<Stream>,
    rules: Rules,
    order: Encoder,
    rows: Encoder,
    partitions: Keyed<Partition>,
    /// The partitions of each window, by its end.
    due: BTreeMap<i64, Vec<u32>>,
    arrived: i64,
}

struct Rules {
    rank: Rank,
    retracts: bool,
    /// Whether a row that moves to another place is an update. If not, only entering and leaving show.
    tells_moves: bool,
    /// Whether a row that replaces an equal one is no change.
    skips_repeats: bool,
}

impl Partition {
    fn add(&mut self, place: Place, row: Row, rules: &Rules, changes: &mut Changes) {
        let Range { start, end } = rules.rank.places;
        self.bytes += rules.bytes(&place, &row);
        if rules.retracts {
            self.ties.insert((row.clone(), place.clone()), ());
        }
        let is_full = self.top.len() == end;
        if is_full && self.top.iter().next_back().is_none_or(|(last, _)| *last < place) {
            return self.demote(place, row, rules);
        }
        if rules.tells_moves {
            let mut coming = &row;
            for (at, (_, going)) in self.top.iter().enumerate().skip_while(|(_, (own, _))| **own < place) {
                if at >= start && !(rules.skips_repeats && going == coming) {
                    changes.extend([(UpdateBefore, going.clone(), at), (UpdateAfter, coming.clone(), at)]);
                }
                coming = going;
            }
            changes.extend((start..end).contains(&self.top.len()).then(|| (Insert, coming.clone(), self.top.len())));
        }
        if let Some((place, last)) = is_full.then(|| self.top.pop_last()).flatten() {
            changes.extend((!rules.tells_moves).then(|| (Delete, last.clone(), 0)));
            self.demote(place, last, rules);
        }
        changes.extend((!rules.tells_moves).then(|| (Insert, row.clone(), 0)));
        self.top.insert(place, row);
    }

    fn demote(&mut self, place: Place, row: Row, rules: &Rules) {
        if rules.retracts { self.rest.insert(place, row) } else { self.bytes -= rules.bytes(&place, &row) }
    }

    /// A row that isn't there has expired.
    fn retract(&mut self, order: Row, row: Row, rules: &Rules, changes: &mut Changes) {
        let first = self
            .ties
            .between(Some(&(row.clone(), (order.clone(), i64::MIN))), None)
            .next()
            .map(|(own, ())| own.clone());
        let Some(own) = first.filter(|(own, place)| *own == row && place.0 == order) else { return };
        let place = own.1.clone();
        self.ties.remove(&own);
        self.bytes -= rules.bytes(&place, &row);
        if self.rest.remove(&place).is_some() {
            return;
        }
        let promoted = self.rest.pop_first();
        if rules.tells_moves {
            let (ahead, mut going) = (self.top.between(None, Some(&place)).count(), &row);
            let later = self
                .top
                .between(Some(&place), None)
                .skip(1)
                .map(|(_, row)| row)
                .chain(promoted.iter().map(|(_, row)| row));
            for (at, coming) in (ahead..self.top.len()).zip(later.map(Some).chain([None])) {
                match coming {
                    _ if at < rules.rank.places.start => {}
                    Some(coming) => {
                        changes.extend([(UpdateBefore, going.clone(), at), (UpdateAfter, coming.clone(), at)])
                    }
                    None => changes.push((Delete, going.clone(), at)),
                }
                going = coming.unwrap_or(going);
            }
        } else {
            changes
                .extend([(Delete, row, 0)].into_iter().chain(promoted.iter().map(|(_, row)| (Insert, row.clone(), 0))));
        }
        self.top.remove(&place);
        promoted.into_iter().for_each(|(place, row)| self.top.insert(place, row));
    }
}

impl Rules {
    fn bytes(&self, place: &Place, row: &Row) -> usize {
        held_bytes(row) + place.0.len() + if self.retracts { held_bytes(&[]) } else { 0 }
    }
}

impl Ranker {
    pub fn new(shared: &Shared, stream: Arc<Stream>, input: &Schema, rank: &Rank) -> Result<Self> {
        let (retracts, Range { start, end }) = (stream.kind.is_some(), rank.places.clone());
        let rules = Rules {
            rank: rank.clone(),
            retracts,
            tells_moves: rank.window.is_none() && (rank.gives_numbers || start > 0 || end == 1 && !retracts),
            skips_repeats: stream.order.is_empty() && stream.ttl.is_none(),
        };
        let (order, rows) = (Encoder::ordering(input, &stream.order)?, Encoder::new(input, 0..stream.width)?);
        Ok(Self {
            partitions: Keyed::new(shared, &stream),
            stream,
            rules,
            order,
            rows,
            due: BTreeMap::new(),
            arrived: 0,
        })
    }

    /// Gives the changes and clears them, once there are so many. `causes` has the row of the batch that made each, whose
    /// lateness it gets.
    fn give(
        &self,
        changes: &mut Changes,
        causes: Option<(&RecordBatch, &mut Vec<u32>)>,
        least: usize,
        next: &mut Next<'_>,
    ) -> Flow {
        if changes.len() < least {
            return Ok(());
        }
        let (changes, Rank { gives_numbers, window, .. }) = (std::mem::take(changes), &self.rules.rank);
        let mut columns = self.rows.decode(changes.iter().map(|(_, row, _)| &row[..]))?;
        let numbers = changes.iter().map(|&(.., place)| place as i64 + 1);
        columns.extend(gives_numbers.then(|| Arc::new(Int64Array::from_iter_values(numbers)) as _));
        columns.extend(window.is_none().then(|| kind_column(changes.iter().map(|&(kind, ..)| kind))));
        if let Some((batch, rows)) = causes {
            let rows = UInt32Array::from(std::mem::take(rows));
            for &column in self.stream.lateness.iter().flatten() {
                columns.push(take(batch.column(column), &rows, None).map_err(crate::Error::from)?);
            }
        }
        next(batch_of(&self.stream.schema, columns, changes.len())?)
    }

    fn expire(&mut self) {
        self.partitions.held_bytes -= self.partitions.expire().iter().map(|partition| partition.bytes).sum::<usize>();
    }
}

impl Streaming for Ranker {
    fn push(&mut self, shared: &Shared, mut batch: RecordBatch, next: &mut Next<'_>) -> Flow {
        self.expire();
        if let Some((zone, time)) = self.rules.rank.window.as_ref().zip(self.stream.time) {
            let (lateness, ends) = (Lateness::of(shared, &self.stream, &batch), millis(&batch, time));
            batch = lateness.punctual(&batch, |row, watermark| closes_at(zone, ends[row]) <= watermark)?;
        }
        let (mut ids, mut emptied, mut changes, mut causes) = (Vec::new(), Vec::new(), Changes::new(), Vec::new());
        self.partitions.enter(&self.stream.keys, &batch, &mut ids)?;
        let (order, rows, kind) =
            (self.order.encode(&batch)?, self.rows.encode(&batch)?, kinds_in(&batch, self.stream.kind));
        let (ends, rules) = (self.stream.time.map(|time| millis(&batch, time)), &self.rules);
        for (row, id) in ids.into_iter().enumerate() {
            let partition = &mut self.partitions[id];
            let (before, is_new) = (partition.bytes, partition.top.is_empty());
            self.arrived += if rules.rank.prefers_later { -1 } else { 1 };
            let is_behind = |((last, _), _): (&Place, _)| **last < *order.row(row);
            if kind(row).retracts() {
                partition.retract(order.row(row).into(), rows.row(row).into(), rules, &mut changes);
            } else if rules.retracts
                || partition.top.len() < rules.rank.places.end
                || !partition.top.iter().next_back().is_some_and(is_behind)
            {
                partition.add((order.row(row).into(), self.arrived), rows.row(row).into(), rules, &mut changes);
            }
            emptied.extend(partition.top.is_empty().then_some(id));
            self.partitions.held_bytes = self.partitions.held_bytes + self.partitions[id].bytes - before;
            if let Some(ends) = ends {
                changes.clear();
                is_new.then(|| self.due.entry(ends[row]).or_default().push(id));
            }
            causes.resize(changes.len(), row as u32);
            self.give(&mut changes, Some((&batch, &mut causes)), shared.options.batch_size, next)?;
        }
        self.partitions.remove_empty(&mut emptied, |partition| partition.top.is_empty());
        self.partitions.account()?;
        self.give(&mut changes, Some((&batch, &mut causes)), 1, next)
    }

    fn advance(&mut self, shared: &Shared, watermark: i64, next: &mut Next<'_>) -> Result<i64, Halt> {
        self.expire();
        let (Rank { window: Some(zone), places, .. }, mut changes) = (&self.rules.rank, Changes::new()) else {
            return Ok(watermark);
        };
        while let Some(first) = self.due.first_entry().filter(|first| closes_at(zone, *first.key()) <= watermark) {
            for id in first.remove() {
                let Partition { top, bytes, .. } = self.partitions.remove(id);
                self.partitions.held_bytes -= bytes;
                changes
                    .extend(top.iter().enumerate().skip(places.start).map(|(at, (_, row))| (Insert, row.clone(), at)));
                self.give(&mut changes, None, shared.options.batch_size, next)?;
            }
        }
        self.give(&mut changes, None, 1, next).map(|()| watermark)
    }
}

/// Passes on the first row of each key at once, and so holds no row.
pub(super) struct First {
    stream: Arc<Stream>,
    is_seen: Keyed<bool>,
}

impl First {
    pub fn new(shared: &Shared, stream: Arc<Stream>) -> Self {
        Self { is_seen: Keyed::new(shared, &stream), stream }
    }
}

impl Streaming for First {
    fn push(&mut self, _: &Shared, batch: RecordBatch, next: &mut Next<'_>) -> Flow {
        let mut ids = Vec::new();
        self.is_seen.expire();
        self.is_seen.enter(&self.stream.keys, &batch, &mut ids)?;
        self.is_seen.account()?;
        let firsts: Vec<_> = ids.iter().map(|&id| !std::mem::replace(&mut self.is_seen[id], true)).collect();
        let rows = batch_of(&self.stream.schema, batch.columns()[..self.stream.width].to_vec(), ids.len())?;
        next(filter_record_batch(&rows, &BooleanArray::from(firsts))?)
    }

    fn advance(&mut self, _: &Shared, watermark: i64, _: &mut Next<'_>) -> Result<i64, Halt> {
        self.is_seen.expire();
        Ok(watermark)
    }
}
