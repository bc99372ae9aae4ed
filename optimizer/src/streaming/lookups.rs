//! Lookups on a stream. Rows keep their kinds and their times.

use sqlc_frontend::Plan;
use sqlc_frontend::plan::{Join, Stream};

use super::{Flow, Time};

pub(super) fn ask(rows: Flow, stream: Stream) -> Flow {
    let (kept, columns) = (stream.kept.clone(), stream.columns.clone());
    rows.widened(kept, columns, |rows, kept, columns| rows.into_input_of(Stream { kept, columns, ..stream }))
}

/// Whether a plan's rows are those of a table that is read once, before any stream.
pub(super) fn is_static(mut plan: &Plan) -> bool {
    while let Plan::Project { input, .. } | Plan::Filter { input, .. } | Plan::Limit { input, .. } = plan {
        plan = input;
    }
    matches!(plan, Plan::Scan(scan) if scan.is_static)
}

/// A hash join, which holds such a table.
pub(super) fn join(mut join: Join, [rows, table]: [Flow; 2]) -> Flow {
    let (width, all) = (rows.times.len(), rows.plan.columns().into_owned());
    let times = join.selected.iter().map(|&at| rows.times.get(at).copied().unwrap_or(Time::Plain)).collect();
    let moved = |index: usize| if index < width { index } else { index + all.len() - width };
    join.conditions = join.conditions.iter().map(|condition| condition.renumbered(moved)).collect();
    join.selected = join.selected.iter().map(|&index| moved(index)).chain(width..all.len()).collect();
    join.columns.extend_from_slice(&all[width..]);
    (join.inputs, join.holds_left) = (Box::new([rows.plan, table.plan]), false);
    Flow { plan: Plan::Join(join), times, ..rows }
}
