//! Channels to threads of the JVM, and the thread there that starts and stops the others.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use sqlc_runtime::{Error, Result, lock};

use super::locate::Environment;
use super::message::{Reader, Writer, malformed};
use super::vm;

/// How often a wait looks whether to give up.
const POLL: Duration = Duration::from_millis(20);
/// How long a thread gets to end once it is interrupted, and again once it is stopped.
const GRACE: Duration = Duration::from_millis(500);
/// Waking a thread takes tens of microseconds, so a wait spins for this long first.
const SPIN: Duration = Duration::from_micros(250);
/// How many waits don't, after one that has spun in vain.
const REST: u32 = 64;

/// The first byte of a reply.
const DONE: u8 = 0;
const FAILED: u8 = 1;
const ROWS: u8 = 2;

/// The requests of `sqlc.boot.Boot`.
#[derive(Clone, Copy)]
enum Control {
    Start,
    Interrupt,
    Stop,
    Forget,
}

/// The channel to the JVM's first thread. A process can't make a second JVM, even if the first has failed.
static CONTROL: Mutex<Option<Result<Channel>>> = Mutex::new(None);

/// What a thread in the JVM holds of its channel. An error is the reason why it has hung up.
pub(super) struct FarEnd {
    pub requests: Inbox<Vec<u8>>,
    pub replies: Sender<Result<Vec<u8>, String>>,
}

pub(super) struct Channel {
    number: u64,
    /// None once the thread has ended, or has been abandoned.
    requests: Option<Sender<Vec<u8>>>,
    replies: Inbox<Result<Vec<u8>, String>>,
}

pub(super) enum Reply {
    Done(Reader),
    /// A table function waits to hear whether more are wanted.
    Rows(Reader),
}

/// Is told how long a wait has lasted, and fails to end it.
pub(super) type Patience<'a> = dyn Fn(Duration) -> Result<()> + 'a;

/// Something in the JVM, which is freed with this.
pub(super) struct Handle(pub u64);

impl Handle {
    pub fn new() -> Self {
        Self(fresh_number())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        _ = control(Control::Forget, self.0, &[]);
    }
}

fn fresh_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Starts the JVM, unless it runs.
pub(super) fn ensure_jvm(environment: &Environment) -> Result<()> {
    let mut control = lock(&CONTROL);
    if control.is_none() {
        let (library, mut channel) = (super::locate::jvm_library()?, Channel::connected());
        let started = vm::start(&library, environment.jvm_options(), channel.number);
        *control = Some(started.and_then(|()| channel.receive(&|_| Ok(()))).map(|_| channel));
    }
    control.iter().find_map(|started| started.as_ref().err().cloned()).map_or(Ok(()), Err)
}

fn control(request: Control, number: u64, class_path: &[String]) -> Result<()> {
    let mut message = Writer::default();
    message.byte(request as u8).long(number).texts(class_path.iter());
    match &mut *lock(&CONTROL) {
        Some(Ok(channel)) => channel.ask(message, &|_| Ok(())).map(drop),
        _ => Err(Error::internal("the JVM isn't running")),
    }
}

/// A receiver that spins for a message before it sleeps, as long as that pays.
pub(super) struct Inbox<T> {
    receiver: Receiver<T>,
    /// How many waits are left until it spins again.
    rest: u32,
}

impl<T> Inbox<T> {
    fn new(receiver: Receiver<T>) -> Self {
        Self { receiver, rest: 0 }
    }

    pub fn receive(&mut self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        let start = Instant::now();
        while self.rest == 0 {
            if let Ok(message) = self.receiver.try_recv() {
                return Ok(message);
            }
            // On one core this lets the sender run. On a busy machine it may give a whole time slice away.
            std::thread::yield_now();
            self.rest = if start.elapsed() < SPIN { 0 } else { REST };
        }
        self.rest -= 1;
        self.receiver.recv_timeout(timeout)
    }
}

impl Channel {
    fn connected() -> Self {
        let (number, (requests, far_requests), (far_replies, replies)) = (fresh_number(), channel(), channel());
        vm::connect(number, FarEnd { requests: Inbox::new(far_requests), replies: far_replies });
        Self { number, requests: Some(requests), replies: Inbox::new(replies) }
    }

    /// Starts a thread that has Flink's classes from these JARs.
    pub fn open(class_path: &[String]) -> Result<Self> {
        let channel = Self::connected();
        control(Control::Start, channel.number, class_path).map(|()| channel)
    }

    pub fn is_open(&self) -> bool {
        self.requests.is_some()
    }

    /// For a request that gives no rows.
    pub fn ask(&mut self, request: Writer, patience: &Patience<'_>) -> Result<Reader> {
        if let Reply::Done(reply) = self.exchange(request, patience)? { Ok(reply) } else { Err(malformed()) }
    }

    pub fn exchange(&mut self, Writer(request): Writer, patience: &Patience<'_>) -> Result<Reply> {
        if request.len() > i32::MAX as usize - 8 {
            return Err(Error::data("one batch of arguments holds more than 2 GiB; lower 'sqlc.batch-size'"));
        }
        // A thread that has hung up has left its reason among the replies.
        self.requests.iter().zip([request]).for_each(|(requests, request)| _ = requests.send(request));
        self.receive(patience)
    }

    fn receive(&mut self, patience: &Patience<'_>) -> Result<Reply> {
        let start = Instant::now();
        let reply = loop {
            match self.replies.receive(POLL) {
                Ok(reply) => break reply,
                Err(RecvTimeoutError::Timeout) => patience(start.elapsed()).inspect_err(|_| self.abandon())?,
                Err(RecvTimeoutError::Disconnected) => break Err("its thread in the JVM has ended".into()),
            }
        };
        let mut reply = Reader::new(reply.inspect_err(|_| self.requests = None).map_err(Error::data)?);
        match reply.byte()? {
            DONE => Ok(Reply::Done(reply)),
            ROWS => Ok(Reply::Rows(reply)),
            FAILED => Err(Error::data(
                Some(reply.text()?)
                    .filter(|text| !text.is_empty())
                    .unwrap_or_else(|| "java.lang.OutOfMemoryError: the JVM's heap is full".to_owned()),
            )),
            _ => Err(malformed()),
        }
    }

    /// Ends the call under way, if that can be done. The thread closes its function whenever the call does end.
    pub fn abandon(&mut self) {
        self.requests = None;
        for request in [Control::Interrupt, Control::Stop] {
            let (_, deadline) = (control(request, self.number, &[]), Instant::now() + GRACE);
            loop {
                match self.replies.receive(deadline.saturating_duration_since(Instant::now())) {
                    Ok(Ok(_)) => {}
                    Err(RecvTimeoutError::Timeout) => break,
                    Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        }
    }
}
