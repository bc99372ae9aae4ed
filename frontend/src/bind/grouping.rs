//! `GROUP BY`, and table aggregates.

use rustc_hash::FxHashMap;
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Error, Result, Type};
use sqlparser::ast::{self, SelectItem};

use super::Binder;
use super::distinct::Distinct;
use super::query::with_names;
use super::scope::Scope;
use super::select::{make_names_distinct, outermost, require_plain, require_row};
use super::time_windows::window_call;
use crate::expr::Needs;
use crate::plan::named;
use crate::syntax::{Path, position};
use crate::{Expr, ExprKind, Plan, limits};

/// What rows are grouped by.
pub(super) struct Grouping {
    keys: Vec<Expr>,
    /// The keys of each grouping set, in ascending order.
    sets: Vec<Vec<usize>>,
}

impl Default for Grouping {
    fn default() -> Self {
        Self { keys: Vec::new(), sets: vec![Vec::new()] }
    }
}

impl Grouping {
    /// The scope of the clauses after it, where a key is NULL in the sets that lack it.
    pub fn scope(&self, from: &Scope) -> Scope {
        let mut nullable = Vec::new();
        for (_, key) in self.keys.iter().enumerate().filter(|(key, _)| !self.is_in_every_set(*key)) {
            key.visit_columns(|index| nullable.push(index));
        }
        let mut scope = if nullable.is_empty() { from.clone() } else { from.with_nullable(nullable) };
        scope.has_keys = self.sets.iter().all(|set| !set.is_empty());
        scope
    }

    /// Whether its keys have the names of a window's ends. Only the optimizer can tell what they really are.
    fn has_window(&self) -> bool {
        ["window_start", "window_end"].iter().all(|end| self.keys.iter().any(|key| named(key.clone()).0 == *end))
    }

    fn is_in_every_set(&self, key: usize) -> bool {
        self.sets.iter().all(|set| set.binary_search(&key).is_ok())
    }

    /// What `value` makes of the set that a row belongs to, whose number is in a column.
    fn by_set(&self, number: Option<&Expr>, value: impl Fn(usize) -> Expr) -> Result<Expr> {
        let Some(number) = number else { return Ok(value(0)) };
        let (last, mut arms) = (value(self.sets.len() - 1), Vec::<(Vec<Expr>, Expr)>::new());
        for (set, value) in (0..self.sets.len()).map(|set| (set, value(set))).filter(|(_, value)| *value != last) {
            let at = arms.iter().position(|(_, known)| *known == value).unwrap_or(arms.len());
            arms.extend((at == arms.len()).then(|| (vec![number.clone()], value)));
            arms[at].0.push(Expr::literal(set as i64, Type::BigInt));
        }
        let arms: Vec<_> = arms
            .into_iter()
            .map(|(sets, value)| (Expr::new(ExprKind::In, sets, Type::Boolean, false), value))
            .collect();
        if arms.is_empty() { Ok(last) } else { Expr::case(arms, last) }
    }

    /// `GROUPING(keys...)` or `GROUP_ID()`.
    fn describe(&self, number: Option<&Expr>, keys: &[Expr]) -> Result<Expr> {
        let place = |key: &Expr| {
            self.keys
                .iter()
                .position(|own| own == key)
                .ok_or_else(|| Error::sql(format!("GROUPING takes keys of GROUP BY, which {key} isn't")))
        };
        let keys = keys.iter().map(place).collect::<Result<Vec<_>>>()?;
        self.by_set(number, |set| {
            let (own, earlier) = (&self.sets[set], &self.sets[..set]);
            let bits = keys.iter().fold(0, |bits, key| bits << 1 | i64::from(!own.contains(key)));
            Expr::literal(
                if keys.is_empty() { earlier.iter().filter(|other| *other == own).count() as i64 } else { bits },
                Type::BigInt,
            )
        })
    }
}

/// The call of a table aggregate in a select list: its place there, and the names of its columns if they are given.
pub(super) struct TableAggregate {
    item: usize,
    call: Expr,
    names: Vec<Path>,
}

impl Binder<'_> {
    /// A window among the keys adds its columns to the plan, and itself to the scope.
    pub(super) fn grouping(
        &mut self,
        mut plan: Plan,
        clause: &ast::GroupByExpr,
        scope: &mut Scope,
    ) -> Result<(Plan, Option<Grouping>)> {
        let elements = match clause {
            ast::GroupByExpr::Expressions(elements, modifiers) if modifiers.is_empty() => elements,
            _ => return Err(Error::sql("Flink SQL has no such GROUP BY")),
        };
        let (mut grouping, mut keys) = (Grouping::default(), Distinct::default());
        for element in elements.iter().filter(|element| window_call(element).is_none()) {
            let choices = self.grouping_sets(element, scope, &mut keys).map_err(|error| error.at(position(element)))?;
            within_limit(grouping.sets.len() * choices.len())?;
            if let [only] = &choices[..] {
                grouping.sets.iter_mut().for_each(|set| set.extend(only));
            } else {
                let combined =
                    grouping.sets.iter().flat_map(|set| choices.iter().map(move |more| [&set[..], more].concat()));
                grouping.sets = combined.collect();
            }
        }
        grouping.keys = keys.to_vec();
        for (element, call) in elements.iter().filter_map(|element| Some((element, window_call(element)?))) {
            let window;
            (plan, window) =
                self.group_window(plan, call, &grouping.keys, scope).map_err(|error| error.at(position(element)))?;
            let places = grouping.keys.len()..grouping.keys.len() + window.columns.len();
            grouping.keys.extend_from_slice(&window.columns);
            grouping.sets.iter_mut().for_each(|set| set.extend(places.clone()));
            if scope.group_window.replace(window.into()).is_some() {
                return Err(Error::sql("GROUP BY can have only one window").at(position(element)));
            }
        }
        grouping.sets.iter_mut().for_each(|set| {
            set.sort_unstable();
            set.dedup();
        });
        Ok((plan, (!elements.is_empty()).then_some(grouping)))
    }

    /// The sets that one element of `GROUP BY` stands for.
    fn grouping_sets(&mut self, element: &ast::Expr, scope: &Scope, keys: &mut Distinct) -> Result<Vec<Vec<usize>>> {
        let mut lists = |lists: &[Vec<ast::Expr>]| {
            lists.iter().map(|list| self.keys(list, scope, keys)).collect::<Result<Vec<_>>>()
        };
        match element {
            ast::Expr::GroupingSets(sets) => {
                let mut all = Vec::new();
                for set in sets {
                    match &set[..] {
                        [ast::Expr::Function(call)] if let Some(nested) = nested_sets(call)? => {
                            all.extend(self.grouping_sets(&nested, scope, keys)?)
                        }
                        list => all.push(self.keys(list, scope, keys)?),
                    }
                    within_limit(all.len())?;
                }
                Ok(all)
            }
            ast::Expr::Rollup(units) => within_limit(units.len())
                .and_then(|()| lists(units))
                .map(|units| (0..=units.len()).rev().map(|count| units[..count].concat()).collect()),
            ast::Expr::Cube(units) => {
                let (count, units) = (2_usize.saturating_pow(units.len() as u32), lists(units)?);
                let subset = |lacking: usize| {
                    units
                        .iter()
                        .rev()
                        .enumerate()
                        .filter(|(bit, _)| lacking >> bit & 1 == 0)
                        .flat_map(|(_, unit)| unit.clone())
                        .collect()
                };
                within_limit(count).map(|()| (0..count).map(subset).collect())
            }
            ast::Expr::Tuple(list) => Ok(vec![self.keys(list, scope, keys)?]),
            single => Ok(vec![self.keys(std::slice::from_ref(single), scope, keys)?]),
        }
    }

    /// The places of some expressions among the keys, which they join if they are new.
    fn keys(&mut self, list: &[ast::Expr], scope: &Scope, keys: &mut Distinct) -> Result<Vec<usize>> {
        let places = list.iter().map(|syntax| {
            let key = self.expr(syntax, scope)?;
            require_row(&key, "GROUP BY").and_then(|()| self.charge(key.size))?;
            Ok(keys.place(key))
        });
        places.collect()
    }

    /// Aggregates the rows, and has the expressions read the groups.
    pub(super) fn aggregate(&mut self, input: Plan, grouping: Grouping, exprs: &mut [Expr]) -> Result<Plan> {
        let calls = match grouping.sets.len() {
            1 => outermost(exprs, Needs::GROUP, |part| {
                matches!(part.kind, ExprKind::Aggregate(_)) || part.builtin_name() == Some("$RESULT")
            }),
            _ => outermost(exprs, Needs::GROUP, |part| matches!(part.kind, ExprKind::Aggregate(_))),
        };
        let mut computed = [&grouping.keys[..], &calls].concat();
        let mut plan = self.attach_subqueries(input, &mut computed)?;
        let (mut keys, has_sets) = (computed.drain(..grouping.keys.len()).collect::<Vec<_>>(), grouping.sets.len() > 1);
        if has_sets {
            // Each row is repeated for every set, after its keys and arguments have been computed once.
            let width = plan.width();
            plan = plan.extend(
                keys.iter().chain(computed.iter().flat_map(|call| &call.args)).cloned().map(named).collect::<Vec<_>>(),
            );
            plan = plan.lateral(Expr::literal(grouping.sets.len() as i64, Type::BigInt).series("$set"), false);
            let mut columns = Expr::columns(&plan.columns()).split_off(width);
            let (number, mut columns) = (columns.pop(), columns.into_iter());
            for (place, (key, column)) in keys.iter_mut().zip(&mut columns).enumerate() {
                *key = grouping.by_set(number.as_ref(), |set| {
                    if grouping.sets[set].binary_search(&place).is_ok() {
                        column.clone()
                    } else {
                        Expr::null(column.ty)
                    }
                })?;
                self.charge(key.size)?;
            }
            keys.extend(number);
            computed =
                computed.iter().map(|call| call.with_args(columns.by_ref().take(call.args.len()).collect())).collect();
        }
        let mut plan = plan.aggregate(keys, computed);
        if let Plan::Aggregate { columns, .. } = &mut plan {
            columns.iter_mut().zip(&grouping.keys).for_each(|(column, key)| column.name = named(key.clone()).0);
        }
        let mut columns = Expr::columns(&plan.columns());
        let number = has_sets.then(|| columns.remove(grouping.keys.len()));
        let outputs = grouping.keys.iter().cloned().chain(calls).zip(columns).collect();
        exprs.iter_mut().try_for_each(|expr| {
            over_groups(expr, &outputs, &grouping, number.as_ref()).map(|grouped| *expr = grouped)
        })?;
        Ok(plan)
    }

    /// The table aggregate that a select list calls, if it calls one.
    pub(super) fn table_aggregate(
        &mut self,
        select: &ast::Select,
        grouping: Option<&Grouping>,
        scope: &Scope,
    ) -> Result<Option<TableAggregate>> {
        for (item, syntax) in select.projection.iter().enumerate() {
            let (function, names) = match syntax {
                SelectItem::UnnamedExpr(ast::Expr::Function(call)) if call.name.to_string() == "$AS" => {
                    let mut args = super::call::arguments(call)?.into_iter();
                    let Some(ast::Expr::Function(function)) = args.next() else { continue };
                    let name = |name: &ast::Expr| {
                        if let ast::Expr::Identifier(name) = name {
                            Some(Path::of(std::slice::from_ref(name)))
                        } else {
                            None
                        }
                    };
                    (function, args.filter_map(name).collect())
                }
                SelectItem::UnnamedExpr(ast::Expr::Function(function)) => (function, Vec::new()),
                SelectItem::ExprWithAlias { expr: ast::Expr::Function(function), alias } => {
                    (function, vec![Path::of(std::slice::from_ref(alias))])
                }
                _ => continue,
            };
            if self.is_user_aggregate(function) && function.over.is_none() {
                let place = |error: Error| error.at(Path::of(&super::query::idents(&function.name)).position);
                let mut call = self.any_call(function, scope).map_err(place)?;
                let Some((action, _)) = call.kind.aggregator().and_then(|own| own.generator()) else { continue };
                if action == Action::Accumulate
                    && self.settings.run.streams
                    && grouping.is_some_and(Grouping::has_window)
                {
                    let outer = std::mem::replace(&mut self.is_for_window, true);
                    let whole = self.any_call(function, scope);
                    self.is_for_window = outer;
                    call = whole.map_err(place)?;
                }
                return Ok(Some(TableAggregate { item, call, names }));
            }
        }
        Ok(None)
    }

    /// The select list of a table aggregate, whose other items are over the keys.
    pub(super) fn flat_aggregate(
        &mut self,
        input: Plan,
        grouping: Option<Grouping>,
        select: &ast::Select,
        called: TableAggregate,
        scope: &Scope,
    ) -> Result<Plan> {
        let grouping = grouping.unwrap_or_default();
        if grouping.sets.len() > 1
            || select.having.is_some()
            || matches!(select.distinct, Some(ast::Distinct::Distinct))
        {
            return Err(Error::sql(
                "a table aggregate takes no grouping sets, HAVING or DISTINCT; put its query into FROM",
            ));
        }
        let (action, generator) =
            called.call.kind.aggregator().and_then(|own| own.generator()).expect("it is a table aggregate");
        let mut own = generator.columns.clone();
        own.truncate(own.len() - usize::from(action == Action::Accumulate));
        with_names(&mut own, &called.names)?;
        let mut keys = [&grouping.keys[..], std::slice::from_ref(&called.call)].concat();
        let input = self.attach_subqueries(input, &mut keys)?;
        let call = keys.split_off(grouping.keys.len());
        let mut plan = input.aggregate(keys, call);
        if action == Action::Accumulate && !self.settings.run.streams {
            plan = net_rows(plan)?;
        }
        let (columns, mut items) = (Expr::columns(&plan.columns()), Vec::new());
        let outputs = grouping.keys.iter().cloned().zip(columns.clone()).collect();
        for (index, item) in select.projection.iter().enumerate() {
            if index == called.item {
                items.extend(
                    own.iter().map(|column| column.name.clone()).zip(columns[grouping.keys.len()..].iter().cloned()),
                );
                continue;
            }
            let first = items.len();
            self.select_item(item, scope, &mut items)?;
            for (_, expr) in &mut items[first..] {
                require_plain(expr, "the select list of a table aggregate")?;
                *expr = over_groups(expr, &outputs, &grouping, None)?;
            }
        }
        let (mut names, exprs): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        make_names_distinct(&mut names);
        Ok(plan.project(names.into_iter().zip(exprs)))
    }
}

fn within_limit(sets: usize) -> Result<()> {
    if sets > limits::GROUPING_SETS {
        return Err(Error::sql(format!("GROUP BY has more than the limit of {} grouping sets", limits::GROUPING_SETS)));
    }
    Ok(())
}

/// `ROLLUP` or `CUBE` within `GROUPING SETS`, where the parser takes it for a call.
fn nested_sets(call: &ast::Function) -> Result<Option<ast::Expr>> {
    let make = match &*call.name.to_string().to_uppercase() {
        "ROLLUP" => ast::Expr::Rollup,
        "CUBE" => ast::Expr::Cube,
        _ => return Ok(None),
    };
    let unit = |unit: &ast::Expr| if let ast::Expr::Tuple(keys) = unit { keys.clone() } else { vec![unit.clone()] };
    Ok(Some(make(super::call::arguments(call)?.into_iter().map(unit).collect())))
}

/// An expression over rows as one over their groups. `outputs` has the column of each key and aggregate.
fn over_groups(
    expr: &Expr,
    outputs: &FxHashMap<Expr, Expr>,
    grouping: &Grouping,
    number: Option<&Expr>,
) -> Result<Expr> {
    expr.try_rewritten(&mut |part| match (outputs.get(part), &part.kind) {
        (Some(column), _) => Ok(Some(column.clone())),
        (_, ExprKind::Grouping) => grouping.describe(number, &part.args).map(Some),
        (_, ExprKind::Column { name, .. }) => {
            Err(Error::sql(format!("the column '{name}' must be in GROUP BY, or inside an aggregate")))
        }
        _ => Ok(None),
    })
}

/// The rows that are left after some changes, whose last column is 1 for an added row and -1 for a retracted one.
fn net_rows(changes: Plan) -> Result<Plan> {
    let mut values = Expr::columns(&changes.columns());
    let sign = values.pop().expect("changes have a sign");
    let counted = changes.aggregate(values, vec![Expr::call("SUM", [sign])?]);
    let count = Expr::columns(&counted.columns()).pop().expect("the sum has a column");
    Ok(counted.lateral(count.series("$copy"), false))
}
