//! Reads Arrow IPC, in the file format and the stream format, a stored batch to a morsel.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::Block;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{FileDecoder, StreamReader, read_footer_length};
use arrow_schema::SchemaRef;
use sqlc_runtime::connector::{Morsel, Scan, ScanRequest, Writer};
use sqlc_runtime::{Column, InvalidResults, Result};

use super::adapt::Adapter;
use super::guard::{Failure, decoding};
use super::write::arrow_writer;
use super::{Binding, columns_of};
use crate::format::{Format, Output, pick, until_error};
use crate::open_file::Input;

/// How the file format starts and ends.
pub(crate) const FILE_MAGIC: &[u8] = b"ARROW1";
/// How the stream format starts.
pub(crate) const STREAM_MAGIC: &[u8] = &[0xFF; 4];
const STREAM_END: &[u8] = &[0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0];

pub(crate) struct Arrow {
    pub columns: Vec<Column>,
    pub invalid_results: InvalidResults,
}

impl Arrow {
    pub fn inferred(input: &Input) -> Result<Self> {
        let schema = decoding(&input.name, "Arrow IPC", || {
            let is_file = input.head(8)?.starts_with(FILE_MAGIC);
            Ok(if is_file { Footer::read(input)?.schema } else { open_stream(input.reader_at(0))?.schema() })
        })?;
        let columns = columns_of(&schema).map_err(|error| error.context(&input.name))?;
        Ok(Self { columns, invalid_results: InvalidResults::Refuse })
    }

    fn bind(&self, input: &Input, schema: &SchemaRef, request: &ScanRequest) -> Result<Arc<Binding>> {
        let adapter = Adapter { invalid_results: self.invalid_results, zone: None };
        let binding = Binding::new(schema, pick(&self.columns, &request.columns), adapter);
        binding.map(Arc::new).map_err(|error| error.context(&input.name))
    }

    fn read_file(&self, input: Input, size: u64, request: &ScanRequest) -> Result<Scan> {
        let Footer { schema, mut decoder, blocks } = decoding(&input.name, "Arrow IPC", || Footer::read(&input))?;
        let binding = self.bind(&input, &schema, request)?;
        // The library searches a projection for each of the file's columns.
        if binding.projection.len() < schema.fields().len() {
            decoder = decoder.with_projection(binding.projection.clone());
        }
        let (decoder, request, count) = (Arc::new(decoder), request.clone(), blocks.len() as u64);
        request.progress.done.fetch_add(size.checked_rem(count).unwrap_or(size), Relaxed);
        Ok(Box::new(blocks.into_iter().enumerate().map(move |(index, block)| {
            request.progress.done.fetch_add(size / count, Relaxed);
            let (place, input, decoder) =
                (format!("{}, batch {}, row", input.name, index + 1), input.clone(), decoder.clone());
            Ok(in_slices(&binding, place, 0, request.batch_size, move || {
                decoding(&input.name, "Arrow IPC", || {
                    Ok(decoder.read_record_batch(&block, &read_block(&input, &block)?)?.ok_or("a batch is missing")?)
                })
            }))
        })))
    }

    fn read_stream(&self, input: Input, request: &ScanRequest) -> Result<Scan> {
        let mut reader = decoding(&input.name, "Arrow IPC", || open_stream(input.reader(&request.progress)))?;
        // The library takes a stream that stops between two batches for a whole one.
        decoding(&input.name, "Arrow IPC", || {
            let end = input.length.unwrap_or(0).saturating_sub(STREAM_END.len() as u64);
            if input.range(end, STREAM_END.len())? == STREAM_END { Ok(()) } else { Err("it has no end marker".into()) }
        })?;
        let binding = self.bind(&input, &reader.schema(), request)?;
        let (batch_size, mut next_row) = (request.batch_size, 0);
        Ok(until_error(move || {
            let stored = decoding(&input.name, "Arrow IPC", || {
                Ok(reader.next().transpose()?.map(|batch| batch.project(&binding.projection)).transpose()?)
            })?;
            Ok(stored.map(|stored| {
                let rows_before = next_row;
                next_row = stored.num_rows().saturating_add(next_row);
                in_slices(&binding, format!("{}, row", input.name), rows_before, batch_size, move || Ok(stored))
            }))
        }))
    }
}

impl Format for Arrow {
    fn name(&self) -> &'static str {
        "arrow"
    }

    fn estimated_rows(&self, input: &Input) -> Option<u64> {
        const BYTES_PER_VALUE: u64 = 8;
        input.length?.checked_div(BYTES_PER_VALUE * self.columns.len() as u64)
    }

    fn read(self: Arc<Self>, input: Input, request: &ScanRequest) -> Result<Scan> {
        let size = input.length.unwrap_or(0);
        let input = input.seekable()?;
        if decoding(&input.name, "Arrow IPC", || Ok(input.head(8)?))?.starts_with(FILE_MAGIC) {
            self.read_file(input, size, request)
        } else {
            self.read_stream(input, request)
        }
    }

    fn writer(&self, out: Output) -> Result<Box<dyn Writer>> {
        arrow_writer(&self.columns, out)
    }
}

/// A morsel for the stored batch that `load` gives, which may have any size.
fn in_slices(
    binding: &Arc<Binding>,
    place: String,
    rows_before: usize,
    batch_size: usize,
    load: impl FnOnce() -> Result<RecordBatch> + Send + 'static,
) -> Morsel {
    let (mut load, mut stored, mut offset) = (Some(load), None, 0);
    binding.clone().morsel(place, rows_before, move || {
        if let Some(load) = load.take() {
            stored = Some(load()?);
        }
        Ok(stored.as_ref().filter(|stored| offset < stored.num_rows()).map(|stored| {
            let slice = stored.slice(offset, batch_size.clamp(1, stored.num_rows() - offset));
            offset += slice.num_rows();
            slice
        }))
    })
}

fn open_stream<R: Read>(reader: R) -> Result<StreamReader<BufReader<R>>, Failure> {
    let mut reader = BufReader::new(reader);
    if !reader.fill_buf()?.starts_with(STREAM_MAGIC) {
        return Err("it doesn't start as either of Arrow's formats does".into());
    }
    Ok(StreamReader::try_new(reader, None)?)
}

/// The end of a file in the file format. The library's own reader is serial, and trusts the lengths here.
struct Footer {
    schema: SchemaRef,
    /// It knows the file's dictionaries.
    decoder: FileDecoder,
    blocks: Vec<Block>,
}

impl Footer {
    fn read(input: &Input) -> Result<Self, Failure> {
        let mut trailer = [0; 10];
        let end = input.length.and_then(|length| length.checked_sub(10)).ok_or("it has no footer")?;
        input.reader_at(end).read_exact(&mut trailer)?;
        let length = read_footer_length(trailer)?;
        let bytes = input.range(end.checked_sub(length as u64).ok_or("its footer is longer than it is")?, length)?;
        let footer = arrow_ipc::root_as_footer(&bytes).map_err(|error| error.to_string())?;
        let schema = footer.schema().ok_or("it has no schema")?;
        if !schema.endianness().equals_to_target_endianness() {
            return Err("it has another byte order".into());
        }
        let schema = Arc::new(try_fb_to_schema(schema)?);
        let mut decoder = FileDecoder::new(schema.clone(), footer.version());
        for block in footer.dictionaries().into_iter().flatten() {
            decoder.read_dictionary(block, &read_block(input, block)?)?;
        }
        let blocks = footer.recordBatches().ok_or("it doesn't list its batches")?.iter().copied().collect();
        Ok(Self { schema, decoder, blocks })
    }
}

fn read_block(input: &Input, block: &Block) -> Result<Buffer, Failure> {
    let length = usize::try_from(block.bodyLength())?.saturating_add(block.metaDataLength().try_into()?);
    Ok(Buffer::from_vec(input.range(block.offset().try_into()?, length)?))
}
