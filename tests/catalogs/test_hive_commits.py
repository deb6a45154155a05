"""The Hive metastore's lock, lost replies, and registering another catalog's partitions there."""

import contextlib
import signal
import socket
import struct
import threading
import time

import pytest

from tests.support.helpers import T, create, markers, on_lab
from tests.support.hive_helpers import ACCURATE, add_partition, create_table, entry, location, partitions

INSERT = "INSERT INTO t VALUES (1)"
ONE_ATTEMPT = "TBLPROPERTIES ('commit.max-retries' = '0')"
both_kinds = pytest.mark.parametrize("kind", [ONE_ATTEMPT, "USING parquet"], ids=["paimon", "directory"])


@pytest.fixture
def locking(hive_lake):
    return hive_lake.using("-o", "lock.enabled=true")


def locks(hive):
    return hive.call("show_locks", {})["locks"]


def take_lock(hive, table="t"):
    component = {"type": "EXCLUSIVE", "level": "TABLE", "dbname": "default", "tablename": table}
    return hive.call("lock", {"component": [component], "user": "etl", "hostname": "far"})["lockid"]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def finish(job):
    message = job.communicate()[1]
    return job.returncode, message


def failure(lake, script):
    code, message = finish(lake.start("sql", "-c", script))
    assert code != 0
    return message


@on_lab
def test_on_an_object_store_a_commit_locks_and_asks_the_metastore_before_publishing(hive_lake, hive):
    hive_lake.sql("CREATE TABLE t (v INT)")
    for script in (INSERT, "ALTER TABLE t ADD COLUMN w INT"):
        hive.log()
        hive_lake.sql(script)
        assert [call for call in hive.log() if "lock" in call or call == "heartbeat"] == [
            "lock",
            "heartbeat",
            "check_lock",
            "unlock",
        ]
    hive_lake.using("-o", "lock.enabled=false").sql("INSERT INTO t VALUES (1, 2)")
    assert "lock" not in hive.log()


@both_kinds
def test_a_waiter_names_the_holder_and_leaves_nothing_in_the_queue(locking, hive, kind):
    locking.sql(f"CREATE TABLE t (v INT) {kind}")
    theirs = take_lock(hive)
    message = failure(locking.using("-o", "lock-acquire-timeout=200ms"), 'INSERT INTO "DEFAULT"."T" VALUES (1)')
    assert "held by the user 'etl' on 'far'" in message
    assert [lock["lockid"] for lock in locks(hive)] == [theirs]

    job = locking.start("sql", "-c", INSERT)
    until(lambda: len(locks(hive)) == 2)
    job.send_signal(signal.SIGINT)
    assert finish(job)[0] != 0 and len(locks(hive)) == 1

    job = locking.start("sql", "-c", INSERT)
    until(lambda: len(locks(hive)) == 2)
    hive.call("unlock", {"lockid": theirs})
    assert finish(job)[0] == 0 and locking.column("FROM t") == [1] and locks(hive) == []


def test_a_half_acquired_lock_is_cleaned_up(locking, hive):
    locking.sql(f"CREATE TABLE t (v INT) {ONE_ATTEMPT}")
    hive.fault("lock", "lose-reply")
    assert "Cannot lock default.t" in failure(locking, INSERT)
    assert hive.log().count("lock") == 1 and locks(hive) == []

    take_lock(hive)
    hive.fault("check_lock", "fail")
    assert "injected failure" in failure(locking, INSERT) and len(locks(hive)) == 1

    hive.fault("check_lock", "fail")
    hive.fault("unlock", "fail")
    message = failure(locking, INSERT)
    assert message.index("check the lock") < message.index("release the lock")
    assert locking.column("FROM t") == []


def test_a_failed_acquisition_is_tried_again(locking, hive):
    hive.fault("lock", "lose-reply")
    locking.sql(f"CREATE TABLE t (v INT); {INSERT}")
    assert hive.log().count("lock") == 2 and locks(hive) == [] and locking.column("FROM t") == [1]


@both_kinds
def test_a_failed_release_leaves_the_commit_standing(locking, hive, kind):
    locking.sql(f"CREATE TABLE t (v INT) {kind}")
    hive.fault("unlock", "fail")
    assert "could not be released" in locking.sql(INSERT)
    assert locking.column("FROM t") == [1]


@both_kinds
def test_a_writer_whose_lock_expired_publishes_nothing_and_spares_its_successor(locking, hive, kind):
    locking.sql(f"CREATE TABLE t (v INT) {kind}")
    hive.fault("heartbeat", "hold")
    job = locking.start("sql", "-c", INSERT)
    hive.wait_until_held()
    until(lambda: hive.expire_locks() or not locks(hive))
    successor = take_lock(hive)
    hive.heal()
    code, message = finish(job)
    assert code != 0 and "The lock of default.t was lost" in message
    assert [lock["lockid"] for lock in locks(hive)] == [successor] and locking.column("FROM t") == []


def test_heartbeats_go_on_while_the_writer_is_stuck_and_after_one_fails(locking, hive):
    locking.sql("CREATE TABLE t (v INT)")
    hive.fault("check_lock", "hold")
    hive.fault("heartbeat", "fail", skip=1)
    job = locking.using("-o", "hive.txn.timeout=1s").start("sql", "-c", INSERT)
    hive.wait_until_held()
    seen = set()
    until(lambda: seen.update(lock["lastheartbeat"] for lock in locks(hive)) or len(seen) >= 4 or job.poll())
    hive.heal()
    assert len(seen) >= 4 and finish(job)[0] == 0 and locking.column("FROM t") == [1]


def test_the_metastore_is_asked_once_for_a_lock_timeout_that_is_not_given(locking, hive):
    locking.sql(f"CREATE TABLE t (v INT) {ONE_ATTEMPT}")
    for options, questions in [([], 1), (["-o", "hive.txn.timeout=5min"], 0)]:
        hive.log()
        locking.using(*options).sql(f"{INSERT}; {INSERT}")
        assert hive.log().count("get_config_value") == questions
    hive.fault("get_config_value", "fail")
    assert "hive.txn.timeout" in failure(locking, INSERT)
    assert locking.column("FROM t") == [1] * 4 and locks(hive) == []


def test_the_next_writer_breaks_the_lock_of_a_dead_one(locking, hive):
    locking.sql(f"CREATE TABLE t (v INT) {ONE_ATTEMPT}")
    hive.fault("heartbeat", "hold")
    job = locking.start("sql", "-c", INSERT)
    hive.wait_until_held()
    job.kill()
    job.communicate()
    assert f"Took over the lock of default.t from process {job.pid}" in locking.sql(INSERT)
    assert locking.column("FROM t") == [1]


def test_recover_breaks_the_lock_of_a_dead_writer(locking, hive):
    locking.sql(f"CREATE TABLE t (v INT) {ONE_ATTEMPT}")
    hive.fault("heartbeat", "hold")
    job = locking.start("sql", "-c", INSERT)
    hive.wait_until_held()
    job.kill()
    job.communicate()
    assert "unlock" not in locking.run("recover", "t", "--older-than", "1h", "--dry-run").stdout
    assert "unlock" in locking.run("recover", "t", "--older-than", "0s", "--dry-run").stdout and locks(hive)
    assert f"process {job.pid}" in locking.run("recover", "t", "--older-than", "0s").stdout
    assert locking.column(f"{INSERT}; FROM t") == [1]


def test_writers_take_turns(locking):
    locking.sql(f"CREATE TABLE t (v INT) {ONE_ATTEMPT}")
    jobs = [locking.start("sql", "-c", f"{INSERT}; {INSERT}") for _ in range(4)]
    assert [finish(job)[0] for job in jobs] == [0] * 4
    assert locking.column("FROM t") == [1] * 8


def test_lost_replies(hive_lake, hive):
    for method in ("get_table_req", "create_table_with_environment_context", "add_partitions_req"):
        hive.fault(method, "lose-reply")
    hive.fault("alter_partitions_with_environment_context", "lose-reply")
    hive.fault("alter_table_with_environment_context", "lose-reply", count=3)
    hive_lake.sql(
        create() + "INSERT INTO t VALUES (1, 'a', 1);" * 2 + "ALTER TABLE t ADD COLUMN w INT; ALTER TABLE t RENAME TO u"
    )
    assert partitions(hive, "u")["a/1"]["parameters"]["numRows"] == "2"
    assert entry(hive, "u")["tableType"] == "MANAGED_TABLE"
    hive.fault("drop_table", "lose-reply")
    assert "may have been done" in hive_lake.fails("DROP TABLE u")


def test_of_two_changes_at_once_neither_is_lost_silently(hive_lake, hive):
    hive_lake.sql(create())
    hive.fault("alter_table_with_environment_context", "hold")
    job = hive_lake.start("sql", "-c", "ALTER TABLE t SET TBLPROPERTIES ('target-file-size' = '1 mb')")
    hive.wait_until_held()
    hive_lake.sql("ALTER TABLE t SET TBLPROPERTIES ('data-file.prefix' = 'p')")
    hive.heal()
    assert "Another job changed" in finish(job)[1]
    assert entry(hive)["parameters"]["data-file.prefix"] == "p"


def test_a_failed_listing_is_not_an_empty_one(hive_lake, hive):
    hive_lake.sql(create() + "INSERT INTO t VALUES (1, 'a', 1)")
    hive.fault("get_partition_names", "fail")
    assert "injected failure" in hive_lake.fails("FROM t")
    hive.fault("get_all_tables", "hang-up", count=2)
    assert "it hung up" in hive_lake.using("-o", "hive.metastore.failure.retries=1").fails("SHOW TABLES")
    hive.fault("get_all_databases", "hold")
    impatient = hive_lake.using(
        "-o", "hive.metastore.failure.retries=0", "-o", "hive.metastore.client.socket.timeout=1s"
    )
    assert "did not answer" in impatient.fails("SHOW DATABASES")


def test_addresses(lake, hive):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        down = f"thrift://127.0.0.1:{unused.getsockname()[1]}"
        assert "Connection refused" in lake.using("--catalog", down).fails("SHOW DATABASES")
        assert lake.using("--catalog", f"{down},{hive}").column("SHOW DATABASES") == ["default"]
    message = lake.using("--catalog", "thrift://me:secret@127.0.0.1:1").fails("SHOW DATABASES", 2)
    assert "malformed" in message and "secret" not in message


def reply(body):
    return struct.pack(">II", 0x80010002, 17) + b"get_all_databases" + struct.pack(">I", 1) + body


@pytest.mark.parametrize(
    "answer, cause",
    [
        (b"\x04\x00\x00\x00\x14Invalid status -128", "Kerberos"),
        (reply(b"\x0b\x00\x00\x7f\xff\xff\xff"), "larger than"),
        (reply(b"\x0c\x00\x00" * 100), "nests more than"),
        (reply(b"\x0f\x00\x00\x00\x00\x00\x00\x01"), "unknown type"),
        (reply(b"\x0f\x00\x00\x0a\x7f\xff\xff\xff"), "larger than"),
        (reply(b"\x00"), "gave no reason"),
    ],
    ids=["sasl", "size", "depth", "type", "count", "empty"],
)
def test_bad_replies_are_refused(lake, answer, cause):
    def serve():
        with server.accept()[0] as client, contextlib.suppress(OSError):
            client.sendall(answer)
            while client.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        assert cause in lake.using("--catalog", f"thrift://127.0.0.1:{server.getsockname()[1]}").fails("SHOW DATABASES")


@pytest.mark.parametrize("managed", ["false", "true"])
def test_a_commit_registers_its_partitions_at_the_sync_url(lake, hive, store, managed):
    lake.sql(create(managed=managed, format_table__commit_hive_sync_url=hive))
    assert "has no table default.t with the partition keys (d, h)" in lake.fails("INSERT INTO t VALUES (1, 'a', 1)")
    create_table(hive, store, keys="d string, h int", sd={"location": location(store, T)})
    add_partition(hive, ["a", "1"], **ACCURATE)
    lake.sql(
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 1), (3, 'b', 1), (4, NULL, 1); ALTER TABLE t DROP PARTITION (d = 'b')"
    )
    found = partitions(hive)
    assert sorted(found) == ["__HIVE_DEFAULT_PARTITION__/1", "a/1"]
    assert found["a/1"]["parameters"]["numRows"] == ("2" if managed == "true" else "-1")
    assert lake.using("--catalog", hive).column("FROM t ORDER BY v") == [1, 2, 4]


def test_a_failed_sync_holds_back_the_marker_until_recovery(lake, hive, store):
    create_table(hive, store, keys="d string, h int", sd={"location": location(store, T)})
    lake.sql(create(format_table__commit_hive_sync_url=hive))
    hive.fault("add_partitions_req", "fail", count=100)
    assert "injected failure" in failure(lake, "INSERT INTO t VALUES (1, 'a', 1)")
    assert markers(store) == []
    hive.heal()
    lake.run("recover", "t", "--older-than", "0s")
    assert markers(store) == ["d=a/h=1"] and list(partitions(hive)) == ["a/1"]
