//! The tables and views of the catalog.

use std::sync::Arc;

use sqlc_runtime::connector::{Connector, TableSpec};
use sqlc_runtime::lookup::LookupPolicy;
use sqlc_runtime::{Column, Error, Result, Type, did_you_mean};
use sqlparser::ast;

use super::query::renamed;
use super::scope::Scope;
use super::{Binder, inside, require_distinct};
use crate::catalog::{Key, Relation};
use crate::plan::{Scan, Stream, StreamStep};
use crate::syntax::{ColumnContent, Options, Path, TableSyntax, ViewSyntax};
use crate::{Expr, Plan};

impl<'a> Binder<'a> {
    /// Reads a table or a view. `hinted` overrides a table's options.
    pub(super) fn relation(&mut self, key: &Key, relation: &'a Relation, hinted: Option<Options>) -> Result<Plan> {
        match relation {
            Relation::Table { syntax, context } => {
                let exprs = self.expand(("table", key), context, |binder| binder.table_columns(syntax));
                let exprs = exprs.map_err(inside("table", &key.name))?;
                let scan = self.scan(key, syntax, &hinted.unwrap_or_default())?;
                let plan = if scan.width() < exprs.len() { scan.project(exprs) } else { scan };
                let timed = self.expand(("table", key), context, |binder| binder.with_watermark(plan, key, syntax));
                timed.map_err(inside("table", &key.name))
            }
            Relation::Lookup { .. } => Err(Error::sql(format!(
                "the rows of '{0}' can only be looked up; write JOIN {0} FOR SYSTEM_TIME AS OF ...",
                key.name
            ))),
            _ if hinted.is_some() => Err(Error::sql(format!("'{}' has no options for the hint to change", key.name))),
            Relation::View { syntax, context } => self.view(key, syntax, context).map_err(inside("view", &key.name)),
            Relation::Registered { columns, source } => {
                self.charge(columns.len())?;
                Ok(Plan::scan(&key.name, columns.clone(), source.clone()))
            }
        }
    }

    /// Reads the stored columns. Those of `'connector' = 'input'` are pushed.
    pub(super) fn scan(&self, key: &Key, table: &TableSyntax, hinted: &Options) -> Result<Plan> {
        let (stored, mut options) = (stored_columns(table), table.options.clone());
        options.extend(hinted.clone());
        if options.remove("connector").is_none_or(|connector| connector != "input") {
            let source = self.connect(key, table, hinted).and_then(|(connector, spec, _)| connector.source(&spec))?;
            return Ok(Plan::scan(&key.name, stored.into(), Some(source)));
        }
        let refuse = |problem: &str| Err(Error::sql(format!("table '{}': {problem}", key.name)));
        let has_kinds = match (options.remove("changelog").as_deref(), options.keys().next()) {
            (_, Some(other)) => return refuse(&format!("there is no option '{other}'; an input has only 'changelog'")),
            (Some("true"), _) if !self.settings.run.streams => return refuse("a changelog needs streaming mode"),
            (Some("true"), _) => true,
            (Some("false") | None, _) => false,
            _ => return refuse("'changelog' must be 'true' or 'false'"),
        };
        let declared: Arc<[_]> =
            has_kinds.then(|| Column::new("op", Type::STRING, false)).into_iter().chain(stored).collect();
        let (name, selected) = (key.name.as_str().into(), (usize::from(has_kinds)..declared.len()).collect());
        Ok(Plan::Scan(Scan {
            name,
            declared,
            source: None,
            selected,
            has_kinds,
            is_static: false,
            predicates: Vec::new(),
            estimated_rows: Default::default(),
        }))
    }

    fn with_watermark(&mut self, plan: Plan, key: &Key, table: &TableSyntax) -> Result<Plan> {
        let Some((name, syntax)) = table.watermark.as_ref().filter(|_| self.settings.run.streams) else {
            return Ok(plan);
        };
        let columns = plan.columns().into_owned();
        let (time, value) = (
            position_in(&columns, name, "column")?,
            self.plain_expr(&syntax.tree, &Scope::new(Vec::new(), &columns), "a WATERMARK")?,
        );
        let step =
            StreamStep::Watermark { table: key.name.as_str().into(), reads_all: self.settings.late_rows_are_whole };
        let stream = Stream { time: Some(Expr::column(time, &columns[time])), exprs: vec![value], ..Stream::new(step) };
        Ok(stream.after(plan, columns.len(), []))
    }

    /// The columns of a table or a view, without asking its connector.
    pub(crate) fn columns_of(mut self, key: &Key, relation: &'a Relation) -> Result<Vec<Column>> {
        if let Relation::Lookup { columns, .. } = relation {
            return Ok(columns.to_vec());
        }
        let Relation::Table { syntax, context } = relation else {
            let plan = self.relation(key, relation, None).map_err(|error| error.scrubbed(&self.secrets.borrow()))?;
            return Ok(plan.columns().into_owned());
        };
        let exprs = self.expand(("table", key), context, |binder| binder.table_columns(syntax));
        let exprs = exprs.map_err(inside("table", &key.name))?;
        Ok(exprs.into_iter().map(|(name, expr)| Column::new(name, expr.ty, expr.nullable)).collect())
    }

    /// Checks a new table or view. As in Flink, a table's options wait until it is used.
    pub(crate) fn check_relation(mut self, key: &Key, relation: &'a Relation) -> Result<()> {
        match relation {
            Relation::View { syntax, context } => {
                self.view(key, syntax, context).map(drop).map_err(|error| error.scrubbed(&self.secrets.borrow()))
            }
            Relation::Table { syntax, context } => {
                self.expand(("table", key), context, |binder| binder.check_table(syntax))
            }
            Relation::Registered { .. } | Relation::Lookup { .. } => Ok(()),
        }
    }

    fn view(&mut self, key: &Key, syntax: &ViewSyntax, context: &'a str) -> Result<Plan> {
        self.expand(("view", key), context, |binder| renamed(binder.query(&syntax.query.0)?, &syntax.columns))
    }

    /// Every column of a table, over the stored ones.
    pub(super) fn table_columns(&mut self, table: &TableSyntax) -> Result<Vec<(String, Expr)>> {
        let stored = stored_columns(table);
        let (scope, mut next_stored) = (Scope::new(Vec::new(), &stored), Expr::columns(&stored).into_iter());
        let mut exprs = Vec::new();
        for column in &table.columns {
            let expr = match &column.content {
                ColumnContent::Computed(syntax) => self.plain_expr(&syntax.tree, &scope, "a computed column")?,
                ColumnContent::Stored(..) => next_stored.next().expect("each stored column has been listed"),
            };
            self.charge(expr.size)?;
            exprs.push((column.name.last().to_owned(), expr));
        }
        Ok(exprs)
    }

    fn check_table(&mut self, table: &TableSyntax) -> Result<()> {
        require_distinct(table.columns.iter().map(|column| (column.name.last(), column.name.position)), "column")?;
        let stored = stored_columns(table);
        for keys in [&table.primary_key, &table.partition_keys] {
            require_distinct(keys.iter().map(|key| (key.last(), key.position)), "key column")?;
            keys.iter().try_for_each(|key| position_in(&stored, key, "stored column").map(drop))?;
        }
        let exprs = self.table_columns(table)?;
        let Some((name, syntax)) = &table.watermark else { return Ok(()) };
        let all: Vec<_> = exprs.into_iter().map(|(name, expr)| Column::new(name, expr.ty, expr.nullable)).collect();
        let is_event_time = |ty| matches!(ty, Type::Timestamp(..=3) | Type::TimestampLtz(..=3));
        let column = all[position_in(&all, name, "column")?].ty;
        let value = self.plain_expr(&syntax.tree, &Scope::new(Vec::new(), &all), "a WATERMARK")?.ty;
        match [("column", column), ("expression", value)].into_iter().find(|(_, ty)| !is_event_time(*ty)) {
            Some((part, ty)) => {
                let message =
                    format!("a WATERMARK's {part} must be a TIMESTAMP or TIMESTAMP_LTZ of up to 3 digits, not {ty}");
                Err(Error::sql(message).at(name.position))
            }
            None => Ok(()),
        }
    }

    /// A table's connector, its declaration, and what its `lookup.*` options say. A connector from a JAR reads those itself.
    pub(super) fn connect(
        &self,
        key: &Key,
        table: &TableSyntax,
        hinted: &Options,
    ) -> Result<(Arc<dyn Connector>, TableSpec, LookupPolicy)> {
        let (columns, mut options) = (stored_columns(table), table.options.clone());
        options.extend(hinted.clone());
        options.iter().for_each(|(key, value)| self.secrets.borrow_mut().add_option(key, value));
        let missing = || Error::sql(format!("the table '{}' has no 'connector' option", key.name));
        let (name, about) = (options.remove("connector").ok_or_else(missing)?, |error: Error| {
            error.context(format!("table '{}'", key.name))
        });
        let (connector, policy) = match self.catalog.connector(&name) {
            Ok(own) => (own, LookupPolicy::take(&mut options).map_err(about)?),
            Err(unknown) => (
                self.catalog.connector_in_jars(&name, self.settings).map_err(about)?.ok_or(unknown)?,
                LookupPolicy::default(),
            ),
        };
        let positions =
            |keys: &[Path]| keys.iter().map(|key| position_in(&columns, key, "stored column")).collect::<Result<_>>();
        let spec = TableSpec {
            name: key.name.clone(),
            partition_keys: positions(&table.partition_keys)?,
            primary_key: positions(&table.primary_key)?,
            columns,
            options,
            zone: self.settings.zone.clone(),
            invalid_results: self.settings.invalid_results,
            streams: self.settings.run.streams,
        };
        Ok((connector, spec, policy))
    }
}

pub(super) fn stored_columns(table: &TableSyntax) -> Vec<Column> {
    let stored = table.columns.iter().filter_map(|column| {
        let ColumnContent::Stored(ty, nullable) = column.content else { return None };
        let is_key = table.primary_key.iter().any(|key| key.last() == column.name.last());
        Some(Column::new(column.name.last(), ty, nullable && !is_key))
    });
    stored.collect()
}

pub(super) fn position_in(columns: &[Column], name: &Path, noun: &str) -> Result<usize> {
    columns.iter().position(|column| column.name == name.last()).ok_or_else(|| no_such(columns, name, noun))
}

pub(super) fn no_such(columns: &[Column], name: &Path, noun: &str) -> Error {
    let near = did_you_mean(name.last(), columns.iter().map(|column| &column.name));
    Error::sql(format!("the table has no {noun} '{}'{near}", name.last())).at(name.position)
}

/// The options of a hint, which reaches the parser as the table's argument `OPTIONS('key' = 'value', ...)`.
pub(super) fn hinted_options(args: &[&ast::Expr]) -> Result<Options> {
    let call = match args {
        [ast::Expr::Function(call)] if call.name.to_string().eq_ignore_ascii_case("OPTIONS") => call,
        _ => return Err(Error::sql("a table takes no arguments; a table function is called as TABLE(f(...))")),
    };
    let text =
        |expr: &ast::Expr| if let ast::Expr::Value(value) = expr { value.value.clone().into_string() } else { None };
    let entry = |entry: &ast::Expr| match entry {
        ast::Expr::BinaryOp { left, op: ast::BinaryOperator::Eq, right } => text(left).zip(text(right)),
        _ => None,
    };
    let entries: Option<_> = super::call::arguments(call)?.into_iter().map(entry).collect();
    entries.ok_or_else(|| Error::sql("an OPTIONS hint holds 'key' = 'value' pairs"))
}
