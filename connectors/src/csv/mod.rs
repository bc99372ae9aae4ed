//! The `csv` format.

pub(crate) mod read;
pub(crate) mod records;
pub(crate) mod write;

use std::sync::Arc;

use sqlc_runtime::connector::{Scan, ScanRequest, TableSpec, Writer};
use sqlc_runtime::{Column, Result, Type};

use self::read::{CsvSplitter, Nulls};
use self::records::Dialect;
use self::write::{Quoting, Style};
use crate::format::{Format, Output};
use crate::open_file::Input;
use crate::options::Options;
use crate::text::chunks::Framing;
use crate::text::convert::{Rules, check_types};
use crate::text::parse::Syntax;
use crate::text::spell::Spelling;
use crate::text::{scan, slots};

pub(crate) struct Csv {
    pub columns: Vec<Column>,
    pub dialect: Dialect,
    /// Separates the elements of an `ARRAY` and the fields of a `ROW`.
    pub element_delimiter: String,
    pub nulls: Nulls,
    pub rules: Rules,
    /// The length of the header and of what precedes it. A declared table has none.
    pub header_bytes: usize,
    /// The header ends in LF alone, so a blank row that ends in CRLF is one that sqlc wrote, and counts.
    pub marks_blank_rows: bool,
    /// The sample didn't show whether quotes enclose fields, so they mustn't swallow what look like rows.
    pub doubts_quotes: bool,
    pub plain_decimals: bool,
}

impl Csv {
    pub fn declared(table: &TableSpec, columns: Vec<Column>, options: &mut Options) -> Result<Self> {
        let is_deep = |ty: Type| ty.fields().is_some_and(|own| ty.has_keys() || own.iter().any(|f| f.ty.is_nested()));
        check_types(table, "CSV", is_deep)?;
        let mut ascii = |key| {
            options.read(key, "one ASCII character", |text| match *text.as_bytes() {
                [byte] if byte != b'\n' && byte != b'\r' => Some(byte),
                _ => None,
            })
        };
        let (quote, escape) = (ascii("csv.quote-character")?, ascii("csv.escape-character")?);
        let quote = match (options.flag("csv.disable-quote-character")?, quote) {
            (Some(true), Some(_)) => {
                return Err(options.error("'csv.quote-character' can't go with 'csv.disable-quote-character'"));
            }
            (Some(true), None) => None,
            _ => quote.or(Some(b'"')),
        };
        let delimiter = options.read("csv.field-delimiter", "one character", delimiter)?.unwrap_or(',');
        if [quote, escape].iter().any(|byte| byte.map(char::from) == Some(delimiter)) {
            return Err(options.error("'csv.field-delimiter' must differ from the quote and escape characters"));
        }
        let comments = options.flag("csv.allow-comments")?.unwrap_or(false);
        let lenient = options.flag("csv.ignore-parse-errors")?.unwrap_or(false);
        let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let element_delimiter = options.read("csv.array-element-delimiter", "at least one character", filled)?;
        Ok(Self {
            columns,
            // A quote escaped by a quote is a doubled one.
            dialect: Dialect { delimiter, quote, escape: escape.filter(|_| escape != quote), comments, padded: false },
            element_delimiter: element_delimiter.unwrap_or_else(|| ";".into()),
            nulls: options.text("csv.null-literal").map_or(Nulls::Never, |literal| Nulls::Literal(literal.into())),
            rules: Rules { syntax: Syntax::Csv, lenient, invalid_results: table.invalid_results },
            header_bytes: 0,
            marks_blank_rows: false,
            doubts_quotes: false,
            plain_decimals: options.flag("csv.write-bigdecimal-in-scientific-notation")? == Some(false),
        })
    }
}

/// One character, or a Java escape for one.
fn delimiter(text: &str) -> Option<char> {
    let character = match text.strip_prefix('\\') {
        None | Some("") => text.parse().ok(),
        Some("t") => Some('\t'),
        Some("b") => Some('\u{8}'),
        Some("f") => Some('\u{C}'),
        Some("\\") => Some('\\'),
        Some(code) => {
            let (digits, radix) = code.strip_prefix('u').map_or((code, 8), |digits| (digits, 16));
            char::from_u32(u32::from_str_radix(digits, radix).ok()?)
        }
    };
    character.filter(|c| !matches!(c, '\n' | '\r'))
}

impl Format for Csv {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn read(self: Arc<Self>, input: Input, request: &ScanRequest) -> Result<Scan> {
        let splitter = CsvSplitter { slots: slots(self.columns.len(), &request.columns), format: self.clone() };
        Ok(scan(&input, Framing::Csv(self.dialect), self.header_bytes, splitter, &self.columns, self.rules, request))
    }

    fn writer(&self, out: Output) -> Result<Box<dyn Writer>> {
        let style = Style {
            dialect: self.dialect,
            null: if let Nulls::Literal(literal) = &self.nulls { literal.clone() } else { String::new() },
            quoting: Quoting::Flink,
            elements: Some((self.element_delimiter.clone(), self.rules.invalid_results)),
            spelling: Spelling::Flink { iso: false, plain_decimals: self.plain_decimals },
        };
        Ok(style.writer(&self.columns, false, out))
    }
}
