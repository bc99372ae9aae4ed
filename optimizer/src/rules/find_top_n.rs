//! On a stream, makes a Top-N of a `ROW_NUMBER` whose numbers a filter above it bounds, as Flink does.
//!
//! A join may stand between the two, or have the bound as a condition on a side whose unmatched rows it drops. The bound
//! then stays, and so also drops the rows that an outer join pads because their matches are gone.

use std::collections::BTreeMap;
use std::ops::Range;

use recursive::recursive;
use sqlc_frontend::expr::OverFunction;
use sqlc_frontend::plan::{Join, Stream, StreamStep};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::Value;
use sqlc_runtime::operators::Ranking;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    if !context.streams {
        return plan;
    }
    match plan.map_inputs(|input| apply(input, context)) {
        Plan::Filter { input, mut conjuncts } => {
            let mut plan = *input;
            for (column, places) in bounded_columns(&conjuncts) {
                if is_own_number(&plan, column) {
                    conjuncts.retain(|conjunct| bound(conjunct).is_none_or(|(other, _)| other != column));
                }
                plan = ranked(plan, column, &places);
            }
            plan.filter(conjuncts)
        }
        Plan::Join(mut join) => {
            let (width, keeps_unmatched) = (join.sides()[0].end, join.kind.keeps_unmatched());
            let bounded = bounded_columns(&join.conditions).into_iter();
            for (column, places) in bounded.filter(|(column, _)| !keeps_unmatched[usize::from(*column >= width)]) {
                join = ranked_side(join, column, &places);
            }
            Plan::Join(join)
        }
        other => other,
    }
}

/// The columns that some conjuncts bound from above, each with the places that pass them all.
fn bounded_columns(conjuncts: &[Expr]) -> BTreeMap<usize, Range<usize>> {
    let mut columns = BTreeMap::new();
    for (column, own) in conjuncts.iter().filter_map(bound) {
        let all = columns.entry(column).or_insert(0..usize::MAX);
        *all = all.start.max(own.start)..all.end.min(own.end);
    }
    columns.retain(|_, places| places.end < usize::MAX);
    columns
}

/// The column that a conjunct compares with a number, and the places from 0 that pass if it counts from 1.
fn bound(conjunct: &Expr) -> Option<(usize, Range<usize>)> {
    let [a, b] = &conjunct.args[..] else { return None };
    let (column, &Value::Integer(number), is_flipped) = [(a, b, false), (b, a, true)]
        .into_iter()
        .find_map(|(column, number, is_flipped)| Some((column.as_column()?, number.as_literal()?, is_flipped)))?
    else {
        return None;
    };
    let [before, up_to] = [number.saturating_sub(1), number].map(|count| count.max(0) as usize);
    let places = match (conjunct.builtin_name()?, is_flipped) {
        ("=", _) => before..up_to,
        ("<", false) | (">", true) => 0..before,
        ("<=", false) | (">=", true) => 0..up_to,
        (">", false) | ("<", true) => up_to..usize::MAX,
        (">=", false) | ("<=", true) => before..usize::MAX,
        _ => return None,
    };
    Some((column, places))
}

/// Whether a column is a `ROW_NUMBER` with only filters and projections above it, so that its Top-N leaves nothing to test.
#[recursive]
fn is_own_number(plan: &Plan, column: usize) -> bool {
    match plan {
        Plan::Filter { input, .. } => is_own_number(input, column),
        Plan::Project { input, exprs, .. } => exprs[column].as_column().is_some_and(|own| is_own_number(input, own)),
        Plan::Window { calls, columns, .. }
            if let [call] = &calls[..]
                && column + 1 == columns.len() =>
        {
            matches!(&call.kind, ExprKind::Over(over) if matches!(over.function, OverFunction::Ranking(_, Ranking::RowNumber)))
        }
        _ => false,
    }
}

/// The plan with a Top-N for each `ROW_NUMBER` that the column comes from.
#[recursive]
fn ranked(plan: Plan, column: usize, places: &Range<usize>) -> Plan {
    let below = match &plan {
        Plan::Filter { .. } | Plan::Union { .. } => Some(column),
        Plan::Project { exprs, .. } => exprs[column].as_column(),
        Plan::Lateral { kept, .. } => kept.get(column).copied(),
        Plan::Join(join) => {
            Some(join.selected[column]).filter(|&own| join.kind.gives_pairs() || own < join.sides()[0].end)
        }
        Plan::Window { .. } => Some(column).filter(|_| is_own_number(&plan, column)),
        _ => None,
    };
    match (plan, below) {
        (plan, None) => plan,
        (Plan::Join(join), Some(column)) => Plan::Join(ranked_side(join, column, places)),
        (Plan::Window { input, calls, mut columns }, _) => {
            let ExprKind::Over(over) = &calls[0].kind else { unreachable!("a window has only calls with OVER") };
            let step = StreamStep::Rank { places: places.clone(), gives_numbers: true, prefers_later: false };
            let (parts, number) = (over.parts(&calls[0].args), columns.pop());
            let order = parts.order.iter().cloned().zip(over.order.iter().copied()).collect();
            Stream { keys: parts.partition.to_vec(), order, ..Stream::new(step) }.after(*input, columns.len(), number)
        }
        (plan, Some(column)) => plan.map_inputs(|input| ranked(input, column, places)),
    }
}

/// `column` is one of both inputs'.
fn ranked_side(mut join: Join, column: usize, places: &Range<usize>) -> Join {
    let (width, [left, right]) = (join.sides()[0].end, *join.inputs);
    join.inputs = Box::new(match column.checked_sub(width) {
        None => [ranked(left, column, places), right],
        Some(column) => [left, ranked(right, column, places)],
    });
    join
}
