//! Makes keys of a join's equalities, and has it hold the side that seems smaller.
//!
//! A key is computed for every row of its side. That is the one way in which a rule may make an error appear.

use std::ops::Range;

use recursive::recursive;
use sqlc_frontend::plan::{Join, JoinKey, JoinKind};
use sqlc_frontend::typing::common_type;
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::Type;

use super::order_joins::is_equality;
use crate::conjuncts::factored;
use crate::{Context, estimate};

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let mut join = match plan.map_inputs(|input| apply(input, context)) {
        Plan::Join(join) => join,
        other => return other,
    };
    let sides = join.sides();
    for condition in factored(std::mem::take(&mut join.conditions), context) {
        let key = key(&condition, &sides);
        let is_enough = key.as_ref().is_some_and(|(_, is_exact)| *is_exact);
        join.keys.extend(key.map(|(key, _)| key));
        join.conditions.extend((!is_enough).then_some(condition));
    }
    let [left, right] = join.inputs.each_ref().map(estimate::rows);
    join.holds_left = left < right && join.kind != JoinKind::Single;
    let rows = Some(join.rows.unwrap_or_else(|| estimate::joined(&join, [left, right])));
    // Above an inner join, the rest is part of the next loop. On streams, it may bound the join in time.
    let rest = if join.kind == JoinKind::Inner && !context.streams {
        std::mem::take(&mut join.conditions)
    } else {
        Vec::new()
    };
    Plan::Join(Join { rows, ..join }).filter(rest)
}

/// A key that is equal wherever the condition holds, and whether it is equal nowhere else.
fn key(condition: &Expr, [left, right]: &[Range<usize>; 2]) -> Option<(JoinKey, bool)> {
    let [a, b] = &condition.args[..] else { return None };
    let reads = |expr: &Expr, side| expr.reads_only(side) && expr.reads_columns();
    let (a, b) = [(a, b), (b, a)].into_iter().find(|(a, b)| reads(a, left) && reads(b, right))?;
    let ty = common_type(a.ty, b.ty).filter(|_| is_equality(condition) && condition.properties.is_repeatable())?;
    // Which floats within a value are equal, only the condition can tell.
    let ty = Some(ty).filter(|ty| !(ty.is_nested() && ty.holds(Type::is_float)))?;
    let scale = |ty: Type| ty.digits().map(|(_, scale)| scale);
    let sides = [a.clone(), b.renumbered(|index| index - right.start)].map(|side| match ty {
        // Adding zero makes -0 and 0 one key. NaN, which equals nothing, is left to the condition.
        Type::Float | Type::Double => Expr::call("+", [side, Expr::literal(0, Type::Int)]).expect("it is a number"),
        _ if ty.length().is_some() => side,
        _ => side.coerced(ty),
    });
    let is_exact = !ty.is_float() && scale(ty) >= scale(a.ty).max(scale(b.ty));
    Some((JoinKey { sides, nulls_match: condition.builtin_name() != Some("=") }, is_exact))
}
