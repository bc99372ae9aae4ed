//! `sqlc explain`.

use std::io::{self, IsTerminal, Write};

use sqlc_runtime::text::printable;

use crate::StatementKind;
use crate::command::failure::{Failure, Outcome};
use crate::command::inputs::Inputs;
use crate::command::interrupt;
use crate::command::script::steps;
use crate::explain::{self, Stage};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,

    /// Which point on the way to machine code to show
    #[arg(long, default_value = "optimized")]
    stage: Stage,

    /// Run each query, count its operators' rows and time its pipelines. No table is written
    #[arg(long)]
    analyze: bool,

    /// How to write each explanation
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Dot,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let (mut session, scripts) = arguments.inputs.open()?;
    let steps = steps(&scripts).collect::<Outcome<Vec<_>>>()?;
    let count = steps.iter().filter(|step| step.statement.has_plan()).count();
    let format = match arguments.format {
        Format::Text if wants_color() => explain::Format::ColoredText,
        Format::Text => explain::Format::Text,
        Format::Json => explain::Format::Json,
        Format::Dot => explain::Format::Dot,
    };
    if arguments.analyze {
        interrupt::cancel_and_end(|| ())?;
    }
    let mut gap = "";
    for step in &steps {
        interrupt::check()?;
        if step.statement.kind() == StatementKind::Change {
            session.apply(&step.statement).map_err(|error| step.failure(error))?;
        } else if step.statement.has_plan() {
            let explanation = session.explain_statement(&step.statement, arguments.analyze);
            let explanation = explanation.map_err(|error| step.failure(error))?;
            session.declare_new_table(&step.statement).map_err(|error| step.failure(error))?;
            if count > 1 && arguments.format == Format::Text {
                writeln!(
                    io::stdout(),
                    "{gap}━━ {}\n",
                    printable(&format!("{}: {}", step.piece.place(), step.piece.opening()))
                )?;
                gap = "\n";
            }
            io::stdout().write_all(explanation.render(arguments.stage, format).as_bytes())?;
        }
    }
    if count == 0 { Err(Failure::Failed("there is no query or INSERT to explain".into())) } else { Ok(()) }
}

fn wants_color() -> bool {
    let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    io::stdout().is_terminal() && !is_declined && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}
