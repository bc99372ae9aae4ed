//! Reads a Parquet row group, and decodes its flat columns of numbers and of coded text itself.
//!
//! The library finds and unpacks their pages, but is slow to spread values around NULLs and to convert decimals. It
//! still decodes the other columns. At anything unusual it starts over with all of them, and words the error.

mod chunk;
mod runs;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::types::*;
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Encoding, Type as Physical};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use self::chunk::{Chunk, CodedText, Numbers, Paged};
use super::guard::Failure;
use super::pages::Pages;

const WRONG_COUNT: &str = "a row group holds another number of rows than it claims";

/// What to read.
pub(super) struct Request {
    pub file: ArrowReaderMetadata,
    pub pages: Pages,
    pub group: usize,
    /// Ascending.
    pub columns: Vec<usize>,
    pub batch_size: usize,
}

impl Request {
    fn claimed_rows(&self) -> usize {
        self.file.metadata().row_group(self.group).num_rows() as usize
    }
    fn by_library(&self, columns: &[usize]) -> Result<ParquetRecordBatchReader, Failure> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(self.pages.clone(), self.file.clone())
            .with_projection(ProjectionMask::roots(self.file.parquet_schema(), columns.iter().copied()))
            .with_row_groups(vec![self.group])
            .with_batch_size(self.batch_size)
            .build()?)
    }
}

pub(super) struct GroupReader {
    request: Request,
    /// For each column, unless the library decodes it. Empty if it decodes all.
    chunks: Vec<Option<Box<dyn Chunk>>>,
    library: ParquetRecordBatchReader,
    schema: Option<SchemaRef>,
    rows_given: usize,
}

impl GroupReader {
    pub fn new(request: Request) -> Result<Self, Failure> {
        let Request { file, columns, .. } = &request;
        let (group, pages) = (file.metadata().row_group(request.group), Arc::new(request.pages.clone()));
        let mut chunks = Vec::from_iter(columns.iter().map(|_| None));
        for (leaf, chunk) in group.columns().iter().enumerate() {
            let root = file.parquet_schema().get_column_root_idx(leaf);
            if let Ok(slot) = columns.binary_search(&root) {
                chunks[slot] = decoder(chunk, file.schema().field(root).data_type(), &pages, request.claimed_rows());
            }
        }
        let others: Vec<_> = columns.iter().zip(&chunks).filter(|(_, own)| own.is_none()).map(|(&at, _)| at).collect();
        if others.len() == columns.len() {
            chunks.clear();
        }
        let library = request.by_library(&others)?;
        Ok(Self { request, chunks, library, schema: None, rows_given: 0 })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>, Failure> {
        let batch = self.read()?;
        self.rows_given += batch.as_ref().map_or(0, RecordBatch::num_rows);
        match self.request.claimed_rows().checked_sub(self.rows_given) {
            Some(left) if left == 0 || batch.is_some() => Ok(batch),
            _ => Err(WRONG_COUNT.into()),
        }
    }

    fn read(&mut self) -> Result<Option<RecordBatch>, Failure> {
        if !self.chunks.is_empty() {
            if let Some(batch) = self.decode() {
                return Ok(batch);
            }
            self.chunks.clear();
            self.library = self.request.by_library(&self.request.columns)?;
            let mut to_skip = self.rows_given;
            while to_skip > 0 {
                let again = self.library.next().ok_or(WRONG_COUNT)??;
                to_skip = to_skip.checked_sub(again.num_rows()).ok_or(WRONG_COUNT)?;
            }
        }
        Ok(self.library.next().transpose()?)
    }

    fn decode(&mut self) -> Option<Option<RecordBatch>> {
        let Some(others) = self.library.next().transpose().ok()? else {
            return self.chunks.iter_mut().flatten().all(|chunk| chunk.is_exhausted()).then_some(None);
        };
        let (rows, mut others) = (others.num_rows(), others.columns().iter().cloned());
        let arrays =
            self.chunks.iter_mut().map(|chunk| chunk.as_mut().map_or_else(|| others.next(), |own| own.take(rows)));
        let arrays: Vec<_> = arrays.collect::<Option<_>>()?;
        let schema = self.schema.get_or_insert_with(|| super::schema_of(&arrays));
        RecordBatch::try_new(schema.clone(), arrays).ok().map(Some)
    }
}

fn decoder(chunk: &ColumnChunkMetaData, ty: &DataType, file: &Arc<Pages>, rows: usize) -> Option<Box<dyn Chunk>> {
    use Encoding::*;
    let column = chunk.column_descr();
    #[expect(deprecated, reason = "Java's writer lists BIT_PACKED for the levels that a flat column doesn't have")]
    let is_usual = |encoding| matches!(encoding, PLAIN | PLAIN_DICTIONARY | RLE_DICTIONARY | RLE | BIT_PACKED);
    if column.path().parts().len() > 1 || column.max_rep_level() > 0 || !chunk.encodings().all(is_usual) {
        return None;
    }
    macro_rules! paged {
        ($kind:expr) => {{
            let pages = SerializedPageReader::new(file.clone(), chunk, rows, None).ok()?;
            Some(Box::new(Paged::new($kind, Box::new(pages), column.max_def_level() > 0)))
        }};
    }
    macro_rules! numbers {
        ($stored:ty, $arrow:ty) => {
            paged!(Numbers::<$arrow> {
                ty: ty.clone(),
                width: size_of::<$stored>(),
                read: |bytes, _, out| {
                    let values = bytes.as_chunks().0.iter().map(|value| <$stored>::from_le_bytes(*value));
                    out.extend(values.map(<$arrow as ArrowPrimitiveType>::Native::from));
                },
            })
        };
    }
    match (column.physical_type(), ty) {
        (Physical::INT32, DataType::Int32) => numbers!(i32, Int32Type),
        (Physical::INT32, DataType::Date32) => numbers!(i32, Date32Type),
        (Physical::INT32, DataType::Decimal128(..)) => numbers!(i32, Decimal128Type),
        (Physical::INT64, DataType::Int64) => numbers!(i64, Int64Type),
        (Physical::INT64, DataType::Decimal128(..)) => numbers!(i64, Decimal128Type),
        (Physical::INT64, DataType::Timestamp(TimeUnit::Millisecond, _)) => numbers!(i64, TimestampMillisecondType),
        (Physical::INT64, DataType::Timestamp(TimeUnit::Microsecond, _)) => numbers!(i64, TimestampMicrosecondType),
        (Physical::INT64, DataType::Timestamp(TimeUnit::Nanosecond, _)) => numbers!(i64, TimestampNanosecondType),
        (Physical::FLOAT, DataType::Float32) => numbers!(f32, Float32Type),
        (Physical::DOUBLE, DataType::Float64) => numbers!(f64, Float64Type),
        (Physical::FIXED_LEN_BYTE_ARRAY, DataType::Decimal128(..)) if (1..=16).contains(&column.type_length()) => {
            paged!(Numbers::<Decimal128Type> { ty: ty.clone(), width: column.type_length() as usize, read: big_endian })
        }
        (Physical::BYTE_ARRAY, DataType::Utf8) if is_coded(chunk) => paged!(CodedText::default()),
        _ => None,
    }
}

/// A writer gives up on a dictionary that grows too large.
fn is_coded(chunk: &ColumnChunkMetaData) -> bool {
    let pages = chunk.page_encoding_stats_mask();
    pages.is_some_and(|pages| pages.is_only(Encoding::RLE_DICTIONARY) || pages.is_only(Encoding::PLAIN_DICTIONARY))
}

/// Signed integers of `width` bytes.
fn big_endian(bytes: &[u8], width: usize, out: &mut Vec<i128>) {
    out.extend((0..bytes.len() / width).map(|index| {
        let rest = &bytes[index * width..];
        let wide = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
        i128::from_be_bytes(wide) >> (128 - 8 * width)
    }));
}

#[cfg(test)]
mod tests;
