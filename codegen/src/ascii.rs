//! Compiles a pipeline again while it runs, once some of its text has turned out to be ASCII.

use sqlc_runtime::Result;
use sqlc_runtime::execution::{AsciiVersions, OwnedCode};

use crate::jit::Jit;
use crate::routine::Lowered;

/// A longer routine would hold the run up for too long.
const MAX_VALUES: usize = 10_000;

pub(crate) fn versions(lowered: &Lowered) -> Option<AsciiVersions> {
    // Behind a gate, most of the text that would be looked at may never be read.
    if lowered.gate.is_some() || lowered.routine.value_count() > MAX_VALUES {
        return None;
    }
    let columns = lowered.routine.columns_counted_in_characters();
    (!columns.is_empty()).then(|| {
        let general = lowered.clone();
        // SAFETY: only the routine differs from the pipeline's, in what can't happen on ASCII, and it keeps its tables.
        unsafe { AsciiVersions::new(columns, Box::new(move |plain| compile(general.clone(), plain))) }
    })
}

fn compile(general: Lowered, plain: &[usize]) -> Result<OwnedCode> {
    let (mut jit, mut code) = (Jit::new()?, None);
    jit.compile(0, Lowered { routine: sqlc_ir::assume_ascii(general.routine, plain), ..general }, false)?;
    let owner = jit.link(|_, own| code = Some(own))?;
    Ok((code.expect("one function was compiled"), owner))
}
