//! The `sqlc` command: arguments and scripts in; results on stdout, and all else on stderr.
//!
//! Each subcommand has a module of its name. Only `bench` and `verify` reach behind the library's face, for plans.
//! `docs/command.md` describes it.

mod bench;
mod explain;
mod failure;
mod inputs;
#[cfg(feature = "java")]
mod inspect;
mod interrupt;
mod late;
mod loaded;
mod output;
mod progress;
mod run;
mod script;
mod shell;
mod table;
#[cfg(feature = "java")]
mod verify;

use std::ffi::OsString;
use std::sync::OnceLock;

use clap::{Parser, Subcommand};
use sqlc_runtime::did_you_mean;

use crate::command::failure::Failure;
use crate::command::inputs::Inputs;

/// A JIT compiler for Flink SQL and its user-defined functions. Without a command, it is a shell
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Subcommand)]
enum Command {
    /// Run scripts, and write the results of their queries
    Run(run::Arguments),
    /// Show what each query and INSERT compiles to
    Explain(explain::Arguments),
    /// Load the last query's tables into memory, and time it
    Bench(bench::Arguments),
    /// Run each query and INSERT on sqlc and on Flink, and compare the rows. No table is written
    #[cfg(feature = "java")]
    Verify(verify::Arguments),
    /// List the functions in a JAR, and how each would run
    #[cfg(feature = "java")]
    Inspect(inspect::Arguments),
}

static EXTEND: OnceLock<fn(&mut crate::Session)> = OnceLock::new();

/// Writes what functions log to stderr, as far as `SQLC_LOG` asks for it.
pub fn start_log() {
    // The process may have a logger already.
    _ = env_logger::try_init_from_env(env_logger::Env::new().filter_or("SQLC_LOG", "warn"));
}

/// Runs the command, once in a process, and gives its exit status. `extend` adds to its session.
pub fn main(arguments: impl IntoIterator<Item = OsString>, extend: fn(&mut crate::Session)) -> u8 {
    let Arguments { command, inputs } = Arguments::parse_from(arguments);
    EXTEND.get_or_init(|| extend);
    start_log();
    let outcome = match command {
        Some(Command::Run(arguments)) => run::main(&arguments),
        Some(Command::Explain(arguments)) => explain::main(&arguments),
        Some(Command::Bench(arguments)) => bench::main(&arguments),
        #[cfg(feature = "java")]
        Some(Command::Inspect(arguments)) => inspect::main(&arguments),
        #[cfg(feature = "java")]
        Some(Command::Verify(arguments)) => verify::main(&arguments),
        None => inputs.stray_word().map(unknown_command).map_or_else(|| shell::main(inputs), Err),
    };
    // Stopping may itself fail, and lose rows.
    let status = outcome.map_or_else(|failure| failure.report_unless_signalled(), |()| 0);
    interrupt::end_if_signalled();
    status
}

fn unknown_command(word: &str) -> Failure {
    const COMMANDS: [&str; 5] = ["run", "explain", "bench", "verify", "inspect"];
    Failure::usage(match COMMANDS.contains(&word) {
        true => format!("the command '{word}' must come before the options"),
        false => format!("there is no command or script '{word}'{}", did_you_mean(word, COMMANDS)),
    })
}
