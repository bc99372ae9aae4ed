//! The tables, views and functions of a session, and how a name finds one.

mod classes;
mod define;
mod show;
mod stored;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use classes::ClassFunction;
pub use show::Listed;
use sqlc_runtime::connector::{Connector, Source};
use sqlc_runtime::function::{NativeAggregate, NativeFunction, NativeTableFunction};
use sqlc_runtime::lookup::NativeLookup;
use sqlc_runtime::{Column, Error, Result, did_you_mean};

use crate::builtins::{self, Builtin};
use crate::external::Language;
use crate::syntax::{FunctionSyntax, Options, Path, Scope, TableSyntax, ViewSyntax};

/// The name of the one catalog.
pub const CATALOG: &str = "default_catalog";
/// The database that a session starts in.
pub(crate) const DEFAULT_DATABASE: &str = "default_database";

/// Everything that has a name.
#[derive(Clone)]
pub struct Catalog {
    databases: BTreeSet<String>,
    current: String,
    relations: BTreeMap<Key, Arc<Relation>>,
    functions: BTreeMap<Key, Function>,
    connectors: BTreeMap<String, Arc<dyn Connector>>,
    /// By name. The first is that of a function which names none.
    languages: Vec<(String, Arc<dyn Language>)>,
    /// From `ADD JAR`, in the order of their adding.
    jars: Vec<PathBuf>,
}

/// Where an object is kept. A system function has an empty database, and every function a lower-case name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    pub database: String,
    pub name: String,
    pub scope: Scope,
}

/// What `FROM` can name. Definitions are kept as syntax and bound at each use, so that they see what the catalog
/// holds then, as in Flink. The names in them are looked up in the database that was current at `CREATE`.
#[derive(Clone)]
pub(crate) enum Relation {
    Table {
        syntax: TableSyntax,
        context: String,
    },
    View {
        syntax: ViewSyntax,
        context: String,
    },
    /// From the library. Without a source, its batches are pushed.
    Registered {
        columns: Arc<[Column]>,
        source: Option<Arc<dyn Source>>,
    },
    /// From the library too. Its rows can only be looked up.
    Lookup {
        columns: Arc<[Column]>,
        function: NativeLookup,
        options: Options,
    },
}

/// A user's function.
#[derive(Clone)]
pub(crate) enum Function {
    Sql { syntax: Arc<FunctionSyntax>, context: String },
    Native(NativeFunction),
    NativeTable(NativeTableFunction),
    NativeAggregate(NativeAggregate),
    NativeLookup(NativeLookup, Options),
    Class(ClassFunction),
}

/// What a call's name stands for.
pub(crate) enum Callee<'a> {
    Builtin(&'static Builtin),
    User(&'a Key, &'a Function),
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            databases: BTreeSet::from([DEFAULT_DATABASE.to_owned()]),
            current: DEFAULT_DATABASE.to_owned(),
            relations: BTreeMap::new(),
            functions: BTreeMap::new(),
            connectors: BTreeMap::new(),
            languages: Vec::new(),
            jars: Vec::new(),
        }
    }
}

impl Catalog {
    /// The database that unqualified names are in.
    pub(crate) fn current_database(&self) -> &str {
        &self.current
    }

    /// Adds or replaces a temporary table of the current database.
    pub fn register_table(&mut self, name: &str, columns: Vec<Column>, source: Option<Arc<dyn Source>>) -> Result<()> {
        crate::bind::require_distinct(columns.iter().map(|column| (&*column.name, None)), "column")?;
        let key = Key { database: self.current.clone(), name: name.to_owned(), scope: Scope::Temporary };
        self.relations.insert(key, Arc::new(Relation::Registered { columns: columns.into(), source }));
        Ok(())
    }

    /// Adds or replaces a temporary system function.
    pub fn register_function(&mut self, name: &str, function: NativeFunction) {
        self.functions.insert(system_key(name), Function::Native(function));
    }

    /// The same for a table function.
    pub fn register_table_function(&mut self, name: &str, function: NativeTableFunction) {
        self.functions.insert(system_key(name), Function::NativeTable(function));
    }

    /// The same for an aggregate or a table aggregate.
    pub fn register_aggregate(&mut self, name: &str, function: NativeAggregate) {
        self.functions.insert(system_key(name), Function::NativeAggregate(function));
    }

    /// The same for an asynchronous scalar function.
    pub fn register_async_function(&mut self, name: &str, function: NativeLookup) {
        self.functions.insert(system_key(name), Function::NativeLookup(function, Options::new()));
    }

    /// Adds or replaces both a temporary table and a table function.
    pub fn register_lookup(&mut self, name: &str, function: NativeLookup, options: &[(&str, &str)]) -> Result<()> {
        let options: Options = options.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        let columns: Arc<[_]> = [&function.keys[..], &function.columns].concat().into();
        crate::bind::policy_of(name, options.clone())?;
        crate::bind::require_distinct(columns.iter().map(|column| (&*column.name, None)), "column")?;
        self.functions.insert(system_key(name), Function::NativeLookup(function.clone(), options.clone()));
        let key = Key { database: self.current.clone(), name: name.to_owned(), scope: Scope::Temporary };
        self.relations.insert(key, Arc::new(Relation::Lookup { columns, function, options }));
        Ok(())
    }

    /// Adds or replaces what `'connector' = 'name'` stands for.
    pub fn register_connector(&mut self, name: &str, connector: Arc<dyn Connector>) {
        self.connectors.insert(name.to_owned(), connector);
    }

    /// One that has been registered.
    pub(crate) fn connector(&self, name: &str) -> Result<Arc<dyn Connector>> {
        self.connectors.get(name).cloned().ok_or_else(|| {
            let names: Vec<_> = self.connectors.keys().map(|name| format!("'{name}'")).collect();
            let known =
                if names.is_empty() { "none is registered".into() } else { format!("there are {}", names.join(", ")) };
            Error::unsupported(format!(
                "the connector '{name}' ({known}){}",
                did_you_mean(name, self.connectors.keys())
            ))
        })
    }

    /// The table or view; a temporary one hides a permanent one.
    pub(crate) fn relation(&self, path: &Path, context: &str) -> Result<(&Key, &Relation)> {
        let key = self.locate(path, context, Scope::Temporary)?;
        in_either_scope(&self.relations, &key).map(|(key, relation)| (key, &**relation)).ok_or_else(|| {
            let near = did_you_mean(&key.name, names_in(&self.relations, &key.database));
            Error::sql(format!("there is no table or view '{}'{near}", path.parts.join("."))).at(path.position)
        })
    }

    /// A bare name is a temporary system function, a core built-in, a temporary function, a permanent one or another
    /// built-in, in that order. A qualified name is a temporary or a permanent function.
    pub(crate) fn function(&self, path: &Path, context: &str) -> Result<Callee<'_>> {
        let (name, upper) = (path.last(), path.last().to_uppercase());
        let is_bare = path.parts.len() == 1;
        if is_bare && let Some((key, function)) = self.functions.get_key_value(&system_key(name)) {
            return Ok(Callee::User(key, function));
        }
        let key = Key { name: name.to_lowercase(), ..self.locate(path, context, Scope::Temporary)? };
        if let Some((key, function)) = in_either_scope(&self.functions, &key)
            && !(is_bare && builtins::is_core(&upper))
        {
            return Ok(Callee::User(key, function));
        }
        if is_bare && let Some(builtin) = builtins::find(&upper) {
            return Ok(Callee::Builtin(builtin));
        }
        if is_bare && builtins::is_missing(&upper) {
            return Err(Error::unsupported(format!("the function {upper}")));
        }
        let users = names_in(&self.functions, &key.database).chain(names_in(&self.functions, ""));
        let near = did_you_mean(name, users.chain(builtins::function_names().map(|name| -> &str { name })));
        let near = builtins::known_as(&upper).map_or(near, |own| format!("; did you mean '{own}'?"));
        Err(Error::sql(format!("there is no function '{}'{near}", path.parts.join("."))))
    }

    /// Where a name of up to three parts points.
    fn locate(&self, path: &Path, context: &str, scope: Scope) -> Result<Key> {
        let (name, qualifiers) = path.parts.split_last().expect("a path has a part");
        let database = if qualifiers.is_empty() { context } else { self.database(qualifiers, path)? };
        Ok(Key { database: database.to_owned(), name: name.clone(), scope })
    }

    /// The existing database that `[catalog.]database` names.
    fn database<'a>(&self, parts: &'a [String], path: &Path) -> Result<&'a str> {
        let name = database_name(parts, path)?;
        if !self.databases.contains(name) {
            let near = did_you_mean(name, &self.databases);
            return Err(Error::sql(format!("there is no database '{name}'{near}")).at(path.position));
        }
        Ok(name)
    }
}

fn database_name<'a>(parts: &'a [String], path: &Path) -> Result<&'a str> {
    match parts {
        [name] => Ok(name),
        [catalog, name] if catalog == CATALOG => Ok(name),
        [catalog, _] => Err(Error::sql(format!("there is no catalog '{catalog}', only '{CATALOG}'")).at(path.position)),
        _ => Err(Error::sql(format!("the name '{}' has too many parts", path.parts.join("."))).at(path.position)),
    }
}

fn system_key(name: &str) -> Key {
    Key { database: String::new(), name: name.to_lowercase(), scope: Scope::TemporarySystem }
}

fn in_either_scope<'a, T>(objects: &'a BTreeMap<Key, T>, temporary: &Key) -> Option<(&'a Key, &'a T)> {
    objects
        .get_key_value(temporary)
        .or_else(|| objects.get_key_value(&Key { scope: Scope::Permanent, ..temporary.clone() }))
}

fn names_in<'a, T>(objects: &'a BTreeMap<Key, T>, database: &str) -> impl Iterator<Item = &'a str> {
    objects.keys().filter(move |key| key.database == database).map(|key| &*key.name)
}
