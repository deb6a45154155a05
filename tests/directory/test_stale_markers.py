"""A marker never outlives the data that it vouches for, and a failed write leaves it as it was."""

import time

import pytest

from tests.support.crashes import COMPLETE, held_at, kill
from tests.support.helpers import T, both_kinds, markers, on_disk_and_lab, on_lab

MARKED = "TBLPROPERTIES ('partition.end-input-to-done' = 'true')"
EMPTYING = [
    "TRUNCATE TABLE t",
    "SET 'dynamic-partition-overwrite' = 'false'; INSERT OVERWRITE t VALUES (2, 'y')",
    "ALTER TABLE t DROP PARTITION (d = 'x')",
]


def fill(lake, using, properties=""):
    lake.sql(f"""CREATE TABLE t (v INT, d STRING) USING {using} PARTITIONED BY (d) {properties};
                 INSERT INTO t VALUES (1, 'x'); CALL sys.mark_partition_done(table => 't', partitions => 'd=x')""")


@both_kinds
def test_an_overwrite_renews_the_marker_without_the_option(lake, store, using):
    fill(lake, using)
    since = str(time.time() + 0.01)
    lake.run("wait", "t", "d=x", "--timeout", "0", "--newer-than", since, code=124)
    lake.sql("INSERT OVERWRITE t VALUES (2, 'x'), (2, 'y')")
    lake.run("wait", "t", "d=x", "--timeout", "0", "--newer-than", since)
    assert markers(store) == ["d=x"]


@on_disk_and_lab
@both_kinds
@pytest.mark.parametrize("statement", EMPTYING)
def test_an_emptied_partition_loses_its_marker(lake, store, using, statement):
    fill(lake, using)
    lake.sql(statement)
    assert markers(store) == []


@on_lab
@pytest.mark.parametrize("statement", EMPTYING)
@pytest.mark.parametrize("refused", ["/manifest/", "/snapshot-"])
def test_a_failed_paimon_write_leaves_the_marker(lake, lab, statement, refused):
    fill(lake, "paimon", MARKED)
    lab.fault("error", op="PutObject", key=refused, status=403, code="AccessDenied")
    lake.fails(statement)
    lab.heal()
    assert lake.rows("FROM t") == [(1, "x")]
    lake.run("wait", "t", "d=x", "--timeout", "0")


@on_lab
@pytest.mark.parametrize(
    ("using", "step", "left"),
    [
        ("parquet", {"op": COMPLETE}, 2),
        ("parquet", {"op": "PutObject", "key": "_SUCCESS"}, 2),
        ("paimon", {"op": "PutObject", "key": "/snapshot-"}, 1),
        ("paimon", {"op": "PutObject", "key": "_SUCCESS"}, 2),
    ],
)
def test_wait_fails_when_the_writer_is_gone(lake, lab, using, step, left):
    fill(lake, using)
    kill(lab, held_at(lake, lab, "INSERT OVERWRITE t VALUES (2, 'x')", **step))
    assert "lochan recover" in lake.run("wait", "t", "d=x", code=1).stderr
    lake.run("recover", "t")
    lake.run("wait", "t", "d=x", "--timeout", "0")
    assert lake.rows("FROM t") == [(left, "x")]


@on_lab
def test_recovery_puts_back_no_marker_that_a_later_commit_has_outdated(lake, lab, store):
    fill(lake, "paimon")
    kill(lab, held_at(lake, lab, "INSERT OVERWRITE t VALUES (2, 'x')", op="PutObject", key="/snapshot-"))
    lake.sql("TRUNCATE TABLE t; INSERT INTO t VALUES (3, 'x')")
    lake.run("recover", "t")
    assert markers(store) == []


def test_a_write_to_a_branch_marks_nothing(lake, store):
    lake.sql(f"CREATE TABLE t (v INT, d STRING) PARTITIONED BY (d) {MARKED}")
    store.put(f"{T}/branch/branch-b/schema/schema-0", store.get(f"{T}/schema/schema-0"))
    assert lake.column("""INSERT INTO "t$branch_b" VALUES (1, 'x'); SELECT v FROM "t$branch_b" """) == [1]
    assert markers(store) == []
