//! Decimal arithmetic: machine integers where the types' digits prove that they suffice, and kernels elsewhere.

use sqlc_ir::{Binary, Builder, Repr, Val};
use sqlc_runtime::Type;
use sqlc_runtime::kernels::decimal::{ADD, DIVIDE, MULTIPLY, REMAINDER, power_of_ten};

use super::Call;

/// An exact number in a register.
#[derive(Clone, Copy)]
pub(crate) struct Exact {
    pub unscaled: Val,
    /// No value that isn't NULL has more.
    pub digits: u8,
    pub scale: u8,
}

impl Exact {
    /// A value of an integer or decimal type.
    pub fn new(builder: &Builder, unscaled: Val, ty: Type) -> Self {
        let ((declared, scale), (low, high)) = (ty.digits().unwrap_or_default(), builder.range(unscaled));
        let reached = low.unsigned_abs().max(high.unsigned_abs()).checked_ilog10().unwrap_or(0) as u8 + 1;
        Self { unscaled, digits: declared.min(reached), scale }
    }

    /// How many digits it has at a scale that isn't smaller.
    pub fn digits_at(self, scale: u8) -> u8 {
        self.digits + scale - self.scale
    }

    /// Its unscaled digits at a scale that isn't smaller, in a form that holds them.
    pub fn raised(self, builder: &mut Builder, scale: u8, repr: Repr) -> Val {
        let converted = builder.convert(self.unscaled, repr);
        builder.with(Binary::Mul, converted, power_of_ten(scale - self.scale))
    }

    /// Rounded half away from zero, with `dropped` of its last digits gone. The scale is left for the caller.
    pub fn without_digits(self, builder: &mut Builder, dropped: u8) -> Val {
        let repr = holding(self.digits.max(dropped));
        let value = builder.convert(self.unscaled, repr);
        let (unit, half) = (builder.int(repr, power_of_ten(dropped)), builder.int(repr, power_of_ten(dropped) / 2));
        builder.divide_with_bias(value, unit, half)
    }
}

/// The form that holds so many digits, and one more sum of them.
pub(crate) fn holding(digits: u8) -> Repr {
    if digits <= 18 { Repr::I64 } else { Repr::I128 }
}

/// A number as the call's result, which is a decimal: rounded to its scale, and checked against its precision.
pub(crate) fn to_result(call: &mut Call<'_, '_>, mut number: Exact) -> Val {
    let (ty, (precision, scale)) = (call.result_type(), call.result_type().digits().unwrap_or_default());
    if let Some(dropped @ 1..) = number.scale.checked_sub(scale) {
        let digits = number.digits.saturating_sub(dropped) + 1;
        number = Exact { unscaled: number.without_digits(call, dropped), digits, scale };
    }
    if ty.is_decimal() && number.digits_at(scale) > precision {
        let most = power_of_ten(precision - (scale - number.scale)) - 1;
        let outside = call.is_outside(number.unscaled, -most, most);
        overflow_if(call, outside);
    }
    number.raised(call, scale, Repr::of(ty))
}

pub(crate) fn overflow_if(call: &mut Call<'_, '_>, condition: Val) {
    let ty = call.result_type();
    call.invalid_null_if(condition, format_args!("the result doesn't fit {ty}"));
}

fn operands(call: &Call<'_, '_>) -> [Exact; 2] {
    [0, 1].map(|index| Exact::new(call, call.arg(index), call.ty(index)))
}

fn result_scale(call: &Call<'_, '_>) -> u8 {
    call.result_type().digits().unwrap_or_default().1
}

/// Calls a kernel that gives the result at its own scale.
fn by_kernel(
    call: &mut Call<'_, '_>,
    kernel: &'static sqlc_runtime::abi::Kernel,
    [a, b]: [Val; 2],
    shifts: &[i32],
) -> Val {
    let shifts: Vec<_> = shifts.iter().map(|&shift| call.int(Repr::I32, shift)).collect();
    let (unscaled, absent) = call.try_kernel(kernel, &[&[a, b], &shifts[..]].concat());
    overflow_if(call, absent);
    let scale = result_scale(call);
    to_result(call, Exact { unscaled, digits: Type::MAX_PRECISION + 1, scale })
}

/// Applies an operation to both operands at the larger scale.
fn aligned(call: &mut Call<'_, '_>, op: Binary, kernel: &'static sqlc_runtime::abi::Kernel) -> Val {
    let [a, b] = operands(call);
    let scale = a.scale.max(b.scale);
    let (digits_a, digits_b) = (a.digits_at(scale), b.digits_at(scale));
    let (widest, result) = (digits_a.max(digits_b), result_scale(call));
    // A sum of 38 digits may wrap, but then still has 39, which only the check of an unrounded result sees.
    if widest > Type::MAX_PRECISION - u8::from(result != scale) {
        let second = call.convert(b.unscaled, Repr::I128);
        let second = if op == Binary::Sub { call.neg(second) } else { second };
        let shifts = [i32::from(a.scale) - i32::from(b.scale), i32::from(result) - i32::from(scale)];
        return by_kernel(call, kernel, [a.unscaled, second], &shifts);
    }
    let (x, y) = (a.raised(call, scale, holding(widest)), b.raised(call, scale, holding(widest)));
    let digits = if op == Binary::Rem { digits_a.min(digits_b) } else { widest + 1 };
    let unscaled = call.binary(op, x, y);
    to_result(call, Exact { unscaled, digits, scale })
}

pub(crate) fn add(call: &mut Call<'_, '_>, op: Binary) -> Val {
    aligned(call, op, &ADD)
}

pub(crate) fn remainder(call: &mut Call<'_, '_>) -> Val {
    let divisor = call.arg(1);
    call.fail_if_zero(divisor);
    aligned(call, Binary::Rem, &REMAINDER)
}

pub(crate) fn multiply(call: &mut Call<'_, '_>) -> Val {
    let [a, b] = operands(call);
    let (digits, scale, result) = (a.digits + b.digits, a.scale + b.scale, result_scale(call));
    if digits > Type::MAX_PRECISION || scale - result > Type::MAX_PRECISION {
        return by_kernel(call, &MULTIPLY, [a.unscaled, b.unscaled], &[i32::from(result) - i32::from(scale)]);
    }
    let (x, y) = (call.convert(a.unscaled, holding(digits)), call.convert(b.unscaled, holding(digits)));
    let unscaled = call.mul(x, y);
    to_result(call, Exact { unscaled, digits, scale })
}

pub(crate) fn divide(call: &mut Call<'_, '_>) -> Val {
    let ([a, b], scale) = (operands(call), result_scale(call));
    call.fail_if_zero(b.unscaled);
    let shift = i32::from(scale + b.scale) - i32::from(a.scale);
    if shift < 0 || i32::from(a.digits) + shift > 18 || b.digits > 18 {
        return by_kernel(call, &DIVIDE, [a.unscaled, b.unscaled], &[shift]);
    }
    let (dividend, divisor) = (a.raised(call, scale + b.scale, Repr::I64), call.convert(b.unscaled, Repr::I64));
    // Half the divisor, with the dividend's sign, turns truncation into rounding.
    let (magnitude, negative) = (call.abs(divisor), call.is_below(dividend, 0));
    let half = call.with(Binary::Shr, magnitude, 1);
    let (lower, higher) = (call.sub(dividend, half), call.add(dividend, half));
    let biased = call.select(negative, lower, higher);
    let unscaled = call.div(biased, divisor);
    to_result(call, Exact { unscaled, digits: a.digits + shift as u8, scale })
}
