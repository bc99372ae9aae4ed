//! Flink's rules for which types mix, convert and result.

pub(crate) mod decimal;

use sqlc_runtime::{Column, Result, Type};

/// The type, unless it nests too deep or has too many fields.
pub fn within_limits(ty: Type) -> Result<Type> {
    ty.fields().map_or(Ok(()), |fields| fields.check()).map(|()| ty)
}

/// The narrowest type that both convert to, as for the arms of a `CASE`.
pub fn common_type(a: Type, b: Type) -> Option<Type> {
    use Type::*;
    let longer = || a.length().max(b.length());
    let finer = || a.second_digits().max(b.second_digits());
    Some(match (a, b) {
        _ if a == b => a,
        (Null, other) | (other, Null) => other,
        _ if a.is_nested() => {
            let common = |(a, b): (&Column, &Column)| {
                Some(Column::new(&a.name, common_type(a.ty, b.ty)?, a.nullable || b.nullable))
            };
            a.with_fields(a.paired_with(b)?.map(common).collect::<Option<_>>()?)
        }
        _ if a.is_integer() && b.is_integer() => std::cmp::max_by_key(a, b, |ty| ty.integer_bits()),
        _ if a.is_exact() && b.is_exact() => decimal::covering(a.digits()?, b.digits()?),
        (Float, other) | (other, Float) if other.is_integer() => Float,
        _ if a.is_numeric() && b.is_numeric() => Double,
        _ if a.is_text() && b.is_text() => Varchar(longer()?),
        _ if a.is_binary() && b.is_binary() => Varbinary(longer()?),
        (Time(_), Time(_)) => Time(finer()?),
        (Timestamp(_), Timestamp(_) | TimestampLtz(_)) => Timestamp(finer()?),
        (TimestampLtz(_), Timestamp(_) | TimestampLtz(_)) => TimestampLtz(finer()?),
        _ => return None,
    })
}

/// Whether `CAST` converts between the two.
pub(crate) fn is_castable(from: Type, to: Type) -> bool {
    use Type::*;
    match (from, to) {
        // Only its class could print or convert a RAW value.
        _ if from.is_raw() || to.is_raw() => from == to || from == Null,
        (_, Char(_) | Varchar(_)) => !from.holds(Type::is_raw),
        (Null, _) => true,
        _ if from.is_nested() || to.is_nested() => {
            from.paired_with(to).is_some_and(|mut pairs| pairs.all(|(from, to)| is_castable(from.ty, to.ty)))
        }
        (Char(_) | Varchar(_), _) => !to.is_interval(),
        (Binary(_) | Varbinary(_), _) => to.is_binary(),
        (Date, Time(_)) | (Time(_), Date) => false,
        (Date | Time(_) | Timestamp(_) | TimestampLtz(_), _) => to.is_datetime(),
        (IntervalMonths | IntervalMillis, _) => to == from || matches!(to, Int | BigInt),
        (Int | BigInt, IntervalMonths | IntervalMillis) => true,
        _ => to.is_numeric() || to == Boolean,
    }
}

/// How far-fetched it is to pass a `from` to a parameter or column of type `to`; none if that takes a `CAST`.
pub fn assignment_cost(from: Type, to: Type) -> Option<u32> {
    use Type::*;
    let holds_all = common_type(to, from) == Some(to);
    Some(match (from, to) {
        _ if from == to => 0,
        (Null, _) => 1,
        _ if from.is_nested() => {
            let cost = |(from, to): (&Column, &Column)| {
                Some(assignment_cost(from.ty, to.ty)? + if from.nullable && !to.nullable { 8 } else { 0 })
            };
            from.paired_with(to)?.map(cost).sum::<Option<u32>>()?
        }
        _ if from.is_integer() && to.is_integer() => {
            to.integer_bits()?.ilog2().checked_sub(from.integer_bits()?.ilog2())?
        }
        (Char(_) | Varchar(_), Varchar(_))
        | (Binary(_) | Varbinary(_), Varbinary(_))
        | (Decimal(..), Decimal(..))
        | (Time(_), Time(_))
        | (Timestamp(_), Timestamp(_))
        | (TimestampLtz(_), TimestampLtz(_)) => {
            if holds_all {
                0
            } else {
                8
            }
        }
        (Char(_), Char(_)) | (Binary(_), Binary(_)) => 8,
        (_, Decimal(..)) if from.is_integer() => {
            if holds_all {
                4
            } else {
                8
            }
        }
        (Float, Double) => 1,
        (_, Double) if from.is_exact() => 5,
        (_, Float) if from.is_exact() => 6,
        (Float | Double, Decimal(..)) => 16,
        (Timestamp(_), TimestampLtz(_) | Date | Time(_)) | (TimestampLtz(_), Timestamp(_)) => 16,
        _ => return None,
    })
}
