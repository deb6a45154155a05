"""Spark's functions and views give here what they give in Spark."""

import json
import re

import pytest

from tools.catalog_server import READ_WRITE
from tools.program import ROOT

T = "CAST('2026-03-05 14:07:09.123456' AS TIMESTAMP)"
EXPRESSIONS = [
    *["nvl(NULL, 1)", "nvl2(NULL, 1, 2)", "nanvl(CAST('NaN' AS DOUBLE), 1)", "isnull(1)", "isnotnull(1)"],
    *["equal_null(NULL, NULL)", "zeroifnull(NULL)", "nullifzero(0)", "try_divide(1, 0)", "try_divide(1, 2)"],
    *["pmod(-7, 3)", "pmod(7, -3)", "pmod(-7, -3)", "signum(-2)", "rand() < 1", "curdate() IS NULL"],
    *["to_date('2026-03-05 23:00:00')", "to_date('05.03.2026', 'dd.MM.yyyy')", "to_date(20260305 || '', 'yyyyMMdd')"],
    *["unix_seconds(try_to_timestamp('2026-03-05 01:02:03'))", "try_to_timestamp('x', 'yyyy') IS NULL"],
    f"date_format({T}, 'yyyy-MM-dd HH:mm:ss.SSS')",
    f"date_format({T}, 'y yy M MMM MMMM d D DDD E EEEE H h hh m s SSSSSS a 100%')",
    *["date_format('2026-03-05', 'yyyyMM')", "date_format(CAST(NULL AS DATE), 'yyyy')"],
    *["from_unixtime(86399)", "from_unixtime(-1, 'yyyy')", "unix_timestamp('1970-01-02 00:00:00')"],
    *["unix_timestamp('02/01/1970', 'dd/MM/yyyy')", "unix_timestamp(DATE '1970-01-02', 'yyyy')"],
    *[f"unix_{unit}(timestamp_micros(-1500))" for unit in ("seconds", "millis", "micros")],
    *["unix_micros(timestamp_millis(5))", "unix_micros(timestamp_seconds(5))", "unix_date(date_from_unix_date(-3))"],
    *[f"date_format({way}_utc_timestamp({T}, 'Asia/Tokyo'), 'dd HH')" for way in ("from", "to")],
    *["dateadd('2026-02-28', 1)", "add_months('2026-01-31', 1)", "add_months('2026-02-28', -1)"],
    *["months_between('1997-02-28 10:30:00', '1996-10-30')", "months_between('2026-02-28', '2026-03-31')"],
    *["startswith('ab', 'a')", "endswith('ab', 'a')", "locate('b', 'abb')", "btrim(' a ')", "btrim('xay', 'yx')"],
    *["space(2)", "initcap('sPARK  sql-x')", "initcap('')", "initcap(CAST(NULL AS STRING))"],
    *[f"substring_index('a.b..c', '.', {n})" for n in (0, 1, 3, 9, -1, -2, -9, "CAST(NULL AS INT)")],
    *["regexp_like('abc', 'b+')", "rlike('abc', '^b')", "hex(unbase64('YWI='))", "sha2('a', 256)"],
    *[f'get_json_object(\'{{"a":{{"b":[1,"x"]}}}}\', \'{path}\')' for path in ("$.a", "$.a.b[1]", "$.z")],
    "get_json_object('{', '$.a')",
    *[f"{name}(array(2, NULL, 1))" for name in ("size", "array_size", "array_max", "array_min", "sort_array")],
    *["sort_array(array(2, NULL, 1), false)", "array_join(array('a', NULL, ''), '-')"],
    "array_join(array(CAST(NULL AS STRING)), '-')",
    *["try_to_timestamp('2026051', 'yyyyMMdd') IS NULL", "try_to_timestamp('01/05/26', 'dd/MM/yyyy') IS NULL"],
    *["unix_seconds(try_to_timestamp(1700000000))", "to_date(DATE '2026-05-01', 'yyyy')"],
    *["unix_timestamp('1.5.2026 12:30 AM', 'd.M.yyyy hh:mm a')", "to_date(CAST(NULL AS STRING), 'yyyy')"],
]
AGGREGATES = ["sort_array(collect_list(v))", "sort_array(collect_set(v))", "every(v > 1)", "percentile(v, 0.5)"]
AGGREGATES += ["percentile_approx(v, 0.5)"]
ROWS = "(VALUES (1), (NULL), (4), (4), (2)) AS t(v)"


def test_functions_give_what_spark_gives(spark, lake):
    def both(items, rest=""):
        query = f"SELECT {', '.join(f'{item} AS c{n}' for n, item in enumerate(items))} {rest}"
        [theirs], [ours] = spark.rows(query), lake.rows(f"SET TIME ZONE 'UTC'; {query}")
        assert dict(zip(items, ours, strict=True)) == dict(zip(items, theirs, strict=True))

    both(EXPRESSIONS)
    both(AGGREGATES, f"FROM {ROWS}")
    both(AGGREGATES, f"FROM {ROWS} WHERE v > 9")
    both(["explode(array(7))"])
    assert lake.column("SELECT date_format(DATE '2026-03-05', 'd ''of'' M')") == ["5 of 3"]
    assert lake.column("SELECT count(*) FROM range(999) WHERE pmod((rand() * 200 - 100)::INT, 10) < 0") == [0]
    assert lake.column("SELECT array_join(['a', 'b'], x) FROM (SELECT '-' AS x)") == ["a-b"]
    assert "does not fit" in lake.fails("SELECT to_date('01.05.26', 'dd.MM.yyyy')")
    assert "needs a year" in lake.fails("SELECT unix_timestamp('10:00', 'HH:mm')")
    assert "no *" in lake.fails("SELECT get_json_object('[1]', '$[*]')")
    for pattern in ("%Y-%m-%d", "YYYY", "QQ"):
        assert "lochan lacks" in lake.fails(f"SELECT date_format(now(), '{pattern}')")


def test_the_manuals_list_of_differences_is_true(spark, lake):
    page = (ROOT / "docs/guides/spark-habits.md").read_text().partition("## The same name")[2]
    cases = re.findall(r"^\| `(.*?)` \| `(.*?)` \| `(.*?)` \|", page, re.MULTILINE)
    query = "SELECT " + ", ".join(f"{case[0]} AS c{n}" for n, case in enumerate(cases))
    assert len(cases) > 10
    assert spark.rows(query) == [tuple(json.loads(case[1]) for case in cases)]
    assert lake.rows(query) == [tuple(json.loads(case[2]) for case in cases)]


PORTABLE = [
    "SELECT * FROM t WHERE id > -1 AND `word` IN ('a', 'b')",
    "SELECT word, count(*) AS n, max(id) FROM default.t GROUP BY word HAVING count(*) <> 0",
    "WITH q AS (SELECT id FROM t) SELECT a.id FROM q a LEFT JOIN t b ON a.id = b.id WHERE b.word IS NOT NULL",
]
DIFFERENT = {
    'SELECT "word" AS w FROM t': '"word"',
    "SELECT CAST(1.7 AS INT) AS n FROM t": "CAST",
    "SELECT id FROM t ORDER BY word LIMIT 1": "ORDER",
    "SELECT concat(word, 'x') AS w FROM t": "concat",
    "SELECT 'a\\tb' AS w FROM t": "a\\",
    "SELECT id FROM t WHERE word <=> NULL": ">",
    "SELECT 10L FROM t": "10",
    "SELECT max(x) AS m FROM (SELECT id AS x FROM t UNION ALL SELECT '9')": "cast",
}


def test_sparks_views_are_run_only_where_they_mean_the_same(peers, lake, served):

    spark = peers.spark({"type": "rest", "uri": served.iceberg_url, "token": READ_WRITE})
    ours = lake.using("--catalog", f"iceberg+{served.iceberg_url}")
    ours.sql("CREATE TABLE t AS FROM (VALUES (1, 'a'), (2, NULL), (3, 'a')) AS t(id, word)")
    for number, query in enumerate([*PORTABLE, *DIFFERENT]):
        spark.rows(f"CREATE VIEW v{number} AS {query}")
    ours.sql("ALTER TABLE t ADD COLUMN later INT FIRST")
    for number in range(len(PORTABLE)):
        expected = [(1, "a"), (3, "a")] if number == 0 else spark.rows(f"SELECT * FROM v{number}")
        assert sorted(ours.rows(f"FROM v{number}"), key=str) == sorted(expected, key=str)
    for number, obstacle in enumerate(DIFFERENT.values(), len(PORTABLE)):
        message = ours.fails(f"FROM v{number}")
        assert f"default.v{number}: it is in the SQL of spark" in message and obstacle in message
    spark.rows("CREATE VIEW swapped (word, id) AS SELECT * FROM (SELECT id, word FROM t WHERE id = 1)")
    assert ours.records("FROM swapped") == [{"word": 1, "id": "a"}]
    assert "another engine" in ours.fails("CREATE OR REPLACE VIEW v0 AS SELECT 1")

    # Spark would take the column's name for text.
    ours.sql('CREATE VIEW ours AS SELECT "word" FROM t')
    with pytest.raises(Exception, match="Invalid view"):
        spark.rows("SELECT * FROM ours")
