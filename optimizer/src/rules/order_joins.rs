//! Rebuilds each run of inner joins, always joining next the two parts that seem to give the fewest rows. Parts with
//! no equality between them are joined only when no others are left.
//!
//! An equality, or a condition that can't fail, goes to the first join that has its columns. The others are tested
//! afterwards in their order, and so on no combination of rows that they weren't tested on before. Streams are joined as
//! they are written, and a comparison of their times goes to its join too.

use std::collections::BTreeSet;

use recursive::recursive;
use rustc_hash::FxHashMap;
use sqlc_frontend::plan::{Join, JoinKind};
use sqlc_frontend::{Expr, Plan};
use sqlc_runtime::Column;

use crate::conjuncts::factored;
use crate::{Context, estimate, streaming};

/// Past this many tables, a run keeps the order in which it is written, as far as equalities allow.
const MAX_ORDERED: usize = 64;

#[recursive]
pub(crate) fn apply(plan: Plan, context: &mut Context<'_>) -> Plan {
    if !starts_run(&plan) {
        return plan.map_inputs(|input| apply(input, context));
    }
    let (mut run, columns) = (Run::default(), plan.columns().into_owned());
    let (plan, last) = match plan {
        Plan::Filter { input, conjuncts } => (*input, conjuncts),
        Plan::Join(mut join) => {
            let conditions = std::mem::take(&mut join.conditions);
            (Plan::Join(join), conditions)
        }
        other => (other, Vec::new()),
    };
    let outputs = run.add(plan, context);
    run.conditions.extend(last.iter().map(|conjunct| conjunct.over(&outputs)));
    run.rebuild(outputs, columns, context)
}

fn starts_run(plan: &Plan) -> bool {
    match plan {
        Plan::Filter { input, .. } => is_within_run(input),
        Plan::Join(join) => join.kind == JoinKind::Inner && join.keys.is_empty(),
        _ => false,
    }
}

/// Whether it is an inner join, perhaps under filters and choices of columns, that nothing would notice moving.
fn is_within_run(mut plan: &Plan) -> bool {
    let is_repeatable = |exprs: &[Expr]| exprs.iter().all(|expr| expr.properties.is_repeatable());
    loop {
        plan = match plan {
            Plan::Filter { input, conjuncts } if is_repeatable(conjuncts) => input,
            Plan::Project { input, exprs, .. } if exprs.iter().all(|expr| expr.as_column().is_some()) => input,
            Plan::Join(join) => return starts_run(plan) && is_repeatable(&join.conditions),
            _ => return false,
        };
    }
}

/// The tables of a run, and its conditions over the columns of all of them.
#[derive(Default)]
struct Run {
    parts: Vec<Part>,
    conditions: Vec<Expr>,
    /// The table that each column is of.
    owners: Vec<usize>,
}

/// Some tables, joined.
struct Part {
    plan: Plan,
    tables: BTreeSet<usize>,
    /// The run's columns that it has, in its own order.
    columns: Vec<usize>,
    rows: f64,
}

/// A condition that waits for a join.
struct Waiting {
    condition: Expr,
    tables: BTreeSet<usize>,
    /// For an equality, the tables of each side, and how many values they seem to have.
    equates: Option<([BTreeSet<usize>; 2], f64)>,
}

impl Run {
    /// Gives the plan's columns as the run's.
    #[recursive]
    fn add(&mut self, plan: Plan, context: &mut Context<'_>) -> Vec<Expr> {
        let is_within = is_within_run(&plan);
        let (outputs, conditions) = match plan {
            Plan::Filter { input, conjuncts } if is_within => (self.add(*input, context), conjuncts),
            Plan::Project { input, exprs, .. } if is_within => {
                let below = self.add(*input, context);
                return exprs.iter().map(|expr| expr.over(&below)).collect();
            }
            Plan::Join(Join { inputs, conditions, .. }) if is_within => {
                (inputs.map(|input| self.add(input, context)).concat(), conditions)
            }
            table => {
                let (plan, start) = (apply(table, context), self.owners.len());
                let outputs: Vec<_> =
                    (start..).zip(&*plan.columns()).map(|(index, column)| Expr::column(index, column)).collect();
                self.owners.resize(start + outputs.len(), self.parts.len());
                let (tables, rows) = ([self.parts.len()].into(), estimate::rows(&plan));
                self.parts.push(Part { plan, tables, columns: (start..self.owners.len()).collect(), rows });
                return outputs;
            }
        };
        self.conditions.extend(conditions.iter().map(|condition| condition.over(&outputs)));
        outputs
    }

    fn rebuild(mut self, outputs: Vec<Expr>, columns: Vec<Column>, context: &mut Context<'_>) -> Plan {
        let (conditions, mut is_blocked) = (factored(std::mem::take(&mut self.conditions), context), false);
        let (values, mut waiting, mut last) = (self.values_by_column(&conditions), Vec::new(), Vec::new());
        for condition in conditions {
            let own = self.waiting(condition, &values);
            is_blocked |= !own.condition.properties.is_repeatable();
            match own.equates {
                Some(_) if own.condition.properties.is_repeatable() => waiting.push(own),
                _ if !is_blocked && context.may_move(&own.condition) => waiting.push(own),
                _ if context.streams && streaming::compares_times(&own.condition) => waiting.push(own),
                _ => last.push(own.condition),
            }
        }
        let (by_size, mut is_reordered) =
            (context.optional_rules && !context.streams && self.parts.len() <= MAX_ORDERED, false);
        while self.parts.len() > 1 {
            let pairs = (0..if by_size { self.parts.len() } else { 1 })
                .flat_map(|a| (a + 1..self.parts.len()).map(move |b| (a, b)));
            let mut costs = pairs.map(|(a, b)| (cost(&self.parts[a], &self.parts[b], &waiting), a, b));
            let best = if by_size {
                costs.min_by_key(|((is_product, rows), ..)| (*is_product, rows.to_bits()))
            } else {
                costs.clone().find(|((is_product, _), ..)| !is_product).or_else(|| costs.next())
            };
            let ((_, rows), a, b) = best.expect("there are two parts");
            is_reordered |= (a, b) != (0, 1);
            let (right, left) = (self.parts.remove(b), self.parts.remove(a));
            self.parts.insert(a, left.join(right, rows, &mut waiting));
        }
        if is_reordered {
            context.note(|| {
                "tables are joined in another order than they are written, so that fewer rows are joined".into()
            });
        }
        let all = self.parts.remove(0);
        let (last, exprs) = (all.restated(&last), all.restated(&outputs));
        let is_in_order = exprs.iter().map(Expr::as_column).eq((0..all.columns.len()).map(Some));
        match all.plan.filter(last) {
            plan if is_in_order && *plan.columns() == *columns => plan,
            plan => Plan::Project { input: Box::new(plan), exprs, columns },
        }
    }

    fn tables_of(&self, expr: &Expr) -> BTreeSet<usize> {
        let mut tables = BTreeSet::new();
        expr.visit_columns(|index| _ = tables.insert(self.owners[index]));
        tables
    }

    /// How many values each column of an equality seems to have. Columns that are equal have the fewest of any.
    fn values_by_column(&self, conditions: &[Expr]) -> FxHashMap<usize, f64> {
        let (mut values, mut links) = (FxHashMap::default(), Vec::new());
        let own: Vec<_> = self.parts.iter().map(|part| part.plan.columns()).collect();
        for condition in conditions.iter().filter(|condition| is_equality(condition)) {
            let mut columns = Vec::new();
            condition.visit_columns(|index| columns.push(index));
            for &index in &columns {
                let (part, own) = (&self.parts[self.owners[index]], &own[self.owners[index]]);
                let column = Expr::column(index - part.columns[0], &own[index - part.columns[0]]);
                values.entry(index).or_insert_with(|| estimate::distinct(&part.plan, &column));
            }
            links.extend(<[usize; 2]>::try_from(columns));
        }
        for [a, b] in links.iter().cycle().take(links.len() * links.len().min(MAX_ORDERED)) {
            let fewest = values[a].min(values[b]);
            values.extend([(*a, fewest), (*b, fewest)]);
        }
        values
    }

    fn waiting(&self, condition: Expr, values: &FxHashMap<usize, f64>) -> Waiting {
        let sides = is_equality(&condition).then(|| [0, 1].map(|side| self.tables_of(&condition.args[side])));
        let equates = sides.filter(|[a, b]| !a.is_empty() && !b.is_empty() && a.is_disjoint(b)).map(|sides| {
            let mut fewest = f64::MAX;
            condition.visit_columns(|index| fewest = fewest.min(values[&index]));
            (sides, fewest)
        });
        Waiting { tables: self.tables_of(&condition), condition, equates }
    }
}

pub(crate) fn is_equality(condition: &Expr) -> bool {
    matches!(condition.builtin_name(), Some("=" | "IS NOT DISTINCT FROM"))
}

/// Whether joining two parts makes a product, and about how many rows it gives.
fn cost(a: &Part, b: &Part, waiting: &[Waiting]) -> (bool, f64) {
    let (mut most_values, mut share) = (None::<f64>, 1.0);
    for own in
        waiting.iter().filter(|own| own.tables.iter().all(|table| a.tables.contains(table) || b.tables.contains(table)))
    {
        match &own.equates {
            Some(([x, y], values))
                if [(a, b), (b, a)].iter().any(|(a, b)| x.is_subset(&a.tables) && y.is_subset(&b.tables)) =>
            {
                // Several keys together tell the rows of the smaller side apart, at most.
                most_values = Some(
                    most_values
                        .map_or(*values, |known| (known * values).min(a.rows.min(b.rows)).max(known).max(*values)),
                );
            }
            _ => share *= estimate::share(std::slice::from_ref(&own.condition)),
        }
    }
    (most_values.is_none(), (a.rows * b.rows * share / most_values.unwrap_or(1.0)).clamp(1.0, f64::from(f32::MAX)))
}

impl Part {
    fn join(mut self, right: Self, rows: f64, waiting: &mut Vec<Waiting>) -> Self {
        self.tables.extend(right.tables);
        self.columns.extend(right.columns);
        let conditions: Vec<_> =
            waiting.extract_if(.., |own| own.tables.is_subset(&self.tables)).map(|own| own.condition).collect();
        let conditions = self.restated(&conditions);
        let join =
            Join { rows: Some(rows), ..Join::new(JoinKind::Inner, [self.plan, right.plan], Vec::new(), conditions) };
        Self { plan: Plan::Join(join), rows, ..self }
    }

    /// Expressions over the run's columns as ones over its own.
    fn restated(&self, exprs: &[Expr]) -> Vec<Expr> {
        let positions: FxHashMap<_, _> = self.columns.iter().zip(0..).collect();
        exprs.iter().map(|expr| expr.renumbered(|index| positions[&index])).collect()
    }
}
