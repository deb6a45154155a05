"""Many writers, failing stores and lost locks, on Paimon tables."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.helpers import T, on_database_servers, on_every_database, on_every_store, on_lab

LOCKED = ["-o", "lock.enabled=true"]
SHORT_LEASE = ["-o", "lock-lease=2s"]


def race(lake, writers, commits):
    def write(writer):
        return lake.sql("".join(f"INSERT INTO t VALUES ({writer * commits + n});" for n in range(commits)))

    with ThreadPoolExecutor(writers) as pool:
        said = "".join(pool.map(write, range(writers)))
    assert lake.column("SELECT id FROM t ORDER BY id") == list(range(writers * commits))
    assert "warning" not in said.replace("warning: Waiting for", "")
    return said


@on_every_database
@pytest.mark.exhaustive
def test_e5_sixteen_writers_lose_nothing_and_waste_no_attempt(sql_lake):
    lake = sql_lake.using(*LOCKED)
    lake.sql("CREATE TABLE t (id INT)")
    assert "at attempt" not in race(lake, 16, 50)


@on_every_store
def test_writers_without_a_lock_lose_nothing_while_they_compact_and_expire(lake):
    lake.sql(
        "CREATE TABLE t (id INT PRIMARY KEY) TBLPROPERTIES ('bucket' = '2', 'commit.max-retries' = '1000',"
        " 'commit.max-retry-wait' = '50 ms', 'snapshot.num-retained.min' = '25', 'snapshot.num-retained.max' = '25')"
    )
    race(lake, 4, 15)
    assert lake.column('SELECT count(*) FROM "t$files"')[0] < 20


@on_lab
@pytest.mark.parametrize("attempts", [1, 8], ids=["by the commit", "by the storage"])
@pytest.mark.parametrize("fault", ["drop", "error_after", "error"])
def test_e6_a_snapshot_whose_reply_is_lost_is_committed_once(lake, lab, fault, attempts):
    lake.sql("CREATE TABLE t (id INT)")
    lab.fault(fault, op="PutObject", key="snapshot-1$", nth=1)
    lake.using("-o", f"storage.max-attempts={attempts}").sql("INSERT INTO t VALUES (1)")
    assert lake.column('SELECT snapshot_id FROM "t$snapshots"') == [1]
    assert lake.column("FROM t") == [1]


@on_lab
def test_e6_nothing_is_deleted_while_a_snapshot_may_yet_land(lake, lab):
    lake.sql("CREATE TABLE t (id INT)")
    lab.fault("hang", op="PutObject", key="snapshot-1$")
    hasty = lake.using("-ostorage.max-attempts=1", "-ostorage.request-timeout=1s", "-ocommit.max-retries=0")
    assert "unknown whether" in hasty.fails("INSERT INTO t VALUES (1)", code=3)
    lab.heal()
    lab.call("wait?in_flight=0")
    assert lake.column("FROM t") == [1]


@on_lab
@pytest.mark.parametrize("fault", ["error", "drop"])
@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (3)", "INSERT OVERWRITE t VALUES (3)"])
@pytest.mark.exhaustive
def test_whichever_request_fails_the_exit_code_says_what_the_table_holds(lake, lab, fault, statement):
    new = [1, 3] if "INTO" in statement else [3]
    hasty = lake.using("-ostorage.max-attempts=1")
    lake.sql("CREATE TABLE t (id INT) TBLPROPERTIES ('write-only' = 'true')")
    codes = set()
    for nth in range(1, 100):
        lake.sql("INSERT OVERWRITE t VALUES (1)")
        lab.fault(fault, nth=nth)
        with hasty.start("sql", "-c", statement) as writer:
            said = writer.communicate()[1]
        [rule] = lab.call("faults")
        lab.heal()
        assert (writer.returncode, lake.column("FROM t ORDER BY id")) in [(0, new), (1, [1])], (nth, said)
        codes.add(writer.returncode)
        if rule["seen"] < nth:
            break
    assert codes == {0, 1} and nth > 15


def stalled_writer(lake, lab):
    """It holds the lock, has checked it, and is about to publish."""
    lake.sql("CREATE TABLE t (id INT)")
    lab.fault("hang", op="PutObject", key="snapshot-1$", nth=1)
    writer = lake.using(*SHORT_LEASE).start("sql", "-c", "INSERT INTO t VALUES (1)")
    lab.wait_until_held()
    return writer


@on_lab
@on_every_database
@pytest.mark.each_catalog
def test_e7_the_next_writer_is_told_who_held_the_lock_and_gets_it(sql_lake, lab):
    with stalled_writer(sql_lake, lab) as writer:
        writer.kill()
    lab.call("release", {"drop": True})
    assert f"process {writer.pid}" in sql_lake.sql("INSERT INTO t VALUES (2)")
    assert sql_lake.column("FROM t") == [2]


@on_lab
@on_every_database
def test_e8_a_writer_that_pauses_past_its_lease_destroys_no_commit(sql_lake, lab):
    with stalled_writer(sql_lake, lab) as writer:
        writer.send_signal(signal.SIGSTOP)
        try:
            sql_lake.sql("INSERT INTO t VALUES (2)")
        finally:
            lab.heal()
            writer.send_signal(signal.SIGCONT)
        assert "as snapshot 2, at attempt 2" in writer.communicate()[1]
    assert sql_lake.column("FROM t VERSION AS OF 1") == [2]
    assert sql_lake.column("FROM t ORDER BY id") == [1, 2]


@on_lab
@on_database_servers
def test_e9_a_connection_that_is_dropped_between_commits_is_reopened(sql_lake, lab, catalog):
    sql_lake.sql("CREATE TABLE t (id INT)")
    lab.fault("hang", op="PutObject", key="bucket-0/", nth=2)
    with sql_lake.start("sql", "-c", "".join(f"INSERT INTO t VALUES ({n});" for n in range(3))) as writer:
        lab.wait_until_held()
        catalog.drop_connections()
        lab.heal()
        assert "at attempt" not in writer.communicate()[1]
    assert sql_lake.column("FROM t ORDER BY id") == [0, 1, 2]


@on_lab
def test_a_store_that_ignores_create_only_needs_a_catalog_that_grants_names(lake, sql_lake, lab):
    lab.fault("error", op="PutObject", key="create-only$", status=501, code="NotImplemented")
    assert "Use a SQL catalog" in lake.fails("CREATE TABLE u (id INT); INSERT INTO u VALUES (1)")
    assert sql_lake.column("CREATE TABLE t (id INT); INSERT INTO t VALUES (1); FROM t") == [1]


def test_schema_changes_at_the_same_time_all_land(lake):
    lake.sql("CREATE TABLE t (id INT)")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: lake.sql(f"ALTER TABLE t ADD COLUMN c{n} INT"), range(6)))
    assert sorted(lake.column("DESCRIBE t")) == [*(f"c{n}" for n in range(6)), "id"]


@on_lab
def test_the_requests_of_a_commit_do_not_grow_with_the_history(lake, lab, store):
    lake.sql("CREATE TABLE t (id INT) TBLPROPERTIES ('write-only' = 'true')")
    counts = []
    for commits in (3, 70):
        lake.sql("INSERT INTO t VALUES (1);" * commits)
        lab.reset()
        lake.sql("INSERT INTO t VALUES (1)")
        lab.call("wait?in_flight=0")
        # The store is probed once or twice, by whether the probe in the background has answered in time.
        counts.append(sum(not request["key"].endswith("/create-only") for request in lab.log()))
    assert counts[0] == counts[1] <= 28
    assert len(store.files(f"{T}/snapshot")) == 75 + 2
