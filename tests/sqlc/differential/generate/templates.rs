//! The forms of expressions, by the kind that they give.
//!
//! | in a template | becomes |
//! |---|---|
//! | `{int}`, `{number}` | an expression of that [kind or family](Kind::named) |
//! | `{#int}` | a constant |
//! | `{same}` | an expression of the template's own kind |
//! | `{x}` | an expression of one scalar kind, the same throughout the template |
//! | `{~}` | a comparison |
//! | `{a\|b}` | one of the two |
//!
//! A template or an alternative that starts with `!` isn't for Flink. The functions in lower case are the UDFs.

use super::Kind;

/// For every kind.
pub const CHOICES: &[&str] = &[
    "(CASE WHEN {bool} THEN {same} END)",
    "(CASE WHEN {bool} THEN {same} ELSE {same} END)",
    "(CASE WHEN {bool} THEN {same} WHEN {bool} THEN {#same} ELSE {same} END)",
    "(CASE {x} WHEN {#x} THEN {same} WHEN {x} THEN {#same} END)",
    "COALESCE({same}, {same})",
];

/// For every scalar kind.
pub const SCALAR_CHOICES: &[&str] =
    &["NULLIF({same}, {same})", "!IF({bool}, {same}, {same})", "!IFNULL({same}, {same})"];

const INT: &[&str] = &[
    "({int} {+|-|*} {int})",
    "({int} {+|-} {int})",
    "({int} * {#int} + {#int})",
    "({int} / {!{int}|NULLIF({int}, 0)|3})",
    "(- {int})",
    "MOD({whole}, {!{int}|3|-2})",
    "{ABS|SIGN}({int})",
    "{GREATEST|LEAST}({int}, {int})",
    "{CAST|TRY_CAST}({number} AS INT)",
    "{CAST|TRY_CAST}({{exact}|!{number}} AS {SMALLINT|TINYINT})",
    "CAST({bool} AS INT)",
    "{!CAST|TRY_CAST}({text} AS INT)",
    "{CHAR_LENGTH|ASCII}({text})",
    "POSITION({text} IN {text})",
    "JSON_VALUE({text}, '{$.a|lax $[0]}' RETURNING INT)",
    "TIMESTAMPDIFF({DAY|HOUR|MONTH}, {stamp}, {stamp})",
    "CARDINALITY({{ints}|{texts}|{map}|{rows}})",
    "{ints}[{1|2|!{int} + 0}]",
    "ARRAY_{MAX|MIN}({ints})",
    "ARRAY_POSITION({ints}, CAST({int} AS INT))",
    "{map}[{'a'|'b'|{text}}]",
    "{row}.n",
    "{next_int|zero_if_null}({int})",
    "hundredth({!{int}|NULLIF({int}, 0)})",
    "edit_distance({text}, {text})",
];

const LONG: &[&str] = &[
    "({long} {+|-|*} {whole})",
    "({whole} {+|-} {long})",
    "({long} / {!{whole}|NULLIF({whole}, 0)|3})",
    "(- {long})",
    "ABS({long})",
    "{GREATEST|LEAST}({long}, {whole})",
    "{CAST|TRY_CAST}({number} AS BIGINT)",
    "EXTRACT({YEAR|MONTH|DAY|DOY|QUARTER|WEEK} FROM {{date}|{stamp}})",
    "{HOUR|MINUTE|SECOND}({{time}|{stamp}|{instant}})",
    "gcd(COALESCE({long}, 6), COALESCE({whole}, 4))",
    "fnv({text})",
];

const DECIMAL: &[&str] = &[
    "({decimal} {+|-|*} {exact})",
    "({exact} {+|-|*} {decimal})",
    "({decimal} / {!{exact}|NULLIF({exact}, 0)|3})",
    "MOD({decimal}, {!{exact}|3|0.7})",
    "(- {decimal})",
    "{ABS|FLOOR|CEIL|SIGN}({decimal})",
    "{ROUND|TRUNCATE}({decimal}, {0|1|-1})",
    "{GREATEST|LEAST}({decimal}, {exact})",
    "CAST({exact} AS DECIMAL({!5, 1|!12, 2|30, 4|38, 10}))",
    "!{CAST|TRY_CAST}({number} AS DECIMAL({12, 2|38, 10}))",
    "!TRY_CAST({text} AS DECIMAL(12, 2))",
];

const FLOAT: &[&str] = &[
    "({float} {+|-|!*|!/} {{float}|{int}})",
    "!(- {float})",
    "{ABS|FLOOR}({float})",
    "!{GREATEST|LEAST}({float}, {float})",
    "CAST({number} AS FLOAT)",
];

const DOUBLE: &[&str] = &[
    "({double} {+|-|!*|!/} {{double}|{exact}|!{float}})",
    "({double} {*|/} {2|0.3E0})",
    "!({double} * {#double} + {#double})",
    "!(- {double})",
    "{ABS|FLOOR|!CEIL|!SIGN}({double})",
    "!ROUND({double}, 1)",
    "{GREATEST|LEAST}({double}, {double})",
    "SQRT({!{number}|ABS({double})})",
    "!{LN|EXP|SIN}({number})",
    "!POWER({number}, {int})",
    "CAST({number} AS DOUBLE)",
    "TRY_CAST({text} AS DOUBLE)",
];

const BOOL: &[&str] = &[
    "({x} {~} {x})",
    "({x} {~} {x})",
    "({x} {~} {#x})",
    "({x} {~} {#x})",
    "({int} {~} {#int})",
    "({exact} {~} {exact})",
    "!({number} {~} {number})",
    "({any} IS {|NOT }NULL)",
    "({x} {|NOT }IN ({#x}, {#x}, {#x}))",
    "({x} {|NOT }IN ({x}, {#x}))",
    "({x} {|NOT }BETWEEN {|!SYMMETRIC }{#x} AND {x})",
    "({bool} AND {bool})",
    "({bool} OR {bool})",
    "({bool} AND {bool} OR {bool})",
    "(NOT {bool})",
    "({bool} IS {|NOT }{TRUE|FALSE})",
    "({text} {|NOT }LIKE {'a%'|'%b'|'_'|'%,%'|'a_%'|!{text}})",
    "({text} SIMILAR TO '[a-z]+')",
    "REGEXP({text}, '{^a|[0-9]|b$}')",
    "{IS_DIGIT|IS_ALPHA|IS_DECIMAL}({text})",
    "({text} IS JSON{| ARRAY| OBJECT})",
    "ARRAY_CONTAINS({ints}, CAST({int} AS INT))",
    "!({ints} {=|<>|IS DISTINCT FROM} {ints})",
    "!({row} {=|<>|IS DISTINCT FROM} {row})",
    "!({map} = {map})",
];

const TEXT: &[&str] = &[
    "({text} || {text})",
    "CONCAT_WS('-', {text}, {text})",
    "{UPPER|LOWER|TRIM|LTRIM|RTRIM|REVERSE|INITCAP|MD5|TO_BASE64}({text})",
    "SUBSTRING({text}, {2|-1|MOD({int}, 4)}{|, 1|, MOD({int}, 3)})",
    "{LEFT|RIGHT}({text}, MOD({int}, 4))",
    "{LPAD|RPAD}({text}, MOD({int}, 6), {'*'|{text}})",
    "REPEAT({text}, {2|!MOD({int}, 3)})",
    "REPLACE({text}, {'a'|{text}}, {text})",
    "SPLIT_INDEX({text}, ',', {0|1})",
    "REGEXP_EXTRACT({text}, '([a-z])(.)', {0|1|2})",
    "REGEXP_REPLACE({text}, '[ab]', '_')",
    "{GREATEST|LEAST}({text}, {text})",
    "CAST({text} AS {VARCHAR(2)|CHAR(3)})",
    "CAST({{exact}|{bool}|!{any}} AS STRING)",
    "CAST({{date}|{stamp}|{ints}|{row}} AS STRING)",
    "DATE_FORMAT({stamp}, '{yyyy-MM-dd|HH:mm:ss.SSS}')",
    "JSON_VALUE({text}, '{$.a|lax $.b[0]}')",
    "JSON_OBJECT('k' VALUE {{whole}|{text}|{bool}})",
    "ARRAY_JOIN({texts}, '+'{|, '?'})",
    "{texts}[{1|2}]",
    "{row}.s",
    "{shout|mirror}({text})",
    "join_all('/', {text}, {text})",
];

const BYTES: &[&str] = &["CAST({text} AS BYTES)", "!ENCODE({text}, 'UTF-8')", "!({bytes} || {bytes})"];

const DATE: &[&str] = &[
    "({date} {+|!-} INTERVAL {'1' MONTH|'3' DAY|'1' YEAR})",
    "CAST({stamp} AS DATE)",
    "{FLOOR|!CEIL}({date} TO {MONTH|YEAR})",
    "!TRY_CAST({text} AS DATE)",
    "later({date})",
];

const TIME: &[&str] = &["!({time} + INTERVAL '40' MINUTE)", "CAST(FLOOR({stamp} TO SECOND) AS TIME(0))"];

const STAMP: &[&str] = &[
    "({stamp} {+|-} INTERVAL {'1' MONTH|'5' SECOND|'1' DAY})",
    "TIMESTAMPADD({SECOND|DAY|MONTH}, MOD({int}, 50), {stamp})",
    "{FLOOR|CEIL}({stamp} TO {MINUTE|HOUR|DAY})",
    "CAST({{date}|{instant}} AS TIMESTAMP(3))",
    "!CAST({stamp} AS TIMESTAMP({0|6}))",
    "{GREATEST|LEAST}({stamp}, {stamp})",
    "!TO_TIMESTAMP({text})",
];

const INSTANT: &[&str] =
    &["({instant} + INTERVAL '5' SECOND)", "CAST({stamp} AS TIMESTAMP_LTZ(3))", "!TO_TIMESTAMP_LTZ({whole}, {0|3})"];

const INTS: &[&str] = &[
    "ARRAY[CAST({int} AS INT), CAST({int} AS INT)]",
    "ARRAY_{REVERSE|DISTINCT|SORT}({ints})",
    "ARRAY_{CONCAT|UNION|!EXCEPT|!INTERSECT}({ints}, {ints})",
    "ARRAY_{APPEND|PREPEND|REMOVE}({ints}, CAST({int} AS INT))",
    "ARRAY_SLICE({ints}, {1|2|-1}{|, 2})",
    "ARRAY_SORT(MAP_VALUES({map}))",
];

const TEXTS: &[&str] = &[
    "ARRAY[CAST({text} AS STRING), CAST({text} AS STRING)]",
    "SPLIT({text}, ',')",
    "ARRAY_{REVERSE|DISTINCT|SORT}({texts})",
    "ARRAY_CONCAT({texts}, {texts})",
    "CAST({ints} AS ARRAY<STRING>)",
    "ARRAY_SORT(MAP_KEYS({map}))",
];

const ROW: &[&str] = &["CAST(ROW({text}, {int}) AS ROW<s STRING, n INT>)", "{rows}[{1|2}]"];

const ROWS: &[&str] = &["ARRAY[{row}, {row}]", "ARRAY_REVERSE({rows})", "!ARRAY_DISTINCT({rows})"];

const MAP: &[&str] = &[
    "CAST(MAP['a', {int}, 'b', {int}] AS MAP<STRING, INT>)",
    "!MAP[COALESCE(CAST({text} AS STRING), 'a'), CAST({int} AS INT)]",
    "!MAP_UNION({map}, {map})",
];

pub fn scalars(kind: Kind) -> &'static [&'static str] {
    [INT, LONG, DECIMAL, FLOAT, DOUBLE, BOOL, TEXT, BYTES, DATE, TIME, STAMP, INSTANT, INTS, TEXTS, ROW, ROWS, MAP]
        [kind as usize]
}

/// Aggregates whose results don't depend on the order of rows. `@` marks where a `FILTER` or an `OVER` goes, and
/// `DISTINCT` is dropped for the latter. Floats are summed only where no sum is rounded.
pub fn aggregates(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Int => &[
            "SUM({||DISTINCT }{int})@",
            "AVG({int})@",
            "{MIN|MAX}({int})@",
            "product({||DISTINCT }{int})@",
            "CHAR_LENGTH(LISTAGG({text})@)",
            "!CARDINALITY(COLLECT({{int}|{text}})@)",
        ],
        Kind::Long => &[
            "COUNT(*)@",
            "COUNT({any})@",
            "COUNT(DISTINCT {{scalar}|!{key}})@",
            "{SUM|MIN|MAX|!AVG}({long})@",
            "count_above({int})@",
        ],
        Kind::Decimal => &["{SUM|AVG}({||DISTINCT }{decimal})@", "{MIN|MAX}({decimal})@"],
        Kind::Double => &[
            "{SUM|AVG}(CAST({int} AS DOUBLE))@",
            "{MIN|MAX}(LEAST({double}, 1E9) + 0)@",
            "weighted_mean({int}, MOD({int}, 5))@",
        ],
        // Which comes first would count for NaN, which `LEAST` drops, and for -0, which adding zero does.
        Kind::Float => &["{MIN|MAX}(CAST(LEAST({float}, 1E9) AS FLOAT) + 0)@"],
        Kind::Text => &["{MIN|MAX}({text})@", "longest({text})@", "null_tally({int})@"],
        Kind::Bool | Kind::Date | Kind::Time | Kind::Stamp | Kind::Instant => &["{MIN|MAX}({same})@"],
        Kind::Ints => &["ARRAY_SORT(ARRAY_AGG({|DISTINCT }CAST({int} AS INT))@)"],
        _ => &[],
    }
}

/// Table functions, with the kinds of their columns.
pub const TABLE_FUNCTIONS: &[(&str, &[Kind])] = &[
    ("LATERAL TABLE(series(MOD({int}, 4)))", &[Kind::Int]),
    ("LATERAL TABLE(words({text}))", &[Kind::Text, Kind::Int]),
    ("LATERAL TABLE(pairs({text}))", &[Kind::Text, Kind::Text]),
    ("UNNEST({ints})", &[Kind::Int]),
    ("UNNEST({texts})", &[Kind::Text]),
    ("UNNEST({map})", &[Kind::Text, Kind::Int]),
    ("!UNNEST({rows})", &[Kind::Text, Kind::Int]),
];
