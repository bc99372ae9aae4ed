//! What crosses to the JVM, in which order, and under which class loader.

use super::{FROM, session_of};
use crate::fixtures::{check, lines, numbers};

const CLASSES: &[&str] = &[
    "Ticket extends ScalarFunction { int issued; public int eval(Integer x) { return ++issued; }
        public boolean isDeterministic() { return false; } }",
    r#"Trail extends ScalarFunction { String seen = ""; public String eval(Long x) { return seen += x; } }"#,
    r#"Units extends ScalarFunction { public String eval(String s) {
        return s.chars().mapToObj(Integer::toHexString).collect(java.util.stream.Collectors.joining(".")); } }"#,
    r#"Wrap extends ScalarFunction { public String eval(String s) { return "\0" + s + "\ud83d\ude00"; } }"#,
    r#"Loaders extends ScalarFunction { static final boolean AT_LOAD = isOwn(); boolean atNew = isOwn(), atOpen;
        static boolean isOwn() { return Thread.currentThread().getContextClassLoader() == Loaders.class.getClassLoader(); }
        public void open(FunctionContext context) { atOpen = isOwn() && context.getUserCodeClassLoader() == getClass().getClassLoader(); }
        public boolean eval(Integer x) { return AT_LOAD && atNew && atOpen && isOwn(); }
        public void close() { if (!isOwn()) throw new IllegalStateException(); } }"#,
    r#"ToSet extends ScalarFunction {
        public @DataTypeHint(value = "RAW", bridgedTo = java.util.BitSet.class) java.util.BitSet eval(Integer x) {
            return x == 3 ? null : java.util.BitSet.valueOf(new long[] {x + 4}); } }"#,
    r#"OfSet extends ScalarFunction {
        public String eval(@DataTypeHint(value = "RAW", bridgedTo = java.util.BitSet.class) java.util.BitSet set) {
            return String.valueOf(set); } }"#,
    r#"Sets extends TableFunction<java.util.BitSet> {
        @DataTypeHint(value = "RAW", bridgedTo = java.util.BitSet.class)
        public void eval(Integer x) { collect(java.util.BitSet.valueOf(new long[] {x})); } }"#,
    "Buffers extends TableFunction<Integer> {
        int sum; public void eval(Integer x) { sum += x; } public void finish() { collect(sum); } }",
    "Endless extends TableFunction<Integer> { public void eval(Integer x) { while (true) collect(x++); } }",
    r#"Unhinted extends TableFunction<Row> { public void eval(Integer x) {
        for (String s : java.util.List.of("a", "b")) collect(Row.of(s, x * 2L)); } }"#,
    r#"Shifts extends TableFunction<Row> { public void eval(Integer x) {
        for (String s : java.util.List.of("a")) collect(Row.of(s, 8L >>> x, 8L >> x, 8L << x)); } }"#,
    r#"Sums extends AggregateFunction<String, Sums.Sum> {
        public static class Sum { public int total; public java.util.List<String> steps = new java.util.ArrayList<>(); }
        public Sum createAccumulator() { return new Sum(); }
        public void accumulate(Sum a, Integer x) { a.total += x; a.steps.add("+" + x); }
        public void retract(Sum a, Integer x) { a.total -= x; a.steps.add("-" + x); }
        public String getValue(Sum a) { return String.join("", a.steps) + "=" + a.total; } }"#,
    r#"Tuned extends ScalarFunction implements SpecializedFunction { String type = "none";
        public String eval(@DataTypeHint(inputGroup = InputGroup.ANY) Object x) { return type; }
        public UserDefinedFunction specialize(SpecializedContext context) {
            Tuned tuned = new Tuned();
            tuned.type = context.getCallContext().getArgumentDataTypes().get(0).getLogicalType().getTypeRoot().name();
            return tuned; } }"#,
];

#[test]
#[ignore = "needs a JDK"]
fn an_instance_with_several_call_sites_sees_its_calls_in_order() {
    for batch_size in ["1", "2", "8192"] {
        let mut session = session_of("jvm", CLASSES);
        session.set("sqlc.batch-size", batch_size).unwrap();
        check(
            &mut session,
            &[
                (&format!("SELECT ticket(x), ticket(x) {FROM}"), "1|2 3|4 5|6"),
                (&format!("SELECT ticket(ticket(x)), ticket(x) {FROM}"), "2|3 5|6 8|9"),
                (&format!("SELECT CASE WHEN x <> 2 THEN ticket(x) END, ticket(x) {FROM}"), "1|2 NULL|3 4|5"),
            ],
        );
    }
}

#[test]
#[ignore = "needs a JDK"]
fn only_the_rows_that_reach_a_call_cross() {
    let (mut session, input) = (session_of("jvm", CLASSES), numbers(1..=6));
    session.register_input("t", &input.schema()).unwrap();
    let query = session.prepare("SELECT IF(x > 3, trail(x), '-') FROM t WHERE x <> 5").unwrap();
    let batches = query.start().unwrap().push_collect("t", &input).unwrap();
    assert_eq!(lines(&query, &batches), ["-", "-", "-", "4", "46"]);
}

#[test]
#[ignore = "needs a JDK"]
fn emoji_and_nul_cross_both_ways() {
    let sql = "SELECT units(s), units(wrap(s)), HEX(wrap(s)) FROM (VALUES ('中' || CHR(0) || '😀')) AS v(s)";
    let expected = "4e2d.0.d83d.de00|0.4e2d.0.d83d.de00.d83d.de00|00E4B8AD00F09F9880F09F9880";
    check(&mut session_of("jvm", CLASSES), &[(sql, expected)]);
}

#[test]
#[ignore = "needs a JDK"]
fn each_session_has_its_own_class_loader() {
    check(&mut session_of("jvm", CLASSES), &[(&format!("SELECT loaders(x) {FROM}"), "TRUE TRUE TRUE")]);
    let class = |version| {
        format!(
            r#"V extends ScalarFunction {{ static int calls; public String eval(Integer x) {{ return "{version}" + ++calls; }} }}"#
        )
    };
    let mut sessions = ["old", "new", "old"].map(|version| session_of("jvm", &[&class(version)]));
    for expected in [["old1 old2 old3", "new1 new2 new3"], ["old4 old5 old6", "new4 new5 new6"]] {
        for (session, expected) in sessions.iter_mut().zip(expected.into_iter().cycle()) {
            check(session, &[(&format!("SELECT v(x) {FROM}"), expected)]);
        }
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_raw_value_passes_between_functions() {
    check(
        &mut session_of("auto", CLASSES),
        &[
            (&format!("SELECT ofset(toset(x)) {FROM}"), "{0, 2} {1, 2} null"),
            (&format!("SELECT toset(x) = toset(1), toset(x) IS NULL {FROM}"), "TRUE|FALSE FALSE|FALSE NULL|TRUE"),
            (
                &format!(
                    "SELECT ofset(s), COUNT(*) AS n FROM (SELECT toset(MOD(x, 2)) AS s {FROM}) GROUP BY s ORDER BY n"
                ),
                "{2}|1 {0, 2}|2",
            ),
            (&format!("SELECT CAST(toset(x) AS STRING) {FROM}"), "error: RAW('java.util.BitSet', '...')"),
            (&format!("SELECT ofset(s) {FROM}, LATERAL TABLE(`sets`(x)) AS u(s)"), "{0} {1} {0, 1}"),
            ("SELECT ofset('a')", "error: can't take"),
        ],
    );
}

#[test]
#[ignore = "needs a JDK"]
fn table_functions_and_aggregates_have_all_their_methods() {
    let lateral = |call| format!("SELECT u.* {FROM}, LATERAL TABLE({call}(x)) AS u");
    let sliding = format!("SELECT sums(x) OVER (ORDER BY x ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) {FROM}");
    check(
        &mut session_of("auto", CLASSES),
        &[
            (&lateral("buffers"), "6"),
            (&(lateral("endless") + " LIMIT 3"), "1 2 3"),
            (&(lateral("unhinted") + " WHERE f1 = 4"), "a|4 b|4"),
            (&(lateral("shifts") + " WHERE x = 1"), "a|4|4|16"),
            (&sliding, "+1=1 +1+2=3 +1+2-1+3=5"),
            (&format!("SELECT tuned(x), tuned(x > 1) {FROM} LIMIT 1"), "INTEGER|BOOLEAN"),
        ],
    );
}
