//! A compiled query, as its driver sees it.

use std::any::Any;
use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::{AsciiVersions, FailureSite, Prelude};
use crate::abi::PipelineCode;
use crate::connector::{ColumnPredicate, Source};
use crate::function::Resident;
use crate::operators::Operator;
use crate::{Column, Type};

/// Pipelines, and the owner of their machine code.
pub struct Program {
    pipelines: Vec<Pipeline>,
    parameters: Vec<Type>,
    _code: Box<dyn Any + Send + Sync>,
}

impl Program {
    /// # Safety
    /// Each pipeline's code was compiled for exactly what the pipeline and `parameters` describe, and stays
    /// valid, with all that it points to, until `code` is dropped.
    pub unsafe fn new(pipelines: Vec<Pipeline>, parameters: Vec<Type>, code: Box<dyn Any + Send + Sync>) -> Self {
        Self { pipelines, parameters, _code: code }
    }

    /// The pipelines, each before its target.
    pub fn pipelines(&self) -> &[Pipeline] {
        &self.pipelines
    }

    /// The pipelines of each side that a hash join holds.
    pub(super) fn held_sides(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let operators = self.pipelines.iter().filter_map(|pipeline| pipeline.operator.as_ref());
        operators.filter_map(|own| if let Operator::Probe(probe) = own { Some(probe.build_side.clone()) } else { None })
    }

    /// The types of the `?` parameters.
    pub fn parameters(&self) -> &[Type] {
        &self.parameters
    }
}

/// One loop over a batch.
pub struct Pipeline {
    /// Where its batches come from.
    pub origin: Origin,
    /// What adds columns to them, if it calls batch functions.
    pub prelude: Option<Prelude>,
    /// Their columns, with those.
    pub inputs: Vec<Column>,
    /// The inputs that the code reads.
    pub read: Vec<usize>,
    /// The loop; none if every output is shared with an input.
    pub code: Option<PipelineCode>,
    /// Quicker loops, if it counts characters.
    pub ascii_versions: Option<AsciiVersions>,
    /// The most stack that the loop takes.
    pub stack_bytes: usize,
    /// Whether fewer rows may come out than went in.
    pub drops_rows: bool,
    /// Whether more may. It then also counts as dropping rows.
    pub expands: bool,
    /// Where each output column comes from.
    pub outputs: Vec<Output>,
    /// The schema of its output.
    pub schema: SchemaRef,
    /// The functions that it keeps an instance of, by name.
    pub functions: Vec<(Arc<str>, Arc<dyn Resident>)>,
    /// What each of the code's checks guards against.
    pub sites: Vec<FailureSite>,
    /// How many row counters the code keeps.
    pub counters: usize,
    /// Applies to the rows that come out.
    pub limit: Option<Limit>,
    /// Takes them, in a pipeline that has no limit.
    pub operator: Option<Operator>,
    /// The pipeline that takes them or the operator's; none for the query's result.
    pub target: Option<usize>,
}

impl Pipeline {
    pub(super) fn is_driven(&self) -> bool {
        matches!(self.origin, Origin::Driven)
    }
    /// Whether it must see its rows in order, on one thread.
    pub fn is_stateful(&self) -> bool {
        self.stateful_functions().next().is_some()
    }

    /// The names of the functions that make it so. One may come more than once.
    pub fn stateful_functions(&self) -> impl Iterator<Item = &Arc<str>> {
        let resident = self.functions.iter().filter(|(_, function)| function.is_stateful()).map(|(name, _)| name);
        let visits = self.prelude.iter().flat_map(Prelude::visits);
        resident.chain(visits.filter(|visit| visit.function().properties().stateful).map(|visit| &visit.name))
    }
}

/// Where a pipeline's batches come from.
#[derive(Clone)]
pub enum Origin {
    /// The caller pushes them.
    Pushed {
        /// The input's name.
        name: Arc<str>,
        /// All its columns.
        declared: Arc<[Column]>,
        /// Those that are the pipeline's inputs.
        columns: Vec<usize>,
    },
    /// They are read from a table.
    Scan {
        /// The table.
        source: Arc<dyn Source>,
        /// The columns to read.
        columns: Vec<usize>,
        /// What the source may skip rows by.
        predicates: Vec<ColumnPredicate>,
    },
    /// Other pipelines have this one as their target.
    Upstream,
    /// A later pipeline's operator runs it, and takes what it gives.
    Driven,
}

/// How one output column is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// It is this input column, untouched.
    Shared(usize),
    /// The code writes its values.
    Computed(Type, Validity),
}

/// Which rows of a computed column aren't NULL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Validity {
    /// Those where none of these inputs is NULL, found a word at a time. With no inputs, all rows.
    AllOf(Vec<usize>),
    /// The code says so for each row.
    PerRow,
}

/// `OFFSET` and `LIMIT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// Rows to skip.
    pub offset: u64,
    /// Rows to keep after those; `u64::MAX` for all.
    pub fetch: u64,
}

impl Limit {
    /// Keeps every row.
    pub const NONE: Self = Self { offset: 0, fetch: u64::MAX };
}
