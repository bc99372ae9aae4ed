//! SQL text, and the name that its errors go by.

use std::path::Path;
use std::{fs, io};

use sqlc_frontend::syntax::{StatementText, split};
use sqlc_runtime::secrets::hidden_in_sql;

use crate::command::failure::{Failure, Outcome};
use crate::{Error, Position, Statement};

/// The path that stands for the standard input.
pub const STDIN: &str = "-";

pub struct Script {
    /// Its file, if it has one.
    name: Option<String>,
    text: String,
}

impl Script {
    pub fn unnamed(text: &str) -> Self {
        Self { name: None, text: text.to_owned() }
    }

    pub fn read(path: &Path) -> Outcome<Self> {
        let (name, text) = match path == STDIN {
            true => {
                sqlc_connectors::claim_stdin("the script")?;
                ("stdin".to_owned(), io::read_to_string(io::stdin()))
            }
            false => (path.display().to_string(), fs::read_to_string(path)),
        };
        match text {
            // With CR alone for line ends, the first comment would swallow the script.
            Ok(text) if !text.contains('\n') => Ok(Self { name: Some(name), text: text.replace('\r', "\n") }),
            Ok(text) => Ok(Self { name: Some(name), text }),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(Failure::Failed(format!("{name}: this isn't UTF-8 text; save the script as UTF-8")))
            }
            Err(error) => Err(Error::from(error).context(name).into()),
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    fn failure(&self, error: &Error) -> Failure {
        Failure::worded(error, |error| match &self.name {
            Some(name) => format!("{name}, {error}"),
            None => error.to_string(),
        })
    }
}

/// The text of a statement, which may not parse, and the script that it stands in.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    source: StatementText<'a>,
    script: &'a Script,
}

/// A statement, and where it stands.
pub struct Step<'a> {
    pub statement: Statement<'a>,
    pub piece: Piece<'a>,
}

/// The pieces of the scripts. Each is parsed when it is reached.
pub fn pieces(scripts: &[Script]) -> impl Iterator<Item = (Piece<'_>, crate::Result<Statement<'_>>)> {
    scripts.iter().flat_map(|script| {
        split(&script.text).map(move |source| Piece { source, script }).zip(crate::statements(&script.text))
    })
}

/// The statements of the scripts. Each is parsed when it is reached.
pub fn steps(scripts: &[Script]) -> impl Iterator<Item = Outcome<Step<'_>>> {
    pieces(scripts)
        .map(|(piece, parsed)| parsed.map(|statement| Step { statement, piece }).map_err(|e| piece.script.failure(&e)))
}

impl<'a> Piece<'a> {
    pub fn text(&self) -> &'a str {
        self.source.text
    }

    pub fn position(&self) -> Position {
        self.source.start
    }

    /// Where it starts, such as `risk.sql, line 3`.
    pub fn place(&self) -> String {
        let line = self.position().line;
        self.script.name.as_ref().map_or_else(|| format!("line {line}"), |name| format!("{name}, line {line}"))
    }

    /// Its first words, on one line.
    pub fn opening(&self) -> String {
        const LENGTH: usize = 60;
        let text = hidden_in_sql(self.text());
        let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
        let mut characters = words.skip(1);
        let opening: String = characters.by_ref().take(LENGTH).collect();
        opening + if characters.next().is_some() { "..." } else { "" }
    }
}

impl Step<'_> {
    pub fn with_text_results(self) -> Self {
        Self { statement: self.statement.with_text_results(), ..self }
    }

    /// The failure for an error of this statement.
    pub fn failure(&self, error: Error) -> Failure {
        if error.position().is_some() || self.piece.script.name.is_none() {
            return self.piece.script.failure(&error);
        }
        // The place comes last, since a bad row has a file and a line of its own.
        Failure::worded(&error, |error| format!("{error}\n  in the statement at {}", self.piece.place()))
    }
}
