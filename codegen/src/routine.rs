//! Lowers a segment to the routine for one of its rows, and works out what the loop around it needs.

use std::sync::Arc;

use sqlc_frontend::lower::{Lowerer, Row};
use sqlc_frontend::{Expr, Settings};
use sqlc_ir::{Gate, Op, Routine, Val};
use sqlc_runtime::execution::{FailureSite, Output, Reason, Validity};
use sqlc_runtime::function::Resident;
use sqlc_runtime::{Column, Result};

use crate::{Segment, Step};

/// A segment as IR.
#[derive(Clone)]
pub(crate) struct Lowered {
    pub routine: Routine,
    /// Finds the rows to run the routine on.
    pub gate: Option<Gate>,
    pub columns: Vec<Column>,
    /// `Emit` has a value for each computed one.
    pub outputs: Vec<Output>,
    /// The input columns that are read.
    pub read: Vec<usize>,
    pub drops_rows: bool,
    /// Whether a row may give many, so that the outputs may fill up and move at any of them.
    pub expands: bool,
    /// Whether the loop must stop when it has emitted enough.
    pub has_quota: bool,
    pub counters: usize,
    /// Whether it runs within another routine's row, whose scratch memory it must leave alone.
    pub is_procedure: bool,
    /// The functions to keep an instance of: the routine's residents, and then its Rust functions.
    pub functions: Vec<(Arc<str>, Arc<dyn Resident>)>,
    /// The site for a string that is too long.
    pub allocation_site: usize,
    pub shared_calls: Vec<Expr>,
}

impl Lowered {
    /// A routine without columns.
    pub fn procedure(mut routine: Routine) -> Self {
        Self {
            allocation_site: add_allocation_site(&mut routine),
            routine,
            gate: None,
            columns: Vec::new(),
            outputs: Vec::new(),
            read: Vec::new(),
            drops_rows: false,
            expands: false,
            has_quota: false,
            counters: 0,
            is_procedure: true,
            functions: Vec::new(),
            shared_calls: Vec::new(),
        }
    }

    /// More than its code's frame takes, were every value parked, spilled and passed in a slot.
    pub fn stack_bytes(&self) -> usize {
        let gate = self.gate.as_ref().map_or(0, |gate| gate.routine.value_count());
        128 * (self.routine.value_count() + gate + self.outputs.len())
    }

    pub fn needs_code(&self) -> bool {
        let does_more = |value: Val| self.routine[value].op != Op::Emit || !self.routine[value].args.is_empty();
        self.drops_rows || self.routine.instructions().any(does_more)
    }
}

pub(crate) fn lower(segment: &Segment, settings: &Settings, count_rows: bool) -> Result<Lowered> {
    let (mut lowerer, lateral) = (Lowerer::new(settings), segment.lateral().and_then(Expr::as_generator));
    // A table function may never give a row.
    let mut drops_rows = true;
    let (row, mut shared) = (lowerer.input_row(&segment.inputs), vec![None; segment.columns.len()]);
    run_steps(&mut lowerer, &segment.steps, &row, count_rows.then_some(0), false, &mut |lowerer, row, is_filtered| {
        drops_rows = is_filtered;
        shared = (0..segment.columns.len()).map(|index| row.input_behind(index).filter(|_| !drops_rows)).collect();
        let computed = segment.columns.iter().enumerate().filter(|(index, _)| shared[*index].is_none());
        let operands: Vec<_> = computed.map(|(index, column)| lowerer.stored(row, index, column)).collect();
        lowerer.builder.emit(&operands);
    });
    let counters = segment.steps.iter().filter(|step| count_rows && !matches!(step, Step::Project(..))).count();
    let lowered = lowerer.finish()?;
    let mut routine = sqlc_ir::optimize(lowered.routine);
    let (outputs, columns) = match lateral {
        Some(generator) => plan_expanded_outputs(&routine, segment, !generator.is_inlined()),
        None => plan_outputs(&mut routine, segment, &shared, drops_rows),
    };
    let mut routine = sqlc_ir::optimize(routine);
    let gate = drops_rows.then(|| sqlc_ir::split_gate(&mut routine)).flatten();
    let allocation_site = add_allocation_site(&mut routine);
    Ok(Lowered {
        is_procedure: false,
        read: columns_read([&routine].into_iter().chain(gate.as_ref().map(|gate| &gate.routine))),
        functions: functions_called(&routine),
        expands: lateral.is_some(),
        has_quota: drops_rows && lateral.is_none() && segment.limit.is_some(),
        shared_calls: lowered.shared_calls,
        routine,
        gate,
        columns,
        outputs,
        drops_rows,
        counters,
        allocation_site,
    })
}

fn add_allocation_site(routine: &mut Routine) -> usize {
    let expression = Arc::new("building a string");
    routine.tables.sites.push(FailureSite {
        expression,
        reason: Reason::Reported,
        operands: Vec::new(),
        in_flink: None,
    });
    routine.tables.sites.len() - 1
}

/// Builds `emit` for each row that comes out of the steps, and tells it whether those may be other rows than went in.
/// `counter` is the next one to count rows in, if they are.
fn run_steps<'a>(
    lowerer: &mut Lowerer<'a>,
    steps: &[Step],
    row: &Row,
    mut counter: Option<usize>,
    mut is_filtered: bool,
    emit: &mut dyn FnMut(&mut Lowerer<'a>, &Row, bool),
) {
    let (done, mut projected, mut is_expanded) = (lowerer.builder.label(&[]), None, false);
    for (index, step) in steps.iter().enumerate() {
        let row = projected.as_ref().unwrap_or(row);
        match step {
            Step::Project(exprs, _) => projected = Some(lowerer.project(exprs, row)),
            Step::Filter(conjuncts) => {
                for conjunct in conjuncts {
                    let holds = lowerer.holds(conjunct, row);
                    is_filtered |= lowerer.builder.routine().number(holds) != Some(1);
                    let fails = lowerer.builder.not(holds);
                    lowerer.builder.jump_if(fails, done, &[]);
                }
                counter = count(lowerer, counter);
            }
            Step::Lateral { call, kept, pads } => {
                lowerer.generate(call, row, kept, *pads, &mut |lowerer, row| {
                    let counter = count(lowerer, counter);
                    run_steps(lowerer, &steps[index + 1..], row, counter, true, emit);
                });
                is_expanded = true;
                break;
            }
        }
    }
    if !is_expanded {
        emit(lowerer, projected.as_ref().unwrap_or(row), is_filtered);
    }
    lowerer.builder.jump(done, &[]);
    lowerer.builder.enter(done);
}

fn count(lowerer: &mut Lowerer<'_>, counter: Option<usize>) -> Option<usize> {
    counter.inspect(|&counter| lowerer.builder.count(counter)).map(|counter| counter + 1)
}

/// The outputs of a routine that emits in many places, and with `is_called`, through a function too.
fn plan_expanded_outputs(routine: &Routine, segment: &Segment, is_called: bool) -> (Vec<Output>, Vec<Column>) {
    let rows: Vec<_> =
        routine.instructions().filter(|&value| matches!(routine[value].op, Op::Emit | Op::Hold)).collect();
    let planned = segment.columns.iter().enumerate().map(|(index, column)| {
        let validities =
            rows.iter().map(|&row| routine[row].args.get(2 * index + 1).map(|&valid| routine.number(valid)));
        let nullable = validities.into_iter().any(|valid| valid.map_or(is_called, |valid| valid != Some(1)));
        let validity = if nullable { Validity::PerRow } else { Validity::AllOf(Vec::new()) };
        (Output::Computed(column.ty, validity), Column { nullable: column.nullable || nullable, ..column.clone() })
    });
    planned.unzip()
}

/// Decides how each output gets its validity. Where that takes no work per row, `Emit` is relieved of it.
fn plan_outputs(
    routine: &mut Routine,
    segment: &Segment,
    shared: &[Option<usize>],
    drops_rows: bool,
) -> (Vec<Output>, Vec<Column>) {
    let emit = routine.instructions().find(|&value| routine[value].op == Op::Emit);
    let (always, mut position) = (routine.add_number(sqlc_ir::Repr::Bool, 1), 0);
    let planned = segment.columns.iter().zip(shared).map(|(column, shared)| {
        let with_nulls = |nullable: bool| Column { nullable: column.nullable || nullable, ..column.clone() };
        if let Some(input) = *shared {
            return (Output::Shared(input), with_nulls(segment.inputs[input].nullable));
        }
        let Some(emit) = emit else {
            return (Output::Computed(column.ty, Validity::AllOf(Vec::new())), column.clone());
        };
        let valid = routine[emit].args[position + 1];
        let inputs =
            sqlc_ir::conjunction_of_validities(routine, valid).filter(|inputs| inputs.is_empty() || !drops_rows);
        // A NULL string still needs its validity, to be written as no bytes.
        if inputs.is_some() && sqlc_ir::Repr::of(column.ty) != sqlc_ir::Repr::Str {
            routine[emit].args[position + 1] = always;
        }
        position += 2;
        let nullable = inputs.as_ref().is_none_or(|inputs| !inputs.is_empty());
        (Output::Computed(column.ty, inputs.map_or(Validity::PerRow, Validity::AllOf)), with_nulls(nullable))
    });
    planned.unzip()
}

fn columns_read<'a>(routines: impl Iterator<Item = &'a Routine>) -> Vec<usize> {
    let ops = routines.flat_map(|routine| routine.instructions().map(|value| routine[value].op));
    let inputs = ops.filter_map(|op| {
        if let Op::Input(column, _) | Op::InputValid(column) = op { Some(column as usize) } else { None }
    });
    inputs.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn functions_called(routine: &Routine) -> Vec<(Arc<str>, Arc<dyn Resident>)> {
    let mut seen = rustc_hash::FxHashSet::default();
    let indices = routine
        .instructions()
        .filter_map(|value| if let Op::Invoke(index) = routine[value].op { Some(index) } else { None });
    let invocations = indices.map(|index| &routine.tables.invocations[index as usize]);
    let first_calls = invocations.filter(|invocation| seen.insert(invocation.function.identity()));
    let natives = first_calls.map(|invocation| (invocation.name.clone(), invocation.function.resident()));
    routine.tables.residents.iter().cloned().chain(natives).collect()
}
