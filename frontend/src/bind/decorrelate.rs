//! Turns a subquery into a join.
//!
//! What its top filters and projections say of the outer row becomes the join's conditions. If anything below still
//! depends on that row, it is computed once for all the values that it depends on, as further columns, and joined
//! on those.

use std::collections::BTreeSet;
use std::sync::Arc;

use recursive::recursive;
use sqlc_runtime::execution::Limit;
use sqlc_runtime::{Error, Result, Type};

use super::Binder;
use crate::expr::{AggregateCall, Needs};
use crate::plan::{Join, JoinKey, JoinKind, named};
use crate::{Expr, ExprKind, Plan, limits};

/// A subquery as conjuncts and values over what lies below them.
struct Lifted {
    below: Plan,
    conjuncts: Vec<Expr>,
    values: Vec<Expr>,
}

/// The values of the outer row that a subquery depends on.
struct Domain<'a> {
    outer: &'a Plan,
    args: &'a [Expr],
    /// Which of the arguments they are.
    used: Vec<usize>,
    /// How many operations have been copied.
    copied: usize,
}

impl Binder<'_> {
    /// Joins a subquery to the rows that its arguments are over. Gives its columns, or for `Mark` whether it has a
    /// row, over the join. The outer columns stay the first.
    pub(super) fn decorrelate(
        &mut self,
        outer: Plan,
        kind: JoinKind,
        mut subquery: Plan,
        args: &[Expr],
    ) -> Result<(Plan, Vec<Expr>)> {
        while !kind.gives_pairs()
            && let Plan::Limit { input, limit: Limit { offset: 0, fetch: 1.. } } | Plan::Sort { input, .. } = subquery
        {
            subquery = *input;
        }
        let (width, Lifted { below, conjuncts, values }) = (outer.width(), lift(subquery));
        let mut domain = Domain { outer: &outer, args, used: outer_values(&below).into_iter().collect(), copied: 0 };
        let joined = |expr: &Expr| with_outer(&expr.renumbered(|index| index + width), &|index| args[index].clone());
        if let Plan::Aggregate { input, keys, calls, .. } = &below
            && keys.is_empty()
            && !domain.used.is_empty()
            && calls.iter().all(|call| call.kind.user_function().is_none())
        {
            let groups = domain.grouped(Plan::clone(input), keys, calls)?;
            let (keys, copied) = (domain.keys(&groups), domain.copied);
            self.charge(copied)?;
            let plan = with_empty_groups(
                Plan::Join(Join::new(JoinKind::Left, [outer, groups], keys, Vec::new())),
                width,
                calls,
            )?;
            return with_one_row(
                plan,
                kind,
                conjuncts.iter().map(joined).collect(),
                values.iter().map(joined).collect(),
            );
        }
        let (conditions, own): (Vec<_>, Vec<_>) =
            conjuncts.into_iter().partition(|conjunct| conjunct.needs.any(Needs::OUTER));
        let mut inner = if domain.used.is_empty() { below } else { domain.push(below)? };
        let (keys, copied) = (domain.keys(&inner), domain.copied);
        self.charge(copied)?;
        inner = inner.filter(own);
        let pads_computed =
            matches!(kind, JoinKind::Left | JoinKind::Single) && values.iter().any(|value| value.as_column().is_none());
        if pads_computed {
            inner = inner.extend([("$matched".to_owned(), Expr::literal(true, Type::Boolean))]);
        }
        let plan = Plan::Join(Join::new(kind, [outer, inner], keys, conditions.iter().map(joined).collect()));
        let columns = Expr::columns(&plan.columns());
        let value = |value: &Expr| match (joined(value), columns.last()) {
            (value, Some(matched)) if pads_computed => {
                Expr::case(vec![(matched.clone(), value.clone())], Expr::null(value.ty))
            }
            (value, _) => Ok(value.over(&columns)),
        };
        let values = if kind.gives_pairs() {
            values.iter().map(value).collect::<Result<_>>()?
        } else {
            columns[width..].to_vec()
        };
        Ok((plan, values))
    }
}

/// The same as [`Binder::decorrelate`], for rows that already have the subquery's one candidate row beside them.
fn with_one_row(plan: Plan, kind: JoinKind, mut conjuncts: Vec<Expr>, values: Vec<Expr>) -> Result<(Plan, Vec<Expr>)> {
    let is_certain = conjuncts.is_empty();
    conjuncts.insert(0, Expr::literal(true, Type::Boolean));
    let has_row = Expr::call("IS TRUE", [Expr::all(conjuncts)])?;
    let guarded = |value: Expr| {
        if is_certain { Ok(value) } else { Expr::case(vec![(has_row.clone(), value.clone())], Expr::null(value.ty)) }
    };
    Ok(match kind {
        JoinKind::Inner | JoinKind::Semi => (plan.filter(vec![has_row]), values),
        JoinKind::Anti => (plan.filter(vec![Expr::call("NOT", [has_row])?]), values),
        JoinKind::Mark => (plan, vec![has_row]),
        _ => (plan, values.into_iter().map(guarded).collect::<Result<_>>()?),
    })
}

/// Gives the rows that have found no group what built-in aggregates give for no rows.
fn with_empty_groups(plan: Plan, width: usize, calls: &[Expr]) -> Result<Plan> {
    let mut columns: Vec<_> = Expr::columns(&plan.columns()).into_iter().take(width + calls.len()).map(named).collect();
    for ((_, column), _) in columns[width..].iter_mut().zip(calls).filter(|(_, call)| !call.nullable) {
        *column = Expr::coalesce(vec![column.clone(), Expr::literal(0, Type::BigInt)])?;
    }
    Ok(plan.project(columns))
}

#[recursive]
fn lift(plan: Plan) -> Lifted {
    let is_liftable = |exprs: &[Expr]| exprs.iter().all(|expr| expr.properties.is_repeatable());
    let depends = !outer_values(&plan).is_empty();
    match plan {
        Plan::Filter { input, conjuncts } if depends && is_liftable(&conjuncts) => {
            let mut lifted = lift(*input);
            lifted.conjuncts.extend(conjuncts.iter().map(|conjunct| conjunct.over(&lifted.values)));
            lifted
        }
        Plan::Project { input, exprs, .. } if depends && is_liftable(&exprs) => {
            let lifted = lift(*input);
            Lifted { values: exprs.iter().map(|expr| expr.over(&lifted.values)).collect(), ..lifted }
        }
        Plan::Sort { input, fetch: None, .. } if depends => lift(*input),
        below => Lifted { values: Expr::columns(&below.columns()), conjuncts: Vec::new(), below },
    }
}

/// The plan without the subqueries that have been joined to it, which would double it each time it is copied, and how
/// many of its first columns that leaves, at least `needed`. It may have more rows. None if there is nothing to drop.
#[recursive]
fn without_subqueries(plan: &Plan, needed: usize) -> Option<(Plan, usize)> {
    match plan {
        // Only a subquery's join has keys before the optimizer runs.
        Plan::Join(join) if !join.kind.gives_pairs() || join.kind == JoinKind::Single || !join.keys.is_empty() => {
            let (left, width) = (&join.inputs[0], join.sides()[0].end);
            let is_droppable = needed <= width && !join.kind.keeps_unmatched()[1];
            is_droppable.then(|| without_subqueries(left, needed).unwrap_or_else(|| (left.clone(), width)))
        }
        Plan::Filter { input, conjuncts } => {
            let (below, width) = without_subqueries(input, needed)?;
            Some((below.filter(conjuncts.iter().filter(|own| own.reads_only(&(0..width))).cloned().collect()), width))
        }
        Plan::Project { input, exprs, .. } => {
            let passed = (0..).zip(exprs).take_while(|(index, expr)| expr.as_column() == Some(*index)).count();
            let (below, width) = (needed <= passed).then(|| without_subqueries(input, needed))??;
            Some((below, width.min(passed)))
        }
        _ => None,
    }
}

/// The arguments of its subquery that a plan uses.
pub(super) fn outer_values(plan: &Plan) -> BTreeSet<usize> {
    let mut used = BTreeSet::new();
    plan.visit_exprs(&mut |expr| {
        if expr.needs.any(Needs::OUTER) {
            expr.visit(&mut |part| {
                used.extend(if let ExprKind::Outer(index) = part.kind { Some(index) } else { None })
            });
        }
    });
    used
}

fn with_outer(expr: &Expr, value: &dyn Fn(usize) -> Expr) -> Expr {
    expr.rewritten(&mut |part| match part.kind {
        ExprKind::Outer(index) => Some(value(index)),
        _ => (!part.needs.any(Needs::OUTER)).then(|| part.clone()),
    })
}

impl Domain<'_> {
    /// The columns of a plan, and apart from them its last ones, which hold the values.
    fn split(&self, plan: &Plan) -> (Vec<Expr>, Vec<Expr>) {
        let mut own = Expr::columns(&plan.columns());
        let values = own.split_off(own.len() - self.used.len());
        (own, values)
    }

    /// What joins the outer rows to a plan that has the values.
    fn keys(&self, plan: &Plan) -> Vec<JoinKey> {
        same_values(self.used.iter().map(|&index| self.args[index].clone()).collect(), self.split(plan).1)
    }

    /// An expression that reads these columns in the place of the outer row.
    fn bound(&self, expr: &Expr, values: &[Expr]) -> Expr {
        with_outer(expr, &|index| values[self.used.binary_search(&index).expect("every outer value is listed")].clone())
    }

    /// A row for each combination of the values that some outer row has.
    fn rows(&mut self) -> Result<Plan> {
        let (args, mut needed): (Vec<_>, _) = (self.used.iter().map(|&index| self.args[index].clone()).collect(), 0);
        args.iter().for_each(|arg| arg.visit_columns(|index| needed = needed.max(index + 1)));
        let outer = without_subqueries(self.outer, needed).map_or_else(|| self.outer.clone(), |(plan, _)| plan);
        outer.visit_exprs(&mut |expr| self.copied += expr.size);
        self.copied += outer.width();
        if self.copied > limits::INLINED_SIZE {
            return Err(limits::too_large());
        }
        if !outer.is_repeatable() || args.iter().any(|arg| !arg.properties.is_repeatable()) {
            return Err(Error::unsupported(
                "this subquery over rows that can't be computed twice; correlate it by equalities",
            ));
        }
        Ok(outer.aggregate(args, Vec::new()))
    }

    /// The plan's rows for every combination of the values at once, each followed by its combination. There may be
    /// combinations that no outer row has.
    #[recursive]
    fn push(&mut self, plan: Plan) -> Result<Plan> {
        if outer_values(&plan).is_empty() {
            return Ok(plan.join(JoinKind::Inner, self.rows()?, Vec::new()));
        }
        match plan {
            Plan::Filter { input, conjuncts } => {
                let input = match self.equated(&conjuncts).filter(|_| outer_values(&input).is_empty()) {
                    Some(values) => input.extend(values.into_iter().map(named).collect::<Vec<_>>()),
                    None => self.push(*input)?,
                };
                let (_, values) = self.split(&input);
                Ok(input.filter(conjuncts.iter().map(|conjunct| self.bound(conjunct, &values)).collect()))
            }
            Plan::Project { input, exprs, columns } => {
                let input = self.push(*input)?;
                let (_, values) = self.split(&input);
                let own =
                    columns.into_iter().zip(&exprs).map(|(column, expr)| (column.name, self.bound(expr, &values)));
                Ok(input.project(own.chain(values.iter().cloned().map(named)).collect::<Vec<_>>()))
            }
            Plan::Sort { input, fetch: None, .. } => self.push(*input),
            Plan::Aggregate { input, keys, calls, .. } if keys.is_empty() => self.aggregate_for_each(*input, &calls),
            Plan::Aggregate { input, keys, calls, .. } => self.grouped(*input, &keys, &calls),
            Plan::Lateral { input, call, pads, .. } => {
                let input = self.push(*input)?;
                let (own, values) = self.split(&input);
                Ok(self.moved_last(input.lateral(self.bound(&call, &values), pads), own.len()))
            }
            Plan::Union { inputs, mut columns } => {
                let inputs = inputs.into_iter().map(|input| self.push(input)).collect::<Result<Vec<_>>>()?;
                let values = inputs[0].columns()[columns.len()..].to_vec();
                columns.extend(values.into_iter().map(|column| sqlc_runtime::Column { nullable: true, ..column }));
                Ok(Plan::Union { inputs, columns })
            }
            Plan::Join(join) if join.kind != JoinKind::Full && join.kind != JoinKind::Right => self.join(join),
            _ => Err(Error::unsupported(
                "columns of an outer query under LIMIT, OVER, a time window, VALUES, RIGHT JOIN or FULL JOIN",
            )),
        }
    }

    /// For each value, an expression of the row that a conjunct says it is.
    fn equated(&self, conjuncts: &[Expr]) -> Option<Vec<Expr>> {
        let equated = |&index: &usize| {
            let sides = conjuncts
                .iter()
                .filter(|conjunct| conjunct.builtin_name() == Some("="))
                .flat_map(|conjunct| [(&conjunct.args[0], &conjunct.args[1]), (&conjunct.args[1], &conjunct.args[0])]);
            let mut usable = sides.filter(|(outer, own)| {
                outer.kind == ExprKind::Outer(index) && own.ty == outer.ty && !own.ty.is_float()
            });
            usable.find(|(_, own)| own.as_column().is_some()).map(|(_, own)| own.clone())
        };
        self.used.iter().map(equated).collect()
    }

    /// The same plan with the values, which begin at a column, as its last.
    fn moved_last(&self, plan: Plan, start: usize) -> Plan {
        let mut columns = Expr::columns(&plan.columns());
        columns[start..].rotate_left(self.used.len());
        plan.project(columns.into_iter().map(named))
    }

    /// An aggregation that has no row for a combination without rows.
    fn grouped(&mut self, input: Plan, keys: &[Expr], calls: &[Expr]) -> Result<Plan> {
        let input = self.push(input)?;
        let (_, values) = self.split(&input);
        let [keys, calls] =
            [keys, calls].map(|exprs| exprs.iter().map(|expr| self.bound(expr, &values)).collect::<Vec<_>>());
        let count = keys.len();
        Ok(self.moved_last(input.aggregate([keys, values].concat(), calls), count))
    }

    /// An aggregation without keys, which has a row for every combination.
    fn aggregate_for_each(&mut self, input: Plan, calls: &[Expr]) -> Result<Plan> {
        let (input, domain) = (self.push(input)?, self.rows()?);
        let (_, values) = self.split(&input);
        let args = calls.iter().flat_map(|call| &call.args).map(|arg| self.bound(arg, &values));
        let rows = input.project(
            [Expr::literal(true, Type::Boolean)]
                .into_iter()
                .chain(args)
                .chain(values.clone())
                .map(named)
                .collect::<Vec<_>>(),
        );
        let keys = same_values(self.split(&domain).1, self.split(&rows).1);
        let padded = Plan::Join(Join::new(JoinKind::Left, [domain, rows], keys, Vec::new()));
        let mut keys = Expr::columns(&padded.columns());
        let mut columns = keys.split_off(self.used.len()).into_iter();
        let is_real = columns.next().expect("the rows have a mark");
        let calls = calls.iter().map(|call| {
            let ExprKind::Aggregate(own) = &call.kind else { unreachable!("an aggregation has only aggregates") };
            // A filter of its own is NULL for a row that isn't real.
            let args =
                columns.by_ref().take(call.args.len()).chain((!own.has_filter).then(|| is_real.clone())).collect();
            let filtered =
                AggregateCall { aggregator: own.aggregator.clone(), distinct: own.distinct, has_filter: true };
            Expr::new(ExprKind::Aggregate(Arc::new(filtered)), args, call.ty, call.nullable)
        });
        Ok(self.moved_last(padded.aggregate(keys, calls.collect()), 0))
    }

    fn join(&mut self, join: Join) -> Result<Plan> {
        let (Join { kind, inputs, mut keys, conditions, .. }, count) = (join, self.used.len());
        let [left, mut right] = *inputs;
        let (width, right_width) = (left.width(), right.width());
        let right_depends =
            !outer_values(&right).is_empty() || keys.iter().any(|key| key.sides[1].needs.any(Needs::OUTER));
        let left = self.push(left)?;
        let (_, values) = self.split(&left);
        keys.iter_mut().for_each(|key| key.sides[0] = self.bound(&key.sides[0], &values));
        if right_depends {
            right = self.push(right)?;
            let (_, right_values) = self.split(&right);
            keys.iter_mut().for_each(|key| key.sides[1] = self.bound(&key.sides[1], &right_values));
            keys.extend(same_values(values.clone(), right_values));
        }
        let moved = |condition: &Expr| {
            self.bound(&condition.renumbered(|index| if index < width { index } else { index + count }), &values)
        };
        let plan = Plan::Join(Join::new(kind, [left, right], keys, conditions.iter().map(moved).collect()));
        let mut columns = Expr::columns(&plan.columns());
        columns.truncate(width + count + if kind.gives_pairs() { right_width } else { 1 });
        Ok(self.moved_last(plan.project(columns.into_iter().map(named)), width))
    }
}

pub(super) fn same_values(left: Vec<Expr>, right: Vec<Expr>) -> Vec<JoinKey> {
    left.into_iter().zip(right).map(|(a, b)| JoinKey { sides: [a, b], nulls_match: true }).collect()
}
