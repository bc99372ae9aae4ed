//! Every integration test, in one binary so that it links once.

mod builtins;
mod catalog;
#[cfg(feature = "cli")]
mod command;
mod conformance;
mod differential;
mod errors;
mod explain;
mod fixtures;
mod functions;
mod java;
mod json;
mod library;
mod limits;
mod lookups;
#[cfg(all(feature = "cli", feature = "http", feature = "jvm", feature = "redis", unix))]
mod manual;
mod memory;
mod missing;
mod new_tables;
mod operators;
mod reference;
mod rewrites;
mod secrets;
mod shortcuts;
mod stored_catalog;
mod streaming;
mod support;
