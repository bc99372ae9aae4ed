//! `LANGUAGE JAVA`: from a class's name to the function in its JARs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use sqlc_frontend::Settings;
use sqlc_frontend::external::{Declared, Jars, Language, Loaded, Setting};
use sqlc_runtime::connector::Connector;
use sqlc_runtime::{Error, Result, did_you_mean, lock};

use crate::archive::{ClassPath, Jar};
use crate::function::Function;
use crate::hosted::{CLASS_PATH, OPTIONS, Workspaces, find_connector};
use crate::placement::{EXECUTION, Placement};
use crate::program::Compile;

/// Functions that are classes of the JVM, whatever language they were compiled from. Clones share their class loaders.
#[derive(Clone)]
pub struct Java {
    pub(crate) compile: Compile,
    pub(crate) workspaces: Arc<Workspaces>,
    open_jars: Arc<Mutex<FxHashMap<PathBuf, Arc<Jar>>>>,
}

impl Java {
    /// `compile` makes the machine code of initializers, which run while a query is prepared.
    pub fn new(compile: Compile) -> Self {
        Self { compile, workspaces: Arc::default(), open_jars: Arc::default() }
    }

    /// A JAR is indexed once, and again when it has been rebuilt.
    pub(crate) fn jar(&self, path: &Path) -> Result<Arc<Jar>> {
        let mut open = lock(&self.open_jars);
        if let Some(jar) = open.get(path).filter(|jar| !jar.is_outdated()) {
            return Ok(jar.clone());
        }
        let jar = Arc::new(Jar::open(path)?);
        open.insert(path.to_owned(), jar.clone());
        Ok(jar)
    }

    /// JARs of which one has the class.
    fn class_path(&self, class: &str, paths: &Jars<'_>) -> Result<Vec<Arc<Jar>>> {
        let mut jars: Vec<_> = paths.searched.iter().map(|path| self.jar(path)).collect::<Result<_>>()?;
        if !jars.iter().any(|jar| jar.has(class)) {
            let other = paths.others.iter().filter_map(|path| self.jar(path).ok()).find(|jar| jar.has(class));
            jars.push(other.ok_or_else(|| not_found(class, &jars))?);
        }
        Ok(jars)
    }
}

impl Language for Java {
    fn check_jar(&self, path: &Path) -> Result<()> {
        self.jar(path).map(drop)
    }

    fn settings(&self) -> &'static [Setting] {
        &[
            Setting { key: EXECUTION, choices: &["auto", "native", "jvm"] },
            Setting { key: CLASS_PATH, choices: &[] },
            Setting { key: OPTIONS, choices: &[] },
        ]
    }

    fn connector(&self, name: &str, jars: &Jars<'_>, settings: &Settings) -> Result<Option<Arc<dyn Connector>>> {
        find_connector(self, name, &jars.searched, settings)
    }

    fn declare(&self, class: &str) -> Arc<dyn Declared> {
        Arc::new(Declaration { java: self.clone(), class: class.replace('.', "/"), latest: Mutex::default() })
    }
}

struct Declaration {
    java: Java,
    /// The internal name.
    class: String,
    /// Serves the next statement too, unless the JARs or the settings that it depends on have changed.
    latest: Mutex<Option<Arc<Function>>>,
}

impl Declared for Declaration {
    fn load(&self, paths: &Jars<'_>, settings: &Settings) -> Result<Arc<dyn Loaded>> {
        let (jars, mut latest) = (self.java.class_path(&self.class, paths)?, lock(&self.latest));
        let function = match latest.as_ref().filter(|known| known.serves(&jars, settings)) {
            Some(known) => known.clone(),
            None => {
                let read = Function::read(&self.java, Arc::new(ClassPath::new(jars)), &self.class, settings)?;
                latest.insert(Arc::new(read)).clone()
            }
        };
        Ok(Arc::new(Placement::new(function, settings)))
    }
}

fn not_found(class: &str, jars: &[Arc<Jar>]) -> Error {
    let name = class.replace('/', ".");
    if jars.is_empty() {
        return Error::sql(format!("the class {name} isn't found; name its JAR with USING JAR or ADD JAR"));
    }
    let simple = |name: &'_ str| name.rsplit(['/', '$']).next().unwrap_or_default().to_owned();
    let (wanted, known) = (simple(class), || jars.iter().flat_map(|jar| jar.class_names()));
    let hint = match known().filter(|other| other.ends_with(&wanted) && simple(other) == wanted).min() {
        Some(namesake) => format!("; did you mean '{namesake}'?"),
        None => did_you_mean(class, known()),
    };
    let paths: Vec<_> = jars.iter().map(|jar| format!("'{}'", jar.path().display())).collect();
    Error::sql(format!("the class {name} isn't in {}{}", paths.join(" or "), hint.replace('/', ".")))
}
