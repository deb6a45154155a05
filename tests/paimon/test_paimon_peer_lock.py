"""Java Paimon and lochan share one JDBC catalog, and its lock."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.support.helpers import on_lab
from tests.support.paimon_helpers import Ours
from tools.line_peer import PeerError

LOCKING = {"lock.enabled": "true", "lock-check-max-sleep": "100ms"}
# Java reads the head before it takes the lock, so it can lose many races in a row.
PATIENT = {"write-only": "true", "commit.max-retries": "300", "commit.max-retry-wait": "20ms"}


@dataclass
class Address:
    """One empty catalog, as each side names it."""

    lochan: str
    java: dict[str, str]


@pytest.fixture(params=["sqlite"])
def address(tmp_path):
    file = tmp_path / "catalog.db"
    return Address(f"sqlite:{file}", {"uri": f"jdbc:sqlite:{file}?busy_timeout=30000"})


@pytest.fixture
def ours(lake, address):
    options = (word for name, value in LOCKING.items() for word in ("-o", f"{name}={value}"))
    return Ours(lake.using("--catalog", address.lochan, *options), "id INT")


def in_java(java, warehouse, address, more=None):
    return java.table(str(warehouse), catalog={"metastore": "jdbc"} | address.java | LOCKING | (more or {}))


def ids(table):
    return sorted(row["id"] for row in table.read()[1])


@pytest.mark.parametrize("creator", ["java", "lochan"])
@pytest.mark.one_case
def test_concurrent_commits_all_land(ours, java, store, address, creator):
    table = in_java(java, store.url, address)
    (table if creator == "java" else ours).create("id INT", options=PATIENT)
    table.write([{"id": 0}])
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(ours.write, *([{"id": -i}] for i in range(first, 61, 2))) for first in (1, 2)]
        commits = 1
        while commits < 10 or not all(writer.done() for writer in writers):
            table.write([{"id": commits}])
            commits += 1
    for writer in writers:
        assert "at attempt" not in writer.result()
    assert ids(table) == list(range(-60, commits))
    ours.assert_reads_as(table)
    assert ours.lake.column('SELECT count(*) FROM "t$snapshots"') == [60 + commits]


def test_lochan_waits_for_the_lock_that_java_holds(ours, java, store, address):
    table = in_java(java, store.url, address)
    table.create("id INT", options={"commit.max-retries": "0"})
    table.write([{"id": 0}])
    hasty = ours.lake.using("-o", "lock-acquire-timeout=200ms")
    with ThreadPoolExecutor() as pool, table.locked():
        waiting = pool.submit(ours.write, [{"id": 1}])
        for statement in ["INSERT INTO t VALUES (2)", "ALTER TABLE t ADD COLUMN v INT"]:
            assert "lock" in hasty.fails(statement).replace(store.url, "")
        assert not waiting.done()
        assert table.read()[1] == [{"id": 0}]
    waiting.result()
    assert ids(table) == [0, 1]


@on_lab
def test_java_waits_for_the_lock_that_lochan_holds(ours, java, lab, address, tmp_path):
    # The store holds lochan inside its commit. Java needs only the table's name, not its files.
    ours.create("id INT")
    hasty = in_java(java, tmp_path / "unused", address, {"lock-acquire-timeout": "300ms"})
    patient = in_java(java, tmp_path / "unused", address)

    def take_lock(table):
        with table.locked():
            return time.monotonic()

    take_lock(hasty)
    lab.fault("hang", op="PutObject", key="snapshot/snapshot-1$")
    with ThreadPoolExecutor() as pool:
        try:
            commit = pool.submit(ours.write, [{"id": 1}])
            lab.wait_until_held()
            with pytest.raises(PeerError, match="Acquire lock failed"):
                take_lock(hasty)
            taken = pool.submit(take_lock, patient)
        finally:
            healed = time.monotonic()
            lab.heal()
    commit.result()
    assert taken.result() > healed
    assert ours.read() == [{"id": 1}]
