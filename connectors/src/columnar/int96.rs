//! Parquet's old timestamps, which Flink and Spark write by default.
//!
//! The library reads them either as nanoseconds, which wrap outside 1677 to 2262, or in a coarser unit. Columns that
//! hold them are decoded both ways, which together give the exact value.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMillisecondType, TimestampNanosecondType};
use arrow_schema::{DataType, TimeUnit};
use parquet::basic::Type as Physical;
use parquet::schema::types::SchemaDescriptor;
use sqlc_runtime::{Result, Timestamp, Type};

use super::adapt::Adapter;
use super::tree::{children, inner, with_children, with_inner};

/// For each leaf of one of the file's columns, whether it is an INT96.
pub(super) fn leaves(file: &SchemaDescriptor, column: usize) -> impl Iterator<Item = bool> {
    let all = file.columns();
    // The leaves are in the order of their columns.
    let column_of = |leaf: &_| file.get_column_root_idx(all.element_offset(leaf).expect("it is one of them"));
    let [start, end] = [column, column + 1].map(|bound| all.partition_point(|leaf| column_of(leaf) < bound));
    all[start..end].iter().map(|leaf| leaf.physical_type() == Physical::INT96)
}

/// The type with its INT96 [`leaves`] in this unit.
pub(super) fn in_unit(ty: &DataType, unit: TimeUnit, leaves: &mut dyn Iterator<Item = bool>) -> DataType {
    match inner(ty) {
        [] if leaves.next() == Some(true) => DataType::Timestamp(unit, None),
        _ => with_inner(ty, |_, own| in_unit(own, unit, leaves)),
    }
}

/// Replaces the leaves of `nanos` that `millis` has in another unit by their exact values, as `wanted` declares them.
pub(super) fn mend(nanos: &ArrayRef, millis: &ArrayRef, wanted: Type, adapter: &Adapter) -> Result<ArrayRef> {
    if nanos.data_type() == millis.data_type() {
        return Ok(nanos.clone());
    }
    let Some(fields) = wanted.fields() else {
        let nanos = nanos.as_primitive::<TimestampNanosecondType>();
        let millis = millis.as_primitive::<TimestampMillisecondType>();
        let exact = |row| {
            let (millis, nanos) = (millis.value(row), nanos.value(row));
            let rest = nanos.wrapping_sub(millis.wrapping_mul(1_000_000));
            Timestamp::from_ticks(i128::from(millis) * 1_000_000 + i128::from(rest), 9)
        };
        // Flink shifts both kinds of timestamp by the zone when it writes INT96.
        return adapter.timestamps(nanos, exact, true, wanted);
    };
    let (mut mended, coarse) = (children(nanos), children(millis));
    for (index, stored) in inner(nanos.data_type()).iter().enumerate() {
        let declared = match (nanos.data_type(), wanted) {
            (DataType::Map(..), _) => Some(wanted),
            (_, Type::Row(_)) => fields.iter().find(|field| field.name == *stored.name()).map(|field| field.ty),
            _ => Some(fields[index].ty),
        };
        if let Some(declared) = declared {
            mended[index] = mend(&mended[index], &coarse[index], declared, adapter)?;
        }
    }
    with_children(nanos, &mended)
}
