"""Databases and Iceberg tables in a REST catalog: Iceberg's own server, and lochan's."""

from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog import load_catalog

from tests.change.helpers import EVERY_CHANGE, FILL, SHAPES
from tests.iceberg.helpers import head, ids
from tools.catalog_server import READ_WRITE

pytestmark = pytest.mark.each_catalog


@pytest.fixture(params=["java_rest", "iceberg"])
def shared_catalog(request):
    is_java = request.param == "java_rest"
    url = request.getfixturevalue("java_rest").url if is_java else request.getfixturevalue("served").iceberg_url
    return ["--catalog", f"iceberg+{url}"]


@pytest.fixture
def python(shared_catalog):
    return load_catalog("r", type="rest", uri=shared_catalog[1].removeprefix("iceberg+"), token=READ_WRITE)


def directory_of(python, name="default.t"):
    return Path(python.load_table(name).location().removeprefix("file://"))


def files_in(directory):
    """Without the checksums that Hadoop writes."""
    return [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".crc"]


def test_databases(lake):
    assert lake.column("SHOW DATABASES") == ["default"]
    lake.sql("CREATE DATABASE Sales COMMENT 'it''s ours'; CREATE DATABASE IF NOT EXISTS sales; CREATE SCHEMA `é a`")
    assert lake.column("SHOW DATABASES") == ["default", "sales", "é a"]
    assert lake.rows("DESCRIBE DATABASE sales")[0][2] == "it's ours"
    assert "exists already" in lake.fails("CREATE DATABASE sales")
    assert "Did you mean 'sales'" in lake.fails("USE sale")
    assert lake.column("USE sales; CREATE TABLE t AS SELECT 1 AS v; SHOW TABLES") == ["t"]
    assert lake.column("CREATE TABLE `é a`.`b+c d` AS SELECT 2 AS v; FROM `é a`.`b+c d`") == [2]
    assert "add CASCADE" in lake.fails("DROP DATABASE sales")
    assert "always exists" in lake.fails("DROP DATABASE default")
    assert lake.column("DROP DATABASE sales CASCADE; DROP DATABASE IF EXISTS sales; SHOW DATABASES") == [
        "default",
        "é a",
    ]


def test_nested_databases(lake, python):
    assert "Create or ATTACH that first" in lake.fails("CREATE DATABASE a.b")
    lake.sql("CREATE DATABASE a; CREATE DATABASE a.b; CREATE DATABASE a.b.c; CREATE TABLE a.b.c.t AS SELECT 1 AS v")
    assert python.list_tables(("a", "b", "c")) == [("a", "b", "c", "t")]
    assert lake.column("SHOW DATABASES; SHOW DATABASES IN a.b") == ["a", "a.b", "a.b.c", "default", "a.b.c"]
    assert lake.column("INSERT INTO a.b.c.t VALUES (2); SELECT sum(x.v * y.v) FROM a.b.c.t x, a.b.c.t y") == [9]
    assert lake.column("USE a.b.c; ALTER TABLE t RENAME TO a.b.u; SELECT count(*) FROM a.b.u") == [2]
    assert "inside it: a.b.c" in lake.fails("DROP DATABASE a.b CASCADE")
    assert lake.column("FROM a.b.u WHERE v = 1") == [1]


def test_names_with_capitals_are_found(lake, python):

    python.create_namespace("Sales")
    python.create_namespace(("Sales", "EU"))
    python.create_table(("Sales", "EU", "Orders"), pa.schema({"id": pa.int64()}))
    assert lake.column("INSERT INTO sales.eu.orders VALUES (1); FROM SALES.EU.ORDERS; SHOW TABLES IN sales.eu") == [
        1,
        "orders",
    ]
    assert "exists already" in lake.fails("CREATE TABLE sales.eu.orders (v INT)")


@pytest.mark.parametrize("shape", ["iceberg", "positions", "vectors"])
def test_every_change_and_its_undoing(lake, python, shape):
    lake.sql(f"{SHAPES[shape]}; {FILL}")
    first = head(lake)
    for statement, expected in EVERY_CHANGE:
        assert lake.column(f"{statement}; SELECT id FROM t ORDER BY id") == expected
    lake.sql(f"RESTORE TABLE t TO VERSION AS OF {first}; INSERT INTO t VALUES (5, 50, 'a'); OPTIMIZE t")
    assert sorted(python.load_table("default.t").scan().to_arrow()["id"].to_pylist()) == ids(lake) == [1, 2, 3, 4, 5]
    assert list(python.load_table("default.t").refs()) == ["main"]


def test_the_definition_evolves_and_returns_to_an_earlier_one(lake, python):
    lake.sql("""CREATE TABLE t (id INT, r STRUCT<x: INT>, ts TIMESTAMP) PARTITIONED BY (day(ts));
                INSERT INTO t VALUES (1, {'x': 1}, '2026-01-01'); ALTER TABLE t ADD COLUMN note STRING;
                ALTER TABLE t DROP COLUMN note; ALTER TABLE t ADD COLUMN r.y INT; ALTER TABLE t RENAME COLUMN id TO k;
                ALTER TABLE t ADD PARTITION FIELD bucket(4, k); ALTER TABLE t DROP PARTITION FIELD bucket(4, k);
                ALTER TABLE t WRITE ORDERED BY k DESC; ALTER TABLE t WRITE UNORDERED; ALTER TABLE t CREATE TAG old;
                ALTER TABLE t SET TBLPROPERTIES ('format-version' = '3', 'a' = 'b'); ALTER TABLE t CREATE BRANCH b;
                INSERT INTO t$branch_b VALUES (2, {'x': 2, 'y': 3}, '2026-01-02'); CALL sys.fast_forward('t', 'main', 'b')""")
    assert lake.rows("SELECT k, r.y FROM t ORDER BY k") == [(1, None), (2, 3)]
    assert python.load_table("default.t").properties["a"] == "b"
    assert lake.column("CREATE OR REPLACE TABLE t AS SELECT TIMESTAMP '2026-01-03' AS ts, 7 AS z; SELECT z FROM t") == [
        7
    ]


def test_show_create_table_makes_the_same_table(lake):
    lake.sql("""CREATE TABLE t (`a b` INT NOT NULL COMMENT 'it''s', r STRUCT<x: INT, `y;`: MAP<STRING, INT>>, dt DATE)
                PARTITIONED BY (month(dt)) COMMENT '; DROP TABLE t' TBLPROPERTIES (team = 'ours')""")
    (statement,) = lake.column("SHOW CREATE TABLE t")
    assert lake.column(f"DROP TABLE t; {statement}; SHOW CREATE TABLE t") == [statement]


def test_dropping_deletes_a_tables_own_files_only(lake, python, tmp_path):
    lake.sql(f"CREATE TABLE t AS SELECT 1 AS v; CREATE TABLE placed LOCATION '{tmp_path}/theirs' AS SELECT 2 AS v")
    own, file = directory_of(python), python.load_table("default.placed").metadata_location
    assert files_in(own) and "are kept" in lake.sql("DROP TABLE t; DROP TABLE placed; DROP TABLE IF EXISTS t")
    assert files_in(own) == [] and lake.column("SHOW TABLES") == []
    assert "holds files already" in lake.fails(f"CREATE TABLE u (v INT) LOCATION '{tmp_path}/theirs'")
    lake.sql(f"CALL sys.register_table(table => 'back', metadata_file => '{file}'); INSERT INTO back VALUES (3)")
    assert lake.column("FROM back ORDER BY v") == [2, 3]


def test_a_new_table_does_not_share_the_directory_of_a_renamed_one(lake, python):
    lake.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1); ALTER TABLE t RENAME TO old; CREATE TABLE t (id INT)")
    assert directory_of(python) != directory_of(python, "default.old")
    assert "is taken" in lake.fails("ALTER TABLE t RENAME TO old")
    assert lake.column("VACUUM t RETAIN 0 HOURS; DROP TABLE t; FROM old") == [1]


def test_a_failed_query_leaves_no_table(lake, tmp_path):
    query = "SELECT if(range < 900000, '1', 'x')::INT AS v FROM range(1000000)"
    lake.fails(f"CREATE TABLE t LOCATION '{tmp_path}/new' AS {query}")
    assert lake.column("SHOW TABLES") == [] and files_in(tmp_path / "new") == []
    assert lake.column("CREATE TABLE t AS SELECT 1 AS v WHERE false; SELECT count(*) FROM t") == [0]


@pytest.mark.parametrize("rest", ["(c{} INT)", "AS SELECT 1 AS c{}"])
def test_of_many_creators_one_wins(lake, rest):
    lake.sql("CREATE DATABASE s")
    jobs = [lake.start("sql", "-c", f"CREATE TABLE s.t {rest.format(i)}") for i in range(4)]
    for job in jobs:
        job.communicate()
    (winner,) = [i for i, job in enumerate(jobs) if job.returncode == 0]
    assert lake.column("DESCRIBE s.t") == [f"c{winner}"]
    assert lake.column("SELECT count(*) FROM s.t") == [int("AS" in rest)]


def test_racing_writers_lose_and_double_nothing(lake):
    lake.sql("CREATE TABLE t AS SELECT 0 AS id, 0 AS n")
    scripts = [f"INSERT INTO t VALUES ({i}, 0); UPDATE t SET n = n + 1 WHERE id = 0" for i in range(1, 7)]
    jobs = [lake.start("sql", "-c", script) for script in scripts]
    assert [(job.communicate()[1], job.returncode)[1] for job in jobs] == [0] * 6
    assert lake.rows("FROM t ORDER BY id") == [(0, 6), *((i, 0) for i in range(1, 7))]


def test_a_commit_id_lands_once_in_a_table_and_again_in_its_successor(lake):
    job = lake.using("--commit-id", "night")
    for _ in range(2):
        lake.sql("DROP TABLE IF EXISTS t; CREATE TABLE t (id INT)")
        job.sql("INSERT INTO t VALUES (1)")
        job.sql("INSERT INTO t VALUES (1)")
        assert ids(lake) == [1]


def test_erasure_leaves_no_trace(lake, python):
    lake.sql("""CREATE TABLE t (id INT, name STRING) TBLPROPERTIES ('write.parquet.compression-codec' = 'uncompressed');
                INSERT INTO t VALUES (1, 'zz-secret'), (2, 'b'); DELETE FROM t WHERE name = 'zz-secret';
                VACUUM t RETAIN 0 HOURS; INSERT INTO t VALUES (3, 'c'); VACUUM t""")
    assert [path for path in files_in(directory_of(python)) if b"zz-secret" in path.read_bytes()] == []
    assert sorted(python.load_table("default.t").scan().to_arrow()["id"].to_pylist()) == ids(lake) == [2, 3]


def test_a_dry_run_changes_nothing(lake):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    lake.using("--dry-run").sql("""CREATE TABLE u AS SELECT 2 AS id; INSERT INTO u VALUES (3); INSERT INTO t VALUES (4);
                                   ALTER TABLE t ADD COLUMN v INT; ALTER TABLE t RENAME TO w; DROP TABLE w""")
    assert lake.rows("SHOW TABLES; FROM t") == [("t",), (1,)]


def test_what_the_catalog_cannot_hold_is_refused_by_name(lake, tmp_path):
    assert "holds only Iceberg tables" in lake.fails("CREATE TABLE t (v INT) USING parquet")
    assert "sys.register_table" in lake.fails(f"CREATE TABLE t USING iceberg LOCATION '{tmp_path}/x'")
    assert "has no lock" in lake.using("-olock.enabled=true").fails("SHOW TABLES", 2)


@pytest.mark.parametrize("shared_catalog", ["java_rest"], indirect=True)  # lochan's server stores no twins.
def test_a_name_with_capitals_is_never_taken_for_its_twin(lake, python):
    lake.sql("CREATE DATABASE live; CREATE TABLE live.orders AS SELECT 1 AS id")
    python.create_table("live.Orders", pa.schema({"id": pa.int64()}))
    python.create_namespace("LIVE")
    for statement in (
        'FROM live."Orders"',
        "DROP TABLE live.Orders",
        "TRUNCATE TABLE live.Orders",
        'DROP DATABASE "LIVE" CASCADE',
    ):
        assert "could mean" in lake.fails(statement)
    assert lake.column("FROM live.orders") == [1]


def test_a_table_is_not_registered_twice(lake, python):
    lake.sql("CREATE TABLE t AS SELECT 1 AS id")
    file = python.load_table("default.t").metadata_location
    assert "each table would delete" in lake.fails(f"CALL sys.register_table(table => 'u', metadata_file => '{file}')")
