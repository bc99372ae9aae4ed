"""Prints sqlc's speed beside that of DuckDB, Polars and DataFusion, and fails unless all their results agree."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import chart
import peers
from in_process import PEERS, Tables
from on_flink import Flink
from on_sqlc import Refusal, Sqlc
from report import PeerFigures, Report
from setting import common_arguments, positive, prepare
from workload import QUERIES, STREAMED

PARTS = ["throughput", "latency", "memory", "streaming"]


def arguments() -> argparse.Namespace:
    parser = common_arguments("compare", __doc__, QUERIES)
    parser.set_defaults(runs=5)
    add = parser.add_argument
    add("--measure", nargs="+", choices=PARTS, default=PARTS, help="skip the other parts")
    add("--functions", choices=["sql", "java", "jvm"], default="sql", help="SQL bodies, Java, or Java that is hosted")
    add("--threads", type=positive, default=1, help="for all but Flink, whose parallelism is always 1")
    add("--flink", action="store_true", help="add Flink, plain Java loops and a Python UDF; needs a JDK")
    add("--json", type=Path, metavar="FILE", help="write every figure and checksum here")
    add("--chart", type=Path, metavar="FILE", help="draw the throughput here, as SVG or PNG")
    add("--peers-from", type=Path, metavar="FILE", help="take the peers' figures from an earlier --json")
    return parser.parse_args()


def measure_peers(args: argparse.Namespace, tables: Tables) -> Report:
    report = Report(PeerFigures(len(tables["events"]), args.threads, {name: version(name) for name in PEERS}))
    if "latency" in args.measure:
        peers.measure_latency(report, tables)
    if "throughput" in args.measure:
        peers.measure_throughput(report, tables, args.only, args.runs)
        if args.flink:
            flink, runs = Flink(args.data, len(tables["users"])), min(args.runs, 3)
            peers.measure_python_udf(report, tables, args.runs)
            peers.measure_flink(report, flink, args.only, runs)
            report.peers.flink_small_job_s = flink.small_job_seconds(QUERIES["clean_clicks"], runs)
            report.peers.hotspot_ns_per_row = dict(flink.hotspot_loops(tables["events"].column_names))
    if "streaming" in args.measure and STREAMED not in report.peers.checksums:
        peers.measure_throughput(report, tables, [STREAMED], args.runs)
        if args.flink:
            peers.measure_flink(report, Flink(args.data, len(tables["users"])), [STREAMED], min(args.runs, 3))
    return report


def recall_peers(args: argparse.Namespace, tables: Tables) -> Report:
    figures = PeerFigures(**json.loads(args.peers_from.read_text())["peers"])
    lacks_queries = "throughput" in args.measure and not figures.checksums.keys() >= set(args.only)
    lacks_queries |= "streaming" in args.measure and STREAMED not in figures.checksums
    lacks_latency = "latency" in args.measure and "duckdb" not in figures.latency_us
    if lacks_queries or lacks_latency or (figures.rows, figures.threads) != (len(tables["events"]), args.threads):
        sys.exit(f"{args.peers_from} was measured with other queries, parts, rows or threads")
    return Report(figures)


def measure_sqlc(args: argparse.Namespace, sqlc: Sqlc, report: Report) -> None:
    if "throughput" in args.measure:
        for query in args.only:
            sqlc.measure_throughput(query)
        if args.functions != "sql":
            sqlc.measure_small_job(min(args.runs, 3))
        report.show_throughput(args.only)
    if "latency" in args.measure:
        sqlc.measure_latency()
        report.show_latency()
    if "memory" in args.measure:
        sqlc.measure_memory()
        report.show_memory()
    if "streaming" in args.measure:
        sqlc.measure_streaming()
        report.show_streaming()


def main() -> None:
    args = arguments()
    binary, tables = prepare(args)
    report = (recall_peers if args.peers_from else measure_peers)(args, tables)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            measure_sqlc(args, Sqlc(binary, args.functions, args.data, Path(scratch), report), report)
        except (Refusal, subprocess.CalledProcessError) as error:
            report.faults.append(f"sqlc: {error}")
    if args.json:
        args.json.write_text(json.dumps(asdict(report), indent=2) + "\n")
    if args.chart and report.sqlc.ns_per_row:
        chart.draw(report, args.chart)
    if report.faults:
        sys.exit("\nFAILED:\n" + "\n".join(report.faults))
    if {"throughput", "streaming"} & set(args.measure):
        print("\nAll results agree.")


if __name__ == "__main__":
    main()
