//! Groups by fewer keys where one follows from others, as a window's end does from its start.
//!
//! Rows that agree in the other keys agree in that one, so the groups stay the same. It is then computed for each group
//! rather than each row, which is only done where no function can tell. It gets no value that it didn't, so no error appears.

use recursive::recursive;
use rustc_hash::FxHashMap;
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::Type;

use super::drop_unused::{kept, positions};
use crate::Context;

pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    if context.streams { plan } else { rewrite(plan, context) }
}

#[recursive]
fn rewrite(plan: Plan, context: &mut Context<'_>) -> Plan {
    let plan = plan.map_inputs(|input| rewrite(input, context));
    let Plan::Aggregate { input, keys, calls, columns } = plan else { return plan };
    let meanings = match &*input {
        Plan::Project { exprs, .. } if keys.iter().all(|key| key.as_column().is_some()) => {
            keys.iter().map(|key| key.over(exprs)).collect()
        }
        _ => keys.clone(),
    };
    let mut outputs = Expr::columns(&columns);
    let (mut by_size, mut sources) = ((0..keys.len()).collect::<Vec<_>>(), FxHashMap::default());
    by_size.sort_by_key(|&key| (!meanings[key].reads_columns(), meanings[key].size));
    let mut is_kept = vec![true; columns.len()];
    for key in by_size.into_iter().filter(|&key| meanings[key].properties.is_repeatable()) {
        match derived(&meanings[key], &sources).filter(|_| !sources.is_empty()) {
            Some(expr) => {
                context.note(|| format!("{} follows from the other keys", keys[key]));
                (outputs[key], is_kept[key]) = (expr, false);
            }
            // A constant stays one, since a function may need it to be.
            None if is_stored_exactly(&meanings[key]) && meanings[key].reads_columns() => {
                sources.insert(&meanings[key], outputs[key].clone());
            }
            None => {}
        }
    }
    if !is_kept.contains(&false) {
        return Plan::Aggregate { input, keys, calls, columns };
    }
    let (places, keys, own) = (positions(&is_kept), kept(keys, &is_kept), kept(columns.clone(), &is_kept));
    let exprs = outputs.iter().map(|output| output.renumbered(|index| places[index])).collect();
    Plan::Project { input: Box::new(Plan::Aggregate { input, keys, calls, columns: own }), exprs, columns }
}

/// A group has one of the NaNs that count as equal, and one order of a map's entries.
fn is_stored_exactly(key: &Expr) -> bool {
    !key.ty.holds(|ty| ty.is_float() || matches!(ty, Type::Map(_) | Type::Multiset(_)))
}

/// The expression over the groups' columns, if it reads a row only through these keys.
fn derived(expr: &Expr, keys: &FxHashMap<&Expr, Expr>) -> Option<Expr> {
    let mut reads_more = false;
    let rewritten = expr.rewritten(&mut |part| {
        let key = keys.get(part).cloned();
        reads_more |= key.is_none() && part.as_column().is_some();
        key
    });
    (!reads_more).then_some(rewritten)
}
