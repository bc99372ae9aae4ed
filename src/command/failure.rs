//! Why the command stops: its message and its exit status.

use std::fmt::Display;
use std::io::{self, Write};

use sqlc_runtime::text::printable;

use crate::{Error, ErrorKind};

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    /// The command line is wrong.
    Usage(String),
    /// The SQL or the data is wrong, or the system refused.
    Failed(String),
    /// Whoever read the output has had enough, as `head` does.
    OutputClosed,
    Cancelled,
    /// The output has said what is wrong, and this is the exit status.
    #[cfg(feature = "java")]
    Reported(u8),
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// The failure for an error, whose message `word` makes of the error's own.
    pub fn worded(error: &Error, word: impl FnOnce(&Error) -> String) -> Self {
        match error.kind() {
            ErrorKind::Io(io::ErrorKind::BrokenPipe) => Self::OutputClosed,
            ErrorKind::Cancelled => Self::Cancelled,
            _ => Self::Failed(word(error)),
        }
    }

    /// [`Failure::report`], except that a process which is about to die of a signal needn't say that it was cancelled.
    pub fn report_unless_signalled(&self) -> u8 {
        if matches!(self, Self::Cancelled) && crate::command::interrupt::is_signalled() { 1 } else { self.report() }
    }

    /// Tells the user, and gives the exit status.
    pub fn report(&self) -> u8 {
        let (message, status) = match self {
            Self::OutputClosed => return 0,
            #[cfg(feature = "java")]
            Self::Reported(status) => return *status,
            Self::Usage(message) => (format!("error: {message}\n\nFor more information, try '--help'."), 2),
            Self::Failed(message) => (format!("error: {message}"), 1),
            Self::Cancelled => ("cancelled".to_owned(), 1),
        };
        // Messages quote data. If stderr is closed, the status still tells.
        _ = message.lines().try_for_each(|line| writeln!(io::stderr(), "{}", printable(line)));
        status
    }
}

pub fn warn(message: &str) {
    _ = writeln!(io::stderr(), "warning: {}", printable(message));
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::worded(&error, Error::to_string)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}
