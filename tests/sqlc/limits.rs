//! Large statements work, and too large ones are refused, both on a small stack. `benches/scale` times more of them.

use allocation_counter::measure;
use sqlc::arrow_array::RecordBatch;
use sqlc_frontend::limits::{CHAIN_TERMS, DEPTH, STATEMENT_BYTES};

use crate::fixtures::{lines, numbers, session_over};
use crate::support::rows;

/// Rust's default for a spawned thread.
const STACK_BYTES: usize = 2 << 20;

const TOO_DEEP: &str = "nests deeper than the limit";
const TOO_LARGE: &str = "larger than the limit";

/// The rows of a script's last statement over the rows 1 and 1999, or the script's error.
fn outcome(script: &str) -> Result<String, String> {
    let run = || {
        let (mut session, (setup, sql)) =
            (session_over(&numbers([1, 1999])), script.rsplit_once(';').unwrap_or(("", script)));
        session.execute(setup)?;
        let query = session.prepare(sql)?;
        Ok(lines(&query, &query.collect()?).join(" "))
    };
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    let outcome: sqlc::Result<_> = std::thread::scope(|scope| thread.spawn_scoped(scope, run).unwrap().join().unwrap());
    outcome.map_err(|error| error.to_string())
}

#[track_caller]
fn assert_refused(script: &str, why: &str) {
    let outcome = outcome(script);
    assert!(
        outcome.as_ref().is_err_and(|error| error.contains(why) && error.len() < 1000),
        "{script:.80}: {outcome:?}"
    );
}

fn list(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Ways to nest, each with the rows that it gives at an even depth of 900.
fn nestings(depth: usize) -> [(String, &'static str); 7] {
    let nest = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
    [
        (format!("SELECT {} FROM t", nest("(", "x", ")")), "1 1999"),
        (format!("SELECT {} FROM t", nest("1+", "x", "")), "901 2899"),
        (format!("SELECT {} FROM t", nest("NOT ", "x > 1", "")), "FALSE TRUE"),
        (format!("SELECT {} FROM t", nest("- ", "x", "")), "1 1999"),
        (format!("SELECT {} FROM t", nest("CASE WHEN x > 1 THEN ", "x", " END")), "NULL 1999"),
        (format!("SELECT CHAR_LENGTH({}) FROM t", nest("'a' || ", "CAST(x AS STRING)", "")), "901 904"),
        (nest("(", "SELECT x FROM t", ")"), "1 1999"),
    ]
}

#[test]
fn a_case_of_2000_arms_works() {
    let arms = list(2000, " ", |n| format!("WHEN x = {n} THEN {}", n * 2));
    assert_eq!(outcome(&format!("SELECT CASE {arms} END FROM t")).unwrap(), "2 3998");
    let arms = list(2000, " ", |n| format!("WHEN '{n}' THEN 'no. {n}'"));
    assert_eq!(outcome(&format!("SELECT CASE CAST(x AS STRING) {arms} END FROM t")).unwrap(), "no. 1 no. 1999");
}

#[test]
fn an_in_list_of_10000_items_works() {
    let (numbers, texts) =
        (list(10_000, ", ", |n| (n * 3 + 7).to_string()), list(10_000, ", ", |n| format!("'{}'", n + 2)));
    let sql = format!("SELECT x IN ({numbers}), CAST(x AS STRING) NOT IN ({texts}) FROM t");
    assert_eq!(outcome(&sql).unwrap(), "FALSE|TRUE TRUE|FALSE");
}

#[test]
fn long_lists_work() {
    let terms = list(1500, " OR ", |n| format!("x = {}", n + 1000));
    assert_eq!(outcome(&format!("SELECT x FROM t WHERE {terms}")).unwrap(), "1999");
    let branches = list(1500, " UNION ALL ", |n| format!("SELECT {n}"));
    assert_eq!(outcome(&format!("SELECT * FROM ({branches}) LIMIT 2 OFFSET 1498")).unwrap(), "1498 1499");
    let rows = list(10_000, ", ", |n| format!("({n}, 'a')"));
    assert_eq!(outcome(&format!("SELECT * FROM (VALUES {rows}) AS v(n, s) WHERE n = 9999")).unwrap(), "9999|a");
}

#[test]
fn nesting_within_the_limit_works() {
    for (sql, rows) in nestings(900) {
        assert_eq!(outcome(&sql).as_deref(), Ok(rows), "{sql:.80}");
    }
    let tails = [
        ("", 300),
        (" WHERE x > 0", 150),
        (" LIMIT 5", 200),
        (" UNION ALL SELECT 0 WHERE FALSE", 150),
        (" GROUP BY x", 100),
        (" JOIN t USING (x)", 60),
    ];
    for (tail, depth) in tails {
        let sql = format!("{}TABLE t{}", "SELECT x FROM (".repeat(depth), format!("){tail}").repeat(depth));
        assert_eq!(outcome(&sql).as_deref(), Ok("1 1999"), "{tail}");
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for depth in [DEPTH + 1, 50_000] {
        nestings(depth).iter().for_each(|(sql, _)| assert_refused(sql, TOO_DEEP));
        assert_refused(&format!("{}t{}", "SELECT * FROM (".repeat(depth), ")".repeat(depth)), TOO_DEEP);
        assert_refused(&format!("SELECT {}", "ABS(".repeat(depth)), TOO_DEEP);
    }
    assert_refused(&format!("SELECT {}1", "1+".repeat(1_000_000)), TOO_DEEP);
}

#[test]
fn a_chain_of_definitions_counts_as_nesting() {
    let views = |count| {
        let views = list(count, "", |n| format!("CREATE VIEW v{} AS SELECT x + 1 AS x FROM v{n};", n + 1));
        format!("CREATE VIEW v0 AS TABLE t; {views} TABLE v{count}")
    };
    assert_eq!(outcome(&views(100)).unwrap(), "101 2099");
    assert_refused(&views(DEPTH), TOO_DEEP);
    let tables = |count| {
        let tables = list(count, "", |n| format!(", w{} AS (SELECT x + 1 AS x FROM w{n} LIMIT 5)", n + 1));
        format!("WITH w0 AS (TABLE t){tables} TABLE w{count}")
    };
    assert_eq!(outcome(&tables(200)).unwrap(), "201 2199");
    assert_refused(&tables(2 * DEPTH), "the limit");
    let tall = |n| format!("CREATE FUNCTION f{}(x BIGINT) RETURNS BIGINT RETURN f{n}(x){};", n + 1, " + 1".repeat(400));
    assert_refused(
        &format!("CREATE FUNCTION f0(x BIGINT) RETURNS BIGINT RETURN x; {} SELECT 1", list(40, "", tall)),
        TOO_DEEP,
    );
}

#[test]
fn doubling_is_refused_before_it_is_expanded() {
    for body in ["f(x) + f(x + 1)", "f(f(x))"] {
        let function = |n| {
            format!(
                "CREATE FUNCTION f{}(x BIGINT) RETURNS BIGINT RETURN {};",
                n + 1,
                body.replace('f', &format!("f{n}"))
            )
        };
        let functions = list(40, "", function);
        assert_refused(
            &format!("CREATE FUNCTION f0(x BIGINT) RETURNS BIGINT RETURN x; {functions} SELECT f40(1)"),
            TOO_LARGE,
        );
    }
    let tables = list(40, "", |n| format!(", w{} AS (TABLE w{n} UNION ALL TABLE w{n})", n + 1));
    assert_refused(&format!("WITH w0 AS (TABLE t){tables} TABLE w40"), TOO_LARGE);
    let views = list(40, "", |n| format!("CREATE VIEW v{} AS TABLE v{n} UNION ALL TABLE v{n};", n + 1));
    assert_refused(&format!("CREATE VIEW v0 AS TABLE t; {views} TABLE v40"), TOO_LARGE);
}

#[test]
fn a_value_that_is_used_twice_is_not_copied() {
    let subqueries = format!("{}TABLE t{}", "SELECT x + x - x AS x FROM (".repeat(40), ") WHERE x > 0".repeat(40));
    assert_eq!(outcome(&subqueries).unwrap(), "1 1999");
    let operands = format!("SELECT {}x{} FROM t", "NULLIF(".repeat(40), ", 1)".repeat(40));
    assert_eq!(outcome(&operands).unwrap(), "NULL 1999");
}

#[test]
fn a_long_statement_or_chain_is_refused() {
    assert_refused(&format!("SELECT '{}'", "a".repeat(STATEMENT_BYTES)), "the limit");
    assert_refused(&format!("SELECT {}TRUE", "TRUE AND ".repeat(CHAIN_TERMS)), "longer than the limit");
}

/// Ten times the size may allocate twenty times the bytes. What is quadratic takes a hundred.
#[track_caller]
fn assert_allocates_in_proportion(size: usize, query: impl Fn(usize) -> (String, String)) {
    let [small, large] = [size, 10 * size].map(|size| {
        let (mut session, (sql, expected)) = (session_over(&numbers([1])), query(size));
        session.set("sqlc.threads", "1").unwrap();
        measure(|| assert_eq!(rows(&session, &sql).unwrap().join(" "), expected)).bytes_total
    });
    assert!(large < 20 * small, "{small} bytes, then {large}");
}

/// A table of one row, whose columns `c0`, `c1` and so on all have the value 1.
fn wide(count: usize) -> String {
    format!("WITH w AS (SELECT {} FROM t LIMIT 1)", list(count, ", ", |n| format!("x AS c{n}")))
}

#[test]
fn many_keys_allocate_in_proportion() {
    assert_allocates_in_proportion(300, |count| {
        let keys = list(count, ", ", |n| format!("c{n}"));
        (format!("{} SELECT COUNT(*) FROM w GROUP BY {keys} ORDER BY {keys}", wide(count)), "1".into())
    });
}

#[test]
fn a_join_of_wide_tables_allocates_in_proportion() {
    let [small, large] = [100, 1000].map(|count| {
        let names = (0..count).map(|n| (format!("c{n}"), numbers([1]).column(0).clone()));
        let session = session_over(&RecordBatch::try_from_iter(names).unwrap());
        let sql = "SELECT COUNT(*) FROM t AS a NATURAL JOIN t AS b";
        measure(|| assert_eq!(rows(&session, sql).unwrap(), ["1"])).bytes_total
    });
    assert!(large < 20 * small, "{small} bytes, then {large}");
}

#[test]
fn a_row_of_many_fields_allocates_in_proportion() {
    assert_allocates_in_proportion(20, |count| {
        let sql = format!("SELECT ROW({}) FROM t", list(count, ", ", |n| format!("x + {n}")));
        (sql, format!("({})", list(count, ", ", |n| (n + 1).to_string())))
    });
}

#[test]
fn unnesting_does_not_copy_a_value_for_each_of_its_elements() {
    assert_allocates_in_proportion(2000, |count| {
        let items = format!("SPLIT(REPEAT('a,', CAST(x AS INT) * {count}) || 'a', ',')");
        let event = format!("CAST(ROW(7, {items}) AS ROW<id INT, items ARRAY<STRING>>) AS e");
        let sums = "SUM(v.e.id), MAX(CARDINALITY(v.e.items))";
        let from = format!("(SELECT {event} FROM t LIMIT 1) AS v, UNNEST(v.e.items) AS u(item)");
        let sql = format!("SELECT {sums} FROM {from} WHERE item = v.e.items[1]");
        (sql, format!("{}|{}", 7 * (count + 1), count + 1))
    });
}

#[test]
fn tables_of_with_count_also_if_nothing_uses_them() {
    let large = format!("WITH large AS (SELECT x IN ({}) FROM t)", list(20_000, ", ", |n| n.to_string()));
    assert_refused(&format!("{large}, {} TABLE t", list(600, ", ", |n| format!("w{n} AS (TABLE large)"))), TOO_LARGE);
}

/// So many values are parked on the stack, and so many pieces are joined in parts.
#[test]
fn a_wide_row_keeps_every_value() {
    const COUNT: usize = 200;
    let cell = |n: usize| match n % 5 {
        0 => (format!("x + {n}"), (1999 + n).to_string()),
        1 => (format!("CAST(x AS STRING) || '-{n}'"), format!("1999-{n}")),
        2 => (format!("CASE WHEN x > {n}0 THEN CAST(x AS DECIMAL(30, 1)) * {n} END"), format!("{}.0", 1999 * n)),
        3 => (format!("NULLIF(x + {n}, x + {n}) > 0"), "NULL".to_owned()),
        _ => (format!("CAST(x + {n} AS FLOAT)"), format!("{}.0", 1999 + n)),
    };
    let (items, cells) = (list(COUNT, ", ", |n| cell(n).0), list(COUNT, "|", |n| cell(n).1));
    assert_eq!(outcome(&format!("SELECT {items} FROM t WHERE x > 1")).unwrap(), cells);
    let pieces = list(COUNT, ", ", |n| format!("CAST(x + {n} AS STRING)"));
    let joined = [1, 1999].map(|x| list(COUNT, ",", |n| (x + n).to_string()));
    assert_eq!(outcome(&format!("SELECT CONCAT_WS(',', {pieces}) FROM t")).unwrap(), joined.join(" "));
}
