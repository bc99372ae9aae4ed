//! What `sqlc.Session` wraps.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sqlc::connector::Zone;
use sqlc::{Error, Instant, Result, Statement, StatementKind, Timestamp};

use crate::errors::{detached, raise};
use crate::explanation::Explanation;
use crate::query::Query;
use crate::result::{Rows, Shape};
use crate::stages::Stage;
use crate::{capsules, functions, interrupt};
use sqlc_runtime::lock;

#[pyclass(frozen, module = "sqlc._native")]
pub struct Session {
    session: Mutex<sqlc::Session>,
    /// The thread that has locked it.
    holder: Mutex<Option<ThreadId>>,
}

impl Session {
    /// Queries run outside the lock, so threads can share a session, and a function can use its own.
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut sqlc::Session) -> Result<T> + Send) -> PyResult<T> {
        detached(py, || {
            let Self { session, holder } = self;
            if *lock(holder) == Some(thread::current().id()) {
                return Err(Error::sql("a function's module can't use the session that is importing it"));
            }
            let mut session = lock(session);
            *lock(holder) = Some(thread::current().id());
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut session)));
            *lock(holder) = None;
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        })
    }

    fn carry_out(&self, statement: &Statement<'_>, values: &Bound<'_, PyTuple>) -> PyResult<Option<Rows>> {
        let py = values.py();
        let query = self.with(py, |session| session.apply(statement))?;
        if query.is_none() && !values.is_empty() {
            return Err(raise(py, &Error::sql("the statement has no `?` for the values")));
        }
        let rows = query.map(|query| Query::new(py, query)?.execute(values)).transpose()?;
        Ok(rows.filter(|_| statement.kind() != StatementKind::Insert))
    }
}

fn no_rows() -> Rows {
    Shape::new(Vec::new(), Zone::UTC).rows(Vec::new())
}

#[pymethods]
impl Session {
    #[new]
    fn new(py: Python<'_>, catalog: Option<PathBuf>) -> PyResult<Self> {
        sqlc::command::start_log();
        let mut session =
            detached(py, || catalog.map_or_else(|| Ok(sqlc::Session::new()), sqlc::Session::with_catalog))?;
        functions::add_language(&mut session);
        Ok(Self { session: Mutex::new(session), holder: Mutex::default() })
    }

    fn set(&self, py: Python<'_>, key: &str, value: &str) -> PyResult<()> {
        self.with(py, |session| session.set(key, value))
    }

    fn add_jar(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(py, |session| session.add_jar(path))
    }

    fn register_table(&self, name: &str, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let (schema, batches) = capsules::table_of(data)?;
        self.with(data.py(), |session| session.register_batches(name, &schema, batches))
    }

    fn register_input(&self, name: &str, schema: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, schema) = (schema.py(), capsules::schema_of(schema)?);
        self.with(py, |session| session.register_input(name, &schema))
    }

    fn register_file(&self, py: Python<'_>, name: &str, path: PathBuf) -> PyResult<()> {
        self.with(py, |session| session.register_file(name, path))
    }

    fn register_function(&self, name: &str, definition: &Bound<'_, PyAny>) -> PyResult<()> {
        let function = functions::declared(definition).map_err(|error| raise(definition.py(), &error))?;
        self.with(definition.py(), |session| {
            session.register_declared(name, function);
            Ok(())
        })
    }

    fn execute(&self, py: Python<'_>, script: &str) -> PyResult<Rows> {
        let mut last = None;
        for statement in sqlc::statements(script) {
            let statement = statement.map_err(|error| raise(py, &error))?;
            last = self.carry_out(&statement, &PyTuple::empty(py))?.or(last);
            py.check_signals()?;
        }
        Ok(last.unwrap_or_else(no_rows))
    }

    fn sql(&self, sql: &str, values: &Bound<'_, PyTuple>) -> PyResult<Rows> {
        let statement = Statement::parse(sql).map_err(|error| raise(values.py(), &error))?;
        Ok(self.carry_out(&statement, values)?.unwrap_or_else(no_rows))
    }

    fn prepare(&self, py: Python<'_>, sql: &str) -> PyResult<Query> {
        Query::new(py, self.with(py, |session| session.prepare(sql))?)
    }

    fn explain(&self, py: Python<'_>, sql: &str, analyze: bool) -> PyResult<Explanation> {
        let (mut session, flag) = (self.with(py, |session| Ok(session.clone()))?, Arc::<AtomicBool>::default());
        session.cancel_with(flag.clone());
        let explain = move || session.explain_statement(&Statement::parse(sql)?, analyze).map(Explanation);
        interrupt::cancelling(py, &|| flag.store(true, Ordering::Relaxed), explain)
    }

    /// Carries out the definitions of a script, and cuts its query. The tables that `inputs` names are pushed. `jars` says
    /// where each JAR is on this machine, and this gives those that it doesn't list.
    fn stages(
        &self,
        py: Python<'_>,
        script: &str,
        inputs: Vec<String>,
        jars: BTreeMap<PathBuf, PathBuf>,
        now_millis: i64,
        stateless: Vec<String>,
    ) -> PyResult<(Vec<Stage>, Vec<PathBuf>)> {
        self.with(py, |session| {
            let (mut statements, mut unlisted) = (sqlc::statements(script).collect::<Result<Vec<_>>>()?, Vec::new());
            for jar in statements.iter_mut().flat_map(Statement::jars_mut) {
                match jars.get(jar) {
                    Some(place) => jar.clone_from(place),
                    None => unlisted.push(jar.clone()),
                }
            }
            let is_input = |own: &&mut Statement<'_>| inputs.iter().any(|name| own.created_table() == Some(name));
            statements.iter_mut().filter(is_input).for_each(Statement::make_input);
            let query = statements.pop().ok_or_else(|| Error::sql("there is no statement"))?;
            for statement in &statements {
                if statement.kind() != StatementKind::Change {
                    let rule = "on a cluster, only definitions and settings can come before a script's one query";
                    return Err(Error::sql(rule).at(statement.position()).quoting(script));
                }
                session.apply(statement)?;
            }
            let stages = session.stages(&query, Instant(Timestamp::from_millis(now_millis)), &stateless)?;
            Ok((stages.into_iter().map(Stage).collect(), unlisted))
        })
    }
}
