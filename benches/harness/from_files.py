"""Times the queries from CSV and from Parquet files, on sqlc and on DuckDB, and fails unless their results agree."""

import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb
import pyarrow as pa

from checksum import checksum
from in_process import FORMS, named_sql
from on_sqlc import Sqlc
from peers import timings
from report import PeerFigures, Report, print_row
from setting import common_arguments, positive, prepare
from workload import QUERIES, TABLES, output, script

FORMATS = ["csv", "parquet"]
DUCKDB_SQL = named_sql(FORMS / "duckdb.sql")


def duckdb_reader(file: Path) -> str:
    """Like sqlc, DuckDB is told the columns of a CSV file."""
    path = "'" + str(file).replace("'", "''") + "'"
    if file.suffix == ".parquet":
        return f"read_parquet({path})"
    declaration = script("tables.sql").split(f"CREATE TABLE {file.stem} (")[1].split(") WITH")[0]
    columns = re.findall(r"^  ([a-z_]+) ([A-Z]+(?:\(.*\))?)", declaration, re.MULTILINE)
    types = ", ".join(f"'{name}': '{sql_type}'" for name, sql_type in columns)
    return f"read_csv({path}, columns = {{{types}}}, header = false, auto_detect = false)"


def open_duckdb(data: Path, file_format: str, threads: int) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False})
    database.execute("SET enable_progress_bar = false;" + DUCKDB_SQL["setup"][0])
    for name in TABLES:
        database.execute(f"CREATE VIEW {name} AS FROM {duckdb_reader(data / f'{name}.{file_format}')}")
    return database


def compare(sqlc: Sqlc, file_format: str, queries: list[str], runs: int) -> None:
    database = open_duckdb(sqlc.data, file_format, sqlc.report.peers.threads)
    tables, result, ratios = sqlc.declare_tables(file_format, sqlc.data), sqlc.scratch / "result.arrow", []
    print(f"\nms from {file_format} files, {sqlc.report.peers.rows:,} rows, {sqlc.report.peers.threads} thread(s)")
    print_row("", ["sqlc", "duckdb", "duckdb/sqlc"])
    for query in queries:
        command, (sql,) = sqlc.command("run", query, "-i", tables, "--format", "arrow"), DUCKDB_SQL[query]
        output(*command, "-o", result)
        expected, actual = checksum(database.sql(sql).to_arrow_table()), checksum(pa.ipc.open_file(result).read_all())
        sqlc.report.check(f"{query} from {file_format}", expected, actual)
        ours = min(timings(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), runs))
        theirs = min(timings(partial(database.execute, "EXPLAIN ANALYZE " + sql), runs))
        ratios.append(theirs / ours)
        print_row(query, [f"{ours * 1000:.0f}", f"{theirs * 1000:.0f}", f"{ratios[-1]:.2f}"])
    print_row(f"geometric mean of {len(ratios)}", ["", "", f"{geometric_mean(ratios):.2f}"])


def main() -> None:
    parser = common_arguments("files", __doc__, QUERIES)
    parser.add_argument("--format", nargs="+", choices=FORMATS, default=FORMATS, help="skip the other format")
    parser.add_argument("--threads", type=positive, default=2, help="for both engines")
    args = parser.parse_args()
    binary, tables = prepare(args)
    report = Report(PeerFigures(len(tables.pop("events")), args.threads, {}))
    with tempfile.TemporaryDirectory() as scratch:
        sqlc = Sqlc(binary, "java", args.data, Path(scratch), report)
        for file_format in args.format:
            compare(sqlc, file_format, args.only, args.runs)
    sys.exit("\n".join(report.faults) or None)


if __name__ == "__main__":
    main()
