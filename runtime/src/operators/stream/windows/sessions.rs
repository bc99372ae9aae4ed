//! The sessions of each key: stretches of time in which no gap between rows is too long.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::grid::{FURTHEST, closes_at};
use crate::execution::Shared;
use crate::operators::stream::Stream;
use crate::operators::stream::sorted::Sorted;
use crate::operators::stream::state::Keyed;
use crate::text::Zone;

const SESSION_BYTES: usize = 160;

#[derive(Default)]
pub(super) struct Key {
    /// The places of the sessions that rows can still join, by their starts.
    open: Sorted<i64, usize>,
    /// How many are still to be given out, which includes those that have closed within this batch.
    waiting: usize,
}

pub(super) struct Session<T> {
    pub key: u32,
    pub start: i64,
    pub end: i64,
    /// How many were begun before it.
    number: u64,
    pub content: T,
}

pub(super) struct Sessions<T> {
    pub keys: Keyed<Key>,
    gap: i64,
    zone: Zone,
    all: Vec<Option<Session<T>>>,
    free: Vec<usize>,
    /// An end, a number and a place for each session. Its end may have moved on since, and it may be gone.
    due: BinaryHeap<Reverse<(i64, u64, usize)>>,
    begun: u64,
    /// Keys that may have no session left.
    emptied: Vec<u32>,
}

impl<T> Sessions<T> {
    pub fn new(shared: &Shared, stream: &Stream, gap: i64, zone: &Zone) -> Self {
        let (keys, zone) = (Keyed::new(shared, stream), zone.clone());
        Self {
            keys,
            gap,
            zone,
            all: Vec::new(),
            free: Vec::new(),
            due: BinaryHeap::new(),
            begun: 0,
            emptied: Vec::new(),
        }
    }

    /// The content of a row's session, which `fresh` makes if it is new, and of the later sessions that the row has
    /// joined to it. None if the row is late.
    pub fn place(
        &mut self,
        key: u32,
        time: i64,
        watermark: i64,
        fresh: impl FnOnce() -> T,
    ) -> Option<(&mut T, Vec<T>)> {
        let (time, open) = (time.clamp(-FURTHEST, FURTHEST), &mut self.keys[key].open);
        let (mut start, mut end, mut joined) = (time, time + self.gap, Vec::new());
        // Sessions that only touch are one.
        loop {
            let Some((&own_start, &place)) = open.between(None, Some(&(time + self.gap + 1))).next_back() else {
                break;
            };
            let own_end = self.all[place].as_ref().expect("an open session is there").end;
            if own_end < time {
                break;
            }
            open.remove(&own_start);
            if closes_at(&self.zone, own_end) > watermark {
                (start, end) = (start.min(own_start), end.max(own_end));
                joined.push(place);
            }
        }
        let place = match joined.pop() {
            Some(earliest) => earliest,
            None if closes_at(&self.zone, end) <= watermark => {
                self.emptied.push(key);
                return None;
            }
            None => self.begin(Session { key, start, end, number: self.begun, content: fresh() }),
        };
        let absorbed = joined.into_iter().rev().map(|place| self.end(place).content).collect();
        self.keys[key].open.insert(start, place);
        let session = self.all[place].as_mut().expect("it has been found or begun");
        (session.start, session.end) = (start, end);
        Some((&mut session.content, absorbed))
    }

    fn begin(&mut self, session: Session<T>) -> usize {
        let place = self.free.pop().unwrap_or(self.all.len());
        self.all.resize_with(self.all.len().max(place + 1), || None);
        self.due.push(Reverse((session.end, session.number, place)));
        self.keys[session.key].waiting += 1;
        self.keys.held_bytes += SESSION_BYTES;
        (self.all[place], self.begun) = (Some(session), self.begun + 1);
        place
    }

    fn end(&mut self, place: usize) -> Session<T> {
        let session = self.all[place].take().expect("it is there");
        self.free.push(place);
        self.keys[session.key].waiting -= 1;
        self.keys.held_bytes -= SESSION_BYTES;
        session
    }

    /// The next session that this watermark closes. Its key stays until [`Sessions::forget_keys`].
    pub fn pop(&mut self, watermark: i64) -> Option<Session<T>> {
        loop {
            let Reverse((end, number, place)) =
                *self.due.peek().filter(|first| closes_at(&self.zone, first.0.0) <= watermark)?;
            self.due.pop();
            match self.all[place].as_ref().filter(|session| session.number == number) {
                None => {}
                Some(session) if session.end > end => self.due.push(Reverse((session.end, number, place))),
                Some(_) => {
                    let session = self.end(place);
                    let open = &mut self.keys[session.key].open;
                    if open.get_mut(&session.start).is_some_and(|own| *own == place) {
                        open.remove(&session.start);
                    }
                    self.emptied.push(session.key);
                    return Some(session);
                }
            }
        }
    }

    pub fn forget_keys(&mut self) {
        self.keys.remove_empty(&mut self.emptied, |key| key.waiting == 0);
    }
}
