"""The requests that a commit makes, and what it does when they fail."""

import signal
import time

import pytest

from tests.support.helpers import T, most_at_once, on_lab, parquet, seed

pytestmark = on_lab
COMPLETE = "CompleteMultipartUpload"


def overwrite(count):
    return f"INSERT OVERWRITE t SELECT 1, range FROM range({count})"


@pytest.fixture
def filled(lake, store, lab):
    """Makes `t` with that many partitions, each holding a row of 0."""

    def fill(count):
        lake.sql("CREATE TABLE t (v BIGINT, d BIGINT) USING parquet PARTITIONED BY (d)")
        seed(store, [f"{T}/d={d}/old.parquet" for d in range(count)], parquet(v=[0]))
        lab.reset()

    return fill


def batches(lab):
    """Without the one that only tries whether the store has batch deletes."""
    return [entry for entry in lab.log("DeleteObjects") if not entry["keys"][0].endswith("delete-probe")]


def totals(lake):
    return lake.rows("SELECT count(*), sum(v) FROM t")[0]


@pytest.mark.parametrize("dynamic", ["true", "false"])
@pytest.mark.one_case
def test_requests_follow_the_floor_and_the_barriers(lake, lab, filled, dynamic):
    filled(2500)
    lake.using("-oheartbeat-lease=1h", "-o", f"dynamic-partition-overwrite={dynamic}").sql(overwrite(2500))

    ops = lab.call("stats")["ops"]
    assert ops.pop("ListObjectsV2") <= 48
    assert ops == {
        "GetObject": 3,  # The definition: at the start, before the lock and before the decision.
        # The heartbeat, the record, its statement, decision and close; two that try create-only; and the first commit's mark.
        "PutObject": 8,
        "CopyObject": 2500,
        "DeleteObject": 1,
        "ListParts": 1,
        "CreateMultipartUpload": 2500,
        "UploadPart": 2500,
        "DeleteObjects": 4,
        COMPLETE: 2500,
    }
    deletes = batches(lab)
    assert sorted(len(e["keys"]) for e in deletes) == [500, 1000, 1000]
    assert max(e["end"] for e in lab.log("UploadPart") + lab.log("CopyObject")) <= min(e["start"] for e in deletes)
    assert max(e["end"] for e in deletes) <= min(e["start"] for e in lab.log(COMPLETE))
    assert totals(lake) == (2500, 2500)


@pytest.mark.parametrize("op", ["CreateMultipartUpload", COMPLETE])
def test_one_partitions_files_are_staged_and_published_side_by_side(lake, lab, filled, op):
    filled(1)
    lab.fault("hang", op=op)
    job = lake.using("-otarget-file-row-num=1").start("sql", "-c", "INSERT OVERWRITE t SELECT range, 0 FROM range(150)")
    lab.wait_until_held(64)
    lab.heal()
    assert "150 files" in job.communicate()[1] and most_at_once(lab.log(op)) == 64
    assert lake.column("SELECT v FROM t") == list(range(150))


def test_a_full_file_that_cannot_be_staged_fails_the_write(lake, lab, filled):
    filled(1)
    lab.fault("error", op="UploadPart", nth=20, status=403, code="AccessDenied")
    lake.using("-otarget-file-row-num=1").fails("INSERT OVERWRITE t SELECT range, 0 FROM range(150)")
    assert lab.uploads() == [] and totals(lake) == (1, 0)


def test_few_partitions_of_many_are_listed_by_themselves(lake, lab, filled):
    filled(5000)
    lake.sql("INSERT OVERWRITE t VALUES (1, 1234), (1, 4321)")
    assert {e["key"].partition(T)[2] for e in lab.log("ListObjectsV2") if "/d=" in e["key"]} == {
        "/d=0",
        "/d=1234/",
        "/d=4321/",
    }


@pytest.mark.parametrize("threads", [1, 5, 64])
def test_publishing_reaches_its_thread_count_and_no_more(lake, lab, filled, threads):
    filled(150)
    lab.fault("hang", op=COMPLETE)
    job = lake.using("-o", f"format-table.commit.publish-thread-num={threads}").start("sql", "-c", overwrite(150))
    lab.wait_until_held(threads)
    lab.heal()
    job.communicate()
    assert job.returncode == 0
    assert most_at_once(lab.log(COMPLETE)) == threads


def test_a_failed_listing_stops_the_commit_before_any_delete(lake, lab, filled):
    filled(3)
    lab.fault("error", op="ListObjectsV2", key="d=2/", nth=2, times=0, status=403, code="AccessDenied")
    said = lake.fails(overwrite(3))
    assert "Cannot list" in said and "Nothing was written" in said
    assert lab.log("DeleteObjects") == [] and lab.uploads() == []
    lab.heal()
    assert totals(lake) == (3, 0)


@pytest.mark.parametrize("action", ["key_error", "key_omit"])
def test_a_doubtful_batch_is_sent_again_whole(lake, lab, filled, action):
    filled(50)
    lab.fault(action, key="d=(7|8|9)/", nth=1, code="InternalError")
    lake.sql(overwrite(50))
    first, second = batches(lab)
    assert first["keys"] == second["keys"] and len(first["keys"]) == 50
    assert totals(lake) == (50, 50)


@pytest.mark.parametrize("action", ["key_error", "key_omit", "error"])
def test_a_failed_batch_keeps_the_staged_files_and_never_falls_back(lake, store, lab, filled, action):
    filled(20)
    lab.fault(action, op="DeleteObjects", key="d=7/", status=403, code="AccessDenied")
    said = lake.using("-ostorage.max-attempts=2", "-ocommit-retry-timeout=0s").fails(overwrite(20), code=3)

    assert lab.log("DeleteObject") == lab.log(COMPLETE) == lab.log("AbortMultipartUpload") == []
    assert len(lab.uploads()) == 20 and "lochan recover" in said


@pytest.mark.parametrize(
    ("statement", "count"), [(overwrite(10), 10), ("INSERT INTO t SELECT 1, range FROM range(10)", 20)]
)
def test_recovery_publishes_the_files_of_a_failed_commit(lake, lab, filled, statement, count):
    filled(10)
    lab.fault("error", op=COMPLETE, key="d=[37]/", status=403, code="AccessDenied")
    said = lake.fails(statement, code=3)
    assert "d=3/" in said.splitlines()[0] and "lochan recover" in said
    lab.heal()
    lake.run("recover")
    assert totals(lake) == (count, 10) and lab.uploads() == []


@pytest.mark.parametrize("op", ["ListObjectsV2", "CreateMultipartUpload", "UploadPart", "DeleteObjects", COMPLETE])
@pytest.mark.parametrize("action", ["error", "error_after", "drop", "drop_before"])
def test_a_passing_fault_is_retried(lake, lab, filled, op, action):
    filled(3)
    lab.fault(action, op=op, nth=1, times=2)
    lake.sql(overwrite(3))
    assert len([e for e in lab.log(op) if e["fault"]]) == 2
    assert totals(lake) == (3, 3)
    if op != "CreateMultipartUpload" or action != "drop":  # curl may resend that by itself, unseen.
        assert lab.uploads() == []


def test_an_error_inside_a_200_completion_is_retried(lake, lab, filled):
    filled(1)
    lab.fault("error_200", op=COMPLETE, nth=1, code="InternalError")
    lake.sql(overwrite(1))
    assert len(lab.log(COMPLETE)) == 2 and totals(lake) == (1, 1)


def interrupt(job):
    job.send_signal(signal.SIGINT)
    assert "Stopping" in job.stderr.readline()


@pytest.mark.parametrize("op", ["UploadPart", "CreateMultipartUpload"])
def test_ctrl_c_while_staging_leaves_the_table_as_it_was(lake, lab, filled, op):
    filled(200)
    lab.fault("hang", op=op, nth=30, times=0)
    job = lake.start("sql", "-c", overwrite(200))
    lab.wait_until_held(64)
    interrupt(job)
    lab.heal()
    assert "cancelled" in job.communicate()[1] and job.returncode == 1
    assert len(lab.log("CreateMultipartUpload")) < 200
    assert lab.uploads() == [] and totals(lake) == (200, 0)


def test_ctrl_c_after_the_first_delete_lets_the_commit_finish(lake, lab, filled):
    filled(200)
    lab.fault("hang_after", op="DeleteObjects", key="/d=")
    job = lake.start("sql", "-c", overwrite(200))
    lab.wait_until_held()
    interrupt(job)
    lab.heal()
    assert "Wrote 200 rows" in job.communicate()[1] and job.returncode == 0
    assert totals(lake) == (200, 200)


def test_a_second_ctrl_c_stops_the_commit_and_keeps_its_files(lake, lab, filled):
    filled(200)
    lab.fault("hang", op=COMPLETE)
    job = lake.start("sql", "-c", overwrite(200))
    lab.wait_until_held(64)
    interrupt(job)
    job.send_signal(signal.SIGINT)
    time.sleep(0.2)
    lab.heal()
    assert "lochan recover" in job.communicate()[1] and job.returncode == 3
    assert len(lab.uploads()) == 136


def test_a_failing_read_is_never_an_empty_table(lake, lab, filled):
    filled(3)
    for op in ["ListObjectsV2", "GetObject"]:
        lab.fault("error", op=op, key="d=1", status=500, code="InternalError")
        assert "500 InternalError" in lake.using("-o", "storage.max-attempts=2").fails("SELECT count(*) FROM t")
        lab.heal()


def test_scans_list_and_open_in_parallel(lake, store, lab, filled):
    filled(40)
    seed(store, [f"{T}/d={d}/_other{i}" for d in range(40) for i in range(600)], b"")
    lab.fault("hang", op="ListObjectsV2", nth=5, times=0)
    job = lake.using("-o", "format-table.scan.list-parallelism=7").start("sql", "-c", "FROM t")
    lab.wait_until_held(7)
    lab.heal()
    assert len(job.communicate()[0].splitlines()) == 40
    assert most_at_once(lab.log("ListObjectsV2")) == 7
    lab.reset()
    lab.fault("hang", op="GetObject", key="parquet")
    job = lake.start("sql", "-c", "FROM t")
    lab.wait_until_held(40)
    lab.heal()
    assert len(job.communicate()[0].splitlines()) == 40
    assert len(lab.log("GetObject")) == 41 and lab.log("HeadObject") == []


def test_a_scan_that_fails_outlives_the_reads_that_it_has_under_way(lake, lab, filled):
    filled(40)
    lab.latency(20)
    lab.fault("error", op="GetObject", key="d=0/", nth=1, times=5, status=404, code="NoSuchKey")
    lab.fault("error", op="GetObject", key="d=[1-9]", nth=1, times=40, status=500, code="InternalError")
    # glibc then spoils what is freed.
    lake.variables |= {"MALLOC_PERTURB_": "165"}
    assert lake.column("SELECT d FROM t WHERE v = 0 ORDER BY ALL") == list(range(40))


@pytest.mark.parametrize("threads", [1, 3])
def test_batches_reach_the_cleanup_thread_count_and_no_more(lake, lab, filled, threads):
    filled(3500)
    lab.fault("hang", op="DeleteObjects", key="/d=")
    job = lake.using("-o", f"format-table.commit.cleanup-thread-num={threads}").start("sql", "-c", "TRUNCATE TABLE t")
    lab.wait_until_held(threads)
    lab.heal()
    job.communicate()
    assert job.returncode == 0
    assert len(batches(lab)) == 4 and most_at_once(batches(lab)) == threads


@pytest.mark.parametrize(
    ("keys", "statement"),
    [
        ("PARTITIONED BY (d, h)", "INSERT OVERWRITE t PARTITION (d = 1) VALUES (1, 1)"),
        ("PARTITIONED BY (d, h)", "TRUNCATE TABLE t PARTITION (d = 1)"),
        ("", "INSERT OVERWRITE t VALUES (1, 1, 1)"),
    ],
)
def test_static_overwrites_and_truncation_delete_in_batches_too(lake, store, lab, keys, statement):
    lake.sql(f"CREATE TABLE t (v BIGINT, d INT, h INT) USING parquet {keys}")
    old = [f"{T}/{f'd=1/h={i}/' if keys else ''}{i}.parquet" for i in range(30)]
    seed(store, old, parquet(v=[0]))
    assert "30 files" in lake.sql(statement)
    (batch,) = batches(lab)
    assert sorted(batch["keys"]) == sorted(store.prefix + path for path in old)


def test_a_listing_that_fails_after_its_first_page_is_never_a_short_table(lake, store, lab, filled):
    filled(2)
    seed(store, [f"{T}/d=1/{i}.parquet" for i in range(1500)], parquet(v=[0]))
    lab.fault("error", op="ListObjectsV2", key="d=1/", nth=2, times=0, status=404, code="NoSuchKey")
    assert "Cannot list" in lake.fails("SELECT count(*) FROM t WHERE d = 1")
    assert [e["status"] for e in lab.log("ListObjectsV2") if "d=1/" in e["key"]][-2:] == [200, 404]
