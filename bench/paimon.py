"""Committing to a Paimon table and merging its runs, beside pypaimon and pypaimon-rust."""

from __future__ import annotations

import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.report import print_table, print_target, require_equal
from tools import paimon_peers
from tools.program import ROOT, Lochan

PEER = [paimon_peers.PYTHON, "-m", "bench.paimon_peer"]
PEER_SECONDS = 120

WRITERS = 16
COMMITS = 50
# pypaimon does not compact. Nobody gives up, or sleeps on long after the others have finished.
WRITE_ONLY = "TBLPROPERTIES ('write-only' = 'true', 'commit.max-retries' = '10000', 'commit.max-retry-wait' = '1s')"
# The commits around the 10th and the 1,000th. The second window spans a whole cycle of manifest merging.
EARLY = range(5, 16)
LATE = range(985, 1016)

RUNS = 5
RUN_ROWS = 2_000_000
TOTALS = "count(*), sum(id), sum(run), sum(amount)::BIGINT, sum(length(label))"


@dataclass
class Race:
    seconds: float  # from starting the first process to the end of the last
    rate: float  # commits a second, from the first snapshot to the last
    wasted: int | None  # attempts that failed, if the writer tells
    lost: int


def in_directories(scratch: str) -> Lochan:
    return Lochan(f"{scratch}/warehouse").using("--catalog", "filesystem")


def with_lock(scratch: str) -> Lochan:
    return Lochan(f"{scratch}/warehouse").using("--catalog", f"sqlite:{scratch}/catalog.db", "-o", "lock.enabled=true")


def create(lake: Lochan, properties: str) -> None:
    lake.sql(f"CREATE TABLE t (writer BIGINT, number BIGINT) {properties}")


def inserts(writer: int, commits: int) -> str:
    return "".join(f"INSERT INTO t VALUES ({writer}, {number});" for number in range(commits))


def outcome(lake: Lochan, seconds: float, wasted: int | None, writers: int = WRITERS, commits: int = COMMITS) -> Race:
    files = Path(lake.warehouse, "default.db/t/snapshot").glob("snapshot-*")
    times = [json.loads(file.read_text())["timeMillis"] / 1000 for file in files]
    rows = lake.rows("FROM t")
    require_equal("Counting rows that are there twice", len(rows) - len(set(rows)), 0)
    lost = len(set(itertools.product(range(writers), range(commits))) - set(rows))
    return Race(seconds, (writers * commits - 1) / (max(times) - min(times)), wasted, lost)


def race_lochan(locked: bool, properties: str) -> Race:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(WRITERS) as pool:
        lake = with_lock(scratch) if locked else in_directories(scratch)
        create(lake, properties)
        start = time.perf_counter()
        said = "".join(pool.map(lambda writer: lake.sql(inserts(writer, COMMITS)), range(WRITERS)))
        seconds = time.perf_counter() - start
        return outcome(lake, seconds, sum(int(attempt) - 1 for attempt in re.findall(r"at attempt (\d+)", said)))


def race_pypaimon() -> Race:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(WRITERS) as pool:
        lake = in_directories(scratch)
        create(lake, WRITE_ONLY)
        start, pipe = time.perf_counter(), subprocess.PIPE
        writers = [
            subprocess.Popen(
                [*PEER, "commit", lake.warehouse, str(writer), str(COMMITS)],
                cwd=ROOT,
                env=paimon_peers.environment(),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                text=True,
            )
            for writer in range(WRITERS)
        ]
        # No writer starts until all have done their imports.
        for writer in writers:
            assert writer.stdout
            writer.stdout.readline()
        said = list(pool.map(lambda writer: writer.communicate()[1], writers))
        seconds = time.perf_counter() - start
        for writer, text in zip(writers, said, strict=True):
            if writer.returncode != 0:
                raise SystemExit(f"pypaimon exited with {writer.returncode}: {text[-2000:]}")
        return outcome(lake, seconds, None)


def early_and_late(properties: str) -> tuple[float, float]:
    """The seconds of one INSERT in each window, from when a lone writer reports it and the one before."""
    with tempfile.TemporaryDirectory() as scratch:
        lake = with_lock(scratch)
        create(lake, properties)
        with lake.start("sql", "-c", inserts(0, LATE[-1])) as writer:
            assert writer.stderr
            reported = [time.perf_counter() for line in writer.stderr if line.startswith("Wrote ")]
        require_equal("A lone writer", (len(reported), len(lake.rows("FROM t"))), (LATE[-1], LATE[-1]))
    early, late = (statistics.median(reported[n - 1] - reported[n - 2] for n in window) for window in (EARLY, LATE))
    return early, late


def run_commits(runs: int, peers: bool) -> None:
    print(f"{WRITERS} processes making {COMMITS} commits each to one table on local disk\n", flush=True)
    races = {}
    for name, locked, properties in [
        ("lochan, lock", True, WRITE_ONLY),
        ("lochan, no lock", False, WRITE_ONLY),
        ("lochan, lock, default options", True, ""),
    ]:
        each = sorted((race_lochan(locked, properties) for _ in range(runs)), key=lambda race: race.rate)
        require_equal(f"Counting the commits lost by {name}", sum(race.lost for race in each), 0)
        races[name] = each
    if peers:
        races["pypaimon"] = [race_pypaimon()]
    medians = {name: each[len(each) // 2] for name, each in races.items()}
    print_table(
        ["writer", "commits a second", "seconds with start-up", "wasted attempts", "lost"],
        [[name, round(r.rate), r.seconds, "" if r.wasted is None else r.wasted, r.lost] for name, r in medians.items()],
    )
    print("Commits a second are counted from the first snapshot to the last, so without either side's start-up.")
    if peers and medians["pypaimon"].lost:
        print("pypaimon tests for a snapshot and then renames onto it, so a writer can replace another's commit.")
    print_target("no commit is lost", "none", True)
    wasted = sum(race.wasted or 0 for race in races["lochan, lock"])
    print_target("no attempt is wasted with the lock", str(wasted), wasted == 0)
    for name in ["lochan, lock", "lochan, no lock"] if peers else []:
        ratio, whole = (
            medians[name].rate / medians["pypaimon"].rate,
            medians["pypaimon"].seconds / medians[name].seconds,
        )
        print_target(f"{name}: 5 times pypaimon's rate", f"{ratio:.1f} times; {whole:.1f} with start-up", ratio >= 5)
    for name, properties in [("write-only", WRITE_ONLY), ("default options", "")]:
        early, late = sorted((early_and_late(properties) for _ in range(runs)), key=lambda t: t[1] / t[0])[runs // 2]
        measured = f"{late / early:.2f} times ({late * 1000:.1f} and {early * 1000:.1f} ms)"
        print_target(f"{name}: the 1,000th commit costs at most twice the 10th", measured, late <= 2 * early)
    print()


def sorted_run(run: int) -> str:
    """Every third key from `run` on, so that all runs interleave, and the last two replace the first two."""
    return (
        f"SELECT 3 * i + {run} AS id, {run} AS run, (hash(i, {run}) % 100000)::DOUBLE AS amount, "
        f"'label-' || hash({run}, i) % 1000000 AS label FROM range({RUN_ROWS}) numbers(i)"
    )


def scan_with(peer: str, warehouse: str, expected: tuple[int, ...]) -> tuple[float, bool]:
    """Its seconds, and whether it finished. If it did not, they are a lower bound that allows 5 for its imports."""
    try:
        seconds, *totals = subprocess.run(
            [*PEER, "scan", peer, warehouse],
            cwd=ROOT,
            env=paimon_peers.environment(),
            stdout=subprocess.PIPE,
            check=True,
            timeout=PEER_SECONDS + 5,
        ).stdout.split()
    except subprocess.TimeoutExpired:
        return PEER_SECONDS, False
    require_equal(peer, tuple(map(int, totals)), expected)
    return float(seconds), True


def run_merge(runs: int, peers: bool) -> None:
    print(f"Scanning {RUNS * RUN_ROWS:,} rows in {RUNS} overlapping runs of one bucket\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        lake = in_directories(scratch)
        lake.sql(
            "CREATE TABLE t (id BIGINT, run INT, amount DOUBLE, label STRING, PRIMARY KEY (id)) "
            "TBLPROPERTIES ('bucket' = '1', 'write-only' = 'true');"
            + "".join(f"INSERT INTO t {sorted_run(run)};" for run in range(RUNS))
        )
        require_equal("Writing", lake.column('SELECT sum(record_count) FROM "t$files"'), [RUNS * RUN_ROWS])
        written = " UNION ALL ".join(sorted_run(run) for run in range(RUNS))
        [expected] = lake.rows(f"SELECT {TOTALS} FROM ({written}) WHERE run >= {RUNS - 3} OR id = run")
        scans = sorted((lake.measure(f"SELECT {TOTALS} FROM t") for _ in range(runs)), key=lambda scan: scan.seconds)
        for scan in scans:
            require_equal("lochan", tuple(json.loads(scan.stdout).values()), expected)
        ours = scans[runs // 2].seconds
        theirs = {peer: scan_with(peer, lake.warehouse, expected) for peer in ["pypaimon", "pypaimon-rust"] if peers}
    rows = [[peer, f"{'' if finished else 'over '}{seconds:.2f}"] for peer, (seconds, finished) in theirs.items()]
    print_table(["reader", "seconds"], [["lochan", ours], *rows])
    print(
        f"{expected[0]:,} rows are left. lochan's time includes its start-up; the peers' do not include their imports."
    )
    for peer, (seconds, finished) in theirs.items():
        print_target(f"faster than {peer}", f"{'' if finished else 'over '}{seconds / ours:.1f} times", ours < seconds)
    print()
