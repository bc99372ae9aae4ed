//! Versions of a pipeline's code for the batches in which some of its text is all ASCII, where a character is a byte.
//!
//! A version is compiled while the query runs, and only after so many rows that this pays.

use std::any::Any;
use std::sync::Mutex;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;

use crate::abi::PipelineCode;
use crate::{Result, lock};

/// How many batches' worth of rows go by before each version is compiled.
const BATCHES_PER_VERSION: usize = 8;
const MAX_VERSIONS: usize = 4;
/// A batch of less than this share of a full one isn't worth looking at.
const LEAST_SHARE: usize = 64;

/// Code, and what keeps it valid.
pub type OwnedCode = (PipelineCode, Box<dyn Any + Send + Sync>);

type Compile = dyn Fn(&[usize]) -> Result<OwnedCode> + Send + Sync;

/// The versions of one pipeline's code.
pub struct AsciiVersions {
    columns: Vec<usize>,
    compile: Box<Compile>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The rows that have lacked their version since the last one was compiled.
    waiting_rows: usize,
    /// Each after the columns that it takes to be ASCII.
    versions: Vec<(Vec<usize>, OwnedCode)>,
}

impl AsciiVersions {
    /// `columns` are the inputs whose characters the code counts.
    ///
    /// # Safety
    /// Given some of those, `compile` gives code that does what the pipeline's own does, as long as they hold only ASCII.
    pub unsafe fn new(columns: Vec<usize>, compile: Box<Compile>) -> Self {
        Self { columns, compile, state: Mutex::default() }
    }

    /// The code for a batch, if there is better than the pipeline's own. It lives as long as this does.
    pub(super) fn code_for(&self, arrays: &[ArrayRef], rows: usize, batch_size: usize) -> Result<Option<PipelineCode>> {
        if rows * LEAST_SHARE < batch_size {
            return Ok(None);
        }
        let is_due = |state: &mut State| {
            state.waiting_rows = state.waiting_rows.saturating_add(rows);
            state.waiting_rows > BATCHES_PER_VERSION * batch_size && state.versions.len() < MAX_VERSIONS
        };
        let mut state = lock(&self.state);
        if state.versions.is_empty() && !is_due(&mut state) {
            return Ok(None);
        }
        drop(state);
        let plain: Vec<_> = self.columns.iter().copied().filter(|&column| is_ascii(&arrays[column])).collect();
        let mut state = lock(&self.state);
        if !plain.is_empty() && state.versions.iter().all(|(assumed, _)| *assumed != plain) && is_due(&mut state) {
            let code = (self.compile)(&plain)?;
            state.versions.push((plain.clone(), code));
            state.waiting_rows = 0;
        }
        let fitting = state.versions.iter().filter(|(assumed, _)| assumed.iter().all(|column| plain.contains(column)));
        Ok(fitting.max_by_key(|(assumed, _)| assumed.len()).map(|(_, (code, _))| *code))
    }
}

/// What lies under the NULLs counts too, since the code computes with it.
fn is_ascii(array: &ArrayRef) -> bool {
    array.as_string_opt::<i32>().is_some_and(|texts| {
        let offsets = texts.value_offsets();
        texts.value_data()[offsets[0] as usize..offsets[offsets.len() - 1] as usize].is_ascii()
    })
}
