//! Bare `sqlc`: a shell.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Instant;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::{FileHistory, History};
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Config, Editor, Helper};
use sqlc_frontend::syntax::ends_between_statements;
use sqlc_runtime::secrets::sql_has_secret;

use crate::command::failure::{Failure, Outcome};
use crate::command::inputs::Inputs;
use crate::command::output::Output;
use crate::command::script::{Script, steps};
use crate::command::{interrupt, run};
use crate::{Session, StatementKind};

const HISTORY_ENTRIES: usize = 1_000;

const HELP: &str = "\
End each statement with a semicolon. Until then, Enter starts a new line.

  SHOW TABLES;  SHOW USER FUNCTIONS;  DESCRIBE table;  EXPLAIN query;  SET;

  Up, Down   move between lines, and through the history
  Ctrl-R     search the history
  Ctrl-C     cancel the running query, or drop what has been typed
  Ctrl-D     leave, as QUIT and EXIT do";

pub fn main(inputs: Inputs) -> Outcome {
    if !io::stdin().is_terminal() {
        return run::main(&inputs.into());
    }
    let (mut session, scripts) = inputs.open_named()?;
    interrupt::cancel_only()?;
    carry_out(&mut session, &scripts, false)?;

    let config = Config::builder().max_history_size(HISTORY_ENTRIES).map_err(terminal_failure)?.build();
    // The editor's history has every entry, and this one those that may be kept in a file.
    let mut saved = FileHistory::with_config(&config);
    let mut editor = Editor::<Statements, FileHistory>::with_config(config).map_err(terminal_failure)?;
    editor.set_helper(Some(Statements));
    // The shell is as good without a history file, so failures to read and write one are ignored.
    let history = history_file();
    _ = history.as_ref().map(|path| editor.load_history(path).and(saved.load(path)));
    say(&format!("sqlc {}. End statements with a semicolon; type HELP for more.", env!("CARGO_PKG_VERSION")));
    loop {
        let entry = match editor.readline("sqlc> ") {
            Ok(entry) => entry,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(terminal_failure(error)),
        };
        _ = editor.add_history_entry(entry.trim());
        if !sql_has_secret(&entry) && saved.add(entry.trim()).is_ok_and(|is_new| is_new) {
            _ = history.as_ref().map(|path| saved.append(path));
        }
        interrupt::reset();
        match Word::of(&entry) {
            Some(Word::Quit) => return Ok(()),
            Some(Word::Help) => say(HELP),
            None => match carry_out(&mut session, &[Script::unnamed(&entry)], true) {
                Ok(()) => {}
                Err(Failure::OutputClosed) => return Ok(()),
                Err(failure) => _ = failure.report(),
            },
        }
    }
}

/// Stops at the first error. What has been typed is answered with a line on each statement.
fn carry_out(session: &mut Session, scripts: &[Script], is_typed: bool) -> Outcome {
    steps(scripts).try_for_each(|step| {
        let (step, start) = (step?, Instant::now());
        let kind = step.statement.kind();
        let rows = run::carry_out(session, step, &mut Output::default())?;
        let time = start.elapsed();
        match (kind, rows) {
            _ if !is_typed => {}
            (StatementKind::Query, Some(1)) => say(&format!("1 row in {time:.1?}")),
            (StatementKind::Query, Some(rows)) => say(&format!("{rows} rows in {time:.1?}")),
            (StatementKind::Insert, _) => say(&format!("written in {time:.1?}")),
            (StatementKind::Change, _) => say("done"),
            _ => {}
        }
        Ok(())
    })
}

fn say(text: &str) {
    _ = writeln!(io::stderr(), "{text}");
}

fn terminal_failure(error: ReadlineError) -> Failure {
    Failure::Failed(format!("the terminal can't be read: {error}"))
}

fn history_file() -> Option<PathBuf> {
    match std::env::var_os("SQLC_HISTORY") {
        Some(path) => (!path.is_empty()).then(|| path.into()),
        None => std::env::home_dir().map(|home| home.join(".sqlc_history")),
    }
}

/// What the shell answers by itself, with or without a semicolon.
enum Word {
    Quit,
    Help,
}

impl Word {
    fn of(entry: &str) -> Option<Self> {
        match &*entry.trim().trim_end_matches(';').trim_end().to_lowercase() {
            "quit" | "exit" => Some(Self::Quit),
            "help" => Some(Self::Help),
            _ => None,
        }
    }
}

/// Keeps the editor open until every statement has its semicolon.
struct Statements;

impl Validator for Statements {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let is_whole = ends_between_statements(context.input()) || Word::of(context.input()).is_some();
        Ok(if is_whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Completer for Statements {
    type Candidate = String;
}

impl Hinter for Statements {
    type Hint = String;
}

impl Highlighter for Statements {}

impl Helper for Statements {}
