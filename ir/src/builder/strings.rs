//! Operations on strings. A string that fits in the padding takes a few vector instructions and no branch; a
//! longer one takes a kernel.

use sqlc_runtime::abi::{PADDING, Repr};
use sqlc_runtime::kernels::primitive::{
    CHAR_COUNT, CHAR_OFFSET, COMPARE, EQUAL, IS_ASCII, LEADING_BYTES, TRAILING_BYTES,
};

use super::Builder;
use crate::{Binary, ByteTest, Comparison, Op, Routine, Unary, Val};

/// Nested concatenations are flattened up to this many pieces, so that doubling one again and again stays small.
pub(super) const MAX_PIECES: usize = 16;

/// Constants are joined up to this length, for the same reason.
const MAX_JOINED_CONSTANT: usize = 4096;

const WINDOW: i128 = PADDING as i128;

impl Routine {
    /// The pieces of a concatenation, or else the value itself.
    pub fn pieces<'a>(&'a self, value: &'a Val) -> &'a [Val] {
        if self[*value].op == Op::Concat { &self[*value].args } else { std::slice::from_ref(value) }
    }

    /// Whether a string is an input's, or all of one from a position that can't lie past its end. Reading it then
    /// needs no guard.
    pub fn is_end_of_input(&self, string: Val) -> bool {
        let made = |value: Val, op: Op| (self[value].op == op).then_some(&self[value].args[..]);
        let Some(&[whole, start, end]) = made(string, Op::Slice) else {
            return matches!(self[string].op, Op::Input(..));
        };
        let Some(&[is_less, wanted, length]) = made(start, Op::Select) else { return false };
        matches!(self[whole].op, Op::Input(..))
            && length == end
            && made(length, Op::Length) == Some(&[whole])
            && made(is_less, Op::Compare(Comparison::Lt)) == Some(&[wanted, length])
            && self.number(wanted).is_some_and(|wanted| wanted >= 0)
    }

    /// The most bytes that a string can have, if that is plain to see.
    pub fn longest(&self, string: Val) -> Option<usize> {
        self.longest_within(string, 4)
    }

    fn longest_within(&self, string: Val, depth: u32) -> Option<usize> {
        let args = &self[string].args;
        match self[string].op {
            Op::Select => {
                let [then, otherwise] = [1, 2].map(|arm| self.longest_within(args[arm], depth.checked_sub(1)?));
                Some(then?.max(otherwise?))
            }
            // Both ends fit 31 bits, so what wraps on the way to them cancels out.
            Op::Slice => {
                let [(from, start), (to, end)] = [1, 2].map(|at| self.modulo_32_bits(args[at]));
                (from == to).then_some(end.wrapping_sub(start) as usize)
            }
            _ => self.bytes(string).map(<[u8]>::len),
        }
    }

    /// A value, unless there is only a constant, and a constant, whose sum has the same low 32 bits as an integer.
    fn modulo_32_bits(&self, mut value: Val) -> (Option<Val>, u32) {
        let mut offset = 0_u32;
        for _ in 0..8 {
            let inst = &self[value];
            let constant = inst.args.get(1).and_then(|&second| self.number(second)).map(|number| number as u32);
            offset = match (inst.op, constant) {
                (Op::Number(number), _) => return (None, offset.wrapping_add(number as u32)),
                (Op::Convert, _) if matches!(self[inst.args[0]].repr, Repr::I32 | Repr::I64) => offset,
                (Op::Binary(Binary::Add), Some(constant)) => offset.wrapping_add(constant),
                (Op::Binary(Binary::Sub), Some(constant)) => offset.wrapping_sub(constant),
                _ => break,
            };
            value = inst.args[0];
        }
        (Some(value), offset)
    }
}

impl Builder {
    /// The length in bytes, as an `I64`.
    pub fn length(&mut self, string: Val) -> Val {
        self.op(Op::Length, Repr::I64, &[string])
    }

    /// The bytes from `start` to `end`. The caller ensures `0 <= start <= end <= length`, also under a NULL.
    pub fn slice(&mut self, string: Val, start: Val, end: Val) -> Val {
        self.op(Op::Slice, Repr::Str, &[string, start, end])
    }

    /// The strings, joined.
    pub fn concat(&mut self, pieces: &[Val]) -> Val {
        // All the pieces of one concatenation are held at once, so a long one is built in parts.
        const MOST_AT_ONCE: usize = 64;
        if pieces.len() <= MOST_AT_ONCE {
            return self.op(Op::Concat, Repr::Str, pieces);
        }
        let parts: Vec<_> = pieces.chunks(MOST_AT_ONCE).map(|part| self.concat(part)).collect();
        self.concat(&parts)
    }

    /// The number of code points, as an `I64`. It is harmless on any bytes, so it needs no guard and is shared.
    pub fn char_count(&mut self, text: Val) -> Val {
        let (length, continuations) = (self.length(text), self.matching_bytes(text, ByteTest::SignedLess, 0xC0));
        let continuations = self.unary(Unary::CountOnes, continuations);
        let (usual, long) = (self.sub(length, continuations), self.is_long(text));
        self.slow_path(&CHAR_COUNT, long, usual, &[text])
    }

    /// The byte position after `count` code points, or the end. `count` is an `I64` that isn't negative.
    pub fn char_offset(&mut self, text: Val, count: Val) -> Val {
        if self.as_number(count) == Some(0) {
            return count;
        }
        let (length, continuations) = (self.length(text), self.matching_bytes(text, ByteTest::SignedLess, 0xC0));
        // Before the first continuation byte, and within the window, characters are bytes.
        let stops = self.with(Binary::Or, continuations, 1_i128 << WINDOW);
        let (plain, usual) = (self.unary(Unary::TrailingZeros, stops), self.min(count, length));
        let slow = self.le(plain, usual);
        self.slow_path(&CHAR_OFFSET, slow, usual, &[text, count])
    }

    /// Whether two strings have the same bytes.
    pub fn strings_equal(&mut self, a: Val, b: Val) -> Val {
        if a == b {
            return self.bool(true);
        }
        if self.as_bytes(a).is_some() && self.as_bytes(b).is_none() {
            return self.strings_equal(b, a);
        }
        let (length_a, length_b) = (self.length(a), self.length(b));
        let same_length = self.eq(length_a, length_b);
        let difference = if let Some(length @ ..=8) = self.as_number(length_b) {
            let (word_a, word_b) = (self.op(Op::FirstWord, Repr::I64, &[a]), self.op(Op::FirstWord, Repr::I64, &[b]));
            let differing = self.xor(word_a, word_b);
            self.with(Binary::And, differing, (1_i128 << (8 * length)) - 1)
        } else {
            let (equal, present) = (self.op(Op::ByteMask(ByteTest::Equal), Repr::I64, &[a, b]), self.window_mask(b));
            let kept = self.and(equal, present);
            self.xor(kept, present)
        };
        let same_start = self.is(difference, 0);
        let (usual, long) = (self.and(same_length, same_start), self.is_long(b));
        let slow = self.and(usual, long);
        self.slow_path(&EQUAL, slow, usual, &[a, b])
    }

    /// Negative, zero or positive as `a` sorts before, with or after `b`, by unsigned bytes.
    pub fn compare_strings(&mut self, a: Val, b: Val) -> Val {
        let always = self.bool(true);
        self.call(&COMPARE, always, &[a, b]).value
    }

    /// Whether `string` begins with `prefix`.
    pub fn starts_with(&mut self, string: Val, prefix: Val) -> Val {
        let (length, wanted, zero) = (self.length(string), self.length(prefix), self.zero(Repr::I64));
        let end = self.min(wanted, length);
        let head = self.slice(string, zero, end);
        self.strings_equal(head, prefix)
    }

    /// Whether `string` ends with `suffix`.
    pub fn ends_with(&mut self, string: Val, suffix: Val) -> Val {
        let (length, wanted) = (self.length(string), self.length(suffix));
        let kept = self.min(wanted, length);
        let start = self.sub(length, kept);
        let tail = self.slice(string, start, length);
        self.strings_equal(tail, suffix)
    }

    /// The string without the runs of an ASCII byte at its start, its end or both.
    pub fn trim_byte(&mut self, string: Val, byte: u8, leading: bool, trailing: bool) -> Val {
        let (length, long, wanted) = (self.length(string), self.is_long(string), self.int(Repr::I32, byte));
        let (matching, present) = (self.matching_bytes(string, ByteTest::Equal, byte), self.window_mask(string));
        let others = self.xor(matching, present);
        let mut end = length;
        if trailing {
            let (zeros, width) = (self.unary(Unary::LeadingZeros, others), self.int(Repr::I64, 64));
            let last = self.sub(width, zeros);
            let usual = self.sub(length, last);
            let dropped = self.slow_path(&TRAILING_BYTES, long, usual, &[string, wanted]);
            end = self.sub(length, dropped);
        }
        let mut start = self.zero(Repr::I64);
        if leading {
            let usual = self.unary(Unary::TrailingZeros, others);
            let dropped = self.slow_path(&LEADING_BYTES, long, usual, &[string, wanted]);
            start = self.min(dropped, end);
        }
        self.slice(string, start, end)
    }

    /// The first position of a byte that isn't before `from`, or -1. Both are `I64`s, and `from` isn't negative.
    pub fn find_byte(&mut self, string: Val, byte: u8, from: Val) -> Val {
        let (length, none, done) = (self.length(string), self.int(Repr::I64, -1), self.label(&[Repr::I64]));
        if matches!(self.routine[string].op, Op::Input(..) | Op::Parameter(_)) && self.varies_in_loop(from, 4) {
            let (long, is_long) = (self.label(&[]), self.is_above(length, 4 * WINDOW));
            self.jump_if(is_long, long, &[]);
            let found = self.find_in_two_words(string, byte, from);
            self.jump(done, &[found]);
            self.enter(long);
        }
        // Two windows at a time: that costs less than the mispredicted end of the loop would.
        let (start, position) = self.begin_loop(&[from]);
        let matches = self.places_from(string, byte, position[0]);
        let (offset, next) =
            (self.unary(Unary::TrailingZeros, matches), self.with(Binary::Add, position[0], 2 * WINDOW));
        let (at, is_missing) = (self.add(position[0], offset), self.is(matches, 0));
        // A match in the padding, like none at all, ends the search past the end.
        let is_within = self.lt(at, length);
        let (goes_on, found) = (self.and(is_missing, is_within), self.select(is_within, at, none));
        let ends = self.not(goes_on);
        self.jump_if(ends, done, &[found]);
        self.repeat(start, &[next]);
        self.enter(done)[0]
    }

    /// The same in up to 128 bytes. Their bits don't depend on `from`, so a loop of searches needn't wait for them.
    fn find_in_two_words(&mut self, string: Val, byte: u8, from: Val) -> Val {
        let [low, high] = [0, 64].map(|start| self.places_of_byte(string, byte, start));
        let (is_early, zeros, end) =
            (self.is_below(from, 64), self.unary(Unary::TrailingZeros, high), self.int(Repr::I64, 128));
        let (word, in_high) = (self.select(is_early, low, high), self.with(Binary::Add, zeros, 64));
        let (rest, later) = (self.binary(Binary::UnsignedShr, word, from), self.select(is_early, in_high, end));
        let (offset, is_missing) = (self.unary(Unary::TrailingZeros, rest), self.is(rest, 0));
        let near = self.add(from, offset);
        let (at, length, none) = (self.select(is_missing, later, near), self.length(string), self.int(Repr::I64, -1));
        let is_within = self.lt(at, length);
        self.select(is_within, at, none)
    }

    /// A bit for each of the 64 bytes from `start` on that is this one. Those past the end are arbitrary.
    pub fn places_of_byte(&mut self, string: Val, byte: u8, start: u32) -> Val {
        let start = self.int(Repr::I64, start);
        self.places_from(string, byte, start)
    }

    fn places_from(&mut self, string: Val, byte: u8, start: Val) -> Val {
        let (length, repeated) = (self.length(string), self.string([byte; PADDING]));
        let [low, high] = [0, WINDOW].map(|offset| {
            let wanted = self.with(Binary::Add, start, offset);
            let first = if self.as_number(wanted) == Some(0) { wanted } else { self.min(wanted, length) };
            let rest = self.slice(string, first, length);
            let matching = self.op(Op::ByteMask(ByteTest::Equal), Repr::I64, &[rest, repeated]);
            self.with(Binary::Shl, matching, offset)
        });
        self.or(low, high)
    }

    /// Whether all its bytes are ASCII.
    pub fn is_ascii(&mut self, string: Val) -> Val {
        let (wide, long) = (self.matching_bytes(string, ByteTest::SignedLess, 0), self.is_long(string));
        let usual = self.is(wide, 0);
        self.slow_path(&IS_ASCII, long, usual, &[string])
    }

    /// Whether the string is longer than what [`Builder::matching_bytes`] sees.
    pub fn is_long(&mut self, string: Val) -> Val {
        let length = self.length(string);
        self.is_above(length, WINDOW)
    }

    /// A bit for each of the string's bytes that lie in the window.
    pub fn window_mask(&mut self, string: Val) -> Val {
        let (length, window, one) = (self.length(string), self.int(Repr::I64, WINDOW), self.int(Repr::I64, 1));
        let count = self.min(length, window);
        let limit = self.binary(Binary::Shl, one, count);
        self.sub(limit, one)
    }

    /// A bit for each of the string's bytes in the window that passes a test against `byte`.
    pub fn matching_bytes(&mut self, string: Val, test: ByteTest, byte: u8) -> Val {
        let repeated = self.string([byte; PADDING]);
        let (matching, present) =
            (self.op(Op::ByteMask(test), Repr::I64, &[string, repeated]), self.window_mask(string));
        self.and(matching, present)
    }

    pub(super) fn simplify_string(&mut self, op: Op, args: &[Val]) -> Option<Val> {
        match (op, args) {
            (Op::Length, &[string]) => self.simplify_length(string),
            (Op::Slice, &[string, start, end]) => self.simplify_slice(string, start, end),
            (Op::Concat, pieces) => self.simplify_concat(pieces),
            (Op::FirstWord, &[string]) => {
                let word = i64::from_le_bytes(*self.window(string)?.first_chunk()?);
                Some(self.int(Repr::I64, word))
            }
            (Op::ByteMask(test), &[a, b]) if let Some(mask) = self.mask_of_ascii(test, a, b) => Some(mask),
            (Op::ByteMask(test), &[a, b]) => {
                let passes = |(&a, &b): (&u8, &u8)| if test == ByteTest::Equal { a == b } else { (a as i8) < b as i8 };
                let mask = self
                    .window(a)?
                    .iter()
                    .zip(self.window(b)?)
                    .rev()
                    .fold(0_i64, |mask, pair| mask << 1 | i64::from(passes(pair)));
                Some(self.int(Repr::I64, mask))
            }
            _ => None,
        }
    }

    /// The first bytes of a constant, with its padding.
    fn window(&self, string: Val) -> Option<&[u8; PADDING]> {
        let Op::String(index) = self.routine[string].op else { return None };
        self.routine.tables.strings[index as usize].bytes().padded().first_chunk()
    }

    fn simplify_length(&mut self, string: Val) -> Option<Val> {
        let args = self.routine[string].args.clone();
        match self.routine[string].op {
            Op::Slice => return Some(self.sub(args[2], args[1])),
            Op::StringAt => return Some(args[1]),
            Op::Concat if args.iter().all(|&piece| self.routine[piece].op != Op::Concat) => {
                let lengths: Vec<_> = args.iter().map(|&piece| self.length(piece)).collect();
                return lengths.into_iter().reduce(|a, b| self.add(a, b));
            }
            _ => {}
        }
        let length = self.as_bytes(string)?.len();
        Some(self.int(Repr::I64, length as i64))
    }

    fn simplify_slice(&mut self, string: Val, start: Val, end: Val) -> Option<Val> {
        if start == end {
            return Some(self.string(""));
        }
        let from = self.as_number(start)?;
        if from == 0 && self.routine[end].op == Op::Length && self.routine[end].args[0] == string {
            return Some(string);
        }
        let part = self.as_bytes(string)?.get(from as usize..self.as_number(end)? as usize)?.to_vec();
        Some(self.string(part))
    }

    fn simplify_concat(&mut self, given: &[Val]) -> Option<Val> {
        let flattened: Vec<Val> = given.iter().flat_map(|piece| self.routine.pieces(piece)).copied().collect();
        let mut pieces: Vec<Val> = Vec::new();
        for &piece in if flattened.len() <= MAX_PIECES { &flattened } else { given } {
            match (pieces.last().and_then(|&last| self.as_bytes(last)), self.as_bytes(piece)) {
                (_, Some([])) => {}
                (Some(last), Some(next)) if last.len() + next.len() <= MAX_JOINED_CONSTANT => {
                    let joined = [last, next].concat();
                    *pieces.last_mut()? = self.string(joined);
                }
                _ => pieces.push(piece),
            }
        }
        match pieces[..] {
            [] => Some(self.string("")),
            [only] => Some(only),
            _ => (pieces != given).then(|| self.intern(Op::Concat, Repr::Str, &pieces)),
        }
    }
}
