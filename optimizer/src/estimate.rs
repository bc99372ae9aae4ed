//! Guesses how many rows a plan gives. All that is known is the size of tables, so a column is taken to be a key of
//! its table.

use recursive::recursive;
use sqlc_frontend::plan::{Join, JoinKind};
use sqlc_frontend::{Expr, ExprKind, Plan};

/// A table that doesn't tell its size, and one that is pushed and may never end.
const UNKNOWN_ROWS: f64 = 1e7;
const PUSHED_ROWS: f64 = 1e15;
const ROWS_PER_CALL: f64 = 4.0;
const ROWS_PER_GROUP: f64 = 4.0;

#[recursive]
pub(crate) fn rows(plan: &Plan) -> f64 {
    let rows = match plan {
        // It is to be the side that is held, so that the other keeps its order.
        Plan::Scan(scan) if scan.is_static => 1.0,
        Plan::Scan(scan) => scan.source.as_ref().map_or(PUSHED_ROWS, |source| {
            scan.estimated_rows.get_or_init(|| source.estimated_rows()).map_or(UNKNOWN_ROWS, |rows| rows as f64)
        }),
        Plan::Values { rows, .. } => rows.len() as f64,
        Plan::Filter { input, conjuncts } => rows(input) * share(conjuncts),
        Plan::Limit { input, limit } => rows(input).min(limit.fetch as f64),
        Plan::Lateral { input, .. } => rows(input) * ROWS_PER_CALL,
        Plan::Aggregate { input, keys, .. } => {
            (rows(input) / ROWS_PER_GROUP).min(keys.iter().map(|key| distinct(input, key)).product())
        }
        Plan::Join(join) => join.rows.unwrap_or_else(|| joined(join, join.inputs.each_ref().map(rows))),
        Plan::Project { .. } | Plan::Union { .. } | Plan::Sort { .. } | Plan::Window { .. } | Plan::Stream { .. } => {
            plan.inputs().iter().map(rows).sum()
        }
    };
    rows.clamp(1.0, f64::from(f32::MAX))
}

/// For a join whose sides have so many rows.
pub(crate) fn joined(join: &Join, [left, right]: [f64; 2]) -> f64 {
    let values = |key: &sqlc_frontend::plan::JoinKey| {
        distinct(&join.inputs[0], &key.sides[0]).min(distinct(&join.inputs[1], &key.sides[1]))
    };
    let pairs = left * right * share(&join.conditions) / join.keys.iter().map(values).fold(1.0, f64::max);
    match join.kind {
        JoinKind::Inner => pairs,
        JoinKind::Left => pairs.max(left),
        JoinKind::Right => pairs.max(right),
        JoinKind::Full => pairs.max(left + right),
        JoinKind::Semi => pairs.min(left / 2.0),
        JoinKind::Anti => left / 2.0,
        JoinKind::Single | JoinKind::Mark => left,
    }
}

/// The share of rows that pass some conjuncts.
pub(crate) fn share(conjuncts: &[Expr]) -> f64 {
    let own = |conjunct: &Expr| match (&conjunct.kind, conjunct.builtin_name()) {
        (ExprKind::In, _) | (_, Some("=" | "IS NULL" | "LIKE")) => 0.1,
        (_, Some("<>" | "NOT" | "IS NOT NULL")) => 0.9,
        _ => 0.4,
    };
    conjuncts.iter().map(own).product::<f64>().max(1e-4)
}

/// The most values that an expression over a plan seems to have: the rows of the table that it comes from.
#[recursive]
pub(crate) fn distinct(plan: &Plan, expr: &Expr) -> f64 {
    let mut most = 1.0_f64;
    expr.visit_columns(|index| most = most.max(of_column(plan, index)));
    most
}

#[recursive]
fn of_column(plan: &Plan, index: usize) -> f64 {
    match plan {
        Plan::Project { input, exprs: own, .. } | Plan::Aggregate { input, keys: own, .. } => match own.get(index) {
            Some(expr) if expr.size <= 2 => distinct(input, expr),
            _ => rows(plan),
        },
        Plan::Join(join) => match join.sides().iter().zip(&*join.inputs).find(|(side, _)| side.contains(&index)) {
            Some((side, input)) => of_column(input, index - side.start),
            None => rows(plan),
        },
        _ => match plan.inputs() {
            [input] if index < input.width() => of_column(input, index),
            _ => rows(plan),
        },
    }
}
