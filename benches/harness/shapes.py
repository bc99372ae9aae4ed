"""Times queries of other shapes on sqlc and on DuckDB, on one thread, and fails unless their results agree."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import pyarrow as pa

from checksum import checksum
from in_process import DuckDB, named_sql
from on_sqlc import Sqlc
from peers import timings
from report import PeerFigures, Report, print_row
from setting import common_arguments, prepare
from workload import BENCHES

SHAPES = named_sql(BENCHES / "shapes.sql")


def main() -> None:
    args = common_arguments("shapes", __doc__, SHAPES).parse_args()
    binary, tables = prepare(args)
    peer, report, ratios = DuckDB(tables, threads=1), Report(PeerFigures(len(tables["events"]), 1, {})), []
    print_row("ns per input row", ["sqlc", "duckdb", "duckdb/sqlc"])
    with tempfile.TemporaryDirectory() as scratch:
        sqlc, result = Sqlc(binary, "java", args.data, Path(scratch), report), Path(scratch) / "result.arrow"
        for name in args.only:
            (sql,), query = SHAPES[name], Path(scratch) / "query.sql"
            query.write_text(sql, "utf-8")
            sqlc.call("run", query, "--format", "arrow", "-o", result)
            forms = [peer.form(storage, storage, sql) for storage in peer.databases]
            report.check(name, checksum(forms[0].result()), checksum(pa.ipc.open_file(result).read_all()))
            ours = json.loads(sqlc.call("bench", query, "--format", "json"))["run_ms"] * 1e6 / report.peers.rows
            theirs = min(min(timings(form.run, args.runs)) for form in forms) * 1e9 / report.peers.rows
            ratios.append(theirs / ours)
            print_row(name, [f"{ours:.2f}", f"{theirs:.2f}", f"{ratios[-1]:.2f}"])
    print_row(f"geometric mean of {len(ratios)}", ["", "", f"{geometric_mean(ratios):.2f}"])
    sys.exit("\n".join(report.faults) or None)


if __name__ == "__main__":
    main()
