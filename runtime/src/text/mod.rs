//! Values as text and text as values, spelled as Flink's casts spell them on JDK 17.
//!
//! Writers append to a `String`. Writing and parsing allocate nothing else, and never panic on any input.

mod bad_pattern;
mod decimal;
mod duration;
mod float_digits;
mod natural;
mod parse_number;
mod parse_temporal;
mod printable;
mod write;
mod write_temporal;
mod zone;

pub use bad_pattern::BadPattern;
pub(crate) use decimal::{double_to_decimal, round_double, truncate_double};
pub use duration::parse_duration;
pub(crate) use parse_number::split_digits;
pub use parse_number::{BadDecimal, parse_decimal, parse_double, parse_float};
pub(crate) use parse_number::{parse_boolean, parse_integer};
pub use parse_temporal::{parse_date, parse_time, parse_timestamp};
pub use printable::printable;
pub(crate) use write::write_float;
pub use write::{write_bytes, write_decimal, write_double, write_value};
pub(crate) use write_temporal::{write_date, write_interval_millis, write_interval_months};
pub use write_temporal::{write_time, write_timestamp};
pub use zone::Zone;

/// Java's `String.trim`, which takes control characters for spaces.
pub(crate) fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

/// Appends a number, with zeros in front to make at least `width` digits.
#[inline]
pub(crate) fn write_padded(out: &mut String, number: u64, width: usize) {
    if width == 2 && number < 100 {
        out.push(char::from(b'0' + number as u8 / 10));
        out.push(char::from(b'0' + number as u8 % 10));
        return;
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    write_zeros(out, width.saturating_sub(digits.len()));
    out.push_str(digits);
}

/// Appends `count` zeros.
#[inline]
pub(crate) fn write_zeros(out: &mut String, count: usize) {
    for _ in 0..count {
        out.push('0');
    }
}

/// The powers of ten that a `u128` holds.
pub(crate) const POWERS_OF_TEN: [u128; 39] = {
    let mut powers = [1; 39];
    let mut i = 1;
    while i < powers.len() {
        powers[i] = powers[i - 1] * 10;
        i += 1;
    }
    powers
};
