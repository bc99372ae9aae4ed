//! What all file formats have in common.

use std::io::Read;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;
use sqlc_runtime::connector::{Progress, Scan, ScanRequest, Writer};
use sqlc_runtime::{Column, Result, layout};

use crate::open_file::Input;

/// The end of every message about a value that Flink would make up.
pub(crate) const WAY_OUT: &str = "SET 'sqlc.invalid-results' = 'flink' to get Flink's value";

/// Where a file's bytes go.
pub(crate) type Output = Box<dyn Write + Send>;

/// A format with its options and the columns that its files hold.
pub(crate) trait Format: Send + Sync {
    /// The name that `'format' = '...'` selects it by.
    fn name(&self) -> &'static str;

    fn uses_predicates(&self) -> bool {
        false
    }

    /// About how many rows a file has. By default, it is text with a line for each.
    fn estimated_rows(&self, input: &Input) -> Option<u64> {
        const SAMPLE_BYTES: u64 = 1 << 14;
        let (length, progress) = (input.length?, Arc::<Progress>::default());
        let mut sample = Vec::new();
        input.unpacked(&progress).take(SAMPLE_BYTES).read_to_end(&mut sample).ok()?;
        let lines = 1 + sample.iter().filter(|&&byte| byte == b'\n').count() as u64;
        Some(length.saturating_mul(lines) / progress.done.load(Relaxed).max(1))
    }

    /// Cuts one file into morsels, whose batches have the layout of [`layout::schema`]. Adds to the progress
    /// that is done, in bytes.
    fn read(self: Arc<Self>, input: Input, request: &ScanRequest) -> Result<Scan>;

    /// Starts one file. Committing ends the format and flushes `out`.
    fn writer(&self, out: Output) -> Result<Box<dyn Writer>>;
}

/// The columns at some indices.
pub(crate) fn pick(columns: &[Column], indices: &[usize]) -> Vec<Column> {
    indices.iter().map(|&index| columns[index].clone()).collect()
}

/// The schema of the batches that answer a request.
pub(crate) fn requested_schema(columns: &[Column], request: &ScanRequest) -> SchemaRef {
    layout::schema(&pick(columns, &request.columns))
}

/// A batch, which may have no columns.
pub(crate) fn batch(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
}

/// The items of `next`, up to and including its first error.
pub(crate) fn until_error<T: Send + 'static>(
    mut next: impl FnMut() -> Result<Option<T>> + Send + 'static,
) -> Box<dyn Iterator<Item = Result<T>> + Send> {
    let mut ended = false;
    Box::new(std::iter::from_fn(move || {
        let item = if ended { None } else { next().transpose() };
        ended = !matches!(item, Some(Ok(_)));
        item
    }))
}

/// A value as a message shows it: quoted, on one line, and short.
pub(crate) fn shown(value: &str) -> String {
    const LONGEST: usize = 60;
    let mut text = String::from("'");
    for c in value.chars().take(LONGEST) {
        if c.is_control() { text.extend(c.escape_default()) } else { text.push(c) }
    }
    text + if value.chars().nth(LONGEST).is_some() { "...'" } else { "'" }
}
