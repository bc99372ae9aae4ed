//! `sqlc._native`, the half of the Python package that touches the library. `sqlc/_native.pyi` describes it.
//!
//! In come SQL, Arrow capsules and the `Definition`s of Python functions; out go results as capsules or Python objects.
//!
//! Invariant: the library is never entered, and no run is dropped, while this thread holds the GIL. Any thread of a run
//! may need it for a Python function.

mod capsules;
mod cells;
mod errors;
mod explanation;
mod functions;
mod gil;
mod interrupt;
mod query;
mod reader;
mod result;
mod run;
mod session;
mod stages;
mod values;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        explanation::Explanation, query::Query, reader::Reader, result::Rows, run::Run, session::Session, stages::Stage,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The tables that a script declares, as far as it can be read.
    #[pyfunction]
    fn created_tables(script: &str) -> Vec<String> {
        sqlc::statements(script).flatten().filter_map(|own| own.created_table().map(str::to_owned)).collect()
    }

    /// Runs the command, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| sqlc::command::main(arguments, crate::functions::add_language))
    }
}
