//! What the text formats share.
//!
//! Reading has three steps. [`chunks`] cuts a file into runs of whole records, on one thread. Then, on any thread,
//! a [`Splitter`] finds the [`cells`] of a batch of records, and [`convert`] turns them into arrays a column at a
//! time, so that each inner loop handles one type. Writing goes through [`spell`].

pub(crate) mod cells;
pub(crate) mod chunks;
pub(crate) mod convert;
pub(crate) mod nested;
pub(crate) mod parse;
pub(crate) mod spell;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use sqlc_runtime::connector::{Scan, ScanRequest};
use sqlc_runtime::{Column, Error, Result, Type};

use self::cells::{Cells, Kind};
use self::chunks::{Chunk, Chunks, Framing, Text};
use self::convert::Rules;
use self::nested::{Part, convert_column};
use crate::format::{batch, pick, requested_schema, until_error};
use crate::open_file::Input;

/// A record that can't be split.
pub(crate) struct BadRecord {
    /// Where it starts in its chunk.
    pub offset: usize,
    pub message: String,
}

/// Finds the requested fields of records.
pub(crate) trait Splitter: Send + Sync + 'static {
    /// Adds rows to `cells` until it is full or the text ends, from `position` on, and moves `position` past them.
    fn split(&self, text: &str, position: &mut usize, cells: &mut Cells) -> Result<(), BadRecord>;

    /// Fills the empty `parts` with those of a nested value: its elements, its fields in the type's order, or its keys
    /// and values in turn. Gives `false` if the text stands for NULL.
    fn split_value<'a>(&self, text: &'a str, kind: Kind, ty: Type, parts: &mut Vec<Part<'a>>) -> Result<bool, String>;
}

/// For each of a file's columns, its place among the requested ones.
pub(crate) fn slots(width: usize, requested: &[usize]) -> Vec<Option<usize>> {
    (0..width).map(|column| requested.binary_search(&column).ok()).collect()
}

/// Reads a text file whose records start after `skipped` bytes.
pub(crate) fn scan(
    input: &Input,
    framing: Framing,
    skipped: usize,
    splitter: impl Splitter,
    columns: &[Column],
    rules: Rules,
    request: &ScanRequest,
) -> Scan {
    let mut chunks = Chunks::new(input, framing, &request.progress);
    let decoder = Arc::new(Decoder {
        splitter,
        rules,
        columns: pick(columns, &request.columns),
        schema: requested_schema(columns, request),
        batch_size: request.batch_size.max(1),
    });
    let mut to_skip = skipped;
    until_error(move || {
        let Some(chunk) = chunks.next_chunk()? else { return Ok(None) };
        let position = to_skip.min(chunk.len());
        to_skip -= position;
        let mut piece = Piece { decoder: decoder.clone(), chunk: Some(chunk), text: Text::default(), position };
        Ok(Some(until_error(move || piece.next_batch())))
    })
}

struct Decoder<S> {
    splitter: S,
    rules: Rules,
    columns: Vec<Column>,
    schema: SchemaRef,
    batch_size: usize,
}

/// One morsel.
struct Piece<S> {
    decoder: Arc<Decoder<S>>,
    /// The bytes, until the first batch is asked for, on the thread that will decode them.
    chunk: Option<Chunk>,
    text: Text,
    position: usize,
}

impl<S: Splitter> Piece<S> {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(chunk) = self.chunk.take() {
            self.text = chunk.into_text();
        }
        while self.position < self.text.content.len() {
            let (batch, error) = self.decode()?;
            if error.is_some() {
                (self.text.error, self.position) = (error, usize::MAX);
            }
            if batch.num_rows() > 0 {
                return Ok(Some(batch));
            }
        }
        self.text.error.take().map_or(Ok(None), Err)
    }

    /// The next rows, and the error of the earliest bad row, at which they stop.
    fn decode(&mut self) -> Result<(RecordBatch, Option<Error>)> {
        let Decoder { splitter, rules, columns, schema, batch_size } = &*self.decoder;
        let text = &self.text;
        let mut cells = Cells::new(&text.content, columns.len(), *batch_size);
        let outcome = splitter.split(&text.content, &mut self.position, &mut cells);
        let mut error = outcome.err().map(|bad| text.error_at(bad.offset, &bad.message));
        let mut rows = cells.rows();
        let mut arrays = Vec::with_capacity(columns.len());
        for (slot, column) in columns.iter().enumerate() {
            let (array, problem) = convert_column(cells.column(slot, rows), column, rules, splitter)?;
            if let Some(problem) = problem {
                rows = array.len();
                error = Some(text.error_at(cells.offset(rows), &problem.in_column(column)));
            }
            arrays.push(array);
        }
        Ok((batch(schema, arrays.iter().map(|array| array.slice(0, rows)).collect(), rows)?, error))
    }
}
