//! The traits through which functions written in another language plug in.

use std::any::Any;
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use sqlc_ir::{Builder, Operand, Routine};
use sqlc_runtime::connector::Connector;
use sqlc_runtime::function::{ArgumentType, BatchFunction, Properties, Resident};
use sqlc_runtime::lookup::Lookup;
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Error, InvalidResults, Result, Type};

use crate::Settings;

/// Begins the feature of an unsupported error that another placement of functions may mend. A reason follows it.
const DECLINED: &str = "functions that need a JVM; ";

/// The error that has a statement [tried again](Settings::until_accepted), with this reason in its settings.
pub fn declined(reason: impl Display) -> Error {
    Error::unsupported(format!("{DECLINED}{reason}"))
}

/// The reason, if the error came of [`declined`].
pub fn why_declined(error: &Error) -> Option<&str> {
    error.message().split_once(DECLINED).map(|(_, reason)| reason)
}

/// What `CREATE FUNCTION ... AS 'class' LANGUAGE name` stands for.
pub trait Language: Send + Sync {
    /// Fails unless the file is an archive of classes.
    fn check_jar(&self, path: &Path) -> Result<()>;

    /// The keys under `sqlc.` that it reads.
    fn settings(&self) -> &'static [Setting] {
        &[]
    }

    /// The connector of this name that a session's JARs have, if they have one. Its tables get all their options.
    fn connector(&self, _name: &str, _jars: &Jars<'_>, _settings: &Settings) -> Result<Option<Arc<dyn Connector>>> {
        Ok(None)
    }

    /// Takes note of a function, and reads nothing yet.
    fn declare(&self, class: &str) -> Arc<dyn Declared>;
}

/// A key of a language's own.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The key.
    pub key: &'static str,
    /// The values that it can have, in any case. With none, any will do.
    pub choices: &'static [&'static str],
}

/// Where a function's classes are looked up.
pub struct Jars<'a> {
    /// Its own JARs, and then the session's.
    pub searched: Vec<&'a Path>,
    /// Those of other functions. If the class isn't among the searched ones, the first of these that has it is added.
    pub others: Vec<&'a Path>,
}

/// A function under one name in a catalog.
pub trait Declared: Send + Sync {
    /// Finds and checks the class, and runs none of its code. A statement asks once, for all its calls.
    fn load(&self, jars: &Jars<'_>, settings: &Settings) -> Result<Arc<dyn Loaded>>;
}

/// A function whose class has been found. Its calls in one operator share one instance.
pub trait Loaded: Send + Sync {
    /// Its parameters, if it has one list of them that a call can name or leave out.
    fn parameters(&self) -> Result<Option<Vec<NamedParameter>>>;

    /// Whether it is an aggregate or a table aggregate.
    fn aggregates(&self) -> bool;

    /// Chooses the overload for a call. An omitted argument is an untyped NULL.
    fn call(&self, name: &str, arguments: &[ArgumentType], invalid_results: InvalidResults) -> Result<ExternalCall>;

    /// The global variables that its calls use.
    fn globals(&self) -> Vec<Global>;
}

/// Variables that functions should share.
pub struct Global {
    /// What messages call them.
    pub name: String,
    /// Whether the function's code changes them.
    pub changes: bool,
    /// A hash of what they hold once it has started, if that is always the same.
    pub digest: Option<u64>,
    /// Whether the function has a copy of its own.
    pub is_copy: bool,
}

impl Global {
    /// Whether two functions' copies are of the same variables, and may differ.
    pub(crate) fn clashes_with(&self, other: &Self) -> bool {
        self.name == other.name
            && (self.is_copy || other.is_copy)
            && (self.changes || other.changes || self.digest.zip(other.digest).is_some_and(|(own, other)| own != other))
    }
}

/// A parameter that `name => value` can stand for.
#[derive(Clone, Debug)]
pub struct NamedParameter {
    /// Its name, which is case-sensitive.
    pub name: String,
    /// Whether it is NULL when a call leaves it out.
    pub optional: bool,
}

/// The overload for one call.
pub struct ExternalCall {
    /// The types that the arguments are converted to.
    pub arguments: Vec<Type>,
    /// The result's columns. A function that gives no rows has one.
    pub columns: Vec<Column>,
    /// What computes them.
    pub body: ExternalBody,
}

/// The kinds of function.
pub enum ExternalBody {
    /// It gives a value.
    Scalar(Arc<dyn Translated>),
    /// It gives rows.
    Table(Arc<dyn Translated>),
    /// It gives either for a group.
    Aggregate {
        /// The size of an accumulator.
        words: usize,
        /// Each takes the address of an accumulator, and then another's or the arguments. One that gives nothing
        /// else gives a `BOOLEAN`.
        actions: Vec<(Action, Arc<dyn Translated>)>,
        /// The action that gives rows, if one does. `Accumulate` gives changes: rows that end in 1 or -1.
        gives_rows: Option<Action>,
        /// Whether one instance can read another's accumulators.
        is_portable: bool,
    },
    /// It gives a value, later. Equal calls must share the lookup, whose answers are one row of one column.
    Async {
        /// What is asked, with the arguments as its key.
        lookup: Arc<dyn Lookup>,
        /// Whether equal arguments give equal results.
        is_deterministic: bool,
    },
    /// It is called in batches.
    Batch {
        /// The function. Calls share an instance if they share this.
        function: Arc<dyn BatchFunction>,
        /// What it knows the overload by. Calls are equal only if they share this too.
        overload: Arc<dyn Any + Send + Sync>,
        /// What a call gives.
        kind: BatchKind,
    },
}

/// The kinds of batch function.
#[derive(Clone)]
pub enum BatchKind {
    /// It gives a value.
    Scalar,
    /// It gives rows.
    Table,
    /// It gives either for a group.
    Aggregate {
        /// What it can do to an accumulator.
        actions: Vec<Action>,
        /// As in [`ExternalBody::Aggregate`].
        gives_rows: Option<Action>,
    },
}

/// One overload of a function, for arguments of known types, as routine IR. Equal calls share one.
pub trait Translated: Send + Sync {
    /// What the compiler may assume.
    fn properties(&self) -> Properties;

    /// What it was translated from, for `explain`.
    fn describe(&self) -> String;

    /// For a table function, whether some rows come from a procedure rather than from its routine itself.
    fn collects_in_procedures(&self) -> bool;

    /// Finishes a routine that has only its `arguments` so far, some of which may be constants. Where the routine
    /// returns, it emits its result. A table function's emits each row
    /// as it goes. It may use one instance, of the function that comes with it.
    fn routine(&self, template: Builder, arguments: &[Operand]) -> Result<(Routine, Option<Arc<dyn Resident>>)>;
}
