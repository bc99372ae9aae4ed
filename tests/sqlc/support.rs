//! What the tests share.

use sqlc::arrow_array::RecordBatch;
use sqlc::{Query, Result, Session};
use sqlc_runtime::{layout, text};

/// A session in UTC, whatever the machine's zone is.
pub fn session() -> Session {
    let mut session = Session::new();
    session.set("table.local-time-zone", "UTC").unwrap();
    session
}

/// A result's cells, spelled as the conformance cases spell them.
pub fn cells(query: &Query, batches: &[RecordBatch]) -> Vec<Vec<String>> {
    let cell = |batch: &RecordBatch, row, index: usize| {
        let (ty, mut spelled) = (query.columns()[index].ty, String::new());
        text::write_value(&mut spelled, &layout::value_at(batch.column(index), ty, row), ty, query.time_zone());
        if spelled.is_empty() { "(empty)".to_owned() } else { spelled.replace('\n', "\\n") }
    };
    let rows = batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    rows.map(|(batch, row)| (0..batch.num_columns()).map(|index| cell(batch, row, index)).collect()).collect()
}

/// A query's rows, each with its cells joined by `|`.
pub fn rows(session: &Session, sql: &str) -> Result<Vec<String>> {
    let query = session.prepare(sql)?;
    Ok(cells(&query, &query.collect()?).iter().map(|row| row.join("|")).collect())
}

/// The seeds for a random test: `SEED` is the first, and `SEEDS` their number.
pub fn seeds(default_count: u64) -> std::ops::Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = number("SEED", 0);
    first..first + number("SEEDS", default_count)
}
