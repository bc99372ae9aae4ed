//! `sqlc verify`. Starting Flink takes seconds, so each test that does has several statements.

use std::path::Path;
use std::process::Command;

use super::{Folder, SAVED};
use crate::java::{flink_home, jar_of, output_of};

const SALES: &str = "CREATE TABLE sales (id INT, item STRING, price DOUBLE)
    WITH ('connector' = 'filesystem', 'path' = 'sales.csv', 'format' = 'csv', 'csv.null-literal' = '');";

/// The folder `tmp` is the command's temporary one.
fn folder(script: &str) -> Folder {
    let folder = Folder::new().with("sales.csv", "1,tea,1.5\n2,jam,2.25\n3,tea,\n").with("init.sql", SALES);
    std::fs::create_dir(folder.0.path().join("tmp")).unwrap();
    folder.with("job.sql", script)
}

fn command(folder: &Folder) -> Command {
    let options = "sqlc.java.options=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
    let mut command = folder.command(&["verify", "-i", "init.sql", "job.sql", "-D", options]);
    command.env("FLINK_HOME", flink_home()).env("TMPDIR", folder.0.path().join("tmp"));
    command
}

fn is_untouched(folder: &Folder) -> bool {
    folder.names() == ["init.sql", "job.sql", "sales.csv", "tmp"]
        && folder.0.path().join("tmp").read_dir().unwrap().next().is_none()
}

/// What is said of each statement, and the last line.
#[track_caller]
fn findings(command: &mut Command, status: i32, stderr: &str) -> Vec<String> {
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!((output.status.code(), &*errors), (Some(status), stderr), "{out}");
    out.split("\n\n").map(str::to_owned).collect()
}

#[test]
fn what_flink_cannot_be_given_is_refused() {
    let folder = Folder::new().with("t.csv", "a\n1\n");
    folder.fails(&["verify", "--table", "t=t.csv", "-e", "TABLE t"], 2, "declare it with CREATE TABLE");
    folder.fails(&["verify", "--catalog", "shop", "-e", "SELECT 1"], 2, "-i shop/catalog.sql");
    folder.fails(&["verify", "-e", "SHOW TABLES"], 1, "there is no query or INSERT to verify");
    assert_eq!(folder.names(), ["t.csv"]);
}

#[test]
fn a_missing_flink_or_java_comes_with_its_remedy() {
    let folder = Folder::new().with("flink.jar", "");
    let cases = [
        ("sqlc.threads=1", "Flink's JARs aren't found. Set FLINK_HOME, or run: python3 -m pip install"),
        ("sqlc.java.class-path=flink.jar", "there is no java on the PATH. Set JAVA_HOME, or run: "),
    ];
    for (setting, remedy) in cases {
        let mut command = folder.command(&["verify", "-e", "SELECT 1", "-D", setting]);
        command.env_remove("FLINK_HOME").env_remove("JAVA_HOME").env("PATH", "").env("HOME", folder.0.path());
        let output = command.output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(remedy),
            "{output:?}"
        );
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_script_that_agrees_passes_and_writes_nothing() {
    let folder = folder(
        "CREATE FUNCTION noisy AS 'Noisy';
        CREATE FUNCTION unused(x INT) RETURNS INT RETURN x;
        SET 'sqlc.batch-size' = '2';
        SELECT noisy(id), item, price, CAST(price AS FLOAT), CAST(price AS DECIMAL(30, 4)), id > 1, x'00ff',
            DATE '1969-12-31', TIME '03:04:05', TIMESTAMP '1969-01-02 03:04:05.678901', TO_TIMESTAMP_LTZ(id, 3),
            INTERVAL '1' DAY, INTERVAL '2' MONTH, ARRAY[price], MAP['b', id, 'a', 2], ROW(id, item), REPEAT('é', 200)
        FROM sales ORDER BY id DESC;
        CREATE TABLE parts (n BIGINT, price DECIMAL(3, 1), part STRING) PARTITIONED BY (part)
            WITH ('connector' = 'filesystem', 'path' = 'parts', 'format' = 'csv');
        EXECUTE STATEMENT SET BEGIN
            INSERT OVERWRITE parts PARTITION (part = 'a') SELECT id, 1.25 FROM sales;
        END;
        SET 'execution.runtime-mode' = 'streaming';
        CREATE TABLE shown (item STRING PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'print');
        INSERT INTO shown SELECT item, COUNT(*) FROM sales GROUP BY item;",
    );
    let noisy =
        r#"Noisy extends ScalarFunction { public int eval(Integer x) { System.out.println("noise"); return -x; } }"#;
    let found = findings(command(&folder).arg("-j").arg(jar_of(&[noisy])), 0, "");
    assert_eq!(found.len(), 4, "{found:#?}");
    assert!(found[0].starts_with("job.sql, line 4: SELECT noisy(id)"), "{found:#?}");
    for (finding, rows) in found.iter().zip(["3 rows in ", "3 rows in ", "2 rows after 4 changes in "]) {
        let lines: Vec<_> = finding.lines().collect();
        assert!(
            lines.len() == 4 && lines[1] == "  same" && lines[2..].iter().all(|own| own.contains(rows)),
            "{finding}"
        );
    }
    assert!(found[3].starts_with("Against Flink 1.20.5: 3 same; sqlc took "), "{found:#?}");
    assert!(is_untouched(&folder));
}

#[test]
#[ignore = "needs a JDK"]
fn each_kind_of_disagreement_has_its_verdict() {
    let rows = "they differ in s
+-------+----+-------+
| from  | id | s     |
+-------+----+-------+
| Flink | 1  | '😀'  |
| sqlc  | 1  | '*😀' |
+-------+----+-------+
  not shown: 2 rows from sqlc, and 2 rows from Flink";
    let cases: &[(&str, &[&str])] = &[
        (
            "SELECT id, LPAD('😀', id + 1, '*') AS s FROM sales",
            &["different: 3 rows only from sqlc, and 3 rows only", rows],
        ),
        ("INSERT INTO saved SELECT id * 2000000000 FROM sales", &["different: sqlc fails, and Flink gives rows"]),
        (
            "INSERT INTO saved SELECT CAST(item AS INT) FROM sales",
            &["undecided: both fail", "Flink: NumberFormatException"],
        ),
        (
            "CREATE TABLE copied WITH ('connector' = 'filesystem', 'path' = 'copied', 'format' = 'csv') AS TABLE sales",
            &["\n  same\n", "Flink  3 rows"],
        ),
        ("TABLE copied", &["undecided: both fail, but a real run would have other input", "job.sql, line 4"]),
        (
            "SELECT n == 1 FROM saved",
            &["undecided: both fail, but a real run would have other input", "job.sql, line 2"],
        ),
        ("SELECT 1 == 1", &["undecided: only sqlc accepts it"]),
        ("SELECT twice(1)", &["undecided: not run, since it calls twice"]),
        ("TABLE piped", &["undecided: not run, since 'piped' reads the standard input"]),
        ("TRUNCATE TABLE sales", &["different: sqlc fails; Flink isn't given it"]),
        (
            "SELECT * FROM sales /*+ OPTIONS('format' = 'https://me:hunter22@host') */",
            &["undecided: both fail", "Flink: "],
        ),
        ("CREATE TABLE broken (a INT) WITH ('password' 'hunter22')", &["undecided: both fail"]),
        (
            "SET 'execution.runtime-mode' = 'streaming'; TABLE endless",
            &["undecided: not run, since 'endless' has no end"],
        ),
    ];
    let definitions = "CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x;
        CREATE TABLE piped (a INT) WITH ('connector' = 'stdin', 'format' = 'csv');
        CREATE TABLE endless (a INT) WITH ('connector' = 'datagen');";
    let script: String = cases.iter().map(|(sql, _)| format!("{sql};\n")).collect();
    let folder = folder(&script).with("init.sql", [SALES, SAVED, definitions].concat());
    let warning = "warning: Flink runs locally and keeps nothing, so it isn't given these settings: state.backend\n";
    let found = findings(command(&folder).args(["--show", "1", "-D", "state.backend=rocksdb"]), 3, warning);
    assert_eq!(found.len(), cases.len() + 1, "{found:#?}");
    for (finding, (_, parts)) in found.iter().zip(cases) {
        assert!(parts.iter().all(|part| finding.contains(part)) && !finding.contains("hunter22"), "{finding}");
    }
    assert!(found[cases.len()].contains(": 1 same, 3 different, 9 undecided; "), "{found:#?}");
    assert!(is_untouched(&folder));
}

#[test]
#[ignore = "needs a JDK"]
fn a_flink_that_does_not_start_says_why() {
    let folder = folder("SELECT 1");
    let cases = [
        ("sqlc.java.options=-Xwrong".to_owned(), "Unrecognized option: -Xwrong", false),
        (format!("sqlc.java.class-path={}/lib/flink-csv-1.20.5.jar", flink_home().display()), "ClassNotFound", true),
    ];
    for (setting, cause, has_remedy) in cases {
        let output = command(&folder).args(["-D", &setting]).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.starts_with("error: Flink doesn't start: ") && said.contains(cause), "{said}");
        assert_eq!((output.status.code(), said.contains("pip install")), (Some(1), has_remedy), "{said}");
    }
    assert!(is_untouched(&folder));
}

#[cfg(target_os = "linux")]
mod process {
    use std::fs;
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Child;
    use std::time::{Duration, Instant};

    use nix::sys::signal::Signal;

    use super::super::stopping::send;
    use super::*;

    #[track_caller]
    fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
        let start = Instant::now();
        loop {
            if let Some(found) = found() {
                return found;
            }
            assert!(start.elapsed() < Duration::from_secs(120), "it doesn't happen");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn jvm_of(sqlc: &Child) -> u32 {
        let is_child = |pid: &u32| {
            fs::read_to_string(format!("/proc/{pid}/status"))
                .is_ok_and(|own| own.contains(&format!("PPid:\t{}\n", sqlc.id())))
        };
        wait_for(|| {
            fs::read_dir("/proc")
                .unwrap()
                .flatten()
                .filter_map(|own| own.file_name().to_str()?.parse().ok())
                .find(is_child)
        })
    }

    fn is_gone(pid: u32) -> bool {
        fs::read_to_string(format!("/proc/{pid}/status")).map_or(true, |status| status.contains("zombie"))
    }

    /// The addresses that a process listens on, as the kernel spells them.
    fn addresses(pid: u32) -> Vec<String> {
        let files = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
        let files: Vec<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
        let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
        let sockets = tables.iter().flat_map(|table| table.lines()).map(|line| Vec::from_iter(line.split_whitespace()));
        let own = sockets.filter(|own| own[3] == "0A" && files.contains(&format!("socket:[{}]", own[9]).into()));
        own.map(|own| own[1].split(':').next().unwrap().to_owned()).collect()
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn flink_listens_on_loopback_and_ends_with_ctrl_c() {
        // Only Flink keeps to this pace in batch mode.
        let folder = folder(
            "CREATE TABLE slow (n INT)
                WITH ('connector' = 'datagen', 'number-of-rows' = '1000', 'rows-per-second' = '1');
            SET 'rest.bind-address' = '127.0.0.2';
            TABLE slow",
        );
        let mut child = command(&folder).spawn().unwrap();
        let mut out = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(out.next().unwrap().unwrap(), "job.sql, line 4: TABLE slow");
        let jvm = jvm_of(&child);
        // For blobs, for REST and for the result.
        let addresses = wait_for(|| Some(addresses(jvm)).filter(|all| all.len() >= 3));
        send(&child, Signal::SIGINT);
        assert_eq!(child.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
        assert!(addresses.iter().all(|own| own.ends_with("0100007F")), "{addresses:?}");
        assert!(is_gone(jvm) && is_untouched(&folder));
    }

    #[test]
    #[ignore = "needs a JDK"]
    fn flink_does_not_outlive_a_killed_sqlc() {
        let folder = folder("TABLE sales");
        let mut child = command(&folder).spawn().unwrap();
        let jvm = jvm_of(&child);
        wait_for(|| fs::read_dir(format!("/proc/{jvm}/task")).unwrap().flatten().nth(12));
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_for(|| is_gone(jvm).then_some(()));
        assert!(is_untouched(&folder));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn the_same_code_records_conformance_cases() {
    let folder = Folder::new().with("new.slt", "query\nSELECT 1 + 1, ''\n");
    let mut flink = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/flink/flink"));
    assert_eq!(output_of(flink.arg("record").arg(folder.0.path().join("new.slt"))), "new.slt: ok\n");
    assert_eq!(folder.read("new.slt"), "# types: INT; CHAR(0)\nquery TT\nSELECT 1 + 1, ''\n----\n2\t(empty)\n");
}
