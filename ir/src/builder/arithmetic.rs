//! Operations on numbers and booleans, and the ones composed of them.

use sqlc_runtime::abi::Repr;
use sqlc_runtime::kernels::primitive::{DROP_ONES, WIDE_DIVIDE};

use super::Builder;
use super::range::{exact, of_bits, within};
use crate::{Binary, Comparison, Op, Unary, Val};

macro_rules! shorthands {
    ($($name:ident => $method:ident($op:expr), $doc:literal;)*) => {$(
        #[doc = $doc]
        pub fn $name(&mut self, a: Val, b: Val) -> Val {
            self.$method($op, a, b)
        }
    )*};
}

impl Builder {
    shorthands! {
        add => binary(Binary::Add), "`a + b`.";
        sub => binary(Binary::Sub), "`a - b`.";
        mul => binary(Binary::Mul), "`a * b`.";
        div => binary(Binary::Div), "`a / b`.";
        rem => binary(Binary::Rem), "`a % b`.";
        and => binary(Binary::And), "`a & b`.";
        or => binary(Binary::Or), "`a | b`.";
        xor => binary(Binary::Xor), "`a ^ b`.";
        eq => compare(Comparison::Eq), "`a == b`.";
        ne => compare(Comparison::Ne), "`a != b`.";
        lt => compare(Comparison::Lt), "`a < b`.";
        le => compare(Comparison::Le), "`a <= b`.";
        below => compare(Comparison::Below), "`a < b`, unsigned.";
    }

    /// Any binary operation.
    pub fn binary(&mut self, op: Binary, a: Val, b: Val) -> Val {
        match (op, self.repr(a)) {
            (Binary::Div, Repr::I128) => self.wide_divide(a, b),
            (Binary::Rem, Repr::I128) => {
                let quotient = self.wide_divide(a, b);
                let whole = self.mul(quotient, b);
                self.sub(a, whole)
            }
            (_, repr) => self.op(Op::Binary(op), repr, &[a, b]),
        }
    }

    /// A binary operation with a constant on the right.
    pub fn with(&mut self, op: Binary, a: Val, constant: impl Into<i128>) -> Val {
        let b = self.like(a, constant);
        self.binary(op, a, b)
    }

    /// Any unary operation.
    pub fn unary(&mut self, op: Unary, a: Val) -> Val {
        self.op(Op::Unary(op), self.repr(a), &[a])
    }

    /// `!a`.
    pub fn not(&mut self, a: Val) -> Val {
        self.unary(Unary::Not, a)
    }

    /// `a & !b`, on booleans.
    pub fn and_not(&mut self, a: Val, b: Val) -> Val {
        let not_b = self.not(b);
        self.and(a, not_b)
    }

    /// Whether all hold.
    pub fn all(&mut self, conditions: impl IntoIterator<Item = Val>) -> Val {
        let none = self.bool(true);
        conditions.into_iter().fold(none, |all, condition| self.and(all, condition))
    }

    /// `-a`.
    pub fn neg(&mut self, a: Val) -> Val {
        if self.repr(a).is_float() {
            return self.unary(Unary::Neg, a);
        }
        let zero = self.like(a, 0);
        self.sub(zero, a)
    }

    /// `|a|`, which wraps for the least integer.
    pub fn abs(&mut self, a: Val) -> Val {
        if self.repr(a).is_float() {
            return self.unary(Unary::Abs, a);
        }
        let (negative, negated) = (self.is_below(a, 0), self.neg(a));
        self.select(negative, negated, a)
    }

    /// Any comparison of numbers or booleans.
    pub fn compare(&mut self, op: Comparison, a: Val, b: Val) -> Val {
        if self.repr(a) != Repr::Bool {
            return self.op(Op::Compare(op), Repr::Bool, &[a, b]);
        }
        let negated = match op {
            Comparison::Ne => return self.xor(a, b),
            Comparison::Lt | Comparison::Below => return self.and_not(b, a),
            Comparison::Eq => self.xor(a, b),
            Comparison::Le => self.and_not(a, b),
        };
        self.not(negated)
    }

    /// `a == constant`.
    pub fn is(&mut self, a: Val, constant: impl Into<i128>) -> Val {
        let b = self.like(a, constant);
        self.eq(a, b)
    }

    /// `a < constant`.
    pub fn is_below(&mut self, a: Val, constant: impl Into<i128>) -> Val {
        let b = self.like(a, constant);
        self.lt(a, b)
    }

    /// `a > constant`.
    pub fn is_above(&mut self, a: Val, constant: impl Into<i128>) -> Val {
        let b = self.like(a, constant);
        self.lt(b, a)
    }

    /// Whether an integer lies outside `low..=high`, which may be wider than its form.
    pub fn is_outside(&mut self, a: Val, low: i128, high: i128) -> Val {
        let (least, greatest) = self.range(a);
        let below = if low > greatest { self.bool(true) } else { self.is_below(a, low.max(least)) };
        let above = if high < least { self.bool(true) } else { self.is_above(a, high.min(greatest)) };
        self.or(below, above)
    }

    /// Whether an integer needs more than so many bits.
    pub fn exceeds_bits(&mut self, a: Val, bits: u32) -> Val {
        let (low, high) = of_bits(bits);
        if self.repr(a) != Repr::I128 || bits != 64 || within(self.range(a), (low, high)) {
            return self.is_outside(a, low, high);
        }
        let narrowed = self.convert(a, Repr::I64);
        let (sign, upper) = (self.with(Binary::Shr, narrowed, 63), self.with(Binary::Shr, a, 64));
        let upper = self.convert(upper, Repr::I64);
        self.ne(sign, upper)
    }

    /// The low bits of an integer, with their sign extended.
    pub fn wrap_to_bits(&mut self, a: Val, bits: u32) -> Val {
        let spare = self.repr(a).integer_bits().map_or(0, |width| width.saturating_sub(bits));
        if within(self.range(a), of_bits(bits)) {
            return a;
        }
        let raised = self.with(Binary::Shl, a, spare);
        self.with(Binary::Shr, raised, spare)
    }

    /// Whether adding, subtracting or multiplying two integers of up to 64 bits wraps.
    pub fn overflows(&mut self, op: Binary, a: Val, b: Val) -> Val {
        let repr = self.repr(a);
        let bits = repr.integer_bits().expect("only integers overflow");
        let (low, high) = of_bits(bits);
        if exact(op, self.range(a), self.range(b)).is_some_and(|range| within(range, (low, high))) {
            return self.bool(false);
        }
        match (op, self.as_number(a), self.as_number(b)) {
            (Binary::Add, _, Some(c)) => self.is_outside(a, low - c, high - c),
            (Binary::Sub, _, Some(c)) => self.is_outside(a, low + c, high + c),
            (Binary::Sub, Some(c), _) => self.is_outside(b, c - high, c - low),
            (Binary::Mul, _, Some(c @ 1..)) => self.is_outside(a, low / c, high / c),
            (Binary::Mul, _, Some(c)) => self.is_outside(a, high / c, low / c),
            (_, Some(_), None) => self.overflows(op, b, a),
            (Binary::Add | Binary::Sub, ..) => {
                // The sign comes out wrong.
                let result = self.binary(op, a, b);
                let flipped = self.xor(a, result);
                let at_risk = if op == Binary::Add { self.xor(b, result) } else { self.xor(a, b) };
                let both = self.and(flipped, at_risk);
                self.is_below(both, 0)
            }
            _ => {
                let wide = if repr == Repr::I32 { Repr::I64 } else { Repr::I128 };
                let (a, b) = (self.convert(a, wide), self.convert(b, wide));
                let product = self.mul(a, b);
                self.exceeds_bits(product, bits)
            }
        }
    }

    /// An integer divided by a positive constant, rounded down.
    pub fn floor_div(&mut self, a: Val, divisor: i128) -> Val {
        let twos = divisor.trailing_zeros();
        if self.repr(a) == Repr::I64 && twos >= 2 && divisor < 1 << 60 {
            // Shifting rounds down, and leaves room to add a multiple that makes the number positive.
            let (shifted, odd) = (self.with(Binary::Shr, a, twos), divisor >> twos);
            let lift = (1 << (63 - twos)) / odd + 1;
            let positive = self.with(Binary::Add, shifted, lift * odd);
            let quotient = self.with(Binary::Div, positive, odd);
            return self.with(Binary::Sub, quotient, lift);
        }
        let (quotient, rest) = (self.with(Binary::Div, a, divisor), self.with(Binary::Rem, a, divisor));
        let negative = self.is_below(rest, 0);
        let borrow = self.convert(negative, self.repr(a));
        self.sub(quotient, borrow)
    }

    /// `a / b` once `a` has been moved away from zero by `bias`, which makes the truncation round.
    pub fn divide_with_bias(&mut self, a: Val, b: Val, bias: Val) -> Val {
        let (is_negative, negated) = (self.is_below(a, 0), self.neg(bias));
        let signed = self.select(is_negative, negated, bias);
        let biased = self.add(a, signed);
        self.div(biased, b)
    }

    /// What [`Builder::floor_div`] leaves, which is never negative.
    pub fn floor_mod(&mut self, a: Val, divisor: i128) -> Val {
        let quotient = self.floor_div(a, divisor);
        let whole = self.with(Binary::Mul, quotient, divisor);
        self.sub(a, whole)
    }

    /// The position of the set bit of an `I64` that has `n` below it, or 64. `n` is an `I32`.
    pub fn nth_one(&mut self, word: Val, n: Val) -> Val {
        let rest = match self.as_number(n) {
            Some(count @ 0..=32) => (0..count).fold(word, |rest, _| {
                let below = self.with(Binary::Sub, rest, 1);
                self.and(rest, below)
            }),
            _ => {
                let always = self.bool(true);
                self.call(&DROP_ONES, always, &[word, n]).value
            }
        };
        self.unary(Unary::TrailingZeros, rest)
    }

    /// `a` if `a < b`, and `b` otherwise.
    pub fn min(&mut self, a: Val, b: Val) -> Val {
        let less = self.lt(a, b);
        self.select(less, a, b)
    }

    /// `b` if `a < b`, and `a` otherwise.
    pub fn max(&mut self, a: Val, b: Val) -> Val {
        let less = self.lt(a, b);
        self.select(less, b, a)
    }

    /// One of two values, both of which are computed.
    pub fn select(&mut self, condition: Val, then: Val, otherwise: Val) -> Val {
        self.op(Op::Select, self.repr(then), &[condition, then, otherwise])
    }

    /// The number in another form; see [`Op::Convert`].
    pub fn convert(&mut self, a: Val, to: Repr) -> Val {
        self.op(Op::Convert, to, &[a])
    }

    /// The same bits in another form.
    pub fn bitcast(&mut self, a: Val, to: Repr) -> Val {
        self.op(Op::Bitcast, to, &[a])
    }

    /// No CPU divides 128 bits, but most such values fit 64.
    fn wide_divide(&mut self, a: Val, b: Val) -> Val {
        if self.as_number(b) == Some(1) {
            return a;
        }
        let (wide_a, wide_b) = (self.exceeds_bits(a, 64), self.exceeds_bits(b, 64));
        let (either, could_wrap) = (self.or(wide_a, wide_b), self.is(b, -1));
        let wide = self.or(either, could_wrap);
        let (narrow_a, narrow_b) = (self.convert(a, Repr::I64), self.convert(b, Repr::I64));
        let quotient = self.div(narrow_a, narrow_b);
        let usual = self.convert(quotient, Repr::I128);
        self.slow_path(&WIDE_DIVIDE, wide, usual, &[a, b])
    }
}
