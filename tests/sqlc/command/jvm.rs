//! A hosted JVM and its process: finding it, its output, its heap and signals. Also `sqlc inspect`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use nix::sys::signal::Signal;

use super::stopping::send;
use super::{Folder, numbers, succeeded};
use crate::fixtures::check;
use crate::java::{flink_home, jar_of, output_of, session};

const CLASSES: &[&str] = &[
    "Next extends ScalarFunction { public long eval(long x) { return x + 1; } public String eval(String s) { return s; } }",
    r#"Prints extends ScalarFunction {
        static final org.slf4j.Logger LOG = org.slf4j.LoggerFactory.getLogger("mine");
        public int eval(Integer x) throws Exception {
            System.out.println("out " + x); System.err.print("err " + x); LOG.warn("warn {}", x); LOG.info("info");
            org.apache.logging.log4j.LogManager.getLogger("other").error("error {}", x);
            return System.in.read(); } }"#,
    r#"Spins extends ScalarFunction { public int eval(Integer x) {
            System.err.println("spinning"); while (System.getProperty("never") == null) {} return x; }
        public void close() { System.err.println("closed"); } }"#,
    "Exits extends ScalarFunction { public int eval(Integer x) { System.exit(3); return x; } }",
    "Hoards extends ScalarFunction { java.util.List<long[]> all = new java.util.LinkedList<>();
        public int eval(Integer x) { while (x > 1) all.add(new long[100]); return x; } }",
    "Bulky extends AggregateFunction<Long, Bulky.Sum> {
        public static class Sum { public long total; public java.util.List<byte[]> ballast = java.util.List.of(new byte[1000]); }
        public Sum createAccumulator() { return new Sum(); }
        public void accumulate(Sum a, Long x) { a.total += x; } public Long getValue(Sum a) { return a.total; } }",
    "Base extends ScalarFunction {}",
];

fn jar() -> PathBuf {
    jar_of(CLASSES)
}

/// Runs some SQL that can call each class.
fn command(folder: &Folder, sql: &str) -> Command {
    let names = CLASSES.iter().filter_map(|class| Some(class.split_once(" extends ")?.0));
    let declared: String = names.map(|name| format!("CREATE FUNCTION `{name}` AS '{name}';")).collect();
    let mut command = folder.command(&["run", "--format", "csv", "-e", &declared, "-e", sql]);
    command.arg("-j").arg(jar()).env("FLINK_HOME", flink_home()).env_remove("SQLC_LOG");
    command
}

#[track_caller]
fn error_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
#[ignore = "needs a JDK"]
fn only_a_hosted_function_needs_java_and_flink() {
    let folder = Folder::new();
    let bare = |sql| {
        let mut command = command(&folder, sql);
        command.env_remove("JAVA_HOME").env("PATH", "").env("HOME", folder.0.path());
        command
    };
    let translated = bare("SELECT `next`(x) AS y FROM (VALUES (1), (2)) AS v(x)").env_remove("FLINK_HOME").output();
    assert_eq!(succeeded(translated.unwrap()), "y\n2\n3\n");

    type Spoil = fn(&mut Command) -> &mut Command;
    let cases: [(Spoil, _); 4] = [
        (
            |own| own.env_remove("FLINK_HOME"),
            "Flink's JARs aren't found. Set FLINK_HOME, or run: python3 -m pip install",
        ),
        (|own| own.env("FLINK_HOME", "."), "FLINK_HOME leads to no JAR"),
        (|own| own, "there is no java on the PATH. Set JAVA_HOME, or run: "),
        (|own| own.env("JAVA_HOME", "."), "'.' holds no Java 11 or later"),
    ];
    for (spoil, remedy) in cases {
        let error = error_of(spoil(&mut bare("SELECT exits(1)")));
        let need =
            "in the function 'exits': it needs a JVM, since Exits calls java.lang.System.exit at Exits.java:1, but ";
        assert!(error.contains(&format!("{need}{remedy}")), "{error}");
    }
}

#[test]
#[ignore = "needs a JDK"]
fn what_a_function_prints_stays_out_of_the_results() {
    let folder = Folder::new();
    let mut command = command(&folder, "SELECT prints(x) AS y FROM (VALUES (1), (2)) AS v(x) WHERE x > 1");
    let output = command.env("SQLC_LOG", "warn,stdout=info").output().unwrap();
    let log = "[INFO  stdout] out 2\n[WARN  mine] warn 2\n[ERROR other] error 2\n[WARN  stderr] err 2\n";
    assert_eq!([output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap()), ["y\n-1\n", log]);
}

#[test]
#[ignore = "needs a JDK"]
fn ctrl_c_stays_ours() {
    let folder = Folder::new();
    let mut child = command(&folder, "SELECT spins(x) FROM (VALUES (1), (2)) AS v(x)").spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(log.next().unwrap().unwrap(), "[WARN  stderr] spinning");
    send(&child, Signal::SIGINT);
    assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
}

#[test]
#[ignore = "needs a JDK"]
fn system_exit_only_fails_the_query() {
    let error = error_of(&mut command(&Folder::new(), "SELECT exits(x) FROM (VALUES (1), (2)) AS v(x)"));
    assert!(error.contains("exits(x) failed: it called System.exit"), "{error}");
}

/// It runs itself again, for a JVM whose heap no other test shares.
#[test]
#[ignore = "needs a JDK"]
fn a_small_heap_serves_many_rows_and_recovers_from_being_filled() {
    const IS_ALONE: &str = "SQLC_TEST_IS_ALONE";
    if std::env::var_os(IS_ALONE).is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.args(["--ignored", "--exact", std::thread::current().name().unwrap()]).env(IS_ALONE, "1");
        let output = alone.output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:#?}");
    }
    let mut session = session("jvm");
    session.set("sqlc.java.options", "-Xmx48m").unwrap();
    session.add_jar(jar()).unwrap();
    for name in ["Next", "Hoards", "Bulky"] {
        session.execute(&format!("CREATE TEMPORARY FUNCTION `{name}` AS '{name}'")).unwrap();
    }
    session.execute(&numbers(2_000_000)).unwrap();
    let hoarding = ("SELECT hoards(x) FROM (VALUES (1), (2)) AS v(x)", "error: java.lang.OutOfMemoryError");
    // Each of these makes more objects than the heap could hold.
    let strings = "SELECT COUNT(`next`('row ' || CAST(n AS STRING))) FROM numbers";
    let groups = "SELECT COUNT(*), SUM(s) FROM (SELECT bulky(n) AS s FROM numbers WHERE n <= 10000 GROUP BY n)";
    let frames = "SELECT MAX(s) FROM (SELECT bulky(n) OVER (PARTITION BY n) AS s FROM numbers WHERE n <= 200000)";
    check(&mut session, &[hoarding, (strings, "2000000"), hoarding, (frames, "200000")]);
    session.execute(&format!("DROP TABLE numbers; {}", numbers(10_000))).unwrap();
    check(&mut session, &[(groups, "10000|50005000"); 10]);
}

#[test]
#[ignore = "needs a JDK"]
fn inspect_lists_each_function() {
    let folder = Folder::new();
    let listing = output_of(folder.command(&["inspect"]).arg(jar()).env("JAVA_HOME", "."));
    let expected = [
        "Base: scalar\n  refused: the class Base has no method named eval\n",
        "Bulky: aggregate\n  (x BIGINT) -> BIGINT: hosted, since Bulky calls java.util.List.of at Bulky.java:2\n",
        "Next: scalar\n  (s STRING) -> STRING: translated\n  (x BIGINT NOT NULL) -> BIGINT NOT NULL: translated\n",
    ];
    assert!(expected.iter().all(|part| listing.contains(part)), "{listing}");
    assert_eq!(listing.lines().filter(|line| !line.starts_with(' ')).count(), CLASSES.len());
    folder.fails(&["inspect", "missing.jar"], 1, "the JAR 'missing.jar'");
}

#[test]
#[ignore = "needs a JDK"]
fn inspect_lists_the_signatures_of_asynchronous_and_lookup_functions() {
    let jar = jar_of(&[
        "Later extends AsyncScalarFunction { public void eval(java.util.concurrent.CompletableFuture<Long> f, String s) {} }",
        "Many extends AsyncTableFunction<String> {
            public void eval(java.util.concurrent.CompletableFuture<java.util.Collection<String>> f, Integer id) {} }",
        "Plain extends LookupFunction { public java.util.Collection<RowData> lookup(RowData key) { return null; } }",
        "Provided extends AsyncLookupFunction { Provided(int size) {}
            public java.util.concurrent.CompletableFuture<java.util.Collection<RowData>> asyncLookup(RowData key) { return null; } }",
        r#"Typed extends Typed0 {} @FunctionHint(input = @DataTypeHint("INT"), output = @DataTypeHint("ROW<a STRING>"))
            abstract class Typed0 extends LookupFunction { public java.util.Collection<RowData> lookup(RowData key) { return null; } }"#,
    ]);
    let expected = [
        "Later: asynchronous scalar",
        "  (s STRING) -> BIGINT: hosted, since it is asynchronous",
        "Many: asynchronous table",
        "  (id INT) -> STRING: hosted, since only a connector can call it",
        "Plain: lookup",
        "  (its table's keys) -> its table's row: hosted, since it is a LookupFunction",
        "Provided: asynchronous lookup",
        "  (its table's keys) -> its table's row: hosted, since only a connector can call it",
        "Typed: lookup",
        "  (INT) -> ROW<`a` STRING>: hosted, since it is a LookupFunction",
    ];
    assert_eq!(Vec::from_iter(output_of(Folder::new().command(&["inspect"]).arg(jar)).lines()), expected);
}
