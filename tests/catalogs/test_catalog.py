"""Databases and tables, on every catalog."""

import json
import shutil
import sqlite3

import pytest

from tests.support.helpers import MANAGED, T, on_disk_and_lab, on_every_database, parquet
from tools.program import Lochan


@pytest.fixture(params=["sqlite", "postgresql", "mysql", "filesystem", "rest", "hive", "glue"])
def any_lake(request, lake, sqlite_lake):
    if request.param in ("hive", "glue"):
        return request.getfixturevalue(f"{request.param}_lake")
    if request.param == "rest":
        return lake.using("--catalog", request.getfixturevalue("served").url)
    if request.param in ("postgresql", "mysql"):
        server = request.getfixturevalue(request.param)
        return lake.using("--catalog", server.address(server.new_database()))
    return sqlite_lake if request.param == "sqlite" else lake.using("--catalog", "filesystem")


@on_disk_and_lab
@pytest.mark.each_catalog
def test_databases(any_lake, store):
    lake = any_lake
    assert lake.column("SHOW DATABASES") == ["default"]
    lake.sql("CREATE DATABASE Sales COMMENT 'it''s ours'; CREATE DATABASE IF NOT EXISTS sales; CREATE SCHEMA a")
    assert lake.column("SHOW DATABASES") == ["a", "default", "sales"]
    assert lake.column("SHOW DATABASES LIKE 's*|a'") == ["a", "sales"]
    assert lake.rows("DESCRIBE DATABASE sales") == [("sales", f"{store.url}/sales.db", "it's ours")]
    assert "exists already" in lake.fails("CREATE DATABASE sales")
    assert "Did you mean 'sales'" in lake.fails("USE sale")
    assert lake.column("USE sales; CREATE TABLE t USING orc AS SELECT 1 AS v; SHOW TABLES") == ["t"]
    assert "add CASCADE" in lake.fails("DROP DATABASE sales")
    assert "always exists" in lake.fails("DROP DATABASE default")
    assert lake.column("DROP DATABASE sales CASCADE; DROP DATABASE IF EXISTS sales; SHOW DATABASES") == ["a", "default"]
    assert store.files("sales.db") == {}


@on_disk_and_lab
def test_dropping_deletes_a_tables_own_files_only(any_lake, store):
    store.put("theirs/f.parquet", parquet(v=[1]))
    any_lake.sql(f"""CREATE TABLE t USING parquet AS SELECT 1 AS v; CREATE TABLE t2 USING parquet AS SELECT 2 AS v;
                     CREATE TABLE adopted (v INT) USING parquet LOCATION '{store.url}/theirs/'""")
    assert any_lake.column("FROM adopted") == [1]
    assert "are kept" in any_lake.sql("DROP TABLE t; DROP TABLE adopted; DROP TABLE IF EXISTS t")
    assert store.files(T) == {} and list(store.files("theirs")) == ["f.parquet"]
    assert any_lake.column("SHOW TABLES") == ["t2"] and any_lake.column("FROM t2") == [2]


def test_show_create_table_makes_the_same_table(any_lake):
    any_lake.sql("""CREATE TABLE t (`a b` INT NOT NULL COMMENT 'it''s', r STRUCT<x: INT, `y;`: MAP<STRING, INT>>)
                    STORED AS orc PARTITIONED BY (dt DATE) COMMENT '; DROP TABLE t' TBLPROPERTIES (target-file-size = '1 mb')""")
    (statement,) = any_lake.column("SHOW CREATE TABLE t")
    described = any_lake.rows("DESCRIBE EXTENDED t")
    assert described[:3] == [
        ("a b", "INT NOT NULL", "it's", False),
        ("r", "ROW<x INT, `y;` MAP<STRING, INT>>", None, False),
        ("dt", "DATE", None, True),
    ]
    assert any_lake.rows(f"DROP TABLE t; {statement}; DESCRIBE EXTENDED t") == described
    assert ("partition.legacy-name", "false") in any_lake.rows("SHOW TBLPROPERTIES t")


@on_disk_and_lab
def test_a_failed_query_leaves_no_table(any_lake, store):
    any_lake.fails("CREATE TABLE t USING parquet AS SELECT if(range < 9000, '1', 'x')::INT AS v FROM range(10000)")
    assert any_lake.column("SHOW TABLES") == [] and store.files(T) == {}


@on_disk_and_lab
@pytest.mark.one_case
def test_of_many_creators_one_wins(any_lake):
    jobs = [any_lake.start("sql", "-c", f"CREATE TABLE t (c{i} INT) USING parquet") for i in range(6)]
    for job in jobs:
        job.communicate()
    (winner,) = [i for i, job in enumerate(jobs) if job.returncode == 0]
    assert any_lake.column("DESCRIBE t") == [f"c{winner}"]


@on_disk_and_lab
@pytest.mark.one_case
def test_locations_that_would_lose_files_are_refused(any_lake, store):
    store.put(f"{T}/f.parquet", parquet(v=[1]))
    assert "Add LOCATION" in any_lake.fails("CREATE TABLE t (v INT) USING parquet")
    for location, cause in [("", "contains the warehouse"), ("/default.db", "belongs to the catalog")]:
        assert cause in any_lake.fails(f"CREATE TABLE u (v INT) USING parquet LOCATION '{store.url}{location}'")
    any_lake.sql("CREATE TABLE owner (v INT) USING parquet")
    for location in "", "/default.db", "/default.db/owner/x":
        said = any_lake.fails(f"CREATE TABLE u (v INT) USING parquet LOCATION '{store.url}{location}'")
        assert any_lake.column("SHOW TABLES") == ["owner"]
    assert "is inside" in said and "default.owner" in said
    assert "holds data already" in any_lake.fails(
        f"CREATE TABLE u USING parquet LOCATION '{store.url}/{T}' AS SELECT 1 AS v"
    )


@pytest.mark.parametrize("catalog", [[], ["--catalog", "filesystem"]])
def test_a_copied_warehouse_stands_alone(lake, store, tmp_path, catalog):
    lake.using(*catalog).sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    copy = Lochan(str(shutil.copytree(store.root, tmp_path / "copy")), catalog)
    assert copy.column("INSERT OVERWRITE t VALUES (2); FROM t") == [2]
    assert lake.using(*catalog).column("FROM t") == [1]


@on_every_database
@pytest.mark.each_catalog
def test_only_registered_partitions_are_read_and_their_statistics_follow_writes(sql_lake, catalog, store):
    lake = sql_lake

    def statistics():
        rows = catalog.execute(
            "SELECT partition_name, record_count, file_count, file_size_in_bytes FROM lochan_partitions"
        )
        found = {name.decode() if isinstance(name, bytes) else name: rest for name, *rest in rows}
        for name, (_, _, size) in found.items():
            assert size in (None, sum(store.files(f"{T}/{name}").values()))
        return {name: (rows, files) for name, (rows, files, _) in found.items()}

    lake.sql(f"CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d) {MANAGED}")
    store.put(f"{T}/d=8/f.parquet", parquet(v=[8]))
    store.put(f"{T}/d=9/f.parquet", parquet(v=[9]))
    assert lake.column(
        "INSERT INTO t VALUES (1, 1), (2, 1), (3, 2); INSERT INTO t VALUES (4, 1); SELECT count(*) FROM t"
    ) == [4]
    assert statistics() == {"d=1": (3, 2), "d=2": (1, 1)}
    lake.sql("INSERT INTO t VALUES (0, 8); INSERT OVERWRITE t PARTITION (d = 3) SELECT 1 WHERE false")
    assert statistics() == {"d=1": (3, 2), "d=2": (1, 1), "d=3": (0, 0), "d=8": (None, None)}
    lake.sql("SET 'dynamic-partition-overwrite' = 'false'; INSERT OVERWRITE t VALUES (5, 1)")
    assert statistics() == {"d=1": (1, 1), "d=2": (0, 0), "d=3": (0, 0), "d=8": (0, 0)}
    assert list(store.files(f"{T}/d=9")) == ["f.parquet"]


def test_the_filesystem_catalog_says_it_cannot_manage_partitions(lake):
    lake = lake.using("--catalog", "filesystem")
    assert "--catalog sqlite:FILE" in lake.fails(
        f"CREATE TABLE t (v INT, d INT) USING parquet PARTITIONED BY (d) {MANAGED}"
    )
    assert lake.column("SHOW TABLES") == []


def test_names_are_in_paimons_tables(lake, store):
    lake.sql("CREATE DATABASE s; CREATE TABLE s.t (v INT) USING parquet")
    with sqlite3.connect(store.root / "_lochan/catalog.db") as catalog:
        assert catalog.execute("SELECT * FROM paimon_tables").fetchall() == [("jdbc", "s", "t")]
        assert ("jdbc", "s", "exists", "true") in catalog.execute("SELECT * FROM paimon_database_properties").fetchall()


def test_newer_and_damaged_catalogs_are_refused(lake, store):
    files = lake.using("--catalog", "filesystem")
    for each in (lake, files):
        each.sql("CREATE TABLE t (v INT) USING parquet")
    with sqlite3.connect(store.root / "_lochan/catalog.db") as catalog:
        catalog.execute("UPDATE lochan_version SET version = 99")
    assert "schema version 99" in lake.fails("SHOW TABLES")
    store.put("_lochan/catalog.db", b"x" * 5000)
    assert "not a database" in lake.fails("SHOW TABLES")

    path = "_lochan/tables/default/t.json"
    store.put(path, json.dumps(json.loads(store.get(path)) | {"version": 99}).encode())
    assert "format version 99" in files.fails("FROM t")
    store.put(path, b"{")
    assert "is damaged" in files.fails("FROM t")


def test_a_drop_never_deletes_another_tables_files(any_lake, store):
    any_lake.sql(f"""CREATE DATABASE s; CREATE TABLE s.a USING parquet AS SELECT 1 AS v;
                     CREATE TABLE s.b (v INT) USING parquet LOCATION '{store.url}/s.db/a'""")
    assert "Drop s.b first" in any_lake.fails("DROP TABLE s.a")
    assert any_lake.column("FROM s.b; DROP DATABASE s CASCADE; SHOW DATABASES") == [1, "default"]


@pytest.mark.parametrize(
    "path, code, message",
    [
        ("snapshot/snapshot-1", 1, "a Paimon snapshot table"),
        ("metadata/v1.metadata.json", 1, "an Iceberg table"),
        ("_delta_log/0.json", 1, "a Delta table"),
        ("k=1/f.parquet", 1, "Add it to PARTITIONED BY"),
        ("other=1/f.parquet", 1, "Add it to PARTITIONED BY"),
        ("report.xyz", 0, "report.xyz"),
        ("README", 0, "skips files"),
    ],
)
def test_adopting_what_the_definition_does_not_describe_is_never_silent(lake, store, path, code, message):
    store.put(f"data/{path}", b"text")
    assert message in lake.fails(f"CREATE TABLE t (v INT, k INT) USING parquet LOCATION '{store.url}/data'", code)
