//! `LANGUAGE PYTHON`: from a `Definition` of `sqlc/_definition.py` to the calls that a query makes of it.

mod awaited;
mod calls;
mod definition;

use std::path::Path;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use sqlc::connector::{Lookup, Zone};
use sqlc::function::{ArgumentType, FunctionContext, Properties};
use sqlc::language::{
    Action, BatchFunction, BatchInstance, BatchKind, Declared, ExternalBody, ExternalCall, Global, InvalidResults,
    Jars, Language, Loaded, NamedParameter, Settings,
};
use sqlc::{Canceller, Column, Error, ErrorKind, Result, Type};

use self::definition::{Definition, Kind};
use crate::errors::{caught, failed};
use crate::gil::attached;
use crate::result::{Rows, Shape};
use crate::values::Codec;
use sqlc_runtime::lock;

pub fn add_language(session: &mut sqlc::Session) {
    session.register_language("PYTHON", Arc::new(PythonLanguage));
}

pub fn declared(definition: &Bound<'_, PyAny>) -> Result<Arc<dyn Declared>> {
    Definition::read(definition)?;
    Ok(Arc::new(Declaration::Given(PyWeakrefReference::new(definition).map_err(failed(definition.py()))?.unbind())))
}

struct PythonLanguage;

impl Language for PythonLanguage {
    fn check_jar(&self, _: &Path) -> Result<()> {
        Err(Error::sql("a Python function has no JAR"))
    }

    fn declare(&self, name: &str) -> Arc<dyn Declared> {
        Arc::new(Declaration::Named(name.to_owned()))
    }
}

enum Declaration {
    /// Looked up for each statement, so a notebook can define it again.
    Named(String),
    /// `sqlc.Session` keeps it alive.
    Given(Py<PyWeakrefReference>),
}

impl Declared for Declaration {
    fn load(&self, _: &Jars<'_>, settings: &Settings) -> Result<Arc<dyn Loaded>> {
        let definition = attached(|py| match self {
            Self::Given(weak) => {
                Definition::read(&weak.bind(py).upgrade().ok_or_else(|| Error::sql("it has just been replaced"))?)
            }
            Self::Named(name) => {
                let found = py.import("sqlc._functions").and_then(|module| module.call_method1("find", (name,)));
                Definition::read(&found.map_err(|exception| caught(py, ErrorKind::Sql, exception))?)
            }
        })?;
        let function = Arc::new(Function { definition, zone: settings.zone.clone() });
        Ok(Arc::new(InStatement { function, overloads: Mutex::default() }))
    }
}

/// A function within one statement.
struct Function {
    definition: Definition,
    zone: Zone,
}

/// A function for arguments of known types.
struct Overload {
    function: Arc<Function>,
    arguments: Arc<[Codec]>,
    /// The arguments for which a NULL spares the call.
    strict: Vec<usize>,
    result: Arc<Codec>,
    /// The arguments' types, if the function takes them.
    shape: Option<Py<Rows>>,
}

struct InStatement {
    function: Arc<Function>,
    overloads: Mutex<Vec<Arc<Overload>>>,
}

impl InStatement {
    fn overload(&self, types: &[Type]) -> Result<Arc<Overload>> {
        let mut known = lock(&self.overloads);
        if let Some(own) = known.iter().find(|own| own.arguments.iter().map(|codec| &codec.ty).eq(types)) {
            return Ok(own.clone());
        }
        let Function { definition, zone } = &*self.function;
        let overload = attached(|py| {
            let codec = |&ty| Codec::new(ty, definition.style.bind(py), zone).map_err(failed(py));
            let shape = definition.takes_shape.then(|| Py::new(py, self.function.shape(types).rows(Vec::new())));
            Ok(Overload {
                function: self.function.clone(),
                arguments: types.iter().map(codec).collect::<Result<_>>()?,
                strict: (0..types.len()).filter(|&index| !definition.takes_null(index)).collect(),
                result: codec(&definition.result)?.into(),
                shape: shape.transpose().map_err(failed(py))?,
            })
        })?;
        Ok(known.push_mut(Arc::new(overload)).clone())
    }
}

impl Loaded for InStatement {
    fn parameters(&self) -> Result<Option<Vec<NamedParameter>>> {
        Ok(self.function.definition.named_parameters())
    }

    fn aggregates(&self) -> bool {
        matches!(self.function.definition.kind, Kind::Aggregate | Kind::TableAggregate)
    }

    fn call(&self, name: &str, given: &[ArgumentType], _: InvalidResults) -> Result<ExternalCall> {
        let definition = &self.function.definition;
        let arguments = definition.argument_types(name, given)?;
        let overload = self.overload(&arguments)?;
        let aggregate = |gives_rows| {
            let optional = [definition.retracts.then_some(Action::Retract), definition.merges.then_some(Action::Merge)];
            let actions = [Action::Create, Action::Accumulate, Action::Finish];
            BatchKind::Aggregate {
                actions: actions.into_iter().chain(optional.into_iter().flatten()).collect(),
                gives_rows,
            }
        };
        let batch = |kind| ExternalBody::Batch { function: self.function.clone(), overload: overload.clone(), kind };
        let body = match definition.kind {
            Kind::Scalar | Kind::Vectorized => batch(BatchKind::Scalar),
            Kind::Table => batch(BatchKind::Table),
            Kind::Aggregate => batch(aggregate(None)),
            Kind::TableAggregate => batch(aggregate(Some(Action::Finish))),
            Kind::Async => {
                let lookup: Arc<dyn Lookup> = overload.clone();
                ExternalBody::Async { lookup, is_deterministic: definition.is_deterministic }
            }
        };
        let columns = match definition.row_fields() {
            Some(fields) => fields.iter().map(|field| Column { nullable: true, ..field.clone() }).collect(),
            None => vec![Column::new("f0", definition.result, true)],
        };
        Ok(ExternalCall { arguments, columns, body })
    }

    fn globals(&self) -> Vec<Global> {
        Vec::new()
    }
}

impl Function {
    fn shape(&self, types: &[Type]) -> Arc<Shape> {
        let columns = (0..).zip(types).map(|(index, &ty)| Column::new(format!("f{index}"), ty, true));
        Shape::new(columns.collect(), self.zone.clone())
    }

    /// An `Instance` of `sqlc/_definition.py`.
    fn instance<'py>(&self, py: Python<'py>, job: &FunctionContext) -> Result<Bound<'py, PyAny>> {
        let arguments = (job.job_parameters(), self.zone.to_string());
        self.definition.source.bind(py).call_method1("open", arguments).map_err(failed(py))
    }
}

impl BatchFunction for Function {
    /// As in Flink, no call is folded. Under the GIL more threads would gain nothing, so a function sees its rows in order
    /// on one, unless it takes whole columns.
    fn properties(&self) -> Properties {
        let Definition { kind, is_deterministic, .. } = self.definition;
        let stateful = !(kind == Kind::Vectorized && is_deterministic);
        Properties { deterministic: is_deterministic, foldable: false, stateful }
    }

    fn describe(&self) -> String {
        format!("it is the Python function {}", self.definition.label)
    }

    fn open(&self, job: &FunctionContext, canceller: &Canceller) -> Result<Box<dyn BatchInstance>> {
        attached(|py| Ok(Box::new(calls::Opened::new(&self.instance(py, job)?, canceller).map_err(failed(py))?) as _))
    }
}

/// Closes an instance, and gives its metrics.
fn close(instance: &Py<PyAny>) -> Result<Vec<(String, i64)>> {
    attached(|py| {
        // A Ctrl-C that is still to be raised would end `close` on its first line.
        let interrupted = py.check_signals();
        let metrics = instance.bind(py).call_method0("end").and_then(|metrics| metrics.extract());
        interrupted.and(metrics).map_err(failed(py))
    })
}
