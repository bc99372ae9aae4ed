//! Single values out of arrays, and into them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray, new_null_array,
};
use arrow_schema::{DataType, TimeUnit};

use super::{arrow_type, with_fixed_width_type};
use crate::abi::{Bytes, Repr, Slot};
use crate::nested;
use crate::{Date, Decimal, Instant, IntervalMillis, IntervalMonths, Time, Timestamp, Type, Value};

/// One value of an array that has the layout of `ty`.
pub fn value_at(array: &dyn Array, ty: Type, row: usize) -> Value {
    let timestamp = |precision| {
        let ticks = match Timestamp::ticks_per_milli(precision) {
            1 => array.as_primitive::<TimestampMillisecondType>().value(row),
            1_000 => array.as_primitive::<TimestampMicrosecondType>().value(row),
            _ => array.as_primitive::<TimestampNanosecondType>().value(row),
        };
        Timestamp::from_ticks(ticks.into(), precision)
    };
    match ty {
        Type::Null => Value::Null,
        _ if array.is_null(row) => Value::Null,
        Type::Boolean => array.as_boolean().value(row).into(),
        Type::TinyInt => array.as_primitive::<Int8Type>().value(row).into(),
        Type::SmallInt => array.as_primitive::<Int16Type>().value(row).into(),
        Type::Int => array.as_primitive::<Int32Type>().value(row).into(),
        Type::BigInt => array.as_primitive::<Int64Type>().value(row).into(),
        Type::Float => array.as_primitive::<Float32Type>().value(row).into(),
        Type::Double => array.as_primitive::<Float64Type>().value(row).into(),
        Type::Decimal(_, scale) => {
            Decimal { unscaled: array.as_primitive::<Decimal128Type>().value(row), scale }.into()
        }
        Type::Char(_) | Type::Varchar(_) => array.as_string::<i32>().value(row).into(),
        Type::Binary(_) | Type::Varbinary(_) => array.as_binary::<i32>().value(row).into(),
        Type::Date => Date(array.as_primitive::<Date32Type>().value(row)).into(),
        Type::Time(_) => Time(array.as_primitive::<Time64NanosecondType>().value(row)).into(),
        Type::Timestamp(precision) => timestamp(precision).into(),
        Type::TimestampLtz(precision) => Instant(timestamp(precision)).into(),
        Type::IntervalMonths => IntervalMonths(array.as_primitive::<IntervalYearMonthType>().value(row)).into(),
        Type::IntervalMillis => IntervalMillis(array.as_primitive::<DurationMillisecondType>().value(row)).into(),
        Type::Array(fields) => {
            let elements = array.as_list::<i32>().value(row);
            Value::Array((0..elements.len()).map(|at| value_at(&elements, fields[0].ty, at)).collect())
        }
        Type::Map(fields) | Type::Multiset(fields) => {
            let entries = array.as_map().value(row);
            Value::Map(
                (0..entries.len())
                    .map(|at| [0, 1].map(|side| value_at(entries.column(side), fields[side].ty, at)).into())
                    .collect(),
            )
        }
        Type::Row(fields) => Value::Row(
            array.as_struct().columns().iter().zip(&*fields).map(|(own, field)| value_at(own, field.ty, row)).collect(),
        ),
    }
}

/// An array of values that have the type `ty` and pass [`has_layout`].
pub fn array_of<'a>(values: impl Iterator<Item = &'a Value>, ty: Type) -> ArrayRef {
    if ty.is_nested() {
        let packed: Vec<_> = values.map(|value| nested::pack_value(value, ty)).collect();
        return nested::unpack(&packed.iter().map(Option::as_deref).collect::<Vec<_>>(), ty)
            .expect("the values have a layout");
    }
    let slots = |value: &Value| Slot::from_value(value, ty, |_| Bytes::EMPTY);
    macro_rules! primitive {
        ($arrow:ty) => {{
            type Native = <$arrow as ArrowPrimitiveType>::Native;
            let native = |slot: Slot| {
                let bytes = slot.integer(Repr::of(ty)).to_le_bytes();
                Native::from_le_bytes(*bytes.first_chunk().expect("no value is wider than 128 bits"))
            };
            let cells = values.map(|value| Some(slots(value)).filter(|slot| slot.valid).map(native));
            Arc::new(cells.collect::<PrimitiveArray<$arrow>>().with_data_type(arrow_type(ty)))
        }};
    }
    match arrow_type(ty) {
        DataType::Boolean => {
            Arc::new(values.map(|v| if let Value::Boolean(v) = v { Some(*v) } else { None }).collect::<BooleanArray>())
        }
        DataType::Utf8 => {
            Arc::new(values.map(|v| if let Value::String(v) = v { Some(&**v) } else { None }).collect::<StringArray>())
        }
        DataType::Binary => {
            Arc::new(values.map(|v| if let Value::Bytes(v) = v { Some(&**v) } else { None }).collect::<BinaryArray>())
        }
        other => with_fixed_width_type!(other, primitive, new_null_array(&other, values.count())),
    }
}

/// Whether an array can hold the value. Nanoseconds in 64 bits only reach from 1677 to 2262, and no key is NULL.
pub fn has_layout(value: &Value, ty: Type) -> bool {
    match value {
        Value::Timestamp(time) | Value::Instant(Instant(time)) => {
            i64::try_from(time.to_ticks(ty.second_digits().unwrap_or(9))).is_ok()
        }
        Value::Map(entries) if entries.iter().any(|(key, _)| *key == Value::Null) => false,
        _ => value
            .parts()
            .zip(ty.fields().iter().flat_map(|fields| fields.as_slice()).cycle())
            .all(|(part, field)| has_layout(part, field.ty)),
    }
}
