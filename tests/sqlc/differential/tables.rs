//! Random tables in memory.

use std::sync::Arc;

use arrow_select::concat::concat_batches;
use fastrand::Rng;
use sqlc::arrow_array::RecordBatch;
use sqlc::{Column, Session};
use sqlc_runtime::connector::{Morsel, Scan, ScanRequest, Source};

use super::fence::fenced;
use super::generate::{self, COLUMNS, Dialect, TABLES};
use crate::support::session;

pub struct Table {
    pub batch: RecordBatch,
    columns: Vec<Column>,
    /// Each cell as an expression.
    pub literals: Vec<[String; COLUMNS.len()]>,
}

impl Table {
    pub fn new(rng: &mut Rng, rows: usize, dialect: Dialect) -> Self {
        let literals: Vec<_> = (0..rows).map(|id| generate::row(rng, id, dialect)).collect();
        let rows: Vec<_> = literals.iter().map(|row| format!("({})", row.join(", "))).collect();
        let names = COLUMNS.map(|(name, ..)| name).join(", ");
        let query = session().prepare(&format!("SELECT * FROM (VALUES {}) AS v({names})", rows.join(", "))).unwrap();
        let batch = concat_batches(&query.schema(), &query.collect().unwrap()).unwrap();
        Self { batch, columns: query.columns().to_vec(), literals }
    }
}

/// Adds the [`TABLES`] to a session.
pub fn register(session: &mut Session, seed: u64, dialect: Dialect) {
    let all = Table::new(&mut Rng::with_seed(seed), TABLES.iter().map(|table| table.1).sum(), dialect);
    let mut start = 0;
    for (name, rows) in TABLES {
        let source = Arc::new(Pieces(all.batch.slice(start, rows)));
        session.register_source(name, all.columns.clone(), source).unwrap();
        start += rows;
    }
}

/// A table in morsels of two batches, so that even a few rows are shared out among threads. Each batch is [`fenced`].
struct Pieces(RecordBatch);

impl Source for Pieces {
    fn describe(&self) -> String {
        "random rows".into()
    }

    fn estimated_rows(&self) -> Option<u64> {
        Some(self.0.num_rows() as u64)
    }

    fn scan(&self, request: &ScanRequest) -> sqlc::Result<Scan> {
        let (all, size) = (self.0.project(&request.columns)?, request.batch_size);
        let starts = (0..all.num_rows()).step_by(size);
        let batches: Vec<_> =
            starts.map(|start| fenced(&all.slice(start, size.min(all.num_rows() - start)), start)).collect();
        let morsels: Vec<_> = batches.chunks(2).map(<[_]>::to_vec).collect();
        Ok(Box::new(morsels.into_iter().map(|morsel| Ok(Box::new(morsel.into_iter().map(Ok)) as Morsel))))
    }
}
