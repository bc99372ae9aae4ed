//! The `stdin` connector: CSV or JSON Lines from the standard input, as they arrive.

use std::io::{self, IsTerminal};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use sqlc_runtime::connector::{Connector, Morsel, Scan, ScanRequest, Sink, Source, TableSpec};
use sqlc_runtime::{Column, Error, Result, did_you_mean};

use crate::csv::Csv;
use crate::format::{Format, requested_schema, until_error};
use crate::json::Json;
use crate::open_file::Input;
use crate::options::Options;

pub(crate) const NAME: &str = "the standard input";

/// Who has read the standard input.
static READER: OnceLock<String> = OnceLock::new();

/// Takes the standard input for one reader, such as "the script". A second would get only what the first had left, and
/// so is refused, except on a terminal, where rows can be typed again.
pub fn claim_stdin(reader: &str) -> Result<()> {
    if io::stdin().is_terminal() || READER.set(reader.to_owned()).is_ok() {
        return Ok(());
    }
    let first = READER.wait();
    Err(Error::sql(format!("{NAME} can be read only once, and {first} has used it up; give one of the two in a file")))
}

/// [`claim_stdin`] for a table.
pub(crate) fn claim_for_scan() -> Result<()> {
    claim_stdin("an earlier statement")
}

pub(crate) struct Stdin;

impl Connector for Stdin {
    fn source(&self, table: &TableSpec) -> Result<Arc<dyn Source>> {
        let (mut options, columns) = (Options::new(table), table.columns.clone());
        if !table.partition_keys.is_empty() {
            return Err(options.error(format_args!("{NAME} has no partitions; leave out PARTITIONED BY")));
        }
        let format: Arc<dyn Format> = match options.required("format")? {
            "csv" => Arc::new(Csv::declared(table, columns.clone(), &mut options)?),
            "json" => Arc::new(Json::declared(table, columns.clone(), &mut options)?),
            other => {
                let near = did_you_mean(other, ["csv", "json"]);
                return Err(options.error(format_args!("'stdin' reads the formats csv and json, not '{other}'{near}")));
            }
        };
        options.finish()?;
        Ok(Arc::new(Records { name: table.name.clone(), columns, format }))
    }

    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        Err(Error::sql(format!("table '{}' can't be written: the connector 'stdin' only reads", table.name)))
    }
}

struct Records {
    name: String,
    columns: Vec<Column>,
    format: Arc<dyn Format>,
}

impl Source for Records {
    fn describe(&self) -> String {
        format!("{} stdin", self.format.name())
    }

    fn is_live(&self) -> bool {
        true
    }

    fn uses_up(&self) -> Option<String> {
        Some(NAME.to_owned())
    }

    /// All is one morsel, since threads that share a table hold back its first rows until each has a morsel.
    fn scan(&self, request: &ScanRequest) -> Result<Scan> {
        claim_for_scan().map_err(|error| error.context(format_args!("table '{}'", self.name)))?;
        let mut pieces = self.format.clone().read(Input::stdin()?, request)?;
        let nothing = RecordBatch::new_empty(requested_schema(&self.columns, request));
        let mut piece: Morsel = Box::new(std::iter::empty());
        let batches = until_error(move || {
            if let Some(batch) = piece.next() {
                return batch.map(Some);
            }
            let Some(next) = pieces.next() else { return Ok(None) };
            piece = next?;
            piece.next().unwrap_or_else(|| Ok(nothing.clone())).map(Some)
        });
        Ok(Box::new(std::iter::once(Ok(batches))))
    }
}
