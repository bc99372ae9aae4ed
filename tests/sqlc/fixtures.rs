//! Inputs, spies and assertions for the tests of the library.

use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use sqlc::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use sqlc::function::{ArgumentType, Arguments, FunctionContext, FunctionError, Properties, ScalarFunction, Signature};
use sqlc::{Error, Query, Result, Session, Statement, Type, Value};

use crate::differential::fence::fenced;
use crate::support::{cells, session};

/// A batch whose columns are all nullable.
pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// A batch of one BIGINT column, `x`.
pub fn numbers<T: Into<Option<i64>>>(values: impl IntoIterator<Item = T>) -> RecordBatch {
    batch([("x", Arc::new(values.into_iter().map(Into::into).collect::<Int64Array>()))])
}

/// A session whose queries read the batch as `t`.
pub fn session_over(batch: &RecordBatch) -> Session {
    let mut session = session();
    session.register_batches("t", &batch.schema(), [batch.clone()]).unwrap();
    session
}

/// A session with an input `t`, for batches like this one.
pub fn session_for(batch: &RecordBatch) -> Session {
    let mut session = session();
    session.register_input("t", &batch.schema()).unwrap();
    session
}

/// The rows of a result that must be valid Arrow, each with its cells joined by `|`.
pub fn lines(query: &Query, batches: &[RecordBatch]) -> Vec<String> {
    for batch in batches {
        assert_eq!(batch.schema(), query.schema());
        batch.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
    }
    cells(query, batches).iter().map(|row| row.join("|")).collect()
}

/// What a fresh run gives for one batch of `t`: the rows that it delivers, and then perhaps an error.
/// With `FENCED=1`, it is given a [`fenced`] copy.
pub fn push(query: &Query, batch: &RecordBatch) -> (Vec<String>, Option<Error>) {
    let (copy, mut batches) = (std::env::var_os("FENCED").map(|_| fenced(batch, 0)), Vec::new());
    let outcome = query.start().unwrap().push("t", copy.as_ref().unwrap_or(batch), |batch| {
        batches.push(batch);
        Ok(())
    });
    (lines(query, &batches), outcome.err())
}

/// [`push`], for a batch that must succeed.
#[track_caller]
pub fn pushed(query: &Query, batch: &RecordBatch) -> Vec<String> {
    let (rows, error) = push(query, batch);
    assert!(error.is_none(), "{error:?}");
    rows
}

/// The rows of any statement, joined by spaces, or `error: ` and its error.
pub fn answer(session: &mut Session, sql: &str) -> String {
    let rows = Statement::parse(sql).and_then(|statement| match session.apply(&statement)? {
        Some(query) => Ok(lines(&query, &query.collect()?)),
        None => Ok(Vec::new()),
    });
    rows.map_or_else(|error| format!("error: {error}"), |rows| rows.join(" "))
}

/// Runs statements in turn. Each must give its [`answer`]; of an error, only a part is given after `error: `.
#[track_caller]
pub fn check(session: &mut Session, cases: &[(&str, &str)]) {
    let faults = cases.iter().filter_map(|&(sql, expected)| {
        let actual = answer(session, sql);
        let passes = match expected.strip_prefix("error: ") {
            Some(part) => actual.starts_with("error: ") && actual.contains(part),
            None => actual == expected,
        };
        (!passes).then(|| format!("{sql}\n  expected: {expected}\n  actual:   {actual}"))
    });
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T>, part: &str) {
    assert!(outcome.as_ref().is_err_and(|error| error.to_string().contains(part)), "no {part:?} in {outcome:?}");
}

/// A function of one BIGINT that logs its life. A stateful one numbers its calls, and any other gives its argument
/// back. It fails for 13.
#[derive(Clone)]
pub struct Spy {
    properties: Properties,
    calls: i64,
    log: Arc<Mutex<Vec<String>>>,
}

impl Spy {
    pub fn register(session: &mut Session, name: &str, properties: Properties) -> Self {
        let spy = Self { properties, calls: 0, log: Arc::default() };
        session.register_function(name, spy.clone());
        spy
    }

    /// What its instances have seen since this was last asked: `(` for an opening, arguments, and `)` for a closing.
    pub fn log(&self) -> String {
        std::mem::take(&mut *self.log.lock().unwrap()).join(" ")
    }

    /// The arguments in its [log](Spy::log).
    pub fn arguments(&self) -> String {
        self.log().split(' ').filter(|entry| !matches!(*entry, "(" | ")")).collect::<Vec<_>>().join(" ")
    }

    fn note(&self, entry: impl ToString) -> Result<(), FunctionError> {
        self.log.lock().unwrap().push(entry.to_string());
        Ok(())
    }
}

impl ScalarFunction for Spy {
    fn signatures(&self, _: &[ArgumentType]) -> Result<Vec<Signature>, FunctionError> {
        Ok(vec![Signature::new([Type::BigInt], Type::BigInt)])
    }

    fn properties(&self) -> Properties {
        self.properties
    }

    fn open(&mut self, _: &FunctionContext) -> Result<(), FunctionError> {
        self.note("(")
    }

    fn eval(&mut self, arguments: &Arguments<'_>) -> Result<Value, FunctionError> {
        let argument = arguments.get::<Option<i64>>(0)?;
        self.note(Value::from(argument))?;
        self.calls += 1;
        match argument {
            Some(13) => Err("unlucky".into()),
            _ if self.properties.stateful => Ok(self.calls.into()),
            _ => Ok(argument.into()),
        }
    }

    fn close(&mut self) -> Result<(), FunctionError> {
        self.note(")")
    }
}
