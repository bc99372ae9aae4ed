//! sqlc as a `sqllogictest` database.

use std::path::Path;
use std::sync::{Arc, Mutex};

use sqlc::{Error, ErrorKind, Session, Statement, StatementKind};
use sqlc_frontend::external::why_declined;
use sqllogictest::{DB, DBOutput, DefaultColumnType, Record, Runner};

use crate::support::{cells, session};

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub batch_size: Option<usize>,
    pub threads: usize,
    pub optimizer: bool,
    pub flink_results: bool,
    /// `sqlc.java.execution`, for the files that call Java.
    pub execution: Option<&'static str>,
}

pub enum Verdict {
    Passes,
    /// It needs a JVM, which the set-up forbids, or comes after a statement that did.
    Declined(String),
    Wrong(String),
}

/// What the last record gave besides rows.
#[derive(Default)]
struct Outcome {
    types: String,
    error: Option<Error>,
}

#[derive(Clone)]
struct Engine {
    session: Session,
    variables: Vec<(&'static str, String)>,
    last: Arc<Mutex<Outcome>>,
}

impl DB for Engine {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let sql = self.variables.iter().fold(sql.to_owned(), |sql, (name, value)| sql.replace(name, value));
        let output = self.execute(&sql);
        self.last.lock().unwrap().error = output.as_ref().err().cloned();
        output
    }
}

impl Engine {
    fn execute(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let statement = Statement::parse(sql)?;
        let Some(query) = self.session.apply(&statement)? else { return Ok(DBOutput::StatementComplete(0)) };
        let rows = cells(&query, &query.collect()?);
        if statement.kind() == StatementKind::Insert {
            return Ok(DBOutput::StatementComplete(0));
        }
        let types: Vec<_> = query.columns().iter().map(|column| column.ty.to_string()).collect();
        let own = &types[usize::from(query.is_streaming())..];
        self.last.lock().unwrap().types = comparable(&own.join("; "));
        // The kinds have a letter in a record only if it has rows.
        Ok(DBOutput::Rows { types: vec![DefaultColumnType::Text; rows.first().map_or(own.len(), Vec::len)], rows })
    }
}

/// The verdict on each record of a file, by line.
pub fn run_file(path: &Path, setup: Setup, udfs: &Path) -> Vec<(u32, Verdict)> {
    let mut session = setup.execution.map_or_else(session, crate::java::session);
    let (scratch, last) = (tempfile::tempdir().unwrap(), Arc::<Mutex<Outcome>>::default());
    session.set("sqlc.optimizer", &setup.optimizer.to_string()).unwrap();
    session.set("sqlc.invalid-results", if setup.flink_results { "flink" } else { "error" }).unwrap();
    session.set("sqlc.threads", &setup.threads.to_string()).unwrap();
    setup.batch_size.into_iter().for_each(|size| session.set("sqlc.batch-size", &size.to_string()).unwrap());
    let variables = [("${HERE}", path.parent().unwrap()), ("${TMP}", scratch.path()), ("${UDFS}", udfs)];
    let engine = Engine {
        session,
        variables: variables.map(|(name, path)| (name, path.display().to_string())).into(),
        last: last.clone(),
    };
    let mut runner = Runner::new(|| std::future::ready(Ok(engine.clone())));
    runner.with_validator(|_, actual, expected| actual.iter().map(|row| row.join("\t")).eq(expected.iter().cloned()));
    runner.with_column_validator(sqllogictest::strict_column_validator);

    let may_refuse = !setup.flink_results && !path.parent().unwrap().ends_with("defaults");
    let (mut verdicts, mut types, mut declined) = (Vec::new(), None, None::<String>);
    for record in sqllogictest::parse_file(path).unwrap() {
        let (line, is_statement) = match &record {
            Record::Statement { loc, .. } => (loc.line(), true),
            Record::Query { loc, .. } => (loc.line(), false),
            Record::Comment(lines) => {
                types = lines.iter().find_map(|line| line.strip_prefix(" types: ")).map(comparable);
                continue;
            }
            _ => continue,
        };
        *last.lock().unwrap() = Outcome::default();
        let (ran, outcome) = (runner.run(record), last.lock().unwrap());
        let unsupported = outcome.error.as_ref().filter(|error| error.kind() == ErrorKind::Unsupported);
        let verdict = match (unsupported, ran, types.take()) {
            (Some(error), ..) if why_declined(error).is_some() => Verdict::Declined(error.to_string()),
            // Where Flink fails too, lacking the feature isn't the right reason.
            (Some(error), ..) => Verdict::Wrong(error.to_string()),
            (_, Err(_), _)
                if may_refuse
                    && outcome.error.as_ref().is_some_and(|e| e.message().contains("sqlc.invalid-results")) =>
            {
                Verdict::Passes
            }
            (_, Err(fault), _) => Verdict::Wrong(fault.kind().to_string()),
            (_, _, Some(types)) if types != outcome.types => {
                Verdict::Wrong(format!("types {}, not {types}", outcome.types))
            }
            _ if outcome.error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Internal) => {
                Verdict::Wrong(format!("{:?}", outcome.error))
            }
            _ => Verdict::Passes,
        };
        // A statement that couldn't be carried out may have left out a function, a table or a file.
        let verdict = match (verdict, &declined) {
            (Verdict::Wrong(_), Some(earlier)) => Verdict::Declined(earlier.clone()),
            (verdict, _) => verdict,
        };
        if let (Verdict::Declined(error), true) = (&verdict, is_statement) {
            declined = Some(error.clone());
        }
        verdicts.push((line, verdict));
    }
    verdicts
}

/// Flink's types without the marks that aren't compared.
fn comparable(types: &str) -> String {
    types.replace(" NOT NULL", "").replace(" *ROWTIME*", "").replace(" *PROCTIME*", "")
}
