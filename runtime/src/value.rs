//! Single SQL values, as literals, parameters and functions see them.

use std::sync::Arc;

/// A `DECIMAL`: `unscaled / 10^scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// The digits.
    pub unscaled: i128,
    /// How many of them follow the point.
    pub scale: u8,
}

/// A `DATE`, in days since 1970-01-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

/// A `TIME`, in nanoseconds since midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// A `TIMESTAMP`: a wall clock's reading, counted from 1970-01-01 00:00:00.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    /// Whole milliseconds, rounded down.
    pub millis: i64,
    /// Nanoseconds past them, below a million.
    pub nanos: u32,
}

/// A `TIMESTAMP_LTZ`: the instant at which a clock in UTC reads the given time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(pub Timestamp);

/// An `INTERVAL YEAR TO MONTH`, in months.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IntervalMonths(pub i32);

/// An `INTERVAL DAY TO SECOND`, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IntervalMillis(pub i64);

impl Timestamp {
    /// The time of a whole number of milliseconds.
    pub fn from_millis(millis: i64) -> Self {
        Self { millis, nanos: 0 }
    }

    /// How many ticks make a millisecond. Timestamps of up to 3, 6 and 9 digits count in milliseconds,
    /// microseconds and nanoseconds, both in Arrow and in machine code.
    pub fn ticks_per_milli(precision: u8) -> i64 {
        match precision {
            0..=3 => 1,
            4..=6 => 1_000,
            _ => 1_000_000,
        }
    }

    /// The time of a count of ticks; see [`Timestamp::ticks_per_milli`].
    pub fn from_ticks(ticks: i128, precision: u8) -> Self {
        let per_milli = Self::ticks_per_milli(precision);
        let (millis, rest) = match i64::try_from(ticks) {
            Ok(ticks) => (ticks.div_euclid(per_milli), ticks.rem_euclid(per_milli)),
            Err(_) => (ticks.div_euclid(per_milli.into()) as i64, ticks.rem_euclid(per_milli.into()) as i64),
        };
        Self { millis, nanos: (rest * (1_000_000 / per_milli)) as u32 }
    }

    /// The count of ticks, with the digits past `precision` dropped.
    pub fn to_ticks(self, precision: u8) -> i128 {
        let Self { millis, nanos } = self.truncated(precision);
        let per_milli = Self::ticks_per_milli(precision);
        i128::from(millis) * i128::from(per_milli) + i128::from(i64::from(nanos) / (1_000_000 / per_milli))
    }

    /// The same time with the digits of a second past `precision` dropped.
    pub fn truncated(self, precision: u8) -> Self {
        if precision <= 3 {
            Self::from_millis(self.millis.saturating_sub(self.millis.rem_euclid(10_i64.pow(3 - u32::from(precision)))))
        } else {
            Self { nanos: self.nanos - self.nanos % 10_u32.pow(9 - u32::from(precision)), ..self }
        }
    }
}

impl Time {
    /// The same time with the digits of a second past `precision` dropped.
    pub fn truncated(self, precision: u8) -> Self {
        Self(self.0 - self.0 % 10_i64.pow(9 - u32::from(precision)))
    }
}

/// One value of any type.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// NULL, of any type.
    Null,
    /// A `BOOLEAN`.
    Boolean(bool),
    /// A `TINYINT`, `SMALLINT`, `INT` or `BIGINT`.
    Integer(i64),
    /// A `FLOAT`.
    Float(f32),
    /// A `DOUBLE`.
    Double(f64),
    /// A `DECIMAL`.
    Decimal(Decimal),
    /// A `CHAR`, `VARCHAR` or `STRING`.
    String(Arc<str>),
    /// A `BINARY`, `VARBINARY` or `BYTES`.
    Bytes(Arc<[u8]>),
    /// A `DATE`.
    Date(Date),
    /// A `TIME`.
    Time(Time),
    /// A `TIMESTAMP`.
    Timestamp(Timestamp),
    /// A `TIMESTAMP_LTZ`.
    Instant(Instant),
    /// An interval of years and months.
    IntervalMonths(IntervalMonths),
    /// An interval of days down to milliseconds.
    IntervalMillis(IntervalMillis),
    /// An `ARRAY`.
    Array(Arc<[Value]>),
    /// A `MAP`, or a `MULTISET` as its elements with their counts.
    Map(Arc<[(Value, Value)]>),
    /// A `ROW`.
    Row(Arc<[Value]>),
}

impl Value {
    /// Whether nothing could tell the two apart. Unlike with `==`, a NaN is itself, and the two zeros differ.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Double(a), Self::Double(b)) => a.to_bits() == b.to_bits(),
            (Self::Array(_), Self::Array(_)) | (Self::Map(_), Self::Map(_)) | (Self::Row(_), Self::Row(_)) => {
                self.parts().count() == other.parts().count()
                    && self.parts().zip(other.parts()).all(|(a, b)| a.is_identical(b))
            }
            _ => self == other,
        }
    }

    /// An array's elements, a row's fields, or a map's keys and values in turn. Any other value has none.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (plain, entries): (&[_], &[_]) = match self {
            Self::Array(parts) | Self::Row(parts) => (parts, &[]),
            Self::Map(entries) => (&[], entries),
            _ => (&[], &[]),
        };
        plain.iter().chain(entries.iter().flat_map(|(key, value)| [key, value]))
    }

    /// The value of a nested type that has these [parts](Value::parts).
    pub(crate) fn of_parts(ty: crate::Type, parts: Vec<Self>) -> Self {
        match ty {
            crate::Type::Array(_) => Self::Array(parts.into()),
            crate::Type::Row(_) => Self::Row(parts.into()),
            _ => Self::Map(parts.as_chunks().0.iter().cloned().map(<(_, _)>::from).collect()),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean, i8 => Integer, i16 => Integer, i32 => Integer, i64 => Integer, f32 => Float, f64 => Double,
    Decimal => Decimal, &str => String, String => String, &[u8] => Bytes, Vec<u8> => Bytes, Date => Date,
    Time => Time, Timestamp => Timestamp, Instant => Instant, IntervalMonths => IntervalMonths,
    IntervalMillis => IntervalMillis,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
