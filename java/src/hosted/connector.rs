//! Flink's connectors, from their JARs. Their tables can be looked up, and no more.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sqlc_frontend::Settings;
use sqlc_frontend::external::declined;
use sqlc_runtime::connector::{Connector, Sink, Source, TableSpec};
use sqlc_runtime::lookup::{CachePolicy, Lookup, LookupPolicy};
use sqlc_runtime::{Error, InvalidResults, Result, Type, did_you_mean};

use super::asked::Asked;
use super::channel::Handle;
use super::locate::{Environment, is_named};
use super::message::{Reader, Writer};
use super::site::{Site, ask};
use super::workspace::{Request, Workspace};
use crate::language::Java;
use crate::placement::Mode;

/// How the names of the JARs that come with Flink begin. None has a connector with a lookup.
#[rustfmt::skip]
const SHIPPED: [&str; 10] = [
    "flink-cep", "flink-connector-files", "flink-csv", "flink-dist", "flink-json", "flink-scala", "flink-table-api",
    "flink-table-planner", "flink-table-runtime", "log4j",
];

/// Starts the JVM only if one of the session's JARs, or one that has been put among Flink's, lists factories.
pub(crate) fn find_connector(
    java: &Java,
    name: &str,
    paths: &[&Path],
    settings: &Settings,
) -> Result<Option<Arc<dyn Connector>>> {
    let (environment, jars) =
        (Environment::of(settings), paths.iter().map(|path| java.jar(path)).collect::<Result<Vec<_>>>()?);
    let is_added = |path: &Path| {
        !SHIPPED.iter().any(|start| is_named(path, start)) && java.jar(path).is_ok_and(|jar| jar.has_factories())
    };
    if !jars.iter().any(|jar| jar.has_factories())
        && !environment.flink_jars().iter().flatten().any(|own| is_added(own))
    {
        return Ok(None);
    }
    if Mode::of(settings) == Mode::Native {
        return Err(declined(format!("the connector '{name}' can only come from a JAR")));
    }
    let workspace = java.workspaces.with(&environment, &jars).map_err(|error| {
        Error::sql(format!("looking for the connector '{name}' in JARs needs a JVM, but {}", error.message()))
    })?;
    let mut reply = ask(&workspace, Request::Connectors.begin())?;
    let (names, failures) = (reply.texts()?, reply.texts()?);
    if names.iter().any(|own| own == name) {
        let configuration = settings.entries().iter().map(|(key, value)| (key.clone(), value.clone())).collect();
        return Ok(Some(Arc::new(InJar { name: name.to_owned(), workspace, configuration })));
    }
    let failed: String = failures.iter().map(|failure| format!("\n  a factory can't be loaded: {failure}")).collect();
    match did_you_mean(name, &names) + &failed {
        advice if advice.is_empty() => Ok(None),
        advice => Err(Error::sql(format!("no JAR has the connector '{name}'{advice}"))),
    }
}

struct InJar {
    name: String,
    workspace: Arc<Workspace>,
    configuration: BTreeMap<String, String>,
}

impl InJar {
    fn refuse<T>(&self, table: &TableSpec, verb: &str) -> Result<T> {
        Err(Error::sql(format!(
            "the table '{0}' can't be {verb}: its connector '{1}' is from a JAR, and sqlc uses those only in JOIN {0} \
             FOR SYSTEM_TIME AS OF ...",
            table.name, self.name
        )))
    }

    /// As `sqlc.host.Connectors` reads it.
    fn request(&self, handle: &Handle, table: &TableSpec, keys: &[usize]) -> Writer {
        let (mut request, mut options, mut configuration) =
            (Request::LookUp.begin(), table.options.clone(), self.configuration.clone());
        options.insert("connector".into(), self.name.clone());
        // Flink's defaults for these aren't sqlc's.
        configuration.insert("execution.runtime-mode".into(), if table.streams { "STREAMING" } else { "BATCH" }.into());
        configuration.entry("table.local-time-zone".into()).or_insert_with(|| table.zone.to_string());
        request.long(handle.0).bytes(&table.name).ty(Type::row(table.columns.clone()), false, None);
        for columns in [&table.primary_key, &table.partition_keys] {
            request.texts(columns.iter().map(|&index| &table.columns[index].name));
        }
        for entries in [options, configuration] {
            request.count(entries.len());
            entries.iter().for_each(|(key, value)| _ = request.bytes(key).bytes(value));
        }
        request.ints(keys.iter().map(|&index| index as i32)).flag(table.invalid_results == InvalidResults::Refuse);
        request.bytes(&table.name).count(keys.len());
        for &index in keys {
            request.ty(table.columns[index].ty, false, None);
            // It is no literal.
            request.flag(false);
        }
        request
    }

    fn asked(&self, table: &TableSpec, keys: &[usize]) -> Result<Asked> {
        let handle = Handle::new();
        let mut reply = ask(&self.workspace, self.request(&handle, table, keys))?;
        let site = Arc::new(Site::read(self.workspace.clone(), handle, keys.len(), &mut reply)?);
        let (class, is_async) = (reply.text()?, reply.flag()?);
        site.compile().map_err(|error| error.context(format!("{class} has no eval for these keys")))?;
        // A connector does its own retries.
        let policy = LookupPolicy { cache: cache_in(&mut reply)?, ..LookupPolicy::default() };
        let description = format!("'{}', by {class} on the JVM", self.name);
        Ok(Asked { site, description, is_async, table: Some((keys.to_vec(), policy)) })
    }
}

fn cache_in(reply: &mut Reader) -> Result<Option<CachePolicy>> {
    if !reply.flag()? {
        return Ok(None);
    }
    let mut limit = || reply.long().map(|limit| u64::try_from(limit).ok());
    Ok(Some(CachePolicy {
        max_rows: limit()?.map(|rows| rows as usize),
        expire_after_write: limit()?.map(Duration::from_millis),
        expire_after_access: limit()?.map(Duration::from_millis),
        keeps_misses: reply.flag()?,
    }))
}

impl Connector for InJar {
    fn source(&self, table: &TableSpec) -> Result<Arc<dyn Source>> {
        self.refuse(table, "scanned")
    }

    fn sink(&self, table: &TableSpec) -> Result<Arc<dyn Sink>> {
        self.refuse(table, "written")
    }

    /// As in Flink, the key is every column that is offered.
    fn lookup(&self, table: &TableSpec, offered: &[usize]) -> Result<Option<Arc<dyn Lookup>>> {
        if offered.is_empty() {
            return Err(Error::sql(format!(
                "a lookup in '{}' needs a condition that makes one of its columns equal to a value of the row",
                table.name
            )));
        }
        let asked = self.asked(table, offered).map_err(|error| error.context(format!("table '{}'", table.name)))?;
        Ok(Some(Arc::new(asked)))
    }
}
