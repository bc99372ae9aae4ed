//! `SELECT`, with the `ORDER BY` that follows it.
//!
//! Every clause is bound over the columns of `FROM`, with its aggregates, windows and subqueries still inside its
//! expressions. Those then become operators, one kind after the other, and the expressions read their columns.

use rustc_hash::{FxHashMap, FxHashSet};
use sqlc_runtime::execution::Limit;
use sqlc_runtime::{Column, Error, Result, Value};
use sqlparser::ast::{self, SelectItem};

use super::Binder;
use super::from::Named;
use super::lookup::Surroundings;
use super::query::idents;
use super::scope::Scope;
use crate::expr::{Direction, Needs};
use crate::plan::named;
use crate::syntax::position;
use crate::{Expr, Plan};

/// What follows the body of a query.
#[derive(Clone, Copy, Default)]
pub(super) struct Ending<'a> {
    pub order: &'a [ast::OrderByExpr],
    pub limit: Option<Limit>,
}

impl Binder<'_> {
    pub(super) fn select(&mut self, select: &ast::Select, ending: Ending<'_>) -> Result<Plan> {
        check_clauses(select)?;
        let outer = std::mem::replace(&mut self.surroundings, Surroundings::of(select)?.into());
        let from = self.from(&select.from);
        self.surroundings = outer;
        let Named { mut plan, mut scope } = from?;
        if let Some(condition) = &select.selection {
            let condition = self.row_condition(condition, &scope, "WHERE")?;
            plan = self.filter(plan, condition.conjuncts().to_vec())?;
        }
        let grouping;
        (plan, grouping) = self.grouping(plan, &select.group_by, &mut scope)?;
        scope = grouping.as_ref().map_or(scope.clone(), |grouping| grouping.scope(&scope));
        scope.windows = select.named_window.as_slice().into();
        if let Some(table_aggregate) = self.table_aggregate(select, grouping.as_ref(), &scope)? {
            let plan = self.flat_aggregate(plan, grouping, select, table_aggregate, &scope)?;
            return self.ordered(plan, ending);
        }
        let mut items = Vec::new();
        select.projection.iter().try_for_each(|item| self.select_item(item, &scope, &mut items))?;
        if items.is_empty() {
            return Err(Error::sql("SELECT has no column"));
        }
        let having = select.having.as_ref().map(|having| self.condition(having, &scope, "HAVING")).transpose()?;
        let (mut keys, directions) = self.order_keys(ending.order, &scope, &items)?;
        let (is_distinct, count) = (matches!(select.distinct, Some(ast::Distinct::Distinct)), items.len());
        sort_by_outputs(&mut keys, ending.order, &mut items, is_distinct)?;
        let (mut names, mut exprs): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        exprs.extend(having.clone());
        if grouping.is_some() || having.is_some() || exprs.iter().any(|expr| expr.needs.any(Needs::GROUP)) {
            plan = self.aggregate(plan, grouping.unwrap_or_default(), &mut exprs)?;
        }
        if let Some(having) = having.and_then(|_| exprs.pop()) {
            refuse(&having, Needs::WINDOW, "HAVING")?;
            plan = self.filter(plan, having.conjuncts().to_vec())?;
        }
        plan = self.attach_subqueries(plan, &mut exprs)?;
        plan = self.attach_windows(plan, &mut exprs)?;
        make_names_distinct(&mut names);
        plan = plan.project(names.into_iter().zip(exprs));
        let plan = finish(if is_distinct { plan.distinct() } else { plan }, keys, directions, ending.limit);
        let columns = Expr::columns(&plan.columns());
        Ok(if columns.len() == count { plan } else { plan.project(columns.into_iter().take(count).map(named)) })
    }

    /// Applies an ending to a query whose columns are all that it can name.
    pub(super) fn ordered(&mut self, plan: Plan, ending: Ending<'_>) -> Result<Plan> {
        if ending.order.is_empty() {
            return Ok(finish(plan, Vec::new(), Vec::new(), ending.limit));
        }
        let scope = Scope::new(Vec::new(), &plan.columns());
        let (keys, directions) = self.order_keys(ending.order, &scope, &scope.all(&[])?)?;
        keys.iter().try_for_each(|key| require_plain(key, "this ORDER BY"))?;
        Ok(finish(plan, keys, directions, ending.limit))
    }

    fn order_keys(
        &mut self,
        order: &[ast::OrderByExpr],
        scope: &Scope,
        items: &[(String, Expr)],
    ) -> Result<(Vec<Expr>, Vec<Direction>)> {
        let mut scope = scope.clone();
        if !order.is_empty() {
            let mut aliases = FxHashMap::<_, Vec<_>>::default();
            items.iter().for_each(|(name, expr)| aliases.entry(name.clone()).or_default().push(expr.clone()));
            aliases.values_mut().for_each(Vec::dedup);
            scope.aliases = aliases.into();
        }
        let keys = order.iter().map(|key| {
            let expr = self.expr(&key.expr, &scope)?;
            let expr = match (&key.expr, expr.as_literal()) {
                (ast::Expr::Value(_), Some(&Value::Integer(number))) => {
                    let missing = || {
                        Error::sql(format!("ORDER BY {number} names no column: there are {}", items.len()))
                            .at(position(&key.expr))
                    };
                    items.get((number as usize).wrapping_sub(1)).ok_or_else(missing)?.1.clone()
                }
                _ => expr,
            };
            self.charge(expr.size).and_then(|()| direction(key)).map(|direction| (expr, direction))
        });
        keys.collect()
    }

    pub(super) fn select_item(
        &mut self,
        item: &SelectItem,
        scope: &Scope,
        items: &mut Vec<(String, Expr)>,
    ) -> Result<()> {
        let first = items.len();
        match item {
            SelectItem::ExprWithAlias { expr, alias } => items.push((alias.value.clone(), self.expr(expr, scope)?)),
            SelectItem::UnnamedExpr(expr) => {
                let name = own_name(expr).map_or_else(|| format!("EXPR${}", items.len()), str::to_owned);
                items.push((name, self.expr(expr, scope)?));
            }
            SelectItem::Wildcard(_) => items.extend(scope.all(&[])?),
            SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), _) => {
                items.extend(self.wildcard(&idents(name), scope)?);
            }
            other => return Err(Error::unsupported(other)),
        }
        self.charge(items[first..].iter().map(|(_, expr)| expr.size).sum())
    }

    /// A condition on one row.
    pub(super) fn row_condition(&mut self, syntax: &ast::Expr, scope: &Scope, clause: &str) -> Result<Expr> {
        let condition = self.condition(syntax, scope, clause)?;
        require_row(&condition, clause).map_err(|error| error.at(position(syntax)))?;
        self.charge(condition.size).map(|()| condition)
    }
}

pub(super) fn direction(key: &ast::OrderByExpr) -> Result<Direction> {
    if key.with_fill.is_some() || matches!(key.options.sort, Some(ast::OrderBySort::Using(_))) {
        return Err(
            Error::sql("a key of ORDER BY takes only ASC, DESC and NULLS FIRST or LAST").at(position(&key.expr))
        );
    }
    let descending = matches!(key.options.sort, Some(ast::OrderBySort::Desc));
    Ok(Direction { descending, nulls_first: key.options.nulls_first.unwrap_or(!descending) })
}

/// Refuses aggregates and windows.
pub(super) fn require_row(expr: &Expr, place: &str) -> Result<()> {
    refuse(expr, Needs::GROUP | Needs::WINDOW, place)
}

/// Refuses subqueries too.
pub(super) fn require_plain(expr: &Expr, place: &str) -> Result<()> {
    refuse(expr, Needs::GROUP | Needs::WINDOW | Needs::SUBQUERY, place)
}

pub(super) fn refuse(expr: &Expr, refused: Needs, place: &str) -> Result<()> {
    let kinds = [(Needs::GROUP, "an aggregate"), (Needs::WINDOW, "a call with OVER"), (Needs::SUBQUERY, "a subquery")];
    match kinds.into_iter().find(|(kind, _)| refused.any(*kind) && expr.needs.any(*kind)) {
        Some((_, noun)) => Err(Error::sql(format!("{noun} can't stand in {place}"))),
        None => Ok(()),
    }
}

/// Restates keys over the columns that the items give. A key that needs anything else becomes an item.
fn sort_by_outputs(
    keys: &mut [Expr],
    syntax: &[ast::OrderByExpr],
    items: &mut Vec<(String, Expr)>,
    is_distinct: bool,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    // Of equal items, the first counts.
    let mut places: FxHashMap<_, _> =
        items.iter().enumerate().rev().map(|(at, (_, expr))| (expr.clone(), at)).collect();
    for (key, syntax) in keys.iter_mut().zip(syntax) {
        let column = |(name, expr): &(String, Expr), at| Expr::column(at, &Column::new(name, expr.ty, expr.nullable));
        let mut needs_more = false;
        let restated = key.rewritten(&mut |part| {
            let place = places.get(part);
            needs_more |= place.is_none() && (part.as_column().is_some() || part.kind.is_relational());
            place.map(|&at| column(&items[at], at))
        });
        if !needs_more {
            *key = restated;
        } else if is_distinct {
            let message = format!("with SELECT DISTINCT, ORDER BY can use only what is selected, which {key} isn't");
            return Err(Error::sql(message).at(position(&syntax.expr)));
        } else {
            let at = items.len();
            places.insert(key.clone(), at);
            *key = column(items.push_mut(named(key.clone())), at);
        }
    }
    Ok(())
}

fn finish(mut plan: Plan, keys: Vec<Expr>, directions: Vec<Direction>, limit: Option<Limit>) -> Plan {
    if !keys.is_empty() {
        let fetch = limit.and_then(|Limit { offset, fetch }| offset.checked_add(fetch)).filter(|&rows| rows < u64::MAX);
        plan = Plan::Sort { input: Box::new(plan), keys: keys.into_iter().zip(directions).collect(), fetch };
    }
    limit.into_iter().fold(plan, |plan, limit| Plan::Limit { input: Box::new(plan), limit })
}

/// Refuses every clause that isn't bound, so that none is dropped in silence.
fn check_clauses(select: &ast::Select) -> Result<()> {
    let foreign = [
        (matches!(select.distinct, Some(ast::Distinct::On(_))), "DISTINCT ON"),
        (select.top.is_some(), "TOP"),
        (select.into.is_some(), "SELECT INTO"),
        (select.qualify.is_some(), "QUALIFY"),
        (select.prewhere.is_some(), "PREWHERE"),
        (!select.lateral_views.is_empty(), "LATERAL VIEW"),
        (!select.connect_by.is_empty(), "CONNECT BY"),
        (!(select.cluster_by.is_empty() && select.distribute_by.is_empty()), "CLUSTER BY or DISTRIBUTE BY"),
        (!select.sort_by.is_empty(), "SORT BY"),
    ];
    foreign
        .iter()
        .find(|(used, _)| *used)
        .map_or(Ok(()), |(_, name)| Err(Error::sql(format!("Flink SQL has no {name}"))))
}

fn own_name(mut expr: &ast::Expr) -> Option<&str> {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        ast::Expr::Identifier(name) => Some(&name.value),
        ast::Expr::CompoundIdentifier(parts) => parts.last().map(|name| &*name.value),
        _ => None,
    }
}

/// As in Flink, a second `a` becomes `a0`.
pub fn make_names_distinct(names: &mut [String]) {
    let (mut taken, mut suffixes) = (FxHashSet::default(), FxHashMap::<String, usize>::default());
    for name in names {
        let base = name.clone();
        while !taken.insert(name.clone()) {
            let suffix = suffixes.entry(base.clone()).or_default();
            *name = format!("{base}{suffix}");
            *suffix += 1;
        }
    }
}

/// The outermost parts of some expressions that pass a test, each once.
pub(super) fn outermost(exprs: &[Expr], needs: Needs, test: fn(&Expr) -> bool) -> Vec<Expr> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    for expr in exprs {
        expr.rewritten(&mut |part| {
            found.extend((test(part) && seen.insert(part.clone())).then(|| part.clone()));
            (test(part) || !part.needs.any(needs)).then(|| part.clone())
        });
    }
    found
}

/// Has the expressions read other ones in the place of these parts.
pub(super) fn substitute(exprs: &mut [Expr], parts: impl IntoIterator<Item = (Expr, Expr)>) {
    let parts: FxHashMap<_, _> = parts.into_iter().collect();
    exprs.iter_mut().for_each(|expr| *expr = expr.rewritten(&mut |part| parts.get(part).cloned()));
}
