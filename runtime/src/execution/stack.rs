//! Room on the stack for generated code.

/// Runs code whose frame takes up to `bytes`. For many thousand values, that may be more than a thread's stack.
#[inline]
pub(super) fn with_stack<T>(bytes: usize, run: impl FnOnce() -> T) -> T {
    const SMALL: usize = 64 << 10;
    const FOR_CALLS: usize = 512 << 10;
    if bytes <= SMALL { run() } else { stacker::maybe_grow(bytes + FOR_CALLS, bytes + 2 * FOR_CALLS, run) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_frame_may_be_larger_than_the_threads_stack() {
        let small = std::thread::Builder::new().stack_size(256 << 10);
        let left = small.spawn(|| super::with_stack(16 << 20, stacker::remaining_stack)).unwrap().join().unwrap();
        assert!(left.unwrap() > 16 << 20);
    }
}
