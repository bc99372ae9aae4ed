//! `String`.

mod charsets;
mod content;
mod format;
mod near_ends;
mod positions;
mod searching;

pub(super) use charsets::decode_utf8;
pub(crate) use charsets::{bytes_of_array, new_byte_array};
pub(super) use content::{joined, trimmed};
pub(super) use format::format;
pub(super) use positions::{locate, part, unit_at};
use sqlc_ir::Repr;

use super::Body::{Abstract, Inline};
use super::{COMPARABLE, Declaration, ITSELF, Kind, Methods, SERIALIZABLE};
use crate::class::{OBJECT, STRING};
use crate::translate::{Datum, Step, Text, Translator};

pub(super) const CHAR_SEQUENCE: &str = "java/lang/CharSequence";
pub(super) const OUT_OF_BOUNDS: &str = "java/lang/StringIndexOutOfBoundsException";

#[rustfmt::skip]
pub(super) static CLASSES: &[Declaration] = &[
    Declaration::new(CHAR_SEQUENCE, Kind::Interface).methods(&[&[("length()I", Abstract), ("charAt(I)C", Abstract)]]),
    Declaration::new(STRING, Kind::Value(&[Repr::Str, Repr::I32])).implements(&[CHAR_SEQUENCE, COMPARABLE, SERIALIZABLE])
        .methods(&[SPELLING, positions::METHODS, searching::METHODS, content::METHODS, charsets::METHODS, format::METHODS, super::regex::OF_STRING, super::streams::OF_STRING]),
    charsets::CHARSET,
    charsets::STANDARD_CHARSETS,
    content::LOCALE,
];

#[rustfmt::skip]
const SPELLING: Methods = &[
    ("toString()Ljava/lang/String;", ITSELF),
    ("intern()Ljava/lang/String;", Inline(|t, a| copy(t, &a[0]))),
    ("static new(Ljava/lang/String;)V", Inline(|t, a| copy(t, &a[0]))),
    ("static new(Ljava/lang/StringBuilder;)V", Inline(|t, a| copy(t, &a[0]))),
    ("static new()V", Inline(|t, _| { let empty = t.literal(b""); t.string(empty) })),
    ("static valueOf(Z)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "Z"))),
    ("static valueOf(C)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "C"))),
    ("static valueOf(I)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "I"))),
    ("static valueOf(J)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "J"))),
    ("static valueOf(F)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "F"))),
    ("static valueOf(D)Ljava/lang/String;", Inline(|t, a| value_of(t, a, "D"))),
    ("static valueOf(Ljava/lang/Object;)Ljava/lang/String;", Inline(value_of_object)),
];

/// The content of a `CharSequence`. Null throws.
pub(super) fn sequence(t: &mut Translator<'_>, sequence: &Datum) -> Step<Text> {
    t.invoke_virtual(OBJECT, "toString()Ljava/lang/String;", std::slice::from_ref(sequence))
        .and_then(|string| t.text(&string))
}

fn copy(t: &mut Translator<'_>, original: &Datum) -> Step {
    sequence(t, original).and_then(|text| t.string(text))
}

fn value_of(t: &mut Translator<'_>, args: &[Datum], descriptor: &str) -> Step {
    t.spell(&args[0], descriptor).and_then(|text| t.string(text))
}

/// Unlike a concatenation, this passes on a null that `toString` gives.
pub(super) fn value_of_object(t: &mut Translator<'_>, args: &[Datum]) -> Step {
    let null = t.literal(b"null");
    t.either(
        args[0].present(),
        |t| t.invoke_virtual(OBJECT, "toString()Ljava/lang/String;", &args[..1]),
        |t| t.string(null),
    )
}
