//! Gives machine code room to write, and turns what it wrote into Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, GenericByteArray, NullArray, PrimitiveArray, RecordBatch,
    RecordBatchOptions,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, SchemaRef, TimeUnit};

use super::{Output, Pipeline, Validity};
use crate::abi::{OutputColumn, Storage};
use crate::layout::with_fixed_width_type;
use crate::{Result, Type};

/// The buffers of one pipeline's outputs.
#[derive(Default)]
pub(super) struct Outputs {
    columns: Vec<OutputColumn>,
    buffers: Vec<Buffers>,
}

// SAFETY: the pointers lead into the buffers beside them, which move with them.
unsafe impl Send for Outputs {}

#[derive(Default)]
struct Buffers {
    /// Given away with each batch. Its element type only gives it the alignment that every layout needs.
    values: Vec<i128>,
    /// A byte a row for booleans and for validity, reused from batch to batch.
    flags: Vec<u8>,
    validity: Vec<u8>,
    /// How many bytes of strings an input row gave in the last batch, to size the next.
    string_bytes_per_row: usize,
}

impl Outputs {
    /// Makes room for `rows` rows.
    pub fn reserve(&mut self, pipeline: &Pipeline, rows: usize) -> *mut OutputColumn {
        let null = std::ptr::null_mut();
        let empty = || OutputColumn { values: null, validity: null, data: null, capacity: 0, strings: Vec::new() };
        self.columns.resize_with(pipeline.outputs.len(), empty);
        self.buffers.resize_with(pipeline.outputs.len(), Buffers::default);
        for (output, (column, buffers)) in pipeline.outputs.iter().zip(self.columns.iter_mut().zip(&mut self.buffers)) {
            let Output::Computed(ty, validity) = output else { continue };
            let mut values = |bytes: usize| {
                buffers.values = Vec::with_capacity(bytes.div_ceil(size_of::<i128>()));
                buffers.values.as_mut_ptr().cast::<u8>()
            };
            match Storage::of(*ty) {
                Storage::Nothing => {}
                Storage::Bits => column.values = flags(&mut buffers.flags, rows),
                Storage::Fixed(width) => column.values = values(rows * usize::from(width)),
                Storage::Offsets => {
                    column.values = values((rows + 1) * size_of::<i32>());
                    // SAFETY: the buffer was just made with room for this offset.
                    unsafe { column.values.cast::<i32>().write(0) };
                    column.strings.clear();
                    column.reserve_strings(rows * buffers.string_bytes_per_row);
                }
            }
            if *validity == Validity::PerRow {
                column.validity = flags(&mut buffers.validity, rows);
            }
        }
        self.columns.as_mut_ptr()
    }

    /// The batch of the first `rows` rows, which `consumed` input rows gave.
    ///
    /// # Safety
    /// Since [`Outputs::reserve`], the pipeline's code has written that many rows.
    pub unsafe fn finish(
        &mut self,
        pipeline: &Pipeline,
        inputs: &[ArrayRef],
        consumed: usize,
        rows: usize,
    ) -> Result<RecordBatch> {
        let arrays =
            pipeline.outputs.iter().zip(pipeline.schema.fields()).enumerate().map(|(index, (output, field))| {
                let (ty, validity) = match output {
                    Output::Shared(input) if inputs[*input].len() == rows => return Ok(inputs[*input].clone()),
                    Output::Shared(input) => return Ok(inputs[*input].slice(0, rows)),
                    Output::Computed(ty, validity) => (*ty, validity),
                };
                let (column, buffers) = (&mut self.columns[index], &mut self.buffers[index]);
                let nulls = match validity {
                    Validity::PerRow => memchr::memchr(0, &buffers.validity[..rows])
                        .map(|_| NullBuffer::new(pack(&buffers.validity, rows))),
                    Validity::AllOf(columns) => all_of(columns.iter().filter_map(|&input| inputs[input].nulls()), rows),
                };
                // SAFETY: the duty is the caller's.
                let array = unsafe { buffers.take_array(column, ty, field.data_type(), nulls, consumed, rows) };
                if ty.is_nested() {
                    crate::nested::unpack(&array.as_binary::<i32>().iter().collect::<Vec<_>>(), ty)
                } else {
                    Ok(array)
                }
            });
        batch_of(&pipeline.schema, arrays.collect::<Result<_>>()?, rows)
    }
}

/// The outputs of a pipeline that has no code, and so needs no buffers.
pub(super) fn passed_on<'a>(
    pipeline: &Pipeline,
    input: impl Fn(usize) -> Option<&'a ArrayRef>,
) -> Option<Vec<ArrayRef>> {
    if pipeline.code.is_some() {
        return None;
    }
    let mut arrays = Vec::with_capacity(pipeline.outputs.len());
    for output in &pipeline.outputs {
        let Output::Shared(at) = output else { return None };
        arrays.push(input(*at)?.clone());
    }
    Some(arrays)
}

pub(crate) fn batch_of(schema: &SchemaRef, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), arrays, &options)?)
}

impl Buffers {
    /// # Safety
    /// The code has written `rows` values of type `ty` through `column`.
    unsafe fn take_array(
        &mut self,
        column: &mut OutputColumn,
        ty: Type,
        data_type: &DataType,
        nulls: Option<NullBuffer>,
        consumed: usize,
        rows: usize,
    ) -> ArrayRef {
        macro_rules! primitive {
            ($arrow:ty) => {{
                // SAFETY: the caller vouches for that many values.
                let values = unsafe { self.take_values::<<$arrow as ArrowPrimitiveType>::Native>(rows) };
                Arc::new(PrimitiveArray::<$arrow>::new(values, nulls).with_data_type(data_type.clone()))
            }};
        }
        match Storage::of(ty) {
            Storage::Nothing => Arc::new(NullArray::new(rows)),
            Storage::Bits => Arc::new(BooleanArray::new(pack(&self.flags, rows), nulls)),
            Storage::Fixed(_) => with_fixed_width_type!(data_type, primitive, unreachable!("{ty} has a fixed width")),
            // SAFETY: the code writes ascending offsets, and the bytes between them. For text those are whole
            // strings of the query, which are UTF-8, or none for a NULL.
            Storage::Offsets => unsafe {
                let offsets = self.take_values::<i32>(rows + 1);
                let mut data = std::mem::take(&mut column.strings);
                data.set_len(offsets[rows] as usize);
                self.string_bytes_per_row = (data.len() + data.len() / 8).div_ceil(consumed.max(1)).min(1024);
                let (offsets, data) = (OffsetBuffer::new_unchecked(offsets), Buffer::from_vec(trimmed(data)));
                if ty.is_text() {
                    Arc::new(GenericByteArray::<Utf8Type>::new_unchecked(offsets, data, nulls))
                } else {
                    Arc::new(GenericByteArray::<BinaryType>::new_unchecked(offsets, data, nulls))
                }
            },
        }
    }

    /// # Safety
    /// The first `count` values of type `T` have been written.
    unsafe fn take_values<T: arrow_buffer::ArrowNativeType>(&mut self, count: usize) -> ScalarBuffer<T> {
        let mut values = std::mem::take(&mut self.values);
        let (bytes, words) = (count * size_of::<T>(), (count * size_of::<T>()).div_ceil(size_of::<i128>()));
        // SAFETY: the capacity is whole words, and the rest of the last one is initialized here.
        unsafe {
            values.as_mut_ptr().cast::<u8>().add(bytes).write_bytes(0, words * size_of::<i128>() - bytes);
            values.set_len(words);
        }
        ScalarBuffer::new(Buffer::from_vec(trimmed(values)), 0, count)
    }
}

/// Keeps a filter's few survivors from holding on to the room for a whole batch.
fn trimmed<T>(mut buffer: Vec<T>) -> Vec<T> {
    if (buffer.capacity() - buffer.len()) * size_of::<T>() > (buffer.len() * size_of::<T>()).max(256) {
        buffer.shrink_to_fit();
    }
    buffer
}

fn flags(buffer: &mut Vec<u8>, rows: usize) -> *mut u8 {
    buffer.resize(buffer.len().max(rows.next_multiple_of(8)), 0);
    buffer.as_mut_ptr()
}

/// A bit for each byte, which is 0 or 1.
pub fn pack(flags: &[u8], rows: usize) -> BooleanBuffer {
    // The product gathers the low bit of each byte in the top byte.
    let gather = |bytes: &[u8; 8]| (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let bits: Vec<u8> = flags.as_chunks().0[..rows.div_ceil(8)].iter().map(gather).collect();
    BooleanBuffer::new(Buffer::from_vec(bits), 0, rows)
}

fn all_of<'a>(inputs: impl Iterator<Item = &'a NullBuffer>, rows: usize) -> Option<NullBuffer> {
    let combined = inputs.filter(|nulls| nulls.null_count() > 0).fold(None, |all, nulls| match all {
        None => Some(nulls.clone()),
        Some(all) => NullBuffer::union(Some(&all), Some(nulls)),
    });
    combined.map(|nulls| if nulls.len() == rows { nulls } else { nulls.slice(0, rows) })
}
