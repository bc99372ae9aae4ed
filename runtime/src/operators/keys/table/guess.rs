//! Finds most keys of a stretch of rows with hardly a branch, and lists the rest for a proper probe.
//!
//! Whether a key is new, or has been displaced, can't be predicted. A wrong prediction costs more than the probe, and
//! keeps the processor from overlapping the rows' misses of the cache.

use std::hint::select_unpredictable;

use super::{KeyTable, MISSING};
use crate::abi::prefetch;
use crate::operators::keys::Keys;

pub(super) const STRETCH: usize = 256;
/// A table of fewer bytes stays in the cache, and gains nothing from prefetching.
const CACHED_BYTES: usize = 768 << 10;

/// The places in a stretch whose numbers are still to be found.
pub(super) struct Doubtful {
    places: [u8; STRETCH],
    count: usize,
}

impl Doubtful {
    pub fn new() -> Self {
        Self { places: [0; STRETCH], count: 0 }
    }

    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.places[..self.count].iter().map(|&at| at.into())
    }
}

/// The lower half of the first bucket that is empty, or has the upper half of this hash.
#[inline(always)]
fn candidate(buckets: &[u64], shift: u32, hash: u64) -> u32 {
    let (home, last) = ((hash >> shift) as usize, buckets.len() - 1);
    let (first, second) = (buckets[home], buckets[(home + 1) & last]);
    let ends_probe = |bucket: u64| ((bucket ^ hash) >> 32).min(bucket) == 0;
    let (mut bucket, mut at) = (select_unpredictable(ends_probe(first), first, second), home + 1);
    while !ends_probe(bucket) {
        at += 1;
        bucket = buckets[at & last];
    }
    bucket as u32
}

impl KeyTable {
    /// Sets the `ids` of a stretch, but for those that it lists. Unless `INSERTS`, one may be set to [`MISSING`].
    #[inline(never)]
    pub(super) fn guess<'a, const WIDTH: usize, const INSERTS: bool>(
        &self,
        keys: &Keys,
        rows: impl Iterator<Item = &'a [u64]> + Clone,
        ids: &mut [u32],
        doubtful: &mut Doubtful,
    ) {
        if self.len == 0 {
            doubtful.places.iter_mut().zip(0..=u8::MAX).for_each(|(place, at)| *place = at);
            return doubtful.count = ids.len();
        }
        let (buckets, shift, hasher) = (&self.buckets[..], self.shift, keys.hasher);
        if (buckets.len() + self.len * self.stride) * size_of::<u64>() <= CACHED_BYTES {
            ids.iter_mut().zip(rows.clone()).for_each(|(id, key)| *id = candidate(buckets, shift, hasher.hash(key)));
        } else {
            let (mut hashes, entries, stride) = ([0; STRETCH], self.entries.as_ptr(), self.stride);
            for (hash, key) in hashes[..ids.len()].iter_mut().zip(rows.clone()) {
                *hash = hasher.hash(key);
                let home = buckets.as_ptr().wrapping_add((*hash >> shift) as usize);
                prefetch(home);
                prefetch(home.wrapping_add(1));
            }
            for (id, &hash) in ids.iter_mut().zip(&hashes) {
                *id = candidate(buckets, shift, hash);
                let end = entries.wrapping_add(*id as usize * stride);
                prefetch(end.wrapping_sub(stride));
                prefetch(end.wrapping_sub(1));
            }
        }
        match WIDTH != 1 && keys.has_long() {
            true => self.confirm::<INSERTS>(rows, Keys::may_be_long, ids, doubtful),
            false => self.confirm::<INSERTS>(rows, |_| false, ids, doubtful),
        }
    }

    /// Each of `ids` is one more than a number in use, or zero if an empty bucket has shown that the key isn't there.
    #[inline(always)]
    fn confirm<'a, const INSERTS: bool>(
        &self,
        rows: impl Iterator<Item = &'a [u64]>,
        may_be_long: impl Fn(&[u64]) -> bool,
        ids: &mut [u32],
        doubtful: &mut Doubtful,
    ) {
        const { assert!(0_u32.wrapping_sub(1) == MISSING) };
        let (entries, stride, mut count) = (&self.entries[..], self.stride, 0);
        for (at, (id, key)) in ids.iter_mut().zip(rows).enumerate() {
            let (candidate, start) = (*id, id.saturating_sub(1) as usize * stride);
            let own = &entries[start..start + key.len()];
            let is_unsure = (own.iter().zip(key).fold(0, |all, (a, b)| all | a ^ b) != 0) | may_be_long(key);
            *id = candidate.wrapping_sub(1);
            doubtful.places[count % STRETCH] = at as u8;
            count += usize::from(if INSERTS { is_unsure | (candidate == 0) } else { is_unsure & (candidate != 0) });
        }
        doubtful.count = count;
    }
}
