"""`:name` is a value, and every other colon stays what it is."""

import datetime
from decimal import Decimal

import lochan
import pytest

HOSTILE = ["it's", "'; DROP TABLE t; --", "a\nb", "\\", "\\'", ":other", '/* $$ "', "", "-1", "żółć"]


def given(lake, script, **variables):
    flags = [f"--var={name}={value}" for name, value in variables.items()]
    return lake.using(*flags).rows(script)


@pytest.mark.parametrize("value", HOSTILE)
def test_a_value_stays_a_value(lake, value):
    script = (
        "CREATE TABLE t (v STRING); SET VARIABLE w = :v || ''; INSERT INTO t VALUES (:v), (:W); FROM t WHERE v = :v"
    )
    assert given(lake, script, v=value) == [(value,), (value,)]


def test_a_variable_stands_wherever_a_literal_can(lake, tmp_path):
    (tmp_path / "it's.csv").write_text("id\n7\n")
    script = """CREATE TABLE IDENTIFIER(:t) (id INT, dt DATE) USING parquet PARTITIONED BY (dt) COMMENT :day;
                INSERT OVERWRITE IDENTIFIER(:t) PARTITION (dt = :day) SELECT * FROM :file;
                SET VARIABLE next = (SELECT max(dt) + 1 FROM IDENTIFIER(:t)); SET VARIABLE part = 'dt=' || :day;
                CALL sys.mark_partition_done(table => :t, partitions => :part);
                INSERT INTO IDENTIFIER(:t) VALUES (8, :next);
                SELECT IDENTIFIER(:column) + :n::INT, [:n, :n], {'k': :n}.k, :day::DATE + 1 = :next FROM IDENTIFIER(:t) VERSION AS OF :n
                WHERE dt BETWEEN :day AND DATE :next + INTERVAL :n DAY LIMIT :n"""
    variables = {"t": "default.t", "day": "2026-05-01", "file": tmp_path / "it's.csv", "n": 1, "column": "id"}
    assert given(lake, script, **variables) == [(8, ["1", "1"], "1", True)]
    lake.run("wait", "t", "dt=2026-05-01", "--timeout", "0")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("'2'::INT", 2),
        ("'2' ::INT", 2),
        ("l[:n]", [5, 6]),
        ("l[1:n]", [5, 6]),
        ("l[n :n]", [6]),
        ("l[(1):n]", [5, 6]),
        ("([5, 6, 7])[:n]", [5, 6]),
        ("{k:n}.k", 2),
        ("{'k':n}.k", 2),
        ("{date :n}.date", 2),
        ("x:n", 2),
        ("date :n", 2),
        ("MAP {1 :n}[1]", 2),
        ("list_transform(l, lambda x :x + n)", [7, 8, 9]),
        ("struct_pack(k:=n).k", 2),
        ("':n' /* :n */", ":n"),
    ],
)
def test_other_colons_keep_their_meaning(lake, expression, expected):
    assert given(lake, f"SELECT {expression} FROM (SELECT [5, 6, 7] AS l, 2 AS n)", n=99) == [(expected,)]


def test_the_colons_of_a_type_keep_their_meaning(lake):
    lake.sql("CREATE TABLE t (r STRUCT<a:INT, comment :STRING>); INSERT INTO t VALUES ((1, 'x'))")
    assert lake.column("SELECT r.comment FROM t") == ["x"]


def test_numbers_booleans_and_null_keep_their_kind(lake):
    script = "SET VARIABLE a = 10; SET VARIABLE b = -9; SET VARIABLE c = 1 < 2; SET VARIABLE d = NULL; SELECT :a < :b, 1-:b, NOT :c, :d IS NULL"
    assert lake.rows(script) == [(False, 10, False, True)]


def test_a_name_stays_a_name(lake):
    lake.sql("CREATE TABLE t (id INT)")
    assert "name" in lake.using("--var=t=t; DROP TABLE t").fails("TRUNCATE TABLE IDENTIFIER(:t)")
    assert "needs a name" in lake.using("--var=t=a..b").fails("FROM IDENTIFIER(:t)")
    assert given(lake, 'SELECT IDENTIFIER(:c) FROM (SELECT 1 AS "a.b")', c='"a.b"') == [(1,)]


def test_a_variable_that_is_not_set_is_an_error(lake):
    assert "The variable dya is not set. Did you mean 'day'" in lake.using("--var=day=1").fails("SELECT :dya")
    assert "not set" in lake.fails("SET VARIABLE v = 1; RESET VARIABLE v; SELECT :v")


def test_another_value_is_another_write(lake):
    lake.sql("CREATE TABLE t (v INT)")
    for _ in range(2):
        lake.using("--commit-id=run", "--var=v=1").sql("INSERT INTO t VALUES (:v)")
    lake.using("--commit-id=run", "--var=v=2").fails("INSERT INTO t VALUES (:v)")
    assert lake.column("FROM t") == [1]


def test_python_gives_parameters(tmp_path):
    day = datetime.date(2026, 5, 1)
    values = {"t": HOSTILE[1], "i": -3, "f": 0.1, "d": Decimal("1.50"), "b": True, "n": None, "day": day}
    with lochan.connect(tmp_path) as lake:
        row = lake.sql("SELECT :t AS t, :i AS i, :f AS f, :d AS d, :b AS b, :n AS n, :day::DATE AS day", values)
        assert row.to_arrow().to_pylist() == [values]
        with pytest.raises(lochan.InvalidArgumentError, match="is not set"):
            lake.sql("SELECT :t")
        with pytest.raises(lochan.InvalidArgumentError, match="is list"):
            lake.sql("SELECT :t", {"t": [1]})


@pytest.mark.parametrize(
    "expression",
    ["TIMESTAMP '2026-05-01 12:00'", "1 / 3", "100000::BIGINT", "(-128)::TINYINT", "['a, b', 'c''']", "NULL::DATE"]
    + ["{'x y': [1.50]}", "'\\xFF'::BLOB", "INTERVAL 1 MONTH", "TIMESTAMPTZ '2026-05-01 02:00:00+02'"],
)
def test_a_variable_keeps_its_type(lake, expression):
    same = f"SELECT :v IS NOT DISTINCT FROM ({expression}), typeof(getvariable('v')) = typeof({expression})"
    assert lake.rows(f"SET VARIABLE v = {expression}; {same}") == [(True, True)]


def test_a_time_is_not_cut_to_the_date_that_it_meets(tmp_path):
    day = datetime.date(2026, 5, 1)
    with lochan.connect(tmp_path) as lake:
        lake.sql("CREATE TABLE t (v DOUBLE, d DATE) USING parquet PARTITIONED BY (d)")
        lake.sql("INSERT INTO t PARTITION (d = :day) VALUES (:v)", {"day": day, "v": 0.1})
        lake.sql("DELETE FROM t WHERE d >= :noon", {"noon": datetime.datetime(2026, 5, 1, 12)})
        found = lake.sql("SELECT v, :n::VARCHAR AS n, :b AS b FROM t VERSION AS OF :k", {"n": -2, "b": b"\0'", "k": 1})
        assert found.to_arrow().to_pylist() == [{"v": 0.1, "n": "-2", "b": b"\0'"}]
        assert lake.table("t").scan().to_arrow().num_rows == 1


def test_the_current_schema_is_the_current_database(lake):
    script = "CREATE DATABASE s; SELECT current_schema(); USE s; SELECT current_schema()"
    assert lake.column(script) == ["default", "s"]


@pytest.mark.parametrize(
    ("condition", "value"),
    [("n = :x", "1.5"), ("n IN (7, :x)", "1.5"), ("p BETWEEN :x AND 9", "0.54"), ("d >= :x", "2026-05-01 10:00:00")],
)
def test_text_is_never_rounded_to_compare_it(lake, condition, value):
    lake.sql("CREATE TABLE t AS SELECT 2 AS n, 0.5 AS p, DATE '2026-05-01' AS d")
    assert "would be rounded" in lake.using(f"--var=x={value}").fails(f"DELETE FROM t WHERE {condition}")
    exact = "n = '2.0' AND p = '0.50' AND d = '2026-05-01T00:00:00' AND n = '1.5'::INT"
    assert lake.column(f"SELECT n FROM t WHERE {exact}") == [2]
