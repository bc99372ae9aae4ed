//! `TUMBLE`, `HOP`, `CUMULATE` and `SESSION`, as table functions and in `GROUP BY`.

use sqlc_runtime::operators::stream::{Grid, Shape};
use sqlc_runtime::{Error, IntervalMillis, Result, Value};
use sqlparser::ast;

use super::Binder;
use super::arguments::split_names;
use super::call::{argument_list, arguments};
use super::scope::Scope;
use crate::plan::{Stream, StreamStep, window_columns};
use crate::syntax::{Path, position};
use crate::{Expr, Plan};

/// Each kind of window, with the names of its intervals. An offset may follow them, except for a session.
const KINDS: [(&str, &[&str]); 4] =
    [("TUMBLE", &["SIZE"]), ("HOP", &["SLIDE", "SIZE"]), ("CUMULATE", &["STEP", "SIZE"]), ("SESSION", &["GAP"])];

/// No interval of a window is longer, so that no sum of times overflows.
const LONGEST: i64 = 1 << 50;

/// The window in a `GROUP BY`, for `TUMBLE_START` and its kin.
pub(super) struct GroupWindow {
    name: &'static str,
    args: Vec<Expr>,
    /// Its start, its end and its time.
    pub columns: Vec<Expr>,
}

/// The kind of window, if this calls one.
pub(super) fn window_call(expr: &ast::Expr) -> Option<(&'static str, &ast::Function)> {
    let ast::Expr::Function(call) = expr else { return None };
    let name = call.name.to_string();
    KINDS.iter().find(|(own, _)| own.eq_ignore_ascii_case(&name)).map(|(own, _)| (*own, call))
}

fn intervals_of(name: &str) -> &'static [&'static str] {
    KINDS.iter().find(|(own, _)| *own == name).map_or(&[], |(_, intervals)| intervals)
}

impl Binder<'_> {
    /// `TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), ...))`.
    pub(super) fn window_table(&mut self, name: &'static str, call: &ast::Function) -> Result<Plan> {
        let args = in_order(name, call)?;
        let (plan, partition) = self.table_argument(name, args[0])?;
        let scope = Scope::new(Vec::new(), &plan.columns());
        let time = match args[1] {
            ast::Expr::Function(own) if own.name.to_string().eq_ignore_ascii_case("DESCRIPTOR") => arguments(own)?,
            _ => Vec::new(),
        };
        let [time @ ast::Expr::Identifier(_)] = time[..] else {
            return Err(Error::sql(format!("{name} takes its time as DESCRIPTOR(column)")).at(position(args[1])));
        };
        let (time, keys) = (self.expr(time, &scope)?, self.exprs(partition, &scope)?);
        if !keys.is_empty() && name != "SESSION" || keys.iter().any(|key| key.as_column().is_none()) {
            return Err(Error::sql("only SESSION takes PARTITION BY, and only with columns"));
        }
        let intervals = self.exprs(args[2..].iter().copied(), &Scope::default())?;
        windowed(plan, shape(name, &intervals)?, time, keys)
    }

    /// The rows of `TABLE t` or of a subquery, and what follows `PARTITION BY`.
    fn table_argument<'s>(&mut self, name: &str, syntax: &'s ast::Expr) -> Result<(Plan, Vec<&'s ast::Expr>)> {
        let mut args = match syntax {
            ast::Expr::Subquery(query) => return Ok((self.query(query)?, Vec::new())),
            ast::Expr::Function(own) if own.name.to_string().trim_start_matches('$').eq_ignore_ascii_case("TABLE") => {
                arguments(own)?
            }
            _ => Vec::new(),
        };
        let path = match args.first() {
            Some(ast::Expr::Identifier(table)) => Path::of(std::slice::from_ref(table)),
            Some(ast::Expr::CompoundIdentifier(parts)) => Path::of(parts),
            _ => return Err(Error::sql(format!("{name} takes its rows as TABLE name")).at(position(syntax))),
        };
        Ok((self.named_table(&path, None)?.0, args.split_off(1)))
    }

    /// Gives the rows their windows. `keys` are the others in the `GROUP BY`.
    pub(super) fn group_window(
        &mut self,
        plan: Plan,
        (name, call): (&'static str, &ast::Function),
        keys: &[Expr],
        scope: &Scope,
    ) -> Result<(Plan, GroupWindow)> {
        let (args, count) = (self.exprs(arguments(call)?, scope)?, intervals_of(name).len());
        if name == "CUMULATE" {
            return Err(Error::sql("CUMULATE is only a table function; write FROM TABLE(CUMULATE(TABLE t, ...))"));
        }
        if args.len() != 1 + count {
            let intervals = intervals_of(name).join(", ").to_lowercase();
            return Err(Error::sql(format!("in GROUP BY, {name} takes (time, {intervals})")));
        }
        let keys = if name == "SESSION" { keys.to_vec() } else { Vec::new() };
        args.iter().chain(&keys).try_for_each(|arg| super::select::require_plain(arg, "a window"))?;
        let (width, plan) = (plan.width(), windowed(plan, shape(name, &args[1..])?, args[0].clone(), keys)?);
        let columns = Expr::columns(&plan.columns()).split_off(width);
        Ok((plan, GroupWindow { name, args, columns }))
    }

    /// `TUMBLE_START(...)` and its kin. None for any other call.
    pub(super) fn window_property(&mut self, call: &ast::Function, scope: &Scope) -> Option<Result<Expr>> {
        let written = call.name.to_string().to_uppercase();
        let (name, property) = written.split_once('_').filter(|(name, _)| !intervals_of(name).is_empty())?;
        let column = ["START", "END", "ROWTIME", "PROCTIME"].iter().position(|own| *own == property)?.min(2);
        Some(arguments(call).and_then(|args| self.exprs(args, scope)).and_then(|args| {
            let window = scope.group_window.as_ref().filter(|window| window.name == name && window.args == args);
            let missing = || Error::sql(format!("{written} needs a {name} with the same arguments in GROUP BY"));
            window.map(|window| window.columns[column].clone()).ok_or_else(missing)
        }))
    }
}

/// A table function's arguments, which may be named, in their order.
fn in_order<'c>(name: &str, call: &'c ast::Function) -> Result<Vec<&'c ast::Expr>> {
    let offset = if name == "SESSION" { &[][..] } else { &["OFFSET"] };
    let (parameters, (names, args)) =
        ([&["DATA", "TIMECOL"], intervals_of(name), offset].concat(), split_names(argument_list(call)?)?);
    let place = |parameter: &&str| names.iter().position(|own| own.last().eq_ignore_ascii_case(parameter));
    let ordered: Vec<_> = match names[..] {
        [] => args.clone(),
        _ => parameters.iter().map_while(place).map(|at| args[at]).collect(),
    };
    if ordered.len() < args.len() || !(parameters.len() - offset.len()..=parameters.len()).contains(&ordered.len()) {
        let listed = parameters.join(", ").replace(", OFFSET", " [, OFFSET]");
        return Err(Error::sql(format!("{name} takes ({listed})")));
    }
    Ok(ordered)
}

fn shape(name: &str, intervals: &[Expr]) -> Result<Shape> {
    let parts = intervals.iter().zip(intervals_of(name).iter().chain(&["OFFSET"]));
    let millis = parts.map(|(interval, part)| match interval.as_literal() {
        Some(&Value::IntervalMillis(IntervalMillis(own))) if (own > 0 || *part == "OFFSET") && own.abs() < LONGEST => {
            Ok(own)
        }
        _ => Err(Error::sql(format!(
            "the {} of {name} must be a literal {}interval of days, hours, minutes or seconds, which {interval} isn't",
            part.to_lowercase(),
            if *part == "OFFSET" { "" } else { "positive " }
        ))),
    });
    let (millis, count) = (millis.collect::<Result<Vec<_>>>()?, intervals_of(name).len());
    let (step, size, offset) = (millis[0], millis[count - 1], millis.get(count).copied().unwrap_or(0));
    match name {
        "SESSION" => Ok(Shape::Session(size)),
        "CUMULATE" if size % step != 0 => Err(Error::sql("the size of CUMULATE must be a multiple of its step")),
        _ => Ok(Shape::Grid(Grid { step, size, offset, cumulates: name == "CUMULATE" })),
    }
}

fn windowed(plan: Plan, shape: Shape, time: Expr, keys: Vec<Expr>) -> Result<Plan> {
    if !time.ty.is_timestamp() {
        return Err(Error::sql(format!("a window needs a TIMESTAMP or TIMESTAMP_LTZ, but {time} is {}", time.ty)));
    }
    let added = window_columns(time.ty);
    let (width, stream) = (plan.width(), Stream { keys, time: Some(time), ..Stream::new(StreamStep::Windows(shape)) });
    Ok(stream.after(plan, width, added))
}
