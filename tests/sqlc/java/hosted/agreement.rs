//! Each function that translates gives the same rows and exceptions as it does on the JVM, on generated rows.
//!
//! `SEED=n` generates others.

use fastrand::Rng;
use sqlc::inspect::{Inspected, Outlook};
use sqlc::{Error, Query, Type};
use sqlc_frontend::syntax::parse_type;

use crate::fixtures::{lines, numbers};
use crate::java::{session, udfs};

const ROWS: i64 = 60;

/// Their results are random.
const UNREPEATABLE: [&str; 2] = ["udf.optimizer.Token", "udf.optimizer.FoldedToken"];

/// A function may loop as often as an argument says, so these are small.
const SMALL: &str = "-7|-1|0|1|2|3|4|5|8|10|16|31|64|100|127";
const TEXTS: &str =
    "|a|ab|a b  c|a,b,,c|k=v,x=y|  padded |13812345678|4111111111111111|12|-0|1.5|Straße|中文字符|a😀b|null";

/// An expression of the type that varies with `x`.
fn generated(ty: Type, nullable: bool, rng: &mut Rng) -> String {
    let (first, second) = (rng.u32(1..1000), rng.u32(1..1000));
    let below = |bound: usize| format!("CAST(MOD(MOD(x * x * {first} + x * {second}, 1009), {bound}) AS INT)");
    let mut part = |index: usize| {
        let field = &ty.fields().unwrap()[index];
        generated(field.ty, field.nullable && !(index == 0 && ty.has_keys()), rng)
    };
    let one_of = |values: &str, through: Type| {
        let text = format!("COALESCE(SPLIT_INDEX('{values}', '|', {}), '')", below(values.split('|').count()));
        format!("CAST(CAST({text} AS {through}) AS {ty})")
    };
    let value = match ty {
        Type::Array(_) => format!("IF({} = 0, ARRAY[{}], ARRAY[{}, {}])", below(3), part(0), part(0), part(0)),
        Type::Map(_) => format!("MAP[{}, {}]", part(0), part(1)),
        Type::Row(fields) => format!("ROW({})", (0..fields.len()).map(part).collect::<Vec<_>>().join(", ")),
        Type::Boolean => one_of("true|false", ty),
        Type::Float | Type::Double => one_of("0.0|-0.0|0.5|-2.5|0.1|45|1e7|3e9|1e-30|NaN|Infinity", ty),
        Type::Decimal(..) => one_of("0|0.01|-0.5|1|2.55|-3|9.99", ty),
        Type::Date => one_of("1970-01-01|1969-12-31|2000-02-29|2024-12-31", ty),
        Type::Time(_) => one_of("00:00:00|12:34:56|23:59:59", ty),
        Type::Timestamp(_) | Type::TimestampLtz(_) => {
            one_of("1970-01-01 00:00:00|1969-12-31 23:59:59.999|2024-02-29 12:34:56.123456789", ty)
        }
        Type::IntervalMonths | Type::IntervalMillis => one_of(SMALL, Type::Int),
        _ if ty.is_integer() => one_of(SMALL, ty),
        _ => one_of(TEXTS, ty),
    };
    if nullable { format!("CASE WHEN {} <> 0 THEN {value} END", below(7)) } else { value }
}

/// The type of each parameter in a signature's text.
fn parameters(signature: &str) -> Vec<(Type, bool)> {
    let (list, mut depth) = (&signature[1..signature.find(") -> ").unwrap()], 0);
    let parts = list.split(|c| {
        depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
        c == ',' && depth == 0
    });
    let parsed = |part: &str| {
        // A ROW can be passed for a structured type, which is written `*class<fields>*`.
        let mut text = part.trim().trim_matches(['[', ']', '.']).replace(">*", ">");
        while let Some(star) = text.find('*') {
            let end = text[star..].find('<').map(|length| star + length);
            text.replace_range(star..end.unwrap_or(star + 1), if end.is_some() { "ROW" } else { "STRING" });
        }
        parse_type(&text).or_else(|_| parse_type(text.split_once(' ').unwrap().1)).unwrap()
    };
    parts.filter(|part| !part.is_empty()).map(parsed).collect()
}

/// The results for single rows, and then for batches. After a failure, a new run goes on with the next batch.
fn transcript(query: &Query) -> Vec<String> {
    let (mut batches, mut told, mut run) = (Vec::new(), Vec::new(), query.start().unwrap());
    let exception = |error: Error| {
        let mut words = error.message().split([' ', ':', '\n']);
        let class = words.find(|word| word.ends_with("Exception") || word.ends_with("Error"));
        format!("fails with {}", class.unwrap_or("no exception"))
    };
    let starts: Vec<_> = (0..ROWS / 2).chain((ROWS / 2..=ROWS).step_by(10)).collect();
    for bounds in starts.windows(2) {
        let outcome = run.push("t", &numbers(bounds[0]..bounds[1]), |batch| {
            batches.push(batch);
            Ok(())
        });
        told.extend(lines(query, &std::mem::take(&mut batches)));
        if let Err(error) = outcome {
            told.push(exception(error));
            run = query.start().unwrap();
        }
    }
    told.extend(run.collect().map_or_else(|error| vec![exception(error)], |batches| lines(query, &batches)));
    told
}

/// Equal, but for the last places that `Math.sin` and its kind may differ in.
fn agree(own: &str, other: &str) -> bool {
    let number = |line: &str| line.split_once('|')?.1.parse::<f64>().ok();
    own == other || number(own).zip(number(other)).is_some_and(|(a, b)| a != b && (a - b).abs() <= a.abs() * 1e-14)
}

#[test]
#[ignore = "needs a JDK"]
fn translated_and_hosted_functions_agree() {
    let mut rng = Rng::with_seed(crate::support::seeds(1).start);
    let (jars, mut sessions) = ([udfs(), super::scala::jar()], ["native", "jvm"].map(session));
    for session in &mut sessions {
        session.register_input("t", &numbers([0]).schema()).unwrap();
        jars.iter().for_each(|jar| session.add_jar(jar).unwrap());
    }
    let functions: Vec<_> = jars.iter().flat_map(|jar| sessions[0].inspect_jar(jar).unwrap()).collect();
    let (mut compared, mut values, mut faults) = (0, 0, Vec::new());
    for Inspected { class, kind, signatures, .. } in functions.iter().filter(|own| !UNREPEATABLE.contains(&&*own.class))
    {
        for (signature, _) in signatures.iter().filter(|(_, outlook)| *outlook == Outlook::Translated) {
            let arguments = parameters(signature).into_iter().map(|(ty, nullable)| generated(ty, nullable, &mut rng));
            let call = format!("f({})", arguments.collect::<Vec<_>>().join(", "));
            let sql = match *kind {
                "scalar" => format!("SELECT x, {call} FROM t"),
                "table" => format!("SELECT * FROM t LEFT JOIN LATERAL TABLE({call}) ON TRUE"),
                _ => format!("SELECT MOD(x, 13), {call} FROM t GROUP BY MOD(x, 13)"),
            };
            let [translated, hosted] = sessions.each_mut().map(|session| {
                session
                    .execute(&format!("DROP TEMPORARY FUNCTION IF EXISTS f; CREATE TEMPORARY FUNCTION f AS '{class}'"))
                    .unwrap();
                session.prepare(&sql).map(|query| transcript(&query))
            });
            match (translated, hosted) {
                (Ok(own), Ok(other))
                    if own.len() == other.len() && own.iter().zip(&other).all(|(a, b)| agree(a, b)) =>
                {
                    compared += 1;
                    values += own.iter().filter(|line| !line.starts_with("fails with")).count();
                }
                (own, other) => {
                    faults.push(format!("{class}{signature}\n  translated: {own:?}\n  hosted:     {other:?}"))
                }
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    assert!(compared >= 170 && values >= 9000, "{compared} signatures, {values} rows");
}
