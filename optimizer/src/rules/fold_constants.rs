//! Replaces an expression that reads no row by its value, calls of deterministic functions included. One that
//! fails stays, to fail only if a row reaches it.

use recursive::recursive;
use sqlc_frontend::expr::CastMode;
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::Value;
use sqlc_runtime::execution::Limit;

use crate::Context;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    match plan.map_inputs(|input| apply(input, context)) {
        Plan::Values { rows, columns } => {
            let rows = rows.into_iter().map(|row| row.iter().map(|cell| fold(cell, context)).collect()).collect();
            Plan::Values { rows, columns }
        }
        Plan::Project { input, exprs, columns } => {
            let exprs = fold_over(&input, &exprs, context);
            let is_one_row = matches!(&*input, Plan::Values { rows, columns } if rows.len() == 1 && columns.is_empty());
            if is_one_row && exprs.iter().all(|expr| expr.as_literal().is_some()) {
                return Plan::Values { rows: vec![exprs], columns };
            }
            Plan::Project { input, exprs, columns }
        }
        Plan::Filter { input, conjuncts } => {
            let mut conjuncts = fold_over(&input, &conjuncts, context);
            conjuncts.retain(|conjunct| conjunct.as_literal() != Some(&Value::Boolean(true)));
            if conjuncts.iter().any(|conjunct| conjunct.as_literal().is_some()) {
                context.note(|| "a filter keeps no row, so its input isn't read".into());
                return Plan::Limit { input, limit: Limit { offset: 0, fetch: 0 } };
            }
            input.filter(conjuncts)
        }
        other => other.map_exprs(|expr| fold(expr, context)),
    }
}

/// Folds expressions, knowing which columns of their input are constant.
fn fold_over(mut input: &Plan, exprs: &[Expr], context: &mut Context<'_>) -> Vec<Expr> {
    while let Plan::Filter { input: below, .. } | Plan::Limit { input: below, .. } = input {
        input = below;
    }
    let columns = match input {
        Plan::Project { exprs, .. } => &exprs[..],
        Plan::Values { rows, .. } if rows.len() == 1 => &rows[0],
        _ => &[],
    };
    exprs.iter().map(|expr| fold(&with_literals(expr, columns), context)).collect()
}

fn with_literals(expr: &Expr, columns: &[Expr]) -> Expr {
    if columns.is_empty() {
        return expr.clone();
    }
    expr.replace_columns(&mut |index, column| {
        if columns[index].as_literal().is_some() { &columns[index] } else { column }.clone()
    })
}

#[recursive]
fn fold(expr: &Expr, context: &mut Context<'_>) -> Expr {
    if expr.as_literal().is_some() {
        return expr.clone();
    }
    if let Some(value) = expr.is_constant().then(|| context.evaluator.evaluate(expr)).flatten() {
        let literal = Expr::literal(value, expr.ty);
        record(expr, &literal, context);
        return literal;
    }
    let args: Vec<_> = expr.args.iter().map(|arg| fold(arg, context)).collect();
    match &expr.kind {
        // The IR propagates constants through a body by itself, but not through the functions that it calls.
        ExprKind::Inlined { name, body } if body.calls_user_function => {
            let body = fold(&with_literals(body, &args), context);
            Expr::new(ExprKind::Inlined { name: name.clone(), body }, args, expr.ty, expr.nullable)
        }
        _ => expr.with_args(args),
    }
}

fn record(expr: &Expr, literal: &Expr, context: &mut Context<'_>) {
    let Some(report) = &mut context.report else { return };
    expr.visit_user_calls(&mut |name, _| _ = report.folded.insert(name.clone()));
    let is_retyped_literal =
        matches!(expr.kind, ExprKind::Cast(CastMode::Implicit | CastMode::Explicit)) && expr.size == 2;
    if !is_retyped_literal {
        context.note(|| format!("{expr} → {literal}"));
    }
}
