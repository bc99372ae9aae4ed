"""The options, the tables and the binary that the comparisons share."""

import argparse
import sys
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from generate import generate
from in_process import Tables
from on_sqlc import build
from workload import ROOT, TABLES


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def common_arguments(program: str, description: str | None, names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"benches/{program}", description=description)
    add = parser.add_argument
    add("--only", nargs="+", choices=names, default=list(names), metavar="NAME", help="skip the others")
    add("--sqlc", type=Path, metavar="BINARY", help="time this command rather than build one")
    add("--data", type=Path, metavar="FOLDER", help="where the tables are, or are generated (default: under target/)")
    add("--rows", type=positive, default=4_000_000, help="how many events to generate, if there are none")
    add("--runs", type=positive, default=3, help="how often to time each query")
    return parser


def load(data: Path, rows: int) -> Tables:
    # That file is the last to be written.
    if not (data / "users.csv").is_file():
        print(f"generating {rows:,} events in {data}", file=sys.stderr)
        generate(rows, data)
    return {name: pa.ipc.open_file(data / f"{name}.arrow").read_all() for name in TABLES}


def prepare(args: argparse.Namespace) -> tuple[Path, Tables]:
    """The binary and the tables, which are built and generated if need be. It fills in `args.data`."""
    if args.sqlc and not args.sqlc.is_file():
        sys.exit(f"there is no file {args.sqlc}")
    args.data = args.data or ROOT / "target" / "bench-data" / str(args.rows)
    return (args.sqlc or build()).resolve(), load(args.data, args.rows)
