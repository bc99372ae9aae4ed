//! Joins of two streams. One whose rows are of one window, or close in time, can forget them, and takes no row back.

use sqlc_frontend::expr::CastMode;
use sqlc_frontend::plan::{Join, JoinKey, JoinKind, Marks, StreamJoin};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::operators::stream::TimeBounds;
use sqlc_runtime::{IntervalMillis, Result, Value};

use super::{Flow, Time, kind_column, lookups};

/// No bound on a difference of times is further, so that no sum overflows.
const FURTHEST: i64 = 1 << 60;

pub(super) fn join(mut join: Join, inputs: Vec<Flow>) -> Result<Flow> {
    let (mut sides, width) = (<[Flow; 2]>::try_from(inputs).ok().expect("a join has two inputs"), join.sides()[0].end);
    let updater = sides.iter().find_map(|side| side.updater);
    for JoinKey { sides: own, .. } in &mut join.keys {
        *own = [sides[0].checked(&own[0])?, sides[1].checked(&own[1])?];
    }
    let pairs = Flow { updater, ..Flow::plain(Plan::Values { rows: Vec::new(), columns: Vec::new() }) };
    join.conditions = join.conditions.iter().map(|condition| pairs.checked(condition)).collect::<Result<_>>()?;

    if lookups::is_static(&sides[1].plan) {
        return Ok(lookups::join(join, sides));
    }
    let (mut times, mut is_zoned) = (sides.each_ref().map(|side| side.times.clone()), false);
    let mut bounded = None;
    if let Some((ends, zoned)) = same_window(&join, &sides).filter(|_| updater.is_none()) {
        (bounded, is_zoned) = (Some((ends, None)), zoned);
    } else if let Some((mut columns, bounds)) = updater.is_none().then(|| take_interval(&mut join, &sides)).flatten() {
        for (side, own) in times.iter_mut().enumerate() {
            let is_other = |&(at, ref time): &(usize, &mut Time)| at != columns[side] && **time != Time::Processing;
            own.iter_mut().enumerate().filter(is_other).for_each(|(_, time)| *time = Time::Plain);
        }
        if sides[0].times[columns[0]] == Time::Processing {
            columns = sides.each_ref().map(|side| side.times.len());
            sides = sides.map(|side| side.clocked().0);
        }
        bounded = Some((columns, Some(bounds)));
    }
    let [pads_right, pads_left] = join.kind.keeps_unmatched();
    for (own, _) in times.iter_mut().zip([pads_left, pads_right]).filter(|(_, pads)| *pads || bounded.is_none()) {
        own.fill(Time::Plain);
    }
    let [left, right] = times;
    let time_at = |&at: &usize| {
        if at < width {
            left[at]
        } else {
            right.get(at - width).copied().filter(|_| join.kind.gives_pairs()).unwrap_or(Time::Plain)
        }
    };
    let times = join.selected.iter().map(time_at).collect();

    let takes_back = bounded.is_none() && !matches!(join.kind, JoinKind::Inner | JoinKind::Semi);
    let updater =
        updater.or(takes_back.then_some(if join.kind.gives_pairs() { "an outer join" } else { "a subquery" }));
    let marks = sides.each_ref().map(|side| {
        let own = side.marks();
        Marks { lateness: own.lateness.filter(|_| bounded.is_some()), is_zoned, ..own }
    });
    let added = sides[0].plan.width() - width;
    let moved = |index: usize| if index < width { index } else { index + added };
    join.conditions = join.conditions.iter().map(|condition| condition.renumbered(moved)).collect();
    join.selected.iter_mut().for_each(|index| *index = moved(*index));
    join.columns.extend(updater.map(|_| kind_column()));
    join.streaming = Some(Box::new(StreamJoin { marks, times: bounded, gives_changes: updater.is_some() }));
    (join.inputs, join.holds_left, join.rows) = (Box::new(sides.map(|side| side.plan)), false, None);
    Ok(Flow { plan: Plan::Join(join), times, updater, may_be_late: false })
}

/// Each side's column with the end of a window, if both ends must be equal, and whether it is zoned.
fn same_window(join: &Join, [left, right]: &[Flow; 2]) -> Option<([usize; 2], bool)> {
    let alike = join.keys.iter().filter(|key| left.time_of(&key.sides[0]) == right.time_of(&key.sides[1]));
    let (end, is_zoned) = left.window_among(&alike.clone().map(|key| key.sides[0].clone()).collect::<Vec<_>>())?;
    let key = alike.into_iter().find(|key| key.sides[0] == end)?;
    Some(([end.as_column()?, key.sides[1].as_column()?], is_zoned))
}

/// Takes the conditions out that bound the difference of two times from both sides, if there are such.
fn take_interval(join: &mut Join, [left, right]: &[Flow; 2]) -> Option<([usize; 2], TimeBounds)> {
    let width = left.times.len();
    let are_times = |&([a, b], _): &([usize; 2], _)| {
        matches!(left.times[a], Time::Event | Time::Processing) && left.times[a] == right.times[b]
    };
    let of_key =
        |JoinKey { sides: [a, b], .. }: &JoinKey| bound("=", offset_column(a)?, offset_column(b)?).filter(are_times);
    let of_condition = |condition: &Expr| {
        let ([a, b], name) = (&condition.args[..], condition.builtin_name()?) else { return None };
        match (offset_column(a)?, offset_column(b)?) {
            (a, (b, offset)) if a.0 < width && b >= width => bound(name, a, (b - width, offset)),
            ((a, offset), b) if b.0 < width && a >= width => bound(mirrored(name), b, (a - width, offset)),
            _ => None,
        }
        .filter(are_times)
    };
    let all: Vec<_> =
        join.keys.iter().filter_map(of_key).chain(join.conditions.iter().filter_map(of_condition)).collect();
    let tightest = |columns: [usize; 2]| {
        let own = all.iter().filter(|(own, _)| *own == columns);
        (columns, own.fold([i64::MIN, i64::MAX], |all, (_, own)| [all[0].max(own[0]), all[1].min(own[1])]))
    };
    let is_finite = |(_, bounds): &(_, TimeBounds)| bounds.iter().all(|bound| (-FURTHEST..FURTHEST).contains(bound));
    let found = all
        .iter()
        .map(|(columns, _)| tightest(*columns))
        .find(is_finite)
        .filter(|_| join.kind.gives_pairs() && join.kind != JoinKind::Single)?;
    let is_other = |bound: Option<([usize; 2], _)>| bound.is_none_or(|(columns, _)| columns != found.0);
    join.keys.retain(|key| is_other(of_key(key)));
    join.conditions.retain(|condition| is_other(of_condition(condition)));
    Some(found)
}

/// The comparison that says the same with its sides swapped.
fn mirrored(name: &str) -> &str {
    match name {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        other => other,
    }
}

/// What a comparison of a left and a right column, each plus some milliseconds, says of the left less the right.
fn bound(name: &str, (left, a): (usize, i64), (right, b): (usize, i64)) -> Option<([usize; 2], TimeBounds)> {
    let limit = b.checked_sub(a).filter(|limit| (-FURTHEST..FURTHEST).contains(limit))?;
    let bounds = match name {
        "=" => [limit, limit],
        "<" => [i64::MIN, limit - 1],
        "<=" => [i64::MIN, limit],
        ">" => [limit + 1, i64::MAX],
        ">=" => [limit, i64::MAX],
        _ => return None,
    };
    Some(([left, right], bounds))
}

/// Whether a condition is of a kind that may bound a join in time.
pub(crate) fn compares_times(condition: &Expr) -> bool {
    condition.builtin_name().is_some()
        && matches!(&condition.args[..], [a, b] if offset_column(a).and(offset_column(b)).is_some())
}

/// The timestamp column that an expression is, and the milliseconds that it adds.
fn offset_column(expr: &Expr) -> Option<(usize, i64)> {
    let millis = |expr: &Expr| {
        if let &Value::IntervalMillis(IntervalMillis(own)) = expr.as_literal()? { Some(own) } else { None }
    };
    let (inner, added) = match (&expr.kind, expr.builtin_name(), &expr.args[..]) {
        _ if !expr.ty.is_timestamp() => return None,
        (ExprKind::Cast(CastMode::Implicit), _, [time])
            if std::mem::discriminant(&time.ty) == std::mem::discriminant(&expr.ty) =>
        {
            (time, 0)
        }
        (_, Some("+"), [time, interval]) => (time, millis(interval)?),
        (_, Some("-"), [time, interval]) => (time, millis(interval)?.checked_neg()?),
        _ => return Some((expr.as_column()?, 0)),
    };
    let (column, offset) = offset_column(inner)?;
    Some((column, offset.checked_add(added)?))
}
