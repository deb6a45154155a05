"""What each kind of write leaves in a table."""

import pytest

from tests.support.helpers import (
    LISTED,
    T,
    both_formats,
    data_files,
    directories,
    listed_and_registered,
    on_disk_and_lab,
    on_every_store,
    on_lab,
    parquet,
    seed,
    table_files,
    unless_sanitized,
)

pytestmark = pytest.mark.on_shared_catalogs


@on_every_store
@both_formats
@pytest.mark.each_catalog
def test_a_backfill_leaves_the_other_days_untouched(lake, store, file_format):
    lake.sql(f"CREATE TABLE t USING {file_format} PARTITIONED BY (d) AS SELECT range AS d, 'old' AS v FROM range(30)")
    before = set(data_files(store))

    said = lake.sql("INSERT OVERWRITE t VALUES (3, 'new'), (17, 'new')")

    assert {path.split("/")[0] for path in before ^ set(data_files(store))} == {"d=3", "d=17"}
    assert lake.rows("FROM t ORDER BY d") == [(d, "new" if d in (3, 17) else "old") for d in range(30)]
    assert "2 rows in 2 files" in said and "2 partitions" in said and "replacing 2 files" in said
    assert store.staged() == []


@on_every_store
def test_one_file_replaces_six(lake, store):
    lake.sql("CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d);" + "INSERT INTO t VALUES (0, 1);" * 6)
    assert len(data_files(store)) == 6
    lake.sql("INSERT OVERWRITE t VALUES (7, 1)")
    assert len(data_files(store)) == 1
    assert lake.rows("FROM t") == [(7, 1)]


OLD = [(0, "a", 1), (0, "a", 2), (0, "b", 1)]
NONE = " WHERE false"


@on_disk_and_lab
@listed_and_registered
@pytest.mark.parametrize(
    "statement, expected",
    [
        ("INSERT INTO t SELECT 9, 'a', 1", [*OLD, (9, "a", 1)]),
        ("INSERT INTO t PARTITION (h = 5) SELECT 9, 'a'", [*OLD, (9, "a", 5)]),
        ("INSERT OVERWRITE t SELECT 9, 'a', 1", [*OLD[1:], (9, "a", 1)]),
        ("INSERT OVERWRITE t SELECT 9, 'a', 1" + NONE, OLD),
        ("INSERT OVERWRITE t PARTITION (d = 'a', h) SELECT 9, 1", [*OLD[1:], (9, "a", 1)]),
        ("INSERT OVERWRITE TABLE t PARTITION (h = 1, d = 'a') SELECT 9", [*OLD[1:], (9, "a", 1)]),
        ("INSERT OVERWRITE t PARTITION (d = 'a', h = 1) SELECT 9" + NONE, OLD[1:]),
        ("INSERT OVERWRITE t PARTITION (d = 'a') SELECT 9, 3", [OLD[2], (9, "a", 3)]),
        ("INSERT OVERWRITE t PARTITION (d = 'a') SELECT 9, 3" + NONE, OLD[2:]),
        ("SET 'dynamic-partition-overwrite' = false; INSERT OVERWRITE t SELECT 9, 'c', 1", [(9, "c", 1)]),
        ("SET 'dynamic-partition-overwrite' = false; INSERT OVERWRITE t SELECT 9, 'c', 1" + NONE, []),
        (
            "SET dynamic-partition-overwrite=false; INSERT OVERWRITE t PARTITION (d='a', h) SELECT 9, 3",
            [OLD[2], (9, "a", 3)],
        ),
        ("INSERT OVERWRITE t SELECT v + 1, d, h FROM t WHERE d = 'b'", [*OLD[:2], (1, "b", 1)]),
    ],
)
def test_each_mode_replaces_what_it_names(sqlite_lake, managed, statement, expected):
    rows = sqlite_lake.rows(f"""
        CREATE TABLE t (v INT, d STRING, h INT) USING parquet PARTITIONED BY (d, h)
          TBLPROPERTIES ('metastore.partitioned-table' = '{managed}');
        INSERT INTO t VALUES {", ".join(map(str, OLD))};
        {statement};
        FROM t ORDER BY ALL""")
    assert rows == expected


@on_disk_and_lab
def test_a_table_without_partitions_is_replaced_whole(lake):
    lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v; INSERT INTO t VALUES (2)")
    assert lake.column("INSERT OVERWRITE t VALUES (3); FROM t") == [3]
    assert lake.column("INSERT OVERWRITE t SELECT 4 WHERE false; FROM t") == []


@on_every_store
def test_a_cast_that_fails_late_changes_nothing(lake, store):
    lake.sql("""CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d)
                  TBLPROPERTIES ('write-buffer-size' = '1 mb', 'target-file-row-num' = '1000');
                INSERT INTO t VALUES (-1, 0), (-2, 1)""")
    before = table_files(store)
    said = lake.fails("INSERT OVERWRITE t SELECT if(range = 149999, 'x', range::TEXT), range % 2 FROM range(200000)")
    assert "Column 'v' is INT, but row 150000 has 'x'" in said and "Nothing was written" in said
    assert table_files(store) == before
    assert store.staged() == []


@on_disk_and_lab
def test_what_is_not_data_is_neither_read_nor_deleted(lake, store):
    lake.sql(f"CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d) {LISTED}")
    spared = ["d=1/__magic_x/part.parquet", "d=1/.hive-staging/0", "d=1/x/_temporary/0", "d=1/notes.txt", "_x/d=1/a"]
    for path in [*spared, "d=1/000000_0", "d=1/nested/part.parquet"]:
        store.put(f"{T}/{path}", parquet(v=[1]))
    store.put(f"{T}/d=1/empty.parquet", b"")

    done = lake.run("sql", "-c", "SELECT count(*) AS n FROM t")
    assert done.stdout == '{"n":2}\n'
    assert "notes.txt" in done.stderr and "empty.parquet" in done.stderr and "magic" not in done.stderr
    assert lake.column("INSERT OVERWRITE t VALUES (5, 1); SELECT v FROM t") == [5]
    assert {path for path in table_files(store) if "data-" not in path} == {*spared, "d=1/empty.parquet"}


@on_every_store
@listed_and_registered
def test_jobs_on_different_partitions_all_land(sqlite_lake, store, managed):
    sqlite_lake.sql(f"""CREATE TABLE t (v BIGINT, d INT) USING parquet PARTITIONED BY (d)
        TBLPROPERTIES ('metastore.partitioned-table' = '{managed}', 'target-file-row-num' = '20000')""")
    jobs = [
        sqlite_lake.start("sql", "-c", f"INSERT OVERWRITE t SELECT range, {d} FROM range(200000)") for d in range(3)
    ]
    failing = sqlite_lake.start("sql", "-c", "INSERT INTO t SELECT if(range < 150000, '1', 'x'), 9 FROM range(200000)")
    for job in [*jobs, failing]:
        job.communicate()
    assert [job.returncode for job in [*jobs, failing]] == [0, 0, 0, 1]
    assert sqlite_lake.rows("SELECT d, count(*) FROM t GROUP BY d ORDER BY d") == [(d, 200000) for d in range(3)]
    assert store.staged() == []


@unless_sanitized
@on_disk_and_lab
@both_formats
@pytest.mark.exhaustive
def test_5000_partitions_fit_in_512_mib(lake, file_format):
    run = lake.measure(
        f"CREATE TABLE t USING {file_format} PARTITIONED BY (d) AS "
        "SELECT range % 5000 AS d, range AS v, md5(range::TEXT) AS s FROM range(50000)"
    )
    assert run.peak_mib < 512
    assert lake.rows("SELECT count(DISTINCT d), count(*) FROM t") == [(5000, 50000)]


@unless_sanitized
@pytest.mark.exhaustive
def test_shuffled_rows_make_one_file_per_partition_within_the_memory_limit(lake, store):
    run = lake.using("-o", "memory-limit=384mb").measure(
        "CREATE TABLE t USING parquet PARTITIONED BY (d) AS "
        "SELECT (hash(range) % 1000)::INT AS d, range AS v, repeat('x', 60) AS s FROM range(10000000)"
    )
    assert run.peak_mib < 384
    assert len(data_files(store)) == len(directories(store)) == 1000
    assert lake.rows("SELECT count(*), sum(v), count(*) FILTER (d <> hash(v) % 1000) FROM t") == [
        (10**7, 10**7 * (10**7 - 1) // 2, 0)
    ]


@both_formats
def test_files_roll_near_the_target_size(lake, store, file_format):
    lake.sql(f"""CREATE TABLE t USING {file_format} TBLPROPERTIES ('target-file-size' = '1 mb')
                 AS SELECT range AS v, md5(range::TEXT) AS s FROM range(400000)""")
    sizes = sorted(table_files(store).values())
    assert len(sizes) > 4 and all(0.9 < size / 2**20 < 1.25 for size in sizes[1:])
    assert lake.rows("SELECT count(DISTINCT v) FROM t") == [(400000,)]


@on_every_store
def test_a_file_of_several_upload_parts_reads_back_in_order(lake, store):
    lake.sql("CREATE TABLE t USING parquet AS SELECT range AS v, sha256(range::TEXT) AS s FROM range(400000)")
    (size,) = table_files(store).values()
    assert size > 20 << 20
    assert lake.rows(
        "SELECT count(*) FROM (SELECT *, row_number() OVER () - 1 AS n FROM t) WHERE v = n AND s = sha256(v::TEXT)"
    ) == [(400000,)]


@on_lab
@pytest.mark.parametrize(
    "key_type, name, condition",
    [
        ("STRING", "k{}", "d = 'k4321'"),
        ("INT", "{}", "d = 4321"),
        ("INT", "{}", "d IN (4321, 20000) AND v > 0"),
    ],
)
def test_one_partition_of_10000_is_found_without_listing_the_rest(lake, store, lab, key_type, name, condition):
    lake.sql(f"CREATE TABLE t (v BIGINT, d {key_type}) USING parquet PARTITIONED BY (d) {LISTED}")
    seed(store, [f"{T}/d={name.format(i + 1)}/f.parquet" for i in range(10000)], parquet(v=[1]))
    lab.reset()
    assert lake.column(f"SELECT v FROM t WHERE {condition}") == [1]
    listings = ["/_lochan/" in e["key"] for e in lab.log("ListObjectsV2") if T in e["key"]]
    assert listings.count(False) <= 3 and listings.count(True) == 2
    assert [e["key"].split("/")[-2] for e in lab.log("GetObject") if T in e["key"]] == [f"d={name.format(4321)}"]


@on_disk_and_lab
def test_a_dry_run_reports_and_changes_nothing(lake, store):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT range AS d, 0 AS v FROM range(3)")
    before = store.files()
    size = next(size for path, size in before.items() if "d=1/" in path)
    dry = lake.using("--dry-run")

    assert dry.rows("INSERT OVERWRITE t VALUES (1, 5), (1, 6), (7, 0)") == [("d=1", 1, size, 2, 1), ("d=7", 0, 0, 1, 0)]
    said = dry.sql("DROP TABLE t; CREATE DATABASE x; CREATE TABLE x.u (v INT) USING orc; INSERT INTO x.u VALUES (1)")
    assert "would drop default.t and delete" in said and "would delete 0 files from x.u and add 1 row" in said
    assert "row 1 has 'x'" in dry.fails("INSERT INTO t VALUES (1, 'x')")
    assert store.files() == before and store.staged() == []


def test_reading_and_dry_runs_create_no_warehouse(lake, store):
    lake.using("--dry-run").sql("SHOW TABLES; CREATE TABLE t USING parquet AS SELECT 1 AS v")
    assert not store.root.exists()


def test_a_directory_that_cannot_be_made_is_found_before_any_delete(lake, store):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 0 AS v, 1 AS d")
    store.put(f"{T}/d=2", b"in the way")
    assert "Nothing was written" in lake.fails("INSERT OVERWRITE t VALUES (1, 1), (1, 2)")
    store.delete(f"{T}/d=2")
    assert lake.rows("FROM t") == [(0, 1)]


def test_a_field_that_a_row_column_lacks_is_refused(lake):
    lake.sql("CREATE TABLE t (r ARRAY<ROW<a INT, b INT>>) USING parquet")
    assert "has no field 'bb'" in lake.fails("INSERT INTO t SELECT [{a: 1, bb: 2}]")
