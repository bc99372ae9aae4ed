//! Random rows, cut into random batches, through queries of every shape. `SEEDS=1000` tries more of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use sqlc::arrow_array::{Int32Array, RecordBatch, StringArray, TimestampMillisecondArray};
use sqlc::{Query, RowKind, Session};

use super::{expanded, with_kinds};
use crate::fixtures::{batch, lines};
use crate::support::seeds;
use crate::support::session;

/// These take changelogs too, and read no table twice.
const ANY_INPUT: &[&str] = &[
    "SELECT k, v + 1 FROM a WHERE v > 1",
    "SELECT k, COUNT(*), COUNT(v), SUM(v), AVG(v), MIN(v), MAX(ts), SUM(v * 0.25), VAR_POP(v) FROM a GROUP BY k",
    "SELECT v, MIN(k), COUNT(DISTINCT k), SUM(DISTINCT id / 4) FILTER (WHERE k <> 'x') FROM a GROUP BY v",
    "SELECT k, ARRAY_SORT(ARRAY_AGG(v)), CHAR_LENGTH(LISTAGG(k)), CARDINALITY(COLLECT(v)) FROM a GROUP BY k",
    "SELECT n, COUNT(*), MAX(s), MIN(k) FROM (SELECT k, COUNT(*) AS n, SUM(v) AS s FROM a GROUP BY k) GROUP BY n",
    "SELECT k, v, COUNT(*), MAX(id) FROM a GROUP BY GROUPING SETS ((k), (v), (k, v)) HAVING COUNT(*) > 1",
    "SELECT DISTINCT ARRAY[v, 1], ROW(k, v > 1), CAST(v AS DOUBLE) FROM a",
    "SELECT x, COUNT(*) FROM a, UNNEST(ARRAY[v, v + 1]) AS n(x) GROUP BY x",
    "SELECT k, v FROM a UNION SELECT k, v FROM b",
    "SELECT k, v FROM a INTERSECT SELECT k, v FROM b",
    "SELECT k FROM a INTERSECT ALL SELECT k FROM b",
    "SELECT k, v FROM a EXCEPT SELECT k, v FROM b",
    "SELECT v FROM a EXCEPT ALL SELECT v FROM b",
    "SELECT a.v, b.v FROM a JOIN b ON a.k = b.k AND a.v < b.v",
    "SELECT a.k, b.v FROM a LEFT JOIN b ON a.k = b.k AND a.v = b.v + 1",
    "SELECT a.id, b.id FROM a RIGHT JOIN b ON a.k IS NOT DISTINCT FROM b.k AND a.v > b.v + 2",
    "SELECT a.k, b.k FROM a FULL JOIN b ON a.k = b.k AND a.v * b.v = 4",
    "SELECT 1 FROM (SELECT 2 FROM a WHERE v = 1), (SELECT 3 FROM b WHERE v = 2)",
    "SELECT * FROM (SELECT k, MAP[id, k] AS m, ARRAY[ROW(v, ts)] AS r FROM a) FULL JOIN (SELECT k, COLLECT(1) AS c FROM b GROUP BY k) USING (k)",
    "SELECT a.k, SUM(b.v), COUNT(*) FROM a LEFT JOIN b ON a.v = b.v GROUP BY a.k",
    "SELECT a.id, n.name FROM a LEFT JOIN (VALUES (1, 'one'), (2, 'two')) AS n(v, name) ON a.v = n.v",
    "SELECT id FROM a WHERE v IN (SELECT v FROM b WHERE k = 'x')",
    "SELECT k FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND b.v > a.v)",
    "SELECT id FROM a WHERE v = 0 OR EXISTS (SELECT 1 FROM b WHERE k = 'x' AND v = 1)",
    "SELECT id, (SELECT COUNT(*) FROM b WHERE a.k = b.k AND a.v = b.v) FROM a",
    "SELECT id FROM a WHERE v > (SELECT AVG(v) FROM b)",
    "SELECT k, v, rn FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS rn FROM a) WHERE rn <= 3",
    "SELECT v, rn FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY v) AS rn FROM a) WHERE rn BETWEEN 3 AND 9",
    "SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY v ORDER BY ts DESC, id) AS rn FROM a) WHERE rn = 1",
    "SELECT a.id, r.id FROM a LEFT JOIN (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) AS rn FROM b) r ON a.k = r.k AND rn = 1",
    "SELECT a.id, r.id, x FROM a FULL JOIN (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) AS rn FROM b) r ON a.v = r.v, UNNEST(ARRAY[1, 2]) AS n(x) WHERE rn <= 2",
    "SELECT id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) AS rn FROM b) r WHERE v IN (SELECT v FROM a) AND rn = 2",
    "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) AS rn FROM b) r WHERE r.v = a.v AND rn < 3)",
    "SELECT id, rn FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY id) AS rn FROM a UNION ALL SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v, id) AS rn FROM b)) WHERE rn < 3",
    "SELECT k, SUM(v) AS s FROM a GROUP BY k ORDER BY s DESC, k LIMIT 2",
    "SELECT k, MAX(v) FROM (SELECT * FROM a ORDER BY v, id LIMIT 9 OFFSET 2) GROUP BY k",
    "SELECT k, window_end, COUNT(*), MAX(v), COUNT(DISTINCT v) FROM TUMBLE(a, 7) GROUP BY k, WINDOW_ENDS",
    "SELECT k, WINDOW_ENDS, SUM(v), MIN(id) FROM HOP(a, 4, 10) GROUP BY k, WINDOW_ENDS",
    "SELECT k, WINDOW_ENDS, AVG(v), MAX(id) FROM CUMULATE(a, 3, 12, 1) GROUP BY k, WINDOW_ENDS",
    "SELECT window_end, COUNT(DISTINCT v) FROM HOP(a, 5, 10) GROUP BY WINDOW_ENDS",
    "SELECT id, WINDOW_ENDS FROM HOP(a, 5, 3)",
    "SELECT window_end, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY WINDOW_ENDS ORDER BY v, id) AS rn FROM HOP(a, 5, 10)) WHERE rn <= 2",
];

/// These take only insertions.
const INSERTIONS: &[&str] = &[
    "SELECT k, FIRST_VALUE(v), LAST_VALUE(v), LISTAGG(CAST(v AS STRING)), ARRAY_AGG(v) FROM a GROUP BY k",
    "SELECT id FROM a LIMIT 5 OFFSET 2",
    "SELECT id FROM a ORDER BY ts, v",
    "SELECT id FROM a ORDER BY ts DESC LIMIT 1",
    "SELECT x.id, n.v FROM (SELECT * FROM a LIMIT 9) x JOIN (SELECT v FROM b ORDER BY v DESC LIMIT 2) n ON x.v < n.v",
    "WITH w AS (SELECT window_time AS ts, v FROM SESSION(a PARTITION BY k, 2)) SELECT v, SUM(v) OVER (ORDER BY ts) FROM w",
    "SELECT WINDOW_ENDS, MAX(v), COUNT(*) FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k, WINDOW_ENDS ORDER BY v) AS rn FROM CUMULATE(a, 2, 6)) WHERE rn = 1 GROUP BY WINDOW_ENDS",
    "SELECT k, WINDOW_ENDS, SUM(v), MAX(id) FROM SESSION(a PARTITION BY k, 3) GROUP BY k, WINDOW_ENDS",
    "SELECT k, WINDOW_ENDS, COUNT(DISTINCT v) FROM SESSION(a PARTITION BY v, 4) GROUP BY k, WINDOW_ENDS",
    "SELECT id, WINDOW_ENDS FROM SESSION(a, 1)",
    "WITH w AS (SELECT k, window_time AS ts, SUM(v) AS v FROM HOP(a, 2, 4) GROUP BY k, WINDOW_ENDS, window_time) SELECT window_end, MAX(v), COUNT(*) FROM CUMULATE(w, 4, 12) GROUP BY WINDOW_ENDS",
    "SELECT n, COUNT(*) FROM (SELECT COUNT(*) AS n FROM TUMBLE(a, 3) GROUP BY k, WINDOW_ENDS) GROUP BY n",
    "SELECT id, SUM(v) OVER w, MIN(k) OVER w FROM a WINDOW w AS (ORDER BY ts RANGE SECONDS(3) PRECEDING)",
    "SELECT id, MAX(v) OVER w, COUNT(*) OVER (w RANGE SECONDS(2) PRECEDING) FROM a WINDOW w AS (PARTITION BY k ORDER BY ts)",
    "SELECT id, AVG(v) OVER (w ROWS 2 PRECEDING), LAG(k, 2) OVER w, RANK() OVER w FROM a WINDOW w AS (PARTITION BY v ORDER BY ts)",
    "SELECT k, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS rn FROM a) WHERE rn = 1",
    "WITH last AS (SELECT v, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY v ORDER BY ts) AS rn FROM a) WHERE rn = 1) SELECT window_end, MAX(v) FROM HOP(last, 2, 6) GROUP BY WINDOW_ENDS",
];

/// These give the same rows at any batch size, but not in the same order.
const TWO_CLOCKS: &[&str] = &[
    "WITH w AS (SELECT * FROM a UNION ALL SELECT * FROM b) SELECT k, window_end, SUM(v) FROM HOP(w, 3, 6) GROUP BY k, WINDOW_ENDS",
    "SELECT a.id, b.id FROM a, b WHERE a.k = b.k AND b.ts BETWEEN a.ts - SECONDS(2) AND a.ts + SECONDS(5)",
    "SELECT a.id, b.id FROM a FULL JOIN b ON a.k = b.k AND a.v <> b.v AND b.ts > a.ts + SECONDS(1) AND b.ts < a.ts + SECONDS(6)",
    "WITH w AS (SELECT a.ts, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + SECONDS(4)) SELECT window_end, SUM(v), COUNT(*) FROM TUMBLE(w, 2) GROUP BY WINDOW_ENDS",
    "SELECT a.id, b.id, SUM(a.v) OVER (ORDER BY b.ts) FROM a JOIN b ON a.k = b.k AND a.ts BETWEEN b.ts - SECONDS(1) AND b.ts + SECONDS(3)",
    "SELECT x.id, y.id FROM (SELECT * FROM TUMBLE(a, 5)) x FULL JOIN (SELECT * FROM TUMBLE(b, 5)) y ON x.k = y.k AND x.window_start = y.window_start AND x.window_end = y.window_end",
    "SELECT x.n, y.n FROM (SELECT k, WINDOW_ENDS, MAX(id) AS n FROM TUMBLE(a, 5) GROUP BY k, WINDOW_ENDS) x FULL JOIN (SELECT k, WINDOW_ENDS, MAX(id) AS n FROM TUMBLE(b, 5) GROUP BY k, WINDOW_ENDS) y USING (k, WINDOW_ENDS)",
    "SELECT y.window_end, COUNT(*), SUM(x.v) FROM (SELECT * FROM TUMBLE(a, 5)) x RIGHT JOIN (SELECT DISTINCT v, WINDOW_ENDS FROM TUMBLE(b, 5)) y ON x.v = y.v AND x.window_start = y.window_start AND x.window_end = y.window_end GROUP BY y.window_start, y.window_end",
    "WITH w AS (SELECT y.ts, a.v FROM a RIGHT JOIN (SELECT ts, COUNT(*) OVER (ORDER BY ts) AS n FROM b) y ON a.v = y.n AND a.ts BETWEEN y.ts - SECONDS(3) AND y.ts) SELECT window_end, SUM(v), COUNT(*) FROM TUMBLE(w, 2) GROUP BY WINDOW_ENDS",
    "SELECT id FROM (SELECT * FROM HOP(a, 2, 4)) x WHERE NOT EXISTS (SELECT 1 FROM (SELECT * FROM HOP(b, 2, 4)) y WHERE x.v = y.v AND x.window_start = y.window_start AND x.window_end = y.window_end)",
];

/// Each reading of a table gets a whole batch in turn, so only the final state is the same wherever they are cut.
const READING_TWICE: &[&str] = &[
    "SELECT id FROM a WHERE v NOT IN (SELECT v FROM b WHERE k = 'x' AND id < 12)",
    "SELECT id FROM a WHERE v NOT IN (SELECT v FROM b WHERE b.k = a.k)",
    "SELECT id, v IN (SELECT v FROM b WHERE k = 'x' AND id < 12) FROM a",
    "SELECT id FROM a WHERE v >= ALL (SELECT v FROM b WHERE k = 'x' AND id < 12)",
    "SELECT x.id, y.id FROM a x LEFT JOIN a y ON x.k = y.k AND x.v = y.v + 1",
    "SELECT id FROM a x WHERE v = (SELECT MAX(v) FROM a y WHERE x.k = y.k)",
    "SELECT id, (SELECT COUNT(*) FROM b WHERE b.v < a.v) FROM a",
    "SELECT x.id, y.id FROM a x FULL JOIN a y ON x.k = y.k AND y.ts BETWEEN x.ts + SECONDS(1) AND x.ts + SECONDS(3)",
];

/// The most seconds by which a row is behind an earlier one.
const DISORDER: i64 = 4;

#[derive(Clone, Copy)]
struct Row {
    table: &'static str,
    kind: RowKind,
    id: i32,
    k: Option<&'static str>,
    v: Option<i32>,
    seconds: i64,
}

/// The rows of `a` and `b` in the order of their arrival, and those that are left in the end.
fn history(rng: &mut Rng, retracts: bool) -> (Vec<Row>, Vec<Row>) {
    let (mut all, mut left, mut now) = (Vec::new(), Vec::<Row>::new(), -20);
    let (count, takes_back) = (rng.i32(0..70), if retracts { rng.f32() * 0.7 } else { 0.0 });
    for id in 0..count {
        now += rng.i64(0..2) + if rng.u8(..20) == 0 { 9 } else { 0 };
        let mut row = Row {
            table: ["a", "b"][rng.usize(..2)],
            kind: RowKind::Insert,
            id,
            k: [None, Some("x"), Some("y"), Some("a rather long key")][rng.usize(..4)],
            v: Some(rng.i32(0..6)).filter(|&v| v < 5),
            seconds: now - rng.i64(0..=DISORDER),
        };
        if !left.is_empty() && rng.f32() < takes_back {
            let (old, is_update) = (left.remove(rng.usize(..left.len())), rng.bool());
            all.push(Row { kind: if is_update { RowKind::UpdateBefore } else { RowKind::Delete }, ..old });
            if !is_update {
                continue;
            }
            (row.table, row.kind) = (old.table, RowKind::UpdateAfter);
        }
        all.push(*left.push_mut(row));
    }
    (all, left)
}

fn batch_of(rows: &[Row]) -> RecordBatch {
    batch([
        ("id", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.id)))),
        ("k", Arc::new(StringArray::from_iter(rows.iter().map(|row| row.k)))),
        ("v", Arc::new(Int32Array::from_iter(rows.iter().map(|row| row.v)))),
        ("ts", Arc::new(TimestampMillisecondArray::from_iter_values(rows.iter().map(|row| row.seconds * 1000)))),
    ])
}

/// `delay` is that of the watermarks, in seconds.
fn session_with(settings: &[(&str, &str)], delay: i64, is_changelog: bool) -> Session {
    let mut session = session();
    session.set("execution.runtime-mode", "streaming").unwrap();
    settings.iter().for_each(|(key, value)| session.set(key, value).unwrap());
    for name in ["a", "b"] {
        let watermark = format!("WATERMARK FOR ts AS ts - INTERVAL '{delay}' SECOND");
        let options = format!("'connector' = 'input', 'changelog' = '{is_changelog}'");
        let columns = format!("id INT, k STRING, v INT, ts TIMESTAMP(3), {watermark}");
        session.execute(&format!("CREATE TABLE {name} ({columns}) WITH ({options})")).unwrap();
    }
    session
}

struct Shape {
    sql: String,
    query: Query,
    takes_kinds: bool,
}

impl Shape {
    fn new(session: &Session, sql: &str, takes_kinds: bool) -> Self {
        let sql = expanded(sql);
        Self { query: session.prepare(&sql).unwrap_or_else(|error| panic!("{sql}: {error}")), sql, takes_kinds }
    }

    /// The result, and the number of late rows. A batch goes on while `goes_on` says so, and its table stays the same.
    fn run(&self, rows: &[Row], mut goes_on: impl FnMut() -> bool) -> (Vec<String>, u64) {
        let (mut run, mut output) = (self.query.start().unwrap(), Vec::new());
        let reads = |table: &str| ["FROM ", "JOIN ", "TABLE ", "a, "].iter().any(|own| self.mentions(own, table));
        let (rows, late) = (Vec::from_iter(rows.iter().copied().filter(|row| reads(row.table))), run.late_rows());
        for rows in rows.chunk_by(|a, b| a.table == b.table && goes_on()) {
            let kinds = rows.iter().map(|row| row.kind.text());
            let batch = if self.takes_kinds { with_kinds(kinds, &batch_of(rows)) } else { batch_of(rows) };
            output.extend(
                run.push_collect(rows[0].table, &batch).unwrap_or_else(|error| panic!("{}: {error}", self.sql)),
            );
        }
        output.extend(run.collect().unwrap());
        (lines(&self.query, &output), late.counts().values().sum())
    }

    fn mentions(&self, word: &str, table: &str) -> bool {
        let ends_name = |rest: &str| rest.is_empty() || rest.starts_with([' ', ',', ')']);
        self.sql.split(&format!("{word}{table}")).skip(1).any(ends_name)
    }
}

/// The sorted rows that a changelog leaves, or the change that takes back a row which isn't there.
fn final_state(changes: &[String]) -> Result<Vec<String>, &str> {
    let mut counts = BTreeMap::<_, usize>::new();
    for change in changes {
        let (kind, row) = change.split_once('|').unwrap();
        let (count, step) =
            (counts.entry(row).or_default(), if RowKind::parse(kind).unwrap().retracts() { -1 } else { 1 });
        *count = count.checked_add_signed(step).ok_or(&change[..])?;
    }
    Ok(counts.into_iter().flat_map(|(row, count)| std::iter::repeat_n(row.to_owned(), count)).collect())
}

fn assert_final_states_are_the_batch_answers(shapes: &[&[&str]], settings: &[(&str, &str)], retracts: bool) {
    let streams = session_with(settings, if retracts { 999 } else { DISORDER + 1 }, retracts);
    let (tables, mut faults) = (session_with(&[("execution.runtime-mode", "batch")], 0, false), Vec::new());
    for sql in shapes.concat() {
        let (stream, table, mut rows) = (Shape::new(&streams, sql, retracts), Shape::new(&tables, sql, false), 0);
        for seed in seeds(8) {
            let mut rng = Rng::with_seed(seed);
            let (all, left) = history(&mut rng, retracts);
            let ((changes, late), (mut expected, _)) =
                (stream.run(&all, || rng.u8(..4) > 0), table.run(&left, || true));
            expected.sort();
            rows += expected.len();
            let actual = final_state(&changes);
            if (actual.as_ref(), late) != (Ok(&expected), 0) {
                faults.push(format!("{sql}\n  seed {seed}, {late} late: {actual:?}\n  in batch mode: {expected:?}"));
                break;
            }
        }
        assert!(rows > 0 || !faults.is_empty(), "{sql} never gives a row");
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_final_state_is_the_batch_answer() {
    assert_final_states_are_the_batch_answers(&[ANY_INPUT, INSERTIONS, TWO_CLOCKS, READING_TWICE], &[], false);
}

#[test]
fn the_final_state_is_the_batch_answer_for_what_a_changelog_leaves() {
    assert_final_states_are_the_batch_answers(&[ANY_INPUT, READING_TWICE], &[], true);
}

#[test]
fn the_final_state_is_the_batch_answer_with_mini_batches_and_without_optional_rules() {
    let settings = [
        ("sqlc.optimizer", "false"),
        ("table.exec.mini-batch.enabled", "true"),
        ("table.exec.mini-batch.size", "5"),
        ("table.exec.mini-batch.allow-latency", "1 d"),
    ];
    assert_final_states_are_the_batch_answers(&[ANY_INPUT, READING_TWICE], &settings, true);
    assert_final_states_are_the_batch_answers(&[TWO_CLOCKS], &settings, false);
}

#[test]
fn the_changes_and_the_late_rows_are_the_same_at_any_batch_size() {
    let (mut faults, mut all_late) = (Vec::new(), 0);
    for (shapes, retracts) in [(ANY_INPUT, true), (INSERTIONS, false), (TWO_CLOCKS, false)] {
        let sessions = ["8192", "3"].map(|size| session_with(&[("sqlc.batch-size", size)], 1, retracts));
        for sql in shapes {
            let [large, small] = sessions.each_ref().map(|session| Shape::new(session, sql, retracts));
            for seed in seeds(8) {
                let (rows, _) = history(&mut Rng::with_seed(seed), retracts);
                let mut runs = [large.run(&rows, || false), large.run(&rows, || true), small.run(&rows, || true)];
                runs.iter_mut().filter(|_| shapes == TWO_CLOCKS).for_each(|(changes, _)| changes.sort());
                all_late += runs[0].1;
                if let Some(other) = runs.iter().find(|other| **other != runs[0]) {
                    faults.push(format!("{sql}\n  seed {seed}: {other:?}\n  row by row: {:?}", runs[0]));
                    break;
                }
            }
        }
    }
    assert!(faults.is_empty() && all_late > 0, "\n{}", faults.join("\n"));
}
