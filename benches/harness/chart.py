"""Draws the throughput figures as a chart."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from report import Report

# Shapes tell the engines apart where colours don't.
STYLES = {
    "sqlc": ("sqlc", "o", "#d55e00"),
    "duckdb": ("DuckDB", "s", "#0072b2"),
    "polars": ("Polars", "^", "#009e73"),
    "datafusion": ("DataFusion", "D", "#cc79a7"),
    "flink": ("Flink", "X", "#555555"),
}


def draw(report: Report, file: Path) -> None:
    own = report.sqlc.ns_per_row
    queries = sorted(own, key=own.__getitem__)
    times = {query: report.peers.best(query) | {"sqlc": own[query]} for query in queries}
    figure = Figure(figsize=(8, 1.4 + 0.28 * len(queries)), layout="constrained")
    axes = figure.subplots()
    for engine, (label, marker, colour) in STYLES.items():
        if points := [(times[query][engine], row) for row, query in enumerate(queries) if engine in times[query]]:
            axes.scatter(*zip(*points, strict=True), label=label, marker=marker, color=colour, zorder=2)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.set_xlabel("nanoseconds per row (less is better)")
    axes.set_yticks(range(len(queries)), queries)
    axes.invert_yaxis()
    axes.grid(color="#e4e4e4")
    figure.legend(loc="outside upper center", ncols=len(STYLES), frameon=False)
    # The same figures then give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sqlc"}):
        figure.savefig(file, metadata={"Date": None})
