//! Tells a source which rows the filter above it will drop, so that it can skip them unread.
//!
//! The filter stays, so the source may ignore this. No row is skipped that a function with state would have seen.

use recursive::recursive;
use sqlc_frontend::expr::Name;
use sqlc_frontend::plan::Scan;
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::connector::{ColumnPredicate, ColumnTest};
use sqlc_runtime::{Type, Value};

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let mut plan = plan.map_inputs(|input| apply(input, context));
    if let Plan::Filter { input, conjuncts } = &mut plan
        && let Plan::Scan(scan) = &mut **input
        && scan.source.as_ref().is_some_and(|source| source.uses_predicates())
    {
        for conjunct in conjuncts.iter().take_while(|conjunct| conjunct.properties.is_repeatable()) {
            if let Some(predicate) = predicate(conjunct, scan) {
                context.note(|| format!("{} skips what fails {conjunct}", Name(&scan.name)));
                scan.predicates.push((predicate, conjunct.clone()));
            }
        }
    }
    plan
}

fn predicate(conjunct: &Expr, scan: &Scan) -> Option<ColumnPredicate> {
    let (side, index) =
        conjunct.args.iter().take(2).enumerate().find_map(|(side, arg)| Some((side, column_behind(arg)?)))?;
    let column = scan.selected[index];
    let constant =
        |expr: &Expr| expr.as_literal().filter(|value| **value != Value::Null)?.exactly_as(scan.declared[column].ty);
    let other = || constant(&conjunct.args[1 - side]);
    let test = match (conjunct.builtin_name(), side) {
        (None, 0) if matches!(conjunct.kind, ExprKind::In) => {
            ColumnTest::OneOf(conjunct.args[1..].iter().map(constant).collect::<Option<_>>()?)
        }
        (Some("IS NULL"), _) => ColumnTest::IsNull,
        (Some("IS NOT NULL"), _) => ColumnTest::IsNotNull,
        (Some("="), _) => ColumnTest::OneOf(vec![other()?]),
        (Some("<"), 0) | (Some(">"), 1) => ColumnTest::Below(other()?),
        (Some("<="), 0) | (Some(">="), 1) => ColumnTest::AtMost(other()?),
        (Some(">"), 0) | (Some("<"), 1) => ColumnTest::Above(other()?),
        (Some(">="), 0) | (Some("<="), 1) => ColumnTest::AtLeast(other()?),
        _ => return None,
    };
    Some(ColumnPredicate { column, test })
}

/// The column that an expression is, perhaps in a wider type that keeps every value and their order.
fn column_behind(expr: &Expr) -> Option<usize> {
    let ExprKind::Cast(mode) = expr.kind else { return expr.as_column() };
    let (from, to) = (expr.args[0].ty, expr.ty);
    let widens = match (from, to) {
        (Type::Char(a) | Type::Varchar(a), Type::Varchar(b)) => {
            a <= b && mode == sqlc_frontend::expr::CastMode::Implicit
        }
        (Type::Timestamp(a), Type::Timestamp(b)) | (Type::TimestampLtz(a), Type::TimestampLtz(b)) => a <= b,
        (Type::Float, Type::Double) => true,
        _ => from.is_integer() && to.is_integer() && from.integer_bits() <= to.integer_bits(),
    };
    expr.args[0].as_column().filter(|_| widens)
}
