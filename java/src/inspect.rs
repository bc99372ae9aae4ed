//! Lists the functions in a JAR, with no JVM.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlc_frontend::Settings;
use sqlc_frontend::external::why_declined;
use sqlc_runtime::{Error, ErrorKind, InvalidResults, Result};

use crate::archive::ClassPath;
use crate::function::Function;
use crate::language::Java;
use crate::signature::{Outline, Source};

/// A function class in a JAR.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspected {
    /// Its name, as `CREATE FUNCTION` takes it.
    pub class: String,
    /// Such as `scalar` or `table aggregate`.
    pub kind: &'static str,
    /// Each signature, such as `(STRING) -> INT`, in the order in which calls try them. If they can't be listed there
    /// is one, which is empty.
    pub signatures: Vec<(String, Outlook)>,
}

/// How the calls of one signature would run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outlook {
    /// As machine code.
    Translated,
    /// On the JVM, for this reason.
    Hosted(String),
    /// That depends on the call or on the job's parameters, for this reason.
    Unknown(String),
    /// Not at all, for this reason.
    Refused(String),
}

impl fmt::Display for Outlook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Translated => f.write_str("translated"),
            Self::Hosted(reason) => write!(f, "hosted, since {reason}"),
            Self::Unknown(reason) => write!(f, "undecided, since {reason}"),
            Self::Refused(reason) => write!(f, "refused: {reason}"),
        }
    }
}

impl Java {
    /// The functions in the first JAR, by name. The others are searched for the classes that it lacks.
    pub fn inspect(&self, jar: &Path, others: &[PathBuf], settings: &Settings) -> Result<Vec<Inspected>> {
        let jars = [jar]
            .into_iter()
            .chain(others.iter().map(PathBuf::as_path))
            .map(|path| self.jar(path))
            .collect::<Result<Vec<_>>>()?;
        let class_path = Arc::new(ClassPath::new(jars));
        let mut names: Vec<_> = class_path.jars()[0].class_names().collect();
        names.sort_unstable();
        let inspect = |name: &str| {
            let Outline { kind, serves_connectors, signatures } = Outline::read(&class_path, name)?;
            let function = Function::read(self, class_path.clone(), name, settings)
                .and_then(|function| function.class.require_callable().map(|()| function));
            let signatures = match function {
                Ok(function) => outlooks(&function, signatures),
                Err(_) if serves_connectors => {
                    alike(signatures, Outlook::Hosted("only a connector can call it".into()))
                }
                Err(refusal) => alike(signatures, Outlook::Refused(refusal.message().into())),
            };
            Some(Inspected { class: name.replace('/', "."), kind, signatures })
        };
        Ok(names.into_iter().filter_map(inspect).collect())
    }
}

/// The same outlook for each signature.
fn alike(mut signatures: Vec<String>, outlook: Outlook) -> Vec<(String, Outlook)> {
    signatures.resize(signatures.len().max(1), String::new());
    signatures.into_iter().map(|signature| (signature, outlook.clone())).collect()
}

fn outlooks(function: &Function, signatures: Vec<String>) -> Vec<(String, Outlook)> {
    let overloads = match (function.class.needs_jvm(), function.class.source, function.class.overloads()) {
        (Some(reason), ..) => return alike(signatures, Outlook::Hosted(format!("it {reason}"))),
        (_, Source::Inference, _) => {
            return alike(
                signatures,
                Outlook::Unknown("getTypeInference gives the types of each call, on the JVM".into()),
            );
        }
        (.., Err(refusal)) => return alike(signatures, Outlook::Refused(refusal.message().into())),
        (.., Ok(overloads)) => overloads,
    };
    let outlook = |error: Error| match (error.kind(), why_declined(&error)) {
        (_, Some(reason)) => Outlook::Hosted(reason.to_owned()),
        (ErrorKind::Unsupported | ErrorKind::Internal, None) => {
            Outlook::Hosted(format!("it has {}", crate::program::reason(&error)))
        }
        (ErrorKind::Data, None) => Outlook::Unknown(format!("starting it fails: {}", error.message())),
        (_, None) => Outlook::Refused(error.message().to_owned()),
    };
    let all = overloads.typical_calls().map(|(signature, chosen)| {
        let translated = chosen.and_then(|chosen| function.translate(chosen, InvalidResults::Refuse));
        (signature, translated.map_or_else(outlook, |_| Outlook::Translated))
    });
    all.collect()
}
