//! Tells of the rows that came too late.

use std::collections::HashSet;

use crate::command::failure::warn;
use crate::{LateRows, Query, Run};

/// Gives a run's counts on stderr when it is dropped, however the run has ended.
pub struct LateReport(LateRows);

impl LateReport {
    /// A live run may go on for days, so it also tells of each table's first late row at once.
    pub fn start(query: &Query, run: &Run) -> Self {
        let (late, mut told) = (run.late_rows(), HashSet::new());
        if query.is_live() {
            late.send_to(move |table, _| {
                if !told.contains(table) && told.insert(table.to_owned()) {
                    warn(&format!("table '{table}' has late rows; their count follows when the run ends"));
                }
            });
        }
        Self(late)
    }
}

impl Drop for LateReport {
    fn drop(&mut self) {
        for (table, count) in self.0.counts() {
            let (rows, them) =
                if count == 1 { ("1 late row was".into(), "it") } else { (format!("{count} late rows were"), "them") };
            warn(&format!("table '{table}': {rows} left out; a longer delay in its WATERMARK would keep {them}"));
        }
    }
}
