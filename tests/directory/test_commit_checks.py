"""What a write checks before it deletes anything, and what a retry makes up for."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.crashes import FILL, OLD, OVERWRITE, ROWS, fill, held_at, kill
from tests.support.helpers import T, create, data_files, markers, on_lab
from tools import servers

RECORD = {"op": "PutObject", "key": r"\.commit$"}


@pytest.fixture
def table(lake, with_sqlite):
    lake.flags.append("-olock.enabled=false")
    fill(lake)


def let_finish(lab, job):
    lab.heal()
    said = job.communicate()[1]
    return job.returncode, said


def abort_uploads(store, lab):
    for key, upload in lab.uploads():
        store.client.abort_multipart_upload(Bucket=servers.BUCKET, Key=key, UploadId=upload)


@on_lab
@pytest.mark.parametrize("marks", ["false", "true"])
def test_safety_costs_at_most_eight_round_trips(lake, with_sqlite, lab, marks):
    lake.sql(create("v INT, d STRING", "d", partition__end_input_to_done=marks) + FILL)
    lab.reset()
    lake.using("-oheartbeat-lease=1h").sql(OVERWRITE)
    log = lab.log()
    staged = max(entry["seq"] for entry in log if entry["op"] == "UploadPart")
    closed = max(entry["seq"] for entry in log if entry["key"].endswith(".closed"))
    own = [entry for entry in log if staged < entry["seq"] <= closed and "_lochan/" in entry["key"]]
    # The copies go out beside the staging, and the statement's text and ListParts beside a listing of the log.
    in_turn = [entry for entry in own if not re.search("/kept/|/history/", entry["key"])]
    assert len(in_turn) == (8 if marks == "true" else 7)
    assert len(lab.log("ListParts")) == len([entry for entry in own if "/history/" in entry["key"]]) == 1


@on_lab
def test_old_files_stay_if_the_uploads_have_expired(lake, store, lab, table):
    job = held_at(lake, lab, OVERWRITE, **RECORD)
    abort_uploads(store, lab)
    code, said = let_finish(lab, job)
    assert code == 1 and "lifecycle rule" in said
    assert lake.rows(ROWS) == OLD and markers(store) == ["d=a", "d=b"]


def test_a_partition_linked_to_another_file_system_is_refused_whole(lake, store, table):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        if Path(other).stat().st_dev == store.root.stat().st_dev:
            pytest.skip("it needs a second file system")
        os.symlink(shutil.move(store.root / T / "d=a", other), store.root / T / "d=a")
        assert "is a link" in lake.fails(OVERWRITE)
        assert lake.rows(ROWS) == OLD


@on_lab
def test_a_writer_that_took_a_pruned_number_takes_another(lake, lab, table):
    slow = held_at(lake, lab, OVERWRITE, **RECORD)
    lake.sql("INSERT OVERWRITE t VALUES (2, 'c');" * 10)
    assert let_finish(lab, slow)[0] == 0
    assert lake.rows(ROWS) == [(1, "a"), (1, "b"), (2, "c")]


@on_lab
def test_abandoning_keeps_old_files_that_nothing_replaces(lake, store, lab, table):
    lake.flags.append("-ohistory.retention=0")
    lake.sql("INSERT INTO t VALUES (5, 'a')")
    kill(lab, held_at(lake, lab, "INSERT OVERWRITE t VALUES (1, 'a')", op="DeleteObjects", key="parquet"))
    store.delete(f"{T}/{data_files(store)[0]}")
    abort_uploads(store, lab)
    left = data_files(store)
    assert "d=a has lost old rows" in lake.run("recover", "t", "--abandon").stdout
    assert data_files(store) == left and len(left) == 2


@on_lab
def test_recovery_spares_another_tables_job_at_a_shared_location(lake, store, lab, table):
    add = f"ADD PARTITION (d = 'x') LOCATION '{store.url}/shared'"
    lake.sql(create("v INT, d STRING", "d").replace("TABLE t", "TABLE u") + f"ALTER TABLE t {add}; ALTER TABLE u {add}")
    job = held_at(lake, lab, "INSERT INTO t VALUES (1, 'x')", **RECORD)
    lake.run("recover", "u")
    assert let_finish(lab, job)[0] == 0


@on_lab
def test_a_closed_record_may_name_a_location_that_is_gone(lake, store, lab, table):
    kill(lab, held_at(lake, lab, OVERWRITE, op="CompleteMultipartUpload"))
    lake.sql(f"""ALTER TABLE t ADD PARTITION (d = 'x') LOCATION '{store.url}/x'; INSERT INTO t VALUES (1, 'x');
                 ALTER TABLE t DROP PARTITION (d = 'x')""")
    lake.run("wait", "t", "d=a", "--timeout", "0")


@on_lab
def test_dropping_a_table_waits_for_no_dead_job_and_spares_a_live_one(lake, store, lab, table):
    job = held_at(lake, lab, OVERWRITE, **RECORD)
    assert f"process {job.pid}" in lake.fails("DROP TABLE t")
    assert lake.rows(ROWS) == OLD
    kill(lab, job)
    lake.sql("DROP TABLE t")
    assert lab.uploads() == [] and store.files(T) == {}


@on_lab
@pytest.mark.parametrize(("using", "step"), [("parquet", r"\.commit$"), ("paimon", "snapshot-1$")])
def test_a_retry_fills_the_table_that_it_created(lake, lab, using, step):
    statement = f"CREATE TABLE IF NOT EXISTS t USING {using} AS SELECT 1 AS v"
    named = lake.using("--commit-id", "night")
    kill(lab, held_at(named, lab, statement, op="PutObject", key=step))
    assert lake.rows("SHOW TABLES") == []
    assert named.column(f"{statement}; FROM t") == named.column(f"{statement}; FROM t") == [1]


@on_lab
def test_a_retry_marks_what_landed_in_a_paimon_table(lake, store, lab):
    lake.sql(
        "CREATE TABLE t (v INT, d STRING) PARTITIONED BY (d) TBLPROPERTIES ('partition.end-input-to-done' = 'true')"
    )
    named = lake.using("--commit-id", "night")
    kill(lab, held_at(named, lab, FILL, action="hang_after", op="PutObject", key="snapshot-1$"))
    assert markers(store) == []
    named.sql(FILL)
    assert markers(store) == ["d=a", "d=b"] and lake.column('SELECT count(*) FROM "t$snapshots"') == [1]
