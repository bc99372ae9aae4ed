//! Hashes and encodings.

use sqlc_ir::{Binary, Repr, Val};
use sqlc_runtime::Type;
use sqlc_runtime::abi::Kernel;
use sqlc_runtime::function::Properties;
use sqlc_runtime::kernels::encodings::*;
use sqlc_runtime::kernels::hash_code;

use super::declaration::Gives::{self, Fixed};
use super::takes::{BYTES, INTEGER, TEXT, Takes};
use super::{Builtin, Family, Form};
use crate::lower::Call;

/// Text counts as its UTF-8.
const DATA: Takes = Takes { name: "string or bytes", admit: |ty| ty.length().map(|_| ty), untyped: Type::STRING };

const HASHED: Takes = Takes {
    name: "string, number, BOOLEAN, DATE, TIME or TIMESTAMP",
    admit: |ty| {
        let is_other = matches!(ty, Type::Boolean | Type::Date | Type::Time(_) | Type::Timestamp(_));
        (ty.is_text() || ty.is_numeric() || is_other).then_some(ty)
    },
    untyped: Type::STRING,
};

const STRING: Gives = Fixed(Type::STRING);

macro_rules! digest {
    ($kernel:ident, $algorithm:literal, $digits:literal, $start:literal) => {
        Builtin::new(
            stringify!($kernel),
            concat!("The ", $algorithm, " digest, as ", $digits, " hexadecimal digits."),
            (concat!("LEFT(", stringify!($kernel), "('abc'), 8)"), $start),
            &[Form::kernel(&[DATA], Fixed(Type::Char($digits)), &$kernel)],
        )
    };
}

#[rustfmt::skip]
pub(super) static FAMILY: Family = Family { title: "Hashes and encodings", builtins: &[
    digest!(MD5, "MD5", 32, "90015098"),
    digest!(SHA1, "SHA-1", 40, "a9993e36"),
    digest!(SHA224, "SHA-224", 56, "23097d22"),
    digest!(SHA256, "SHA-256", 64, "ba7816bf"),
    digest!(SHA384, "SHA-384", 96, "cb00753f"),
    digest!(SHA512, "SHA-512", 128, "ddaf35a1"),
    Builtin::new("SHA2", "The SHA-2 digest of 224, 256, 384 or 512 bits.", ("SHA2('abc', 256) = SHA256('abc')", "TRUE"),
        &[Form::kernel(&[DATA, INTEGER], Fixed(Type::Varchar(128)), &SHA2)]),
    Builtin::new("HASH_CODE", "Java's hash code of the value; of a string, its magnitude.", ("HASH_CODE('ab')", "3105"),
        &[Form::lowered(&[HASHED], Fixed(Type::Int), hash_code)]),
    Builtin::new("HEX", "An integer's 64 bits, or a string's UTF-8, in hexadecimal.", ("HEX(255)", "FF"),
        &[Form::kernel(&[INTEGER], STRING, &HEX_OF_INTEGER), Form::kernel(&[TEXT], STRING, &HEX_OF_BYTES)]),
    Builtin::new("BIN", "An integer's 64 bits in binary.", ("BIN(5)", "101"), &[Form::kernel(&[INTEGER], STRING, &BIN)]),
    Builtin::new("TO_BASE64", "Bytes, or a string's UTF-8, in Base64.", ("TO_BASE64('a')", "YQ=="),
        &[Form::kernel(&[DATA], STRING, &TO_BASE64)]),
    Builtin::new("FROM_BASE64", "The string whose UTF-8 this is in Base64.", ("FROM_BASE64('YQ==')", "a"),
        &[Form::lowered(&[DATA], STRING, from_base64)]),
    // Flink declares BINARY(1), and then cuts the bytes off wherever it believes that.
    Builtin::new("ENCODE", "A string's bytes in `UTF-8`, `US-ASCII`, `ISO-8859-1`, `UTF-16`, `UTF-16BE` or `UTF-16LE`.",
        ("ENCODE('a', 'UTF-16BE') = x'0061'", "TRUE"),
        &[Form::lowered(&[TEXT, TEXT], Fixed(Type::BYTES), |c| convert(c, &ENCODE, c.arg(0), c.arg(1))).nullable()]),
    Builtin::new("DECODE", "The string that bytes spell in one of `ENCODE`'s character sets.", ("DECODE(x'e9', 'ISO-8859-1')", "é"),
        &[Form::lowered(&[BYTES, TEXT], STRING, |c| convert(c, &DECODE, c.arg(0), c.arg(1))).nullable()]),
    Builtin::new("UUID", "A random UUID of version 4.", ("CHAR_LENGTH(UUID())", "36"),
        &[Form::kernel(&[], Fixed(Type::Char(36)), &UUID).properties(Properties::VOLATILE)]),
] };

fn hash_code(call: &mut Call<'_, '_>) -> Val {
    let value = call.arg(0);
    match call.ty(0) {
        Type::Boolean => {
            let [yes, no] = [1231, 1237].map(|hash| call.int(Repr::I32, hash));
            call.select(value, yes, no)
        }
        Type::BigInt => call.kernel(&hash_code::OF_BIGINT, &[value]),
        Type::Float => call.kernel(&hash_code::OF_FLOAT, &[value]),
        Type::Double => call.kernel(&hash_code::OF_DOUBLE, &[value]),
        Type::Decimal(_, scale) => {
            let scale = call.int(Repr::I32, scale);
            call.kernel(&hash_code::OF_DECIMAL, &[value, scale])
        }
        Type::Time(_) => {
            let millis = call.with(Binary::Div, value, 1_000_000);
            call.convert(millis, Repr::I32)
        }
        Type::Timestamp(digits) => {
            let nanos = call.retick(value, digits, 9);
            call.kernel(&hash_code::OF_TIMESTAMP, &[nanos])
        }
        ty if ty.is_text() => call.kernel(&hash_code::OF_TEXT, &[value]),
        _ => value,
    }
}

fn convert(call: &mut Call<'_, '_>, kernel: &'static Kernel, data: Val, charset: Val) -> Val {
    let charset = call.kernel(&CHARSET_NAMED, &[charset]);
    call.kernel(kernel, &[data, charset])
}

fn from_base64(call: &mut Call<'_, '_>) -> Val {
    let (bytes, malformed) = call.try_kernel(&FROM_BASE64, &[call.arg(0)]);
    call.fail_if(malformed, "the text isn't valid Base64");
    let is_text = call.kernel(&IS_UTF8, &[bytes]);
    let (is_binary, utf8) = (call.not(is_text), call.string("UTF-8"));
    call.invalid_if(is_binary, "the decoded bytes aren't UTF-8", "shows U+FFFD in their place");
    convert(call, &DECODE, bytes, utf8)
}
