//! What a statement compiles to, and why: see [`Session::explain`].

// The statement goes through the same stages as when it is prepared. What each stage leaves is kept as flat lists of
// `operators`, `pipelines` and `functions`, which `text`, `json` and `dot` render.
//
// Invariants: nothing is written to a table, and a rendering takes time in proportion to the plan's size.

mod dot;
mod functions;
mod json;
mod operators;
pub(crate) mod page;
mod pipelines;
mod streams;
mod text;

use std::fmt;
use std::time::{Duration, Instant};

use sqlc_codegen::{Compiled, Purpose};
use sqlc_frontend::bind::Bound;
use sqlc_frontend::syntax;
use sqlc_optimizer::Report;
use sqlc_runtime::execution::PipelineStatistics;
use sqlc_runtime::secrets::Secrets;
use sqlc_runtime::{Error, ErrorKind, Result, Type};

pub use self::functions::{Execution, FunctionFate};
use self::operators::Operator;
use self::pipelines::Pipeline;
use crate::{Query, Session, Statement};

/// How a query or an `INSERT` is compiled, from [`Session::explain`].
///
/// It displays as the text of the [optimized](Stage::Optimized) stage. [`Explanation::render`] gives the others.
///
/// ```
/// use sqlc::explain::{Execution, Format, Stage};
///
/// let mut session = sqlc::Session::new();
/// session.execute("CREATE FUNCTION twice(x INT) RETURNS INT RETURN 2 * x")?;
/// let explanation = session.explain("SELECT twice(n) FROM (VALUES (1), (2)) AS t(n)")?;
///
/// println!("{explanation}");
/// assert_eq!(explanation.functions()[0].execution, Execution::Inlined);
/// assert!(explanation.render(Stage::Bound, Format::Dot).starts_with("digraph"));
/// # Ok::<(), sqlc::Error>(())
/// ```
pub struct Explanation {
    bound: Vec<Operator>,
    optimized: Vec<Operator>,
    pipelines: Vec<Pipeline>,
    /// Each rule that changed something, with its changes.
    rules: Vec<(&'static str, Vec<String>)>,
    optional_rules: bool,
    functions: Vec<FunctionFate>,
    parameters: Vec<Type>,
    /// Each stage of preparing, by name.
    timings: Vec<(&'static str, Duration)>,
    analysis: Option<Analysis>,
}

/// What a run showed.
struct Analysis {
    /// One for each pipeline.
    pipelines: Vec<PipelineStatistics>,
    elapsed: Duration,
}

/// A point on the way from SQL to machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Stage {
    /// The plan as it was written, with names and types resolved.
    Bound,
    /// The plan that runs, what each rule changed, and the fate of every user function.
    #[default]
    Optimized,
    /// Each loop, with its steps and how it makes each column.
    Pipelines,
    /// The routine IR: what one row goes through.
    Ir,
    /// Cranelift's IR of each loop.
    Clif,
    /// The machine instructions.
    Asm,
}

/// A notation for an [`Explanation`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For people to read.
    #[default]
    Text,
    /// The same, with a terminal's colours.
    ColoredText,
    /// One JSON object, on one line. `docs/command.md` lists its keys.
    Json,
    /// A Graphviz graph.
    Dot,
}

impl Explanation {
    /// One stage in one notation, ending in a newline.
    pub fn render(&self, stage: Stage, format: Format) -> String {
        match format {
            Format::Text | Format::ColoredText => text::render(self, stage, format == Format::ColoredText),
            Format::Json => json::render(self, stage),
            Format::Dot => dot::render(self, stage),
        }
    }

    /// What became of each user function that the statement calls, directly or not.
    pub fn functions(&self) -> &[FunctionFate] {
        &self.functions
    }

    /// How long it took from SQL text to machine code.
    fn compile_time(&self) -> Duration {
        self.timings.iter().map(|(_, time)| *time).sum()
    }

    fn plan(&self, stage: Stage) -> &[Operator] {
        if stage == Stage::Bound { &self.bound } else { &self.optimized }
    }

    fn statistics(&self, pipeline: usize) -> Option<&PipelineStatistics> {
        self.analysis.as_ref().map(|analysis| &analysis.pipelines[pipeline])
    }

    fn code_bytes(&self) -> usize {
        self.pipelines.iter().filter_map(Pipeline::code).map(|code| code.bytes).sum()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Stage::Optimized, Format::Text))
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Explanation").field("functions", &self.functions).finish_non_exhaustive()
    }
}

impl Session {
    /// Compiles one query or `INSERT`, and tells how. It reads no row and writes none.
    pub fn explain(&self, sql: &str) -> Result<Explanation> {
        self.explain_statement(&Statement::parse(sql)?, false)
    }

    /// [`Session::explain`] for a parsed statement, which may itself be an `EXPLAIN`.
    ///
    /// With `analyze` it also runs the query, counts each operator's rows and times each pipeline. The query must
    /// read its tables by itself, and have no parameters. Its rows are dropped, also those of an `INSERT`. A stream
    /// that is cancelled gives its figures so far, and an [endless](Query::is_endless) one is refused.
    pub fn explain_statement(&self, statement: &Statement<'_>, analyze: bool) -> Result<Explanation> {
        self.until_accepted(|session| session.trace(statement, analyze)).map_err(|error| statement.placed(error))
    }

    fn trace(&self, statement: &Statement<'_>, analyze: bool) -> Result<Explanation> {
        let mut timings = Vec::new();
        let parsed = match timed(&mut timings, "parse", || syntax::parse(statement.source))? {
            syntax::Statement::Explain(explained) => *explained,
            other => other,
        };
        let written = timed(&mut timings, "bind", || self.bind(&parsed))?;
        let (bound, written_calls) = (
            operators::list(&written.plan, written.target.as_ref(), &written.secrets),
            functions::calls(&written.plan),
        );
        let mut report = Report::default();
        let Bound { plan, parameters, target, streams, secrets } =
            timed(&mut timings, "optimize", || self.optimize(written, Some(&mut report)))?;

        // Listings slow the compiler and counters slow the code, so the plan is compiled for each purpose apart.
        let compile = |plan, purpose| sqlc_codegen::compile(plan, parameters.clone(), &self.settings, purpose);
        let pipelines = pipelines::list(compile(plan.clone(), Purpose { listings: true, counters: false })?);
        let copied = plan.clone();
        let compiled = timed(&mut timings, "generate code", || compile(copied, Purpose::default()))?;

        let mut optimized = operators::list(&plan, target.as_ref(), &secrets);
        operators::assign_pipelines(&mut optimized, &compiled.placement);
        let functions = functions::fates(written_calls, functions::calls(&plan), &report.folded);
        let analysis = match (analyze, pipelines.iter().any(Pipeline::needs_counters)) {
            (false, _) => None,
            (true, false) => Some(self.analyze(compiled, streams, secrets)?),
            (true, true) => {
                Some(self.analyze(compile(plan, Purpose { listings: false, counters: true })?, streams, secrets)?)
            }
        };
        analysis.iter().for_each(|analysis| operators::count_rows(&mut optimized, &analysis.pipelines));
        let (rules, optional_rules) = (by_rule(report.changes), self.settings.optimizer);
        Ok(Explanation { bound, optimized, pipelines, rules, optional_rules, functions, parameters, timings, analysis })
    }

    fn analyze(&self, compiled: Compiled, streams: bool, secrets: Secrets) -> Result<Analysis> {
        let mut measuring = self.clone();
        measuring.settings.run.measure = true;
        let start = Instant::now();
        let query = Query::new(compiled, Vec::new(), None, streams, secrets, &measuring);
        if query.is_endless() {
            return Err(Error::sql("the query has no end to analyze; add a LIMIT, or give its table 'number-of-rows'"));
        }
        let mut run = query.start_unaided()?;
        match std::iter::repeat_with(|| run.advance(&mut |_| Ok(()))).find(|step| !matches!(step, Ok(true))) {
            Some(Err(error)) if !streams || error.kind() != ErrorKind::Cancelled => return Err(error),
            _ => {}
        }
        Ok(Analysis { elapsed: start.elapsed(), pipelines: run.statistics() })
    }
}

fn timed<T>(timings: &mut Vec<(&'static str, Duration)>, stage: &'static str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    timings.push((stage, start.elapsed()));
    result
}

/// A rule may run twice, and is listed where it first changed something.
fn by_rule(changes: Vec<(&'static str, String)>) -> Vec<(&'static str, Vec<String>)> {
    let mut rules: Vec<(_, Vec<_>)> = Vec::new();
    for (rule, change) in changes {
        match rules.iter_mut().find(|(name, _)| *name == rule) {
            Some((_, changes)) => changes.push(change),
            None => rules.push((rule, vec![change])),
        }
    }
    rules
}
