//! A catalog and settings, and the statements that change or use them.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use sqlc_frontend::catalog::{Catalog, Listed};
use sqlc_frontend::external::{Declared, Language};
use sqlc_frontend::{Settings, syntax};
use sqlc_runtime::connector::{Connector, Source};
use sqlc_runtime::execution::MemorySource;
use sqlc_runtime::function::{
    AggregateFunction, IntoFunction, IntoTableFunction, NativeAggregate, TableAggregateFunction,
};
use sqlc_runtime::lookup::{AsyncLookupFunction, AsyncScalarFunction, LookupFunction, NativeLookup};
use sqlc_runtime::{Column, Error, Result, layout};

use crate::stored_catalog::StoredCatalog;
use crate::{Query, Statement, StatementKind, statements};

/// Tables, views, functions and settings. A clone starts with the same ones, and changes on its own, except
/// that it shares a [stored catalog](Session::with_catalog).
#[derive(Clone)]
pub struct Session {
    pub(crate) catalog: Catalog,
    pub(crate) settings: Settings,
    pub(crate) cancel_flag: Option<Arc<AtomicBool>>,
    stored: Option<StoredCatalog>,
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl Session {
    /// An empty session. With the feature `connectors`, it has `filesystem`, `stdin`, `datagen`, `print` and `blackhole`.
    /// The features `http` and `redis` add those.
    pub fn new() -> Self {
        #[cfg(feature = "connectors")]
        let connectors = sqlc_connectors::standard();
        #[cfg(not(feature = "connectors"))]
        let connectors = [];
        let mut session =
            Self { catalog: Catalog::default(), settings: Settings::default(), cancel_flag: None, stored: None };
        connectors.into_iter().for_each(|(name, connector)| session.catalog.register_connector(name, connector));
        #[cfg(feature = "java")]
        {
            let java = Arc::new(sqlc_java::Java::new(sqlc_codegen::compile_procedures));
            session.register_language("JAVA", java.clone());
            session.register_language("SCALA", java);
        }
        session
    }

    /// A session whose databases, tables, views and functions are kept in a folder, unless they are temporary. The
    /// folder is created if it is missing.
    ///
    /// Any number of sessions and processes may share it. [`execute`](Self::execute) and [`apply`](Self::apply) see
    /// what the others have changed, and [`prepare`](Self::prepare) what the last of those calls saw.
    pub fn with_catalog(folder: impl AsRef<Path>) -> Result<Self> {
        let mut session = Self::new();
        session.stored = Some(StoredCatalog::open(folder.as_ref(), &mut session.catalog)?);
        Ok(session)
    }

    /// Does what `ADD JAR 'path'` does. It needs the feature `java`.
    pub fn add_jar(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.catalog.add_jar(path.as_ref())
    }

    /// Lists the functions in a JAR, and how each would run. The added JARs supply the classes that it lacks.
    ///
    /// This starts no JVM. It runs the initializers and `open` of the functions that translate.
    #[cfg(feature = "java")]
    pub fn inspect_jar(&self, path: impl AsRef<Path>) -> Result<Vec<crate::inspect::Inspected>> {
        let java = sqlc_java::Java::new(sqlc_codegen::compile_procedures);
        java.inspect(path.as_ref(), self.catalog.jars(), &self.settings)
    }

    /// Does what `SET 'key' = 'value'` does.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.settings.set(key, value)
    }

    /// Has the runs of all queries that are prepared from now on share one flag, which a signal handler can set.
    /// They are cancelled while it is set, and the [`Canceller`](crate::Canceller) of each sets it.
    pub fn cancel_with(&mut self, flag: Arc<AtomicBool>) {
        self.cancel_flag = Some(flag);
    }

    /// Declares a table whose batches you will [push](crate::Run::push).
    ///
    /// Like every `register_` method, this replaces a temporary object of that name, and leaves the queries that
    /// have been prepared as they are.
    pub fn register_input(&mut self, name: &str, schema: &Schema) -> Result<()> {
        self.catalog.register_table(name, layout::columns(schema)?, None)
    }

    /// Adds a table of batches in memory, which queries read by themselves.
    pub fn register_batches(
        &mut self,
        name: &str,
        schema: &Schema,
        batches: impl IntoIterator<Item = RecordBatch>,
    ) -> Result<()> {
        let columns = layout::columns(schema)?;
        let source = MemorySource::new(name, &columns, batches)?;
        self.register_source(name, columns, Arc::new(source))
    }

    /// Adds a CSV or TSV file with a header, or a JSON Lines, Parquet or Arrow IPC file, and infers its columns.
    #[cfg(feature = "connectors")]
    pub fn register_file(&mut self, name: &str, path: impl AsRef<Path>) -> Result<()> {
        let (columns, source) = sqlc_connectors::open_table(path.as_ref())?;
        self.register_source(name, columns, source)
    }

    /// Adds a table that your own code reads.
    pub fn register_source(&mut self, name: &str, columns: Vec<Column>, source: Arc<dyn Source>) -> Result<()> {
        self.catalog.register_table(name, columns, Some(source))
    }

    /// Adds a value for `'connector'` in `CREATE TABLE`.
    pub fn register_connector(&mut self, name: &str, connector: impl Connector + 'static) {
        self.catalog.register_connector(name, Arc::new(connector));
    }

    /// Adds a value for `LANGUAGE` in `CREATE FUNCTION ... AS 'name'`.
    pub fn register_language(&mut self, name: &str, language: Arc<dyn Language>) {
        self.settings.add_keys(language.settings());
        self.catalog.register_language(name, language);
    }

    /// Adds a temporary system function of another language that no `CREATE FUNCTION` could name.
    pub fn register_declared(&mut self, name: &str, function: Arc<dyn Declared>) {
        self.catalog.register_declared(name, function);
    }

    /// Adds a temporary system function: a closure, or a [`ScalarFunction`](crate::function::ScalarFunction).
    ///
    /// A closure's signature follows from [its types](crate::function::FromSql). It is taken to be deterministic,
    /// so calls of it may be folded, shared and spread over threads.
    ///
    /// ```
    /// # let mut session = sqlc::Session::new();
    /// session.register_function("shout", |text: &str| text.to_uppercase());
    /// session.register_function("or_zero", |n: Option<i64>| n.unwrap_or(0));
    /// session.register_function("parse_hex", |text: &str| i64::from_str_radix(text, 16));
    /// assert!(session.execute("SELECT parse_hex('xyz')").unwrap_err().message().contains("invalid digit"));
    /// ```
    pub fn register_function<Marker>(&mut self, name: &str, function: impl IntoFunction<Marker>) {
        self.catalog.register_function(name, function.into_function());
    }

    /// Adds a table function, for `LATERAL TABLE(f(x))`: a closure that returns something to iterate over, or a
    /// [`TableFunction`](crate::function::TableFunction).
    ///
    /// ```
    /// # let mut session = sqlc::Session::new();
    /// session.register_table_function("up_to", |last: i32| 1..=last);
    /// let rows = session.execute("SELECT * FROM TABLE(up_to(3))").unwrap();
    /// assert_eq!(rows[0].num_rows(), 3);
    /// ```
    pub fn register_table_function<Marker>(&mut self, name: &str, function: impl IntoTableFunction<Marker>) {
        self.catalog.register_table_function(name, function.into_table_function());
    }

    /// Adds an aggregate, for `GROUP BY` and `OVER`.
    pub fn register_aggregate(&mut self, name: &str, function: impl AggregateFunction) {
        self.catalog.register_aggregate(name, NativeAggregate::of_value(function));
    }

    /// Adds a table aggregate, for `SELECT key, f(x) AS (a, b) ... GROUP BY key`.
    pub fn register_table_aggregate(&mut self, name: &str, function: impl TableAggregateFunction) {
        self.catalog.register_aggregate(name, NativeAggregate::of_rows(function));
    }

    /// Adds a table for `FOR SYSTEM_TIME AS OF`, and a table function of the same name. The options are a table's
    /// `lookup.*` ones, such as `("lookup.max-retries", "0")`.
    pub fn register_lookup(
        &mut self,
        name: &str,
        function: impl LookupFunction,
        options: &[(&str, &str)],
    ) -> Result<()> {
        self.catalog.register_lookup(name, NativeLookup::of(function), options)
    }

    /// The same for an asynchronous one.
    pub fn register_async_lookup(
        &mut self,
        name: &str,
        function: impl AsyncLookupFunction,
        options: &[(&str, &str)],
    ) -> Result<()> {
        self.catalog.register_lookup(name, NativeLookup::of_async(function), options)
    }

    /// Adds a scalar function that has many calls under way at once.
    pub fn register_async_function(&mut self, name: &str, function: impl AsyncScalarFunction) {
        self.catalog.register_async_function(name, NativeLookup::of_scalar(function));
    }

    /// Compiles one query or `INSERT`.
    pub fn prepare(&self, sql: &str) -> Result<Query> {
        let statement = Statement::parse(sql)?;
        if matches!(&statement.syntax, syntax::Statement::Insert(insert) if insert.creates.is_some()) {
            return Err(statement.placed(Error::sql("CREATE TABLE ... AS changes the session; execute it instead")));
        }
        self.prepare_statement(&statement)
    }

    /// Runs a script, and gives the rows of its last statement that has any to give. An error stops it, and
    /// what the statements before it did stays done.
    pub fn execute(&mut self, script: &str) -> Result<Vec<RecordBatch>> {
        let mut last = Vec::new();
        for statement in statements(script) {
            let statement = statement?;
            if let Some(query) = self.apply(&statement)? {
                let rows = query.collect()?;
                last = if statement.kind() == StatementKind::Insert { last } else { rows };
            }
        }
        Ok(last)
    }

    /// Carries out a statement that changes the session, or prepares any other for you to run. For
    /// `CREATE TABLE ... AS` it does both: the query that it gives fills the new table.
    pub fn apply(&mut self, statement: &Statement<'_>) -> Result<Option<Query>> {
        if let Some(stored) = &mut self.stored {
            stored.refresh(&mut self.catalog)?;
        }
        let changed = match &statement.syntax {
            syntax::Statement::Define(definition) => self.define(definition),
            syntax::Statement::AddJar(path) => self.catalog.add_jar(path),
            syntax::Statement::RemoveJar(path) => self.catalog.remove_jar(path),
            syntax::Statement::Set(key, value) => self.settings.set(key, value),
            syntax::Statement::Reset(key) => self.settings.reset(key.as_deref()),
            syntax::Statement::Nothing => Ok(()),
            _ => {
                let query = self.prepare_statement(statement)?;
                return self.declare_new_table(statement).map(|()| Some(query));
            }
        };
        changed.map(|()| None).map_err(|error| statement.placed(error))
    }

    pub(crate) fn define(&mut self, definition: &syntax::Definition) -> Result<()> {
        let define = |catalog: &mut Catalog| catalog.define(definition, &self.settings);
        match self.stored.as_mut().filter(|_| definition.is_permanent()) {
            Some(stored) => stored.change(&mut self.catalog, define),
            None => define(&mut self.catalog),
        }
    }

    fn prepare_statement(&self, statement: &Statement<'_>) -> Result<Query> {
        self.until_accepted(|session| session.try_to_prepare(statement)).map_err(|error| statement.placed(error))
    }

    fn try_to_prepare(&self, statement: &Statement<'_>) -> Result<Query> {
        let bound = match &statement.syntax {
            syntax::Statement::Show(show) => {
                self.catalog.show(show, &self.settings).map(|rows| rows.into_plan().into())
            }
            syntax::Statement::Explain(_) => {
                let text = self.explain_statement(statement, false)?.to_string();
                Ok(Listed::texts("result", [text]).into_plan().into())
            }
            other => self.bind(other),
        };
        self.compile(bound?, statement.as_text)
    }
}
