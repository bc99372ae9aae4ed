//! The statements of a script.

use std::path::PathBuf;

use sqlc_frontend::syntax::{self, Action, FunctionBody};
use sqlc_runtime::{Error, Position, Result};

/// One parsed statement, for [`Session::apply`](crate::Session::apply).
pub struct Statement<'a> {
    pub(crate) syntax: syntax::Statement,
    pub(crate) as_text: bool,
    script: &'a str,
    pub(crate) source: syntax::StatementText<'a>,
}

/// What a [`Statement`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// It computes rows: `SELECT`, `VALUES` or `WITH`.
    Query,
    /// It writes rows to a table: `INSERT` or `CREATE TABLE ... AS`.
    Insert,
    /// It gives rows about the session: `SHOW`, `DESCRIBE` or `EXPLAIN`.
    Question,
    /// It changes the session: `CREATE`, `ALTER`, `DROP`, `USE`, `SET`, `RESET`, `ADD JAR` or `REMOVE JAR`.
    Change,
}

/// The statements of a script. Each is parsed when it is reached.
pub fn statements(script: &str) -> impl Iterator<Item = Result<Statement<'_>>> {
    let script = script.strip_prefix('\u{feff}').unwrap_or(script);
    syntax::split(script).map(move |source| match syntax::parse(source) {
        Ok(syntax) => Ok(Statement { syntax, as_text: false, script, source }),
        Err(error) => Err(error.quoting(script)),
    })
}

impl<'a> Statement<'a> {
    /// Parses a text that holds exactly one statement.
    pub fn parse(sql: &'a str) -> Result<Self> {
        let mut all = statements(sql);
        let first = all.next().ok_or_else(|| Error::sql("there is no statement"))??;
        match all.next().transpose()? {
            Some(second) => Err(second.placed(Error::sql("only one statement can stand here"))),
            None => Ok(first),
        }
    }

    /// What it does.
    pub fn kind(&self) -> StatementKind {
        match self.syntax {
            syntax::Statement::Query(_) => StatementKind::Query,
            syntax::Statement::Insert(_) => StatementKind::Insert,
            syntax::Statement::Explain(_) | syntax::Statement::Show(_) => StatementKind::Question,
            _ => StatementKind::Change,
        }
    }

    /// Whether it can be [explained](crate::Session::explain_statement): a query, an `INSERT`, or `EXPLAIN` of one.
    #[cfg(feature = "cli")]
    pub(crate) fn has_plan(&self) -> bool {
        matches!(
            self.syntax,
            syntax::Statement::Query(_) | syntax::Statement::Insert(_) | syntax::Statement::Explain(_)
        )
    }

    /// Its text, without the semicolon.
    pub fn text(&self) -> &'a str {
        self.source.text
    }

    /// Where it starts in its script.
    pub fn position(&self) -> Position {
        self.source.start
    }

    /// The JARs that it names, so that you can say where they are on this machine.
    #[doc(hidden)]
    pub fn jars_mut(&mut self) -> &mut [PathBuf] {
        match &mut self.syntax {
            syntax::Statement::AddJar(path) | syntax::Statement::RemoveJar(path) => std::slice::from_mut(path),
            syntax::Statement::Define(definition) => match &mut definition.action {
                Action::CreateFunction(FunctionBody::Class(own)) | Action::AlterFunction(FunctionBody::Class(own)) => {
                    &mut own.jars
                }
                _ => &mut [],
            },
            _ => &mut [],
        }
    }

    /// The table's name, if it is a `CREATE TABLE`.
    #[doc(hidden)]
    pub fn created_table(&self) -> Option<&str> {
        let syntax::Statement::Define(definition) = &self.syntax else { return None };
        matches!(definition.action, Action::CreateTable(_)).then(|| definition.name.last())
    }

    /// Has a `CREATE TABLE` declare a table whose rows are pushed, whatever its options say.
    #[doc(hidden)]
    pub fn make_input(&mut self) {
        if let syntax::Statement::Define(syntax::Definition { action: Action::CreateTable(table), .. }) =
            &mut self.syntax
        {
            table.options = [("connector".to_owned(), "input".to_owned())].into();
        }
    }

    /// Has a query spell its numbers, booleans, times and intervals as `CAST(x AS STRING)` does, in its own loop.
    /// A result of more than 200 columns is left as it is, which [`Query::columns`](crate::Query::columns) shows.
    #[cfg(feature = "cli")]
    pub(crate) fn with_text_results(self) -> Self {
        Self { as_text: true, ..self }
    }

    /// Points an error at this statement, unless it points into it already, and quotes the line.
    pub(crate) fn placed(&self, error: Error) -> Error {
        error.at(self.position()).quoting(self.script)
    }
}
