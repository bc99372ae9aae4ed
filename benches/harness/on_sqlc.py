"""Measures sqlc through its command, and through `cargo bench` where only the library will do."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import pyarrow as pa

from checksum import checksum
from report import Report, StreamFigures
from workload import BENCHES, FLINK, ROOT, SMALL_JOB_ROWS, STREAMED, TABLES, first_csv_events, output, script, udf_jar

# What sqlc says of a query that is beyond it, rather than one that it gets wrong.
LACKING = ("doesn't support", "there is no function")
MEMORY_SLACK_MIB = 8
STREAMING = "-Dexecution.runtime-mode=streaming"
WINDOWED_ROWS = (10_000_000, 100_000_000)

# A child starts with its parent's peak memory, so a small process stands between.
PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))
"""


class Refusal(Exception):
    """The command failed, with this message."""


def cargo(subcommand: str, *arguments: str) -> str:
    return output("cargo", subcommand, "--locked", "--manifest-path", ROOT / "Cargo.toml", *arguments)


def build() -> Path:
    messages = cargo("build", "--release", "--bin", "sqlc", "--message-format", "json-render-diagnostics")
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


class Sqlc:
    def __init__(self, binary: Path, functions: str, data: Path, scratch: Path, report: Report) -> None:
        self.binary, self.data, self.scratch, self.report = binary, data, scratch, report
        self.functions = scratch / "functions.sql"
        if functions == "sql":
            text = script("functions.sql")
        else:
            text = script("functions-java.sql").replace("${UDFS}", udf_jar())
            text += f"SET 'sqlc.java.execution' = '{'jvm' if functions == 'jvm' else 'native'}';"
            os.environ["FLINK_HOME"] = output(FLINK, "home")
        self.functions.write_text(text, "utf-8")

    def command(self, subcommand: str, query: str | Path, *options: str | Path) -> list[str | Path]:
        """`query` is one of the workload's by name, or a file."""
        inputs = [query if isinstance(query, Path) else BENCHES / "queries" / f"{query}.sql", "-i", self.functions]
        return [self.binary, subcommand, *map(str, inputs), "--threads", str(self.report.peers.threads), *options]

    def call(self, subcommand: str, query: str | Path, *options: str | Path) -> str:
        tables = [f"--table={name}={self.data / name}.arrow" for name in TABLES]
        done = subprocess.run(self.command(subcommand, query, *tables, *options), capture_output=True, encoding="utf-8")
        if done.returncode:
            raise Refusal(done.stderr.strip() or f"exit status {done.returncode}")
        return done.stdout

    def bench(self, query: str) -> Any:
        return json.loads(self.call("bench", query, "--format", "json"))

    def measure_throughput(self, query: str) -> None:
        result = self.scratch / "result.arrow"
        try:
            self.call("run", query, "--format", "arrow", "-o", result)
            self.report.sqlc.ns_per_row[query] = self.bench(query)["ns_per_row"]
        except Refusal as refusal:
            message = str(refusal)
            if starts := [message.index(words) for words in LACKING if words in message]:
                self.report.sqlc.lacks[query] = message[min(starts) :].splitlines()[0]
            else:
                self.report.faults.append(f"{query}, sqlc: {message}")
            return
        actual = checksum(pa.ipc.open_file(result).read_all())
        self.report.check(f"{query}, sqlc", self.report.peers.checksums[query], actual)

    def measure_latency(self) -> None:
        self.report.sqlc.prepare_us = self.bench("risk_score")["prepare_us"]
        os.environ["CRITERION_HOME"] = str(self.scratch)
        cargo("bench", "--bench", "risk_score", "--", "--exact", "push/sqlc")
        estimates = json.loads((self.scratch / "push" / "sqlc" / "new" / "estimates.json").read_text())
        self.report.sqlc.push_us = estimates["median"]["point_estimate"] / 1000

    def measure_memory(self) -> None:
        cycles = json.loads(cargo("bench", "--bench", "prepare_and_drop"))
        with first_csv_events(self.data, self.report.peers.rows // 10) as tenth:
            self.report.sqlc.memory_mib = {
                f"{cycles['cycles']:,} prepares": (cycles["tenth_mib"], cycles["all_mib"]),
                "clean_clicks from CSV": (self.peak_mib(tenth), self.peak_mib(self.data)),
            }
        for name, (little, much) in self.report.sqlc.memory_mib.items():
            if much > little + MEMORY_SLACK_MIB:
                self.report.faults.append(f"{name}: memory grew from {little:.1f} to {much:.1f} MiB")

    def measure_streaming(self) -> None:
        tables, result = self.declare_tables("arrow", self.data), self.scratch / "result.arrow"
        output(*self.command("run", STREAMED, STREAMING, "-i", tables, "-o", result))
        actual = checksum(pa.ipc.open_file(result).read_all().drop_columns("op"))
        self.report.check(f"{STREAMED}, sqlc (streaming)", self.report.peers.checksums[STREAMED], actual)
        timed = json.loads(output(*self.command("bench", STREAMED, STREAMING, "-i", tables, "--format", "json")))
        memory = {rows: self.windowed_peak_mib(rows) for rows in WINDOWED_ROWS}
        pushes = json.loads(cargo("bench", "--bench", "push_latency"))
        self.report.sqlc.streaming = StreamFigures(timed["ns_per_row"], pushes, memory)
        little, much = memory.values()
        if much > little + MEMORY_SLACK_MIB:
            self.report.faults.append(f"windows: memory grew from {little:.1f} to {much:.1f} MiB")

    def windowed_peak_mib(self, rows: int) -> float:
        tables = self.scratch / "generated.sql"
        tables.write_text(script("generated-events.sql").replace("${ROWS}", str(rows)), "utf-8")
        command = self.command("run", STREAMED, STREAMING, "-i", tables, "--format", "csv")
        return float(output(sys.executable, "-S", "-c", PEAK_MEMORY, *command))

    def declare_tables(self, file_format: str, data: Path) -> Path:
        """Unlike --table, this gives the events their watermark."""
        text, as_csv = script("tables.sql"), "csv', 'format' = 'csv', 'csv.null-literal' = ''"
        if file_format != "csv":
            text = text.replace(as_csv, f"{file_format}', 'format' = '{file_format}'")
        tables = self.scratch / "tables.sql"
        tables.write_text(text.replace("${DATA}", str(data.resolve()).replace("'", "''")), "utf-8")
        return tables

    def measure_small_job(self, runs: int) -> None:
        def seconds(command: list[str | Path]) -> float:
            start = time.perf_counter()
            output(*command)
            return time.perf_counter() - start

        with first_csv_events(self.data, SMALL_JOB_ROWS) as folder:
            self.report.sqlc.small_job_s = min(seconds(self.csv_job(folder)) for _ in range(runs))

    def peak_mib(self, data: Path) -> float:
        return float(output(sys.executable, "-S", "-c", PEAK_MEMORY, *self.csv_job(data)))

    def csv_job(self, data: Path) -> list[str | Path]:
        return self.command("run", "clean_clicks", "-i", self.declare_tables("csv", data), "--format", "csv")
