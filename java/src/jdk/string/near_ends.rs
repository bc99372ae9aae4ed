//! Cuts a short string a few characters from its ends without a call, whatever its alphabet.

use sqlc_ir::{Binary, Builder, ByteTest, Op, Repr, Unary, Val};

use crate::translate::Text;

/// The most characters from an end.
const NEAR: i128 = 8;

/// The byte positions of two units, and whether they are wrong, if both lie near an end.
pub(super) fn byte_positions(ir: &mut Builder, text: Text, units: [Val; 2]) -> Option<([Val; 2], Val)> {
    let [continuing, before_pairs, negative] =
        [0xc0, 0xf0, 0].map(|bound| ir.matching_bytes(text.bytes, ByteTest::SignedLess, bound));
    let present = ir.window_mask(text.bytes);
    let starts = ir.xor(present, continuing);
    let [from, to] = units.map(|unit| position(ir, text, starts, unit));
    let (has_pairs, is_long) = (ir.ne(before_pairs, negative), ir.is_long(text.bytes));
    Some(([from?, to?], ir.or(has_pairs, is_long)))
}

/// `starts` has a bit for the first byte of each character.
fn position(ir: &mut Builder, text: Text, mut starts: Val, unit: Val) -> Option<Val> {
    let (size, one) = (ir.length(text.bytes), ir.int(Repr::I64, 1));
    match ir.as_number(unit) {
        Some(0) => return Some(ir.zero(Repr::I64)),
        Some(1..=NEAR) => {
            let end = ir.binary(Binary::Shl, one, size);
            let bounds = ir.or(starts, end);
            return Some(ir.nth_one(bounds, unit));
        }
        _ if unit == text.length => return Some(size),
        _ => {}
    }
    let inst = &ir.routine()[unit];
    let is_before_end = inst.op == Op::Binary(Binary::Sub) && inst.args[0] == text.length;
    let count =
        ir.as_number(*inst.args.get(1).filter(|_| is_before_end)?).filter(|count| (1..=NEAR).contains(count))?;
    let mut last = size;
    for _ in 0..count {
        let zeros = ir.unary(Unary::LeadingZeros, starts);
        last = ir.with(Binary::Xor, zeros, 63);
        let bit = ir.binary(Binary::Shl, one, last);
        starts = ir.xor(starts, bit);
    }
    Some(last)
}
