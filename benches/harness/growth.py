"""Runs jobs at one size and at ten times that, and fails if time or memory grows much faster than the job."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from growth_jobs import JOBS, Job, Workshop
from workload import FLINK, ROOT, output

# Sorting, and tables that outgrow the cache, take more than ten times as long. What is quadratic takes a hundred.
MOST_GROWTH = 25
TRIES = 3
# Less than this says more about the machine than about the job.
LEAST_SECONDS, LEAST_MIB = 0.02, 4

# A child starts with its parent's peak memory, so a small process stands between.
USAGE = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, timeout=float(sys.argv[1])).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))
sys.exit(status and f'exit status {status}')
"""


class Failure(Exception):
    """The command failed or ran out of time, with this message."""


@dataclass
class Usage:
    seconds: float
    mib: float


def usage(binary: Path, job: Job, size: int, patience: float) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "job.sql"
        script.write_text(job.script(size, Workshop(binary, Path(folder))), "utf-8")
        command = [str(binary), *job.command.split(), "--threads=1", str(script)]
        done = subprocess.run(
            [sys.executable, "-S", "-c", USAGE, str(patience), *command], cwd=folder, capture_output=True, text=True
        )
    if done.returncode:
        raise Failure(f"over {patience:g} s" if "TimeoutExpired" in done.stderr else done.stderr.strip()[:300])
    return Usage(*map(float, done.stdout.split()))


@dataclass
class Growth:
    idle: Usage
    small: Usage
    large: Usage

    def of_time(self) -> float:
        small, large = (max(own.seconds - self.idle.seconds, LEAST_SECONDS) for own in (self.small, self.large))
        return large / small

    def of_memory(self) -> float:
        small, large = (max(own.mib - self.idle.mib, LEAST_MIB) for own in (self.small, self.large))
        return large / small

    def is_too_much(self) -> bool:
        return max(self.of_time(), self.of_memory()) > MOST_GROWTH

    def cells(self) -> str:
        times = f"{self.small.seconds:.2f} | {self.large.seconds:.2f} | {self.of_time():.1f}"
        return f"{times} | {self.small.mib:.0f} | {self.large.mib:.0f} | {self.of_memory():.1f}"


def measure(binary: Path, job: Job, size: int, idle: Usage, patience: float) -> Growth:
    """A busy machine may slow one run, so a job gets a few tries."""
    for _ in range(TRIES):
        growth = Growth(idle, usage(binary, job, size, patience), usage(binary, job, 10 * size, patience))
        if not growth.is_too_much():
            break
    return growth


def build() -> Path:
    options = ["--release", "--locked", "--bin", "sqlc", "--message-format", "json-render-diagnostics"]
    messages = output("cargo", "build", "--manifest-path", ROOT / "Cargo.toml", *options)
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/scale", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", default=[""], metavar="TEXT", help="skip the jobs whose names hold none of these")
    add("--sqlc", type=Path, metavar="BINARY", help="time this command rather than build one")
    add("--times", type=float, default=1, help="multiply every size by this")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="how long one run may take")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    binary, faults = (args.sqlc or build()).resolve(), []
    jobs = [job for job in JOBS if any(text in job.name for text in args.only)]
    if any("Java" in job.name for job in jobs):
        os.environ["FLINK_HOME"] = output(FLINK, "home")
    idle = usage(binary, Job("idle", 1, lambda *_: "SELECT 1"), 1, args.timeout)
    print("| job | N | CPU s at N | at 10 N | growth | MiB at N | at 10 N | growth |\n|---|" + "--:|" * 7)
    for job in jobs:
        size = round(job.size * args.times)
        try:
            growth = measure(binary, job, size, idle, args.timeout)
        except Failure as failure:
            faults.append(f"{job.name}: {failure}")
            continue
        print(f"| {job.name} | {size:,} | {growth.cells()} |", flush=True)
        if growth.is_too_much():
            faults.append(f"{job.name}: time grew {growth.of_time():.0f} times, and memory {growth.of_memory():.0f}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
