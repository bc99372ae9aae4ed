//! Searches in short strings. The padding lets them load whole vectors, so they need no set-up and no tail loop.

use crate::abi::{Bytes, PADDING};

/// The bytes of a string, or of its padding, that are tested at once. A test gives a bit for each.
#[derive(Clone, Copy)]
pub struct Window<'a>(&'a [u8; PADDING]);

impl<'a> Window<'a> {
    /// The window that begins at a position, or at the end if that comes first.
    #[inline(always)]
    pub fn at(bytes: Bytes<'a>, position: usize) -> Self {
        Self(bytes.padded()[position.min(bytes.len())..].first_chunk().unwrap_or(&[0; PADDING]))
    }

    /// The bytes that are this one.
    #[inline(always)]
    pub fn matching(self, byte: u8) -> u32 {
        self.equal(Window(&[byte; PADDING]))
    }
}

#[cfg(target_arch = "x86_64")]
mod sse2 {
    use std::arch::x86_64::*;

    use super::Window;

    impl Window<'_> {
        /// The bytes that are the same in both.
        #[inline(always)]
        pub fn equal(self, other: Window<'_>) -> u32 {
            // SAFETY: every x86-64 has SSE2.
            self.bits(other, |a, b| unsafe { _mm_cmpeq_epi8(a, b) })
        }

        /// The bytes from `low` to `high`.
        #[inline(always)]
        pub fn within(self, low: u8, high: u8) -> u32 {
            // SAFETY: as above.
            self.bits(self, |a, _| unsafe {
                _mm_cmpeq_epi8(a, _mm_min_epu8(_mm_max_epu8(a, _mm_set1_epi8(low as i8)), _mm_set1_epi8(high as i8)))
            })
        }

        #[inline(always)]
        fn bits(self, other: Window<'_>, test: impl Fn(__m128i, __m128i) -> __m128i) -> u32 {
            // SAFETY: as above, and both halves lie within the windows.
            let half = |at: usize| unsafe {
                let (a, b) = (self.0[at..].as_ptr(), other.0[at..].as_ptr());
                _mm_movemask_epi8(test(_mm_loadu_si128(a.cast()), _mm_loadu_si128(b.cast()))) as u32
            };
            half(0) | half(16) << 16
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Window<'_> {
    /// The bytes that are the same in both.
    #[inline(always)]
    pub fn equal(self, other: Window<'_>) -> u32 {
        (0..PADDING).fold(0, |bits, at| bits | u32::from(self.0[at] == other.0[at]) << at)
    }

    /// The bytes from `low` to `high`.
    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u32 {
        (0..PADDING).fold(0, |bits, at| bits | u32::from((low..=high).contains(&self.0[at])) << at)
    }
}

/// How many bytes [`wide_test`] covers. Testing them all costs less than one mispredicted end of a loop.
pub const WIDE: usize = 4 * PADDING;

/// A test of the four windows from a position on. The bits past the end of the string are arbitrary.
#[inline(always)]
pub(crate) fn wide_test(bytes: Bytes<'_>, position: usize, test: impl Fn(Window<'_>) -> u32) -> u128 {
    let bits = |index: usize| u128::from(test(Window::at(bytes, position + index * PADDING))) << (index * PADDING);
    bits(0) | bits(1) | bits(2) | bits(3)
}

/// The lowest `count` bits of a window's.
#[inline(always)]
pub fn first_bits(count: usize) -> u32 {
    ((1_u64 << count.min(PADDING)) - 1) as u32
}

/// Whether `part` stands at a position of `bytes`.
#[inline(always)]
pub(crate) fn stands_at(bytes: Bytes<'_>, position: usize, part: Bytes<'_>) -> bool {
    if part.len() > PADDING {
        return bytes.get(position..).is_some_and(|rest| rest.starts_with(&part));
    }
    let differing = !Window::at(bytes, position).equal(Window::at(part, 0)) & first_bits(part.len());
    (differing == 0) & (position + part.len() <= bytes.len())
}

/// The first position of `needle` that isn't before `from`.
#[inline]
pub fn find(haystack: Bytes<'_>, needle: Bytes<'_>, from: usize) -> Option<usize> {
    let last_start = haystack.len().checked_sub(needle.len()).filter(|&last| from <= last)?;
    let (Some(&first), Some(&last)) = (needle.first(), needle.last()) else { return Some(from) };
    if needle.len() > PADDING {
        // Checking each candidate of a long needle could take quadratic time.
        return Some(from + memchr::memmem::find(&haystack[from..], &needle)?);
    }
    let mut at = from;
    while at <= last_start {
        let mut candidates = Window::at(haystack, at).matching(first)
            & Window::at(haystack, at + needle.len() - 1).matching(last)
            & first_bits(last_start + 1 - at);
        while candidates != 0 {
            let start = at + candidates.trailing_zeros() as usize;
            if stands_at(haystack, start, needle) {
                return Some(start);
            }
            candidates &= candidates - 1;
        }
        at += PADDING;
    }
    None
}

/// Whether no byte is `least` or more, which is at least 0x80.
#[inline(always)]
pub fn is_all_below(bytes: Bytes<'_>, least: u8) -> bool {
    let test = |window: Window<'_>| window.within(least, 0xFF);
    if bytes.len() <= PADDING {
        return test(Window::at(bytes, 0)) & first_bits(bytes.len()) == 0;
    }
    (0..bytes.len()).step_by(WIDE).all(|at| wide_test(bytes, at, test) << WIDE.saturating_sub(bytes.len() - at) == 0)
}

/// The number of code points: the bytes that don't continue one.
#[inline]
pub fn char_count(text: Bytes<'_>) -> usize {
    let (mut count, mut at) = (text.len(), 0);
    while at < text.len() {
        let (rest, continuing) = (text.len() - at, |window: Window<'_>| window.within(0x80, 0xBF));
        let bits = match rest {
            ..=PADDING => (continuing(Window::at(text, at)) & first_bits(rest)).into(),
            _ => wide_test(text, at, continuing) << WIDE.saturating_sub(rest),
        };
        if bits != 0 {
            count -= bits.count_ones() as usize;
        }
        at += WIDE;
    }
    count
}

/// The byte position after so many code points, or the end. Short text takes no branch that depends on it.
#[inline]
pub fn offset(text: Bytes<'_>, mut count: usize) -> usize {
    const ONES: u64 = u64::MAX / 0xFF;
    for at in (0..text.len()).step_by(PADDING) {
        // Each byte of `begun` counts the characters that begin up to it. The answer is how many don't pass `count`.
        let limits = (count.min(PADDING) as u64 | 0x80) * ONES;
        let (mut seen, mut within) = (0, 0);
        for &word in Window::at(text, at).0.as_chunks().0 {
            let word = u64::from_le_bytes(word);
            let begun = (((!word >> 7 | word >> 6) & ONES) + seen).wrapping_mul(ONES);
            within += (limits - begun) >> 7 & ONES;
            seen = begun >> 56;
        }
        let within = (within.wrapping_mul(ONES) >> 56) as usize;
        if within < PADDING {
            return (at + within).min(text.len());
        }
        count -= seen as usize;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_and_offsets_agree_with_chars() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let kinds = random.usize(1..=4);
            let plain: String =
                (0..random.usize(..150)).map(|_| ['a', 'é', '天', '😀'][random.usize(..kinds)]).collect();
            let padded: Vec<_> = plain.bytes().chain((0..PADDING).map(|_| random.u8(..))).collect();
            let (text, count) = (Bytes::from_padded(&padded), random.usize(..160));
            assert_eq!(char_count(text), plain.chars().count());
            assert_eq!(offset(text, count), plain.char_indices().nth(count).map_or(plain.len(), |(at, _)| at));
        }
    }

    #[test]
    fn find_agrees_with_memmem_whatever_the_padding_holds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let lengths = [random.usize(..100), random.usize(..40)];
            let mut letter = || if random.u8(..16) == 0 { b'b' } else { b'a' };
            let [haystack, needle] = lengths.map(|length| (0..length + PADDING).map(|_| letter()).collect::<Vec<_>>());
            let (haystack, needle) = (Bytes::from_padded(&haystack), Bytes::from_padded(&needle));
            let from = random.usize(..=haystack.len());
            let expected = memchr::memmem::find(&haystack[from..], &needle).map(|at| from + at);
            assert_eq!(find(haystack, needle, from), expected);
        }
    }
}
