//! Top-N, deduplication, `ORDER BY` and `LIMIT` on a stream.

use std::ops::Range;

use recursive::recursive;
use sqlc_frontend::expr::Direction;
use sqlc_frontend::plan::{Stream, StreamStep};
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::execution::Limit;
use sqlc_runtime::{Error, Result, Type};

use super::{Flow, Time, kind_column, lateness_columns};

pub(super) fn top(rows: Flow, stream: Stream) -> Flow {
    ranked(rows, stream, true)
}

fn ranked(rows: Flow, mut stream: Stream, may_deduplicate: bool) -> Flow {
    let StreamStep::Rank { places, gives_numbers, prefers_later } = &mut stream.step else { unreachable!("it ranks") };
    let (is_empty, is_single, gives_numbers) = (Range::is_empty(places), *places == (0..1), *gives_numbers);
    let by_time = match &stream.order[..] {
        [(key, direction)] if rows.updater.is_none() => Some((rows.time_of(key), direction.descending)),
        _ => None,
    };
    // Deduplication keeps the last of the rows that tie, but a LIMIT the first, as any Top-N does.
    *prefers_later = by_time == Some((Time::Processing, true))
        || may_deduplicate && is_single && matches!(by_time, Some((Time::Event | Time::Windowed, true)));
    if matches!(by_time, Some((Time::Processing, _))) {
        stream.order.clear();
    }
    let mut times = rows.times_at(&stream.kept);
    times.resize(stream.columns.len(), Time::Plain);
    let window = rows.window_among(&stream.keys).filter(|_| rows.updater.is_none());
    if is_empty || window.is_none() && is_single && by_time == Some((Time::Processing, false)) {
        let own = rows.own();
        let kept = stream.kept.iter().map(|&index| own[index].clone());
        let (exprs, columns) =
            (kept.chain(gives_numbers.then(|| Expr::literal(1, Type::BigInt))).collect(), stream.columns);
        return if is_empty {
            limit(rows, Vec::new(), Limit { offset: 0, fetch: 0 })
        } else {
            first(rows, stream.keys)
        }
        .project(exprs, columns);
    }
    if let Some((end, is_zoned)) = window {
        (stream.time, stream.marks.is_zoned) = (Some(end), is_zoned);
        return Flow { times, ..Flow::plain(rows.into_input_of(stream)) };
    }
    let may_be_late = rows.may_be_late;
    let keeps_times = may_be_late && !mixes_watermarks(&rows.plan);
    // Without the lateness, nothing would tell that a row which comes back to the top has had its time.
    times.iter_mut().filter(|time| !keeps_times || **time == Time::Processing).for_each(|time| *time = Time::Plain);
    stream.columns.extend([kind_column()].into_iter().chain(lateness_columns().into_iter().filter(|_| may_be_late)));
    Flow { plan: rows.into_input_of(stream), times, updater: Some("a Top-N"), may_be_late }
}

/// Whether rows with different watermarks meet below. One could then push out another that a window has dropped as late,
/// and its retraction would be in time.
#[recursive]
fn mixes_watermarks(plan: &Plan) -> bool {
    match plan {
        Plan::Union { .. } => true,
        Plan::Stream { stream, .. } if matches!(stream.step, StreamStep::Watermark { .. }) => false,
        _ => plan.inputs().iter().any(mixes_watermarks),
    }
}

fn first(rows: Flow, keys: Vec<Expr>) -> Flow {
    let width = rows.plan.width();
    Flow { plan: Stream { keys, ..Stream::new(StreamStep::First) }.after(rows.plan, width, []), ..rows }
}

pub(super) fn limit(rows: Flow, order: Vec<(Expr, Direction)>, limit: Limit) -> Flow {
    if order.is_empty() && rows.updater.is_none() || limit.fetch == 0 {
        return Flow { plan: Plan::Limit { input: Box::new(rows.plan), limit }, ..rows };
    }
    let (width, places) = (rows.times.len(), limit.offset as usize..limit.offset.saturating_add(limit.fetch) as usize);
    let step = StreamStep::Rank { places, gives_numbers: false, prefers_later: false };
    let (kept, columns) = ((0..width).collect(), rows.plan.columns()[..width].to_vec());
    ranked(rows, Stream { kept, order, columns, ..Stream::new(step) }, false)
}

/// Without a limit. As in Flink, it is dropped unless it orders the result.
pub(super) fn sort(rows: Flow, mut order: Vec<(Expr, Direction)>, is_last: bool) -> Result<Flow> {
    let (key, direction) = order.remove(0);
    match (rows.time_of(&key), direction.descending) {
        _ if !is_last => Ok(rows),
        (Time::Processing, false) => Ok(rows),
        (Time::Event, false) => {
            rows.require_insertions("ORDER BY")?;
            let (width, times) = (rows.times.len(), rows.times.clone());
            let (kept, columns) = ((0..width).collect(), rows.plan.columns()[..width].to_vec());
            let stream = Stream { kept, order, time: Some(key), columns, ..Stream::new(StreamStep::InTime) };
            Ok(Flow { times, ..Flow::plain(rows.into_input_of(stream)) })
        }
        _ => Err(Error::sql(format!(
            "a stream can't be ordered by {key}{}: without a LIMIT, ORDER BY must start with an ascending column that a WATERMARK is for",
            if direction.descending { " DESC" } else { "" }
        ))),
    }
}
