//! The calls that Flink makes of a function's methods.

use sqlc_ir::{Operand, Val};
use sqlc_runtime::InvalidResults;

use super::accumulator::Accumulator;
use super::rows::Rows;
use crate::class::code::Dispatch;
use crate::class::{ClassRef, descriptor};
use crate::crossing::{Crossing, adapt};
use crate::jdk::{COLLECTOR, SINGLETON, holding};
use crate::translate::{Datum, Step, Translator};

pub(crate) const CREATE_ACCUMULATOR: &str = "createAccumulator()Ljava/lang/Object;";
const GET_VALUE: &str = "getValue(Ljava/lang/Object;)Ljava/lang/Object;";

/// A call of a method on SQL values, which follow any that Flink passes itself.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Invocation {
    /// The method's name and descriptor.
    pub signature: String,
    pub arguments: Vec<Crossing>,
    /// Whether the last parameter is an array that collects the remaining arguments.
    pub varargs: bool,
}

/// What one routine does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Site {
    /// A scalar function's `eval`.
    Value(Invocation, Crossing, InvalidResults),
    /// A table function's.
    Rows(Invocation, Rows),
    /// Something to the accumulator whose address is the first argument.
    Accumulator(Accumulator, Use),
}

/// What is done to an accumulator. The strings are methods' signatures.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Use {
    Create,
    /// `accumulate` or `retract`, and then perhaps `emitUpdateWithRetract`.
    Change(Invocation, Option<(String, Rows)>),
    /// The second argument is the address of the other.
    Merge(String),
    GetValue(Crossing, InvalidResults),
    EmitValue(String, Rows),
}

impl Site {
    /// How many addresses come first, and the arguments after them.
    pub fn parameters(&self) -> (usize, &[Crossing]) {
        match self {
            Self::Value(invocation, ..) | Self::Rows(invocation, _) => (0, &invocation.arguments),
            Self::Accumulator(_, Use::Change(invocation, _)) => (1, &invocation.arguments),
            Self::Accumulator(_, Use::Merge(_)) => (2, &[]),
            Self::Accumulator(..) => (1, &[]),
        }
    }

    /// Whether it works on an accumulator that no kernel can reach.
    pub fn has_all_state_in_slots(&self) -> bool {
        matches!(self, Self::Accumulator(accumulator, _) if accumulator.is_portable())
    }

    /// What it collects, if it gives rows.
    pub fn rows(&self) -> Option<&Rows> {
        match self {
            Self::Rows(_, rows) | Self::Accumulator(_, Use::Change(_, Some((_, rows))) | Use::EmitValue(_, rows)) => {
                Some(rows)
            }
            _ => None,
        }
    }

    pub fn translate(&self, t: &mut Translator<'_>, class: &ClassRef, operands: &[Operand]) -> Step<()> {
        let result = match self {
            Self::Value(invocation, result, invalid_results) => {
                let value = |t: &mut Translator<'_>| {
                    let returned = invocation.call(t, class, None, operands)?;
                    let value = adapt(t, &returned, descriptor::result(&invocation.signature), &result.class)?;
                    result.to_nullable_sql(t, &value, *invalid_results)
                };
                if t.has_ascii_version() {
                    let is_ascii = invocation.has_only_ascii(t, operands);
                    t.when(is_ascii, |t| {
                        t.has_ascii_arguments = true;
                        let result = value(t);
                        t.has_ascii_arguments = false;
                        t.ir.emit(&[result?]);
                        t.ir.finish_row();
                        Ok(())
                    })?;
                }
                Some(value(t)?)
            }
            Self::Rows(invocation, _) => invocation.call(t, class, None, operands).map(|_| None)?,
            Self::Accumulator(accumulator, action) => action.translate(t, class, accumulator, operands)?,
        };
        if self.rows().is_none() {
            let result = result.unwrap_or_else(|| t.ir.null(sqlc_ir::Repr::Bool));
            t.ir.emit(&[result]);
        }
        Ok(())
    }
}

impl Use {
    fn translate(
        &self,
        t: &mut Translator<'_>,
        class: &ClassRef,
        accumulator: &Accumulator,
        operands: &[Operand],
    ) -> Step<Option<Operand>> {
        let (slot, mut result) = (operands[0].value, None);
        if *self == Self::Create {
            return call(t, class, CREATE_ACCUMULATOR, &[])
                .and_then(|created| accumulator.put(t, slot, &created))
                .map(|()| None);
        }
        let taken = accumulator.take(t, slot)?;
        let (own, emit) = (taken.object.clone(), |t: &mut Translator<'_>, signature: &str| {
            let collector = t.class(COLLECTOR).and_then(|class| t.new_object(&class))?;
            call(t, class, signature, &[taken.object.clone(), collector]).map(drop)
        });
        match self {
            Self::Create => {}
            Self::Change(invocation, then) => {
                invocation.call(t, class, Some(own), &operands[1..])?;
                then.iter().try_for_each(|(signature, _)| emit(t, signature))?;
            }
            Self::Merge(signature) => {
                let others =
                    accumulator.take(t, operands[1].value).and_then(|other| holding(t, SINGLETON, &other.object))?;
                call(t, class, signature, &[own, others])?;
            }
            Self::GetValue(crossing, invalid_results) => {
                let value = call(t, class, GET_VALUE, &[own])
                    .and_then(|value| adapt(t, &value, "Ljava/lang/Object;", &crossing.class))?;
                result = Some(crossing.to_nullable_sql(t, &value, *invalid_results)?);
            }
            Self::EmitValue(signature, _) => emit(t, signature)?,
        }
        accumulator.put_back(t, slot, &taken).map(|()| result)
    }
}

impl Invocation {
    /// Whether the strings that aren't constant are all ASCII.
    fn has_only_ascii(&self, t: &mut Translator<'_>, operands: &[Operand]) -> Val {
        let strings = self.arguments.iter().zip(operands).filter(|(crossing, _)| crossing.is_string());
        let varying: Vec<_> = strings.map(|(_, own)| own.value).filter(|&own| t.ir.as_bytes(own).is_none()).collect();
        let tests: Vec<_> = varying.into_iter().map(|string| t.ir.is_ascii(string)).collect();
        t.ir.all(tests)
    }
    fn call(&self, t: &mut Translator<'_>, class: &ClassRef, accumulator: Option<Datum>, operands: &[Operand]) -> Step {
        let (mut args, mut types) =
            (Vec::from_iter(accumulator), descriptor::parameters(&self.signature).collect::<Vec<_>>());
        let collecting = types.pop_if(|_| self.varargs);
        let (fixed, types) = (
            types.len(),
            types.iter().copied().skip(args.len()).chain(collecting.map(|array| &array[1..]).into_iter().cycle()),
        );
        for (position, ((crossing, &operand), ty)) in self.arguments.iter().zip(operands).zip(types).enumerate() {
            args.push(
                crossing.to_java(t, operand, Some(position)).and_then(|value| adapt(t, &value, &crossing.class, ty))?,
            );
        }
        if let Some(array) = collecting {
            let rest = args.split_off(fixed);
            args.push(t.array_of(array, &rest)?);
        }
        call(t, class, &self.signature, &args)
    }
}

/// Calls a method of the function, and casts each object to its parameter's class.
pub(crate) fn call(t: &mut Translator<'_>, class: &ClassRef, signature: &str, args: &[Datum]) -> Step {
    let is_static = class.find_method(signature).is_some_and(|target| target.method.is_static);
    let mut all = Vec::from_iter((!is_static).then(|| t.function_object(class)));
    for (arg, ty) in args.iter().zip(descriptor::parameters(signature)) {
        all.push(if descriptor::repr(ty).is_some() { arg.clone() } else { t.cast(arg, descriptor::class_name(ty))? });
    }
    t.invoke(if is_static { Dispatch::Static } else { Dispatch::Virtual }, &class.name, signature, &all)
}
