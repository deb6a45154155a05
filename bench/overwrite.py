"""Replaces thousands of partitions of one small file each, on s3lab and on Azurite."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from bench.report import Comparison, Sample
from bench.timing import (
    Settings,
    floor,
    median_of,
    python,
    require_equal,
    run_peer,
    run_slow_peer,
    sample_of,
    start_counting,
)
from tools import clouds, servers
from tools.program import Lochan

PARTITIONS = 9384
MANY_PARTITIONS = 100_000
PARTITIONS_ON_AZURITE = 1000
FILES_OF_A_DAY = 1974
NO_HISTORY = ["-ohistory.retention=0"]


@dataclass
class Run:
    whole: Sample
    commit: Sample
    held_seconds: float = 0  # s3lab's mean time to answer a request


def rows(partitions: int, version: int) -> str:
    return f"SELECT range AS id, {version}::BIGINT AS version, range // 10 AS p FROM range({partitions * 10})"


def require_new_rows(lake: Lochan, partitions: int) -> None:
    found = lake.rows("SELECT count(*), count(DISTINCT id) FILTER (version = 1 AND p = id // 10) FROM t")
    require_equal("The overwrite", found, [(partitions * 10, partitions * 10)])


@contextmanager
def old_table(partitions: int, markers: bool = False) -> Iterator[tuple[servers.Lab, Lochan]]:
    """A fresh server with the table to replace. On leaving, checks that exactly the new rows are there."""
    with servers.s3lab() as lab:
        lake = Lochan(f"s3://{servers.BUCKET}/w", variables=lab.environment())
        marked = f"TBLPROPERTIES ('partition.end-input-to-done' = '{markers}')"
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) {marked} AS {rows(partitions, 0)}")
        start_counting(lab)
        yield lab, lake
        lab.latency(0)
        require_new_rows(lake, partitions)


def timed(lab: servers.Lab, lake: Lochan, statement: str) -> Run:
    measured = lake.measure(statement)
    whole, log = sample_of(measured, lab), lab.log()
    phases = measured.stderr.splitlines()[-1]
    print(phases, flush=True)
    seconds = sum(float(time) for name, time in re.findall(r"(\w[\w ]*) ([\d.]+) s\b", phases) if name != "stage")
    staged = max(entry["seq"] for entry in log if entry["op"] == "UploadPart")
    return Run(whole, Sample(seconds, len(log) - staged - 1), statistics.mean(e["end"] - e["start"] for e in log))


def with_lochan(partitions: int, markers: bool = False, flags: Sequence[str] = ()) -> Run:
    with old_table(partitions, markers) as (lab, lake):
        run = timed(lab, lake.using(*flags), f"INSERT OVERWRITE t {rows(partitions, 1)}")
        written = [entry for entry in lab.log("PutObject") if entry["key"].endswith("_SUCCESS")]
    require_equal("Marking", len(written), partitions if markers else 0)
    return run


def one_day() -> Run:
    def day(version: int) -> str:
        return f"SELECT range AS id, {version} AS version, 1 AS p FROM range({FILES_OF_A_DAY * 10})"

    with servers.s3lab() as lab:
        lake = Lochan(f"s3://{servers.BUCKET}/w", variables=lab.environment())
        small = "TBLPROPERTIES ('target-file-row-num' = 10)"
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) {small} AS {day(0)}")
        start_counting(lab)
        run = timed(lab, lake, f"INSERT OVERWRITE t {day(1)}")
        require_equal("Publishing", len(lab.log("CompleteMultipartUpload")), FILES_OF_A_DAY)
        lab.latency(0)
        require_equal("The overwrite", lake.rows("FROM t"), [(n, 1, 1) for n in range(FILES_OF_A_DAY * 10)])
    return run


def with_pyarrow() -> Sample:
    with old_table(PARTITIONS) as (lab, _):
        command = python("pyarrow_overwrite", "s3", lab.endpoint, f"{servers.BUCKET}/w/default.db/t", PARTITIONS)
        return sample_of(run_peer(command, lab.environment()), lab)


def run(settings: Settings) -> Iterator[Comparison]:
    runs = [with_lochan(PARTITIONS) for _ in range(settings.runs)]
    whole, work = median_of(one.whole for one in runs), f"Overwrite of {PARTITIONS:,} files"
    yield Comparison(f"{work}: the commit", median_of(one.commit for one in runs), *floor(161))
    yield Comparison(work, whole, *floor(455))
    runs = [with_lochan(PARTITIONS, flags=NO_HISTORY) for _ in range(settings.runs)]
    plain, plain_work = median_of(one.whole for one in runs), f"{work}, keeping none"
    yield Comparison(plain_work, plain, *floor(455))
    served = median_of(Sample(455 * one.held_seconds) for one in runs)
    yield Comparison(plain_work, plain, "455 of the stand-in's own answers", served)
    marked = settings.median(lambda: with_lochan(PARTITIONS, markers=True).whole)
    yield Comparison(f"{work}, with markers", marked, *floor(603))
    if settings.peers:
        yield Comparison(work, whole, "pyarrow", settings.median(with_pyarrow))


def on_azurite(by_peer: bool) -> Sample:
    count = PARTITIONS_ON_AZURITE
    with clouds.azurite() as server:
        lake = Lochan(f"{clouds.azure_url()}/w", variables=server.environment())
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows(count, 0)}")
        peer = python("pyarrow_overwrite", "azurite", server.endpoint, f"{servers.BUCKET}/w/default.db/t", count)
        if by_peer:
            return run_slow_peer(peer, lambda _: require_new_rows(lake, count), server.environment())
        measured = lake.measure(f"INSERT OVERWRITE t {rows(count, 1)}")
        require_new_rows(lake, count)
    return sample_of(measured)


def run_azurite(settings: Settings) -> Iterator[Comparison]:
    ours, theirs = settings.median(lambda: on_azurite(False)), settings.median(lambda: on_azurite(True))
    yield Comparison(f"Overwrite of {PARTITIONS_ON_AZURITE:,} files on Azurite", ours, "pyarrow", theirs)


def run_one_day(settings: Settings) -> Iterator[Comparison]:
    runs, work = [one_day() for _ in range(settings.runs)], f"Overwrite of {FILES_OF_A_DAY:,} files in one partition"
    yield Comparison(f"{work}: the commit", median_of(one.commit for one in runs), *floor(40))
    yield Comparison(work, median_of(one.whole for one in runs), *floor(102))


def run_growth(settings: Settings) -> Iterator[Comparison]:
    few = settings.median(lambda: with_lochan(PARTITIONS).whole)
    many = settings.median(lambda: with_lochan(MANY_PARTITIONS).whole)
    scale = MANY_PARTITIONS / PARTITIONS
    in_step = Sample(few.seconds * scale, peak_mib=(few.peak_mib or 0) * scale, runs=few.runs)
    peer = f"{scale:.1f} of {PARTITIONS:,}"
    yield Comparison(f"Overwrite of {MANY_PARTITIONS:,} files", many, peer, in_step)
