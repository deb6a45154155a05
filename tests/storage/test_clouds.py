"""Tables on Azure and Google Cloud: on Microsoft's emulator, and on the stand-in."""

import itertools
import json
import signal
import threading

import pytest

from tests.support.crashes import BOTH, NEW, OLD, OVERWRITE, ROWS, fill, finish
from tests.support.helpers import T, data_files, markers, on_other_clouds
from tests.support.store_proxy import in_front_of
from tools import clouds
from tools.program import Lochan

every_kind = pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])


@on_other_clouds
@every_kind
@pytest.mark.each_store
def test_a_table_lives_its_whole_life(sqlite_lake, store, using):
    lake = sqlite_lake
    lake.sql(
        f"CREATE TABLE t (id INT, who STRING, d STRING) USING {using} PARTITIONED BY (d);"
        "INSERT INTO t VALUES (1, 'ann', 'a b'), (2, 'bob', 'a b'), (3, 'cyd', 'é+%&=')"
    )
    [first] = lake.column('SELECT max(version) FROM "t$history"')
    loaded = lake.rows(ROWS)
    assert loaded == [(1, "ann", "a b"), (2, "bob", "a b"), (3, "cyd", "é+%&=")]
    lake.sql("INSERT OVERWRITE t VALUES (4, 'dan', 'a b'); UPDATE t SET who = 'eve' WHERE id = 3")
    assert lake.rows(ROWS) == [(3, "eve", "é+%&="), (4, "dan", "a b")]
    assert lake.rows(f"FROM t VERSION AS OF {first} ORDER BY ALL") == loaded
    assert lake.rows(f"RESTORE TABLE t TO VERSION AS OF {first}; {ROWS}") == loaded

    lake.sql("DELETE FROM t WHERE id = 2")
    erasure = finish(lake.start("sql", "-c", "VACUUM t RETAIN 0 HOURS"))
    # An HMAC key cannot ask whether the bucket keeps deleted objects.
    assert erasure[0] == store.url.startswith("gs:"), erasure
    assert not any(b"bob" in store.get(path) for path in store.files())
    assert lake.rows(ROWS) == [loaded[0], loaded[2]]

    for _ in range(2):
        lake.sql(f"COPY t TO '{store.url}/out/t.csv' (OVERWRITE)")
    assert lake.rows(f"FROM '{store.url}/out/*.csv' ORDER BY ALL") == [loaded[0], loaded[2]]
    lake.sql("DROP TABLE t")
    assert store.files(T) == {} and store.staged() == []


@on_other_clouds
@pytest.mark.each_store
def test_writers_at_once_leave_one_writers_rows_with_no_catalog_but_the_store(lake):
    fill(lake, managed="false")
    jobs = [lake.start("sql", "-c", f"INSERT OVERWRITE t VALUES ({n}, 'a'), ({n}, 'b')") for n in range(1, 5)]
    assert [finish(job)[0] for job in jobs] == [0] * 4
    assert lake.rows(ROWS) in [[(n, "a"), (n, "b")] for n in range(1, 5)]


@pytest.mark.parametrize("store", ["azurite", "minio"], indirect=True)
@pytest.mark.exhaustive
def test_an_overwrite_that_is_killed_after_any_request_leaves_the_old_rows_or_the_new(lake, store):
    """tests/recovery has the same for the stand-ins, with more writes and more kinds of failure."""
    fill(lake, managed="false")
    outcomes, turn = set(), threading.Lock()

    def handle(_, forward):
        with turn:
            if job.poll() is not None:
                return 503, {}, b""
            reply = forward()
            if next(requests) == nth:
                job.kill()
                job.wait()
            return reply

    with in_front_of(store.server, handle) as endpoint:
        proxied = Lochan(lake.warehouse, lake.flags, lake.variables | type(store.server)(endpoint).environment())
        for nth in itertools.count(1):  # noqa: B007
            requests = itertools.count(1)
            with turn:
                job = proxied.start("sql", "-c", OVERWRITE)
            code, _, said = finish(job)
            assert code in (0, -signal.SIGKILL), said
            lake.run("recover", "t")
            rows = lake.rows(ROWS)
            assert rows in (OLD, NEW) and markers(store) == BOTH and len(data_files(store)) == 2
            assert store.staged() == []
            outcomes.add(rows == NEW)
            if code == 0:
                break
            lake.sql("INSERT OVERWRITE t VALUES (0, 'a'), (0, 'b')")
    assert outcomes == {False, True}


AZURE_HOST = f"{clouds.ACCOUNT}.dfs.core.windows.net"


@pytest.mark.parametrize(
    ("store", "own", "other"),
    [
        ("disk", "", "FILE:"),
        ("disk", "", "file://"),
        ("lab", "s3://lake", "s3a://lake"),
        ("lab", "s3://lake", "S3N://lake"),
        ("azure", f"abfss://lake@{AZURE_HOST}", f"wasbs://lake@{clouds.ACCOUNT}.blob.core.windows.net"),
        ("azure", f"abfss://lake@{AZURE_HOST}", f"abfs://lake@{AZURE_HOST}"),
        ("azure", f"abfss://lake@{AZURE_HOST}", f"abfss://{AZURE_HOST}/lake"),
        ("gcs", "gs://lake", "gcs://lake"),
    ],
    indirect=["store"],
)
def test_a_path_that_was_recorded_under_another_spelling_resolves(sqlite_lake, store, own, other):
    lake, respelled = sqlite_lake, other + store.url.removeprefix(own)
    lake.sql("CREATE TABLE t USING iceberg AS SELECT 7 AS v")
    [newest] = sorted(path for path in store.files() if path.endswith(".metadata.json"))[-1:]
    metadata = json.loads(store.get(newest))
    metadata["location"] = f"{respelled}/{T}"
    for snapshot in metadata["snapshots"]:
        snapshot["manifest-list"] = f"{respelled}/{T}/metadata/{snapshot['manifest-list'].rpartition('/')[2]}"
    store.put(newest, json.dumps(metadata).encode())
    assert lake.column("INSERT INTO t VALUES (8); VACUUM t; FROM t ORDER BY v") == [7, 8]
    assert lake.column(f"FROM iceberg_scan('{respelled}/{T}/metadata/{newest.rpartition('/')[2]}')") == [7]


@pytest.mark.parametrize("store", ["gcs"], indirect=True)
def test_a_copy_in_another_cloud_is_read_there_although_the_bucket_has_the_same_name(sqlite_lake, store, lab):
    sqlite_lake.sql("CREATE TABLE t USING iceberg AS SELECT 7 AS v")
    lab.reset()
    elsewhere = sqlite_lake.using("-ogcs.endpoint=unusable://")
    assert elsewhere.column(f"FROM iceberg_scan('s3://lake/{store.prefix}{T}', guess_version = true)") == [7]
