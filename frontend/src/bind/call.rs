//! Calls of built-in and user functions.

use std::sync::Arc;

use sqlc_ir::Invocation;
use sqlc_runtime::function::{Accepts, ArgumentType, BoundSignature, NativeFunction, Parameter, Signature};
use sqlc_runtime::{Column, Error, Result, Type};
use sqlparser::ast;

use super::arguments::{Given, split_names};
use super::query::idents;
use super::scope::Scope;
use super::user_functions::{call_native_aggregate, call_native_table};
use super::{Binder, inside, literal, require_distinct};
use crate::builtins;
use crate::catalog::{Callee, Function, Key};
use crate::external::NamedParameter;
use crate::syntax::{FunctionSyntax, Path, position};
use crate::typing::assignment_cost;
use crate::{Expr, ExprKind};

impl<'a> Binder<'a> {
    /// A call that gives a value.
    pub(super) fn call(&mut self, call: &ast::Function, scope: &Scope) -> Result<Expr> {
        let (bound, name) = (self.any_call(call, scope)?, &call.name);
        if bound.as_generator().is_some() {
            return Err(Error::sql(format!("{name} is a table function; write FROM ..., LATERAL TABLE({name}(...))")));
        }
        if bound.kind.aggregator().is_some_and(|aggregator| aggregator.generator().is_some()) {
            return Err(Error::sql(format!(
                "{name} is a table aggregate, which a select list can have once, by itself"
            )));
        }
        Ok(bound)
    }

    /// A call of any kind of function.
    pub(super) fn any_call(&mut self, call: &ast::Function, scope: &Scope) -> Result<Expr> {
        let path = Path::of(&idents(&call.name));
        if path.last() == "$AS" {
            return Err(Error::sql("only a table aggregate in a select list takes a list of names"));
        }
        if let Some(constructor) = path.last().strip_suffix("[]") {
            return Expr::call(constructor, self.exprs(arguments(call)?, scope)?);
        }
        if path.last() == "$DIFFERENCE" {
            return builtins::interval_between(self.exprs(arguments(call)?, scope)?);
        }
        if path.last().starts_with('$') && !builtins::is_missing(path.last()) {
            let texts: Vec<_> = arguments(call)?.into_iter().filter_map(keyword).collect();
            let stray = || Err(Error::sql(format!("{} can't stand here", &path.last()[1..])));
            return literal::typed(path.last(), &texts).unwrap_or_else(stray);
        }
        if let Some(property) = self.window_property(call, scope) {
            return property;
        }
        let callee = self.catalog.function(&path, self.context)?;
        let aggregates = matches!(callee, Callee::Builtin(builtin) if builtins::is_aggregate(builtin))
            || self.is_user_aggregate(call);
        let (list, mut scope) = (
            if aggregates || call.over.is_some() { aggregated(call, &callee)? } else { argument_list(call)? },
            scope.clone(),
        );
        if aggregates {
            scope.aliases = Default::default();
        }
        let (names, exprs) = split_names(list)?;
        let given = Given { names, args: self.exprs(exprs, &scope)? };
        let (written, bound) = match null_treatment(call) {
            Some(ast::NullTreatment::IgnoreNulls) => (given.args.clone(), builtins::gather_present(&given.args)?),
            _ => (given.args.clone(), self.resolve(callee, given)?),
        };
        match call.over {
            _ if aggregates || matches!(bound.kind, ExprKind::Over(_)) => self.qualified(bound, &written, call, &scope),
            Some(_) => {
                Err(Error::sql(format!("{} isn't an aggregate or a window function, and takes no OVER", call.name)))
            }
            None => Ok(bound),
        }
    }

    pub(super) fn is_user_aggregate(&mut self, call: &ast::Function) -> bool {
        match self.catalog.function(&Path::of(&idents(&call.name)), self.context) {
            Ok(Callee::User(_, Function::NativeAggregate(_))) => true,
            Ok(Callee::User(key, Function::Class(function))) => {
                self.loaded(key, function).is_ok_and(|loaded| loaded.aggregates())
            }
            _ => false,
        }
    }

    fn resolve(&mut self, callee: Callee<'a>, given: Given) -> Result<Expr> {
        let (key, function) = match callee {
            Callee::Builtin(builtin) if builtin.name == "CURRENT_DATABASE" => {
                let name = Expr::literal(self.catalog.current_database(), Type::STRING);
                return builtin.call([vec![name], given.in_order(builtin.name, None)?].concat());
            }
            Callee::Builtin(builtin) => return builtin.call(given.in_order(builtin.name, None)?),
            Callee::User(key, function) => (key, function),
        };
        match function {
            Function::Native(function) => call_native(&key.name, function, given.in_order(&key.name, None)?),
            Function::NativeTable(function) => call_native_table(&key.name, function, given.in_order(&key.name, None)?),
            Function::NativeLookup(function, options) => {
                self.call_native_lookup(&key.name, function, options, given.in_order(&key.name, None)?)
            }
            Function::NativeAggregate(function) => {
                let function = function
                    .incremental
                    .as_deref()
                    .filter(|_| self.settings.run.streams && !self.is_for_window)
                    .unwrap_or(function);
                call_native_aggregate(&key.name, function, given.in_order(&key.name, None)?)
            }
            Function::Sql { syntax, context } => {
                let body = self.body(key, syntax, context).map_err(inside("function", &key.name))?;
                let named =
                    |(name, ..): &(Path, _, _)| NamedParameter { name: name.last().to_owned(), optional: false };
                let parameters: Vec<_> = syntax.parameters.iter().map(named).collect();
                call_inlined(&key.name, syntax, body, given.in_order(&key.name, Some(&parameters))?)
            }
            Function::Class(function) => self.call_class(key, function, given),
        }
    }

    /// Checks a new function's body.
    pub(crate) fn check_function(mut self, key: &Key, syntax: &FunctionSyntax) -> Result<()> {
        require_distinct(syntax.parameters.iter().map(|(name, ..)| (name.last(), name.position)), "parameter")?;
        self.body(key, syntax, self.context).map(drop)
    }

    fn body(&mut self, key: &Key, syntax: &FunctionSyntax, context: &'a str) -> Result<Expr> {
        if let Some(body) = self.bodies.get(key) {
            return Ok(body.clone());
        }
        let parameters: Vec<_> =
            syntax.parameters.iter().map(|(name, ty, nullable)| Column::new(name.last(), *ty, *nullable)).collect();
        let scope = Scope::new(vec![key.name.clone()], &parameters);
        let body = self.expand(("function", key), context, |binder| {
            binder.plain_expr(&syntax.body.tree, &scope, "a function's body")
        })?;
        let (from, to) = (body.ty, syntax.result);
        if !(from.is_numeric() && to.is_numeric() || from.is_text() && to.is_text())
            && assignment_cost(from, to).is_none()
        {
            return Err(Error::sql(format!("the function returns {to}, but its body is {from}"))
                .at(position(&syntax.body.tree)));
        }
        Ok(self.bodies.entry(key.clone()).or_insert(body.coerced(to)).clone())
    }
}

/// The arguments of a call that names none.
pub(super) fn arguments(call: &ast::Function) -> Result<Vec<&ast::Expr>> {
    unnamed(argument_list(call)?)
}

/// The arguments of a call that has nothing else in its parentheses or after them.
pub(super) fn argument_list(call: &ast::Function) -> Result<&[ast::FunctionArg]> {
    let is_plain = call.filter.is_none() && call.null_treatment.is_none() && call.within_group.is_empty();
    match (&call.args, &call.parameters) {
        (ast::FunctionArguments::List(list), ast::FunctionArguments::None)
            if is_plain && list.duplicate_treatment.is_none() && list.clauses.is_empty() =>
        {
            Ok(&list.args)
        }

        _ => Err(Error::sql(format!("{} isn't an aggregate function, and takes only plain arguments", call.name))),
    }
}

/// `IGNORE NULLS` or `RESPECT NULLS`, within the parentheses or after them.
fn null_treatment(call: &ast::Function) -> Option<ast::NullTreatment> {
    match &call.args {
        ast::FunctionArguments::List(list)
            if let [ast::FunctionArgumentClause::IgnoreOrRespectNulls(own)] = list.clauses[..] =>
        {
            Some(own)
        }
        _ => call.null_treatment,
    }
}

/// The arguments of an aggregate or a window function.
fn aggregated<'c>(call: &'c ast::Function, callee: &Callee<'_>) -> Result<&'c [ast::FunctionArg]> {
    let ast::FunctionArguments::List(list) = &call.args else { return argument_list(call) };
    let treats_nulls =
        matches!(callee, Callee::Builtin(builtin) if builtin.name == "ARRAY_AGG") && null_treatment(call).is_some();
    if !call.within_group.is_empty()
        || list.clauses.len() + usize::from(call.null_treatment.is_some()) > usize::from(treats_nulls)
    {
        return Err(Error::unsupported(format!(
            "IGNORE NULLS, RESPECT NULLS, WITHIN GROUP or ORDER BY in {}",
            call.name
        )));
    }
    let is_count = matches!(callee, Callee::Builtin(builtin) if builtin.name == "COUNT");
    match &list.args[..] {
        [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Wildcard)]
            if is_count && list.duplicate_treatment.is_none() =>
        {
            Ok(&[])
        }
        [] if is_count => Err(Error::sql("COUNT takes * or a value")),
        args => Ok(args),
    }
}

pub(super) fn unnamed(args: &[ast::FunctionArg]) -> Result<Vec<&ast::Expr>> {
    match split_names(args)? {
        (names, exprs) if names.is_empty() => Ok(exprs),
        _ => Err(Error::sql("arguments can't be named here")),
    }
}

pub(super) fn argument_types(args: &[Expr]) -> Vec<ArgumentType> {
    args.iter()
        .map(|arg| ArgumentType { ty: arg.ty, nullable: arg.nullable, literal: arg.as_literal().cloned() })
        .collect()
}

fn keyword(arg: &ast::Expr) -> Option<&str> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::SingleQuotedString(text), .. }) = arg else {
        return None;
    };
    Some(text)
}

fn call_inlined(name: &str, syntax: &FunctionSyntax, body: Expr, args: Vec<Expr>) -> Result<Expr> {
    let signature = Signature::new(syntax.parameters.iter().map(|(_, ty, _)| *ty), syntax.result);
    let (_, args) = choose(name, &[signature], args)?;
    if let Some((_, (parameter, ..))) =
        args.iter().zip(&syntax.parameters).find(|(arg, (.., nullable))| arg.nullable && !nullable)
    {
        let parameter = parameter.last();
        return Err(Error::sql(format!(
            "the parameter '{parameter}' of {name} is NOT NULL, but its argument may be NULL"
        )));
    }
    let nullable = body.nullable;
    Ok(Expr::new(ExprKind::Inlined { name: name.into(), body }, args, syntax.result, nullable))
}

pub(crate) fn call_native(name: &str, function: &NativeFunction, args: Vec<Expr>) -> Result<Expr> {
    let signatures = function.signatures(&argument_types(&args)).map_err(|error| error.context(name))?;
    if let Some(ty) = signatures.iter().flat_map(declared_types).find(|ty| !ty.is_valid()) {
        return Err(Error::sql(format!("{name} declares the type {ty}, which is out of range")));
    }
    let (overload, args) = choose(name, &signatures, args)?;
    let chosen = &signatures[overload];
    let receives_null: Arc<[bool]> =
        parameters(chosen).take(args.len()).map(|parameter| parameter.receives_null).collect();
    let nullable = chosen.nullable || args.iter().zip(&*receives_null).any(|(arg, receives)| arg.nullable && !receives);
    let arguments = args.iter().map(|arg| arg.ty).collect();
    let signature = Arc::new(BoundSignature { overload, arguments, result: chosen.result, nullable: chosen.nullable });
    let invocation = Invocation { name: name.into(), function: function.clone(), signature };
    Ok(Expr::new(ExprKind::Native { invocation, receives_null }, args, chosen.result, nullable))
}

fn parameters(signature: &Signature) -> impl Iterator<Item = &Parameter> {
    signature.parameters.iter().chain(signature.varargs.iter().cycle())
}

fn declared_types(signature: &Signature) -> impl Iterator<Item = Type> {
    let all = signature.parameters.iter().chain(&signature.varargs);
    all.filter_map(|parameter| if let Accepts::Type(ty) = parameter.accepts { Some(ty) } else { None })
        .chain([signature.result])
}

/// The overload that the arguments widen to least, and the widened arguments.
pub(super) fn choose(name: &str, signatures: &[Signature], args: Vec<Expr>) -> Result<(usize, Vec<Expr>)> {
    let conversions = |signature: &Signature| -> Option<Vec<_>> {
        let fixed = signature.parameters.len();
        (args.len() == fixed || args.len() > fixed && signature.varargs.is_some()).then_some(())?;
        args.iter().zip(parameters(signature)).map(|(arg, parameter)| conversion(arg.ty, parameter.accepts)).collect()
    };
    let candidates =
        signatures.iter().enumerate().filter_map(|(index, signature)| Some((index, conversions(signature)?)));
    let cost = |(index, conversions): &(usize, Vec<(Type, u32)>)| {
        (conversions.iter().map(|(_, cost)| cost).sum::<u32>(), signatures[*index].varargs.is_some())
    };
    let Some((index, conversions)) = candidates.min_by_key(cost) else {
        let given: Vec<_> = args.iter().map(|arg| arg.ty.to_string()).collect();
        let known: String = signatures.iter().map(|signature| format!("\n  {name}{signature}")).collect();
        return Err(Error::sql(format!("{name} can't take ({}). It takes:{known}", given.join(", "))));
    };
    Ok((index, args.into_iter().zip(conversions).map(|(arg, (ty, _))| arg.coerced(ty)).collect()))
}

/// The type that an argument is passed as, and what that costs.
fn conversion(from: Type, accepts: Accepts) -> Option<(Type, u32)> {
    let to = match accepts {
        Accepts::Type(ty) => ty,
        Accepts::AnyDecimal if from == Type::Null => Type::Decimal(38, 18),
        Accepts::AnyDecimal => from.digits().map(|(precision, scale)| Type::Decimal(precision, scale))?,
        Accepts::Any => return Some((from, 32)),
    };
    Some((to, assignment_cost(from, to)?))
}
