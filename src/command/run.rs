//! `sqlc run`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use crate::command::failure::{Failure, Outcome};
use crate::command::inputs::Inputs;
use crate::command::interrupt;
use crate::command::late::LateReport;
use crate::command::output::{Format, Output, PendingFile};
use crate::command::progress::Bar;
use crate::command::script::{STDIN, Script, Step, steps};
use crate::{Error, ErrorKind, Result, Session, Statement, StatementKind};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,

    /// How to write the results [default: as FILE's extension says, or else table]
    #[arg(long)]
    format: Option<Format>,

    /// Write the results to this file, which appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    // Not a doc comment, in which rustdoc would take <NULL> for HTML.
    #[arg(help = "What stands for NULL [default: nothing in CSV, <NULL> in a table]")]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Option<String>,
}

impl From<Inputs> for Arguments {
    fn from(inputs: Inputs) -> Self {
        Self { inputs, format: None, output: None, null: None }
    }
}

pub fn main(arguments: &Arguments) -> Outcome {
    let path = arguments.output.as_deref().filter(|path| *path != STDIN);
    let format = match path {
        Some(path) => Format::of_file(path, arguments.format)?,
        None => arguments.format.unwrap_or_default(),
    };
    if format.is_binary() && path.is_none() && io::stdout().is_terminal() {
        return Err(Failure::usage("Arrow and Parquet aren't for a terminal; add -o FILE, or redirect the output"));
    }
    let (mut session, scripts) = arguments.inputs.open()?;
    if format.is_binary() {
        require_one_result(&scripts)?;
    } else if let Some(path) = path
        // A syntax error is reported when it is reached, and leaves the file alone.
        && steps(&scripts).all(|step| step.is_ok_and(|step| !gives_rows(&step)))
    {
        return Err(Failure::Failed(format!("there is no query whose result could go to {}", path.display())));
    }
    let file = PendingFile::default();
    let abandoned = file.clone();
    interrupt::cancel_and_end(move || abandoned.abandon())?;
    path.map_or(Ok(()), |path| file.create(path))?;
    let mut output = Output::new(format, arguments.null.clone(), file.clone());
    let outcome = steps(&scripts).try_for_each(|step| carry_out(&mut session, step?, &mut output).map(drop));
    outcome.and_then(|()| interrupt::check()).and_then(|()| Ok(file.commit()?)).inspect_err(|_| file.abandon())
}

fn gives_rows(step: &Step<'_>) -> bool {
    matches!(step.statement.kind(), StatementKind::Query | StatementKind::Question)
}

/// Checked before anything runs, so that no `INSERT` is done in vain.
fn require_one_result(scripts: &[Script]) -> Outcome {
    const RULE: &str = "an Arrow or Parquet file holds one result";
    let mut has_result = false;
    for step in steps(scripts) {
        let step = step?;
        if gives_rows(&step) && std::mem::replace(&mut has_result, true) {
            let error = Error::sql(format!("{RULE}, and this is a second; run it apart, or INSERT it into a table"));
            return Err(step.failure(error.at(step.statement.position())));
        }
    }
    if has_result { Ok(()) } else { Err(Failure::Failed(format!("{RULE}, but there is no query"))) }
}

/// Carries out a statement, and gives the number of rows in its result, if it has one.
pub fn carry_out(session: &mut Session, step: Step<'_>, output: &mut Output) -> Outcome<Option<usize>> {
    interrupt::check()?;
    let step = if output.is_spelled() { step.with_text_results() } else { step };
    execute(session, &step.statement, output).map_err(|error| step.failure(error))
}

fn execute(session: &mut Session, statement: &Statement<'_>, output: &mut Output) -> Result<Option<usize>> {
    let Some(query) = session.apply(statement)? else { return Ok(None) };
    interrupt::expect_stream(query.is_streaming());
    let run = query.start()?;
    let _late = LateReport::start(&query, &run);
    // A live table has no end to measure against, and may be what is typed on the bar's line.
    let start_bar = || (!query.is_live()).then(|| Bar::start(run.progress())).flatten();
    if statement.kind() == StatementKind::Insert {
        let _bar = start_bar();
        return run.finish(|_| Ok(())).map(|()| None);
    }
    let (mut writer, mut rows) = (output.start(&query, statement.kind())?, 0);
    let (mut bar, shares_the_screen) = (start_bar(), output.is_terminal());
    let is_prompt = query.is_streaming() || query.is_live();
    let outcome = run.finish(|batch| {
        bar.take_if(|_| shares_the_screen);
        rows += batch.num_rows();
        writer.write(&batch).and_then(|()| if is_prompt { writer.flush() } else { Ok(()) })
    });
    drop(bar);
    match outcome {
        Ok(()) => writer.commit().map(|()| Some(rows)),
        // That is how a stream ends, so its rows make a whole result.
        Err(error) if error.kind() == ErrorKind::Cancelled && query.is_streaming() && query.is_live() => {
            writer.commit().and_then(|()| output.keep_file()).and(Err(error))
        }
        Err(error) => Err(error),
    }
}
