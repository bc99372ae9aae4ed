//! What kernels have at hand while a pipeline runs.

use std::any::Any;
use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::sync::Arc;

use bumpalo::Bump;

use super::{Bytes, PADDING, Text};
use crate::execution::{Canceller, past_limit};
use crate::nested::{Packer, View};
use crate::regex::Survey;
use crate::{Error, Instant, Result};

/// The longest string that a function may build.
pub const MAX_VALUE_BYTES: usize = 1 << 30;

/// The most scratch memory that one row may take, garbage included.
const MAX_ROW_BYTES: usize = 2 << 30;

/// Generated code frees the scratch arena between rows once it holds this much, which keeps it in the cache.
pub const SCRATCH_RESET_BYTES: usize = 16 << 10;

type Indexes = HashMap<(usize, usize), Arc<[u32]>>;

/// One thread's scratch memory and failure report. Strings made here live until the current row ends.
#[repr(C)]
pub struct Context {
    scratch_bytes: Cell<usize>,
    /// The address of the canceller's flag.
    cancelled: usize,
    /// What `scratch_bytes` may reach.
    row_limit: usize,
    /// Not 0 once a table function has given a row. Generated code resets it.
    pub(super) has_collected: Cell<u64>,
    /// The frame of the pipeline whose table function is running.
    pub(super) collecting: Cell<*mut ()>,
    memory_limit: usize,
    /// What accumulators hold outside their slots.
    kept: Cell<usize>,
    canceller: Canceller,
    scratch: Bump,
    /// See [`Context::index`].
    indexes: RefCell<Indexes>,
    /// See [`Context::as_text`]: each long string that is UTF-8.
    texts: RefCell<HashMap<(usize, usize), Survey>>,
    lent: Cell<Option<Box<Context>>>,
    buffer: Cell<String>,
    packer: RefCell<Packer>,
    /// The nested columns of the batch.
    pub(crate) view: View,
    max_value_bytes: usize,
    failure: Cell<Option<Error>>,
    panic: Cell<Option<String>>,
    random: RefCell<fastrand::Rng>,
    started: Instant,
}

// SAFETY: `collecting` is only followed during the call of the pipeline that has set it.
unsafe impl Send for Context {}

impl Context {
    /// Where generated code finds how much scratch memory a row may take.
    pub const ROW_LIMIT_OFFSET: usize = std::mem::offset_of!(Self, row_limit);
    /// Where it finds a word that says whether a table function has given a row.
    pub const HAS_COLLECTED_OFFSET: usize = std::mem::offset_of!(Self, has_collected);
    /// Where generated code finds how full the scratch arena is.
    pub const SCRATCH_BYTES_OFFSET: usize = std::mem::offset_of!(Self, scratch_bytes);

    /// Where it finds the address of a byte that is 1 once the run is cancelled.
    pub const CANCELLED_OFFSET: usize = std::mem::offset_of!(Self, cancelled);

    /// A context for a run that began at `started`.
    pub fn new(started: Instant, max_value_bytes: usize) -> Self {
        let canceller = Canceller::default();
        Self {
            cancelled: canceller.flag(),
            canceller,
            row_limit: MAX_ROW_BYTES,
            has_collected: Cell::new(0),
            collecting: Cell::new(std::ptr::null_mut()),
            memory_limit: 2 * MAX_ROW_BYTES,
            kept: Cell::new(0),
            indexes: RefCell::default(),
            texts: RefCell::default(),
            scratch_bytes: Cell::new(0),
            scratch: Bump::new(),
            lent: Cell::new(None),
            buffer: Cell::default(),
            packer: RefCell::default(),
            view: View::default(),
            max_value_bytes,
            failure: Cell::new(None),
            panic: Cell::new(None),
            random: RefCell::default(),
            started,
        }
    }

    /// The same context, whose loops this canceller stops.
    pub fn cancelled_by(self, canceller: Canceller) -> Self {
        Self { cancelled: canceller.flag(), canceller, ..self }
    }

    /// Runs a function's `close`. In a run that has been cancelled, its loops get a moment before they too are stopped.
    pub(crate) fn closing<T>(&mut self, close: impl FnOnce(&Self) -> T) -> T {
        if self.canceller.check().is_ok() {
            return close(self);
        }
        let (own, cancelled) = (Canceller::default(), self.canceller.clone());
        (self.cancelled, self.canceller) = (own.flag(), own.clone());
        let closed = own.after(Canceller::CLOSING_TIME, || close(self));
        (self.cancelled, self.canceller) = (cancelled.flag(), cancelled);
        closed
    }

    /// The same context, under a query's memory limit.
    pub(crate) fn limited_to(self, memory_limit: usize) -> Self {
        Self { memory_limit, row_limit: memory_limit.min(MAX_ROW_BYTES), ..self }
    }

    /// Fails if a function can't have so much state.
    #[inline]
    pub fn allow_state(&self, bytes: usize) -> Result<()> {
        if bytes > self.memory_limit { Err(past_limit("its state", self.memory_limit)) } else { Ok(()) }
    }

    /// Notes that an accumulator now holds `after` bytes outside its slot, in place of `before`.
    #[inline]
    pub fn keep(&self, before: usize, after: usize) -> Result<()> {
        self.kept.set(self.kept.get().saturating_add(after).saturating_sub(before));
        self.allow_state(self.kept.get())
    }

    pub(crate) fn kept(&self) -> usize {
        self.kept.get()
    }

    pub(crate) fn forget_kept(&mut self) {
        self.kept.set(0);
    }

    /// Fails if the run has been cancelled, or the row has taken too much memory.
    pub fn poll(&self) -> Result<()> {
        self.canceller.check().and_then(|()| self.charge(0))
    }

    /// Counts memory that lives until the row ends, but isn't the scratch arena's. Fails if it would be too much.
    #[inline]
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let total = self.scratch_bytes.get().saturating_add(bytes);
        if total >= self.row_limit {
            return Err(match self.row_limit {
                MAX_ROW_BYTES => {
                    Error::data(format!("one row takes more than the limit of {} MiB of memory", MAX_ROW_BYTES >> 20))
                }
                limit => past_limit("one row", limit),
            });
        }
        self.scratch_bytes.set(total);
        Ok(())
    }

    /// What `build` makes of a string. It is built once per row, for a string that a loop reads at many places.
    pub fn index(&self, string: Bytes<'_>, build: impl FnOnce() -> Arc<[u32]>) -> Arc<[u32]> {
        let mut indexes = self.indexes.borrow_mut();
        let index = indexes.entry((string.as_ptr().addr(), string.len())).or_insert_with(|| {
            let index = build();
            self.scratch_bytes.set(self.scratch_bytes.get() + size_of_val(&*index));
            index
        });
        index.clone()
    }

    /// The string as text, if it is UTF-8. A long one is read once per row, however often a loop searches it, and comes
    /// with what that has found.
    #[inline]
    pub fn as_text<'a>(&self, string: Bytes<'a>) -> Option<(&'a str, Option<Survey>)> {
        const SHORT: usize = 1024;
        let read = || str::from_utf8(string.as_slice()).ok();
        if string.len() <= SHORT {
            return Some((read()?, None));
        }
        let (mut texts, key) = (self.texts.borrow_mut(), (string.as_ptr().addr(), string.len()));
        if let Some(&survey) = texts.get(&key) {
            // SAFETY: these bytes were found to be UTF-8 in this row, and no string changes or is freed within a row.
            return Some((unsafe { str::from_utf8_unchecked(string.as_slice()) }, Some(survey)));
        }
        // This has the row end in `reset_scratch`, since the next may have another string at the same address.
        self.scratch_bytes.set(self.scratch_bytes.get().max(SCRATCH_RESET_BYTES));
        read().map(|text| (text, Some(*texts.entry(key).or_insert(Survey::of(text)))))
    }

    /// When the run began.
    pub(crate) fn started(&self) -> Instant {
        self.started
    }

    /// Draws from this thread's generator.
    pub fn random<T>(&self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        draw(&mut self.random.borrow_mut())
    }

    /// Refuses a string of this length if it is past the limit. Call it before building one that can outgrow
    /// its inputs by more than a small factor.
    pub fn allow(&self, length: usize) -> Result<()> {
        if length > self.max_value_bytes {
            return Err(Error::data(format!("the result is longer than the limit of {} bytes", self.max_value_bytes)));
        }
        self.charge(0)
    }

    /// A copy in scratch memory.
    #[inline]
    pub fn bytes(&self, bytes: &[u8]) -> Bytes<'_> {
        let padded = self.allocate(bytes.len());
        // SAFETY: `allocate` gave room for the bytes and an initialized padding, apart from all other memory.
        unsafe {
            padded.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Bytes::from_padded(std::slice::from_raw_parts(padded, bytes.len() + PADDING))
        }
    }

    #[inline]
    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    /// What packs this thread's nested values.
    #[inline]
    pub(crate) fn packer(&self) -> RefMut<'_, Packer> {
        self.packer.borrow_mut()
    }

    /// The nested value of the items that `push` adds, in scratch memory.
    pub fn pack(&self, push: impl FnOnce(&mut Packer) -> Result<()>) -> Result<Bytes<'_>> {
        let mut packer = self.packer();
        packer.begin();
        let pushed = push(&mut packer);
        packer.end(|packed| pushed.and_then(|()| self.allow(packed.len())).map(|()| self.bytes(packed)))
    }

    /// These values, in scratch memory.
    pub(crate) fn slice_of<T: Copy>(&self, values: impl ExactSizeIterator<Item = T>) -> &[T] {
        self.scratch_bytes.set(self.scratch_bytes.get() + values.len() * size_of::<T>());
        self.scratch.alloc_slice_fill_iter(values)
    }

    /// Scratch memory of at most so many bytes. `fill` is given zeros, and says how many bytes to keep.
    #[inline(always)]
    pub fn filled(&self, most: usize, fill: impl FnOnce(&mut [u8]) -> usize) -> Bytes<'_> {
        let start = self.allocate(most);
        // SAFETY: `allocate` gave room for the bytes and an initialized padding, apart from all other memory.
        let padded = unsafe {
            start.write_bytes(0, most);
            std::slice::from_raw_parts_mut(start, most + PADDING)
        };
        let length = fill(&mut padded[..most]);
        Bytes::from_padded(&padded[..length + PADDING])
    }

    /// A copy in scratch memory.
    #[inline]
    pub fn text(&self, text: &str) -> Text<'_> {
        // SAFETY: the bytes are those of a `str`.
        unsafe { Text::from_utf8_unchecked(self.bytes(text.as_bytes())) }
    }

    /// What `write` appends to an empty string, in scratch memory.
    pub fn write(&self, write: impl FnOnce(&mut String)) -> Text<'_> {
        let mut buffer = self.buffer.take();
        buffer.clear();
        write(&mut buffer);
        let text = self.text(&buffer);
        self.buffer.set(buffer);
        text
    }

    /// Like [`Context::write`], for a writer that can fail or can pass the limit on a string's length.
    pub(crate) fn try_write(&self, write: impl FnOnce(&mut String) -> Result<()>) -> Result<Text<'_>> {
        let mut outcome = Ok(());
        let text = self.write(|buffer| outcome = write(buffer));
        outcome.and_then(|()| self.allow(text.len())).map(|()| text)
    }

    /// Room for `length` bytes, with padding after it.
    #[inline]
    pub(super) fn allocate(&self, length: usize) -> *mut u8 {
        self.scratch_bytes.set(self.scratch_bytes.get() + length + PADDING);
        let layout = std::alloc::Layout::array::<u8>(length + PADDING).expect("a string is shorter than memory");
        let start = self.scratch.alloc_layout(layout).as_ptr();
        // SAFETY: the padding is the end of the allocation just made.
        unsafe { start.add(length).write_bytes(0, PADDING) };
        start
    }

    /// Lends `work` a context whose strings are freed when it ends.
    #[inline]
    pub(crate) fn for_one_row<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        let mut lent = self.lent.take().unwrap_or_else(|| Box::new(Self::new(self.started, self.max_value_bytes)));
        let result = work(&lent);
        if lent.scratch_bytes.get() >= SCRATCH_RESET_BYTES {
            lent.reset_scratch();
        }
        self.lent.set(Some(lent));
        result
    }

    /// Frees every string made so far.
    pub(crate) fn reset_scratch(&mut self) {
        self.scratch.reset();
        self.packer.get_mut().unwind(0);
        self.indexes.get_mut().clear();
        self.texts.get_mut().clear();
        self.scratch_bytes.set(0);
    }

    /// Leaves the cause of a failed call for the check that follows it.
    pub(crate) fn report(&self, failure: Error) {
        self.failure.set(Some(failure));
    }

    pub(crate) fn take_failure(&self) -> Option<Error> {
        self.failure.take()
    }

    /// Notes a kernel's panic. The kernel goes on with a dummy result, so the batch must be thrown away.
    pub(super) fn report_panic(&self, payload: &(dyn Any + Send)) {
        self.panic.set(Some(panic_message(payload).to_owned()));
    }

    pub(crate) fn take_panic(&self) -> Option<Error> {
        self.panic.take().map(Error::internal)
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
