//! Strings. Positions count code points from 1.

mod joining;
mod slices;

use joining::{concat, concat_ws, joined_type, overlaid_type, overlay};
use slices::{Side, left, right, substring, trim};
use sqlc_ir::{Binary, Repr, Val};
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::kernels::strings::*;
use sqlc_runtime::{Result, Type};

use super::declaration::Gives::{self, Derived, Fixed, Like};
use super::precedence::{SUM, TIGHTEST};
use super::takes::{BYTES, INTEGER, NUMBER, TEXT};
use super::{Builtin, Family, Form};
use crate::Expr;
use crate::lower::Call;

const STRING: Gives = Fixed(Type::STRING);
const INT: Gives = Fixed(Type::Int);
const TRUTH: Gives = Fixed(Type::Boolean);
/// A `VARCHAR` as long as the first argument.
const PART: Gives = Derived(part_type);

#[rustfmt::skip]
pub(super) static FAMILY: Family = Family { title: "Strings", builtins: &[
    Builtin::new("||", "Two strings, joined.", ("'ab' || 'c'", "abc"), &[
        Form::lowered(&[TEXT, TEXT], Derived(joined_type), concat).infix(SUM),
        Form::lowered(&[BYTES, BYTES], Derived(joined_type), concat).infix(SUM),
    ]),
    Builtin::new("CONCAT", "The strings, joined; NULL if any is.", ("CONCAT('a', 'b', 'c')", "abc"),
        &[Form::lowered(&[TEXT], STRING, concat).variadic()]),
    Builtin::new("CONCAT_WS", "The strings that aren't NULL, with the first argument between them.",
        ("CONCAT_WS('-', 'a', CAST(NULL AS STRING), 'c')", "a-c"),
        &[Form::lowered(&[TEXT], STRING, concat_ws).variadic().skips_nulls()]),
    Builtin::new("CHAR_LENGTH", "The number of characters.", ("CHAR_LENGTH('数据')", "2"),
        &[Form::lowered(&[TEXT], INT, char_length)]).aliases(&["CHARACTER_LENGTH"]),
    Builtin::new("UPPER", "The string in upper case.", ("UPPER('é1a')", "É1A"), &[Form::kernel(&[TEXT], Like(0), &UPPER)]),
    Builtin::new("LOWER", "The string in lower case.", ("LOWER('É1A')", "é1a"), &[Form::kernel(&[TEXT], Like(0), &LOWER)]),
    Builtin::new("INITCAP", "Each word of ASCII letters and digits, with only its first letter in upper case.",
        ("INITCAP('new YORK')", "New York"), &[Form::kernel(&[TEXT], Like(0), &INITCAP)]),
    Builtin::new("SUBSTRING", "The characters from a position on, or so many of them. A negative position counts from the end.",
        ("SUBSTRING('abcde' FROM 2 FOR 3)", "bcd"), &[
        Form::lowered(&[TEXT, INTEGER], PART, substring).nullable(),
        Form::lowered(&[TEXT, INTEGER, INTEGER], PART, substring).nullable(),
    ]).aliases(&["SUBSTR"]),
    Builtin::new("LEFT", "The first characters.", ("LEFT('abcde', 2)", "ab"), &[Form::lowered(&[TEXT, INTEGER], PART, left).nullable()]),
    Builtin::new("RIGHT", "The last characters.", ("RIGHT('abcde', 2)", "de"), &[Form::lowered(&[TEXT, INTEGER], PART, right).nullable()]),
    Builtin::new("TRIM", "The string without spaces, or any of the given characters, at `BOTH` ends, or the `LEADING` or `TRAILING` one.",
        ("TRIM(LEADING '0' FROM '0070')", "70"), &[
        Form::lowered(&[TEXT], PART, |c| trim(c, Side::Both)),
        Form::lowered(&[TEXT, TEXT, TEXT], PART, |c| trim(c, Side::named(c, 2))).spelled(TIGHTEST, "TRIM([2] {1} FROM {0})"),
    ]),
    Builtin::new("LTRIM", "The string without spaces, or any of the given characters, at its start.", ("LTRIM('  a')", "a"), &[
        Form::lowered(&[TEXT], PART, |c| trim(c, Side::Leading)),
        Form::lowered(&[TEXT, TEXT], PART, |c| trim(c, Side::Leading)),
    ]),
    Builtin::new("RTRIM", "The string without spaces, or any of the given characters, at its end.", ("RTRIM('a.,', ',.')", "a"), &[
        Form::lowered(&[TEXT], PART, |c| trim(c, Side::Trailing)),
        Form::lowered(&[TEXT, TEXT], PART, |c| trim(c, Side::Trailing)),
    ]),
    Builtin::new("LPAD", "The string, cut or filled in front to a length; NULL for a negative length or an empty filler.",
        ("LPAD('7', 3, '0')", "007"), &[Form::lowered(&[TEXT, INTEGER, TEXT], STRING, |c| pad(c, true))]),
    Builtin::new("RPAD", "Like `LPAD`, filled at the end.", ("RPAD('a', 4, '.-')", "a.-."),
        &[Form::lowered(&[TEXT, INTEGER, TEXT], STRING, |c| pad(c, false))]),
    Builtin::new("REPEAT", "The string, so many times.", ("REPEAT('ab', 2)", "abab"), &[Form::kernel(&[TEXT, INTEGER], STRING, &REPEAT)]),
    Builtin::new("REVERSE", "The characters, last first.", ("REVERSE('abc')", "cba"), &[Form::kernel(&[TEXT], STRING, &REVERSE).nullable()]),
    Builtin::new("REPLACE", "The string with the third argument for every occurrence of the second.", ("REPLACE('a-b-c', '-', '+')", "a+b+c"),
        &[Form::kernel(&[TEXT, TEXT, TEXT], STRING, &REPLACE)]),
    Builtin::new("OVERLAY", "The string with another in place of some characters. Replacing fewer than one drops the rest.",
        ("OVERLAY('abcde' PLACING 'XY' FROM 2 FOR 3)", "aXYe"), &[
        Form::lowered(&[TEXT, TEXT, INTEGER], Derived(overlaid_type), overlay).spelled(TIGHTEST, "OVERLAY({0} PLACING {1} FROM {2})"),
        Form::lowered(&[TEXT, TEXT, INTEGER, INTEGER], Derived(overlaid_type), overlay)
            .spelled(TIGHTEST, "OVERLAY({0} PLACING {1} FROM {2} FOR {3})"),
    ]),
    Builtin::new("POSITION", "Where the first string first occurs in the second, perhaps from a position on; 0 if nowhere.",
        ("POSITION('b' IN 'abab')", "2"), &[
        Form::lowered(&[TEXT, TEXT], INT, position).spelled(TIGHTEST, "POSITION({0} IN {1})"),
        Form::lowered(&[TEXT, TEXT, INTEGER], INT, position).spelled(TIGHTEST, "POSITION({0} IN {1} FROM {2})"),
    ]),
    Builtin::new("LOCATE", "Like `POSITION`.", ("LOCATE('b', 'abab', 3)", "4"),
        &[Form::lowered(&[TEXT, TEXT], INT, position), Form::lowered(&[TEXT, TEXT, INTEGER], INT, position)]),
    Builtin::new("INSTR", "Where the second string occurs in the first: from a position on (backwards if negative), for the nth time.",
        ("INSTR('abab', 'b', -1)", "4"), &[
        Form::rewritten(&[TEXT, TEXT], |args| Expr::call("LOCATE", [args[1].clone(), args[0].clone()])),
        Form::lowered(&[TEXT, TEXT, INTEGER], INT, instr),
        Form::lowered(&[TEXT, TEXT, INTEGER, INTEGER], INT, instr),
    ]),
    Builtin::new("SPLIT_INDEX", "The field with this index, from 0, between separators; NULL if there is none.",
        ("SPLIT_INDEX('a,b,c', ',', 1)", "b"), &[
        Form::kernel(&[TEXT, TEXT, INTEGER], STRING, &SPLIT_INDEX).nullable(),
        Form::lowered(&[TEXT, INTEGER, INTEGER], STRING, split_at_code).nullable(),
    ]),
    Builtin::new("ASCII", "The first byte of the string's UTF-8, with its sign; 0 if there is none.", ("ASCII('abc')", "97"),
        &[Form::kernel(&[TEXT], INT, &FIRST_BYTE)]),
    Builtin::new("CHR", "The character with this code, modulo 256; empty for a negative one.", ("CHR(97)", "a"),
        &[Form::kernel(&[INTEGER], STRING, &CHR).nullable()]),
    Builtin::new("IS_ALPHA", "Whether a string has letters and nothing else.", ("IS_ALPHA('a1')", "FALSE"), &[
        Form::lowered(&[TEXT], TRUTH, |c| passes(c, &IS_ALPHA)).sees_nulls(),
        Form::lowered(&[NUMBER], TRUTH, |c| c.bool(false)).sees_nulls(),
    ]),
    Builtin::new("IS_DIGIT", "Whether a string has digits and nothing else.", ("IS_DIGIT('007')", "TRUE"), &[
        Form::lowered(&[TEXT], TRUTH, |c| passes(c, &IS_DIGIT)).sees_nulls(),
        Form::lowered(&[INTEGER], TRUTH, |c| c.operand(0).valid).sees_nulls(),
        Form::lowered(&[NUMBER], TRUTH, |c| c.bool(false)).sees_nulls(),
    ]),
    Builtin::new("IS_DECIMAL", "Whether a string spells a number.", ("IS_DECIMAL('-1.5e3')", "TRUE"), &[
        Form::lowered(&[TEXT], TRUTH, |c| passes(c, &IS_DECIMAL)).sees_nulls(),
        Form::lowered(&[NUMBER], TRUTH, |c| c.operand(0).valid).sees_nulls(),
    ]),
] };

fn part_type(args: &[Expr]) -> Result<Type> {
    Ok(Type::Varchar(args[0].ty.length().unwrap_or(Type::MAX_LENGTH)))
}

/// The number of characters, as an `I64`. The mask tells the IR its bounds, which spares overflow checks.
fn count_characters(call: &mut Call<'_, '_>, text: Val) -> Val {
    let count = call.char_count(text);
    call.with(Binary::And, count, Type::MAX_LENGTH)
}

fn char_length(call: &mut Call<'_, '_>) -> Val {
    let count = count_characters(call, call.arg(0));
    call.convert(count, Repr::I32)
}

/// A position or a count that is 1 unless it is given.
fn argument_or_one(call: &mut Call<'_, '_>, index: usize) -> Val {
    if index < call.arg_count() { call.arg(index) } else { call.int(Repr::I64, 1) }
}

fn position(call: &mut Call<'_, '_>) -> Val {
    let ([part, text], from) = (call.args(), argument_or_one(call, 2));
    call.kernel(&POSITION, &[part, text, from])
}

fn instr(call: &mut Call<'_, '_>) -> Val {
    let ([text, part, from], nth) = (call.args(), argument_or_one(call, 3));
    call.kernel(&INSTR, &[text, part, from, nth])
}

fn pad(call: &mut Call<'_, '_>, in_front: bool) -> Val {
    let ([text, length, filler], in_front) = (call.args(), call.bool(in_front));
    call.kernel(&PAD, &[text, length, filler, in_front])
}

fn split_at_code(call: &mut Call<'_, '_>) -> Val {
    let [text, code, index] = call.args();
    let unusable = call.is_outside(code, 1, 255);
    call.null_if(unusable);
    let separator = call.kernel(&CHR, &[code]);
    call.kernel(&SPLIT_INDEX, &[text, separator, index])
}

/// A test that NULL fails.
fn passes(call: &mut Call<'_, '_>, test: &'static Kernel) -> Val {
    let text = call.operand(0);
    call.call(test, text.valid, &[text.value]).value
}
