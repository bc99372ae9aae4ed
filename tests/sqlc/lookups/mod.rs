//! Lookup joins and asynchronous functions. The sources are written in Rust, except in `http` and `redis`.

mod caching;
mod faults;
#[cfg(all(feature = "http", feature = "redis"))]
mod http;
mod joins;
mod pace;
#[cfg(all(feature = "http", feature = "redis"))]
pub mod redis;
mod scalars;
#[cfg(all(feature = "http", feature = "redis"))]
pub mod servers;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use sqlc::Session;
use sqlc::arrow_array::RecordBatch;
use sqlc::function::{AsyncLookupFunction, FunctionContext, FunctionError, LookupFunction};
use tokio::sync::watch;

use crate::fixtures::{numbers, session_for, session_over};

type Answer = Result<Vec<(String, i64)>, FunctionError>;

/// The table `(id, name, place)`, whose answers a closure gives from the key and how often it has been asked for.
#[derive(Clone)]
struct Dimension {
    answer: Arc<dyn Fn(i64, usize) -> Answer + Send + Sync>,
    seen: Arc<Seen>,
}

struct Seen {
    keys: Mutex<Vec<i64>>,
    events: Mutex<Vec<String>>,
    under_way: AtomicUsize,
    most_under_way: AtomicUsize,
    /// An asynchronous lookup waits until this is no greater than its key.
    gate: watch::Sender<i64>,
}

/// A key has as many rows as it leaves over from 3.
fn usual(id: i64, _: usize) -> Answer {
    Ok((0..id % 3).map(|place| (format!("n{id}"), place)).collect())
}

impl Dimension {
    fn new(answer: impl Fn(i64, usize) -> Answer + Send + Sync + 'static) -> Self {
        let (keys, events, under_way, most_under_way) = Default::default();
        let seen = Seen { keys, events, under_way, most_under_way, gate: watch::Sender::new(i64::MIN) };
        Self { answer: Arc::new(answer), seen: Arc::new(seen) }
    }

    fn note(&self, id: i64) -> usize {
        let mut keys = self.seen.keys.lock().unwrap();
        keys.push(id);
        keys.iter().filter(|&&own| own == id).count()
    }

    fn keys(&self) -> Vec<i64> {
        self.seen.keys.lock().unwrap().clone()
    }

    fn event(&self, event: String) -> Result<(), FunctionError> {
        self.seen.events.lock().unwrap().push(event);
        Ok(())
    }

    fn added_to(&self, mut session: Session, is_async: bool, options: &[(&str, &str)]) -> Session {
        let own = self.clone();
        if is_async {
            session.register_async_lookup("dim", own, options)
        } else {
            session.register_lookup("dim", own, options)
        }
        .unwrap();
        session
    }

    /// A session in which it is `dim`, beside the table `t` of these numbers `x`.
    fn beside<T: Into<Option<i64>>>(
        &self,
        values: impl IntoIterator<Item = T>,
        is_async: bool,
        options: &[(&str, &str)],
    ) -> Session {
        self.added_to(session_over(&numbers(values)), is_async, options)
    }

    /// The same, with `t` pushed.
    fn beside_input(&self, is_async: bool, options: &[(&str, &str)]) -> Session {
        self.added_to(session_for(&numbers([0])), is_async, options)
    }
}

impl LookupFunction for Dimension {
    type Key = (i64,);
    type Row = (String, i64);
    const KEY: &[&str] = &["id"];
    const COLUMNS: &[&str] = &["name", "place"];

    fn open(&mut self, context: &FunctionContext) -> Result<(), FunctionError> {
        self.event(format!("open {:?}", context.job_parameter("a")))
    }

    fn lookup(&mut self, (id,): (i64,)) -> Answer {
        (self.answer)(id, self.note(id))
    }

    fn close(&mut self) -> Result<(), FunctionError> {
        self.event("close".into())
    }
}

/// Counts a lookup until its future ends or is dropped.
struct UnderWay<'a>(&'a Seen);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.0.under_way.fetch_sub(1, SeqCst);
    }
}

impl AsyncLookupFunction for Dimension {
    type Key = (i64,);
    type Row = (String, i64);
    const KEY: &[&str] = &["id"];
    const COLUMNS: &[&str] = &["name", "place"];

    async fn open(&mut self, context: &FunctionContext) -> Result<(), FunctionError> {
        LookupFunction::open(self, context)
    }

    async fn lookup(&self, (id,): (i64,)) -> Answer {
        self.seen.most_under_way.fetch_max(self.seen.under_way.fetch_add(1, SeqCst) + 1, SeqCst);
        let (_counted, times) = (UnderWay(&self.seen), self.note(id));
        self.seen.gate.subscribe().wait_for(|&gate| gate <= id).await?;
        // Later keys overtake earlier ones.
        for _ in 0..(7 - id).rem_euclid(7) {
            tokio::task::yield_now().await;
        }
        (self.answer)(id, times)
    }

    async fn close(&self) -> Result<(), FunctionError> {
        self.event("close".into())
    }
}

const INNER: &str = "SELECT x, name, place FROM t JOIN dim FOR SYSTEM_TIME AS OF PROCTIME() AS d ON d.id = x";
const LEFT: &str = "SELECT x, name, place FROM t LEFT JOIN dim FOR SYSTEM_TIME AS OF PROCTIME() AS d ON d.id = x";

fn into(batches: &mut Vec<RecordBatch>) -> impl FnMut(RecordBatch) -> sqlc::Result<()> {
    |batch| {
        batches.push(batch);
        Ok(())
    }
}

/// Waits for what another thread is about to do.
fn until(holds: impl Fn() -> bool) {
    while !holds() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
