//! What Flink has and sqlc lacks is refused in words that name it. `docs/flink.md` lists it for users.

use sqlc::ErrorKind;

use crate::fixtures::check;
use crate::support::session;

const TABLE: &str =
    "CREATE TABLE t (a INT, b STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'input')";

/// Each statement's error must hold the text.
#[track_caller]
fn refused(mode: &str, cases: &[(&str, &str)]) {
    let mut session = session();
    session.execute(&format!("SET 'execution.runtime-mode' = '{mode}'; {TABLE}")).unwrap();
    for (sql, part) in cases {
        check(&mut session, &[(sql, &format!("error: {part}"))]);
    }
}

#[test]
fn statements() {
    let marked = [
        "[REPLACE TABLE] t AS SELECT 1",
        "[CREATE OR REPLACE] TABLE u AS SELECT 1",
        "CREATE TABLE u (a INT) [DISTRIBUTED BY] (a) INTO 4 BUCKETS",
        "CREATE TABLE u (a INT) [DISTRIBUTED INTO] 4 BUCKETS",
        "CREATE TABLE u (a INT [METADATA])",
        "[CREATE MATERIALIZED TABLE] m FRESHNESS = INTERVAL '1' MINUTE AS SELECT 1",
        "[ALTER MATERIALIZED TABLE] m SUSPEND",
        "[DROP MATERIALIZED TABLE] m",
        "[ALTER TABLE] t ADD c INT",
        "[ALTER DATABASE] d SET ('a' = 'b')",
        "[UPDATE] t SET a = 1",
        "[DELETE] FROM t",
        "[TRUNCATE] TABLE t",
        "[ANALYZE] TABLE t COMPUTE STATISTICS",
        "[SHOW PARTITIONS] t",
        "[CREATE CATALOG] c WITH ('type' = 'generic_in_memory')",
        "[ALTER CATALOG] c SET ('a' = 'b')",
        "[DROP CATALOG] c",
        "[DESCRIBE CATALOG] default_catalog",
        "[SHOW CREATE CATALOG] default_catalog",
        "[LOAD MODULE] hive",
        "[UNLOAD MODULE] core",
        "[USE MODULES] core",
        "[SHOW FULL MODULES]",
        "[CALL] p()",
        "[SHOW PROCEDURES]",
        "[SHOW JOBS]",
        "[DESCRIBE JOB] 'id'",
        "[STOP JOB] 'id'",
        "[COMPILE PLAN] 'plan.json' FOR INSERT INTO t TABLE t",
        "[EXECUTE PLAN] 'plan.json'",
        "[EXPLAIN STATEMENT SET] BEGIN INSERT INTO t TABLE t",
        "SELECT * FROM t [MATCH_RECOGNIZE] (ORDER BY ts MEASURES A.a AS x PATTERN (A) DEFINE A AS A.a > 1)",
        "SELECT * FROM t [PIVOT] (SUM(a) FOR b IN ('x'))",
        "SELECT * FROM t [UNPIVOT] (z FOR y IN (a))",
        "SELECT a FROM t [GROUP BY DISTINCT] a",
        "SELECT CAST(b AS VARCHAR(3) [CHARACTER SET] UTF16) FROM t",
        "SELECT LAG(a) [IGNORE NULLS] OVER (ORDER BY ts) FROM t",
    ];
    let mut session = session();
    session.execute(TABLE).unwrap();
    // The brackets hold the name, and are taken out.
    for marked in marked {
        let name = marked.split(['[', ']']).nth(1).unwrap();
        let error = session.execute(&marked.replace(['[', ']'], "")).unwrap_err();
        assert!(error.kind() == ErrorKind::Unsupported && error.message().contains(name), "{marked}: {error:?}");
    }
}

#[test]
fn their_words_can_still_be_names() {
    let mut session = session();
    session.execute("CREATE VIEW job AS SELECT 1 AS distributed; CREATE VIEW extended AS TABLE job").unwrap();
    let described = "distributed|INT|FALSE|NULL|NULL|NULL";
    check(&mut session, &[("DESCRIBE job", described), ("DESCRIBE extended", described)]);
}

#[test]
fn clauses_and_functions() {
    refused(
        "batch",
        &[
            ("CREATE TABLE u LIKE t", "CREATE TABLE ... LIKE"),
            ("CREATE TABLE u (a RAW('c', 's'))", "the type RAW"),
            ("ADD JAR 's3://bucket/udfs.jar'", "remote JARs"),
            ("SET parallelism.default = 1", "a string in single quotes"),
            ("SET 'table.sql-dialect' = 'hive'", "it must be 'default'"),
            ("SET 'table.exec.legacy-cast-behaviour' = 'enabled'", "it must be 'disabled'"),
            ("SELECT SOURCE_WATERMARK()", "the function SOURCE_WATERMARK"),
            ("SELECT $SUM0(a) FROM t", "the function $SUM0"),
            ("SELECT `$sum0`(a) FROM t", "the function $SUM0"),
            ("SELECT {fn UCASE(b)} FROM t", "JDBC escapes such as {fn ...}"),
            ("SELECT { TS '2024-01-01 00:00:00' }", "JDBC escapes such as {ts ...}"),
            ("SELECT JSON_ARRAYAGG(ABS(a) ORDER BY b) FROM t", "ORDER BY in JSON_ARRAYAGG"),
            ("SELECT JSON_ARRAYAGG(a) FROM t ORDER BY", "expected an expression"),
            ("SELECT ARRAY_AGG(a ORDER BY b) FROM t", "ORDER BY in ARRAY_AGG"),
            ("SELECT (a, b) < ALL (SELECT a, b FROM t) FROM t", "between tuples"),
            ("SELECT COUNT(*) FROM t GROUP BY TUMBLE(ts, INTERVAL '1' MONTH)", "days, hours, minutes or seconds"),
            ("SELECT JSON_VALUE(b, '$[?(@.a > 1)]') FROM t", "it has a filter"),
            (r"SELECT REGEXP(b, '\X') FROM t", r"\X is not supported"),
            ("SELECT DATE_FORMAT(ts, 'B') FROM t", "'B' is not supported"),
            ("SELECT ENCODE('a', 'GBK')", "the character set must be one of"),
        ],
    );
}

#[test]
fn streams() {
    let numbered =
        |order: &str| format!("SELECT * FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY {order}) AS n FROM t) WHERE n");
    let sessions =
        format!("SELECT COUNT(*) FROM ({} = 1) GROUP BY SESSION(ts, INTERVAL '1' HOUR)", numbered("ts DESC"));
    refused(
        "streaming",
        &[
            ("SELECT * FROM t JOIN t FOR SYSTEM_TIME AS OF t.ts AS u ON t.a = u.a", "joins on event time"),
            (&sessions, "SESSION takes no updates"),
            (&format!("{} < a", numbered("b")), "doesn't support a column as N"),
        ],
    );
}

#[test]
#[cfg(feature = "connectors")]
fn connectors_and_formats() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rows.csv.bz2"), b"BZh9").unwrap();
    let files = format!("'connector' = 'filesystem', 'path' = '{}', 'format' = 'csv'", folder.path().display());
    for (options, part) in [
        ("'connector' = 'kafka'", "the connector 'kafka'"),
        ("'format' = 'avro'", "unknown format 'avro'"),
        ("'path' = 's3://bucket/rows'", "must be a local path"),
        ("'source.monitor-interval' = '1 s'", "the option 'source.monitor-interval'"),
        ("'scan.watermark.idle-timeout' = '1 s'", "unknown option 'scan.watermark.idle-timeout'"),
        ("'format' = 'parquet', 'parquet.compression' = 'BROTLI'", "is 'BROTLI', but must be one of"),
        ("'format' = 'csv'", "files that are compressed as .bz2"),
    ] {
        let mut session = session();
        session.execute(&format!("CREATE TABLE u (a INT) WITH ({files}); ALTER TABLE u SET ({options})")).unwrap();
        check(&mut session, &[("TABLE u", &format!("error: {part}"))]);
    }
}
