//! Results as a table for people to read.
//!
//! Rows are held a page at a time, so memory is bounded. The first page sizes the columns, and a later one may widen
//! them. A stream's page ends whenever rows have come. No cell is cut. The borders are ASCII, since terminals for Chinese
//! draw box characters twice as wide.

use std::io::Write;
use std::iter::repeat_n;

use sqlc_runtime::layout::value_at;
use sqlc_runtime::text::{printable, write_value};
use unicode_width::UnicodeWidthStr;

use crate::arrow_array::RecordBatch;
use crate::connector::{Writer, Zone};
use crate::{Query, Result, Type, Value};

const PAGE_ROWS: usize = 1_000;
const PAGE_BYTES: usize = 4 << 20;

/// A wider cell sticks out, so that one huge value doesn't pad every other row to its size.
const WIDEST_COLUMN: usize = 500;

/// The room for a number or a text in a stream, whose first page may be one row.
const STREAM_COLUMN: usize = 8;

pub struct Table {
    out: Box<dyn Write + Send>,
    null: String,
    zone: Zone,
    columns: Vec<Column>,
    /// Until it has been written.
    header: Option<Vec<Cell>>,
    /// The cells that are held, row after row.
    page: Vec<Cell>,
    page_bytes: usize,
}

struct Column {
    ty: Type,
    is_number: bool,
    width: usize,
}

struct Cell {
    text: String,
    width: usize,
}

impl Cell {
    fn new(text: &str) -> Self {
        let text = printable(text).into_owned();
        Self { width: text.width(), text }
    }
}

impl Table {
    pub fn new(query: &Query, null: &str, out: Box<dyn Write + Send>) -> Self {
        let header: Vec<_> = query.columns().iter().map(|column| Cell::new(&column.name)).collect();
        let columns = query.columns().iter().zip(query.declared_types()).zip(&header);
        let (has_kinds, is_prompt) = (query.is_streaming(), query.is_streaming() || query.is_live());
        let columns = columns.enumerate().map(|(index, ((column, declared), name))| {
            let may_grow = is_prompt && (declared.is_numeric() || declared.is_text()) && !(has_kinds && index == 0);
            let width = name.width.clamp(if may_grow { STREAM_COLUMN } else { 0 }, WIDEST_COLUMN);
            Column { ty: column.ty, is_number: declared.is_numeric(), width }
        });
        let (null, zone) = (null.to_owned(), query.time_zone().clone());
        Self { out, null, zone, columns: columns.collect(), header: Some(header), page: Vec::new(), page_bytes: 0 }
    }

    /// Writes a whole table of cells that are spelled already.
    #[cfg(feature = "java")]
    pub fn write_texts(header: &[String], rows: &[Vec<String>], out: Box<dyn Write + Send>) -> Result<()> {
        let header: Vec<_> = header.iter().map(|name| Cell::new(name)).collect();
        let column = |name: &Cell| Column { ty: Type::STRING, is_number: false, width: name.width.min(WIDEST_COLUMN) };
        let (columns, page) = (header.iter().map(column).collect(), rows.iter().flatten().map(|text| Cell::new(text)));
        let (null, zone) = (String::new(), Zone::system());
        Box::new(Self { out, null, zone, columns, header: Some(header), page: page.collect(), page_bytes: 0 }).commit()
    }

    fn write_page(&mut self) -> Result<()> {
        let (page, mut text) = (std::mem::take(&mut self.page), String::new());
        let (count, mut widened) = (self.columns.len(), false);
        for (index, cell) in page.iter().enumerate() {
            let (width, needed) = (&mut self.columns[index % count].width, cell.width.min(WIDEST_COLUMN));
            widened |= needed > *width;
            *width = needed.max(*width);
        }
        if let Some(header) = self.header.take() {
            self.rule(&mut text);
            self.row(&mut text, &header);
            widened = !page.is_empty();
        }
        if widened {
            self.rule(&mut text);
        }
        page.chunks(count).for_each(|row| self.row(&mut text, row));
        self.page_bytes = 0;
        Ok(self.out.write_all(text.as_bytes())?)
    }

    fn rule(&self, text: &mut String) {
        for column in &self.columns {
            text.push('+');
            text.extend(repeat_n('-', column.width + 2));
        }
        text.push_str("+\n");
    }

    fn row(&self, text: &mut String, cells: &[Cell]) {
        for (cell, column) in cells.iter().zip(&self.columns) {
            let padding = column.width.saturating_sub(cell.width);
            let before = if column.is_number { padding } else { 0 };
            text.push('|');
            text.extend(repeat_n(' ', 1 + before));
            text.push_str(&cell.text);
            text.extend(repeat_n(' ', 1 + padding - before));
        }
        text.push_str("|\n");
    }
}

impl Writer for Table {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let mut spelled = String::new();
        for row in 0..batch.num_rows() {
            for (array, &Column { ty, .. }) in batch.columns().iter().zip(&self.columns) {
                spelled.clear();
                match value_at(array, ty, row) {
                    Value::Null => spelled.push_str(&self.null),
                    value => write_value(&mut spelled, &value, ty, &self.zone),
                }
                self.page_bytes += size_of::<Cell>() + spelled.len();
                self.page.push(Cell::new(&spelled));
            }
            if self.page.len() >= PAGE_ROWS * self.columns.len() || self.page_bytes >= PAGE_BYTES {
                self.write_page()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.write_page()?;
        Ok(self.out.flush()?)
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.write_page()?;
        let mut text = String::new();
        self.rule(&mut text);
        self.out.write_all(text.as_bytes())?;
        Ok(self.out.flush()?)
    }
}

/// A query that fails shows the rows before the failing one, as in every other format, but no closing border.
impl Drop for Table {
    fn drop(&mut self) {
        if !self.page.is_empty() {
            _ = self.write_page();
        }
    }
}

/// Shows the one long text of `EXPLAIN` or `SHOW CREATE` with its lines, which a cell would join.
pub struct Document(pub Box<dyn Write + Send>);

impl Writer for Document {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for row in 0..batch.num_rows() {
            if let Value::String(text) = value_at(batch.column(0), Type::STRING, row) {
                text.lines().try_for_each(|line| writeln!(self.0, "{}", printable(line)))?;
            }
        }
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        Ok(self.0.flush()?)
    }
}
