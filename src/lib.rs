//! A JIT query compiler for Flink SQL and its user-defined functions.
//!
//! Register inputs and functions on a [`Session`], prepare a [`Query`] once, and push Arrow batches through a
//! [`Run`] of it:
//!
//! ```
//! use std::sync::Arc;
//!
//! use sqlc::Session;
//! use sqlc::arrow_array::{ArrayRef, Float64Array, RecordBatch, cast::AsArray, types::Float64Type};
//!
//! let amounts: ArrayRef = Arc::new(Float64Array::from(vec![50.0, 2500.0]));
//! let batch = RecordBatch::try_from_iter([("amount", amounts)])?;
//!
//! let mut session = Session::new();
//! session.register_input("payments", &batch.schema())?;
//! session.register_function("fee", |amount: f64| amount / 100.0);
//! session.execute("CREATE FUNCTION is_large(x DOUBLE) RETURNS BOOLEAN RETURN x > 1000")?;
//! let query = session.prepare("SELECT fee(amount) FROM payments WHERE is_large(amount)")?;
//!
//! let mut run = query.start()?;
//! let output = run.push_collect("payments", &batch)?;
//! assert_eq!(output[0].column(0).as_primitive::<Float64Type>().values(), &[25.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The default features add the connectors, functions from JARs and the `sqlc` command. Without them, sqlc
//! touches no file, unless you ask for a [stored catalog](Session::with_catalog).

mod builder;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod command;
pub mod explain;
mod new_table;
mod prepare;
mod query;
mod reader;
mod run;
mod session;
pub mod stages;
mod statement;
mod stored_catalog;

pub use builder::{GroupedTable, Table};
pub use explain::Explanation;
pub use query::Query;
pub use reader::Reader;
pub use run::Run;
pub use session::Session;
pub use sqlc_runtime::execution::Canceller;
pub use sqlc_runtime::operators::stream::{LateRows, RowKind};
pub use sqlc_runtime::{
    Column, Date, Decimal, Error, ErrorKind, Fields, Instant, IntervalMillis, IntervalMonths, Position, Result, Time,
    Timestamp, Type, Value,
};
pub use statement::{Statement, StatementKind, statements};
pub use {arrow_array, arrow_schema};

/// Functions written in Rust, for [`Session::register_function`] and its like.
pub mod function {
    #[cfg(feature = "derive")]
    pub use sqlc_derive::SqlRow;
    #[doc(hidden)]
    pub use sqlc_runtime::function::row as derived;
    pub use sqlc_runtime::function::{
        Accepts, Accumulate, AggregateFunction, ArgumentType, Arguments, Collector, FromSql, FromSqlRow,
        FunctionContext, FunctionError, IntoFunction, IntoTableFunction, Merge, Parameter, Properties, Retract,
        ScalarFunction, Signature, TableAggregateFunction, TableFunction, ToSql, Updates,
    };
    pub use sqlc_runtime::lookup::{AsyncLookupFunction, AsyncScalarFunction, LookupFunction};
}

/// Functions of another language, for [`Session::register_language`]. They take their calls in batches.
pub mod language {
    pub use sqlc_frontend::Settings;
    pub use sqlc_frontend::external::{
        BatchKind, Declared, ExternalBody, ExternalCall, Global, Jars, Language, Loaded, NamedParameter, Setting,
    };
    pub use sqlc_runtime::InvalidResults;
    pub use sqlc_runtime::function::{
        BatchFunction, BatchInstance, BatchSite, Calls, Crossing, Gives, Returned, RowSink,
    };
    pub use sqlc_runtime::operators::Action;
}

/// What [`Session::inspect_jar`] finds.
#[cfg(feature = "java")]
pub mod inspect {
    pub use sqlc_java::{Inspected, Outlook};
}

/// Tables of your own, for [`Session::register_connector`] and [`Session::register_source`].
pub mod connector {
    pub use sqlc_runtime::InvalidResults;
    pub use sqlc_runtime::connector::{
        ColumnPredicate, ColumnTest, Connector, Morsel, Progress, Scan, ScanRequest, Sink, Source, TableSpec, Writer,
    };
    pub use sqlc_runtime::layout::schema;
    pub use sqlc_runtime::lookup::{
        AsyncLookup, CachePolicy, Lookup, LookupInstance, LookupPolicy, Reply, Request, Rows, on_tasks,
    };
    pub use sqlc_runtime::text::Zone;
}

/// Makes tests of the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
#[doc = include_str!("../docs/rust.md")]
mod manual {}
