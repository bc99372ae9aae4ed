//! Cuts a plan into [`Segment`]s, and compiles each as soon as it is complete, since only its code tells which of
//! its columns may be NULL.

use recursive::recursive;
use rustc_hash::FxHashMap;
use sqlc_frontend::{Evaluator, Expr, Plan, Settings};
use sqlc_runtime::execution::{Origin, Pipeline, Prelude};
use sqlc_runtime::operators::Operator;
use sqlc_runtime::{Column, Result, layout};

use crate::jit::Jit;
use crate::{Compiler, Listing, Purpose, Segment, Step, routine};

/// What follows a table function is built once for each place that gives a row, so only this much of it stays in the
/// same loop.
const FUSED_SIZE: usize = 64;

pub(crate) struct Cutter<'a> {
    pub settings: &'a Settings,
    purpose: Purpose,
    pub jit: Jit,
    /// Each is before its target.
    pub pipelines: Vec<Pipeline>,
    pub listings: Vec<Listing>,
    /// See [`Compiled::placement`](crate::Compiled::placement).
    pub placement: Vec<usize>,
}

/// A segment that may still grow.
pub(crate) struct Open {
    pub segment: Segment,
    /// The pipelines whose target it is.
    pub feeders: Vec<usize>,
    /// The plan's operators that it holds.
    pub nodes: Vec<usize>,
}

/// A pipeline whose rows an operator is to take.
pub(crate) struct Closed {
    pub index: usize,
    pub columns: Vec<Column>,
}

/// The columns that an operator wants, each once.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub exprs: Vec<Expr>,
    places: FxHashMap<Expr, usize>,
}

impl Wanted {
    /// The column that has the expression's value.
    pub fn place(&mut self, expr: &Expr) -> usize {
        *self.places.entry(expr.clone()).or_insert_with(|| {
            self.exprs.push(expr.clone());
            self.exprs.len() - 1
        })
    }
}

impl Open {
    /// One that takes the rows of a pipeline, or of its operator.
    pub fn after(feeder: usize, columns: Vec<Column>) -> Self {
        Self { segment: Segment::new(Origin::Upstream, columns), feeders: vec![feeder], nodes: Vec::new() }
    }
}

impl<'a> Cutter<'a> {
    pub fn new(settings: &'a Settings, purpose: Purpose) -> Result<Self> {
        Ok(Self {
            settings,
            purpose,
            jit: Jit::new()?,
            pipelines: Vec::new(),
            listings: Vec::new(),
            placement: Vec::new(),
        })
    }

    pub fn has_threads(&self) -> bool {
        self.settings.run.threads > 1
    }

    #[recursive]
    pub fn open(&mut self, plan: Plan) -> Result<Open> {
        let (node, alone) = (self.placement.len(), |segment| Open { segment, feeders: Vec::new(), nodes: Vec::new() });
        self.placement.push(0);
        let mut open = match plan {
            Plan::Scan(scan) => alone(Segment::scanning(scan)),
            Plan::Values { rows, columns } => alone(crate::values::segment(&rows, columns)?),
            Plan::Filter { input, conjuncts } => {
                self.open(*input).and_then(|open| self.extend(open, Step::Filter(conjuncts)))?
            }
            Plan::Project { input, exprs, columns } => {
                self.open(*input).and_then(|open| self.extend(open, Step::Project(exprs, columns)))?
            }
            Plan::Lateral { input, call, pads, kept, columns } => {
                let mut open =
                    self.open(*input).and_then(|open| self.extend(open, Step::Lateral { call, kept, pads }))?;
                open.segment.columns = columns;
                open
            }
            Plan::Limit { input, limit } => {
                let mut open = self.open(*input).and_then(|open| self.unlimited(open))?;
                open.segment.limit = Some(limit);
                open
            }
            Plan::Union { inputs, mut columns } => {
                let feeders = inputs.into_iter().map(|input| {
                    let closed = self.open(input).and_then(|open| self.close(open))?;
                    columns.iter_mut().zip(closed.columns).for_each(|(column, own)| column.nullable |= own.nullable);
                    Ok(closed.index)
                });
                Open { feeders: feeders.collect::<Result<_>>()?, ..alone(Segment::new(Origin::Upstream, columns)) }
            }
            Plan::Aggregate { input, keys, calls, columns } => self.aggregate(*input, &keys, &calls, columns)?,
            Plan::Join(join) => self.join(join)?,
            Plan::Stream { input, stream } => self.stream(*input, &stream)?,
            Plan::Sort { input, keys, fetch } => self.sort(*input, &keys, fetch)?,
            Plan::Window { input, calls, columns } => self.window(*input, &calls, columns)?,
        };
        open.nodes.push(node);
        Ok(open)
    }

    /// Adds a step to the segment if it can take it, and else to a new one.
    fn extend(&mut self, open: Open, step: Step) -> Result<Open> {
        let mut open = if self.can_take(&open.segment, &step) { open } else { self.cut(open)? };
        open.segment = open.segment.then(step);
        Ok(open)
    }

    /// What follows a table function in its loop must leave no garbage, since none is freed until the call ends.
    fn can_take(&self, segment: &Segment, step: &Step) -> bool {
        let exprs = |step: &'_ Step| match step {
            Step::Filter(exprs) | Step::Project(exprs, _) => {
                Some(exprs.iter().filter(|expr| expr.as_column().is_none()).cloned().collect::<Vec<_>>())
            }
            Step::Lateral { .. } => None,
        };
        // A batch table function's pipeline has no loop that could count the rows of a filter.
        if matches!(step, Step::Lateral { call, .. } if call.kind.batch_site().is_some())
            && segment.steps.iter().any(|step| matches!(step, Step::Filter(_)))
        {
            return false;
        }
        let Some(call) = segment.lateral() else { return segment.limit.is_none() };
        let fused = segment.steps.iter().rev().map_while(exprs).flatten().map(|expr| expr.size).sum::<usize>();
        let is_light = |exprs: Vec<Expr>| {
            fused + exprs.iter().map(|expr| expr.size).sum::<usize>() <= FUSED_SIZE
                && exprs.iter().all(|expr| Compiler(self.settings).is_cheap_and_safe(expr))
        };
        segment.limit.is_none()
            && call.as_generator().is_some_and(|generator| generator.is_inlined())
            && exprs(step).is_some_and(is_light)
    }

    fn cut(&mut self, open: Open) -> Result<Open> {
        self.close(open).map(|closed| Open::after(closed.index, closed.columns))
    }

    fn unlimited(&mut self, open: Open) -> Result<Open> {
        if open.segment.limit.is_some() { self.cut(open) } else { Ok(open) }
    }

    /// Compiles a plan into pipelines, the last of which gives these columns to an operator.
    pub fn feed(&mut self, input: Plan, wanted: Wanted) -> Result<Closed> {
        let mut open = self.open(input).and_then(|open| self.unlimited(open))?;
        if !wanted.exprs.iter().map(Expr::as_column).eq((0..open.segment.columns.len()).map(Some)) {
            open = self.extend(open, Step::project(wanted.exprs))?;
        }
        self.close(open)
    }

    /// Gives a pipeline its operator, and starts the one that takes the operator's rows.
    pub fn end_in(&mut self, index: usize, operator: Operator, columns: Vec<Column>) -> Open {
        self.pipelines[index].operator = Some(operator);
        Open::after(index, columns)
    }

    /// Compiles a pipeline that the operator of another one drives.
    pub fn driven(
        &mut self,
        serves: (usize, &'static str),
        inputs: Vec<Column>,
        steps: impl IntoIterator<Item = Step>,
    ) -> Result<Closed> {
        let segment = steps
            .into_iter()
            .fold(Segment { serves: Some(serves), ..Segment::new(Origin::Driven, inputs) }, Segment::then);
        self.close(Open { segment, feeders: Vec::new(), nodes: Vec::new() })
    }

    pub fn close(&mut self, Open { segment, feeders, nodes }: Open) -> Result<Closed> {
        let rounds = self.rounds(&segment, self.settings.optimizer)?;
        let looped = rounds.as_ref().map_or(&segment, |rounds| &rounds.rest);
        let (index, inputs) = (self.pipelines.len(), looped.inputs.clone());
        let mut lowered = routine::lower(looped, self.settings, self.purpose.counters)?;
        let (prelude, batched_calls) = rounds.map(|rounds| (rounds.prelude, rounds.shared_calls)).unzip();
        lowered.shared_calls.extend(batched_calls.into_iter().flatten());
        let has_lateral = prelude.as_ref().is_some_and(|prelude| prelude.lateral.is_some());
        // The functions of the rounds count as its own.
        let mut functions = lowered.functions.clone();
        let in_rounds = prelude.iter().flat_map(Prelude::pipelines);
        functions.extend(in_rounds.flat_map(|round| self.pipelines[round].functions.clone()));
        feeders.into_iter().for_each(|feeder| self.pipelines[feeder].target = Some(index));
        nodes.into_iter().for_each(|node| self.placement[node] = index);
        let (shared_calls, columns) = (std::mem::take(&mut lowered.shared_calls), lowered.columns.clone());
        self.pipelines.push(Pipeline {
            origin: segment.origin.clone(),
            prelude,
            inputs,
            read: lowered.read.clone(),
            code: None,
            ascii_versions: crate::ascii::versions(&lowered),
            stack_bytes: lowered.stack_bytes(),
            drops_rows: lowered.drops_rows || has_lateral,
            expands: lowered.expands || has_lateral,
            outputs: lowered.outputs.clone(),
            schema: layout::schema(&columns),
            functions,
            sites: lowered.routine.tables.sites.clone(),
            counters: lowered.counters,
            limit: segment.limit,
            operator: None,
            target: None,
        });
        let code = if lowered.needs_code() { self.jit.compile(index, lowered, self.purpose.listings)? } else { None };
        self.listings.extend(self.purpose.listings.then_some(Listing { segment, shared_calls, code }));
        Ok(Closed { index, columns })
    }
}
