//! Arithmetic in the proleptic Gregorian calendar, over every [`Date`]. The year before 1 is 0.

use crate::{Date, Time, Timestamp};

/// The milliseconds in a day.
pub const MILLIS_PER_DAY: i64 = 86_400_000;

/// The days in 400 years, after which dates and weekdays repeat.
pub const DAYS_PER_CYCLE: i64 = 146_097;

/// Whole cycles added so that every day that an `i64` of milliseconds can reach is positive, and divides cheaply.
pub const CYCLES_ADDED: i64 = 1 << 23;
/// The days from March 1 of the first of those cycles to 1970-01-01. From March on, a leap day is a year's last.
pub const DAYS_ADDED: i64 = CYCLES_ADDED * DAYS_PER_CYCLE + 719_468;

/// A span that times are rounded to by `FLOOR` and `CEIL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    /// A thousand years, such as 2001 to 3000.
    Millennium,
    /// A hundred years, such as 2001 to 2100.
    Century,
    /// Ten years, such as 2020 to 2029.
    Decade,
    /// A year.
    Year,
    /// Three months.
    Quarter,
    /// A month.
    Month,
    /// Sunday to Saturday.
    Week,
    /// A day.
    Day,
    /// An hour.
    Hour,
    /// A minute.
    Minute,
    /// A second.
    Second,
    /// A millisecond.
    Millisecond,
}

impl Unit {
    /// The length of a day or a shorter unit.
    pub fn millis(self) -> Option<i64> {
        match self {
            Self::Day => Some(MILLIS_PER_DAY),
            Self::Hour => Some(3_600_000),
            Self::Minute => Some(60_000),
            Self::Second => Some(1_000),
            Self::Millisecond => Some(1),
            _ => None,
        }
    }
}

/// The year, month (1 to 12) and day of the month (from 1).
#[inline]
pub fn civil(date: Date) -> (i32, u32, u32) {
    civil_of_days(date.0.into())
}

/// [`civil`] for any day that a [`Timestamp`] can fall on.
#[inline]
pub(crate) fn civil_of_days(days: i64) -> (i32, u32, u32) {
    // Counting in quarter days makes centuries, and the years within one, equally long.
    let quarters = 4 * (days + DAYS_ADDED) as u64 + 3;
    let (century, quarters) = (quarters / 146_097, (quarters % 146_097) as u32 | 3);
    let (year_of_century, since_march) = (quarters / 1_461, quarters % 1_461 / 4);
    // In 16 bits of fixed point a day is 2141 of a month, and March begins at 3. The year ends with month 14.
    let (months, next_year) = (2_141 * since_march + 197_913, u32::from(since_march >= 306));
    let year = 100 * century as i64 + i64::from(year_of_century + next_year) - 400 * CYCLES_ADDED;
    (year as i32, (months >> 16) - 12 * next_year, (months & 0xffff) / 2_141 + 1)
}

/// The days from 1970-01-01 to the first of a month, which must be 1 to 12.
#[inline]
pub(crate) fn month_start(year: i32, month: u32) -> i64 {
    let early = u32::from(month < 3);
    let years = (i64::from(year) - i64::from(early) + 400 * CYCLES_ADDED) as u64;
    let since_march = (153 * (month + 12 * early - 3) + 2) / 5;
    (365 * years + years / 4 - years / 100 + years / 400) as i64 + i64::from(since_march) - DAYS_ADDED
}

/// The date, if there is such a day and a [`Date`] holds it.
#[inline]
pub fn date(year: i32, month: u32, day: u32) -> Option<Date> {
    if !(1..=12).contains(&month) || !(1..=days_in_month(year, month)).contains(&day) {
        return None;
    }
    narrow(month_start(year, month) + i64::from(day) - 1)
}

fn narrow(days: i64) -> Option<Date> {
    days.try_into().ok().map(Date)
}

/// Whether the year has a February 29.
#[inline]
pub(crate) fn is_leap_year(year: i32) -> bool {
    year & if year % 25 == 0 { 15 } else { 3 } == 0
}

/// The length of a month, which counts from 1.
#[inline]
pub(crate) fn days_in_month(year: i32, month: u32) -> u32 {
    if month == 2 { 28 + u32::from(is_leap_year(year)) } else { 30 + ((month ^ (month >> 3)) & 1) }
}

/// The days since 1970-01-01, and the time on that day.
#[inline]
pub(crate) fn split(timestamp: Timestamp) -> (i64, Time) {
    let nanos = timestamp.millis.rem_euclid(MILLIS_PER_DAY) * 1_000_000 + i64::from(timestamp.nanos);
    (timestamp.millis.div_euclid(MILLIS_PER_DAY), Time(nanos))
}

/// The inverse of [`split`].
#[inline]
pub(crate) fn join(days: i64, time: Time) -> Option<Timestamp> {
    let millis = i128::from(days) * i128::from(MILLIS_PER_DAY) + i128::from(time.0.div_euclid(1_000_000));
    Some(Timestamp { millis: millis.try_into().ok()?, nanos: time.0.rem_euclid(1_000_000) as u32 })
}

/// The same day some months later, or the last of that month if it is shorter.
pub fn add_months(date: Date, months: i32) -> Option<Date> {
    narrow(add_months_to_days(date.0.into(), months))
}

/// [`add_months`] for a timestamp's milliseconds, keeping the time of day.
pub(crate) fn add_months_to_millis(millis: i64, months: i32) -> Option<i64> {
    let (days, time) = split(Timestamp::from_millis(millis));
    Some(join(add_months_to_days(days, months), time)?.millis)
}

fn add_months_to_days(days: i64, months: i32) -> i64 {
    let (year, month, day) = civil_of_days(days);
    let months = i64::from(month) - 1 + i64::from(months);
    let (year, month) = (year + months.div_euclid(12) as i32, months.rem_euclid(12) as u32 + 1);
    month_start(year, month) + i64::from(day.min(days_in_month(year, month))) - 1
}

/// `TIMESTAMPDIFF(MONTH, from, to)` on the milliseconds of timestamps: the most months that [`add_months`] can add to
/// the earlier without passing the later, negative if `to` is the earlier.
///
/// As in Flink, the time of day counts only when whole months lead from the one day exactly to the other, and then
/// always takes a month off, even off a difference of zero or less.
pub(crate) fn months_between_millis(from: i64, to: i64) -> i64 {
    let ((from_day, from_time), (to_day, to_time)) =
        (split(Timestamp::from_millis(from)), split(Timestamp::from_millis(to)));
    let (months, lands_exactly) = months_between_days(from_day, to_day);
    months - i64::from(lands_exactly && to_time < from_time)
}

/// The whole months, and whether adding them to `from` gives `to`.
fn months_between_days(from: i64, to: i64) -> (i64, bool) {
    let ((from_year, from_month, from_day), (to_year, to_month, to_day)) = (civil_of_days(from), civil_of_days(to));
    let months = 12 * i64::from(to_year - from_year) + i64::from(to_month) - i64::from(from_month);
    let landing = from_day.min(days_in_month(to_year, to_month));
    if from <= to {
        (months - i64::from(landing > to_day), landing == to_day)
    } else {
        let short = to_day.min(days_in_month(from_year, from_month)) > from_day;
        (months + i64::from(short), !short && landing == to_day)
    }
}

/// ISO's day of the week: 1 for Monday to 7 for Sunday.
#[inline]
pub(crate) fn iso_day_of_week(date: Date) -> u32 {
    days_since_sunday(i64::from(date.0) - 1) + 1
}

#[inline]
pub(crate) fn days_since_sunday(days: i64) -> u32 {
    (days + 4).rem_euclid(7) as u32
}

/// The day of the year, from 1.
#[inline]
pub fn day_of_year(date: Date) -> u32 {
    (i64::from(date.0) - month_start(civil(date).0, 1)) as u32 + 1
}

/// The ISO week, 1 to 53, of the [`iso_year`].
pub(crate) fn iso_week(date: Date) -> u32 {
    (thursday(date) - month_start(iso_year(date), 1)) as u32 / 7 + 1
}

/// The year that holds the Thursday of the date's week, which begins on Monday.
pub(crate) fn iso_year(date: Date) -> i32 {
    civil_of_days(thursday(date)).0
}

fn thursday(date: Date) -> i64 {
    i64::from(date.0) + 4 - i64::from(iso_day_of_week(date))
}

/// `FLOOR` or `CEIL` of a count of days since 1970-01-01. As in Flink, the first day of a decade or a longer unit
/// still moves up to the next, and so does that of any quarter but a year's first.
pub fn round_days(days: i64, unit: Unit, up: bool) -> i64 {
    let (year, month, day) = civil_of_days(days);
    let years = |length: i32, first: i32| (year - (year - first).rem_euclid(length), 1, 12 * length as u32);
    let past_new_year = u32::from(month > 1 || day > 1);
    let (year, month, months_up) = match unit {
        Unit::Millennium => years(1_000, 1),
        Unit::Century => years(100, 1),
        Unit::Decade => years(10, 0),
        Unit::Year => (year, 1, 12 * past_new_year),
        Unit::Quarter => (year, month - (month - 1) % 3, 3 * past_new_year),
        Unit::Month => (year, month, u32::from(day > 1)),
        Unit::Week => {
            let days = days + 6 * i64::from(up);
            return days - i64::from(days_since_sunday(days));
        }
        Unit::Day | Unit::Hour | Unit::Minute | Unit::Second | Unit::Millisecond => return days,
    };
    let months = month - 1 + months_up * u32::from(up);
    month_start(year + (months / 12) as i32, months % 12 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(year: i32, month: u32, day: u32) -> Date {
        date(year, month, day).unwrap()
    }

    #[test]
    fn civil_and_date_are_inverses() {
        assert_eq!(civil(Date(0)), (1970, 1, 1));
        assert_eq!(civil(Date(i32::MAX)), (5_881_580, 7, 11));
        assert_eq!(civil(Date(i32::MIN)), (-5_877_641, 6, 23));
        for days in (i32::MIN..=i32::MAX).step_by(65_537).chain(-40_000..40_000) {
            let (year, month, day) = civil(Date(days));
            assert_eq!(date(year, month, day), Some(Date(days)));
        }
        for (year, month, day) in [(1900, 2, 29), (2023, 13, 1), (2023, 4, 31), (i32::MIN, 1, 1), (i32::MAX, 1, 1)] {
            assert_eq!(date(year, month, day), None);
        }
    }

    #[test]
    fn fields_are_flinks() {
        let fields =
            |date: Date| (days_since_sunday(date.0.into()) + 1, day_of_year(date), iso_week(date), iso_year(date));
        assert_eq!(fields(day(2024, 2, 29)), (5, 60, 9, 2024));
        assert_eq!(fields(day(2021, 1, 3)), (1, 3, 53, 2020));
        assert_eq!(fields(day(1999, 12, 31)), (6, 365, 52, 1999));
    }

    #[test]
    fn months_clamp_the_day() {
        assert_eq!(add_months(day(2024, 1, 31), 1), Some(day(2024, 2, 29)));
        assert_eq!(add_months(day(2024, 2, 29), -12), Some(day(2023, 2, 28)));
        assert_eq!(add_months(Date(0), i32::MAX), None);
        let millis = |date: Date| i64::from(date.0) * 86_400_000;
        let months_between = |from, to| months_between_millis(millis(from), millis(to));
        assert_eq!(months_between(day(1999, 12, 31), day(2024, 3, 1)), 290);
        assert_eq!(months_between(day(2024, 1, 31), day(2024, 2, 29)), 1);
        assert_eq!(months_between(day(2024, 2, 29), day(2024, 1, 1)), -1);
    }

    #[test]
    fn rounds_as_flink_does() {
        let round = |unit, up| Date(round_days(day(2024, 4, 1).0.into(), unit, up) as i32);
        assert_eq!(round(Unit::Week, false), day(2024, 3, 31));
        assert_eq!(round(Unit::Century, false), day(2001, 1, 1));
        assert_eq!(round(Unit::Week, true), day(2024, 4, 7));
        assert_eq!(round(Unit::Month, true), day(2024, 4, 1));
        assert_eq!(round(Unit::Quarter, true), day(2024, 7, 1));
        assert_eq!(round(Unit::Decade, true), day(2030, 1, 1));
    }

    #[test]
    fn extremes_do_not_overflow() {
        assert_eq!(add_months_to_millis(i64::MIN, 0), Some(i64::MIN));
        assert_eq!(add_months_to_millis(i64::MAX, i32::MAX), None);
        assert!(months_between_millis(i64::MIN, i64::MAX) > i32::MAX.into());
        assert_eq!(iso_year(Date(i32::MAX)), 5_881_580);
    }
}
