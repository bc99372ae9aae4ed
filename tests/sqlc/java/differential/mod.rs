//! Java methods must give the same values and exceptions through sqlc as on JDK 17.
//!
//! The methods are the lines of `expressions.txt` and `shortcuts.txt`, and random ones. A seed draws the rows and the random methods, and
//! takes one run of `javac` and one of `java`. `SEEDS=100` tries more seeds, and `ONLY=text` only the methods whose
//! source holds that text.

mod coverage;
mod generate;
mod inputs;

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::Command;

use arrow_select::take::take_record_batch;
use fastrand::Rng;
use inputs::{COLUMNS, Table};
use sqlc::arrow_array::{RecordBatch, UInt32Array};
use sqlc::{ErrorKind, Query, Session};

use super::{Build, output_of};
use crate::fixtures::{push, session_for};

const BUILD: Build = Build { release: 17, options: &["-g", "-parameters"], ..Build::DEFAULT };

/// The exceptions whose messages sqlc may refuse to give.
const UNWORDED: [&str; 4] =
    ["NullPointerException", "ClassCastException", "PatternSyntaxException", "NumberFormatException"];

/// One function. What it gives is spelled with its length and hash, which show any half of a surrogate pair.
struct Case {
    /// Fields and their `open`, if it has any. It then never fails, since that would start them afresh.
    members: String,
    /// A block that returns a value.
    body: String,
    /// Whether an exception is caught and returned as text, rather than left to fail the query.
    catches: bool,
    /// Whether the value is a double that may be off by a few units in the last place.
    is_approximate: bool,
}

impl Case {
    fn mentions(&self, variable: &str) -> bool {
        self.body.split(|c: char| !c.is_alphanumeric()).any(|word| word == variable)
    }

    /// The positions of the columns that it takes.
    fn columns(&self) -> Vec<usize> {
        (0..COLUMNS.len()).filter(|&column| column == 0 || self.mentions(COLUMNS[column].name)).collect()
    }

    fn class(&self, number: usize) -> String {
        let list = |spell: fn(&inputs::Column) -> String| {
            self.columns().iter().map(|&column| spell(&COLUMNS[column])).collect::<Vec<_>>().join(", ")
        };
        let call = format!("return shown(String.valueOf(run({})));", list(|column| column.argument()));
        let caught = if self.members.is_empty() { "any" } else { "any.getClass()" };
        format!(
            "public static class C{number} extends ScalarFunction {{ {} public String eval({}) throws Exception {{ {} }}\n\
             Object run({}) throws Exception {} }}\n",
            self.members,
            list(|column| column.parameter()),
            if self.catches {
                format!("try {{ {call} }} catch (Throwable any) {{ return \"!\" + {caught}; }}")
            } else {
                call
            },
            list(|column| format!("{} {}", column.java, column.name)),
            self.body,
        )
    }

    fn agrees(&self, expected: &str, actual: &sqlc::Result<String>) -> bool {
        let double = |text: &str| text.split('#').next().and_then(|number| number.parse::<f64>().ok());
        match (actual, expected.strip_prefix('!')) {
            (Ok(actual), _) if actual == expected => true,
            // Both may be a unit off, or for the hyperbolic functions a little more.
            (Ok(actual), _) => {
                let pair = double(actual).zip(double(expected)).filter(|_| self.is_approximate);
                pair.is_some_and(|(a, b)| a.to_bits().abs_diff(b.to_bits()) <= 2)
            }
            (Err(error), _) if error.message().contains("the text holds half a surrogate pair") => self.mentions("r"),
            (Err(error), Some(thrown)) if error.kind() == ErrorKind::Data => {
                let (error, class) = (error.to_string().replace('\n', "\\n"), thrown.split(':').next().unwrap());
                let may_be_unworded = UNWORDED.iter().any(|name| class.ends_with(name)) && error.contains(class);
                match self.catches {
                    true => may_be_unworded && error.contains("can't word"),
                    false => may_be_unworded || error.contains(&format!("{thrown} at ")),
                }
            }
            (Err(_), _) => false,
        }
    }
}

/// A line once for each choice among the words between backquotes. Equal lists make the same choice.
fn alternatives(line: &str) -> Vec<String> {
    let Some(list) = line.split('`').nth(1) else { return vec![line.to_owned()] };
    list.split(' ')
        .flat_map(|word| alternatives(&line.replace(&format!("`{list}`"), &word.replace('·', " "))))
        .collect()
}

fn listed_cases() -> Vec<Case> {
    let lines = [include_str!("expressions.txt"), include_str!("shortcuts.txt")].into_iter().flat_map(str::lines);
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let case = |line: String| {
        let text = line.trim_start_matches("~ ");
        let body = if text.starts_with('{') { text.to_owned() } else { format!("{{ return {text}; }}") };
        Case { members: String::new(), body, catches: true, is_approximate: line.starts_with('~') }
    };
    lines.flat_map(alternatives).map(case).collect()
}

fn jar_of(cases: &[Case], build: Build) -> PathBuf {
    let classes: String = cases.iter().enumerate().map(|(number, case)| case.class(number)).collect();
    let source = format!(
        "import java.math.*; import java.nio.charset.*; import java.util.*; import java.util.concurrent.*;
         import java.util.function.*; import java.util.regex.*; import org.apache.flink.table.annotation.*;
         import org.apache.flink.table.functions.*;
         public class Cases extends Helpers {{\n{classes}}}"
    );
    build.sources(&[&source, include_str!("Helpers.java"), include_str!("Reference.java")])
}

/// What a query gives for each row, going on after those that fail.
fn outcomes(query: &Query, batch: &RecordBatch) -> Vec<sqlc::Result<String>> {
    let mut outcomes = Vec::new();
    while outcomes.len() < batch.num_rows() {
        let (rows, error) = push(query, &batch.slice(outcomes.len(), batch.num_rows() - outcomes.len()));
        outcomes.extend(rows.into_iter().map(Ok).chain(error.map(Err)));
    }
    outcomes
}

/// Runs a function on every row, and on the literals of one if it is given, which takes the translator's folding.
fn compare(
    session: &Session,
    table: &Table,
    (name, case): (&str, &Case),
    expected: &[&str],
    literal_row: Option<usize>,
) -> Result<(), String> {
    let by_name = |column: usize| COLUMNS[column].name.to_owned();
    let run = |session: &Session, argument: &dyn Fn(usize) -> String, batch: &RecordBatch| {
        let arguments: Vec<_> = case.columns().into_iter().map(argument).collect();
        let query = session.prepare(&format!("SELECT {name}({}) FROM t", arguments.join(", ")));
        query.map(|query| outcomes(&query, batch)).map_err(|error| error.message().to_owned())
    };
    let mut all: Vec<_> = run(session, &by_name, &table.batch)?.into_iter().enumerate().collect();
    if let Some(row) = literal_row.filter(|_| case.members.is_empty()) {
        // The first argument stays a column, so that the call as a whole isn't folded.
        let literal = |column| if column == 0 { COLUMNS[0].name.into() } else { table.literal(row, column) };
        all.extend(run(session, &literal, &table.batch.slice(row, 1))?.into_iter().map(|outcome| (row, outcome)));
    }
    if case.mentions("s") && case.members.is_empty() {
        // A few batches of ASCII get code of their own.
        let (plain, mut in_pairs) = (table.ascii_rows(), session.clone());
        in_pairs.set("sqlc.batch-size", "2").unwrap();
        let batch =
            take_record_batch(&table.batch, &plain.iter().map(|&row| row as u32).collect::<UInt32Array>()).unwrap();
        all.extend(plain.into_iter().zip(run(&in_pairs, &by_name, &batch)?));
    }
    let wrong = all.iter().filter(|(row, actual)| !case.agrees(expected[*row], actual));
    let faults = wrong.take(3).map(|(row, actual)| {
        let actual = actual.as_ref().map_or_else(|error| format!("error: {}", error.message()), Clone::clone);
        format!("on {}\n    Java: {}\n    sqlc: {actual}", table.describe(*row, &case.columns()), expected[*row])
    });
    Some(faults.collect::<Vec<_>>()).filter(|faults| !faults.is_empty()).map_or(Ok(()), |all| Err(all.join("\n  ")))
}

fn check(rows: usize, draw: impl Fn(&mut Rng) -> (Vec<Case>, Build)) {
    let (only, mut faults, mut compared) = (std::env::var("ONLY").unwrap_or_default(), Vec::new(), 0);
    for seed in crate::support::seeds(1) {
        let mut rng = Rng::with_seed(seed);
        let (table, (cases, build)) = (Table::new(&mut rng, rows), draw(&mut rng));
        let (jar, file) = (jar_of(&cases, build), tempfile::NamedTempFile::new().unwrap());
        fs::write(&file, table.for_java()).unwrap();
        let mut java = Command::new("java");
        java.args(["-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8", "-Duser.language=en", "-cp"]);
        java.arg(std::env::join_paths([jar.clone(), build.flink_home().join("lib/*")]).unwrap());
        let answers = output_of(java.arg("Reference").arg(file.path()).arg(cases.len().to_string()));
        let (answers, mut session): (Vec<_>, _) = (answers.split('\n').collect(), session_for(&table.batch));
        assert_eq!(answers.len(), cases.len() * rows + 1);
        session.add_jar(jar).unwrap();
        for (number, (case, expected)) in cases.iter().zip(answers.chunks(rows)).enumerate() {
            let (name, literal_row) = (format!("f{number}"), Some(rng.usize(..4 * rows)).filter(|&row| row < rows));
            if case.body.contains(&only) {
                compared += 1;
                session.execute(&format!("CREATE FUNCTION {name} AS 'Cases$C{number}'")).unwrap();
                let run = AssertUnwindSafe(|| compare(&session, &table, (&name, case), expected, literal_row));
                let fault = catch_unwind(run).unwrap_or(Err("it panics".into())).err();
                faults.extend(fault.map(|fault| format!("seed {seed}: {}{}\n  {fault}", case.members, case.body)));
            }
        }
    }
    assert!(compared > 0, "no method has the text of ONLY");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
#[ignore = "needs a JDK"]
fn listed_expressions_mean_what_they_do_in_java() {
    check(300, |_| (listed_cases(), BUILD));
}

#[test]
#[ignore = "needs a JDK"]
fn random_methods_mean_what_they_do_in_java() {
    check(60, |rng| {
        let case = |number| {
            let (members, body) = generate::method(rng, number % 2 == 0);
            Case { catches: !members.is_empty() || rng.bool(), members, body, is_approximate: false }
        };
        // These two concatenate strings differently.
        ((0..40).map(case).collect(), Build { release: if rng.bool() { 8 } else { 17 }, ..BUILD })
    });
}
