//! The calls of one crossing, under one taking of the GIL. Only rows that are handed on interrupt that.

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyTuple};
use sqlc::language::{Action, BatchInstance, Calls, Crossing, Gives, Returned, RowSink};
use sqlc::{Canceller, Column, Result, Type, Value};
use sqlc_runtime::layout;

use super::Overload;
use super::definition::Kind;
use crate::capsules::exported_array;
use crate::cells::Cells;
use crate::errors::{failed, raise};
use crate::gil::attached;

pub struct Opened {
    instance: Py<PyAny>,
    methods: Methods,
    accumulators: Vec<Option<Py<PyAny>>>,
    canceller: Canceller,
    metrics: Vec<(String, i64)>,
}

#[derive(FromPyObject)]
struct Methods {
    call: Py<PyAny>,
    create: Py<PyAny>,
    retract: Py<PyAny>,
    merge: Py<PyAny>,
    finish: Py<PyAny>,
}

/// How far a crossing has come.
#[derive(Default)]
struct Progress {
    /// How many calls have ended, in all and at each site.
    done: usize,
    done_at: Vec<usize>,
    values: Vec<Vec<Value>>,
    /// What the present call has yet to give.
    iterator: Option<Py<PyIterator>>,
    /// The rows that are to be handed on, and the call of each.
    rows: Vec<Value>,
    calls: Vec<u32>,
}

/// The calls at one site, ready to be made.
struct Site<'a> {
    calls: &'a Calls<'a>,
    overload: &'a Overload,
    columns: Vec<Cells<'a>>,
}

impl<'a> Site<'a> {
    fn of(calls: &'a Calls<'a>) -> Self {
        let overload = overload_of(calls);
        let columns = calls.arguments.iter().zip(&*overload.arguments).map(|(array, codec)| Cells::new(array, codec));
        Self { calls, overload, columns: columns.collect() }
    }
}

fn overload_of<'a>(calls: &Calls<'a>) -> &'a Overload {
    calls.site.overload.downcast_ref().expect("a Python function has only its own sites")
}

impl Opened {
    pub fn new(instance: &Bound<'_, PyAny>, canceller: &Canceller) -> PyResult<Self> {
        let (methods, instance, canceller) = (instance.extract()?, instance.clone().unbind(), canceller.clone());
        Ok(Self { instance, methods, accumulators: Vec::new(), canceller, metrics: Vec::new() })
    }

    /// Makes calls until all are done, which it then says, or until it has a batch of rows.
    fn advance(&mut self, py: Python<'_>, crossing: &Crossing<'_>, progress: &mut Progress) -> Result<bool> {
        let (total, mut arguments) = (crossing.sites.iter().map(|calls| calls.count).sum(), Vec::new());
        let sites: Vec<_> = crossing.sites.iter().map(Site::of).collect();
        while progress.done < total {
            self.canceller.check()?;
            let site = crossing.order.get(progress.done).map_or(0, |&site| site as usize);
            let (own @ Site { calls, overload, .. }, call) = (&sites[site], progress.done_at[site]);
            let result = match progress.iterator.take() {
                Some(iterator) => iterator.into_bound(py).into_any(),
                None => self.invoke(py, own, call, &mut arguments).map_err(failed(py))?,
            };
            let fitted = |object| overload.result.fitted(&object).map_err(failed(py));
            match calls.site.gives {
                Gives::Value(_) => progress.values[site].push(fitted(result)?),
                Gives::Rows(_) if !result.is_none() => {
                    let mut iterator = result.try_iter().map_err(failed(py))?;
                    while let Some(row) = iterator.next() {
                        progress.rows.push(fitted(row.map_err(failed(py))?)?);
                        progress.calls.push(call as u32);
                        if progress.rows.len() >= crossing.batch_size {
                            progress.iterator = Some(iterator.unbind());
                            return Ok(false);
                        }
                    }
                }
                _ => {}
            }
            (progress.done, progress.done_at[site]) = (progress.done + 1, call + 1);
        }
        Ok(true)
    }

    fn invoke<'py>(
        &mut self,
        py: Python<'py>,
        Site { calls, overload, columns }: &Site<'_>,
        call: usize,
        arguments: &mut Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let method = match calls.site.action {
            None | Some(Action::Accumulate) => &self.methods.call,
            Some(Action::Retract) => &self.methods.retract,
            Some(Action::Merge) => &self.methods.merge,
            Some(Action::Finish) => &self.methods.finish,
            Some(Action::Create) => {
                let number = calls.accumulators[0][call] as usize;
                self.accumulators.resize_with(self.accumulators.len().max(number + 1), || None);
                self.accumulators[number] = Some(self.methods.create.call0(py)?);
                return Ok(py.None().into_bound(py));
            }
        };
        if overload.strict.iter().any(|&index| columns.get(index).is_some_and(|column| column.is_null(call))) {
            return Ok(py.None().into_bound(py));
        }
        for numbers in &calls.accumulators {
            let accumulator = self.accumulators[numbers[call] as usize].as_ref().expect("it has been created");
            arguments.push(accumulator.bind(py).clone());
        }
        if let Some(shape) =
            overload.shape.as_ref().filter(|_| matches!(calls.site.action, Some(Action::Accumulate | Action::Retract)))
        {
            arguments.push(shape.bind(py).clone().into_any());
        }
        for column in columns {
            arguments.push(column.object(py, call)?);
        }
        let result = call_with(method.bind(py), arguments);
        arguments.clear();
        result
    }

    fn call_vectorized(&self, py: Python<'_>, calls: &Calls<'_>) -> PyResult<ArrayRef> {
        let Overload { function, result, .. } = overload_of(calls);
        let (given, options) = (function.shape(&calls.site.arguments), RecordBatchOptions::new());
        let options = options.with_row_count(Some(calls.count));
        let batch = RecordBatch::try_new_with_options(given.schema.clone(), calls.arguments.clone(), &options);
        let arguments = given.rows(vec![batch.map_err(|error| raise(py, &error.into()))?]);
        let column = self.methods.call.bind(py).call1((arguments, function.shape(&[result.ty]).rows(Vec::new())))?;
        if column.len()? != calls.count {
            return Err(PyValueError::new_err(format!("it gave {} values for {} rows", column.len()?, calls.count)));
        }
        let values: Vec<_> = match column.cast::<PyList>() {
            Ok(objects) => objects.iter().map(|object| result.fitted(&object)).collect::<PyResult<_>>()?,
            Err(_) => {
                let array = exported_array(&column.getattr("__arrow_c_array__")?)?;
                let array = layout::conform(&array, result.ty).map_err(|error| raise(py, &error))?;
                if !result.ty.holds(is_narrower_than_its_layout) {
                    return Ok(array);
                }
                let cells = Cells::new(&array, result);
                (0..array.len()).map(|row| result.fitted(&cells.object(py, row)?)).collect::<PyResult<_>>()?
            }
        };
        Ok(layout::array_of(values.iter(), result.ty))
    }
}

/// Few arguments need no tuple.
fn call_with<'py>(function: &Bound<'py, PyAny>, arguments: &[Bound<'py, PyAny>]) -> PyResult<Bound<'py, PyAny>> {
    if arguments.len() > 6 {
        return function.call1(PyTuple::new(function.py(), arguments)?);
    }
    let [a, b, c, d, e, f, end] =
        std::array::from_fn(|at| arguments.get(at).map_or(std::ptr::null_mut(), Bound::as_ptr));
    // SAFETY: the GIL is held, the objects are alive, and a null ends their list. The result is a new reference, or null.
    unsafe {
        let result = pyo3::ffi::PyObject_CallFunctionObjArgs(function.as_ptr(), a, b, c, d, e, f, end);
        Bound::from_owned_ptr_or_err(function.py(), result)
    }
}

fn is_narrower_than_its_layout(ty: Type) -> bool {
    matches!(ty, Type::Time(..9))
        || ty.second_digits().is_some_and(|digits| digits == 0 || digits % 3 != 0)
        || ty.length().is_some_and(|length| length < Type::MAX_LENGTH)
}

/// The columns of a function's rows.
fn columns_of(rows: &[Value], overload: &Overload) -> Vec<ArrayRef> {
    let Some(fields) = overload.function.definition.row_fields() else {
        return vec![layout::array_of(rows.iter(), overload.result.ty)];
    };
    let column = |(index, field): (usize, &Column)| {
        let values = rows.iter().map(|row| if let Value::Row(parts) = row { &parts[index] } else { row });
        layout::array_of(values, field.ty)
    };
    fields.iter().enumerate().map(column).collect()
}

impl BatchInstance for Opened {
    fn call(&mut self, crossing: &Crossing<'_>, sink: &mut RowSink<'_>) -> Returned {
        let sites = &crossing.sites;
        if sites.first().is_some_and(|calls| overload_of(calls).function.definition.kind == Kind::Vectorized) {
            let of_site = |py: Python<'_>, calls: &Calls<'_>| match calls.count {
                0 => Ok(layout::array_of([].iter(), overload_of(calls).result.ty)),
                _ => self.call_vectorized(py, calls).map_err(failed(py)),
            };
            let values = attached(|py| sites.iter().map(|calls| of_site(py, calls)).collect());
            return values.map_or_else(Returned::from, |values| Returned { values, failure: None });
        }
        for &number in &crossing.released {
            self.accumulators.get_mut(number as usize).and_then(Option::take);
        }
        let mut progress =
            Progress { done_at: vec![0; sites.len()], values: vec![Vec::new(); sites.len()], ..Progress::default() };
        let failure = loop {
            let outcome = attached(|py| self.advance(py, crossing, &mut progress));
            let giver = sites.iter().find(|calls| matches!(calls.site.gives, Gives::Rows(_)));
            if let Some(giver) = giver.filter(|_| !progress.rows.is_empty()) {
                let columns = columns_of(&std::mem::take(&mut progress.rows), overload_of(giver));
                if !sink(&std::mem::take(&mut progress.calls), columns) {
                    break None;
                }
            }
            if !matches!(outcome, Ok(false)) {
                break outcome.err().map(|error| (progress.done, error));
            }
        };
        let values = sites.iter().zip(&progress.values).filter_map(|(calls, values)| match &calls.site.gives {
            Gives::Value(column) => Some(layout::array_of(values.iter(), column.ty)),
            _ => None,
        });
        Returned { values: values.collect(), failure }
    }

    fn close(&mut self) -> Result<()> {
        self.accumulators.clear();
        super::close(&self.instance).map(|metrics| self.metrics = metrics)
    }

    fn metrics(&self) -> Vec<(String, i64)> {
        self.metrics.clone()
    }
}
