//! Flink's built-in functions and operators.
//!
//! Each is one [`Builtin`] in the file of its family: a name, a line of description, an example that the tests
//! run, and a [`Form`] for each overload. NULL handling, conversions and failures are written once, beneath them.

mod accumulators;
mod aggregates;
mod arithmetic;
mod collections;
mod comparison;
mod conditional;
mod declaration;
mod encodings;
mod intervals;
mod json;
mod math;
mod patterns;
mod resolve;
mod retracting;
mod streams;
mod strings;
mod takes;
mod temporal;
mod windows;

use std::sync::LazyLock;

pub(crate) use aggregates::gather_present;
pub(crate) use collections::{element, field};
pub(crate) use comparison::{comparable_with, compare};
pub(crate) use declaration::Body;
pub use declaration::{Builtin, Family, Form};
pub(crate) use declaration::{Notation, precedence};
pub(crate) use json::embed_built_columns;
pub use retracting::retracting;
use rustc_hash::FxHashMap;
pub(crate) use temporal::interval_between;

/// Every built-in, as the reference lists them.
pub static FAMILIES: &[&Family] = &[
    &comparison::FAMILY,
    &conditional::FAMILY,
    &arithmetic::FAMILY,
    &math::FAMILY,
    &strings::FAMILY,
    &patterns::FAMILY,
    &encodings::FAMILY,
    &temporal::FAMILY,
    &json::FAMILY,
    &collections::FAMILY,
    &aggregates::FAMILY,
    &windows::FAMILY,
    &streams::FAMILY,
];

/// Whether a built-in outranks a catalog's function of its name. In Flink, only those do that `SHOW FUNCTIONS` lists
/// under their SQL names.
pub(crate) fn is_core(name: &str) -> bool {
    const CORE: &str = "ABS ACOS ARRAY_AGG ARRAY_APPEND ARRAY_CONCAT ARRAY_CONTAINS ARRAY_DISTINCT ARRAY_EXCEPT \
        ARRAY_INTERSECT ARRAY_JOIN ARRAY_MAX ARRAY_MIN ARRAY_POSITION ARRAY_PREPEND ARRAY_REMOVE ARRAY_REVERSE \
        ARRAY_SLICE ARRAY_SORT ARRAY_UNION ASCII ASIN ATAN ATAN2 AVG BIN CARDINALITY CEIL CHR COALESCE COLLECT CONCAT \
        CONCAT_WS COS COSH COT COUNT CURRENT_WATERMARK DECODE DEGREES E ELEMENT ENCODE EXP EXTRACT FIRST_VALUE FLOOR \
        GREATEST HEX IFNULL INITCAP INSTR JSON_ARRAY JSON_EXISTS JSON_OBJECT JSON_QUERY JSON_STRING JSON_VALUE \
        LAST_VALUE LEAST LEFT LISTAGG LN LOCALTIME LOCALTIMESTAMP LOCATE LOG LOG10 LOG2 LOWER LPAD LTRIM MAP_ENTRIES \
        MAP_FROM_ARRAYS MAP_KEYS MAP_UNION MAP_VALUES MAX MD5 MIN MOD NOW OVERLAY PI POSITION POWER PROCTIME RADIANS \
        RAND REGEXP REPEAT REPLACE REVERSE RIGHT ROUND ROW RPAD RTRIM SHA1 SHA2 SHA224 SHA256 SHA384 SHA512 SIGN SIN \
        SINH SOURCE_WATERMARK SPLIT SQRT SUBSTR SUBSTRING SUM TAN TANH TIMESTAMPDIFF TRIM TRUNCATE TYPEOF UPPER UUID";
    CORE.split(' ').any(|core| core == name) && (find(name).is_some() || is_missing(name))
}

/// Flink's built-ins that sqlc lacks, so that calling one isn't taken for a slip of the pen.
pub static MISSING: &[&str] = &["$SUM0", "SOURCE_WATERMARK"];

pub(crate) fn is_missing(name: &str) -> bool {
    MISSING.iter().any(|own| own.eq_ignore_ascii_case(name))
}

/// Flink's name for a function that other databases have under this upper-case name.
pub(crate) fn known_as(name: &str) -> Option<&'static str> {
    Some(match name {
        "LENGTH" | "LEN" => "CHAR_LENGTH",
        "NVL" | "ISNULL" => "IFNULL",
        "SIZE" | "ARRAY_LENGTH" | "ARRAY_SIZE" => "CARDINALITY",
        "COLLECT_LIST" => "ARRAY_AGG",
        "STRING_AGG" | "GROUP_CONCAT" => "LISTAGG",
        "DATEDIFF" | "DATE_DIFF" => "TIMESTAMPDIFF",
        "DATEADD" | "DATE_ADD" => "TIMESTAMPADD",
        "GET_JSON_OBJECT" | "JSON_EXTRACT" => "JSON_VALUE",
        "REGEXP_LIKE" | "RLIKE" => "REGEXP",
        "SPLIT_PART" => "SPLIT_INDEX",
        "STRFTIME" | "TO_CHAR" => "DATE_FORMAT",
        "UCASE" => "UPPER",
        "LCASE" => "LOWER",
        "POW" => "POWER",
        _ => return None,
    })
}

static BY_NAME: LazyLock<FxHashMap<&str, &Builtin>> = LazyLock::new(|| {
    let builtins = FAMILIES.iter().flat_map(|family| family.builtins);
    builtins.flat_map(|builtin| builtin.names().map(move |name| (name, builtin))).collect()
});

/// The built-in or operator with this upper-case name.
pub fn find(name: &str) -> Option<&'static Builtin> {
    BY_NAME.get(name).copied()
}

/// Whether a built-in takes its arguments from many rows.
pub(crate) fn is_aggregate(builtin: &Builtin) -> bool {
    aggregates::FAMILY.builtins.as_ptr_range().contains(&std::ptr::from_ref(builtin))
}

/// The names that a call can have, in no order.
pub(crate) fn function_names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().copied().filter(|name| name.starts_with(char::is_alphabetic) && !name.contains(' '))
}
