//! Widens a file's arrays of scalars to the declared types.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Decimal128Array, Int64Array, PrimitiveArray, StringArray};
use sqlc_runtime::text::{self, Zone};
use sqlc_runtime::{Error, Instant, InvalidResults, Result, Time, Timestamp, Type, layout};

use crate::format::WAY_OUT;

#[derive(Clone)]
pub(super) struct Adapter {
    pub invalid_results: InvalidResults,
    /// The zone in which an instant is read as a TIMESTAMP. Only Parquet has one, as Flink's files don't tell the
    /// two kinds of timestamp apart.
    pub zone: Option<Zone>,
}

impl Adapter {
    /// Whether a column of type `found` may be declared as `wanted`.
    pub fn widens(&self, found: Type, wanted: Type) -> bool {
        match (found, wanted) {
            (Type::Null, _)
            | (Type::Time(_), Type::Time(_))
            | (Type::Timestamp(_), Type::Timestamp(_))
            | (Type::TimestampLtz(_), Type::TimestampLtz(_))
            | (Type::TinyInt | Type::SmallInt, Type::Float)
            | (Type::TinyInt | Type::SmallInt | Type::Int | Type::Float, Type::Double) => true,
            _ if found.is_timestamp() && wanted.is_timestamp() => self.zone.is_some(),
            // Some writers don't mark their strings as text.
            _ if wanted.is_text() => found.is_text() || found.is_binary(),
            _ if wanted.is_binary() => found.is_binary(),
            _ if wanted.is_integer() => found.is_integer() && found.integer_bits() <= wanted.integer_bits(),
            (_, Type::Decimal(precision, scale)) => {
                found.digits().is_some_and(|(p, s)| s <= scale && p - s <= precision - scale)
            }
            _ => found == wanted,
        }
    }

    /// The same values in the layout of `wanted`, which the array's type [widens](Self::widens) to.
    pub fn adapt(&self, array: &ArrayRef, wanted: Type) -> Result<ArrayRef> {
        let found = layout::sql_type(array.data_type()).filter(|&found| found != Type::Null).unwrap_or(wanted);
        let array = layout::conform(array, found)?;
        Ok(match (found, wanted) {
            (Type::Decimal(precision, scale), Type::Decimal(..)) => {
                check_precision(array.as_primitive(), precision)?;
                if found == wanted { array } else { rescale(array.as_primitive(), scale, wanted) }
            }
            (Type::Time(_), Type::Time(precision)) => {
                let times = array.as_primitive::<Time64NanosecondType>();
                Arc::new(times.try_unary::<_, Time64NanosecondType, _>(|nanos| self.time(Time(nanos), precision))?)
            }
            _ if found == wanted || found.is_text() || wanted.is_binary() => array,
            _ if found.is_binary() => Arc::new(
                StringArray::try_from_binary(array.as_binary().clone())
                    .map_err(|_| Error::data("the value isn't UTF-8; declare the column as BYTES"))?,
            ),
            (Type::Float, _) => Arc::new(array.as_primitive::<Float32Type>().unary::<_, Float64Type>(f64::from)),
            (Type::TinyInt, _) => integers::<Int8Type>(&array, wanted),
            (Type::SmallInt, _) => integers::<Int16Type>(&array, wanted),
            (Type::Int, _) => integers::<Int32Type>(&array, wanted),
            (Type::BigInt, _) => integers::<Int64Type>(&array, wanted),
            _ => {
                let precision = found.second_digits().unwrap_or(9);
                let is_wall_clock = matches!((found, wanted), (Type::TimestampLtz(_), Type::Timestamp(_)));
                let ticks = ticks(&array);
                let at = |row| Timestamp::from_ticks(ticks.value(row).into(), precision);
                self.timestamps(&ticks, at, is_wall_clock, wanted)?
            }
        })
    }

    /// The timestamps that `at` gives for the rows in which `rows` isn't NULL; with `to_local`, they are instants
    /// to be read on the zone's clock.
    pub fn timestamps(
        &self,
        rows: &dyn Array,
        at: impl Fn(usize) -> Timestamp,
        to_local: bool,
        wanted: Type,
    ) -> Result<ArrayRef> {
        let precision = wanted.second_digits().unwrap_or(9);
        let zone = self.zone.as_ref().filter(|zone| to_local && !zone.is_utc());
        let convert = |row| {
            if rows.is_null(row) {
                return Ok(0);
            }
            let value = zone.map_or_else(|| at(row), |zone| zone.local(Instant(at(row))));
            let spelled = || {
                let mut out = String::new();
                text::write_timestamp(&mut out, value, 9);
                out
            };
            if value.truncated(precision) != value && self.invalid_results == InvalidResults::Refuse {
                return Err(too_fine(&spelled(), wanted));
            }
            i64::try_from(value.to_ticks(precision)).map_err(|_| {
                Error::data(format!("{} is beyond the range of {wanted}; declare at most 6 digits", spelled()))
            })
        };
        let ticks = (0..rows.len()).map(convert).collect::<Result<Vec<_>>>()?;
        let ticks = Int64Array::new(ticks.into(), rows.nulls().cloned());
        Ok(match Timestamp::ticks_per_milli(precision) {
            1 => retype::<_, TimestampMillisecondType>(&ticks, wanted),
            1_000 => retype::<_, TimestampMicrosecondType>(&ticks, wanted),
            _ => retype::<_, TimestampNanosecondType>(&ticks, wanted),
        })
    }

    fn time(&self, time: Time, precision: u8) -> Result<i64> {
        if !(0..86_400_000_000_000).contains(&time.0) {
            return Err(Error::data(format!("{} nanoseconds after midnight is no time of day", time.0)));
        }
        if time.truncated(precision) != time && self.invalid_results == InvalidResults::Refuse {
            let mut spelled = String::new();
            text::write_time(&mut spelled, time, 9);
            return Err(too_fine(&spelled, Type::Time(precision)));
        }
        Ok(time.truncated(precision).0)
    }
}

fn check_precision(decimals: &Decimal128Array, precision: u8) -> Result<()> {
    // This is quicker than Arrow's check, which only has to tell whether a culprit lies under a NULL.
    let bound = 10_u128.pow(precision.into());
    if decimals.values().iter().any(|value| value.unsigned_abs() >= bound) {
        decimals.validate_decimal_precision(precision)?;
    }
    Ok(())
}

fn too_fine(value: &str, wanted: Type) -> Error {
    Error::data(format!("{value} has more digits than {wanted}; declare more, or {WAY_OUT}"))
}

/// The counts of a timestamp array in its layout.
fn ticks(array: &dyn Array) -> Int64Array {
    if let Some(millis) = array.as_primitive_opt::<TimestampMillisecondType>() {
        millis.reinterpret_cast()
    } else if let Some(micros) = array.as_primitive_opt::<TimestampMicrosecondType>() {
        micros.reinterpret_cast()
    } else {
        array.as_primitive::<TimestampNanosecondType>().reinterpret_cast()
    }
}

fn retype<From: ArrowPrimitiveType, To: ArrowPrimitiveType<Native = From::Native>>(
    array: &PrimitiveArray<From>,
    ty: Type,
) -> ArrayRef {
    Arc::new(array.reinterpret_cast::<To>().with_data_type(layout::arrow_type(ty)))
}

/// The casts are exact, since `wanted` is wider.
fn integers<From: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, wanted: Type) -> ArrayRef {
    let array = array.as_primitive::<From>();
    match wanted {
        Type::SmallInt => Arc::new(array.unary::<_, Int16Type>(|value| value.into() as i16)),
        Type::Int => Arc::new(array.unary::<_, Int32Type>(|value| value.into() as i32)),
        Type::BigInt => Arc::new(array.unary::<_, Int64Type>(Into::into)),
        Type::Float => Arc::new(array.unary::<_, Float32Type>(|value| value.into() as f32)),
        Type::Double => Arc::new(array.unary::<_, Float64Type>(|value| value.into() as f64)),
        _ => rescale(&array.unary(|value| i128::from(value.into())), 0, wanted),
    }
}

fn rescale(array: &Decimal128Array, scale: u8, wanted: Type) -> ArrayRef {
    let factor = 10_i128.pow(wanted.digits().map_or(0, |(_, wider)| wider - scale).into());
    // Only what lies under a NULL can wrap.
    retype::<Decimal128Type, Decimal128Type>(&array.unary(|value| value.wrapping_mul(factor)), wanted)
}
