//! The arguments that every command takes: its SQL, its settings and its tables.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::Session;
use crate::command::failure::{Failure, Outcome};
use crate::command::interrupt;
use crate::command::script::{STDIN, Script};

#[derive(clap::Args)]
pub struct Inputs {
    /// Files of SQL statements; - is the standard input
    #[arg(value_name = "SCRIPT")]
    scripts: Vec<PathBuf>,

    /// Statements to take after the scripts
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    execute: Vec<String>,

    /// A file of statements to take first, such as definitions
    #[arg(short, long)]
    init: Vec<PathBuf>,

    /// A setting, as SET makes it
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,

    /// A table in a CSV or TSV file with a header, or in a JSON Lines, Parquet or Arrow IPC file
    #[arg(long = "table", value_name = "NAME=PATH", value_parser = table)]
    tables: Vec<(String, PathBuf)>,

    /// A JAR of functions, as ADD JAR adds it
    #[arg(short, long = "jar", value_name = "JAR")]
    jars: Vec<PathBuf>,

    /// A folder whose JARs are all added
    #[arg(short, long = "library", value_name = "DIR")]
    libraries: Vec<PathBuf>,

    /// A folder that keeps the databases, tables, views and functions that aren't temporary between runs
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,

    /// How many threads to run on [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

pub fn setting(argument: &str) -> Result<(String, String), &'static str> {
    match argument.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((key.trim().to_owned(), value.to_owned())),
        _ => Err("write a key, = and its value, such as sqlc.batch-size=1024"),
    }
}

fn table(argument: &str) -> Result<(String, PathBuf), &'static str> {
    match setting(argument) {
        Ok((name, path)) if path == STDIN => Ok((name, "/dev/stdin".into())),
        Ok((name, path)) if !path.is_empty() => Ok((name, path.into())),
        _ => Err("write a name, = and a file, such as events=events.csv"),
    }
}

/// The JARs directly in a folder, by name.
fn jars_in(folder: &Path) -> crate::Result<Vec<PathBuf>> {
    let listed = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = listed.map_err(|error| crate::Error::from(error).context(folder.display()))?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("jar")) && path.is_file()
    });
    paths.sort();
    Ok(paths)
}

impl Inputs {
    /// The session, and the scripts in the order in which they are taken. With no SQL but that of `--init`, the
    /// standard input is the script.
    pub fn open(&self) -> Outcome<(Session, Vec<Script>)> {
        let names_sql = !self.scripts.is_empty() || !self.execute.is_empty();
        let no_sql = || Failure::usage("there is no SQL; name a script, or give statements with -e");
        if !names_sql && (io::stdin().is_terminal() || self.readers_of_stdin() > 0) {
            return Err(no_sql());
        }
        let (session, mut scripts) = self.open_named()?;
        if !names_sql && scripts.push_mut(Script::read(Path::new(STDIN))?).is_blank() {
            return Err(no_sql());
        }
        Ok((session, scripts))
    }

    /// [`Inputs::open`], with only the SQL that the arguments name.
    pub fn open_named(&self) -> Outcome<(Session, Vec<Script>)> {
        let mut names = HashSet::new();
        if let Some((name, _)) = self.tables.iter().find(|(name, _)| !names.insert(name)) {
            return Err(Failure::usage(format!("--table names '{name}' twice")));
        }
        if self.readers_of_stdin() > 1 {
            return Err(Failure::usage("the standard input can be only one script or table"));
        }
        let mut session = self.catalog.as_ref().map_or_else(|| Ok(Session::new()), Session::with_catalog)?;
        session.cancel_with(interrupt::flag());
        super::EXTEND.get().inspect(|extend| extend(&mut session));
        let threads = self.threads.map(|threads| ("sqlc.threads".to_owned(), threads.to_string()));
        for (key, value) in self.settings.iter().chain(&threads) {
            session.set(key, value).map_err(Failure::usage)?;
        }
        self.jars.iter().try_for_each(|jar| session.add_jar(jar))?;
        for folder in &self.libraries {
            jars_in(folder)?.into_iter().try_for_each(|jar| session.add_jar(jar))?;
        }
        let files = self.init.iter().chain(&self.scripts).map(|path| Script::read(path));
        let scripts = files.chain(self.execute.iter().map(|sql| Ok(Script::unnamed(sql)))).collect::<Outcome<_>>()?;
        for (name, path) in &self.tables {
            if path == "/dev/stdin" {
                sqlc_connectors::claim_stdin(&format!("--table {name}"))?;
            }
            session.register_file(name, path)?;
        }
        Ok((session, scripts))
    }

    /// Comes before [`Inputs::open`], which would create the catalog.
    #[cfg(feature = "java")]
    pub fn refuse_what_flink_lacks(&self) -> Outcome {
        if let Some((name, _)) = self.tables.first() {
            return Err(Failure::usage(format!(
                "Flink can't infer the columns of --table {name}; declare it with CREATE TABLE"
            )));
        }
        self.catalog.as_ref().map_or(Ok(()), |folder| {
            let file = folder.join("catalog.sql");
            Err(Failure::usage(format!(
                "Flink can't open a --catalog; give its definitions with -i {}",
                file.display()
            )))
        })
    }

    /// The first script's name, if it is a bare word that names no file.
    pub fn stray_word(&self) -> Option<&str> {
        let word = self.scripts.first().filter(|path| !path.exists())?.to_str()?;
        word.chars().all(char::is_alphabetic).then_some(word)
    }

    fn readers_of_stdin(&self) -> usize {
        let paths = self.init.iter().chain(&self.scripts).chain(self.tables.iter().map(|(_, path)| path));
        paths.filter(|path| *path == STDIN || *path == "/dev/stdin").count()
    }
}
