//! Random queries as conformance cases, whose answers real Flink fills in.
//!
//! The files stay under `target/tmp/generated`, in folders named after their content, so each is recorded only once.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;

use super::generate::{self, COLUMNS, Dialect, TABLES};
use super::{Tally, functions, report, seeds, tables};
use crate::conformance::engine::{self, Setup, Verdict};
use crate::java;
use crate::support::session;

/// A table in a file. Flink would fold a query of `VALUES` and run little of it.
fn declaration(name: &str, path: &str) -> String {
    let columns = COLUMNS.map(|(name, ty, _)| format!("{name} {ty}{}", if name == "k" { " NOT NULL" } else { "" }));
    let options = format!("'connector' = 'filesystem', 'path' = '{path}', 'format' = 'json'");
    format!("CREATE TABLE {name} ({}) WITH ({options})", columns.join(", "))
}

/// A case file without answers.
fn questions(seeds: Range<u64>) -> String {
    let tables = TABLES.map(|(name, _)| declaration(name, &format!("${{HERE}}/{name}")));
    let statements = functions::declarations("${UDFS}").into_iter().chain(tables);
    let queries = seeds.map(|seed| {
        let (sql, is_sorted) = generate::query(&mut Rng::with_seed(seed), Dialect::Flink);
        format!("# seed {seed}\nquery{}\n{sql}\n\n", if is_sorted { "" } else { " rowsort" })
    });
    statements.map(|sql| format!("statement ok\n{sql}\n\n")).chain(queries).collect()
}

/// The case file for some seeds, with the queries that Flink answers. `flink.log` beside it has the others.
fn recorded(table_seed: u64, seeds: Range<u64>) -> PathBuf {
    let (mut source, questions, mut hasher) = (session(), questions(seeds.clone()), DefaultHasher::new());
    tables::register(&mut source, table_seed, Dialect::Flink);
    (&questions, TABLES.map(|(name, _)| crate::support::rows(&source, &format!("TABLE {name}")).unwrap()))
        .hash(&mut hasher);
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("generated/{}-{:x}", seeds.start, hasher.finish()));
    let (asked, answered) = (folder.join("asked.slt"), folder.join("answered.slt"));
    if answered.exists() {
        return answered;
    }
    for (name, _) in TABLES {
        fs::create_dir_all(folder.join(name)).unwrap();
        let file = declaration(&format!("{name}_file"), folder.join(name).to_str().unwrap());
        source.execute(&format!("{file}; INSERT OVERWRITE {name}_file TABLE {name}")).unwrap();
    }
    fs::write(&asked, questions).unwrap();
    let mut flink = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/flink/flink"));
    // It fails if any query does, so its status says little.
    let output = flink.arg("record").arg(&asked).env("UDFS", java::udfs()).output().unwrap();
    fs::write(folder.join("flink.log"), [output.stdout, output.stderr].concat()).unwrap();
    let text = fs::read_to_string(&asked).unwrap();
    assert!(text.contains("# types:"), "Flink answered nothing; see {}/flink.log", folder.display());
    let records = text.split("\n\n").filter(|record| record.starts_with("statement") || record.contains("# types:"));
    fs::write(&answered, records.collect::<Vec<_>>().join("\n\n") + "\n").unwrap();
    answered
}

#[test]
#[ignore = "needs a JDK"]
fn random_queries_give_flinks_answers() {
    let setup = Setup { batch_size: None, threads: 2, optimizer: true, flink_results: true, execution: Some("auto") };
    let (mut tally, mut asked) = (Tally::default(), 0);
    for (table_seed, seeds) in seeds(8) {
        asked += seeds.clone().count();
        let file = recorded(table_seed, seeds);
        let text = fs::read_to_string(&file).unwrap();
        let lines: Vec<_> = text.lines().collect();
        for (line, verdict) in engine::run_file(&file, setup, &java::udfs()) {
            let (before, record) = lines.split_at(line as usize - 1);
            let fault = match verdict {
                Verdict::Passes => None,
                Verdict::Declined(fault) | Verdict::Wrong(fault) => Some(format!("{}:{line}: {fault}", file.display())),
            };
            match before.iter().rev().find_map(|line| line.strip_prefix("# seed ")) {
                Some(seed) => tally.check(seed.parse().unwrap(), record[1], || {
                    fault.map_or(Ok(record.get(3).is_some_and(|row| !row.is_empty())), Err)
                }),
                None => assert_eq!(fault, None),
            }
        }
    }
    report(&format!("Flink failed on {} of {asked} queries", asked - tally.queries));
    assert!(asked < 20 || tally.queries > asked / 2, "Flink fails on most queries, so little is compared");
    tally.finish("against Flink");
}
