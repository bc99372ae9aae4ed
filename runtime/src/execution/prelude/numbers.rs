//! The numbers by which a batch function knows its accumulators. A slot holds one, and the way to give it back.

use std::sync::{Arc, Mutex};

use crate::{Error, Result, lock};

/// The size of such a slot: a counted reference to the `Numbers`, or 0, and then the number.
pub const NUMBERED_WORDS: usize = 2;

/// One instance's numbers.
#[derive(Default)]
pub(super) struct Numbers(Arc<Mutex<Stock>>);

#[derive(Default)]
struct Stock {
    issued: i32,
    /// Those that the instance has been told of.
    free: Vec<i32>,
    /// Those that it hasn't.
    released: Vec<i32>,
}

impl Numbers {
    /// The accumulators that have ended since this was last asked.
    pub fn take_released(&self) -> Vec<i32> {
        let mut stock = lock(&self.0);
        let released = std::mem::take(&mut stock.released);
        stock.free.extend(&released);
        released
    }

    /// The number in each slot. With `creates`, a slot that has none gets one.
    ///
    /// # Safety
    /// Each address is that of [`NUMBERED_WORDS`] which are zeros, or which only this module has written.
    pub unsafe fn in_slots(&self, addresses: &[i64], creates: bool) -> Result<Vec<i32>> {
        let (mut stock, own) = (lock(&self.0), Arc::as_ptr(&self.0).addr() as u64);
        let number = |&address: &i64| {
            // SAFETY: the duty is the caller's.
            let slot = unsafe { &mut *std::ptr::with_exposed_provenance_mut::<[u64; 2]>(address as usize) };
            if slot[0] == 0 && creates {
                let number = stock.issue().ok_or_else(|| Error::data("there are more than 2^31 accumulators"))?;
                *slot = [Arc::into_raw(self.0.clone()).expose_provenance() as u64, number as u64];
            }
            (slot[0] == own).then_some(slot[1] as i32).ok_or_else(|| Error::internal("an accumulator has strayed"))
        };
        addresses.iter().map(number).collect()
    }
}

impl Stock {
    fn issue(&mut self) -> Option<i32> {
        self.free.pop().or_else(|| self.issued.checked_add(1).map(|next| std::mem::replace(&mut self.issued, next)))
    }
}

/// The [`Release`](crate::operators::Release) of a batch function's accumulator.
///
/// # Safety
/// The slot is all zeros or has been given a number, and isn't used again.
pub unsafe fn release_numbered(slot: *mut u64) {
    // SAFETY: the duty is the caller's.
    let [stock, number] = unsafe { slot.cast::<[u64; NUMBERED_WORDS]>().replace([0; NUMBERED_WORDS]) };
    if stock != 0 {
        // SAFETY: the word came from `Arc::into_raw`, and has just been taken out of its one slot.
        let stock = unsafe { Arc::from_raw(std::ptr::with_exposed_provenance::<Mutex<Stock>>(stock as usize)) };
        lock(&stock).released.push(number as i32);
    }
}
