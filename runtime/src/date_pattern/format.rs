//! Writing times by a pattern.

use super::field::{Calendar, Field, Reading};
use super::stencil::Stencil;
use super::syntax::{self, Dialect, Item, Number, Offset, Style};
use super::{BadPattern, legacy};
use crate::abi::{Context, Text};
use crate::text::{POWERS_OF_TEN, Zone, write_padded};
use crate::{Time, Timestamp, calendar};

/// The pattern of `DATE_FORMAT` on a timestamp, as Java's `DateTimeFormatter` writes it.
#[derive(Clone, Debug)]
pub struct TimestampFormat {
    items: Vec<Item>,
    pub(super) stencil: Option<Stencil>,
}

impl TimestampFormat {
    /// Compiles a pattern. One with an offset is declined: Flink fails on it, even for a `TIMESTAMP_LTZ`.
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        let admit = |letters: &str, item: &Item| match item {
            Item::Offset(_) => BadPattern::declined(format!("'{letters}' is an offset, and a timestamp has none")),
            _ => Ok(()),
        };
        let items = syntax::compile(pattern, Dialect::DateTimeFormatter, admit)?;
        Ok(Self { stencil: stencil(&items, Dialect::DateTimeFormatter), items })
    }

    /// A timestamp as text. For a `TIMESTAMP_LTZ`, pass its [`Zone::local`] time.
    #[inline]
    pub(crate) fn text<'a>(&self, context: &'a Context, timestamp: Timestamp) -> Text<'a> {
        let quick = self.stencil.as_ref().and_then(|stencil| stencil.text(context, timestamp.millis));
        quick.unwrap_or_else(|| context.write(|out| self.write(out, timestamp)))
    }

    pub(super) fn write(&self, out: &mut String, timestamp: Timestamp) {
        write_items(out, &self.items, &Reading::new(timestamp, Calendar::Gregorian), 0, Dialect::DateTimeFormatter);
    }
}

/// The pattern of `FROM_UNIXTIME`, as Java's `SimpleDateFormat` writes it.
#[derive(Clone, Debug)]
pub struct EpochFormat {
    items: Vec<Item>,
    pub(super) stencil: Option<Stencil>,
}

impl EpochFormat {
    /// Compiles a pattern.
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        let items = syntax::compile(pattern, Dialect::SimpleDateFormat, |_, _| Ok(()))?;
        Ok(Self { stencil: stencil(&items, Dialect::SimpleDateFormat), items })
    }

    /// The time in `zone` at an instant, given in milliseconds since the epoch.
    #[inline]
    pub(crate) fn text<'a>(&self, context: &'a Context, millis: i64, zone: &Zone) -> Text<'a> {
        let local = || millis.saturating_add(i64::from(legacy::offset_at(zone, millis)) * 1_000);
        let quick = self.stencil.as_ref().and_then(|stencil| stencil.text(context, local()));
        quick.unwrap_or_else(|| context.write(|out| self.write(out, millis, zone)))
    }

    pub(super) fn write(&self, out: &mut String, millis: i64, zone: &Zone) {
        const DAY: i64 = calendar::MILLIS_PER_DAY;
        let offset = legacy::offset_at(zone, millis);
        let time = millis % DAY + i64::from(offset) * 1_000;
        let (days, time) = (millis / DAY + time.div_euclid(DAY), Time(time.rem_euclid(DAY) * 1_000_000));
        write_items(
            out,
            &self.items,
            &Reading::on_day(days, time, Calendar::Legacy),
            offset,
            Dialect::SimpleDateFormat,
        );
    }
}

fn stencil(items: &[Item], dialect: Dialect) -> Option<Stencil> {
    Stencil::new(items, |out, item, reading| write_items(out, std::slice::from_ref(item), reading, 0, dialect))
}

fn write_items(out: &mut String, items: &[Item], reading: &Reading, offset: i32, dialect: Dialect) {
    for item in items {
        match item {
            Item::Literal(text) => write_text(out, text),
            Item::Number(number) => write_number(out, *number, reading.get(number.field), dialect),
            Item::Name(field, names) => write_text(out, names[reading.get(*field) as usize - 1]),
            Item::Offset(form) => write_offset(out, *form, offset),
            Item::Optional(items) => write_items(out, items, reading, offset, dialect),
        }
    }
}

fn write_number(out: &mut String, number: Number, value: i64, dialect: Dialect) {
    let Number { field, width, style } = number;
    let mut digits = value.unsigned_abs();
    match style {
        Style::Fraction => digits /= POWERS_OF_TEN[9 - width] as u64,
        // SimpleDateFormat keeps the sign of a week's year.
        Style::TwoDigitYear => {
            if value < 0 && field == Field::WeekYear && dialect == Dialect::SimpleDateFormat {
                out.push('-');
            }
            digits %= 100;
        }
        _ if value < 0 => out.push('-'),
        Style::PlusIfWider if u128::from(digits) >= POWERS_OF_TEN[width] => out.push('+'),
        _ => {}
    }
    match (digits, width) {
        (..10, 1) => out.push(char::from(b'0' + digits as u8)),
        (..100, ..=2) => write_padded(out, digits, 2),
        (..10_000, 4) => [digits / 100, digits % 100].into_iter().for_each(|pair| write_padded(out, pair, 2)),
        _ => write_padded(out, digits, width),
    }
}

/// Separators and short names are too short to repay a call of `memcpy`.
#[inline]
fn write_text(out: &mut String, text: &str) {
    if text.len() <= 3 { text.chars().for_each(|c| out.push(c)) } else { out.push_str(text) }
}

fn write_offset(out: &mut String, offset: Offset, seconds: i32) {
    if seconds == 0 && offset.letter == 'X' {
        return out.push('Z');
    }
    let minutes = u64::from(seconds.unsigned_abs() / 60);
    out.push(if seconds <= -60 { '-' } else { '+' });
    write_padded(out, minutes / 60, 2);
    if offset.form == 3 {
        out.push(':');
    }
    if offset.form > 1 {
        write_padded(out, minutes % 60, 2);
    }
}
