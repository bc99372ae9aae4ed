//! Reading and building JSON text.
//!
//! The parser hands a function's clauses over as arguments. Its declaration shows the syntax, and rewrites the call to
//! an unlisted built-in of the same name, whose arguments have been checked.

mod building;
mod embedding;
mod reading;

pub(super) use building::{array_aggregate, object_aggregate};
pub use embedding::embed_built_columns;
use sqlc_runtime::json::Kind;
use sqlc_runtime::kernels::json::{IS_JSON, bit};
use sqlc_runtime::{Type, Value};

use super::declaration::Gives::Fixed;
use super::precedence::{COMPARISON, TIGHTEST};
use super::takes::{ANY, TEXT};
use super::{Builtin, Family, Form};
use crate::{Expr, ExprKind};

const SCALARS: i32 = bit(Kind::Scalar);
const ARRAYS: i32 = bit(Kind::Array);
const OBJECTS: i32 = bit(Kind::Object);
const ALL: i32 = SCALARS | ARRAYS | OBJECTS;

macro_rules! is_json {
    ($name:literal, $kinds:expr, $about:literal, $document:literal, $value:literal) => {
        Builtin::new(
            $name,
            $about,
            (concat!($document, " ", $name), $value),
            &[Form::lowered(&[TEXT], Fixed(Type::Boolean), |call| {
                let (document, kinds) = (call.operand(0), call.int(sqlc_ir::Repr::I32, $kinds));
                call.call(&IS_JSON, document.valid, &[document.value, kinds]).value
            })
            .sees_nulls()
            .spelled(COMPARISON, concat!("{0} ", $name))],
        )
    };
}

#[rustfmt::skip]
pub(super) static FAMILY: Family = Family { title: "JSON", builtins: &[
    is_json!("IS JSON", ALL, "Whether a string begins with a JSON value; FALSE for NULL. Also `IS JSON VALUE` and `IS NOT JSON`.", "'{1}'", "FALSE"),
    is_json!("IS JSON SCALAR", SCALARS, "Whether that is a string, a number, `true`, `false` or `null`.", "'1'", "TRUE"),
    is_json!("IS JSON ARRAY", ARRAYS, "Whether it is an array.", "'[]'", "TRUE"),
    is_json!("IS JSON OBJECT", OBJECTS, "Whether it is an object.", "'[]'", "FALSE"),
    Builtin::new("JSON_EXISTS", "Whether a [path](sql.md#json) finds something other than `null`. An error gives FALSE by default.",
        (r#"JSON_EXISTS('{"a": [1]}', '$.a[0]')"#, "TRUE"), &[
        Form::rewritten(&[TEXT, TEXT, TEXT], reading::exists).spelled(TIGHTEST, "JSON_EXISTS({0}, {1} [TRUE | FALSE | UNKNOWN | ERROR ON ERROR])"),
    ]),
    Builtin::new("JSON_VALUE", "The scalar at a path, as a `STRING`, or as the `BOOLEAN`, `INT` or `DOUBLE` that it must then be.",
        (r#"JSON_VALUE('{"a": 1}', 'lax $.b' RETURNING INT DEFAULT 0 ON EMPTY)"#, "0"), &[
        Form::rewritten(&[TEXT, TEXT, ANY, TEXT, ANY, TEXT, ANY], reading::value)
            .spelled(TIGHTEST, "JSON_VALUE({0}, {1} [RETURNING type] [NULL | ERROR | DEFAULT value ON EMPTY] [... ON ERROR])"),
    ]),
    Builtin::new("JSON_QUERY", "The array or object at a path, or an array's elements as text. A wrapper puts any value in an array; a conditional one, any but an array.",
        (r#"JSON_QUERY('[{"a": 1}, {"a": 2}]', '$[*].a')"#, "[1,2]"), &[
        Form::rewritten(&[TEXT, TEXT, ANY, TEXT, TEXT, TEXT], reading::query).spelled(TIGHTEST,
            "JSON_QUERY({0}, {1} [RETURNING STRING | ARRAY<STRING>] [WITHOUT | WITH [CONDITIONAL | UNCONDITIONAL] ARRAY WRAPPER] [NULL | ERROR | EMPTY ARRAY | EMPTY OBJECT ON EMPTY] [... ON ERROR])"),
    ]),
    Builtin::new("JSON_STRING", "A value as JSON.", ("JSON_STRING('a')", r#""a""#), &[Form::rewritten(&[ANY], |args| building::spelled(&args[0]))]),
    Builtin::new("JSON_OBJECT", "An object with sorted keys. It keeps NULLs by default.",
        ("JSON_OBJECT('b' VALUE 1, 'a' VALUE JSON_ARRAY())", r#"{"a":[],"b":1}"#), &[
        Form::rewritten(&[ANY], building::object).variadic().spelled(TIGHTEST, "JSON_OBJECT([KEY] <STRING> VALUE <any>, ... [NULL | ABSENT ON NULL])"),
    ]),
    Builtin::new("JSON_ARRAY", "An array. It drops NULLs by default.", ("JSON_ARRAY(1, CAST(NULL AS INT), TRUE)", "[1,true]"), &[
        Form::rewritten(&[ANY], building::array).variadic().spelled(TIGHTEST, "JSON_ARRAY(<any>, ... [NULL | ABSENT ON NULL])"),
    ]),
] };

fn call_of(builtin: &'static Builtin, form: usize, args: Vec<Expr>, ty: Type, nullable: bool) -> Expr {
    Expr::new(ExprKind::Builtin(builtin, &builtin.forms[form]), args, ty, nullable)
}

/// The words that the parser has made a string.
fn keyword(arg: &Expr) -> &str {
    if let Some(Value::String(words)) = arg.as_literal() { words } else { "" }
}
