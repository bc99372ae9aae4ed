//! Cuts a text file into runs of whole records.

use std::io::{self, Read};
use std::mem;
use std::sync::Arc;

use memchr::{memchr_iter, memrchr2};
use sqlc_runtime::connector::Progress;
use sqlc_runtime::{Error, Result};

use crate::csv::records::Dialect;
use crate::open_file::Input;

/// Small enough to stay in a core's cache while its columns are converted one after another.
const CHUNK_BYTES: usize = 1 << 20;
/// The longest record. Without a limit, one unclosed quote would pull the rest of a file into memory.
const MAX_RECORD_BYTES: usize = 64 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();
pub(crate) const NOT_UTF8: &str = "the text isn't UTF-8; save the file as UTF-8, or convert it with iconv";

/// What ends a record.
#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Lines,
    Csv(Dialect),
}

impl Framing {
    /// The length of the whole records at the start of `bytes`.
    fn whole_records(&self, bytes: &[u8]) -> usize {
        match self {
            Self::Lines => whole_lines(bytes),
            Self::Csv(dialect) => dialect.whole_records(bytes),
        }
    }
}

pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', bytes).map_or(0, |last| last + 1)
}

/// Counts LF, CRLF and lone CR.
fn line_breaks(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// The chunks of one file, without its byte order mark.
pub(crate) struct Chunks {
    reader: Box<dyn Read + Send>,
    name: Arc<str>,
    framing: Framing,
    /// What has been read past the last chunk.
    rest: Vec<u8>,
    line: usize,
    /// How much to read at a time, which for a small file is little.
    step: usize,
    /// A pipe's rows are passed on as they arrive.
    is_pipe: bool,
    ended: bool,
}

/// The endings of the files that Flink unpacks, and sqlc doesn't.
const OTHER_COMPRESSIONS: [&str; 5] = [".bz2", ".deflate", ".gzip", ".xz", ".zst"];

impl Chunks {
    pub fn new(input: &Input, framing: Framing, progress: &Arc<Progress>) -> Self {
        let (reader, name, is_pipe) = (input.unpacked(progress), input.name.clone(), input.length.is_none());
        let step = input.length.map_or(CHUNK_BYTES, |length| length.clamp(4096, CHUNK_BYTES as u64) as usize);
        Self { reader, name, framing, rest: Vec::new(), line: 1, step, is_pipe, ended: false }
    }

    /// The chunk is empty if the input has paused before the end of a record.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        if let Some(ending) = OTHER_COMPRESSIONS.iter().find(|ending| self.name.ends_with(*ending)) {
            let feature = format!("files that are compressed as {ending}; unpack it, or use .gz");
            return Err(Error::unsupported(feature).context(&self.name));
        }
        let mut bytes = mem::take(&mut self.rest);
        let mut at_start = self.line == 1;
        let length = loop {
            let has_paused = self.fill(&mut bytes).map_err(|error| Error::from(error).context(&self.name))?;
            if at_start && bytes.starts_with(BYTE_ORDER_MARK) {
                bytes.drain(..BYTE_ORDER_MARK.len());
                at_start = false;
            }
            if self.ended {
                break bytes.len();
            }
            // A last CR may be half of a CRLF.
            match self.framing.whole_records(bytes.strip_suffix(b"\r").unwrap_or(&bytes)) {
                0 if bytes.len() > MAX_RECORD_BYTES => return Err(self.too_long()),
                0 if !has_paused => {}
                length => break length,
            }
        };
        self.rest = if length == 0 { mem::take(&mut bytes) } else { bytes.split_off(length) };
        let line = self.line;
        self.line += line_breaks(&bytes);
        Ok((length > 0 || !self.ended).then(|| Chunk { bytes, name: self.name.clone(), line, framing: self.framing }))
    }

    /// Reads more, and says whether the input has paused. A long record doubles the buffer, so that searching it again
    /// and again stays linear.
    fn fill(&mut self, bytes: &mut Vec<u8>) -> io::Result<bool> {
        const PIPE_BYTES: usize = 1 << 16;
        let (mut filled, mut has_paused) = (bytes.len(), false);
        let eager = self.is_pipe && filled < CHUNK_BYTES;
        let more = if eager { PIPE_BYTES } else { filled.min(MAX_RECORD_BYTES.saturating_sub(filled)).max(self.step) };
        if !self.ended {
            bytes.resize(filled + more, 0);
        }
        while !self.ended && !has_paused && filled < bytes.len() {
            match self.reader.read(&mut bytes[filled..]) {
                Ok(count) => (filled, self.ended) = (filled + count, count == 0),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_pipe => has_paused = true,
                Err(error) => return Err(error),
            }
            if eager {
                break;
            }
        }
        bytes.truncate(filled);
        Ok(has_paused)
    }

    fn too_long(&self) -> Error {
        let hint = if matches!(self.framing, Framing::Csv(_)) { "; is a quote never closed?" } else { "" };
        let (name, line, limit) = (&self.name, self.line, MAX_RECORD_BYTES >> 20);
        Error::data(format!("{name}, line {line}: the record is longer than the limit of {limit} MiB{hint}"))
    }
}

/// Whole records, not yet known to be UTF-8.
pub(crate) struct Chunk {
    bytes: Vec<u8>,
    name: Arc<str>,
    line: usize,
    framing: Framing,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// The records before the first one that isn't UTF-8.
    pub fn into_text(self) -> Text {
        let Self { mut bytes, name, line, framing } = self;
        let mut error = None;
        if let Err(invalid) = simdutf8::compat::from_utf8(&bytes) {
            let valid = &bytes[..invalid.valid_up_to()];
            error = Some(Error::data(format!("{name}, line {}: {NOT_UTF8}", line + line_breaks(valid))));
            bytes.truncate(framing.whole_records(valid));
        }
        // SAFETY: the bytes were just validated, or are a prefix of the valid ones that is empty or ends with an
        // ASCII line break.
        let content = unsafe { String::from_utf8_unchecked(bytes) };
        Text { content, error, name, line }
    }
}

/// Whole records, and where they come from.
#[derive(Default)]
pub(crate) struct Text {
    pub content: String,
    /// What is wrong with the record that follows them.
    pub error: Option<Error>,
    name: Arc<str>,
    line: usize,
}

impl Text {
    pub fn line_at(&self, offset: usize) -> usize {
        self.line + line_breaks(&self.content.as_bytes()[..offset])
    }

    pub fn error_at(&self, offset: usize, message: &str) -> Error {
        Error::data(format!("{}, line {}: {message}", self.name, self.line_at(offset)))
    }
}
