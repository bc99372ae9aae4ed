"""The jobs of `benches/scale`: each writes a script, and the files that it reads, for a given size."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from workload import FLINK, output

STREAMING = "SET 'execution.runtime-mode' = 'streaming';"
HOSTED = "SET 'sqlc.java.execution' = 'jvm';"
TRANSLATED = "SET 'sqlc.java.execution' = 'native';"


@dataclass
class Workshop:
    """The folder in which a job runs. What is made here isn't timed."""

    binary: Path
    folder: Path

    def run(self, script: str, *options: str | Path) -> None:
        (self.folder / "setup.sql").write_text(script, "utf-8")
        output(self.binary, "run", self.folder / "setup.sql", *options)

    def table(self, columns: str, file_format: str = "csv", text: str | None = None, name: str = "t") -> str:
        path = self.folder / f"{name}.{file_format}"
        if text is not None:
            path.write_text(text, "utf-8")
        options = f"'connector' = 'filesystem', 'format' = '{file_format}', 'path' = '{path}'"
        return f"CREATE TABLE {name} ({columns}) WITH ({options});"

    def jar(self, bodies: list[str]) -> str:
        """Adds the scalar functions `Udfs$F0`, `Udfs$F1` and so on."""
        base = "org.apache.flink.table.functions.ScalarFunction"
        classes = "".join(f"public static class F{at} extends {base} {{ {own} }}\n" for at, own in enumerate(bodies))
        (self.folder / "java").mkdir()
        (self.folder / "java" / "Udfs.java").write_text(f"public class Udfs {{ {classes} }}", "utf-8")
        return f"ADD JAR '{output(FLINK, 'jar', self.folder / 'java')}';"


Script = Callable[[int, Workshop], str]


@dataclass
class Job:
    name: str
    size: int
    script: Script
    command: str = "run --format=csv"


def each(count: int, item: str, separator: str = ", ") -> str:
    """`item` so many times, with its number for `#` and the next for `@`."""
    return separator.join(item.replace("#", str(at)).replace("@", str(at + 1)) for at in range(count))


def events(rows: int, keys: int, time: str = "ts AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR ts AS ts") -> str:
    options = f"'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{rows}'"
    options += f", 'fields.k.min' = '1', 'fields.k.max' = '{keys}', 'fields.s.length' = '20'"
    columns = f"id BIGINT, k BIGINT, s STRING, {time}"
    return f"CREATE TABLE e ({columns}) WITH ('connector' = 'datagen', 'number-of-rows' = '{rows}', {options});"


def over_rows(query: str) -> Script:
    return lambda size, _: events(size, 100) + query


def over_groups(query: str) -> Script:
    return lambda size, _: events(2 * size, size) + query


def long_file(file_format: str) -> Script:
    def script(size: int, shop: Workshop) -> str:
        table = shop.table("id BIGINT, k BIGINT, s STRING", file_format)
        shop.run(f"{events(size, 100)} {table} INSERT INTO t SELECT id, k, s FROM e")
        return f"{table} SELECT id + k, UPPER(s) FROM t"

    return script


def wide_table(size: int, shop: Workshop) -> str:
    columns = ", ".join(f"c{at} {'STRING' if at % 4 == 3 else 'BIGINT'}" for at in range(size))
    return shop.table(columns, text="".join(each(size, str(row), ",") + "\n" for row in range(20)))


def over_columns(query: str, item: str = "", separator: str = ", ") -> Script:
    return lambda size, shop: wide_table(size, shop) + query.replace("...", each(size, item, separator))


def wide_file(file_format: str) -> Script:
    def script(size: int, shop: Workshop) -> str:
        columns = each(size, "c# BIGINT")
        source = shop.table(columns, text=(each(size, "#", ",") + "\n") * 20)
        return f"{source} {shop.table(columns, file_format, name='u')} INSERT INTO u TABLE t; TABLE u"

    return script


def over_text(query: str, piece: str = "ab,cd e1 ") -> Script:
    """`s` has about so many bytes."""

    def script(size: int, shop: Workshop) -> str:
        table = shop.table("piece STRING", text=f'"{piece}"')
        return f"{table} CREATE VIEW v AS SELECT REPEAT(piece, {size // len(piece.encode())}) AS s FROM t; {query}"

    return script


STRING_METHODS = """public long eval(String s) {
    long sum = s.split(",").length + s.replace("b", "xy").toUpperCase().trim().length();
    StringBuilder copy = new StringBuilder();
    for (int at = 0; at < s.length(); at++) { copy.append(s.charAt(at)); }
    for (int at = s.indexOf(','); at > 0; at = s.indexOf(',', at + 1)) { sum += s.substring(at - 1, at).length(); }
    for (int at = copy.indexOf(","); at > 0; at = copy.indexOf(",", at + 1)) { sum++; }
    java.util.regex.Matcher digits = java.util.regex.Pattern.compile("(?m)[0-9]+|^$").matcher(s);
    while (digits.find()) { sum += digits.start() + digits.group().length(); }
    return sum + copy.reverse().toString().hashCode();
}"""
CHINESE = "你好,世界 1 "


def java_over_text(mode: str, piece: str) -> Script:
    query = over_text(f"{mode} CREATE FUNCTION f AS 'Udfs$F0'; SELECT f(s) FROM v", piece)
    return lambda size, shop: shop.jar([STRING_METHODS]) + query(size, shop)


def small_table(shop: Workshop) -> str:
    return shop.table("x BIGINT, s STRING", text="1,a\n2,b\n")


def repeating(script: str, item: str, separator: str = ", ") -> Script:
    """`script` has the items for `...`, and their count for `$N`."""
    return lambda size, shop: (
        small_table(shop) + script.replace("$N", str(size)).replace("...", each(size, item, separator))
    )


def sql_functions(query: str, item: str, separator: str = ", ") -> Script:
    definition = "CREATE FUNCTION f#(x BIGINT) RETURNS BIGINT RETURN CASE WHEN x > # THEN x - # ELSE x * 2 END;"
    return lambda size, shop: each(size, definition, "") + repeating(query, item, separator)(size, shop)


def nested_functions(size: int, shop: Workshop) -> str:
    return sql_functions(f"SELECT ...x{')' * size} FROM t", "f#(", "")(size, shop)


def java_functions(mode: str, query: str, item: str) -> Script:
    def script(size: int, shop: Workshop) -> str:
        jar = shop.jar([f'public String eval(String s) {{ return s.trim() + "{at}"; }}' for at in range(size)])
        return jar + mode + each(size, "CREATE FUNCTION f# AS 'Udfs$F#';", "") + repeating(query, item)(size, shop)

    return script


def stored_functions(size: int, shop: Workshop) -> str:
    (shop.folder / "stored").mkdir()
    definitions = each(size, "CREATE FUNCTION f#(x BIGINT) RETURNS BIGINT RETURN x + #;\n", "")
    (shop.folder / "stored" / "catalog.sql").write_text(f"-- sqlc catalog, format 1\n{definitions}", "utf-8")
    return "CREATE VIEW v AS SELECT f0(1); TABLE v"


TUMBLE = "SELECT k, COUNT(*) FROM TABLE(TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '1' SECOND))"
SESSION = "SELECT k, COUNT(*) FROM TABLE(SESSION(TABLE e PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' SECOND))"
BY_WINDOW = " GROUP BY k, window_start, window_end"
TOP = "SELECT id FROM (SELECT id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY s) AS n FROM e) WHERE n <= 3"
FRAME = "SELECT MAX(id) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 500 PRECEDING AND CURRENT ROW) FROM e"
SELF_JOIN = "SELECT a.s, b.k FROM e AS a JOIN e AS b ON a.id = b.id"
GROUPED = "SELECT k, COUNT(*), MAX(s), COUNT(DISTINCT id) FROM e GROUP BY k"
STRINGS = """SELECT MD5(UPPER(s) || INITCAP(s) || REVERSE(s) || REPLACE(s, ',', '--') || TRIM(s) || TO_BASE64(s)),
  SUBSTRING(s, CHAR_LENGTH(s) - 3), POSITION('?' IN s), SPLIT_INDEX(s, ',', 99999), s LIKE '%1_%,%?' FROM v"""
REGEX = r"""SELECT CHAR_LENGTH(REGEXP_REPLACE(s, '(\d+) ', '$1')), REGEXP_EXTRACT(s, '(\w+)=(\d+)', 2),
  s SIMILAR TO '%[0-9]+x' FROM v"""
JSON = """SELECT JSON_VALUE(d, '$.a[-1]'), CHAR_LENGTH(JSON_QUERY(d, '$.a[*]')), d IS JSON
  FROM (SELECT '{"a": ["' || REPLACE(s, ',', '", "') || '"]}' AS d FROM v)"""
ARRAYS = """SELECT CARDINALITY(ARRAY_DISTINCT(a)), ARRAY_SORT(a)[1], CARDINALITY(ARRAY_EXCEPT(a, a))
  FROM (SELECT SPLIT(s, ',') AS a FROM v)"""
UNNEST = """SELECT MAX(CARDINALITY(a)), COUNT(part)
  FROM (SELECT SPLIT(s, ',') AS a FROM v LIMIT 1), UNNEST(a) AS u(part)"""
SINK = "CREATE TABLE sink (x BIGINT) WITH ('connector' = 'blackhole');"
VIEWS = "CREATE VIEW v0 AS TABLE t; ... TABLE v$N"
UNION = repeating("...", "SELECT x + #, s FROM t WHERE x > #", " UNION ALL ")
CASE = repeating("SELECT CASE ... END FROM t", "WHEN x < # AND s <> 'a#' THEN x * #", " ")
JOINS = repeating("SELECT t0.x FROM t AS t0 ...", "JOIN t AS t@ ON t@.x = t#.x", " ")
COMPUTED = over_columns("SELECT ... FROM t", "CAST(c# AS BIGINT) * 2 + 1")

JOBS = [
    *(Job(f"rows: {name} file", 200_000, long_file(name)) for name in ("csv", "json", "parquet", "arrow")),
    Job("rows: sort", 200_000, over_rows("SELECT id FROM e ORDER BY s")),
    Job("rows: join", 200_000, over_rows(SELF_JOIN)),
    Job("rows: OVER", 200_000, over_rows(FRAME)),
    Job("rows: TUMBLE on a stream", 200_000, over_rows(STREAMING + TUMBLE + BY_WINDOW)),
    Job("rows: OVER on a stream", 50_000, over_rows(STREAMING + FRAME)),
    Job("rows: join on a stream", 100_000, over_rows(STREAMING + SELF_JOIN)),
    Job("groups: GROUP BY", 100_000, over_groups(GROUPED)),
    Job("groups: Top-N", 100_000, over_groups(TOP)),
    Job("groups: GROUP BY on a stream", 50_000, over_groups(STREAMING + GROUPED)),
    Job("groups: Top-N on a stream", 50_000, over_groups(STREAMING + TOP)),
    Job("groups: SESSION on a stream", 50_000, over_groups(STREAMING + SESSION + BY_WINDOW)),
    *(Job(f"columns: {name} file", 1000, wide_file(name)) for name in ("csv", "json", "parquet", "arrow")),
    Job("columns: printed table", 1000, over_columns("TABLE t"), "run"),
    Job("columns: computed", 1000, COMPUTED),
    Job("columns: filtered", 1000, over_columns("SELECT * FROM t WHERE c0 > 3")),
    Job("columns: GROUP BY keys", 1000, over_columns("SELECT ..., COUNT(*) FROM t GROUP BY ...", "c#")),
    Job("columns: aggregates", 1000, over_columns("SELECT ... FROM t GROUP BY c0", "MAX(c#)")),
    Job("columns: aggregates on a stream", 1000, over_columns(STREAMING + "SELECT ... FROM t GROUP BY c0", "MAX(c#)")),
    Job("columns: OVER", 1000, over_columns("SELECT ... FROM t", "MAX(c#) OVER (PARTITION BY c0 ORDER BY c1)")),
    Job("columns: ORDER BY keys", 1000, over_columns("SELECT * FROM t ORDER BY ...", "c#")),
    Job("columns: join", 1000, over_columns("SELECT * FROM t AS a LEFT JOIN t AS b ON a.c0 = b.c1")),
    Job("columns: join keys", 1000, over_columns("SELECT * FROM t AS a NATURAL JOIN t AS b")),
    Job("columns: ROW", 1000, over_columns("SELECT ROW(...) FROM t", "c#")),
    Job("columns: CONCAT_WS", 1000, over_columns("SELECT CONCAT_WS(',', ...) FROM t", "CAST(c# AS STRING)")),
    Job("columns: explain", 1000, COMPUTED, "explain"),
    Job("string bytes: built-ins", 5_000_000, over_text(STRINGS)),
    Job("string bytes: built-ins, Chinese", 5_000_000, over_text(STRINGS, CHINESE)),
    Job("string bytes: regular expressions", 2_000_000, over_text(REGEX)),
    Job("string bytes: JSON", 2_000_000, over_text(JSON)),
    Job("string bytes: arrays", 2_000_000, over_text(ARRAYS)),
    Job("string bytes: UNNEST", 2_000_000, over_text(UNNEST)),
    Job("string bytes: printed table", 5_000_000, over_text("TABLE v", CHINESE), "run"),
    Job("string bytes: translated Java", 2_000_000, java_over_text(TRANSLATED, "ab,cd e1 ")),
    Job("string bytes: translated Java, Chinese", 2_000_000, java_over_text(TRANSLATED, CHINESE)),
    Job("string bytes: hosted Java", 2_000_000, java_over_text(HOSTED, CHINESE)),
    Job("functions: SQL, defined", 2000, sql_functions("SELECT f0(x) FROM t", "")),
    Job("functions: SQL, called", 500, sql_functions("SELECT ... FROM t", "f#(x)")),
    Job("functions: SQL, nested", 40, nested_functions),
    Job("functions: stored", 2000, stored_functions, "run --catalog=stored"),
    Job("functions: translated Java, defined", 100, java_functions(TRANSLATED, "SELECT f0(s) FROM t", "")),
    Job("functions: translated Java, called", 100, java_functions(TRANSLATED, "SELECT ... FROM t", "f#(s)")),
    Job("functions: hosted Java, called", 20, java_functions(HOSTED, "SELECT ... FROM t", "f#(s)")),
    Job("statements: queries", 300, repeating("...", "SELECT x + # FROM t;", "")),
    Job("statements: views", 2000, repeating("... TABLE v0", "CREATE VIEW v# AS SELECT x + # FROM t;", "")),
    Job("statements: views over views", 20, repeating(VIEWS, "CREATE VIEW v@ AS SELECT x + 1 AS x FROM v#;", "")),
    Job("statements: WITH", 20, repeating("WITH w0 AS (TABLE t), ... TABLE w$N", "w@ AS (SELECT x + 1 AS x FROM w#)")),
    Job(
        "statements: STATEMENT SET",
        300,
        repeating(SINK + "EXECUTE STATEMENT SET BEGIN ... END", "INSERT INTO sink SELECT x + # FROM t;", ""),
    ),
    Job("statements: UNION ALL arms", 500, UNION),
    Job("statements: joins", 20, JOINS),
    Job("statements: subqueries", 20, repeating("SELECT ... FROM t", "(SELECT MAX(x) + # FROM t)")),
    Job("statements: CASE arms", 1000, CASE),
    Job("statements: IN items", 10_000, repeating("SELECT x FROM t WHERE s IN (...)", "'a#'")),
    Job("statements: VALUES rows", 10_000, repeating("VALUES ...", "(#, 'a#', #.5)")),
    Job("statements: AND terms", 1000, repeating("SELECT x FROM t WHERE ...", "x * @ <> 0", " AND ")),
    Job("statements: OR terms", 1000, repeating("SELECT x FROM t WHERE ...", "x = # AND s = 'a#'", " OR ")),
    Job("statements: explain of UNION ALL arms", 500, UNION, "explain"),
    Job("statements: explain of joins", 20, JOINS, "explain"),
]
