//! `INSERT`.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use sqlc_runtime::connector::Sink;
use sqlc_runtime::{Column, Error, Result, Type};

use super::scope::Scope;
use super::table::{no_such, position_in, stored_columns};
use super::{Binder, require_distinct};
use crate::catalog::Relation;
use crate::syntax::{Insert, Path, TableSyntax};
use crate::typing::assignment_cost;
use crate::{Expr, Plan};

/// Where an `INSERT` writes.
#[derive(Clone)]
pub struct Target {
    /// The table's name.
    pub name: String,
    /// The table.
    pub sink: Arc<dyn Sink>,
    /// Whether its rows are replaced.
    pub overwrite: bool,
}

impl Binder<'_> {
    pub(super) fn insert(&mut self, insert: &Insert) -> Result<(Plan, Target)> {
        let placed = |error: Error| error.at(insert.table.position);
        let (key, relation) = self.catalog.relation(&insert.table, self.context)?;
        let Relation::Table { syntax: table, .. } = relation else {
            return Err(placed(Error::sql(format!("'{}' isn't a table that can be written to", key.name))));
        };
        let sink = self
            .connect(key, table, &insert.options)
            .and_then(|(connector, spec, _)| connector.sink(&spec))
            .map_err(placed)?;
        let plan = self.rows_for(table, insert).map_err(placed)?;
        Ok((plan, Target { name: key.name.clone(), sink, overwrite: insert.overwrite }))
    }

    fn rows_for(&mut self, table: &TableSyntax, insert: &Insert) -> Result<Plan> {
        let (columns, mut query) = (stored_columns(table), self.query(&insert.query.0)?);
        let named = insert.partition.iter().map(|(name, _)| name).chain(&insert.columns);
        require_distinct(named.map(|name| (name.last(), name.position)), "column")?;
        let mut values: Vec<Option<Expr>> = vec![None; columns.len()];
        for (name, value) in &insert.partition {
            if !table.partition_keys.iter().any(|key| key.last() == name.last()) {
                return Err(Error::sql(format!("the table isn't partitioned by '{}'", name.last())).at(name.position));
            }
            let index = position_in(&columns, name, "stored column")?;
            let value = self.plain_expr(&value.tree, &Scope::default(), "PARTITION")?;
            values[index] = Some(value.cast(columns[index].ty, crate::expr::CastMode::Implicit)?);
        }
        let filled: Vec<usize> = match &insert.columns[..] {
            [] => (0..columns.len()).filter(|&index| values[index].is_none()).collect(),
            listed => {
                let places: FxHashMap<_, _> = columns.iter().map(|column| &*column.name).zip(0..).collect();
                let place = |name: &Path| {
                    places.get(name.last()).copied().ok_or_else(|| no_such(&columns, name, "stored column"))
                };
                listed.iter().map(place).collect::<Result<_>>()?
            }
        };
        if filled.len() != query.width() {
            let names: Vec<_> = filled.iter().map(|&index| &*columns[index].name).collect();
            let given = query.width();
            return Err(Error::sql(format!(
                "the query has {given} column{}, for the {}: {}",
                if given == 1 { "" } else { "s" },
                names.len(),
                names.join(", ")
            )));
        }
        type_untyped(&mut query, filled.iter().map(|&index| columns[index].ty));
        for (&index, value) in filled.iter().zip(Expr::columns(&query.columns())) {
            let Column { name, ty, .. } = &columns[index];
            if assignment_cost(value.ty, *ty).is_none() {
                return Err(Error::sql(format!("the column '{name}' is {ty}, but gets {}; CAST it", value.ty)));
            }
            values[index] = Some(value.coerced(*ty));
        }
        let exprs = values.into_iter().zip(&columns).map(|(value, column)| match value {
            Some(value) => Ok((column.name.clone(), value)),
            None if column.nullable => Ok((column.name.clone(), Expr::null(column.ty))),
            None => Err(Error::sql(format!("the column '{}' is NOT NULL, but gets no value", column.name))),
        });
        let rows = query.project(exprs.collect::<Result<Vec<_>>>()?);
        self.enforce_not_null(rows, columns)
    }

    fn enforce_not_null(&self, rows: Plan, columns: Vec<Column>) -> Result<Plan> {
        let (mut exprs, mut conjuncts) = (Expr::columns(&rows.columns()), Vec::new());
        for (expr, column) in exprs.iter_mut().zip(&columns).filter(|(_, column)| !column.nullable) {
            if self.settings.drop_null_violations {
                conjuncts.push(Expr::call("IS NOT NULL", [expr.clone()])?);
            }
            *expr = Expr::call("$NOT_NULL", [expr.clone(), Expr::text(&column.name)])?;
        }
        Ok(Plan::Project { input: Box::new(rows.filter(conjuncts)), exprs, columns })
    }
}

/// Gives a bare `?` or NULL the type of the column that it goes into.
fn type_untyped(query: &mut Plan, types: impl Iterator<Item = Type>) {
    let (rows, columns) = match query {
        Plan::Values { rows, columns } => (&mut rows[..], columns),
        Plan::Project { exprs, columns, .. } => (std::slice::from_mut(exprs), columns),
        _ => return,
    };
    for (index, (column, ty)) in
        columns.iter_mut().zip(types).enumerate().filter(|(_, (column, _))| column.ty == Type::Null)
    {
        column.ty = ty;
        rows.iter_mut().for_each(|row| row[index] = row[index].clone().coerced(ty));
    }
}
