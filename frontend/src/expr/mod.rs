//! Typed expressions. They are immutable and shared, so a clone is cheap and a rewrite copies only what it changes.

mod build;
mod display;
mod relational;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

pub use display::{Name, Quoted};
use recursive::recursive;
pub use relational::{
    AggregateCall, Aggregator, Direction, FrameBound, Generator, GeneratorBody, Needs, Over, OverFunction, OverParts,
    Subquery,
};
use rustc_hash::FxHasher;
use sqlc_ir::Invocation;
use sqlc_runtime::function::{BatchSite, Properties};
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Type, Value};

use crate::builtins::{Builtin, Form};
use crate::external::Translated;

/// An expression over the columns of one row.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

/// What an [`Expr`] is, with what can be said of it without walking it.
pub struct Node {
    /// What it does with its arguments.
    pub kind: ExprKind,
    /// Its arguments.
    pub args: Vec<Expr>,
    /// Its type.
    pub ty: Type,
    /// Whether Flink's type for it admits NULL.
    pub nullable: bool,
    /// Its nodes, with inlined bodies; shared ones count each time.
    pub size: usize,
    /// How deep they nest.
    pub depth: usize,
    /// What holds of all the calls in it.
    pub properties: Properties,
    /// Whether it reads a column or a parameter.
    pub reads_row: bool,
    /// Whether it reads the value of a [`ExprKind::Let`] outside it.
    pub reads_local: bool,
    /// Whether it calls a user's function.
    pub calls_user_function: bool,
    /// Whether one of those is a [`ExprKind::Batch`], or gives its rows by one.
    pub calls_in_batches: bool,
    /// What it holds that takes more than one row to compute.
    pub needs: Needs,
    hash: u64,
}

/// What an expression does.
#[derive(Clone)]
pub enum ExprKind {
    /// A column of the row, or a parameter of the function whose body this is.
    Column {
        /// Its position.
        index: usize,
        /// Its name, for display.
        name: Arc<str>,
    },
    /// A constant.
    Literal(Value),
    /// The `?` at this position.
    Parameter(usize),
    /// A built-in function or operator.
    Builtin(&'static Builtin, &'static Form),
    /// A Rust function.
    Native {
        /// The function and its types.
        invocation: Invocation,
        /// For each argument, whether a NULL is passed on, rather than making the result NULL.
        receives_null: Arc<[bool]>,
    },
    /// A function with a SQL body, whose columns are the arguments.
    Inlined {
        /// The function's name.
        name: Arc<str>,
        /// Its body.
        body: Expr,
    },
    /// A function from a class, as a routine.
    Translated {
        /// The function's name.
        name: Arc<str>,
        /// The overload, for the types of these arguments.
        body: Arc<dyn Translated>,
    },
    /// A function that takes the calls of many rows at once. No loop computes it: the pipeline is cut there.
    Batch {
        /// The function's name.
        name: Arc<str>,
        /// The function and its types.
        site: Arc<BatchSite>,
    },
    /// The argument as this expression's type.
    Cast(CastMode),
    /// Evaluated left to right, as far as needed.
    And,
    /// Evaluated left to right, as far as needed.
    Or,
    /// `(condition, result, ..., otherwise)`.
    Case,
    /// The first argument that isn't NULL. Those after it aren't evaluated.
    Coalesce,
    /// `(value, constants...)`, all of one type.
    In,
    /// `(value, body)`: evaluates the value once, for the body to use as [`ExprKind::Local`].
    Let,
    /// The value of the innermost [`ExprKind::Let`], which is repeated here for display.
    Local(Expr),
    /// A call of a table function. Only a lateral join or an aggregation runs one.
    Generator(Arc<Generator>),
    /// `(arguments..., distinct values..., filter)`: a call of an aggregate.
    Aggregate(Arc<AggregateCall>),
    /// A call with `OVER`; see [`Over::parts`].
    Over(Arc<Over>),
    /// `GROUPING(keys...)`, or without arguments `GROUP_ID()`. It and the next two exist only while a query is bound.
    Grouping,
    /// A subquery, whose arguments are what it uses of the queries around it.
    Subquery(Arc<Subquery>),
    /// The argument at this position of the subquery that it stands in.
    Outer(usize),
}

/// Why a cast is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CastMode {
    /// An operator or function needs it.
    Implicit,
    /// `CAST`.
    Explicit,
    /// `TRY_CAST`, which gives NULL where `CAST` fails.
    Try,
}

impl Expr {
    /// An expression whose arguments have the types that its kind needs.
    pub fn new(kind: ExprKind, args: Vec<Self>, ty: Type, nullable: bool) -> Self {
        let body = if let ExprKind::Inlined { body, .. } = &kind { Some(body) } else { None };
        let parts = || args.iter().chain(body);
        let own = kind.own_properties();
        let mut hasher = FxHasher::default();
        (std::mem::discriminant(&kind), ty, &args, body).hash(&mut hasher);
        match &kind {
            ExprKind::Column { index, .. } | ExprKind::Parameter(index) | ExprKind::Outer(index) => {
                index.hash(&mut hasher)
            }
            ExprKind::Literal(Value::Integer(value)) => value.hash(&mut hasher),
            ExprKind::Literal(Value::Double(value)) => value.to_bits().hash(&mut hasher),
            ExprKind::Literal(Value::Decimal(value)) => value.hash(&mut hasher),
            ExprKind::Literal(Value::String(value)) => value.hash(&mut hasher),
            _ => {}
        }
        let needs = args.iter().fold(kind.needs(), |all, arg| all | arg.needs);
        Self(Arc::new(Node {
            needs,
            size: parts().fold(1, |size: usize, part| size.saturating_add(part.size)),
            depth: 1 + parts().map(|part| part.depth).max().unwrap_or(0),
            properties: parts().fold(own, |all, part| all.and(part.properties)),
            reads_row: matches!(kind, ExprKind::Column { .. } | ExprKind::Parameter(_) | ExprKind::Generator(_))
                || needs != Needs::NOTHING
                || args.iter().any(|a| a.reads_row),
            reads_local: match kind {
                ExprKind::Local(_) => true,
                ExprKind::Let => args[0].reads_local,
                _ => args.iter().any(|arg| arg.reads_local),
            },
            calls_user_function: kind.user_function().is_some() || args.iter().any(|arg| arg.calls_user_function),
            calls_in_batches: kind.batch_site().is_some() || parts().any(|part| part.calls_in_batches),
            hash: hasher.finish(),
            kind,
            args,
            ty,
            nullable,
        }))
    }

    /// The column at `index`.
    pub fn column(index: usize, column: &Column) -> Self {
        Self::new(ExprKind::Column { index, name: column.name.as_str().into() }, Vec::new(), column.ty, column.nullable)
    }

    /// Each of the columns.
    pub fn columns(columns: &[Column]) -> Vec<Self> {
        columns.iter().enumerate().map(|(index, column)| Self::column(index, column)).collect()
    }

    /// A constant of the given type.
    pub fn literal(value: impl Into<Value>, ty: Type) -> Self {
        let value = value.into();
        let nullable = value == Value::Null;
        Self::new(ExprKind::Literal(value), Vec::new(), ty, nullable)
    }

    /// A string constant, typed as Flink types one.
    pub fn text(text: &str) -> Self {
        Self::literal(text, Type::Char(text.chars().count() as u32))
    }

    /// The same operation on other arguments of the same types.
    pub fn with_args(&self, args: Vec<Self>) -> Self {
        if args.iter().zip(&self.args).all(|(new, old)| Arc::ptr_eq(&new.0, &old.0)) && args.len() == self.args.len() {
            return self.clone();
        }
        Self::new(self.kind.clone(), args, self.ty, self.nullable)
    }

    /// Its value, if it is a literal.
    pub fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// Its position, if it is a column.
    pub fn as_column(&self) -> Option<usize> {
        if let ExprKind::Column { index, .. } = self.kind { Some(index) } else { None }
    }

    /// The name of the built-in or operator, if it is a call of one.
    pub fn builtin_name(&self) -> Option<&'static str> {
        if let ExprKind::Builtin(builtin, _) = self.kind { Some(builtin.name) } else { None }
    }

    /// Whether it can be replaced by its value while the query is prepared.
    pub fn is_constant(&self) -> bool {
        !self.reads_row && !self.reads_local && self.properties.deterministic && self.properties.foldable
    }

    /// The terms of an `AND`, or else the expression itself.
    pub fn conjuncts(&self) -> &[Self] {
        if matches!(self.kind, ExprKind::And) { &self.args } else { std::slice::from_ref(self) }
    }

    /// Shows `visit` every node over this row, parents first. Inlined bodies are over rows of their own.
    #[recursive]
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Self)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.visit(visit));
    }

    /// Shows `visit` every call of a user's function, with its name, also those in inlined bodies.
    #[recursive]
    pub fn visit_user_calls<'a>(&'a self, visit: &mut dyn FnMut(&'a Arc<str>, &'a Self)) {
        if let Some(name) = self.kind.user_function() {
            visit(name, self);
        }
        let body = if let ExprKind::Inlined { body, .. } = &self.kind { Some(body) } else { None };
        self.args
            .iter()
            .chain(body)
            .filter(|part| part.calls_user_function)
            .for_each(|part| part.visit_user_calls(visit));
    }

    /// Shows `visit` the position of every column that is read.
    pub fn visit_columns(&self, mut visit: impl FnMut(usize)) {
        self.visit(&mut |node| node.as_column().into_iter().for_each(&mut visit));
    }

    /// The expression with each column replaced by what `replace` makes of it.
    #[recursive]
    pub fn replace_columns(&self, replace: &mut dyn FnMut(usize, &Self) -> Self) -> Self {
        match self.kind {
            ExprKind::Column { index, .. } => replace(index, self),
            _ if !self.reads_row => self.clone(),
            _ => self.with_args(self.args.iter().map(|arg| arg.replace_columns(replace)).collect()),
        }
    }

    /// The expression with these in the place of its columns.
    pub fn over(&self, columns: &[Self]) -> Self {
        self.replace_columns(&mut |index, _| columns[index].clone())
    }

    /// The expression with each column at the position that `moved` gives for its own.
    pub fn renumbered(&self, moved: impl Fn(usize) -> usize) -> Self {
        self.replace_columns(&mut |index, old| {
            let ExprKind::Column { name, .. } = &old.kind else { unreachable!("it is a column") };
            Self::new(ExprKind::Column { index: moved(index), name: name.clone() }, Vec::new(), old.ty, old.nullable)
        })
    }

    /// The expression with the outermost parts replaced of which `replace` makes something.
    #[recursive]
    pub fn rewritten(&self, replace: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        replace(self).unwrap_or_else(|| self.with_args(self.args.iter().map(|arg| arg.rewritten(replace)).collect()))
    }

    /// [`Expr::rewritten`], up to the first failure.
    #[recursive]
    pub fn try_rewritten<E>(&self, replace: &mut dyn FnMut(&Self) -> Result<Option<Self>, E>) -> Result<Self, E> {
        match replace(self)? {
            Some(replaced) => Ok(replaced),
            None => {
                Ok(self.with_args(self.args.iter().map(|arg| arg.try_rewritten(replace)).collect::<Result<_, E>>()?))
            }
        }
    }

    /// Whether it reads no column outside a range.
    pub fn reads_only(&self, columns: &std::ops::Range<usize>) -> bool {
        let mut holds = true;
        self.visit_columns(|index| holds &= columns.contains(&index));
        holds
    }

    /// Whether it reads any column.
    pub fn reads_columns(&self) -> bool {
        !self.reads_only(&(0..0))
    }
}

impl ExprKind {
    /// The name and the site, if this calls a batch function for a value or for rows.
    pub fn batch_site(&self) -> Option<(&Arc<str>, &Arc<BatchSite>)> {
        match self {
            Self::Batch { name, site } => Some((name, site)),
            Self::Generator(generator) if let GeneratorBody::Call(kind) = &generator.body => kind.batch_site(),
            _ => None,
        }
    }

    /// The name of the user's function, if this calls one.
    pub fn user_function(&self) -> Option<&Arc<str>> {
        match self {
            Self::Native { invocation, .. } => Some(&invocation.name),
            Self::Inlined { name, .. } | Self::Translated { name, .. } | Self::Batch { name, .. } => Some(name),
            Self::Generator(generator) => matches!(generator.body, GeneratorBody::Call(_)).then_some(&generator.name),
            other => other.aggregator()?.kind(Action::Accumulate)?.user_function(),
        }
    }
}

impl Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

/// Equal expressions do the same to the same row.
impl PartialEq for Expr {
    #[recursive]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.hash == other.hash && self.ty == other.ty && self.kind == other.kind && self.args == other.args
    }
}

impl PartialEq for ExprKind {
    fn eq(&self, other: &Self) -> bool {
        use ExprKind::*;
        match (self, other) {
            (Column { index: a, .. }, Column { index: b, .. })
            | (Parameter(a), Parameter(b))
            | (Outer(a), Outer(b)) => a == b,
            (Generator(a), Generator(b)) => Arc::ptr_eq(a, b),
            (Subquery(a), Subquery(b)) => Arc::ptr_eq(a, b),
            (Aggregate(a), Aggregate(b)) => a == b,
            (Over(a), Over(b)) => a == b,
            (Grouping, Grouping) => true,
            (Literal(a), Literal(b)) => a.is_identical(b),
            (Builtin(_, a), Builtin(_, b)) => std::ptr::eq(*a, *b),
            (Native { invocation: a, .. }, Native { invocation: b, .. }) => {
                a.function.identity() == b.function.identity() && a.signature == b.signature
            }
            (Inlined { body: a, .. }, Inlined { body: b, .. }) => a == b,
            (Translated { body: a, .. }, Translated { body: b, .. }) => Arc::ptr_eq(a, b),
            (Batch { site: a, .. }, Batch { site: b, .. }) => a == b,
            (Cast(a), Cast(b)) => a == b,
            (And, And)
            | (Or, Or)
            | (Case, Case)
            | (Coalesce, Coalesce)
            | (In, In)
            | (Let, Let)
            | (Local(_), Local(_)) => true,
            _ => false,
        }
    }
}

impl Eq for Expr {}
