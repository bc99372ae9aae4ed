//! The functions that follow a path. Each call has the document, the path, and the text of its clauses.

use sqlc_ir::{Repr, Val};
use sqlc_runtime::json::Path;
use sqlc_runtime::kernels::json::{
    COMPACT, DYNAMIC_SELECT, ELEMENTS, SELECT, TO_BOOLEAN, TO_DOUBLE, TO_INT, TO_TEXT, refusal,
};
use sqlc_runtime::{Error, Result, Type};

use super::{ALL, ARRAYS, OBJECTS, SCALARS, call_of, keyword};
use crate::Expr;
use crate::builtins::declaration::Gives::Fixed;
use crate::builtins::precedence::TIGHTEST;
use crate::builtins::{Builtin, Form};
use crate::lower::Call;

const fn form(template: &'static str, lower: fn(&mut Call<'_, '_>) -> Val) -> Form {
    Form::lowered(&[], Fixed(Type::Null), lower).nullable().spelled(TIGHTEST, template)
}

static EXISTS: Builtin = Builtin::unlisted("JSON_EXISTS", &[form("JSON_EXISTS({0}, {1}[2])", lower_exists)]);
static QUERY: Builtin = Builtin::unlisted("JSON_QUERY", &[form("JSON_QUERY({0}, {1}[2])", lower_query)]);
/// Its forms go by which defaults it has.
static VALUE: Builtin = Builtin::unlisted(
    "JSON_VALUE",
    &[
        form("JSON_VALUE({0}, {1}[2])", |call| lower_value(call, [None, None])),
        form("JSON_VALUE({0}, {1}[2] DEFAULT {3} ON EMPTY)", |call| lower_value(call, [Some(3), None])),
        form("JSON_VALUE({0}, {1}[2] DEFAULT {3} ON ERROR)", |call| lower_value(call, [None, Some(3)])),
        form("JSON_VALUE({0}, {1}[2] DEFAULT {3} ON EMPTY DEFAULT {4} ON ERROR)", |call| {
            lower_value(call, [Some(3), Some(4)])
        }),
    ],
);

const EVENTS: [&str; 2] = ["ON EMPTY", "ON ERROR"];

/// The text of a clause, unless it has one of the `implied` keywords.
fn clause(arg: &Expr, implied: &[&str], ending: &str) -> String {
    if implied.contains(&keyword(arg)) { String::new() } else { format!(" {} {ending}", keyword(arg)) }
}

fn with_clauses(args: &[Expr], clauses: &str) -> Vec<Expr> {
    vec![args[0].clone(), args[1].clone(), Expr::text(clauses)]
}

fn has_clause(call: &Call<'_, '_>, words: &str) -> bool {
    keyword(&call.expr.args[2]).contains(words)
}

pub(super) fn exists(args: Vec<Expr>) -> Result<Expr> {
    Ok(call_of(&EXISTS, 0, with_clauses(&args, &clause(&args[2], &["FALSE"], "ON ERROR")), Type::Boolean, true))
}

pub(super) fn value(args: Vec<Expr>) -> Result<Expr> {
    let (ty, mut clauses) = match args[2].ty {
        Type::Null => (Type::STRING, String::new()),
        ty @ (Type::Varchar(_) | Type::Boolean | Type::Int | Type::Double) => (ty, format!(" RETURNING {ty}")),
        ty => return Err(Error::sql(format!("it returns STRING, BOOLEAN, INT or DOUBLE; CAST the STRING to {ty}"))),
    };
    let (mut form, mut defaults) = (0, Vec::new());
    for (index, [behavior, default]) in args[3..].as_chunks().0.iter().enumerate() {
        clauses += &clause(behavior, &["NULL", "DEFAULT"], EVENTS[index]);
        if keyword(behavior) == "DEFAULT" {
            form |= 1 << index;
            defaults.push(as_result(default.clone(), ty)?);
        }
    }
    Ok(call_of(&VALUE, form, [with_clauses(&args, &clauses), defaults].concat(), ty, true))
}

/// A default in the result's type. For text, Flink has Java print it.
fn as_result(default: Expr, ty: Type) -> Result<Expr> {
    match default.ty {
        Type::Boolean if ty.is_text() => Expr::call("LOWER", [default.coerced(Type::STRING)]),
        own if ty.is_text() && (own.is_text() || own.is_numeric()) => Ok(default.coerced(Type::STRING)),
        own if own == ty || own == Type::Null => Ok(default.coerced(ty)),
        own => Err(Error::sql(format!("the result is {ty}, but the default {default} is {own}"))),
    }
}

pub(super) fn query(args: Vec<Expr>) -> Result<Expr> {
    let ty = match args[2].ty {
        Type::Null => Type::STRING,
        ty @ Type::Varchar(_) => ty,
        Type::Array(fields) if let ty @ Type::Varchar(_) = fields[0].ty => Type::array(ty, true),
        ty => return Err(Error::sql(format!("it returns STRING or ARRAY<STRING>, not {ty}"))),
    };
    if ty.is_nested() && args[4..].iter().any(|behavior| keyword(behavior) == "EMPTY OBJECT") {
        return Err(Error::sql(format!("an EMPTY OBJECT isn't an {ty}")));
    }
    let returning = ty.is_nested().then(|| format!(" RETURNING {ty}"));
    let behaviors = args[4..].iter().zip(EVENTS).map(|(behavior, event)| clause(behavior, &["NULL"], event));
    let clauses: String =
        returning.into_iter().chain([clause(&args[3], &["WITHOUT"], "ARRAY WRAPPER")]).chain(behaviors).collect();
    Ok(call_of(&QUERY, 0, with_clauses(&args, &clauses), ty, true))
}

/// What the path has found in a row.
struct Selection {
    value: Val,
    is_found: Val,
    /// Whether each of the [`EVENTS`] applies.
    events: [Val; 2],
}

impl Selection {
    /// Looks for a value of one of the kinds, and fails the row where the call says `ERROR`.
    fn new(call: &mut Call<'_, '_>, kinds: i32) -> Self {
        let ([document, text], kinds) = (call.args(), call.int(Repr::I32, kinds));
        let (value, mut is_error) = match call.as_str(text).map(Path::new) {
            Some(Ok(path)) => {
                let path = call.object(path);
                call.try_kernel(&SELECT, &[document, path, kinds])
            }
            Some(Err(declined)) => {
                call.refuse(Error::sql(refusal(declined)));
                (call.string(""), call.bool(false))
            }
            None => call.try_kernel(&DYNAMIC_SELECT, &[document, text, kinds]),
        };
        let length = call.length(value);
        let (mut is_found, is_missing) = (call.is_above(length, 0), call.is(length, 0));
        if call.result_type().is_nested() && !has_clause(call, "WRAPPER") {
            // An object where an array is to be returned is an error, even for a lax path.
            let brace = call.string("{");
            let is_object = call.starts_with(value, brace);
            (is_found, is_error) = (call.and_not(is_found, is_object), call.or(is_error, is_object));
        }
        let is_empty = call.and_not(is_missing, is_error);
        if has_clause(call, "ERROR ON EMPTY") {
            call.fail_if(is_empty, "the path finds no such value");
        }
        if has_clause(call, "ERROR ON ERROR") {
            call.fail_if(is_error, "the document or the path is invalid, or the strict path finds no such value");
        }
        Self { value, is_found, events: [is_empty, is_error] }
    }

    /// The result where a value was found, and else the default for the event, or NULL.
    fn or(&self, call: &mut Call<'_, '_>, mut result: Val, defaults: [Option<Val>; 2]) -> Val {
        for (applies, default) in self.events.into_iter().zip(defaults) {
            match default {
                Some(default) => result = call.select(applies, default, result),
                None => call.null_if(applies),
            }
        }
        result
    }
}

fn lower_exists(call: &mut Call<'_, '_>) -> Val {
    let Selection { is_found, events: [_, is_error], .. } = Selection::new(call, ALL);
    if has_clause(call, "UNKNOWN") {
        call.null_if(is_error);
    }
    if has_clause(call, "TRUE") { call.or(is_found, is_error) } else { is_found }
}

/// `defaults` has the positions of those arguments.
fn lower_value(call: &mut Call<'_, '_>, defaults: [Option<usize>; 2]) -> Val {
    let (selection, ty) = (Selection::new(call, SCALARS), call.result_type());
    let kernel = match ty {
        Type::Boolean => &TO_BOOLEAN,
        Type::Int => &TO_INT,
        Type::Double => &TO_DOUBLE,
        _ => &TO_TEXT,
    };
    let converted = call.call(kernel, selection.is_found, &[selection.value]);
    call.fail_if(converted.absent, format_args!("the value there isn't written as {ty}; CAST the STRING instead"));
    let defaults = defaults.map(|position| position.map(|position| call.arg(position)));
    selection.or(call, converted.value, defaults)
}

fn lower_query(call: &mut Call<'_, '_>) -> Val {
    let (kinds, wrapped) = match (has_clause(call, "WRAPPER"), has_clause(call, "WITH CONDITIONAL")) {
        (false, _) => (ARRAYS | OBJECTS, 0),
        (true, true) => (ALL, SCALARS | OBJECTS),
        (true, false) => (ALL, ALL),
    };
    let (selection, wrapped) = (Selection::new(call, kinds), call.int(Repr::I32, wrapped));
    let is_array = call.result_type().is_nested();
    let compact =
        call.call(if is_array { &ELEMENTS } else { &COMPACT }, selection.is_found, &[selection.value, wrapped]);
    call.fail_if_reported(compact.failed);
    let defaults = EVENTS.map(|event| {
        let mut choices = [("ARRAY", "[]"), ("OBJECT", "{}")].into_iter();
        let (_, text) = choices.find(|(kind, _)| has_clause(call, &format!("EMPTY {kind} {event}")))?;
        Some(if is_array { call.pack(&[]) } else { call.string(text) })
    });
    selection.or(call, compact.value, defaults)
}
