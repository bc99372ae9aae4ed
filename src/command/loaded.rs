//! A statement with its tables in memory, for timing it apart from reading them.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use sqlc_frontend::bind::Bound;
use sqlc_frontend::{Plan, plan, syntax};
use sqlc_runtime::connector::{Scan, ScanRequest, Source};
use sqlc_runtime::execution::MemorySource;
use sqlc_runtime::{Column, Error, Result};

use crate::prepare::map_leaves;
use crate::{Query, Session, Statement};

/// Batches are joined up to this size, which keeps a column of strings within its 32-bit offsets.
const JOINED_BYTES: usize = 1 << 30;

/// A query whose tables have been read into memory.
pub struct Loaded<'a> {
    session: &'a Session,
    statement: &'a Statement<'a>,
    /// One for each scan of the bound plan, from left to right.
    tables: Vec<Option<Arc<dyn Source>>>,
    rows: usize,
}

impl<'a> Loaded<'a> {
    /// Reads the columns that a query uses into memory, so that it can be timed without its files.
    ///
    /// An `INSERT` stands for the query of the rows that it would write.
    pub fn new(session: &'a Session, statement: &'a Statement<'a>) -> Result<Self> {
        let bound = session.until_accepted(|session| session.bind(&statement.syntax));
        let bound = bound.map_err(|error| statement.placed(error))?;
        // The optimizer reorders scans, so each gets its own copy of its table's columns, to be known by.
        let (mut identities, mut leaves) = (Vec::<Arc<[Column]>>::new(), Vec::new());
        let plan = map_leaves(bound.plan, &mut |leaf| match leaf {
            Plan::Scan(scan) => {
                Plan::Scan(plan::Scan { declared: identities.push_mut(scan.declared[..].into()).clone(), ..scan })
            }
            values => values,
        });
        let optimized =
            session.optimize(Bound { plan, target: None, ..bound }, None).map_err(|error| statement.placed(error))?;
        map_leaves(optimized.plan, &mut |leaf| leaves.push_mut(leaf).clone());
        let mut loaded = Self { session, statement, tables: vec![None; identities.len()], rows: 0 };
        for leaf in leaves {
            match leaf {
                Plan::Scan(scan) => {
                    let place = identities.iter().position(|own| Arc::ptr_eq(own, &scan.declared));
                    loaded.tables[place.expect("no rule adds a scan")] = Some(loaded.read(scan)?);
                }
                Plan::Values { rows, .. } => loaded.rows += rows.len(),
                _ => {}
            }
        }
        Ok(loaded)
    }

    /// How many rows the query reads, from its tables and its `VALUES`.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Compiles the query over the loaded tables. Each call does all the work again, starting from the SQL text.
    pub fn prepare(&self) -> Result<Query> {
        self.session.until_accepted(|session| self.prepare_in(session)).map_err(|error| self.statement.placed(error))
    }

    fn prepare_in(&self, session: &Session) -> Result<Query> {
        let Bound { plan, parameters, streams, secrets, .. } = session.bind(&syntax::parse(self.statement.source)?)?;
        let mut tables = self.tables.iter().cloned();
        let plan = map_leaves(plan, &mut |leaf| match leaf {
            Plan::Scan(scan) => Plan::Scan(plan::Scan { source: tables.next().flatten(), ..scan }),
            values => values,
        });
        session.compile(Bound { plan, parameters, target: None, streams, secrets }, self.statement.as_text)
    }

    fn read(&mut self, scan: plan::Scan) -> Result<Arc<dyn Source>> {
        let (name, held) = (scan.name.clone(), scan.selected.clone());
        if scan.source.as_ref().is_some_and(|source| source.is_endless()) {
            let problem = format!("the table '{name}' has no end, so it can't be loaded; give it 'number-of-rows'");
            return Err(self.statement.placed(Error::sql(problem)));
        }
        let whole = Plan::Scan(plan::Scan { predicates: Vec::new(), ..scan });
        let reading = self.session.compile(whole.into(), false)?;
        let (mut joined, mut waiting, mut bytes) = (Vec::new(), Vec::<RecordBatch>::new(), 0);
        reading.start_unaided()?.finish(|batch| {
            bytes += batch.get_array_memory_size();
            if bytes > JOINED_BYTES {
                joined.push(concat_batches(&reading.schema(), &std::mem::take(&mut waiting))?);
                bytes = batch.get_array_memory_size();
            }
            self.rows += batch.num_rows();
            waiting.push(batch);
            Ok(())
        })?;
        joined.push(concat_batches(&reading.schema(), &waiting)?);
        Ok(Arc::new(SomeColumns { rows: MemorySource::new(&name, reading.columns(), joined)?, held }))
    }
}

/// Stands for a table of which only some columns are in memory.
struct SomeColumns {
    rows: MemorySource,
    /// Their ascending positions in the table.
    held: Vec<usize>,
}

impl Source for SomeColumns {
    fn describe(&self) -> String {
        self.rows.describe()
    }

    fn estimated_rows(&self) -> Option<u64> {
        self.rows.estimated_rows()
    }

    fn scan(&self, request: &ScanRequest) -> Result<Scan> {
        let columns = request.columns.iter().map(|column| self.held.binary_search(column));
        let columns = columns.collect::<Result<_, _>>().map_err(|_| Error::internal("a column wasn't loaded"))?;
        self.rows.scan(&ScanRequest { columns, ..request.clone() })
    }
}
