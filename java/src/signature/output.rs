//! What a function gives: a value, or rows.

use std::sync::Arc;

use sqlc_runtime::{InvalidResults, Result};

use super::Kind;
use super::choose::crossing;
use super::class::find;
use super::data_type::DataType;
use super::descriptor::OBJECT;
use super::extract::Overloads;
use super::generics::Resolved;
use super::hierarchy::{Hierarchy, Member};
use super::infer::Types;
use crate::class::code;
use crate::class::descriptor::class_name;
use crate::crossing::{Attribute, Crossing, Structure};
use crate::jdk::{ROW, TUPLE};
use crate::program::rows::Rows;

/// The type of the `Row`s of a table function that has no hint.
const UNHINTED_ROW: &str = "org.apache.flink.types.Row";

#[derive(Clone)]
pub(crate) enum Gives {
    Value(Crossing),
    Rows(Rows),
}

/// A method's result where no `@FunctionHint` gives one. For all but a scalar function that is the class's type
/// argument, which a hint on the class can describe too.
pub(super) fn declared(kind: Kind, member: &Member, hierarchy: &Hierarchy, types: &Types<'_>) -> Result<DataType> {
    let own = find(&member.method.hints, "DataTypeHint");
    if matches!(kind, Kind::Scalar | Kind::AsyncScalar) {
        return types.declared(&member.result, own);
    }
    let (hint, output) =
        (own.or(hierarchy.hints().filter(|hint| hint.kind == "DataTypeHint").last()), hierarchy.output());
    match (hint.and_then(|hint| hint.text("value")), output.class.as_deref().map(class_name)) {
        (None, Some(ROW)) if kind != Kind::Aggregate => Ok(DataType::Lacking(UNHINTED_ROW.into())),
        _ => types.declared(&output, hint),
    }
}

/// The type that Flink gives a class of the JDK's by itself, if it gives it one.
pub(crate) fn crossing_of_class(name: &str) -> Option<Crossing> {
    let descriptor = if name.starts_with('[') { name.to_owned() } else { format!("L{name};") };
    Types::default().declared(&Resolved::plain(&descriptor), None).and_then(|ty| crossing(&ty)).ok()
}

impl Overloads {
    pub(super) fn gives(&self, result: &DataType, invalid_results: InvalidResults) -> Result<Gives> {
        let element = match (self.kind, result) {
            (Kind::Scalar, _) => return crossing(result).map(Gives::Value),
            (_, DataType::Lacking(text)) if text == UNHINTED_ROW => None,
            _ => Some(self.in_tuples(crossing(&result.clone().closest_to(self.output.class.as_deref()))?)?),
        };
        Ok(match element {
            Some(value) if self.kind == Kind::Aggregate => Gives::Value(value),
            element => Gives::Rows(Rows { element, has_sign: self.gives_changes(), invalid_results }),
        })
    }

    /// A `ROW` in a hint may name the fields of the tuples that a function gives.
    fn in_tuples(&self, row: Crossing) -> Result<Crossing> {
        let class = format!("{TUPLE}{}", row.parts.len());
        if class_name(&row.class) != ROW || self.output.class.as_deref().map(class_name) != Some(&class) {
            return Ok(row);
        }
        let part = |(index, part): (usize, &Crossing)| {
            let declared = self.output.arguments.get(index).and_then(|argument| argument.class.as_deref());
            crossing(&DataType::Known(part.clone()).closest_to(declared))
        };
        let attribute = |index| Attribute {
            field: code::Member { class: class.clone(), name: format!("f{index}"), descriptor: OBJECT.into() },
            getter: None,
            setter: None,
        };
        let attributes = (0..row.parts.len()).map(attribute).collect();
        Ok(Crossing {
            class: format!("L{class};"),
            parts: row.parts.iter().enumerate().map(part).collect::<Result<_>>()?,
            structure: Some(Arc::new(Structure { class, constructor: "<init>()V".into(), attributes })),
            ..row
        })
    }
}
