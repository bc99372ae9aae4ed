//! The expressions that take more than one row, or give more than one.

use std::ops::BitOr;
use std::sync::Arc;

use sqlc_runtime::function::Properties;
use sqlc_runtime::operators::{Action, Ranking, Release};
use sqlc_runtime::{Column, Type};

use super::{Expr, ExprKind};
use crate::Plan;

/// A set of the things that an expression can hold besides operations on one row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Needs(u8);

impl Needs {
    /// None of them.
    pub const NOTHING: Self = Self(0);
    /// An aggregate, or `GROUPING`.
    pub const GROUP: Self = Self(1);
    /// A call with `OVER`.
    pub const WINDOW: Self = Self(2);
    /// A subquery.
    pub(crate) const SUBQUERY: Self = Self(4);
    /// A column of an outer query.
    pub(crate) const OUTER: Self = Self(8);

    /// Whether the two have something in common.
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

impl BitOr for Needs {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One overload of a table function.
pub struct Generator {
    /// Its name.
    pub name: Arc<str>,
    /// Those of its rows.
    pub columns: Vec<Column>,
    /// What gives them.
    pub body: GeneratorBody,
}

/// What gives a [`Generator`]'s rows.
pub enum GeneratorBody {
    /// The numbers from 0 to below its one argument, a `BIGINT`.
    Series,
    /// The elements or entries of its one argument.
    Unnest,
    /// An [`ExprKind::Native`], an [`ExprKind::Translated`] or an [`ExprKind::Batch`].
    Call(ExprKind),
}

impl Generator {
    pub(super) fn properties(&self) -> Properties {
        if let GeneratorBody::Call(kind) = &self.body { kind.own_properties() } else { Properties::PURE }
    }

    /// Whether generated code sees each of its rows, and can so go on with it.
    pub fn is_inlined(&self) -> bool {
        match &self.body {
            GeneratorBody::Series | GeneratorBody::Unnest => true,
            GeneratorBody::Call(kind) => {
                matches!(kind, ExprKind::Translated { body, .. } if !body.collects_in_procedures())
            }
        }
    }
}

/// One overload of an aggregate, as what can be done to its accumulator.
pub struct Aggregator {
    /// Its name.
    pub name: Arc<str>,
    /// The size of its accumulator.
    pub words: usize,
    /// What frees that, if anything must.
    pub release: Option<Release>,
    /// The operation and the type of each action that it has. Its first argument is the accumulator's address, and
    /// another's or a row's arguments follow. A table aggregate has one that is an [`ExprKind::Generator`].
    pub actions: Vec<(Action, ExprKind, Type)>,
    /// Whether zeros are a fresh accumulator.
    pub starts_as_zeros: bool,
    /// Whether it can merge an accumulator that another thread has filled.
    pub is_portable: bool,
    /// What holds of all its actions.
    pub properties: Properties,
}

impl Aggregator {
    /// The operation of an action, if it has that one.
    pub fn kind(&self, action: Action) -> Option<&ExprKind> {
        self.actions.iter().find(|(own, ..)| *own == action).map(|(_, kind, _)| kind)
    }

    /// An action on the accumulator that lies so many words into a slot. `rest` are its further arguments.
    pub fn action(&self, action: Action, slot: &Expr, word: usize, rest: &[Expr]) -> Option<Expr> {
        let (_, kind, ty) = self.actions.iter().find(|(own, ..)| *own == action)?;
        let rest = rest.iter().map(|arg| if action == Action::Merge { arg.slot_at(word) } else { arg.clone() });
        Some(Expr::new(kind.clone(), [slot.slot_at(word)].into_iter().chain(rest).collect(), *ty, true))
    }

    /// For a table aggregate, the action that gives its rows, and what they are.
    pub fn generator(&self) -> Option<(Action, &Arc<Generator>)> {
        self.actions
            .iter()
            .find_map(|(action, kind, _)| if let ExprKind::Generator(own) = kind { Some((*action, own)) } else { None })
    }
}

impl PartialEq for Aggregator {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.kind(Action::Accumulate) == other.kind(Action::Accumulate)
    }
}

/// A call of an aggregate.
#[derive(PartialEq)]
pub struct AggregateCall {
    /// The function.
    pub aggregator: Arc<Aggregator>,
    /// How many values tell rows apart for `DISTINCT`; 0 without it.
    pub distinct: usize,
    /// Whether it has a `FILTER`.
    pub has_filter: bool,
}

impl AggregateCall {
    /// The function's arguments, the values for `DISTINCT`, and the filter.
    pub fn parts<'a>(&self, args: &'a [Expr]) -> (&'a [Expr], &'a [Expr], Option<&'a Expr>) {
        let (values, filter) = args.split_at(args.len() - usize::from(self.has_filter));
        let (arguments, distinct) = values.split_at(values.len() - self.distinct);
        (arguments, distinct, filter.first())
    }
}

/// How a key orders rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Direction {
    /// Whether greater values come first.
    pub descending: bool,
    /// Whether NULL comes first.
    pub nulls_first: bool,
}

/// A call with `OVER`.
#[derive(Clone, PartialEq)]
pub struct Over {
    /// What it computes.
    pub function: OverFunction,
    /// How many of an aggregate's last arguments are the values for `DISTINCT`, which only a stream allows.
    pub distinct: usize,
    /// How many keys it is partitioned by.
    pub partition: usize,
    /// One for each key that it is ordered by.
    pub order: Vec<Direction>,
    /// The first and the last row that an aggregate takes.
    pub frame: [FrameBound; 2],
}

/// What an [`Over`] computes.
#[derive(Clone, PartialEq)]
pub enum OverFunction {
    /// A function of the row's place, by name.
    Ranking(&'static str, Ranking),
    /// `(value, default)`: the value so many rows later.
    Shifted(i64),
    /// An aggregate.
    Aggregate(Arc<Aggregator>),
}

/// One end of a frame.
#[derive(Clone, PartialEq)]
pub enum FrameBound {
    /// That end of the partition.
    Unbounded,
    /// So many rows after the current one.
    Rows(i64),
    /// That end of the current row's peers.
    Peers,
    /// Where a key reaches a limit, which two are among the arguments: in words, and in milliseconds before
    /// the row if it is such a time.
    Value(String, Option<i64>),
}

/// The arguments of an [`Over`].
pub struct OverParts<'a> {
    /// The function's.
    pub arguments: &'a [Expr],
    /// The keys that it is partitioned by.
    pub partition: &'a [Expr],
    /// The keys that it is ordered by.
    pub order: &'a [Expr],
    /// A key and a limit for each [`FrameBound::Value`].
    pub limits: &'a [Expr],
}

impl Over {
    /// The function's name.
    pub fn name(&self) -> &str {
        match &self.function {
            OverFunction::Ranking(name, _) => name,
            OverFunction::Shifted(..0) => "LAG",
            OverFunction::Shifted(_) => "LEAD",
            OverFunction::Aggregate(aggregator) => &aggregator.name,
        }
    }

    /// What its expression's arguments are.
    pub fn parts<'a>(&self, args: &'a [Expr]) -> OverParts<'a> {
        let limits = 2 * self.frame.iter().filter(|bound| matches!(bound, FrameBound::Value(..))).count();
        let (args, limits) = args.split_at(args.len() - limits);
        let (args, order) = args.split_at(args.len() - self.order.len());
        let (arguments, partition) = args.split_at(args.len() - self.partition);
        OverParts { arguments, partition, order, limits }
    }
}

impl FrameBound {
    /// `end` is "first" or "last".
    pub(super) fn spelled(&self, end: &str) -> String {
        match self {
            Self::Unbounded => format!("the {end} row"),
            Self::Rows(0) => "this row".into(),
            Self::Rows(rows) => {
                format!("{} {}", rows.unsigned_abs(), if *rows < 0 { "preceding" } else { "following" })
            }
            Self::Peers => format!("its {end} peer"),
            Self::Value(text, _) => text.clone(),
        }
    }
}

/// A query within an expression.
pub struct Subquery {
    /// Its rows. Its [`ExprKind::Outer`]s are the expression's arguments.
    pub plan: Plan,
    /// Whether it stands for there being a row, rather than for the value of its one row.
    pub is_exists: bool,
    /// The operations that it adds to a statement which has counted its text once, since it is a further copy.
    pub copied: usize,
}

impl ExprKind {
    pub(super) fn needs(&self) -> Needs {
        match self {
            Self::Aggregate(_) | Self::Grouping => Needs::GROUP,
            Self::Over(_) => Needs::WINDOW,
            Self::Subquery(_) => Needs::SUBQUERY,
            Self::Outer(_) => Needs::OUTER,
            _ => Needs::NOTHING,
        }
    }

    /// Whether it is itself one of the things that [`Needs`] tells of.
    pub(crate) fn is_relational(&self) -> bool {
        self.needs() != Needs::NOTHING
    }

    /// The aggregate, if this calls one, with or without `OVER`.
    pub fn aggregator(&self) -> Option<&Arc<Aggregator>> {
        match self {
            Self::Aggregate(call) => Some(&call.aggregator),
            Self::Over(over) if let OverFunction::Aggregate(aggregator) = &over.function => Some(aggregator),
            _ => None,
        }
    }

    /// What holds of it, whatever its arguments are.
    pub fn own_properties(&self) -> Properties {
        match self {
            Self::Builtin(_, form) => form.properties,
            Self::Native { invocation, .. } => invocation.function.properties(),
            Self::Translated { body, .. } => body.properties(),
            Self::Batch { site, .. } => site.function.properties(),
            Self::Generator(generator) => generator.properties(),
            other => other.aggregator().map_or(Properties::PURE, |aggregator| aggregator.properties),
        }
    }
}

impl Expr {
    /// The numbers from 0 to below this `BIGINT`, as a table function.
    pub fn series(self, column: &str) -> Self {
        let generator = Generator {
            name: "series".into(),
            columns: vec![Column::new(column, Type::BigInt, false)],
            body: GeneratorBody::Series,
        };
        Self::new(ExprKind::Generator(Arc::new(generator)), vec![self], Type::Boolean, false)
    }

    /// The table function, if it is a call of one.
    pub fn as_generator(&self) -> Option<&Arc<Generator>> {
        if let ExprKind::Generator(generator) = &self.kind { Some(generator) } else { None }
    }

    /// The address so many words after this one.
    fn slot_at(&self, word: usize) -> Self {
        Self::call("$SLOT", [self.clone(), Self::literal(8 * word as i64, Type::BigInt)])
            .expect("an address is a BIGINT")
    }

    /// Whether it is the address of an accumulator, which messages leave out.
    pub fn is_slot(&self) -> bool {
        self.builtin_name() == Some("$SLOT")
    }
}
