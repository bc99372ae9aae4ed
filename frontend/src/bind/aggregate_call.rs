//! What a call of an aggregate can have besides its arguments: `DISTINCT`, `FILTER` and `OVER`.

use std::sync::Arc;

use sqlc_runtime::{Error, Result};
use sqlparser::ast;

use super::Binder;
use super::scope::Scope;
use super::select::{refuse, require_row};
use super::subquery::may_be_null;
use crate::expr::{AggregateCall, Needs, OverFunction};
use crate::{Expr, ExprKind};

impl Binder<'_> {
    /// Applies them to each aggregate in `bound`, which is what the function has made of the arguments `written`.
    pub(super) fn qualified(
        &mut self,
        bound: Expr,
        written: &[Expr],
        call: &ast::Function,
        scope: &Scope,
    ) -> Result<Expr> {
        let is_distinct = matches!(&call.args, ast::FunctionArguments::List(list) if list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct));
        let distinct = if is_distinct || counts_distinct(call, &bound) { written } else { &[] };
        let filter = call.filter.as_deref().map(|filter| self.row_condition(filter, scope, "FILTER")).transpose()?;
        let Some(over) = &call.over else {
            if matches!(bound.kind, ExprKind::Over(_)) {
                return Err(Error::sql(format!("{} needs OVER", call.name)));
            }
            written.iter().try_for_each(|arg| require_row(arg, "an aggregate"))?;
            let may_be_empty = filter.is_some() || !scope.has_keys;
            let qualified = each_aggregate(&bound, &mut |own, expr| {
                let qualified = AggregateCall {
                    aggregator: own.aggregator.clone(),
                    distinct: distinct.len(),
                    has_filter: filter.is_some(),
                };
                let args = expr.args.iter().chain(distinct).chain(&filter).cloned().collect();
                Ok(Expr::new(ExprKind::Aggregate(Arc::new(qualified)), args, expr.ty, nullable(expr, may_be_empty)))
            })?;
            // A subquery's aggregates are taken apart when it becomes a join.
            let is_whole =
                self.settings.run.streams && self.enclosing.is_empty() && changes_as_a_whole(call, &qualified);
            return if is_whole { Expr::call("$RESULT", [qualified]) } else { Ok(qualified) };
        };
        if filter.is_some() || matches!(bound.kind, ExprKind::Grouping) {
            return Err(Error::sql("OVER doesn't go with FILTER or GROUPING"));
        }
        let takes_distinct = self.settings.run.streams && !matches!(bound.kind, ExprKind::Over(_));
        if (is_distinct || !distinct.is_empty()) && !takes_distinct {
            return Err(Error::sql("OVER doesn't go with DISTINCT, except for an aggregate in streaming mode"));
        }
        written.iter().try_for_each(|arg| refuse(arg, Needs::WINDOW, "another"))?;
        let window = self.window(over, scope)?;
        if let ExprKind::Over(own) = &bound.kind {
            return window.call(own.function.clone(), &bound, &[], bound.nullable);
        }
        each_aggregate(&bound, &mut |own, expr| match own.aggregator.generator() {
            Some(_) => Err(Error::sql("OVER doesn't go with a table aggregate")),
            None => window.call(
                OverFunction::Aggregate(own.aggregator.clone()),
                expr,
                distinct,
                nullable(expr, !window.is_never_empty()),
            ),
        })
    }
}

/// Flink gives a change whenever one of the sums behind a variance has one.
fn changes_as_a_whole(call: &ast::Function, bound: &Expr) -> bool {
    let name = call.name.to_string().to_uppercase();
    !matches!(bound.kind, ExprKind::Aggregate(_) | ExprKind::Grouping)
        && !name.starts_with("VAR")
        && !name.starts_with("STDDEV")
}

fn counts_distinct(call: &ast::Function, bound: &Expr) -> bool {
    let name = call.name.0.last().and_then(|part| part.as_ident());
    bound.kind.user_function().is_none()
        && name.is_some_and(|name| name.value.eq_ignore_ascii_case("APPROX_COUNT_DISTINCT"))
}

/// Every built-in but `COUNT` gives NULL for no rows. A user's function says for itself.
fn nullable(call: &Expr, may_be_empty: bool) -> bool {
    let is_count = call.kind.aggregator().is_some_and(|aggregator| &*aggregator.name == "COUNT");
    call.nullable || may_be_empty && call.kind.user_function().is_none() && !is_count
}

/// Replaces the outermost aggregates. The whole may be NULL if one of them has come to.
fn each_aggregate(bound: &Expr, replace: &mut dyn FnMut(&AggregateCall, &Expr) -> Result<Expr>) -> Result<Expr> {
    let mut is_nullable = bound.nullable;
    let replaced = bound.try_rewritten(&mut |part| match &part.kind {
        ExprKind::Aggregate(own) => replace(own, part).inspect(|new| is_nullable |= new.nullable).map(Some),
        ExprKind::Grouping => Ok(Some(part.clone())),
        _ => Ok(None),
    })?;
    Ok(if is_nullable { may_be_null(&replaced) } else { replaced })
}
