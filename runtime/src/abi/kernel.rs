//! Kernels: plain Rust functions that generated code calls directly.
//!
//! ```text
//! fn reverse<'a>(context: &'a Context, text: Text<'a>) -> Text<'a> { ... }
//! pub static REVERSE: Kernel = Kernel::new("reverse", reverse);
//! ```
//!
//! The function's type is the whole declaration. It may take `&Context`, `bool`, `i32`, `i64`, `i128`, `f32`,
//! `f64`, `Text`, `Bytes`, `Date`, `Time`, `Timestamp`, `Instant` and `Prepared`, and return any of
//! those values: bare, in an `Option` if there may be none, in a [`Result`] if it may fail, or in both.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::crossing::{Outcome, Parameter};
use super::{Callable, Context, Entry, Repr, Slot};
use crate::Result;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Status {
    /// With a value.
    Done = 0,
    /// With no value.
    Absent = 1,
    /// With an error, which is in the [`Context`].
    Failed = 2,
}

/// A function for generated code.
///
/// Its entry takes the context, a slot for the result, and a word per argument: the value, or a slot's address
/// for strings and 128-bit integers. A kernel that [returns directly](Kernel::returns_directly) gives its value
/// back in a register, and any other a [`Status`].
pub struct Kernel {
    /// Its name in printed IR.
    pub name: &'static str,
    /// What to call.
    pub entry: Entry,
    /// The forms of its parameters; `None` stands for the context.
    pub parameters: &'static [Option<Repr>],
    /// The form of its result.
    pub result: Repr,
    /// Whether it returns an `Option`.
    pub may_be_absent: bool,
    /// Whether it returns a `Result`.
    pub may_fail: bool,
    /// Whether equal arguments always give equal results, so that calls may be folded and shared.
    pub pure: bool,
    /// Whether it must be called even if nothing uses its result.
    pub has_effect: bool,
    /// Whether it takes one string, and gives its length as an `i64` if that is ASCII.
    pub is_length_of_ascii: bool,
    /// For a function of one double, `(address) -> 0`: applies it to the four that lie there, whatever they are.
    pub lanes: Option<Entry>,
    takes_text: &'static [bool],
    through_slots: unsafe fn(&Context, &[Slot]) -> Result<Option<Slot>>,
}

impl Kernel {
    /// Declares a pure function, or a closure that captures nothing.
    pub const fn new<F: KernelFunction<Marker> + Copy, Marker>(name: &'static str, _function: F) -> Self {
        const { assert!(size_of::<F>() == 0, "a kernel captures nothing") };
        Self { name, ..F::KERNEL }
    }

    /// Marks a kernel whose result depends on more than its arguments.
    pub const fn impure(self) -> Self {
        Self { pure: false, ..self }
    }

    /// Marks a kernel that changes something.
    pub const fn effectful(self) -> Self {
        Self { pure: false, has_effect: true, ..self }
    }

    /// See [`Kernel::is_length_of_ascii`].
    pub const fn length_of_ascii(self) -> Self {
        Self { is_length_of_ascii: true, ..self }
    }

    /// See [`Kernel::lanes`]. The function must not panic.
    pub(crate) const fn with_lanes(self, function: unsafe extern "C" fn(*mut [f64; 4]) -> u32) -> Self {
        Self { lanes: Some(Entry::of1(function)), ..self }
    }

    /// Whether the result comes back in a register.
    pub fn returns_directly(&self) -> bool {
        !(self.may_be_absent || self.may_fail || matches!(self.result, Repr::Str | Repr::I128))
    }

    /// For each argument, whether it must be UTF-8.
    pub fn text_parameters(&self) -> impl Iterator<Item = bool> {
        self.parameters.iter().zip(self.takes_text).filter_map(|(repr, &is_text)| repr.map(|_| is_text))
    }

    /// Calls the same function that generated code would, for constant propagation.
    ///
    /// # Safety
    /// The slots hold live values of the parameters' forms, the context aside.
    pub unsafe fn call(&self, context: &Context, arguments: &[Slot]) -> Result<Option<Slot>> {
        // SAFETY: the duty is the caller's.
        catch_unwind(AssertUnwindSafe(|| unsafe { (self.through_slots)(context, arguments) }))
            .unwrap_or_else(|payload| Err(crate::Error::internal(super::panic_message(&*payload))))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A Rust function that can be a [`Kernel`]. `Marker` tells the arities apart.
pub trait KernelFunction<Marker> {
    const KERNEL: Kernel;
}

macro_rules! arities {
    ($($module:ident $entry:ident ($($parameter:ident $name:ident),*);)*) => {$(
        mod $module {
            use super::*;

            impl<F, $($parameter: Parameter,)* R: Outcome> KernelFunction<fn($($parameter),*) -> R> for F
            where
                F: Fn($($parameter),*) -> R + Copy,
                F: for<'a> Callable<($($parameter::At<'a>,)*), Output: Outcome<Raw = R::Raw>>,
            {
                const KERNEL: Kernel = Kernel {
                    name: "",
                    entry: Entry::$entry(enter::<F, $($parameter,)* R>),
                    parameters: &[$($parameter::REPR),*],
                    result: R::REPR,
                    may_be_absent: R::MAY_BE_ABSENT,
                    may_fail: R::MAY_FAIL,
                    pure: true,
                    has_effect: false,
                    is_length_of_ascii: false,
                    lanes: None,
                    takes_text: &[$($parameter::IS_TEXT),*],
                    through_slots: through_slots::<F, $($parameter),*>,
                };
            }

            unsafe extern "C" fn enter<F, $($parameter: Parameter,)* R: Outcome>(
                context: *const Context,
                out: *mut Slot,
                $($name: $parameter::Raw,)*
            ) -> R::Raw
            where
                F: for<'a> Callable<($($parameter::At<'a>,)*), Output: Outcome<Raw = R::Raw>>,
            {
                // SAFETY: generated code passes its live context, a slot of its own, and arguments of the forms in
                // `parameters`. `Kernel::new` was shown an `F` that has no bytes, so zeroed bytes are one too.
                unsafe {
                    let (context, out) = (&*context, &mut *out);
                    let call = || {
                        let arguments = ($($parameter::from_slot(context, &$parameter::to_slot($name)),)*);
                        std::mem::zeroed::<F>().call_with(arguments).deliver(context, out)
                    };
                    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|payload| {
                        context.report_panic(&*payload);
                        *out = Slot::null(R::REPR);
                        R::Raw::default()
                    })
                }
            }

            #[allow(unused, reason = "the arity 0 has nothing to read")]
            unsafe fn through_slots<F, $($parameter: Parameter),*>(context: &Context, slots: &[Slot]) -> Result<Option<Slot>>
            where
                F: for<'a> Callable<($($parameter::At<'a>,)*), Output: Outcome>,
            {
                let mut slots = slots.iter().copied();
                let mut next = |repr: Option<Repr>| repr.and_then(|_| slots.next()).unwrap_or_default();
                // SAFETY: the caller of `Kernel::call` vouches for the slots; `F` has no bytes, as above.
                unsafe {
                    let arguments = ($($parameter::from_slot(context, &next($parameter::REPR)),)*);
                    std::mem::zeroed::<F>().call_with(arguments).into_slot()
                }
            }
        }
    )*};
}

arities! {
    arity0 of2 ();
    arity1 of3 (A a);
    arity2 of4 (A a, B b);
    arity3 of5 (A a, B b, C c);
    arity4 of6 (A a, B b, C c, D d);
    arity5 of7 (A a, B b, C c, D d, E e);
    arity6 of8 (A a, B b, C c, D d, E e, G g);
}
