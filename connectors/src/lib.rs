//! sqlc's tables: files, the standard input, generated rows, print-outs, and lookups over HTTP and in Redis.
//!
//! In come a table's declaration or a bare path; out go the [`Source`](sqlc_runtime::connector::Source)s and
//! [`Writer`](sqlc_runtime::connector::Writer)s that a query reads and writes. This crate knows no SQL and no plan.
//!
//! `filesystem` finds a table's files and publishes new ones, and a `Format` reads or writes one of them. `csv` and
//! `json` only split records into cells, which `text` converts; `columnar` holds Parquet and Arrow. Both
//! build nested columns through `nested`. `infer` works out a declaration for a file that has none. `network` asks
//! servers for the rows of a key.
//!
//! Invariants: no content of a file causes a panic, memory doesn't grow with a file's length, and no value is
//! changed silently unless the table's `InvalidResults` asks for Flink's.

mod atomic_file;
mod columnar;
mod csv;
mod datagen;
mod extensions;
mod filesystem;
mod format;
mod infer;
mod json;
mod nested;
#[cfg(any(feature = "http", feature = "redis"))]
mod network;
mod open_file;
mod options;
mod pace;
mod print;
mod prune;
mod results;
mod stdin;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;

use sqlc_runtime::connector::Connector;

pub use atomic_file::AtomicFile;
pub use extensions::FileKind;
pub use infer::open_table;
pub use results::{ResultFormat, result_writer};
pub use stdin::claim_stdin;

/// The built-in connectors, each with the name that `'connector' = '...'` selects it by.
pub fn standard() -> Vec<(&'static str, Arc<dyn Connector>)> {
    vec![
        ("filesystem", Arc::new(filesystem::FileSystem)),
        ("stdin", Arc::new(stdin::Stdin)),
        ("datagen", Arc::new(datagen::DataGen)),
        ("print", Arc::new(print::Print)),
        ("blackhole", Arc::new(print::BlackHole)),
        #[cfg(feature = "http")]
        ("http", Arc::new(network::http::Http)),
        #[cfg(feature = "redis")]
        ("redis", Arc::new(network::redis::Redis)),
    ]
}
