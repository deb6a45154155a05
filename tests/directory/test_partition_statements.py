"""SHOW, ADD and DROP PARTITION, MSCK, TRUNCATE, ALTER TABLE and the system tables."""

import pytest

from tests.support.helpers import (
    T,
    create,
    data_files,
    directories,
    listed_and_registered,
    on_disk_and_lab,
    on_lab,
    parquet,
    table_files,
)

pytestmark = [pytest.mark.usefixtures("with_sqlite"), pytest.mark.on_shared_catalogs]
FILL = "INSERT INTO t VALUES (1, 'a', 1), (2, 'a', 10), (3, 'a', 2), (4, 'ab', 1), (5, NULL, 1);"
NULL = "d=__HIVE_DEFAULT_PARTITION__/h=1"
ALL = [NULL, "d=a/h=1", "d=a/h=2", "d=a/h=10", "d=ab/h=1"]
SHOW = "SHOW PARTITIONS t"


@on_disk_and_lab
@listed_and_registered
def test_show_partitions(lake, managed):
    assert lake.column(create(managed=managed) + FILL + SHOW) == ALL
    assert lake.column(f"{SHOW} PARTITION (h = 1)") == [NULL, "d=a/h=1", "d=ab/h=1"]
    assert lake.column(f"{SHOW} PARTITION (d = 'z')") == []


@on_disk_and_lab
@listed_and_registered
@pytest.mark.parametrize(
    "spec, left",
    [
        ("d = 'a', h = 1", [2, 3, 4, 5]),
        ("d = 'a'", [4, 5]),
        ("h = 1", [2, 3]),
        ("d = NULL", [1, 2, 3, 4]),
        ("d = 'z'", [1, 2, 3, 4, 5]),
    ],
)
@pytest.mark.parametrize("statement", ["ALTER TABLE t DROP PARTITION", "TRUNCATE TABLE t PARTITION"])
def test_nothing_is_deleted_outside_the_partitions_named(lake, store, managed, statement, spec, left):
    lake.sql(create(managed=managed) + FILL)
    before = store.files()
    lake.using("--dry-run").sql(f"{statement} ({spec})")
    assert store.files() == before
    assert lake.column(f"{statement} ({spec}); SELECT v FROM t ORDER BY v") == left
    assert len(data_files(store)) == len(left)
    if "DROP" in statement:
        assert len(lake.column(SHOW)) == len(left)
    elif managed == "true":
        assert sorted(lake.column('SELECT record_count FROM "t$partitions"')) == [0] * (5 - len(left)) + [1] * len(left)


@on_disk_and_lab
@listed_and_registered
@pytest.mark.parametrize("statement", ["ALTER TABLE t DROP PARTITION", "TRUNCATE TABLE t PARTITION"])
def test_a_blank_or_missing_value_never_selects_a_partition(lake, managed, statement):
    lake.sql(create(managed=managed) + FILL)
    for spec, message in [
        ("d = ''", "cannot be blank"),
        ("d = ' ', h = 1", "cannot be blank"),
        ("d", "needs a value"),
        ("d = 'z', h = 1", "no partition d=z/h=1"),
    ]:
        assert message in lake.fails(f"{statement} ({spec})")
    assert lake.column(SHOW) == ALL and lake.column("SELECT count(*) FROM t") == [5]


@on_disk_and_lab
def test_an_unregistered_directory_is_never_dropped_or_truncated(lake, store):
    lake.sql(create() + FILL)
    store.put(f"{T}/d=a/h=7/f.parquet", parquet(v=[7]))
    assert "no partition" in lake.fails("ALTER TABLE t DROP PARTITION (d = 'a', h = 1), PARTITION (d = 'a', h = 7)")
    assert lake.column(SHOW) == ALL
    assert "PURGE" in lake.fails("ALTER TABLE t DROP PARTITION (d = 'a') PURGE")
    lake.sql(
        "ALTER TABLE t DROP IF EXISTS PARTITION (d = 'a', h = 7); TRUNCATE TABLE t; ALTER TABLE t DROP PARTITION (d = 'a')"
    )
    assert directories(store) == ["d=a/h=7"]


@on_disk_and_lab
@pytest.mark.each_catalog
def test_add_partition(lake, store):
    lake.sql(create())
    store.put(f"{T}/d=a/h=01/f.parquet", parquet(v=[1]))
    assert lake.column("ALTER TABLE t ADD PARTITION (d = 'a', h = 1) PARTITION (d = 'b', h = 1); SELECT v FROM t") == [
        1
    ]
    both = "PARTITION (d = 'c', h = 1) PARTITION (d = 'b', h = 1)"
    assert "none was added" in lake.fails(f"ALTER TABLE t ADD {both}")
    assert lake.column(SHOW) == ["d=a/h=1", "d=b/h=1"]
    assert len(lake.column(f"ALTER TABLE t ADD IF NOT EXISTS {both}; {SHOW}")) == 3
    assert "each of its keys" in lake.fails("ALTER TABLE t ADD PARTITION (d = 'x')")


@on_disk_and_lab
def test_a_partition_at_a_custom_location_is_read_and_written_there_and_kept_when_dropped(lake, store):
    store.put("elsewhere/f.parquet", parquet(v=[1]))
    add = "ALTER TABLE t ADD PARTITION (d = '{}', h = 1) LOCATION '" + store.url + "/{}'"
    assert lake.rows(f"{create()} {add.format('a', 'elsewhere')}; FROM t") == [(1, "a", 1)]
    lake.sql(f"CREATE TABLE other (v INT) USING parquet LOCATION '{store.url}/theirs'")
    for location in ["elsewhere", "elsewhere/below", "theirs", f"{T}/d=a", "default.db"]:
        assert "overlaps" in lake.fails(add.format("b", location))
    assert lake.column(
        "INSERT OVERWRITE t VALUES (2, 'a', 1); MSCK REPAIR TABLE t SYNC PARTITIONS; SELECT v FROM t"
    ) == [2]
    assert data_files(store) == []
    assert "are kept" in lake.sql("ALTER TABLE t DROP PARTITION (d = 'a')")
    assert len(store.files("elsewhere")) == 1 and lake.column(SHOW) == []


@on_lab
@pytest.mark.parametrize(
    "clause, expected",
    [
        ("", ["a", "gone", "new"]),
        ("ADD PARTITIONS", ["a", "gone", "new"]),
        ("DROP PARTITIONS", ["a"]),
        ("SYNC PARTITIONS", ["a", "new"]),
    ],
)
def test_repair_touches_no_file(lake, store, lab, clause, expected):
    lake.sql(create("v INT, d STRING", "d") + "INSERT INTO t VALUES (1, 'a'); ALTER TABLE t ADD PARTITION (d = 'gone')")
    store.put(f"{T}/d=new/f.parquet", parquet(v=[2]))
    lab.fault("error", op="ListObjectsV2", nth=1, status=403, code="AccessDenied")
    lake.fails(f"MSCK REPAIR TABLE t {clause}")
    assert lake.column(SHOW) == ["d=a", "d=gone"]
    lab.reset()
    assert lake.column(f"MSCK REPAIR TABLE t {clause}; {SHOW}") == [f"d={d}" for d in expected]
    assert set(lab.call("stats")["ops"]) == {"ListObjectsV2"}


@on_disk_and_lab
def test_sync_keeps_the_null_partition_of_value_only_paths(lake):
    lake.sql(create(format_table__partition_path_only_value="true") + FILL)
    assert lake.column(f"MSCK REPAIR TABLE t SYNC PARTITIONS; {SHOW}") == ALL
    assert lake.column("SELECT v FROM t WHERE d IS NULL") == [5]


@on_disk_and_lab
@listed_and_registered
def test_system_tables(lake, store, managed):
    lake.sql(
        create("v INT, d DATE", "d", managed=managed)
        + "INSERT INTO t VALUES (1, '2026-05-01'), (2, '2026-05-01'), (3, '2026-05-02')"
    )
    store.delete(f"{T}/d=2026-05-02/_SUCCESS")
    first, second = lake.records('FROM default."t$partitions"')
    (name, size), *_ = [(name, size) for name, size in sorted(table_files(store).items()) if size]
    assert first.pop("last_update_time") > "2026" and second["done"] is False
    rows = 2 if managed == "true" else None
    assert first == {
        "partition": "d=2026-05-01",
        "record_count": rows,
        "file_size_in_bytes": size,
        "file_count": 1,
        "done": True,
    }
    assert lake.rows("FROM `t$files`")[0][:5] == ("d=2026-05-01", f"{store.url}/{T}/{name}", "parquet", 2, size)
    assert "$partitions and $files" in lake.fails('FROM "t$snapshots"')


@pytest.fixture(params=["sqlite", "filesystem"])
def any_lake(request, lake):
    if request.param == "filesystem":
        lake.flags = ["--catalog", "filesystem"]
    return lake


@on_disk_and_lab
def test_tables_can_be_swapped_by_renaming(any_lake, store):
    lake = any_lake
    lake.sql("CREATE DATABASE old; CREATE TABLE t (v INT) USING parquet; CREATE TABLE u USING parquet AS SELECT 2 AS v")
    assert "is taken" in lake.fails("ALTER TABLE u RENAME TO t")
    lake.sql("ALTER TABLE t RENAME TO old.t; CREATE TABLE t USING parquet AS SELECT 1 AS v; ALTER TABLE u RENAME TO w")
    assert lake.column("SHOW TABLES") == ["t", "w"]
    assert lake.column("FROM old.t; DROP DATABASE old CASCADE; FROM t; FROM w") == [1, 2]
    lake.sql("DROP TABLE t; DROP TABLE w")
    assert store.files("default.db") == {}


def test_partitions_stay_registered_through_a_rename(lake):
    assert lake.column(f"{create()} {FILL} ALTER TABLE t RENAME TO u; SHOW PARTITIONS u") == ALL


@pytest.mark.parametrize(
    "file_format, properties", [("parquet", {}), ("orc", {}), ("json", {}), ("csv", {}), ("csv", {"header": "true"})]
)
def test_a_new_column_is_null_in_old_files(any_lake, file_format, properties):
    rows = any_lake.rows(f"""{create("v INT, d INT", "d", file_format, "false", **properties)} INSERT INTO t VALUES (1, 1);
        ALTER TABLE t ADD COLUMN a STRING; INSERT INTO t VALUES (2, 1, 'x');
        ALTER TABLE t ADD COLUMNS (b INT COMMENT 'c'); INSERT INTO t BY NAME SELECT 9 AS b, 1 AS d, 3 AS v; FROM t ORDER BY v""")
    assert rows == [(1, 1, None, None), (2, 1, "x", None), (3, 1, None, 9)]


def test_properties(any_lake):
    lake = any_lake
    lake.sql(create(managed="false") + "ALTER TABLE t SET TBLPROPERTIES ('target-file-size' = '1 mb')")
    assert ("target-file-size", "1 mb") in lake.rows("SHOW TBLPROPERTIES t")
    lake.sql(
        "ALTER TABLE t UNSET TBLPROPERTIES ('target-file-size'); ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('target-file-size')"
    )
    before = lake.rows("DESCRIBE EXTENDED t")
    for change, message in [
        ("UNSET TBLPROPERTIES ('target-file-size')", "does not set"),
        ("SET TBLPROPERTIES ('no-such' = '1')", "no option"),
        ("SET TBLPROPERTIES ('file.format' = 'orc')", "cannot change"),
        ("SET TBLPROPERTIES ('format-table.partition-path-only-value' = 'true')", "cannot change"),
        ("SET TBLPROPERTIES ('csv.mode' = 'permissive')", "is for csv tables"),
        ("ADD COLUMN V INT", "Two columns"),
        ("ADD COLUMN x INT NOT NULL", "Leave out NOT NULL"),
        ("RENAME COLUMN d TO x", "key"),
    ]:
        assert message in lake.fails(f"ALTER TABLE t {change}")
    assert lake.rows("DESCRIBE EXTENDED t") == before and "target-file-size" not in str(before)
