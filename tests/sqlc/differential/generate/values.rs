//! Types and their values: mostly small ones, so that rows meet in joins and groups, with NULLs and edges among them.

use Kind::*;
use fastrand::Rng;

use super::{Dialect, pick};

/// The types that can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// INT, or a narrower integer.
    Int,
    Long,
    Decimal,
    Float,
    Double,
    Bool,
    Text,
    Bytes,
    Date,
    Time,
    Stamp,
    Instant,
    Ints,
    Texts,
    Row,
    Rows,
    Map,
}

impl Kind {
    pub const ALL: [Self; 17] =
        [Int, Long, Decimal, Float, Double, Bool, Text, Bytes, Date, Time, Stamp, Instant, Ints, Texts, Row, Rows, Map];

    /// The kinds that a hole in a template stands for.
    pub fn named(name: &str) -> Option<&'static [Self]> {
        let all: &'static [Self] = &Self::ALL;
        Some(match name {
            "whole" => &all[..2],
            "exact" => &all[..3],
            "number" => &all[..5],
            "scalar" => &all[..12],
            // Equal maps may be spelled differently, so which of them stands for a group is open.
            "key" => &all[..16],
            "any" => all,
            _ => std::slice::from_ref(all.iter().find(|kind| format!("{kind:?}").to_lowercase() == name)?),
        })
    }

    pub fn is(self, name: &str) -> bool {
        Self::named(name).is_some_and(|kinds| kinds.contains(&self))
    }
}

const ROW: &str = "ROW<s STRING, n INT>";

/// `id` numbers the rows. Neither it, nor `k`, nor the windows' time `rt` is ever NULL.
pub const COLUMNS: [(&str, &str, Kind); 28] = [
    ("id", "INT", Int),
    ("y", "TINYINT", Int),
    ("h", "SMALLINT", Int),
    ("i", "INT", Int),
    ("j", "INT", Int),
    ("k", "INT", Int),
    ("l", "BIGINT", Long),
    ("m", "DECIMAL(12, 2)", Decimal),
    ("w", "DECIMAL(38, 10)", Decimal),
    ("f", "FLOAT", Float),
    ("d", "DOUBLE", Double),
    ("e", "DOUBLE", Double),
    ("p", "BOOLEAN", Bool),
    ("q", "BOOLEAN", Bool),
    ("s", "STRING", Text),
    ("z", "STRING", Text),
    ("c", "VARCHAR(3)", Text),
    ("b", "BYTES", Bytes),
    ("dt", "DATE", Date),
    ("tm", "TIME(0)", Time),
    ("ts", "TIMESTAMP(3)", Stamp),
    ("rt", "TIMESTAMP(3)", Stamp),
    ("lz", "TIMESTAMP_LTZ(3)", Instant),
    ("a", "ARRAY<INT>", Ints),
    ("ws", "ARRAY<STRING>", Texts),
    ("r", ROW, Row),
    ("rs", "ARRAY<ROW<s STRING, n INT>>", Rows),
    ("mp", "MAP<STRING, INT>", Map),
];

/// A type's edge values. One after a `!` isn't for Flink; docs/flink.md lists what it gets wrong with those.
fn edges(ty: &str) -> &'static [&'static str] {
    match ty {
        "TINYINT" => &["-128", "127"],
        "SMALLINT" => &["-32768", "32767", "128"],
        "INT" => &["-2147483648", "2147483647", "46341", "16777217"],
        "BIGINT" => &["-9223372036854775808", "9223372036854775807", "2147483648", "9007199254740993"],
        "DECIMAL(12, 2)" => &["9999999999.99", "-9999999999.99", "0.01", "-0.50"],
        "DECIMAL(38, 10)" => &["!9999999999999999999999999999.9999999999", "-0.0000000001", "-922337203.6854775808"],
        "FLOAT" | "DOUBLE" => {
            &["!NaN", "!Infinity", "!-Infinity", "!-0.0", "0.1", "!3.4E38", "!1E-45", "2147483648", "-2147483648.5"]
        }
        "DATE" => &["1970-01-01", "!1969-12-31", "!0001-01-01", "!9999-12-31", "2000-02-29"],
        "TIME(0)" => &["00:00:00", "23:59:59"],
        "TIMESTAMP(3)" | "TIMESTAMP_LTZ(3)" => &[
            "2023-12-31 23:59:59.999",
            "2038-01-19 03:14:08",
            "!1970-01-01 00:00:00",
            "!1969-12-31 23:59:59.5",
            "!9999-12-31 23:59:59.999",
        ],
        _ => {
            &["", " ", "!😀", "!a😀b", "数据", "Éß", "a%_", "it''s", "null", "longer than a view holds inline, by far"]
        }
    }
}

const WORDS: [&str; 12] =
    ["a", "b", "ab", "A", "a ", "1", "-2", "a,b", "a=1&b", "2024-02-29", "[1, 2]", r#"{"a": 1, "b": ["x"]}"#];

fn text(rng: &mut Rng, ty: &str, dialect: Dialect) -> String {
    let is_whole = ty.ends_with("INT");
    match (rng.u8(..9), ty) {
        (_, "BOOLEAN") => rng.bool().to_string(),
        (0, _) => {
            let fits = |edge: &&&str| dialect == Dialect::Sqlc || !edge.starts_with('!');
            pick(rng, &edges(ty).iter().filter(fits).collect::<Vec<_>>()).trim_start_matches('!').into()
        }
        (draw, "STRING" | "VARCHAR(3)" | "BYTES") => pick(rng, &WORDS[..if draw < 5 { 3 } else { 12 }]).into(),
        (_, "DATE") => pick(rng, &["2024-01-31", "2024-02-29", "2024-03-01", "2023-12-31"]).into(),
        (_, "TIME(0)") => pick(rng, &["01:02:03", "12:00:00", "12:30:00"]).into(),
        _ if ty.starts_with("TIMESTAMP") => moment(rng),
        (1..4, _) if !is_whole => (f64::from(rng.i8(..)) / 4.0).to_string(),
        (1..3, _) => rng.i8(..).to_string(),
        _ => rng.i8(-3..5).to_string(),
    }
}

/// A time within a few windows of the others.
fn moment(rng: &mut Rng) -> String {
    format!("2024-02-29 00:00:{:02}{}", rng.u8(..12) * 5, pick(rng, &["", "", ".001", ".999"]))
}

fn literal(rng: &mut Rng, ty: &str, may_be_null: bool, dialect: Dialect) -> String {
    if may_be_null && rng.u8(..7) == 0 {
        return format!("CAST(NULL AS {ty})");
    }
    let value = if let Some(element) = ty.strip_prefix("ARRAY<").and_then(|rest| rest.strip_suffix('>')) {
        let count = rng.usize(usize::from(!may_be_null)..4);
        let elements: Vec<_> = (0..count.max(1)).map(|_| literal(rng, element, true, dialect)).collect();
        let array = format!("ARRAY[{}]", elements.join(", "));
        // No literal is empty.
        if count == 0 { format!("ARRAY_EXCEPT({array}, {array})") } else { array }
    } else if ty == ROW {
        format!("ROW({}, {})", literal(rng, "STRING", true, dialect), literal(rng, "INT", true, dialect))
    } else if ty.starts_with("MAP") {
        let keys = pick(rng, &[&["a"][..], &["a", "b"], &["b", "ab", "a"]]);
        let entries: Vec<_> =
            keys.iter().map(|key| format!("'{key}', {}", literal(rng, "INT", true, dialect))).collect();
        format!("MAP[{}]", entries.join(", "))
    } else {
        format!("'{}'", text(rng, ty, dialect))
    };
    format!("CAST({value} AS {ty})")
}

/// The cells of a table's row, as expressions.
pub fn row(rng: &mut Rng, id: usize, dialect: Dialect) -> [String; COLUMNS.len()] {
    COLUMNS.map(|(name, ty, _)| match name {
        "id" => id.to_string(),
        "rt" => format!("CAST('{}' AS {ty})", moment(rng)),
        _ => literal(rng, ty, name != "k", dialect),
    })
}

pub fn constant(rng: &mut Rng, kind: Kind, dialect: Dialect) -> String {
    // Bare literals have types that no column has, such as CHAR(2) and DECIMAL(2, 1).
    match (kind, rng.u8(..4) > 0) {
        (Int, true) => rng.i8(-2..6).to_string(),
        (Decimal, true) => pick(rng, &["0.5", "2.00", "-1.25", "10.0"]).into(),
        (Double, true) => pick(rng, &["0.5E0", "2E0", "-1.25E0"]).into(),
        (Text, true) => format!("'{}'", text(rng, "STRING", dialect)),
        _ => {
            let types: Vec<_> = COLUMNS.iter().filter(|column| column.2 == kind).map(|column| column.1).collect();
            let ty = pick(rng, &types);
            literal(rng, ty, dialect == Dialect::Sqlc, dialect)
        }
    }
}
