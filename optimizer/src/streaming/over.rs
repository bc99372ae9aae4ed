//! `OVER` on a stream: one operator for the aggregates of each frame, and one for each other call.

use std::sync::Arc;

use sqlc_frontend::expr::{AggregateCall, FrameBound, Over, OverFunction};
use sqlc_frontend::plan::{Stream, StreamStep};
use sqlc_frontend::{Expr, ExprKind};
use sqlc_runtime::operators::Ranking;
use sqlc_runtime::operators::stream::Frame;
use sqlc_runtime::{Column, Error, Result};

use super::{Flow, Time, aggregates, no_time};

fn over_of(call: &Expr) -> &Over {
    let ExprKind::Over(over) = &call.kind else { unreachable!("a window has only calls with OVER") };
    over
}

pub(super) fn over(mut rows: Flow, calls: &[Expr], columns: Vec<Column>) -> Result<Flow> {
    let (first, mut outputs) = (over_of(&calls[0]), rows.own());
    let keys = first.parts(&calls[0].args);
    let is_numbering = matches!(first.function, OverFunction::Ranking(_, Ranking::RowNumber));
    let top_n =
        "; a Top-N needs a filter on its number above it, such as rn <= 3, and sqlc doesn't support a column as N";
    let hint = if is_numbering { top_n } else { "" };
    let mut time = match (keys.order, &first.order[..]) {
        ([key], [direction]) if !direction.descending => match rows.time_of(key) {
            Time::Event => Some(key.clone()),
            Time::Processing => None,
            _ => return Err(Error::sql(format!("{}{hint}", no_time("the ORDER BY of OVER", key).message()))),
        },
        _ => return Err(Error::sql(format!("on a stream, OVER must be ordered by one time, ascending{hint}"))),
    };
    rows.require_insertions("OVER")?;
    let mut waiting = calls
        .iter()
        .map(|call| restated(call, time.is_some()))
        .enumerate()
        .map(|(at, own)| Ok((at, own?)))
        .collect::<Result<Vec<_>>>()?;
    if time.is_none() && waiting.iter().any(|(_, (frame, _))| matches!(frame, Frame::Range(Some(_)))) {
        let now;
        (rows, now) = rows.clocked();
        time = Some(now);
    }
    let width = outputs.len();
    outputs.extend_from_slice(calls);
    while let Some((_, (frame, call))) = waiting.first().cloned() {
        let is_along = |own: &Expr, other| {
            own == &call || other == frame && [own, &call].iter().all(|own| own.kind.aggregator().is_some())
        };
        let (places, exprs): (Vec<_>, Vec<_>) =
            waiting.extract_if(.., |(_, (other, own))| is_along(own, *other)).map(|(at, (_, own))| (at, own)).unzip();
        let slides = matches!(frame, Frame::Rows(Some(_)) | Frame::Range(Some(_)));
        let exprs = aggregates::able_to_retract(&exprs, slides.then(|| "rows leave its OVER frame".to_owned()))?;
        let (own, mut times) = (rows.times.len(), rows.times.clone());
        let all = rows.plan.columns()[..own]
            .iter()
            .chain(places.iter().map(|at| &columns[width + at]))
            .cloned()
            .collect::<Vec<_>>();
        // Rows leave by the watermark of the time that they are ordered by, and have lost their own.
        let is_kept = |(at, own): &(usize, &mut Time)| {
            **own == Time::Processing || time.as_ref().and_then(Expr::as_column) == Some(*at)
        };
        times.iter_mut().enumerate().filter(|own| !is_kept(own)).for_each(|(_, own)| *own = Time::Plain);
        times.resize(all.len(), Time::Plain);
        places.iter().zip(Expr::columns(&all).split_off(own)).for_each(|(at, column)| outputs[width + at] = column);
        let (kept, keys, time) = ((0..own).collect(), keys.partition.to_vec(), time.clone());
        let stream = Stream { kept, keys, time, exprs, columns: all, ..Stream::new(StreamStep::Over(frame)) };
        rows = Flow { times, ..Flow::plain(rows.into_input_of(stream)) };
    }
    Ok(rows.project(outputs, columns))
}

/// A call's frame, and the call as a plain aggregate if it is one. On processing time, no two rows are peers.
fn restated(call: &Expr, has_peers: bool) -> Result<(Frame, Expr)> {
    let over = over_of(call);
    let aggregator = match &over.function {
        OverFunction::Aggregate(aggregator) => aggregator.clone(),
        OverFunction::Ranking(name, Ranking::RowNumber | Ranking::Rank | Ranking::DenseRank) if !has_peers => {
            let numbering = Over { function: OverFunction::Ranking(name, Ranking::RowNumber), ..over.clone() };
            return Ok((
                Frame::Rows(None),
                Expr::new(ExprKind::Over(Arc::new(numbering)), call.args.clone(), call.ty, false),
            ));
        }
        OverFunction::Ranking(_, Ranking::RowNumber | Ranking::Rank | Ranking::DenseRank)
        | OverFunction::Shifted(..=0) => {
            return Ok((Frame::Rows(None), call.clone()));
        }
        _ => return Err(Error::sql(format!("{} needs later rows, which a stream doesn't have yet", over.name()))),
    };
    let frame = match over.frame {
        [FrameBound::Unbounded, FrameBound::Peers] if has_peers => Frame::Range(None),
        [FrameBound::Unbounded, FrameBound::Peers | FrameBound::Rows(0)] => Frame::Rows(None),
        [FrameBound::Rows(rows @ ..=0), FrameBound::Rows(0)] => Frame::Rows(Some(rows.unsigned_abs() as usize)),
        [FrameBound::Value(_, millis @ Some(_)), FrameBound::Peers] => Frame::Range(millis),
        [FrameBound::Peers, FrameBound::Peers] => Frame::Range(Some(0)),
        _ => {
            return Err(Error::sql(
                "on a stream, a frame must end at CURRENT ROW, and reach back by rows, or by days down to seconds",
            ));
        }
    };
    let kind = ExprKind::Aggregate(Arc::new(AggregateCall { aggregator, distinct: over.distinct, has_filter: false }));
    Ok((frame, Expr::new(kind, over.parts(&call.args).arguments.to_vec(), call.ty, call.nullable)))
}
