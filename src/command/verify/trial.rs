//! Puts each statement to both engines.

use std::collections::{BTreeMap, BTreeSet};

use sqlc_frontend::plan::Scan;
use sqlc_frontend::syntax::{self, Action, Definition, FunctionBody, ObjectKind};
use sqlc_runtime::secrets::sql_has_secret;

use super::compare::Comparison;
use super::flink::{Flink, Silence};
use super::report::{Finding, Verdict, counted};
use super::subject::{Ran, Subject};

use crate::command::failure::{Failure, Outcome};
use crate::command::script::Piece;
use crate::{Error, ErrorKind, Session, Statement, StatementKind};

pub struct Trial {
    pub session: Session,
    pub flink: Flink,
    is_exact: bool,
    shown: usize,
    /// The functions with SQL bodies, which Flink hasn't heard of.
    own_functions: BTreeSet<String>,
    unwritten: Vec<Unwritten>,
}

/// A table that an `INSERT` would have written.
struct Unwritten {
    name: String,
    description: String,
    place: String,
}

impl Unwritten {
    /// None unless the statement reads it, under any name.
    fn note_for(&self, subject: &Subject<'_>) -> Option<String> {
        let Self { name, description, place } = self;
        let is_alias = |scan: &Scan| scan.source.as_ref().is_some_and(|source| source.describe() == *description);
        let scan = subject.scans().find(|scan| *scan.name == *name || is_alias(scan))?;
        Some(format!("'{}' is read as it is now, without the rows of the INSERT at {place}", scan.name))
    }
}

impl Trial {
    pub fn new(session: Session, flink: Flink, is_exact: bool, shown: usize) -> Self {
        Self { session, flink, is_exact, shown, own_functions: BTreeSet::new(), unwritten: Vec::new() }
    }

    /// Carries out a statement that changes the session. There is a finding only if an engine fails.
    pub fn change(&mut self, statement: &Statement<'_>) -> Outcome<Option<Finding>> {
        let ours = self.session.apply(statement).err();
        let is_for_flink = match &statement.syntax {
            syntax::Statement::Set(key, _) if key.starts_with("sqlc.") => false,
            syntax::Statement::Set(key, value) => {
                self.flink.settings.insert(key.clone(), value.clone());
                let refused = |error| failed(error, "sqlc refuses the setting", Verdict::Different);
                return ours.as_ref().map(refused).transpose();
            }
            syntax::Statement::Reset(key) => {
                self.flink.settings.retain(|own, _| key.as_ref().is_some_and(|key| key != own));
                false
            }
            syntax::Statement::Define(definition) => !self.concerns_sql_body(definition),
            syntax::Statement::AddJar(_) => true,
            // Flink can't unload a JAR, and the INSERTs of a statement set come one by one.
            _ => false,
        };
        match (ours, is_for_flink) {
            (None, false) => Ok(None),
            (Some(error), false) => failed(&error, "sqlc fails", Verdict::Undecided).map(Some),
            (Some(error), true) => self.unprepared(&error, statement.text(), false).map(Some),
            (None, true) => Ok(self.flink.plan(statement.text())?.err().map(unanswered)),
        }
    }

    fn concerns_sql_body(&mut self, Definition { kind, name, action, .. }: &Definition) -> bool {
        let name = name.last().to_lowercase();
        match action {
            Action::CreateFunction(FunctionBody::Sql(_)) | Action::AlterFunction(FunctionBody::Sql(_)) => {
                self.own_functions.insert(name);
                true
            }
            Action::Drop { .. } if *kind == ObjectKind::Function => self.own_functions.remove(&name),
            _ => false,
        }
    }

    /// For a statement that sqlc can't parse.
    pub fn unparsed(&mut self, piece: &Piece<'_>, error: &Error) -> Outcome<Finding> {
        self.unprepared(error, piece.text(), sql_has_secret(piece.text()))
    }

    /// Runs a query or an `INSERT` on both. Flink gets the piece's text.
    pub fn compare(&mut self, piece: &Piece<'_>, statement: &Statement<'_>, is_ordered: bool) -> Outcome<Finding> {
        let before = self.session.clone();
        let prepared = Subject::prepare(&before, statement);
        let subject = match prepared.and_then(|own| self.session.declare_new_table(statement).map(|()| own)) {
            Ok(subject) => subject,
            Err(error) => {
                let mut finding = self.unprepared(&error, piece.text(), false)?;
                let is_lenient = statement.kind() == StatementKind::Insert && finding.verdict == Verdict::Different;
                finding
                    .notes
                    .extend(is_lenient.then(|| "Flink hasn't asked the connector of the INSERT's table".into()));
                return Ok(finding);
            }
        };
        let stale: Vec<_> = self.unwritten.iter().filter_map(|table| table.note_for(&subject)).collect();
        self.unwritten.extend(subject.target.as_ref().map(|target| Unwritten {
            name: target.name.clone(),
            description: target.sink.describe(),
            place: piece.place(),
        }));
        if let Some(obstacle) = subject.obstacle() {
            return Ok(Finding::new(Verdict::Undecided, format!("not run, since {obstacle}")));
        }
        let mut finding = match subject.run() {
            Err(error) => {
                stop_if_cancelled(&error)?;
                let theirs = self.flink.run(piece.text())?;
                against(&error, theirs.as_ref().map(drop), "gives rows")?.with_figures([None, theirs.as_ref().ok()])
            }
            Ok(Ran { answer: None, .. }) => unanswered(Silence::TooLarge),
            Ok(Ran { answer: Some(ours), late_rows }) => match self.flink.run(piece.text())? {
                Ok(theirs) => {
                    let (answers, is_exact, shown) = ([&ours, &theirs], self.is_exact, self.shown);
                    let comparison = Comparison { subject: &subject, answers, is_ordered, is_exact, shown };
                    with_late_rows(comparison.finding()?, late_rows).with_figures(answers.map(Some))
                }
                Err(silence) => unanswered(silence).with_figures([Some(&ours), None]),
            },
        };
        // Rows that differ do so on any input, but a table that isn't there yet is no fault of an engine's.
        let both_answer = finding.figures.iter().all(Option::is_some);
        if !stale.is_empty() && (finding.verdict == Verdict::Same || !both_answer) {
            let found = if finding.verdict == Verdict::Same { "the rows are the same" } else { &finding.reason };
            finding.reason = format!("{found}, but a real run would have other input");
            finding.verdict = Verdict::Undecided;
        }
        finding.notes.extend(stale);
        Ok(finding)
    }

    /// Flink only plans the statement, since nothing tells whether its tables have an end.
    fn unprepared(&mut self, error: &Error, sql: &str, is_secret: bool) -> Outcome<Finding> {
        let theirs = self.flink.plan(sql)?.map_err(|silence| match silence {
            // A parser quotes any piece of a broken option.
            Silence::Refused(_) if is_secret => {
                Silence::Refused("its message isn't shown, as it may hold a secret".into())
            }
            other => other,
        });
        against(error, theirs.as_ref().copied(), "accepts it")
    }
}

fn with_late_rows(mut finding: Finding, late_rows: BTreeMap<String, u64>) -> Finding {
    for (table, count) in late_rows.into_iter().filter(|_| finding.verdict == Verdict::Different) {
        let rows = counted(count as i64, "late row");
        finding
            .notes
            .push(format!("sqlc left out {rows} of '{table}'; which are late on Flink also depends on its pace"));
    }
    finding
}

fn stop_if_cancelled(error: &Error) -> Outcome {
    if error.kind() == ErrorKind::Cancelled { Err(Failure::Cancelled) } else { Ok(()) }
}

fn failed(error: &Error, reason: &str, verdict: Verdict) -> Outcome<Finding> {
    stop_if_cancelled(error).map(|()| Finding::new(verdict, reason).noting(format!("sqlc: {error}")))
}

/// sqlc has failed.
fn against(error: &Error, theirs: Result<(), &Silence>, success: &str) -> Outcome<Finding> {
    match theirs {
        Ok(()) | Err(Silence::TooLarge) => {
            failed(error, &format!("sqlc fails, and Flink {success}"), Verdict::Different)
        }
        Err(Silence::Withheld) => {
            failed(error, "sqlc fails; Flink isn't given it, as it might write", Verdict::Different)
        }
        Err(Silence::Refused(message) | Silence::Failed(message)) => {
            Ok(failed(error, "both fail", Verdict::Undecided)?.noting(format!("Flink: {message}")))
        }
    }
}

/// sqlc hasn't failed.
fn unanswered(silence: Silence) -> Finding {
    match silence {
        Silence::Refused(message) => {
            Finding::new(Verdict::Undecided, "only sqlc accepts it").noting(format!("Flink: {message}"))
        }
        Silence::Failed(message) => {
            Finding::new(Verdict::Different, "Flink fails, and sqlc gives rows").noting(format!("Flink: {message}"))
        }
        Silence::Withheld => Finding::new(Verdict::Undecided, "Flink isn't given it, as it might write"),
        Silence::TooLarge => Finding::new(
            Verdict::Undecided,
            "the result is too large to hold; raise 'sqlc.memory-limit', or read fewer rows",
        ),
    }
}
