"""Committing through `lochan serve`, and finding one partition of many."""

from __future__ import annotations

import contextlib
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.paimon import WRITE_ONLY, Race, create, inserts, outcome
from bench.report import print_table, print_target, require_equal
from tools.catalog_server import catalog_server
from tools.program import Lochan

CLIENTS = 8
COMMITS = 100
PARTITIONS = 100_000


def race(served: bool, killed: bool) -> Race:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CLIENTS) as pool, contextlib.ExitStack() as stack:
        warehouse, catalog = f"{scratch}/warehouse", f"sqlite:{scratch}/catalog.db"
        server = stack.enter_context(catalog_server(warehouse, catalog))
        lake = Lochan(warehouse).using("--catalog", server.url if served else catalog, "-olock.enabled=true")
        create(lake, WRITE_ONLY)
        start = time.perf_counter()
        clients = [pool.submit(lake.sql, inserts(client, COMMITS)) for client in range(CLIENTS)]
        if killed:
            halfway = Path(warehouse, f"default.db/t/snapshot/snapshot-{CLIENTS * COMMITS // 2}")
            while not halfway.exists() and not any(client.done() for client in clients):
                time.sleep(0.005)
            server.process.kill()
            server.process.wait()
            stack.enter_context(catalog_server(warehouse, catalog, port=server.port))
        said = "".join(client.result() for client in clients)
        wasted = sum(int(attempt) - 1 for attempt in re.findall(r"at attempt (\d+)", said))
        return outcome(lake, time.perf_counter() - start, wasted, CLIENTS, COMMITS)


def durable_files_a_second() -> float:
    """How many small files the clients together can make and sync, with their directory. A commit makes five."""

    def make(path: Path) -> None:
        path.write_bytes(bytes(500))
        for each in (path, path.parent):
            descriptor = os.open(each, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        count = len(list(pool.map(make, (Path(scratch, str(number)) for number in range(1000)))))
        return count / (time.perf_counter() - start)


def run_commits(runs: int, peers: bool) -> None:
    print(f"{CLIENTS} clients making {COMMITS} commits each to one table on local disk, with the lock\n", flush=True)
    ways = {"through the server": (True, False), "the server killed and restarted": (True, True)}
    ways |= {"straight to SQLite": (False, False)} if peers else {}
    medians = {}
    for name, way in ways.items():
        each = sorted((race(*way) for _ in range(runs)), key=lambda one: one.rate)
        require_equal(f"Counting the commits lost with {name}", sum(one.lost for one in each), 0)
        medians[name] = each[runs // 2]
    print_table(
        ["clients go", "commits a second", "wasted attempts", "lost"],
        [[name, round(one.rate), one.wasted or 0, one.lost] for name, one in medians.items()],
    )
    files = durable_files_a_second()
    print(f"{tempfile.gettempdir()} takes {files:,.0f} synced files a second, enough for {files / 5:,.0f} commits.")
    for name in list(ways)[:2]:
        print_target(f"{name}: 300 commits a second", f"{medians[name].rate:.0f}", medians[name].rate >= 300)
    print()


def run_lookup(runs: int, peers: bool) -> None:
    print(f"Finding one of {PARTITIONS:,} partitions through the server\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch, catalog_server(f"{scratch}/warehouse") as server:
        lake = Lochan(f"{scratch}/warehouse").using("--catalog", server.url)
        managed = "TBLPROPERTIES ('metastore.partitioned-table' = 'true')"
        lake.sql("".join(f"CREATE TABLE {t} (v INT, d INT) USING parquet PARTITIONED BY (d) {managed};" for t in "tu"))
        lake.sql("ALTER TABLE u ADD PARTITION (d = 54321)")
        for first in range(0, PARTITIONS, 1000):
            specs = [{"d": str(d)} for d in range(first, first + 1000)]
            require_equal(
                "Registering", server.send("databases/default/tables/t/partitions", {"partitionSpecs": specs})[0], 200
            )
        seconds = {}
        for name, statement, count in [
            (f"one of {PARTITIONS:,}", "SHOW PARTITIONS t PARTITION (d = 54321)", 1),
            ("the only one", "SHOW PARTITIONS u PARTITION (d = 54321)", 1),
            (f"all {PARTITIONS:,}", "SHOW PARTITIONS t", PARTITIONS),
        ]:
            each = [lake.measure(statement) for _ in range(runs)]
            require_equal(statement, len(each[0].stdout.splitlines()), count)
            seconds[name] = statistics.median(one.seconds for one in each)
    print_table(["finding", "ms, with start-up"], [[name, round(taken * 1000)] for name, taken in seconds.items()])
    among, alone, _ = seconds.values()
    print_target(
        "one of many takes at most twice as long as the only one", f"{among / alone:.1f} times", among <= 2 * alone
    )
    print()
