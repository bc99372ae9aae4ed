//! Generated code reads nothing past the end of an Arrow buffer, which need not be padded.
//!
//! Each query takes batches whose buffers end at a page that can't be read. `scripts/valgrind` runs these tests too,
//! and so sees the buffers that sqlc makes itself.

use std::sync::Arc;

use fastrand::Rng;
use sqlc::Session;
use sqlc::arrow_array::{RecordBatch, StringArray};
use sqlc::explain::{Format, Stage};

use super::fence::fenced;
use super::functions;
use super::generate::Dialect;
use super::tables::Table;
use crate::fixtures::{batch, lines, pushed};
use crate::java;
use crate::support::session;

/// Rows skipped and rows taken: on both sides of the bounds of vectors, and of the bytes and words of bitmaps.
const SHAPES: [(usize, usize); 14] = [
    (0, 1),
    (0, 2),
    (0, 3),
    (0, 4),
    (0, 5),
    (0, 8),
    (0, 17),
    (0, 63),
    (0, 64),
    (0, 65),
    (3, 5),
    (3, 66),
    (8, 7),
    (64, 33),
];

const VECTORIZED: [&str; 4] = [
    "SELECT SIN(d), COS(e) FROM t",
    "SELECT i + j, i * k, l - 1, NOT p, p AND q FROM t",
    "SELECT d * e + 1, f + f, d < e FROM t",
    "SELECT CASE WHEN p THEN i WHEN q THEN j END, COALESCE(i, j), i IS NULL FROM t",
];

const GATED: [&str; 3] = [
    "SELECT s || z, UPPER(s), m * 2 FROM t WHERE i > j",
    "SELECT CAST(l AS STRING), a FROM t WHERE p AND d < e",
    "SELECT UPPER(z) FROM t WHERE s = 'a'",
];

const OTHERS: [&str; 20] = [
    "SELECT * FROM t WHERE q",
    "SELECT y + y, h + h FROM t",
    "SELECT m + m, w - 1, m < w, CAST(m AS DOUBLE), CAST(w AS STRING), dt < DATE '2020-01-01', ts < rt, tm, lz FROM t",
    "SELECT s = z, s < z, s LIKE 'a%', s LIKE '%b', s LIKE '%a_b%', CHAR_LENGTH(s), POSITION(z IN s), b = x'00' FROM t",
    "SELECT s || c, TRIM(s), LOWER(z), SUBSTRING(s, 2, 3), RIGHT(s, 2), REPLACE(s, 'a', z), LPAD(s, 40, z), REVERSE(s) FROM t",
    "SELECT SPLIT_INDEX(s, ',', 1), REGEXP_REPLACE(s, '[a-c]+', 'x'), MD5(s), TO_BASE64(z), JSON_VALUE(s, '$.a') FROM t",
    "SELECT TRY_CAST(s AS INT), TRY_CAST(s AS DOUBLE), TRY_CAST(z AS DECIMAL(9, 2)), TRY_CAST(s AS TIMESTAMP(3)) FROM t",
    "SELECT DATE_FORMAT(ts, 'yyyy-MM-dd HH'), EXTRACT(YEAR FROM dt), TO_TIMESTAMP(s), CAST(lz AS STRING) FROM t",
    "SELECT a[1], ws[2] || '!', CHAR_LENGTH(ws[1]), t.r.s = s, rs[1].s, mp[s], CARDINALITY(a), ARRAY_CONTAINS(ws, s) FROM t",
    "SELECT ARRAY[s, z], ROW(i, s), MAP[k, ws], CAST(rs AS STRING), ARRAY_SORT(ws), a = a FROM t",
    "SELECT id, UPPER(word) FROM t, UNNEST(ws) AS w(word)",
    "SELECT COUNT(s), SUM(l), SUM(m), AVG(d), MIN(s), MAX(b), MAX(p), SUM(y) FILTER (WHERE q) FROM t",
    "SELECT s, COUNT(DISTINCT z), SUM(i), MAX(z), LISTAGG(c) FROM t GROUP BY s",
    "SELECT y, p, MIN(h), COUNT(*) FROM t GROUP BY y, p",
    "SELECT DISTINCT l, b, w, ws FROM t",
    "SELECT x.z, o.s FROM t AS x JOIN t AS o ON x.s = o.z AND x.id <= o.id",
    "SELECT x.s, o.rs FROM t AS x FULL JOIN t AS o ON x.id = o.i",
    "SELECT s FROM t WHERE l NOT IN (SELECT l FROM t WHERE p AND l > 0) ORDER BY s, z LIMIT 5",
    "SELECT LAG(s) OVER (PARTITION BY z ORDER BY id), SUM(i) OVER (ORDER BY s, id) FROM t",
    "SELECT window_start, MAX(s) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(rt), INTERVAL '9' SECOND)) GROUP BY window_start, window_end",
];

const WITH_FUNCTIONS: [&str; 5] = [
    "SELECT shout(s), mirror(z), fnv(s), edit_distance(s, z), join_all(c, s, z) FROM t WHERE s || z || c IS NOT NULL",
    "SELECT next_int(i), zero_if_null(j) FROM t",
    "SELECT w.* FROM t, LATERAL TABLE(words(s)) AS w",
    "SELECT w.* FROM t, LATERAL TABLE(pairs(z)) AS w",
    "SELECT p, longest(s), product(i), null_tally(j) FROM t GROUP BY p",
];

/// Gives the session an input `t`, and the rows for it.
fn with_input(mut session: Session) -> (Session, RecordBatch) {
    let all = Table::new(&mut Rng::with_seed(1), 80, Dialect::Flink).batch;
    session.set("sqlc.invalid-results", "flink").unwrap();
    session.register_input("t", &all.schema()).unwrap();
    (session, all)
}

/// Each query must give for fenced rows what it gives for the same rows amid others.
fn check(session: &Session, all: &RecordBatch, queries: &[&str]) {
    let batches = SHAPES.iter().enumerate().map(|(start, &(skipped, rows))| (all.slice(start, rows), skipped));
    let batches: Vec<_> = batches.map(|(batch, skipped)| (fenced(&batch, skipped), batch)).collect();
    for sql in queries {
        let query = session.prepare(sql).unwrap_or_else(|error| panic!("{error}"));
        let rows = |batch| {
            let mut run = query.start().unwrap();
            let early = run.push_collect("t", batch).unwrap_or_else(|error| panic!("{sql}: {error}"));
            lines(&query, &[early, run.collect().unwrap()].concat())
        };
        let compared = batches.iter().map(|(fenced, plain)| (rows(fenced), rows(plain)));
        let compared = compared.inspect(|(fenced, plain)| assert_eq!(fenced, plain, "{sql}"));
        assert!(compared.map(|(rows, _)| rows.len()).sum::<usize>() > 0, "{sql} gives no rows");
    }
}

#[test]
fn vectorized_and_gated_loops_stay_within_their_buffers() {
    let (session, all) = with_input(session());
    for (queries, mark) in [(&VECTORIZED[..], "\"simd\":true"), (&GATED, "\"gated\":true")] {
        let is_marked = |sql: &str| session.explain(sql).unwrap().render(Stage::Pipelines, Format::Json).contains(mark);
        let others: Vec<_> = queries.iter().filter(|sql| !is_marked(sql)).collect();
        assert!(others.is_empty(), "{others:#?} lack {mark}");
        check(&session, &all, queries);
    }
}

#[test]
fn kernels_and_operators_stay_within_their_buffers() {
    let (mut session, all) = with_input(session());
    functions::register_stand_ins(&mut session);
    check(&session, &all, &[&OTHERS[..], &WITH_FUNCTIONS].concat());
}

#[test]
#[ignore = "needs a JDK"]
fn translated_functions_stay_within_their_buffers() {
    let (mut session, all) = with_input(java::session("native"));
    session.execute(&functions::declarations(java::udfs().to_str().unwrap()).join(";")).unwrap();
    check(&session, &all, &WITH_FUNCTIONS);
}

/// Runs expressions over ASCII text of each length up to two paddings. In small batches, the code is soon compiled
/// again for such text.
fn check_ascii(mut session: Session, expressions: &str) {
    let mut rng = Rng::with_seed(2);
    let mut text = |length| (0..length).map(|_| char::from(rng.choice(*b"ab1,, ").unwrap())).collect::<String>();
    let texts: Vec<_> = (0..2).flat_map(|_| 0..70).map(&mut text).collect();
    let all = batch([("s", Arc::new(StringArray::from(texts)))]);
    session.register_input("t", &all.schema()).unwrap();
    let [general, special] = ["8192", "3"].map(|size| {
        session.set("sqlc.batch-size", size).unwrap();
        session.prepare(&format!("SELECT {expressions} FROM t")).unwrap()
    });
    for rows in (0..all.num_rows() - 2).map(|start| all.slice(start, 3)) {
        assert_eq!(pushed(&special, &fenced(&rows, 0)), pushed(&general, &rows));
    }
}

#[test]
fn code_for_ascii_stays_within_its_buffers() {
    check_ascii(session(), "CHAR_LENGTH(s), SUBSTRING(s, 2, 40), LEFT(s, 3) || RIGHT(s, 4), POSITION(',' IN s)");
}

#[cfg(feature = "java")]
#[test]
#[ignore = "needs a JDK"]
fn translated_code_for_ascii_stays_within_its_buffers() {
    let members = r#"public String eval(String s) {
        int sum = s.lastIndexOf(' '), length = s.length();
        for (int at = s.indexOf(','); at >= 0; at = s.indexOf(',', at + 1)) sum += at;
        for (int at = 0; at < length; at++) sum = 31 * sum + s.charAt(at);
        for (String part : s.split(",")) sum = 31 * sum + part.trim().length();
        return length < 4 ? s + sum : s.substring(0, 3) + sum + s.charAt(length - 1) + s.substring(length - 4); }"#;
    let mut session = java::session("native");
    session.add_jar(java::Build::DEFAULT.sources(&[java::function(members)])).unwrap();
    session.execute("CREATE TEMPORARY FUNCTION f AS 'F'").unwrap();
    check_ascii(session, "f(s)");
}
