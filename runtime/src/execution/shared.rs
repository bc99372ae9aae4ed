//! What all the threads of one run share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use super::Program;
use super::budget::Budget;
use crate::abi::{PaddedBytes, Slot};
use crate::connector::Progress;
use crate::function::FunctionContext;
use crate::operators::Published;
use crate::operators::stream::LateRows;
use crate::{Error, ErrorKind, Instant, Result, Timestamp, Value, lock};

/// How to run a program.
#[derive(Clone, Debug)]
pub struct RunOptions {
    /// The most rows in a batch.
    pub batch_size: usize,
    /// How many threads read tables and run stateless pipelines over them.
    pub threads: usize,
    /// The bytes that operators and functions may hold together.
    pub memory_limit: usize,
    /// What functions are opened with.
    pub functions: FunctionContext,
    /// Whether tables are read side by side, and time passes as they are.
    pub streams: bool,
    /// Whether to keep [`PipelineStatistics`].
    pub measure: bool,
    /// A flag that cancels the run, in place of one of its own.
    pub cancel_flag: Option<Arc<AtomicBool>>,
    /// When the run is taken to have begun, if it is one part of a larger one.
    pub started: Option<Instant>,
}

/// Cancels a run from any thread. The run fails with [`ErrorKind::Cancelled`] at its next batch.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// How long a function's `close` may go on once the run is cancelled.
    pub const CLOSING_TIME: Duration = Duration::from_secs(1);

    /// Asks the run to stop.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Runs `work`, and cancels if that takes longer than `limit`.
    pub fn after<T>(&self, limit: Duration, work: impl FnOnce() -> T) -> T {
        let (working, done) = std::sync::mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if done.recv_timeout(limit) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                    self.cancel();
                }
            });
            let _working = working;
            work()
        })
    }

    /// The byte that generated code polls.
    pub(crate) fn flag(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// Fails once the run has been asked to stop.
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            Err(Error::new(ErrorKind::Cancelled, "the run was cancelled"))
        } else {
            Ok(())
        }
    }
}

/// What one pipeline did.
#[derive(Clone, Debug, Default)]
pub struct PipelineStatistics {
    /// Rows that went in.
    pub rows_in: u64,
    /// The code's own row counters.
    pub counters: Vec<u64>,
    /// Rows that came out, after the limit.
    pub rows_out: u64,
    /// Time in machine code and in building its output, summed over threads.
    pub compute: Duration,
    /// Time spent decoding its table, summed over threads.
    pub read: Duration,
    /// Time in the operator that takes its rows, summed over threads.
    pub operator: Duration,
    /// The metrics that its functions registered, by function and name, summed over threads.
    pub metrics: std::collections::BTreeMap<(Arc<str>, String), i64>,
}

pub(crate) struct Shared {
    pub(crate) budget: Arc<Budget>,
    /// For each pipeline, the state of its operator that all threads use.
    pub published: Vec<OnceLock<Published>>,
    pub program: Arc<Program>,
    pub options: RunOptions,
    pub(super) parameters: Parameters,
    pub started: Instant,
    pub canceller: Canceller,
    pub progress: Arc<Progress>,
    pub late: LateRows,
    statistics: Mutex<Vec<PipelineStatistics>>,
}

impl Shared {
    pub fn new(program: Arc<Program>, options: RunOptions, parameters: &[Value]) -> Result<Self> {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let measured = program.pipelines().iter().filter(|_| options.measure);
        let statistics = measured.map(|p| PipelineStatistics { counters: vec![0; p.counters], ..Default::default() });
        Ok(Self {
            parameters: Parameters::new(&program, parameters)?,
            budget: Budget::new(options.memory_limit),
            published: program.pipelines().iter().map(|_| OnceLock::new()).collect(),
            statistics: Mutex::new(statistics.collect()),
            canceller: Canceller(options.cancel_flag.clone().unwrap_or_default()),
            started: options.started.unwrap_or(Instant(Timestamp::from_millis(since_epoch.as_millis() as i64))),
            program,
            options,
            progress: Arc::default(),
            late: LateRows::default(),
        })
    }

    /// Updates a pipeline's statistics, if they are kept.
    pub fn record(&self, pipeline: usize, update: impl FnOnce(&mut PipelineStatistics)) {
        if self.options.measure {
            update(&mut lock(&self.statistics)[pipeline]);
        }
    }

    /// One that runs only if statistics are kept.
    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch(self.options.measure.then(std::time::Instant::now))
    }

    pub fn statistics(&self) -> Vec<PipelineStatistics> {
        lock(&self.statistics).clone()
    }
}

pub(crate) struct Stopwatch(Option<std::time::Instant>);

impl Stopwatch {
    pub fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }

    /// Runs `work`, whose time doesn't count.
    pub fn paused<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (elapsed, result) = (self.elapsed(), work());
        self.0 = self.0.map(|_| std::time::Instant::now() - elapsed);
        result
    }
}

/// The values of the `?` parameters, with the strings that they point to.
pub(super) struct Parameters {
    pub slots: Vec<Slot>,
    _strings: Vec<PaddedBytes>,
}

impl Parameters {
    fn new(program: &Program, values: &[Value]) -> Result<Self> {
        let types = program.parameters();
        if values.len() != types.len() {
            let (count, plural) = (types.len(), if types.len() == 1 { "" } else { "s" });
            return Err(Error::sql(format!("the query has {count} parameter{plural}, but got {}", values.len())));
        }
        let (mut slots, mut strings) = (Vec::new(), Vec::new());
        for (number, (value, &ty)) in (1..).zip(values.iter().zip(types)) {
            let misfit = || Error::sql(format!("parameter {number} is {ty}, which can't hold {value} exactly"));
            let fitted = value.exactly_as(ty).ok_or_else(misfit)?;
            slots.push(Slot::from_value(&fitted, ty, |bytes| strings.push_mut(PaddedBytes::new(bytes)).bytes()));
        }
        Ok(Self { slots, _strings: strings })
    }
}
