//! A query or an `INSERT` on sqlc: its rows, and what its plan says about comparing them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use sqlc_frontend::bind::{Bound, Target};
use sqlc_frontend::plan::{Scan, StreamStep, named};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::execution::Limit;
use sqlc_runtime::layout::value_at;

use super::cells::{Rows, encode};
use super::flink::Answer;
use crate::prepare::operators;
use crate::{Column, Query, Result, Session, Statement, Value};

/// Calls whose results depend on an order that SQL may leave open.
const ORDER_BOUND: [&str; 9] =
    ["ARRAY_AGG", "FIRST_VALUE", "JSON_ARRAYAGG", "LAG", "LAST_VALUE", "LEAD", "LISTAGG", "NTILE", "ROW_NUMBER"];

/// A compiled statement that writes nothing.
pub struct Subject<'a> {
    session: &'a Session,
    bound: Bound,
    query: Query,
    preparing: Duration,
    /// Where an `INSERT` would write.
    pub target: Option<Target>,
}

pub struct Ran {
    /// None if the rows don't fit.
    pub answer: Option<Answer>,
    /// Their counts, by table.
    pub late_rows: BTreeMap<String, u64>,
}

/// The rows among which a query's `ORDER BY` and `LIMIT` choose, in order.
pub struct Candidates {
    /// The query's columns, and then the keys of its order.
    pub rows: Rows,
    pub offset: usize,
}

/// The most bytes of one result. Both engines' are held, and so is what compares them.
pub fn room(session: &Session) -> usize {
    session.settings.run.memory_limit / 4
}

impl<'a> Subject<'a> {
    pub fn prepare(session: &'a Session, statement: &Statement<'_>) -> Result<Self> {
        let start = Instant::now();
        let prepared = session.until_accepted(|session| {
            let mut bound = session.bind(&statement.syntax)?;
            if bound.streams && bound.target.is_some() {
                // The table may refuse updates.
                session.optimize(bound.clone(), None)?;
            }
            Ok((bound.target.take(), session.compile(bound.clone(), false)?, bound))
        });
        let (target, query, bound) = prepared.map_err(|error| statement.placed(error))?;
        Ok(Self { session, bound, query, preparing: start.elapsed(), target })
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn run(&self) -> Result<Ran> {
        let describe = |column: &Column| (column.name.clone(), column.ty.to_string());
        let mut ran = gather(&self.query, room(self.session))?;
        if let Some(answer) = &mut ran.answer {
            answer.columns = self.bound.plan.columns().iter().map(describe).collect();
            answer.time += self.preparing;
        }
        Ok(ran)
    }

    /// Whether a `LIMIT` is the last to choose its rows.
    pub fn is_limited(&self) -> bool {
        let mut plan = &self.bound.plan;
        while let Plan::Project { input, .. } = plan {
            plan = input;
        }
        matches!(plan, Plan::Limit { .. })
    }

    /// Runs it without that `LIMIT`. None if the rows don't fit.
    pub fn candidates(&self) -> Result<Option<Candidates>> {
        let (plan, _, limit) = unlimited(self.bound.plan.clone());
        let query = self.session.compile(Bound { plan, ..self.bound.clone() }, false)?;
        let offset = usize::try_from(limit.offset).unwrap_or(usize::MAX);
        Ok(gather(&query, room(self.session))?.answer.map(|answer| Candidates { rows: answer.rows, offset }))
    }

    pub fn scans(&self) -> impl Iterator<Item = &Scan> {
        operators(&self.bound.plan).filter_map(|plan| if let Plan::Scan(scan) = plan { Some(scan) } else { None })
    }

    /// Why it can't be run on both engines.
    pub fn obstacle(&self) -> Option<String> {
        let of_table = self.scans().find_map(|Scan { name, source, .. }| match source {
            None => Some(format!("the rows of '{name}' are pushed by a program")),
            Some(source) if source.is_endless() => Some(format!("'{name}' has no end; give it 'number-of-rows'")),
            Some(source) => source.uses_up().map(|pipe| {
                format!(
                    "'{name}' reads {pipe}, whose rows only one engine could get; save them to a file, and read that"
                )
            }),
        });
        let mut in_sql = None;
        visit_nodes(&self.bound.plan, |expr| {
            if let ExprKind::Inlined { name, .. } = &expr.kind {
                in_sql = Some(format!("it calls {name}, and Flink has no functions with SQL bodies"));
            }
        });
        of_table.or(in_sql)
    }

    /// The functions that may give something else on each run.
    pub fn fickle_calls(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        // The calls of columns that nothing uses don't count.
        let Ok(Bound { plan, .. }) = self.session.optimize(self.bound.clone(), None) else { return names };
        visit_nodes(&plan, |expr| {
            let own = expr.kind.own_properties();
            let name = match expr.builtin_name() {
                Some(name) => Some(name).filter(|name| !own.foldable && !name.starts_with('$')),
                None if own.deterministic || expr.kind.aggregator().is_some() => None,
                None => expr.kind.user_function().map(|name| &**name),
            };
            names.extend(name.map(str::to_owned));
        });
        let is_clock =
            |plan: &Plan| matches!(plan, Plan::Stream { stream, .. } if matches!(stream.step, StreamStep::Clock));
        names.extend(operators(&plan).any(is_clock).then(|| "PROCTIME".to_owned()));
        names
    }

    /// The calls and the clauses whose results depend on the order of their rows.
    pub fn order_bound(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        visit_nodes(&self.bound.plan, |expr| {
            let name = match &expr.kind {
                ExprKind::Over(over) => Some(over.name()),
                other => other.aggregator().map(|aggregator| &*aggregator.name),
            };
            names.extend(name.filter(|name| ORDER_BOUND.contains(name)).map(str::to_owned));
        });
        let limits = operators(&self.bound.plan).filter(|plan| matches!(plan, Plan::Limit { .. })).count();
        names.extend((limits > usize::from(self.is_limited())).then(|| "LIMIT".to_owned()));
        names
    }
}

/// The batches are encoded only once the clock has stopped.
fn gather(query: &Query, room: usize) -> Result<Ran> {
    let (start, mut batches, mut bytes) = (Instant::now(), Vec::new(), 0);
    let run = query.start_unaided()?;
    let late = run.late_rows();
    let outcome = run.finish(|batch| {
        bytes += batch.columns().iter().flat_map(|array| array.to_data().get_slice_memory_size()).sum::<usize>();
        batches.push(batch);
        if bytes > room { Err(crate::Error::data("the rows don't fit")) } else { Ok(()) }
    });
    let (time, late_rows) = (start.elapsed(), late.counts());
    if bytes > room {
        return Ok(Ran { answer: None, late_rows });
    }
    outcome?;
    let (mut rows, mut cells) = (Rows::default(), Vec::new());
    for batch in batches {
        for row in 0..batch.num_rows() {
            let mut values =
                batch.columns().iter().zip(query.columns()).map(|(array, own)| value_at(array, own.ty, row));
            let kind = query.is_streaming().then(|| values.next()).flatten();
            cells.clear();
            values.for_each(|value| encode(&mut cells, &value));
            rows.push(&cells, if matches!(kind, Some(Value::String(kind)) if kind.starts_with('-')) { -1 } else { 1 });
        }
        if rows.held_bytes() > room {
            return Ok(Ran { answer: None, late_rows });
        }
    }
    Ok(Ran { answer: Some(Answer { columns: Vec::new(), rows, time }), late_rows })
}

/// The plan without its last `LIMIT`, and with the keys of its sort as more columns. Also their number, and the limit.
#[recursive::recursive]
fn unlimited(plan: Plan) -> (Plan, usize, Limit) {
    let (plan, limit) = match plan {
        Plan::Project { input, exprs, columns } => {
            let (input, keys, limit) = unlimited(*input);
            let below = Expr::columns(&input.columns());
            let own = columns.into_iter().map(|column| column.name).zip(exprs);
            return (input.project(own.chain(below[below.len() - keys..].iter().cloned().map(named))), keys, limit);
        }
        Plan::Limit { input, limit } => (*input, limit),
        other => (other, Limit::NONE),
    };
    let Plan::Sort { input, keys, .. } = plan else { return (plan, 0, limit) };
    let (added, count) = (Vec::from_iter(keys.iter().map(|(key, _)| named(key.clone()))), keys.len());
    (Plan::Sort { input, keys, fetch: None }.extend(added), count, limit)
}

fn visit_nodes(plan: &Plan, mut visit: impl FnMut(&Expr)) {
    plan.visit_exprs(&mut |expr| expr.visit(&mut |node| visit(node)));
}
