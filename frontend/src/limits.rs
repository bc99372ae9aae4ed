//! What is refused as too large. `docs/limits.md` lists these for users.

use sqlc_runtime::Error;

/// The bytes of one statement.
pub const STATEMENT_BYTES: usize = 8 << 20;

/// How deep expressions, subqueries, views and function bodies nest. Each operator of `a + b + c` is a level.
pub const DEPTH: usize = 1_000;

/// The terms of a chain of `AND`, `OR` or `UNION ALL`, which don't count as nesting.
pub const CHAIN_TERMS: usize = 20_000;

/// The operators and operands of a statement once its views and functions are inlined.
pub const INLINED_SIZE: usize = 250_000;

/// The constant cells of a statement's `VALUES`, which are data and don't count towards [`INLINED_SIZE`].
pub const VALUES_CELLS: usize = 4_000_000;

/// The sum of the [`INLINED_SIZE`] of each table of a `WITH`, used or not. Each holds a copy of those that it reads.
pub const COMMON_TABLES_SIZE: usize = 10_000_000;

/// The rounds of batch calls in one pipeline, where each waits for the one before. Each passes on all earlier results.
pub const ROUNDS: usize = 1_024;

/// The grouping sets of one `GROUP BY`.
pub const GROUPING_SETS: usize = 4_096;

pub(crate) fn too_deep() -> Error {
    Error::sql(format!("the statement nests deeper than the limit of {DEPTH} levels"))
}

pub(crate) fn too_large() -> Error {
    Error::sql(format!(
        "with its views and functions inlined, the statement is larger than the limit of {INLINED_SIZE} operations"
    ))
}
