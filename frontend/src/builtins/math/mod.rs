//! Mathematics.

mod random;
mod rounding;

use std::f64::consts::{E, LN_2, PI};

use rounding::{Rounding, to_places, to_places_type, to_whole, to_whole_type};
use sqlc_ir::{Repr, Unary, Val};
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::function::Properties;
use sqlc_runtime::kernels::math::*;
use sqlc_runtime::{Result, Type};

use super::declaration::Gives::{self, Derived, Fixed, Like};
use super::precedence::TIGHTEST;
use super::takes::{DATETIME, DOUBLE, INT, NUMBER};
use super::temporal::{UNIT, to_unit, to_unit_type};
use super::{Builtin, Family, Form};
use crate::Expr;
use crate::lower::Call;
use crate::lower::decimal::{self, Exact};

const REAL: Gives = Fixed(Type::Double);

const fn of_double(kernel: &'static Kernel) -> Form {
    Form::kernel(&[DOUBLE], REAL, kernel)
}

#[rustfmt::skip]
pub(super) static FAMILY: Family = Family { title: "Mathematics", builtins: &[
    Builtin::new("ABS", "The magnitude.", ("ABS(-1.50)", "1.50"), &[Form::lowered(&[NUMBER], Like(0), abs)]),
    Builtin::new("SIGN", "-1, 0 or 1.", ("SIGN(-12.5)", "-1.0"), &[Form::lowered(&[NUMBER], Derived(sign_type), sign)]),
    Builtin::new("FLOOR", "Rounds down, to a whole number or a unit of time.", ("FLOOR(-1.5)", "-2"), &[
        Form::lowered(&[NUMBER], Derived(to_whole_type), |c| to_whole(c, Unary::Floor)),
        Form::lowered(&[DATETIME, UNIT], Derived(to_unit_type), |c| to_unit(c, false)).spelled(TIGHTEST, "FLOOR({0} TO [1])"),
    ]),
    Builtin::new("CEIL", "Rounds up, to a whole number or a unit of time.", ("CEIL(TIME '12:44:31' TO MINUTE)", "12:45:00"), &[
        Form::lowered(&[NUMBER], Derived(to_whole_type), |c| to_whole(c, Unary::Ceil)),
        Form::lowered(&[DATETIME, UNIT], Derived(to_unit_type), |c| to_unit(c, true)).spelled(TIGHTEST, "CEIL({0} TO [1])"),
    ]).aliases(&["CEILING"]),
    Builtin::new("ROUND", "Rounds half away from zero, to so many places or none.", ("ROUND(2.345, 2)", "2.35"), &[
        Form::lowered(&[NUMBER], Derived(to_places_type), |c| to_places(c, Rounding::HalfUp)),
        Form::lowered(&[NUMBER, INT], Derived(to_places_type), |c| to_places(c, Rounding::HalfUp)),
    ]),
    Builtin::new("TRUNCATE", "Rounds towards zero, to so many places or none.", ("TRUNCATE(1299, -2)", "1200"), &[
        Form::lowered(&[NUMBER], Derived(to_places_type), |c| to_places(c, Rounding::Down)),
        Form::lowered(&[NUMBER, INT], Derived(to_places_type), |c| to_places(c, Rounding::Down)),
    ]),

    Builtin::new("POWER", "The first number to the power of the second.", ("POWER(2, 10)", "1024.0"),
        &[Form::lowered(&[DOUBLE, DOUBLE], REAL, power)]),
    Builtin::new("SQRT", "The square root.", ("SQRT(2.25)", "1.5"), &[Form::lowered(&[DOUBLE], REAL, square_root)]),
    Builtin::new("EXP", "e to the power of a number.", ("EXP(0)", "1.0"), &[of_double(&EXP)]),
    Builtin::new("LN", "The natural logarithm.", ("LN(2)", "0.6931471805599453"), &[of_double(&LN)]),
    Builtin::new("LOG10", "The logarithm to the base 10.", ("LOG10(1000)", "3.0"), &[of_double(&LOG10)]),
    Builtin::new("LOG2", "The logarithm to the base 2.", ("LOG2(8)", "3.0"), &[Form::lowered(&[DOUBLE], REAL, logarithm)]),
    Builtin::new("LOG", "The natural logarithm, or that to the base which comes first.", ("LOG(3, 9)", "2.0"),
        &[of_double(&LN), Form::lowered(&[DOUBLE, DOUBLE], REAL, logarithm)]),

    Builtin::new("SIN", "The sine.", ("SIN(PI() / 2)", "1.0"), &[of_double(&SIN)]),
    Builtin::new("COS", "The cosine.", ("COS(PI())", "-1.0"), &[of_double(&COS)]),
    Builtin::new("TAN", "The tangent.", ("TAN(1)", "1.5574077246549023"), &[of_double(&TAN)]),
    Builtin::new("COT", "The cotangent.", ("COT(1)", "0.6420926159343306"), &[Form::lowered(&[DOUBLE], REAL, cotangent)]),
    Builtin::new("ASIN", "The arc sine.", ("ASIN(1)", "1.5707963267948966"), &[of_double(&ASIN)]),
    Builtin::new("ACOS", "The arc cosine.", ("ACOS(1)", "0.0"), &[of_double(&ACOS)]),
    Builtin::new("ATAN", "The arc tangent.", ("ATAN(1)", "0.7853981633974483"), &[of_double(&ATAN)]),
    Builtin::new("ATAN2", "The angle of a point, given as y and x.", ("ATAN2(0, -1)", "3.141592653589793"),
        &[Form::kernel(&[DOUBLE, DOUBLE], REAL, &ATAN2)]),
    Builtin::new("SINH", "The hyperbolic sine.", ("SINH(1)", "1.1752011936438014"), &[of_double(&SINH)]),
    Builtin::new("COSH", "The hyperbolic cosine.", ("COSH(0)", "1.0"), &[of_double(&COSH)]),
    Builtin::new("TANH", "The hyperbolic tangent.", ("TANH(1)", "0.7615941559557649"), &[of_double(&TANH)]),
    Builtin::new("DEGREES", "Radians as degrees.", ("DEGREES(PI())", "180.0"),
        &[Form::lowered(&[DOUBLE], REAL, |c| times(c, 180.0 / PI))]),
    Builtin::new("RADIANS", "Degrees as radians.", ("RADIANS(180)", "3.141592653589793"),
        &[Form::lowered(&[DOUBLE], REAL, |c| times(c, PI / 180.0))]),
    Builtin::new("PI", "The number π.", ("PI()", "3.141592653589793"), &[Form::lowered(&[], REAL, |c| c.float(Repr::F64, PI))]).bare(),
    Builtin::new("E", "The number e.", ("E()", "2.718281828459045"), &[Form::lowered(&[], REAL, |c| c.float(Repr::F64, E))]),

    Builtin::new("RAND", "A random number from 0 up to 1. A seed gives Java's sequence.", ("RAND(1)", "0.7308781907032909"), &[
        Form::kernel(&[], REAL, &RANDOM).properties(Properties::VOLATILE),
        Form::rewritten(&[INT], |args| random::seeded("RAND", args)),
    ]),
    Builtin::new("RAND_INTEGER", "A random integer from 0 up to a bound, which a seed may precede.", ("RAND_INTEGER(1, 100)", "85"), &[
        Form::lowered(&[INT], Fixed(Type::Int), |c| random::below(c, &RANDOM_BELOW)).properties(Properties::VOLATILE),
        Form::rewritten(&[INT, INT], |args| random::seeded("RAND_INTEGER", args)),
    ]),
    Builtin::new("$RAND", "The first number of a seed's sequence.", ("", ""),
        &[Form::kernel(&[INT], REAL, &SEEDED_RANDOM).spelled(TIGHTEST, "RAND({0})")]),
    Builtin::new("$RAND_INTEGER", "The first integer of a seed's sequence.", ("", ""),
        &[Form::lowered(&[INT, INT], Fixed(Type::Int), |c| random::below(c, &SEEDED_RANDOM_BELOW))
            .spelled(TIGHTEST, "RAND_INTEGER({0}, {1})")]),
] };

fn abs(call: &mut Call<'_, '_>) -> Val {
    let value = call.arg(0);
    let magnitude = call.abs(value);
    let Some(bits) = call.result_type().integer_bits() else { return magnitude };
    let least = call.is(value, -1_i128 << (bits - 1));
    call.wrapped_if(least);
    call.wrap_to_bits(magnitude, bits)
}

/// Flink keeps a decimal's type even if that has no digit before the point to hold the result.
fn sign_type(args: &[Expr]) -> Result<Type> {
    Ok(match args[0].ty {
        Type::Decimal(precision, scale) => Type::Decimal(precision.max(scale + 1).min(Type::MAX_PRECISION), scale),
        other => other,
    })
}

fn sign(call: &mut Call<'_, '_>) -> Val {
    let value = call.arg(0);
    let (negative, positive) = (call.is_below(value, 0), call.is_above(value, 0));
    let (minus_one, one) = (call.like(value, -1), call.like(value, 1));
    // What is neither stays as it is: a zero with its sign, or NaN.
    let unless_negative = call.select(positive, one, value);
    let unscaled = call.select(negative, minus_one, unless_negative);
    if call.result_type().is_decimal() {
        decimal::to_result(call, Exact { unscaled, digits: 1, scale: 0 })
    } else {
        unscaled
    }
}

fn power(call: &mut Call<'_, '_>) -> Val {
    let [base, exponent] = call.args();
    match call.as_float(exponent) {
        Some(2.0) => call.mul(base, base),
        Some(0.5) => square_root(call),
        _ => call.kernel(&POWER, &[base, exponent]),
    }
}

/// Flink's is `POWER(x, 0.5)`, for which -0 and -Infinity lose their signs.
fn square_root(call: &mut Call<'_, '_>) -> Val {
    let (value, least) = (call.arg(0), call.float(Repr::F64, f64::NEG_INFINITY));
    let (is_least, root) = (call.eq(value, least), call.unary(Unary::Sqrt, value));
    let signed = call.select(is_least, least, root);
    call.abs(signed)
}

/// To the base 2 unless one is given. It is a quotient of natural logarithms, to round as Flink's does.
fn logarithm(call: &mut Call<'_, '_>) -> Val {
    let (first, last) = (call.arg(0), call.arg(call.arg_count() - 1));
    let of_base = if call.arg_count() == 2 { call.kernel(&LN, &[first]) } else { call.float(Repr::F64, LN_2) };
    let of_value = call.kernel(&LN, &[last]);
    call.div(of_value, of_base)
}

fn cotangent(call: &mut Call<'_, '_>) -> Val {
    let (one, angle) = (call.float(Repr::F64, 1.0), call.arg(0));
    let tangent = call.kernel(&TAN, &[angle]);
    call.div(one, tangent)
}

fn times(call: &mut Call<'_, '_>, factor: f64) -> Val {
    let (value, factor) = (call.arg(0), call.float(Repr::F64, factor));
    call.mul(value, factor)
}
