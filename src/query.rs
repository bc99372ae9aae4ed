//! A compiled query.

use std::fmt;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use sqlc_codegen::Compiled;
use sqlc_frontend::bind::Target;
use sqlc_runtime::execution::{Execution, Limit, Origin, Program, RunOptions};
use sqlc_runtime::secrets::Secrets;
use sqlc_runtime::text::Zone;
use sqlc_runtime::{Column, Error, Result, Type, Value, layout};

use crate::run::Course;
use crate::{Reader, Run, Session};

/// A query or an `INSERT`, as machine code.
///
/// It is `Send` and `Sync`, and its clones share the code, which is freed when the last of them and of their runs
/// is dropped. It needs nothing further of the [`Session`].
#[derive(Clone)]
pub struct Query(Arc<Inner>);

struct Inner {
    program: Arc<Program>,
    columns: Vec<Column>,
    declared_types: Vec<Type>,
    schema: SchemaRef,
    target: Option<Target>,
    options: RunOptions,
    zone: Zone,
    secrets: Secrets,
}

impl Query {
    pub(crate) fn new(
        compiled: Compiled,
        declared_types: Vec<Type>,
        target: Option<Target>,
        streams: bool,
        secrets: Secrets,
        session: &Session,
    ) -> Self {
        let Compiled { program, columns, .. } = compiled;
        let (columns, declared_types, schema) = match program.pipelines().last() {
            Some(last) if target.is_none() => (columns, declared_types, last.schema.clone()),
            _ => (Vec::new(), Vec::new(), layout::schema(&[])),
        };
        let options = RunOptions { streams, cancel_flag: session.cancel_flag.clone(), ..session.settings.run.clone() };
        let zone = session.settings.zone.clone();
        Self(Arc::new(Inner { program, columns, declared_types, schema, target, options, zone, secrets }))
    }

    /// The columns of its result. An `INSERT` has none.
    pub fn columns(&self) -> &[Column] {
        &self.0.columns
    }

    /// Their types as the query has them, before the command has any spelled as text.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn declared_types(&self) -> &[Type] {
        &self.0.declared_types
    }

    /// The Arrow schema of its result.
    pub fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }

    /// The time zone that its `TIMESTAMP_LTZ` values are shown in.
    pub fn time_zone(&self) -> &Zone {
        &self.0.zone
    }

    /// The type of each `?`, in the order in which they are written.
    pub fn parameters(&self) -> &[Type] {
        self.0.program.parameters()
    }

    /// Whether it runs in streaming mode. The first column of its result is then `op`, each row's [kind](crate::RowKind).
    pub fn is_streaming(&self) -> bool {
        self.0.options.streams
    }

    /// Whether it reads a table whose rows come as time passes, such as the standard input.
    pub fn is_live(&self) -> bool {
        self.origins().any(|origin| matches!(origin, Origin::Scan { source, .. } if source.is_live()))
    }

    /// Whether only cancelling or an error ends a run: it reads an endless table, and no `LIMIT` applies to that.
    pub fn is_endless(&self) -> bool {
        let pipelines = self.0.program.pipelines();
        pipelines.iter().any(|first| {
            let mut onward = std::iter::successors(Some(first), |own| own.target.map(|index| &pipelines[index]));
            matches!(&first.origin, Origin::Scan { source, .. } if source.is_endless())
                && onward.all(|own| own.limit.is_none_or(|limit| limit.fetch == Limit::NONE.fetch))
        })
    }

    /// The most threads that a run reads its tables on.
    pub fn threads(&self) -> usize {
        self.0.options.threads
    }

    /// Starts a run, with fresh instances of its functions.
    pub fn start(&self) -> Result<Run> {
        self.start_with(&[])
    }

    /// Starts a run with a value for each `?`. A value that its parameter's type can't hold exactly is an error.
    pub fn start_with(&self, parameters: &[Value]) -> Result<Run> {
        let Inner { program, options, target, schema, secrets, .. } = &*self.0;
        let scrubbed = |error: Error| error.scrubbed(secrets);
        let execution = Execution::start(program.clone(), options.clone(), parameters).map_err(scrubbed)?;
        let writer = target.as_ref().map(|target| target.sink.open(target.overwrite)).transpose().map_err(scrubbed)?;
        let course = match options.streams {
            false => Course::Batch,
            true if self.is_live() || self.pushed_input().is_some() => Course::OpenStream,
            true => Course::BoundedStream,
        };
        Ok(Run::new(execution, schema.clone(), writer, course, secrets.clone()))
    }

    /// Runs a query that reads its tables by itself, and gives all its rows.
    pub fn collect(&self) -> Result<Vec<RecordBatch>> {
        self.start_unaided()?.collect()
    }

    /// Runs a query that reads its tables by itself, as its batches are asked for.
    pub fn reader(&self) -> Result<Reader> {
        Ok(self.start_unaided()?.into_reader())
    }

    pub(crate) fn start_unaided(&self) -> Result<Run> {
        self.require_unaided().and_then(|()| self.start())
    }

    /// Fails if it reads a table whose batches must be pushed.
    #[doc(hidden)]
    pub fn require_unaided(&self) -> Result<()> {
        let Some(name) = self.pushed_input() else { return Ok(()) };
        Err(Error::sql(format!("the batches of '{name}' must be pushed; start a run of the query to do that")))
    }

    fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.0.program.pipelines().iter().map(|pipeline| &pipeline.origin)
    }

    fn pushed_input(&self) -> Option<&str> {
        self.origins().find_map(|origin| if let Origin::Pushed { name, .. } = origin { Some(&**name) } else { None })
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("columns", &self.columns())
            .field("parameters", &self.parameters())
            .finish_non_exhaustive()
    }
}
