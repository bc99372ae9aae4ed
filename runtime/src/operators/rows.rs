//! Rows that an operator holds, to give out later in any order.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, OffsetSizeTrait, RecordBatch, UInt32Array, new_empty_array, new_null_array};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::interleave::interleave;

use crate::connector::{Morsel, Scan};
use crate::execution::Reservation;
use crate::gather;
use crate::{Error, Result};

/// Rows are numbered in 32 bits, twice over where a window adds defaults to its values.
const MAX_ROWS: usize = i32::MAX as usize;
/// A piece of a column stays well within the reach of its 32-bit offsets.
const PIECE_BYTES: usize = 1 << 30;
/// What an array costs besides its data.
const ARRAY_BYTES: usize = 256;
/// Large enough that handing a morsel to a thread costs little beside running it.
const MORSEL_ROWS: usize = 64 << 10;

/// What a batch of copied values may take. One long value may be copied into each of its rows.
const BATCH_BYTES: usize = 32 << 20;

/// Batches as they have arrived.
pub(super) struct Gathered {
    pub batches: Vec<RecordBatch>,
    pub rows: usize,
    pub memory: Reservation,
}

impl Gathered {
    pub fn new(memory: Reservation) -> Self {
        Self { batches: Vec::new(), rows: 0, memory }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.rows += batch.num_rows();
        if self.rows > MAX_ROWS {
            return Err(Error::data(format!(
                "a join, a sort or a window holds more than the limit of {MAX_ROWS} rows"
            )));
        }
        self.memory.grow(ARRAY_BYTES + batch.columns().iter().map(|array| bytes_of(array)).sum::<usize>())?;
        self.batches.push(batch);
        Ok(())
    }

    /// Takes the batches apart. Their memory stays reserved.
    pub fn take_columns(&mut self, types: impl Iterator<Item = DataType>) -> Result<Vec<Stored>> {
        let mut columns: Vec<_> = types.map(|ty| (ty, Vec::new())).collect();
        for batch in std::mem::take(&mut self.batches) {
            columns.iter_mut().zip(batch.columns()).for_each(|((_, arrays), array)| arrays.push(array.clone()));
        }
        self.rows = 0;
        let largest = columns.iter().map(|(_, arrays)| arrays.iter().map(|array| bytes_of(array)).sum()).max();
        // One column at a time exists twice.
        self.memory.grow(largest.unwrap_or(0))?;
        columns.into_iter().map(|(ty, arrays)| Stored::new(&ty, arrays)).collect()
    }
}

pub(super) fn bytes_of(array: &dyn Array) -> usize {
    ARRAY_BYTES + crate::nested::bytes_in_use(array)
}

/// At least the bytes of an array's longest value.
pub(super) fn widest(array: &dyn Array) -> usize {
    fn longest<O: OffsetSizeTrait>(offsets: &[O]) -> usize {
        offsets.windows(2).map(|pair| pair[1] - pair[0]).max().map_or(0, O::as_usize)
    }
    match array.data_type() {
        DataType::Utf8 => longest(array.as_string::<i32>().offsets()),
        DataType::LargeUtf8 => longest(array.as_string::<i64>().offsets()),
        DataType::Binary => longest(array.as_binary::<i32>().offsets()),
        DataType::LargeBinary => longest(array.as_binary::<i64>().offsets()),
        _ => {
            let (starts, inner) = crate::nested::parts(array);
            let items = starts.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(1);
            items.saturating_mul(inner.iter().fold(size_of::<u64>(), |sum, own| sum.saturating_add(widest(own))))
        }
    }
}

/// How many rows to put in a batch whose columns have values of these widths.
pub(super) fn rows_per_batch(widths: impl Iterator<Item = usize>, batch_size: usize) -> usize {
    (BATCH_BYTES / widths.fold(1, usize::saturating_add)).clamp(1, batch_size)
}

/// A column of any length.
#[derive(Clone)]
pub(super) struct Stored {
    /// Only a very long column has more than one.
    pieces: Vec<ArrayRef>,
    /// The first row of each.
    starts: Vec<usize>,
    /// See [`widest`].
    pub widest: usize,
    validity: gather::Validity,
}

impl Stored {
    pub fn new(ty: &DataType, arrays: Vec<ArrayRef>) -> Result<Self> {
        let (mut pieces, mut run, mut bytes) = (Vec::new(), Vec::<&dyn Array>::new(), 0);
        for array in &arrays {
            bytes += bytes_of(array);
            if bytes > PIECE_BYTES && !run.is_empty() {
                pieces.push(concat(&std::mem::take(&mut run))?);
                bytes = bytes_of(array);
            }
            run.push(array);
        }
        pieces.push(if run.is_empty() { new_empty_array(ty) } else { concat(&run)? });
        Ok(Self::of_pieces(pieces))
    }

    fn of_pieces(pieces: Vec<ArrayRef>) -> Self {
        let starts = pieces.iter().scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len())));
        let widest = pieces.iter().map(|piece| widest(piece)).max().unwrap_or(0);
        Self { starts: starts.collect(), widest, pieces, validity: gather::Validity::new() }
    }

    /// This column's rows, and then the other's.
    pub fn followed_by(&self, other: &Self) -> Self {
        Self::of_pieces([&self.pieces[..], &other.pieces].concat())
    }

    /// The values at some rows. A NULL row gives NULL.
    pub fn gather(&self, rows: &UInt32Array) -> Result<ArrayRef> {
        if let [only] = &self.pieces[..]
            && !only.is_empty()
        {
            return gather::gather(only, &self.validity, rows);
        }
        let null = new_null_array(self.pieces[0].data_type(), 1);
        let locate = |row: Option<u32>| {
            row.map_or((self.pieces.len(), 0), |row| {
                let piece = self.starts.partition_point(|&start| start <= row as usize) - 1;
                (piece, row as usize - self.starts[piece])
            })
        };
        let pieces: Vec<_> = self.pieces.iter().chain([&null]).map(|piece| &**piece).collect();
        Ok(interleave(&pieces, &rows.iter().map(locate).collect::<Vec<_>>())?)
    }
}

/// Ranges of at most `size` that cover a range.
pub(super) fn chunks(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Send + use<> {
    all.clone().step_by(size).map(move |start| start..all.end.min(start + size))
}

/// The batches that `make` gives for each stretch of so many rows, on whichever thread asks.
pub(super) fn scan_of(
    rows: usize,
    batch_size: usize,
    make: impl Fn(Range<usize>) -> Result<RecordBatch> + Send + Sync + 'static,
) -> Scan {
    let make = Arc::new(make);
    Box::new(chunks(0..rows, MORSEL_ROWS.max(batch_size)).map(move |morsel| {
        let make = make.clone();
        Ok(Box::new(chunks(morsel, batch_size).map(move |rows| make(rows))) as Morsel)
    }))
}

/// The same scan, which gives the memory back when it is dropped.
pub(super) fn holding(scan: Scan, memory: Reservation) -> Scan {
    Box::new(scan.scan(memory, |_, morsel| Some(morsel)))
}
