"""Creating, writing and evolving Iceberg tables, in each catalog."""

import shutil
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.change.helpers import versions
from tests.iceberg.helpers import MODES, head, ids, metadata, metadata_path, properties
from tests.support.crashes import finish, held_at
from tests.support.helpers import T, on_every_database, on_every_store, on_lab

CREATE = "CREATE TABLE t (id BIGINT, d STRING) USING iceberg PARTITIONED BY (d)"


@on_every_store
@pytest.mark.parametrize("shared_catalog", ["default", "postgresql", "mysql", "hive", "iceberg"], indirect=True)
@pytest.mark.each_catalog
def test_a_tables_life_in_each_catalog(lake, store):
    lake.sql(f"DROP TABLE IF EXISTS t; {CREATE}; INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    jobs = [lake.start("sql", "-c", "UPDATE t SET id = id + 10 WHERE d = 'a'") for _ in range(4)]
    assert [finish(job)[0] for job in jobs] == [0] * 4
    lake.sql("ALTER TABLE t RENAME TO u; INSERT OVERWRITE u VALUES (3, 'b'); VACUUM u RETAIN 0 HOURS")
    assert lake.rows("FROM u ORDER BY id") == [(3, "b"), (41, "a")]
    assert lake.column("CREATE TABLE t USING iceberg AS SELECT 7 AS id; DROP TABLE u; FROM t") == [7]
    lake.sql("DROP TABLE t")
    assert [path for path in store.files() if path.endswith((".parquet", ".avro", ".metadata.json"))] == []


@on_every_database
def test_a_sql_catalog_has_the_row_that_java_keeps(sql_lake, catalog, store):
    sql_lake.using("-oiceberg.catalog-name=prod").sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    columns = "catalog_name, table_namespace, table_name, metadata_location, previous_metadata_location"
    [(*name, current, previous)] = catalog.execute(f"SELECT {columns} FROM iceberg_tables")
    assert name == ["prod", "default", "t"] and current.endswith(metadata_path(store))
    assert previous == metadata(store)["metadata-log"][-1]["metadata-file"]


def test_pyiceberg_and_lochan_write_each_others_tables(lake, pyiceberg):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    row = pa.table({"id": [2], "d": ["b"]})
    pyiceberg.load_table("default.t").append(row)
    pyiceberg.create_namespace("theirs")
    pyiceberg.create_table("theirs.u", row.schema).append(row)
    lake.sql("MERGE INTO theirs.u USING t ON u.id = t.id WHEN NOT MATCHED THEN INSERT *")
    assert sorted(pyiceberg.load_table("theirs.u").scan().to_arrow()["id"].to_pylist()) == ids(lake) == [1, 2]
    pyiceberg.drop_table("default.t")
    assert lake.rows("SHOW TABLES") == []


def test_statistics_bound_the_values(lake, pyiceberg):
    modes = properties(write__metadata__metrics__column__whole="full", write__metadata__metrics__column__off="none")
    lake.sql(f"""CREATE TABLE t (x DOUBLE, cut STRING, whole STRING, off INT, s STRUCT<a INT>) USING iceberg {modes};
                 INSERT INTO t VALUES ('NaN'::DOUBLE, repeat('é', 20), repeat('a', 20), 1, {{a: 5}}), (2, 'a', NULL, 2, NULL)""")
    table = pyiceberg.load_table("default.t")
    [task] = table.scan().plan_files()
    file = task.file
    assert dict(file.nan_value_counts) == {1: 1} and dict(file.null_value_counts) == {1: 0, 2: 0, 3: 1, 6: 1}
    assert (file.lower_bounds[2], file.upper_bounds[2].decode()) == (b"a", "é" * 15 + "ê")
    assert (file.upper_bounds[3], file.lower_bounds[6]) == (b"a" * 20, b"\5\0\0\0")
    assert file.lower_bounds[1] == file.upper_bounds[1] == struct.pack("<d", 2)
    schema = pq.read_schema(file.file_path.removeprefix("file://"))
    assert [field.metadata[b"PARQUET:field_id"] for field in [schema[0], schema[4].type[0]]] == [b"1", b"6"]


@pytest.mark.parametrize(
    "columns", ["id BIGINT, s STRING, day DATE", "s STRING, day DATE, id BIGINT", "id INT, s STRING, day DATE"]
)
def test_a_large_file_is_loaded_whole_with_or_without_casts(lake, tmp_path, rng, columns):
    """Without them, its rows bypass the query engine."""
    count, path = 100_000, tmp_path / "large.parquet"
    days = pa.array([rng.choice([0, 4096, -1, None if n > 90_000 else 1]) for n in range(count)], pa.date32())
    pq.write_table(pa.table({"id": range(count), "s": [rng.randbytes(64).hex() for _ in days], "day": days}), path)
    lake.sql(f"CREATE TABLE t ({columns}) USING iceberg PARTITIONED BY (day); INSERT INTO t FROM '{path}'")
    digest = "SELECT day, count(*), sum(hash(id::BIGINT, s))::STRING FROM {} GROUP BY ALL ORDER BY ALL"
    assert lake.rows(digest.format("t")) == lake.rows(digest.format(f"'{path}'"))
    lake.sql("DELETE FROM t WHERE id = 99999; ALTER TABLE t ADD CONSTRAINT smaller CHECK (id < 99999)")
    assert "smaller" in lake.fails(f"INSERT INTO t FROM '{path}'")


def test_version_3_has_defaults_and_nanoseconds(lake):
    columns = "(id INT, n DECIMAL(5, 2) DEFAULT 1.5, ts TIMESTAMP(9))"
    assert "version 3" in lake.fails(f"CREATE TABLE t {columns} USING iceberg")
    lake.sql(f"""CREATE TABLE t {columns} USING iceberg PARTITIONED BY (hours(ts)) {properties(3)};
                 INSERT INTO t (id, ts) VALUES (1, '2026-05-01 10:00:00.123456789');
                 ALTER TABLE t ADD COLUMN s STRING DEFAULT 'old'; ALTER TABLE t ALTER COLUMN s SET DEFAULT 'new';
                 INSERT INTO t (id, n) VALUES (2, NULL)""")
    found = lake.rows("SELECT n::STRING, ts::STRING, s FROM t ORDER BY id")
    assert found == [("1.50", "2026-05-01 10:00:00.123456789", "old"), (None, None, "new")]


def test_a_dropped_column_does_not_return_under_its_name(lake):
    lake.sql("""CREATE TABLE t USING iceberg AS SELECT 1 AS a, {x: 2, y: 3} AS s, MAP {'k': {z: 4, w: 5}} AS m;
                ALTER TABLE t DROP COLUMN s.x; ALTER TABLE t ADD COLUMN s.x INT; ALTER TABLE t DROP COLUMN m.value.z;
                ALTER TABLE t RENAME COLUMN m.value.w TO z; ALTER TABLE t ALTER COLUMN a AFTER m; OPTIMIZE t ORDER BY (a)""")
    assert lake.rows("SELECT s, m['k'].z, a FROM t") == [({"y": 3, "x": None}, 5, 1)]
    assert lake.column("DESCRIBE t")[:3] == ["s", "m", "a"]


@pytest.mark.parametrize("mode", MODES)
def test_an_overwrite_also_replaces_the_rows_of_an_earlier_spec(lake, mode):
    lake.sql(f"""CREATE TABLE t (id INT, ts TIMESTAMP) USING iceberg PARTITIONED BY (months(ts)) {properties(2, mode)};
                 INSERT INTO t VALUES (1, '2026-05-01'), (2, '2026-05-02');
                 ALTER TABLE t REPLACE PARTITION FIELD months(ts) WITH days(ts);
                 INSERT OVERWRITE t VALUES (3, '2026-05-02 12:00')""")
    assert ids(lake) == [1, 3]


def test_a_sort_order_sorts_each_file(lake, store):
    lake.sql(f"{CREATE}; ALTER TABLE t WRITE ORDERED BY id DESC; INSERT INTO t VALUES (1, 'a'), (NULL, 'a'), (3, 'a')")
    [path] = store.files(f"{T}/data")
    assert pq.ParquetFile(store.root / T / "data" / path).read()["id"].to_pylist() == [3, 1, None]


def test_a_load_is_checked_on_a_branch_and_then_published(lake):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a'); ALTER TABLE t CREATE TAG before; ALTER TABLE t CREATE BRANCH b")
    lake.sql("INSERT INTO t$branch_b VALUES (2, 'a'); DELETE FROM t$branch_b WHERE id = 1")
    assert (ids(lake), ids(lake, "t$branch_b")) == ([1], [2])
    lake.sql("CALL sys.fast_forward('t', 'main', 'b'); INSERT INTO t VALUES (3, 'a')")
    assert "could lose rows" in lake.fails("CALL sys.fast_forward('t', 'main', 'b')")
    assert (ids(lake), ids(lake, "t VERSION AS OF 'before'")) == ([2, 3], [1])
    assert lake.column('ALTER TABLE t DROP BRANCH b; ALTER TABLE t DROP TAG before; FROM "t$refs"') == ["main"]


@pytest.mark.parametrize("between", ["", "VACUUM t RETAIN 0 HOURS"])
def test_a_rerun_under_a_commit_id_loads_a_branch_that_it_has_made_anew(lake, between):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (0, 'a')")
    load = "ALTER TABLE t CREATE OR REPLACE BRANCH b; INSERT INTO t$branch_b VALUES (1, 'a');"
    nightly = lake.using("--commit-id", "nightly")
    nightly.fails(f"{load} SELECT error('the check failed')")
    lake.sql(f"ALTER TABLE t DROP BRANCH b; {between}")
    for _ in range(2):
        nightly.sql(f"{load} CALL sys.fast_forward('t', 'main', 'b'); ALTER TABLE t DROP BRANCH b")
        assert ids(lake) == [0, 1]


def test_a_branch_that_breaks_a_constraint_is_not_published(lake):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a'); ALTER TABLE t CREATE BRANCH b")
    lake.sql("INSERT INTO t$branch_b VALUES (-1, 'a'); ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)")
    assert "positive" in lake.fails("CALL sys.fast_forward('t', 'main', 'b')") and ids(lake) == [1]


def test_hive_may_not_purge_a_table_without_gc(hive_lake, hive):
    for value in ["false", "true"]:
        verb = "ALTER TABLE t SET" if value == "true" else CREATE
        hive_lake.sql(f"{verb} {properties(gc__enabled=value)}")
        assert hive.call("get_table", "default", "t")["parameters"]["external.table.purge"] == value.upper()


def test_the_system_tables_describe_the_table(lake):
    lake.sql(f"{CREATE} {properties(2, MODES[1])}; INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b')")
    first = head(lake)
    lake.sql("DELETE FROM t WHERE id = 1")
    found = lake.rows('SELECT parent_id, operation FROM "t$snapshots" ORDER BY committed_at')
    assert found == [(None, "append"), (first, "delete")]
    assert lake.rows('SELECT content, record_count FROM "t$files" ORDER BY ALL') == [(0, 1), (0, 2), (1, 1)]
    assert lake.column('SELECT content FROM "t$manifests" ORDER BY ALL') == [0, 1]
    assert lake.rows('SELECT record_count, file_count FROM "t$partitions" ORDER BY ALL') == [(1, 1), (2, 1)]
    assert lake.column('SELECT is_current_ancestor FROM "t$history"') == [True, True]


@pytest.mark.parametrize("mode", MODES)
def test_a_dry_run_changes_nothing_and_a_commit_id_lands_once(lake, store, mode):
    lake.sql(f"{CREATE} {properties(2, mode)}; INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    before = store.files(T)
    for statement in ["DELETE FROM t WHERE id = 1", "INSERT OVERWRITE t VALUES (3, 'a')", "VACUUM t RETAIN 0 HOURS"]:
        lake.using("--dry-run").sql(statement)
    assert store.files(T) == before
    for _ in range(2):
        lake.using("--commit-id", "nightly").sql("UPDATE t SET id = id + 10")
        lake.sql("INSERT INTO t VALUES (0, 'b'); VACUUM t RETAIN 0 HOURS")
    assert ids(lake) == [0, 0, 11, 12]


@on_lab
@pytest.mark.parametrize("mode", MODES)
def test_a_statement_that_runs_again_uses_up_no_retry(lake, lab, mode):
    lake.sql(f"{CREATE} {properties(3, mode, commit__retry__num_retries=0)}; INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    job = held_at(
        lake, lab, "UPDATE t SET id = id * 10 WHERE id > 1", action="hang_after", op="GetObject", key="parquet"
    )
    lab.call("faults", method="DELETE")
    lake.sql("DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3, 'a')")
    lab.heal()
    assert finish(job)[0] == 0 and ids(lake) == [20, 30]


def test_commits_merge_their_manifests(lake):
    lake.sql(f"{CREATE} {properties(commit__manifest__min_count_to_merge=5)};" + "INSERT INTO t VALUES (1, 'a');" * 23)
    assert len(lake.rows('FROM "t$manifests"')) <= 5
    assert len(ids(lake)) == 23 and len(ids(lake, f"t VERSION AS OF {versions(lake)[6]}")) == 7


def test_a_table_at_a_location_is_written_once_it_is_taken_over(lake, store, tmp_path):
    theirs = SqlCatalog("theirs", uri=f"sqlite:///{tmp_path}/theirs.db", warehouse=f"file://{tmp_path}/theirs")
    theirs.create_namespace("db")
    table = theirs.create_table("db.t", pa.schema({"id": pa.int64()}))
    table.append(pa.table({"id": [1]}))
    theirs.close()
    said = lake.fails(f"CREATE TABLE t USING iceberg LOCATION '{table.metadata_location}'; INSERT INTO t VALUES (2)")
    assert "sys.register_table" in said
    lake.sql(f"DROP TABLE t; CALL sys.register_table('t', '{table.metadata_location}'); INSERT INTO t VALUES (2)")
    assert ids(lake) == [1, 2]
    lake.sql("DROP TABLE t")
    assert table.scan().to_arrow()["id"].to_pylist() == [1]


def test_a_copied_warehouse_does_not_write_to_the_original(lake, store, tmp_path):
    lake = lake.using("--catalog", "filesystem")
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    before = store.files()
    lake.warehouse = str(shutil.copytree(store.root, tmp_path / "copy"))
    for statement in ["DELETE FROM t", "VACUUM t RETAIN 0 HOURS"]:
        lake.fails(statement)
    assert ids(lake) == [1]
    lake.sql("DROP TABLE t")
    assert store.files() == before


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE TABLE u (a INT) USING iceberg PARTITIONED BY (days(a))", "INT"),
        ("CREATE TABLE u (a INT) USING iceberg PARTITIONED BY (bucket(0, a))", "bucket"),
        ("CREATE TABLE u (a INT, PRIMARY KEY (a)) USING iceberg", "key"),
        ("CREATE TABLE u (a DATE) USING parquet PARTITIONED BY (days(a))", "transforms"),
        ("ALTER TABLE t SET TBLPROPERTIES ('format-version' = '1')", "version"),
        ("ALTER TABLE t SET TBLPROPERTIES ('write.delete.mod' = 'merge-on-read')", "write.delete.mode"),
        ("ALTER TABLE t SET TBLPROPERTIES ('encryption.key-id' = 'k')", "encryption.key-id"),
        ("ALTER TABLE t SET TBLPROPERTIES ('partition.end-input-to-done' = 'true')", "end-input-to-done"),
        ("ALTER TABLE t ALTER COLUMN id TYPE STRING", "widens only"),
        ("CREATE TABLE u USING iceberg PARTITIONED BY (truncate(10, a)) AS SELECT (-2147483648)::INT AS a", "far out"),
        ("CREATE TABLE u (_row_id INT) USING iceberg TBLPROPERTIES ('format-version' = '3')", "lineage"),
        ("ALTER TABLE t SET TBLPROPERTIES ('sort-order' = 'id')", "WRITE ORDERED BY"),
        ("FROM t.snapshots", "t$snapshots"),
        ("CALL system.rewrite_data_files('t')", "OPTIMIZE"),
        ("ALTER TABLE t DROP COLUMN d", "partition"),
        ("ALTER TABLE t DROP BRANCH main", "main"),
        ("INSERT INTO t$branch_nope VALUES (1, 'a')", "nope"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(lake, store, statement, message):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    before = store.files("default.db")
    assert message in lake.fails(statement)
    assert store.files("default.db") == before
