//! `CREATE TABLE ... AS`, where the conformance cases can't reach.
#![cfg(feature = "connectors")]

use sqlc::Session;
use tempfile::TempDir;

use crate::fixtures::{assert_fails, check};
use crate::support::session;

#[test]
fn a_statement_that_cannot_be_compiled_declares_nothing() {
    let mut session = session();
    let create = "CREATE TABLE t WITH ('connector' = 'blackhole') AS SELECT 1 AS a";
    assert_fails(session.prepare(create), "execute it instead");
    check(
        &mut session,
        &[
            ("CREATE TABLE t WITH ('connector' = 'print', 'colour' = 'red') AS SELECT 1 AS a", "error: 'colour'"),
            ("CREATE TABLE t WITH ('connector' = 'print') AS SELECT NULL AS a", "error: the column 'a' is NULL"),
            ("CREATE TABLE t (a INT) WITH ('connector' = 'print') AS SELECT 1", "error: takes no TEMPORARY, columns"),
            ("SHOW TABLES", ""),
            (create, ""),
            ("SHOW TABLES", "t"),
        ],
    );
}

#[test]
fn a_stored_catalog_keeps_the_table_of_a_stream() {
    let folder = TempDir::new().unwrap();
    let open = || Session::with_catalog(folder.path().join("catalog")).unwrap();
    let script = format!(
        "SET 'execution.runtime-mode' = 'streaming';
         CREATE TABLE t WITH ('connector' = 'filesystem', 'path' = '{}', 'format' = 'json')
         AS SELECT x + 1, ROW(x, 'a') AS r FROM (VALUES 1, 2) AS v(x)",
        folder.path().join("t").display()
    );
    open().execute(&script).unwrap();
    check(&mut open(), &[("SELECT `EXPR$0`, r FROM t", "2|(1, a) 3|(2, a)")]);
}
