//! One function class, with what has been made of it for either way of running it. It outlives a statement.

use std::sync::{Arc, Mutex, OnceLock};

use sqlc_frontend::Settings;
use sqlc_frontend::external::{ExternalCall, Global};
use sqlc_runtime::function::FunctionContext;
use sqlc_runtime::{InvalidResults, Result, lock};

use crate::archive::{ClassPath, Jar};
use crate::hosted::{Effects, Environment, Question, Site, Told, Workspace};
use crate::language::Java;
use crate::program::{Program, calls};
use crate::signature::{Chosen, FunctionClass};

/// How many hosted sites are kept. A function that infers its types has one for each list of literals.
const MOST_SITES: usize = 256;

pub(crate) struct Function {
    pub class: FunctionClass,
    java: Java,
    class_path: Arc<ClassPath>,
    job: FunctionContext,
    pub is_streaming: bool,
    /// Whether `emitUpdateWithRetract` goes before `emitValue`.
    prefers_changes: bool,
    /// Made for the first call, since that runs the user's code.
    program: Mutex<Option<Arc<Program>>>,
    effects: OnceLock<Effects>,
    sites: Mutex<Vec<(Question, Arc<Site>)>>,
}

fn prefers_changes(settings: &Settings) -> bool {
    settings.run.streams && !settings.is_for_window
}

impl Function {
    /// Runs none of its code. `name` is internal.
    pub fn read(java: &Java, class_path: Arc<ClassPath>, name: &str, settings: &Settings) -> Result<Self> {
        Ok(Self {
            class: FunctionClass::read(&class_path, name, prefers_changes(settings))?,
            java: java.clone(),
            class_path,
            job: settings.run.functions.clone(),
            is_streaming: settings.run.streams,
            prefers_changes: prefers_changes(settings),
            program: Mutex::default(),
            effects: OnceLock::new(),
            sites: Mutex::default(),
        })
    }

    /// Whether reading it again would give the same.
    pub fn serves(&self, jars: &[Arc<Jar>], settings: &Settings) -> bool {
        self.job == settings.run.functions
            && (self.is_streaming, self.prefers_changes) == (settings.run.streams, prefers_changes(settings))
            && self.class_path.jars().iter().map(Arc::as_ptr).eq(jars.iter().map(Arc::as_ptr))
    }

    pub fn program(&self) -> Result<Arc<Program>> {
        match &mut *lock(&self.program) {
            Some(program) => Ok(program.clone()),
            empty => {
                let program = Program::load(self.class_path.clone(), self.class.name(), &self.job, self.java.compile)?;
                Ok(empty.insert(program).clone())
            }
        }
    }

    pub fn translate(&self, chosen: Chosen, invalid_results: InvalidResults) -> Result<ExternalCall> {
        calls::translate(&self.program()?, chosen, invalid_results, self.is_streaming)
    }

    /// The static fields that its translations use.
    pub fn translated_globals(&self) -> Vec<Global> {
        lock(&self.program).as_ref().map(|program| program.static_fields()).unwrap_or_default()
    }

    pub fn effects(&self) -> &Effects {
        self.effects.get_or_init(|| Effects::of(&self.class_path, self.class.name()))
    }

    /// Starts the JVM, unless it runs.
    pub fn workspace(&self, environment: &Environment) -> Result<Arc<Workspace>> {
        self.java.workspaces.with(environment, self.class_path.jars())
    }

    /// Equal questions get the same site.
    pub fn site(
        &self,
        workspace: Arc<Workspace>,
        name: &str,
        question: &Question,
        told: Option<&Told>,
    ) -> Result<Arc<Site>> {
        let mut sites = lock(&self.sites);
        sites.retain(|(_, site)| Arc::ptr_eq(&site.workspace, &workspace));
        if let Some((_, site)) = sites.iter().find(|(known, _)| known == question) {
            return Ok(site.clone());
        }
        let site = Site::bind(workspace, (&self.class.java_name(), name), question, told, self.prefers_changes)?;
        if sites.len() == MOST_SITES {
            sites.remove(0);
        }
        Ok(sites.push_mut((question.clone(), Arc::new(site))).1.clone())
    }
}
