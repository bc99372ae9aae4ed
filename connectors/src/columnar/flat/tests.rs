//! The library's reader is the reference.

use std::io::Write;

use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, StringArray};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ArrowReaderOptions;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterVersion};
use sqlc_runtime::layout;

use super::*;
use crate::columnar::guard::decoding;
use crate::open_file::Input;

/// Random bits with runs, repeats and NULLs, each in some share.
fn bits(random: &mut Rng, rows: usize) -> Vec<Option<i128>> {
    let pool: Vec<_> = (0..1 << random.u8(..12)).map(|_| random.i128(..)).collect();
    let (nulls, repeats, mut last) = (random.choice([0, 1, 5, 10]).unwrap(), random.u8(..10), None);
    let cell = |_| {
        if random.u8(..10) >= repeats {
            last = (random.u8(..10) >= nulls).then(|| pool[random.usize(..pool.len())]);
        }
        last
    };
    (0..rows).map(cell).collect()
}

fn table(random: &mut Rng, rows: usize) -> RecordBatch {
    fn numbers<T: ArrowPrimitiveType>(bits: Vec<Option<i128>>, of: impl Fn(i128) -> T::Native) -> PrimitiveArray<T> {
        bits.into_iter().map(|cell| cell.map(&of)).collect()
    }
    let digits = random.u8(1..=38);
    let mut bits = || bits(random, rows);
    let decimals = numbers::<Decimal128Type>(bits(), |bits| bits % 10_i128.pow(digits.into()));
    let texts = bits().into_iter().map(|cell| cell.map(|bits| format!("é{}", bits >> (bits & 127))));
    let arrays: [ArrayRef; _] = [
        Arc::new(numbers::<Int32Type>(bits(), |bits| bits as i32)),
        Arc::new(numbers::<Int64Type>(bits(), |bits| bits as i64)),
        Arc::new(bits().into_iter().map(|cell| cell.map(|bits| bits < 0)).collect::<BooleanArray>()),
        Arc::new(numbers::<Date32Type>(bits(), |bits| bits as i32)),
        Arc::new(numbers::<Float32Type>(bits(), |bits| f32::from_bits(bits as u32))),
        Arc::new(numbers::<Float64Type>(bits(), |bits| f64::from_bits(bits as u64))),
        Arc::new(numbers::<TimestampMillisecondType>(bits(), |bits| bits as i64)),
        Arc::new(numbers::<TimestampMicrosecondType>(bits(), |bits| bits as i64).with_timezone("UTC")),
        Arc::new(numbers::<TimestampNanosecondType>(bits(), |bits| bits as i64)),
        Arc::new(decimals.with_precision_and_scale(digits, 1).unwrap()),
        Arc::new(texts.collect::<StringArray>()),
    ];
    let column = |(index, array): (usize, ArrayRef)| {
        let is_optional = array.null_count() > 0 || random.bool();
        (format!("c{index}"), array, is_optional)
    };
    RecordBatch::try_from_iter_with_nullable(arrays.into_iter().enumerate().map(column)).unwrap()
}

fn file_of(random: &mut Rng, rows: usize, compression: Compression) -> Vec<u8> {
    let table = table(random, rows);
    let properties = WriterProperties::builder()
        .set_writer_version(if random.u8(..3) == 0 { WriterVersion::PARQUET_2_0 } else { WriterVersion::PARQUET_1_0 })
        .set_dictionary_enabled(random.u8(..4) > 0)
        .set_dictionary_page_size_limit(1 << random.u8(6..20))
        .set_write_batch_size(random.usize(1..100))
        .set_data_page_row_count_limit(random.usize(1..2 * rows))
        .set_encoding(Encoding::PLAIN)
        .set_compression(compression);
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties.build())).unwrap();
    writer.write(&table).unwrap();
    writer.into_inner().unwrap()
}

fn request(bytes: &[u8], random: &mut Rng) -> Request {
    let mut saved = tempfile::NamedTempFile::new().unwrap();
    saved.write_all(bytes).unwrap();
    let input = Input::open(saved.path()).unwrap();
    let file = ArrowReaderMetadata::load(&Pages::footer(&input), ArrowReaderOptions::new()).unwrap();
    let columns = (0..file.schema().fields().len()).filter(|&column| column == 1 || random.bool()).collect();
    let pages = Pages::of(&input, file.metadata().row_group(0));
    Request { file, pages, group: 0, columns, batch_size: 1 << random.u8(..12) | random.usize(..4) }
}

/// The columns of each batch with their text spelled out, unless reading fails.
fn read(mut next: impl FnMut() -> Result<Option<RecordBatch>, Failure>) -> Option<Vec<Vec<ArrayRef>>> {
    let spelled = |array: &ArrayRef| match array.data_type() {
        DataType::Dictionary(..) => layout::conform(array, sqlc_runtime::Type::STRING).unwrap(),
        _ => array.clone(),
    };
    let batches = std::iter::from_fn(|| decoding("file", "Parquet", &mut next).transpose());
    batches.map(|batch| Some(batch.ok()?.columns().iter().map(spelled).collect())).collect()
}

/// What the library reads, what sqlc reads, and whether it needed the library for that.
fn both(request: Request) -> ([Option<Vec<Vec<ArrayRef>>>; 2], bool) {
    let mut library = request.by_library(&request.columns).unwrap();
    // The library doesn't hold a group to its count of rows.
    let expected = read(|| Ok(library.next().transpose()?))
        .filter(|batches| batches.iter().map(|batch| batch[0].len()).sum::<usize>() == request.claimed_rows());
    let mut own = GroupReader::new(request).unwrap();
    ([expected, read(|| own.next_batch())], own.chunks.is_empty())
}

#[test]
fn random_files_are_read_as_the_library_reads_them() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let rows = random.usize(1..1500);
        let file = file_of(&mut random, rows, Compression::SNAPPY);
        let ([expected, actual], has_given_up) = both(request(&file, &mut random));
        assert!(expected.is_some() && expected == actual && !has_given_up, "seed {seed}");
    }
}

#[test]
fn a_damaged_page_gives_what_the_library_gives() {
    let mut times_given_up = 0;
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let mut file = file_of(&mut random, 60, Compression::UNCOMPRESSED);
        let (start, length) = request(&file, &mut random).file.metadata().row_group(0).column(1).byte_range();
        file[random.u64(start..start + length) as usize] ^= 1 << random.u8(..8);
        let ([expected, actual], has_given_up) = both(request(&file, &mut random));
        assert!(expected == actual, "seed {seed}");
        times_given_up += usize::from(has_given_up);
    }
    assert!(times_given_up > 50);
}

#[test]
fn rows_beyond_a_groups_claim_are_not_lost_silently() {
    let mut random = Rng::with_seed(0);
    let file = file_of(&mut random, 50, Compression::UNCOMPRESSED);
    for batch_size in [1, 16, 40, 64] {
        let honest = request(&file, &mut random);
        let mut footer = (**honest.file.metadata()).clone().into_builder();
        let group = footer.take_row_groups().remove(0).into_builder().set_num_rows(40).build().unwrap();
        let file = ArrowReaderMetadata::try_new(footer.add_row_group(group).build().into(), Default::default());
        let mut reader =
            GroupReader::new(Request { file: file.unwrap(), columns: vec![1], batch_size, ..honest }).unwrap();
        let end = std::iter::from_fn(|| reader.next_batch().transpose()).find_map(Result::err);
        assert_eq!(end.map(|error| error.to_string()).as_deref(), Some(WRONG_COUNT), "batches of {batch_size}");
    }
}
