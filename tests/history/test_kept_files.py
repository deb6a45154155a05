"""Where a directory table keeps the files that it removes, and who sees them."""

import os

import duckdb
import pyarrow.dataset as ds
import pytest

from tests.change.helpers import ROWS, START, fill
from tests.history.helpers import KEPT, as_of
from tests.support.crashes import finish, held_at, kill
from tests.support.helpers import T, data_files, on_lab, parquet

OVERWRITE = "INSERT OVERWRITE t VALUES (7, 70, 'a'), (8, 80, 'b')"
NEW = [(7, 70, "a"), (8, 80, "b")]
on_versioned = pytest.mark.parametrize("store", ["versioned"], indirect=True)


def test_no_other_engine_sees_a_kept_file(lake, store):
    fill(lake)
    lake.sql(OVERWRITE)
    assert len(store.files(KEPT)) == 2
    assert duckdb.sql(f"SELECT id FROM '{store.url}/{T}/**/*.parquet' ORDER BY id").fetchall() == [(7,), (8,)]
    assert sorted(ds.dataset(store.root / T).to_table()["id"].to_pylist()) == [7, 8]


def test_a_link_is_kept_as_its_targets_name(lake, store, tmp_path):
    fill(lake)
    (tmp_path / "outside.parquet").write_bytes(parquet(id=[9], v=[90]))
    link = store.root / T / "d=a/link.parquet"
    link.symlink_to(os.path.relpath(tmp_path / "outside.parquet", link.parent))
    lake.sql(OVERWRITE)
    assert lake.rows(as_of(1)) == [*START, (9, 90, "a")]
    lake.sql("VACUUM t RETAIN 0 HOURS")
    assert (tmp_path / "outside.parquet").exists() and store.files(KEPT) == {}


@on_versioned
def test_a_bucket_with_versions_needs_no_copies(lake, store):
    fill(lake)
    lake.sql(OVERWRITE)
    assert store.files(KEPT) == {} and lake.rows(as_of(1)) == START


@on_versioned
def test_a_bucket_whose_versioning_is_suspended_gets_copies(lake, store):
    store.set_versioning("Suspended")
    fill(lake)
    lake.sql(OVERWRITE)
    assert len(store.files(KEPT)) == 2 and lake.rows(as_of(1)) == START


@on_lab
def test_so_does_one_that_gives_version_ids_but_keeps_no_versions(lake, lab):
    lab.call("config", {"version_ids": True})
    try:
        fill(lake)
        lake.sql(OVERWRITE)
    finally:
        lab.call("config", {"version_ids": False})
    assert lake.rows(as_of(1)) == START


@pytest.mark.parametrize("store", ["minio", "versioned"], indirect=True)
@pytest.mark.exhaustive
def test_a_large_file_is_kept_and_restored_in_parts(lake, store):
    lake.sql("CREATE TABLE t USING parquet AS SELECT (hash(range) >> 1)::BIGINT AS v FROM range(10_000_000)")
    digest = "SELECT count(*), bit_xor(v) FROM t"
    before = lake.rows(digest)
    assert max(store.files(T).values()) > 64 << 20
    assert lake.rows(f"TRUNCATE TABLE t; RESTORE TABLE t TO VERSION AS OF 1; {digest}") == before


@on_lab
def test_a_file_that_cannot_be_copied_stops_the_write(lake, lab, store):
    fill(lake)
    lab.fault("error", op="CopyObject", status=403, code="AccessDenied")
    assert "history.retention" in lake.fails(OVERWRITE)
    assert lake.rows(ROWS) == START and store.files(KEPT) == {} and store.staged() == []


@on_lab
def test_a_copy_that_fails_in_a_reply_of_200_is_made_again(lake, lab):
    fill(lake)
    lab.fault("error_200", op="CopyObject", nth=1, times=2, code="InternalError")
    lake.sql(OVERWRITE)
    assert lake.rows(as_of(1)) == START


@on_lab
def test_copies_run_beside_the_staging(lake, lab):
    fill(lake)
    lab.fault("hang", op="CopyObject")
    job = held_at(lake, lab, OVERWRITE, op="UploadPart", times=0)
    lab.wait_until_held(4)
    lab.heal()
    assert finish(job)[0] == 0


@on_lab
def test_a_file_that_comes_after_the_first_copies_is_kept_too(lake, lab):
    fill(lake)
    job = held_at(lake, lab, OVERWRITE, action="hang_after", op="CopyObject", times=2)
    lab.wait_until_held(2)
    lake.sql("INSERT INTO t VALUES (5, 50, 'a')")
    lab.heal()
    assert finish(job)[0] == 0
    assert lake.rows(ROWS) == NEW and lake.rows(as_of(2)) == [*START, (5, 50, "a")]


@on_lab
def test_the_copies_of_a_dead_job_are_swept(lake, lab, store):
    fill(lake)
    kill(lab, held_at(lake, lab, OVERWRITE, op="PutObject", key=r"\.commit$"))
    assert len(store.files(KEPT)) == 2
    lake.run("recover", "t", "--older-than", "0s")
    assert store.files(KEPT) == {} and lake.rows(ROWS) == START


@on_lab
def test_without_history_nothing_is_copied(lake, lab):
    fill(lake, properties="'history.retention' = '0'")
    lake.sql(OVERWRITE)
    assert lab.log("CopyObject") == []


@on_lab
def test_a_running_query_follows_its_files(lake, lab):
    fill(lake)
    reader = held_at(lake, lab, ROWS, op="GetObject", key=r"d=b/.*parquet")
    lake.sql(OVERWRITE)
    lab.heal()
    assert finish(reader)[:2] == (0, START)


@pytest.mark.parametrize("store", ["disk", "versioned"], indirect=True)
def test_so_it_does_after_its_first_rows(lake):
    lake.sql(
        "CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT range AS v, range % 200 AS d FROM range(4e5::INT)"
    )
    reader = lake.start("sql", "-c", "SELECT v FROM t")
    reader.stdout.readline()  # The rest waits in the pipe.
    lake.sql("TRUNCATE TABLE t")
    assert sum(1 for _ in reader.stdout) == 399_999
    assert finish(reader)[0] == 0


def test_dropping_a_table_removes_its_history_and_leaves_adopted_files(lake, store):
    store.put("theirs/part-0.parquet", parquet(v=[1, 2]))
    lake.sql(f"CREATE TABLE t USING parquet LOCATION '{store.url}/theirs'; DELETE FROM t WHERE v = 1; DROP TABLE t")
    assert len(data_files(store, "theirs")) == 1
    assert store.files("theirs/_lochan/kept") == store.files("theirs/_lochan/history") == {}
