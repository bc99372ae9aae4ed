//! Reads the parts of a row's nested values before a table function repeats the row. In
//! `SELECT e.id, item FROM t, UNNEST(e.items) AS u(item)`, all of `e` would else be copied for each of its items.
//!
//! A part is then read for rows that give none too, so reading it must be something that can't fail.

use recursive::recursive;
use rustc_hash::FxHashMap;
use sqlc_frontend::plan::named;
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::Column;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    let plan = match plan {
        Plan::Project { input, mut exprs, columns } => {
            let input = Box::new(read_below(*input, exprs.iter_mut().collect(), context));
            Plan::Project { input, exprs, columns }
        }
        Plan::Aggregate { input, mut keys, mut calls, columns } => {
            let input = Box::new(read_below(*input, keys.iter_mut().chain(&mut calls).collect(), context));
            Plan::Aggregate { input, keys, calls, columns }
        }
        other => other,
    };
    plan.map_inputs(|input| apply(input, context))
}

/// If the plan ends in a table function and filters, has it give the parts that `exprs` read, and restates them.
#[recursive]
fn read_below(plan: Plan, exprs: Vec<&mut Expr>, context: &mut Context<'_>) -> Plan {
    match plan {
        Plan::Filter { input, mut conjuncts } => {
            read_below(*input, conjuncts.iter_mut().chain(exprs).collect(), context).filter(conjuncts)
        }
        Plan::Lateral { input, call, pads, mut kept, mut columns } => {
            let (width, parts) = (kept.len(), parts_read(&exprs, kept.len(), context));
            if parts.is_empty() {
                return Plan::Lateral { input, call, pads, kept, columns };
            }
            let added = parts.iter().map(|part| Column::new(named(part.clone()).0, part.ty, part.nullable));
            columns.splice(width..width, added);
            let places: FxHashMap<_, _> = parts.iter().zip(width..).collect();
            let moved = |index: usize| if index < width { index } else { index + parts.len() };
            for expr in exprs {
                *expr = expr.rewritten(&mut |part| match places.get(part) {
                    Some(&place) => Some(Expr::column(place, &columns[place])),
                    None => part.as_column().map(|_| part.renumbered(moved)),
                });
            }
            let below: Vec<_> = parts.iter().map(|part| named(part.renumbered(|index| kept[index]))).collect();
            kept.extend((input.width()..).take(parts.len()));
            Plan::Lateral { input: Box::new(input.extend(below)), call, pads, kept, columns }
        }
        other => other,
    }
}

/// The outermost reads of nested values that need only the first `width` columns, each once.
fn parts_read(exprs: &[&mut Expr], width: usize, context: &mut Context<'_>) -> Vec<Expr> {
    let (mut parts, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for expr in exprs {
        expr.rewritten(&mut |part| {
            let is_part = matches!(part.builtin_name(), Some("$FIELD" | "$ELEMENT" | "$VALUE" | "CARDINALITY"))
                && !(part.calls_user_function || part.reads_local)
                && part.reads_columns()
                && part.reads_only(&(0..width))
                && context.may_move(part);
            if is_part && seen.insert(part.clone()) {
                context.note(|| format!("{part} is read before the table function, once for all its rows"));
                parts.push(part.clone());
            }
            is_part.then(|| part.clone())
        });
    }
    parts
}
