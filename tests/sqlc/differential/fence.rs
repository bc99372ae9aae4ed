//! Arrays whose buffers each end where memory does, so that reading one byte too far ends the process.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_select::take::take;
use sqlc::arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, make_array};

/// A copy of a batch, as a slice that starts so many rows into its buffers and takes all the rest.
pub fn fenced(batch: &RecordBatch, skipped: usize) -> RecordBatch {
    let rows = batch.num_rows();
    let skipped = if rows == 0 { 0 } else { skipped };
    let positions = UInt32Array::from_iter_values(std::iter::repeat_n(0, skipped).chain(0..rows as u32));
    let copy = |array: &ArrayRef| fenced_array(&take(array, &positions, None).unwrap()).slice(skipped, rows);
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(batch.schema(), batch.columns().iter().map(copy).collect(), &options).unwrap()
}

fn fenced_array(array: &dyn Array) -> ArrayRef {
    let data = array.to_data();
    let nulls = data.nulls().map(|nulls| {
        let bytes = &nulls.buffer()[..(nulls.offset() + nulls.len()).div_ceil(8)];
        NullBuffer::new(BooleanBuffer::new(fenced_buffer(bytes), nulls.offset(), nulls.len()))
    });
    let buffers = data.buffers().iter().map(|buffer| fenced_buffer(buffer)).collect();
    let children = data.child_data().iter().map(|child| fenced_array(&make_array(child.clone())).to_data()).collect();
    make_array(data.into_builder().nulls(nulls).buffers(buffers).child_data(children).build().unwrap())
}

#[cfg(unix)]
fn fenced_buffer(bytes: &[u8]) -> Buffer {
    use std::ptr::{NonNull, null_mut};

    use nix::libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE, mmap, mprotect, munmap};

    /// A multiple of any system's page size.
    const PAGE: usize = 64 << 10;

    /// An address and a length.
    struct Mapping(usize, usize);

    impl Drop for Mapping {
        fn drop(&mut self) {
            // SAFETY: the buffer that owns this is the last to point into the mapping.
            unsafe { munmap(std::ptr::with_exposed_provenance_mut(self.0), self.1) };
        }
    }

    let usable = bytes.len().max(1).next_multiple_of(PAGE);
    // SAFETY: the bytes are copied to the end of the writable part of a new mapping, which the buffer keeps alive.
    unsafe {
        let pages = mmap(null_mut(), usable + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
        assert!(pages != MAP_FAILED && mprotect(pages, usable, PROT_READ | PROT_WRITE) == 0);
        let start = pages.cast::<u8>().add(usable - bytes.len());
        start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        let owner = std::sync::Arc::new(Mapping(pages.expose_provenance(), usable + PAGE));
        Buffer::from_custom_allocation(NonNull::new(start).unwrap(), bytes.len(), owner)
    }
}

#[cfg(not(unix))]
fn fenced_buffer(bytes: &[u8]) -> Buffer {
    Buffer::from(bytes)
}
