//! What sqlc's machine code calls, and what drives it.
//!
//! In come a compiled [`Program`](execution::Program) and Arrow batches; out go Arrow batches. This crate knows no SQL
//! text and no plan. It holds:
//! - the data model: [`Type`], [`Value`], their Arrow [`layout`] and their [`text`];
//! - the [`abi`] and the [`kernels`] that generated code calls through it;
//! - the [`execution`] of compiled pipelines, and the [`operators`] that hold rows between them;
//! - the traits through which a [`function`], a [`connector`] or a [`lookup`] plugs in.
//!
//! Invariants: no panic unwinds into generated code, what operators hold counts against the run's memory limit, and
//! the rows before a failing row are delivered before its error.

// These pages are for those who work on sqlc, and read them with `--document-private-items`.
#![allow(rustdoc::private_intra_doc_links)]

pub mod abi;
pub mod calendar;
pub mod connector;
pub mod date_pattern;
mod error;
pub mod execution;
mod fit;
pub mod function;
mod gather;
pub mod json;
pub mod kernels;
pub mod layout;
mod lock;
pub mod lookup;
pub mod nested;
pub mod operators;
pub mod regex;
pub mod secrets;
pub mod text;
mod types;
mod value;

pub use error::{Error, ErrorKind, Position, Result, did_you_mean};
pub use lock::lock;
pub use nested::Fields;
pub use types::{Column, InvalidResults, Type};
pub use value::{Date, Decimal, Instant, IntervalMillis, IntervalMonths, Time, Timestamp, Value};
