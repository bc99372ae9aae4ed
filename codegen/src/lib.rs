//! A plan to machine code.
//!
//! The plan is cut into [`Segment`]s at limits, unions and the operators that hold rows. Each is lowered to one
//! routine, which says what a row goes through, and Cranelift compiles that inside a loop over a batch. A segment that
//! calls batch functions is cut further, into rounds. One that counts characters is compiled again while it runs, for
//! the batches whose text is ASCII.
//!
//! Invariant: only this crate knows Cranelift, and it uses no instruction that the host hasn't reported.

mod ascii;
mod cut;
mod emit;
mod evaluate;
mod globals;
mod jit;
mod operators;
mod rounds;
mod routine;
mod segment;
mod values;

use std::sync::Arc;

pub use evaluate::Compiler;
pub use segment::{Segment, Step};
use sqlc_frontend::{Expr, Plan, Settings};
use sqlc_runtime::execution::{Procedure, Procedures, Program};
use sqlc_runtime::{Column, Result, Type};

/// What a query compiles to.
pub struct Compiled {
    /// What runs.
    pub program: Arc<Program>,
    /// The result's columns. One that Flink types NOT NULL admits NULL here if the code can give one.
    pub columns: Vec<Column>,
    /// How each pipeline was made, if that was asked for.
    pub listings: Vec<Listing>,
    /// For each operator of the plan, parents first, the pipeline that its rows come out in.
    pub placement: Vec<usize>,
}

/// How one pipeline was made.
pub struct Listing {
    /// Its operators.
    pub segment: Segment,
    /// The repeated calls that it makes once.
    pub shared_calls: Vec<Expr>,
    /// Its code; none if it only passes columns on.
    pub code: Option<CodeListing>,
}

/// A pipeline's code at each stage.
pub struct CodeListing {
    /// The routine IR.
    pub ir: String,
    /// Cranelift's IR, as it was given.
    pub clif: String,
    /// The machine instructions.
    pub asm: String,
    /// Their size.
    pub bytes: usize,
    /// Whether the rows that pass its filter are found without a branch, before the rest is run on them.
    pub gated: bool,
    /// Whether the loop, or that test, takes four rows at a time.
    pub vectorized: bool,
}

/// What to compile for besides running.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    /// Keep [`Compiled::listings`].
    pub listings: bool,
    /// Count the rows that come out of each filter and table function.
    pub counters: bool,
}

/// Compiles routines that use no column and no parameter.
pub fn compile_procedures(routines: Vec<sqlc_ir::Routine>) -> Result<Procedures> {
    let (mut jit, mut needs, mut procedures) = (jit::Jit::new()?, Vec::new(), Vec::new());
    for (index, routine) in routines.into_iter().enumerate() {
        let lowered = routine::Lowered::procedure(routine);
        needs.push((lowered.routine.tables.sites.clone(), lowered.stack_bytes()));
        jit.compile(index, lowered, false)?;
    }
    let owner = jit.link(|index, code| {
        let (sites, stack_bytes) = std::mem::take(&mut needs[index]);
        procedures.push(Procedure { code, sites, stack_bytes });
    })?;
    // SAFETY: the routines have no columns, each is paired with its own sites, and the owner keeps the code.
    Ok(unsafe { Procedures::new(procedures, owner) })
}

/// Fails where [`compile`] would refuse to lower the plan, and makes no machine code for its pipelines.
pub fn check(plan: Plan, settings: &Settings) -> Result<()> {
    let mut cutter = cut::Cutter::new(settings, Purpose::default())?;
    cutter.jit.is_idle = true;
    cutter.open(plan).and_then(|last| cutter.close(last))?;
    globals::check(&cutter.pipelines)
}

/// Compiles a plan whose `?` parameters have these types.
pub fn compile(plan: Plan, parameters: Vec<Type>, settings: &Settings, purpose: Purpose) -> Result<Compiled> {
    let mut cutter = cut::Cutter::new(settings, purpose)?;
    let columns = cutter.open(plan).and_then(|last| cutter.close(last))?.columns;
    let cut::Cutter { jit, mut pipelines, listings, placement, .. } = cutter;
    globals::check(&pipelines)?;
    let owner = jit.link(|index, code| pipelines[index].code = Some(code))?;
    // SAFETY: each pipeline's code was emitted from the very routine that its description was taken from, and the
    // owner keeps the code and the routines' tables.
    let program = unsafe { Program::new(pipelines, parameters, owner) };
    Ok(Compiled { program: Arc::new(program), columns, listings, placement })
}
