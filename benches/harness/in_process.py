"""DuckDB, Polars and DataFusion, each holding the tables in memory and offering its ways to run a query."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Protocol, get_args

import pyarrow as pa

FORMS = Path(__file__).parent / "forms"
Tables = dict[str, pa.Table]
PolarsEngine = Literal["in-memory", "streaming"]


@dataclass(frozen=True)
class Form:
    """One way to run a query. Both functions plan it anew; `run` produces every row and drops it."""

    label: str
    run: Callable[[], object]
    result: Callable[[], pa.Table]


class Peer(Protocol):
    def __init__(self, tables: Tables, threads: int) -> None: ...

    def forms(self, query: str) -> Iterator[Form]: ...


def named_sql(file: Path) -> dict[str, list[str]]:
    parts = re.split(r"^-- name: (\w+)\n", file.read_text("utf-8"), flags=re.MULTILINE)
    texts = defaultdict(list)
    for name, sql in zip(parts[1::2], parts[2::2], strict=True):
        texts[name].append(sql)
    return dict(texts)


def risk_score(amount: float | None, failed_logins: int | None, account_age_days: int, channel: int) -> float | None:
    if amount is None:
        return None
    if amount > 1000:
        score = 40 + (amount - 1000) * 0.002
    else:
        score = 10 + (amount - 100) * 0.03 if amount > 100 else amount * 0.1
    score += 5 if failed_logins is None else 30 if failed_logins >= 3 else 4 * failed_logins
    score *= 1.5 if account_age_days < 30 else 0.8 if account_age_days > 730 else 1
    return min(score + (7.5 if channel in (2, 5) else 0), 100.0)


class DuckDB:
    """Native tables, plain and compressed. EXPLAIN ANALYZE computes every row and spares the copy into Arrow."""

    def __init__(self, tables: Tables, threads: int) -> None:
        import duckdb

        self.sql = named_sql(FORMS / "duckdb.sql")
        self.databases = {}
        for label, compression in {"plain": "uncompressed", "compressed": "auto"}.items():
            database = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
            database.execute(f"SET force_compression = '{compression}'; SET enable_progress_bar = false")
            database.execute("ATTACH ':memory:' AS bench (COMPRESS); USE bench")
            for name, table in tables.items():
                database.from_arrow(table).create(name)
            database.execute(self.sql["setup"][0] + "CHECKPOINT")
            self.databases[label] = database

    def forms(self, query: str) -> Iterator[Form]:
        for number, sql in enumerate(self.sql[query], 1):
            for label in self.databases:
                yield self.form(f"form {number}, {label}", label, sql)

    def python_udf(self) -> Form:
        from duckdb.func import SPECIAL
        from duckdb.sqltypes import DOUBLE, INTEGER

        self.databases["plain"].create_function(
            "risk_score", risk_score, [DOUBLE, INTEGER, INTEGER, INTEGER], DOUBLE, null_handling=SPECIAL
        )
        sql = "SELECT event_id, risk_score(amount, failed_logins, account_age_days, channel) FROM events"
        return self.form("Python UDF", "plain", sql)

    def form(self, label: str, storage: str, sql: str) -> Form:
        database = self.databases[storage]
        return Form(
            label,
            run=lambda: database.execute("EXPLAIN ANALYZE " + sql).fetchall(),
            result=lambda: database.sql(sql).to_arrow_table(),
        )


class Polars:
    """Both of its engines. The thread count is fixed by the first import."""

    def __init__(self, tables: Tables, threads: int) -> None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
        import polars

        from forms.polars_forms import QUERIES

        self.queries = QUERIES
        self.frames = [polars.DataFrame(tables[name]).rechunk().lazy() for name in ("events", "users")]

    def forms(self, query: str) -> Iterator[Form]:
        def run(engine: PolarsEngine) -> object:
            return self.queries[query](*self.frames).collect(engine=engine)

        def result(engine: PolarsEngine) -> pa.Table:
            return pa.table(run(engine))

        for engine in get_args(PolarsEngine):
            yield Form(engine, partial(run, engine), partial(result, engine))


class DataFusion:
    """The Arrow batches as they are, and with strings as views. Output batches are dropped as they come."""

    def __init__(self, tables: Tables, threads: int) -> None:
        os.environ["TOKIO_WORKER_THREADS"] = str(threads)
        from datafusion import SessionConfig, SessionContext

        self.sql = named_sql(FORMS / "datafusion.sql")
        self.contexts = {}
        for strings in pa.string(), pa.string_view():
            context = SessionContext(SessionConfig().with_target_partitions(threads))
            for name, table in tables.items():
                schema = pa.schema(f.with_type(strings) if f.type == pa.string() else f for f in table.schema)
                batches = table.cast(schema).to_batches()
                context.register_record_batches(name, [batches[i::threads] for i in range(min(threads, len(batches)))])
            self.contexts[str(strings)] = context

    def forms(self, query: str) -> Iterator[Form]:
        def run(strings: str, sql: str) -> object:
            return deque(self.contexts[strings].sql(sql).execute_stream(), maxlen=0)

        def result(strings: str, sql: str) -> pa.Table:
            return self.contexts[strings].sql(sql).to_arrow_table()

        for number, sql in enumerate(self.sql[query], 1):
            for strings in self.contexts:
                yield Form(f"form {number}, {strings}", partial(run, strings, sql), partial(result, strings, sql))


PEERS: dict[str, type[Peer]] = {"duckdb": DuckDB, "polars": Polars, "datafusion": DataFusion}
