//! Numbers keys in the order in which they first appear, and keeps a payload beside each.

mod guess;
mod recent;
#[cfg(test)]
mod tests;

use guess::{Doubtful, STRETCH};
use recent::Recent;

use super::Keys;
use super::words::{Words, zeros};
use crate::execution::Reservation;
use crate::{Error, Result};

/// The number of a key that the table doesn't have.
pub(crate) const MISSING: u32 = u32::MAX;
const MAX_KEYS: usize = 1 << 31;
/// Up to this size, the room for entries grows in large steps.
const LARGE_WORDS: usize = 1 << 20;
/// Up to this many buckets, a table is kept so empty that a probe seldom needs a second one.
const SPARSE_BUCKETS: usize = 1 << 14;

pub(crate) struct KeyTable {
    /// Zero, or the upper half of a hash above one more than a key's number. Probing is linear.
    buckets: Words,
    /// What takes a hash to its bucket.
    shift: u32,
    /// Each key's words and then its payload. What follows the last is zeros.
    entries: Words,
    width: usize,
    stride: usize,
    len: usize,
    /// The long strings of each key, one after the other, and where each key's begin. A key that has none may
    /// have no start.
    long: Vec<u8>,
    long_starts: Vec<usize>,
    /// The numbers of keys that have been removed, and the bytes of their long strings.
    free: Vec<u32>,
    garbage: usize,
    recent: Recent,
    memory: Reservation,
}

/// Runs a method for the key widths that are worth a copy of their own. 0 stands for any other.
macro_rules! by_width {
    ($table:ident.$method:ident($keys:ident, $($argument:expr),*)) => {
        match $table.width {
            1 => $table.$method::<1>($keys, $($argument),*),
            2 => $table.$method::<2>($keys, $($argument),*),
            3 => $table.$method::<3>($keys, $($argument),*),
            4 => $table.$method::<4>($keys, $($argument),*),
            _ => $table.$method::<0>($keys, $($argument),*),
        }
    };
}

impl KeyTable {
    pub fn new(width: usize, payload_words: usize, memory: Reservation) -> Self {
        let (buckets, entries, stride) = (zeros(64), zeros(0), width + payload_words);
        let (long, long_starts, free, recent) = Default::default();
        Self { buckets, shift: 58, entries, width, stride, len: 0, long, long_starts, free, garbage: 0, recent, memory }
    }

    /// How many numbers it has given out.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn key(&self, id: usize) -> &[u64] {
        &self.entries[id * self.stride..][..self.width]
    }

    pub fn payload(&mut self, id: usize) -> &mut [u64] {
        &mut self.entries[id * self.stride..][self.width..self.stride]
    }

    /// Gives the address of a key's payload, until the next insertion.
    pub fn payload_addresses(&mut self) -> impl Fn(usize) -> i64 + use<> {
        let (first, stride) = (self.entries.as_mut_ptr().wrapping_add(self.width).expose_provenance(), self.stride);
        move |id| (first + id * stride * size_of::<u64>()) as i64
    }

    pub(super) fn long_strings(&self) -> &[u8] {
        &self.long
    }

    pub(super) fn long_starts(&self, ids: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        ids.filter(|_| !self.long.is_empty()).map(|id| self.long_starts.get(id).copied().unwrap_or(0))
    }

    /// The numbers of the keys that it has, in no order.
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.buckets.iter().filter(|&&bucket| bucket != 0).map(|&bucket| bucket as u32 - 1)
    }

    /// Frees a key's number for a later key, in a table without payloads. `long_bytes` measures a key's long strings.
    pub(super) fn remove(&mut self, id: u32, hash: u64, long_bytes: impl Fn(&[u64]) -> usize) {
        let (last, mut hole) = (self.buckets.len() - 1, (hash >> self.shift) as usize);
        while self.buckets[hole] as u32 != id + 1 {
            assert_ne!(self.buckets[hole], 0, "only a key that is there is removed");
            hole = (hole + 1) & last;
        }
        // Whatever had to pass the hole to find a place moves back into it.
        let mut at = (hole + 1) & last;
        while self.buckets[at] != 0 {
            let home = (self.buckets[at] >> self.shift) as usize;
            if at.wrapping_sub(home) & last >= at.wrapping_sub(hole) & last {
                (self.buckets[hole], hole) = (self.buckets[at], at);
            }
            at = (at + 1) & last;
        }
        self.buckets[hole] = 0;
        self.free.push(id);
        self.recent.forget(&self.entries[id as usize * self.stride..][..self.width]);
        self.garbage += long_bytes(self.key(id as usize));
        if self.garbage > self.long.len() / 2 + self.buckets.len() {
            let old = std::mem::take(&mut self.long);
            for id in self.ids().map(|id| id as usize).filter(|&id| id < self.long_starts.len()).collect::<Vec<_>>() {
                let (length, start) =
                    (long_bytes(self.key(id)), std::mem::replace(&mut self.long_starts[id], self.long.len()));
                self.long.extend_from_slice(old.get(start..start + length).unwrap_or_default());
            }
            self.garbage = 0;
        }
    }

    /// Forgets every key, and keeps the room.
    pub fn clear(&mut self) {
        self.entries[..self.len * self.stride].fill(0);
        self.buckets.fill(0);
        self.long.clear();
        self.long_starts.clear();
        self.recent.clear();
        self.len = 0;
    }

    /// Frees the buckets. Keys and payloads can still be read by number.
    pub fn seal(&mut self) -> Result<()> {
        self.buckets = zeros(0);
        self.recent.clear();
        self.account(0)
    }

    /// Sets `ids` to the numbers of the keys of these ascending rows, which get the next ones if they are new.
    pub fn insert(&mut self, keys: &Keys, rows: &[u32], ids: &mut Vec<u32>) -> Result<()> {
        ids.resize(rows.len(), MISSING);
        by_width!(self.insert_all(keys, rows, ids))?;
        self.account(0)
    }

    /// Sets `ids` to the number of each row's key, or to [`MISSING`].
    pub fn find(&self, keys: &Keys, ids: &mut Vec<u32>) {
        ids.resize(keys.rows, MISSING);
        by_width!(self.find_all(keys, ids));
    }

    /// How many keys fit before something must grow.
    fn capacity(&self) -> usize {
        let load = if self.buckets.len() < SPARSE_BUCKETS { 16 } else { 2 };
        (self.buckets.len() / load).min(self.entries.len() / self.stride)
    }

    fn make_room(&mut self) -> Result<()> {
        if self.len >= MAX_KEYS {
            return Err(Error::data(format!("there are more distinct keys than the limit of {MAX_KEYS}")));
        }
        if self.len * self.stride == self.entries.len() {
            // Room costs nothing until it is written, but a copy touches new pages.
            let words = (if self.entries.len() < LARGE_WORDS { 8 } else { 2 } * self.len).max(4) * self.stride;
            self.account(self.entries.len())?;
            let mut entries = zeros(words);
            entries[..self.entries.len()].copy_from_slice(&self.entries);
            self.entries = entries;
        }
        while self.len >= self.capacity() {
            self.account(2 * self.buckets.len())?;
            let (mut buckets, shift) = (zeros(2 * self.buckets.len()), self.shift - 1);
            let last = buckets.len() - 1;
            // Whether a bucket is taken can't be predicted, so those that are get listed without a branch.
            let mut taken = [0; STRETCH];
            for stretch in self.buckets.chunks(STRETCH) {
                let count = stretch.iter().fold(0, |count, &bucket| {
                    taken[count % STRETCH] = bucket;
                    count + usize::from(bucket != 0)
                });
                for &bucket in &taken[..count] {
                    let mut at = (bucket >> shift) as usize;
                    while buckets[at] != 0 {
                        at = (at + 1) & last;
                    }
                    buckets[at] = bucket;
                }
            }
            (self.buckets, self.shift) = (buckets, shift);
        }
        Ok(())
    }

    fn account(&mut self, more_words: usize) -> Result<()> {
        let words = self.buckets.len() + self.len * self.stride + self.long_starts.capacity() + more_words;
        self.memory.resize(words * size_of::<u64>() + self.long.capacity())
    }

    fn insert_all<const WIDTH: usize>(&mut self, keys: &Keys, rows: &[u32], ids: &mut [u32]) -> Result<()> {
        let (width, is_every_row, mut capacity) = (self.width::<WIDTH>(), rows.len() == keys.rows, self.capacity());
        let mut done = 0;
        if rows.len() >= STRETCH && is_every_row && WIDTH != 0 && self.recent.start_batch(WIDTH, keys.hasher) {
            for misses in 0.. {
                done += self.recent.recall::<WIDTH>(&keys.words[done * WIDTH..], &mut ids[done..]);
                if done == rows.len() || !self.recent.bears(misses, done) {
                    break;
                }
                let key = &keys.words[done * WIDTH..][..WIDTH];
                ids[done] = self.number::<WIDTH>(keys, done, &mut capacity)?;
                if !(keys.has_long() && Keys::may_be_long(key)) {
                    self.recent.remember(key, ids[done]);
                }
                done += 1;
            }
        }
        let mut doubtful = Doubtful::new();
        for (start, ids) in (done..).step_by(STRETCH).zip(ids[done..].chunks_mut(STRETCH)) {
            if is_every_row {
                self.guess::<WIDTH, true>(keys, keys.words[start * width..].chunks_exact(width), ids, &mut doubtful);
            } else {
                let words = rows[start..].iter().map(|&row| &keys.words[row as usize * width..][..width]);
                self.guess::<WIDTH, true>(keys, words, ids, &mut doubtful);
            }
            for at in doubtful.places() {
                ids[at] = self.number::<WIDTH>(keys, rows[start + at] as usize, &mut capacity)?;
            }
        }
        Ok(())
    }

    fn find_all<const WIDTH: usize>(&self, keys: &Keys, ids: &mut [u32]) {
        let (width, mut doubtful) = (self.width::<WIDTH>(), Doubtful::new());
        for (start, ids) in (0..).step_by(STRETCH).zip(ids.chunks_mut(STRETCH)) {
            self.guess::<WIDTH, false>(keys, keys.words[start * width..].chunks_exact(width), ids, &mut doubtful);
            doubtful.places().for_each(|at| ids[at] = self.probe::<WIDTH>(keys, start + at).unwrap_or(MISSING));
        }
    }

    #[inline(always)]
    fn width<const WIDTH: usize>(&self) -> usize {
        if WIDTH == 0 { self.width } else { WIDTH }
    }

    /// The number of a row's key, which is added if it is new. `capacity` is kept at [`KeyTable::capacity`].
    #[inline(always)]
    fn number<const WIDTH: usize>(&mut self, keys: &Keys, row: usize, capacity: &mut usize) -> Result<u32> {
        loop {
            match self.probe::<WIDTH>(keys, row) {
                Ok(id) => return Ok(id),
                Err(vacancy) if self.len < *capacity => return Ok(self.add::<WIDTH>(keys, row, vacancy)),
                Err(_) => *capacity = self.make_room().map(|()| self.capacity())?,
            }
        }
    }

    #[inline(always)]
    fn add<const WIDTH: usize>(&mut self, keys: &Keys, row: usize, (bucket, hash): (usize, u64)) -> u32 {
        let width = self.width::<WIDTH>();
        let (key, id) = (&keys.words[row * width..][..width], self.free.pop().map_or(self.len, |id| id as usize));
        self.entries[id * self.stride..][..width].copy_from_slice(key);
        if WIDTH != 1 && keys.has_long() && Keys::may_be_long(key) {
            self.long_starts.resize(self.long_starts.len().max(id + 1), 0);
            self.long_starts[id] = self.long.len();
            keys.long_strings(row, key).for_each(|string| self.long.extend_from_slice(string));
        }
        self.len = self.len.max(id + 1);
        self.buckets[bucket] = hash >> 32 << 32 | (id as u64 + 1);
        id as u32
    }

    /// The key's number, or the empty bucket where it belongs, and its hash.
    #[inline(always)]
    fn probe<const WIDTH: usize>(&self, keys: &Keys, row: usize) -> Result<u32, (usize, u64)> {
        let width = self.width::<WIDTH>();
        let key = &keys.words[row * width..][..width];
        let (hash, may_be_long) = (keys.hasher.hash(key), || WIDTH != 1 && keys.has_long() && Keys::may_be_long(key));
        let mut at = (hash >> self.shift) as usize;
        loop {
            let bucket = self.buckets[at];
            if bucket == 0 {
                return Err((at, hash));
            }
            let id = bucket as u32 as usize - 1;
            if (bucket ^ hash) >> 32 == 0
                && self.entries[id * self.stride..][..width].iter().zip(key).fold(0, |all, (a, b)| all | a ^ b) == 0
                && (!may_be_long() || self.has_long_strings_of(id, keys.long_strings(row, key)))
            {
                return Ok(id as u32);
            }
            at = (at + 1) & (self.buckets.len() - 1);
        }
    }

    /// The words have shown that the lengths agree.
    #[inline(never)]
    fn has_long_strings_of<'a>(&self, id: usize, mut strings: impl Iterator<Item = &'a [u8]>) -> bool {
        let own = self.long.get(self.long_starts.get(id).copied().unwrap_or(0)..).unwrap_or_default();
        strings.try_fold(own, |rest, string| rest.strip_prefix(string)).is_some()
    }
}
