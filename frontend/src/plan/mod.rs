//! The logical plan of a query.

mod join;
mod stream;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use join::{Join, JoinKey, JoinKind};
use recursive::recursive;
use sqlc_runtime::Column;
use sqlc_runtime::connector::{ColumnPredicate, Source};
use sqlc_runtime::execution::Limit;
pub use stream::{LookupStep, Marks, Stream, StreamJoin, StreamStep, window_columns};

use crate::Expr;
use crate::expr::Direction;

/// An operator and its inputs. Expressions are over the columns of the input.
pub enum Plan {
    /// Reads a table.
    Scan(Scan),
    /// Rows spelled out. Their expressions read no column.
    Values {
        /// The rows.
        rows: Vec<Vec<Expr>>,
        /// Their columns.
        columns: Vec<Column>,
    },
    /// Keeps the rows for which every conjunct is TRUE.
    Filter {
        /// The rows.
        input: Box<Plan>,
        /// Tested in order, each on the rows that have passed those before it.
        conjuncts: Vec<Expr>,
    },
    /// Computes new columns.
    Project {
        /// The rows.
        input: Box<Plan>,
        /// One for each column, evaluated in order.
        exprs: Vec<Expr>,
        /// The new columns.
        columns: Vec<Column>,
    },
    /// `UNION ALL` of inputs that have the same types.
    Union {
        /// The inputs.
        inputs: Vec<Plan>,
        /// The result's columns.
        columns: Vec<Column>,
    },
    /// Skips and cuts off rows.
    Limit {
        /// The rows.
        input: Box<Plan>,
        /// How many.
        limit: Limit,
    },
    /// Joins each row with the rows of a table function.
    Lateral {
        /// The rows.
        input: Box<Plan>,
        /// The call.
        call: Expr,
        /// Whether a row for which it gives none is kept, with NULLs.
        pads: bool,
        /// Which of the input's columns it gives. Only the optimizer's last rule leaves some out.
        kept: Vec<usize>,
        /// Those, and then the function's.
        columns: Vec<Column>,
    },
    /// Gives a row for each group, or the rows of its one table aggregate.
    Aggregate {
        /// The rows.
        input: Box<Plan>,
        /// With none, all rows are one group, even if there are none.
        keys: Vec<Expr>,
        /// Each is an [`ExprKind::Aggregate`](crate::ExprKind::Aggregate), or in streaming mode, made of such.
        calls: Vec<Expr>,
        /// The keys', and then the calls'.
        columns: Vec<Column>,
    },
    /// Joins two plans.
    Join(Join),
    /// Orders rows. Those with equal keys stay in order.
    Sort {
        /// The rows.
        input: Box<Plan>,
        /// The first counts most.
        keys: Vec<(Expr, Direction)>,
        /// How many of the first rows a limit above it needs.
        fetch: Option<u64>,
    },
    /// Adds the columns of calls with `OVER` that have one partition and order.
    Window {
        /// The rows.
        input: Box<Plan>,
        /// Each is an [`ExprKind::Over`](crate::ExprKind::Over).
        calls: Vec<Expr>,
        /// The input's, and then the calls'.
        columns: Vec<Column>,
    },
    /// Knows of time, or gives changes.
    Stream {
        /// The rows.
        input: Box<Plan>,
        /// What it does with them.
        stream: Box<Stream>,
    },
}

/// The reading of a table.
#[derive(Clone)]
pub struct Scan {
    /// The table's name.
    pub name: Arc<str>,
    /// All its stored columns.
    pub declared: Arc<[Column]>,
    /// Where its rows come from; none if the caller pushes them.
    pub source: Option<Arc<dyn Source>>,
    /// Which of the declared columns are read, in ascending order.
    pub selected: Vec<usize>,
    /// Whether it is a changelog. Its first declared column then has the kinds, which the optimizer selects in the end.
    pub has_kinds: bool,
    /// Whether it is a side table, such as a lookup join's, which is read once and before any stream.
    pub is_static: bool,
    /// What the source may skip rows by. A filter above still tests them.
    pub predicates: Vec<(ColumnPredicate, Expr)>,
    /// What the source has said of its size, which may have taken it a walk through its files.
    pub estimated_rows: OnceLock<Option<u64>>,
}

macro_rules! with_one_input {
    ($input:ident) => {
        Self::Filter { $input, .. }
            | Self::Project { $input, .. }
            | Self::Limit { $input, .. }
            | Self::Lateral { $input, .. }
            | Self::Aggregate { $input, .. }
            | Self::Sort { $input, .. }
            | Self::Window { $input, .. }
            | Self::Stream { $input, .. }
    };
}

impl Clone for Plan {
    /// Grows the stack as it goes down.
    #[recursive]
    fn clone(&self) -> Self {
        match self {
            Self::Scan(scan) => Self::Scan(scan.clone()),
            Self::Values { rows, columns } => Self::Values { rows: rows.clone(), columns: columns.clone() },
            Self::Filter { input, conjuncts } => Self::Filter { input: input.clone(), conjuncts: conjuncts.clone() },
            Self::Project { input, exprs, columns } => {
                Self::Project { input: input.clone(), exprs: exprs.clone(), columns: columns.clone() }
            }
            Self::Union { inputs, columns } => Self::Union { inputs: inputs.clone(), columns: columns.clone() },
            Self::Limit { input, limit } => Self::Limit { input: input.clone(), limit: *limit },
            Self::Lateral { input, call, pads, kept, columns } => Self::Lateral {
                input: input.clone(),
                call: call.clone(),
                pads: *pads,
                kept: kept.clone(),
                columns: columns.clone(),
            },
            Self::Aggregate { input, keys, calls, columns } => Self::Aggregate {
                input: input.clone(),
                keys: keys.clone(),
                calls: calls.clone(),
                columns: columns.clone(),
            },
            Self::Join(join) => Self::Join(join.clone()),
            Self::Stream { input, stream } => Self::Stream { input: input.clone(), stream: stream.clone() },
            Self::Sort { input, keys, fetch } => Self::Sort { input: input.clone(), keys: keys.clone(), fetch: *fetch },
            Self::Window { input, calls, columns } => {
                Self::Window { input: input.clone(), calls: calls.clone(), columns: columns.clone() }
            }
        }
    }
}

impl Plan {
    /// Reads every column of a table.
    pub fn scan(name: &str, declared: Arc<[Column]>, source: Option<Arc<dyn Source>>) -> Self {
        let selected = (0..declared.len()).collect();
        Self::Scan(Scan {
            name: name.into(),
            declared,
            source,
            selected,
            has_kinds: false,
            is_static: false,
            predicates: Vec::new(),
            estimated_rows: OnceLock::new(),
        })
    }

    /// Computes named expressions over this plan's rows.
    pub fn project(self, named: impl IntoIterator<Item = (String, Expr)>) -> Self {
        let column = |(name, expr): (String, Expr)| (Column::new(name, expr.ty, expr.nullable), expr);
        let (columns, exprs) = named.into_iter().map(column).unzip();
        Self::Project { input: Box::new(self), exprs, columns }
    }

    /// Keeps the rows that pass all the conjuncts, if there are any.
    pub fn filter(self, conjuncts: Vec<Expr>) -> Self {
        if conjuncts.is_empty() { self } else { Self::Filter { input: Box::new(self), conjuncts } }
    }

    /// Computes more columns after this plan's own.
    pub fn extend(self, more: impl IntoIterator<Item = (String, Expr)>) -> Self {
        let own = Expr::columns(&self.columns()).into_iter().map(named);
        self.project(own.chain(more).collect::<Vec<_>>())
    }

    /// Joins each row with the rows of a table function.
    pub fn lateral(self, call: Expr, pads: bool) -> Self {
        let (mut columns, generator) =
            (self.columns().into_owned(), call.as_generator().expect("it is a table function"));
        let kept = (0..columns.len()).collect();
        columns.extend(
            generator.columns.iter().map(|column| Column { nullable: column.nullable || pads, ..column.clone() }),
        );
        Self::Lateral { input: Box::new(self), call, pads, kept, columns }
    }

    /// Groups rows.
    pub fn aggregate(self, keys: Vec<Expr>, calls: Vec<Expr>) -> Self {
        let generator = calls.first().and_then(|call| call.kind.aggregator()?.generator());
        let mut columns: Vec<_> =
            keys.iter().chain(calls.iter().filter(|_| generator.is_none())).map(column_for).collect();
        columns.extend(generator.into_iter().flat_map(|(_, generator)| generator.columns.clone()));
        Self::Aggregate { input: Box::new(self), keys, calls, columns }
    }

    /// Keeps the first of equal rows.
    pub(crate) fn distinct(self) -> Self {
        match Expr::columns(&self.columns()) {
            keys if keys.is_empty() => Self::Limit { input: Box::new(self), limit: Limit { offset: 0, fetch: 1 } },
            keys => self.aggregate(keys, Vec::new()),
        }
    }

    /// Joins it with another plan. The optimizer finds the keys among the conditions.
    pub fn join(self, kind: JoinKind, right: Self, conditions: Vec<Expr>) -> Self {
        Self::Join(Join::new(kind, [self, right], Vec::new(), conditions))
    }

    /// Adds the columns of calls with `OVER` that have one partition and order.
    pub fn window(self, calls: Vec<Expr>) -> Self {
        let columns = self.columns().iter().cloned().chain(calls.iter().map(column_for)).collect();
        Self::Window { input: Box::new(self), calls, columns }
    }

    /// The columns of its result.
    pub fn columns(&self) -> Cow<'_, [Column]> {
        let mut plan = self;
        loop {
            match plan {
                Self::Scan(scan) => return scan.selected.iter().map(|&index| scan.declared[index].clone()).collect(),
                Self::Values { columns, .. }
                | Self::Project { columns, .. }
                | Self::Union { columns, .. }
                | Self::Lateral { columns, .. }
                | Self::Aggregate { columns, .. }
                | Self::Join(Join { columns, .. })
                | Self::Window { columns, .. } => return columns.into(),
                Self::Stream { stream, .. } => return stream.columns[..].into(),
                Self::Filter { input, .. } | Self::Limit { input, .. } | Self::Sort { input, .. } => plan = input,
            }
        }
    }

    /// How many columns it has. Unlike [`Plan::columns`], this copies none of a table's.
    pub fn width(&self) -> usize {
        let mut plan = self;
        while let Self::Filter { input, .. } | Self::Limit { input, .. } | Self::Sort { input, .. } = plan {
            plan = input;
        }
        if let Self::Scan(scan) = plan { scan.selected.len() } else { plan.columns().len() }
    }

    /// The plans that it reads.
    pub fn inputs(&self) -> &[Self] {
        match self {
            Self::Scan(_) | Self::Values { .. } => &[],
            with_one_input!(input) => std::slice::from_ref(input),
            Self::Union { inputs, .. } => inputs,
            Self::Join(join) => &join.inputs[..],
        }
    }

    /// The same operator over what `rewrite` makes of each input.
    pub fn map_inputs(mut self, mut rewrite: impl FnMut(Self) -> Self) -> Self {
        let inputs = match &mut self {
            Self::Scan(_) | Self::Values { .. } => &mut [],
            with_one_input!(input) => std::slice::from_mut(&mut **input),
            Self::Union { inputs, .. } => &mut inputs[..],
            Self::Join(join) => &mut join.inputs[..],
        };
        for input in inputs {
            *input = rewrite(std::mem::replace(input, Self::Values { rows: Vec::new(), columns: Vec::new() }));
        }
        self
    }

    /// Shows `visit` the expressions of this operator and of all below it.
    #[recursive]
    pub fn visit_exprs<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        self.inputs().iter().for_each(|input| input.visit_exprs(visit));
        self.visit_own_exprs(visit);
    }

    /// Shows `visit` the expressions of this operator alone.
    pub fn visit_own_exprs<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match self {
            Self::Stream { stream, .. } => stream.all_exprs().chain(stream.inner_exprs()).for_each(visit),
            Self::Values { rows, .. } => rows.iter().flatten().for_each(visit),
            Self::Filter { conjuncts: exprs, .. } | Self::Project { exprs, .. } | Self::Window { calls: exprs, .. } => {
                exprs.iter().for_each(visit);
            }
            Self::Lateral { call, .. } => visit(call),
            Self::Aggregate { keys, calls, .. } => keys.iter().chain(calls).for_each(visit),
            Self::Join(join) => join.keys.iter().flat_map(|key| &key.sides).chain(&join.conditions).for_each(visit),
            Self::Sort { keys, .. } => keys.iter().map(|(key, _)| key).for_each(visit),
            Self::Scan(_) | Self::Union { .. } | Self::Limit { .. } => {}
        }
    }

    /// The same operator with what `rewrite` makes of each of its own expressions.
    pub fn map_exprs(mut self, mut rewrite: impl FnMut(&Expr) -> Expr) -> Self {
        let mut replace = |expr: &mut Expr| *expr = rewrite(expr);
        match &mut self {
            Self::Values { rows, .. } => rows.iter_mut().flatten().for_each(replace),
            Self::Filter { conjuncts: exprs, .. } | Self::Project { exprs, .. } | Self::Window { calls: exprs, .. } => {
                exprs.iter_mut().for_each(replace);
            }
            Self::Lateral { call, .. } => [call].into_iter().for_each(replace),
            Self::Stream { stream, .. } => {
                stream.all_exprs_mut().for_each(&mut replace);
                if let StreamStep::Lookup(step) = &mut stream.step {
                    step.conditions.iter_mut().chain(&mut step.call).for_each(replace);
                }
            }
            Self::Aggregate { keys, calls, .. } => keys.iter_mut().chain(calls).for_each(replace),
            Self::Join(Join { keys, conditions, .. }) => {
                keys.iter_mut().flat_map(|key| &mut key.sides).chain(conditions).for_each(replace)
            }
            Self::Sort { keys, .. } => keys.iter_mut().map(|(key, _)| key).for_each(replace),
            Self::Scan(_) | Self::Union { .. } | Self::Limit { .. } => {}
        }
        self
    }

    /// Whether all the expressions in it give the same again for the same row.
    pub(crate) fn is_repeatable(&self) -> bool {
        let mut holds = true;
        self.visit_exprs(&mut |expr| holds &= expr.properties.is_repeatable());
        holds
    }
}

/// An expression under its own name if it is a column, and else under its text.
pub fn named(expr: Expr) -> (String, Expr) {
    (column_for(&expr).name, expr)
}

fn column_for(expr: &Expr) -> Column {
    let name = if let crate::ExprKind::Column { name, .. } = &expr.kind { name.to_string() } else { expr.to_string() };
    Column::new(name, expr.ty, expr.nullable)
}
