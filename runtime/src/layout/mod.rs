//! How SQL types lie in Arrow arrays.
//!
//! Each type has one layout that machine code reads and writes. Producers' other layouts are converted to it here.

mod values;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BinaryArray, PrimitiveArray, StringArray, new_null_array};
use arrow_schema::{DataType, Field, IntervalUnit, Schema, SchemaRef, TimeUnit};

pub use values::{array_of, has_layout, value_at};

use crate::nested;
use crate::{Column, Error, Result, Timestamp, Type};

const NANOS_PER_DAY: i64 = 86_400_000_000_000;

/// Expands to `$then!(ArrowType)` for the fixed-width layout `$data_type`, and to `$otherwise` for any other.
macro_rules! with_fixed_width_type {
    ($data_type:expr, $then:ident, $otherwise:expr) => {
        match $data_type {
            DataType::Int8 => $then!(Int8Type),
            DataType::Int16 => $then!(Int16Type),
            DataType::Int32 => $then!(Int32Type),
            DataType::Int64 => $then!(Int64Type),
            DataType::Float32 => $then!(Float32Type),
            DataType::Float64 => $then!(Float64Type),
            DataType::Decimal128(..) => $then!(Decimal128Type),
            DataType::Date32 => $then!(Date32Type),
            DataType::Time64(_) => $then!(Time64NanosecondType),
            DataType::Timestamp(TimeUnit::Millisecond, _) => $then!(TimestampMillisecondType),
            DataType::Timestamp(TimeUnit::Microsecond, _) => $then!(TimestampMicrosecondType),
            DataType::Timestamp(..) => $then!(TimestampNanosecondType),
            DataType::Interval(_) => $then!(IntervalYearMonthType),
            DataType::Duration(_) => $then!(DurationMillisecondType),
            _ => $otherwise,
        }
    };
}
pub(crate) use with_fixed_width_type;

/// The layout of a type.
pub fn arrow_type(ty: Type) -> DataType {
    let unit = |precision| match Timestamp::ticks_per_milli(precision) {
        1 => TimeUnit::Millisecond,
        1_000 => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    };
    match ty {
        Type::Null => DataType::Null,
        Type::Boolean => DataType::Boolean,
        Type::TinyInt => DataType::Int8,
        Type::SmallInt => DataType::Int16,
        Type::Int => DataType::Int32,
        Type::BigInt => DataType::Int64,
        Type::Float => DataType::Float32,
        Type::Double => DataType::Float64,
        Type::Decimal(precision, scale) => DataType::Decimal128(precision, scale as i8),
        Type::Char(_) | Type::Varchar(_) => DataType::Utf8,
        Type::Binary(_) | Type::Varbinary(_) => DataType::Binary,
        Type::Date => DataType::Date32,
        Type::Time(_) => DataType::Time64(TimeUnit::Nanosecond),
        Type::Timestamp(precision) => DataType::Timestamp(unit(precision), None),
        Type::TimestampLtz(precision) => DataType::Timestamp(unit(precision), Some("UTC".into())),
        Type::IntervalMonths => DataType::Interval(IntervalUnit::YearMonth),
        Type::IntervalMillis => DataType::Duration(TimeUnit::Millisecond),
        Type::Array(fields) | Type::Map(fields) | Type::Multiset(fields) | Type::Row(fields) => {
            nested::arrow_type(ty, fields)
        }
    }
}

/// The schema of batches that hold these columns.
pub fn schema(columns: &[Column]) -> SchemaRef {
    let fields = columns.iter().map(|column| Field::new(&column.name, arrow_type(column.ty), column.nullable));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// The SQL type that holds every value of an Arrow type, if there is one.
pub fn sql_type(arrow: &DataType) -> Option<Type> {
    let digits = |unit: &TimeUnit| 9 - nanos_per(unit).ilog10() as u8;
    Some(match arrow {
        DataType::Null => Type::Null,
        DataType::Boolean => Type::Boolean,
        DataType::Int8 => Type::TinyInt,
        DataType::Int16 | DataType::UInt8 => Type::SmallInt,
        DataType::Int32 | DataType::UInt16 => Type::Int,
        DataType::Int64 | DataType::UInt32 => Type::BigInt,
        DataType::UInt64 => Type::Decimal(20, 0),
        DataType::Float16 | DataType::Float32 => Type::Float,
        DataType::Float64 => Type::Double,
        &(DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale)
        | DataType::Decimal256(precision, scale))
            if (1..=Type::MAX_PRECISION).contains(&precision) && (0..=precision as i8).contains(&scale) =>
        {
            Type::Decimal(precision, scale as u8)
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Type::STRING,
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Type::BYTES,
        DataType::FixedSizeBinary(length) => Type::Binary(u32::try_from(*length).ok()?),
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Time32(unit) | DataType::Time64(unit) => Type::Time(digits(unit)),
        DataType::Timestamp(unit, None) => Type::Timestamp(digits(unit)),
        DataType::Timestamp(unit, Some(_)) => Type::TimestampLtz(digits(unit)),
        DataType::Interval(IntervalUnit::YearMonth) => Type::IntervalMonths,
        DataType::Duration(_) => Type::IntervalMillis,
        DataType::Dictionary(_, values) => sql_type(values)?,
        other => return nested::sql_type(other),
    })
}

/// The columns of a producer's schema.
pub fn columns(schema: &Schema) -> Result<Vec<Column>> {
    let column = |field: &Arc<Field>| match sql_type(field.data_type()) {
        Some(ty) => Ok(Column::new(field.name(), ty, field.is_nullable() || ty == Type::Null)),
        None => Err(Error::data(format!(
            "column '{}' has the Arrow type {}, which sqlc can't read",
            field.name(),
            field.data_type()
        ))),
    };
    schema.fields().iter().map(column).collect()
}

/// Whether [`conform`] takes arrays of this Arrow type for `ty`.
pub fn accepts(arrow: &DataType, ty: Type) -> bool {
    match (sql_type(arrow), ty) {
        (None, _) => false,
        (Some(Type::Null), _)
        | (Some(Type::Time(_)), Type::Time(_))
        | (Some(Type::Timestamp(_)), Type::Timestamp(_))
        | (Some(Type::TimestampLtz(_)), Type::TimestampLtz(_)) => true,
        _ if let Some(fields) = ty.fields() => nested::accepts(arrow, ty, fields),
        (Some(found), _) => found == ty || found.is_text() && ty.is_text() || found.is_binary() && ty.is_binary(),
    }
}

/// The same values in the layout of `ty`. An array that has it already is shared, not copied.
///
/// Fails if the array holds another type, or a value that `ty` can't hold exactly.
pub fn conform(array: &ArrayRef, ty: Type) -> Result<ArrayRef> {
    let (found, wanted) = (array.data_type(), arrow_type(ty));
    if *found == wanted {
        return Ok(array.clone());
    }
    if !accepts(found, ty) {
        return Err(Error::data(format!("expected {ty}, but found the Arrow type {found}")));
    }
    Ok(match found {
        DataType::Null => new_null_array(&wanted, array.len()),
        DataType::Dictionary(..) => conform(&crate::gather::decode(array)?, ty)?,
        _ if let Some(fields) = ty.fields() => nested::conform(array, ty, fields)?,
        DataType::UInt8 => convert::<UInt8Type, Int16Type>(array, ty, |v| Some(v.into()))?,
        DataType::UInt16 => convert::<UInt16Type, Int32Type>(array, ty, |v| Some(v.into()))?,
        DataType::UInt32 => convert::<UInt32Type, Int64Type>(array, ty, |v| Some(v.into()))?,
        DataType::UInt64 => convert::<UInt64Type, Decimal128Type>(array, ty, |v| Some(v.into()))?,
        DataType::Float16 => convert::<Float16Type, Float32Type>(array, ty, |v| Some(v.into()))?,
        DataType::Decimal32(..) => convert::<Decimal32Type, Decimal128Type>(array, ty, |v| Some(v.into()))?,
        DataType::Decimal64(..) => convert::<Decimal64Type, Decimal128Type>(array, ty, |v| Some(v.into()))?,
        DataType::Decimal256(..) => convert::<Decimal256Type, Decimal128Type>(array, ty, |v| v.to_i128())?,
        DataType::LargeUtf8 => Arc::new(gather::<_, StringArray>(array.as_string::<i64>().iter())?),
        DataType::Utf8View => Arc::new(gather::<_, StringArray>(array.as_string_view().iter())?),
        DataType::LargeBinary => Arc::new(gather::<_, BinaryArray>(array.as_binary::<i64>().iter())?),
        DataType::BinaryView => Arc::new(gather::<_, BinaryArray>(array.as_binary_view().iter())?),
        DataType::FixedSizeBinary(_) => Arc::new(gather::<_, BinaryArray>(array.as_fixed_size_binary().iter())?),
        DataType::Date64 => {
            convert::<Date64Type, Date32Type>(array, ty, |millis| millis.div_euclid(86_400_000).try_into().ok())?
        }
        DataType::Time32(TimeUnit::Second) => time::<Time32SecondType>(array, ty, 1_000_000_000)?,
        DataType::Time32(_) => time::<Time32MillisecondType>(array, ty, 1_000_000)?,
        DataType::Time64(_) => time::<Time64MicrosecondType>(array, ty, 1_000)?,
        DataType::Timestamp(TimeUnit::Second, _) => timestamp::<TimestampSecondType>(array, ty)?,
        DataType::Timestamp(TimeUnit::Millisecond, _) => timestamp::<TimestampMillisecondType>(array, ty)?,
        DataType::Timestamp(TimeUnit::Microsecond, _) => timestamp::<TimestampMicrosecondType>(array, ty)?,
        DataType::Timestamp(TimeUnit::Nanosecond, _) => timestamp::<TimestampNanosecondType>(array, ty)?,
        DataType::Duration(TimeUnit::Second) => duration::<DurationSecondType>(array, 1_000_000_000)?,
        DataType::Duration(TimeUnit::Microsecond) => duration::<DurationMicrosecondType>(array, 1_000)?,
        DataType::Duration(_) => duration::<DurationNanosecondType>(array, 1)?,
        other => return Err(Error::internal(format!("no conversion from {other} to {wanted}"))),
    })
}

fn nanos_per(unit: &TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// Converts the values that aren't NULL; what lies under a NULL may be anything.
fn convert<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    array: &dyn Array,
    ty: Type,
    exactly: impl Fn(From::Native) -> Option<To::Native>,
) -> Result<ArrayRef> {
    let misfit = |value| Error::data(format!("{ty} can't hold the {} value {value:?} exactly", array.data_type()));
    let converted: PrimitiveArray<To> =
        array.as_primitive::<From>().try_unary(|v| exactly(v).ok_or_else(|| misfit(v)))?;
    Ok(Arc::new(converted.with_data_type(arrow_type(ty))))
}

fn gather<V: AsRef<[u8]>, A: FromIterator<Option<V>>>(values: impl Iterator<Item = Option<V>> + Clone) -> Result<A> {
    let bytes: usize = values.clone().flatten().map(|value| value.as_ref().len()).sum();
    if bytes > Type::MAX_LENGTH as usize {
        return Err(Error::data("one batch holds more than 2 GiB of text; lower 'sqlc.batch-size'"));
    }
    Ok(values.collect())
}

fn change_unit(count: i64, from_nanos: i64, to_nanos: i64) -> Option<i64> {
    if from_nanos >= to_nanos {
        count.checked_mul(from_nanos / to_nanos)
    } else {
        (count % (to_nanos / from_nanos) == 0).then(|| count / (to_nanos / from_nanos))
    }
}

fn time<From: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, ty: Type, nanos: i64) -> Result<ArrayRef> {
    let within_day =
        |count: From::Native| change_unit(count.into(), nanos, 1).filter(|t| (0..NANOS_PER_DAY).contains(t));
    convert::<From, Time64NanosecondType>(array, ty, within_day)
}

fn timestamp<From: ArrowTimestampType>(array: &dyn Array, ty: Type) -> Result<ArrayRef> {
    let per_milli = Timestamp::ticks_per_milli(ty.second_digits().unwrap_or(9));
    let ticks = |count| change_unit(count, nanos_per(&From::UNIT), 1_000_000 / per_milli);
    match per_milli {
        1 => convert::<From, TimestampMillisecondType>(array, ty, ticks),
        1_000 => convert::<From, TimestampMicrosecondType>(array, ty, ticks),
        _ => convert::<From, TimestampNanosecondType>(array, ty, ticks),
    }
}

fn duration<From: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, nanos: i64) -> Result<ArrayRef> {
    convert::<From, DurationMillisecondType>(array, Type::IntervalMillis, |count| change_unit(count, nanos, 1_000_000))
}
