"""Object stores that are busy, silent, slow or unlike Amazon's."""

import signal

import pytest

from tests.support.helpers import T, both_kinds, on_lab, parquet, seed
from tools import servers
from tools.program import Lochan

pytestmark = on_lab
COMPLETE = "CompleteMultipartUpload"
OVERWRITE = "INSERT OVERWRITE t VALUES (1, 0), (1, 1)"
APPEND = "INSERT INTO t VALUES (1, 0), (1, 1)"


@pytest.fixture
def table(lake, store, lab):
    lake.sql("CREATE TABLE t (v BIGINT, d BIGINT) USING parquet PARTITIONED BY (d)")
    seed(store, [f"{T}/d={d}/old.parquet" for d in range(2)], parquet(v=[0]))
    lab.reset()


def values(lake):
    return lake.column("SELECT v FROM t ORDER BY v")


def test_a_completion_whose_reply_is_lost_is_checked_to_be_ours(lake, lab, table):
    lab.fault("error_after", op=COMPLETE, key="d=1/", nth=1)
    lake.sql(APPEND)
    [repeat] = [entry for entry in lab.log(COMPLETE) if entry["status"] == 404]
    assert repeat["key"] in [entry["key"] for entry in lab.log("HeadObject")]
    assert values(lake) == [0, 0, 1, 1]


def test_anothers_object_does_not_pass_for_our_upload(lake, store, lab, table):
    lab.fault("hang", op=COMPLETE, key="d=1/", nth=1)
    job = lake.start("sql", "-c", APPEND)
    lab.wait_until_held()
    [(key, upload)] = [upload for upload in lab.uploads() if "d=1/" in upload[0]]
    store.client.abort_multipart_upload(Bucket=servers.BUCKET, Key=key, UploadId=upload)
    store.put(key.removeprefix(store.prefix), parquet(v=[7]))
    lab.heal()
    assert "its upload is gone" in job.communicate()[1] and job.returncode != 0


def test_a_busy_store_gets_fewer_requests_at_once(lake, lab, table):
    lab.latency(10)
    lab.fault("busy", op=COMPLETE, limit=8)
    lake.using("-ostorage.max-attempts=100").sql("INSERT OVERWRITE t SELECT 1, range FROM range(200)")
    turned_away = [entry for entry in lab.log(COMPLETE) if entry["status"] == 503]
    assert 0 < len(turned_away) < 150
    lab.latency(0)
    assert values(lake) == [1] * 200 and lab.uploads() == []


def test_a_store_that_stays_busy_is_reported_before_the_end(lake, lab, table):
    lab.fault("error", op="UploadPart")
    said = lake.using("-ostorage.max-attempts=5").fails(OVERWRITE)
    assert said.startswith("warning: Trying again, up to 5 times in all: the store answered 503 SlowDown.")
    assert "Nothing was written" in said and lab.uploads() == [] and values(lake) == [0, 0]


@pytest.mark.parametrize(
    ("status", "code", "remedy"),
    [
        (403, "RequestTimeTooSkewed", "clock"),
        (507, "XMinioStorageFull", "free some space"),
        (400, "ExpiredToken", "Check the credentials"),
    ],
)
def test_a_refusal_comes_with_its_remedy(lake, lab, table, status, code, remedy):
    lab.fault("error", op="UploadPart", status=status, code=code)
    said = lake.using("-ostorage.max-attempts=1").fails(OVERWRITE)
    assert remedy in said and "Nothing was written" in said
    assert lab.uploads() == [] and values(lake) == [0, 0]


def test_a_reply_that_only_drips_times_out(lake, store, lab, table):
    seed(store, [f"{T}/d=1/long.parquet"], parquet(v=range(200)))
    lab.fault("drip", op="GetObject", key="long")
    said = lake.using("-ostorage.request-timeout=1s", "-ostorage.max-attempts=1").fails("FROM t")
    assert "no answer from" in said and "raise storage.request-timeout" in said


def test_a_request_that_timed_out_is_reported_and_sent_again(lake, lab, table):
    lab.fault("hang", op=COMPLETE, nth=1)
    assert "Trying again" in lake.using("-ostorage.request-timeout=1s").sql(OVERWRITE)
    assert values(lake) == [1, 1]


@pytest.mark.parametrize("signals", [2, 3])
def test_ctrl_c_need_not_wait_for_a_silent_store(lake, lab, table, signals):
    lab.fault("hang", op="UploadPart")
    job = lake.using("-ostorage.request-timeout=1h").start("sql", "-c", OVERWRITE)
    lab.wait_until_held(2)
    job.send_signal(signal.SIGINT)
    assert "Stopping" in job.stderr.readline()
    for number in [signal.SIGINT, signal.SIGTERM][: signals - 1]:
        job.send_signal(number)
    assert "lochan recover" in job.communicate(timeout=120)[1] and job.returncode == 3
    lab.reset()
    assert "2 staged files" in lake.run("recover").stdout
    assert lab.uploads() == [] and values(lake) == [0, 0]


@both_kinds
def test_empty_writes_leave_no_upload_open(lake, lab, using):
    lake.sql(f"CREATE TABLE t (v BIGINT) USING {using};" + "INSERT INTO t FROM range(0);" * 100)
    assert lab.log("CreateMultipartUpload") == [] and values(lake) == []


@both_kinds
def test_oss_is_asked_only_for_what_it_has(lake, store, lab, using):
    endpoint = lab.endpoint.replace("127.0.0.1", "oss-cn-hangzhou.localhost")
    options = f"fs.oss.endpoint={endpoint};fs.oss.accessKeyId=id;fs.oss.accessKeySecret=secret"
    oss = Lochan(store.url.replace("s3", "oss", 1), variables={"LOCHAN_OPTIONS": options, "no_proxy": "*"})
    lab.fault("oss")
    oss.sql(f"CREATE TABLE t USING {using} AS SELECT 0 AS v, 0 AS d; {APPEND}; {OVERWRITE}")
    assert values(oss) == [1, 1]
    statuses = {entry["status"] for entry in lab.log()}
    assert 409 in statuses and not statuses & {400, 403, 412, 501}
    assert using == "paimon" or lab.log("DeleteObjects")
    assert "SecondLevelDomainForbidden" in lake.fails("SHOW TABLES")


@both_kinds
def test_a_store_that_quietly_ignores_create_only_is_refused_with_the_filesystem_catalog(lake, lab, using):
    lake.sql(f"CREATE TABLE t (v INT, d INT) USING {using}")
    lab.fault("overwrite")
    assert "ignores create-only" in lake.fails(APPEND)
    assert lab.uploads() == [] and values(lake) == []


def test_a_missing_bucket_of_an_input_is_suspected(lake):
    assert "Check the bucket" in lake.fails("FROM 's3://no-such-bucket/rows.parquet'")
