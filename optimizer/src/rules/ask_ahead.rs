//! Makes an operator of each call of a lookup or an asynchronous function that every row reaches, so that its requests
//! overlap from one batch to the next.
//!
//! The call then comes before the others of its row. No function can tell, since one with state among its arguments
//! keeps it where it is.

use std::sync::Arc;

use recursive::recursive;
use sqlc_frontend::plan::{LookupStep, Stream, StreamStep, named};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::Column;
use sqlc_runtime::lookup::Asking;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    match plan.map_inputs(|input| apply(input, context)) {
        Plan::Project { input, mut exprs, columns } => {
            Plan::Project { input: Box::new(ahead(*input, &mut exprs)), exprs, columns }
        }
        Plan::Aggregate { input, mut keys, mut calls, columns } => {
            let input = Box::new(ahead(ahead(*input, &mut keys), &mut calls));
            Plan::Aggregate { input, keys, calls, columns }
        }
        Plan::Filter { input, conjuncts } if conjuncts.iter().any(|own| first_call(own).is_some()) => {
            let (columns, mut plan, mut waiting) = (input.columns().into_owned(), *input, Vec::new());
            for mut conjunct in conjuncts {
                if first_call(&conjunct).is_some() {
                    plan = ahead(plan.filter(std::mem::take(&mut waiting)), std::slice::from_mut(&mut conjunct));
                }
                waiting.push(conjunct);
            }
            Plan::Project { input: Box::new(plan.filter(waiting)), exprs: Expr::columns(&columns), columns }
        }
        Plan::Lateral { input, call, pads, kept, mut columns } if let Some(asking) = asking_of(&call) => {
            let mut keys = call.args.clone();
            let input = ahead(*input, &mut keys);
            asked(input, kept.len(), &call.with_args(keys), asking, pads, columns.split_off(kept.len()))
        }
        other => other,
    }
}

fn asking_of(call: &Expr) -> Option<Arc<Asking>> {
    call.kind.batch_site()?.1.function.asking().cloned()
}

/// Adds a column for each such call, and has the expressions read it.
fn ahead(mut plan: Plan, exprs: &mut [Expr]) -> Plan {
    while let Some((at, (call, asking))) = exprs.iter().enumerate().find_map(|(at, own)| Some((at, first_call(own)?))) {
        let (width, column) = (plan.width(), Column::new(named(call.clone()).0, call.ty, call.nullable));
        let (value, mut is_first) = (Expr::column(width, &column), true);
        plan = asked(plan, width, &call, asking, true, vec![column]);
        let mut replace = |part: &Expr| {
            (*part == call && (std::mem::take(&mut is_first) || call.properties.deterministic)).then(|| value.clone())
        };
        exprs[at..].iter_mut().for_each(|expr| *expr = expr.rewritten(&mut replace));
    }
    plan
}

#[recursive]
fn first_call(expr: &Expr) -> Option<(Expr, Arc<Asking>)> {
    let certain = match expr.kind {
        _ if !expr.calls_in_batches => 0,
        ExprKind::Case | ExprKind::And | ExprKind::Or | ExprKind::Coalesce => 1,
        _ => expr.args.len(),
    };
    let is_ready = !expr.reads_local && expr.args.iter().all(|arg| !arg.properties.stateful);
    expr.args[..certain]
        .iter()
        .find_map(first_call)
        .or_else(|| Some((expr.clone(), asking_of(expr).filter(|_| is_ready)?)))
}

fn asked(input: Plan, width: usize, call: &Expr, asking: Arc<Asking>, pads: bool, added: Vec<Column>) -> Plan {
    let step = LookupStep {
        asking,
        conditions: Vec::new(),
        pads,
        selected: (0..added.len()).collect(),
        call: Some(call.with_args(Vec::new())),
    };
    Stream { keys: call.args.clone(), ..Stream::new(StreamStep::Lookup(step)) }.after(input, width, added)
}
