"""When `_SUCCESS` comes and goes, and waiting for it."""

import time

import pytest

from tests.support.helpers import (
    T,
    create,
    data_files,
    listed_and_registered,
    markers,
    most_at_once,
    on_disk_and_lab,
    on_every_store,
    on_lab,
    parquet,
)

FILL = "INSERT INTO t VALUES (0, 'a', 1), (0, 'a', 2), (0, 'b', 1);"
A1, A2, B1 = "d=a/h=1", "d=a/h=2", "d=b/h=1"


pytestmark = [pytest.mark.usefixtures("with_sqlite"), pytest.mark.on_shared_catalogs]


def mark(partitions):
    return f"CALL sys.mark_partition_done(table => 'default.t', partitions => '{partitions}')"


@on_disk_and_lab
@listed_and_registered
@pytest.mark.parametrize(
    "statement, kept, written",
    [
        ("INSERT INTO t VALUES (1, 'a', 1), (1, 'c', 1)", [A2, B1], [A1, "d=c/h=1"]),
        ("INSERT INTO t SELECT 1, 'a', 1 WHERE false", [A1, A2, B1], []),
        ("INSERT OVERWRITE t VALUES (1, 'a', 1), (1, 'b', 1)", [A2], [A1, B1]),
        ("INSERT OVERWRITE t PARTITION (d = 'a', h = 1) SELECT 1 WHERE false", [A2, B1], [A1]),
        ("INSERT OVERWRITE t PARTITION (d = 'c', h = 1) SELECT 1 WHERE false", [A1, A2, B1], ["d=c/h=1"]),
        ("INSERT OVERWRITE t PARTITION (d = 'a') VALUES (1, 2)", [B1], [A2]),
        ("INSERT OVERWRITE t PARTITION (d = 'a') SELECT 1, 2 WHERE false", [B1], []),
        ("SET dynamic-partition-overwrite = false; INSERT OVERWRITE t VALUES (1, 'b', 1)", [], [B1]),
        ("TRUNCATE TABLE t PARTITION (d = 'a', h = 2)", [A1, B1], []),
        ("TRUNCATE TABLE t PARTITION (h = 1)", [A2], []),
        ("TRUNCATE TABLE t", [], []),
        ("SET partition.end-input-to-done = false; TRUNCATE TABLE t", [], []),
        ("ALTER TABLE t DROP PARTITION (d = 'a')", [B1], []),
    ],
)
def test_changed_partitions_lose_their_marker_and_written_ones_get_an_empty_one(
    lake, store, managed, statement, kept, written
):
    lake.sql(create(managed=managed) + FILL)
    for partition in markers(store):
        store.put(f"{T}/{partition}/_SUCCESS", b"old")
    lake.sql(statement)
    found = {partition: store.get(f"{T}/{partition}/_SUCCESS") for partition in markers(store)}
    assert found == dict.fromkeys(kept, b"old") | dict.fromkeys(written, b"")


@on_disk_and_lab
def test_without_the_option_writes_only_renew_markers(lake, store):
    lake.sql(create(partition__end_input_to_done="false") + FILL)
    assert markers(store) == []
    lake.sql(mark("d=a,h=1") + "; INSERT OVERWRITE t VALUES (1, 'a', 1), (1, 'b', 1)")
    assert markers(store) == [A1]
    lake.sql("TRUNCATE TABLE t")
    assert markers(store) == []


@on_lab
def test_markers_go_first_in_batches_and_come_last_in_parallel(lake, lab):
    rows = "SELECT 1, 'a', range FROM range(1200)"
    lake.sql(f"{create()} INSERT INTO t {rows}")
    lab.reset()
    lab.fault("hang", op="PutObject", key="_SUCCESS")
    job = lake.start("sql", "-c", f"INSERT OVERWRITE t {rows}")
    lab.wait_until_held(64)
    lab.heal()
    job.communicate()

    unmarks = [e for e in lab.log("DeleteObjects") if e["keys"][0].endswith("_SUCCESS")]
    deletes = [e for e in lab.log("DeleteObjects") if e["keys"][0].endswith(".parquet")]
    marks = [e for e in lab.log("PutObject") if e["key"].endswith("_SUCCESS")]
    assert sorted(len(e["keys"]) for e in unmarks) == [200, 1000]
    assert all("/_lochan/" in e["key"] for e in lab.log("DeleteObject"))
    assert max(e["end"] for e in unmarks) <= min(e["start"] for e in deletes)
    assert max(e["end"] for e in lab.log("CompleteMultipartUpload")) <= min(e["start"] for e in marks)
    assert len(marks) == 1200 and most_at_once(marks) == 64


@on_lab
def test_a_consumer_waits_out_a_rerun_that_stalls(lake, store, lab):
    lake.sql(create(target_file_row_num=1) + FILL)
    lab.fault("hang", op="CompleteMultipartUpload", nth=2)
    producer = lake.start("sql", "-c", "INSERT OVERWRITE t VALUES (1, 'a', 1), (2, 'a', 1)")
    lab.wait_until_held()
    assert markers(store) == [A2, B1]
    assert (
        "Not done in default.t: d=a/h=1"
        in lake.run("wait", "t", "d=a,h=1", "d=b,h=1", "--timeout", "0.3", code=124).stderr
    )
    consumer = lake.start("wait", "t", "d=a,h=1", "d=b,h=1", "--timeout", "60")
    lab.heal()
    assert consumer.communicate() == ("", "") and consumer.returncode == 0
    assert lake.column("SELECT v FROM t WHERE d = 'a' AND h = 1") == [1, 2]
    producer.communicate()


@on_disk_and_lab
@pytest.mark.parametrize(
    "statement", ["INSERT INTO t VALUES (1, 'a', 1)", "INSERT OVERWRITE t VALUES (1, 'a', 1)", "TRUNCATE TABLE t"]
)
def test_a_marker_that_cannot_be_deleted_stops_the_write(lake, store, statement):
    lake.sql(create() + FILL)
    before = data_files(store)
    if store.server:
        store.server.fault("key_error", key="d=a/h=1/_SUCCESS", code="AccessDenied")
    else:
        store.delete(f"{T}/{A1}/_SUCCESS")
        (store.root / T / A1 / "_SUCCESS").mkdir()
    said = lake.fails(statement)
    assert "_SUCCESS" in said and "Nothing was written" in said
    assert data_files(store) == before and store.staged() == []


@on_lab
def test_a_failure_to_mark_never_undoes_the_commit(lake, store, lab):
    lake.sql(create())
    lab.fault("error", op="PutObject", key="d=b", status=403, code="AccessDenied")
    said = lake.sql(FILL)
    assert "d=b/h=1/_SUCCESS" in said and "lochan recover" in said
    assert lake.column("SELECT count(*) FROM t") == [3] and B1 not in markers(store)
    lab.heal()
    lake.run("recover")
    assert B1 in markers(store)


@on_lab
def test_a_commit_that_fails_marks_nothing(lake, store, lab):
    lake.sql(create() + FILL)
    lab.fault("error", op="CompleteMultipartUpload", key="d=b", status=403, code="AccessDenied")
    lake.fails("INSERT OVERWRITE t FROM t", code=3)
    assert markers(store) == []


@on_lab
@pytest.mark.parametrize("action", ["done-partition", "success-file,mark-event"])
def test_an_unsupported_action_fails_before_any_data_is_written(lake, store, lab, action):
    lake.sql(create(partition__mark_done_action=action))
    for statement in [FILL, mark("d=a,h=1"), "TRUNCATE TABLE t"]:
        assert f"cannot mark a partition done with '{action.split(',')[-1]}'" in lake.fails(statement)
    assert lab.log("CreateMultipartUpload") == [] and store.files(T) == {}


@on_every_store
@pytest.mark.parametrize("value_only, path", [("false", "d=a%2Fb, c/h=1"), ("true", "a%2Fb, c/1")])
def test_the_procedure_follows_the_tables_paths_and_replaces_a_marker(lake, store, value_only, path):
    lake.sql(create(format_table__partition_path_only_value=value_only) + "INSERT INTO t VALUES (0, 'a/b, c', 1)")
    store.put(f"{T}/{path}/_SUCCESS", b'{"creationTime": 1}')
    lake.sql("CALL sys.mark_partition_done('t', ' d = a/b, c , h=01 ;')")
    assert markers(store) == [path] and store.get(f"{T}/{path}/_SUCCESS") == b""
    lake.run("wait", "t", *lake.column("SHOW PARTITIONS t"), "--timeout", "0")


@on_disk_and_lab
@pytest.mark.each_catalog
def test_unregistered_and_relocated_partitions_are_skipped_with_a_warning(lake, store):
    lake.sql(
        f"{create()} ALTER TABLE t ADD PARTITION (d = 'a', h = 1) PARTITION (d = 'b', h = 1) LOCATION '{store.url}/elsewhere'"
    )
    said = lake.sql(mark("d=a,h=1;d=b,h=1;d=c,h=1"))
    assert "custom location: d=b/h=1" in said and "not registered: d=c/h=1" in said
    assert "custom location: d=b/h=1" in lake.sql("INSERT INTO t VALUES (1, 'b', 1)")
    assert markers(store, "") == [f"{T}/{A1}"]


def test_a_relocated_partition_loses_its_marker_when_it_changes(lake, store):
    lake.sql(f"{create()} ALTER TABLE t ADD PARTITION (d = 'b', h = 1) LOCATION '{store.url}/elsewhere'")
    store.put("elsewhere/_SUCCESS", b"")
    lake.sql("INSERT INTO t VALUES (1, 'b', 1)")
    assert markers(store, "") == []


@pytest.mark.parametrize(
    "call, message",
    [
        (mark("d=a"), "no partition under 'd=a'"),
        (mark("d=a,x=1"), "'x' is not a partition key"),
        (mark("d=a,h=x"), "not a value of the partition key 'h'"),
        (mark("d=,h=1"), "cannot be blank"),
        (mark("d=a,h=1;nonsense"), "'nonsense' is not a partition"),
        (mark(""), "at least one partition"),
        ("CALL sys.mark_partition_done(partitions => 'd=a,h=1')", "the argument table"),
        ("CALL sys.mark_partition_done(table => 't', parts => 'd=a')", "the arguments are table, partitions"),
        ("CALL sys.compact('t')", "is for Paimon tables"),
    ],
)
def test_bad_calls_mark_nothing(lake, store, call, message):
    lake.sql(create(managed="false"))
    assert message in lake.fails(call)
    assert markers(store) == []


@on_disk_and_lab
def test_markers_and_waiting_match_by_value(lake, store):
    for spelling in ["01", "001"]:
        store.put(f"data/m={spelling}/f.parquet", parquet(v=[0]))
        store.put(f"data/m={spelling}/_SUCCESS", b"old")
    lake.sql(f"""CREATE TABLE t (v INT, m INT) USING parquet PARTITIONED BY (m) LOCATION '{store.url}/data'
                 TBLPROPERTIES ('partition.end-input-to-done' = 'true')""")
    lake.run("wait", "t", "m=1", "--timeout", "0")
    lake.sql("INSERT INTO t VALUES (1, 1)")
    (marked,) = markers(store, "data")
    assert store.get(f"data/{marked}/_SUCCESS") == b""


@on_disk_and_lab
def test_a_table_without_partitions_is_marked_as_a_whole(lake, store):
    lake.sql("CREATE TABLE t (v INT) USING parquet TBLPROPERTIES ('partition.end-input-to-done' = 'true')")
    lake.run("wait", "t", "--timeout", "0", code=124)
    lake.sql("INSERT OVERWRITE t VALUES (1)")
    lake.run("wait", "t", "--timeout", "0")


@on_every_store
def test_newer_than_tells_a_rerun_from_the_last_run(lake):
    lake.sql(create() + FILL)
    since = time.time()
    wait = ["wait", "t", "d=a,h=1", "--timeout", "0", "--newer-than"]
    assert "not new enough" in lake.run(*wait, str(since), code=124).stderr
    lake.run(*wait, "2020-01-01T00:00:00+02:00")
    time.sleep(1.1)  # An object's time has whole seconds.
    lake.sql("INSERT OVERWRITE t VALUES (1, 'a', 1)")
    lake.run(*wait, str(since))
    assert "seconds since 1970" in lake.run(*wait, "yesterday", code=2).stderr


@on_lab
@listed_and_registered
@pytest.mark.parametrize("op", ["HeadObject", "ListObjectsV2"])
@pytest.mark.parametrize("status, code", [(403, "AccessDenied"), (500, "InternalError")])
def test_only_not_found_means_not_yet(lake, lab, managed, op, status, code):
    lake.sql(create(managed=managed) + FILL)
    lab.fault("error", op=op, status=status, code=code)
    assert (
        str(status)
        in lake.run(
            "wait",
            "t",
            "d=a,h=1",
            "--timeout",
            "60" if status == 403 else "0.2",
            "-o",
            "storage.max-attempts=2",
            code=1,
        ).stderr
    )


def test_waiting_in_a_bucket_that_is_gone_is_an_error(lake, lab):
    lake.variables |= lab.environment()
    lab.call("seed", {"bucket": "other", "keys": [], "size": 0})
    lake.sql("CREATE TABLE t (v INT, d STRING) USING parquet PARTITIONED BY (d) LOCATION 's3://other/t'")
    lab.fault("error", status=404, code="NoSuchBucket")
    assert "NoSuchBucket" in lake.run("wait", "t", "d=a", "--timeout", "60", code=1).stderr


def test_a_timeout_takes_a_unit_and_a_single_look_is_not_called_one(lake):
    lake.sql(f"{create()} INSERT INTO t VALUES (1, 'a', 1)")
    lake.run("wait", "t", "d=a,h=1", "--timeout", "2h")
    assert "Timed out after" in lake.run("wait", "t", "d=b,h=1", "--timeout", "200ms", code=124).stderr
    said = lake.run("wait", "t", "d=b,h=1", "--timeout", "0", code=124).stderr
    assert "Not done in default.t" in said and "Timed out" not in said
