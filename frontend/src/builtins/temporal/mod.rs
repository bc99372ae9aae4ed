//! Dates and times.

mod clock;
mod extract;
mod patterns;
mod units;

use clock::{from_epoch, local_now, now};
use extract::{extract, extract_type};
use sqlc_ir::{Binary, Repr, Val};
use sqlc_runtime::calendar::MILLIS_PER_DAY;
use sqlc_runtime::function::Properties;
use sqlc_runtime::kernels::cast::{PARSE_DATE, PARSE_TIMESTAMP};
use sqlc_runtime::kernels::temporal::CLOCK;
use sqlc_runtime::{Error, Result, Type, Value};
pub(crate) use units::interval_between;
pub(super) use units::{to_unit, to_unit_type};

use super::declaration::Gives::{self, Derived, Fixed};
use super::precedence::TIGHTEST;
use super::takes::{ANY_TIMESTAMP, BIGINT, DATETIME, INT, NUMBER, TEXT, Takes};
use super::{Builtin, Family, Form};
use crate::Expr;
use crate::lower::Call;

/// A keyword such as `DAY`, which the parser has made a string.
pub(super) const UNIT: Takes = Takes { name: "unit", ..TEXT };
const TEMPORAL: Takes = Takes {
    name: "date, time, timestamp or interval",
    admit: |ty| (ty.is_datetime() || ty.is_interval()).then_some(ty),
    ..DATETIME
};
const DATED: Takes =
    Takes { name: "date or timestamp", admit: |ty| (ty == Type::Date || ty.is_timestamp()).then_some(ty), ..DATETIME };

const INSTANT: Gives = Fixed(Type::TimestampLtz(3));
const STRING: Gives = Fixed(Type::STRING);

/// The same in every row of a run in batch mode, but not in every run of a prepared query.
const PER_RUN: Properties = Properties { foldable: false, ..Properties::PURE };

const fn local(ty: Type) -> Form {
    Form::lowered(&[], Fixed(ty), local_now).properties(PER_RUN)
}

/// A shorthand for `EXTRACT`.
macro_rules! field {
    ($name:literal, $unit:literal, $about:literal, $value:literal) => {
        Builtin::new(
            $name,
            $about,
            (concat!($name, "(TIMESTAMP '2024-02-29 13:05:09')"), $value),
            &[Form::rewritten(&[TEMPORAL], |args| Expr::call("EXTRACT", [Expr::text($unit), args[0].clone()]))],
        )
    };
}

#[rustfmt::skip]
pub(super) static FAMILY: Family = Family { title: "Dates and times", builtins: &[
    Builtin::new("CURRENT_TIMESTAMP", "The instant at which the run began, or in streaming mode, at which the row is computed.", ("CURRENT_TIMESTAMP = NOW()", "TRUE"),
        &[Form::lowered(&[], INSTANT, now).properties(PER_RUN)]).bare(),
    Builtin::new("NOW", "The same as `CURRENT_TIMESTAMP`.", ("YEAR(NOW()) > 2000", "TRUE"),
        &[Form::lowered(&[], INSTANT, now).properties(PER_RUN)]),
    Builtin::new("LOCALTIMESTAMP", "What the session's clocks read at that instant.",
        ("LOCALTIMESTAMP = CAST(NOW() AS TIMESTAMP(3))", "TRUE"), &[local(Type::Timestamp(3))]).bare(),
    Builtin::new("CURRENT_DATE", "The date of `LOCALTIMESTAMP`.", ("CURRENT_DATE = CAST(NOW() AS DATE)", "TRUE"),
        &[local(Type::Date)]).bare(),
    Builtin::new("CURRENT_TIME", "The time of `LOCALTIMESTAMP`.", ("CURRENT_TIME = CAST(NOW() AS TIME)", "TRUE"),
        &[local(Type::Time(0))]).aliases(&["LOCALTIME"]).bare(),
    Builtin::new("CURRENT_ROW_TIMESTAMP", "The instant at which the row is computed.", ("YEAR(CURRENT_ROW_TIMESTAMP()) > 2000", "TRUE"),
        &[Form::lowered(&[], INSTANT, |c| c.kernel(&CLOCK, &[])).properties(Properties::VOLATILE)]),

    Builtin::new("EXTRACT", "One field, from MILLENNIUM down to NANOSECOND, or DOW, DOY, ISODOW, ISOYEAR or EPOCH.",
        ("EXTRACT(DAY FROM DATE '2024-02-29')", "29"),
        &[Form::lowered(&[UNIT, TEMPORAL], Derived(extract_type), extract).spelled(TIGHTEST, "EXTRACT([0] FROM {1})")]),
    field!("YEAR", "YEAR", "The year.", "2024"),
    field!("QUARTER", "QUARTER", "The quarter, from 1 to 4.", "1"),
    field!("MONTH", "MONTH", "The month, from 1 to 12.", "2"),
    field!("WEEK", "WEEK", "The ISO week, from 1 to 53.", "9"),
    field!("DAYOFYEAR", "DOY", "The day of the year, from 1 to 366.", "60"),
    field!("DAYOFMONTH", "DAY", "The day of the month, from 1 to 31.", "29"),
    field!("DAYOFWEEK", "DOW", "The day of the week, from 1 for Sunday to 7.", "5"),
    field!("HOUR", "HOUR", "The hour, from 0 to 23.", "13"),
    field!("MINUTE", "MINUTE", "The minute, from 0 to 59.", "5"),
    field!("SECOND", "SECOND", "The second, from 0 to 59.", "9"),

    Builtin::new("TIMESTAMPADD", "A time so many units later, from YEAR down to SECOND.",
        ("TIMESTAMPADD(WEEK, 1, DATE '2024-02-29')", "2024-03-07"),
        &[Form::rewritten(&[UNIT, BIGINT, DATETIME], units::add).spelled(TIGHTEST, "TIMESTAMPADD([0], {1}, {2})")]),
    Builtin::new("TIMESTAMPDIFF", "The whole units from the first time to the second, from YEAR down to SECOND.",
        ("TIMESTAMPDIFF(DAY, DATE '2024-02-01', DATE '2024-03-01')", "29"),
        &[Form::lowered(&[UNIT, DATED, DATED], Derived(units::difference_type), units::difference)
            .spelled(TIGHTEST, "TIMESTAMPDIFF([0], {1}, {2})")]),

    Builtin::new("$DIFFERENCE", "The interval from the first time to the second.", ("", ""),
        &[Form::lowered(&[UNIT, DATED, DATED], Derived(units::interval_type), units::interval).spelled(TIGHTEST, "({2} - {1}) [0]")]),
    Builtin::new("DATE_FORMAT", "A timestamp, or text that spells one, written by a Java pattern.",
        ("DATE_FORMAT(TIMESTAMP '2024-02-29 13:05:09', 'EEE d MMM, h:mm a')", "Thu 29 Feb, 1:05 PM"), &[
        Form::lowered(&[ANY_TIMESTAMP, TEXT], STRING, patterns::format_timestamp).nullable(),
        Form::lowered(&[TEXT, TEXT], STRING, patterns::reformat).nullable(),
    ]),
    Builtin::new("TO_DATE", "Text as a date, by a Java pattern or as `CAST` reads it; NULL if it isn't one.",
        ("TO_DATE('29.02.2024', 'dd.MM.yyyy')", "2024-02-29"), &[
        Form::kernel(&[TEXT], Fixed(Type::Date), &PARSE_DATE).nullable(),
        Form::lowered(&[TEXT, TEXT], Fixed(Type::Date), patterns::to_date).nullable(),
    ]),
    Builtin::new("TO_TIMESTAMP", "Text as a timestamp, by a Java pattern or as `CAST` reads it; NULL if it isn't one.",
        ("TO_TIMESTAMP('202402291305', 'yyyyMMddHHmm')", "2024-02-29 13:05:00.000"), &[
        Form::kernel(&[TEXT], Fixed(Type::Timestamp(3)), &PARSE_TIMESTAMP).nullable(),
        Form::lowered(&[TEXT, TEXT], Fixed(Type::Timestamp(3)), patterns::to_timestamp).nullable(),
    ]),
    Builtin::new("TO_TIMESTAMP_LTZ", "Seconds (precision 0) or milliseconds (3) since 1970 as an instant; NULL past the year 9999.",
        ("TO_TIMESTAMP_LTZ(1500, 3)", "1970-01-01 00:00:01.500"), &[Form::lowered(&[NUMBER, INT], INSTANT, from_epoch).nullable()]),
    Builtin::new("FROM_UNIXTIME", "Seconds since 1970 as text in the session's zone, by a Java pattern or the usual one.",
        ("FROM_UNIXTIME(44)", "1970-01-01 00:00:44"), &[
        Form::lowered(&[BIGINT], STRING, patterns::from_unixtime).nullable(),
        Form::lowered(&[BIGINT, TEXT], STRING, patterns::from_unixtime).nullable(),
    ]),
    Builtin::new("UNIX_TIMESTAMP", "The seconds since 1970: now, or of text in the session's zone, by a Java pattern or the usual one.",
        ("UNIX_TIMESTAMP('1970-01-02', 'yyyy-MM-dd')", "86400"), &[
        Form::lowered(&[], Fixed(Type::BigInt), clock::seconds_now).properties(Properties::VOLATILE),
        Form::lowered(&[TEXT], Fixed(Type::BigInt), patterns::unix_timestamp),
        Form::lowered(&[TEXT, TEXT], Fixed(Type::BigInt), patterns::unix_timestamp),
    ]),
    Builtin::new("CONVERT_TZ", "Text that spells a time in the first zone, as it reads in the second.",
        ("CONVERT_TZ('2024-07-01 12:00:00', 'UTC', 'Asia/Shanghai')", "2024-07-01 20:00:00"),
        &[Form::lowered(&[TEXT, TEXT, TEXT], STRING, patterns::convert_zone).nullable()]),
] };

/// What a keyword stands for, among those that go with a value of type `ty`.
fn choose<T>(keyword: &Expr, ty: Type, choices: impl Iterator<Item = (&'static str, T)>) -> Result<T> {
    let Some(Value::String(keyword)) = keyword.as_literal() else {
        return Err(Error::sql("the unit must be a keyword, such as DAY"));
    };
    let mut known = Vec::new();
    for (name, choice) in choices {
        if name == &**keyword {
            return Ok(choice);
        }
        known.push(name);
    }
    Err(Error::sql(format!("{keyword} isn't a unit for {ty}, which has {}", known.join(", "))))
}

/// A date, a time or the ticks of a timestamp, as whole milliseconds.
fn to_millis(call: &mut Call<'_, '_>, value: Val, ty: Type) -> Val {
    match ty {
        Type::Date => {
            let days = call.convert(value, Repr::I64);
            call.with(Binary::Mul, days, MILLIS_PER_DAY)
        }
        Type::Time(_) => call.with(Binary::Div, value, 1_000_000),
        _ => call.retick(value, ty.second_digits().unwrap_or(3), 3),
    }
}

/// The nanoseconds that [`to_millis`] drops from a timestamp.
fn nanos_past_millis(call: &mut Call<'_, '_>, ticks: Val, ty: Type) -> Val {
    let per_milli = sqlc_runtime::Timestamp::ticks_per_milli(ty.second_digits().unwrap_or(3));
    if per_milli == 1 {
        return call.zero(Repr::I64);
    }
    let rest = call.floor_mod(ticks, per_milli.into());
    let rest = call.convert(rest, Repr::I64);
    call.with(Binary::Mul, rest, 1_000_000 / per_milli)
}

/// An argument as the milliseconds that the session's clocks read.
fn local_millis(call: &mut Call<'_, '_>, index: usize) -> Val {
    let (value, ty) = (call.arg(index), call.ty(index));
    let millis = to_millis(call, value, ty);
    call.wall_clock(millis, in_millis(ty))
}

/// The same kind of timestamp, with milliseconds for ticks.
fn in_millis(ty: Type) -> Type {
    if let Type::TimestampLtz(_) = ty { Type::TimestampLtz(3) } else { Type::Timestamp(3) }
}
