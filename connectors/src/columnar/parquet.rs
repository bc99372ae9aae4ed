//! Reads Parquet, a row group to a morsel.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, TimeUnit};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Compression;
use sqlc_runtime::connector::{ColumnPredicate, Scan, ScanRequest, TableSpec, Writer};
use sqlc_runtime::text::Zone;
use sqlc_runtime::{Column, Error, InvalidResults, Result};

use super::adapt::Adapter;
use super::flat::{GroupReader, Request};
use super::guard::{Failure, decoding};
use super::pages::Pages;
use super::statistics::summary;
use super::write::{DEFAULT_COMPRESSION, parquet_writer};
use super::{Binding, columns_of, depth, int96, schema_of};
use crate::format::{Format, Output, pick};
use crate::open_file::Input;
use crate::options::Options;

pub(crate) struct Parquet {
    pub columns: Vec<Column>,
    adapter: Adapter,
    compression: Compression,
}

impl Parquet {
    pub fn declared(table: &TableSpec, columns: Vec<Column>, options: &mut Options) -> Result<Self> {
        let codecs = [
            ("UNCOMPRESSED", Compression::UNCOMPRESSED),
            ("SNAPPY", Compression::SNAPPY),
            ("GZIP", Compression::GZIP(Default::default())),
            ("ZSTD", Compression::ZSTD(Default::default())),
            ("LZ4", Compression::LZ4),
            ("LZ4_RAW", Compression::LZ4_RAW),
        ];
        let compression = options.choice("parquet.compression", &codecs)?.unwrap_or(DEFAULT_COMPRESSION);
        let zone = if options.flag("parquet.utc-timezone")? == Some(true) { Zone::UTC } else { table.zone.clone() };
        options.ignore(&[
            "parquet.batch-size",
            "parquet.block.size",
            "parquet.dictionary.page.size",
            "parquet.enable.dictionary",
            "parquet.page.size",
            "parquet.timestamp.time.unit",
            "parquet.validation",
            "parquet.write.int64.timestamp",
            "parquet.writer.max-padding",
            "parquet.writer.version",
        ]);
        Ok(Self { columns, adapter: Adapter { invalid_results: table.invalid_results, zone: Some(zone) }, compression })
    }

    pub fn inferred(input: &Input) -> Result<Self> {
        let footer = decoding(&input.name, "Parquet", || read_footer(input))?;
        Ok(Self {
            columns: columns_of(footer.schema()).map_err(|error| error.context(&input.name))?,
            adapter: Adapter { invalid_results: InvalidResults::Refuse, zone: Some(Zone::UTC) },
            compression: DEFAULT_COMPRESSION,
        })
    }
}

fn read_footer(input: &Input) -> Result<ArrowReaderMetadata, Failure> {
    if depth::is_too_deep(input) {
        return Err(format!("its schema nests deeper than {} levels", depth::MAX_LEVELS).into());
    }
    let footer = ArrowReaderMetadata::load(&Pages::footer(input), ArrowReaderOptions::new())?;
    let metadata = footer.metadata();
    let rows =
        metadata.row_groups().iter().try_fold(0, |sum: u64, group| sum.checked_add(group.num_rows().try_into().ok()?));
    if rows.is_none() || rows != metadata.file_metadata().num_rows().try_into().ok() {
        return Err("its counts of rows don't add up".into());
    }
    Ok(footer)
}

/// The library would fail as it does for a damaged page.
fn check_codecs(footer: &ArrowReaderMetadata, projection: &[usize]) -> Result<()> {
    for (leaf, chunk) in footer.metadata().row_groups().iter().flat_map(|group| group.columns().iter().enumerate()) {
        let codec = match chunk.compression() {
            Compression::BROTLI(_) => "Brotli",
            Compression::LZO => "LZO",
            _ => continue,
        };
        if projection.contains(&footer.parquet_schema().get_column_root_idx(leaf)) {
            return Err(Error::data(format!(
                "column '{}' is compressed with {codec}, a codec that sqlc doesn't support; rewrite the file with \
                 Snappy, Zstandard, gzip or LZ4",
                chunk.column_path().string()
            )));
        }
    }
    Ok(())
}

impl Format for Parquet {
    fn name(&self) -> &'static str {
        "parquet"
    }

    fn uses_predicates(&self) -> bool {
        true
    }

    fn estimated_rows(&self, input: &Input) -> Option<u64> {
        let footer = decoding(&input.name, "Parquet", || read_footer(input)).ok()?;
        footer.metadata().file_metadata().num_rows().try_into().ok()
    }

    fn read(self: Arc<Self>, input: Input, request: &ScanRequest) -> Result<Scan> {
        let size = input.length.unwrap_or(0);
        let input = input.seekable()?;
        let footer = decoding(&input.name, "Parquet", || read_footer(&input))?;
        let binding = Binding::new(footer.schema(), pick(&self.columns, &request.columns), self.adapter.clone());
        let binding = Arc::new(binding.map_err(|error| error.context(&input.name))?);
        check_codecs(&footer, &binding.projection).map_err(|error| error.context(&input.name))?;
        let plan = Arc::new(decoding(&input.name, "Parquet", || Plan::new(&input, &footer, &binding, request))?);
        let (groups, request) = (footer.metadata().num_row_groups() as u64, request.clone());
        request.progress.done.fetch_add(size.checked_rem(groups).unwrap_or(size), Relaxed);
        let mut next_row = 0;
        Ok(Box::new((0..groups as usize).filter_map(move |index| {
            request.progress.done.fetch_add(size / groups, Relaxed);
            let group = footer.metadata().row_group(index);
            let (rows_before, rows) = (next_row, group.num_rows() as usize);
            next_row += rows;
            let rules_out = |ColumnPredicate { column, test }: &ColumnPredicate| {
                summary(&footer, group, &self.columns[*column], &self.adapter)
                    .is_some_and(|known| known.rules_out(test))
            };
            let skipped = decoding(&input.name, "Parquet", || Ok(request.predicates.iter().any(rules_out)));
            if rows == 0 || skipped.unwrap_or(false) {
                return None;
            }
            let mut group = Group { plan: plan.clone(), index, readers: None };
            let name = input.name.clone();
            let place = format!("{name}, row");
            Some(Ok(binding.clone().morsel(place, rows_before, move || group.next_batch(&name))))
        })))
    }

    fn writer(&self, out: Output) -> Result<Box<dyn Writer>> {
        parquet_writer(&self.columns, self.compression, out)
    }
}

/// How to decode the row groups of one file.
struct Plan {
    input: Input,
    binding: Arc<Binding>,
    batch_size: usize,
    /// The projection, with INT96 in nanoseconds.
    main: ArrowReaderMetadata,
    /// The projection's columns that hold an [INT96](int96), and how to read them in milliseconds.
    int96: Vec<usize>,
    millis: ArrowReaderMetadata,
}

impl Plan {
    fn new(
        input: &Input,
        footer: &ArrowReaderMetadata,
        binding: &Arc<Binding>,
        request: &ScanRequest,
    ) -> Result<Self, Failure> {
        let leaves = |column| int96::leaves(footer.parquet_schema(), column);
        let int96: Vec<_> = binding.projection.iter().copied().filter(|&column| leaves(column).any(|is| is)).collect();
        let in_unit = |unit| {
            if int96.is_empty() {
                return Ok(footer.clone());
            }
            let mut fields = footer.schema().fields().to_vec();
            for &index in &int96 {
                let ty = int96::in_unit(fields[index].data_type(), unit, &mut leaves(index));
                Arc::make_mut(&mut fields[index]).set_data_type(ty);
            }
            let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
            ArrowReaderMetadata::try_new(footer.metadata().clone(), options)
        };
        let (main, millis) = (in_unit(TimeUnit::Nanosecond)?, in_unit(TimeUnit::Millisecond)?);
        let batch_size = request.batch_size.max(1);
        Ok(Self { input: input.clone(), binding: binding.clone(), batch_size, main, int96, millis })
    }

    fn reader(&self, file: &ArrowReaderMetadata, columns: &[usize], group: usize) -> Result<GroupReader, Failure> {
        let pages = Pages::of(&self.input, file.metadata().row_group(group));
        let (file, columns) = (file.clone(), columns.to_vec());
        GroupReader::new(Request { file, pages, group, columns, batch_size: self.batch_size })
    }

    /// Replaces the INT96 columns of `batch` by their exact values.
    fn mend_int96(&self, batch: &RecordBatch, millis: &RecordBatch) -> Result<RecordBatch> {
        let Binding { columns, sources, projection, adapter, .. } = &*self.binding;
        let mut arrays = batch.columns().to_vec();
        for (column, &source) in columns.iter().zip(sources).filter_map(|(c, source)| Some((c, source.as_ref()?))) {
            let (Ok(slot), Ok(second)) = (projection.binary_search(&source), self.int96.binary_search(&source)) else {
                continue;
            };
            arrays[slot] = int96::mend(batch.column(slot), millis.column(second), column.ty, adapter)
                .map_err(|error| error.context(format_args!("{}: field '{}'", self.input.name, column.name)))?;
        }
        Ok(RecordBatch::try_new(schema_of(&arrays), arrays)?)
    }
}

/// A row group, whose readers are built on the thread that decodes it.
struct Group {
    plan: Arc<Plan>,
    index: usize,
    readers: Option<(GroupReader, Option<GroupReader>)>,
}

impl Group {
    fn next_batch(&mut self, name: &str) -> Result<Option<RecordBatch>> {
        match decoding(name, "Parquet", || self.decode())? {
            (Some(batch), Some(millis)) => self.plan.mend_int96(&batch, &millis).map(Some),
            (batch, _) => Ok(batch),
        }
    }

    fn decode(&mut self) -> Result<(Option<RecordBatch>, Option<RecordBatch>), Failure> {
        let plan = &*self.plan;
        let (main, millis) = match &mut self.readers {
            Some(readers) => readers,
            None => self.readers.insert((
                plan.reader(&plan.main, &plan.binding.projection, self.index)?,
                (!plan.int96.is_empty()).then(|| plan.reader(&plan.millis, &plan.int96, self.index)).transpose()?,
            )),
        };
        Ok((main.next_batch()?, millis.as_mut().map_or(Ok(None), GroupReader::next_batch)?))
    }
}
