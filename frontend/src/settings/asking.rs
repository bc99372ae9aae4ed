//! The settings of lookups and asynchronous functions, and the `LOOKUP` hint.

use sqlc_runtime::lookup::{Pace, Retries};
use sqlc_runtime::text::parse_duration;
use sqlc_runtime::{Error, Result, did_you_mean};

use super::{Settings, choice, number};
use crate::syntax::Options;

const MOST_AT_ONCE: usize = 1 << 20;
const RETRY_KEYS: [&str; 4] = ["retry-predicate", "retry-strategy", "fixed-delay", "max-attempts"];
const OTHER_KEYS: [&str; 5] = ["table", "async", "output-mode", "capacity", "timeout"];

fn is_ordered(value: &str) -> Result<bool> {
    choice(value, &[("ORDERED", true), ("ALLOW_UNORDERED", false)])
}

fn attempts(value: &str) -> Result<u32> {
    number(value, i32::MAX as usize).map(|count| count as u32)
}

impl Settings {
    /// `table.exec.async-scalar.*`.
    pub(crate) fn async_scalar(&self) -> Pace {
        let (pace, retries) = self.async_scalar;
        if retries { pace } else { Pace { on_failure: Retries::default(), ..pace } }
    }

    /// The key is what follows `table.exec.async-`.
    pub(super) fn set_asking(&mut self, key: &str, value: &str) -> Result<()> {
        let (lookup, (scalar, retries)) = (&mut self.async_lookup, &mut self.async_scalar);
        match key {
            "lookup.buffer-capacity" => lookup.capacity = number(value, MOST_AT_ONCE)?,
            "lookup.timeout" => lookup.timeout = parse_duration(value)?,
            "lookup.output-mode" => lookup.is_ordered = is_ordered(value)?,
            "scalar.buffer-capacity" => scalar.capacity = number(value, MOST_AT_ONCE)?,
            "scalar.timeout" => scalar.timeout = parse_duration(value)?,
            "scalar.retry-strategy" => *retries = choice(value, &[("FIXED_DELAY", true), ("NO_RETRY", false)])?,
            "scalar.retry-delay" => scalar.on_failure.delay = parse_duration(value)?,
            "scalar.max-attempts" => scalar.on_failure.count = attempts(value)?,
            _ => {}
        }
        Ok(())
    }
}

pub(crate) fn apply_lookup_hint(pace: &mut Pace, hint: &Options) -> Result<()> {
    let retrying = RETRY_KEYS.iter().filter(|&&key| hint.contains_key(key)).count();
    if !hint.contains_key("table") || retrying % RETRY_KEYS.len() != 0 {
        return Err(Error::sql(format!(
            "a LOOKUP hint needs 'table', and to retry, all of '{}'",
            RETRY_KEYS.join("', '")
        )));
    }
    let mut is_async = true;
    for (key, value) in hint {
        let applied = match &**key {
            "table" => Ok(()),
            "async" => choice(value, &[("true", true), ("false", false)]).map(|own| is_async = own),
            "output-mode" => is_ordered(value).map(|own| pace.is_ordered = own),
            "capacity" => number(value, MOST_AT_ONCE).map(|own| pace.capacity = own),
            "timeout" => parse_duration(value).map(|own| pace.timeout = own),
            "retry-predicate" => choice(value, &[("lookup_miss", ())]),
            "retry-strategy" => choice(value, &[("fixed_delay", ())]),
            "fixed-delay" => parse_duration(value).map(|own| pace.on_miss.delay = own),
            "max-attempts" => attempts(value).map(|own| pace.on_miss.count = own),
            _ => {
                let near = did_you_mean(key, RETRY_KEYS.into_iter().chain(OTHER_KEYS));
                return Err(Error::sql(format!("a LOOKUP hint has no option '{key}'{near}")));
            }
        };
        applied.map_err(|error| error.context(format!("in the LOOKUP hint, '{key}' can't be '{value}'")))?;
    }
    pace.capacity = if is_async { pace.capacity } else { 1 };
    Ok(())
}
