//! Makes a call below a join, if it reads one side and that side seems to have fewer rows than the join.
//!
//! The call is then made for rows that have no match too, so it must be one that can't fail. A side that the join
//! pads with NULLs is left alone.

use recursive::recursive;
use rustc_hash::{FxHashMap, FxHashSet};
use sqlc_frontend::plan::{Join, named};
use sqlc_frontend::{Expr, Plan};

use crate::{Context, estimate};

/// How many times fewer rows make it worth carrying another column through the join.
const WORTHWHILE: f64 = 2.0;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let plan = match plan {
        Plan::Project { input, exprs, columns } => match *input {
            Plan::Join(join) if join.kind.gives_pairs() && exprs.iter().any(|expr| expr.calls_user_function) => {
                let (join, exprs) = push(join, &exprs, context);
                Plan::Project { input: Box::new(Plan::Join(join)), exprs, columns }
            }
            input => Plan::Project { input: Box::new(input), exprs, columns },
        },
        Plan::Aggregate { input, keys, calls, columns } => match *input {
            Plan::Join(join)
                if join.kind.gives_pairs() && keys.iter().chain(&calls).any(|expr| expr.calls_user_function) =>
            {
                let (join, mut exprs) = push(join, &[&keys[..], &calls].concat(), context);
                let calls = exprs.split_off(keys.len());
                Plan::Aggregate { input: Box::new(Plan::Join(join)), keys: exprs, calls, columns }
            }
            input => Plan::Aggregate { input: Box::new(input), keys, calls, columns },
        },
        other => other,
    };
    plan.map_inputs(|input| apply(input, context))
}

fn push(join: Join, exprs: &[Expr], context: &mut Context<'_>) -> (Join, Vec<Expr>) {
    let (sides, keeps_unmatched) = (join.sides(), join.kind.keeps_unmatched());
    let is_cheaper = [0, 1]
        .map(|side| !keeps_unmatched[1 - side] && join.rows >= Some(WORTHWHILE * estimate::rows(&join.inputs[side])));
    let (mut calls, mut seen) = ([Vec::<Expr>::new(), Vec::new()], FxHashSet::default());
    for expr in exprs {
        expr.rewritten(&mut |part| {
            let is_call = part.kind.user_function().is_some()
                && part.kind.aggregator().is_none()
                && !part.reads_local
                && part.reads_columns();
            let side = (0..2)
                .find(|&side| is_call && is_cheaper[side] && part.reads_only(&sides[side]) && context.may_move(part))?;
            if seen.insert(part.clone()) {
                context.note(|| format!("{part} is computed before the join, for fewer rows"));
                calls[side].push(part.clone());
            }
            Some(part.clone())
        });
    }
    let moved = |index: usize| if sides[0].contains(&index) { index } else { index + calls[0].len() };
    let (Join { kind, inputs, keys, conditions, holds_left, rows, .. }, mut own) = (join, calls.iter().zip(&sides));
    let inputs = inputs.map(|input| match own.next().expect("there are two sides") {
        (calls, _) if calls.is_empty() => input,
        (calls, side) => input.extend(calls.iter().map(|call| named(call.renumbered(|index| index - side.start)))),
    });
    let conditions = conditions.iter().map(|condition| condition.renumbered(moved)).collect();
    let join = Join { holds_left, rows, ..Join::new(kind, inputs, keys, conditions) };
    let places = (sides[0].end..).zip(&calls[0]).chain((sides[1].end + calls[0].len()..).zip(&calls[1]));
    let places: FxHashMap<_, _> =
        places.map(|(index, call)| (call, Expr::column(index, &join.columns[index]))).collect();
    let mut restate = |part: &Expr| match places.get(part) {
        Some(column) => Some(column.clone()),
        None => part.as_column().map(|_| part.renumbered(moved)),
    };
    let exprs = exprs.iter().map(|expr| expr.rewritten(&mut restate)).collect();
    (join, exprs)
}
