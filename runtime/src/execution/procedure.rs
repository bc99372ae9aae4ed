//! Compiled routines that run once, on no row: a function's initializers, and its methods that aren't inlined.

use std::any::Any;

use super::FailureSite;
use super::stack::with_stack;
use crate::Result;
use crate::abi::{Context, Frame, PipelineCode, Status};

/// One compiled routine.
pub struct Procedure {
    /// Its entry.
    pub code: PipelineCode,
    /// Where it may fail.
    pub sites: Vec<FailureSite>,
    /// More than its frame takes.
    pub stack_bytes: usize,
}

/// Routines that were compiled together, and the owner of their code.
pub struct Procedures {
    procedures: Vec<Procedure>,
    _code: Box<dyn Any + Send + Sync>,
}

impl Procedures {
    /// # Safety
    /// Each procedure's code reads no input or parameter, writes no output, frees no scratch memory, fails only at
    /// its own sites, and stays valid until `code` is dropped.
    pub unsafe fn new(procedures: Vec<Procedure>, code: Box<dyn Any + Send + Sync>) -> Self {
        Self { procedures, _code: code }
    }

    /// Runs one of them.
    ///
    /// # Safety
    /// `instance` is what the routine expects its one instance to be.
    pub unsafe fn call(&self, index: usize, context: &Context, instance: *mut ()) -> Result<()> {
        let Procedure { code, sites, stack_bytes } = &self.procedures[index];
        let mut frame = Frame::of_one_row(context, &instance);
        // SAFETY: `Procedures::new` was promised code that needs no more of a frame, and the caller the instance.
        if with_stack(*stack_bytes, || unsafe { code(&mut frame) }) == Status::Done as u32 {
            return context.take_panic().map_or(Ok(()), Err);
        }
        // SAFETY: the operands come from this site, and no scratch memory has been freed since.
        Err(unsafe { sites[frame.failed_site].cause(context.take_failure(), &frame.failed_operands) }.0)
    }
}
