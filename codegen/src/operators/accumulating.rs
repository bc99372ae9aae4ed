//! The accumulators of one operator, and the pipelines that work on them.

use std::sync::Arc;

use sqlc_frontend::expr::Aggregator;
use sqlc_frontend::{Expr, ExprKind};
use sqlc_runtime::operators::{Action, Argument, SlotLayout};
use sqlc_runtime::{Column, Result, Type};

use super::{hidden, only_if};
use crate::Step;
use crate::cut::{Closed, Cutter, Wanted};

/// Some calls, over the inputs of the pipeline that accumulates.
pub(super) struct Accumulators<'a> {
    /// The pipeline whose operator has them.
    pub owner: usize,
    calls: &'a [Expr],
    pub placed: Vec<Placed<'a>>,
    pub slot: SlotLayout,
    /// That pipeline's inputs: the slot and the operator's other own, and then the arguments.
    pub inputs: Vec<Column>,
    sources: Vec<Source>,
    /// The input that has each of them.
    places: rustc_hash::FxHashMap<Source, usize>,
    feeder: &'a Closed,
}

/// An aggregate that one of the calls is, or is made of.
pub(super) struct Placed<'a> {
    call: &'a Expr,
    pub aggregator: &'a Arc<Aggregator>,
    /// Where its accumulator lies in the slot.
    word: usize,
    args: Vec<Expr>,
    /// Which rows it takes, if not all.
    condition: Option<Expr>,
}

/// An [`Argument`], with only the positions of its columns.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Source {
    Column(usize),
    IsFirst(Vec<usize>, Option<usize>),
}

fn aggregates_in(calls: &[Expr]) -> Vec<&Expr> {
    let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for call in calls {
        call.visit(&mut |part| {
            found.extend((matches!(part.kind, ExprKind::Aggregate(_)) && seen.insert(part)).then_some(part))
        });
    }
    found
}

impl Wanted {
    /// Adds what some calls read of each row.
    pub(super) fn arguments_of(&mut self, calls: &[Expr]) {
        for call in aggregates_in(calls) {
            let is_distinct = matches!(&call.kind, ExprKind::Aggregate(own) if own.distinct > 0);
            call.args
                .iter()
                .filter(|arg| is_distinct || arg.as_literal().is_none())
                .for_each(|arg| _ = self.place(arg));
        }
    }
}

impl<'a> Accumulators<'a> {
    /// The feeder gives the `wanted` columns. `own` are the operator's inputs after the slot.
    pub fn new(calls: &'a [Expr], feeder: &'a Closed, wanted: &mut Wanted, own: &[Column]) -> Self {
        let (inputs, slot) = ([&[hidden("slot", Type::BigInt)], own].concat(), SlotLayout::default());
        let mut all = Self {
            owner: feeder.index,
            calls,
            placed: Vec::new(),
            slot,
            inputs,
            sources: Vec::new(),
            places: Default::default(),
            feeder,
        };
        aggregates_in(calls).into_iter().for_each(|call| all.place(call, wanted));
        all
    }

    fn place(&mut self, call: &'a Expr, wanted: &mut Wanted) {
        let ExprKind::Aggregate(own) = &call.kind else { unreachable!("only aggregates are placed") };
        let ((args, distinct, filter), word) = (own.parts(&call.args), self.slot.words);
        self.slot.words += own.aggregator.words;
        self.slot.releases.extend(own.aggregator.release.map(|release| (word, release)));
        let condition = match distinct {
            [] => filter.map(|filter| self.value(filter, wanted)),
            values => {
                let values = values.iter().map(|value| wanted.place(value)).collect();
                Some(self.input(Source::IsFirst(values, filter.map(|filter| wanted.place(filter)))))
            }
        };
        let args = args.iter().map(|arg| self.value(arg, wanted)).collect();
        self.placed.push(Placed { call, aggregator: &own.aggregator, word, args, condition });
    }

    fn value(&mut self, expr: &Expr, wanted: &mut Wanted) -> Expr {
        if expr.as_literal().is_some() { expr.clone() } else { self.column(wanted.place(expr)) }
    }

    /// The input that has one of the feeder's columns.
    pub fn column(&mut self, column: usize) -> Expr {
        self.input(Source::Column(column))
    }

    fn input(&mut self, source: Source) -> Expr {
        let at = *self.places.entry(source.clone()).or_insert(self.inputs.len());
        if at == self.inputs.len() {
            self.inputs.push(match source {
                Source::Column(at) => self.feeder.columns[at].clone(),
                Source::IsFirst(..) => hidden("is_first", Type::Boolean),
            });
            self.sources.push(source);
        }
        Expr::column(at, &self.inputs[at])
    }

    pub fn arguments(&self) -> Vec<Argument> {
        let argument = |source: &Source| match source {
            Source::Column(column) => Argument::Column(*column),
            Source::IsFirst(values, filter) => {
                Argument::IsFirst { values: values.iter().map(|&at| self.feeder.key(at)).collect(), filter: *filter }
            }
        };
        self.sources.iter().map(argument).collect()
    }

    /// For a table aggregate, the action that gives its rows.
    pub fn gives_rows(&self) -> Option<Action> {
        self.placed.first()?.aggregator.generator().map(|(action, _)| action)
    }

    /// Does an action to each accumulator that has it, for its effect, where `when` holds if it is given.
    pub fn actions(&self, action: Action, when: Option<&Expr>) -> Result<Vec<Expr>> {
        let actions = self.placed.iter().filter_map(|call| {
            let condition = call.condition.iter().filter(|_| matches!(action, Action::Accumulate | Action::Retract));
            let (conditions, own): (Vec<_>, _) =
                (when.into_iter().chain(condition).cloned().collect(), call.action(action)?);
            Some(if conditions.is_empty() { Ok(own) } else { only_if(Expr::all(conditions), own) })
        });
        actions.collect()
    }

    /// The value of each call.
    pub fn results(&self) -> Vec<Expr> {
        let values: rustc_hash::FxHashMap<_, _> =
            self.placed.iter().map(|own| (own.call, own.action(Action::Finish))).collect();
        self.calls.iter().map(|call| call.rewritten(&mut |part| values.get(part)?.clone())).collect()
    }
}

impl Placed<'_> {
    /// Every pipeline has the slot as its first input, and one that merges has the other as its second.
    pub fn action(&self, action: Action) -> Option<Expr> {
        let slots = Expr::columns(&slot_columns(2));
        let rest = match action {
            Action::Accumulate | Action::Retract => &self.args[..],
            Action::Merge => &slots[1..],
            Action::Create | Action::Finish => &[],
        };
        self.aggregator.action(action, &slots[0], self.word, rest)
    }
}

pub(super) fn slot_columns(count: usize) -> Vec<Column> {
    ["slot", "other"][..count].iter().map(|name| hidden(name, Type::BigInt)).collect()
}

/// Computes values. Whether one may be NULL is left for the code to say.
pub(super) fn giving(exprs: Vec<Expr>) -> Step {
    let outputs = exprs.iter().map(|expr| Column::new(expr.to_string(), expr.ty, false)).collect();
    Step::Project(exprs, outputs)
}

impl Cutter<'_> {
    /// The pipeline that has only these effects, if there are any. With `is_sparse` it skips the rows whose slot is 0.
    pub(super) fn act(
        &mut self,
        serves: (usize, &'static str),
        inputs: Vec<Column>,
        actions: Vec<Expr>,
        is_sparse: bool,
    ) -> Result<Option<usize>> {
        if actions.is_empty() {
            return Ok(None);
        }
        let has_slot = Expr::call("<>", [Expr::column(0, &inputs[0]), Expr::literal(0, Type::BigInt)])?;
        let filter = is_sparse.then(|| Step::Filter(vec![has_slot]));
        let steps = filter.into_iter().chain([Step::project(actions), Step::project(Vec::new())]);
        self.driven(serves, inputs, steps).map(|closed| Some(closed.index))
    }

    /// The pipeline that gives a group's rows, from its slot and its keys.
    pub(super) fn finish_groups(&mut self, own: &Accumulators<'_>, keys: Vec<Column>) -> Result<Closed> {
        let inputs = [slot_columns(1), keys].concat();
        if own.gives_rows().is_some() {
            let kept = (1..inputs.len()).collect();
            return self.give_rows(own, inputs, kept, Action::Finish);
        }
        let exprs = [Expr::columns(&inputs).split_off(1), own.results()].concat();
        self.driven((own.owner, "gives the groups' results"), inputs, [giving(exprs)])
    }

    /// The pipeline in which a table aggregate gives its rows, after the `kept` inputs.
    pub(super) fn give_rows(
        &mut self,
        own: &Accumulators<'_>,
        inputs: Vec<Column>,
        kept: Vec<usize>,
        action: Action,
    ) -> Result<Closed> {
        let (placed, serves) = (&own.placed[0], (own.owner, "gives the groups' rows"));
        let filter = placed
            .condition
            .clone()
            .filter(|_| action != Action::Finish)
            .map(|condition| Step::Filter(vec![condition]));
        let call = placed.action(action).expect("it has this action");
        self.driven(serves, inputs, filter.into_iter().chain([Step::Lateral { call, kept, pads: false }]))
    }
}
