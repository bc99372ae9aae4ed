//! Cuts a segment at its batch calls, into the rounds of a [`Prelude`] and the loop that is left.

mod hoist;
mod schedule;

use std::sync::Arc;

use sqlc_frontend::{Expr, limits};
use sqlc_runtime::execution::{GuardedSite, Lateral, Prelude, Round, Visit};
use sqlc_runtime::function::Gives;
use sqlc_runtime::{Column, Error, Result};

use self::hoist::{Definition, Hoister, flag, is_hoisted};
use self::schedule::{Schedule, schedule};
use crate::cut::Cutter;
use crate::{Segment, Step};

/// A segment whose rounds have been compiled.
pub(crate) struct Rounds {
    pub prelude: Prelude,
    /// What is left, over the columns that the rounds give.
    pub rest: Segment,
    /// The repeated calls that are made once.
    pub shared_calls: Vec<Expr>,
}

/// A segment's steps, once all that the rounds do has been taken out.
struct Remainder {
    /// The steps that are over the inputs and the defined columns.
    steps: Vec<Step>,
    /// Those that follow them, as they were.
    later: Vec<Step>,
    lateral: Option<Lateral>,
}

impl Step {
    fn exprs(&self) -> &[Expr] {
        match self {
            Self::Filter(exprs) | Self::Project(exprs, _) => exprs,
            Self::Lateral { call, .. } => std::slice::from_ref(call),
        }
    }

    pub(crate) fn calls_in_batches(&self) -> bool {
        self.exprs().iter().any(|expr| expr.calls_in_batches)
    }

    fn renumbered(&self, moved: &[usize]) -> Self {
        let all = |exprs: &[Expr]| exprs.iter().map(|expr| expr.renumbered(|index| moved[index])).collect();
        match self {
            Self::Filter(conjuncts) => Self::Filter(all(conjuncts)),
            Self::Project(exprs, columns) => Self::Project(all(exprs), columns.clone()),
            Self::Lateral { call, kept, pads } => Self::Lateral {
                call: call.renumbered(|index| moved[index]),
                kept: kept.iter().map(|&index| moved[index]).collect(),
                pads: *pads,
            },
        }
    }
}

impl Cutter<'_> {
    /// None if the segment makes no batch call. The pipeline that is closed next must be the segment's own.
    pub fn rounds(&mut self, segment: &Segment, shares_calls: bool) -> Result<Option<Rounds>> {
        if !segment.steps.iter().any(Step::calls_in_batches) {
            return Ok(None);
        }
        let mut hoister = Hoister::new(segment.inputs.len(), shares_calls);
        let Remainder { steps, later, mut lateral } = take_apart(segment, &mut hoister)?;
        let mut used: Vec<_> = lateral.iter().flat_map(|lateral| lateral.kept.clone()).collect();
        for step in &steps {
            step.exprs().iter().for_each(|expr| expr.visit_columns(|column| used.push(column)));
            used.extend(if let Step::Lateral { kept, .. } = step { &kept[..] } else { &[] });
        }
        let left: Vec<_> = steps.iter().chain(&later).flat_map(Step::exprs).collect();
        let Schedule { rounds, is_row_by_row } = schedule(&hoister, &used, &left);
        let (mut layout, shared_calls) = (Layout::new(segment, &hoister), hoister.shared_calls);
        let mut grouped = std::collections::BTreeMap::<usize, (Vec<_>, Vec<_>)>::new();
        for ((index, definition), round) in (hoister.width..).zip(hoister.definitions).zip(rounds) {
            match (definition, round.map(|round| grouped.entry(round).or_default())) {
                (Definition::Computed(expr), Some((computed, _))) => computed.push((index, expr)),
                (Definition::Called(name, site), Some((_, called))) => called.push((index, name, site)),
                (_, None) => {}
            }
        }
        if grouped.values().filter(|(_, called)| !called.is_empty()).count() > limits::ROUNDS {
            let limit = limits::ROUNDS;
            return Err(Error::sql(format!(
                "more than the limit of {limit} calls of hosted or Python functions must wait for one another"
            )));
        }
        let owner = self.pipelines.len() + grouped.values().filter(|(computed, _)| !computed.is_empty()).count();
        let rounds = grouped.into_values().map(|(computed, called)| {
            let pipeline = (!computed.is_empty()).then(|| self.compute(owner, &mut layout, computed)).transpose()?;
            Ok(Round { pipeline, visits: layout.visits(called) })
        });
        let rounds = rounds.collect::<Result<Vec<_>>>()?;
        let Layout { mut columns, places } = layout;
        if let Some(Lateral { kept, .. }) = &mut lateral {
            kept.iter_mut().for_each(|column| *column = places[*column]);
            let kept = kept.iter().map(|&column| columns[column].clone());
            columns = kept.clone().chain(segment.columns[kept.len()..].iter().cloned()).collect();
        }
        let steps = steps.iter().map(|step| step.renumbered(&places)).chain(later).collect();
        Ok(Some(Rounds {
            prelude: Prelude { inputs: segment.inputs.clone(), rounds, is_row_by_row, lateral },
            rest: Segment { inputs: columns, steps, ..segment.clone() },
            shared_calls,
        }))
    }

    /// Compiles the loop of a round.
    fn compute(&mut self, owner: usize, layout: &mut Layout, computed: Vec<(usize, Expr)>) -> Result<usize> {
        let (inputs, mut steps, mut group) = (layout.columns.clone(), Vec::new(), Vec::new());
        let project = |columns: &[Column], group: Vec<Expr>| {
            let known = Expr::columns(&columns[..columns.len() - group.len()]);
            Step::Project([known, group].concat(), columns.to_vec())
        };
        for (index, expr) in computed {
            let expr = expr.renumbered(|column| layout.places[column]);
            if !expr.reads_only(&(0..layout.columns.len() - group.len())) {
                steps.push(project(&layout.columns, std::mem::take(&mut group)));
            }
            // Whether it may be NULL is left for the code to say.
            layout.add(index, Column::new(format!("$value{}", layout.columns.len()), expr.ty, false));
            group.push(expr);
        }
        steps.push(project(&layout.columns, group));
        let added = Expr::columns(&layout.columns).split_off(inputs.len());
        steps.push(Step::Project(added, layout.columns.split_off(inputs.len())));
        let closed = self.driven((owner, "prepares batch calls"), inputs, steps)?;
        layout.columns.extend(closed.columns);
        Ok(closed.index)
    }
}

/// The columns so far.
struct Layout {
    columns: Vec<Column>,
    /// Where each input and each definition is among them.
    places: Vec<usize>,
}

impl Layout {
    fn new(segment: &Segment, hoister: &Hoister) -> Self {
        Self { columns: segment.inputs.clone(), places: (0..hoister.width + hoister.definitions.len()).collect() }
    }

    fn add(&mut self, definition: usize, column: Column) {
        self.places[definition] = self.columns.len();
        self.columns.push(column);
    }

    /// Groups a round's calls by function, in the order of their last calls, so that a table function's is last.
    fn visits(&mut self, called: Vec<(usize, Arc<str>, GuardedSite)>) -> Vec<Visit> {
        let mut visits: Vec<(Vec<usize>, Visit)> = Vec::new();
        for (index, name, mut own) in called {
            own.guard.iter_mut().chain(&mut own.arguments).for_each(|column| *column = self.places[*column]);
            let known = visits.iter().position(|(_, visit)| Arc::ptr_eq(visit.function(), &own.site.function));
            let group = known.map_or_else(|| (Vec::new(), Visit { name, sites: Vec::new() }), |at| visits.remove(at));
            let (definitions, visit) = visits.push_mut(group);
            definitions.push(index);
            visit.sites.push(own);
        }
        for (&index, own) in visits.iter().flat_map(|(definitions, visit)| definitions.iter().zip(&visit.sites)) {
            if let Gives::Value(result) = &own.site.gives {
                let nullable = result.nullable || own.guard.is_some();
                self.add(index, Column::new(format!("${}", own.expression), result.ty, nullable));
            }
        }
        visits.into_iter().map(|(_, visit)| visit).collect()
    }
}

/// Hoists the steps up to the last that needs it. A filter among them becomes the guard of what follows.
fn take_apart(segment: &Segment, hoister: &mut Hoister) -> Result<Remainder> {
    let all = &segment.steps;
    let end = all.iter().position(|step| matches!(step, Step::Lateral { .. })).map_or(all.len(), |lateral| lateral + 1);
    let last = all[..end].iter().rposition(|step| step.exprs().iter().any(is_hoisted)).unwrap_or(0);
    let (mut row, mut columns) = (Expr::columns(&segment.inputs), &segment.inputs);
    let (mut steps, later, mut guard) = (Vec::new(), all[last + 1..].to_vec(), None);
    let misplaced = || Error::internal("a step follows a table function that it should have been cut from");
    if later.iter().any(Step::calls_in_batches) {
        return Err(misplaced());
    }
    for (index, step) in all[..=last].iter().enumerate() {
        match step {
            Step::Filter(conjuncts) => {
                for conjunct in conjuncts {
                    guard = Some(hoister.truth(&conjunct.over(&row), true, guard)?);
                }
                steps.push(Step::Filter(Vec::from_iter(guard.map(flag))));
            }
            Step::Project(exprs, own) => {
                let take = if index == last { Hoister::hoist } else { Hoister::stored };
                row = exprs.iter().map(|expr| take(hoister, &expr.over(&row), guard)).collect::<Result<_>>()?;
                columns = own;
            }
            Step::Lateral { call, kept, pads } => {
                let kept = kept.iter().map(|&at| hoister.column(&row[at], guard)).collect::<Result<_>>()?;
                let (call, pads) = (call.over(&row), *pads);
                if call.kind.batch_site().is_none() {
                    steps.push(Step::Lateral { call: hoister.over_hoisted(&call, guard)?, kept, pads });
                    return Ok(Remainder { steps, later, lateral: None });
                } else if !later.is_empty() {
                    return Err(misplaced());
                }
                hoister.call(&call, guard)?;
                return Ok(Remainder { steps: Vec::new(), later, lateral: Some(Lateral { kept, pads }) });
            }
        }
    }
    steps.push(Step::Project(row, columns.clone()));
    Ok(Remainder { steps, later, lateral: None })
}
