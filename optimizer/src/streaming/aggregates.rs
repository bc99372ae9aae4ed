//! `GROUP BY` on a stream, and what its aggregates must be able to do.

use std::sync::Arc;

use sqlc_frontend::builtins::retracting;
use sqlc_frontend::expr::{AggregateCall, Aggregator};
use sqlc_frontend::plan::{Stream, StreamStep};
use sqlc_frontend::{Expr, ExprKind};
use sqlc_runtime::operators::Action;
use sqlc_runtime::operators::stream::WindowKey;
use sqlc_runtime::{Column, Error, Result};

use super::{Flow, Time, kind_column};

pub(super) fn group(rows: Flow, keys: Vec<Expr>, calls: &[Expr], mut columns: Vec<Column>) -> Result<Flow> {
    let Some((end, is_zoned)) = rows.window_among(&keys) else {
        let exprs = each(&able_to_retract(calls, updates(&rows))?, |own| match own.properties.deterministic {
            true => Ok(own.clone()),
            false => Err(lacks(own, "isn't deterministic, so the results that it gives couldn't be taken back")),
        })?;
        let times = vec![Time::Plain; columns.len()];
        columns.push(kind_column());
        let plan = rows.into_input_of(Stream { keys, exprs, columns, ..Stream::new(StreamStep::Changes) });
        return Ok(Flow { plan, times, updater: Some("GROUP BY"), may_be_late: false });
    };
    let (mut times, step): (Vec<_>, _) = (
        keys.iter().map(|key| rows.time_of(key)).collect(),
        StreamStep::WindowAggregate { shape: None, keys: (0..keys.len()).map(WindowKey::Own).collect() },
    );
    times.resize(columns.len(), Time::Plain);
    let mut stream = Stream { keys, time: Some(end), exprs: in_windows(calls, &rows)?, columns, ..Stream::new(step) };
    stream.marks.is_zoned = is_zoned;
    Ok(Flow { times, ..Flow::plain(rows.into_input_of(stream)) })
}

fn updates(rows: &Flow) -> Option<String> {
    rows.updater.map(|updater| format!("{updater} below it takes rows back"))
}

/// The calls of a window aggregation of these rows.
pub(super) fn in_windows(calls: &[Expr], rows: &Flow) -> Result<Vec<Expr>> {
    each(&able_to_retract(calls, updates(rows))?, |own| match own.generator() {
        Some((Action::Accumulate, _)) => Err(lacks(
            own,
            "gives updates, but a window needs its rows once: it takes emitValue, and keys named window_start and window_end",
        )),
        _ => Ok(own.clone()),
    })
}

/// `why` is the reason that they must be, if there is one.
pub(super) fn able_to_retract(calls: &[Expr], why: Option<String>) -> Result<Vec<Expr>> {
    let Some(why) = why else { return Ok(calls.to_vec()) };
    each(calls, |own| {
        retracting(own).ok_or_else(|| lacks(own, &format!("has no retract method, which it needs since {why}")))
    })
}

pub(super) fn require_merge(calls: &[Expr], why: &str) -> Result<()> {
    let lacking = |own: &Arc<Aggregator>| lacks(own, &format!("has no merge method, which it needs since {why}"));
    each(calls, |own| own.kind(Action::Merge).map(|_| own.clone()).ok_or_else(|| lacking(own))).map(drop)
}

fn lacks(aggregator: &Aggregator, problem: &str) -> Error {
    Error::sql(format!("the aggregate {} {problem}", aggregator.name))
}

/// The calls with what `replace` makes of each of their aggregates.
fn each(calls: &[Expr], replace: impl Fn(&Arc<Aggregator>) -> Result<Arc<Aggregator>>) -> Result<Vec<Expr>> {
    let mut restate = |part: &Expr| {
        let ExprKind::Aggregate(call) = &part.kind else { return Ok(None) };
        let kind = ExprKind::Aggregate(Arc::new(AggregateCall { aggregator: replace(&call.aggregator)?, ..**call }));
        Ok(Some(Expr::new(kind, part.args.clone(), part.ty, part.nullable)))
    };
    calls.iter().map(|call| call.try_rewritten(&mut restate)).collect()
}
