"""The figures of one comparison, and their tables."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import geometric_mean

from checksum import Checksum, agree
from in_process import PEERS
from workload import SCALAR_QUERIES, STREAMED


@dataclass
class PeerFigures:
    """What depends only on the machine and the data, and so can be kept for a later comparison."""

    rows: int
    threads: int
    versions: dict[str, str]
    # By query, peer and form.
    ns_per_row: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    # By peer and number of rows.
    latency_us: dict[str, dict[str, float]] = field(default_factory=dict)
    flink_small_job_s: float | None = None
    hotspot_ns_per_row: dict[str, float] = field(default_factory=dict)
    checksums: dict[str, Checksum] = field(default_factory=dict)

    def best(self, query: str) -> dict[str, float]:
        return {peer: min(forms.values()) for peer, forms in self.ns_per_row.get(query, {}).items()}


@dataclass
class StreamFigures:
    ns_per_row: float
    # By kind of query and figure, as push_latency.rs prints them.
    pushes: dict[str, dict[str, float]]
    # The peak resident MiB, by the number of windowed rows.
    memory_mib: dict[int, float]


@dataclass
class SqlcFigures:
    ns_per_row: dict[str, float] = field(default_factory=dict)
    # Why it can't run a query.
    lacks: dict[str, str] = field(default_factory=dict)
    prepare_us: float | None = None
    push_us: float | None = None
    small_job_s: float | None = None
    # For each check, the resident MiB after little work and after much.
    memory_mib: dict[str, tuple[float, float]] = field(default_factory=dict)
    streaming: StreamFigures | None = None


@dataclass
class Report:
    peers: PeerFigures
    sqlc: SqlcFigures = field(default_factory=SqlcFigures)
    faults: list[str] = field(default_factory=list)

    def add(self, query: str, peer: str, form: str, ns: float) -> None:
        self.peers.ns_per_row.setdefault(query, {}).setdefault(peer, {})[form] = ns
        print(f"{query}, {peer} ({form}): {ns:.1f} ns/row", file=sys.stderr)

    def check(self, who: str, expected: Checksum, actual: Checksum) -> None:
        if not agree(expected, actual):
            self.faults.append(f"{who}: expected {expected}, got {actual}")

    def show_throughput(self, queries: list[str]) -> None:
        peers = list(dict.fromkeys(peer for query in queries for peer in self.peers.best(query)))
        print(f"\nns per input row, {self.peers.rows:,} rows, {self.peers.threads} thread(s), each peer's best form")
        print_row("", ["sqlc", *peers, "fastest/sqlc"])
        ratios = []
        for query in queries:
            best, own = self.peers.best(query), self.sqlc.ns_per_row.get(query)
            cells = [f"{best[peer]:.2f}" if peer in best else "" for peer in peers]
            if own is None:
                print_row(query, ["can't run" if query in self.sqlc.lacks else "FAILED", *cells])
            else:
                ratios.append(min(best[peer] for peer in PEERS) / own)
                print_row(query, [f"{own:.2f}", *cells, f"{ratios[-1]:.2f}"])
        if ratios:
            print_row(f"geometric mean of {len(ratios)}", ["", *("" for _ in peers), f"{geometric_mean(ratios):.2f}"])
        for query, reason in self.sqlc.lacks.items():
            print(f"  {query}: {reason}")
        self.show_lead_over_flink(queries)
        if self.peers.hotspot_ns_per_row:
            print("\nplain Java loop, ns/row")
            for name, ns in self.peers.hotspot_ns_per_row.items():
                print_row(name, [f"{ns:.1f}"])

    def show_lead_over_flink(self, queries: list[str]) -> None:
        own, small, flinks = self.sqlc.ns_per_row, self.sqlc.small_job_s, self.peers.flink_small_job_s
        for kind, chosen in {"queries": queries, "scalar queries": SCALAR_QUERIES}.items():
            timed = [query for query in chosen if query in own and "flink" in self.peers.best(query)]
            if ratios := [self.peers.best(query)["flink"] / own[query] for query in timed]:
                print(f"Flink/sqlc, geometric mean of {len(ratios)} {kind}: {geometric_mean(ratios):.2f}")
        if small is not None:
            print(f"sqlc's small job takes {small:.3f} s" + (f": {small / flinks:.3f} of Flink's" if flinks else ""))

    def show_latency(self) -> None:
        latency, prepare, push = self.peers.latency_us, self.sqlc.prepare_us, self.sqlc.push_us
        print("\nrisk_score, plan and run, median microseconds")
        print_row("rows", latency["duckdb"])
        for peer, by_rows in latency.items():
            print_row(peer, (f"{us:,.0f}" for us in by_rows.values()))
        if prepare is not None:
            print(f"sqlc prepares it in {prepare:,.0f} us: {prepare / latency['duckdb']['1']:.2f} of DuckDB's one row")
        if push is not None:
            fastest = min(latency[peer]["1"] for peer in PEERS)
            print(f"sqlc pushes one row in {push:.3f} us: 1/{fastest / push:,.0f} of the fastest peer's")
        if self.peers.flink_small_job_s is not None:
            print(f"Flink's small job takes {self.peers.flink_small_job_s:.2f} s")

    def show_memory(self) -> None:
        print("\nsqlc's resident memory, MiB")
        print_row("", ["a tenth", "all"])
        for name, figures in self.sqlc.memory_mib.items():
            print_row(name, (f"{mib:.1f}" for mib in figures))

    def show_streaming(self) -> None:
        if not (own := self.sqlc.streaming):
            return
        print(f"\n{STREAMED} in streaming mode, {self.peers.rows:,} rows, {self.peers.threads} thread(s)")
        print_row("", ["ns per row", "over sqlc's"])
        flink = {f"flink, {mode}": ns for mode, ns in self.peers.ns_per_row[STREAMED].get("flink", {}).items()}
        in_batches = {f"{peer}, batch": self.peers.best(STREAMED)[peer] for peer in PEERS}
        for name, ns in ({"sqlc": own.ns_per_row} | in_batches | flink).items():
            print_row(name, [f"{ns:.2f}", f"{ns / own.ns_per_row:.2f}"])
        print("\none row pushed, ns")
        print_row("", ["mean", "median", "p99", "keyed/this"])
        for name, push in own.pushes.items():
            times = [f"{push[key]:,.0f}" for key in ("ns", "p50_ns", "p99_ns")]
            print_row(name.replace("_", " "), [*times, f"{own.pushes['keyed']['ns'] / push['ns']:.2f}"])
        print("\npeak resident memory in windows, MiB")
        for rows, mib in own.memory_mib.items():
            print_row(f"{rows:,} rows", [f"{mib:.1f}"])


def print_row(label: str, cells: Iterable[str]) -> None:
    print(f"{label:24}" + "".join(f"{cell:>14}" for cell in cells))
