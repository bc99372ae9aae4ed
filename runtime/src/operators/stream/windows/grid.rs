//! Where windows lie, in the milliseconds of a wall clock, and when they close.

use crate::text::Zone;
use crate::{Instant, Timestamp};

/// No time is taken to be further from 1970, so that no sum of times and sizes overflows.
pub(crate) const FURTHEST: i64 = 1 << 61;

/// Windows that end at regular steps. Those of `TUMBLE` have one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// From one end to the next.
    pub step: i64,
    /// From a start to its end, or to the last of its ends.
    pub size: i64,
    /// One of the starts.
    pub offset: i64,
    /// Whether windows share their starts and grow, rather than slide.
    pub cumulates: bool,
}

impl Grid {
    /// The most windows that one time lies in.
    pub fn depth(&self) -> i64 {
        (self.size + self.step - 1) / self.step
    }

    /// The times within each stretch of this length, counted from the offset, lie in the same windows.
    pub(super) fn pane(&self) -> i64 {
        let (mut a, mut b) = (self.step, self.size);
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    }

    /// The ends of the first and the last window with this time. The first is greater if it lies between windows.
    pub(super) fn ends(&self, time: i64) -> (i64, i64) {
        let floor = |unit: i64, origin: i64| time - (time - origin).rem_euclid(unit);
        let first = floor(self.step, self.offset + self.size) + self.step;
        (first, floor(if self.cumulates { self.size } else { self.step }, self.offset) + self.size)
    }

    pub(super) fn start(&self, end: i64) -> i64 {
        if self.cumulates { end - 1 - (end - 1 - self.offset).rem_euclid(self.size) } else { end - self.size }
    }
}

/// A window's `window_time`.
pub(super) fn time_of(zone: &Zone, end: i64) -> i64 {
    if zone.is_utc() { end - 1 } else { zone.instant(Timestamp::from_millis(end - 1)).0.millis }
}

/// The watermark that closes a window: the last instant at which the zone's clocks read less than its end.
pub(crate) fn closes_at(zone: &Zone, end: i64) -> i64 {
    if zone.is_utc() {
        return end - 1;
    }
    let (before, after) = zone.offsets_for(end - 1);
    let [early, late] = [after, before].map(|offset| end - 1 - 1_000 * i64::from(offset));
    if after <= before {
        return early;
    }
    // The clocks skip the end, somewhere between these two.
    first_where(early, late, |instant| zone.local(Instant(Timestamp::from_millis(instant))).millis >= end) - 1
}

/// The least number from `low` to `high` that passes a test which `high` and all after it pass.
pub(super) fn first_where(mut low: i64, mut high: i64, test: impl Fn(i64) -> bool) -> i64 {
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) = if test(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}
