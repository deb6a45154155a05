"""Where lochan's queries differ from DuckDB's own."""

import re

import pytest


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("list_transform([1], x -> x + 1)", [2]),
        ("list_transform([1], lambda x: x + 1)", [2]),
        ("'ab' ~ 'a'", False),
        ("'ab' SIMILAR TO 'a.'", True),
        ("1 % 0", None),
        ("1 // 0", None),
    ],
)
def test_expressions_keep_the_meaning_that_stored_views_rely_on(lake, expression, value):
    assert lake.column(f"SELECT {expression}") == [value]


@pytest.mark.parametrize(
    "query", ["{}", "FROM query($${}$$)", "EXPLAIN ANALYZE {}", "CREATE TABLE t USING parquet AS {}"]
)
def test_a_query_writes_no_file(lake, tmp_path, query):
    file = tmp_path / "out.csv"
    copy = f"WITH c AS (COPY (SELECT 1) TO '{file}') SELECT 1 AS a"
    assert re.search("COPY is not supported inside a query|must be at the top level", lake.fails(query.format(copy)))
    assert not file.exists()


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("STRUCT<n INT, s STRUCT<a INT>>", "row(1, {})"),
        ("ARRAY<STRUCT<a INT>>", "array_value({})"),
        ("MAP<STRUCT<a INT>, INT>", "map([{}], [1])"),
    ],
)
def test_a_nested_field_that_the_column_lacks_is_refused(lake, column, value):
    lake.sql(f"CREATE TABLE t (c {column}) USING parquet; INSERT INTO t SELECT {value.format('{a: 1}')}")
    assert "has no field 'b'" in lake.fails(f"INSERT INTO t SELECT {value.format('{a: 1, b: 2}')}")
    assert lake.column("SELECT count(*) FROM t") == [1]


@pytest.mark.parametrize(
    "clock",
    [
        *("now()", "current_timestamp", "transaction_timestamp()", "localtimestamp", "current_time", "localtime"),
        *("current_date", "today()", "curdate()", "unix_timestamp()", "ago(INTERVAL 1 DAY)", "year(age(ts))"),
        *("epoch(system.main.now())", "epoch(system.today())", "epoch(age(TIMESTAMP '2000-01-01'))"),
    ],
)
def test_a_constraint_cannot_read_the_clock(lake, clock):
    lake.sql("CREATE TABLE t (ts TIMESTAMP) USING parquet")
    assert "reads the clock" in lake.fails(f"ALTER TABLE t ADD CONSTRAINT c CHECK (ts::TEXT <> upper({clock}::TEXT))")
    lake.sql("ALTER TABLE t ADD CONSTRAINT c CHECK (year(age(ts, TIMESTAMP '2000-01-01')) > 0)")


@pytest.mark.parametrize(
    "statement",
    [
        *("DELETE FROM t", "DELETE FROM t WHERE true", "UPDATE t SET n = 0", "DROP TABLE IF EXISTS t"),
        "MERGE INTO t USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE",
    ],
)
def test_a_table_that_a_temporary_view_hides_is_changed_only_by_its_full_name(lake, statement):
    view = "CREATE TEMPORARY VIEW t AS FROM default.t WHERE n = 1"
    lake.sql("CREATE TABLE t USING parquet AS FROM (VALUES (1), (2)) v(n)")
    assert "is a temporary view" in lake.fails(f"{view}; {statement}")
    assert lake.column(f"{view}; DELETE FROM default.t WHERE n = 1; FROM default.t") == [2]


@pytest.mark.parametrize("setting", ["enable_optimizer = false", "disabled_optimizers = 'extension'"])
def test_the_checks_of_a_query_cannot_be_turned_off(lake, setting):
    assert "lochan checks each query" in lake.fails(f"SET {setting}")
