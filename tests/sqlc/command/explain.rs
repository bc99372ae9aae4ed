//! `sqlc explain`. What an explanation says is tested through the library.

use super::{Folder, SAVED, numbers};

const QUERY: &str =
    "CREATE FUNCTION odd(x BIGINT) RETURNS BOOLEAN RETURN x % 2 = 1; SELECT n FROM numbers WHERE odd(n)";

#[test]
fn every_stage_renders_in_every_format() {
    let (folder, script) = (Folder::new(), numbers(10) + QUERY);
    let stages = [
        ("bound", "Bound plan"),
        ("optimized", "odd  inlined"),
        ("pipelines", "written by the loop"),
        ("ir", "input #0"),
        ("clif", "brif"),
        ("asm", "ret"),
    ];
    for (stage, expected) in stages {
        let arguments = ["explain", "-e", &script, "--stage", stage];
        let text = folder.stdout(&arguments);
        assert!(text.contains(expected) && !text.contains('\x1b'), "{text}");
        let json = folder.json(&arguments);
        assert_eq!([&json["stage"], &json["functions"][0]["execution"]], [stage, "inlined"]);
        assert!(json["pipelines"][0]["code"].as_str().is_none_or(|code| code.contains(expected)));
        assert!(folder.stdout(&[&arguments[..], &["--format", "dot"]].concat()).starts_with("digraph plan {\n"));
    }
}

#[test]
fn it_runs_only_with_analyze_and_never_writes() {
    let (folder, tables) = (Folder::new(), numbers(10) + SAVED);
    let failing = ["explain", "-e", &tables, "-e", "INSERT INTO saved SELECT 1 / (n - 5) FROM numbers"];
    assert!(folder.stdout(&failing).contains("Insert into saved"));
    folder.fails(&[&failing[..], &["--analyze"]].concat(), 1, "zero");
    let insert = "INSERT OVERWRITE saved SELECT n FROM numbers WHERE n > 7";
    assert_eq!(folder.json(&["explain", "--analyze", "-e", &tables, "-e", insert])["plan"][0]["rows"], 3);
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn each_query_of_a_script_is_explained() {
    let folder = Folder::new().with("job.sql", "SELECT 1;\nSHOW TABLES;\nEXPLAIN SELECT\n  2;");
    let text = folder.stdout(&["explain", "job.sql"]);
    let headings: Vec<_> = text.lines().filter(|line| line.starts_with('━')).collect();
    assert_eq!(headings, ["━━ job.sql, line 1: SELECT 1", "━━ job.sql, line 3: EXPLAIN SELECT 2"]);
    assert_eq!(folder.stdout(&["explain", "job.sql", "--format", "json"]).lines().count(), 2);
    folder.fails(&["explain", "-e", "SHOW TABLES"], 1, "there is no query or INSERT");
}

#[test]
fn the_explain_statement_keeps_its_lines_in_a_table() {
    let text = Folder::new().stdout(&["run", "-e", "EXPLAIN SELECT 1"]);
    assert!(text.starts_with("Optimized plan\n  ● Values"), "{text}");
}

#[test]
fn the_table_of_a_create_table_as_is_declared_and_not_written() {
    let script = "CREATE TABLE u WITH ('connector' = 'filesystem', 'path' = 'u', 'format' = 'csv') AS SELECT 1 AS a;
                  INSERT INTO u VALUES (2)";
    let folder = Folder::new();
    assert_eq!(folder.stdout(&["explain", "--analyze", "-e", script]).matches("Insert into u").count(), 2);
    assert!(folder.names().is_empty());
}
