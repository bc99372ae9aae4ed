//! A function's signatures, from its methods and its `@FunctionHint`s.

use std::fmt;

use sqlc_frontend::external::NamedParameter;
use sqlc_runtime::{Error, Result};

use super::class::{Hint, Method, find};
use super::data_type::DataType;
use super::descriptor::{OBJECT, is_primitive};
use super::generics::Resolved;
use super::hierarchy::{Hierarchy, Member};
use super::infer::Types;
use super::{Kind, dispatch, output};

/// Each signature is compared with every other, and a class's hints apply to each of its methods.
const MAX_OVERLOADS: usize = 1024;

/// The signatures of a function, in the order in which Flink tries them, and its methods.
pub(crate) struct Overloads {
    pub(super) kind: Kind,
    pub(super) signatures: Vec<Signature>,
    /// Those named `eval` or `accumulate`.
    pub(super) methods: Vec<Method>,
    pub(super) retracts: Vec<Method>,
    pub(super) merge: Option<Method>,
    /// `emitValue` or `emitUpdateWithRetract`.
    pub(super) emit: Option<Method>,
    /// See [`Hierarchy::output`].
    pub(super) output: Resolved,
}

pub(super) struct Signature {
    pub inputs: Inputs,
    pub result: DataType,
    /// The position of the method that it came from.
    pub method: usize,
}

#[derive(Clone)]
pub(super) struct Inputs {
    pub list: Vec<Input>,
    /// Whether the last one stands for any number of arguments.
    pub varargs: bool,
}

#[derive(Clone)]
pub(super) struct Input {
    /// None for `InputGroup.ANY`.
    pub ty: Option<DataType>,
    name: Option<String>,
    optional: bool,
}

/// One `@FunctionHint`.
struct Template {
    inputs: Option<Inputs>,
    result: Option<DataType>,
}

impl Overloads {
    /// Without `types` it finds only the methods.
    pub(super) fn extract(
        hierarchy: &Hierarchy,
        kind: Kind,
        types: Option<&Types<'_>>,
        prefers_changes: bool,
    ) -> Result<Self> {
        let members = match kind {
            Kind::Aggregate | Kind::TableAggregate => hierarchy.members_after_accumulator("accumulate"),
            Kind::AsyncScalar | Kind::AsyncTable => hierarchy.members_after_future(),
            Kind::Scalar | Kind::Table => hierarchy.members("eval"),
        };
        let shared = types.map(|types| templates(hierarchy.hints(), types)).transpose()?.unwrap_or_default();
        let methods = |name| hierarchy.members_after_accumulator(name).into_iter().map(|member| member.method);
        let mut emitting = ["emitValue", "emitUpdateWithRetract"];
        emitting.rotate_left(prefers_changes.into());
        within_limit(members.len())?;
        let mut overloads = Self {
            kind,
            signatures: Vec::new(),
            methods: Vec::new(),
            retracts: methods("retract").take(MAX_OVERLOADS).collect(),
            merge: methods("merge").find(|method| method.classes().eq(["Ljava/lang/Iterable;"])),
            emit: emitting.into_iter().flat_map(methods).find(|method| method.parameters.len() == 1),
            output: hierarchy.output(),
        };
        for member in members {
            if let Some(types) = types {
                overloads.add(&member, &shared, hierarchy, types).map_err(|error| error.context(&member.method))?;
            }
            overloads.methods.push(member.method);
        }
        Ok(overloads)
    }

    /// Whether it is a table aggregate that gives only what each row changes.
    pub(super) fn gives_changes(&self) -> bool {
        self.kind == Kind::TableAggregate && self.emit.as_ref().is_some_and(|method| method.name != "emitValue")
    }

    fn add(&mut self, member: &Member, shared: &[Template], hierarchy: &Hierarchy, types: &Types<'_>) -> Result<()> {
        let own = templates(&member.method.hints, types)?;
        for (inputs, result) in mappings(
            member,
            &shared.iter().chain(&own).collect::<Vec<_>>(),
            output::declared(self.kind, member, hierarchy, types),
            types,
        )? {
            let signature = Signature { inputs, result, method: self.methods.len() };
            verify(&signature, &member.method, self.kind)?;
            match self.signatures.iter().find(|known| known.inputs == signature.inputs) {
                Some(known) if known.result != signature.result => {
                    return Err(Error::sql(format!(
                        "the signatures {known} and {signature} differ only in their results"
                    )));
                }
                Some(_) => {}
                None => self.signatures.push(signature),
            }
            within_limit(self.signatures.len())?;
        }
        Ok(())
    }

    /// Flink lets a call name or omit arguments only if there is one signature, of a fixed length.
    pub(crate) fn named_parameters(&self) -> Option<Vec<NamedParameter>> {
        let [Signature { inputs: Inputs { list, varargs: false }, .. }] = &self.signatures[..] else { return None };
        list.iter().map(|input| Some(NamedParameter { name: input.name.clone()?, optional: input.optional })).collect()
    }
}

/// The signatures of a lookup function, in words. Its `eval` is Flink's, so only the hints on its class can give types.
pub(super) fn of_lookup(hierarchy: &Hierarchy, types: &Types<'_>) -> Result<Vec<String>> {
    let templates = templates(hierarchy.hints(), types)?;
    let shared = templates.iter().find(|own| own.inputs.is_none()).and_then(|own| own.result.as_ref());
    let spelled = |inputs: &dyn fmt::Display, result: Option<&DataType>| match result.or(shared) {
        Some(result) => format!("{inputs} -> {result}"),
        None => format!("{inputs} -> its table's row"),
    };
    let hinted = templates.iter().filter_map(|own| Some(spelled(own.inputs.as_ref()?, own.result.as_ref())));
    let hinted: Vec<_> = hinted.collect();
    Ok(if hinted.is_empty() { vec![spelled(&"(its table's keys)", None)] } else { hinted })
}

fn within_limit(count: usize) -> Result<()> {
    if count > MAX_OVERLOADS { Err(Error::sql(format!("it has more than {MAX_OVERLOADS} overloads"))) } else { Ok(()) }
}

/// What a method takes and gives. Its declaration supplies whatever the hints leave out.
fn mappings(
    member: &Member,
    templates: &[&Template],
    declared_result: Result<DataType>,
    types: &Types<'_>,
) -> Result<Vec<(Inputs, DataType)>> {
    let (mut whole, mut only_inputs, mut only_result) = (Vec::new(), Vec::new(), None);
    for template in templates {
        match (&template.inputs, &template.result) {
            (Some(inputs), Some(result)) => whole.push((inputs, result)),
            (Some(inputs), None) => only_inputs.push(inputs.clone()),
            (None, Some(result)) => _ = only_result.get_or_insert(result),
            (None, None) => {}
        }
    }
    if only_result
        .is_some_and(|result| templates.iter().flat_map(|template| &template.result).any(|other| other != result))
    {
        return Err(Error::sql("a @FunctionHint gives the output for all inputs, but another gives a different one"));
    }
    let mut mappings = Vec::new();
    for (inputs, result) in &whole {
        mappings.extend(only_inputs.iter().chain([*inputs]).map(|inputs| (inputs.clone(), (*result).clone())));
        within_limit(mappings.len())?;
    }
    let result = match only_result {
        Some(result) => result.clone(),
        None if !whole.is_empty() => return Ok(mappings),
        None => declared_result.map_err(|error| error.context("its result"))?,
    };
    if only_inputs.is_empty() {
        only_inputs.push(declared_inputs(member, types)?);
    }
    mappings.extend(only_inputs.into_iter().map(|inputs| (inputs, result.clone())));
    Ok(mappings)
}

fn declared_inputs(member: &Member, types: &Types<'_>) -> Result<Inputs> {
    let (parameters, varargs) = (&member.method.parameters, member.method.varargs().is_some());
    let input = |index: usize| {
        let (parameter, class) = (&parameters[index], &member.parameters[index]);
        let (argument, direct) = (find(&parameter.hints, "ArgumentHint"), find(&parameter.hints, "DataTypeHint"));
        let hint = direct.or(argument.and_then(|argument| argument.hint("type")));
        let ty = match hint {
            _ if argument.is_some() && direct.is_some() => {
                return Err(Error::sql("it has both an @ArgumentHint and a @DataTypeHint"));
            }
            Some(hint) if takes_any(hint) => None,
            _ if varargs && index + 1 == parameters.len() => Some(types.declared_varargs(class, hint)?),
            _ => Some(types.declared(class, hint)?),
        };
        let name =
            argument.and_then(|argument| argument.text("name")).map(str::to_owned).or_else(|| parameter.name.clone());
        Ok(Input { ty, name, optional: argument.is_some_and(|argument| argument.flag("isOptional")) })
    };
    let list = (0..parameters.len())
        .map(|index| input(index).map_err(|error| error.context(format!("parameter {}", index + 1))));
    Ok(Inputs { list: list.collect::<Result<_>>()?, varargs })
}

fn takes_any(hint: &Hint) -> bool {
    hint.text("inputGroup") == Some("ANY")
}

fn templates<'a>(hints: impl IntoIterator<Item = &'a Hint>, types: &Types<'_>) -> Result<Vec<Template>> {
    let unpacked = hints.into_iter().flat_map(|hint| match &*hint.kind {
        "FunctionHint" => vec![hint],
        "FunctionHints" => hint.hints("value").unwrap_or_default(),
        _ => Vec::new(),
    });
    let template = |hint: &Hint| {
        let output = |output| types.hinted(output)?.ok_or_else(|| Error::sql("its output has no type"));
        Ok(Template { inputs: hinted_inputs(hint, types)?, result: hint.hint("output").map(output).transpose()? })
    };
    let templates: Vec<_> =
        unpacked.map(template).collect::<Result<_>>().map_err(|error| error.context("a @FunctionHint"))?;
    within_limit(templates.len()).map(|()| templates)
}

fn hinted_inputs(hint: &Hint, types: &Types<'_>) -> Result<Option<Inputs>> {
    let input =
        |ty: Option<&Hint>, name: Option<&str>, optional| match ty.map(|ty| types.hinted(ty)).transpose()?.flatten() {
            None if !ty.is_some_and(takes_any) => {
                Err(Error::sql("one of its arguments has neither a type nor an input group"))
            }
            ty => Ok(Input { ty, name: name.map(str::to_owned), optional }),
        };
    // An empty `input` means no arguments: the default is one blank hint.
    let types = hint.hints("input").filter(|types| !matches!(types[..], [only] if only.is_blank()));
    let list: Result<_> = match (types, hint.hints("argument").filter(|arguments| !arguments.is_empty())) {
        (Some(_), Some(_)) => Err(Error::sql("it has both input and argument")),
        (None, Some(arguments)) => {
            arguments.iter().map(|a| input(a.hint("type"), a.text("name"), a.flag("isOptional"))).collect()
        }
        (Some(types), None) => {
            let names = Some(hint.texts("argumentNames")).filter(|names| *names != [""]).unwrap_or_default();
            if !names.is_empty() && names.len() != types.len() {
                return Err(Error::sql(format!("it has {} inputs, but {} argumentNames", types.len(), names.len())));
            }
            types.into_iter().enumerate().map(|(index, ty)| input(Some(ty), names.get(index).copied(), false)).collect()
        }
        (None, None) => return Ok(None),
    };
    let list: Vec<_> = list?;
    Ok(Some(Inputs { varargs: hint.flag("isVarArgs") && !list.is_empty(), list }))
}

/// Refuses a signature that the method can't serve.
fn verify(signature: &Signature, method: &Method, kind: Kind) -> Result<()> {
    let list = &signature.inputs.list;
    for (index, input) in list.iter().enumerate().take(usize::from(u8::MAX)) {
        let refuses_null = matches!(&input.ty, Some(DataType::Known(known)) if !known.nullable);
        if input.optional && (refuses_null || method.classes().nth(index).is_some_and(is_primitive)) {
            return Err(Error::sql(format!("parameter {} is optional, but can't be null", index + 1)));
        } else if let Some(name) =
            input.name.as_ref().filter(|_| list[..index].iter().any(|other| other.name == input.name))
        {
            return Err(Error::sql(format!("two parameters are named '{name}'")));
        }
    }
    let classes: Vec<_> = list.iter().map(|input| input.ty.as_ref().map_or(Some(OBJECT), DataType::class)).collect();
    let takes = dispatch::can_take(method, &classes) && (!signature.inputs.varargs || method.varargs().is_some());
    if takes && signature.result.class().is_none_or(|class| kind != Kind::Scalar || dispatch::can_give(method, class)) {
        return Ok(());
    }
    Err(Error::sql(format!("its Java types don't fit the signature {signature}, which its hints give it")))
}

impl Inputs {
    pub fn of(types: impl Iterator<Item = DataType>) -> Self {
        Self { list: types.map(|ty| Input { ty: Some(ty), name: None, optional: false }).collect(), varargs: false }
    }
}

/// Names don't tell signatures apart.
impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        self.varargs == other.varargs
            && self.list.iter().map(|input| &input.ty).eq(other.list.iter().map(|input| &input.ty))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.inputs, self.result)
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs = self.list.iter().map(|Input { ty, name, optional }| {
            let ty = ty.as_ref().map_or_else(|| "*".to_owned(), DataType::to_string);
            let text = name.as_ref().map_or_else(|| ty.clone(), |name| format!("{name} {ty}"));
            if *optional { format!("[{text}]") } else { text }
        });
        let more = if self.varargs { "..." } else { "" };
        write!(f, "({}{more})", inputs.collect::<Vec<_>>().join(", "))
    }
}
