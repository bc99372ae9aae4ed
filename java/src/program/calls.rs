//! From the signature that a call has selected to the routines of each kind of function.

use std::sync::Arc;

use sqlc_frontend::external::{ExternalBody, ExternalCall, Translated, declined, why_declined};
use sqlc_ir::{Builder, Operand, Routine};
use sqlc_runtime::function::{Properties, Resident};
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Error, ErrorKind, InvalidResults, Result};

use super::rows::{Observed, Rows};
use super::site::{Site, Use};
use crate::crossing::Crossing;
use crate::program::{Overload, Program};
use crate::signature::{Chosen, Gives, crossing_of_class, row_of};

pub(crate) fn translate(
    program: &Arc<Program>,
    chosen: Chosen,
    invalid_results: InvalidResults,
    is_streaming: bool,
) -> Result<ExternalCall> {
    let arguments = chosen.invocation.arguments.iter().map(|argument| argument.ty).collect();
    let column = |result: &Crossing| vec![Column::new("", result.ty, result.nullable)];
    let (columns, body) = match (chosen.gives.clone(), &chosen.aggregate) {
        (Gives::Value(result), None) => (
            column(&result),
            ExternalBody::Scalar(program.overload(Site::Value(chosen.invocation, result, invalid_results))?),
        ),
        (Gives::Rows(rows), None) => {
            let site = with_fields(program, rows, |rows| Site::Rows(chosen.invocation.clone(), rows))?;
            (site.rows().map(Rows::columns).unwrap_or_default(), ExternalBody::Table(program.overload(site)?))
        }
        (gives, Some(methods)) => {
            let accumulator = program.accumulator()?;
            let (site, change) = (
                |action| Site::Accumulator(accumulator.clone(), action),
                |then| Use::Change(chosen.invocation.clone(), then),
            );
            let (mut sites, columns, gives_rows) = match gives {
                Gives::Value(result) => (
                    vec![(Action::Finish, site(Use::GetValue(result.clone(), invalid_results)))],
                    column(&result),
                    None,
                ),
                Gives::Rows(rows) => {
                    let action = if rows.has_sign { Action::Accumulate } else { Action::Finish };
                    let emit = |rows: Rows| {
                        site(if rows.has_sign {
                            change(Some((methods.emit.clone(), rows)))
                        } else {
                            Use::EmitValue(methods.emit.clone(), rows)
                        })
                    };
                    let site = with_fields(program, rows, emit)?;
                    let columns = site.rows().map(Rows::columns).unwrap_or_default();
                    (vec![(action, site)], columns, Some(action))
                }
            };
            sites.insert(0, (Action::Create, site(Use::Create)));
            let emit = sites[1].1.rows().filter(|rows| rows.has_sign).map(|rows| (methods.emit.clone(), rows.clone()));
            if emit.is_none() {
                sites.insert(1, (Action::Accumulate, site(change(None))));
                sites.extend(methods.merge.clone().map(|merge| (Action::Merge, site(Use::Merge(merge)))));
            }
            let retract = methods.retract.clone().filter(|_| emit.is_none() || is_streaming);
            sites.extend(retract.map(|retract| (Action::Retract, site(Use::Change(retract, emit)))));
            let actions = program.until_settled(|| {
                let translated = sites.iter().map(|(action, site)| {
                    let body = kept(program, *action, program.overload(site.clone()), is_streaming);
                    body.map(|body| body.map(|body| (*action, body))).transpose()
                });
                translated.flatten().collect()
            })?;
            (
                columns,
                ExternalBody::Aggregate {
                    words: accumulator.words(),
                    actions,
                    gives_rows,
                    is_portable: accumulator.is_portable(),
                },
            )
        }
    };
    Ok(ExternalCall { arguments, columns, body })
}

/// What stands for an action's translation, unless it is left out.
///
/// In batch mode the answer is the same without `merge` and `retract`, so one that can't be translated is left out. So is
/// one that does nothing or only throws: Flink never calls it there, and its author may rely on that.
fn kept(
    program: &Program,
    action: Action,
    body: Result<Arc<Overload>>,
    is_streaming: bool,
) -> Result<Option<Arc<dyn Translated>>> {
    let method = match action {
        Action::Merge => "merge",
        Action::Retract => "retract",
        _ => return Ok(Some(body?)),
    };
    match body {
        Ok(body) => Ok((is_streaming || body.may_write).then_some(body)),
        Err(refusal) if refusal.kind() == ErrorKind::Unsupported => {
            let why = why_declined(&refusal).unwrap_or(refusal.message());
            let reason = format!("{} has a {method} that the query needs, and {why}", program.class.java_name());
            Ok(is_streaming.then(|| Arc::new(Declined(reason)) as _))
        }
        Err(other) => Err(other),
    }
}

/// A method that can't be translated, and why. It declines its function only if a stream turns out to need it.
struct Declined(String);

impl Translated for Declined {
    fn properties(&self) -> Properties {
        Properties::PURE
    }

    fn describe(&self) -> String {
        self.0.clone()
    }

    fn collects_in_procedures(&self) -> bool {
        false
    }

    fn routine(&self, _: Builder, _: &[Operand]) -> Result<(Routine, Option<Arc<dyn Resident>>)> {
        Err(declined(&self.0))
    }
}

/// The site for some rows. If their fields aren't declared, they are what the code puts into its `Row`s.
fn with_fields(program: &Arc<Program>, rows: Rows, site: impl Fn(Rows) -> Site) -> Result<Site> {
    if rows.element.is_some() {
        return Ok(site(rows));
    }
    let element = Some(row_of_observed(program.observe_rows(&site(rows.clone()))?)?);
    Ok(site(Rows { element, ..rows }))
}

/// The type of the `Row`s of a call that has no hint for them.
pub(crate) fn unhinted_row(program: &Program, chosen: &Chosen, rows: Rows) -> Result<Crossing> {
    let site = match &chosen.aggregate {
        None => Site::Rows(chosen.invocation.clone(), rows),
        Some(methods) if rows.has_sign => {
            let change = Use::Change(chosen.invocation.clone(), Some((methods.emit.clone(), rows)));
            Site::Accumulator(program.accumulator()?, change)
        }
        Some(methods) => Site::Accumulator(program.accumulator()?, Use::EmitValue(methods.emit.clone(), rows)),
    };
    row_of_observed(program.observe_rows(&site)?)
}

/// The type of a `Row` without a hint.
pub(crate) fn row_of_observed(Observed { arities, classes }: Observed) -> Result<Crossing> {
    let unclear = |why: String| {
        Error::sql(format!(
            "its Row needs a hint such as @FunctionHint(output = @DataTypeHint(\"ROW<a STRING, b INT>\")), since {why}"
        ))
    };
    let (&[Some(arity @ 1..=1024)], false) = (&arities[..], classes.contains_key(&None)) else {
        return Err(unclear("the number or the order of its fields varies".into()));
    };
    let field = |index: usize| {
        let class = if let Some([class]) = classes.get(&Some(index)).map(Vec::as_slice) {
            crossing_of_class(class)
        } else {
            None
        };
        Ok((
            format!("f{index}"),
            class.ok_or_else(|| unclear(format!("the code doesn't show the type of field {index}")))?,
        ))
    };
    Ok(row_of((0..arity).map(field).collect::<Result<_>>()?))
}
