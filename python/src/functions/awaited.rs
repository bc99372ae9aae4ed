//! An `async def` function, as a source of answers. `sqlc/_awaiting.py` runs its calls on an event loop.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sqlc::connector::{Lookup, LookupInstance, Reply, Request};
use sqlc::function::FunctionContext;
use sqlc::{Canceller, Result, Value};

use super::Overload;
use crate::errors::failed;
use crate::gil::attached;
use crate::values::Codec;

impl Lookup for Overload {
    fn describe(&self) -> String {
        format!("the Python function {}", self.function.definition.label)
    }

    fn is_async(&self) -> bool {
        true
    }

    fn open(&self, job: &FunctionContext, _: &Canceller) -> Result<Box<dyn LookupInstance>> {
        attached(|py| {
            Ok(Box::new(Instance {
                arguments: self.arguments.clone(),
                strict: self.strict.clone(),
                result: self.result.clone(),
                instance: self.function.instance(py, job)?.unbind(),
                metrics: Vec::new(),
            }) as _)
        })
    }
}

struct Instance {
    instance: Py<PyAny>,
    arguments: Arc<[Codec]>,
    strict: Vec<usize>,
    result: Arc<Codec>,
    metrics: Vec<(String, i64)>,
}

/// Where the outcome of one call goes.
#[pyclass(module = "sqlc._native")]
struct Answer {
    reply: Option<Reply>,
    result: Arc<Codec>,
}

#[pymethods]
impl Answer {
    fn give(&mut self, value: &Bound<'_, PyAny>) {
        let rows = self.result.fitted(value).map(|value| vec![vec![value]]).map_err(failed(value.py()));
        if let Some(reply) = self.reply.take() {
            reply.send(rows);
        }
    }

    fn fail(&mut self, exception: Bound<'_, PyAny>) {
        if let Some(reply) = self.reply.take() {
            reply.send(Err(failed(exception.py())(PyErr::from_value(exception))));
        }
    }
}

impl LookupInstance for Instance {
    fn start(&mut self, requests: &mut VecDeque<Request>) -> Result<()> {
        attached(|py| {
            let mut calls = Vec::new();
            for Request { key, reply } in requests.drain(..) {
                if self.strict.iter().any(|&index| key[index] == Value::Null) {
                    reply.send(Ok(vec![vec![Value::Null]]));
                    continue;
                }
                let objects = key.iter().zip(&*self.arguments).map(|(value, codec)| codec.object(py, value));
                let objects = objects.collect::<PyResult<Vec<_>>>().and_then(|all| PyTuple::new(py, all));
                let seconds = reply.deadline().map(|own| own.saturating_duration_since(Instant::now()).as_secs_f64());
                calls.push((
                    objects.map_err(failed(py))?,
                    seconds,
                    Answer { reply: Some(reply), result: self.result.clone() },
                ));
            }
            self.instance.call_method1(py, "call", (calls,)).map(drop).map_err(failed(py))
        })
    }

    fn close(&mut self) -> Result<()> {
        super::close(&self.instance).map(|metrics| self.metrics = metrics)
    }

    fn metrics(&self) -> Vec<(String, i64)> {
        self.metrics.clone()
    }
}
