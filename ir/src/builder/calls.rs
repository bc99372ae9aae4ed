//! Calls and checks.

use sqlc_runtime::abi::{Context, Kernel, Repr, Slot};
use sqlc_runtime::execution::FailureSite;
use sqlc_runtime::{Instant, Timestamp};

use super::{Builder, flatten};
use crate::{Invocation, KernelRef, Op, Operand, Val};

/// A constant call whose result would be longer is left for run time, where it may never be reached.
const MAX_FOLDED_BYTES: usize = 1 << 20;

/// What a call gives.
#[derive(Clone, Copy, Debug)]
pub struct Called {
    /// Its result.
    pub value: Val,
    /// Whether it was made and gave no value.
    pub absent: Val,
    /// Whether it was made and failed. The next instruction with an effect must be a check of this.
    pub failed: Val,
}

impl Builder {
    /// Calls a kernel where `guard` holds.
    pub fn call(&mut self, kernel: &'static Kernel, guard: Val, args: &[Val]) -> Called {
        let fallback = self.zero(kernel.result);
        self.guarded_call(KernelRef(kernel), false, guard, fallback, args)
    }

    /// A value that is `usual` except in the rare rows that need a kernel, which always gives one. For a kernel that
    /// counts characters, `usual` is what the kernel would give in the other rows.
    pub fn slow_path(&mut self, kernel: &'static Kernel, needed: Val, usual: Val, args: &[Val]) -> Val {
        self.guarded_call(KernelRef(kernel), true, needed, usual, args).value
    }

    pub(crate) fn guarded_call(
        &mut self,
        kernel: KernelRef,
        cold: bool,
        guard: Val,
        fallback: Val,
        args: &[Val],
    ) -> Called {
        assert!(
            kernel.parameters.iter().flatten().copied().eq(args.iter().map(|&arg| self.repr(arg))),
            "{} is called with arguments of the wrong forms",
            kernel.name
        );
        let (guard, never) = (self.settled(guard), self.bool(false));
        if self.as_bool(guard) == Some(false) {
            return Called { value: fallback, absent: never, failed: never };
        }
        if let Some(result) = self.call_on_ascii(kernel, args) {
            let value = if cold { result } else { self.select(guard, result, fallback) };
            return Called { value, absent: never, failed: never };
        }
        if let Some(result) = self.evaluate(&kernel, args) {
            let value = result.map_or(fallback, |value| self.select(guard, value, fallback));
            return Called { value, absent: if result.is_some() { never } else { guard }, failed: never };
        }
        let all = [&[guard, fallback], args].concat();
        let (op, next) = (Op::Call { kernel, cold }, self.routine.value_count());
        let value =
            if kernel.pure { self.intern(op, kernel.result, &all) } else { self.append(op, kernel.result, &all) };
        let (absent, failed) = if value.index() == next { self.append_outcomes(value) } else { value.outcomes() };
        Called {
            value,
            absent: if kernel.may_be_absent { absent } else { never },
            failed: if kernel.may_fail { failed } else { never },
        }
    }

    /// Calls a Rust function where `guard` holds.
    pub fn invoke(&mut self, invocation: Invocation, guard: Val, args: &[Operand]) -> Called {
        self.routine.tables.invocations.push(invocation);
        self.invoke_listed(self.routine.tables.invocations.len() as u32 - 1, guard, &flatten(args))
    }

    pub(crate) fn invoke_listed(&mut self, index: u32, guard: Val, args: &[Val]) -> Called {
        let signature = &self.routine.tables.invocations[index as usize].signature;
        let (repr, nullable) = (Repr::of(signature.result), signature.nullable);
        let (guard, never) = (self.settled(guard), self.bool(false));
        if self.as_bool(guard) == Some(false) {
            return Called { value: self.zero(repr), absent: never, failed: never };
        }
        let value = self.append(Op::Invoke(index), repr, &[&[guard], args].concat());
        let (absent, failed) = self.append_outcomes(value);
        Called { value, absent: if nullable { absent } else { never }, failed }
    }

    /// Fails the row where `condition` holds. `site` is only asked for if it ever can.
    pub fn check(&mut self, condition: Val, operands: &[Operand], site: impl FnOnce() -> FailureSite) {
        if self.as_bool(condition) != Some(false) {
            self.routine.tables.sites.push(site());
            self.check_listed(self.routine.tables.sites.len() as u32 - 1, condition, &flatten(operands));
        }
    }

    pub(crate) fn check_listed(&mut self, site: u32, condition: Val, operands: &[Val]) {
        let condition = self.settled(condition);
        if self.as_bool(condition) != Some(false) {
            self.append(Op::Check(site), Repr::Bool, &[&[condition], operands].concat());
            self.learn(condition, false);
        }
    }

    fn append_outcomes(&mut self, call: Val) -> (Val, Val) {
        (self.append(Op::Absent, Repr::Bool, &[call]), self.append(Op::Failed, Repr::Bool, &[call]))
    }

    /// What a pure kernel gives on constants. One that fails is left to do so when a row reaches it.
    fn evaluate(&mut self, kernel: &Kernel, args: &[Val]) -> Option<Option<Val>> {
        let slots = args.iter().map(|&arg| self.constant_slot(arg)).collect::<Option<Vec<_>>>()?;
        // A slice in a row that is never used may split a character, and kernels trust text to be UTF-8.
        let splits_text = |(&arg, is_text)| is_text && self.as_str(arg).is_none();
        if !kernel.pure || args.iter().zip(kernel.text_parameters()).any(splits_text) {
            return None;
        }
        let context = Context::new(Instant(Timestamp::from_millis(0)), MAX_FOLDED_BYTES);
        // SAFETY: the slots have the parameters' forms, as `guarded_call` asserts, and point into the tables.
        let result = unsafe { kernel.call(&context, &slots) }.ok()?;
        Some(result.map(|slot| match kernel.result {
            // SAFETY: the string lies in the context or the tables, and is copied before either changes.
            Repr::Str => self.string(unsafe { slot.bytes() }.as_slice()),
            repr => self.int(repr, slot.integer(repr)),
        }))
    }

    /// A constant as a slot, which points into the routine's tables.
    pub fn constant_slot(&self, value: Val) -> Option<Slot> {
        let tables = &self.routine.tables;
        match self.routine[value].op {
            Op::String(index) => Some(Slot::from_bytes(tables.strings[index as usize].bytes())),
            Op::Object(index) => Some(Slot::from_integer(tables.objects[index as usize].address() as i128)),
            _ => self.as_number(value).map(Slot::from_integer),
        }
    }
}
