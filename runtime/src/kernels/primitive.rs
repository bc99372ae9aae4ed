//! The slow paths of operations that generated code mostly does by itself.

use super::strings::scan::{char_count, is_all_below, offset};
use crate::abi::{Bytes, Context, Kernel};

/// Fails with the reason why a loop must stop.
pub static POLL: Kernel = Kernel::new("poll", |context: &Context| context.poll().map(|()| false)).effectful();

/// Truncating 128-bit division; a zero divisor counts as 1.
pub static WIDE_DIVIDE: Kernel =
    Kernel::new("wide_divide", |a: i128, b: i128| if b == 0 { a } else { a.wrapping_div(b) });

/// A word without its lowest `n` set bits.
pub static DROP_ONES: Kernel = Kernel::new("drop_ones", |word: i64, n: i32| {
    (0..(n as u32).min(64)).fold(word, |rest, _| rest & rest.wrapping_sub(1))
});

/// Whether two strings have the same bytes.
pub static EQUAL: Kernel = Kernel::new("equal", |a: Bytes<'_>, b: Bytes<'_>| *a == *b);
/// -1, 0 or 1, by unsigned bytes.
pub static COMPARE: Kernel = Kernel::new("compare", |a: Bytes<'_>, b: Bytes<'_>| a.as_slice().cmp(&b) as i32);

/// The number of code points.
pub static CHAR_COUNT: Kernel = Kernel::new("char_count", |text: Bytes<'_>| char_count(text) as i64).length_of_ascii();
/// The byte position after `n` code points, or the end.
pub static CHAR_OFFSET: Kernel = Kernel::new("char_offset", |text: Bytes<'_>, n: i64| offset(text, n as usize) as i64);

/// Whether all the bytes are ASCII.
pub static IS_ASCII: Kernel = Kernel::new("is_ascii", |bytes: Bytes<'_>| is_all_below(bytes, 0x80));

/// How many times a byte repeats at the start.
pub static LEADING_BYTES: Kernel = Kernel::new("leading_bytes", |bytes: Bytes<'_>, byte: i32| {
    bytes.iter().take_while(|&&b| i32::from(b) == byte).count() as i64
});
/// How many times a byte repeats at the end.
pub static TRAILING_BYTES: Kernel = Kernel::new("trailing_bytes", |bytes: Bytes<'_>, byte: i32| {
    bytes.iter().rev().take_while(|&&b| i32::from(b) == byte).count() as i64
});
