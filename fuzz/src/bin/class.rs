//! A class's name, a line break and its class file. It is read and translated, and then called.

#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use sqlc::Session;
use sqlc::inspect::Outlook;
use sqlc_fuzz::{accepted, jar_of, limited, prepared};

/// sqlc turns the panics of its class file library into errors, so they mustn't end the process as others do.
fn pass_over_caught_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("cafebabe")) {
            abort(panic);
        }
    }));
}

/// A query that fits a signature such as `(STRING, INT) -> INT`, if its parameters are numbers or text.
fn query(kind: &str, signature: &str) -> String {
    let parameters = signature.split(") ->").next().unwrap_or_default().trim_start_matches('(');
    let types = parameters.split(", ").filter_map(|parameter| parameter.split([' ', '(', '.']).next());
    let arguments: Vec<_> = types.filter(|ty| !ty.is_empty()).map(|ty| format!("CAST(x AS {ty})")).collect();
    let (call, from) = (format!("f({})", arguments.join(", ")), "FROM (VALUES (1), (0), (12)) AS v(x)");
    match kind {
        "table" => format!("SELECT * {from}, LATERAL TABLE({call})"),
        _ => format!("SELECT {call} {from}"),
    }
}

fn try_class(data: &[u8]) -> Option<()> {
    let (name, class) = data.split_at(data.iter().position(|&byte| byte == b'\n')?);
    let name =
        str::from_utf8(name).ok().filter(|name| name.chars().all(|c| c.is_alphanumeric() || "/$".contains(c)))?;
    let (jar, mut session) = (jar_of(name, &class[1..]), limited(Session::new()));
    accepted(session.add_jar(&jar))?;
    session.add_jar(prepared("udfs.jar")).unwrap();
    let function = accepted(session.inspect_jar(&jar))?.pop()?;
    let (signature, _) = function.signatures.iter().find(|(_, outlook)| *outlook == Outlook::Translated)?;
    accepted(session.execute(&format!("CREATE TEMPORARY FUNCTION f AS '{}'", function.class)))?;
    let run = accepted(accepted(session.prepare(&query(function.kind, signature)))?.start())?;
    let batches = accepted(run.canceller().after(Duration::from_millis(50), || run.collect()))?;
    batches.iter().flat_map(|batch| batch.columns()).for_each(|array| array.to_data().validate_full().unwrap());
    Some(())
}

fuzz_target!(init: pass_over_caught_panics(), |data: &[u8]| {
    try_class(data);
});
