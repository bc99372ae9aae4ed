//! Flink, in a JVM of its own. `java/reference` is the other end.
//!
//! A request is a count of texts, each after its length: `run` or `plan`, a statement, and the keys and values of the
//! settings. After a greeting, each reply is a [`Reply`], a length and its content. Counts and lengths are four bytes.
//! The JVM ends when its standard input does, so it can't outlive this process.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlc_frontend::Settings;
use sqlc_runtime::lock;
use sqlc_runtime::secrets::{Secrets, hidden_in_sql};
use tempfile::TempDir;

use super::cells::{Rows, cells};
use crate::command::failure::{Failure, Outcome};
use crate::command::interrupt;

const GREETING: &[u8] = b"sqlc.reference";
const MODE: &str = "execution.runtime-mode";
/// What the JVM itself says, in the scratch folder.
const ERRORS: &str = "stderr";
/// How often a wait looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(20);

/// The settings that Flink is given start so. Others would have it use another cluster, or write checkpoints.
const GIVEN: [&str; 6] = ["table.", "pipeline.", "parallelism.", "execution.batch", "taskmanager.memory.", MODE];
/// These keep catalogs and files outside the JVM.
const NOT_GIVEN: [&str; 2] = ["table.catalog-", "table.resources."];

#[derive(Clone, Copy)]
enum Reply {
    Ready,
    Columns,
    Added,
    Retracted,
    Done,
    Refused,
    Failed,
    Withheld,
}

const REPLIES: [Reply; 8] = {
    use Reply::*;
    [Ready, Columns, Added, Retracted, Done, Refused, Failed, Withheld]
};

/// What an engine gave for a query.
#[derive(Default)]
pub struct Answer {
    /// Each one's name and type.
    pub columns: Vec<(String, String)>,
    pub rows: Rows,
    pub time: Duration,
}

/// Why Flink gave none.
pub enum Silence {
    /// It couldn't parse, check or plan the statement.
    Refused(String),
    /// The job failed.
    Failed(String),
    /// The statement might change something outside the JVM.
    Withheld,
    /// The rows don't fit.
    TooLarge,
}

enum Event {
    Ready(String),
    Answered(Result<Answer, Silence>),
}

/// The JVM, until it is stopped, which another thread may do.
#[derive(Clone, Default)]
pub struct Process(Arc<Mutex<Option<(Child, TempDir)>>>);

impl Process {
    /// Ends the JVM, and removes its files. Gives its last words, without stack frames.
    pub fn stop(&self) -> String {
        // The lock is held to the end, or the process might die on another thread before the files are gone.
        let mut slot = lock(&self.0);
        let Some((mut child, scratch)) = slot.take() else { return String::new() };
        _ = child.kill();
        let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let said = String::from_utf8_lossy(&fs::read(scratch.path().join(ERRORS)).unwrap_or_default()).into_owned();
        let lines: Vec<_> = said.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('\t')).collect();
        if lines.is_empty() { status } else { lines[lines.len().saturating_sub(5)..].join("\n  ") }
    }
}

pub struct Flink {
    process: Process,
    requests: ChildStdin,
    events: Receiver<Event>,
    pub version: String,
    /// Those of the script so far, also where sqlc has refused one.
    pub settings: BTreeMap<String, String>,
    pub secrets: Secrets,
}

impl Flink {
    /// Starts the JVM that the `sqlc.java.*` settings describe. `room` is the most bytes of one result.
    pub fn start(process: Process, settings: &Settings, room: usize) -> Outcome<Self> {
        let mut scratch = tempfile::Builder::new();
        #[cfg(unix)]
        scratch.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = scratch.prefix("sqlc-verify-").tempdir()?;
        let mut command = sqlc_java::reference_command(settings, scratch.path())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(scratch.path().join(ERRORS))?);
        // Ctrl-C is ours alone. If it ended the JVM first, that would look like a crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let unstarted = |error| Failure::Failed(format!("Java doesn't start: {error}"));
        let mut child = command.spawn().map_err(unstarted)?;
        let (requests, replies) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        *lock(&process.0) = Some((child, scratch));

        let ((sender, events), mut secrets) = (sync_channel(1), Secrets::default());
        settings.entries().iter().for_each(|(key, value)| secrets.add_option(key, value));
        let mut flink = Self { process, requests, events, version: String::new(), settings: BTreeMap::new(), secrets };
        std::thread::Builder::new().spawn(move || listen(BufReader::with_capacity(1 << 16, replies), &sender, room))?;
        let Some(Event::Ready(version)) = flink.next_event()? else {
            let said = flink.last_words();
            // Unless a class of Flink's is named, the fault is the JVM's or its options'.
            let lacks_class = said.replace('/', ".").contains("org.apache.flink");
            let remedy = if lacks_class { sqlc_java::mend_flink() } else { String::new() };
            return Err(Failure::Failed(format!("Flink doesn't start: {said}\n{remedy}")));
        };
        flink.version = version;
        Ok(flink)
    }

    /// Whether Flink is given a setting.
    pub fn takes(key: &str) -> bool {
        GIVEN.iter().any(|start| key.starts_with(start)) && !NOT_GIVEN.iter().any(|start| key.starts_with(start))
    }

    /// Carries out a definition, and only plans a query or an `INSERT`.
    pub fn plan(&mut self, sql: &str) -> Outcome<Result<(), Silence>> {
        Ok(self.ask("plan", sql)?.map(drop))
    }

    pub fn run(&mut self, sql: &str) -> Outcome<Result<Answer, Silence>> {
        self.ask("run", sql)
    }

    fn ask(&mut self, action: &str, sql: &str) -> Outcome<Result<Answer, Silence>> {
        let streams = self.settings.get(MODE).is_some_and(|mode| mode.trim().eq_ignore_ascii_case("streaming"));
        let mut texts = vec![action, sql, MODE, if streams { "streaming" } else { "batch" }];
        let given = self.settings.iter().filter(|(key, _)| Self::takes(key) && *key != MODE);
        texts.extend(given.flat_map(|(key, value)| [key.as_str(), value]));
        let mut request = Vec::from((texts.len() as u32).to_be_bytes());
        for text in texts {
            request.extend((text.len() as u32).to_be_bytes().into_iter().chain(text.bytes()));
        }
        // If the JVM has gone, the wait finds that out.
        _ = self.requests.write_all(&request);
        let Some(Event::Answered(answer)) = self.next_event()? else {
            return Err(Failure::Failed(format!("Flink's JVM has ended: {}", self.last_words())));
        };
        Ok(answer.map_err(|silence| match silence {
            Silence::Refused(message) => Silence::Refused(self.hidden(&message)),
            Silence::Failed(message) => Silence::Failed(self.hidden(&message)),
            other => other,
        }))
    }

    /// None if the JVM has stopped talking.
    fn next_event(&self) -> Outcome<Option<Event>> {
        loop {
            let received = self.events.recv_timeout(POLL);
            interrupt::check()?;
            if !matches!(received, Err(RecvTimeoutError::Timeout)) {
                return Ok(received.ok());
            }
        }
    }

    fn last_words(&self) -> String {
        // A JVM that has closed its output needs a moment to get its own exit status.
        std::thread::sleep(5 * POLL);
        self.hidden(&self.process.stop())
    }

    fn hidden(&self, message: &str) -> String {
        hidden_in_sql(&self.secrets.scrubbed(message))
    }
}

impl Drop for Flink {
    fn drop(&mut self) {
        self.process.stop();
    }
}

/// Gathers replies into events, until either end has gone.
fn listen(mut replies: impl BufRead, events: &SyncSender<Event>, room: usize) -> io::Result<()> {
    // An agent or a wrapper of `java` may have its say first.
    (&mut replies).split(b'\n').find(|line| line.as_ref().map_or(true, |line| line == GREETING));
    let (mut answer, mut content) = (Some(Answer::default()), Vec::new());
    loop {
        let mut head = [0; 5];
        replies.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let reply = *REPLIES.get(usize::from(kind)).ok_or(io::ErrorKind::InvalidData)?;
        content.clear();
        (&mut replies).take(u32::from_be_bytes(length).into()).read_to_end(&mut content)?;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let event = match reply {
            Reply::Columns => {
                let mut texts = cells(&content).map(|cell| text(cell.content));
                let columns = std::iter::from_fn(|| texts.next().zip(texts.next())).collect();
                answer = Some(Answer { columns, ..Answer::default() });
                continue;
            }
            Reply::Added | Reply::Retracted => {
                answer.take_if(|own| {
                    own.rows.push(&content, if matches!(reply, Reply::Added) { 1 } else { -1 });
                    own.rows.held_bytes() > room
                });
                continue;
            }
            Reply::Ready => Event::Ready(text(&content)),
            Reply::Done => {
                let time = Duration::from_nanos(text(&content).parse().unwrap_or_default());
                Event::Answered(answer.map(|own| Answer { time, ..own }).ok_or(Silence::TooLarge))
            }
            Reply::Refused => Event::Answered(Err(Silence::Refused(text(&content)))),
            Reply::Failed => Event::Answered(Err(Silence::Failed(text(&content)))),
            Reply::Withheld => Event::Answered(Err(Silence::Withheld)),
        };
        answer = Some(Answer::default());
        events.send(event).map_err(|_| io::ErrorKind::BrokenPipe)?;
    }
}
