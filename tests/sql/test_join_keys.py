"""A join's keys leave out files of its larger side, and never change its result."""

import duckdb
import pytest

from tests.support.helpers import on_lab

FACTS = "SELECT range AS id, (range // 10)::INT AS p, 'k' || (range // 10 + 10) AS k FROM range(200)"
FEW = "SELECT * FROM (VALUES (35::BIGINT, 3, 'k13'), (171, 17, 'k27'), (NULL, NULL, NULL)) v(id, p, k)"
every_kind = pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])


@pytest.fixture
def tables(sqlite_lake, using):
    sqlite_lake.sql(
        f"CREATE TABLE t USING {using} PARTITIONED BY (p) AS {FACTS}; CREATE TABLE s USING {using} AS {FEW}"
    )
    return sqlite_lake


@on_lab
@every_kind
def test_only_the_partitions_that_have_a_key_are_read(tables, lab, tmp_path):
    (tmp_path / "keys.csv").write_text("p\n3\n4\n5\n")
    for keys, partitions in [("s", {3, 17}), (f"'{tmp_path}/keys.csv'", {3, 4, 5})]:
        lab.reset()
        assert tables.column(f"SELECT count(t.id) FROM t JOIN {keys} USING (p)") == [10 * len(partitions)]
        read = [entry["key"] for entry in lab.log("GetObject") if "/p=" in entry["key"]]
        assert {int(key.split("/p=")[1].split("/")[0]) for key in read} == partitions


@on_lab
@pytest.mark.parametrize("using", ["parquet"])
def test_a_directory_is_not_listed_again_for_it(tables, lab):
    listings = []
    for key in ["t.id", "abs(t.id)"]:
        lab.reset()
        assert tables.column(f"SELECT count(*) FROM t JOIN s ON {key} = s.id") == [2]
        listings.append(len(lab.log("ListObjectsV2")))
    assert listings[0] == listings[1] > 0


@pytest.mark.parametrize("using", ["parquet"])
def test_a_recursion_never_prunes_by_the_keys_of_the_round_before(tables):
    query = """WITH RECURSIVE r(p) AS (
        SELECT 0 UNION SELECT (a.p + 1)::INT FROM (SELECT p, count(*) FROM t GROUP BY p) a JOIN r ON a.p = r.p)
        SELECT count(*) FROM r;"""
    assert tables.column(query * 20) == [21] * 20


@pytest.mark.parametrize("kind", ["TINYINT", "INT", "BIGINT"])
@pytest.mark.parametrize(("first", "last"), [(-128, -120), (-3, 2), (120, 127), (100, 3000)])
def test_a_run_of_keys_keeps_both_its_ends(lake, kind, first, last):
    rows = f"SELECT range::{kind} AS p, unnest(range(50)) AS v FROM range(-128, 128)"
    lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows}")
    query = f"SELECT min(p), max(p), count(v) FROM t JOIN range({first}, {last} + 1) k(p) USING (p)"
    assert lake.rows(query) == [(first, min(last, 127), 50 * (min(last, 127) - first + 1))]


QUERIES = [
    "SELECT t.id FROM t JOIN s USING (id)",
    "SELECT t.id FROM t JOIN s USING (k)",
    "SELECT t.id FROM t JOIN s ON t.p > s.p",
    "SELECT t.id FROM t JOIN s ON t.p IS NOT DISTINCT FROM s.p",
    "SELECT t.id FROM t LEFT JOIN s USING (p)",
    "SELECT t.id FROM t ANTI JOIN s USING (p)",
    "SELECT id FROM t WHERE p IN (SELECT p FROM s)",
    "SELECT id FROM t WHERE p = (SELECT max(p) FROM s)",
    "SELECT l.id FROM (FROM t ORDER BY id LIMIT 100) l JOIN s USING (p)",
    "SELECT l.id FROM (SELECT DISTINCT ON (id % 50) * FROM t ORDER BY id % 50, id) l JOIN s USING (p)",
    "SELECT n FROM (SELECT p, count(*) AS n FROM t GROUP BY ROLLUP (p)) JOIN s USING (p)",
    "SELECT n FROM (SELECT p, row_number() OVER (ORDER BY id) AS n FROM t) JOIN s USING (p)",
    "WITH RECURSIVE r(p) AS (SELECT 3 UNION SELECT (t.p + 5)::INT FROM t JOIN r USING (p)) SELECT p FROM r",
]


@every_kind
def test_results_are_those_without_pruning(tables):
    plain = duckdb.connect()
    plain.execute(
        f"SET disabled_optimizers = 'join_filter_pushdown'; CREATE TABLE t AS {FACTS}; CREATE TABLE s AS {FEW}"
    )
    listed = [f"SELECT list(c ORDER BY c) FROM ({query}) q(c)" for query in QUERIES]
    found = tables.column(";".join(listed))
    assert dict(zip(QUERIES, found, strict=True)) == {
        q: plain.sql(one).fetchone()[0] for q, one in zip(QUERIES, listed, strict=True)
    }
