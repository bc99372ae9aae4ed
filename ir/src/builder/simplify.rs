//! Identities that replace an instruction with something no more costly.

use sqlc_runtime::abi::Repr;

use super::Builder;
use super::range::{of_bits, within};
use crate::{Binary, Comparison, Op, Unary, Val};

impl Builder {
    pub(super) fn simplify(&mut self, op: Op, repr: Repr, args: &[Val]) -> Option<Val> {
        match (op, args) {
            (Op::Binary(op), &[a, b]) if repr.is_float() => self.simplify_float(op, a, b),
            (Op::Binary(op), &[a, b]) => self.simplify_integer(op, a, b),
            (Op::Unary(Unary::Not), &[a]) => self.argument_of(a, Op::Unary(Unary::Not)),
            (Op::Compare(op), &[a, b]) if !self.repr(a).is_float() => self.simplify_comparison(op, a, b),
            (Op::Convert, &[a]) => self.simplify_conversion(a, repr),
            (Op::Select, &[condition, a, b]) => self.simplify_select(condition, a, b),
            (Op::Length | Op::Slice | Op::Concat | Op::FirstWord | Op::ByteMask(_), _) => {
                self.simplify_string(op, args)
            }
            _ => None,
        }
    }

    /// The first argument of a value, if `op` made it.
    fn argument_of(&self, value: Val, op: Op) -> Option<Val> {
        (self.routine[value].op == op).then(|| self.routine[value].args[0])
    }

    fn simplify_float(&mut self, op: Binary, a: Val, b: Val) -> Option<Val> {
        let constant = self.as_float(b)?;
        let has_exact_inverse = constant.to_bits() << 12 == 0 && (1e-30..1e30).contains(&constant.abs());
        match op {
            Binary::Mul | Binary::Div if constant == 1.0 => Some(a),
            Binary::Div if has_exact_inverse => {
                let inverse = self.float(self.repr(a), constant.recip());
                Some(self.mul(a, inverse))
            }
            _ => None,
        }
    }

    fn simplify_integer(&mut self, op: Binary, a: Val, b: Val) -> Option<Val> {
        use Binary::*;
        // Constants go right, and other operands in order, so that equal instructions look equal.
        let rank = |value| (self.routine.number(value).is_some(), value);
        if matches!(op, Add | Mul | And | Or | Xor) && rank(a) > rank(b) {
            return Some(self.binary(op, b, a));
        }
        let all_ones = if self.repr(a) == Repr::Bool { 1 } else { -1 };
        let not = Op::Unary(Unary::Not);
        let opposite = self.argument_of(a, not) == Some(b) || self.argument_of(b, not) == Some(a);
        let contains =
            |outer: Val, inner| self.routine[outer].op == Op::Binary(op) && self.routine[outer].args.contains(&inner);
        let dual = Op::Binary(if op == And { Or } else { And });
        let absorbs =
            |outer: Val, inner: Val| self.routine[inner].op == dual && self.routine[inner].args.contains(&outer);
        match (op, self.routine.number(b)) {
            (Add | Sub | Or | Xor | Shl | Shr | UnsignedShr, Some(0)) | (Mul | Div, Some(1)) => Some(a),
            (Mul | And, Some(0)) => Some(b),
            (And, Some(ones)) if ones == all_ones => Some(a),
            (Or, Some(ones)) if ones == all_ones => Some(b),
            (Xor, Some(1)) if all_ones == 1 => Some(self.not(a)),
            (Rem, Some(1)) => Some(self.like(a, 0)),
            (Sub | Xor, _) if a == b => Some(self.like(a, 0)),
            (And | Or, _) if a == b || contains(a, b) || absorbs(a, b) => Some(a),
            (And | Or, _) if contains(b, a) || absorbs(b, a) => Some(b),
            (And | Or, _) if opposite => Some(self.bool(op == Or)),
            (Div, Some(divisor @ 2..)) => self.divide_small(a, divisor),
            _ => None,
        }
    }

    /// A number that is small and not negative is divided by a product and a shift, with nothing to correct.
    fn divide_small(&mut self, a: Val, divisor: i128) -> Option<Val> {
        let ((low, high), bits) = (self.range(a), self.repr(a).integer_bits()?);
        if low < 0 || bits > 64 {
            return None;
        }
        // The factor is rounded up, by so little that the excess never carries into the quotient.
        let factor = |shift: u32| ((1_i128 << shift) + divisor - 1) / divisor;
        let shift = (0..32).find(|&shift| (factor(shift) * divisor - (1 << shift)) * high < 1 << shift)?;
        (high.max(1) * factor(shift) <= of_bits(bits).1).then(|| {
            let product = self.with(Binary::Mul, a, factor(shift));
            self.with(Binary::Shr, product, shift)
        })
    }

    fn simplify_comparison(&mut self, op: Comparison, a: Val, b: Val) -> Option<Val> {
        let ((a_low, a_high), (b_low, b_high)) = (self.range(a), self.range(b));
        if op == Comparison::Below {
            if a == b || (b_low, b_high) == (0, 0) {
                return Some(self.bool(false));
            }
            let signed = (a_low >= 0 && b_low >= 0).then(|| self.lt(a, b))?;
            return self.as_bool(signed).map(|truth| self.bool(truth));
        }
        if let ((x, first), (y, second)) = (self.as_offset(a), self.as_offset(b))
            && x == y
        {
            return Some(self.bool(super::fold::compare(op, first, second)));
        }
        if let (Comparison::Eq | Comparison::Ne, Some(flag), Some(0)) = (op, self.as_flag(a), self.routine.number(b)) {
            return Some(if op == Comparison::Ne { flag } else { self.not(flag) });
        }
        let decided = match op {
            _ if a_high < b_low => Some(op != Comparison::Eq),
            _ if a_low > b_high => Some(op == Comparison::Ne),
            Comparison::Le if a_high <= b_low => Some(true),
            Comparison::Lt if a_low >= b_high => Some(false),
            _ => None,
        };
        if let Some(truth) = decided {
            return Some(self.bool(truth));
        }
        // Widened values compare as they were.
        let narrow = self.repr(self.unwidened(a).or(self.unwidened(b))?);
        let bounds = of_bits(narrow.integer_bits()?);
        let narrows =
            |v| self.unwidened(v).or(self.routine.number(v).map(|_| v)).is_some() && within(self.range(v), bounds);
        (narrows(a) && narrows(b)).then(|| {
            let (a, b) = (self.convert(a, narrow), self.convert(b, narrow));
            self.compare(op, a, b)
        })
    }

    /// The boolean that an integer is the 0 or 1 of.
    fn as_flag(&mut self, value: Val) -> Option<Val> {
        match self.routine.number(value) {
            Some(number @ (0 | 1)) if self.repr(value).integer_bits().is_some() => Some(self.bool(number == 1)),
            _ => self.argument_of(value, Op::Convert).filter(|&source| self.repr(source) == Repr::Bool),
        }
    }

    /// The narrower integer that this one extends.
    fn unwidened(&self, value: Val) -> Option<Val> {
        let source = self.argument_of(value, Op::Convert)?;
        (self.repr(source).integer_bits()? < self.repr(value).integer_bits()?).then_some(source)
    }

    fn simplify_conversion(&mut self, value: Val, to: Repr) -> Option<Val> {
        if self.repr(value) == to {
            return Some(value);
        }
        let source = self.argument_of(value, Op::Convert)?;
        let lossless = within(self.range(source), of_bits(self.repr(value).integer_bits()?));
        let from = self.repr(source);
        (from.integer_bits().is_some() && lossless && !(from == Repr::I128 && to.is_float()))
            .then(|| self.convert(source, to))
    }

    /// Makes `x op (c ? a : b)` of `c ? x op a : x op b`, where a bare `x` has the operand that changes no float.
    fn select_operand(&mut self, condition: Val, arms: [Val; 2], (op, neutral): (Binary, f64)) -> Option<Val> {
        let neutral = self.float(self.repr(arms[0]), neutral);
        let [first, second] = arms.map(|arm| {
            let inst = &self.routine[arm];
            let parts =
                (inst.op == Op::Binary(op)).then(|| [(inst.args[0], inst.args[1]), (inst.args[1], inst.args[0])]);
            parts.into_iter().flatten().chain([(arm, neutral)]).collect::<Vec<_>>()
        });
        let mut pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        let (&(shared, a), &(_, b)) = pairs.find(|(a, b)| a.0 == b.0 && self.routine.number(a.0).is_none())?;
        let operand = self.select(condition, a, b);
        Some(self.binary(op, shared, operand))
    }

    fn simplify_select(&mut self, condition: Val, a: Val, b: Val) -> Option<Val> {
        if let Some(truth) = self.as_bool(condition) {
            return Some(if truth { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some(inner) = self.argument_of(condition, Op::Unary(Unary::Not)) {
            return Some(self.select(inner, b, a));
        }
        if let [inner, first, second] = self.routine[a].args[..]
            && self.routine[a].op == Op::Select
        {
            if inner == condition {
                return Some(self.select(condition, first, b));
            } else if second == b && self.repr(a) == Repr::Str {
                let both = self.and(condition, inner);
                return Some(self.select(both, first, b));
            }
        }
        if self.repr(a).is_float() {
            return [(Binary::Add, -0.0), (Binary::Mul, 1.0)]
                .into_iter()
                .find_map(|step| self.select_operand(condition, [a, b], step));
        }
        if self.repr(a) != Repr::Bool {
            let (then, otherwise) = (self.as_flag(a)?, self.as_flag(b)?);
            let flag = self.select(condition, then, otherwise);
            return Some(self.convert(flag, self.repr(a)));
        }
        let then = if a == condition { Some(true) } else { self.as_bool(a) };
        let otherwise = if b == condition { Some(false) } else { self.as_bool(b) };
        let unless = self.not(condition);
        Some(match (then, otherwise) {
            (Some(true), _) => self.or(condition, b),
            (_, Some(false)) => self.and(condition, a),
            (Some(false), _) => self.and(unless, b),
            (_, Some(true)) => self.or(unless, a),
            (None, None) => return None,
        })
    }
}
