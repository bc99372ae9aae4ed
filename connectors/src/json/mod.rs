//! The `json` format: one object on each line.

mod nested;
pub(crate) mod read;
#[cfg(any(feature = "http", feature = "redis"))]
pub(crate) mod reply;
pub(crate) mod syntax;
pub(crate) mod write;

use std::sync::Arc;

use sqlc_runtime::connector::{Scan, ScanRequest, TableSpec, Writer};
use sqlc_runtime::{Column, Result, Type};

use self::read::JsonSplitter;
use crate::format::{Format, Output};
use crate::open_file::Input;
use crate::options::Options;
use crate::text::chunks::Framing;
use crate::text::convert::{Rules, check_types};
use crate::text::parse::Syntax;
use crate::text::scan;
use crate::text::spell::Spelling;

pub(crate) struct Json {
    columns: Vec<Column>,
    rules: Rules,
    fail_on_missing: bool,
    plain_decimals: bool,
    omit_nulls: bool,
}

impl Json {
    pub fn declared(table: &TableSpec, columns: Vec<Column>, options: &mut Options) -> Result<Self> {
        check_types(table, "JSON", |ty| matches!(ty, Type::Map(own) | Type::Multiset(own) if !own[0].ty.is_text()))?;
        let mut flag = |key| options.flag(key).map(Option::unwrap_or_default);
        let (lenient, fail_on_missing) = (flag("json.ignore-parse-errors")?, flag("json.fail-on-missing-field")?);
        let plain_decimals = flag("json.encode.decimal-as-plain-number")?;
        let omit_nulls = flag("json.encode.ignore-null-fields")?;
        flag("json.decode.json-parser.enabled")?;
        if lenient && fail_on_missing {
            return Err(options.error("'json.ignore-parse-errors' can't go with 'json.fail-on-missing-field'"));
        }
        options.choice("json.map-null-key.mode", &[("FAIL", ()), ("DROP", ()), ("LITERAL", ())])?;
        options.ignore(&["json.map-null-key.literal"]);
        let standards = [("SQL", Syntax::Json), ("ISO-8601", Syntax::JsonIso)];
        let syntax = options.choice("json.timestamp-format.standard", &standards)?.unwrap_or(Syntax::Json);
        let rules = Rules { syntax, lenient, invalid_results: table.invalid_results };
        Ok(Self { columns, rules, fail_on_missing, plain_decimals, omit_nulls })
    }

    pub fn inferred(columns: Vec<Column>) -> Self {
        Self { columns, rules: Rules::INFERRED, fail_on_missing: false, plain_decimals: true, omit_nulls: false }
    }
}

impl Format for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    fn read(self: Arc<Self>, input: Input, request: &ScanRequest) -> Result<Scan> {
        let splitter = JsonSplitter::new(self.clone(), &request.columns);
        Ok(scan(&input, Framing::Lines, 0, splitter, &self.columns, self.rules, request))
    }

    fn writer(&self, out: Output) -> Result<Box<dyn Writer>> {
        let spelling =
            Spelling::Flink { iso: self.rules.syntax == Syntax::JsonIso, plain_decimals: self.plain_decimals };
        Ok(write::writer(&self.columns, spelling, self.omit_nulls, out))
    }
}
