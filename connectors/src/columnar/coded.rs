//! Asks the Parquet library for the codes of text that has a dictionary, since spelling them out here is quicker.

use std::sync::Arc;

use arrow_schema::{DataType, Schema};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Encoding;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;

/// The file as one row group's reader is to see it. `columns` are those that are read, ascending.
pub(super) fn with_dictionaries(
    file: &ArrowReaderMetadata,
    columns: &[usize],
    group: usize,
) -> Result<ArrowReaderMetadata> {
    let (fields, chunks) = (file.schema().fields(), file.metadata().row_group(group).columns().iter().enumerate());
    let roots =
        chunks.filter(|(_, chunk)| is_coded(chunk)).map(|(leaf, _)| file.parquet_schema().get_column_root_idx(leaf));
    let coded: Vec<_> = roots
        .filter(|root| columns.binary_search(root).is_ok() && *fields[*root].data_type() == DataType::Utf8)
        .collect();
    if coded.is_empty() {
        return Ok(file.clone());
    }
    let mut fields = fields.to_vec();
    for root in coded {
        Arc::make_mut(&mut fields[root])
            .set_data_type(DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(file.metadata().clone(), options)
}

/// A writer gives up on a dictionary that grows too large, and the library would have to make one anew.
fn is_coded(chunk: &ColumnChunkMetaData) -> bool {
    let pages = chunk.page_encoding_stats_mask();
    pages.is_some_and(|pages| pages.is_only(Encoding::RLE_DICTIONARY) || pages.is_only(Encoding::PLAIN_DICTIONARY))
}
