//! What a file's name says of its format.

/// A format that sqlc both reads and writes without a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is its format's name")]
pub enum FileKind {
    Csv,
    Tsv,
    Json,
    Arrow,
    Parquet,
}

impl FileKind {
    /// The extension is in lower case, and has no dot.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "arrow" | "feather" | "ipc" => Self::Arrow,
            "parquet" | "parq" | "pq" => Self::Parquet,
            _ => return None,
        })
    }
}
