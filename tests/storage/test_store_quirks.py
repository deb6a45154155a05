"""Stores that throttle, redirect, lack a request, keep another time or repeat a call, as real ones do."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from email.utils import formatdate, parsedate_to_datetime

import pytest

from tests.support.crashes import COMPLETE, finish, held_at, kill, shimmed
from tests.support.helpers import T, data_files, on_lab
from tests.support.races import meanwhile
from tests.support.store_proxy import in_front_of

TABLE = "CREATE TABLE t (id INT, d STRING) USING parquet PARTITIONED BY (d)"
FILLED = f"{TABLE}; INSERT INTO t VALUES (1, 'a'), (1, 'b')"
OVERWRITE = "INSERT OVERWRITE t VALUES (2, 'a'), (2, 'b')"
IDS = "SELECT id FROM t ORDER BY id"


def through(lake, endpoint, **variables):
    return replace(lake, variables=lake.variables | {"AWS_ENDPOINT_URL": endpoint} | variables)


@on_lab
def test_a_key_that_xml_cannot_carry(lake, store):
    lake.sql(FILLED)
    assert "'d'" in lake.fails("INSERT INTO t SELECT 1, 'a' || chr(65535)")
    assert lake.column(f"{OVERWRITE}; {IDS}; DROP TABLE t") == [2, 2]
    assert store.files(T) == {}


@on_lab
def test_a_store_without_batch_deletes(lake, lab, store):
    lab.fault("error", op="DeleteObjects", status=501, code="NotImplemented")
    assert lake.column(f"{FILLED}; {OVERWRITE}; {IDS}; DROP TABLE t") == [2, 2]
    assert store.files(T) == {}


@on_lab
def test_a_missing_right_to_delete_is_found_before_the_decision(lake, lab):
    lake.sql(FILLED)
    lab.fault("error", op="DeleteObjects", status=403, code="AccessDenied")
    lake.fails(OVERWRITE)
    lab.heal()
    assert lake.column(IDS) == [1, 1]


@on_lab
@pytest.mark.parametrize("step", [{"op": COMPLETE}, {"op": "DeleteObjects", "key": r"\.parquet"}, {"key": "closed"}])
def test_a_decided_writer_outlasts_throttling(lake, lab, step):
    lake.sql(FILLED)
    lab.fault("error", **step)
    job = lake.using("-ostorage.max-attempts=2").start("sql", "-c", OVERWRITE)
    assert any("is waiting to finish it" in line for line in job.stderr)
    lab.heal()
    assert finish(job)[0] == 0
    assert lake.column(IDS) == [2, 2]


@on_lab
def test_only_the_throttled_keys_of_a_batch_are_sent_again(lake, lab, store):
    lake.sql(FILLED)
    keys = [f"{store.prefix}{T}/{path}" for path in data_files(store)]
    lab.reset()
    for nth in range(1, 40):
        lab.fault("key_error", key=f"^{re.escape(keys[(nth + 1) % 2])}$", nth=nth)
    assert lake.column(f"{OVERWRITE}; {IDS}") == [2, 2]
    sent = [entry["keys"] for entry in lab.log("DeleteObjects") if entry["keys"][0] in keys]
    assert sent == [keys, keys[:1]]


@on_lab
def test_throttling_with_status_400(lake, lab):
    lake.sql(FILLED)
    lab.fault("error", op="ListObjectsV2", nth=1, status=400, code="ThrottlingException")
    assert lake.column(IDS) == [1, 1]


@on_lab
def test_a_bucket_in_another_region(lake, lab):
    def redirect(headers, forward):
        if "/eu-west-1/s3/" in headers["Authorization"]:
            return forward()
        return 301, {"x-amz-bucket-region": "eu-west-1"}, b"<Error><Code>PermanentRedirect</Code></Error>"

    with in_front_of(lab, redirect) as endpoint:
        assert through(lake, endpoint).column(f"{FILLED}; {OVERWRITE}; {IDS}") == [2, 2]


@on_lab
def test_amazons_credentials_never_go_to_oss(lake, lab):
    seen = []
    with in_front_of(lab, lambda headers, forward: seen.append(str(headers)) or forward()) as endpoint:
        amazon = through(lake, endpoint, AWS_ACCESS_KEY_ID="amazon-key", AWS_SESSION_TOKEN="amazon-token")
        replace(amazon, warehouse="oss://lake/w").using(
            f"-ofs.oss.endpoint={endpoint}", "-ofs.oss.region=cn-hangzhou"
        ).sql("SHOW TABLES")
    assert seen and "amazon-" not in "".join(seen)


def as_if_45_seconds_ahead(_, forward):
    """To a machine whose clock is fast, every time that the store gives is older."""
    skew = timedelta(seconds=45)
    status, headers, body = forward()
    headers["Date"] = formatdate(usegmt=True)
    for name in {"Date", "Last-Modified"} & headers.keys():
        headers[name] = formatdate((parsedate_to_datetime(headers[name]) - skew).timestamp(), usegmt=True)

    def older(match):
        return (datetime.fromisoformat(match[0].decode()) - skew).isoformat().encode()

    return status, headers, re.sub(rb"((?<=<LastModified>)|(?<=<Initiated>))[-\dT:]{19}", older, body)


@on_lab
def test_a_fast_clock_takes_no_live_writer_for_dead(lake, lab):
    lake.sql(FILLED)
    writer = held_at(lake, lab, "INSERT INTO t VALUES (2, 'a')", op=COMPLETE)
    with in_front_of(lab, as_if_45_seconds_ahead) as endpoint:
        fast = through(lake, endpoint)
        assert "may be alive" in fast.fails("DROP TABLE t")
        assert "may be alive" in fast.run("recover", "t", "--dry-run").stdout
        assert "is gone" not in fast.sql(IDS)
    lab.heal()
    assert finish(writer)[0] == 0
    assert lake.column(IDS) == [1, 1, 2]


def test_nfs_says_that_its_own_link_exists(lake, tmp_path):
    for nth in range(1, 10):
        log = tmp_path / f"calls-{nth}"
        lake.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
        shimmed(lake, "repeat_link", nth, log=log).sql("INSERT INTO t VALUES (2)")
        assert lake.column(f"INSERT INTO t VALUES (3); {IDS}; FROM t VERSION AS OF 2 ORDER BY id") == [1, 2, 3, 1, 2]
        if "stop" not in log.read_text().split():
            break
    assert nth > 1


@on_lab
def test_abandon_waits_for_a_live_writer(lake, lab):
    lake.sql(FILLED)
    writer = held_at(lake, lab, OVERWRITE, op="DeleteObjects", key=r"\.parquet")
    writer.send_signal(signal.SIGSTOP)
    assert "may be alive" in lake.run("recover", "t", "--abandon", code=1).stderr
    writer.send_signal(signal.SIGCONT)
    lab.heal()
    assert finish(writer)[0] == 0


@on_lab
def test_abandon_gets_a_table_out_of_a_commit_that_cannot_end(lake, lab):
    lake.sql(FILLED)
    kill(lab, held_at(lake, lab, OVERWRITE, op=COMPLETE, key="d=b/"))
    lab.fault("error", op=COMPLETE, key="d=b/", status=400, code="InvalidRequest")
    assert "d=b" in lake.run("recover", "t", "--abandon").stdout
    assert lake.column(f"INSERT INTO t VALUES (3, 'c'); {IDS}") == [2, 3]


@on_lab
@pytest.mark.parametrize("using", ["parquet", "paimon"])
def test_the_catalog_keeps_writers_apart_where_create_only_is_ignored(sqlite_lake, lab, using):
    lab.fault("overwrite")
    unlocked = sqlite_lake.using("-olock.enabled=false")
    unlocked.sql(f"CREATE TABLE t (id INT) USING {using}")
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                lambda n: unlocked.sql(";".join(f"INSERT INTO t VALUES ({n * 3 + i})" for i in range(3))), range(4)
            )
        )
    assert unlocked.column(IDS) == list(range(12))


@on_lab
def test_recovery_deletes_the_files_of_a_killed_paimon_write(lake, lab, store):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    before = set(data_files(store))
    kill(lab, held_at(lake, lab, "INSERT INTO t VALUES (2)", op="PutObject", key="/snapshot-"))
    left = set(data_files(store)) - before
    lake.run("recover", "t")
    assert left and not left & set(data_files(store))
    assert lake.column(IDS) == [1]


@on_lab
def test_a_paimon_writer_that_had_only_stalled_cannot_commit_those_files(lake, lab):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    writer = held_at(lake, lab, "INSERT INTO t VALUES (2)", op="PutObject", key="/snapshot-")
    lake.run("recover", "t", "--older-than", "0s")
    assert meanwhile(lake, lab, "INSERT INTO t VALUES (3)") == 0
    assert finish(writer)[0] == 1
    assert lake.column(IDS) == [1, 3]
