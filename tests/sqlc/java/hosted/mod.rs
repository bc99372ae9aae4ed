//! Functions on the JVM that these tests share. `command::jvm` has the tests that need a process of their own.

mod agreement;
mod calls;
mod failures;
mod placement;
mod scala;
mod signatures;
mod stacks;
mod streams;

use sqlc::Session;
use sqlc::explain::FunctionFate;

const FROM: &str = "FROM (VALUES (1), (2), (3)) AS v(x)";

/// [`super::session_of`], under any `sqlc.java.execution`.
fn session_of(execution: &str, classes: &[&str]) -> Session {
    super::declare(super::session(execution), classes)
}

/// What becomes of each function of a query, as `name execution: reason`.
fn fates(session: &Session, sql: &str) -> Vec<String> {
    let spelled = |FunctionFate { name, execution, reason, .. }| format!("{name} {execution}: {reason}");
    session.explain(sql).unwrap().functions().iter().cloned().map(spelled).collect()
}

/// Checks the beginning of each of the [`fates`].
#[track_caller]
fn check_fates(session: &Session, sql: &str, expected: &[&str]) {
    let actual = fates(session, sql);
    let agree =
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(own, start)| own.starts_with(start));
    assert!(agree, "{sql}: {actual:#?}");
}
