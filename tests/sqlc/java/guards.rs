//! Functions that are damaged, never end or make much garbage.

use std::sync::Arc;
use std::time::Duration;

use allocation_counter::measure;
use cafebabe::attributes::AttributeData;
use sqlc::arrow_array::{RecordBatch, StringArray};
use sqlc::{ErrorKind, Session};

use super::loading::{declare, unzipped, zipped};
use super::{Build, function, session_with};
use crate::fixtures::{assert_fails, batch, check, numbers, pushed};

/// A session with an input `t` like this batch, and a function `f` with these members.
fn session_for(batch: &RecordBatch, members: &str) -> Session {
    let mut session = session_with(members);
    session.register_input("t", &batch.schema()).unwrap();
    session
}

/// It has most kinds of instruction, and a method that isn't inlined.
const VICTIM: &str = r#"
    static final int[] TABLE = {3, 1, 4, 1, 5};
    F next; long total; String last = "";
    static int fall(int depth, double[] weights, Object any) {
        return depth <= 0 ? (int) weights[1] + ((String) any).length() : 1 + fall(depth - 1, weights, any);
    }
    public String eval(Long x) {
        StringBuilder text = new StringBuilder("中");
        Object[] things = {x, "thing", this};
        java.util.function.LongUnaryOperator step = value -> value * total + x;
        for (int at = 0; at < 4; at++) {
            try {
                switch (at) {
                    case 0: total += step.applyAsLong(TABLE[x.intValue() % 7]) / x; break;
                    case 1: text.append(fall(at, new double[] {0.5, x}, things[at])).append((char) (at + 'a')); break;
                    case 2: next = things[at] instanceof F ? (F) things[at] : null; break;
                    default: last = last.substring(last.length() / 2) + next.total + (float) at;
                }
            } catch (RuntimeException e) {
                text.append(e.getClass().getName().charAt(at));
            } finally {
                total ^= at;
            }
        }
        return text + last;
    }"#;

/// The positions of a class file's instructions.
fn code_positions(bytes: &[u8]) -> Vec<usize> {
    let class = cafebabe::parse_class(bytes).unwrap();
    let attributes = class.methods.iter().flat_map(|method| &method.attributes);
    let code = attributes.filter_map(|attribute| match &attribute.data {
        AttributeData::Code(code) => Some(code.code),
        _ => None,
    });
    code.flatten().map(|byte| bytes.element_offset(byte).unwrap()).collect()
}

/// `MUTANTS=20000` tries more.
#[test]
#[ignore = "needs a JDK"]
fn no_mutant_of_a_class_crashes() {
    let whole = unzipped(&Build::DEFAULT.sources(&[function(VICTIM)]), "F");
    let (code, input, mut ran) = (code_positions(&whole), numbers([Some(1), Some(0), Some(6), None]), 0);
    let (mutants, mut faults) = (std::env::var("MUTANTS").map_or(300, |count| count.parse().unwrap()), Vec::new());
    for seed in 0..mutants {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
        for _ in 0..rng.u8(1..3) {
            let (at, other) = (code[rng.usize(..code.len())], code[rng.usize(..code.len())]);
            match rng.u8(..6) {
                0 => bytes[rng.usize(..whole.len())] ^= 1 << rng.u8(..8),
                1 => bytes[at] = rng.u8(..0xca),
                2 => bytes[at] = whole[other],
                3 => bytes.swap(at, at + 1),
                // The next opcode is often the same operation on another type, and the next operand another variable.
                _ => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-4..=4)),
            }
        }
        let outcome = declare(&zipped([("F".to_owned(), bytes)]), "F").and_then(|(mut session, _folder)| {
            session.register_input("t", &input.schema())?;
            let mut run = session.prepare("SELECT f(x) FROM t")?.start()?;
            ran += 1;
            let batches = run.canceller().after(Duration::from_millis(200), || run.push_collect("t", &input))?;
            batches.iter().for_each(|batch| batch.column(0).to_data().validate_full().unwrap());
            Ok(())
        });
        faults.extend(outcome.err().filter(|error| error.kind() == ErrorKind::Internal).map(|error| (seed, error)));
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(ran > mutants / 20, "only {ran} mutants ran");
}

#[test]
#[ignore = "needs a JDK"]
fn a_helper_class_that_is_cut_short_is_an_error() {
    let jar =
        Build::DEFAULT.sources(&[function("static class H { static int n = 1; } public int eval() { return H.n; }")]);
    let helper = unzipped(&jar, "F$H");
    for length in (0..helper.len()).step_by(7) {
        let classes = [("F".to_owned(), unzipped(&jar, "F")), ("F$H".to_owned(), helper[..length].to_vec())];
        let (session, _folder) = declare(&zipped(classes), "F").unwrap();
        assert_fails(session.prepare("SELECT f()").map(drop), "F$H");
    }
}

#[test]
#[ignore = "needs a JDK"]
fn class_files_of_every_version_up_to_java_25_run() {
    let mut bytes = unzipped(&Build::DEFAULT.sources(&[function(VICTIM)]), "F");
    for major in 52..=69 {
        bytes[7] = major;
        let (mut session, _folder) = declare(&zipped([("F".to_owned(), bytes.clone())]), "F").unwrap();
        check(&mut session, &[("SELECT f(CAST(1 AS BIGINT))", "中7b23.0")]);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn an_initializer_that_never_ends_is_an_error() {
    let members = "static long n; static { while (n >= 0) n = (n + 1) % 9; } public long eval() { return n; }";
    check(
        &mut session_with(members),
        &[("SELECT f()", "error: starting it takes longer than the limit of 10 seconds")],
    );
}

#[test]
#[ignore = "needs a JDK"]
fn an_initializer_that_throws_or_recurses_is_an_error() {
    let members =
        "static int n = down(1); static int down(int n) { return down(n + 1); } public int eval() { return n; }";
    check(&mut session_with(members), &[("SELECT f()", "error: starting it failed: java.lang.StackOverflowError")]);
}

#[test]
#[ignore = "needs a JDK"]
fn endless_recursion_fails_the_query() {
    let members = "public long eval(Long x) { return x == 0 ? 0 : 1 + eval(x - 1); }";
    check(
        &mut session_with(members),
        &[
            ("SELECT f(x) FROM (VALUES (-1), (1)) AS v(x)", "error: java.lang.StackOverflowError at F.java:"),
            ("SELECT f(x) FROM (VALUES (5000), (1)) AS v(x)", "5000 1"),
        ],
    );
}

#[test]
#[ignore = "needs a JDK"]
fn cancelling_stops_endless_work_and_cannot_be_caught() {
    let bodies = [
        "while (true) { try { while (x != 0) x = x % 9 + 1; return x; } catch (Throwable e) { x = 1L; } }",
        "try { return x > 90 ? 0 : eval(x + 1) + eval(x + 1); } catch (Throwable e) { return eval(x); }",
        // Each checks an index, but doesn't walk away with it.
        "String s = x.toString(); for (int i = 0; ; i *= 2) if (s.charAt(i) == 'x') return i;",
        "long[] a = {x, x}; for (int i = 0; ; i++) if (x == 7 && a[i] == 0) return i;",
        "long[] a = {x, x}; for (int i = 0; ; ) { if (a[i] == 0) return i; if (i == 0) i++; else i--; }",
        "long[] a = {x, x}; while (true) for (int i = 0; i < a.length; i++) if (a[i] == 0) return i;",
    ];
    for body in bodies {
        let (input, members) = (numbers([1]), format!("public long eval(Long x) {{ {body} }}"));
        let mut run = session_for(&input, &members).prepare("SELECT f(x) FROM t").unwrap().start().unwrap();
        let outcome = run.canceller().after(Duration::from_millis(50), || run.push_collect("t", &input));
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn an_array_past_the_limit_of_a_row_fails_the_query() {
    let members = "public long eval(Integer n) { long[] all = new long[n]; all[n - 1] = 1; return all[n / 2]; }";
    let query = "SELECT f(n) FROM (VALUES (1), (2147483647)) AS v(n)";
    check(&mut session_with(members), &[(query, "error: one row takes more than the limit")]);
}

#[test]
#[ignore = "needs a JDK"]
fn memory_stays_flat_over_many_rows() {
    let stateless = r#"public int eval(Long x) { return ("a,b," + x).split(",")[2].toCharArray().length; }"#;
    let stateful = r#"
        String[] recent = new String[16]; StringBuilder trail = new StringBuilder();
        public int eval(Long x) {
            recent[(int) (x % 16)] = "row " + x;
            trail = new StringBuilder(trail.substring(trail.length() / 2)).append(recent[0]);
            return trail.length();
        }"#;
    for members in [stateless, stateful] {
        let input = numbers(0..1000);
        let query = session_for(&input, members).prepare("SELECT f(x) FROM t").unwrap();
        let peak = |batches: usize| {
            let pushes = || {
                let mut run = query.start().unwrap();
                (0..batches).for_each(|_| run.push("t", &input, |_| Ok(())).unwrap());
            };
            measure(pushes).bytes_max
        };
        let (few, many) = (peak(5), peak(50));
        assert!(many < few + few / 4, "{few} bytes, then {many}");
    }
}

/// Positions come from an index, so the bytes that are allocated count how often the text is walked. Walking it for
/// each character instead would take 10^11 steps.
#[test]
#[ignore = "needs a JDK"]
fn a_loop_over_long_chinese_text_walks_it_once() {
    let members = r#"
        public int eval(String s) {
            int found = 0;
            for (int at = 0; at < s.length(); at++) if (s.charAt(at) == '文') found++;
            for (int at = s.length() - 1; at >= 0; at -= 4) if (s.substring(at - 3, at - 2).equals("中")) found++;
            return found;
        }"#;
    let text = |repeats: usize| batch([("s", Arc::new(StringArray::from(vec!["中文😀".repeat(repeats)])))]);
    let query = session_for(&text(1), members).prepare("SELECT f(s) FROM t").unwrap();
    let [short, long] = [10_000, 100_000].map(|repeats| {
        let input = text(repeats);
        measure(|| assert_eq!(pushed(&query, &input), [(2 * repeats).to_string()])).bytes_total
    });
    assert!(long < 20 * short, "{short} bytes, then {long}");
}

/// Reading the whole text for each match would take 10^11 steps.
#[test]
#[ignore = "needs a JDK"]
fn a_loop_over_the_matches_in_a_long_text_reads_it_once() {
    let members = r#"
        public int eval(String s) {
            int found = 0;
            for (java.util.regex.Matcher m = java.util.regex.Pattern.compile("(?m)1|^$").matcher(s); m.find(); ) found++;
            return found;
        }"#;
    // The last two are as long as each other, and only one is ASCII.
    let texts = ["中文中文中文中文中文中文1".repeat(50_000), "abc1".repeat(1000), "中1".repeat(1000)];
    let input = batch([("s", Arc::new(StringArray::from_iter_values(texts)))]);
    let query = session_for(&input, members).prepare("SELECT f(s || '.') FROM t").unwrap();
    assert_eq!(pushed(&query, &input), ["50000", "1000", "1000"]);
}

#[test]
#[ignore = "needs a JDK"]
fn searching_a_builder_does_not_copy_it() {
    let members = r#"
        public int eval(Long x) {
            StringBuilder text = new StringBuilder();
            for (int at = 0; at < x; at++) text.append("中,");
            int found = text.lastIndexOf(",");
            for (int at = text.indexOf(","); at >= 0; at = text.indexOf(",", at + 1)) found++;
            return found;
        }"#;
    let query = session_for(&numbers([0]), members).prepare("SELECT f(x) FROM t").unwrap();
    let [short, long] = [300, 3000].map(|count| {
        measure(|| assert_eq!(pushed(&query, &numbers([count])), [(3 * count - 1).to_string()])).bytes_total
    });
    assert!(long < 20 * short, "{short} bytes, then {long}");
}
