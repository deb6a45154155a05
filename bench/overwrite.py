"""Replaces 9,384 partitions of one small file each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from bench.report import LATENCY_SECONDS, print_table, print_target, require_equal, run_peer
from tools import servers
from tools.program import Lochan, Measured

PARTITIONS = 9384
COMMIT_FLOOR_TRIPS = 161
SERIAL = [f"format-table.commit.{step}-thread-num=1" for step in ("cleanup", "publish")]
PHASE_OF = {
    "ListParts": "log",
    "ListObjectsV2": "list",
    "DeleteObjects": "clean up",
    "CompleteMultipartUpload": "publish",
}


@dataclass
class Run:
    whole: Measured
    seconds: dict[str, float]
    requests: Counter[str]

    @property
    def commit(self) -> float:
        return sum(seconds for phase, seconds in self.seconds.items() if phase != "stage")


def rows(partitions: int, version: int) -> str:
    return f"SELECT range AS id, {version}::BIGINT AS version, range // 10 AS p FROM range({partitions * 10})"


@contextmanager
def old_table(partitions: int) -> Iterator[tuple[servers.Lab, Lochan]]:
    """A fresh server with the table to replace. On leaving, checks that exactly the new rows are there."""
    with servers.s3lab() as lab:
        lake = Lochan(f"s3://{servers.BUCKET}/w", variables=lab.environment())
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows(partitions, 0)}")
        lab.reset()
        lab.latency(LATENCY_SECONDS * 1000)
        yield lab, lake
        lab.latency(0)
        found = lake.rows("SELECT count(*), count(DISTINCT id) FILTER (version = 1 AND p = id // 10) FROM t")
        require_equal("The overwrite", found, [(partitions * 10, partitions * 10)])


def phase_of(request: dict[str, Any]) -> str:
    return "log" if "_lochan/" in request.get("keys", [request["key"]])[0] else PHASE_OF[request["op"]]


def with_lochan(partitions: int, options: list[str]) -> Run:
    with old_table(partitions) as (lab, lake):
        whole = lake.using(*(f"-o{option}" for option in options)).measure(f"INSERT OVERWRITE t {rows(partitions, 1)}")
        log = lab.log()
    staged = max(entry["seq"] for entry in log if entry["op"] == "UploadPart")
    requests = Counter("stage" if entry["seq"] <= staged else phase_of(entry) for entry in log)
    seconds = {
        phase: float(time) for phase, time in re.findall(r"(\w[\w ]*) ([\d.]+) s\b", whole.stderr.splitlines()[-1])
    }
    return Run(whole, seconds, requests)


def run(runs: int, peers: bool) -> None:
    print(f"Overwriting {PARTITIONS:,} partitions\n", flush=True)
    all_runs = sorted((with_lochan(PARTITIONS, []) for _ in range(runs)), key=lambda each: each.whole.seconds)
    ours = all_runs[runs // 2]
    tenth = PARTITIONS // 10
    columns = {"lochan": ours} | ({f"1 thread, {tenth} files": with_lochan(tenth, SERIAL)} if peers else {})
    print_table(
        ["phase", *(cell for name in columns for cell in (f"{name}: s", "requests"))],
        [
            [phase, *(cell for r in columns.values() for cell in (r.seconds[phase], r.requests[phase]))]
            for phase in ours.seconds
        ],
    )
    statements = [["lochan", ours.whole.seconds, ours.requests.total(), round(ours.whole.peak_mib)]]
    if peers:
        with old_table(PARTITIONS) as (lab, _):
            theirs = run_peer("bench.pyarrow_overwrite", lab, f"{servers.BUCKET}/w/default.db/t", str(PARTITIONS))
            statements.append(["pyarrow", theirs.seconds, lab.call("stats")["total"], round(theirs.peak_mib)])
    print_table(["whole statement", "s", "requests", "peak MiB"], statements)
    print("lochan's commits took", ", ".join(f"{each.commit:.2f} s" for each in all_runs))

    over_floor = ours.commit / (COMMIT_FLOOR_TRIPS * LATENCY_SECONDS)
    print_target(
        "commit within 1.15 times its floor", f"{ours.commit:.2f} s, {over_floor:.2f} times", over_floor <= 1.15
    )
    print_target("statement within 512 MiB", f"{ours.whole.peak_mib:.0f} MiB", ours.whole.peak_mib <= 512)
    if peers:
        ratio = theirs.seconds / ours.whole.seconds
        print_target("statement at least twice as fast as pyarrow", f"{ratio:.1f} times", ratio >= 2)
    print()
