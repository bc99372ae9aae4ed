//! What each operation gives on constant numbers. The code generator must agree with it.

use sqlc_runtime::abi::Repr;

use crate::{Binary, Comparison, Op, Routine, Unary, Val};

/// The canonical constant for the low bits of a number: sign-extended for integers, zero-extended for floats.
pub(super) fn wrap(repr: Repr, number: i128) -> i128 {
    match repr {
        Repr::Bool => number & 1,
        Repr::I32 => (number as i32).into(),
        Repr::I64 => (number as i64).into(),
        Repr::F32 => (number as u32).into(),
        Repr::F64 => (number as u64).into(),
        Repr::I128 | Repr::Str | Repr::Object => number,
    }
}

pub(super) fn to_float(repr: Repr, bits: i128) -> f64 {
    if repr == Repr::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

pub(super) fn from_float(repr: Repr, value: f64) -> i128 {
    if repr == Repr::F32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

/// The result, before wrapping, if the arguments are all constant numbers.
pub(super) fn fold(routine: &Routine, op: Op, repr: Repr, args: &[Val]) -> Option<i128> {
    let from = routine[*args.first()?].repr;
    let a = routine.number(args[0])?;
    let second = || routine.number(args[1]);
    // A double has over twice a float's digits, so computing in it and rounding once more is exact.
    let float = |bits| to_float(from, bits);
    Some(match op {
        Op::Binary(op) if from.is_float() => from_float(repr, float_binary(op, float(a), float(second()?))?),
        Op::Binary(op) => integer_binary(op, from.integer_bits().unwrap_or(1), a, second()?),
        Op::Unary(op) if from.is_float() => from_float(repr, float_unary(op, float(a))?),
        Op::Unary(op) => integer_unary(op, from.integer_bits().unwrap_or(1), a)?,
        Op::Compare(op) if from.is_float() => compare(op, float(a), float(second()?)).into(),
        Op::Compare(Comparison::Below) => ((a as u128) < second()? as u128).into(),
        Op::Compare(op) => compare(op, a, second()?).into(),
        Op::Convert => match (from.is_float(), repr) {
            (true, Repr::I32) => (float(a) as i32).into(),
            (true, Repr::I64) => (float(a) as i64).into(),
            (true, _) => from_float(repr, float(a)),
            (false, Repr::F32) => (a as f32).to_bits().into(),
            (false, Repr::F64) => (a as f64).to_bits().into(),
            (false, _) => a,
        },
        Op::Bitcast => a,
        _ => return None,
    })
}

fn integer_binary(op: Binary, bits: u32, a: i128, b: i128) -> i128 {
    let (divisor, shift) = (if b == 0 { 1 } else { b }, b as u32 % bits);
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.wrapping_div(divisor),
        Binary::Rem => a.wrapping_rem(divisor),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << shift,
        Binary::Shr => a >> shift,
        Binary::UnsignedShr => (unsigned(bits, a) >> shift) as i128,
    }
}

fn unsigned(bits: u32, number: i128) -> u128 {
    number as u128 & u128::MAX >> (128 - bits)
}

fn integer_unary(op: Unary, bits: u32, a: i128) -> Option<i128> {
    let a = unsigned(bits, a);
    Some(match op {
        Unary::Not => (a == 0).into(),
        Unary::CountOnes => a.count_ones().into(),
        Unary::LeadingZeros => (a.leading_zeros() - (128 - bits)).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(bits).into(),
        _ => return None,
    })
}

fn float_binary(op: Binary, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        _ => return None,
    })
}

fn float_unary(op: Unary, a: f64) -> Option<f64> {
    Some(match op {
        Unary::Neg => -a,
        Unary::Abs => a.abs(),
        Unary::Sqrt => a.sqrt(),
        Unary::Floor => a.floor(),
        Unary::Ceil => a.ceil(),
        Unary::Nearest => a.round_ties_even(),
        _ => return None,
    })
}

pub(super) fn compare<T: PartialOrd>(op: Comparison, a: T, b: T) -> bool {
    match op {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::Lt | Comparison::Below => a < b,
        Comparison::Le => a <= b,
    }
}
