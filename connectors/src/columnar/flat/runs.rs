//! Parquet's hybrid of repeated and bit-packed integers, which holds a page's NULLs and its dictionary codes.

use bytes::{Buf, Bytes};
use sqlc_runtime::kernels::cpu::accelerated;

/// Integers are packed so many at a time.
const GROUP: usize = 8;

/// Any integer of a group can be loaded as a word from so many bytes.
const WINDOW: usize = 40;

#[derive(Clone, Default)]
pub(super) struct Runs {
    bytes: Bytes,
    bits: usize,
    /// What is left of the current run: repeats of `repeated`, or else groups.
    left: usize,
    repeated: Option<u32>,
    /// What was last taken, and after it the rest of a group.
    decoded: Vec<u32>,
    taken: usize,
}

impl Runs {
    pub fn new(bytes: Bytes, bits: u8) -> Option<Self> {
        (bits <= 32).then(|| Self { bytes, bits: bits.into(), ..Self::default() })
    }

    /// The next integers, unless there are too few.
    pub fn take(&mut self, count: usize) -> Option<&[u32]> {
        self.decoded.drain(..self.taken);
        self.taken = count;
        // With the width as a constant, a group is unpacked by vector instructions.
        macro_rules! by_width {
            ($($bits:literal)*) => {
                match self.bits {
                    $($bits => accelerated(#[inline(always)] || self.decode($bits, count)),)*
                    bits => self.decode(bits, count),
                }
            };
        }
        by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18)?;
        Some(&self.decoded[..count])
    }

    #[inline(always)]
    fn decode(&mut self, bits: usize, count: usize) -> Option<()> {
        let mut filled = self.decoded.len();
        // The spare room lets a short run be written without regard to its end.
        self.decoded.resize(count.max(filled) + 4 * GROUP, 0);
        while filled < count {
            if self.left == 0 {
                self.start_run(bits)?;
            }
            let (wanted, out) = (count - filled, &mut self.decoded[filled..]);
            if let Some(value) = self.repeated {
                let repeats = self.left.min(wanted);
                out[..4 * GROUP].fill(value);
                if repeats > 4 * GROUP {
                    out[..repeats].fill(value);
                }
                (self.left, filled) = (self.left - repeats, filled + repeats);
                continue;
            }
            let groups = self.left.min(wanted.div_ceil(GROUP));
            for (index, out) in out.as_chunks_mut().0[..groups].iter_mut().enumerate() {
                *out = unpack(&self.bytes[index * bits..], bits);
            }
            self.bytes.advance(groups * bits);
            (self.left, filled) = (self.left - groups, filled + groups * GROUP);
        }
        self.decoded.truncate(filled);
        Some(())
    }

    #[inline(always)]
    fn start_run(&mut self, bits: usize) -> Option<()> {
        let (mut header, mut shift) = (0, 0);
        loop {
            let byte = self.bytes.try_get_u8().ok().filter(|_| shift < 32)?;
            (header, shift) = (header | u64::from(byte & 0x7F) << shift, shift + 7);
            if byte & 0x80 == 0 {
                break;
            }
        }
        (self.left, self.repeated) = (usize::try_from(header >> 1).ok().filter(|&left| left > 0)?, None);
        if header & 1 == 0 {
            let spelled = self.bytes.get(..bits.div_ceil(8))?;
            let value = spelled.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
            self.bytes.advance(spelled.len());
            self.repeated = Some((value >> bits == 0).then_some(value as u32)?);
        } else if self.left.checked_mul(bits)? > self.bytes.len() {
            return None;
        }
        Some(())
    }
}

/// The group at the start of `bytes`, which count as zeros past their end.
#[inline(always)]
fn unpack(bytes: &[u8], bits: usize) -> [u32; GROUP] {
    let mut padded;
    let window: &[u8; WINDOW] = match bytes.first_chunk() {
        Some(window) => window,
        None => {
            padded = [0; WINDOW];
            padded[..bytes.len()].copy_from_slice(bytes);
            &padded
        }
    };
    let word = |at: usize| u64::from_le_bytes(window[at % 32..][..8].try_into().expect("there are 8 bytes"));
    let (first, mask, mut group) = (word(0), (1_u64 << bits) - 1, [0; GROUP]);
    if bits <= 4 {
        for (index, value) in group.iter_mut().enumerate() {
            *value = first as u32 >> (index * bits) & mask as u32;
        }
    } else if bits <= 8 {
        for (index, value) in group.iter_mut().enumerate() {
            *value = (first >> (index * bits) & mask) as u32;
        }
    } else {
        for (index, value) in group.iter_mut().enumerate() {
            *value = (word(index * bits / 8) >> (index * bits % 8) & mask) as u32;
        }
    }
    group
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(bytes: &[u8], bits: u8) -> Runs {
        Runs::new(Bytes::copy_from_slice(bytes), bits).unwrap()
    }

    #[test]
    fn packed_integers_of_every_width_are_read_in_any_pieces() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..=32 {
            let values: Vec<_> = (0..20 * GROUP).map(|_| random.u64(..1 << bits) as u32).collect();
            let mut bytes = vec![0; 1 + 20 * bits];
            bytes[0] = 20 << 1 | 1;
            for bit in 0..values.len() * bits {
                bytes[1 + bit / 8] |= ((values[bit / bits] >> (bit % bits) & 1) as u8) << (bit % 8);
            }
            let mut runs = runs(&bytes, bits as u8);
            for piece in values.chunks(random.usize(1..30)) {
                assert_eq!(runs.take(piece.len()), Some(piece), "{bits} bits");
            }
            assert_eq!(runs.take(1), None);
        }
    }

    #[test]
    fn no_integer_is_made_up() {
        // Two sevens, and then a group of 4-bit integers that ends after its first byte.
        let mut cut = runs(&[2 << 1, 7, 1 << 1 | 1, 0x21], 4);
        assert_eq!(cut.take(2), Some(&[7, 7][..]));
        assert_eq!(cut.take(1), None);
        assert_eq!(runs(&[2 << 1, 2], 1).take(1), None);
        assert_eq!(runs(&[2 << 1], 1).take(1), None);
    }
}
