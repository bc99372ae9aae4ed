//! What the parameters of built-ins take.

use sqlc_runtime::Type;

/// The arguments that one parameter takes.
#[derive(Clone, Copy)]
pub(super) struct Takes {
    /// For messages and the reference.
    pub name: &'static str,
    /// The type that an argument is converted to, if it is taken.
    pub admit: fn(Type) -> Option<Type>,
    /// The type that a bare NULL or a `?` gets.
    pub untyped: Type,
}

macro_rules! takes {
    ($($constant:ident = $name:literal, $untyped:expr, |$ty:ident| $condition:expr => $result:expr;)*) => {$(
        pub(super) const $constant: Takes =
            Takes { name: $name, admit: |$ty| $condition.then_some($result), untyped: $untyped };
    )*};
}

// Lower-case names take a family of types as they are; upper-case names convert to the type that they name.
takes! {
    ANY = "any", Type::Null, |ty| true => ty;
    SCALAR = "scalar", Type::Null, |ty| !ty.is_nested() => ty;
    ARRAY = "array", Type::Null, |ty| matches!(ty, Type::Array(_)) => ty;
    ORDERED_ARRAY = "array without maps", Type::Null, |ty| matches!(ty, Type::Array(_)) && !ty.holds(Type::has_keys) => ty;
    TEXT_ARRAY = "array of strings", Type::Null, |ty| matches!(ty, Type::Array(fields) if fields[0].ty.is_text()) => ty;
    MAP = "map", Type::Null, |ty| matches!(ty, Type::Map(_)) => ty;
    COLLECTION = "array, map or multiset", Type::Null, |ty| matches!(ty, Type::Array(_)) || ty.has_keys() => ty;
    BYTES = "BYTES", Type::BYTES, |ty| ty.is_binary() => ty;
    BOOLEAN = "BOOLEAN", Type::Boolean, |ty| ty == Type::Boolean => ty;
    INTEGER = "integer", Type::Int, |ty| ty.is_integer() => ty;
    EXACT = "integer or decimal", Type::Decimal(38, 18), |ty| ty.is_exact() => ty;
    NUMBER = "number", Type::Double, |ty| ty.is_numeric() => ty;
    INT = "INT", Type::Int, |ty| matches!(ty, Type::TinyInt | Type::SmallInt | Type::Int) => Type::Int;
    BIGINT = "BIGINT", Type::BigInt, |ty| ty.is_integer() => Type::BigInt;
    DOUBLE = "DOUBLE", Type::Double, |ty| ty.is_numeric() => Type::Double;
    DATE = "DATE", Type::Date, |ty| ty == Type::Date => ty;
    TIME = "TIME", Type::Time(0), |ty| matches!(ty, Type::Time(_)) => ty;
    ANY_TIMESTAMP = "timestamp", Type::Timestamp(6), |ty| ty.is_timestamp() => ty;
    DATETIME = "date, time or timestamp", Type::Timestamp(6), |ty| ty.is_datetime() => ty;
    MONTHS = "INTERVAL MONTH", Type::IntervalMonths, |ty| ty == Type::IntervalMonths => ty;
    MILLIS = "INTERVAL SECOND", Type::IntervalMillis, |ty| ty == Type::IntervalMillis => ty;
    INTERVAL = "interval", Type::IntervalMillis, |ty| ty.is_interval() => ty;
    TEXT = "STRING", Type::STRING, |ty| ty.is_text() => ty;
}
