//! What the body of a built-in or a cast is lowered with. NULL, failure and overflow are handled here, once.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use sqlc_ir::{Binary, Builder, Operand, Repr, Routine, Val};
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::execution::{FailureSite, Reason};
use sqlc_runtime::{Error, InvalidResults, Type};

use super::{Lowerer, nested};
use crate::expr::CastMode;
use crate::external::Translated;
use crate::{Expr, ExprKind, Settings};

/// A call of more arguments fails without their values. It may have a check for each, and each would pass them all.
const MOST_SHOWN: usize = 16;

/// One call being lowered. It dereferences to the IR [`Builder`].
///
/// Instructions also run for rows where the result is already NULL, on arbitrary values. Failures and kernels
/// don't: they are masked by the [guard](Call::guard).
pub(crate) struct Call<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    pub expr: &'l Expr,
    operands: Vec<Operand>,
    valid: Val,
}

impl<'l, 'a> Call<'l, 'a> {
    pub(super) fn run(
        lowerer: &'l mut Lowerer<'a>,
        expr: &'l Expr,
        operands: Vec<Operand>,
        strict: bool,
        body: impl FnOnce(&mut Self) -> Val,
    ) -> Operand {
        let valid = lowerer.builder.all(operands.iter().filter(|_| strict).map(|operand| operand.valid));
        if lowerer.builder.as_bool(valid) == Some(false) {
            return lowerer.builder.null(Repr::of(expr.ty));
        }
        let mut call = Self { lowerer, expr, operands, valid };
        Operand { value: body(&mut call), valid: call.valid }
    }

    pub fn settings(&self) -> &'a Settings {
        self.lowerer.settings
    }

    pub fn arg_count(&self) -> usize {
        self.operands.len()
    }

    /// An argument with its validity, for a body that sees NULLs.
    pub fn operand(&self, index: usize) -> Operand {
        self.operands[index]
    }

    pub fn arg(&self, index: usize) -> Val {
        self.operands[index].value
    }

    /// The first `N` arguments.
    pub fn args<const N: usize>(&self) -> [Val; N] {
        std::array::from_fn(|index| self.arg(index))
    }

    /// An argument's text, if it is known while the query is prepared.
    pub fn constant_text(&self, index: usize) -> Option<String> {
        self.as_str(self.arg(index)).map(str::to_owned)
    }

    pub fn ty(&self, index: usize) -> Type {
        self.expr.args[index].ty
    }

    pub fn result_type(&self) -> Type {
        self.expr.ty
    }

    /// Whether nothing so far has made the result NULL.
    pub fn guard(&self) -> Val {
        self.valid
    }

    pub fn null_unless(&mut self, condition: Val) {
        self.valid = self.lowerer.builder.and(self.valid, condition);
    }

    pub fn null_if(&mut self, condition: Val) {
        self.valid = self.lowerer.builder.and_not(self.valid, condition);
    }

    /// Fails the row, as Flink does. In a `TRY_CAST` the result is NULL instead.
    pub fn fail_if(&mut self, condition: Val, reason: impl fmt::Display) {
        self.check(condition, Some(&reason), None);
    }

    /// Refuses a row for which Flink makes a value up, unless the settings ask for that value. `in_flink`
    /// completes "Flink ...".
    pub fn invalid_if(&mut self, condition: Val, reason: impl fmt::Display, in_flink: &'static str) {
        if self.settings().invalid_results == InvalidResults::Refuse {
            self.check(condition, Some(&reason), Some(in_flink));
        }
    }

    /// Like [`Call::invalid_if`], where what Flink makes up is NULL.
    pub fn invalid_null_if(&mut self, condition: Val, reason: impl fmt::Display) {
        match self.settings().invalid_results {
            InvalidResults::Refuse => self.check(condition, Some(&reason), Some("gives NULL")),
            InvalidResults::Flink => self.null_if(condition),
        }
    }

    /// Fails the preparation of the query, for a constant argument that sqlc can't honour.
    pub fn refuse(&mut self, error: Error) -> Val {
        let (error, repr) = (error.context(self.expr), Repr::of(self.result_type()));
        self.lowerer.refusal.get_or_insert(error);
        self.zero(repr)
    }

    pub fn fail_if_zero(&mut self, divisor: Val) {
        let zero = self.is(divisor, 0);
        self.fail_if(zero, "division by zero");
    }

    pub fn fail_if_out_of_range(&mut self, condition: Val) {
        let ty = self.result_type();
        self.fail_if(condition, format_args!("the result is out of range for {ty}"));
    }

    pub fn wrapped_if(&mut self, condition: Val) {
        let ty = self.result_type();
        self.invalid_if(condition, format_args!("the result doesn't fit {ty}"), "wraps it around");
    }

    /// Adds, subtracts or multiplies integers of the result's type.
    pub fn checked(&mut self, op: Binary, a: Val, b: Val) -> Val {
        let result = self.binary(op, a, b);
        if let Some(bits @ ..32) = self.result_type().integer_bits() {
            return self.narrow(result, bits);
        }
        let wraps = self.overflows(op, a, b);
        self.wrapped_if(wraps);
        result
    }

    /// An integer, or the whole part of a float, in so many bits, as Java narrows it.
    pub fn narrow(&mut self, value: Val, bits: u32) -> Val {
        let (repr, ty) = (if bits == 64 { Repr::I64 } else { Repr::I32 }, self.result_type());
        if self.repr(value).is_float() {
            let (value, limit) = (self.convert(value, Repr::F64), 1_i128 << (bits - 1));
            // No double lies between -2^63 and the next integer below it.
            let least = self.float(Repr::F64, (-limit as f64 - 1.0).min((-limit as f64).next_down()));
            let (above, below) = (self.lt(least, value), self.is_below(value, limit));
            let fits = self.and(above, below);
            let misfit = self.not(fits);
            self.invalid_if(misfit, format_args!("the result doesn't fit {ty}"), "saturates it");
            let saturated = self.convert(value, repr);
            return self.wrap_to_bits(saturated, bits);
        }
        let wraps = self.exceeds_bits(value, bits);
        self.wrapped_if(wraps);
        let low = self.convert(value, repr);
        self.wrap_to_bits(low, bits)
    }

    /// Calls a kernel. The result is NULL where it gives nothing, and the row fails where it fails.
    pub fn kernel(&mut self, kernel: &'static Kernel, args: &[Val]) -> Val {
        let (value, absent) = self.try_kernel(kernel, args);
        self.null_if(absent);
        value
    }

    /// Calls a kernel, and also says whether it gave nothing. Numbers are converted to its parameters' forms.
    pub fn try_kernel(&mut self, kernel: &'static Kernel, args: &[Val]) -> (Val, Val) {
        let forms = kernel.parameters.iter().flatten();
        let args: Vec<_> = args.iter().zip(forms).map(|(&arg, &repr)| self.convert(arg, repr)).collect();
        let called = self.lowerer.builder.call(kernel, self.valid, &args);
        self.fail_if_reported(called.failed);
        (called.value, called.absent)
    }

    /// Lowers another call, of which this one is made.
    pub(super) fn within(
        &mut self,
        expr: &Expr,
        operands: Vec<Operand>,
        body: fn(&mut Call<'_, 'a>) -> Val,
    ) -> Operand {
        Call::run(self.lowerer, expr, operands, true, body)
    }

    /// The nested value of these items.
    pub fn pack(&mut self, items: &[Operand]) -> Val {
        nested::constant(self, items).unwrap_or_else(|| {
            let packing = nested::Packing::begin(&mut self.lowerer.builder, self.valid);
            for &item in items {
                let failed = packing.push(self, item);
                self.fail_if_reported(failed);
            }
            packing.end(self)
        })
    }

    /// Puts a translated function's routine in place of the call.
    pub(super) fn translated(&mut self, name: &Arc<str>, body: &dyn Translated) -> Operand {
        let repr = Repr::of(self.expr.ty);
        match self.routine(name, body) {
            Some(routine) => self.lowerer.builder.inline(routine, &self.operands, repr),
            None => self.null(repr),
        }
    }

    /// A translated function's routine for these arguments, unless the query is refused.
    pub(super) fn routine(&mut self, name: &Arc<str>, body: &dyn Translated) -> Option<Routine> {
        let (template, arguments) = self.template(&self.operands);
        let (mut routine, resident) = body.routine(template, &arguments).map_err(|error| self.refuse(error)).ok()?;
        let expression = Arc::new(Located { expr: self.expr.clone(), within: self.lowerer.within.clone() });
        routine.tables.sites.iter_mut().for_each(|site| site.expression = expression.clone());
        routine.tables.residents.extend(resident.map(|resident| (name.clone(), resident)));
        Some(routine)
    }

    /// [`Call::kernel`] on the call's own arguments. Timestamps go in and come out as nanoseconds.
    pub(super) fn kernel_on_arguments(&mut self, kernel: &'static Kernel) -> Val {
        let count = self.arg_count();
        let crossing = |index| match (self.arg(index), self.ty(index)) {
            (value, Type::Timestamp(digits) | Type::TimestampLtz(digits)) => self.retick(value, digits, 9),
            (value, _) => value,
        };
        let args: Vec<_> = (0..count).map(crossing).collect();
        let value = self.kernel(kernel, &args);
        match self.result_type() {
            Type::Timestamp(digits) | Type::TimestampLtz(digits) => self.retick(value, 9, digits),
            ty => self.convert(value, Repr::of(ty)),
        }
    }

    pub fn fail_if_reported(&mut self, failed: Val) {
        self.check(failed, None, None);
    }

    fn check(&mut self, condition: Val, reason: Option<&dyn fmt::Display>, in_flink: Option<&'static str>) {
        if reason.is_some() && matches!(self.expr.kind, ExprKind::Cast(CastMode::Try)) {
            return self.null_if(condition);
        }
        let Lowerer { builder, within, .. } = &mut *self.lowerer;
        // A call that reports its failure was guarded already.
        let condition = if reason.is_some() { builder.and(self.valid, condition) } else { condition };
        let count = self.expr.args.len();
        let hidden =
            if count > MOST_SHOWN { count } else { self.expr.args.iter().take_while(|arg| arg.is_slot()).count() };
        let shown = hidden..;
        builder.check(condition, &self.operands[shown.clone()], || FailureSite {
            expression: Arc::new(Located { expr: self.expr.clone(), within: within.clone() }),
            reason: reason.map_or(Reason::Reported, |reason| Reason::Fixed(reason.to_string().into())),
            operands: self.expr.args[shown].iter().map(|arg| arg.ty).collect(),
            in_flink,
        });
    }
}

impl Deref for Call<'_, '_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.lowerer.builder
    }
}

impl DerefMut for Call<'_, '_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.lowerer.builder
    }
}

/// An expression, and the function whose body it stands in.
struct Located {
    expr: Expr,
    within: Option<Arc<str>>,
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.expr.kind {
            ExprKind::Cast(CastMode::Implicit) => write!(f, "converting {} to {}", self.expr.args[0], self.expr.ty)?,
            _ => write!(f, "{}", self.expr)?,
        }
        self.within.as_ref().map_or(Ok(()), |function| write!(f, " in the function {function}"))
    }
}
