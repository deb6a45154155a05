"""Several catalogs in one session."""

import pytest

from tests.support.helpers import on_lab
from tests.support.rest_proxy import proxy_for
from tools.catalog_server import READ_WRITE
from tools.program import Lochan
from tools.servers import DATABASE_PASSWORD

SECRET = "s3cr3t-s3cr3t"


@pytest.fixture(params=["warehouse", "sqlite", "postgresql", "filesystem", "rest", "iceberg", "glue", "hive"])
def attach(request, tmp_path):
    """A statement that attaches an empty catalog as `prod`."""
    kind, there = request.param, f"warehouse '{tmp_path}/there'"
    if kind in ("rest", "iceberg"):
        served = request.getfixturevalue("served")
        address, options = served.url if kind == "rest" else f"iceberg+{served.iceberg_url}", f"token '{READ_WRITE}'"
    elif kind == "glue":
        given = request.getfixturevalue("glue").options
        address, options = "glue", ", ".join([there, *(f"'{key}' = '{value}'" for key, value in given.items())])
    elif kind == "postgresql":
        server = request.getfixturevalue(kind)
        address, options = server.address(server.new_database()), there
    elif kind == "warehouse":
        return f"ATTACH '{tmp_path}/there' AS prod"
    else:
        address = (
            request.getfixturevalue(kind)
            if kind == "hive"
            else {"sqlite": f"sqlite:{tmp_path}/there.db"}.get(kind, kind)
        )
        options = there
    return f"ATTACH '{address}' AS prod ({options})"


def test_one_statement_copies_and_joins_across_catalogs(tmp_path, attach):
    lake = Lochan(f"{tmp_path}/here")
    using = "iceberg" if "iceberg+" in attach else "parquet"
    lake.sql(f"""{attach}; CREATE DATABASE db; CREATE TABLE db.t USING orc AS SELECT range AS id, 'here' AS w FROM range(3);
                 CREATE DATABASE prod.db; CREATE TABLE prod.db.t USING {using} AS SELECT id + 1 AS id, 'there' AS w FROM db.t;
                 MERGE INTO db.t USING prod.db.t s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;
                 DELETE FROM prod.db.t WHERE id IN (SELECT id FROM db.t WHERE w = 'there');
                 ALTER TABLE prod.db.t ADD COLUMN n INT""")
    joined = "SELECT id, a.w, b.w AS b FROM db.t a LEFT JOIN prod.db.t b USING (id) ORDER BY id"
    assert lake.rows(f"{attach}; {joined}") == [
        (0, "here", None),
        (1, "here", "there"),
        (2, "here", "there"),
        (3, "there", None),
    ]
    assert lake.column(f"{attach}; SHOW DATABASES IN prod; USE prod.db; SHOW TABLES; SELECT count(*) FROM t") == [
        "db",
        "default",
        "t",
        2,
    ]
    assert lake.column(f"{attach}; SHOW CREATE TABLE prod.db.t")[0].startswith("CREATE TABLE prod.db.t ")
    assert "another catalog" in lake.fails(f"{attach}; ALTER TABLE prod.db.t RENAME TO db.u")
    assert "ATTACH it first" in lake.fails("FROM prod.db.t")
    assert lake.column(
        f"{attach}; DROP DATABASE prod.db CASCADE; SHOW DATABASES IN prod; SELECT count(*) FROM db.t"
    ) == ["default", 4]


def test_every_way_of_naming_a_table_takes_a_catalog(lake, tmp_path):
    lake.sql(f"""ATTACH '{tmp_path}/there' AS prod; CREATE DATABASE prod.a; CREATE DATABASE prod.a.b;
                 CREATE TABLE prod.a.b.t USING parquet AS SELECT 1 AS v; INSERT INTO prod.a.b.t VALUES (2)""")
    for query, expected in [
        ("SELECT count(*) FROM prod.a.b.t VERSION AS OF 1", 1),
        ("SELECT count(*) FROM prod.a.b.t$history", 2),
        ('SELECT count(*) FROM `prod`."a".B.t x JOIN (prod.a.b.t y CROSS JOIN prod.a.b.t z) ON true, prod.a.b.t', 16),
        ("SELECT count(*) FROM table_changes('prod.a.b.t', 1)", 1),
        ("CREATE TEMP VIEW w AS FROM prod.a.b.t; SELECT sum(v) FROM w", 3),
        ("CREATE TABLE prod.u USING orc AS SELECT 5 AS v; FROM prod.default.u", 5),
        ("UPDATE prod.u SET v = s.v FROM prod.a.b.t s WHERE s.v = 2; FROM prod.u", 2),
    ]:
        assert lake.column(f"ATTACH '{tmp_path}/there' AS prod; {query}") == [expected]


def test_a_nested_column_is_not_taken_for_a_table(lake):
    rows = "(SELECT {'b': {'c': {'d': DATE '2026-05-01'}}} AS a)"
    query = f"""SELECT 1 AS one, a.b.c.d IS DISTINCT FROM a.b.c.d AS differs, extract(year FROM a.b.c.d) AS y
                FROM {rows} x JOIN (VALUES (1)) ON [a.b.c.d, a.b.c.d] <> [] GROUP BY 1, a.b.c.d ORDER BY 1, a.b.c.d"""
    assert lake.rows(query) == [(1, False, 2026)]


def test_names_do_not_hide_each_other(lake, tmp_path):
    attach = f"ATTACH '{tmp_path}/there' AS"
    assert "would hide" in lake.fails(f"CREATE DATABASE sales; {attach} sales")
    assert "already" in lake.fails(f"{attach} prod; {attach} prod")
    assert "A catalog is attached as prod" in lake.fails(f"{attach} prod; CREATE DATABASE prod")
    shown = lake.rows(f"{attach} prod; {attach.replace('ATTACH', 'ATTACH IF NOT EXISTS')} prod; SHOW CATALOGS")
    assert [row[0] for row in shown] == [None, "prod"]
    assert lake.column(f"{attach} prod; USE prod; DETACH prod; DETACH IF EXISTS prod; SHOW TABLES") == []
    assert "No catalog is attached" in lake.fails("DETACH prod")


def test_credentials_stay_with_their_catalog(served, tmp_path):
    with proxy_for(served) as first, proxy_for(served) as second:
        flags = ["--catalog", f"iceberg+{first.url}/iceberg", "-oheader.X-Key=first"]
        lake = Lochan("lake", flags, {"LOCHAN_TOKEN": "first", "PROD": "second", "no_proxy": "*"})
        lake.sql(f"""ATTACH 'iceberg+{second.url}/iceberg' AS bare; ATTACH '{second.url}' AS paimon;
                     ATTACH 'iceberg+{second.url}/iceberg' AS prod (TOKEN getenv('PROD')); SHOW TABLES""")
    assert {request.headers["authorization"] for request in first.requests} == {"Bearer first"}
    assert {request.headers.get("authorization") for request in second.requests} == {None, "Bearer second"}
    assert not any("x-key" in request.headers for request in second.requests)


def test_the_default_catalogs_password_goes_to_no_other_server(lake, postgresql):
    lake.variables["PGPASSWORD"] = DATABASE_PASSWORD
    lake = lake.using("--catalog", f"postgresql://lochan@127.0.0.1:{postgresql.port}/lochan")
    assert "PGPASSWORD" in lake.fails("ATTACH 'postgresql://me@127.0.0.1:1/db' AS a (warehouse 'there')")


@on_lab
def test_each_catalog_reaches_its_own_store(lake, store, minio):
    there = ", ".join(f"'{key}' = '{value}'" for key, value in minio.options().items())
    attach = f"ATTACH 's3://lake/attached' AS prod ({there})"
    lake.sql(f"{attach}; CREATE TABLE t USING iceberg AS SELECT 1 AS v; CREATE TABLE prod.t USING parquet AS FROM t")
    assert lake.column(f"{attach}; FROM prod.t UNION ALL FROM t") == [1, 1]
    assert minio.client().list_objects_v2(Bucket="lake", Prefix="attached/")["KeyCount"] > 0
    same_path = f"ATTACH '{store.url}' AS twin ({there}); CREATE TABLE twin.t (v INT) USING iceberg"
    assert "different endpoints" in lake.fails(f"{same_path}; INSERT INTO twin.t FROM t")


@pytest.mark.parametrize(
    "script",
    [
        f"ATTACH 'there/' AS a (token '{SECRET}'); SELEC 1",
        f"ATTACH 'there/' AS a (token '{SECRET}'); SELECT nothing",
        f"ATTACH 'there/' AS a (token {SECRET})",
        f"ATTACH 'there/' AS a (token '{SECRET}' 'x')",
        f"ATTACH 'there/' AS a (token '{SECRET})",
        f"ATTACH 'there/' AS a (tokn '{SECRET}')",
        f"ATTACH 'postgresql://me:{SECRET}@127.0.0.1:1/db' a",
        f"ATTACH 'postgresql://me:{SECRET}@127.0.0.1:1/db' AS a (warehouse 'there')",
        f"ATTACH 'iceberg+https://me:{SECRET}@127.0.0.1:1' AS a",
    ],
)
def test_no_secret_is_shown(lake, script):
    done = lake.run("sql", "--echo", "-c", script, code=1)
    assert "s3cr3t" not in done.stderr + done.stdout


@pytest.mark.parametrize(
    "script",
    [
        "USE default\nATTACH 'postgresql://u:{}@127.0.0.1:1/d' AS p",
        "SELECT 1\nATTACH 'postgresql://u:{}@127.0.0.1:1/d' AS p",
        "ATACH 'postgresql://u:{}@127.0.0.1:1/d' AS p",
        "ATTACH 'other' AS g; ('glue.secret-access-key' '{}')",
    ],
)
def test_a_mistyped_attach_shows_no_secret(lake, script):
    message = lake.fails(script.format("hunter2"))
    assert "Syntax error" in message and "hunter2" not in message


def test_a_name_that_could_be_in_the_current_catalog_is_refused(lake, tmp_path):
    start = f"ATTACH '{tmp_path}/there' AS prod; CREATE DATABASE IF NOT EXISTS prod.s; USE prod.s"
    lake.sql("CREATE DATABASE s; CREATE DATABASE mine; CREATE TABLE s.t USING parquet AS SELECT 1 AS id")
    for statement in ("DROP TABLE s.t", "DROP DATABASE s CASCADE", "FROM s.t"):
        assert "Write prod.s" in lake.fails(f"{start}; {statement}")
    assert lake.column(f"{start}; SHOW TABLES IN mine; USE default; FROM s.t") == [1]


def test_a_name_never_turns_to_another_catalog(lake, tmp_path):
    start = f"ATTACH '{tmp_path}/one' AS prod; DETACH prod"
    assert "Choose another name" in lake.fails(f"{start}; ATTACH '{tmp_path}/two' AS prod")
    assert lake.column(f"{start}; ATTACH '{tmp_path}/one' AS prod; SHOW DATABASES IN prod") == ["default"]
