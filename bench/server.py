"""Committing through `lochan serve`, and finding one partition of many."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.paimon import WRITE_ONLY, Race, create, inserts, outcome
from bench.report import Comparison, Sample
from bench.timing import Settings, median_of, require_equal, sample_of, scratch_directory
from tools.catalog_server import READ_WRITE, catalog_server
from tools.program import Lochan

CLIENTS = 8
COMMITS = 100
LOCKED = ["-olock.enabled=true"]
PARTITIONS = 100_000


def race(served: bool, killed: bool) -> Race:
    with scratch_directory() as scratch, ThreadPoolExecutor(CLIENTS) as pool, contextlib.ExitStack() as stack:
        warehouse, catalog = f"{scratch}/warehouse", f"sqlite:{scratch}/catalog.db"
        server = stack.enter_context(catalog_server(warehouse, catalog, flags=LOCKED))
        lake = Lochan(warehouse, variables={"LOCHAN_TOKEN": READ_WRITE}).using(
            "--catalog", server.url if served else catalog, *LOCKED
        )
        create(lake, WRITE_ONLY)
        clients = [pool.submit(lake.sql, inserts(client, COMMITS)) for client in range(CLIENTS)]
        if killed:
            halfway = Path(warehouse, f"default.db/t/snapshot/snapshot-{CLIENTS * COMMITS // 2}")
            while not halfway.exists() and not any(client.done() for client in clients):
                time.sleep(0.005)
            server.process.kill()
            server.process.wait()
            stack.enter_context(catalog_server(warehouse, catalog, flags=LOCKED, port=server.port))
        said = "".join(client.result() for client in clients)
        wasted = sum(int(attempt) - 1 for attempt in re.findall(r"at attempt (\d+)", said))
        return outcome(lake, wasted, CLIENTS, COMMITS)


def durable_files_a_second() -> float:
    """How many small files the clients together can make and sync, with their directory. A commit makes five."""

    def make(path: Path) -> None:
        path.write_bytes(bytes(500))
        for each in (path, path.parent):
            descriptor = os.open(each, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    with scratch_directory() as scratch, ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        count = len(list(pool.map(make, (Path(scratch, str(number)) for number in range(1000)))))
        return count / (time.perf_counter() - start)


def run_commits(settings: Settings) -> Iterator[Comparison]:
    commits = CLIENTS * COMMITS
    work = f"{CLIENTS} clients, {commits} commits through the server"
    served, killed, direct = settings.interleaved_medians(
        lambda: race(served=True, killed=False).sample(),
        lambda: race(served=True, killed=True).sample(),
        lambda: race(served=False, killed=False).sample(),
    )
    yield Comparison(work, served, "no server", direct)
    yield Comparison(f"{work}, killed once", killed, "no server", direct)
    syncs = settings.median(lambda: Sample(5 * commits / durable_files_a_second()))
    yield Comparison(work, served, "syncing their files alone", syncs)


def run_lookup(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch, catalog_server(f"{scratch}/warehouse") as server:
        lake = Lochan(f"{scratch}/warehouse", variables={"LOCHAN_TOKEN": READ_WRITE}).using("--catalog", server.url)
        managed = "TBLPROPERTIES ('metastore.partitioned-table' = 'true')"
        lake.sql("".join(f"CREATE TABLE {t} (v INT, d INT) USING parquet PARTITIONED BY (d) {managed};" for t in "tu"))
        lake.sql("ALTER TABLE u ADD PARTITION (d = 54321)")
        for first in range(0, PARTITIONS, 1000):
            specs = [{"d": str(d)} for d in range(first, first + 1000)]
            require_equal(
                "Registering", server.send("databases/default/tables/t/partitions", {"partitionSpecs": specs})[0], 200
            )
        samples = []
        for table in "tu":
            each = [lake.measure(f"SHOW PARTITIONS {table} PARTITION (d = 54321)") for _ in range(3 * settings.runs)]
            require_equal("SHOW PARTITIONS", len(each[0].stdout.splitlines()), 1)
            samples.append(median_of(map(sample_of, each)))
    yield Comparison(f"One of {PARTITIONS:,} partitions on the server", samples[0], "the only one", samples[1])
