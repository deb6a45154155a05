"""ANALYZE TABLE, and what the planner makes of its counts."""

import os
import re
import shutil

import pytest

from tests.support.helpers import (
    T,
    both_formats,
    create,
    data_files,
    most_at_once,
    on_disk_and_lab,
    on_lab,
    parquet,
    seed,
)

pytestmark = [pytest.mark.usefixtures("with_sqlite"), pytest.mark.on_shared_catalogs]
FULL = "ANALYZE TABLE t COMPUTE STATISTICS;"
NOSCAN = "ANALYZE TABLE t COMPUTE STATISTICS NOSCAN;"
REPAIR = "MSCK REPAIR TABLE t;"
COUNTS = 'SELECT partition, record_count, file_count FROM "t$partitions"'


@pytest.fixture
def unknown(request):
    """What becomes of a count that can no longer be told. The REST protocol cannot take it back."""
    return lambda old: old if request.node.callspec.params["shared_catalog"] == "rest" else None


@pytest.fixture
def table(lake, store):
    """Three partitions that another tool wrote, registered without statistics."""
    lake.sql(create())
    for path, rows in [("d=a/h=1/x", 2), ("d=a/h=1/y", 3), ("d=a/h=02/x", 1), ("d=b/h=1/x", 4)]:
        store.put(f"{T}/{path}.parquet", parquet(v=list(range(rows))))
    lake.sql(REPAIR)


@on_disk_and_lab
@pytest.mark.each_catalog
def test_noscan_leaves_rows_unknown_and_later_keeps_them(lake, store, table):
    assert lake.rows(COUNTS) == [(name, None, None) for name in ["d=a/h=1", "d=a/h=2", "d=b/h=1"]]
    assert lake.rows(NOSCAN + COUNTS) == [("d=a/h=1", None, 2), ("d=a/h=2", None, 1), ("d=b/h=1", None, 1)]
    assert lake.rows(FULL + FULL + COUNTS) == [("d=a/h=1", 5, 2), ("d=a/h=2", 1, 1), ("d=b/h=1", 4, 1)]
    store.delete(f"{T}/d=a/h=1/y.parquet")
    assert lake.rows(NOSCAN + COUNTS)[0] == ("d=a/h=1", 5, 1)
    assert lake.rows(FULL + COUNTS)[0] == ("d=a/h=1", 2, 1)
    assert lake.rows('SELECT sum(file_size_in_bytes), count(last_update_time) FROM "t$partitions"') == [
        (sum(store.files(T).values()), 3)
    ]


@on_disk_and_lab
def test_it_never_adds_or_drops_a_partition_and_an_empty_one_has_zero_rows(lake, store, table, unknown):
    store.put(f"{T}/d=new/h=1/x.parquet", parquet(v=[1]))
    store.delete(f"{T}/d=b/h=1/x.parquet")
    assert lake.rows(NOSCAN + COUNTS)[2:] == [("d=b/h=1", None, 0)]
    assert lake.rows(FULL + COUNTS)[2:] == [("d=b/h=1", 0, 0)]
    store.put(f"{T}/d=b/h=1/x.parquet", parquet(v=[1]))
    assert lake.rows(NOSCAN + COUNTS)[2:] == [("d=b/h=1", unknown(0), 1)]


def test_a_partition_whose_directory_is_gone_is_empty(lake, store, table):
    lake.sql(FULL)
    shutil.rmtree(store.root / T / "d=b")
    assert lake.rows(FULL + COUNTS)[2:] == [("d=b/h=1", 0, 0)]


@pytest.mark.parametrize("statement", [FULL, NOSCAN])
def test_the_update_time_is_the_newest_data_files(lake, store, table, statement):
    store.put(f"{T}/d=a/h=1/_SUCCESS", b"")
    for name, seconds in [("x.parquet", 1_700_000_000), ("y.parquet", 1_600_000_000)]:
        os.utime(store.root / T / "d=a/h=1" / name, (seconds, seconds))
    times = 'SELECT epoch_ms(last_update_time) FROM "t$partitions" ORDER BY partition'
    assert lake.column(statement + times)[0] == 1_700_000_000_000


@pytest.mark.parametrize(
    "spec, measured",
    [
        ("d = 'a'", [5, 1, None]),
        ("d = 'a', h", [5, 1, None]),
        ("h = '002', D = 'a'", [None, 1, None]),
        ("d, h", [5, 1, 4]),
    ],
)
def test_partition_selects_a_leading_run_by_value(lake, table, spec, measured):
    assert [row[1] for row in lake.rows(f"ANALYZE TABLE t PARTITION ({spec}) COMPUTE STATISTICS; {COUNTS}")] == measured


@pytest.mark.parametrize(
    "rest, message",
    [
        ("PARTITION (h = 1) COMPUTE STATISTICS", "leading run"),
        ("PARTITION (d, h = 1) COMPUTE STATISTICS", "leading run"),
        ("PARTITION (d = 'z') COMPUTE STATISTICS", "no registered partition under d=z"),
        ("PARTITION (v = 1) COMPUTE STATISTICS", "not a partition key"),
        ("PARTITION (d = ' ') COMPUTE STATISTICS", "cannot be blank"),
        ("PARTITION (d = '') COMPUTE STATISTICS", "cannot be blank"),
        ("COMPUTE STATISTICS FOR COLUMNS v", "FOR COLUMNS"),
        ("COMPUTE STATISTICS FOR ALL COLUMNS", "FOR COLUMNS"),
        ("CACHE METADATA COMPUTE STATISTICS", "CACHE METADATA"),
        ("", "expected COMPUTE STATISTICS"),
    ],
)
def test_refusals(lake, table, rest, message):
    assert message in lake.fails(f"ANALYZE TABLE t {rest}")


def test_a_partition_at_a_custom_location_is_refused(lake, store, table):
    lake.sql(f"ALTER TABLE t ADD PARTITION (d = 'c', h = 1) LOCATION '{store.url}/elsewhere'")
    assert "d=c/h=1, which is at a custom location" in lake.fails(FULL)
    assert [row[1] for row in lake.rows(COUNTS)] == [None] * 4
    lake.sql("ANALYZE TABLE t PARTITION (d = 'a') COMPUTE STATISTICS")


def test_the_cure_that_a_refusal_names_works(lake):
    lake.sql(create(managed="false") + "INSERT INTO t VALUES (1, 'a', 1)")
    (cure,) = re.findall(r"Run (ALTER TABLE .*\))\.", lake.fails(FULL))
    assert lake.rows(f"{cure}; {FULL} {COUNTS}") == [("d=a/h=1", 1, 1)]

    lake.flags = ["--catalog", "filesystem"]
    lake.sql("CREATE TABLE u (v INT, d INT) USING parquet PARTITIONED BY (d)")
    assert "--catalog sqlite:FILE" in lake.fails("ANALYZE TABLE u COMPUTE STATISTICS")


@on_disk_and_lab
def test_it_counts_exactly_what_a_scan_reads(lake, store, table):
    for path in [
        "_temporary/0/x.parquet",
        "__magic/x.parquet",
        ".x.parquet.crc",
        "_SUCCESS",
        "notes.txt",
        "nested/000000_0",
    ]:
        store.put(f"{T}/d=b/h=1/{path}", parquet(v=[1]))
    assert lake.rows(FULL + COUNTS)[2] == ("d=b/h=1", 5, 2)
    assert lake.column("SELECT count(*) FROM t WHERE d = 'b'") == [5]


@on_disk_and_lab
@both_formats
def test_an_unreadable_footer_makes_only_its_partitions_count_unknown(lake, store, file_format, unknown):
    lake.sql(create(file_format=file_format) + "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1), (3, 'b', 1)")
    store.put(f"{T}/d=a/h=1/broken", b"no footer here")
    assert "d=a/h=1/broken" in lake.sql(FULL)
    assert lake.rows(COUNTS) == [("d=a/h=1", unknown(1), 2), ("d=b/h=1", 2, 1)]


def test_a_format_without_footers_has_unknown_rows(lake, unknown):
    assert lake.rows(create(file_format="csv") + "INSERT INTO t VALUES (1, 'a', 1);" + FULL + COUNTS) == [
        ("d=a/h=1", unknown(1), 1)
    ]


@on_lab
@pytest.mark.parametrize("statement", [FULL, NOSCAN])
@pytest.mark.parametrize("page", [1, 2])
def test_a_failed_listing_stores_nothing(lake, store, lab, table, statement, page):
    before = lake.rows(FULL + COUNTS)
    seed(store, [f"{T}/d=b/h=1/{i}.parquet" for i in range(1500)] + [f"{T}/d=a/h=1/z.parquet"], parquet(v=[1]))
    lab.fault("error", op="ListObjectsV2", key="d=b", nth=page, times=0, status=404, code="NoSuchKey")
    assert "Cannot list" in lake.fails(statement)
    assert lake.rows(COUNTS) == before


@on_lab
@both_formats
@pytest.mark.parametrize("setting, expected", [("", 8), ("20", 20), ("0", 1), ("-3", 1)])
def test_parallelism_bounds_the_requests_and_a_footer_takes_one(lake, store, lab, file_format, setting, expected):
    lake.sql(create(file_format=file_format) + "INSERT INTO t SELECT range, 'a', range % 30 FROM range(90)")
    lab.reset()
    lab.fault("hang", op="GetObject")
    job = lake.start(
        "sql", "-c", (f"SET 'paimon.format-table.statistics.parallelism' = '{setting}';" if setting else "") + FULL
    )
    lab.wait_until_held(expected)
    lab.heal()
    job.communicate()
    assert most_at_once(lab.log()) == expected
    assert len(lab.log("GetObject")) == len(data_files(store)) and lab.log("HeadObject") == []
    assert {row[1] for row in lake.rows(COUNTS)} == {3}


@on_lab
def test_parallelism_bounds_the_listings_too(lake, store, lab):
    lake.sql(create() + "INSERT INTO t SELECT 1, 'a', range FROM range(12)")
    seed(store, [f"{T}/d=a/h={h}/_other{i}" for h in range(12) for i in range(600)], b"")
    lab.reset()
    lab.fault("hang", op="ListObjectsV2", key="d=a", nth=2, times=0)
    job = lake.using("-o", "format-table.statistics.parallelism=3").start("sql", "-c", NOSCAN)
    lab.wait_until_held(3)
    lab.heal()
    job.communicate()
    assert job.returncode == 0 and most_at_once(lab.log("ListObjectsV2")) == 3
    assert [e for e in lab.log("GetObject") if e["key"].endswith(".parquet")] == []


def scans(lake, query):
    """The row count and the optimiser's estimate of each scan in the plan."""
    plan = "\n".join(lake.column(f"EXPLAIN {query}"))
    return re.findall(r"Row count: (\w+).*?~([\d,]+) row", plan, re.DOTALL)


def test_the_planner_gets_counts_after_pruning_but_never_answers_from_them(lake, store, table):
    lake.sql(NOSCAN)
    ((count, estimate),) = scans(lake, "FROM t")
    assert count == "unknown" and estimate != "0"
    lake.sql(FULL)
    assert scans(lake, "FROM t") == [("10", "10")]
    assert scans(lake, "FROM t WHERE d = 'a'") == [("6", "6")]
    store.put(f"{T}/d=a/h=1/z.parquet", parquet(v=[1] * 100))
    assert scans(lake, "FROM t WHERE d = 'a'") == [("6", "6")]
    assert lake.column("SELECT count(*) FROM t WHERE d = 'a'") == [106]
