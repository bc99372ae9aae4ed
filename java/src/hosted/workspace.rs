//! A session's class loaders.
//!
//! Its functions share one, and so their static fields, as in Flink. Only JARs that would hide each other's classes,
//! such as two builds of one, make it take another.

use std::path::Path;
use std::sync::{Arc, Mutex};

use sqlc_runtime::{Error, Result, lock};

use super::channel::{Channel, Handle, Patience, ensure_jvm};
use super::locate::Environment;
use super::message::Writer;
use crate::archive::Jar;

/// The requests of `sqlc.host.Conversation`.
#[derive(Clone, Copy)]
pub(super) enum Request {
    Enter,
    Parameters,
    Bind,
    Compile,
    Open,
    Call,
    Finish,
    Close,
    Connectors,
    LookUp,
    Serve,
    Ask,
    Await,
}

impl Request {
    pub fn begin(self) -> Writer {
        Writer(vec![self as u8])
    }
}

#[derive(Default)]
pub(crate) struct Workspaces(Mutex<Vec<Arc<Workspace>>>);

pub(crate) struct Workspace {
    handle: Handle,
    flink: Vec<String>,
    /// In the order in which they are searched.
    jars: Mutex<Vec<Arc<Jar>>>,
}

impl Workspaces {
    /// One in which each class of these JARs is found where it is among them alone. It starts the JVM.
    pub fn with(&self, environment: &Environment, jars: &[Arc<Jar>]) -> Result<Arc<Workspace>> {
        let flink = environment.flink_jars()?;
        ensure_jvm(environment)?;
        let jars: Vec<_> = jars.iter().filter(|jar| !flink.iter().any(|own| own == jar.path())).cloned().collect();
        let (flink, mut all) = (flink.iter().map(|path| spelled(path)).collect::<Vec<_>>(), lock(&self.0));
        all.retain(|workspace| !lock(&workspace.jars).iter().any(|jar| jar.is_outdated()));
        if let Some(found) = all.iter().find(|workspace| workspace.flink == flink && workspace.admit(&jars)) {
            return Ok(found.clone());
        }
        let workspace = Arc::new(Workspace { handle: Handle::new(), flink, jars: Mutex::new(jars) });
        let faulty =
            |error: Error| Error::sql(format!("{}; it takes those in the lib folder of Flink 1.20", error.message()));
        workspace.converse(&|_| Ok(())).map_err(faulty)?;
        Ok(all.push_mut(workspace).clone())
    }
}

impl Workspace {
    /// Adds the JARs that it lacks, unless one of those wanted would then come behind another with a class of its.
    fn admit(&self, wanted: &[Arc<Jar>]) -> bool {
        let (mut jars, is_among) =
            (lock(&self.jars), |all: &[Arc<Jar>], jar| all.iter().any(|own| Arc::ptr_eq(own, jar)));
        let mut merged = jars.clone();
        merged.extend(wanted.iter().filter(|jar| !is_among(&jars, jar)).cloned());
        let is_hidden = |(index, jar): (usize, &Arc<Jar>)| {
            let earlier = merged.iter().take_while(|other| !Arc::ptr_eq(other, jar));
            let mut strangers = earlier.filter(|other| !wanted[..index].iter().any(|own| Arc::ptr_eq(own, other)));
            strangers.any(|other| jar.class_names().any(|name| !name.ends_with("module-info") && other.has(name)))
        };
        let fits = !wanted.iter().enumerate().any(is_hidden);
        if fits {
            *jars = merged;
        }
        fits
    }

    /// A channel to a new thread, whose context loader is this one.
    pub(super) fn converse(&self, patience: &Patience<'_>) -> Result<Channel> {
        let (mut channel, mut request) = (Channel::open(&self.flink)?, Request::Enter.begin());
        request.long(self.handle.0).texts(lock(&self.jars).iter().map(|jar| spelled(jar.path())));
        channel.ask(request, patience).map(|_| channel)
    }
}

fn spelled(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
