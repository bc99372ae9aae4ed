"""Real Spark, with two executors in processes of their own."""

import os
import re
import signal
import sys
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark import TaskContext, cloudpickle
from pyspark.sql import SparkSession

import sqlc
import sqlc.spark

cloudpickle.register_pickle_by_value(sys.modules[__name__])
random = Random(9)
EVENTS = pa.table(
    {
        "id": range(3000),
        "user.id": [random.choice([None, *range(40)]) for _ in range(3000)],
        "x": [random.choice([None, 0.0, -0.0, 1.5, 2.0, float("inf")]) for _ in range(3000)],
        "tags": [",".join(random.sample(["a", "b", "深", "d"], random.randrange(3))) for _ in range(3000)],
        "phone": [f"138{random.randrange(10**8):08}" for _ in range(3000)],
        "price": [Decimal(random.randrange(10**4)) / 100 for _ in range(3000)],
        "ts": [datetime(2024, 1, 1) + timedelta(seconds=random.randrange(9000)) for _ in range(3000)],
    }
)
USERS = pa.table({"uid": [*range(10, 50), None], "name": [f"user {n % 7}" for n in range(41)]})
DEFINITIONS = """
ADD JAR 'examples/udfs.jar';
CREATE FUNCTION mask AS 'com.example.MaskPhone';
CREATE FUNCTION split_tags AS 'com.example.SplitTags' USING JAR 'examples/udfs.jar';
CREATE FUNCTION weighted AS 'com.example.WeightedAvg';
CREATE FUNCTION top2 AS 'com.example.Top2';
CREATE VIEW e AS SELECT *, `user.id` AS u FROM events;
CREATE TABLE dim (user_id BIGINT, user_name STRING, city STRING)
WITH ('connector' = 'filesystem', 'path' = 'examples/users.jsonl', 'format' = 'json');
"""
HOPS = "HOP(TABLE e, DESCRIPTOR(ts), INTERVAL '5' MINUTE, INTERVAL '10' MINUTE)"
GAP = "ts, INTERVAL '3' MINUTE"
ROWS, KEYED, ONE = "on each partition", "repartitioned by", "in one task"


def letters(text: str) -> Iterator[str]:
    yield from text


@sqlc.udf(deterministic=False)
class Ticket:
    last = 0

    def eval(self) -> int:
        self.last += 1
        return self.last


FUNCTIONS = {"letters": letters, "ticket": Ticket}


@pytest.fixture(scope="module")
def spark(tmp_path_factory, flink_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_WORKER_DIR", str(tmp_path_factory.mktemp("workers")))
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.sql.shuffle.partitions": "5",
            "spark.sql.adaptive.coalescePartitions.enabled": "false",
            "spark.sql.session.timeZone": "Asia/Shanghai",
            "spark.sql.timestampType": "TIMESTAMP_NTZ",
            "spark.sql.autoBroadcastJoinThreshold": "-1",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "300",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.scheduler.minRegisteredResourcesRatio": "1",
        }
        with SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate() as spark:
            yield spark


@pytest.fixture(scope="module")
def tables(spark, tmp_path_factory):
    """Each is a union of files, which keeps the order of its rows."""
    folder = tmp_path_factory.mktemp("tables")

    def frame(name, table, parts):
        length, frames = -(-len(table) // parts), []
        for part in range(parts):
            pq.write_table(table.slice(part * length, length), path := folder / f"{name}{part}.parquet")
            frames.append(spark.read.parquet(str(path)))
        return frames[0].union(frames[1]) if parts == 2 else frames[0].union(frames[1]).union(frames[2])

    return {"events": frame("events", EVENTS, 3), "users": frame("users", USERS, 2)}


@pytest.fixture(autouse=True)
def in_the_repository(root, monkeypatch):
    """The executors aren't, so they find neither the JAR nor the file by these paths."""
    monkeypatch.chdir(root)


def on_one_machine(script, functions=FUNCTIONS):
    session = sqlc.Session({"table.local-time-zone": "Asia/Shanghai"})
    for name, data in {"events": EVENTS, "users": USERS, **functions}.items():
        session.register(name, data)
    return session.execute(script).to_arrow()


def check(frame, expected, is_ordered=False):
    actual = frame.toArrow()
    assert actual.column_names == expected.column_names
    rows = [
        list(map(repr, zip(*(column.to_pylist() for column in own.columns), strict=True)))
        for own in (actual, expected.cast(actual.schema))
    ]
    assert rows[0] == rows[1] if is_ordered else sorted(rows[0]) == sorted(rows[1])


@pytest.mark.parametrize(
    ("query", "placement"),
    [
        ("SELECT id, mask(phone) AS m, price * 2 AS p, ts, CAST(ts AS TIMESTAMP_LTZ(3)) AS i FROM e WHERE x > 0", ROWS),
        ("SELECT id, f0 FROM e, LATERAL TABLE(split_tags(tags)) AS t(tag, n), LATERAL TABLE(letters(tag))", ROWS),
        ("SELECT id, city FROM e LEFT JOIN dim FOR SYSTEM_TIME AS OF PROCTIME() ON u = user_id", ROWS),
        ("SELECT id, ROW(u, ARRAY[tags]), MAP['k', x] FROM e WHERE price > (SELECT AVG(price) FROM e)", ROWS),
        ("SELECT u FROM e WHERE id < 9 UNION ALL SELECT uid FROM users UNION ALL VALUES (CAST(-1 AS BIGINT))", ROWS),
        ("SELECT u, weighted(id, 2), LISTAGG(tags), COUNT(DISTINCT x), LAST_VALUE(phone) FROM e GROUP BY u", KEYED),
        ("SELECT x, MOD(id, 3), MAX(price) FROM e GROUP BY x, MOD(id, 3)", KEYED),
        ("SELECT u, top2(CAST(id AS INT)) AS (v, place) FROM e GROUP BY u", KEYED),
        ("SELECT CAST(t AS STRING), COUNT(*) FROM (SELECT CAST(ts AS TIME) AS t FROM e) GROUP BY t", KEYED),
        ("SELECT id, ROW_NUMBER() OVER w, SUM(price) OVER w FROM e WINDOW w AS (PARTITION BY u ORDER BY x)", KEYED),
        (f"SELECT window_end, COUNT(*) FROM TABLE({HOPS}) GROUP BY window_start, window_end", KEYED),
        (f"SELECT u, SESSION_START({GAP}), COUNT(*) FROM e GROUP BY u, SESSION({GAP})", KEYED),
        ("SELECT id, name FROM e FULL JOIN users ON u = uid AND x > 0", KEYED),
        ("SELECT id, city FROM e RIGHT JOIN dim ON u + 100 = user_id", KEYED),
        ("SELECT name, COUNT(*) FROM users JOIN e ON u = uid GROUP BY name", KEYED),
        ("SELECT uid FROM users WHERE uid NOT IN (SELECT u FROM e WHERE u IS NOT NULL)", None),
        ("SELECT user_id FROM dim WHERE EXISTS (SELECT * FROM e WHERE u = user_id)", KEYED),
        ("SELECT u, x, COUNT(*) FROM e GROUP BY ROLLUP (u, x)", None),
        ("SELECT COUNT(*) FROM e", ONE),
        ("SELECT COUNT(*), MAX(id) FROM e WHERE id < 0", ONE),
        ("SELECT id, uid FROM e JOIN users ON id < uid - 45", ONE),
        ("SELECT id, ticket() FROM e", ONE),
        ("SELECT id FROM e LIMIT 5 OFFSET 1200", ONE),
        ("SELECT id, x FROM e ORDER BY x DESC LIMIT 7", ONE),
        ("SELECT id, RAND(7), LAG(id) OVER (ORDER BY ts) FROM e ORDER BY ts", ONE),
        ("SELECT COUNT(DISTINCT t) FROM (SELECT IF(id >= 0, NOW(), CAST(NULL AS TIMESTAMP_LTZ(3))) AS t FROM e)", ONE),
        ("SELECT city, DATE '2024-02-29' FROM dim", "on the driver"),
    ],
)
def test_answers_are_those_of_one_machine(tables, query, placement):
    script = DEFINITIONS + query
    last = sqlc.spark.explain(script, tables, functions=FUNCTIONS).rpartition("\nstage")[2]
    assert placement is None or placement in last.splitlines()[0]
    check(
        sqlc.spark.sql(script, tables, functions=FUNCTIONS),
        on_one_machine(script),
        is_ordered=placement == ONE and "JOIN" not in query,
    )


def test_small_tables_are_broadcast_and_nothing_is_shuffled(spark, tables):
    script = DEFINITIONS + "SELECT id, name FROM e LEFT JOIN users ON u = uid"
    frames = [sqlc.spark.sql(script, tables, broadcast=["users"]), sqlc.spark.sql(script, {**tables, "users": USERS})]
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "10MB")
    frames.append(sqlc.spark.sql(script, tables))
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    for frame in frames:
        plan = frame._jdf.queryExecution().executedPlan().toString()
        assert "Exchange" not in plan and "phone" not in plan
        check(frame, on_one_machine(script))


def test_a_hosted_function_runs_on_the_executors(tables, udfs):
    script = "CREATE FUNCTION f AS 'udf.library.JsonAt'; SELECT f('{\"a\": ' || phone || '}', '/a') FROM events"
    check(sqlc.spark.sql(script, tables, jars=[udfs]), on_one_machine(f"ADD JAR '{udfs}'; {script}"))


@pytest.mark.parametrize("victim", ["worker", "executor"])
def test_a_killed_task_is_run_again(tables, tmp_path, victim):
    def fatal(n: int) -> int:
        if TaskContext.get() and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            if victim == "executor":
                # Its shuffle files go with it, so the stage before is run again too.
                daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
                os.kill(int(daemon.rpartition(")")[2].split()[1]), signal.SIGKILL)
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    script = DEFINITIONS + "SELECT u, fatal(COUNT(*)), LISTAGG(mask(phone)) FROM e GROUP BY u"
    check(sqlc.spark.sql(script, tables, functions={"fatal": fatal}), on_one_machine(script, {"fatal": fatal}))
    assert (tmp_path / "killed").exists()


def test_state_and_chance_keep_rows_together(tables, udfs):
    def last_stage(query, **options):
        script = f"ADD JAR '{udfs}'; CREATE FUNCTION counter AS 'udf.scalar.RowCounter'; {query}"
        return sqlc.spark.explain(script, tables, **options)

    assert "since counter keeps state" in last_stage("SELECT counter(1) FROM events")
    assert ONE not in last_stage("SELECT counter(1) FROM events", stateless=["Counter"])
    assert "aren't deterministic" in last_stage("SELECT COUNT(*) FROM events GROUP BY RAND_INTEGER(5)")


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("SET 'execution.runtime-mode' = 'streaming'; SELECT id FROM events", "batch mode"),
        ("CREATE TABLE o (n BIGINT) WITH ('connector' = 'print'); INSERT INTO o SELECT id FROM events", "only a query"),
        ("SELECT 1; SELECT id FROM events", "one query"),
        ("SELECT id FROM events WHERE id = ?", r"`\?`"),
        ("SELECT ARRAY[CAST(ts AS TIME)] AS t FROM events", "no type for the column 't'"),
        ("SELECT INTERVAL '1' YEAR AS y FROM events", "no type for the column 'y'"),
    ],
)
def test_what_cannot_run_is_refused_with_the_reason(tables, script, reason):
    with pytest.raises(sqlc.SqlError, match=reason):
        sqlc.spark.sql(script, tables)


def test_a_column_that_sqlc_lacks_fails_only_when_it_is_read(spark):
    columns = "array() a, INTERVAL '1' MONTH i, parse_json('1') v, 'a' COLLATE UTF8_LCASE c, 1 d, 2 d, 3 k"
    tables = {"t": spark.sql(f"SELECT {columns}")}
    assert sqlc.spark.sql("SELECT k FROM t", tables).first() == (3,)
    for name in "aivcd":
        with pytest.raises(sqlc.UnsupportedError, match=f"the column '{name}' of 't', which is"):
            sqlc.spark.sql(f"SELECT {name} IS NULL FROM t", tables)


def test_a_frame_stands_in_for_a_declared_tables_connector(tables):
    def run(columns, query="SELECT * FROM events"):
        return sqlc.spark.sql(
            f"CREATE TEMPORARY TABLE events ({columns}) WITH ('connector' = 'kafka'); {query}", tables
        )

    frame = run(
        "ts TIMESTAMP(3), id BIGINT NOT NULL, twice AS 2 * id, WATERMARK FOR ts AS ts", "SELECT twice, ts FROM events"
    )
    assert not frame.schema["twice"].nullable
    check(frame, on_one_machine("SELECT 2 * id AS twice, ts FROM events"))
    with pytest.raises(sqlc.SqlError, match="no column 'other'"):
        run("id BIGINT, other INT")
    with pytest.raises(sqlc.DataError, match="'id' is Int64, which isn't INT"):
        run("id INT")


def test_the_zone_is_sparks(spark):
    query = "SELECT HOUR(TO_TIMESTAMP_LTZ(id, 0)) FROM t"
    for zone, hour in ("PST", 16), ("+3", 3), ("UTC", 0), ("Asia/Shanghai", 8):
        spark.conf.set("spark.sql.session.timeZone", zone)
        assert sqlc.spark.sql(query, {"t": spark.range(0, 1, 1, 1)}).first() == (hour,)


def test_a_streaming_frame_takes_only_row_wise_queries(spark):
    ticks = {"ticks": spark.readStream.format("rate").option("rowsPerSecond", 100).load()}
    with pytest.raises(sqlc.UnsupportedError, match="row by row"):
        sqlc.spark.sql("SELECT COUNT(*) FROM ticks", ticks)
    doubled = sqlc.spark.sql("SELECT 2 * `value` + 1 AS n FROM ticks", ticks)
    stream = doubled.writeStream.format("memory").queryName("doubled").start()
    while not (first := spark.sql("SELECT MIN(n) FROM doubled").first()[0]) and stream.isActive:
        time.sleep(0.2)
    stream.stop()
    assert first == 1


def test_the_example_of_the_manual(spark, root):
    names = {"spark": spark}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (root / "docs/spark.md").read_text(), re.DOTALL)), names)
    assert sorted(map(tuple, names["masked"].collect())) == [(1, "138****5678"), (2, "139****4321")]
