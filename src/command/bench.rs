//! `sqlc bench`.

use std::hint::black_box;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::command::failure::{Failure, Outcome};
use crate::command::inputs::Inputs;
use crate::command::interrupt;
use crate::command::late::LateReport;
use crate::command::loaded::Loaded;
use crate::command::script::steps;
use crate::{Error, Result, Session, Statement, StatementKind};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,

    /// How to write the figures
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Work is repeated at least this often, and then until its time is up or it has been done often enough.
const FEWEST_ROUNDS: usize = 5;
const MOST_ROUNDS: usize = 200;
const TIME_FOR_PREPARING: Duration = Duration::from_millis(100);
const TIME_FOR_RUNNING: Duration = Duration::from_millis(500);

struct Figures {
    prepare: Best,
    run: Best,
    rows_in: usize,
    rows_out: usize,
    threads: usize,
}

/// The shortest of several times.
struct Best {
    seconds: f64,
    rounds: usize,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let (mut session, scripts) = arguments.inputs.open()?;
    let steps = steps(&scripts).collect::<Outcome<Vec<_>>>()?;
    let last = steps.iter().rposition(|s| matches!(s.statement.kind(), StatementKind::Query | StatementKind::Insert));
    let last = last.ok_or_else(|| Failure::Failed("there is no query to time".into()))?;
    interrupt::cancel_and_end(|| ())?;
    for step in &steps[..last] {
        carry_out_unseen(&mut session, &step.statement).map_err(|error| step.failure(error))?;
    }
    let figures = measure(&session, &steps[last].statement).map_err(|error| steps[last].failure(error))?;
    let report = match arguments.format {
        Format::Text => figures.text(),
        Format::Json => figures.json(),
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}

fn carry_out_unseen(session: &mut Session, statement: &Statement<'_>) -> Result<()> {
    let Some(query) = session.apply(statement)? else { return Ok(()) };
    if query.is_endless() {
        return Err(Error::sql("this statement has no end, so the last one would never be timed"));
    }
    interrupt::expect_stream(query.is_streaming());
    let run = query.start()?;
    let _late = LateReport::start(&query, &run);
    run.finish(|_| Ok(()))
}

fn measure(session: &Session, statement: &Statement<'_>) -> Result<Figures> {
    interrupt::expect_stream(false);
    let loaded = Loaded::new(session, statement)?;
    let (prepare, query) = best(TIME_FOR_PREPARING, || loaded.prepare())?;
    let (run, rows_out) = best(TIME_FOR_RUNNING, || {
        let mut rows = 0;
        query.start()?.finish(|batch| {
            rows += black_box(batch).num_rows();
            Ok(())
        })?;
        Ok(rows)
    })?;
    Ok(Figures { prepare, run, rows_in: loaded.rows(), rows_out, threads: query.threads() })
}

/// Times `work`, and gives its last result too. The first round warms up for the others.
fn best<T>(allowed: Duration, mut work: impl FnMut() -> Result<T>) -> Result<(Best, T)> {
    let (mut best, began) = (Best { seconds: f64::INFINITY, rounds: 0 }, Instant::now());
    loop {
        let start = Instant::now();
        let result = work()?;
        best = Best { seconds: best.seconds.min(start.elapsed().as_secs_f64()), rounds: best.rounds + 1 };
        if best.rounds >= MOST_ROUNDS || best.rounds >= FEWEST_ROUNDS && began.elapsed() >= allowed {
            return Ok((best, result));
        }
    }
}

impl Figures {
    fn ns_per_row(&self) -> Option<f64> {
        (self.rows_in > 0).then(|| self.run.seconds * 1e9 / self.rows_in as f64)
    }

    fn text(&self) -> String {
        let Self { prepare, run, rows_in, rows_out, threads } = self;
        let ns_per_row = self.ns_per_row().map_or_else(|| "-".to_owned(), |ns| format!("{ns:.2}"));
        let lines = [
            format!("prepare_us {:>12.1}  SQL text to machine code, best of {}", prepare.seconds * 1e6, prepare.rounds),
            format!("run_ms     {:>12.3}  best of {}", run.seconds * 1e3, run.rounds),
            format!("ns_per_row {ns_per_row:>12}  for each input row"),
            format!("rows_in    {rows_in:>12}"),
            format!("rows_out   {rows_out:>12}"),
            format!("threads    {threads:>12}"),
        ];
        lines.join("\n")
    }

    fn json(&self) -> String {
        let rounded = |figure: f64| (figure * 1e6).round() / 1e6;
        let figures = serde_json::json!({
            "prepare_us": rounded(self.prepare.seconds * 1e6),
            "run_ms": rounded(self.run.seconds * 1e3),
            "ns_per_row": self.ns_per_row().map(rounded),
            "rows_in": self.rows_in,
            "rows_out": self.rows_out,
            "threads": self.threads,
        });
        figures.to_string()
    }
}
