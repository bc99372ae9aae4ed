//! Lets a hot loop use the instructions that this processor has beyond those that sqlc was built for.

/// Runs `work`, which must be marked `#[inline(always)]`, as must what it calls. Its results are the same either way.
#[inline(always)]
pub fn accelerated<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        use std::sync::LazyLock;

        static IS_RECENT: LazyLock<bool> = LazyLock::new(|| {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        });

        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn on_recent<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        if *IS_RECENT {
            // SAFETY: the processor has reported each of those features.
            return unsafe { on_recent(work) };
        }
    }
    work()
}
