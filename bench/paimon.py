"""Committing to a Paimon table and merging its runs, beside pypaimon and pypaimon-rust."""

from __future__ import annotations

import itertools
import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.report import Comparison, Sample
from bench.timing import Settings, median_of, require_equal, run_slow_peer, sample_of, scratch_directory
from tools import paimon_peers
from tools.program import ROOT, Lochan

PEER = [paimon_peers.PYTHON, "-m", "bench.peers.paimon"]

WRITERS = 16
COMMITS = 50
# pypaimon does not compact. Writers retry without giving up, and with a short backoff.
WRITE_ONLY = "TBLPROPERTIES ('write-only' = 'true', 'commit.max-retries' = '10000', 'commit.max-retry-wait' = '1s')"
# The commits around the 10th and the 1,000th. The second window spans a whole cycle of manifest merging.
EARLY = range(5, 16)
LATE = range(985, 1016)

RUNS = 5
RUN_ROWS = 2_000_000
TOTALS = "count(*), sum(id), sum(run), sum(amount)::BIGINT, sum(length(label))"


@dataclass
class Race:
    seconds: float  # from the first snapshot to the last
    wasted: int | None  # attempts that failed, if the writer reports them
    lost: int

    def sample(self) -> Sample:
        """The sample for one of lochan's races, which must have lost no commit."""
        require_equal("Counting lost commits", self.lost, 0)
        return Sample(self.seconds)


def in_directories(scratch: str) -> Lochan:
    return Lochan(f"{scratch}/warehouse").using("--catalog", "filesystem")


def with_lock(scratch: str) -> Lochan:
    return Lochan(f"{scratch}/warehouse").using("--catalog", f"sqlite:{scratch}/catalog.db", "-o", "lock.enabled=true")


def create(lake: Lochan, properties: str) -> None:
    lake.sql(f"CREATE TABLE t (writer BIGINT, number BIGINT) {properties}")


def inserts(writer: int, commits: int) -> str:
    return "".join(f"INSERT INTO t VALUES ({writer}, {number});" for number in range(commits))


def outcome(lake: Lochan, wasted: int | None, writers: int = WRITERS, commits: int = COMMITS) -> Race:
    files = Path(lake.warehouse, "default.db/t/snapshot").glob("snapshot-*")
    times = [json.loads(file.read_text())["timeMillis"] / 1000 for file in files]
    rows = lake.rows("FROM t")
    require_equal("Counting rows that are there twice", len(rows) - len(set(rows)), 0)
    lost = len(set(itertools.product(range(writers), range(commits))) - set(rows))
    return Race(max(times) - min(times), wasted, lost)


def race_lochan(locked: bool, properties: str) -> Race:
    with scratch_directory() as scratch, ThreadPoolExecutor(WRITERS) as pool:
        lake = with_lock(scratch) if locked else in_directories(scratch)
        create(lake, properties)
        said = "".join(pool.map(lambda writer: lake.sql(inserts(writer, COMMITS)), range(WRITERS)))
        return outcome(lake, sum(int(attempt) - 1 for attempt in re.findall(r"at attempt (\d+)", said)))


def race_pypaimon() -> Race:
    with scratch_directory() as scratch, ThreadPoolExecutor(WRITERS) as pool:
        lake = in_directories(scratch)
        create(lake, WRITE_ONLY)
        pipe = subprocess.PIPE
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
        for writer, text in zip(writers, said, strict=True):
            if writer.returncode != 0:
                raise SystemExit(f"pypaimon exited with {writer.returncode}: {text[-2000:]}")
        return outcome(lake, None)


def early_and_late(properties: str) -> tuple[float, float]:
    """The seconds per INSERT in each window, measured between a single writer's consecutive reports."""
    with scratch_directory() as scratch:
        lake = with_lock(scratch)
        create(lake, properties)
        with lake.start("sql", "-c", inserts(0, LATE[-1])) as writer:
            assert writer.stderr
            reported = [time.perf_counter() for line in writer.stderr if line.startswith("Wrote ")]
        require_equal("A lone writer", (len(reported), len(lake.rows("FROM t"))), (LATE[-1], LATE[-1]))
    early, late = (statistics.median(reported[n - 1] - reported[n - 2] for n in window) for window in (EARLY, LATE))
    return early, late


def run_commits(settings: Settings) -> Iterator[Comparison]:
    theirs = settings.repeat(race_pypaimon, lambda race: race.seconds) if settings.peers else []
    # It tests for a snapshot and then renames onto it, so a writer can replace another's commit.
    print("pypaimon's lost commits:", [race.lost for race in theirs])
    for locked in (True, False):
        races = [race_lochan(locked, WRITE_ONLY) for _ in range(settings.runs)]
        print(*races, sep="\n")
        require_equal("Counting attempts wasted with the lock", sum(race.wasted or 0 for race in races if locked), 0)
        work = f"{WRITERS} writers, {WRITERS * COMMITS} Paimon commits, {'with the' if locked else 'no'} lock"
        if theirs:
            peer = median_of(Sample(race.seconds) for race in theirs)
            yield Comparison(work, median_of(race.sample() for race in races), "pypaimon", peer)
    pairs = [early_and_late("") for _ in range(settings.runs)]
    early, late = (median_of(map(Sample, side)) for side in zip(*pairs, strict=True))
    yield Comparison("A table's 1,000th Paimon commit", late, "its 10th", early)


def sorted_run(run: int) -> str:
    """Every third key from `run` on, so that all runs interleave, and the last two replace the first two."""
    return (
        f"SELECT 3 * i + {run} AS id, {run} AS run, (hash(i, {run}) % 100000)::DOUBLE AS amount, "
        f"'label-' || hash({run}, i) % 1000000 AS label FROM range({RUN_ROWS}) numbers(i)"
    )


def run_merge(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch:
        lake = in_directories(scratch)
        lake.sql(
            "CREATE TABLE t (id BIGINT, run INT, amount DOUBLE, label STRING, PRIMARY KEY (id)) "
            "TBLPROPERTIES ('bucket' = '1', 'write-only' = 'true');"
            + "".join(f"INSERT INTO t {sorted_run(run)};" for run in range(RUNS))
        )
        require_equal("Writing", lake.column('SELECT sum(record_count) FROM "t$files"'), [RUNS * RUN_ROWS])
        written = " UNION ALL ".join(sorted_run(run) for run in range(RUNS))
        [expected] = lake.rows(f"SELECT {TOTALS} FROM ({written}) WHERE run >= {RUNS - 3} OR id = run")

        def scan() -> Sample:
            done = lake.measure(f"SELECT {TOTALS} FROM t")
            require_equal("lochan", tuple(json.loads(done.stdout).values()), expected)
            return sample_of(done)

        def check(printed: str) -> None:
            require_equal("A peer", tuple(map(int, printed.split())), expected)

        ours = settings.median(scan)
        for peer in ["pypaimon-rust", "pypaimon"] if settings.peers else ["pypaimon-rust"]:
            theirs = partial(run_slow_peer, [*PEER, "scan", peer, lake.warehouse], check, paimon_peers.environment())
            yield Comparison(f"Merge of {RUNS * RUN_ROWS:,} Paimon rows", ours, peer, settings.median(theirs))
