//! Gives the Parquet library a file's bytes, after checking the sizes that it would allocate on trust.

use std::io::{BufRead, BufReader};

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::open_file::{Input, Reader};

#[derive(Clone)]
pub(super) struct Pages {
    input: Input,
    /// The most bytes that a page may unpack to; `None` while the footer is read.
    largest_page: Option<u64>,
}

impl Pages {
    pub fn footer(input: &Input) -> Self {
        Self { input: input.clone(), largest_page: None }
    }

    pub fn of(input: &Input, group: &RowGroupMetaData) -> Self {
        // Some writers understate a chunk's size, so small pages always pass.
        const HARMLESS: u64 = 16 << 20;
        let sizes = group.columns().iter().map(|chunk| chunk.uncompressed_size().unsigned_abs());
        Self { input: input.clone(), largest_page: Some(sizes.fold(HARMLESS, u64::max)) }
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.input.length.unwrap_or(0)
    }
}

impl ChunkReader for Pages {
    type T = BufReader<Reader>;

    /// Within a row group, the library calls this at each page's header.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut reader = BufReader::with_capacity(1024, self.input.reader_at(start));
        if let Some(largest) = self.largest_page
            && is_plausible(reader.fill_buf()?, largest) == Some(false)
        {
            return Err(ParquetError::General("a page claims an impossible size".to_owned()));
        }
        Ok(reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.input.range(start, length)?.into())
    }
}

/// Checks the start of a page's header, which in Thrift's compact encoding is the page's type, its unpacked and
/// packed sizes, perhaps a checksum, and a structure that starts with the count of values. Gives `None` for
/// anything else, which is left to the library.
fn is_plausible(mut header: &[u8], largest_page: u64) -> Option<bool> {
    const DICTIONARY_PAGE: u64 = 2;
    let (page_type, size) = (next_integer(&mut header)?, next_integer(&mut header)?);
    if size > largest_page || page_type != DICTIONARY_PAGE {
        return Some(size <= largest_page);
    }
    while next_integer(&mut header).is_some() {}
    header.split_off_first();
    Some(next_integer(&mut header)? <= size)
}

/// The magnitude of the next field, if it is an `i32` whose number follows the last one's.
fn next_integer(bytes: &mut &[u8]) -> Option<u64> {
    let rest = bytes.strip_prefix(&[0x15])?;
    let (varint, rest) = rest.split_at(rest.iter().position(|byte| byte & 0x80 == 0)? + 1);
    *bytes = rest;
    Some(varint.iter().rev().fold(0, |sum: u64, byte| sum.saturating_mul(128) | u64::from(byte & 0x7F)) >> 1)
}
