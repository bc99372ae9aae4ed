//! Random queries must mean the same in every way that they can be run.
//!
//! Each seed stands for one query. `SEED` is the first and `SEEDS` their number, so `SEED=17 SEEDS=1` repeats a fault.

mod bounds;
pub mod fence;
mod flink;
mod functions;
mod generate;
mod queries;
mod rows;
mod tables;

use std::io::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// So many seeds in a row share their tables.
const SEEDS_PER_TABLE: u64 = 100;

/// The seeds to try, in runs that share their tables, each after the seed of those.
fn seeds(default_count: u64) -> Vec<(u64, Range<u64>)> {
    let Range { start, end } = crate::support::seeds(default_count);
    let tables = start / SEEDS_PER_TABLE..end.div_ceil(SEEDS_PER_TABLE);
    let run = |table: u64| start.max(table * SEEDS_PER_TABLE)..end.min((table + 1) * SEEDS_PER_TABLE);
    tables.map(|table| (!table, run(table))).collect()
}

/// Prints at once, so that a long run shows its faults as it goes.
fn report(text: &str) {
    #[expect(clippy::explicit_write, reason = "the test harness would swallow `eprintln!`")]
    writeln!(std::io::stderr(), "\n{text}").unwrap();
}

/// What has come of a test's queries.
#[derive(Default)]
struct Tally {
    queries: usize,
    /// The queries that gave rows to compare.
    telling: usize,
    faults: usize,
}

impl Tally {
    /// Runs a check, which says whether there were rows to compare.
    fn check(&mut self, seed: u64, sql: &str, check: impl FnOnce() -> Result<bool, String>) {
        self.queries += 1;
        match catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err("a panic".into())) {
            Ok(is_telling) => self.telling += usize::from(is_telling),
            Err(fault) => {
                self.faults += 1;
                report(&format!("SEED={seed}: {sql}\n  {fault}"));
            }
        }
    }

    fn finish(self, what: &str) {
        let Self { queries, telling, faults } = self;
        report(&format!("{what}: {queries} queries, of which {telling} gave rows to compare"));
        assert!(faults == 0, "{faults} faults, each printed above after its SEED");
        assert!(queries < 20 || telling > queries / 3, "most queries fail or give no rows, so little is compared");
    }
}
