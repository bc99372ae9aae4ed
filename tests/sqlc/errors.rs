//! What an error tells its reader.

use std::sync::Arc;

use sqlc::arrow_array::{Int32Array, StringArray};
use sqlc::{ErrorKind, Position, Session};

use crate::fixtures::{answer, batch, check, session_over};

fn shop() -> Session {
    let (amounts, cities) = (Int32Array::from(vec![1, 2_000_000_000]), StringArray::from(vec![Some("上海"), None]));
    let mut session = session_over(&batch([("amount", Arc::new(amounts)), ("city", Arc::new(cities))]));
    session
        .execute("CREATE VIEW orders AS TABLE t; CREATE FUNCTION per_head(n INT) RETURNS INT RETURN 100 / n")
        .unwrap();
    session
}

#[test]
fn an_error_points_at_its_place() {
    // `^` marks the place, and is taken out.
    let cases = [
        ("SELECT amount,\n       ^amont FROM t", "there is no column 'amont'; did you mean 'amount'?"),
        ("SELECT '上海', ^City FROM t", "did you mean 'city'?"),
        ("SELECT 1;\n\n  SELECT * FROM ^ordres", "there is no table or view 'ordres'; did you mean 'orders'?"),
        ("SELECT 1; SELECT 1 + ^per_haed(1)", "there is no function 'per_haed'; did you mean 'per_head'?"),
        ("SELECT\r\n^COALESE(1, 2)", "did you mean 'COALESCE'?"),
        ("SELECT CAST(1 AS ^STRNG)", "there is no type STRNG; did you mean 'STRING'?"),
        ("SELECT ^o.amount FROM t", "there is no table 'o' in FROM; the table here is named 't'"),
        ("SELECT * FROM t WHERE ^amount", "WHERE"),
        ("SELECT 1, ^amount = city FROM t", "= doesn't compare INT with STRING; CAST one of them"),
        ("SELECT 1, ^amount + city FROM t", "+ can't take (INT, STRING). It takes:\n  <integer> + <integer>"),
        ("SELECT 1, ^per_head(city) FROM t", "per_head can't take (STRING). It takes:\n  per_head(INT) -> INT"),
        ("SELECT 1, ^UPPER(city, 1) FROM t", "UPPER can't take (STRING, INT). It takes:\n  UPPER(STRING)"),
        ("SELECT 1, ^CASE WHEN TRUE THEN 1 ELSE 'a' END", "CASE"),
        ("SELECT 1, ^DATE '2023-02-30'", "2023-02-30"),
        ("SELECT 1 UNION ALL ^SELECT 1, 2", "UNION ALL has 2 columns here, but 1 before"),
        ("SELECT (1 + 2 ^FROM t", "expected ), but found FROM"),
        ("SELECT 1 +^", "but found the end of the statement"),
        ("SELECT ^'open", "string"),
        ("^SELEC 1", "expected a statement"),
        ("CREATE TABLE u (a INT, ^a INT)", "the column 'a' is named twice"),
        ("CREATE FUNCTION f(x INT) ^RETURN x", "expected RETURNS"),
        ("DROP VIEW ^order_s", "did you mean 'orders'?"),
    ];
    let faults = cases.into_iter().filter_map(|(marked, part)| {
        let before = marked.split('^').next().unwrap();
        let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
        let place = Position { line: before.split('\n').count(), column };
        let error = shop().execute(&marked.replace('^', "")).unwrap_err();
        let passes =
            error.position() == Some(place) && error.message().contains(part) && error.kind() == ErrorKind::Sql;
        (!passes).then(|| format!("{marked}\n{error:?}"))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
}

#[test]
fn the_caret_stands_under_its_place_after_wide_characters() {
    let expected = "error: line 2, column 7: there is no column 'zip'\n  | '上海', zip FROM t\n  |         ^";
    assert_eq!(answer(&mut shop(), "SELECT\n'上海', zip FROM t"), expected);
}

#[test]
fn a_failing_row_is_shown_with_the_expression_and_its_values() {
    let overflow = "error: amount * 2 failed: the result doesn't fit INT
  values: 2000000000, 2
  row: amount = 2000000000, city = NULL
  Flink wraps it around; to get its answer, SET 'sqlc.invalid-results' = 'flink'";
    assert_eq!(answer(&mut shop(), "SELECT city, amount * 2 + 1 FROM t"), overflow);
    check(
        &mut shop(),
        &[
            ("SELECT per_head(amount - 1) FROM t", "error: 100 / n in the function per_head failed: division by zero"),
            ("SELECT per_head(amount - 1) FROM t", "error: values: 100, 0\n  row: amount = 1"),
            ("SELECT CAST(city || '!' AS INT) FROM t", "error: CAST(city || '!' AS INT) failed"),
            ("SELECT CAST(city || '!' AS INT) FROM t", "error: values: '上海!'\n  row: city = '上海'"),
        ],
    );
}

#[test]
fn a_statement_that_is_cut_off_or_lacks_a_word_is_no_internal_error() {
    let statements = [
        "WITH w ( a ) AS ( VALUES ( 1 ) , ( NULL ) ) SELECT CASE a WHEN 1 , 2 THEN - a END , * FROM w AS x LIMIT 1 OFFSET 1",
        "SELECT TRIM ( BOTH 'a' FROM city ) , SUBSTRING ( city FROM 1 FOR 2 ) NOT LIKE 'a' ESCAPE '!' FROM t",
        "SELECT DATE '2024-01-02' + INTERVAL '1' DAY ( 2 ) , CAST ( amount AS DECIMAL ( 20 , 2 ) ) IN ( 1 , ? ) FROM t",
        "CREATE TABLE u ( a INT NOT NULL , b AS a + 1 , PRIMARY KEY ( a ) NOT ENFORCED ) WITH ( 'a' = 'b' )",
        "CREATE TEMPORARY FUNCTION IF NOT EXISTS d . f ( x INT , y STRING ) RETURNS INT RETURN x",
        "INSERT INTO t /*+ OPTIONS ( 'a' = 'b' ) */ PARTITION ( city = 'a' ) ( amount ) SELECT 1",
    ];
    let session = shop();
    for words in statements.map(|sql| sql.split(' ').collect::<Vec<_>>()) {
        for at in 0..words.len() {
            for sql in [words[..at].join(" "), [&words[..at], &words[at + 1..]].concat().join(" ")] {
                let error = session.clone().execute(&sql).err();
                assert!(error.as_ref().is_none_or(|error| error.kind() != ErrorKind::Internal), "{sql}: {error:?}");
            }
        }
    }
}

/// Trying each level twice would take 2^60 steps.
#[test]
fn a_mistake_deep_within_qualified_calls_is_found() {
    let sql = format!("SELECT {}1 +{}", "default_database.per_head(".repeat(60), ")".repeat(60));
    check(&mut shop(), &[(&sql, "error: expected an expression, but found )")]);
}
