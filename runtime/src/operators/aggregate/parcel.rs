//! Batches on their way to the shards of an aggregation.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use super::groups::Keyed;
use super::shards::lock;
use crate::Result;

/// The most shards that there can be.
pub(super) const MAX_PARTS: usize = 8;

/// Consecutive batches, which every shard takes its rows from.
pub(super) struct Parcel {
    pub splits: Vec<Split>,
    /// How many shards have.
    pub done: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Split {
    pub batch: Keyed,
    /// Which rows belong to each shard.
    pub rows: [Vec<u32>; MAX_PARTS],
    /// Which of those have started a group there.
    pub firsts: [Mutex<Vec<u32>>; MAX_PARTS],
}

impl Parcel {
    pub fn new(splits: Vec<Split>) -> Self {
        Self { splits, done: AtomicUsize::new(0) }
    }
}

impl Split {
    /// Shares out the batch's rows by their hashes.
    pub fn deal(&mut self, parts: usize) {
        if parts == 1 {
            return all_rows(&mut self.rows[0], self.batch.rows);
        }
        const { assert!(MAX_PARTS <= u8::MAX as usize) };
        // Buckets go by the upper half of a hash.
        let homes: Vec<_> =
            self.batch.keys.hashes().map(|hash| ((u64::from(hash as u32) * parts as u64) >> 32) as u8).collect();
        for (part, own) in (0..parts as u8).zip(&mut self.rows) {
            let mut kept = 0;
            own.resize(self.batch.rows + 1, 0);
            for (row, &home) in (0..).zip(&homes) {
                own[kept] = row;
                kept += usize::from(home == part);
            }
            own.truncate(kept);
        }
    }

    /// Appends the shard of each group that a row has started, in the order of the rows.
    pub fn append_starts(&self, parts: usize, order: &mut Vec<u8>) -> Result<()> {
        let (mut shards, mut marks) = (vec![0; self.batch.rows], vec![0_u64; self.batch.rows.div_ceil(64)]);
        for (part, firsts) in (0..).zip(&self.firsts[..parts]) {
            for row in lock(firsts)?.iter().map(|&row| row as usize) {
                shards[row] = part;
                marks[row / 64] |= 1 << (row % 64);
            }
        }
        let starts = arrow_buffer::BooleanBuffer::new(marks.into_iter().map(u64::to_le).collect(), 0, self.batch.rows);
        order.extend(starts.set_indices().map(|row| shards[row]));
        Ok(())
    }
}

/// Makes a list that already counts from 0 go up to `count`.
pub(super) fn all_rows(rows: &mut Vec<u32>, count: usize) {
    rows.truncate(count);
    rows.extend(rows.len() as u32..count as u32);
}
