//! Connectors from JARs and asynchronous functions: what the conformance cases can't show.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlc::explain::{Execution, Format, Stage};
use sqlc::{ErrorKind, Session, Statement};

use super::{Build, flink_home, session, udfs};
use crate::fixtures::{answer, assert_fails, check, numbers};
use crate::support::rows;

const FACTORIES: &str = "META-INF/services/org.apache.flink.table.factories.Factory";
const MODES: [&str; 2] = ["sync", "async"];

/// It also lists a factory that it lacks.
fn probe_jar() -> PathBuf {
    let sources = [("Probe.java", include_str!("Probe.java")), (FACTORIES, "Missing\nProbe\n")];
    Build::DEFAULT.jar(&sources.map(|(name, text)| (name.to_owned(), text.to_owned())), None)
}

fn declare(session: &mut Session, connector: &str, options: &str) {
    let table = format!("CREATE TABLE dim (k STRING, v STRING NOT NULL) WITH ('connector' = '{connector}', {options})");
    session.execute(&table).unwrap();
}

fn probing(mode: &str, options: &[(&str, &str)]) -> Session {
    let mut session = session("auto");
    session.add_jar(probe_jar()).unwrap();
    let options: String = options.iter().map(|(key, value)| format!(", '{key}' = '{value}'")).collect();
    declare(&mut session, "probe", &format!("'mode' = '{mode}'{options}"));
    session
}

fn joining(input: &str) -> String {
    format!(
        "SELECT v FROM (SELECT k, PROCTIME() AS t FROM {input}) AS o JOIN dim FOR SYSTEM_TIME AS OF o.t ON o.k = dim.k"
    )
}

fn looking_up(keys: &[&str]) -> String {
    let rows: Vec<_> = keys.iter().map(|key| format!("(CAST('{key}' AS STRING))")).collect();
    joining(&format!("(VALUES {}) AS keys (k)", rows.join(", ")))
}

/// The steps that a probe has noted since this was last asked, from `open` on and without those of other threads.
fn life(log: &Path) -> String {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    std::fs::write(log, "").unwrap();
    text.split_whitespace()
        .filter(|step| *step != "factory" && !step.starts_with("later"))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
#[ignore = "needs a JDK"]
fn a_lookup_is_opened_and_closed_once_whatever_fails() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let path = log.path().to_str().unwrap();
    for mode in MODES {
        let mut session = probing(mode, &[("log", path)]);
        session.set("pipeline.global-job-parameters", "greeting:hi-").unwrap();
        assert_eq!(rows(&session, &looking_up(&["a", "loader", "a"])).unwrap(), ["hi-a", "true", "hi-a"]);
        assert_eq!(life(log.path()), "open a loader a close");
        for (step, context, steps) in [
            ("open", "opening 'dim'", "open close"),
            ("b", "'dim' failed for (k = 'b')", "open a b close"),
            ("close", "closing 'dim'", "open a b close"),
        ] {
            let error = answer(&mut probing(mode, &[("log", path), ("fails", step)]), &looking_up(&["a", "b"]));
            let cause = format!("{context}: java.lang.IllegalStateException: no {step}\n    at Probe$Behaviour.reach(");
            assert!(error.contains(&cause) && error.contains("caused by: java.io.IOException"), "{error}");
            assert_eq!(life(log.path()), steps);
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_row_that_does_not_fit_fails_the_query() {
    for mode in MODES {
        check(
            &mut probing(mode, &[]),
            &[
                (&looking_up(&["short"]), "error: (k = 'short'): java.lang.ArrayIndexOutOfBoundsException"),
                (&looking_up(&["number"]), "error: (k = 'number'): java.lang.ClassCastException"),
                (&looking_up(&["null"]), "error: (k = 'null'): it gave NULL for 'v', which is STRING NOT NULL"),
                (&looking_up(&["exit"]), "error: it called System.exit"),
                (&looking_up(&["a"]), "a"),
            ],
        );
    }
}

#[test]
#[ignore = "needs a JDK"]
fn secrets_are_in_no_error_and_no_plan() {
    let secrets = [("url", "db://bea:hunter2@host/users"), ("password", "open-sesame")];
    for step in ["factory", "open", "a", "later-a", "close"] {
        let error = answer(&mut probing("async", &[secrets[0], secrets[1], ("fails", step)]), &looking_up(&["a"]));
        assert!(error.contains("can't reach db://******@host/users as ******"), "{error}");
        assert!(!error.contains("hunter2") && !error.contains("sesame"), "{error}");
    }
    let error = answer(&mut probing("sync", &[("pin-token", "12x45")]), &looking_up(&["a"]));
    assert!(error.contains("Invalid value for option 'pin-token'") && !error.contains("12x45"), "{error}");
    let plan = answer(&mut probing("async", &secrets), &format!("EXPLAIN {}", looking_up(&["a"])));
    assert!(plan.contains("'probe', by Probe$Later on the JVM"), "{plan}");
    assert!(!plan.contains("hunter2") && !plan.contains("sesame"), "{plan}");
}

#[test]
#[ignore = "needs a JDK"]
fn cancelling_ends_a_lookup_that_hangs_and_closes_it() {
    let log = tempfile::NamedTempFile::new().unwrap();
    for (mode, key) in [("sync", "hang"), ("async", "hang"), ("async", "never")] {
        let query = probing(mode, &[("log", log.path().to_str().unwrap())]).prepare(&looking_up(&[key])).unwrap();
        let run = query.start().unwrap();
        let (canceller, has) = (run.canceller(), |step| std::fs::read_to_string(log.path()).unwrap().contains(step));
        let wait_for = |step| (0..6000).find(|_| has(step) || (std::thread::sleep(Duration::from_millis(10)), false).1);
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| (wait_for(key), canceller.cancel()));
            run.finish(|_| Ok(()))
        });
        assert_eq!(outcome.err().map(|error| error.kind()), Some(ErrorKind::Cancelled));
        wait_for("close");
        assert_eq!(life(log.path()), format!("open {key} close"));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_key_is_not_timed_while_eval_blocks_for_others() {
    let mut session = probing("async", &[]);
    session.set("table.exec.async-lookup.timeout", "2s").unwrap();
    assert_eq!(rows(&session, &looking_up(&["slow"; 25])).unwrap(), ["slow"; 25]);
}

#[test]
#[ignore = "needs a JDK"]
fn many_rows_keep_their_order_and_are_counted() {
    let batch = numbers(0..5000_i64);
    for mode in MODES {
        let mut session = probing(mode, &[]);
        session.register_batches("t", &batch.schema(), [batch.clone()]).unwrap();
        let sql = joining("(SELECT CAST(x AS STRING) AS k FROM t)");
        assert_eq!(rows(&session, &sql).unwrap(), (0..5000).map(|x| x.to_string()).collect::<Vec<_>>());
        let plan = session.explain_statement(&Statement::parse(&sql).unwrap(), true).unwrap();
        let plan = plan.render(Stage::Optimized, Format::Text);
        assert!(plan.lines().any(|line| line.contains("asked") && line.replace(',', "").contains("5000")), "{plan}");
    }
}

#[test]
#[ignore = "needs a JDK"]
fn what_a_connector_from_a_jar_cannot_do_is_refused() {
    check(
        &mut probing("sync", &[]),
        &[
            ("SELECT * FROM dim", "error: the table 'dim' can't be scanned: its connector 'probe' is from a JAR"),
            ("INSERT INTO dim VALUES ('a', 'b')", "error: the table 'dim' can't be written"),
            ("SET 'sqlc.java.execution' = 'native'", ""),
            (&looking_up(&["a"]), "error: need a JVM; the connector 'probe'"),
        ],
    );
    assert_fails(rows(&probing("sync", &[("colour", "red")]), &looking_up(&["a"])), "table 'dim': Unsupported options");
    let mut session = session("auto");
    session.add_jar(probe_jar()).unwrap();
    declare(&mut session, "prove", "'mode' = 'sync'");
    let error = answer(&mut session, &looking_up(&["a"]));
    assert!(error.contains("did you mean 'probe'?") && error.contains("Provider Missing not found"), "{error}");
}

#[test]
#[ignore = "needs a JDK"]
fn a_connector_may_be_on_flinks_class_path() {
    let (mut session, path) = (session("auto"), std::env::join_paths([flink_home().join("lib"), probe_jar()]).unwrap());
    declare(&mut session, "probe", "'mode' = 'sync'");
    assert_fails(rows(&session, &looking_up(&["a"])), "doesn't support the connector 'probe'");
    session.set("sqlc.java.class-path", path.to_str().unwrap()).unwrap();
    assert_eq!(rows(&session, &looking_up(&["a"])).unwrap(), ["a"]);
}

#[test]
#[ignore = "needs a JDK"]
fn only_a_jar_with_factories_makes_an_unknown_connector_need_a_jvm() {
    let mut session = session("auto");
    session.set("sqlc.java.class-path", "nowhere").unwrap();
    session.add_jar(Build::DEFAULT.sources(&["public class Plain {}"])).unwrap();
    declare(&mut session, "probe", "'mode' = 'sync'");
    assert_fails(rows(&session, "SELECT * FROM dim"), "doesn't support the connector 'probe'");
    session.add_jar(probe_jar()).unwrap();
    assert_fails(rows(&session, "SELECT * FROM dim"), "the connector 'probe' in JARs needs a JVM, but");
}

#[test]
#[ignore = "needs a JDK"]
fn explain_and_inspect_tell_of_asynchronous_functions() {
    let mut session = session("auto");
    session.add_jar(udfs()).unwrap();
    session.execute("CREATE FUNCTION f AS 'udf.lookup.AsyncSquare'").unwrap();
    let explained = session.explain("SELECT f(2)").unwrap();
    let fate = &explained.functions()[0];
    assert_eq!(fate.execution, Execution::Awaited);
    assert_eq!(fate.reason, "the rows wait for the answers of udf.lookup.AsyncSquare on the JVM");
    let inspected = session.inspect_jar(udfs()).unwrap();
    let outlook = |class: &str| {
        let found = inspected.iter().find(|own| own.class == class).unwrap();
        format!("{}: {}", found.kind, found.signatures[0].1)
    };
    assert_eq!(outlook("udf.lookup.AsyncSquare"), "asynchronous scalar: hosted, since it is asynchronous");
    assert_eq!(
        outlook("udf.lookup.Callable$AsyncRows"),
        "asynchronous table: hosted, since only a connector can call it"
    );
}
