//! Finds out whether the quotes in a tab-delimited file enclose fields. Many such files have no quoting at all.

use sqlc_runtime::Result;

use super::sample;
use crate::csv::records::{Dialect, End, Fields};
use crate::open_file::Input;
use crate::text::chunks::{Framing, Text};

/// What the physical lines of a file say about its quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quotes {
    /// The lines don't all have the same number of tabs, or the file isn't tab-delimited.
    Needed,
    /// With or without quoting, each line is a row.
    Harmless,
    /// Each line is a row only without quoting.
    Literal,
    /// So too, but in a file of one column, where lines have the same width by themselves.
    Doubtful,
}

/// `start` is the file's first lines.
pub(super) fn survey(input: &Input, start: &Text, prefers_tab: bool) -> Result<Quotes> {
    let width = filled_lines(&start.content).next().map_or(1, width_of);
    if width == 1 && !prefers_tab {
        return Ok(Quotes::Needed);
    }
    let (mut is_even, mut is_broken) = (true, false);
    sample(input, Framing::Lines, |text| {
        is_even = is_even && is_table(&text.content, width);
        is_broken = is_broken || is_even && filled_lines(&text.content).any(|line| !is_record(line, width));
        Ok(())
    })?;
    Ok(match (is_even, is_broken) {
        (true, true) if width == 1 => Quotes::Doubtful,
        (true, true) => Quotes::Literal,
        (true, false) if width > 1 => Quotes::Harmless,
        _ => Quotes::Needed,
    })
}

/// Whether a record's quotes join several lines, each of which would be a row without them.
pub(crate) fn joins_rows(record: &str, width: usize) -> bool {
    filled_lines(record).nth(1).is_some() && is_table(record, width)
}

fn is_table(text: &str, width: usize) -> bool {
    filled_lines(text).all(|line| width_of(line) == width)
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| !line.trim_ascii().is_empty())
}

fn width_of(line: &str) -> usize {
    1 + memchr::memchr_iter(b'\t', line.as_bytes()).count()
}

/// Whether a line is a whole record of this width when quotes enclose fields.
fn is_record(line: &str, width: usize) -> bool {
    if !line.contains('"') {
        return true;
    }
    let (mut fields, mut count) = (Fields::new(&Dialect::rfc_4180('\t'), line.as_bytes(), 0), 0);
    loop {
        let field = fields.next_field();
        count += 1;
        if field.fault.is_some() || field.end != End::Delimiter {
            return field.fault.is_none() && count == width;
        }
    }
}
