//! The functions that build JSON. Each spells its values one by one, and joins the texts.

use sqlc_ir::{Operand, Repr, Val};
use sqlc_runtime::json::key_order;
use sqlc_runtime::kernels::cast::SPELL_INTEGER;
use sqlc_runtime::kernels::json::*;
use sqlc_runtime::{Error, Result, Type};

use super::{call_of, keyword};
use crate::builtins::declaration::Gives::Fixed;
use crate::builtins::precedence::TIGHTEST;
use crate::builtins::{Builtin, Form};
use crate::lower::Call;
use crate::{Expr, ExprKind};

const fn form(lower: fn(&mut Call<'_, '_>) -> Val) -> Form {
    Form::lowered(&[], Fixed(Type::STRING), lower)
}

/// The type that Flink declares for the aggregates, and doesn't cut them to.
const AGGREGATED: Type = Type::Varchar(2000);

/// Its second form is for what is JSON already.
static STRING: Builtin = Builtin::unlisted("JSON_STRING", &[form(lower_string), form(|call| call.arg(0))]);
/// Its arguments are [items](item).
static ARRAY: Builtin = Builtin::unlisted("JSON_ARRAY", &[form(lower_array).sees_nulls()]);
/// Its arguments are keys and [items](item) in turn.
static OBJECT: Builtin = Builtin::unlisted("JSON_OBJECT", &[form(lower_object).sees_nulls()]);
/// One row's `"key":value`.
static MEMBER: Builtin =
    Builtin::unlisted("JSON_OBJECTAGG", &[form(lower_member).sees_nulls().spelled(TIGHTEST, "{0} VALUE {1}")]);
/// Each takes the list of a group's items.
static OBJECT_OF_LIST: Builtin = Builtin::unlisted("JSON_OBJECTAGG", &[form(lower_object_of_list).sees_nulls()]);
static ARRAY_OF_LIST: Builtin =
    Builtin::unlisted("JSON_ARRAYAGG", &[form(|call| enclosed_list(call, "[", "]")).sees_nulls()]);

fn is_call_of(builtin: &Builtin, expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Builtin(own, _) if std::ptr::eq(own, builtin))
}

/// Whether it is a call of `JSON_OBJECT` or `JSON_ARRAY`.
pub(super) fn is_built(value: &Expr) -> bool {
    is_call_of(&OBJECT, value) || is_call_of(&ARRAY, value)
}

/// Text that is JSON already, as JSON.
pub(super) fn embedded(built: &Expr) -> Expr {
    call_of(&STRING, 1, vec![built.clone()], Type::STRING, built.nullable)
}

/// The value that an expression is the JSON of.
pub(super) fn spelled_value(expr: &Expr) -> Option<&Expr> {
    is_call_of(&STRING, expr).then(|| &expr.args[0])
}

/// A value as JSON.
pub(super) fn spelled(value: &Expr) -> Result<Expr> {
    match value.ty {
        _ if is_built(value) => Ok(embedded(value)),
        Type::Null => spelled(&value.clone().coerced(Type::STRING)),
        ty if ty.holds(|ty| ty.has_keys() && ty.fields().is_some_and(|fields| !fields[0].ty.is_text())) => {
            Err(Error::sql(format!("the keys of a JSON object are strings, unlike those in {ty}")))
        }
        ty if ty.holds(|ty| matches!(ty, Type::Date | Type::Time(_)) || ty.is_interval()) => {
            Err(Error::sql(format!("{} has no spelling in JSON; CAST {value} to STRING", value.ty)))
        }
        _ => Ok(call_of(&STRING, 0, vec![value.clone()], Type::STRING, value.nullable)),
    }
}

fn as_key(key: &Expr) -> Result<Expr> {
    match key.ty {
        Type::Null => Ok(key.clone().coerced(Type::STRING)),
        ty if ty.is_text() => Ok(key.clone()),
        ty => Err(Error::sql(format!("a key must be a string, but {key} is {ty}"))),
    }
}

/// A value as an item of an array or an object. It is NULL where it is left out.
fn item(on_null: &Expr, value: &Expr) -> Result<Expr> {
    match keyword(on_null) {
        // Not by its type: as in Flink, some functions give NULL although theirs is NOT NULL.
        "NULL" if !is_built(value) => Expr::coalesce(vec![spelled(value)?, Expr::text("null")]),
        "NULL" | "ABSENT" => spelled(value),
        _ => Err(Error::sql("its name must be written without quotes or a database")),
    }
}

pub(super) fn array(args: Vec<Expr>) -> Result<Expr> {
    let elements = args[1..].iter().map(|value| item(&args[0], value));
    Ok(call_of(&ARRAY, 0, elements.collect::<Result<_>>()?, Type::STRING, false))
}

pub(super) fn object(args: Vec<Expr>) -> Result<Expr> {
    let mut members = Vec::new();
    for [key, value] in args[1..].as_chunks().0 {
        if key.nullable {
            return Err(Error::sql(format!("the key {key} may be NULL")));
        }
        members.extend([as_key(key)?, item(&args[0], value)?]);
    }
    Ok(call_of(&OBJECT, 0, members, Type::STRING, false))
}

pub fn array_aggregate(args: Vec<Expr>) -> Result<Expr> {
    Ok(call_of(&ARRAY_OF_LIST, 0, vec![Expr::call("LISTAGG", [item(&args[0], &args[1])?])?], AGGREGATED, false))
}

pub fn object_aggregate(args: Vec<Expr>) -> Result<Expr> {
    let member = call_of(&MEMBER, 0, vec![as_key(&args[1])?, item(&args[0], &args[2])?], Type::STRING, true);
    Ok(call_of(&OBJECT_OF_LIST, 0, vec![Expr::call("LISTAGG", [member])?], AGGREGATED, false))
}

fn lower_string(call: &mut Call<'_, '_>) -> Val {
    let value = call.arg(0);
    match call.ty(0) {
        Type::Boolean => {
            let [yes, no] = ["true", "false"].map(|word| call.string(word));
            call.select(value, yes, no)
        }
        Type::Float => call.kernel(&OF_FLOAT, &[value]),
        Type::Double => call.kernel(&OF_DOUBLE, &[value]),
        Type::Decimal(_, scale) => {
            let scale = call.int(Repr::I32, scale);
            call.kernel(&OF_DECIMAL, &[value, scale])
        }
        ty @ (Type::Timestamp(digits) | Type::TimestampLtz(digits)) => {
            let nanos = call.retick(value, digits, 9);
            call.kernel(if matches!(ty, Type::Timestamp(_)) { &OF_TIMESTAMP } else { &OF_INSTANT }, &[nanos])
        }
        ty if ty.is_integer() => call.kernel(&SPELL_INTEGER, &[value]),
        ty if ty.is_text() => call.kernel(&OF_TEXT, &[value]),
        ty if ty.is_binary() => call.kernel(&OF_BYTES, &[value]),
        nested => {
            let ty = call.object(nested);
            call.kernel(&OF_NESTED, &[value, ty])
        }
    }
}

/// The values that aren't NULL, each after its label, between brackets.
fn joined(call: &mut Call<'_, '_>, opening: &str, items: Vec<(Val, Operand)>, closing: &str) -> Val {
    let (comma, empty) = (call.string(","), call.string(""));
    let (mut pieces, mut begun) = (vec![call.string(opening)], call.bool(false));
    for (label, Operand { value, valid }) in items {
        let follows = call.and(begun, valid);
        let wanted = [(follows, comma), (valid, label), (valid, value)];
        pieces.extend(wanted.map(|(is_wanted, piece)| call.select(is_wanted, piece, empty)));
        begun = call.or(begun, valid);
    }
    pieces.push(call.string(closing));
    call.concat(&pieces)
}

/// `"key":`.
fn label(call: &mut Call<'_, '_>, key: Val) -> Val {
    let pieces = [call.kernel(&OF_TEXT, &[key]), call.string(":")];
    call.concat(&pieces)
}

fn lower_array(call: &mut Call<'_, '_>) -> Val {
    let elements = (0..call.arg_count()).map(|index| (call.string(""), call.operand(index))).collect();
    joined(call, "[", elements, "]")
}

fn lower_object(call: &mut Call<'_, '_>) -> Val {
    let mut keys: Vec<_> = (0..call.arg_count()).step_by(2).map(|index| (call.constant_text(index), index)).collect();
    for &(_, index) in &keys {
        let key = call.operand(index);
        let lacks_key = call.not(key.valid);
        call.fail_if(lacks_key, "a key is NULL");
    }
    let are_constant = keys.iter().all(|(text, _)| text.is_some());
    if are_constant {
        keys.sort_by(|(a, _), (b, _)| key_order(a.as_deref().unwrap_or(""), b.as_deref().unwrap_or("")));
    }
    let members = keys.iter().map(|&(_, index)| (label(call, call.arg(index)), call.operand(index + 1))).collect();
    let object = joined(call, "{", members, "}");
    if are_constant && keys.windows(2).all(|pair| pair[0].0 != pair[1].0) {
        return object;
    }
    let are_unique = call.bool(false);
    call.kernel(&SORT_KEYS, &[object, are_unique])
}

fn lower_member(call: &mut Call<'_, '_>) -> Val {
    let (key, value) = (call.operand(0), call.operand(1));
    call.null_unless(value.valid);
    let lacks_key = call.not(key.valid);
    call.invalid_if(lacks_key, "the key is NULL", "takes it for the empty string");
    let empty = call.string("");
    let key = call.select(key.valid, key.value, empty);
    let pieces = [label(call, key), value.value];
    call.concat(&pieces)
}

fn enclosed_list(call: &mut Call<'_, '_>, opening: &str, closing: &str) -> Val {
    let list = (call.string(""), call.operand(0));
    joined(call, opening, vec![list], closing)
}

fn lower_object_of_list(call: &mut Call<'_, '_>) -> Val {
    let (object, are_unique) = (enclosed_list(call, "{", "}"), call.bool(true));
    call.kernel(&SORT_KEYS, &[object, are_unique])
}
