//! A query in stages, for running it on a cluster: see [`Session::stages`].

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take_record_batch;
use sqlc_codegen::Purpose;
use sqlc_frontend::Plan;
use sqlc_frontend::bind::Bound;
use sqlc_frontend::plan::Scan;
use sqlc_optimizer::{Cut, distribute};
pub use sqlc_optimizer::{Input, Placement};
use sqlc_runtime::execution::MemorySource;
use sqlc_runtime::secrets::Secrets;
use sqlc_runtime::{Column, Error, Instant, Result, Value, layout};

use crate::prepare::map_leaves;
use crate::{Query, Session, Statement, StatementKind};

/// A part of a query that runs without moving rows between machines.
pub struct Stage {
    cut: Cut,
    session: Arc<Session>,
    secrets: Secrets,
}

impl Session {
    /// Cuts a batch query into stages, for a cluster that holds its [pushed inputs](Self::register_input) in partitions.
    /// Each stage comes after those that it reads, and the last gives the result. Rows must keep their order as they move.
    ///
    /// The cuts don't depend on what any table holds, so each machine can make them for itself. All give the same `now`
    /// for `NOW()`. A function that keeps state gets all its rows in one place, unless `stateless` names it.
    pub fn stages(&self, statement: &Statement<'_>, now: Instant, stateless: &[String]) -> Result<Vec<Stage>> {
        let attempt = |session: &Self| {
            if statement.kind() != StatementKind::Query {
                return Err(Error::sql(
                    "only a query can run on a cluster; write its result with the cluster's own means",
                ));
            }
            let bound = session.bind(&statement.syntax)?;
            if bound.streams {
                return Err(Error::sql(
                    "a stream's changes and watermarks can't be split into partitions; run the query in batch mode",
                ));
            }
            if !bound.parameters.is_empty() {
                return Err(Error::sql("a query that runs on a cluster can't have a `?`"));
            }
            // Such a table counts as small, whatever this machine would find at its path.
            let plan = map_leaves(bound.plan, &mut |leaf| match leaf {
                Plan::Scan(scan) => Plan::Scan(Scan { is_static: scan.source.is_some(), ..scan }),
                values => values,
            });
            let Bound { plan, secrets, .. } = session.optimize(Bound { plan, ..bound }, None)?;
            let mut session = session.clone();
            session.settings.run.started = Some(now);
            let session = Arc::new(session);
            // A function may yet be declined here, and the plan be made again.
            sqlc_codegen::check(plan.clone(), &session.settings)?;
            let stage = |cut| Stage { cut, session: session.clone(), secrets: secrets.clone() };
            Ok(distribute(plan, stateless).into_iter().map(stage).collect())
        };
        self.until_accepted(attempt).map_err(|error| statement.placed(error))
    }
}

impl Stage {
    /// Where it runs.
    pub fn placement(&self) -> &Placement {
        &self.cut.placement
    }

    /// What it reads from partitioned tables and from other stages.
    pub fn inputs(&self) -> &[Input] {
        &self.cut.inputs
    }

    /// The columns that it hands on.
    pub fn columns(&self) -> Vec<Column> {
        self.cut.plan.columns()[..self.cut.width].to_vec()
    }

    /// Compiles it, given the batches of each broadcast input in turn. The other inputs are pushed, in any order.
    pub fn prepare(&self, broadcasts: Vec<Vec<RecordBatch>>) -> Result<Query> {
        let inputs = self.cut.inputs.iter().filter(|input| input.is_broadcast);
        let sources = inputs.zip(broadcasts).map(|(Input { name, columns, .. }, batches)| {
            Ok((name, Arc::new(MemorySource::new(name, columns, batches)?)))
        });
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let plan = map_leaves(self.cut.plan.clone(), &mut |leaf| match leaf {
            Plan::Scan(scan) if let Some((_, source)) = sources.iter().find(|(name, _)| **name == scan.name) => {
                Plan::Scan(Scan { source: Some(source.clone()), ..scan })
            }
            other => other,
        });
        let types = plan.columns().iter().map(|column| column.ty).collect();
        let compiled = sqlc_codegen::compile(plan, Vec::new(), &self.session.settings, Purpose::default())?;
        let query = Query::new(compiled, types, None, false, self.secrets.clone(), &self.session);
        if query.is_endless() {
            return Err(Error::sql("a table that has no end can't be handed to a cluster; give it 'number-of-rows'"));
        }
        Ok(query)
    }

    /// Splits a batch of its query's result into the [columns](Self::columns) for each of so many partitions, leaving out
    /// the empty ones. Rows with equal keys get the same number, also from the other side of a join. If the next stage
    /// isn't placed by key, all get 0.
    pub fn split(&self, batch: &RecordBatch, partitions: u32) -> Result<Vec<(u32, RecordBatch)>> {
        let handed_on = batch.project(&Vec::from_iter(0..self.cut.width))?;
        if self.cut.keys.is_empty() {
            return Ok(vec![(0, handed_on)]);
        }
        let (columns, mut rows) = (self.cut.plan.columns(), vec![Vec::new(); partitions.max(1) as usize]);
        for row in 0..batch.num_rows() {
            let mut hasher = DefaultHasher::new();
            for &key in &self.cut.keys {
                hash(&layout::value_at(batch.column(key), columns[key].ty, row), &mut hasher);
            }
            let partition = hasher.finish() as usize % rows.len();
            rows[partition].push(row as u32);
        }
        let filled = (0..).zip(rows).filter(|(_, rows)| !rows.is_empty());
        filled.map(|(number, rows)| Ok((number, take_record_batch(&handed_on, &UInt32Array::from(rows))?))).collect()
    }
}

/// Values that any operator takes for equal have one hash, in every process.
fn hash(value: &Value, hasher: &mut DefaultHasher) {
    let float = |value: f64| if value == 0.0 || value.is_nan() { 0 } else { value.to_bits() };
    match value {
        Value::Null => {}
        Value::Boolean(own) => own.hash(hasher),
        Value::Integer(own) => own.hash(hasher),
        Value::Float(own) => float((*own).into()).hash(hasher),
        Value::Double(own) => float(*own).hash(hasher),
        Value::Decimal(own) => own.hash(hasher),
        Value::String(own) => own.hash(hasher),
        Value::Bytes(own) => own.hash(hasher),
        Value::Date(own) => own.hash(hasher),
        Value::Time(own) => own.hash(hasher),
        Value::Timestamp(own) | Value::Instant(Instant(own)) => own.hash(hasher),
        Value::IntervalMonths(own) => own.hash(hasher),
        Value::IntervalMillis(own) => own.hash(hasher),
        // Their order doesn't count.
        Value::Map(entries) => entries.len().hash(hasher),
        Value::Array(parts) | Value::Row(parts) => parts.iter().for_each(|part| hash(part, hasher)),
    }
}
