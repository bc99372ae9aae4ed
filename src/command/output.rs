//! Where results go, and in what format.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use sqlc_connectors::{AtomicFile, FileKind, ResultFormat, result_writer};
use sqlc_runtime::lock;

use crate::command::failure::{Failure, Outcome};
use crate::command::table::{Document, Table};
use crate::connector::Writer;
use crate::{Query, Result, StatementKind};

/// Extensions that promise what sqlc can't write.
const OTHER_FORMATS: &[&str] =
    &["arrows", "avro", "db", "duckdb", "html", "ods", "orc", "sqlite", "xls", "xlsx", "xml", "yaml", "yml"];
const OTHER_CODECS: &[&str] = &["7z", "br", "bz2", "lz4", "snappy", "tar", "tgz", "xz", "zip", "zst", "zstd"];

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Tsv,
    Json,
    Arrow,
    Parquet,
}

impl Format {
    /// The format for a file: the one that is `chosen`, or else what its name suggests.
    pub fn of_file(path: &Path, chosen: Option<Self>) -> Outcome<Self> {
        let refuse = |reason: &str| Err(Failure::usage(format_args!("-o {}: {reason}", path.display())));
        let extension = extension(&if is_gzip(path) { path.with_extension("") } else { path.to_owned() });
        if OTHER_CODECS.contains(&&*extension) {
            return refuse(&format!("sqlc can't write .{extension} files; it compresses text named *.gz"));
        }
        let format = match (chosen, FileKind::of_extension(&extension)) {
            (Some(format), _) => format,
            (_, Some(FileKind::Csv)) => Self::Csv,
            (_, Some(FileKind::Tsv)) => Self::Tsv,
            (_, Some(FileKind::Json)) => Self::Json,
            (_, Some(FileKind::Arrow)) => Self::Arrow,
            (_, Some(FileKind::Parquet)) => Self::Parquet,
            _ if OTHER_FORMATS.contains(&&*extension) => {
                return refuse(&format!(
                    "sqlc can't write .{extension} files; use .csv, .tsv, .json, .arrow or .parquet"
                ));
            }
            _ => Self::Table,
        };
        if format.is_binary() && is_gzip(path) { refuse("only text is compressed with gzip") } else { Ok(format) }
    }

    pub fn is_binary(self) -> bool {
        matches!(self, Self::Arrow | Self::Parquet)
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_gzip(path: &Path) -> bool {
    extension(path) == "gz"
}

/// The file of `-o`, until it is committed or abandoned, which another thread may do.
#[derive(Clone, Default)]
pub struct PendingFile(Arc<Mutex<Option<AtomicFile>>>);

impl PendingFile {
    fn with<T>(&self, action: impl FnOnce(&mut Option<AtomicFile>) -> T) -> T {
        action(&mut lock(&self.0))
    }

    pub fn create(&self, path: &Path) -> Result<()> {
        let packed = |file: AtomicFile| if is_gzip(path) { file.gzipped() } else { file };
        self.with(|file| AtomicFile::create(path).map(|created| *file = Some(packed(created))))
    }

    pub fn commit(&self) -> Result<()> {
        self.with(|file| file.take().map_or(Ok(()), AtomicFile::commit))
    }

    pub fn abandon(&self) {
        self.with(|file| *file = None);
    }
}

/// By default, tables on stdout.
#[derive(Default)]
pub struct Output {
    format: Format,
    null: Option<String>,
    /// Without a file, results go to stdout.
    file: PendingFile,
    has_results: bool,
}

impl Output {
    pub fn new(format: Format, null: Option<String>, file: PendingFile) -> Self {
        Self { format, null, file, has_results: false }
    }

    /// Whether every cell is written as `CAST(x AS STRING)`.
    pub fn is_spelled(&self) -> bool {
        matches!(self.format, Format::Table | Format::Csv | Format::Tsv)
    }

    pub fn is_terminal(&self) -> bool {
        self.file.with(|file| file.is_none()) && io::stdout().is_terminal()
    }

    /// Puts the results so far in the file's place, if there is a file.
    pub fn keep_file(&self) -> Result<()> {
        self.file.commit()
    }

    /// Starts the next result.
    pub fn start(&mut self, query: &Query, kind: StatementKind) -> Result<Box<dyn Writer>> {
        let mut out = self.file.with(|file| file.as_ref().map_or_else(stdout, AtomicFile::writer));
        let follows_another = std::mem::replace(&mut self.has_results, true);
        let delimited = |delimiter| ResultFormat::Csv { delimiter, null: self.null.clone().unwrap_or_default() };
        let format = match self.format {
            Format::Csv => delimited(b','),
            Format::Tsv => delimited(b'\t'),
            Format::Json => ResultFormat::Json,
            Format::Arrow => ResultFormat::Arrow,
            Format::Parquet => ResultFormat::Parquet,
            Format::Table => {
                if follows_another {
                    writeln!(out)?;
                }
                return Ok(match query.columns() {
                    [only] if kind == StatementKind::Question && only.name == "result" => Box::new(Document(out)),
                    _ => Box::new(Table::new(query, self.null.as_deref().unwrap_or("<NULL>"), out)),
                });
            }
        };
        result_writer(&format, query.columns(), query.time_zone(), out)
    }
}

fn stdout() -> Box<dyn Write + Send> {
    Box::new(io::stdout())
}
