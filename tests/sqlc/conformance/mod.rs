//! Runs the cases under `tests/conformance/cases`, which hold Flink's answers.
//!
//! `CASES=expr/casts` runs only the files whose paths contain that.
//! The files that use `${UDFS}` belong to the ignored tests, which build that JAR.

pub mod engine;

use std::io::Write;
use std::path::{Path, PathBuf};

use engine::{Setup, Verdict};

use crate::java::{self, Build};

/// The sources that need Java 11 or a recent Flink. The JARs for older ones take these from the default JAR.
const RECENT_SOURCES: [&str; 5] = ["/lookup/", "/Pad.java", "/Province.java", "/StepBy.java", "/Trims.java"];

/// A file needs a JVM only if it uses one of these packages or connectors, so that hosting hides no fault of the translator.
const HOSTED: [&str; 5] =
    ["'udf.library.", "'udf.types.Carriers", "'udf.lookup.", "'connector' = 'people'", "'connector' = 'inline'"];
/// In other files, only these calls do. They take or give Java's collections.
const HOSTED_CALLS: [&str; 3] = ["class_of(MAP[", "invert_map(", "enumerate("];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance")
}

/// The case files, as `folder/name.slt`.
fn files() -> Vec<String> {
    let names = |folder: PathBuf| {
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap())
    };
    let in_folder =
        |folder: String| names(root().join("cases").join(&folder)).map(move |name| format!("{folder}/{name}"));
    let wanted = std::env::var("CASES").unwrap_or_default();
    let mut files: Vec<_> = names(root().join("cases")).flat_map(in_folder).collect();
    files.retain(|file| file.ends_with(".slt") && file.contains(&wanted));
    files.sort();
    files
}

fn udfs(build: Build) -> PathBuf {
    let mut sources = java::sources_in("tests/conformance/udfs");
    if build.release >= Build::DEFAULT.release && build.flink == Build::DEFAULT.flink {
        return build.jar(&sources, None);
    }
    sources.retain(|(path, _)| !RECENT_SOURCES.iter().any(|recent| path.contains(recent)));
    build.jar(&sources, Some(&java::udfs()))
}

/// Runs the files that need a JAR, or else the others, under one set-up.
fn check(batch_size: Option<usize>, optimizer: bool, java: Option<(Build, &'static str)>) {
    let (build, execution) = java.unzip();
    let text = |file: &String| std::fs::read_to_string(root().join("cases").join(file)).unwrap();
    let needs_jar = |file: &String| text(file).contains("${UDFS}");
    let (files, others): (Vec<_>, _) = files().into_iter().partition(|file| needs_jar(file) == build.is_some());
    assert!(files.len() + others.len() > 0, "no case is selected");
    let (mut faults, mut passed) = (Vec::new(), 0);
    let jar = build.map(udfs).unwrap_or_default();
    let threads = batch_size.unwrap_or(3);
    for file in files {
        let text = text(&file);
        let may_decline = |line| {
            let sql = text.lines().nth(line as usize).unwrap_or_default();
            execution == Some("native")
                && (HOSTED.iter().any(|own| text.contains(own)) || HOSTED_CALLS.iter().any(|own| sql.contains(own)))
        };
        // The cases for the default setting make no sense under the other. Streams take long to compile, and their
        // operators don't read the setting.
        let is_varied = batch_size.is_some() || !optimizer;
        let runs_once = file == "defaults/invalid-results.slt" || file.starts_with("stream/") && is_varied;
        for flink_results in [false, true].into_iter().take(if runs_once { 1 } else { 2 }) {
            let setup = Setup { batch_size, threads, optimizer, flink_results, execution };
            for (line, verdict) in engine::run_file(&root().join("cases").join(&file), setup, &jar) {
                match verdict {
                    Verdict::Passes => passed += usize::from(!flink_results),
                    Verdict::Declined(_) if may_decline(line) => {}
                    Verdict::Declined(fault) | Verdict::Wrong(fault) => {
                        faults.push(format!("{file}:{line} under {setup:?}: {fault}"))
                    }
                }
            }
        }
    }
    if batch_size.is_none() && optimizer && java.is_none_or(|java| java == (Build::DEFAULT, "auto")) {
        let scope = match build {
            Some(_) => "of Java functions".to_owned(),
            None => format!("without the {} files that need a JAR (--ignored runs those)", others.len()),
        };
        #[expect(clippy::explicit_write, reason = "the test harness would swallow `eprintln!`")]
        writeln!(std::io::stderr(), "\nconformance {scope}: {passed} records pass").unwrap();
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

macro_rules! setups {
    ($($name:ident: $batch_size:expr, $optimizer:expr;)*) => {
        $(#[test]
        fn $name() {
            check($batch_size, $optimizer, None);
        })*

        mod with_jar {
            $(#[test]
            #[ignore = "needs a JDK"]
            fn $name() {
                super::check($batch_size, $optimizer, Some((super::Build::DEFAULT, "auto")));
            })*
        }
    };
}

setups! {
    default_settings: None, true;
    without_optional_rules: None, false;
    batches_of_one: Some(1), true;
    batches_of_one_without_optional_rules: Some(1), false;
    batches_of_two: Some(2), true;
    batches_of_two_without_optional_rules: Some(2), false;
}

#[test]
#[ignore = "needs a JDK"]
fn with_jar_all_hosted() {
    check(None, true, Some((Build::DEFAULT, "jvm")));
}

#[test]
#[ignore = "needs a JDK"]
fn with_jar_all_hosted_in_batches_of_two_without_optional_rules() {
    check(Some(2), false, Some((Build::DEFAULT, "jvm")));
}

#[test]
#[ignore = "needs a JDK"]
fn with_jar_for_java_8() {
    check(None, true, Some((Build { release: 8, ..Build::DEFAULT }, "native")));
}

#[test]
#[ignore = "needs a JDK"]
fn with_jar_for_java_17() {
    check(None, true, Some((Build { release: 17, ..Build::DEFAULT }, "native")));
}

#[test]
#[ignore = "needs a JDK"]
fn with_jar_for_flink_1_13() {
    check(None, true, Some((Build { release: 8, flink: "1.13.6", ..Build::DEFAULT }, "native")));
}
