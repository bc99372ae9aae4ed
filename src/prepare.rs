//! The stages between a statement and its machine code.

use std::collections::HashMap;

use recursive::recursive;
use sqlc_codegen::{Compiler, Purpose};
use sqlc_frontend::bind::{Binder, Bound, Target};
use sqlc_frontend::plan::{Scan, named};
use sqlc_frontend::{Expr, Plan, syntax};
use sqlc_optimizer::{Mode, Planned, Report};
use sqlc_runtime::operators::stream::RowKind;
use sqlc_runtime::{Error, Result, Type};

use crate::{Query, Session};

/// The casts of a wider result take longer to compile than they save.
const MOST_SPELLED_COLUMNS: usize = 200;

impl Session {
    /// [`Settings::until_accepted`](sqlc_frontend::Settings::until_accepted), with a session for each try.
    pub(crate) fn until_accepted<T>(&self, attempt: impl Fn(&Self) -> Result<T>) -> Result<T> {
        self.settings.until_accepted(|settings| {
            if settings.declined.is_empty() {
                return attempt(self);
            }
            let mut told = self.clone();
            told.settings = settings.clone();
            attempt(&told)
        })
    }

    pub(crate) fn bind(&self, statement: &syntax::Statement) -> Result<Bound> {
        let binder = Binder::new(&self.catalog, &self.settings);
        match statement {
            syntax::Statement::Query(query) => binder.bind_query(query),
            syntax::Statement::Insert(insert) => {
                let Some(definition) = self.new_table(insert)? else { return binder.bind_insert(insert) };
                let mut catalog = self.catalog.clone();
                catalog.define(&definition, &self.settings)?;
                Binder::new(&catalog, &self.settings).bind_insert(insert)
            }
            _ => Err(Error::sql("only a query or an INSERT can be compiled; execute this statement instead")),
        }
    }

    pub(crate) fn mode(&self, streams: bool) -> Mode {
        Mode { optional_rules: self.settings.optimizer, streams }
    }

    /// In streaming mode, the kinds become the first column of a query's result, and of the changes for a table.
    pub(crate) fn optimize(&self, mut bound: Bound, report: Option<&mut Report>) -> Result<Bound> {
        let Planned { plan, updater } =
            sqlc_optimizer::optimize(bound.plan, self.mode(bound.streams), &Compiler(&self.settings), report)?;
        refuse_shared_pipes(&plan)?;
        let has_kinds = match &mut bound.target {
            Some(target) if bound.streams => open_to_stream(target, updater).map(|()| updater.is_some())?,
            _ => bound.streams,
        };
        Ok(Bound { plan: if has_kinds { with_kinds_first(plan, updater.is_some()) } else { plan }, ..bound })
    }

    pub(crate) fn compile(&self, mut bound: Bound, as_text: bool) -> Result<Query> {
        let own = bound.plan.columns().iter().map(|column| column.ty).collect::<Vec<_>>();
        let types = bound.streams.then_some(Type::STRING).into_iter().chain(own).collect();
        if as_text && bound.target.is_none() {
            bound.plan = spelled(bound.plan);
        }
        let Bound { plan, parameters, target, streams, secrets } = self.optimize(bound, None)?;
        let compiled = sqlc_codegen::compile(plan, parameters, &self.settings, Purpose::default())?;
        Ok(Query::new(compiled, types, target, streams, secrets, self))
    }
}

fn refuse_shared_pipes(plan: &Plan) -> Result<()> {
    let mut readers = HashMap::new();
    for plan in operators(plan) {
        let Plan::Scan(Scan { name, source: Some(source), .. }) = plan else { continue };
        let Some(pipe) = source.uses_up() else { continue };
        if let Some(other) = readers.insert(pipe.clone(), name) {
            let how = if other == name {
                format!("reads '{name}' twice")
            } else {
                format!("has it for both '{name}' and '{other}'")
            };
            return Err(Error::sql(format!(
                "{pipe} can be read only once, but the statement {how}; save the rows to a file, and read that"
            )));
        }
    }
    Ok(())
}

fn open_to_stream(target: &mut Target, updater: Option<&str>) -> Result<()> {
    let name = &target.name;
    if target.overwrite {
        return Err(Error::sql(
            "a stream has no end at which INSERT OVERWRITE could replace the table; use INSERT INTO, or batch mode",
        ));
    }
    let Some(updater) = updater else { return Ok(()) };
    let refusal = || {
        Error::sql(format!(
            "the table '{name}' only takes new rows, but {updater} gives updates; group by a window, or use batch mode"
        ))
    };
    target.sink.for_changes().map(|sink| target.sink = sink).ok_or_else(refusal)
}

/// Moves the kinds from the end, or else adds them. As in any select list, a second `op` becomes `op0`.
fn with_kinds_first(plan: Plan, has_kinds: bool) -> Plan {
    let mut own = Expr::columns(&plan.columns());
    let kinds = own.pop_if(|_| has_kinds).unwrap_or_else(|| Expr::literal(RowKind::Insert.text(), Type::STRING));
    let (mut names, exprs): (Vec<_>, Vec<_>) =
        [("op".to_owned(), kinds)].into_iter().chain(own.into_iter().map(named)).unzip();
    sqlc_frontend::bind::make_names_distinct(&mut names);
    plan.project(names.into_iter().zip(exprs))
}

/// The plan with its columns as text. Bytes stay, since their cast isn't how they are shown.
fn spelled(plan: Plan) -> Plan {
    let columns = plan.columns().into_owned();
    if columns.len() > MOST_SPELLED_COLUMNS {
        return plan;
    }
    let texts = Expr::columns(&columns).into_iter().map(|expr| {
        if expr.ty.is_text() || expr.ty.holds(Type::is_binary) { expr } else { expr.coerced(Type::STRING) }
    });
    plan.project(columns.into_iter().map(|column| column.name).zip(texts))
}

/// A plan's operators, each before its inputs.
pub(crate) fn operators(plan: &Plan) -> impl Iterator<Item = &Plan> {
    let mut waiting = vec![plan];
    std::iter::from_fn(move || waiting.pop().inspect(|plan| waiting.extend(plan.inputs())))
}

/// The plan with what `replace` makes of each scan and `VALUES`, from left to right.
#[recursive]
pub(crate) fn map_leaves(plan: Plan, replace: &mut dyn FnMut(Plan) -> Plan) -> Plan {
    if plan.inputs().is_empty() { replace(plan) } else { plan.map_inputs(|input| map_leaves(input, replace)) }
}
