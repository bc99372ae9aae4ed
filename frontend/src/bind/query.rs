//! Queries.

use recursive::recursive;
use rustc_hash::FxHashMap;

use sqlc_runtime::execution::Limit;
use sqlc_runtime::{Column, Error, Result, Type};
use sqlparser::ast::{self, SetExpr};

use super::decorrelate::outer_values;
use super::scope::Scope;
use super::select::Ending;
use super::{Binder, Spent, require_distinct};

use crate::syntax::{Path, position, position_of};
use crate::typing::common_type;
use crate::{Expr, Plan, limits};

/// A table of a `WITH` clause, and what each use of it costs.
struct CommonTable {
    plan: Plan,
    cost: Spent,
    /// How many subqueries it stands in.
    level: usize,
}

/// For each name, the tables that have it, innermost last.
#[derive(Default)]
pub(super) struct CommonTables {
    by_name: FxHashMap<String, Vec<CommonTable>>,
    /// In the order of their definitions.
    names: Vec<String>,
}

impl CommonTables {
    fn add(&mut self, name: &str, table: CommonTable) {
        self.by_name.entry(name.to_owned()).or_default().push(table);
        self.names.push(name.to_owned());
    }

    fn find(&self, path: &Path) -> Option<&CommonTable> {
        let [name] = &path.parts[..] else { return None };
        self.by_name.get(name)?.last()
    }

    /// Forgets all but the first `count`.
    fn truncate(&mut self, count: usize) {
        self.names.drain(count..).for_each(|name| _ = self.by_name.get_mut(&name).and_then(Vec::pop));
    }
}

impl Binder<'_> {
    #[recursive]
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Plan> {
        let foreign = !(query.locks.is_empty() && query.pipe_operators.is_empty()) || query.for_clause.is_some();
        if foreign {
            return Err(Error::sql("the query ends in a clause that isn't Flink SQL"));
        }
        let order = match &query.order_by {
            None => &[][..],
            Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: None }) => keys,
            Some(_) => return Err(Error::sql("Flink SQL has no such ORDER BY")),
        };
        let (outer, ending) = (self.common_tables.names.len(), Ending { order, limit: limit(query)? });
        let plan = self.nested(|binder| {
            query.with.iter().try_for_each(|with| binder.with_clause(with))?;
            match &*query.body {
                SetExpr::Select(select) => {
                    binder.select(select, ending).map_err(|error| error.at(select_position(select)))
                }
                other => binder.set_expr(other).and_then(|plan| binder.ordered(plan, ending)),
            }
        });
        self.common_tables.truncate(outer);
        plan
    }

    /// The table of a `WITH` clause that has this name, if there is one.
    pub(super) fn common_table(&mut self, path: &Path) -> Result<Option<Plan>> {
        let Some(&CommonTable { cost, .. }) = self.common_tables.find(path) else { return Ok(None) };
        self.charge(cost.size).and(self.charge_cells(cost.cells)).and(self.reach(cost.deepest))?;
        let CommonTable { plan, level, .. } = self.common_tables.find(path).expect("it was just found");
        if *level != self.enclosing.len() && !outer_values(plan).is_empty() {
            return Err(Error::unsupported("a WITH table that uses an outer query's columns in a further subquery"));
        }
        Ok(Some(plan.clone()))
    }

    fn with_clause(&mut self, with: &ast::With) -> Result<()> {
        if with.recursive {
            return Err(Error::sql("Flink SQL has no WITH RECURSIVE"));
        }
        for table in &with.cte_tables {
            let before = self.spent;
            self.spent.deepest = before.depth;
            let plan = renamed(self.query(&table.query)?, &alias_columns(&table.alias))?;
            let Spent { size, cells, depth, deepest } = self.spent;
            let cost =
                Spent { size: size - before.size, cells: cells - before.cells, depth: 0, deepest: deepest - depth };
            self.common_tables_size += cost.size;
            if self.common_tables_size > limits::COMMON_TABLES_SIZE {
                let limit = limits::COMMON_TABLES_SIZE;
                return Err(Error::sql(format!(
                    "together, the tables of WITH are larger than the limit of {limit} operations"
                )));
            }
            // Only its uses count, so that a chain of tables costs what its last one does.
            self.spent = Spent { size: before.size + 1, deepest: deepest.max(before.deepest), ..before };
            self.common_tables.add(&table.alias.name.value, CommonTable { plan, cost, level: self.enclosing.len() });
        }
        Ok(())
    }

    #[recursive]
    pub(super) fn set_expr(&mut self, body: &SetExpr) -> Result<Plan> {
        match body {
            SetExpr::Select(select) => {
                self.select(select, Ending::default()).map_err(|error| error.at(select_position(select)))
            }
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { .. } => self.set_operations(body),
            SetExpr::Values(values) => self.values(values),
            SetExpr::Table(table) => {
                let parts: Vec<_> = table.schema_name.iter().chain(&table.table_name).cloned().collect();
                self.named_table(&Path::of(&parts), None).map(|(plan, _)| plan)
            }
            _ => Err(Error::sql("a query was expected")),
        }
    }

    fn values(&mut self, values: &ast::Values) -> Result<Plan> {
        let (mut rows, mut columns) = (Vec::<Vec<Expr>>::new(), Vec::new());
        for row in &values.rows {
            let cells =
                row.content.iter().map(|cell| self.expr(cell, &Scope::default())).collect::<Result<Vec<_>>>()?;
            cells.iter().try_for_each(|cell| super::select::require_plain(cell, "VALUES"))?;
            self.charge(cells.iter().filter(|cell| cell.size > 4 || !cell.is_constant()).map(|cell| cell.size).sum())?;
            self.charge_cells(cells.len())?;
            let named = |(index, cell): (usize, &Expr)| {
                Column::new(
                    if rows.is_empty() { format!("EXPR${index}") } else { String::new() },
                    cell.ty,
                    cell.nullable,
                )
            };
            let own: Vec<_> = cells.iter().enumerate().map(named).collect();
            if rows.is_empty() {
                columns = own;
            } else {
                widen(&mut columns, &own, "VALUES")
                    .map_err(|error| error.at(row.content.first().and_then(position)))?;
            }
            rows.push(cells);
        }
        let convert =
            |row: Vec<Expr>| row.into_iter().zip(&columns).map(|(cell, column)| cell.coerced(column.ty)).collect();
        Ok(Plan::Values { rows: rows.into_iter().map(convert).collect(), columns })
    }

    fn charge_cells(&mut self, cells: usize) -> Result<()> {
        self.spent.cells += cells;
        if self.spent.cells > limits::VALUES_CELLS {
            return Err(Error::sql(format!("VALUES has more than the limit of {} cells", limits::VALUES_CELLS)));
        }
        Ok(())
    }
}

fn limit(query: &ast::Query) -> Result<Option<Limit>> {
    let (offset, mut fetch) = match &query.limit_clause {
        None => (None, None),
        Some(ast::LimitClause::LimitOffset { limit, offset, .. }) => {
            (offset.as_ref().map(|o| &o.value), limit.as_ref())
        }
        Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
    };
    let count = |expr: &ast::Expr| {
        let digits = if let ast::Expr::Value(value) = expr { Some(&value.value) } else { None };
        let number = if let Some(ast::Value::Number(digits, _)) = digits { digits.parse().ok() } else { None };
        number.ok_or_else(|| Error::sql("a count of rows must be a whole number").at(position(expr)))
    };
    let mut unspelled = u64::MAX;
    if let Some(clause) = &query.fetch {
        if clause.percent || clause.with_ties || fetch.is_some() {
            return Err(Error::sql("FETCH takes a plain count of rows, in place of LIMIT"));
        }
        (fetch, unspelled) = (clause.quantity.as_ref(), 1);
    }
    let limit = Limit { offset: offset.map_or(Ok(0), count)?, fetch: fetch.map_or(Ok(unspelled), count)? };
    Ok((limit != Limit { offset: 0, fetch: u64::MAX }).then_some(limit))
}

/// Makes the columns hold those of another branch too.
pub(super) fn widen(columns: &mut [Column], others: &[Column], what: &str) -> Result<()> {
    if columns.len() != others.len() {
        return Err(Error::sql(format!("{what} has {} columns here, but {} before", others.len(), columns.len())));
    }
    for (number, (column, other)) in (1..).zip(columns.iter_mut().zip(others)) {
        let clash = || Error::sql(format!("column {number} of {what} is {} here, but {} before", other.ty, column.ty));
        column.ty = common_type(column.ty, other.ty).ok_or_else(clash)?;
        column.nullable |= other.nullable || other.ty == Type::Null;
    }
    Ok(())
}

/// The plan with other names for its columns, if any are given.
pub(super) fn renamed(mut plan: Plan, names: &[Path]) -> Result<Plan> {
    if !names.is_empty() && !matches!(plan, Plan::Values { .. } | Plan::Project { .. }) {
        plan = plan.extend([]);
    }
    if let Plan::Values { columns, .. } | Plan::Project { columns, .. } = &mut plan {
        with_names(columns, names)?;
    }
    Ok(plan)
}

/// Gives columns other names, if any are given.
pub(super) fn with_names(columns: &mut [Column], names: &[Path]) -> Result<()> {
    if let Some(first) = names.first().filter(|_| names.len() != columns.len()) {
        return Err(
            Error::sql(format!("{} names are given for {} columns", names.len(), columns.len())).at(first.position)
        );
    }
    columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.last().to_owned());
    require_distinct(names.iter().map(|name| (name.last(), name.position)), "column")
}

pub(super) fn alias_columns(alias: &ast::TableAlias) -> Vec<Path> {
    alias.columns.iter().map(|column| Path::of(std::slice::from_ref(&column.name))).collect()
}

pub(super) fn idents(name: &ast::ObjectName) -> Vec<ast::Ident> {
    name.0.iter().filter_map(|part| part.as_ident().cloned()).collect()
}

fn select_position(select: &ast::Select) -> Option<sqlc_runtime::Position> {
    position_of(&ast::Ident::with_span(select.select_token.0.span, ""))
}

pub(super) fn first_position(mut body: &SetExpr) -> Option<sqlc_runtime::Position> {
    loop {
        body = match body {
            SetExpr::Select(select) => return select_position(select),
            SetExpr::Values(values) => return position(values.rows.first()?.content.first()?),
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    }
}
