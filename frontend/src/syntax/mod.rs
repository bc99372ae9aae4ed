//! Text to syntax trees. Queries and expressions are `sqlparser`'s, under a dialect for Flink; the statements
//! around them are our own.

mod cursor;
mod data_type;
mod ddl;
mod dialect;
mod json;
mod missing;
mod parse;
mod position;
mod script;
mod special_forms;
mod spellings;
mod statement;
mod tokens;

pub(crate) use data_type::to_type;
pub use parse::{check_fragment, parse, parse_type};
pub(crate) use position::{position, position_of};
pub(crate) use script::with_hidden_hints;
pub use script::{StatementText, ends_between_statements, split};
pub use statement::*;
pub use tokens::Tree;
pub(crate) use tokens::lookup_hints;
