//! One thread's instances of some pipelines' functions, and the call into their machine code.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;

use super::budget::Reservation;
use super::failure::describe_row;
use super::flow::{Flow, Next};
use super::input::{Inputs, admit, is_admitted};
use super::output::{Outputs, batch_of, passed_on};
use super::prelude::Guests;
use super::shared::Shared;
use super::stack::with_stack;
use super::{Origin, Prelude};
use crate::abi::{Context, Frame, MAX_VALUE_BYTES, PipelineCode, Status};
use crate::function::{Instance, Resident};
use crate::{Column, Error, Result, layout};

/// Runs pipelines that share their functions' instances: one alone, or those that one operator drives.
pub(crate) struct Worker {
    context: Context,
    functions: Vec<(Arc<str>, Arc<dyn Resident>)>,
    /// One for each function, until they are closed.
    instances: Vec<Box<dyn Instance>>,
    pub(super) guests: Guests,
    /// For what the instances and the accumulators hold.
    memory: Reservation,
    loops: Vec<Loop>,
}

/// What one pipeline needs between batches.
struct Loop {
    pipeline: usize,
    /// Where each of its functions stands among the worker's.
    positions: Vec<usize>,
    addresses: Addresses,
    /// Those of its inputs.
    layouts: Vec<DataType>,
    counters: Vec<u64>,
    inputs: Inputs,
    outputs: Outputs,
}

struct Addresses(Vec<*mut ()>);

// SAFETY: they point into the boxes of `Worker::instances`, which are `Send` and move with them.
unsafe impl Send for Addresses {}

/// What came of running some rows.
struct Step {
    /// The output of the rows that finished, which is still to be delivered.
    batch: RecordBatch,
    /// How many input rows those were.
    consumed: usize,
    /// Why the next row didn't.
    failure: Option<Error>,
}

impl Worker {
    /// `holder` names it if it takes too much memory.
    pub fn open(
        shared: &Shared,
        pipelines: impl IntoIterator<Item = usize>,
        holder: Option<&Arc<str>>,
    ) -> Result<Self> {
        let mut functions: Vec<(Arc<str>, Arc<dyn Resident>)> = Vec::new();
        let prelude = |index: usize| shared.program.pipelines()[index].prelude.iter();
        let with_rounds = |index| [index].into_iter().chain(prelude(index).flat_map(Prelude::pipelines));
        let loops = pipelines.into_iter().flat_map(with_rounds).map(|index| {
            let pipeline = &shared.program.pipelines()[index];
            let positions = pipeline.functions.iter().map(|function| {
                functions.iter().position(|(_, known)| Arc::ptr_eq(known, &function.1)).unwrap_or_else(|| {
                    functions.push(function.clone());
                    functions.len() - 1
                })
            });
            Loop {
                pipeline: index,
                positions: positions.collect(),
                addresses: Addresses(Vec::new()),
                layouts: pipeline.inputs.iter().map(|column| layout::arrow_type(column.ty)).collect(),
                counters: vec![0; pipeline.counters],
                inputs: Inputs::default(),
                outputs: Outputs::default(),
            }
        });
        let loops = loops.collect();
        let names = || functions.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(" or ").into();
        let memory = shared.budget.reservation(holder.cloned().unwrap_or_else(names));
        let context = Context::new(shared.started, MAX_VALUE_BYTES)
            .cancelled_by(shared.canceller.clone())
            .limited_to(shared.options.memory_limit);
        let mut worker = Self { context, functions, instances: Vec::new(), guests: Guests::default(), memory, loops };
        for (name, function) in &worker.functions {
            let opened = function.open(&shared.options.functions, &worker.context);
            worker.instances.push(opened.map_err(|error| error.context(format!("opening {name} failed")))?);
        }
        for prelude in worker.loops.iter().flat_map(|own| prelude(own.pipeline)) {
            worker.guests.open(shared, prelude)?;
        }
        Ok(worker)
    }

    /// Closes every function, and reports the first that fails.
    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        let closed = self.instances.drain(..).zip(&self.functions).map(|(mut instance, (name, _))| {
            let closed = self.context.closing(|context| instance.close(context));
            shared.record(self.loops[0].pipeline, |statistics| {
                for (metric, value) in instance.metrics() {
                    *statistics.metrics.entry((name.clone(), metric)).or_default() += value;
                }
            });
            closed.map_err(|error| error.context(format!("closing {name} failed")))
        });
        let closed = closed.fold(Ok(()), Result::and);
        closed.and(self.loops.first().map_or(Ok(()), |first| self.guests.close(shared, first.pipeline)))
    }

    /// Notes that every accumulator that it has made is gone.
    pub fn forget_accumulators(&mut self) {
        self.context.forget_kept();
    }

    /// Runs a pipeline over the rows of its input columns. `quota` is the most output rows that can be of use.
    pub fn run(
        &mut self,
        shared: &Shared,
        index: usize,
        rows: (&[ArrayRef], usize),
        quota: usize,
        next: &mut Next<'_>,
    ) -> Flow {
        match &shared.program.pipelines()[index].prelude {
            Some(prelude) => self.run_rounds(shared, (index, prelude), rows, quota, next),
            None => self.run_code(shared, index, rows, quota, next),
        }
    }

    /// Runs a pipeline's own loop, on rows that have been through any prelude.
    pub(super) fn run_code(
        &mut self,
        shared: &Shared,
        index: usize,
        (columns, rows): (&[ArrayRef], usize),
        mut quota: usize,
        next: &mut Next<'_>,
    ) -> Flow {
        let (pipeline, mut start) = (&shared.program.pipelines()[index], 0);
        let position = self.loops.iter().position(|own| own.pipeline == index).expect("it was opened for the pipeline");
        while start < rows && quota > 0 {
            shared.canceller.check()?;
            let wanted = if pipeline.drops_rows { usize::MAX } else { quota };
            let count = (rows - start).min(shared.options.batch_size).min(wanted);
            let origin = pipeline.prelude.is_none().then_some(&pipeline.origin);
            let mut stopwatch = shared.stopwatch();
            let input = |at: usize| columns.get(place_in_batch(origin, at));
            let is_as_wanted = count == rows
                && (pipeline.inputs.iter().zip(&self.loops[position].layouts).enumerate()).all(
                    |(at, (column, layout))| {
                        input(at).is_some_and(|array| array.len() == rows && is_admitted(array, column, layout))
                    },
                );
            let step = if is_as_wanted && let Some(arrays) = passed_on(pipeline, input) {
                Ok(Step { batch: batch_of(&pipeline.schema, arrays, rows)?, consumed: rows, failure: None })
            } else {
                let arrays: Cow<'_, [_]> = match origin {
                    _ if !is_as_wanted => select(origin, &pipeline.inputs, columns, start, count)?.into(),
                    Some(Origin::Pushed { columns: own, .. }) => own.iter().map(|&at| columns[at].clone()).collect(),
                    _ => columns[..pipeline.inputs.len()].into(),
                };
                self.step(shared, position, &arrays, count, quota, &mut |batch| stopwatch.paused(|| next(batch)))
            };
            shared.record(index, |statistics| {
                statistics.compute += stopwatch.elapsed();
                statistics.rows_in += step.as_ref().map_or(1, |step| step.consumed as u64);
                for (total, count) in statistics.counters.iter_mut().zip(&mut self.loops[position].counters) {
                    *total += std::mem::take(count);
                }
            });
            let Step { batch, consumed, failure } = step?;
            (start, quota) = (start + consumed, quota.saturating_sub(batch.num_rows()));
            next(batch)?;
            failure.filter(|_| quota > 0).map_or(Ok(()), Err)?;
            let held = self.instances.iter().map(|instance| instance.memory()).sum::<usize>();
            self.memory.resize(held + self.context.kept())?;
        }
        Ok(())
    }

    /// Runs at most a batch's worth of rows. If they give more than a batch holds, `overflow` gets the full ones.
    fn step(
        &mut self,
        shared: &Shared,
        position: usize,
        arrays: &[ArrayRef],
        rows: usize,
        quota: usize,
        overflow: &mut Next<'_>,
    ) -> Result<Step, super::flow::Halt> {
        assert_eq!(self.instances.len(), self.functions.len(), "no batch comes after the functions are closed");
        let Loop { pipeline, positions, addresses, counters, inputs, outputs, .. } = &mut self.loops[position];
        let pipeline = &shared.program.pipelines()[*pipeline];
        let code = match &pipeline.ascii_versions {
            Some(versions) => versions.code_for(arrays, rows, shared.options.batch_size)?.or(pipeline.code),
            None => pipeline.code,
        };
        self.instances.iter_mut().for_each(|instance| instance.between_rows());
        self.context.reset_scratch();
        addresses.0.clear();
        addresses.0.extend(positions.iter().map(|&at| self.instances[at].address()));
        inputs.point_at(pipeline, arrays, rows, &mut self.context.view);
        let quota = if pipeline.expands { quota.min(shared.options.batch_size) } else { quota };
        // A stream's operator mostly gives two changes for a row, and a lone row shouldn't pay for a whole batch.
        let room = match pipeline.expands {
            true if shared.options.streams && pipeline.is_driven() => quota.min(2 * rows + 1),
            true => quota,
            false => rows,
        };
        let (columns, mut flow) = (outputs.reserve(pipeline, room), Ok(()));
        let mut flush = |frame: &mut Frame| {
            // SAFETY: the code reports how many rows it wrote.
            let batch = unsafe { outputs.finish(pipeline, arrays, frame.emitted, frame.emitted) };
            (frame.outputs, frame.emitted, frame.quota) = (outputs.reserve(pipeline, quota), 0, quota);
            flow = shared.canceller.check().and(batch).map_err(Into::into).and_then(&mut *overflow);
            flow.is_ok()
        };
        let mut frame = Frame {
            context: &raw mut self.context,
            inputs: inputs.columns(),
            outputs: columns,
            parameters: shared.parameters.slots.as_ptr(),
            instances: addresses.0.as_ptr(),
            counters: counters.as_mut_ptr(),
            row: if pipeline.code.is_some() { 0 } else { rows },
            end: rows,
            emitted: 0,
            quota: if pipeline.expands { room } else { quota },
            failed_site: 0,
            failed_operands: Vec::new(),
            tenants: &raw mut self.instances[..],
            expands: pipeline.expands,
            expansion: pipeline.expands.then(|| crate::abi::Expansion::new(&pipeline.outputs, &mut flush)),
        };
        let succeeded =
            code.is_none_or(|code| with_stack(pipeline.stack_bytes, || call(code, &mut frame, inputs, arrays, rows)));
        let Frame { row, emitted, failed_site, failed_operands, .. } = frame;
        let reported = self.context.take_failure();
        self.context.take_panic().map_or(flow, |panic| Err(panic.into()))?;
        let failure = (!succeeded).then(|| {
            let row = describe_row(&pipeline.inputs, arrays, row);
            // SAFETY: the operands come from this site, and neither the batch nor the scratch memory has changed.
            unsafe { pipeline.sites[failed_site].describe(reported, &failed_operands, &row) }
        });
        let emitted = if pipeline.drops_rows { emitted } else { row };
        // SAFETY: the code reports how many rows it wrote.
        let batch = unsafe { outputs.finish(pipeline, arrays, if pipeline.expands { emitted } else { row }, emitted) }?;
        Ok(Step { batch, consumed: row, failure })
    }
}

/// Runs the code over the stretches between which strings must move to padded copies.
fn call(code: PipelineCode, frame: &mut Frame<'_>, inputs: &mut Inputs, arrays: &[ArrayRef], rows: usize) -> bool {
    loop {
        let end = inputs.pad_from(arrays, frame.row, rows);
        (frame.inputs, frame.end) = (inputs.columns(), end);
        // SAFETY: `Program::new` was promised code for this pipeline. The frame points at arrays that `select` put in
        // its inputs' layouts, padded up to `end`, and at outputs with room for all that the code writes.
        if unsafe { code(frame) } != Status::Done as u32 {
            return false;
        }
        if frame.row < end || end == rows || frame.emitted >= frame.quota {
            return true;
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Only a run that failed or was abandoned has instances left, and it has nobody to tell.
        self.instances.iter_mut().for_each(|instance| _ = self.context.closing(|context| instance.close(context)));
    }
}

/// Where a batch from this origin has one of a pipeline's inputs.
fn place_in_batch(origin: Option<&Origin>, input: usize) -> usize {
    if let Some(Origin::Pushed { columns, .. }) = origin { columns[input] } else { input }
}

/// A pipeline's input columns of some rows of a batch, which may have come straight from its origin.
pub(super) fn select(
    origin: Option<&Origin>,
    inputs: &[Column],
    batch: &[ArrayRef],
    start: usize,
    rows: usize,
) -> Result<Vec<ArrayRef>> {
    let mut arrays = Vec::with_capacity(inputs.len());
    for (position, column) in inputs.iter().enumerate() {
        let missing = || Error::data(format!("a batch lacks the column '{}'", column.name));
        let array = batch.get(place_in_batch(origin, position)).ok_or_else(missing)?;
        arrays.push(if rows == array.len() { admit(array, column) } else { admit(&array.slice(start, rows), column) }?);
    }
    Ok(arrays)
}
