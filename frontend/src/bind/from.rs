//! `FROM`: tables, joins and table functions.

use recursive::recursive;
use sqlc_runtime::{Error, Result, Value};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::Binder;
use super::query::{alias_columns, idents, renamed, with_names};
use super::scope::Scope;
use super::time_windows::window_call;
use crate::builtins::compare;
use crate::catalog::CATALOG;
use crate::expr::Needs;
use crate::plan::JoinKind;
use crate::syntax::{Path, position, position_of};
use crate::{Expr, Plan};

/// Rows, and the names of their columns.
pub(super) struct Named {
    pub plan: Plan,
    pub scope: Scope,
}

impl Named {
    fn one_row() -> Self {
        Self { plan: Plan::Values { rows: vec![Vec::new()], columns: Vec::new() }, scope: Scope::default() }
    }
}

impl Binder<'_> {
    pub(super) fn from(&mut self, items: &[ast::TableWithJoins]) -> Result<Named> {
        let (mut all, depth) = (None, self.spent.depth);
        for item in items {
            // Most joins mean the same after the tables before the comma, and can then use their columns.
            let stands_alone = item.joins.iter().any(|join| match &join.join_operator {
                JoinOperator::Join(own)
                | JoinOperator::Inner(own)
                | JoinOperator::Left(own)
                | JoinOperator::LeftOuter(own) => !matches!(own, JoinConstraint::On(_)),
                other => !matches!(other, JoinOperator::CrossJoin(_)),
            });
            all = Some(match all {
                Some(left) if stands_alone => self
                    .joins(None, item)
                    .and_then(|right| self.join(left, JoinKind::Inner, right, &JoinConstraint::None))?,
                left => self.joins(left, item)?,
            });
        }
        self.spent.depth = depth;
        Ok(all.unwrap_or_else(Named::one_row))
    }

    #[recursive]
    fn joins(&mut self, left: Option<Named>, item: &ast::TableWithJoins) -> Result<Named> {
        let mut all = match left {
            Some(left) => self.join_factor(left, JoinKind::Inner, &item.relation, &JoinConstraint::None)?,
            None => self.factor(&item.relation)?,
        };
        for ast::Join { relation, join_operator, .. } in &item.joins {
            let refuse = |message: &str| Err(Error::sql(message).at(factor_position(relation)));
            let (kind, constraint) = match join_operator {
                JoinOperator::CrossJoin(none @ JoinConstraint::None) => (JoinKind::Inner, none),
                JoinOperator::Join(own) | JoinOperator::Inner(own) => (JoinKind::Inner, own),
                JoinOperator::Left(own) | JoinOperator::LeftOuter(own) => (JoinKind::Left, own),
                JoinOperator::Right(own) | JoinOperator::RightOuter(own) => (JoinKind::Right, own),
                JoinOperator::FullOuter(own) => (JoinKind::Full, own),
                _ => return refuse("Flink SQL has no such join"),
            };
            if matches!(constraint, JoinConstraint::None) && !matches!(join_operator, JoinOperator::CrossJoin(_)) {
                return refuse("this join needs ON or USING");
            }
            all = self.join_factor(all, kind, relation, constraint)?;
        }
        Ok(all)
    }

    /// Joins one table, which may use the columns of those before it.
    fn join_factor(
        &mut self,
        left: Named,
        kind: JoinKind,
        factor: &TableFactor,
        constraint: &JoinConstraint,
    ) -> Result<Named> {
        self.spent.depth += 1;
        self.reach(0).and_then(|()| self.charge(left.scope.width() / 16))?;
        let is_lateral = matches!(factor, TableFactor::Derived { lateral: true, .. })
            || function_of(factor).is_some_and(|function| window_call(function.call).is_none());
        let joined = match (factor, function_of(factor)) {
            (TableFactor::Table { version: Some(_), .. }, _) => self.join_lookup(left, kind, factor, constraint),
            _ if !is_lateral || matches!(kind, JoinKind::Right | JoinKind::Full) => {
                self.factor(factor).and_then(|right| self.join(left, kind, right, constraint))
            }
            (_, Some(function)) if !(function.is_unnest && kind == JoinKind::Left && has_condition(constraint)) => {
                self.join_function(left, kind, function, constraint)
            }
            _ => self.join_lateral_query(left, kind, factor, constraint),
        };
        joined.map_err(|error| error.at(factor_position(factor)))
    }

    fn join(&mut self, left: Named, kind: JoinKind, right: Named, constraint: &JoinConstraint) -> Result<Named> {
        let (conditions, scope) = self.constraint(&left.scope, kind, &right.scope, constraint)?;
        if !conditions.iter().any(|condition| condition.needs.any(Needs::SUBQUERY)) {
            return Ok(Named { plan: left.plan.join(kind, right.plan, conditions), scope });
        }
        if kind != JoinKind::Inner {
            return Ok(Named {
                plan: self.outer_join_with_subqueries(kind, [left.plan, right.plan], conditions)?,
                scope,
            });
        }
        let plan = self.filter(left.plan.join(kind, right.plan, Vec::new()), conditions)?;
        Ok(Named { plan: first_columns(plan, scope.width()), scope })
    }

    /// A join's conditions, over the columns of both sides, and the scope after it.
    pub(super) fn constraint(
        &mut self,
        left: &Scope,
        kind: JoinKind,
        right: &Scope,
        constraint: &JoinConstraint,
    ) -> Result<(Vec<Expr>, Scope)> {
        let (mut conditions, mut shared) = (Vec::new(), Vec::new());
        match constraint {
            JoinConstraint::None => {}
            JoinConstraint::On(condition) => {
                let condition = self.row_condition(condition, &left.joined(JoinKind::Inner, right, &[])?, "ON")?;
                conditions.extend_from_slice(condition.conjuncts());
            }
            JoinConstraint::Using(names) => shared.extend(names.iter().flat_map(idents)),
            JoinConstraint::Natural => shared.extend(left.names().filter(|name| right.has(name)).map(ast::Ident::new)),
            JoinConstraint::UsingAlias(..) => return Err(Error::sql("USING takes no alias")),
        }
        super::require_distinct(shared.iter().map(|name| (&*name.value, position_of(name))), "column")?;
        for name in shared.chunks(1) {
            let [a, b] = [left, right].map(|side| side.find(name)?.ok_or_else(|| side.missing(name)));
            conditions.push(compare("=", a?, b?.renumbered(|index| index + left.width()))?);
        }
        Ok((conditions, left.joined(kind, right, &shared)?))
    }

    fn join_function(
        &mut self,
        left: Named,
        kind: JoinKind,
        Function { call, alias, is_unnest }: Function<'_>,
        constraint: &JoinConstraint,
    ) -> Result<Named> {
        let call = if is_unnest { self.unnested(call, &left.scope) } else { self.table_function(call, &left.scope) }?;
        let mut columns = call.as_generator().expect("it is a table function").columns.clone();
        // As in Flink, the only column of an `UNNEST` goes by the table's name.
        if let (Some(alias), [only], true) = (alias, &mut columns[..], is_unnest) {
            only.name = if only.name == "EXPR$0" { &alias.name.value } else { &only.name }.clone();
        }
        alias.map_or(Ok(()), |alias| with_names(&mut columns, &alias_columns(alias)))?;
        let right = Scope::new(Vec::from_iter(alias.map(|alias| alias.name.value.clone())), &columns);
        let (mut conditions, scope) = self.constraint(&left.scope, kind, &right, constraint)?;
        conditions.retain(|condition| condition.as_literal() != Some(&Value::Boolean(true)));
        if kind == JoinKind::Left && !conditions.is_empty() {
            return Err(Error::sql("a LEFT JOIN with a table function takes only ON TRUE"));
        }
        let (width, mut call) = (left.scope.width(), [call]);
        let input = self.attach_subqueries(left.plan, &mut call)?;
        let ([call], extra) = (call, width..input.width());
        let mut plan = input.lateral(call, kind == JoinKind::Left);
        if let Plan::Lateral { columns: all, .. } = &mut plan {
            all[extra.end..].iter_mut().zip(columns).for_each(|(column, named)| column.name = named.name);
        }
        if !extra.is_empty() {
            let exprs =
                Expr::columns(&plan.columns()).into_iter().enumerate().filter(|(index, _)| !extra.contains(index));
            plan = plan.project(exprs.map(|(_, expr)| crate::plan::named(expr)).collect::<Vec<_>>());
        }
        Ok(Named { plan: first_columns(self.filter(plan, conditions)?, scope.width()), scope })
    }

    fn unnested(&mut self, collection: &ast::Expr, scope: &Scope) -> Result<Expr> {
        let bound = super::nested::unnest(vec![self.expr(collection, scope)?])
            .map_err(|error| error.at(position(collection)))?;
        self.charge(bound.size).and_then(|()| super::select::require_row(&bound, "FROM")).map(|()| bound)
    }

    fn table_function(&mut self, call: &ast::Expr, scope: &Scope) -> Result<Expr> {
        let ast::Expr::Function(function) = call else {
            return Err(Error::sql("TABLE(...) takes a call of a table function"));
        };

        let bound = self.any_call(function, scope).map_err(|error| error.at(position(call)))?;
        if bound.as_generator().is_none() {
            return Err(Error::sql(format!("{} isn't a table function", function.name)).at(position(call)));
        }
        self.charge(bound.size).and_then(|()| super::select::require_row(&bound, "FROM")).map(|()| bound)
    }

    fn join_lateral_query(
        &mut self,
        left: Named,
        kind: JoinKind,
        factor: &TableFactor,
        constraint: &JoinConstraint,
    ) -> Result<Named> {
        let (right, mut enclosing) = self.within(&left.scope, |binder| binder.factor(factor))?;
        let (conditions, scope) = self.constraint(&left.scope, kind, &right.scope, constraint)?;
        if conditions.iter().any(|condition| condition.needs.any(Needs::SUBQUERY | Needs::OUTER)) {
            return Err(Error::unsupported("subqueries and outer columns in the ON of a lateral join"));
        }
        let (width, own) = (left.scope.width(), Expr::columns(&right.plan.columns()));
        let mut within = |index: usize, column: &Expr| {
            if index < width { enclosing.capture(column.clone()) } else { own[index - width].clone() }
        };
        let mut conditions: Vec<_> =
            conditions.iter().map(|condition| condition.replace_columns(&mut within)).collect();
        conditions.retain(|condition| condition.as_literal() != Some(&Value::Boolean(true)));
        let names: Vec<_> = right.scope.names().map(str::to_owned).collect();
        let (plan, values) = self.decorrelate(left.plan, kind, right.plan.filter(conditions), &enclosing.captured)?;
        let kept = Expr::columns(&plan.columns()[..width]).into_iter().map(crate::plan::named);
        Ok(Named { plan: plan.project(kept.chain(names.into_iter().zip(values)).collect::<Vec<_>>()), scope })
    }

    /// A table by itself.
    fn factor(&mut self, factor: &TableFactor) -> Result<Named> {
        if let Some(function) = function_of(factor) {
            if let Some((name, call)) = window_call(function.call) {
                let plan = self.window_table(name, call).map_err(|error| error.at(position(function.call)))?;
                return aliased(plan, Vec::new(), function.alias);
            }
            return self.join_function(Named::one_row(), JoinKind::Inner, function, &JoinConstraint::None);
        }
        let ((plan, name), alias) = match factor {
            TableFactor::Table { name, args: Some(_), .. } if name.to_string().eq_ignore_ascii_case("UNNEST") => {
                return Err(Error::sql("UNNEST takes one ARRAY, MAP or MULTISET, and no WITH ORDINALITY"));
            }
            TableFactor::Table { version: Some(_), .. } => {
                return Err(Error::sql("a table with FOR SYSTEM_TIME AS OF must be the right side of a join"));
            }
            TableFactor::Table {
                name,
                alias,
                args,
                sample: None,
                with_hints,
                partitions,
                with_ordinality: false,
                ..
            } if with_hints.is_empty() && partitions.is_empty() => {
                (self.named_table(&Path::of(&idents(name)), args.as_ref())?, alias)
            }
            TableFactor::Derived { subquery, alias, sample: None, .. } => ((self.query(subquery)?, Vec::new()), alias),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let nested = self.from(std::slice::from_ref(table_with_joins))?;
                if alias.is_none() {
                    return Ok(nested);
                }
                ((nested.plan.project(nested.scope.all(&[])?), Vec::new()), alias)
            }

            TableFactor::Function { name, .. } => return Err(Error::sql(format!("write LATERAL TABLE({name}(...))"))),
            TableFactor::Pivot { .. } => return Err(Error::unsupported("PIVOT")),
            TableFactor::Unpivot { .. } => return Err(Error::unsupported("UNPIVOT")),
            _ => return Err(Error::unsupported("this kind of table in FROM")),
        };
        aliased(plan, name, alias.as_ref())
    }

    pub(super) fn named_table(
        &mut self,
        path: &Path,
        args: Option<&ast::TableFunctionArgs>,
    ) -> Result<(Plan, Vec<String>)> {
        let hinted = args
            .map(|own| super::table::hinted_options(&super::call::unnamed(&own.args).unwrap_or_default()))
            .transpose()
            .map_err(|error| error.at(path.position))?;
        if let Some(plan) = self.common_table(path).map_err(|error| error.at(path.position))? {
            return Ok((plan, path.parts.clone()));
        }
        let (key, relation) = self.catalog.relation(path, self.context)?;
        let plan = self.relation(key, relation, hinted).map_err(|error| error.at(path.position))?;
        Ok((plan, vec![CATALOG.to_owned(), key.database.clone(), key.name.clone()]))
    }
}

/// `[LATERAL] TABLE(call)`, or `UNNEST(call)`.
struct Function<'a> {
    call: &'a ast::Expr,
    alias: Option<&'a ast::TableAlias>,
    is_unnest: bool,
}

/// Whether it is an `ON` other than `ON TRUE`.
fn has_condition(constraint: &JoinConstraint) -> bool {
    let is_true = |expr: &ast::Expr| matches!(expr, ast::Expr::Value(own) if own.value == ast::Value::Boolean(true));
    matches!(constraint, JoinConstraint::On(condition) if !is_true(condition))
}

fn function_of(factor: &TableFactor) -> Option<Function<'_>> {
    let (name, args, alias) = match factor {
        TableFactor::TableFunction { expr, alias } => {
            return Some(Function { call: expr, alias: alias.as_ref(), is_unnest: false });
        }
        TableFactor::Function { name, args, alias, with_ordinality: false, .. } => (name, args, alias),
        TableFactor::Table { name, args: Some(own), alias, with_ordinality: false, .. } => (name, &own.args, alias),
        _ => return None,
    };
    let (name, args) = (name.to_string().to_uppercase(), super::call::unnamed(args).ok()?);
    (args.len() == 1 && (name == "TABLE" || name == "UNNEST")).then(|| Function {
        call: args[0],
        alias: alias.as_ref(),
        is_unnest: name == "UNNEST",
    })
}

fn factor_position(factor: &TableFactor) -> Option<sqlc_runtime::Position> {
    match factor {
        TableFactor::Table { name, .. } => position_of(idents(name).first()?),
        TableFactor::Derived { alias: Some(alias), .. } => position_of(&alias.name),
        other => position(function_of(other)?.call),
    }
}

fn aliased(plan: Plan, name: Vec<String>, alias: Option<&ast::TableAlias>) -> Result<Named> {
    let (plan, name) = match alias {
        Some(alias) => (renamed(plan, &alias_columns(alias))?, vec![alias.name.value.clone()]),
        None => (plan, name),
    };
    Ok(Named { scope: Scope::new(name, &plan.columns()), plan })
}

/// Drops the columns that subqueries have added.
fn first_columns(plan: Plan, count: usize) -> Plan {
    let columns = Expr::columns(&plan.columns());
    if columns.len() == count { plan } else { plan.project(columns.into_iter().take(count).map(crate::plan::named)) }
}
