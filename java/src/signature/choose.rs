//! The signature that a call's arguments select.

use sqlc_frontend::external::declined;
use sqlc_frontend::typing::assignment_cost;
use sqlc_runtime::function::ArgumentType;
use sqlc_runtime::{Error, InvalidResults, Result, Type};

use super::class::Method;
use super::data_type::DataType;
use super::descriptor::{OBJECT, boxed, is_primitive, java_name};
use super::dispatch;
use super::extract::{Inputs, Overloads, Signature};
use super::{Gives, Kind};
use crate::crossing::Crossing;
use crate::program::site::Invocation;

/// What a call's arguments have selected.
#[derive(Clone)]
pub(crate) struct Chosen {
    /// Of `eval` or `accumulate`.
    pub invocation: Invocation,
    pub gives: Gives,
    pub aggregate: Option<AggregateMethods>,
}

/// The other methods of an aggregate. The strings are signatures.
#[derive(Clone)]
pub(crate) struct AggregateMethods {
    pub retract: Option<Invocation>,
    pub merge: Option<String>,
    /// What gives a table aggregate's rows.
    pub emit: String,
}

/// How well arguments suit a signature, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    AfterCast,
    /// It would do if an argument couldn't be NULL.
    ButForNull,
    Not,
}

impl Overloads {
    /// Flink takes the first signature that needs no cast, or else the first that casts allow, however far they go.
    pub(crate) fn choose(
        &self,
        name: &str,
        arguments: &[ArgumentType],
        invalid_results: InvalidResults,
    ) -> Result<Chosen> {
        let fits = self.signatures.iter().map(|signature| (signature.inputs.fit(arguments), signature));
        match fits.min_by_key(|(fit, _)| *fit) {
            Some((Fit::Exact | Fit::AfterCast, signature)) => {
                self.chosen(signature, arguments, invalid_results).map_err(|error| error.context(name))
            }
            nearest => {
                let given: Vec<_> =
                    arguments.iter().map(|given| DataType::new(given.ty, given.nullable).to_string()).collect();
                let known: String = self.signatures.iter().map(|signature| format!("\n  {name}{signature}")).collect();
                let advice = match nearest {
                    Some((Fit::ButForNull, _)) => {
                        "\nA primitive or NOT NULL parameter needs an argument that can't be NULL, such as COALESCE(x, 0)."
                    }
                    _ => "",
                };
                Err(Error::sql(format!("{name} can't take ({}). It takes:{known}{advice}", given.join(", "))))
            }
        }
    }

    /// For the types that a function's own inference has given. None if the translator can't take its values in those
    /// classes, or no method fits.
    pub(crate) fn inferred(
        &self,
        (arguments, result): (&[Crossing], &Crossing),
        given: &[ArgumentType],
        invalid_results: InvalidResults,
    ) -> Option<Chosen> {
        let has_class = |ty: Type| ty.fields().is_some_and(|fields| fields.class().is_some());
        if arguments.iter().chain([result]).any(|own| own.ty.holds(has_class)) {
            return None;
        }
        let classes: Vec<_> = arguments.iter().map(|argument| boxed(&argument.class)).collect();
        let method = self.methods.element_offset(dispatch::select(&self.methods, &classes)?)?;
        let inputs = Inputs::of(arguments.iter().cloned().map(DataType::Known));
        self.chosen(&Signature { inputs, result: DataType::Known(result.clone()), method }, given, invalid_results).ok()
    }

    /// Each signature, with a call on just its types. `STRING` stands for any type.
    pub(crate) fn typical_calls(&self) -> impl Iterator<Item = (String, Result<Chosen>)> {
        self.signatures.iter().map(|signature| {
            let any = DataType::new(Type::STRING, true);
            let given = signature.inputs.list.iter().map(|input| {
                let Crossing { ty, nullable, .. } = crossing(input.ty.as_ref().unwrap_or(&any))?;
                Ok(ArgumentType { ty, nullable, literal: None })
            });
            let given = given.collect::<Result<Vec<_>>>();
            (signature.to_string(), given.and_then(|given| self.chosen(signature, &given, InvalidResults::Refuse)))
        })
    }

    fn chosen(&self, signature: &Signature, given: &[ArgumentType], invalid_results: InvalidResults) -> Result<Chosen> {
        let mut declared = signature.inputs.list.iter().flat_map(|input| &input.ty).chain([&signature.result]);
        if let Some(raw) = declared.find(|own| matches!(own, DataType::Known(own) if own.ty.holds(Type::is_raw))) {
            return Err(only_for_jvm(raw));
        }
        let (mut arguments, mut classes) = (Vec::new(), Vec::new());
        for (given, declared) in given.iter().zip(signature.inputs.types()) {
            // An untyped NULL is null in any class.
            let own = DataType::new(if given.ty == Type::Null { Type::STRING } else { given.ty }, given.nullable);
            let crossing = crossing(declared.unwrap_or(&own))?;
            if let Some(part) = nullable_primitive(&crossing) {
                let (ty, class) = (part.ty, java_name(&part.class));
                return Err(Error::sql(format!(
                    "a parameter of class {class} can't be hinted as {ty}, only as {ty} NOT NULL"
                )));
            }
            // Flink's generated code boxes every argument.
            classes.push(
                if declared.is_none() && given.ty == Type::Null { OBJECT } else { boxed(&crossing.class) }.to_owned(),
            );
            arguments.push(Crossing { nullable: given.nullable, ..crossing });
        }
        let (gives, classes) =
            (self.gives(&signature.result, invalid_results)?, classes.iter().map(String::as_str).collect::<Vec<_>>());
        // Where Flink's code wouldn't compile, or would fail to cast the result, the signature's own method is meant.
        let can_give = |method: &&Method| {
            self.kind != Kind::Scalar || signature.result.class().is_some_and(|class| dispatch::can_give(method, class))
        };
        let method =
            dispatch::select(&self.methods, &classes).filter(can_give).unwrap_or(&self.methods[signature.method]);
        let invocation = |method: &Method| Invocation {
            signature: method.signature(),
            arguments: arguments.clone(),
            varargs: dispatch::collects(method, &classes),
        };
        let aggregate = self.kind.aggregates().then(|| AggregateMethods {
            retract: dispatch::select(&self.retracts, &classes).map(invocation),
            merge: self.merge.as_ref().map(Method::signature),
            emit: self.emit.as_ref().map(Method::signature).unwrap_or_default(),
        });
        Ok(Chosen { invocation: invocation(method), gives, aggregate })
    }
}

pub(super) fn crossing(data_type: &DataType) -> Result<Crossing> {
    match data_type {
        DataType::Known(known) => Ok(known.clone()),
        DataType::Lacking(_) => Err(only_for_jvm(data_type)),
    }
}

fn only_for_jvm(data_type: &DataType) -> Error {
    declined(format!("it has types that only a JVM can hold (here {data_type})"))
}

fn nullable_primitive(crossing: &Crossing) -> Option<&Crossing> {
    let own = Some(crossing).filter(|own| own.nullable && is_primitive(&own.class));
    own.or_else(|| crossing.parts.iter().find_map(nullable_primitive))
}

impl Inputs {
    /// The type of each argument, without end if there are varargs.
    fn types(&self) -> impl Iterator<Item = Option<&DataType>> {
        let repeated = self.list.last().filter(|_| self.varargs).into_iter().cycle();
        self.list.iter().chain(repeated).map(|input| input.ty.as_ref())
    }

    fn fit(&self, arguments: &[ArgumentType]) -> Fit {
        if arguments.len() != self.list.len() && !(self.varargs && arguments.len() + 1 >= self.list.len()) {
            return Fit::Not;
        }
        arguments.iter().zip(self.types()).map(|(given, declared)| fit(given, declared)).max().unwrap_or(Fit::Exact)
    }
}

fn fit(given: &ArgumentType, declared: Option<&DataType>) -> Fit {
    match declared {
        None => Fit::Exact,
        Some(DataType::Lacking(_)) if given.ty == Type::Null => Fit::AfterCast,
        Some(DataType::Lacking(_)) => Fit::Not,
        Some(DataType::Known(known)) => fit_of((given.ty, given.nullable), (known.ty, known.nullable)),
    }
}

/// Each type comes with whether it may be NULL.
fn fit_of((from, may_be_null): (Type, bool), (to, takes_null): (Type, bool)) -> Fit {
    let class = |ty: Type| ty.fields()?.class();
    let own = match (from.paired_with(to), to) {
        _ if class(from).zip(class(to)).is_some_and(|(from, to)| from != to) => Fit::Not,
        (Some(pairs), _) => {
            pairs.map(|(from, to)| fit_of((from.ty, from.nullable), (to.ty, to.nullable))).max().unwrap_or(Fit::Exact)
        }
        _ if assignment_cost(from, to).is_none() => Fit::Not,
        (_, Type::Varchar(most) | Type::Varbinary(most)) if from.length().is_some_and(|length| length <= most) => {
            Fit::Exact
        }
        _ if from == to => Fit::Exact,
        _ => Fit::AfterCast,
    };
    own.max(if may_be_null && !takes_null { Fit::ButForNull } else { Fit::Exact })
}
