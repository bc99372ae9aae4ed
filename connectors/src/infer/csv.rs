//! Infers the columns of CSV with a header.

use std::sync::Arc;

use sqlc_runtime::{Column, Result, Type};

use super::guess::{Guess, fits};
use super::header::{self, Header};
use super::quotes::{self, Quotes};
use super::sample;
use crate::csv::Csv;
use crate::csv::read::{CsvSplitter, Nulls};
use crate::open_file::Input;
use crate::text::Splitter;
use crate::text::cells::{Cells, Kind};
use crate::text::chunks::{Framing, Text};
use crate::text::convert::Rules;

/// `start` is the file's first lines.
pub(super) fn infer(input: &Input, start: &Text, prefers_tab: bool) -> Result<Csv> {
    let quotes = quotes::survey(input, start, prefers_tab)?;
    let read = |quotes_tabs| with_header(input, start, header::find(start, prefers_tab, quotes_tabs)?);
    let format = match quotes {
        Quotes::Literal => read(false)?,
        Quotes::Doubtful => read(true).or_else(|_| read(false))?,
        Quotes::Needed | Quotes::Harmless => read(true)?,
    };
    Ok(Csv { doubts_quotes: quotes == Quotes::Harmless && format.dialect.delimiter == '\t', ..format })
}

fn with_header(input: &Input, start: &Text, header: Header) -> Result<Csv> {
    let format = |columns, nulls| Csv {
        columns,
        dialect: header.dialect,
        element_delimiter: String::new(),
        nulls,
        rules: Rules::INFERRED,
        header_bytes: header.end,
        marks_blank_rows: start.content[..header.end].strip_suffix('\n').is_some_and(|line| !line.ends_with('\r')),
        doubts_quotes: false,
        plain_decimals: true,
    };
    // Empty names at the end may be only delimiters left over, which the rows needn't repeat.
    let mut columns = named_columns(&header);
    let named = header.names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
    let (guesses, has_bare_null) = match survey(input, format(columns[..named].to_vec(), Nulls::Bare)) {
        Err(_) if named < columns.len() => survey(input, format(columns.clone(), Nulls::Bare))?,
        outcome => outcome?,
    };
    columns.truncate(guesses.len());
    columns.iter_mut().zip(&guesses).for_each(|(column, guess)| column.ty = guess.ty());
    if is_data(&header, &columns) {
        let message = "this line looks like a row, not a header; add a line of column names, or declare the table \
                       with CREATE TABLE";
        return Err(start.error_at(header.start, message));
    }
    // A writer that quotes everything has no other way to write NULL than `""`.
    let nulls = if header.all_quoted && !has_bare_null { Nulls::Literal(String::new()) } else { Nulls::Bare };
    Ok(format(columns, nulls))
}

/// A column without a name is called after its position.
fn named_columns(header: &Header) -> Vec<Column> {
    let column = |(index, name): (usize, &String)| {
        let mut name = name.clone();
        if name.is_empty() {
            name = format!("column{}", index + 1);
            while header.names.contains(&name) {
                name.push('_');
            }
        }
        Column::new(name, Type::STRING, true)
    };
    header.names.iter().enumerate().map(column).collect()
}

/// A guess for each column, and whether some field is empty without quotes.
fn survey(input: &Input, format: Csv) -> Result<(Vec<Guess>, bool)> {
    let (width, framing, mut to_skip) = (format.columns.len(), Framing::Csv(format.dialect), format.header_bytes);
    let splitter = CsvSplitter { slots: (0..width).map(Some).collect(), format: Arc::new(format) };
    let (mut guesses, mut has_bare_null) = (vec![Guess::Nothing; width], false);
    sample(input, framing, |text| {
        let mut position = to_skip.min(text.content.len());
        to_skip -= position;
        while position < text.content.len() {
            let mut cells = Cells::new(&text.content, width, 1024);
            splitter
                .split(&text.content, &mut position, &mut cells)
                .map_err(|bad| text.error_at(bad.offset, &bad.message))?;
            for (slot, guess) in guesses.iter_mut().enumerate() {
                for (value, kind) in cells.column(slot, cells.rows()) {
                    guess.add(value, kind);
                    has_bare_null |= kind == Kind::Null;
                }
            }
        }
        Ok(())
    })?;
    Ok((guesses, has_bare_null))
}

/// Whether the header's names would all fit their columns as values. Years after a label (`city,2023,2024`) and
/// positions (`0,1,2`) are names all the same.
fn is_data(header: &Header, columns: &[Column]) -> bool {
    let mut typed = header.names.iter().zip(columns).filter(|(_, column)| !column.ty.is_text());
    let is_label = |name: &str| name.parse().is_ok_and(|year| (1900..2200).contains(&year));
    let is_position = |(index, name): (usize, &String)| *name == index.to_string();
    typed.clone().any(|(name, column)| !is_label(name) && (column.ty != Type::Date || !columns[0].ty.is_text()))
        && typed.all(|(name, column)| fits(name, Kind::Field, column.ty))
        && !header.names.iter().enumerate().all(is_position)
}
