//! Reading text as `UNIX_TIMESTAMP` and `TO_DATE` do.

use std::time::SystemTime;

use super::field::Field;
use super::layout::Layout;
use super::syntax::{self, Dialect, Item, Number, Offset};
use super::{BadPattern, legacy};
use crate::calendar::{self, MILLIS_PER_DAY};
use crate::text::Zone;
use crate::{Date, Error, Result};

/// The zero of each script whose digits Java reads.
const ZEROS: [u16; 36] = [
    0x660, 0x6f0, 0x7c0, 0x966, 0x9e6, 0xa66, 0xae6, 0xb66, 0xbe6, 0xc66, 0xce6, 0xd66, 0xde6, 0xe50, 0xed0, 0xf20,
    0x1040, 0x1090, 0x17e0, 0x1810, 0x1946, 0x19d0, 0x1a80, 0x1a90, 0x1b50, 0x1bb0, 0x1c40, 0x1c50, 0xa620, 0xa8d0,
    0xa900, 0xa9d0, 0xa9f0, 0xaa50, 0xabf0, 0xff10,
];

/// The pattern of `UNIX_TIMESTAMP` and `TO_DATE`, as Java's `SimpleDateFormat` reads it.
///
/// That is leniently: text may go on after the pattern ends, and fields roll over, so February 30 is in March.
#[derive(Clone, Debug)]
pub struct EpochParser {
    items: Vec<Item>,
    pub(super) layout: Option<Layout>,
    /// Two-digit years fall in the century from this instant, 80 years before the pattern was compiled.
    century_start: i64,
}

/// Why text was not read.
enum Failure {
    Mismatch,
    ZoneName,
}

/// The fields read so far. Of several values for one, the last counts.
#[derive(Default)]
struct Found {
    values: [Option<i32>; Field::COUNT],
    offset: Option<i32>,
    /// The year had two digits, the same as the start of the century.
    year_is_ambiguous: bool,
}

impl EpochParser {
    /// Compiles a pattern.
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        use Field::*;
        let admit = |letters: &str, item: &Item| match item.field() {
            Some(Era | WeekYear | WeekOfYear | WeekOfMonth | WeekdayInMonth) => syntax::unreadable(letters),
            Some(Weekday) if letters.starts_with('u') => syntax::unreadable(letters),
            _ => Ok(()),
        };
        let items = syntax::compile(pattern, Dialect::SimpleDateFormat, admit)?;
        let has = |fields: &[Field]| items.iter().filter_map(Item::field).any(|field| fields.contains(&field));
        if has(&[DayOfYear]) && has(&[Day]) {
            return BadPattern::declined("'D', the day of the year, competes with 'd', the day of the month");
        }
        if has(&[Weekday]) && !has(&[Day, DayOfYear]) {
            return BadPattern::declined("'E', the day of the week, needs 'd', the day of the month");
        }
        if has(&[Hour, ClockHour]) && has(&[HourOfHalfDay, ClockHourOfHalfDay]) {
            return BadPattern::declined("it has hours of both the 24-hour and the 12-hour clock");
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64);
        Ok(Self {
            layout: Layout::for_reading(&items),
            items,
            century_start: calendar::add_months_to_millis(now, -80 * 12).unwrap_or(0),
        })
    }

    /// `TO_DATE(text, pattern)`, or `None` if the text doesn't fit. Fails as [`parse`](Self::parse) does.
    pub(crate) fn date(&self, text: &str) -> Result<Option<Date>> {
        Ok(self.parse(text, &Zone::UTC)?.and_then(|millis| millis.div_euclid(MILLIS_PER_DAY).try_into().ok().map(Date)))
    }

    /// The milliseconds since the epoch, or `None` if the text doesn't fit. Text without an offset is in `zone`.
    ///
    /// Fails if the text has a word other than `GMT` or `UTC` for the pattern's `Z`: Java may know it as a zone.
    pub(crate) fn parse(&self, text: &str, zone: &Zone) -> Result<Option<i64>> {
        if let Some(local) = self.layout.as_ref().and_then(|layout| layout.read(text)) {
            return Ok(Some(local - i64::from(legacy::offset_for(zone, local)) * 1_000));
        }
        match self.read(text) {
            Ok(found) => Ok(found.millis(zone, 0).and_then(|millis| {
                let too_early = found.year_is_ambiguous && millis < self.century_start;
                if too_early { found.millis(zone, 100) } else { Some(millis) }
            })),
            Err(Failure::Mismatch) => Ok(None),
            Err(Failure::ZoneName) => {
                Err(Error::data(format!("can't read the time zone in '{text}': sqlc takes offsets, GMT and UTC")))
            }
        }
    }

    fn read(&self, mut text: &str) -> Result<Found, Failure> {
        let mut found = Found::default();
        for (i, item) in self.items.iter().enumerate() {
            let rest = match item {
                Item::Literal(literal) => text.strip_prefix(literal.as_str()),
                Item::Number(number) => {
                    let abuts = matches!(self.items.get(i + 1), Some(Item::Number(_)));
                    self.read_field(&mut found, *number, abuts, text)
                }
                Item::Name(field, _) => read_name(*field, text).map(|(value, rest)| {
                    found.values[*field as usize] = Some(value);
                    rest
                }),
                Item::Offset(offset) => {
                    let (seconds, rest) = read_offset(*offset, text)?;
                    found.offset = Some(seconds);
                    Some(rest)
                }
                Item::Optional(_) => None,
            };
            text = rest.ok_or(Failure::Mismatch)?;
        }
        // Java takes reading nothing for failing.
        if self.items.is_empty() { Err(Failure::Mismatch) } else { Ok(found) }
    }

    /// A number keeps to its width only if another `abuts` it. Blanks before it count towards the width.
    fn read_field<'t>(&self, found: &mut Found, number: Number, abuts: bool, text: &'t str) -> Option<&'t str> {
        let end = if abuts { text.char_indices().nth(number.width)?.0 } else { text.len() };
        let start = skip_blanks(&text[..end]);
        let (mut value, rest) = read_integer(start)?;
        let field = match number.field {
            Field::YearOfEra if number.width <= 2 => {
                let digits = start[..start.len() - rest.len()].chars();
                if digits.map(|c| digit(c).is_some()).eq([true; 2]) {
                    let first = calendar::civil_of_days(self.century_start.div_euclid(MILLIS_PER_DAY)).0;
                    value = first + (value - first).rem_euclid(100);
                    found.year_is_ambiguous = value == first;
                }
                Field::YearOfEra
            }
            Field::ClockHour => {
                value *= i32::from(value != 24);
                Field::Hour
            }
            Field::ClockHourOfHalfDay => {
                value *= i32::from(value != 12);
                Field::HourOfHalfDay
            }
            field => field,
        };
        found.values[field as usize] = Some(value);
        Some(&text[end - rest.len()..])
    }
}

impl Found {
    /// The instant, with some years added, unless it overflows.
    fn millis(&self, zone: &Zone, years: i32) -> Option<i64> {
        let get = |field: Field| self.values[field as usize];
        let or = |field, default| i64::from(get(field).unwrap_or(default));
        let hour = get(Field::Hour).map_or(or(Field::HourOfHalfDay, 0) + 12 * (or(Field::HalfDay, 1) - 1), i64::from);
        let time = ((hour * 60 + or(Field::Minute, 0)) * 60 + or(Field::Second, 0)) * 1_000 + or(Field::Milli, 0);
        let year = get(Field::YearOfEra).unwrap_or(1970).checked_add(years)?;
        let later = time.div_euclid(MILLIS_PER_DAY) - 1;
        let days = match get(Field::DayOfYear) {
            Some(day) => legacy::days(year, 1, 0) + i64::from(day) + later,
            None => legacy::days(year, get(Field::Month).unwrap_or(1), or(Field::Day, 1) + later),
        };
        let local = days.checked_mul(MILLIS_PER_DAY)?.checked_add(time.rem_euclid(MILLIS_PER_DAY))?;
        local.checked_sub(i64::from(self.offset.unwrap_or_else(|| legacy::offset_for(zone, local))) * 1_000)
    }
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

#[inline]
fn digit(c: char) -> Option<u32> {
    if c.is_ascii() {
        return c.to_digit(10);
    }
    ZEROS.iter().map(|&zero| u32::from(c).wrapping_sub(zero.into())).find(|&digit| digit < 10)
}

/// Reads digits with any minus before them, unless they overflow.
#[inline]
fn read_digits(text: &str) -> Option<(i64, &str)> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (mut value, mut rest) = (0_i64, digits.chars());
    while let Some(digit) = rest.clone().next().and_then(digit) {
        value = value.checked_mul(10)?.checked_add(digit.into())?;
        rest.next();
    }
    (rest.as_str().len() < digits.len()).then_some((sign * value, rest.as_str()))
}

/// Reads what Java's `DecimalFormat` takes for an integer, an exponent included, and keeps the low bits.
fn read_integer(text: &str) -> Option<(i32, &str)> {
    let (value, rest) = read_digits(text)?;
    let Some((exponent, rest)) = rest.strip_prefix('E').and_then(read_digits) else {
        return Some((value as i32, rest));
    };
    let power = exponent.unsigned_abs().try_into().ok().and_then(|exponent| 10_i64.checked_pow(exponent));
    let value = if exponent < 0 { power.map_or(0, |power| value / power) } else { value.checked_mul(power?)? };
    Some((value as i32, rest))
}

fn strip_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

/// Reads a full or a short name, in any case.
fn read_name(field: Field, text: &str) -> Option<(i32, &str)> {
    let [short, full, _] = field.names();
    (1..).zip(full).chain((1..).zip(short)).find_map(|(value, name)| Some((value, strip_word(text, name)?)))
}

fn read_offset(offset: Offset, text: &str) -> Result<(i32, &str), Failure> {
    let start = skip_blanks(text);
    let read = match (offset.letter, strip_word(text, "GMT")) {
        ('X', _) if start.starts_with('Z') => Some((0, &start[1..])),
        ('Z', Some(rest)) if rest.starts_with(['+', '-']) => read_signed(rest, 1, Some(":")),
        ('Z', Some(rest)) => Some((0, rest)),
        ('Z', None) if start.starts_with(char::is_alphabetic) => {
            Some((0, strip_word(start, "UTC").ok_or(Failure::ZoneName)?))
        }
        _ => read_signed(start, 2, [None, Some(""), Some(":")][offset.form - 1]),
    };
    read.ok_or(Failure::Mismatch)
}

/// Reads a sign, hours of at least `hour_digits`, and minutes if there is a separator for them.
fn read_signed<'t>(text: &'t str, hour_digits: usize, separator: Option<&str>) -> Option<(i32, &'t str)> {
    let part = |text: &'t str, least: usize, limit: i32| {
        let length = text.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let value = text[..length].parse().ok().filter(|&value| length >= least && value < limit)?;
        Some((value, &text[length..]))
    };
    let (hours, rest) = part(text.strip_prefix(['+', '-'])?, hour_digits, 24)?;
    let (minutes, rest) = separator.map_or(Some((0, rest)), |separator| part(rest.strip_prefix(separator)?, 2, 60))?;
    Some((if text.starts_with('-') { -60 } else { 60 } * (hours * 60 + minutes), rest))
}
