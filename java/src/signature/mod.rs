//! What Flink learns about a function by reflection, read from its class files.
//!
//! The [`hierarchy`] of a class gives its kind and its methods. Those and their hints give its signatures
//! ([`extract`]), of which a call's arguments [`choose`] one. The Java classes of that signature then select a method
//! ([`dispatch`]), which need not be the one that the signature came from. Each Java type gets its SQL type in
//! [`infer`].
//!
//! A Java type is its descriptor throughout, such as `I` or `Ljava/lang/String;`.

mod choose;
mod class;
mod data_type;
mod descriptor;
mod dispatch;
mod extract;
mod generics;
mod hierarchy;
mod infer;
mod output;
mod structure;

pub(crate) use choose::Chosen;
pub(crate) use data_type::row_of;
pub(crate) use output::{Gives, crossing_of_class};

use cafebabe::MethodAccessFlags;
pub(crate) use extract::Overloads;
use hierarchy::Hierarchy;
use sqlc_runtime::{Error, Result};

use crate::archive::ClassPath;

/// Which of Flink's classes a function extends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Scalar,
    AsyncScalar,
    Table,
    AsyncTable,
    Aggregate,
    TableAggregate,
}

impl Kind {
    /// The kind, and whether this class of Flink's implements `eval` itself.
    fn of(base: &str) -> Option<(Self, bool)> {
        Some(match base.strip_prefix("org/apache/flink/table/functions/")? {
            "ScalarFunction" => (Self::Scalar, false),
            "AsyncScalarFunction" => (Self::AsyncScalar, false),
            "TableFunction" => (Self::Table, false),
            "LookupFunction" => (Self::Table, true),
            "AsyncTableFunction" => (Self::AsyncTable, false),
            "AsyncLookupFunction" => (Self::AsyncTable, true),
            "AggregateFunction" => (Self::Aggregate, false),
            "TableAggregateFunction" => (Self::TableAggregate, false),
            _ => return None,
        })
    }

    fn words(self, is_lookup: bool) -> &'static str {
        match (self, is_lookup) {
            (Self::Scalar, _) => "scalar",
            (Self::AsyncScalar, _) => "asynchronous scalar",
            (Self::Table, false) => "table",
            (Self::Table, true) => "lookup",
            (Self::AsyncTable, false) => "asynchronous table",
            (Self::AsyncTable, true) => "asynchronous lookup",
            (Self::Aggregate, _) => "aggregate",
            (Self::TableAggregate, _) => "table aggregate",
        }
    }

    /// The methods that Flink calls by name: the spellings of each, and whether it must be there.
    fn methods(self) -> &'static [(&'static [&'static str], bool)] {
        match self {
            Self::Aggregate => &[(&["accumulate"], true), (&["retract", "merge"], false)],
            Self::TableAggregate => &[
                (&["accumulate"], true),
                (&["retract", "merge"], false),
                (&["emitValue", "emitUpdateWithRetract"], true),
            ],
            _ => &[(&["eval"], true)],
        }
    }

    fn aggregates(self) -> bool {
        matches!(self, Self::Aggregate | Self::TableAggregate)
    }
}

/// Where the types of a function's calls come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// Its methods and their hints.
    Declarations,
    /// Its own `getTypeInference`.
    Inference,
    /// The function that its `specialize` makes for each call.
    Specialization,
}

impl Source {
    fn of(hierarchy: &Hierarchy) -> Self {
        if hierarchy.implements("org/apache/flink/table/functions/SpecializedFunction") {
            Self::Specialization
        } else if hierarchy.declared().any(|method| method.name == "getTypeInference" && method.parameters.len() == 1) {
            Self::Inference
        } else {
            Self::Declarations
        }
    }
}

/// A class that Flink accepts in `CREATE TEMPORARY FUNCTION`.
pub(crate) struct FunctionClass {
    name: String,
    kind: Kind,
    is_lookup: bool,
    pub source: Source,
    /// As in Flink, a fault here waits for a call. It has signatures only if they are declared.
    overloads: Result<Overloads>,
}

impl FunctionClass {
    /// With `prefers_changes`, `emitUpdateWithRetract` goes before `emitValue`.
    pub(crate) fn read(class_path: &ClassPath, name: &str, prefers_changes: bool) -> Result<Self> {
        let hierarchy = Hierarchy::read(class_path, name)?;
        let shown = name.replace('/', ".");
        let kind = validate(&hierarchy, &shown)?;
        let source = Source::of(&hierarchy);
        let types = (source == Source::Declarations).then(|| infer::Types::new(class_path));
        let overloads = Overloads::extract(&hierarchy, kind, types.as_ref(), prefers_changes)
            .map_err(|error| error.context(format!("the class {shown}")));
        let is_lookup = hierarchy.base().ends_with("/LookupFunction");
        Ok(Self { name: name.to_owned(), kind, is_lookup, source, overloads })
    }

    /// Its internal name.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn java_name(&self) -> String {
        self.name.replace('/', ".")
    }

    pub(crate) fn aggregates(&self) -> bool {
        self.kind.aggregates()
    }

    pub(crate) fn gives_rows(&self) -> bool {
        matches!(self.kind, Kind::Table | Kind::TableAggregate)
    }

    pub(crate) fn is_async(&self) -> bool {
        self.kind == Kind::AsyncScalar
    }

    /// Why no call of it is translated, in words that follow its name.
    pub(crate) fn needs_jvm(&self) -> Option<&'static str> {
        match self.source {
            _ if self.is_async() => Some("is asynchronous"),
            _ if self.is_lookup => Some("is a LookupFunction"),
            Source::Specialization => Some("specializes itself for each call"),
            Source::Declarations | Source::Inference => None,
        }
    }

    pub(crate) fn require_callable(&self) -> Result<()> {
        if self.kind == Kind::AsyncTable {
            return Err(Error::sql(format!(
                "{} is an AsyncTableFunction, which only a connector's lookup can call, as in Flink 1.20",
                self.java_name()
            )));
        }
        Ok(())
    }

    pub(crate) fn overloads(&self) -> Result<&Overloads> {
        self.overloads.as_ref().map_err(Error::clone)
    }
}

/// What can be said of a function's class even if Flink would refuse to create it.
pub(crate) struct Outline {
    /// In words.
    pub kind: &'static str,
    /// Whether it is of a kind that connectors make, with any constructor.
    pub serves_connectors: bool,
    /// In words. There is none if its declarations don't give them.
    pub signatures: Vec<String>,
}

impl Outline {
    /// None for a class that is abstract, or no function.
    pub(crate) fn read(class_path: &ClassPath, name: &str) -> Option<Self> {
        let hierarchy = Hierarchy::read(class_path, name).ok().filter(|own| !own.class().is_abstract)?;
        let ((kind, is_lookup), types) = (Kind::of(hierarchy.base())?, infer::Types::new(class_path));
        let signatures = match Source::of(&hierarchy) {
            Source::Declarations if is_lookup => extract::of_lookup(&hierarchy, &types).ok(),
            Source::Declarations => Overloads::extract(&hierarchy, kind, Some(&types), false)
                .ok()
                .map(|own| own.signatures.iter().map(ToString::to_string).collect()),
            Source::Inference | Source::Specialization => None,
        };
        let serves_connectors = is_lookup || kind == Kind::AsyncTable;
        Some(Self { kind: kind.words(is_lookup), serves_connectors, signatures: signatures.unwrap_or_default() })
    }
}

fn validate(hierarchy: &Hierarchy, name: &str) -> Result<Kind> {
    let refuse = |fault: String| Err(Error::sql(format!("the class {name} {fault}")));
    let (class, base) = (hierarchy.class(), hierarchy.base().replace('/', "."));
    let Some((kind, inherits_eval)) = Kind::of(hierarchy.base()) else {
        return if base.starts_with("org.apache.flink.") {
            Err(Error::unsupported(format!("functions that extend {base} ({name} does)")))
        } else if base.starts_with("java.") {
            refuse(
                "extends none of Flink's function classes, such as org.apache.flink.table.functions.ScalarFunction"
                    .into(),
            )
        } else {
            refuse(format!("extends {base}, which is in none of the JARs"))
        };
    };
    if !class.is_public {
        return refuse("isn't public".into());
    } else if class.is_abstract {
        return refuse("is abstract".into());
    } else if !class
        .methods
        .iter()
        .any(|method| method.name == "<init>" && method.parameters.is_empty() && method.is(MethodAccessFlags::PUBLIC))
    {
        return refuse("has no public constructor without parameters".into());
    }
    let may_be_static = matches!(kind, Kind::Scalar | Kind::AsyncScalar);
    for (names, is_required) in kind.methods() {
        let mut methods = hierarchy.declared().filter(|method| names.contains(&&*method.name)).peekable();
        if methods.peek().is_none() && *is_required && !inherits_eval {
            return refuse(format!("has no method named {}", names.join(" or ")));
        }
        for method in methods {
            if !method.is(MethodAccessFlags::PUBLIC) {
                return refuse(format!("has a method {method} that isn't public"));
            } else if method.is(MethodAccessFlags::ABSTRACT) {
                return refuse(format!(
                    "inherits an abstract method {method}, which Flink refuses even if it is overridden"
                ));
            } else if method.is(MethodAccessFlags::STATIC) && !may_be_static {
                return refuse(format!("has a method {method} that is static"));
            }
        }
    }
    Ok(kind)
}
