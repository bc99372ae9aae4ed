//! Calls of table functions and aggregates in Rust, and of any function from a class.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use sqlc_ir::Invocation;
use sqlc_runtime::execution::{NUMBERED_WORDS, release_numbered};
use sqlc_runtime::function::{BatchSite, BoundSignature, Gives, NativeAggregate, NativeTableFunction, Properties};
use sqlc_runtime::lookup::{LookupPolicy, NativeLookup};
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Error, Result, Type};

use super::Binder;
use super::arguments::Given;
use super::call::{argument_types, call_native};
use crate::catalog::{ClassFunction, Key};
use crate::expr::{AggregateCall, Aggregator, Generator, GeneratorBody};
use crate::external::{BatchKind, ExternalBody, ExternalCall, Loaded, declined};
use crate::{Expr, ExprKind};

impl Binder<'_> {
    pub(super) fn loaded(&mut self, key: &Key, function: &ClassFunction) -> Result<Arc<dyn Loaded>> {
        Ok(match self.classes.entry(key.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(self.catalog.load(function, self.settings).map_err(about(key))?),
        }
        .clone())
    }

    /// This can't wait for the pipelines: by then a function that only reads a global has become constants.
    fn check_globals(&self, key: &Key, loaded: &dyn Loaded) -> Result<()> {
        let own = if self.classes.len() > 1 { loaded.globals() } else { Vec::new() };
        let others = self.classes.iter().filter(|(other, _)| *other != key && !own.is_empty());
        let mut theirs = others.flat_map(|(other, loaded)| loaded.globals().into_iter().map(move |used| (other, used)));
        theirs.find(|(_, used)| own.iter().any(|own| own.clashes_with(used))).map_or(Ok(()), |(other, used)| {
            Err(declined(format!("the calls of {} and {} share {}, which change", other.name, key.name, used.name)))
        })
    }

    pub(super) fn call_class(&mut self, key: &Key, function: &ClassFunction, given: Given) -> Result<Expr> {
        let (mut loaded, name) = (self.loaded(key, function)?, Arc::<str>::from(&*key.name));
        if self.is_for_window && loaded.aggregates() {
            let mut settings = self.settings.clone();
            settings.is_for_window = true;
            loaded = self.catalog.load(function, &settings).map_err(about(key))?;
        }
        let args = given.in_order(&name, loaded.parameters().map_err(about(key))?.as_deref())?;
        let ExternalCall { arguments, columns, body } =
            loaded.call(&name, &argument_types(&args), self.settings.invalid_results)?;
        self.check_globals(key, &*loaded)?;
        let args = args.into_iter().zip(&arguments).map(|(arg, &ty)| arg.coerced(ty)).collect();
        let translated = |body| ExprKind::Translated { name: name.clone(), body };
        Ok(match body {
            ExternalBody::Scalar(body) => Expr::new(translated(body), args, columns[0].ty, columns[0].nullable),
            ExternalBody::Table(body) => {
                Expr::new(generator(&name, &columns, translated(body)), args, Type::Boolean, false)
            }
            ExternalBody::Aggregate { words, actions, gives_rows, is_portable } => {
                let actions = actions.into_iter().map(|(action, body)| (action, translated(body))).collect();
                aggregate(
                    Aggregator { words, is_portable, ..aggregator(&name, actions, &columns, gives_rows) },
                    args,
                    &columns[0],
                )
            }
            ExternalBody::Async { lookup, is_deterministic } => {
                let keys = arguments.iter().map(|&ty| Column::new("", ty, true)).collect();
                let function = NativeLookup { lookup, keys, columns, scalar: Some(is_deterministic) };
                self.call_lookup(&name, &function, LookupPolicy::default(), args)
            }
            ExternalBody::Batch { function, overload, kind } => {
                let site = BatchSite { function, overload, action: None, arguments, gives: Gives::Nothing };
                call_in_batches(&name, &site, kind, &columns, args)
            }
        })
    }
}

/// `like` has what all the function's sites have in common.
fn call_in_batches(name: &Arc<str>, like: &BatchSite, kind: BatchKind, columns: &[Column], args: Vec<Expr>) -> Expr {
    let site = |action: Option<Action>, gives: Gives| {
        let takes_row = matches!(action, None | Some(Action::Accumulate | Action::Retract));
        let arguments = if takes_row { like.arguments.clone() } else { Vec::new() };
        let (function, overload) = (like.function.clone(), like.overload.clone());
        ExprKind::Batch {
            name: name.clone(),
            site: Arc::new(BatchSite { function, overload, action, arguments, gives }),
        }
    };
    let (value, rows) = (|| Gives::Value(columns[0].clone()), || Gives::Rows(columns.to_vec()));
    match kind {
        BatchKind::Scalar => Expr::new(site(None, value()), args, columns[0].ty, columns[0].nullable),
        BatchKind::Table => Expr::new(generator(name, columns, site(None, rows())), args, Type::Boolean, false),
        BatchKind::Aggregate { actions, gives_rows } => {
            let gives = |action| match action {
                _ if gives_its_rows(action, gives_rows) => rows(),
                Action::Finish => value(),
                _ => Gives::Nothing,
            };
            let actions = actions.into_iter().map(|action| (action, site(Some(action), gives(action)))).collect();
            let own = aggregator(name, actions, columns, gives_rows);
            let own = Aggregator { words: NUMBERED_WORDS, release: Some(release_numbered), is_portable: false, ..own };
            aggregate(own, args, &columns[0])
        }
    }
}

fn about(key: &Key) -> impl FnOnce(Error) -> Error {
    |error| error.context(format!("in the function '{}'", key.name))
}

pub(super) fn call_native_table(name: &str, function: &NativeTableFunction, args: Vec<Expr>) -> Result<Expr> {
    let call = call_native(name, &function.function, args)?;
    Ok(Expr::new(
        generator(&name.into(), &function.columns, call.kind.clone()),
        call.args.clone(),
        Type::Boolean,
        false,
    ))
}

pub(super) fn call_native_aggregate(name: &str, function: &NativeAggregate, args: Vec<Expr>) -> Result<Expr> {
    let (call, result) = (call_native(name, &function.function, args)?, &function.columns[0]);
    let ExprKind::Native { invocation, receives_null } = &call.kind else { unreachable!("it is a call of Rust") };
    let kind = |action: Action| {
        let (types, receives_null) = match action {
            Action::Accumulate | Action::Retract => (&invocation.signature.arguments[..], &receives_null[..]),
            Action::Merge => (&[Type::BigInt][..], &[true][..]),
            Action::Create | Action::Finish => (&[][..], &[][..]),
        };
        let (result, nullable) = if action == Action::Finish && function.gives_rows.is_none() {
            (result.ty, result.nullable)
        } else {
            (Type::Boolean, false)
        };
        let signature = Arc::new(BoundSignature {
            overload: action as usize,
            arguments: [&[Type::BigInt], types].concat(),
            result,
            nullable,
        });
        (
            action,
            ExprKind::Native {
                invocation: Invocation { signature, ..invocation.clone() },
                receives_null: [&[true], receives_null].concat().into(),
            },
        )
    };
    let optional = [function.retracts.then_some(Action::Retract), function.merges.then_some(Action::Merge)];
    let actions = [Action::Create, Action::Accumulate, Action::Finish]
        .into_iter()
        .chain(optional.into_iter().flatten())
        .map(kind)
        .collect();
    let own = aggregator(&name.into(), actions, &function.columns, function.gives_rows);
    Ok(aggregate(Aggregator { words: function.words, release: function.release, ..own }, call.args.clone(), result))
}

pub(super) fn generator(name: &Arc<str>, columns: &[Column], call: ExprKind) -> ExprKind {
    ExprKind::Generator(Arc::new(Generator {
        name: name.clone(),
        columns: columns.to_vec(),
        body: GeneratorBody::Call(call),
    }))
}

/// A table aggregate that gives changes does so for a retraction too.
fn gives_its_rows(action: Action, gives_rows: Option<Action>) -> bool {
    gives_rows == Some(if action == Action::Retract { Action::Accumulate } else { action })
}

fn aggregator(
    name: &Arc<str>,
    actions: Vec<(Action, ExprKind)>,
    columns: &[Column],
    gives_rows: Option<Action>,
) -> Aggregator {
    let properties = actions.iter().fold(Properties::PURE, |all, (_, kind)| all.and(kind.own_properties()));
    let actions = actions.into_iter().map(|(action, kind)| match action {
        _ if gives_its_rows(action, gives_rows) => (action, generator(name, columns, kind), Type::Boolean),
        Action::Finish => (action, kind, columns[0].ty),
        _ => (action, kind, Type::Boolean),
    });
    Aggregator {
        name: name.clone(),
        words: 0,
        release: None,
        actions: actions.collect(),
        starts_as_zeros: false,
        is_portable: true,
        properties,
    }
}

fn aggregate(aggregator: Aggregator, args: Vec<Expr>, result: &Column) -> Expr {
    let call = AggregateCall { aggregator: Arc::new(aggregator), distinct: 0, has_filter: false };
    Expr::new(ExprKind::Aggregate(Arc::new(call)), args, result.ty, result.nullable)
}
