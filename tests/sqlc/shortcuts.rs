//! Quicker code that only some batches or some plans get must give what the general code does.

use std::sync::Arc;

use sqlc::Session;
use sqlc::arrow_array::{Float64Array, RecordBatch, StringArray};
use sqlc::explain::{Format, Stage};

use crate::fixtures::{assert_fails, batch, check, numbers, session_over};
use crate::support::rows;

fn in_batches_of(size: &str, table: &RecordBatch, sql: &str) -> Vec<String> {
    let mut session = session_over(table);
    session.set("sqlc.batch-size", size).unwrap();
    rows(&session, sql).unwrap()
}

fn explained(session: &Session, sql: &str) -> String {
    session.explain(sql).unwrap().render(Stage::Optimized, Format::Text)
}

#[test]
fn text_that_stops_being_ascii_is_still_counted_in_characters() {
    let mut random = fastrand::Rng::with_seed(1);
    // Each column has long stretches of ASCII, so that every combination gets its own code, and then loses it.
    let mut column = |period: usize| {
        let text = |row: usize| {
            let letters = if (row / period).is_multiple_of(2) { 3 } else { 6 };
            let length = random.usize(..[8, 50][row % 2]);
            (!row.is_multiple_of(11)).then(|| {
                (0..length).map(|_| ['a', ' ', 'Z', 'é', '中', '😀'][random.usize(..letters)]).collect::<String>()
            })
        };
        Arc::new((0..1_000).map(text).collect::<StringArray>())
    };
    let table = batch([("a", column(100)), ("b", column(250))]);
    for select in [
        "CHAR_LENGTH(a), SUBSTRING(b FROM 3 FOR 40), RIGHT(a, 2) || LEFT(b, 33)",
        "CHAR_LENGTH(COALESCE(a, b, 'é')), CHAR_LENGTH(SUBSTRING(a FROM CHAR_LENGTH(b))), POSITION('Z' IN b)",
    ] {
        let sql = format!("SELECT {select} FROM t");
        assert_eq!(in_batches_of("4", &table, &sql), in_batches_of("8192", &table, &sql), "{sql}");
    }
}

#[test]
fn mathematics_gives_the_same_bits_on_four_rows_as_on_one() {
    let mut random = fastrand::Rng::with_seed(1);
    let number = |row: i32| (random.u8(..8) > 0).then(|| (random.f64() - 0.5) * 4_096.0 / 2_f64.powi(row / 20));
    let table = batch([("x", Arc::new((0..400).map(number).collect::<Float64Array>()))]);
    let sql = "SELECT SIN(x) * COS(x), ASIN(x), EXP(x), CASE WHEN x > 0.25 THEN LN(x) ELSE ATAN(x) END FROM t";
    assert!(explained(&session_over(&table), sql).contains("four rows at a time"));
    assert_eq!(in_batches_of("8192", &table, sql), in_batches_of("1", &table, sql));
}

#[test]
fn a_key_that_follows_from_others_is_computed_for_each_group() {
    let mut session = session_over(&numbers([Some(1), Some(2), None, Some(1), Some(4)]));
    let cases = [
        ("SELECT x + 1, x, COUNT(*) FROM t GROUP BY x + 1, x", "2|1|2 3|2|1 NULL|NULL|1 5|4|1", true),
        ("SELECT x / 2 * 2, COUNT(*) FROM t GROUP BY x / 2, x / 2 * 2", "0|2 2|1 NULL|1 4|1", true),
        ("SELECT DISTINCT x, x IS NULL FROM t WHERE x > 9", "", true),
        ("SELECT x / 3, MOD(x, 2), COUNT(*) FROM t GROUP BY x / 3, MOD(x, 2)", "0|1|2 0|0|1 NULL|NULL|1 1|0|1", false),
        ("SELECT COUNT(*) FROM t WHERE x = 1 GROUP BY x, x + RAND()", "1 1", false),
        ("SELECT COUNT(*) FROM (SELECT 'a' AS k FROM t WHERE x > 9) GROUP BY k", "", false),
        (
            "SELECT DISTINCT 'MONTH', s, FLOOR(s TO MONTH) FROM (SELECT TO_TIMESTAMP_LTZ(x, 0) AS s FROM t WHERE x = 1)",
            "MONTH|1970-01-01 00:00:01.000|1970-01-01 00:00:00.000",
            true,
        ),
        (
            "SELECT MAP_KEYS(m)[1] FROM (SELECT MAP['q', x, 'a', 1] AS m FROM t WHERE x = 1) GROUP BY m, MAP_KEYS(m)[1]",
            "q",
            false,
        ),
        ("SELECT -d FROM (SELECT CAST(x AS DOUBLE) AS d FROM t WHERE x = 1) GROUP BY d, -d", "-1.0", false),
    ];
    for (sql, expected, is_derived) in cases {
        check(&mut session, &[(sql, expected)]);
        assert_eq!(explained(&session, sql).contains("follows from the other keys"), is_derived, "{sql}");
    }
    assert_fails(rows(&session, "SELECT 1 / (x - 2) FROM t GROUP BY x, 1 / (x - 2)"), "zero");
}

#[test]
fn the_first_rows_of_a_sort_are_those_of_the_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    let rare = [None, Some(f64::NAN), Some(-f64::NAN), Some(f64::INFINITY), Some(f64::NEG_INFINITY), Some(-0.0)];
    let number =
        |_| rare.get(random.usize(..3_000)).copied().unwrap_or_else(|| Some(f64::from(random.i32(..) % 200).max(0.0)));
    let (keys, rows_in_order) = ((0..12_000).map(number).collect::<Float64Array>(), numbers(0..12_000));
    let table = batch([("k", Arc::new(keys)), ("x", rows_in_order.column(0).clone())]);
    for order in ["k", "k DESC", "k NULLS LAST", "k DESC NULLS FIRST"] {
        let sql = format!("SELECT x, k FROM t ORDER BY {order}, x DESC");
        assert_eq!(in_batches_of("500", &table, &format!("{sql} LIMIT 40")), in_batches_of("500", &table, &sql)[..40]);
    }
}

#[test]
fn an_aggregates_argument_is_computed_on_the_small_side_of_a_join() {
    let mut session = session_over(&numbers(0..1_000));
    session.execute("CREATE FUNCTION rate(y BIGINT) RETURNS BIGINT RETURN CASE y WHEN 1 THEN 10 ELSE 20 END").unwrap();
    let sql = "SELECT rate(k), SUM(x * rate(k + 0)) FILTER (WHERE x < 4), COUNT(DISTINCT rate(k)) \
               FROM t JOIN (VALUES (CAST(0 AS BIGINT)), (1)) AS v(k) ON MOD(x, 2) = k GROUP BY rate(k)";
    check(&mut session, &[(sql, "20|40|1 10|40|1")]);
    assert!(explained(&session, sql).contains("rate(k) is computed before the join"));
}
