//! JSON as Flink's functions read and write it: documents as Jackson takes them, and paths as Jayway JsonPath does.
//!
//! A value is passed around as its own text. Only [`kind_of_document`] and [`Path::select`] take text that may be
//! malformed; everything else takes what they, or the writers here, have given. No depth overflows the stack.
//!
//! `serde_json` doesn't do the reading, because it allocates for each nested document and refuses lone surrogates.

mod path;
mod scan;
mod select;
mod string;
mod tree;
mod write;

pub use path::Path;
pub use scan::Kind;
pub(crate) use scan::kind_of_document;
pub(crate) use select::Selected;
pub use string::write_string;
pub(crate) use string::write_unescaped;
pub use tree::elements;
pub(crate) use write::{as_double, as_integer, write_compact, write_sorted};
pub use write::{key_order, write_value};
