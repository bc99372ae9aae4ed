//! Reading text as `TO_TIMESTAMP` does.

use std::ops::RangeInclusive;

use super::field::{Calendar, Field, Reading};
use super::layout::Layout;
use super::syntax::{self, Dialect, Item, MAX_DIGITS, Number, Offset, Style};
use super::{BadPattern, legacy};
use crate::text::{POWERS_OF_TEN, java_trim, split_digits};
use crate::{Time, Timestamp, calendar};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// The pattern of `TO_TIMESTAMP`, as Java's `DateTimeFormatter` reads it.
#[derive(Clone, Debug)]
pub struct TimestampParser {
    items: Vec<Item>,
    pub(super) layout: Option<Layout>,
}

impl TimestampParser {
    /// Compiles a pattern.
    pub fn new(pattern: &str) -> Result<Self, BadPattern> {
        use Field::*;
        let admit = |letters: &str, item: &Item| match (item, item.field()) {
            (Item::Name(..), _) if letters.len() == 5 => syntax::unreadable(letters),
            (_, Some(Era | WeekYear | Quarter | WeekOfYear | WeekOfMonth | WeekdayFromSunday))
            | (_, Some(MilliOfDay | NanoOfDay)) => syntax::unreadable(letters),
            _ => Ok(()),
        };
        let items = syntax::compile(pattern, Dialect::DateTimeFormatter, admit)?;
        Ok(Self { layout: Layout::for_reading(&items), items })
    }

    /// `TO_TIMESTAMP(text, pattern)`, in whole milliseconds.
    ///
    /// As in Flink, missing fields are those of 1970-01-01 00:00:00, an offset is ignored, a day past the month's
    /// end is its last, and text that doesn't fit the pattern may still be read as `yyyy-M-d[ H:m:s[.S]]`.
    pub(crate) fn parse(&self, text: &str) -> Option<Timestamp> {
        if let Some(millis) = self.layout.as_ref().and_then(|layout| layout.read(text)) {
            return Some(Timestamp::from_millis(millis));
        }
        let mut found = Found::default();
        let resolved =
            found.read(&self.items, text.as_bytes()).filter(|rest| rest.is_empty()).and_then(|_| found.resolve());
        let timestamp = match resolved {
            Some(()) => found.timestamp(),
            None => parse_jdbc(java_trim(text)),
        };
        timestamp.map(|timestamp| timestamp.truncated(3))
    }
}

/// The fields read so far.
#[derive(Clone, Copy, Default)]
struct Found {
    /// A bit for each field that has a value.
    present: u32,
    values: [i64; Field::COUNT],
    offset: Option<i64>,
    /// The time was `24:00`, on a known day.
    next_day: bool,
}

impl Found {
    fn get(&self, field: Field) -> Option<i64> {
        (self.present >> field as u32 & 1 == 1).then_some(self.values[field as usize])
    }

    /// Fails if the field has another value already.
    fn set(&mut self, field: Field, value: i64) -> Option<()> {
        self.get(field).is_none_or(|earlier| earlier == value).then(|| self.replace(field, value))
    }

    fn replace(&mut self, field: Field, value: i64) {
        self.present |= 1 << field as u32;
        self.values[field as usize] = value;
    }

    /// The field's value or else the default, if it is in range.
    fn checked(&self, field: Field, default: i64, range: RangeInclusive<i64>) -> Option<i64> {
        within(self.get(field).unwrap_or(default), range)
    }

    /// Returns the text that is left.
    fn read<'t>(&mut self, items: &[Item], mut text: &'t [u8]) -> Option<&'t [u8]> {
        for (i, item) in items.iter().enumerate() {
            text = match item {
                Item::Literal(literal) => text.strip_prefix(literal.as_bytes())?,
                Item::Number(number) => {
                    let (value, rest) = read_number(*number, &items[i + 1..], text)?;
                    self.set(number.field, value).map(|()| rest)?
                }
                Item::Name(field, names) => {
                    let index = names.iter().position(|name| text.starts_with(name.as_bytes()))?;
                    self.set(*field, index as i64 + 1).map(|()| &text[names[index].len()..])?
                }
                Item::Offset(offset) => {
                    let (seconds, rest) = read_offset(*offset, text)?;
                    (*self.offset.get_or_insert(seconds) == seconds).then_some(rest)?
                }
                Item::Optional(items) => {
                    let before = *self;
                    self.read(items, text).unwrap_or_else(|| {
                        *self = before;
                        text
                    })
                }
            };
        }
        Some(text)
    }

    /// Derives the year, month, day and hour from other fields, and checks that all agree.
    fn resolve(&mut self) -> Option<()> {
        let has_date = self.resolve_date()?;
        let has_time = self.resolve_time(has_date)?;
        // Java makes an instant of a date, a time and an offset, and only then minds the offset's range.
        (!(has_date && has_time) || self.offset.is_none_or(|seconds| seconds.abs() <= 18 * 3_600)).then_some(())
    }

    /// Tells whether the fields make a whole date.
    fn resolve_date(&mut self) -> Option<bool> {
        if let Some(year) = self.get(Field::YearOfEra) {
            let year = within(year, 1..=999_999_999)?;
            self.set(Field::Year, if self.get(Field::Year).is_some_and(|year| year < 1) { 1 - year } else { year })?;
        }
        let fields = [Field::Year, Field::Month, Field::Day, Field::DayOfYear];
        let (year, month, day) = match fields.map(|field| self.get(field)) {
            [Some(year), Some(month), Some(day), _] => (year, within(month, 1..=12)? as u32, day),
            [Some(year), _, _, Some(day)] => (year, 0, day),
            _ => return Some(false),
        };
        let year = within(year, -999_999_999..=999_999_999)? as i32;
        let days = if month == 0 {
            calendar::month_start(year, 1) + within(day, 1..=365 + i64::from(calendar::is_leap_year(year)))? - 1
        } else {
            let day = within(day, 1..=31)?.min(calendar::days_in_month(year, month).into());
            self.replace(Field::Day, day);
            calendar::month_start(year, month) + day - 1
        };
        if self.get(Field::DayOfYear).or(self.get(Field::Weekday)).is_some() {
            let reading = Reading::on_day(days, Time(0), Calendar::Gregorian);
            for field in [Field::Month, Field::Day, Field::DayOfYear, Field::Weekday] {
                self.set(field, reading.get(field))?;
            }
        }
        Some(true)
    }

    /// Tells whether the fields make a whole time.
    fn resolve_time(&mut self, has_date: bool) -> Option<bool> {
        if let Some(hour) = self.get(Field::ClockHour) {
            self.set(Field::Hour, within(hour, 0..=24)? % 24)?;
        }
        if let Some(hour) = self.get(Field::ClockHourOfHalfDay) {
            self.set(Field::HourOfHalfDay, within(hour, 0..=12)? % 12)?;
        }
        self.checked(Field::HourOfHalfDay, 0, 0..=11)?;
        let [minute, second, nano] = [Field::Minute, Field::Second, Field::Nano].map(|field| self.get(field));
        match (self.get(Field::HalfDay), self.get(Field::HourOfHalfDay)) {
            (Some(half), Some(hour)) => self.set(Field::Hour, 12 * (half - 1) + hour)?,
            // AM or PM alone means the middle of that half.
            (Some(half), None) if self.get(Field::Hour).or(minute).or(second).or(nano).is_none() => {
                self.replace(Field::Hour, 12 * half - 6);
            }
            _ => {}
        }
        let has_gap = (minute.is_none() && second.is_some()) || (second.is_none() && nano.is_some());
        let Some(mut hour) = self.get(Field::Hour).filter(|_| !has_gap) else { return Some(false) };
        if hour == 24 && [minute, second, nano].iter().flatten().all(|&value| value == 0) {
            (hour, self.next_day) = (0, has_date);
            self.replace(Field::Hour, 0);
        }
        self.time()?;
        self.set(Field::HalfDay, hour / 12 + 1)?;
        self.set(Field::HourOfHalfDay, hour % 12).map(|()| true)
    }

    fn time(&self) -> Option<Time> {
        let minutes = self.checked(Field::Hour, 0, 0..=23)? * 60 + self.checked(Field::Minute, 0, 0..=59)?;
        let seconds = minutes * 60 + self.checked(Field::Second, 0, 0..=59)?;
        Some(Time(seconds * NANOS_PER_SECOND + self.checked(Field::Nano, 0, 0..=NANOS_PER_SECOND - 1)?))
    }

    fn timestamp(&self) -> Option<Timestamp> {
        let year = self.checked(Field::Year, 1970, -999_999_999..=999_999_999)? as i32;
        let month = self.checked(Field::Month, 1, 1..=12)? as u32;
        let day = self.checked(Field::Day, 1, 1..=calendar::days_in_month(year, month).into())?;
        calendar::join(calendar::month_start(year, month) + day - 1 + i64::from(self.next_day), self.time()?)
    }
}

fn within(value: i64, range: RangeInclusive<i64>) -> Option<i64> {
    range.contains(&value).then_some(value)
}

fn most_digits(number: Number) -> usize {
    match number.style {
        Style::Free | Style::PlusIfWider => MAX_DIGITS,
        Style::AtMost(digits) => digits,
        Style::TwoDigitYear | Style::Fraction => number.width,
    }
}

fn read_number<'t>(number: Number, following: &[Item], text: &'t [u8]) -> Option<(i64, &'t [u8])> {
    let Number { width, style, .. } = number;
    let (sign, text) = match (text, style) {
        ([b'-', rest @ ..], Style::Free | Style::PlusIfWider) => (Some(-1), rest),
        ([b'+', rest @ ..], Style::PlusIfWider) => (Some(1), rest),
        _ => (None, text),
    };
    // A number of open width leaves enough digits for those of fixed width that follow at once.
    let mut length = width;
    if most_digits(number) > width {
        let fixed_width = |item: &Item| match *item {
            Item::Number(next) if most_digits(next) == next.width => Some(next.width),
            _ => None,
        };
        let reserved: usize = following.iter().map_while(fixed_width).sum();
        length = split_digits(text).0.len().saturating_sub(reserved).clamp(width, most_digits(number));
    }
    let (digits, rest) = text.split_at_checked(length)?;
    let push = |sum: i64, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    let value = digits.iter().try_fold(0, push)?;
    let value = match (style, sign) {
        (_, Some(-1)) => -Some(value).filter(|&value| value != 0)?,
        (Style::PlusIfWider, _) if sign.is_some() != (length > width) => return None,
        (Style::TwoDigitYear, _) => 2000 + value,
        (Style::Fraction, _) => value * POWERS_OF_TEN[9 - width] as i64,
        _ => value,
    };
    Some((value, rest))
}

fn read_offset(offset: Offset, text: &[u8]) -> Option<(i64, &[u8])> {
    fn part<'t>(text: &'t [u8], separator: &[u8]) -> Option<(i64, &'t [u8])> {
        let [tens @ b'0'..=b'5', ones @ b'0'..=b'9', rest @ ..] = text.strip_prefix(separator)? else { return None };
        Some((((tens - b'0') * 10 + (ones - b'0')).into(), rest))
    }
    // Java looks for its spelling of zero first, and then looks no further.
    let zero = if offset.letter == 'X' { "Z" } else { ["+00", "+0000", "+00:00", "+0000", "+00:00"][offset.form - 1] };
    if let Some(rest) = text.strip_prefix(zero.as_bytes()) {
        return Some((0, rest));
    }
    let separator: &[u8] = if matches!(offset.form, 3 | 5) { b":" } else { b"" };
    let (sign, (hours, rest)) = part(text, b"+").map(|hours| (1, hours)).or_else(|| Some((-1, part(text, b"-")?)))?;
    let (minutes, rest) = part(rest, separator).or((offset.form == 1).then_some((0, rest)))?;
    let (seconds, rest) = part(rest, separator).filter(|_| offset.form > 3).unwrap_or((0, rest));
    Some((sign * (within(hours, 0..=23)? * 3_600 + minutes * 60 + seconds), rest))
}

/// Reads what `java.sql.Timestamp` and `java.sql.Date` read. Days, hours, minutes and seconds roll over.
fn parse_jdbc(text: &str) -> Option<Timestamp> {
    let (date, time) = text.split_once(' ').unwrap_or((text, "0:0:0"));
    let mut parts = date.splitn(3, '-');
    let mut part = |length: RangeInclusive<usize>, range| {
        within(parts.next().filter(|part| length.contains(&part.len()))?.parse().ok()?, range)
    };
    let (year, month, day) = (part(4..=4, 0..=9_999)?, part(1..=2, 1..=12)?, part(1..=2, 1..=31)?);

    let (time, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let fraction = Some(fraction).filter(|digits| digits.len() <= 9 && !digits.starts_with('+'))?;
    let nanos = i64::from(fraction.parse::<u32>().ok()?) * POWERS_OF_TEN[9 - fraction.len()] as i64;
    let mut parts = time.splitn(3, ':');
    let mut part = || parts.next()?.parse::<i32>().ok().map(i64::from);
    let seconds = part()? * 3_600 + part()? * 60 + part()?;

    let (year, month, day) =
        legacy::civil(legacy::days(year as i32, month as i32, day - 1 + seconds.div_euclid(86_400)));
    let date = calendar::date(year.max(1 - year), month, day)?;
    calendar::join(date.0.into(), Time(seconds.rem_euclid(86_400) * NANOS_PER_SECOND + nanos))
}
