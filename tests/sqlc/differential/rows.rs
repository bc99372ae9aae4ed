//! Expressions, in every way that they can be compiled.
//!
//! The reference takes one row at a time, without the optional rules. Whole batches take the vectorized and gated
//! loops, and literals in place of columns take the IR's folding.

use arrow_select::take::take_record_batch;
use fastrand::Rng;
use sqlc::arrow_array::{RecordBatch, UInt32Array};
use sqlc::{ErrorKind, Query, Session};

use super::generate::{self, COLUMNS, Dialect};
use super::tables::Table;
use super::{Tally, functions, seeds};
use crate::fixtures::{push, session_for};

const ROWS: usize = 100;

/// The rows that are delivered, and then perhaps an error.
type Outcome = (Vec<String>, Option<String>);

fn outcome(query: &Query, batch: &RecordBatch) -> Outcome {
    let (rows, error) = push(query, batch);
    assert!(error.as_ref().is_none_or(|error| error.kind() == ErrorKind::Data), "{error:?}");
    (rows, error.map(|error| error.to_string()))
}

fn ensure(actual: &Outcome, expected: &Outcome, what: impl FnOnce() -> String) -> Result<(), String> {
    let at = actual.0.iter().zip(&expected.0).take_while(|(a, b)| a == b).count();
    let from_there = |outcome: &Outcome| format!("{:?}, error {:?}", outcome.0.get(at), outcome.1);
    let fault = || format!("{}: output row {at} is {}, not {}", what(), from_there(actual), from_there(expected));
    if actual == expected { Ok(()) } else { Err(fault()) }
}

impl Table {
    /// What each row gives alone, once batches have been seen to give the same.
    fn outcomes(&self, query: &Query) -> Result<Vec<Outcome>, String> {
        let alone: Vec<_> = (0..ROWS).map(|row| outcome(query, &self.batch.slice(row, 1))).collect();
        let (good, bad): (Vec<_>, Vec<_>) = (0..ROWS as u32).partition(|&row| alone[row as usize].1.is_none());
        let (early, late) = good.split_at(good.len() / 2);
        // The first batch has no failing row, and each other has one, amid the good ones.
        for failing in [&[][..]].into_iter().chain(bad.chunks(1).take(8)) {
            let batch = take_record_batch(&self.batch, &UInt32Array::from([early, failing, late].concat())).unwrap();
            let delivered = if failing.is_empty() { &good[..] } else { early };
            let rows = delivered.iter().flat_map(|&row| alone[row as usize].0.clone()).collect();
            let error = failing.first().and_then(|&row| alone[row as usize].1.clone());
            ensure(&outcome(query, &batch), &(rows, error), || "in a batch".into())?;
        }
        Ok(alone)
    }

    /// Compares every way to run a query, and says whether most rows didn't fail. Errors may vanish, but not appear.
    fn compare(&self, session: &mut Session, sql: &str, rng: &mut Rng) -> Result<bool, String> {
        let mut prepare = |sql: &str, optimizer: bool| {
            session.set("sqlc.optimizer", &optimizer.to_string()).unwrap();
            session.prepare(sql).map_err(|error| error.to_string())
        };
        let (reference, optimized) = (self.outcomes(&prepare(sql, false)?)?, self.outcomes(&prepare(sql, true)?)?);
        let good: Vec<_> = (0..ROWS).filter(|&row| reference[row].1.is_none()).collect();
        for &row in &good {
            ensure(&optimized[row], &reference[row], || format!("optimized, on {:?}", self.literals[row]))?;
        }
        for (row, share) in [1.0, 0.7, 0.3].map(|share| (rng.choice(&good), share)) {
            let Some(&row) = row else { break };
            let cell = |(&(name, ..), literal): (&(&str, _, _), _)| match name {
                _ if rng.f64() >= share => name.to_owned(),
                // Arrow's schema has no place for the digits of a time.
                "tm" => format!("CAST({literal} AS TIME(9)) AS tm"),
                _ => format!("{literal} AS {name}"),
            };
            let cells = COLUMNS.iter().zip(&self.literals[row]).map(cell).collect::<Vec<_>>().join(", ");
            let query = prepare(&format!("WITH t AS (SELECT {cells} FROM t) {sql}"), rng.bool())?;
            let what = || format!("with the literals of {cells}, in row {row}");
            let actual = outcome(&query, &self.batch.slice(row, 1));
            // As in Flink, `LPAD` of literals is NOT NULL and may still give NULL, which a nested value then can't hold.
            if !actual.1.as_ref().is_some_and(|error| error.contains("it holds a NULL")) {
                ensure(&actual, &reference[row], what)?;
            }
        }
        Ok(good.len() > ROWS / 2)
    }
}

#[test]
fn an_expression_means_the_same_however_it_is_compiled() {
    let mut tally = Tally::default();
    for (table_seed, seeds) in seeds(40) {
        let table = Table::new(&mut Rng::with_seed(table_seed), ROWS, Dialect::Sqlc);
        let mut session = session_for(&table.batch);
        functions::register_stand_ins(&mut session);
        for seed in seeds {
            session.set("sqlc.invalid-results", if seed % 2 == 0 { "error" } else { "flink" }).unwrap();
            let rng = &mut Rng::with_seed(seed);
            let sql = generate::row_query(rng);
            tally.check(seed, &sql, || table.compare(&mut session, &sql, rng));
        }
    }
    tally.finish("expressions");
}
