//! `sqlc inspect`.

use std::io::{self, Write};
use std::path::PathBuf;

use sqlc_runtime::text::printable;

use crate::Session;
use crate::command::failure::{Failure, Outcome};
use crate::command::inputs::setting;
use crate::inspect::Inspected;

#[derive(clap::Args)]
pub struct Arguments {
    /// The JAR whose functions are listed
    #[arg(value_name = "JAR")]
    inspected: PathBuf,

    /// A JAR of classes that they use
    #[arg(short, long = "jar", value_name = "JAR")]
    jars: Vec<PathBuf>,

    /// A setting, such as a job parameter that a function opens with
    #[arg(short = 'D', value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
}

pub fn main(arguments: &Arguments) -> Outcome {
    let mut session = Session::new();
    arguments.settings.iter().try_for_each(|(key, value)| session.set(key, value)).map_err(Failure::usage)?;
    arguments.jars.iter().try_for_each(|jar| session.add_jar(jar))?;
    let (functions, mut out) = (session.inspect_jar(&arguments.inspected)?, io::stdout().lock());
    if functions.is_empty() {
        return Err(Failure::Failed(format!("there is no function in '{}'", arguments.inspected.display())));
    }
    for Inspected { class, kind, signatures, .. } in functions {
        writeln!(out, "{}: {kind}", printable(&class))?;
        for (signature, outlook) in signatures {
            let gap = if signature.is_empty() { "" } else { ": " };
            writeln!(out, "  {}", printable(&format!("{signature}{gap}{outlook}")))?;
        }
    }
    Ok(())
}
