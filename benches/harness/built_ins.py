"""Times single calls of built-in functions on sqlc and on DuckDB, on one thread, and checks that they agree."""

import json
import sys
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from checksum import Checksum, agree, checksum
from generate import BATCH_ROWS
from in_process import DuckDB
from peers import timings
from setting import common_arguments, prepare
from workload import output

# By function: each call in Flink SQL, and in DuckDB's.
CALLS = {
    "REGEXP_EXTRACT": [
        ("REGEXP_EXTRACT(url, '[?&]utm_source=([^&]*)', 1)", "regexp_extract(url, '[?&]utm_source=([^&]*)', 1)"),
        (r"REGEXP_EXTRACT(url, '^(\w+)://([^/:]+)', 2)", r"regexp_extract(url, '^(\w+)://([^/:]+)', 2)"),
        (r"REGEXP_EXTRACT(url, '(\w+)=(\d+)', 2)", r"regexp_extract(url, '(\w+)=(\d+)', 2)"),
        ("REGEXP_EXTRACT(url, '^.*/(item|c)/(.*?)[?]', 2)", "regexp_extract(url, '^.*/(item|c)/(.*?)[?]', 2)"),
        (r"REGEXP_EXTRACT(phone, '1[3-9]\d{9}')", r"regexp_extract(phone, '1[3-9]\d{9}')"),
    ],
    "JSON_VALUE": [
        ("JSON_VALUE(payload, '$.city')", "json_extract_string(payload, '$.city')"),
        ("JSON_VALUE(payload, '$.page.tags[1]')", "json_extract_string(payload, '$.page.tags[1]')"),
        ("JSON_VALUE(payload, '$.quantity' RETURNING INT)", "json_extract(payload, '$.quantity')::INT"),
    ],
    "DATE_FORMAT": [
        ("DATE_FORMAT(event_time, 'yyyy-MM-dd HH:mm:ss')", "strftime(event_time, '%Y-%m-%d %H:%M:%S')"),
        ("DATE_FORMAT(event_time, 'yyyyMMdd')", "strftime(event_time, '%Y%m%d')"),
        ("DATE_FORMAT(event_time, 'dd MMM yyyy')", "strftime(event_time, '%d %b %Y')"),
        ("DATE_FORMAT(event_time, 'EEEE, MMMM d, h:mm a')", "strftime(event_time, '%A, %B %-d, %-I:%M %p')"),
    ],
    "LIKE": [
        (like, like)
        for like in ("url LIKE 'https://m.%'", "url LIKE '%google%'", "url LIKE '%/item/%page=1_'", "tags LIKE '%vip'")
    ],
    "YEAR": [("YEAR(event_time)", "year(event_time)")],
}

EVENTS = """
SELECT event_id, url, phone, tags, event_time,
  json_object('id', event_id, 'amount', amount, 'city', city, 'quantity', quantity,
              'page', json_object('url', url, 'tags', string_split(tags, ',')))::VARCHAR AS payload
FROM events
"""


def with_payload(events: pa.Table) -> pa.Table:
    """The columns that the calls read. `payload` is the event as a JSON document."""
    return duckdb.from_arrow(events).query("events", EVENTS).to_arrow_table()


def comparable(result: pa.Table) -> Checksum:
    """Where a pattern finds nothing, DuckDB gives the empty string and Flink NULL."""
    ids, values = result.columns
    if pa.types.is_string(values.type):
        values = pc.if_else(pc.equal(values, ""), None, values)
    return checksum(pa.table({"id": ids, "value": values}))


def query(call: str) -> str:
    return f"SELECT event_id, {call} FROM events"


def on_sqlc(binary: Path, events: Path, call: str) -> tuple[Checksum, float]:
    """The result, and the seconds to prepare and run."""
    options, result = [f"--table=events={events}", "--threads=1", "-e", query(call)], events.with_stem("result")
    output(binary, "run", *options, "--format", "arrow", "-o", result)
    times = json.loads(output(binary, "bench", *options, "--format", "json"))
    return comparable(pa.ipc.open_file(result).read_all()), times["prepare_us"] / 1e6 + times["run_ms"] / 1e3


def on_duckdb(peer: DuckDB, call: str, runs: int) -> tuple[Checksum, float]:
    forms = [peer.form(storage, storage, query(call)) for storage in peer.databases]
    return comparable(forms[0].result()), min(min(timings(form.run, runs)) for form in forms)


def main() -> None:
    parser = common_arguments("builtins", __doc__, CALLS)
    parser.set_defaults(rows=1_000_000)
    args = parser.parse_args()
    binary, tables = prepare(args)
    events = with_payload(tables["events"].slice(0, args.rows))
    peer, faults = DuckDB({"events": events}, threads=1), []
    print("| call | sqlc, ns/row | DuckDB, ns/row | ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "events.arrow"
        with pa.ipc.new_file(file, events.schema) as writer:
            writer.write_table(events, BATCH_ROWS)
        for our_call, their_call in (pair for function in args.only for pair in CALLS[function]):
            ours, our_time = on_sqlc(binary, file, our_call)
            theirs, their_time = on_duckdb(peer, their_call, args.runs)
            if not agree(ours, theirs):
                faults.append(f"{our_call} disagrees: {ours} against {theirs}")
            figures = " | ".join(f"{seconds * 1e9 / len(events):.1f}" for seconds in (our_time, their_time))
            print(f"| `{our_call}` | {figures} | {their_time / our_time:.2f} |", flush=True)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
