"""Stored views and information_schema, on every catalog."""

import pytest

from tests.support.helpers import on_disk_and_lab, on_lab

ODD = 'it\'s; "żółć"\n-- not a comment'


@pytest.fixture
def orders(lake):
    lake.sql("CREATE DATABASE s; CREATE TABLE s.orders USING parquet AS SELECT range AS id FROM range(3)")
    return lake


def test_a_views_whole_life_in_an_iceberg_catalog(lake, served, java_rest):
    for address in (served.iceberg_url, java_rest.url):
        whole_life(lake.using("--catalog", f"iceberg+{address}"), "iceberg")


@on_disk_and_lab
@pytest.mark.on_shared_catalogs
@pytest.mark.each_catalog
def test_a_views_whole_life(lake):
    whole_life(lake, "parquet")


def whole_life(lake, kind):
    lake.sql(f"CREATE DATABASE s; CREATE TABLE s.t USING {kind} AS SELECT range AS id FROM range(3)")
    create = "USE s; CREATE VIEW default.v (n, note, r) COMMENT 'big ones' AS SELECT id, :odd, {'a': [id]} FROM t WHERE id > 1"
    lake.run("sql", f"--var=odd={ODD}", "-c", create)
    assert lake.rows("FROM v") == [(2, ODD, {"a": [2]})]
    assert lake.column("SHOW VIEWS; SHOW TABLES; SHOW VIEWS IN s") == ["v"]
    assert lake.column("DESCRIBE v") == ["n", "note", "r"]
    assert "COMMENT 'big ones'" in lake.column("SHOW CREATE VIEW v")[0]
    assert lake.rows("SELECT table_schema, table_name, table_type FROM information_schema.tables ORDER BY 1") == [
        ("default", "v", "VIEW"),
        ("s", "t", "BASE TABLE"),
    ]
    columns = "SELECT column_name, data_type FROM information_schema.columns WHERE ordinal_position = 1 ORDER BY 1"
    assert lake.rows(columns) == [("id", "BIGINT"), ("n", "BIGINT")]

    assert "exists already" in lake.fails("CREATE VIEW v AS SELECT 1")
    assert "name of a view" in lake.fails(f"CREATE OR REPLACE TABLE v USING {kind} AS SELECT 1 AS a")
    assert "is a table" in lake.fails("CREATE OR REPLACE VIEW s.t AS SELECT 1")
    assert "DROP TABLE" in lake.fails("DROP VIEW s.t")
    for statement in ["INSERT INTO v VALUES (1)", "DELETE FROM v", "DROP TABLE v", "FROM v VERSION AS OF 1"]:
        assert "is a view" in lake.fails(statement)

    for number in (7, 8):  # First with other columns, then with the same.
        replace = f"CREATE OR REPLACE VIEW v AS SELECT id + {number} AS m FROM s.t WHERE id = 0"
        assert lake.records(f"{replace}; CREATE VIEW IF NOT EXISTS v AS SELECT 1; FROM v") == [{"m": number}]
    assert lake.column("ALTER VIEW v RENAME TO s.w; SHOW VIEWS; FROM s.w") == [8]
    assert lake.column("CREATE VIEW v AS FROM s.w; DROP VIEW v; DROP VIEW IF EXISTS v; SHOW VIEWS") == []
    assert "still has views" in lake.fails("DROP DATABASE s")
    assert lake.column("DROP DATABASE s CASCADE; CREATE DATABASE s; SHOW VIEWS IN s") == []


def test_a_views_names_mean_the_same_to_every_reader(orders, tmp_path):
    orders.sql("USE s; CREATE VIEW v AS SELECT count(*) AS n FROM orders; CREATE VIEW w AS FROM s.v")
    orders.sql("CREATE TABLE orders USING parquet AS SELECT 1 AS id")
    assert orders.column("FROM s.v; WITH orders AS (SELECT 1), v AS (SELECT 9) FROM s.w") == [3, 3]
    assert "temporary view" in orders.fails("CREATE TEMPORARY VIEW orders AS SELECT 1; FROM s.v")

    # Another session knows the catalog by a name, and has tables of the same names.
    other = type(orders)(str(tmp_path / "other"))
    attach = f"ATTACH 'sqlite:{orders.warehouse}/_lochan/catalog.db' AS prod (warehouse '{orders.warehouse}');"
    other.sql("CREATE DATABASE s; CREATE TABLE s.orders USING parquet AS SELECT 1 AS id")
    assert other.column(f"{attach} FROM prod.s.w; CREATE VIEW prod.s.x AS SELECT max(id) FROM prod.s.orders") == [3]
    assert orders.column("FROM s.x") == [2]
    for view in ["prod.s.y AS FROM s.orders", "y AS FROM prod.s.orders", "prod.s.y AS FROM orders"]:
        assert "only its own catalog" in other.fails(f"{attach} CREATE VIEW {view}")
    assert other.column(f"{attach} SELECT table_catalog FROM prod.information_schema.views") == ["prod"] * 3


def test_a_view_keeps_its_columns_and_says_when_it_is_broken(orders):
    orders.sql("CREATE VIEW v AS FROM s.orders; ALTER TABLE s.orders ADD COLUMN more INT")
    assert orders.records("FROM v WHERE id = 0") == [{"id": 0}]
    assert "In the view default.v: There is no table s.orders" in orders.fails("DROP TABLE s.orders; FROM v")
    assert orders.column("DROP VIEW v; SHOW VIEWS") == []


@pytest.mark.parametrize(
    "script, words",
    [
        ("CREATE VIEW a AS SELECT 1; CREATE VIEW b AS FROM a; CREATE OR REPLACE VIEW a AS FROM b", "reads itself"),
        ("CREATE TEMP VIEW a AS SELECT 1; CREATE VIEW b AS FROM a", "temporary view"),
        ("CREATE TEMP MACRO m() AS 1; CREATE VIEW b AS SELECT m()", "temporary view or macro"),
        ("CREATE VIEW b (x, y) AS SELECT 1", "names 2 columns"),
        ("CREATE VIEW b AS SELECT nope FROM s.orders", '"nope" not found'),
        ("CREATE VIEW b AS PIVOT s.orders ON id", "PIVOT"),
        ("CREATE MATERIALIZED VIEW b AS SELECT 1", "CREATE OR REPLACE TABLE"),
        ("CREATE VIEW v0 AS SELECT 1;" + "".join(f"CREATE VIEW v{n + 1} AS FROM v{n};" for n in range(64)), "64 deep"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_view_that_could_not_be_read_is_not_stored(orders, script, words):
    assert words in orders.fails(script)


def test_a_view_prunes_and_can_feed_its_own_table(lake):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT range AS id, range AS d FROM range(5)")
    lake.sql("CREATE VIEW v AS SELECT id + 10 AS id, d FROM t")
    assert any("Files: 1" in line for line in lake.column("EXPLAIN FROM v WHERE d = 3"))
    lake.sql(
        "INSERT OVERWRITE t FROM v WHERE d = 3; MERGE INTO t USING v ON t.d = v.d AND v.d = 0 WHEN MATCHED THEN DELETE"
    )
    assert lake.column("SELECT id FROM t ORDER BY d") == [1, 2, 13, 4]


def test_a_dry_run_stores_no_view_or_macro(orders):
    script = "CREATE MACRO m(x) AS x + 1; SELECT m(1); CREATE VIEW v AS SELECT max(id) AS n FROM s.orders; FROM v"
    assert orders.run("sql", "--dry-run", "-c", script).stdout.split() == ['{"m(1)":2}', '{"n":2}']
    assert orders.column("SHOW VIEWS; SHOW MACROS") == []


@on_lab
def test_information_schema_opens_only_the_tables_that_are_asked_about(lake, store):
    for name in ("one", "two", "three"):
        lake.sql(
            f"CREATE TABLE {name} (id INT NOT NULL COMMENT 'key', amount DECIMAL(9, 2), code VARCHAR(3)) USING paimon"
        )
    store.server.reset()
    wanted = "column_name, is_nullable, data_type, numeric_scale, character_maximum_length, comment"
    assert lake.rows(f"SELECT {wanted} FROM INFORMATION_SCHEMA.COLUMNS c WHERE upper(c.table_name) = 'TWO'") == [
        ("id", "NO", "INT", None, None, "key"),
        ("amount", "YES", "DECIMAL(9, 2)", 2, None, None),
        ("code", "YES", "VARCHAR(3)", None, 3, None),
    ]
    read = [entry["key"] for entry in store.server.log("GetObject") if "/schema/" in entry["key"]]
    assert read and all("/two/" in key for key in read)
    assert lake.column("SELECT schema_name FROM information_schema.schemata") == ["default"]
    assert "has no 'routines'" in lake.fails("FROM information_schema.routines")


def test_a_table_that_cannot_be_read_is_not_left_out_of_the_columns(lake, store):
    lake.sql("CREATE TABLE t (id INT) USING paimon")
    store.put("default.db/t/schema/schema-0", b"{")
    assert "schema-0" in lake.fails("FROM information_schema.columns")


def test_a_view_of_an_attached_catalog_does_not_call_this_ones_macro(orders, tmp_path):
    orders.sql(
        "CREATE MACRO m() AS 1; CREATE VIEW v AS SELECT m() AS n, nvl(NULL, 2) AS k; CREATE VIEW w AS SELECT nvl(NULL, 2)"
    )
    other = type(orders)(str(tmp_path / "other"))
    attach = f"ATTACH 'sqlite:{orders.warehouse}/_lochan/catalog.db' AS p (warehouse '{orders.warehouse}');"
    assert other.column(f"{attach} CREATE MACRO m() AS 100; FROM p.default.w") == [2]
    assert "only in the default catalog" in other.fails(f"{attach} FROM p.default.v")
