//! Parsed statements.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sqlc_runtime::{Position, Type};
use sqlparser::ast;

use super::Tree;

/// A statement.
pub enum Statement {
    /// `SELECT`, `VALUES`, `WITH` or `TABLE`.
    Query(QuerySyntax),
    /// `INSERT INTO`, `INSERT OVERWRITE` or `CREATE TABLE ... AS`.
    Insert(Insert),
    /// `EXPLAIN` of a query or an insert.
    Explain(Box<Statement>),
    /// A change to the catalog.
    Define(Definition),
    /// `SHOW` or `DESCRIBE`.
    Show(Show),
    /// `SET 'key' = 'value'`.
    Set(String, String),
    /// `RESET`, of one key or all.
    Reset(Option<String>),
    /// `ADD JAR`.
    AddJar(PathBuf),
    /// `REMOVE JAR`.
    RemoveJar(PathBuf),
    /// The start or end of a statement set, whose inserts run one after another.
    Nothing,
}

/// A query's syntax tree.
#[derive(Clone)]
pub struct QuerySyntax(pub(crate) Arc<Tree<Box<ast::Query>>>);

/// An expression's syntax tree, and its text.
#[derive(Clone)]
pub struct ExprSyntax {
    pub(crate) tree: Arc<Tree<ast::Expr>>,
    /// As it was written.
    pub text: String,
}

/// A name as it was written, with up to a catalog and a database before it.
#[derive(Clone, Debug)]
pub struct Path {
    /// Its parts; there is at least one.
    pub parts: Vec<String>,
    /// Where it stands.
    pub position: Option<Position>,
}

impl Path {
    pub(crate) fn of(parts: &[ast::Ident]) -> Self {
        let position = parts.first().and_then(super::position_of);
        Self { parts: parts.iter().map(|part| part.value.clone()).collect(), position }
    }

    /// The name without what qualifies it.
    pub fn last(&self) -> &str {
        self.parts.last().map_or("", String::as_str)
    }
}

/// `WITH ('key' = 'value', ...)`.
pub type Options = BTreeMap<String, String>;

/// `INSERT`.
pub struct Insert {
    /// The table.
    pub table: Path,
    /// Options from a hint, which override the table's.
    pub options: Options,
    /// Whether the table's rows are replaced.
    pub overwrite: bool,
    /// `PARTITION (column = value, ...)`.
    pub partition: Vec<(Path, ExprSyntax)>,
    /// The columns that the query fills; all, if empty.
    pub columns: Vec<Path>,
    /// The rows.
    pub query: QuerySyntax,
    /// The table to declare first, for `CREATE TABLE ... AS`.
    pub creates: Option<Box<NewTable>>,
}

/// What `CREATE TABLE ... AS` says of its table.
pub struct NewTable {
    /// Its comment and options. The query gives its columns.
    pub table: TableSyntax,
    /// `IF NOT EXISTS`.
    pub lenient: bool,
}

/// How long a definition lasts, and for a function, where it is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    /// `TEMPORARY SYSTEM`: a function in no database, which hides a built-in.
    TemporarySystem,
    /// `TEMPORARY`: hides a permanent object of the same name.
    Temporary,
    /// In the catalog.
    Permanent,
}

/// What a definition is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// A database.
    Database,
    /// A table.
    Table,
    /// A view.
    View,
    /// A function.
    Function,
}

/// A change to the catalog.
pub struct Definition {
    /// What kind of object it changes.
    pub kind: ObjectKind,
    /// In which scope.
    pub scope: Scope,
    /// The object's name.
    pub name: Path,
    /// `IF NOT EXISTS` or `IF EXISTS`.
    pub lenient: bool,
    /// What happens to it.
    pub action: Action,
}

impl Definition {
    /// Whether it changes an object that outlasts the session.
    pub fn is_permanent(&self) -> bool {
        self.scope == Scope::Permanent && !matches!(self.action, Action::Use)
    }
}

/// What a [`Definition`] does.
pub enum Action {
    /// `CREATE DATABASE`.
    CreateDatabase,
    /// `CREATE TABLE`.
    CreateTable(TableSyntax),
    /// `CREATE VIEW`.
    CreateView(ViewSyntax),
    /// `CREATE FUNCTION`.
    CreateFunction(FunctionBody),
    /// `ALTER FUNCTION`.
    AlterFunction(FunctionBody),
    /// `ALTER VIEW ... AS`.
    AlterView(ViewSyntax),
    /// `ALTER TABLE ... SET`.
    SetOptions(Options),
    /// `ALTER TABLE ... RESET`.
    ResetOptions(Vec<String>),
    /// `ALTER ... RENAME TO`.
    Rename(Path),
    /// `DROP`.
    Drop {
        /// Whether a database's objects go with it.
        cascade: bool,
    },
    /// `USE`.
    Use,
}

/// The body of `CREATE TABLE`.
#[derive(Clone, Default)]
pub struct TableSyntax {
    /// Its columns, stored and computed.
    pub columns: Vec<ColumnSyntax>,
    /// `WATERMARK FOR column AS expression`.
    pub watermark: Option<(Path, ExprSyntax)>,
    /// `PRIMARY KEY`.
    pub primary_key: Vec<Path>,
    /// `PARTITIONED BY`.
    pub partition_keys: Vec<Path>,
    /// `COMMENT`.
    pub comment: Option<String>,
    /// `WITH`.
    pub options: Options,
}

/// A column of `CREATE TABLE`.
#[derive(Clone)]
pub struct ColumnSyntax {
    /// Its name.
    pub name: Path,
    /// Where its values come from.
    pub content: ColumnContent,
    /// `COMMENT`.
    pub comment: Option<String>,
}

/// Where a column's values come from.
#[derive(Clone)]
pub enum ColumnContent {
    /// The table stores them, with this type and nullability.
    Stored(Type, bool),
    /// They are computed from the stored columns.
    Computed(ExprSyntax),
}

/// The body of `CREATE VIEW`.
#[derive(Clone)]
pub struct ViewSyntax {
    /// Its own names for the query's columns, if it has any.
    pub columns: Vec<Path>,
    /// Its query.
    pub query: QuerySyntax,
    /// The query as it was written.
    pub text: String,
}

/// The body of `CREATE FUNCTION`.
pub enum FunctionBody {
    /// An expression.
    Sql(FunctionSyntax),
    /// A class.
    Class(ClassSyntax),
}

/// `AS 'class' LANGUAGE name USING JAR 'path', ...`.
#[derive(Clone, PartialEq, Eq)]
pub struct ClassSyntax {
    /// The class's name.
    pub class: String,
    /// The language in upper case, if one is named.
    pub language: Option<String>,
    /// The JARs.
    pub jars: Vec<PathBuf>,
}

/// `(parameters) RETURNS type RETURN expression`.
#[derive(Clone)]
pub struct FunctionSyntax {
    /// Each parameter's name and type, and whether it takes NULL.
    pub parameters: Vec<(Path, Type, bool)>,
    /// `RETURNS`.
    pub result: Type,
    /// `RETURN`.
    pub body: ExprSyntax,
}

/// A question about the session.
pub enum Show {
    /// `SHOW CATALOGS`, `DATABASES`, `TABLES`, `VIEWS`, `FUNCTIONS` or `USER FUNCTIONS`.
    Names(Listing, Option<Path>, Option<NameFilter>),
    /// `SHOW CURRENT CATALOG`.
    CurrentCatalog,
    /// `SHOW CURRENT DATABASE`.
    CurrentDatabase,
    /// `DESCRIBE` or `SHOW COLUMNS`.
    Columns(Path, Option<NameFilter>),
    /// `SHOW CREATE TABLE` or `VIEW`.
    Create(ObjectKind, Path),
    /// A bare `SET`.
    Settings,
    /// `SHOW JARS`.
    Jars,
}

/// What `SHOW` can list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The one catalog.
    Catalogs,
    /// Its databases.
    Databases,
    /// A database's tables and views.
    Tables,
    /// A database's views.
    Views,
    /// Built-in and user functions.
    Functions,
    /// User functions.
    UserFunctions,
}

/// `[NOT] LIKE` or `ILIKE`.
pub struct NameFilter {
    /// The pattern.
    pub pattern: String,
    /// `NOT`.
    pub negated: bool,
    /// `ILIKE`.
    pub ignore_case: bool,
}
