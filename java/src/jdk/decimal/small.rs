//! Decimals whose scale is known and whose digits fit a machine integer. Each operation gives none where it can't
//! prove that its result fits too.

use sqlc_ir::{Binary, Builder, Repr, Val};
use sqlc_runtime::kernels::decimal::power_of_ten;

use super::big::{Big, mode};
use crate::translate::{Datum, Shape, Translator};

/// With one more digit, a sum of two still fits 128 bits.
const MAX_DIGITS: i64 = 37;

#[derive(Clone, Copy)]
pub(super) struct Small {
    pub unscaled: Val,
    pub digits: u8,
    pub scale: i32,
}

fn holding(digits: i64) -> Option<Repr> {
    (digits <= MAX_DIGITS).then_some(if digits <= 18 { Repr::I64 } else { Repr::I128 })
}

impl Small {
    pub fn new(ir: &mut Builder, unscaled: Val, digits: i64, scale: i64) -> Option<Self> {
        let (low, high) = ir.range(unscaled);
        let digits =
            digits.clamp(1, i64::from(low.unsigned_abs().max(high.unsigned_abs()).checked_ilog10().unwrap_or(0)) + 1);
        Some(Self {
            unscaled: ir.convert(unscaled, holding(digits)?),
            digits: digits as u8,
            scale: scale.try_into().ok()?,
        })
    }

    /// A `BigDecimal` that isn't null.
    pub fn of(t: &mut Translator<'_>, number: &Datum) -> Option<Self> {
        match number.shape {
            Shape::Decimal { digits, scale } => Some(Self { unscaled: number.parts[1], digits, scale }),
            Shape::Value(..) => {
                let Big { unscaled, scale } = Big::unpack(t.ir.as_bytes(number.parts[1])?);
                let constant = t.ir.int(Repr::I128, i128::try_from(unscaled).ok()?);
                Self::new(&mut t.ir, constant, i64::MAX, scale)
            }
            _ => None,
        }
    }

    pub fn datum(self, ir: &mut Builder) -> Datum {
        Datum::new(Shape::Decimal { digits: self.digits, scale: self.scale }, &[ir.bool(true), self.unscaled])
    }

    fn digits_at(self, scale: i64) -> i64 {
        i64::from(self.digits) + scale - i64::from(self.scale)
    }

    fn raised(self, ir: &mut Builder, scale: i64, repr: Repr) -> Val {
        let wide = ir.convert(self.unscaled, repr);
        ir.with(Binary::Mul, wide, power_of_ten((scale - i64::from(self.scale)) as u8))
    }

    /// Both at the larger scale, how many digits they then have, and that scale.
    pub fn aligned(self, ir: &mut Builder, other: Self) -> Option<(Val, Val, i64, i64)> {
        let scale = i64::from(self.scale.max(other.scale));
        let digits = self.digits_at(scale).max(other.digits_at(scale));
        let repr = holding(digits)?;
        Some((self.raised(ir, scale, repr), other.raised(ir, scale, repr), digits, scale))
    }

    pub fn add(self, ir: &mut Builder, op: Binary, other: Self) -> Option<Self> {
        let (a, b, digits, scale) = self.aligned(ir, other)?;
        let result = ir.binary(op, a, b);
        Self::new(ir, result, digits + 1, scale)
    }

    pub fn multiply(self, ir: &mut Builder, other: Self) -> Option<Self> {
        let digits = i64::from(self.digits + other.digits);
        let (a, b) = (ir.convert(self.unscaled, holding(digits)?), ir.convert(other.unscaled, holding(digits)?));
        let product = ir.mul(a, b);
        Self::new(ir, product, digits, i64::from(self.scale) + i64::from(other.scale))
    }

    pub fn with_scale(self, ir: &mut Builder, scale: i64, mode: i32) -> Option<Self> {
        if scale >= self.scale.into() {
            let raised = self.raised(ir, scale, holding(self.digits_at(scale))?);
            return Self::new(ir, raised, self.digits_at(scale), scale);
        }
        let one = ir.int(Repr::I64, 1);
        self.divide(ir, Self { unscaled: one, digits: 1, scale: 0 }, scale, mode)
            .and_then(|rounded| Self::new(ir, rounded.unscaled, self.digits_at(scale) + 1, scale))
    }

    /// What it gives for a zero divisor is arbitrary.
    pub fn divide(self, ir: &mut Builder, divisor: Self, scale: i64, mode: i32) -> Option<Self> {
        let shift = scale + i64::from(divisor.scale) - i64::from(self.scale);
        let (upper, lower) = (i64::from(self.scale) + shift.max(0), i64::from(divisor.scale) - shift.min(0));
        let repr =
            holding(self.digits_at(upper).max(divisor.digits_at(lower))).filter(|_| mode != mode::UNNECESSARY)?;
        let (a, b) = (self.raised(ir, upper, repr), divisor.raised(ir, lower, repr));
        let signs = if ir.range(b).0 >= 0 { a } else { ir.xor(a, b) };
        let (is_negative, size, zero) = (ir.is_below(signs, 0), ir.abs(b), ir.zero(repr));
        // What is added to the dividend's magnitude makes truncation round.
        let (all, half) = (ir.with(Binary::Sub, size, 1), ir.with(Binary::Shr, size, 1));
        let under_half = ir.with(Binary::Shr, all, 1);
        let bias = match mode {
            mode::UP => all,
            mode::DOWN => zero,
            mode::CEILING => ir.select(is_negative, zero, all),
            mode::FLOOR => ir.select(is_negative, all, zero),
            mode::HALF_UP => half,
            mode::HALF_DOWN => under_half,
            _ => {
                let truncated = ir.div(a, b);
                let parity = ir.with(Binary::And, truncated, 1);
                let is_even = ir.is(parity, 0);
                ir.select(is_even, under_half, half)
            }
        };
        let quotient = ir.divide_with_bias(a, b, bias);
        Self::new(ir, quotient, self.digits_at(upper), scale)
    }
}
