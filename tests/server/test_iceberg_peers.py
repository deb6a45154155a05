"""Iceberg's compatibility kit, Spark, pyiceberg and DuckDB as clients of `lochan serve`."""

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog
from pyiceberg.transforms import BucketTransform
from pyiceberg.types import StringType

from tests.iceberg.conftest import peers  # noqa: F401
from tests.support.helpers import on_every_database
from tests.support.serve_helpers import VEND, serving
from tools import iceberg_rest
from tools.catalog_server import READ_WRITE

# What the kit leaves out of itself. It has no switch for most, and lochan takes no name with a dot.
LEFT_OUT = {
    *["table.testListNestedNamespaces", "table.testDropNamespaceWithNestedNamespace"],
    *["table.createAndDropEmptyNamespace", "table.listNamespacesWithEmptyNamespace", "view.listViewsInEmptyNamespace"],
    *["table.listTablesInEmptyNamespace", "table.namespacePropertiesOnEmptyNamespace"],
    *["table.testNamespaceWithSlash", "table.testTableNameWithSlash", "table.createTableInUniqueLocation"],
    *["table.testNamespaceWithDot", "table.testTableNameWithDot"],
}
# The kit asks for tables in these.
KITS_OWN_PLACES = ["/tmp/ns", "/tmp/newdb"]


@on_every_database
def test_the_rest_compatibility_kit(store, catalog, tmp_path):
    (scratch := tmp_path / "kit").mkdir()
    with serving(store, catalog, *(f"--allow-prefix={place}" for place in [scratch, *KITS_OWN_PLACES])) as server:
        settings = {"uri": server.iceberg_url, "token": READ_WRITE}
        settings |= {"rck.requires-namespace-create": "true", "rck.supports-serverside-retry": "true"}
        outcomes = iceberg_rest.run_compatibility_kit(settings, scratch)
    assert {name: said[:700] for name, (outcome, said) in outcomes.items() if outcome == "failed"} == {}
    assert {name.partition("(")[0] for name, (outcome, _) in outcomes.items() if outcome == "skipped"} == LEFT_OUT
    assert len(outcomes) > 150


def test_spark_pyiceberg_duckdb_and_lochan_share_tables(served, lake, peers, tmp_path):  # noqa: F811
    spark = peers.spark({"type": "rest", "uri": served.iceberg_url, "token": READ_WRITE})
    python = load_catalog("lake", type="rest", uri=served.iceberg_url, token=READ_WRITE)
    duck = peers.duckdb()
    duck.rows(f"ATTACH 'lake' AS served (TYPE iceberg, ENDPOINT '{served.iceberg_url}', TOKEN '{READ_WRITE}')")
    through = lake.using("--catalog", f"iceberg+{served.iceberg_url}")
    without = lake.using("--catalog", f"sqlite:{tmp_path}/served.db")

    spark.rows("CREATE NAMESPACE s COMMENT 'shared'")
    spark.rows("CREATE TABLE s.by_spark USING iceberg AS SELECT 0L AS id")
    python.create_table("s.by_python", pa.schema({"id": pa.int64()})).append(pa.table({"id": [0]}))
    duck.rows("CREATE TABLE served.s.by_duckdb AS SELECT 0::BIGINT AS id")
    through.sql("CREATE TABLE s.by_lochan AS SELECT 0::BIGINT AS id")
    without.sql("CREATE TABLE s.direct USING iceberg AS SELECT 0::BIGINT AS id")
    assert without.rows("DESCRIBE DATABASE s")[0][2] == "shared"

    for name in ["s.by_spark", "s.by_python", "s.by_duckdb", "s.by_lochan", "s.direct"]:
        spark.rows(f"INSERT INTO {name} VALUES (1)")
        python.load_table(name).append(pa.table({"id": [2]}))
        duck.rows(f"INSERT INTO served.{name} VALUES (3)")
        through.sql(f"INSERT INTO {name} VALUES (4)")
        without.sql(f"INSERT INTO {name} VALUES (5); DELETE FROM {name} WHERE id = 1")
        query, expected = f"SELECT id FROM {name} ORDER BY id", [(0,), (2,), (3,), (4,), (5,)]
        assert spark.rows(query) == through.rows(query) == without.rows(query) == expected
        assert duck.rows(query.replace("FROM ", "FROM served.")) == expected
        assert sorted(python.load_table(name).scan().to_arrow()["id"].to_pylist()) == [0, 2, 3, 4, 5]
    duck.rows("DETACH served")

    for statement in [
        "ALTER TABLE s.by_spark ADD COLUMN note STRING",
        "ALTER TABLE s.by_spark ADD PARTITION FIELD bucket(2, id)",
        "ALTER TABLE s.by_spark WRITE ORDERED BY id",
        "ALTER TABLE s.by_spark CREATE TAG before",
        "ALTER TABLE s.by_spark SET TBLPROPERTIES ('format-version' = '3', 'write.update.mode' = 'merge-on-read')",
        "UPDATE s.by_spark SET note = 'x' WHERE id = 2",
        "CALL system.compute_table_stats('s.by_spark')",
        "CALL system.expire_snapshots('s.by_spark', TIMESTAMP '2999-01-01 00:00:00')",
        "ALTER TABLE s.by_spark RENAME TO s.renamed",
        "CREATE VIEW s.noted AS SELECT id FROM s.renamed WHERE note IS NULL",
        "CREATE OR REPLACE VIEW s.noted AS SELECT id FROM s.renamed WHERE note IS NOT NULL",
        "CREATE OR REPLACE TABLE s.direct USING iceberg AS SELECT 'new' AS word",
        "DROP TABLE s.by_duckdb PURGE",
    ]:
        spark.rows(statement)
    assert spark.rows("SELECT * FROM s.noted") == [(2,)]
    assert without.column("SELECT id FROM s.renamed WHERE note = 'x'; FROM s.direct") == [2, "new"]
    assert without.column("SELECT count(*) FROM s.renamed VERSION AS OF 'before'") == [5]
    assert without.column("SHOW TABLES IN s") == ["by_lochan", "by_python", "direct", "renamed"]
    assert without.rows("FROM s.noted") == [(2,)]
    assert "name of a view" in without.fails("CREATE TABLE s.noted (v INT) USING parquet")
    tables = without.column("SHOW TABLES IN s")
    assert "still has views, such as noted" in without.fails("DROP DATABASE s CASCADE")
    assert without.column("SHOW TABLES IN s") == tables


def test_pyiceberg_stages_evolves_and_purges(served, store):
    python = load_catalog("lake", type="rest", uri=served.iceberg_url, token=READ_WRITE)
    python.create_namespace("a.b", {"owner": "us"})
    assert python.list_namespaces("a") == [("a", "b")]
    with python.create_table_transaction("a.b.t", pa.schema({"id": pa.int64()})) as staged:
        staged.append(pa.table({"id": [1]}))
        assert not python.table_exists("a.b.t")
    table = python.load_table("a.b.t")
    table.update_schema().add_column("note", StringType()).commit()
    table.update_spec().add_field("id", BucketTransform(2)).commit()
    assert python.load_table("a.b.t").scan().to_arrow().to_pylist() == [{"id": 1, "note": None}]
    python.purge_table("a.b.t")
    assert store.files("a.b.db") == {}


@pytest.mark.parametrize("store", ["minio"], indirect=True)
def test_pyiceberg_needs_no_keys_of_its_own(store, catalog):
    with serving(store, catalog, *VEND) as server:
        python = load_catalog("lake", type="rest", uri=server.iceberg_url, token=READ_WRITE)
        python.create_table("default.t", pa.schema({"id": pa.int64()})).append(pa.table({"id": [1]}))
        assert python.load_table("default.t").scan().to_arrow()["id"].to_pylist() == [1]
