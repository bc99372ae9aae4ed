//! Tests pairs of rows against what a join's condition has besides its keys.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Int32Array};

use super::{Joined, Residual};
use crate::Result;
use crate::execution::{Shared, Worker, settled};

/// A [`Residual`] in one run.
pub(super) struct Tester {
    pipeline: usize,
    /// The columns that it reads.
    pub inputs: Vec<Joined>,
    worker: Worker,
}

impl Tester {
    pub fn open(shared: &Shared, residual: Option<&Residual>) -> Result<Option<Self>> {
        let Some(&Residual { pipeline, ref inputs }) = residual else { return Ok(None) };
        Ok(Some(Self { pipeline, inputs: inputs.clone(), worker: Worker::open(shared, [pipeline], None)? }))
    }

    /// Takes the inputs of so many pairs, and gives `keep` the position of each that matches, in order.
    pub fn test(
        &mut self,
        shared: &Shared,
        mut inputs: Vec<ArrayRef>,
        count: usize,
        mut keep: impl FnMut(usize),
    ) -> Result<()> {
        inputs.insert(0, Arc::new(Int32Array::from_iter_values(0..count as i32)));
        settled(self.worker.run(shared, self.pipeline, (&inputs, count), usize::MAX, &mut |numbers| {
            numbers.column(0).as_primitive::<Int32Type>().values().iter().for_each(|&at| keep(at as usize));
            Ok(())
        }))
    }

    pub fn close(&mut self, shared: &Shared) -> Result<()> {
        self.worker.close(shared)
    }
}
