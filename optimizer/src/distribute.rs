//! Cuts a finished batch plan into stages, for a cluster that holds the pushed tables in partitions.
//!
//! Each operator joins the stage of its input if every partition has all the rows that it needs. If not, that stage ends,
//! and its rows are brought together: by the operator's keys, or else all in one place. What reads no pushed table is
//! computed once, so it needn't be deterministic, and its files needn't be on every machine.
//!
//! If rows keep their order as they move, an operator sees each key's rows in the order of its input. Only what has been
//! split by key comes out in another order than from one machine.

use std::sync::Arc;

use recursive::recursive;
use sqlc_frontend::plan::{Join, JoinKind, Scan, StreamStep, named};
use sqlc_frontend::{Expr, ExprKind, Plan};
use sqlc_runtime::execution::Limit;
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Type};

/// A part of a plan that runs without moving rows.
pub struct Cut {
    /// It scans each input as a pushed table.
    pub plan: Plan,
    /// Where it runs.
    pub placement: Placement,
    /// What it reads.
    pub inputs: Vec<Input>,
    /// The columns whose values decide where each of its rows goes, if the next stage is [`Placement::ByKey`].
    pub keys: Vec<usize>,
    /// How many of its first columns the next stage takes.
    pub width: usize,
}

/// Where a stage runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Once, where the query was given. It reads no partitioned table.
    Local,
    /// On each partition of its input, as it is.
    AsGiven,
    /// On partitions that each have all the rows of some keys, which are named.
    ByKey(String),
    /// On one partition with all the rows, even if there are none, for this reason.
    Together(String),
}

/// Rows that a stage reads.
#[derive(Clone, Debug)]
pub struct Input {
    /// What they are pushed as.
    pub name: Arc<str>,
    /// Their columns.
    pub columns: Vec<Column>,
    /// The earlier stages that give them, in order. With none, they are those of the table of that name.
    pub stages: Vec<usize>,
    /// Whether every partition gets them all.
    pub is_broadcast: bool,
}

/// The stages, each after those that it reads. The last gives the result. The state of the functions named in `stateless`
/// is taken not to affect their results.
pub fn distribute(plan: Plan, stateless: &[String]) -> Vec<Cut> {
    let mut cutter = Cutter { cuts: Vec::new(), stateless };
    let Open { plan, placement, inputs, .. } = cutter.place(plan);
    let width = plan.width();
    cutter.cuts.push(Cut { plan, placement, inputs, keys: Vec::new(), width });
    cutter.cuts
}

struct Cutter<'a> {
    cuts: Vec<Cut>,
    stateless: &'a [String],
}

/// A stage that may take more operators.
struct Open {
    plan: Plan,
    placement: Placement,
    inputs: Vec<Input>,
    /// Whether a task that is run again may give other rows. If those were split by key, some could be lost or doubled.
    varies: bool,
}

/// Which rows an operator must see together.
enum Need {
    Nothing,
    Keys(Vec<Expr>),
    All(String),
}

impl Open {
    fn is_split(&self) -> bool {
        matches!(self.placement, Placement::AsGiven | Placement::ByKey(_))
    }

    fn is_small(&self) -> bool {
        self.placement == Placement::Local || has_one_row(&self.plan)
    }
}

impl Cutter<'_> {
    #[recursive]
    fn place(&mut self, plan: Plan) -> Open {
        let (state, varies) = (self.state_in(&plan), !is_deterministic(&plan));
        let mut below = Vec::new();
        let plan = plan.map_inputs(|input| {
            let placeholder = Plan::Values { rows: Vec::new(), columns: input.columns().into_owned() };
            below.push(self.place(input));
            placeholder
        });
        let below = match &plan {
            Plan::Scan(scan) if scan.source.is_none() => return table(scan),
            _ if below.iter().all(|own| own.placement == Placement::Local) => below,
            Plan::Union { columns, .. } => return self.union(below, columns),
            Plan::Join(join) => self.for_join(join, below, state),
            _ => self.for_one(&plan, below.remove(0), state),
        };
        let placement = below.iter().map(|own| &own.placement).find(|own| **own != Placement::Local).cloned();
        let varies = placement.is_some() && (varies || below.iter().any(|own| own.varies));
        let (plans, inputs): (Vec<_>, Vec<_>) = below.into_iter().map(|own| (own.plan, own.inputs)).unzip();
        let mut plans = plans.into_iter();
        let plan = plan.map_inputs(|_| plans.next().expect("each input has been placed"));
        Open { plan, placement: placement.unwrap_or(Placement::Local), inputs: inputs.concat(), varies }
    }

    fn for_one(&mut self, plan: &Plan, mut rows: Open, state: Option<Need>) -> Vec<Open> {
        if rows.is_split() && state.is_none() {
            rows.plan = first_rows(plan, rows.plan);
        }
        vec![match state.unwrap_or_else(|| need_of(plan)) {
            Need::Nothing => rows,
            Need::Keys(keys) if rows.is_split() && can_split(&rows, &keys) => self.by_key(rows, &keys, &keys),
            Need::Keys(_) => self.together(rows, VARIES),
            Need::All(reason) => self.together(rows, &reason),
        }]
    }

    fn for_join(&mut self, join: &Join, mut sides: Vec<Open>, state: Option<Need>) -> Vec<Open> {
        // A side can be copied if no row of it comes out by itself.
        let [keeps_left, keeps_right] = join.kind.keeps_unmatched();
        let may_copy = [!keeps_left && join.kind != JoinKind::Semi, !keeps_right];
        let is_copied = |side: &usize| sides[*side].is_small() && may_copy[*side] && sides[1 - side].is_split();
        if let Some(side) = [1, 0].into_iter().find(is_copied).filter(|_| state.is_none()) {
            let small = sides.remove(side);
            sides.insert(side, self.broadcast(small));
            return sides;
        }
        let keys = [0, 1].map(|side| join.keys.iter().map(|key| key.sides[side].clone()).collect::<Vec<_>>());
        let reason = match state {
            Some(Need::All(reason)) => reason,
            _ if join.keys.is_empty() => "a join has no equal keys".into(),
            _ if !sides.iter().zip(&keys).all(|(side, keys)| can_split(side, keys)) => VARIES.into(),
            _ if !sides.iter().any(Open::is_split) => "a join's sides are in one place".into(),
            _ => return sides.into_iter().zip(&keys).map(|(side, own)| self.by_key(side, own, &keys[0])).collect(),
        };
        sides.into_iter().map(|side| self.together(side, &reason)).collect()
    }

    fn union(&mut self, branches: Vec<Open>, columns: &[Column]) -> Open {
        let varies = branches.iter().any(|branch| branch.varies);
        let stages = branches.into_iter().map(|branch| self.close(branch, &[])).collect();
        Open { varies, ..reading(stages, columns.to_vec(), Placement::AsGiven, false) }
    }

    fn by_key(&mut self, rows: Open, keys: &[Expr], shown: &[Expr]) -> Open {
        let shown: Vec<_> = shown.iter().map(Expr::to_string).collect();
        self.moved(rows, keys, Placement::ByKey(shown.join(", ")), false)
    }

    fn together(&mut self, rows: Open, reason: &str) -> Open {
        match rows.placement {
            Placement::Together(_) => rows,
            Placement::Local => self.broadcast(rows),
            _ => self.moved(rows, &[], Placement::Together(reason.into()), false),
        }
    }

    fn broadcast(&mut self, rows: Open) -> Open {
        self.moved(Open { varies: false, ..rows }, &[], Placement::Local, true)
    }

    fn moved(&mut self, rows: Open, keys: &[Expr], placement: Placement, is_broadcast: bool) -> Open {
        let (columns, varies) = (rows.plan.columns().into_owned(), rows.varies);
        Open { varies, ..reading(vec![self.close(rows, keys)], columns, placement, is_broadcast) }
    }

    /// Ends a stage, and gives its number.
    fn close(&mut self, Open { plan, placement, inputs, .. }: Open, keys: &[Expr]) -> usize {
        let own = Expr::columns(&plan.columns());
        let filler = own.is_empty().then(|| Expr::literal(true, Type::Boolean));
        let (width, mut exprs) = (own.len().max(1), [own, Vec::from_iter(filler)].concat());
        let mut place = |key: &Expr| {
            key.as_column().unwrap_or_else(|| {
                exprs.push(key.clone());
                exprs.len() - 1
            })
        };
        let keys = keys.iter().map(&mut place).collect();
        let plan = if exprs.len() > plan.width() { plan.project(exprs.into_iter().map(named)) } else { plan };
        self.cuts.push(Cut { plan, placement, inputs, keys, width });
        self.cuts.len() - 1
    }

    /// The need of an operator that calls a function whose results depend on the rows before.
    ///
    /// Nothing is known of a batch function's state, so one that says that it is deterministic is taken at its word.
    fn state_in(&self, plan: &Plan) -> Option<Need> {
        let mut found = None;
        let mut check = |name: &str, kind: &ExprKind| {
            let doer = kind.aggregator().and_then(|own| own.kind(Action::Accumulate)).unwrap_or(kind);
            let properties = kind.own_properties();
            let is_trusted = properties.deterministic && doer.batch_site().is_some()
                || self.stateless.iter().any(|own| own.eq_ignore_ascii_case(name));
            if properties.stateful && !is_trusted {
                found.get_or_insert_with(|| Need::All(format!("{name} keeps state between rows")));
            }
        };
        plan.visit_own_exprs(&mut |expr| {
            visit_calls(expr, &mut |call| {
                check(call.kind.user_function().map(|name| &**name).or(call.builtin_name()).unwrap_or(""), &call.kind)
            })
        });
        found
    }
}

const VARIES: &str = "rows that aren't deterministic could be lost if a task that splits them ran again";

#[recursive]
fn visit_calls(expr: &Expr, visit: &mut dyn FnMut(&Expr)) {
    if expr.properties.stateful {
        visit(expr);
        let body = if let ExprKind::Inlined { body, .. } = &expr.kind { Some(body) } else { None };
        expr.args.iter().chain(body).for_each(|part| visit_calls(part, visit));
    }
}

fn is_deterministic(plan: &Plan) -> bool {
    let mut holds = true;
    plan.visit_own_exprs(&mut |expr| holds &= expr.properties.deterministic);
    holds
}

fn can_split(rows: &Open, keys: &[Expr]) -> bool {
    !rows.varies && keys.iter().all(|key| key.properties.deterministic)
}

fn need_of(plan: &Plan) -> Need {
    let by =
        |keys: &[Expr], whole: &str| if keys.is_empty() { Need::All(whole.into()) } else { Need::Keys(keys.to_vec()) };
    match plan {
        Plan::Filter { .. } | Plan::Project { .. } | Plan::Lateral { .. } => Need::Nothing,
        Plan::Aggregate { keys, .. } => by(keys, "an aggregation has no keys"),
        Plan::Window { calls, .. } => {
            let ExprKind::Over(over) = &calls[0].kind else { unreachable!("it is a call with OVER") };
            by(over.parts(&calls[0].args).partition, "OVER has no PARTITION BY")
        }
        Plan::Stream { stream, .. } => match stream.step {
            StreamStep::Lookup(_) => Need::Nothing,
            _ => by(&stream.keys, "a time window has no keys"),
        },
        Plan::Sort { .. } => Need::All("ORDER BY needs all rows".into()),
        Plan::Limit { .. } => Need::All("LIMIT counts all rows".into()),
        Plan::Scan(_) | Plan::Values { .. } | Plan::Union { .. } | Plan::Join(_) => unreachable!("it has one input"),
    }
}

/// Of one partition's rows, those that can pass a limit.
fn first_rows(operator: &Plan, rows: Plan) -> Plan {
    let (input, fetch) = match operator {
        Plan::Limit { limit, .. } => (rows, limit.fetch.saturating_add(limit.offset)),
        Plan::Sort { keys, fetch: Some(fetch), .. } if is_deterministic(operator) => {
            (Plan::Sort { input: Box::new(rows), keys: keys.clone(), fetch: Some(*fetch) }, *fetch)
        }
        _ => return rows,
    };
    Plan::Limit { input: Box::new(input), limit: Limit { offset: 0, fetch } }
}

fn has_one_row(mut plan: &Plan) -> bool {
    while let Plan::Project { input, .. } | Plan::Filter { input, .. } = plan {
        plan = input;
    }
    // A table aggregate may give more.
    matches!(plan, Plan::Aggregate { keys, calls, .. }
        if keys.is_empty() && calls.iter().all(|call| call.kind.aggregator().is_some_and(|own| own.generator().is_none())))
}

/// A pushed table, of which only the columns that are read are asked for.
fn table(scan: &Scan) -> Open {
    let columns: Vec<_> = scan.selected.iter().map(|&index| scan.declared[index].clone()).collect();
    let plan = Plan::scan(&scan.name, columns[..].into(), None);
    let input = Input { name: scan.name.clone(), columns, stages: Vec::new(), is_broadcast: false };
    Open { plan, placement: Placement::AsGiven, inputs: vec![input], varies: false }
}

fn reading(stages: Vec<usize>, mut columns: Vec<Column>, placement: Placement, is_broadcast: bool) -> Open {
    let (name, width) = (Arc::<str>::from(format!("$stage {}", stages[0] + 1)), columns.len());
    columns.extend((width == 0).then(|| Column::new("$filler", Type::Boolean, false)));
    let Plan::Scan(scan) = Plan::scan(&name, columns[..].into(), None) else { unreachable!("it is a scan") };
    let plan = Plan::Scan(Scan { selected: (0..width).collect(), ..scan });
    Open { plan, placement, inputs: vec![Input { name, columns, stages, is_broadcast }], varies: false }
}
