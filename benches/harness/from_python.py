"""Times `risk_score` from Python: as a Python UDF, on one row, and on Spark. It fails unless all results agree."""

import argparse
import os
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

import sqlc
from checksum import agree, checksum
from in_process import FORMS, DuckDB, Polars, Tables, named_sql, risk_score
from peers import LATENCY_CALLS, PYTHON_UDF_ROWS, first_events, timings
from report import print_row
from setting import load, positive
from workload import QUERIES, ROOT, script, udf_jar

PARTS = ["udf", "call", "spark"]
QUERY = QUERIES["risk_score"]
ARGUMENTS = ["amount", "failed_logins", "account_age_days", "channel"]


def require_agreement(results: dict[str, pa.Table]) -> None:
    expected, *others = (checksum(result) for result in results.values())
    if not all(agree(expected, other) for other in others):
        sys.exit(f"FAILED: the results of {', '.join(results)} differ")


def show(title: str, figures: dict[str, float]) -> None:
    """The first is sqlc's."""
    print(f"\n{title}")
    own = next(iter(figures.values()))
    for name, figure in figures.items():
        print_row(name, [f"{figure:,.2f}", f"{figure / own:.2f}"])


def java_functions() -> str:
    return script("functions-java.sql").replace("${UDFS}", udf_jar())


def time_udf(tables: Tables, runs: int) -> None:
    sample = first_events(tables, PYTHON_UDF_ROWS)
    session, form = sqlc.Session({"sqlc.threads": 1}), DuckDB(sample, 1).python_udf()
    session.register("events", sample["events"])
    session.register("risk_score", risk_score)
    require_agreement({"sqlc": session.sql(QUERY).to_arrow(), "duckdb": form.result()})
    actions: dict[str, Callable[[], object]] = {"sqlc": partial(session.sql, QUERY), "duckdb": form.run}
    rows = len(sample["events"])
    show("a Python UDF, ns per row", {name: min(timings(own, runs)) * 1e9 / rows for name, own in actions.items()})


def time_call(tables: Tables) -> None:
    sample = first_events(tables, 1)
    row = sample["events"].select(["event_id", *ARGUMENTS]).to_batches()[0]
    session, forms = sqlc.Session(), list(Polars(sample, 1).forms("risk_score"))
    session.execute(java_functions())
    session.register_input("events", row.schema)
    run = session.prepare(QUERY).start()
    marks = "?, ?, COALESCE(CAST(? AS INT), 0), COALESCE(CAST(? AS INT), 0)"
    query = session.prepare(f"SELECT CAST(? AS BIGINT), risk_score({marks})")
    values = list(row.to_pylist()[0].values())
    results = {"push": run.push("events", row), "values": query.execute(*values)}
    require_agreement({"polars": forms[0].result()} | {name: own.to_arrow() for name, own in results.items()})

    def micros(action: Callable[[], object]) -> float:
        return statistics.median(timings(action, 10 * LATENCY_CALLS)) * 1e6

    figures = {
        "sqlc, values to tuples": micros(lambda: query.execute(*values).rows()),
        "sqlc, Arrow to tuples": micros(lambda: run.push("events", row).rows()),
        "polars, plan and run": min(micros(form.run) for form in forms),
    }
    show("one row through a prepared query, median microseconds", figures)


def time_spark(data: Path, rows: int, runs: int) -> None:
    from pyspark import cloudpickle
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as f

    import sqlc.spark

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    cloudpickle.register_pickle_by_value(sys.modules[risk_score.__module__])
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.driver.memory": "4g"}
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        events = spark.read.parquet(str(data / "events.parquet"))
        events.createOrReplaceTempView("events")

        def as_udf(uses_arrow: bool) -> Any:
            return events.select("event_id", f.udf(risk_score, "double", useArrow=uses_arrow)(*ARGUMENTS))

        frames = {
            "Java UDF through sqlc": sqlc.spark.sql(
                script("tables.sql") + java_functions() + QUERY, {"events": events}
            ),
            "Python UDF": as_udf(False),
            "Python UDF with Arrow": as_udf(True),
            "Spark SQL": spark.sql(named_sql(FORMS / "duckdb.sql")["risk_score"][0]),
        }
        require_agreement({name: frame.toArrow() for name, frame in frames.items()})
        # What Spark takes to hand the same columns to Python, and to get two back.
        passed = events.select("event_id", *ARGUMENTS)
        frames["mapInArrow alone"] = passed.mapInArrow(
            lambda own: (batch.select([0, 1]) for batch in own), passed.schema[:2]
        )
        writes = {name: frame.write.format("noop").mode("overwrite").save for name, frame in frames.items()}
        show("on Spark, ns per row", {name: min(timings(own, runs)) * 1e9 / rows for name, own in writes.items()})


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/python", description=__doc__)
    add = parser.add_argument
    add("--measure", nargs="+", choices=PARTS, default=PARTS, help="skip the other parts")
    add("--data", type=Path, metavar="FOLDER", help="where the tables are, or are generated (default: under target/)")
    add("--rows", type=positive, default=4_000_000, help="how many events to generate, if there are none")
    add("--runs", type=positive, default=3, help="timed runs of each form")
    args = parser.parse_args()
    data = args.data or ROOT / "target" / "bench-data" / str(args.rows)
    tables = load(data, args.rows)
    if "udf" in args.measure:
        time_udf(tables, args.runs)
    if "call" in args.measure:
        time_call(tables)
    if "spark" in args.measure:
        time_spark(data, len(tables["events"]), args.runs)
    print("\nAll results agree.")


if __name__ == "__main__":
    main()
