//! The numbers of recent keys, which take a third of the instructions to find here.
//!
//! That serves few groups, skewed ones, and the many of which few are open at a time, such as windows. A place holds one
//! key and its number. Places come from a weak hash, which is harmless: keys that keep missing go to the table instead.

use crate::operators::keys::codec::Hasher;

const PLACE_BITS: u32 = 11;
const PLACES: usize = 1 << PLACE_BITS;
/// So many misses are allowed for filling the places, and then one for so many rows.
const FREE_MISSES: usize = PLACES / 4;
const ROWS_PER_MISS: usize = 8;
/// After more, so many batches go straight to the table.
const RESTED_BATCHES: u32 = 64;

#[derive(Default)]
pub(super) struct Recent {
    /// Empty until it is first used.
    places: Vec<u64>,
    factors: [u64; 4],
    resting: u32,
}

impl Recent {
    /// Whether to try it on the next batch. Keys have up to four words.
    pub fn start_batch(&mut self, width: usize, hasher: Hasher) -> bool {
        self.resting = self.resting.saturating_sub(1);
        if self.places.is_empty() {
            self.factors = [0, 1, 2, 3].map(|index| hasher.hash(&[index]) | 1 << 63 | 1);
            self.places = vec![0; PLACES * (width + 1)];
            self.forget(&[0; 4][..width]);
        }
        self.resting == 0
    }

    /// Whether to go on after so many misses among so many rows.
    pub fn bears(&mut self, misses: usize, rows: usize) -> bool {
        self.resting = if misses > FREE_MISSES + rows / ROWS_PER_MISS { RESTED_BATCHES } else { 0 };
        self.resting == 0
    }

    /// Sets `ids` up to the first key that it doesn't have, and says how many those are.
    #[inline(never)]
    pub fn recall<const WIDTH: usize>(&self, words: &[u64], ids: &mut [u32]) -> usize {
        let (places, factors) = (&self.places[..PLACES * (WIDTH + 1)], self.factors);
        let keys = &words.as_chunks::<WIDTH>().0[..ids.len()];
        for at in 0..ids.len() {
            let (key, id) = (&keys[at], &mut ids[at]);
            let place = &places[place_of(key, &factors)..][..=WIDTH];
            if (0..WIDTH).any(|word| place[word] != key[word]) {
                return at;
            }
            *id = place[WIDTH] as u32;
        }
        ids.len()
    }

    /// The key has no long string.
    #[inline(always)]
    pub fn remember(&mut self, key: &[u64], id: u32) {
        let place = &mut self.places[place_of(key, &self.factors)..][..=key.len()];
        place[..key.len()].copy_from_slice(key);
        place[key.len()] = id.into();
    }

    /// An empty place holds a key that belongs elsewhere: zeros belong in the first place, and a lone 1 doesn't.
    pub fn forget(&mut self, key: &[u64]) {
        if !self.places.is_empty() {
            let start = place_of(key, &self.factors);
            self.places[start..][..key.len()].fill(0);
            self.places[start] = (start == 0).into();
        }
    }

    pub fn clear(&mut self) {
        self.places = Vec::new();
    }
}

#[inline(always)]
fn place_of(key: &[u64], factors: &[u64; 4]) -> usize {
    let sum = (0..key.len()).fold(0_u64, |sum, word| sum.wrapping_add(key[word].wrapping_mul(factors[word])));
    (sum >> (64 - PLACE_BITS)) as usize * (key.len() + 1)
}
