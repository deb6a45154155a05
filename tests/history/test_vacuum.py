"""Expiry and erasure."""

import signal
import time

import pytest

from tests.change.helpers import ROWS, SHAPES, START, every_shape, fill, versions
from tests.history.helpers import ERASE, KEPT, as_of, files_that_hold
from tests.support.crashes import crash_midway, finish, held_at
from tests.support.helpers import MANAGED, T, on_lab

SECRET = "zz-to-be-forgotten"


@pytest.mark.parametrize("store", ["disk", "lab", "versioned"], indirect=True)
@pytest.mark.parametrize(
    "table",
    [
        "(id INT, name STRING) USING parquet",
        "(id INT, name STRING) USING paimon",
        "(id INT, name STRING, PRIMARY KEY (id)) USING paimon",
        "(id INT, name STRING, PRIMARY KEY (name)) USING paimon",
        "(id INT, name STRING) USING iceberg TBLPROPERTIES ('write.metadata.metrics.default' = 'full')",
        "(id INT, name STRING) USING iceberg TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')",
    ],
    ids=["directory", "append", "keyed", "in-the-key", "iceberg", "positions"],
)
def test_erasure_leaves_no_deleted_row_anywhere(lake, store, table):
    lake.sql(f"CREATE TABLE t {table}; INSERT INTO t VALUES (1, '{SECRET}'), (2, 'stays')")
    lake.sql(f"INSERT INTO t VALUES (3, 'too'); DELETE FROM t WHERE name = '{SECRET}'")
    assert files_that_hold(store, SECRET)
    lake.using("--dry-run").sql(ERASE)
    first = f"FROM t VERSION AS OF {versions(lake)[0]}"
    assert len(lake.rows(first)) == 2
    lake.sql(ERASE)
    assert files_that_hold(store, SECRET) == []
    assert lake.rows("FROM t ORDER BY id") == [(2, "stays"), (3, "too")]
    lake.fails(first)


@pytest.mark.parametrize(
    "using",
    [
        *("parquet", f"parquet {MANAGED}", "paimon", "iceberg"),
        "parquet TBLPROPERTIES ('format-table.partition-path-only-value' = 'true', 'history.retention' = '0')",
        "paimon TBLPROPERTIES ('primary-key' = 'id,name,h', 'bucket' = '-1', 'partition.end-input-to-done' = 'true')",
        "parquet COMMENT 'to migrate'",
    ],
)
def test_erasure_takes_the_name_of_a_partition_that_is_gone(lake, store, using):
    lake.sql(f"CREATE TABLE t (id INT, name STRING, h INT) USING {using} PARTITIONED BY (name, h)")
    lake.sql(f"INSERT INTO t VALUES (1, '{SECRET}', 1), (2, 'stays', 1)")
    # An emptied partition stays registered until it is dropped.
    lake.sql(f"ALTER TABLE t DROP PARTITION (name = '{SECRET}')" if MANAGED in using else "DELETE FROM t WHERE id = 1")
    if "migrate" in using:
        lake.sql("CALL sys.migrate(table => 't', format => 'iceberg')")
    assert "Removed -" not in lake.sql(ERASE)
    assert files_that_hold(store, SECRET) == [] == list(store.root.rglob(f"*{SECRET}*"))
    assert lake.rows("INSERT INTO t VALUES (3, 'stays', 1); SELECT id FROM t ORDER BY id") == [(2,), (3,)]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id)"])
@pytest.mark.parametrize("dropped", ["name", "more.element.name"])
def test_erasure_takes_a_dropped_column_of_a_paimon_table(lake, store, key, dropped):
    name, inner = (SECRET, "x") if dropped == "name" else ("x", SECRET)
    lake.sql(f"CREATE TABLE t (id INT, name STRING, more ARRAY<ROW<n INT, name STRING>>{key}) USING paimon")
    lake.sql(f"INSERT INTO t SELECT 1, '{name}', [{{n: 7, name: '{inner}'}}]; OPTIMIZE t")
    lake.sql(f"ALTER TABLE t DROP COLUMN {dropped}; {ERASE}")
    assert files_that_hold(store, SECRET) == [] and lake.rows("SELECT id, more[1].n FROM t") == [(1, 7)]


@pytest.mark.parametrize("store", ["versioned"], indirect=True)
def test_erasure_leaves_the_delete_markers(lake, store):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id = 1")
    before = {one["VersionId"] for one in store.versions()["DeleteMarkers"]}
    lake.sql(ERASE)
    assert before <= {one["VersionId"] for one in store.versions()["DeleteMarkers"]}
    assert lake.rows(ROWS) == START[1:]


@pytest.mark.parametrize("store", ["versioned"], indirect=True)
def test_erasure_finds_the_versions_at_a_location_that_was_dropped_long_ago(sqlite_lake, store):
    lake = sqlite_lake
    lake.sql(f"CREATE TABLE t (name STRING, d STRING) USING parquet PARTITIONED BY (d) {MANAGED}")
    lake.sql(f"ALTER TABLE t ADD PARTITION (d = 'x') LOCATION '{store.url}/x'; INSERT INTO t VALUES ('{SECRET}', 'x')")
    lake.sql("DELETE FROM t WHERE name LIKE 'zz%'; ALTER TABLE t DROP PARTITION (d = 'x')")
    time.sleep(1.1)
    lake.sql("VACUUM t RETAIN 0.000001 HOURS")
    assert any("/x/" in path for path in files_that_hold(store, SECRET))
    lake.sql(ERASE)
    assert files_that_hold(store, SECRET) == []


def test_erasure_finds_the_files_that_no_snapshot_names(lake, store):
    lake.sql(
        f"CREATE TABLE t (name STRING); INSERT INTO t VALUES ('{SECRET}'); CALL sys.create_tag('default.t', 'old')"
    )
    lake.sql("TRUNCATE TABLE t; CALL sys.expire_snapshots('default.t', retain_max => 1, retain_min => 1)")
    store.delete(f"{T}/tag/tag-old")
    lake.sql(ERASE)
    assert files_that_hold(store, SECRET) == []
    store.put(f"{T}/bucket-0/data-of-flink-0.parquet", b"")
    assert "data-of-flink" in lake.fails(ERASE)


@on_lab
def test_erasure_names_a_job_that_started_before_its_fence(lake, lab):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id = 1")
    vacuum = held_at(lake, lab, ERASE, op="PutObject", key="/oldest-")
    lab.fault("hang_after", op="UploadPartCopy")
    restore = lake.start("sql", "-c", "RESTORE TABLE t TO VERSION AS OF 1")
    lab.wait_until_held(2)
    restore.send_signal(signal.SIGSTOP)
    lab.heal()
    code, _, said = finish(vacuum)
    restore.send_signal(signal.SIGCONT)
    assert code == 1 and "may be alive" in said
    assert finish(restore)[0] == 1 and lake.rows(ROWS) == START[1:]


def test_erasure_names_a_tag_that_holds_the_rows(lake):
    fill(lake, "append")
    lake.sql("CALL sys.create_tag('default.t', 'audit'); DELETE FROM t WHERE id = 1")
    assert "audit" in lake.fails(ERASE)
    assert lake.rows(as_of("'audit'")) == START
    lake.sql(f"CALL sys.delete_tag('default.t', 'audit'); {ERASE}")


@on_lab
@pytest.mark.parametrize("shape", ["directory", "append"])
def test_erasure_names_an_older_job_and_spares_its_files(lake, lab, shape):
    fill(lake, shape)
    job = held_at(lake, lab, "INSERT INTO t VALUES (5, 50, 'c')", action="hang_after", key=r"d=c/.*parquet")
    lab.call("faults", method="DELETE")
    assert "may be alive" in lake.fails(ERASE)
    lab.heal()
    assert finish(job)[0] == 0 and lake.rows(ROWS) == [*START, (5, 50, "c")]


@on_lab
def test_erasure_names_a_missing_permission(lake, lab):
    fill(lake)
    lab.fault("error", op="ListObjectVersions", status=403, code="AccessDenied")
    assert "permission" in lake.fails(ERASE)


@on_lab
@pytest.mark.parametrize(
    "statement", ["RESTORE TABLE t TO VERSION AS OF 1", "INSERT INTO t FROM t VERSION AS OF 1 WHERE id = 1"]
)
def test_a_statement_that_read_an_old_version_cannot_commit_after_its_expiry(lake, lab, statement):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id = 1")
    job = held_at(lake, lab, statement, op="PutObject", key=r"\.commit$")
    lab.call("faults", method="DELETE")
    time.sleep(1.1)  # A bucket's times are whole seconds.
    lake.sql("VACUUM t RETAIN 0.000001 HOURS")
    lab.heal()
    code, _, said = finish(job)
    assert code == 1 and "version" in said
    assert lake.rows(ROWS) == START[1:]


@every_shape
def test_a_plain_vacuum_keeps_what_is_within_the_retention(lake, shape):
    fill(lake, shape)
    lake.sql("DELETE FROM t WHERE id = 1; VACUUM t; VACUUM t RETAIN 1 HOURS")
    assert lake.rows(as_of(versions(lake)[0])) == START


def test_writes_expire_old_versions_and_vacuum_does_the_rest(lake, store):
    lake.sql(f"{SHAPES['directory']} TBLPROPERTIES ('history.retention' = '1 s')")
    overwrite = "INSERT OVERWRITE t VALUES (1, 1, 'a');"
    lake.sql(overwrite * 12)
    first = set(store.files(KEPT))
    time.sleep(1.1)
    lake.sql(overwrite * 12)
    assert first and not first & set(store.files(KEPT))
    assert "expired" in lake.fails(as_of(1))
    time.sleep(1.1)
    lake.sql("VACUUM t")
    assert store.files(KEPT) == {} and lake.rows(ROWS) == [(1, 1, "a")]


def test_a_sessions_retention_does_not_expire_what_others_kept(lake):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id = 1")
    lake.using("-ohistory.retention=0").sql("INSERT INTO t VALUES (9, 9, 'z');" * 12)
    assert lake.rows(as_of(1)) == START


@on_lab
def test_erasure_spares_what_an_open_commit_needs(lake, lab, store):
    fill(lake)
    job = held_at(lake, lab, "UPDATE t SET v = 0", op="CompleteMultipartUpload", key="d=b/")
    lab.call("faults", method="DELETE")
    lake.using("-ocommit-wait-timeout=0s").fails(ERASE)
    assert len(store.files(KEPT)) == 2
    lab.heal()
    assert finish(job)[0] == 0 and lake.column("SELECT DISTINCT v FROM t") == [0]


@on_lab
def test_vacuum_finishes_a_dead_writers_commit(lake, lab, store):
    fill(lake)
    crash_midway(lake, lab, "UPDATE t SET v = 0")
    lake.sql(ERASE)
    assert lake.column("SELECT v FROM t") == [0] * 4 and store.files(KEPT) == {}
