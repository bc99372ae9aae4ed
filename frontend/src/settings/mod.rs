//! What `SET` sets.

mod asking;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use sqlc_runtime::execution::RunOptions;
use sqlc_runtime::function::FunctionContext;
use sqlc_runtime::lookup::Pace;
use sqlc_runtime::operators::stream::MiniBatch;
use sqlc_runtime::secrets::{Secrets, hidden_in_option};
use sqlc_runtime::text::{Zone, parse_duration};
use sqlc_runtime::{Error, ErrorKind, InvalidResults, Result, did_you_mean};

pub(crate) use self::asking::apply_lookup_hint;
use crate::external::{Setting, why_declined};

const OWN_KEYS: [&str; 6] = [
    "sqlc.batch-size",
    "sqlc.invalid-results",
    "sqlc.late-rows.columns",
    "sqlc.memory-limit",
    "sqlc.optimizer",
    "sqlc.threads",
];
const JOB_PARAMETERS: &str = "pipeline.global-job-parameters";

/// Asking the system reads several files.
static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Half of what the machine has, or its container.
static DEFAULT_MEMORY_LIMIT: LazyLock<usize> = LazyLock::new(|| {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    match system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) {
        0 => usize::MAX,
        bytes => bytes as usize / 2,
    }
});

/// A session's settings. Flink's keys that can't change an answer are kept, and have no effect.
#[derive(Clone, Debug)]
pub struct Settings {
    entries: BTreeMap<String, String>,
    /// Those among the entries.
    pub(crate) secrets: Secrets,
    /// The keys that languages have added.
    added: Vec<Setting>,
    /// `sqlc.invalid-results`.
    pub invalid_results: InvalidResults,
    /// `sqlc.optimizer`: whether the optional rules run.
    pub optimizer: bool,
    /// `table.local-time-zone`.
    pub zone: Zone,
    /// `table.exec.sink.not-null-enforcer`: whether a NULL for a NOT NULL column drops its row, or fails.
    pub drop_null_violations: bool,
    /// `table.exec.async-lookup.*`.
    pub async_lookup: Pace,
    /// `table.exec.async-scalar.*`, and whether it retries at all.
    async_scalar: (Pace, bool),
    /// `table.exec.state.ttl`, unless it is 0.
    pub state_ttl: Option<Duration>,
    /// `sqlc.late-rows.columns`: whether late rows have the columns that the query doesn't use too.
    pub late_rows_are_whole: bool,
    /// `table.exec.mini-batch.enabled`, and its limits, which are 0 until they are set.
    mini_batch: (bool, MiniBatch),
    /// `execution.runtime-mode`, `sqlc.batch-size`, `sqlc.threads`, `sqlc.memory-limit` and `pipeline.global-job-parameters`.
    pub run: RunOptions,
    /// Whether the table aggregate being loaded is to give all its rows when a window closes, even if it can give updates.
    pub is_for_window: bool,
    /// The reasons for which earlier tries at this statement were [declined](crate::external::declined).
    pub declined: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            entries: BTreeMap::new(),
            secrets: Secrets::default(),
            added: Vec::new(),
            invalid_results: InvalidResults::Refuse,
            optimizer: true,
            zone: Zone::system(),
            drop_null_violations: false,
            async_lookup: Pace::LOOKUP,
            async_scalar: (Pace::SCALAR, true),
            state_ttl: None,
            late_rows_are_whole: false,
            mini_batch: (false, MiniBatch { size: 0, latency: Duration::ZERO }),
            run: RunOptions {
                batch_size: 8192,
                threads: *CORES,
                memory_limit: *DEFAULT_MEMORY_LIMIT,
                functions: FunctionContext::default(),
                streams: false,
                measure: false,
                cancel_flag: None,
                started: None,
            },
            is_for_window: false,
            declined: Vec::new(),
        }
    }
}

impl Settings {
    /// The keys that have been set, with their values.
    pub fn entries(&self) -> &BTreeMap<String, String> {
        &self.entries
    }

    /// When a bundle of rows ends, if a `GROUP BY` on a stream takes them in bundles.
    pub fn mini_batch(&self) -> Result<Option<MiniBatch>> {
        let (is_enabled, limits) = self.mini_batch;
        if is_enabled && (limits.size == 0 || limits.latency.is_zero()) {
            let needed = "'table.exec.mini-batch.size' and 'table.exec.mini-batch.allow-latency' above 0";
            return Err(Error::sql(format!("'table.exec.mini-batch.enabled' needs {needed}")));
        }
        Ok(is_enabled.then_some(limits))
    }

    /// Accepts a language's keys from now on.
    pub fn add_keys(&mut self, settings: &[Setting]) {
        self.added.extend(settings);
    }

    /// Tries again while that is [declined](crate::external::declined) for a new reason. Some reasons show only once
    /// the whole statement has been seen, and a language that is told of one can run its function in another way.
    pub fn until_accepted<T>(&self, attempt: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let mut settings = Cow::Borrowed(self);
        loop {
            let outcome = attempt(&settings);
            let refusal = outcome.as_ref().err().filter(|error| error.kind() == ErrorKind::Unsupported);
            match refusal.and_then(why_declined) {
                Some(reason) if !settings.declined.iter().any(|known| known == reason) => {
                    settings.to_mut().declined.push(reason.to_owned());
                }
                _ => return outcome,
            }
        }
    }

    /// Sets a key, or changes nothing if the value is wrong.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let refused = |error: Error| error.context(format!("'{key}' can't be '{}'", hidden_in_option(key, value)));
        self.apply(key, value).map_err(refused)?;
        self.secrets.add_option(key, value);
        self.entries.insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    /// Puts one key, or all, back to the default.
    pub fn reset(&mut self, key: Option<&str>) -> Result<()> {
        let Self { entries, added, .. } = std::mem::take(self);
        self.added = added;
        entries.iter().filter(|(kept, _)| key.is_some_and(|key| key != *kept)).try_for_each(|(k, v)| self.set(k, v))
    }

    fn apply(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "sqlc.batch-size" => self.run.batch_size = number(value, 1 << 20)?,
            "sqlc.threads" => self.run.threads = number(value, 1024)?,
            "sqlc.memory-limit" => self.run.memory_limit = memory_size(value)?,
            "sqlc.optimizer" => self.optimizer = choice(value, &[("true", true), ("false", false)])?,
            "sqlc.invalid-results" => {
                self.invalid_results =
                    choice(value, &[("error", InvalidResults::Refuse), ("flink", InvalidResults::Flink)])?;
            }
            "table.local-time-zone" => self.zone = Zone::parse(value)?,
            "table.exec.sink.not-null-enforcer" => {
                self.drop_null_violations = choice(value, &[("error", false), ("drop", true)])?;
            }
            "execution.runtime-mode" => {
                self.run.streams = choice(value, &[("batch", false), ("streaming", true), ("automatic", false)])?;
            }
            "table.exec.state.ttl" => self.state_ttl = Some(parse_duration(value)?).filter(|ttl| !ttl.is_zero()),
            "table.exec.mini-batch.enabled" => self.mini_batch.0 = choice(value, &[("true", true), ("false", false)])?,
            "table.exec.mini-batch.size" if value.trim() == "-1" => self.mini_batch.1.size = 0,
            "table.exec.mini-batch.size" => self.mini_batch.1.size = number(value, i64::MAX as usize)?,
            "table.exec.mini-batch.allow-latency" => self.mini_batch.1.latency = parse_duration(value)?,
            "sqlc.late-rows.columns" => self.late_rows_are_whole = choice(value, &[("used", false), ("all", true)])?,
            "table.exec.legacy-cast-behaviour" => choice(value, &[("disabled", ())])?,
            "table.sql-dialect" => choice(value, &[("default", ())])?,
            _ if let Some(own) = key.strip_prefix("table.exec.async-") => self.set_asking(own, value)?,
            _ if key.starts_with(JOB_PARAMETERS) => self.run.functions = self.job_parameters(key, value)?,
            _ if let Some(Setting { choices, .. }) = self.added.iter().find(|added| added.key == key) => {
                let choices: Vec<_> = choices.iter().map(|name| (*name, ())).collect();
                (!choices.is_empty()).then(|| choice(value, &choices)).transpose()?;
            }
            _ if key.starts_with("sqlc.") => {
                let known = OWN_KEYS.into_iter().chain(self.added.iter().map(|added| added.key));
                return Err(Error::sql(format!("there is no such setting{}", did_you_mean(key, known))));
            }
            _ => {}
        }
        Ok(())
    }

    /// Flink takes a map option whole, as `a:1,b:2`, or an entry at a time, under the option's key and a dot.
    fn job_parameters(&self, key: &str, value: &str) -> Result<FunctionContext> {
        let earlier = self.entries.iter().map(|(k, v)| (k.as_str(), v.as_str())).filter(|(other, _)| *other != key);
        let mut parameters = BTreeMap::new();
        for (key, value) in earlier.chain([(key, value)]) {
            match key.strip_prefix(JOB_PARAMETERS) {
                Some("") => parameters.extend(parse_map(value)?),
                Some(rest) => parameters.extend(rest.strip_prefix('.').map(|name| (name.to_owned(), value.to_owned()))),
                None => {}
            }
        }
        Ok(FunctionContext::new(parameters))
    }
}

fn number(value: &str, most: usize) -> Result<usize> {
    let parsed = value.trim().parse().ok().filter(|number| (1..=most).contains(number));
    parsed.ok_or_else(|| Error::sql(format!("it must be a whole number from 1 to {most}")))
}

/// As in Flink, `1mb` is 2^20 bytes.
fn memory_size(value: &str) -> Result<usize> {
    let bytes = parse_size::Config::new().with_binary().parse_size(value.trim()).ok().filter(|&bytes| bytes >= 1 << 20);
    bytes
        .map(|bytes| bytes as usize)
        .ok_or_else(|| Error::sql("it must be a size of at least 1mb, such as 512mb or 8gb"))
}

fn choice<T: Copy>(value: &str, choices: &[(&str, T)]) -> Result<T> {
    let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value.trim()));
    chosen.map(|(_, chosen)| *chosen).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| format!("'{name}'")).collect();
        Error::sql(format!("it must be {}", names.join(" or ")))
    })
}

fn parse_map(text: &str) -> Result<Vec<(String, String)>> {
    let entry = |entry: String| match <[String; 2]>::try_from(split_quoted(&entry, ':')?) {
        Ok([key, value]) => Ok((key, value)),
        Err(_) => Err(Error::sql("an entry isn't key:value; quote a value that holds a colon or a comma")),
    };
    split_quoted(text, ',')?.into_iter().map(entry).collect()
}

/// Splits at a separator, except within a part that stands in single or double quotes, where doubling escapes one.
fn split_quoted(text: &str, separator: char) -> Result<Vec<String>> {
    let (mut parts, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let (part, after) = if matches!(first, '\'' | '"') {
            let (mut part, mut after) = (String::new(), rest);
            while let Some(quoted) = after.strip_prefix(first) {
                let (piece, tail) = quoted.split_once(first).ok_or_else(|| Error::sql("a quote isn't closed"))?;
                part.extend((after.len() < rest.len()).then_some(first).into_iter().chain(piece.chars()));
                after = tail;
            }
            (part, after.trim_start().strip_prefix(separator).unwrap_or(after))
        } else {
            let (part, after) = rest.split_once(separator).unwrap_or((rest, ""));
            (part.trim().to_owned(), after)
        };
        parts.push(part);
        rest = after.trim_start();
    }
    Ok(parts)
}
