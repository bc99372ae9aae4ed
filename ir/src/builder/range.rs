//! Bounds on integers, which prove most overflow checks needless.

use sqlc_runtime::Type;
use sqlc_runtime::abi::{Repr, Storage};

use super::Builder;
use crate::{Access, Binary, Comparison, Op, Unary, Val, Width};

/// How many of the latest narrowings of a value are looked through.
const RECALLED: usize = 4;

/// The least and the greatest value.
pub(super) type Range = (i128, i128);

pub(super) fn of_bits(bits: u32) -> Range {
    (i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))
}

fn of_repr(repr: Repr) -> Range {
    if repr == Repr::Bool { (0, 1) } else { of_bits(repr.integer_bits().unwrap_or(128)) }
}

pub(super) fn within(inner: Range, outer: Range) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

/// The bounds of the result if nothing wrapped, unless they pass 128 bits.
pub(super) fn exact(op: Binary, (a_low, a_high): Range, (b_low, b_high): Range) -> Option<Range> {
    let corners = |apply: fn(i128, i128) -> Option<i128>| {
        let all = [apply(a_low, b_low)?, apply(a_low, b_high)?, apply(a_high, b_low)?, apply(a_high, b_high)?];
        Some((*all.iter().min()?, *all.iter().max()?))
    };
    match op {
        Binary::Add => corners(i128::checked_add),
        Binary::Sub => corners(i128::checked_sub),
        Binary::Mul => corners(i128::checked_mul),
        Binary::Div if b_low > 0 => corners(i128::checked_div),
        Binary::Rem if b_low > 0 => Some((a_low.max(1 - b_high).min(0), a_high.min(b_high - 1).max(0))),
        Binary::Shr if b_low == b_high && (0..32).contains(&b_low) => Some((a_low >> b_low, a_high >> b_low)),
        Binary::And if a_low >= 0 => Some((0, a_high)),
        Binary::And if b_low >= 0 => Some((0, b_high)),
        _ => None,
    }
}

impl Builder {
    /// The least and greatest value that an integer can have here, whether or not it lies under a NULL.
    pub fn range(&self, value: Val) -> (i128, i128) {
        let mut latest = self.narrowed.get(&value).into_iter().flatten().rev().take(RECALLED);
        latest.find(|(_, block)| self.is_available(*block)).map_or(self.ranges[value.index()], |(range, _)| *range)
    }

    /// Notes what the outcome of a comparison says of its operands, in the current block and all that it dominates.
    pub(super) fn narrow_by(&mut self, op: Comparison, [a, b]: [Val; 2], truth: bool) {
        if !matches!(self.repr(a), Repr::I32 | Repr::I64) {
            return;
        }
        // `lesser + gap <= greater`.
        let (lesser, greater, gap) = match (op, truth) {
            (Comparison::Below, true) if self.range(b).0 >= 0 => {
                self.narrow(a, (0, i128::MAX));
                (a, b, 1)
            }
            (Comparison::Below, false) if self.range(a).0 >= 0 => {
                self.narrow(b, (0, i128::MAX));
                (b, a, 0)
            }
            (Comparison::Lt, true) => (a, b, 1),
            (Comparison::Le, true) => (a, b, 0),
            (Comparison::Lt, false) => (b, a, 0),
            (Comparison::Le, false) => (b, a, 1),
            _ => return,
        };
        self.narrow(lesser, (i128::MIN, self.range(greater).1 - gap));
        self.narrow(greater, (self.range(lesser).0 + gap, i128::MAX));
    }

    fn narrow(&mut self, value: Val, (low, high): Range) {
        let known = self.range(value);
        let both = (known.0.max(low), known.1.min(high));
        if both != known && both.0 <= both.1 {
            self.narrowed.entry(value).or_default().push((both, self.current));
        }
    }

    /// A value and a constant whose sum, without wrapping, is an integer.
    pub(super) fn as_offset(&self, value: Val) -> (Val, i128) {
        let inst = &self.routine[value];
        if let Op::Binary(op @ (Binary::Add | Binary::Sub)) = inst.op
            && let Some(constant) = self.routine.number(inst.args[1]).filter(|_| inst.repr != Repr::I128)
            && exact(op, self.range(inst.args[0]), (constant, constant))
                .is_some_and(|own| within(own, of_repr(inst.repr)))
        {
            return (inst.args[0], if op == Binary::Add { constant } else { -constant });
        }
        (value, 0)
    }

    pub(super) fn range_covering(&self, values: &[Val]) -> Range {
        let ranges = values.iter().map(|&value| self.range(value));
        ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or(of_bits(128))
    }

    pub(super) fn range_of(&self, op: Op, repr: Repr, args: &[Val]) -> Range {
        let whole = of_repr(repr);
        let narrower = match op {
            _ if repr.integer_bits().is_none() => None,
            Op::Number(number) => Some((number, number)),
            Op::Input(_, Storage::Fixed(bytes)) => Some(of_bits(8 * u32::from(bytes))),
            Op::Binary(op) => exact(op, self.range(args[0]), self.range(args[1])),
            Op::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros) => {
                repr.integer_bits().map(|bits| (0, bits.into()))
            }
            Op::Convert if !self.repr(args[0]).is_float() => Some(self.range(args[0])),
            Op::Select => Some(self.range_covering(&args[1..])),
            Op::Load(Access { width: Width::Signed(bits), .. }) => Some(of_bits(bits.into())),
            Op::Load(Access { width: Width::Unsigned(bits), .. }) => Some((0, (1 << bits) - 1)),
            Op::Length => Some((0, Type::MAX_LENGTH.into())),
            Op::ByteMask(_) => Some((0, u32::MAX.into())),
            _ => None,
        };
        narrower.filter(|&range| within(range, whole)).unwrap_or(whole)
    }
}
