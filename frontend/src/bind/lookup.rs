//! `JOIN ... FOR SYSTEM_TIME AS OF`.

use std::sync::Arc;

use recursive::recursive;
use sqlc_runtime::lookup::{Asking, Lookup, LookupPolicy, Pace, Retries};
use sqlc_runtime::{Column, Error, Result, Type, did_you_mean};
use sqlparser::ast::{self, JoinConstraint, TableFactor};

use super::from::Named;
use super::query::{alias_columns, idents, with_names};
use super::scope::Scope;
use super::table::{hinted_options, stored_columns};
use super::{Binder, inside};
use crate::catalog::{CATALOG, Key, Relation};
use crate::expr::{CastMode, Needs};
use crate::plan::{JoinKind, LookupStep, Stream, StreamStep};
use crate::settings::apply_lookup_hint;
use crate::syntax::{Options, Path, lookup_hints, position};
use crate::{Expr, ExprKind, Plan};

/// What the lookup joins in a `FROM` use of its `SELECT`.
#[derive(Default)]
pub(super) struct Surroundings {
    /// Those of its `WHERE`, which can make keys of an inner join too.
    equalities: Vec<ast::Expr>,
    hints: Vec<Options>,
}

impl Surroundings {
    pub fn of(select: &ast::Select) -> Result<Self> {
        let (mut items, mut names) = (Vec::from_iter(&select.from), Vec::new());
        while let Some(item) = items.pop() {
            for factor in item.joins.iter().map(|join| &join.relation).chain([&item.relation]) {
                match factor {
                    TableFactor::NestedJoin { table_with_joins, .. } => items.push(table_with_joins),
                    TableFactor::Table { name, alias, version: Some(_), .. } => {
                        names.extend(idents(name).last().map(|own| own.value.clone()));
                        names.extend(alias.iter().map(|own| own.name.value.clone()));
                    }
                    _ => {}
                }
            }
        }
        if names.is_empty() {
            return Ok(Self::default());
        }
        let mut hints = Vec::new();
        select.optimizer_hints.iter().try_for_each(|hint| lookup_hints(&hint.text).map(|own| hints.extend(own)))?;
        for hint in &hints {
            // A hint that was dropped could turn a retry into a miss.
            apply_lookup_hint(&mut Pace::LOOKUP.clone(), hint)?;
            if !names.iter().any(|name| is_for(hint, name)) {
                let (table, near) = (&hint["table"], did_you_mean(&hint["table"], &names));
                return Err(Error::sql(format!(
                    "the LOOKUP hint names '{table}', which this SELECT doesn't look up{near}"
                )));
            }
        }
        let (mut open, mut equalities) = (Vec::from_iter(&select.selection), Vec::new());
        while let Some(next) = open.pop() {
            match next {
                ast::Expr::BinaryOp { left, op: ast::BinaryOperator::And, right } => open.extend([&**right, &**left]),
                ast::Expr::BinaryOp { op: ast::BinaryOperator::Eq, .. } => equalities.push(next.clone()),
                ast::Expr::Nested(inner) => open.push(inner),
                _ => {}
            }
        }
        Ok(Self { equalities, hints })
    }
}

/// Whether a hint's table, which may be qualified, has this name or alias.
fn is_for(hint: &Options, name: &str) -> bool {
    let table = hint["table"].replace('`', "");
    table.strip_suffix(name).is_some_and(|before| before.is_empty() || before.ends_with('.'))
}

/// A condition that gives one of the table's stored columns a value.
struct Equated {
    column: usize,
    value: Expr,
    /// The condition's position, unless it must still be tested.
    replaces: Option<usize>,
}

impl<'a> Binder<'a> {
    pub(super) fn join_lookup(
        &mut self,
        left: Named,
        kind: JoinKind,
        factor: &TableFactor,
        constraint: &JoinConstraint,
    ) -> Result<Named> {
        let TableFactor::Table {
            name,
            alias,
            args: None,
            version: Some(ast::TableVersion::ForSystemTimeAsOf(time)),
            ..
        } = factor
        else {
            return Err(Error::sql("write table FOR SYSTEM_TIME AS OF time"));
        };
        if !matches!(kind, JoinKind::Inner | JoinKind::Left) {
            return Err(Error::sql("FOR SYSTEM_TIME AS OF takes only an inner or a left join"));
        }
        let hinted = self.check_time(time, &left)?;
        let (key, relation) = self.catalog.relation(&Path::of(&idents(name)), self.context)?;
        let (stored, exprs) = match relation {
            Relation::Table { syntax, context } => {
                let exprs = self.expand(("table", key), context, |binder| binder.table_columns(syntax));
                (stored_columns(syntax), exprs.map_err(inside("table", &key.name))?)
            }
            Relation::View { .. } => {
                return Err(Error::sql(format!("FOR SYSTEM_TIME AS OF takes a table, but '{}' is a view", key.name)));
            }
            Relation::Registered { columns, .. } | Relation::Lookup { columns, .. } => {
                (columns.to_vec(), Expr::columns(columns).into_iter().map(crate::plan::named).collect())
            }
        };
        let mut columns: Vec<_> = exprs.iter().map(|(name, expr)| Column::new(name, expr.ty, expr.nullable)).collect();
        alias.iter().try_for_each(|alias| with_names(&mut columns, &alias_columns(alias)))?;
        let names = alias.as_ref().map_or_else(
            || vec![CATALOG.to_owned(), key.database.clone(), key.name.clone()],
            |own| vec![own.name.value.clone()],
        );
        let right = Scope::new(names.clone(), &columns);
        let (written, scope) = self.constraint(&left.scope, kind, &right, constraint)?;
        written.iter().try_for_each(|own| super::select::refuse(own, Needs::SUBQUERY, "the ON of a lookup join"))?;

        let (width, surroundings) = (left.scope.width(), self.surroundings.clone());
        let own: Vec<_> = exprs.iter().map(|(_, expr)| expr.renumbered(|index| index + width)).collect();
        let both = [Expr::columns(&left.plan.columns()), own].concat();
        let conditions: Vec<_> = written.iter().map(|condition| condition.over(&both)).collect();
        let mut equated: Vec<_> =
            conditions.iter().enumerate().filter_map(|(at, own)| equated_by(own, width, Some(at))).collect();
        for syntax in surroundings.equalities.iter().filter(|_| kind == JoinKind::Inner) {
            let bound = self.row_condition(syntax, &scope, "WHERE").ok().filter(|own| own.properties.is_repeatable());
            equated.extend(bound.and_then(|own| equated_by(&own.over(&both), width, None)));
        }
        equated.sort_by_key(|own| own.column);
        equated.dedup_by_key(|own| own.column);

        let offered: Vec<_> = equated.iter().map(|own| own.column).collect();
        let Some((lookup, policy)) = self.lookup(key, relation, &hinted, &offered)? else {
            let table = self
                .loaded_once(key, relation, &hinted)?
                .project(columns.into_iter().map(|own| own.name).zip(exprs.into_iter().map(|(_, own)| own)));
            return Ok(Named { plan: left.plan.join(kind, table, written), scope });
        };
        let keys = lookup.key_columns().into_iter().map(|column| {
            equated.iter().find(|own| own.column == column).ok_or_else(|| needs_equality(key, stored.get(column)))
        });
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let mut pace = Pace {
            on_failure: Retries { count: policy.max_retries, ..Pace::LOOKUP.on_failure },
            ..self.settings.async_lookup
        };
        let mut hints = names
            .last()
            .into_iter()
            .chain([&key.name])
            .flat_map(|name| surroundings.hints.iter().find(|hint| is_for(hint, name)));
        hints.next().map_or(Ok(()), |hint| apply_lookup_hint(&mut pace, hint))?;
        let asking = Asking {
            name: key.name.as_str().into(),
            lookup,
            keys: keys.iter().map(|own| Column { nullable: false, ..stored[own.column].clone() }).collect(),
            columns: stored,
            repeats_key: matches!(relation, Relation::Lookup { .. }),
            pace,
            cache: policy.cache,
        };
        let residual =
            conditions.into_iter().enumerate().filter(|(at, _)| !keys.iter().any(|own| own.replaces == Some(*at)));
        let (residual, keys) =
            (residual.map(|(_, own)| own).collect(), keys.iter().map(|own| own.value.clone()).collect());
        let plan = looked_up(left.plan, asking, keys, residual, kind == JoinKind::Left);

        let all = Expr::columns(&plan.columns());
        let is_matched = all.last().expect("it tells whether a row has a match");
        let value = |expr: &Expr| match expr.over(&all) {
            own if expr.as_column().is_some() || kind == JoinKind::Inner => Ok(own),
            own => Expr::case(vec![(is_matched.clone(), own)], Expr::null(expr.ty)),
        };
        let names = plan.columns()[..width].iter().chain(&columns).map(|own| own.name.clone()).collect::<Vec<_>>();
        let values = both.iter().map(value).collect::<Result<Vec<_>>>()?;
        Ok(Named { plan: plan.project(names.into_iter().zip(values)), scope })
    }

    /// Gives the options of a hint after the table's name, which reaches the parser as `(OPTIONS(...)) || time`.
    fn check_time(&mut self, syntax: &ast::Expr, left: &Named) -> Result<Options> {
        let (hinted, time) = match syntax {
            ast::Expr::BinaryOp { left: hint, op: ast::BinaryOperator::StringConcat, right }
                if let ast::Expr::Nested(hint) = &**hint =>
            {
                (hinted_options(&[hint])?, &**right)
            }
            time => (Options::new(), time),
        };
        if !is_processing_time(&left.plan, &self.expr(time, &left.scope)?) {
            let feature = format!(
                "joins on event time; FOR SYSTEM_TIME AS OF takes a column that is PROCTIME(), which {time} isn't"
            );
            return Err(Error::unsupported(feature).at(position(time)));
        }
        Ok(hinted)
    }

    /// None for a table that is read once instead.
    fn lookup(
        &self,
        key: &Key,
        relation: &Relation,
        hinted: &Options,
        offered: &[usize],
    ) -> Result<Option<(Arc<dyn Lookup>, LookupPolicy)>> {
        let found = match relation {
            Relation::Lookup { function, options, .. } => {
                let options = options.clone().into_iter().chain(hinted.clone()).collect();
                Some((function.lookup.clone(), super::asking::policy_of(&key.name, options)?))
            }
            Relation::Table { syntax, .. } if syntax.options.get("connector").is_none_or(|own| own != "input") => {
                let (connector, spec, policy) = self.connect(key, syntax, hinted)?;
                let lookup = (!policy.loads_all).then(|| connector.lookup(&spec, offered)).transpose()?.flatten();
                lookup.map(|lookup| (lookup.clone(), lookup.policy().unwrap_or(policy)))
            }
            _ => None,
        };
        match found {
            Some((lookup, _)) if lookup.key_columns().is_empty() => Err(needs_equality(key, None)),
            other => Ok(other),
        }
    }

    /// Its stored columns.
    fn loaded_once(&mut self, key: &Key, relation: &'a Relation, hinted: &Options) -> Result<Plan> {
        let mut plan = if let Relation::Table { syntax, .. } = relation {
            self.scan(key, syntax, hinted)
        } else {
            self.relation(key, relation, None)
        }?;
        match &mut plan {
            Plan::Scan(scan) if scan.source.as_ref().is_some_and(|source| !source.is_live()) => scan.is_static = true,
            _ => {
                return Err(Error::sql(format!(
                    "the rows of '{}' come as time passes, so none can be looked up",
                    key.name
                )));
            }
        }
        Ok(plan)
    }
}

fn needs_equality(table: &Key, column: Option<&Column>) -> Error {
    let column = column.map_or_else(|| "one of its columns".to_owned(), |own| format!("its column '{}'", own.name));
    Error::sql(format!(
        "a lookup in '{}' needs a condition that makes {column} equal to a value of the row",
        table.name
    ))
}

/// The input's columns, then the table's, and whether there was a match. The conditions are over the first two.
fn looked_up(input: Plan, asking: Asking, keys: Vec<Expr>, conditions: Vec<Expr>, pads: bool) -> Plan {
    let (own, mut read) = (Expr::columns(&input.columns()), Vec::new());
    let (tested, above) = if pads { (conditions, Vec::new()) } else { (Vec::new(), conditions) };
    tested.iter().for_each(|condition| {
        condition.visit_columns(|index| read.extend((index < own.len() && !read.contains(&index)).then_some(index)))
    });
    let moved =
        |index: usize| read.iter().position(|&own| own == index).unwrap_or_else(|| index - own.len() + read.len());
    let conditions = tested.iter().map(|condition| condition.renumbered(moved)).collect();
    let found = asking.columns.iter().map(|column| Column { nullable: column.nullable || pads, ..column.clone() });
    let added: Vec<_> = found.chain([Column::new("$matched", Type::Boolean, false)]).collect();
    let step = StreamStep::Lookup(LookupStep {
        selected: (0..added.len()).collect(),
        asking: Arc::new(asking),
        conditions,
        pads,
        call: None,
    });
    let exprs = read.iter().map(|&index| own[index].clone()).collect();
    Stream { keys, exprs, ..Stream::new(step) }.after(input, own.len(), added).filter(above)
}

fn equated_by(condition: &Expr, width: usize, position: Option<usize>) -> Option<Equated> {
    let ([a, b], Some("=")) = (&condition.args[..], condition.builtin_name()) else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(own, value)| {
        let stored = if matches!(own.kind, ExprKind::Cast(CastMode::Implicit)) { &own.args[0] } else { own };
        let column = stored
            .as_column()?
            .checked_sub(width)
            .filter(|_| value.reads_only(&(0..width)) && value.needs == Needs::NOTHING)?;
        if stored.ty == value.ty
            || stored.ty.is_text() && value.ty.is_text()
            || stored.ty.is_binary() && value.ty.is_binary()
        {
            // As in Flink, a constant is tested all the same, since a source may ignore that part of its key.
            let replaces = position.filter(|_| value.reads_columns());
            return Some(Equated { column, value: value.clone(), replaces });
        }
        // Only the value as the column's type can be equal, and the condition tells whether it is.
        let is_alike = [Type::is_exact, Type::is_timestamp].iter().any(|is| is(stored.ty) && is(value.ty))
            || own == stored && stored.ty.is_float();
        let value = value
            .clone()
            .cast(stored.ty, CastMode::Try)
            .ok()
            .filter(|_| is_alike && value.properties.is_repeatable())?;
        Some(Equated { column, value, replaces: None })
    })
}

#[recursive]
fn is_processing_time(plan: &Plan, expr: &Expr) -> bool {
    let Some(index) = expr.as_column() else { return expr.builtin_name() == Some("PROCTIME") };
    let of = |input: &Plan, at: usize| {
        input.columns().get(at).is_some_and(|own| is_processing_time(input, &Expr::column(at, own)))
    };
    match plan {
        Plan::Scan(_) | Plan::Values { .. } => false,
        Plan::Project { input, exprs, .. } | Plan::Aggregate { input, keys: exprs, .. } => {
            exprs.get(index).is_some_and(|own| is_processing_time(input, own))
        }
        Plan::Join(join) => join
            .sides()
            .iter()
            .zip(&*join.inputs)
            .any(|(side, input)| side.contains(&index) && of(input, index - side.start)),
        other => other.inputs().iter().all(|input| of(input, index)),
    }
}
