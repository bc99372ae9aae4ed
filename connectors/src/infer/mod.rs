//! Opens a file that has no declaration: finds its format, its columns and their types.

mod csv;
pub(crate) mod guess;
mod header;
mod json;
mod number;
pub(crate) mod quotes;
mod shape;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use sqlc_runtime::connector::{Scan, ScanRequest, Source};
use sqlc_runtime::{Column, Error, Result, Type};

use crate::columnar::arrow::{Arrow, FILE_MAGIC, STREAM_MAGIC};
use crate::columnar::parquet::Parquet;
use crate::extensions::FileKind;
use crate::format::{Format, shown};
use crate::json::Json;
use crate::open_file::{Input, io_error};
use crate::text::chunks::{Chunks, Framing, NOT_UTF8, Text};

/// How much of a text file its types are inferred from.
pub(crate) const SAMPLE_BYTES: usize = 16 << 20;

/// Opens CSV or TSV with a header, JSON Lines, Parquet or Arrow IPC, and gives its columns and its rows.
///
/// The types of a text file are the narrowest that change no value in its first 16 MiB. A later value that doesn't
/// fit is an error when it is read. A pipe is copied to a temporary file, so that it too can be read many times.
pub fn open_table(path: &Path) -> Result<(Vec<Column>, Arc<dyn Source>)> {
    let refuse = |message: &str| Err(Error::data(format!("{}: {message}", path.display())));
    if path.is_dir() {
        return refuse("this is a folder; name one file, or declare the table with CREATE TABLE");
    }
    let input = Input::open(path)?.seekable()?;
    let name = input.name.to_lowercase();
    let extension = name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, extension)| extension);
    let head = input.head(8).map_err(io_error(path))?;
    let named = FileKind::of_extension(extension);
    let is_text = matches!(named, Some(FileKind::Csv | FileKind::Tsv));
    let (columns, format): (_, Arc<dyn Format>) =
        if named == Some(FileKind::Parquet) || !is_text && head.starts_with(b"PAR1") {
            let format = Parquet::inferred(&input)?;
            (format.columns.clone(), Arc::new(format))
        } else if named == Some(FileKind::Arrow)
            || extension == "arrows"
            || !is_text && head.starts_with(FILE_MAGIC)
            || head.starts_with(STREAM_MAGIC)
        {
            let format = Arrow::inferred(&input)?;
            (format.columns.clone(), Arc::new(format))
        } else if head.starts_with(b"PK\x03\x04") {
            return refuse("this is a ZIP archive or a workbook; unpack it, or save the sheet as CSV");
        } else {
            let start = first_lines(&input)?;
            if start.content.trim_ascii().is_empty() {
                return start.error.map_or_else(|| refuse("the file is empty, so its columns are unknown"), Err);
            } else if start.content.bytes().take(4).any(|byte| byte == 0) {
                return refuse(NOT_UTF8);
            } else if named == Some(FileKind::Json) || !is_text && is_json(&start.content) {
                let columns = json::infer(&input)?;
                (columns.clone(), Arc::new(Json::inferred(columns)))
            } else {
                let format = csv::infer(&input, &start, named == Some(FileKind::Tsv))?;
                (format.columns.clone(), Arc::new(format))
            }
        };
    Ok((columns, Arc::new(OpenFile { input, format })))
}

fn first_lines(input: &Input) -> Result<Text> {
    let chunk = Chunks::new(input, Framing::Lines, &Arc::default()).next_chunk()?;
    Ok(chunk.map(|chunk| chunk.into_text()).unwrap_or_default())
}

/// Whether the text starts with an object, or with an array of them, which gets a message of its own.
fn is_json(text: &str) -> bool {
    let text = text.trim_ascii_start();
    text.strip_prefix('[').unwrap_or(text).trim_ascii_start().starts_with('{')
}

/// Visits the chunks that types are inferred from.
fn sample(input: &Input, framing: Framing, mut visit: impl FnMut(&Text) -> Result<()>) -> Result<()> {
    let (mut chunks, mut seen) = (Chunks::new(input, framing, &Arc::default()), 0);
    while seen < SAMPLE_BYTES
        && let Some(chunk) = chunks.next_chunk()?
    {
        seen += chunk.len();
        let text = chunk.into_text();
        visit(&text)?;
        text.error.map_or(Ok(()), Err)?;
    }
    Ok(())
}

/// Says that a value past the sample doesn't fit its column.
#[cold]
pub(crate) fn misfit(text: &str, ty: Type) -> String {
    let (value, size) = (shown(text), SAMPLE_BYTES >> 20);
    format!(
        "{value} doesn't fit {ty}, the type inferred from the first {size} MiB; move this row to the top, or declare \
         the table with CREATE TABLE"
    )
}

/// Says that a JSON key first occurs past the sample.
#[cold]
pub(crate) fn new_key(key: &str) -> String {
    let (key, size) = (shown(key), SAMPLE_BYTES >> 20);
    format!(
        "field {key} isn't among the columns inferred from the first {size} MiB; move this row to the top, or \
         declare the table with CREATE TABLE"
    )
}

/// Says that a quote past the sample would join rows.
#[cold]
pub(crate) fn late_quote() -> String {
    let size = SAMPLE_BYTES >> 20;
    format!(
        "a quote joins lines that look like rows, as none does in the first {size} MiB; move these lines to the top, \
         or declare the table with CREATE TABLE"
    )
}

struct OpenFile {
    input: Input,
    format: Arc<dyn Format>,
}

impl Source for OpenFile {
    fn describe(&self) -> String {
        format!("{} {}", self.format.name(), self.input.name)
    }

    fn uses_predicates(&self) -> bool {
        self.format.uses_predicates()
    }

    fn estimated_rows(&self) -> Option<u64> {
        self.input.length.and_then(|_| self.format.estimated_rows(&self.input))
    }

    fn scan(&self, request: &ScanRequest) -> Result<Scan> {
        request.progress.total.fetch_add(self.input.length.unwrap_or(0), Relaxed);
        self.format.clone().read(self.input.clone(), request)
    }
}
