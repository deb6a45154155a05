import pytest

from tests.support.helpers import on_disk_and_lab
from tools.program import Lochan


@on_disk_and_lab
def test_a_stored_macro_serves_later_sessions(lake):
    lake.sql("""CREATE TABLE t USING parquet AS SELECT range AS id FROM range(4);
        CREATE MACRO Gross(net, rate := 2) AS net * rate; CREATE MACRO twice(x) AS gross(gross(x));
        CREATE MACRO below(n) AS TABLE FROM t WHERE id < n; CREATE VIEW v AS SELECT max(twice(id)) AS m FROM below(3)""")
    assert lake.column("SELECT GROSS(5, rate := 3); FROM v; SHOW MACROS") == [15, 8, "below", "gross", "twice"]
    assert lake.column("UPDATE t SET id = gross(id) WHERE id = 3; SELECT max(id) FROM t") == [6]
    changed = "FROM v; CREATE OR REPLACE MACRO gross(n) AS n + 1; CREATE MACRO IF NOT EXISTS gross() AS 0; FROM v"
    assert lake.column(changed) == [8, 4]
    assert "exists already" in lake.fails("CREATE MACRO gross(x) AS x")
    assert "gross does not exist" in lake.fails("FROM v; DROP MACRO gross; DROP MACRO IF EXISTS gross; FROM v")


def test_a_temporary_macro_hides_a_stored_one_for_its_session(lake):
    script = "CREATE MACRO m() AS 1; CREATE TEMP MACRO m() AS 2; SELECT m(); DROP MACRO m; SELECT m()"
    assert lake.column(script) == [2, 1]
    assert Lochan("").column("CREATE TEMPORARY MACRO m() AS TABLE SELECT 3; FROM m(); DROP MACRO m") == [3]
    assert "TEMPORARY MACRO" in Lochan("").fails("CREATE MACRO m() AS 1")


@pytest.mark.parametrize(
    "script, words",
    [
        ("CREATE TEMP MACRO count(x) AS 0", "built-in"),
        ("CREATE MACRO nvl(x) AS 0", "built-in"),
        ('CREATE MACRO "../m"(x) AS 0', "cannot name a macro"),
        ("CREATE MACRO m(x) AS y", '"y"'),
        ("DROP MACRO m", "There is no macro"),
    ],
)
def test_a_bad_macro_is_refused(lake, script, words):
    assert words in lake.fails(script)
    assert lake.column("SHOW MACROS") == []


@pytest.mark.parametrize(
    "script",
    [
        "FROM read_xlsx('a')",
        "SELECT st_point(1, 2)",
        "SELECT '1'::inet",
        "SET s3_region = 'a'",
        "SET autoinstall_known_extensions = true",
        "FROM delta_scan('a')",
        "FROM 'a.db'",
        "FROM 'a.gpkg'",
    ],
)
def test_no_error_advises_what_lochan_cannot_do(lake, script):
    message = lake.fails(script)
    assert not any(word in message for word in ("INSTALL", "LOAD", "installing", "pragma"))


def test_a_column_can_be_named_with_its_database(lake):
    lake.sql("CREATE DATABASE s; CREATE TABLE s.t USING parquet AS SELECT 1 AS id, {'t': {'id': 2}} AS s")
    assert lake.rows('SELECT "s"."t".id, S.T.s.t.id AS b FROM s.t WHERE s.t.id = 1') == [(1, 2)]
    assert lake.column("SELECT s.t.* FROM s.t; SELECT s.t.id FROM s.t AS other") == [1, 2]
