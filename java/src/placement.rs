//! Decides, for the calls of one function in one statement, whether they are translated or hosted.

use std::sync::{Arc, Mutex};

use sqlc_frontend::Settings;
use sqlc_frontend::external::{
    BatchKind, ExternalBody, ExternalCall, Global, Loaded, NamedParameter, declined, why_declined,
};
use sqlc_runtime::function::ArgumentType;
use sqlc_runtime::operators::Action;
use sqlc_runtime::{Column, Error, ErrorKind, InvalidResults, Result, Type, lock};

use crate::function::Function;
use crate::hosted::{self, Asked, Environment, Hosted, Question, Site, Told, Workspace};
use crate::program::calls::{row_of_observed, unhinted_row};
use crate::program::rows::Rows;
use crate::signature::{Chosen, Gives, Source};

pub(crate) const EXECUTION: &str = "sqlc.java.execution";
/// The remedy for a row that translated code can't go on with.
pub(crate) const FORCE_HOSTING: &str = "to run the function on a JVM, SET 'sqlc.java.execution' = 'jvm'";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Auto,
    Native,
    Jvm,
}

impl Mode {
    pub fn of(settings: &Settings) -> Self {
        match settings.entries().get(EXECUTION).map(|mode| mode.trim().to_lowercase()).as_deref() {
            Some("native") => Self::Native,
            Some("jvm") => Self::Jvm,
            _ => Self::Auto,
        }
    }
}

pub(crate) struct Placement {
    function: Arc<Function>,
    mode: Mode,
    environment: Environment,
    /// See [`Settings::declined`].
    declined: Vec<String>,
    calls: Mutex<Calls>,
}

/// What has become of the calls so far.
#[derive(Default)]
struct Calls {
    is_translated: bool,
    /// There are several only if inferring the types of a call changes the instance.
    hosted: Vec<Arc<Hosted>>,
    /// Those of an asynchronous function, one for each site.
    awaited: Vec<Arc<Asked>>,
}

/// One call.
struct Call<'a> {
    name: &'a str,
    question: Question,
}

impl Placement {
    pub fn new(function: Arc<Function>, settings: &Settings) -> Self {
        let (environment, declined) = (Environment::of(settings), settings.declined.clone());
        Self { function, mode: Mode::of(settings), environment, declined, calls: Mutex::default() }
    }

    fn decline(&self, what: &str) -> Error {
        declined(format!("{} {what}", self.function.class.java_name()))
    }

    fn workspace(&self, reason: &str) -> Result<Arc<Workspace>> {
        let found = self.function.workspace(&self.environment);
        found.map_err(|error| Error::sql(format!("it needs a JVM, since {reason}, but {}", error.message())))
    }

    fn inferring(&self) -> String {
        format!("{} infers its own types", self.function.class.java_name())
    }

    /// The methods and the types for the translator.
    fn choose(&self, call: &Call<'_>) -> Result<Chosen> {
        let (class, Question { arguments, invalid_results }) = (&self.function.class, &call.question);
        if arguments.iter().any(|argument| argument.ty.holds(Type::is_raw)) {
            return Err(self.decline("is given a RAW value"));
        }
        match (class.needs_jvm(), class.source) {
            (Some(reason), _) => Err(self.decline(reason)),
            (None, Source::Declarations) => class.overloads()?.choose(call.name, arguments, *invalid_results),
            (None, _) => {
                let site = self.function.site(self.workspace(&self.inferring())?, call.name, &call.question, None)?;
                if !site.is_fresh || self.function.effects().assigns_statics {
                    return Err(self.decline("may keep something of what getTypeInference sees"));
                }
                let chosen = class.overloads()?.inferred((&site.arguments, &site.result), arguments, *invalid_results);
                chosen.ok_or_else(|| self.decline("infers types that only a JVM can hold"))
            }
        }
    }

    fn translate(&self, call: &Call<'_>, chosen: Chosen) -> Result<ExternalCall> {
        let translated = self.function.translate(chosen, call.question.invalid_results)?;
        let (class, globals) = (self.function.class.java_name(), self.function.translated_globals());
        let concerns_it = |reason: &&String| {
            reason.starts_with(&format!("{class} "))
                || globals.iter().any(|own| reason.contains(&format!(" share {},", own.name)))
        };
        self.declined.iter().find(concerns_it).map_or(Ok(translated), |reason| Err(declined(reason)))
    }

    /// `chosen` is what sqlc's reader makes of the call, which holds if Flink makes nothing of it.
    fn host(&self, call: &Call<'_>, chosen: Option<Chosen>, reason: String) -> Result<ExternalCall> {
        let (function, told) = (&self.function, chosen.map(|chosen| self.told(chosen)).transpose()?);
        let site = function.site(self.workspace(&reason)?, call.name, &call.question, told.as_ref())?;
        if function.class.is_async() {
            return self.awaited(site);
        }
        let (optional, effects, mut calls) = (site.compile()?, function.effects(), lock(&self.calls));
        if calls.is_translated && effects.keeps_state {
            return Err(
                self.decline(&format!("keeps state, and has an overload that isn't translated, since {reason}"))
            );
        }
        let is_shared = |hosted: &&Arc<Hosted>| {
            function.class.source == Source::Declarations || hosted.first.instance == site.instance
        };
        let hosted = calls.hosted.iter().find(is_shared).cloned().unwrap_or_else(|| {
            let stateful = effects.keeps_state || function.class.needs_jvm().is_some();
            let hosted = Hosted { first: site.clone(), stateful, reason, globals: effects.statics_in_rows.clone() };
            calls.hosted.push_mut(Arc::new(hosted)).clone()
        });
        let (aggregates, gives_rows) = (function.class.aggregates(), function.class.gives_rows());
        let kind = match (aggregates, gives_rows) {
            (false, false) => BatchKind::Scalar,
            (false, true) => BatchKind::Table,
            (true, _) => {
                // Flink never calls these in batch mode, so there one that does nothing or only throws counts as absent.
                let is_idle = |method| !function.is_streaming && effects.is_idle(method);
                let further = [
                    (Action::Finish, !site.gives_changes),
                    (Action::Retract, optional.retracts && !is_idle("retract")),
                    (Action::Merge, optional.merges && !is_idle("merge")),
                ];
                let further = further.into_iter().filter_map(|(action, is_there)| is_there.then_some(action));
                BatchKind::Aggregate {
                    actions: [Action::Create, Action::Accumulate].into_iter().chain(further).collect(),
                    gives_rows: gives_rows.then_some(if site.gives_changes {
                        Action::Accumulate
                    } else {
                        Action::Finish
                    }),
                }
            }
        };
        let (element, invalid_results) = (Some(site.result.clone()), call.question.invalid_results);
        let columns = match gives_rows {
            true => Rows { element, has_sign: site.gives_changes, invalid_results }.columns(),
            false => vec![Column::new("", site.result.ty, site.result.nullable)],
        };
        let arguments = site.arguments.iter().map(|argument| argument.ty).collect();
        Ok(ExternalCall { arguments, columns, body: ExternalBody::Batch { function: hosted, overload: site, kind } })
    }

    fn awaited(&self, site: Arc<Site>) -> Result<ExternalCall> {
        site.compile()?;
        let awaited = &mut lock(&self.calls).awaited;
        let lookup = awaited.iter().find(|own| Arc::ptr_eq(&own.site, &site)).cloned().unwrap_or_else(|| {
            awaited.push_mut(Arc::new(Asked::function(site.clone(), &self.function.class.java_name()))).clone()
        });
        Ok(ExternalCall {
            arguments: site.arguments.iter().map(|argument| argument.ty).collect(),
            columns: vec![Column::new("", site.result.ty, site.result.nullable)],
            body: ExternalBody::Async { lookup, is_deterministic: site.declared.deterministic },
        })
    }

    fn told(&self, chosen: Chosen) -> Result<Told> {
        let result = match &chosen.gives {
            Gives::Value(result) | Gives::Rows(Rows { element: Some(result), .. }) => result.clone(),
            // The translator sees more of a `Row`, where it can follow the code at all.
            Gives::Rows(rows) => (self.function.program())
                .and_then(|program| unhinted_row(&program, &chosen, rows.clone()))
                .or_else(|_| row_of_observed(hosted::row_in_bytecode(self.function.effects())))?,
        };
        Ok(Told { arguments: chosen.invocation.arguments, result })
    }

    /// Why the translator or the reader has given up, in words that follow "since".
    fn reason(&self, refusal: &Error) -> String {
        let (class, message, lacks) = (self.function.class.java_name(), refusal.message(), Error::unsupported(""));
        match (why_declined(refusal), message.split_once(lacks.message())) {
            (Some(reason), _) => reason.to_owned(),
            (None, Some((_, feature))) => format!("{class} has {feature}"),
            (None, None) if refusal.kind() == ErrorKind::Internal => format!("the translator fails on {class}"),
            (None, None) => format!("only Flink can read the signatures of {class}"),
        }
    }

    fn place(&self, call: &Call<'_>) -> Result<ExternalCall> {
        let about = |error: Error| error.context(format!("in the function '{}'", call.name));
        let is_read = self.function.class.source == Source::Declarations;
        let chosen = match self.choose(call) {
            Err(refusal) if refusal.kind() == ErrorKind::Unsupported && self.mode != Mode::Native => {
                return self.host(call, None, self.reason(&refusal)).map_err(about);
            }
            // Flink has the last word on what its functions take, but the reader words the refusal better.
            Err(refusal) if is_read && self.mode != Mode::Native => {
                return self.host(call, None, self.reason(&refusal)).map_err(|_| refusal);
            }
            other => other.map_err(|error| if is_read { error } else { about(error) })?,
        };
        let earlier = lock(&self.calls).hosted.first().map(|hosted| hosted.reason.clone());
        let reason = match earlier.or((self.mode == Mode::Jvm).then(|| format!("'{EXECUTION}' is 'jvm'"))) {
            Some(reason) => reason,
            None => match self.translate(call, chosen.clone()) {
                Err(refusal)
                    if matches!(refusal.kind(), ErrorKind::Unsupported | ErrorKind::Internal)
                        && self.mode == Mode::Auto =>
                {
                    self.reason(&refusal)
                }
                other => return other.inspect(|_| lock(&self.calls).is_translated = true).map_err(about),
            },
        };
        self.host(call, Some(chosen), reason).map_err(about)
    }
}

impl Loaded for Placement {
    fn parameters(&self) -> Result<Option<Vec<NamedParameter>>> {
        let class = &self.function.class;
        class.require_callable()?;
        let reason = class.needs_jvm().map_or_else(|| self.inferring(), |own| format!("{} {own}", class.java_name()));
        let ask = || hosted::parameters(&*self.workspace(&reason)?, &class.java_name());
        match (class.source, class.overloads()) {
            _ if let Some(own) = class.needs_jvm().filter(|_| self.mode == Mode::Native) => Err(self.decline(own)),
            _ if class.needs_jvm().is_some() => ask(),
            (Source::Declarations, Ok(overloads)) => Ok(overloads.named_parameters()),
            (Source::Declarations, Err(refusal)) if self.mode == Mode::Native => Err(refusal),
            (Source::Declarations, Err(refusal)) => ask().map_err(|_| refusal),
            _ => ask(),
        }
    }

    fn aggregates(&self) -> bool {
        self.function.class.aggregates()
    }

    fn call(&self, name: &str, arguments: &[ArgumentType], invalid_results: InvalidResults) -> Result<ExternalCall> {
        let mut arguments = arguments.to_vec();
        if self.function.class.source == Source::Declarations {
            // Calls that differ only in their literals then share a site.
            arguments.iter_mut().for_each(|argument| argument.literal = None);
        }
        self.place(&Call { name, question: Question { arguments, invalid_results } })
    }

    fn globals(&self) -> Vec<Global> {
        let calls = lock(&self.calls);
        let mut globals = if calls.is_translated { self.function.translated_globals() } else { Vec::new() };
        if !calls.hosted.is_empty() || !calls.awaited.is_empty() {
            globals.extend(self.function.effects().globals());
        }
        globals
    }
}
