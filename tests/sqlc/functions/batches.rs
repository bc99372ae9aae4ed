//! Functions that take their calls in batches, in a language that the test makes up.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use sqlc::arrow_array::cast::AsArray;
use sqlc::arrow_array::types::Int64Type;
use sqlc::arrow_array::{ArrayRef, Int64Array};
use sqlc::explain::{Execution, Format, Stage};
use sqlc::function::{ArgumentType, FunctionContext, Properties};
use sqlc::language::*;
use sqlc::{Canceller, Column, Error, Result, Session, Type};

use crate::fixtures::{Spy, answer, check, numbers, push, session_for, session_over};

type Log = Arc<Mutex<Vec<String>>>;

/// Its functions take one BIGINT and fail for 13. `echo` gives it back, `count` numbers its calls, `upto` gives the
/// rows from 1 to it, and `total` sums. The log has the arguments of each crossing.
#[derive(Clone, Default)]
struct Toy {
    class: String,
    log: Log,
}

#[derive(Clone)]
struct Function(Arc<Toy>);

impl Language for Toy {
    fn check_jar(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    fn declare(&self, class: &str) -> Arc<dyn Declared> {
        Arc::new(Function(Arc::new(Self { class: class.to_owned(), log: self.log.clone() })))
    }
}

impl Declared for Function {
    fn load(&self, _: &Jars<'_>, _: &Settings) -> Result<Arc<dyn Loaded>> {
        Ok(Arc::new(self.clone()))
    }
}

impl Loaded for Function {
    fn parameters(&self) -> Result<Option<Vec<NamedParameter>>> {
        Ok(None)
    }

    fn aggregates(&self) -> bool {
        self.0.class == "total"
    }

    fn call(&self, _: &str, _: &[ArgumentType], _: InvalidResults) -> Result<ExternalCall> {
        let actions = vec![Action::Create, Action::Accumulate, Action::Retract, Action::Finish];
        let kind = match &*self.0.class {
            "upto" => BatchKind::Table,
            "total" => BatchKind::Aggregate { actions, gives_rows: None },
            _ => BatchKind::Scalar,
        };
        let body = ExternalBody::Batch { function: self.0.clone(), overload: self.0.clone(), kind };
        Ok(ExternalCall { arguments: vec![Type::BigInt], columns: vec![Column::new("n", Type::BigInt, true)], body })
    }

    fn globals(&self) -> Vec<Global> {
        Vec::new()
    }
}

impl BatchFunction for Toy {
    fn properties(&self) -> Properties {
        if self.class == "count" { Properties::STATEFUL } else { Properties::PURE }
    }

    fn describe(&self) -> String {
        "it is a toy".into()
    }

    fn open(&self, _: &FunctionContext, _: &Canceller) -> Result<Box<dyn BatchInstance>> {
        Ok(Box::new(Opened { toy: self.clone(), calls: 0, totals: BTreeMap::new() }))
    }
}

struct Opened {
    toy: Toy,
    calls: i64,
    totals: BTreeMap<i32, i64>,
}

impl Opened {
    fn one(&mut self, calls: &Calls<'_>, call: usize, x: Option<i64>, rows: &mut RowSink<'_>) -> Option<i64> {
        self.calls += 1;
        let Some(action) = calls.site.action else {
            if self.toy.class == "upto" {
                (1..=x?).all(|n| rows(&[call as u32], vec![Arc::new(Int64Array::from(vec![n]))]));
            }
            return if self.toy.class == "count" { Some(self.calls) } else { x };
        };
        let total = self.totals.entry(calls.accumulators[0][call]).or_default();
        match action {
            Action::Create => *total = 0,
            Action::Accumulate => *total += x?,
            Action::Retract => *total -= x?,
            _ => {}
        }
        Some(*total)
    }
}

impl BatchInstance for Opened {
    fn call(&mut self, crossing: &Crossing<'_>, rows: &mut RowSink<'_>) -> Returned {
        let (mut results, mut seen, mut failure) = (vec![Vec::new(); crossing.sites.len()], Vec::new(), None);
        for turn in 0..crossing.sites.iter().map(|calls| calls.count).sum() {
            let site = crossing.order.get(turn).map_or(0, |&site| site as usize);
            let (calls, call) = (&crossing.sites[site], results[site].len());
            let x = calls.arguments.first().and_then(|all| all.as_primitive::<Int64Type>().iter().nth(call)?);
            seen.push(x.map_or("-".into(), |x| x.to_string()));
            if x == Some(13) {
                failure = Some((turn, Error::data("unlucky")));
                break;
            }
            results[site].push(self.one(calls, call, x, rows));
        }
        self.toy.log.lock().unwrap().push(seen.join(","));
        let given =
            results.into_iter().zip(&crossing.sites).filter(|(_, own)| matches!(own.site.gives, Gives::Value(_)));
        Returned { values: given.map(|(values, _)| Arc::new(Int64Array::from(values)) as ArrayRef).collect(), failure }
    }

    fn close(&mut self) -> Result<()> {
        Ok(())
    }
}

fn with_toys(mut session: Session) -> (Session, Log) {
    let toy = Toy::default();
    session.register_language("TOY", Arc::new(toy.clone()));
    for (name, class) in [("echo", "echo"), ("ticket", "count"), ("upto", "upto"), ("total", "total")] {
        session.execute(&format!("CREATE FUNCTION {name} AS '{class}' LANGUAGE TOY")).unwrap();
    }
    (session, toy.log)
}

#[test]
fn only_the_rows_that_reach_a_call_cross() {
    let (mut session, log) = with_toys(session_over(&numbers([Some(1), Some(13), None, Some(4)])));
    for (sql, rows, crossings) in [
        ("SELECT echo(x) FROM t WHERE x <> 13", "1 4", "1,4"),
        ("SELECT x FROM t WHERE x < 5 AND echo(x * 2) > 2", "4", "2,8"),
        ("SELECT CASE WHEN x = 13 THEN 0 ELSE echo(x) END FROM t", "1 0 NULL 4", "1,-,4"),
        ("SELECT x > 5 OR echo(x) = 1 FROM t", "TRUE TRUE NULL FALSE", "1,-,4"),
        ("SELECT COALESCE(x, echo(COALESCE(x, 7))) FROM t", "1 13 7 4", "7"),
        ("SELECT echo(x + 1), echo(x + 1) * 2 FROM t", "2|4 14|28 NULL|NULL 5|10", "2,14,-,5"),
        ("SELECT echo(echo(x + 1) + 1) FROM t", "3 15 NULL 6", "2,14,-,5 3,15,-,6"),
        ("SELECT ticket(x + 1), ticket(0) FROM t", "1|2 3|4 5|6 7|8", "2,0,14,0,-,0,5,0"),
        ("SELECT ticket(ticket(0)) FROM t WHERE x < 5", "2 4", "0 1 0 3"),
        ("SELECT echo(x) FROM t LIMIT 1", "1", "1"),
    ] {
        check(&mut session, &[(sql, rows)]);
        assert_eq!(std::mem::take(&mut *log.lock().unwrap()).join(" "), crossings, "{sql}");
    }
    let explanation = session.explain("SELECT ticket(ticket(x)) FROM t").unwrap();
    assert_eq!(explanation.functions()[0].execution, Execution::Hosted);
    assert!(explanation.render(Stage::Pipelines, Format::Text).contains("crosses to ticket, then ticket once a row"));
}

#[test]
fn the_earliest_failing_row_wins() {
    let batch = numbers([1, 2, 13, 0]);
    let (session, _) = with_toys(session_for(&batch));
    for (sql, rows, error) in [
        ("SELECT echo(x) FROM t", "1 2", "echo(x) failed: unlucky\n  values: 13\n  row: x = 13"),
        ("SELECT echo(x + 0 / x) FROM t", "1 2", "unlucky"),
        ("SELECT 4 / (echo(x) - 2) FROM t", "-4", "division by zero"),
        ("SELECT echo(x), echo(x + 11) FROM t", "1|12", "echo(x + 11) failed"),
        ("SELECT x, n FROM t LEFT JOIN LATERAL TABLE(upto(IF(x = 2, 0, x))) ON TRUE", "1|1 2|NULL", "unlucky"),
        ("SELECT x FROM t WHERE echo(x) > 0 LIMIT 2", "1 2", ""),
        ("SELECT n FROM t, LATERAL TABLE(upto(x)) LIMIT 3", "1 1 2", ""),
        ("SELECT n FROM t, LATERAL TABLE(upto(x * 1000000000000)) LIMIT 2", "1 2", ""),
    ] {
        let (delivered, failure) = push(&session.prepare(sql).unwrap(), &batch);
        let message = failure.map(|failure| failure.to_string()).unwrap_or_default();
        assert_eq!(delivered.join(" "), rows, "{sql}");
        assert!(message.contains(error) && message.is_empty() == error.is_empty(), "{sql}: {message}");
    }
}

#[test]
fn batch_calls_give_what_calls_in_the_loop_give() {
    let batch = numbers([Some(3), Some(0), None, Some(2), Some(5), Some(3), Some(1)]);
    let (mut batched, mut looped) = (with_toys(session_over(&batch)).0, session_over(&batch));
    Spy::register(&mut looped, "echo", Properties::PURE);
    Spy::register(&mut looped, "ticket", Properties::STATEFUL);
    looped.register_table_function("upto", |last: i64| 1..=last);
    for session in [&mut batched, &mut looped] {
        Spy::register(session, "serial", Properties::STATEFUL);
        session.execute("CREATE FUNCTION both_ends(a BIGINT) RETURNS BIGINT RETURN IF(a > 1, echo(a), -a)").unwrap();
    }
    for sql in [
        "SELECT CASE WHEN ticket(0) > 3 THEN ticket(0) WHEN x > 1 THEN echo(6 / x) END, ticket(0) FROM t",
        "SELECT serial(0), echo(serial(0)), serial(0) FROM t WHERE x <> 2",
        "SELECT serial(echo(MOD(serial(0), 5))), serial(0) FROM t",
        "SELECT both_ends(x + 1), NULLIF(echo(x), 3), echo(x) BETWEEN 1 AND 3, echo(x) IN (1, 2) FROM t",
        "SELECT x FROM t WHERE NOT (x = 0 OR echo(6 / x) > 2) OR ticket(x) = 2",
        "SELECT y, echo(y) FROM (SELECT 6 / x AS y FROM t WHERE echo(x) > 0) WHERE y > 1",
        "SELECT a.x, b.x FROM t a LEFT JOIN t b ON echo(a.x) = b.x + 1 AND echo(a.x + b.x) > 3 ORDER BY 1, 2",
        "SELECT echo(MOD(x, 2)), SUM(echo(x)) FROM t GROUP BY echo(MOD(x, 2)) HAVING echo(COUNT(*)) > 1",
        "SELECT x, y, echo(y) FROM t LEFT JOIN LATERAL TABLE(upto(echo(x) - 1)) AS u(y) ON TRUE WHERE x <> 5",
        "SELECT y FROM t CROSS JOIN UNNEST(ARRAY[echo(x), ticket(0)]) AS u(y)",
        "SELECT MOD(x, 2), total(x), total(DISTINCT x), COUNT(*), total(x) FILTER (WHERE x <> 3 AND x > 1) FROM t
            WHERE x IS NOT NULL GROUP BY MOD(x, 2)",
        "SELECT total(x) OVER (ORDER BY x ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) FROM t WHERE x IS NOT NULL",
    ] {
        let expected = answer(&mut looped, &sql.replace("total(", "SUM("));
        assert!(!expected.starts_with("error"), "{sql}: {expected}");
        for (batch_size, threads) in [("1", "1"), ("3", "2"), ("100", "1")] {
            batched.set("sqlc.batch-size", batch_size).and_then(|()| batched.set("sqlc.threads", threads)).unwrap();
            check(&mut batched, &[(sql, &expected)]);
        }
    }
}

#[test]
fn too_many_calls_that_wait_for_one_another_are_refused() {
    let case = |arms: usize| {
        let arms: String = (0..arms).map(|n| format!("WHEN echo(x + {n}) = 5 THEN {n} ")).collect();
        format!("SELECT CASE {arms} END FROM t")
    };
    let (mut session, _) = with_toys(session_over(&numbers([1])));
    let refusal = "error: the limit of 1024 calls of hosted or Python functions";
    check(&mut session, &[(&case(30), "4"), (&case(sqlc_frontend::limits::ROUNDS + 1), refusal)]);
}
