//! Large arrays that are read at random.

use std::alloc::System;

use allocator_api2::boxed::Box;

/// They come from the system's allocator, which gives a large one back at once. Another might keep all that a table has
/// outgrown.
pub(super) type Words = Box<[u64], System>;

/// The size of a huge page, on the processors that have one size.
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

/// So many zeros. Large ones ask for huge pages, which spare most of the page faults and misses of the TLB.
pub(super) fn zeros(count: usize) -> Words {
    // SAFETY: zeroed bytes are zero words.
    let words: Words = unsafe { Box::new_zeroed_slice_in(count, System).assume_init() };
    #[cfg(target_os = "linux")]
    {
        let all = words.as_ptr_range();
        let (start, end) = (all.start.addr().next_multiple_of(HUGE_PAGE), all.end.addr() / HUGE_PAGE * HUGE_PAGE);
        if start < end {
            // SAFETY: the range lies within the array, and the advice changes nothing of its content.
            unsafe { libc::madvise(all.start.with_addr(start).cast_mut().cast(), end - start, libc::MADV_HUGEPAGE) };
        }
    }
    words
}
