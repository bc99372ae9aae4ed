//! Subqueries in expressions. Each is bound as one that gives a value or tests for a row, and later becomes a join.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sqlc_runtime::{Error, Result, Type, Value};
use sqlparser::ast;

use super::Binder;
use super::scope::{Enclosing, Scope};
use super::select::{outermost, substitute};
use crate::builtins::{comparable_with, compare};
use crate::expr::{Needs, Subquery};
use crate::plan::{JoinKind, named};
use crate::{Expr, ExprKind, Plan};

impl Binder<'_> {
    /// Binds a query that can use the columns of a scope, and says which it does.
    pub(super) fn enclosed(&mut self, query: &ast::Query, scope: &Scope) -> Result<(Plan, Enclosing)> {
        self.within(scope, |binder| binder.query(query))
    }

    /// Binds something that may use the columns of `scope`.
    pub(super) fn within<T>(
        &mut self,
        scope: &Scope,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Enclosing)> {
        self.enclosing.push(Enclosing { scope: scope.clone(), captured: Default::default() });
        let (bound, enclosing) = (bind(self), self.enclosing.pop().expect("it has just been pushed"));
        Ok((bound?, enclosing))
    }

    pub(super) fn exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        self.enclosed(query, scope).map(|(plan, enclosing)| exists(plan, &enclosing, 0))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Expr> {
        let (plan, enclosing) = self.enclosed(query, scope)?;
        require_columns(&plan, 1).map(|()| value_of(plan, &enclosing, 0))
    }

    /// Whether some row of a query passes a comparison with a value, or equals a tuple.
    ///
    /// With `refutes`, the comparison stands for the failure of its opposite, so an order holds for NaN.
    /// Where it may be NULL, it has the form `matches OR (is_unknown AND NULL)`, which [`conjuncts_for`] knows.
    pub(super) fn any_row(
        &mut self,
        left: &ast::Expr,
        operator: &str,
        refutes: bool,
        query: &ast::Query,
        scope: &Scope,
    ) -> Result<Expr> {
        let values = if let ast::Expr::Tuple(values) = left {
            self.exprs(values, scope)?
        } else {
            vec![self.expr(left, scope)?]
        };
        let (before, (plan, mut enclosing)) = (self.spent.size, self.enclosed(query, scope)?);
        let size = require_columns(&plan, values.len()).map(|()| self.spent.size - before)?;
        let columns = Expr::columns(&plan.columns());
        let values: Vec<_> =
            values.into_iter().zip(&columns).map(|(value, column)| comparable_with(value, column.ty)).collect();
        let aggregated = |function: &str, arg: Expr| {
            Expr::call(function, [arg])
                .map(|call| value_of(plan.clone().aggregate(Vec::new(), vec![may_be_null(&call)]), &enclosing, size))
        };
        let (mut matches, mut is_unknown) = (None, None);
        if let ([value], [column]) = (&values[..], &columns[..]) {
            let extremes: &[_] = match operator {
                "=" => &[],
                "<" | "<=" => &["MAX"],
                ">" | ">=" => &["MIN"],
                _ => &["MIN", "MAX"],
            };
            // A NaN would hide the extremes if it came first, so it is looked for by itself.
            let is_nan = |float: &Expr| compare("<>", float.clone(), float.clone());
            let ordered = match column.ty.is_float() {
                true => Expr::case(vec![(is_nan(column)?, Expr::null(column.ty))], column.clone())?,
                false => column.clone(),
            };
            let tests =
                extremes.iter().map(|extreme| compare(operator, value.clone(), aggregated(extreme, ordered.clone())?));
            let mut tests = tests.collect::<Result<Vec<_>>>()?;
            let (holds_for_nan, is_there) =
                (operator == "<>" || refutes && operator != "=", |own: &Expr| Expr::call("IS NOT NULL", [own.clone()]));
            if holds_for_nan && column.ty.is_float() {
                tests.push(Expr::all(vec![is_there(value)?, aggregated("MAX", is_nan(column)?)?]));
            }
            if holds_for_nan && value.ty.is_float() {
                tests.push(Expr::all(vec![is_nan(value)?, aggregated("MAX", is_there(column)?)?]));
            }
            let tests = tests.into_iter().map(|test| Expr::call("IS TRUE", [test]));
            matches = (!extremes.is_empty()).then(|| tests.collect::<Result<_>>().map(Expr::any)).transpose()?;
            let has_null = aggregated("MAX", Expr::call("IS NULL", [column.clone()])?)?;
            let meets_null = Expr::all(vec![
                Expr::call("IS NULL", [value.clone()])?,
                Expr::call("IS NOT NULL", [has_null.clone()])?,
            ]);
            is_unknown = Some(Expr::any(vec![Expr::call("IS TRUE", [has_null])?, meets_null]));
        } else if operator != "=" {
            return Err(Error::unsupported(format!("{operator} between tuples")));
        }
        let tests = values
            .iter()
            .zip(&columns)
            .map(|(value, column)| compare(operator, enclosing.capture(value.clone()), column.clone()));
        let tests = tests.collect::<Result<Vec<_>>>()?;
        let matches = matches.unwrap_or_else(|| exists(plan.clone().filter(tests.clone()), &enclosing, 0));
        if !tests.iter().any(|test| test.nullable) {
            return Ok(matches);
        }
        let is_unknown = match is_unknown {
            Some(is_unknown) => is_unknown,
            None => {
                let [held, sought] = [&columns, &values].map(|tuple| has_null(tuple));
                let (sought, is_open) = (enclosing.capture(sought?), Expr::call("IS NULL", [Expr::all(tests)])?);
                // As a join's key, this keeps the tuples without a NULL from being compared with every row.
                let keyed = plan.clone().extend([("$all".to_owned(), Expr::literal(true, Type::Boolean))]);
                let key = compare("=", sought, Expr::columns(&keyed.columns()).remove(columns.len()))?;
                let tested = [plan.filter(vec![held?, is_open.clone()]), keyed.filter(vec![key, is_open])];
                Expr::any(tested.map(|plan| exists(plan, &enclosing, size)).into())
            }
        };
        let unknown = Expr::new(ExprKind::And, vec![is_unknown, Expr::null(Type::Boolean)], Type::Boolean, true);
        Ok(Expr::new(ExprKind::Or, vec![matches, unknown], Type::Boolean, true))
    }

    /// Keeps the rows that pass the conjuncts. Their subqueries may add columns.
    pub(super) fn filter(&mut self, mut plan: Plan, conjuncts: Vec<Expr>) -> Result<Plan> {
        if !conjuncts.iter().any(|conjunct| conjunct.needs.any(Needs::SUBQUERY)) {
            return Ok(plan.filter(conjuncts));
        }
        let (mut conjuncts, mut waiting, depth) =
            (conjuncts.iter().flat_map(conjuncts_for).collect::<Vec<_>>(), Vec::new(), self.spent.depth);
        if let Plan::Join(_) = plan {
            // The equalities of a join must reach it, whatever stands before them.
            let first = conjuncts.iter().position(|conjunct| conjunct.needs.any(Needs::SUBQUERY)).unwrap_or(0);
            conjuncts[first..].sort_by_key(|conjunct| !is_equality_of_columns(conjunct));
        }
        for conjunct in conjuncts {
            if !conjunct.needs.any(Needs::SUBQUERY) {
                waiting.push(conjunct);
                continue;
            }
            self.spent.depth += 1;
            plan = plan.filter(std::mem::take(&mut waiting));
            let (tested, kind) = if conjunct.builtin_name() == Some("NOT") {
                (&conjunct.args[0], JoinKind::Anti)
            } else {
                (&conjunct, JoinKind::Semi)
            };
            plan = match &tested.kind {
                ExprKind::Subquery(subquery) if subquery.is_exists => self.join_subquery(plan, kind, tested)?.0,
                _ => self.attach_subqueries(plan, std::slice::from_mut(waiting.push_mut(conjunct)))?,
            };
        }
        self.spent.depth = depth;
        Ok(plan.filter(waiting))
    }

    /// Adds the columns of the expressions' subqueries, and has the expressions read them.
    pub(super) fn attach_subqueries(&mut self, mut plan: Plan, exprs: &mut [Expr]) -> Result<Plan> {
        let depth = self.spent.depth;
        for expr in outermost(exprs, Needs::SUBQUERY, |part| matches!(part.kind, ExprKind::Subquery(_))) {
            self.spent.depth += 1;
            let is_exists = matches!(&expr.kind, ExprKind::Subquery(subquery) if subquery.is_exists);
            let (joined, mut values) =
                self.join_subquery(plan, if is_exists { JoinKind::Mark } else { JoinKind::Single }, &expr)?;
            substitute(exprs, [(expr, values.remove(0))]);
            plan = joined;
        }
        self.spent.depth = depth;
        Ok(plan)
    }

    /// An outer join whose conditions have subqueries. Each becomes a column of the side that it depends on.
    pub(super) fn outer_join_with_subqueries(
        &mut self,
        kind: JoinKind,
        [left, right]: [Plan; 2],
        conditions: Vec<Expr>,
    ) -> Result<Plan> {
        let (width, all) = (left.width(), left.width() + right.width());
        let subqueries = outermost(&conditions, Needs::SUBQUERY, |part| matches!(part.kind, ExprKind::Subquery(_)));
        let (of_right, of_left): (Vec<_>, Vec<_>) =
            subqueries.into_iter().partition(|own| own.reads_only(&(width..all)));
        if !of_left.iter().all(|own| own.reads_only(&(0..width))) {
            return Err(Error::unsupported("a subquery in the ON of an outer join that uses both its sides"));
        }
        let mut left_values = of_left.clone();
        let mut right_values: Vec<_> = of_right.iter().map(|own| own.renumbered(|index| index - width)).collect();
        let (left, right) =
            (self.attach_subqueries(left, &mut left_values)?, self.attach_subqueries(right, &mut right_values)?);
        let start = left.width();
        let right_values = right_values.iter().map(|value| value.renumbered(|index| index + start));
        let values: FxHashMap<_, _> =
            of_left.into_iter().zip(left_values).chain(of_right.into_iter().zip(right_values)).collect();
        let moved = |index: usize| if index < width { index } else { index - width + start };
        let mut restate =
            |part: &Expr| values.get(part).cloned().or_else(|| part.as_column().map(|_| part.renumbered(moved)));
        let joined = left.join(kind, right, conditions.iter().map(|own| own.rewritten(&mut restate)).collect());
        let columns = Expr::columns(&joined.columns());
        Ok(joined.project((0..all).map(|index| named(columns[moved(index)].clone()))))
    }

    fn join_subquery(&mut self, plan: Plan, kind: JoinKind, expr: &Expr) -> Result<(Plan, Vec<Expr>)> {
        let (ExprKind::Subquery(subquery), mut args) = (&expr.kind, expr.args.clone()) else {
            unreachable!("it is a subquery")
        };
        if args.iter().any(|arg| arg.needs.any(Needs::WINDOW)) {
            return Err(Error::unsupported("a call with OVER before IN; put it into FROM"));
        }
        self.charge(subquery.copied)?;
        let plan = self.reach(0).and_then(|()| self.attach_subqueries(plan, &mut args))?;
        self.decorrelate(plan, kind, subquery.plan.clone(), &args)
    }
}

fn has_null(tuple: &[Expr]) -> Result<Expr> {
    tuple.iter().map(|value| Expr::call("IS NULL", [value.clone()])).collect::<Result<_>>().map(Expr::any)
}

fn exists(plan: Plan, enclosing: &Enclosing, copied: usize) -> Expr {
    Expr::new(
        ExprKind::Subquery(Arc::new(Subquery { plan, is_exists: true, copied })),
        enclosing.captured.to_vec(),
        Type::Boolean,
        false,
    )
}

fn value_of(plan: Plan, enclosing: &Enclosing, copied: usize) -> Expr {
    let ty = plan.columns()[0].ty;
    Expr::new(
        ExprKind::Subquery(Arc::new(Subquery { plan, is_exists: false, copied })),
        enclosing.captured.to_vec(),
        ty,
        true,
    )
}

pub(super) fn may_be_null(expr: &Expr) -> Expr {
    Expr::new(expr.kind.clone(), expr.args.clone(), expr.ty, true)
}

fn require_columns(plan: &Plan, wanted: usize) -> Result<()> {
    match plan.width() {
        count if count == wanted => Ok(()),
        count => Err(Error::sql(format!(
            "the subquery has {count} columns, where {wanted} {} needed",
            if wanted == 1 { "is" } else { "are" }
        ))),
    }
}

fn is_equality_of_columns(conjunct: &Expr) -> bool {
    conjunct.builtin_name() == Some("=")
        && conjunct.needs == Needs::NOTHING
        && conjunct.properties.is_repeatable()
        && conjunct.args.iter().all(|side| side.reads_row)
}

/// Conjuncts that all hold where this one does. They don't ask why an `IN` doesn't.
fn conjuncts_for(conjunct: &Expr) -> Vec<Expr> {
    let not = |expr: &Expr| Expr::call("NOT", [expr.clone()]).expect("it is a condition");
    match (three_valued(conjunct), conjunct.args.first().and_then(three_valued)) {
        (Some((matches, _)), _) => vec![matches.clone()],
        (_, Some((matches, is_unknown))) if conjunct.builtin_name() == Some("NOT") => {
            vec![not(matches), not(is_unknown)]
        }
        _ => vec![conjunct.clone()],
    }
}

/// The two parts of `matches OR (is_unknown AND NULL)`.
fn three_valued(expr: &Expr) -> Option<(&Expr, &Expr)> {
    let (ExprKind::Or, [matches, unknown]) = (&expr.kind, &expr.args[..]) else { return None };
    let (ExprKind::And, [is_unknown, null]) = (&unknown.kind, &unknown.args[..]) else { return None };
    (null.as_literal() == Some(&Value::Null)).then_some((matches, is_unknown))
}
