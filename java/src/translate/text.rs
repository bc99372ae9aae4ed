//! Strings, as WTF-8 bytes and a count of UTF-16 units. Where the two are equally long, the string is ASCII, and a
//! position means the same in both.

use sqlc_ir::{Binary, ByteTest, KernelRef, Op, Repr, Routine, Unary, Val};
use sqlc_runtime::abi::{Bytes, Context, Kernel};
use sqlc_runtime::kernels::cast::{SPELL_DOUBLE, SPELL_FLOAT, SPELL_INTEGER};

use super::{Datum, Note, Shape, Source, Step, Translator};
use crate::class::{OBJECT, STRING};
use crate::wtf8;

/// A string that isn't null.
#[derive(Clone, Copy)]
pub(crate) struct Text {
    pub bytes: Val,
    /// An `I32`.
    pub length: Val,
    /// Whether it surely has no half of a surrogate pair.
    pub whole: bool,
}

static LENGTH: Kernel =
    Kernel::new("utf16_length", |bytes: Bytes<'_>| wtf8::padded_length(bytes) as i64).length_of_ascii();
static JOIN: Kernel = Kernel::new("join_halves", join_halves);
static OF_CHAR: Kernel = Kernel::new("string_of_char", of_char);
static TO_UTF8: Kernel = Kernel::new("to_utf8", to_utf8);

/// Every ASCII character, for a string of one to be a slice of.
const ASCII: [u8; 128] = {
    let (mut all, mut code) = ([0; 128], 0);
    while code < all.len() {
        all[code] = code as u8;
        code += 1;
    }
    all
};

/// Spells as one character the halves of a pair that a concatenation has brought together.
fn join_halves<'a>(context: &'a Context, bytes: Bytes<'a>) -> Bytes<'a> {
    if wtf8::is_whole(&bytes) { bytes } else { context.bytes(&wtf8::encode(wtf8::units(&bytes))) }
}

fn of_char(context: &Context, unit: i32) -> Bytes<'_> {
    context.bytes(&wtf8::encode([unit as u16]))
}

fn to_utf8<'a>(context: &'a Context, bytes: Bytes<'a>) -> Bytes<'a> {
    if wtf8::is_whole(&bytes) { bytes } else { context.bytes(wtf8::lossy(&bytes).as_bytes()) }
}

/// Whether a routine counts units, and is small enough to have twice. On ASCII all its slow paths fall away.
pub(crate) fn gains_from_ascii(routine: &Routine) -> bool {
    const SMALL: usize = 400;
    let counts_units =
        |value: Val| matches!(routine[value].op, Op::Call { kernel, .. } if kernel == KernelRef(&LENGTH));
    routine.instructions().nth(SMALL).is_none() && routine.instructions().any(counts_units)
}

impl Translator<'_> {
    pub fn literal(&mut self, bytes: &[u8]) -> Text {
        Text {
            bytes: self.ir.string(bytes),
            length: self.ir.int(Repr::I32, wtf8::length(bytes) as i64),
            whole: wtf8::is_whole(bytes),
        }
    }

    /// Bytes as a string. Its length costs nothing unless it is used.
    pub fn text_of(&mut self, bytes: Val, whole: bool) -> Text {
        if let Some(constant) = self.ir.as_bytes(bytes).map(<[u8]>::to_vec) {
            return self.literal(&constant);
        }
        // As signed bytes, those that continue a character are the least, and those that start a pair come last.
        let [continuing, before_pairs, negative] =
            [0xc0, 0xf0, 0].map(|bound| self.ir.matching_bytes(bytes, ByteTest::SignedLess, bound));
        let pairs = self.ir.xor(before_pairs, negative);
        let [continuing, pairs] = [continuing, pairs].map(|mask| self.ir.unary(Unary::CountOnes, mask));
        let (size, long) = (self.ir.length(bytes), self.ir.is_long(bytes));
        let characters = self.ir.sub(size, continuing);
        let usual = self.ir.add(characters, pairs);
        let length = self.ir.slow_path(&LENGTH, long, usual, &[bytes]);
        Text { bytes, length: self.ir.convert(length, Repr::I32), whole }
    }

    /// Bytes that are known to be ASCII as a string.
    pub fn ascii(&mut self, bytes: Val) -> Text {
        let size = self.ir.length(bytes);
        Text { bytes, length: self.ir.convert(size, Repr::I32), whole: true }
    }

    pub fn is_ascii(&mut self, text: Text) -> Val {
        let size = self.ir.length(text.bytes);
        let size = self.ir.convert(size, Repr::I32);
        self.ir.eq(size, text.length)
    }

    pub fn is_surely_ascii(&mut self, text: Text) -> bool {
        let is_ascii = self.is_ascii(text);
        self.ir.as_bool(is_ascii) == Some(true)
    }

    /// The content of a `String`. Null throws.
    pub fn text(&mut self, string: &Datum) -> Step<Text> {
        let (whole, parts) =
            (matches!(string.shape, Shape::Value(_, note) if note.whole), self.parts_of(string, STRING)?);
        Ok(Text { bytes: parts[0], length: parts[1], whole })
    }

    /// A `String` with this content.
    pub fn string(&mut self, text: Text) -> Step {
        self.string_from(text, Source::Unknown)
    }

    pub fn string_from(&mut self, text: Text, source: Source) -> Step {
        let shape = Shape::Value(self.class(STRING)?, Note { whole: text.whole, source });
        Ok(Datum::new(shape, &[self.ir.bool(true), text.bytes, text.length]))
    }

    pub fn join_texts(&mut self, texts: &[Text]) -> Text {
        let (mut all, mut may_end_in_half) = (self.literal(b""), false);
        for &next in texts {
            let mut bytes = self.ir.concat(&[all.bytes, next.bytes]);
            if self.is_surely_ascii(all) && self.is_surely_ascii(next) {
                (all, may_end_in_half) = (self.ascii(bytes), false);
                continue;
            }
            if may_end_in_half && !next.whole {
                let (first, second) = (self.is_ascii(all), self.is_ascii(next));
                let either = self.ir.or(first, second);
                let neither = self.ir.not(either);
                bytes = self.ir.slow_path(&JOIN, neither, bytes, &[bytes]);
            }
            may_end_in_half =
                !next.whole || may_end_in_half && self.ir.as_number(next.length).is_none_or(|length| length == 0);
            all = Text { bytes, length: self.ir.add(all.length, next.length), whole: all.whole && next.whole };
        }
        all
    }

    /// The string as Java writes it to UTF-8, with `?` for half a pair.
    pub fn utf8(&mut self, text: Text) -> Step<Val> {
        if text.whole {
            return Ok(text.bytes);
        }
        // Halves of one pair are never in two pieces, and mending each piece leaves their concatenation unbuilt.
        let (is_ascii, pieces) = (self.is_ascii(text), self.ir.routine().pieces(&text.bytes).to_vec());
        let mend = |piece: Val| {
            // Every half begins with this byte.
            let (halves, is_long) = (self.ir.matching_bytes(piece, ByteTest::Equal, 0xed), self.ir.is_long(piece));
            let has_none = self.ir.is(halves, 0);
            let is_clear = self.ir.and_not(has_none, is_long);
            let is_whole = self.ir.or(is_ascii, is_clear);
            let is_doubtful = self.ir.not(is_whole);
            self.ir.slow_path(&TO_UTF8, is_doubtful, piece, &[piece])
        };
        let mended: Vec<_> = pieces.into_iter().map(mend).collect();
        Ok(self.ir.concat(&mended))
    }

    pub fn spell_integer(&mut self, integer: Val) -> Step<Text> {
        self.kernel(&SPELL_INTEGER, &[integer]).map(|digits| self.ascii(digits))
    }

    /// `String.valueOf`, for a value of the type with this descriptor.
    pub fn spell(&mut self, value: &Datum, descriptor: &str) -> Step<Text> {
        let bytes = match descriptor {
            "B" | "S" | "I" | "J" => return self.spell_integer(value.number()),
            "C" => return Ok(self.spell_char(value.number())),
            "F" => self.kernel(&SPELL_FLOAT, &[value.number()])?,
            "D" => self.kernel(&SPELL_DOUBLE, &[value.number()])?,
            "Z" => {
                let (truth, yes, no) = (self.is_true(value.number()), self.ir.string("true"), self.ir.string("false"));
                self.ir.select(truth, yes, no)
            }
            _ => {
                let spelled = |t: &mut Self| {
                    t.invoke_virtual(OBJECT, "toString()Ljava/lang/String;", std::slice::from_ref(value))
                };
                let (spelled, null) = (self.either(value.present(), spelled, |t| Ok(t.null()))?, self.literal(b"null"));
                let present = |t: &mut Self| t.text(&spelled).and_then(|text| t.string(text));
                return self
                    .either(spelled.present(), present, |t| t.string(null))
                    .and_then(|string| self.text(&string));
            }
        };
        Ok(self.ascii(bytes))
    }

    fn spell_char(&mut self, unit: Val) -> Text {
        if let Some(unit) = self.ir.as_number(unit) {
            return self.literal(&wtf8::encode([unit as u16]));
        }
        let (table, low, is_wide) =
            (self.ir.string(ASCII), self.ir.with(Binary::And, unit, 127), self.ir.is_above(unit, 127));
        let start = self.ir.convert(low, Repr::I64);
        let end = self.ir.with(Binary::Add, start, 1);
        let usual = self.ir.slice(table, start, end);
        Text {
            bytes: self.ir.slow_path(&OF_CHAR, is_wide, usual, &[unit]),
            length: self.ir.int(Repr::I32, 1),
            whole: self.ir.range(unit).1 < 0xd800,
        }
    }
}
