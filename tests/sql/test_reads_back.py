"""A write that succeeds can be read back, as it was meant. Otherwise it is refused."""

import re

import pytest

from tests.support.helpers import T, both_kinds, data_files, directories


@pytest.mark.parametrize(
    ("using", "value"),
    [
        ("csv", "'BZh91AY&SY'"),
        ("text", "'BZh91AY&SY'"),
        ("csv", "chr(65279) || 'a'"),
        ("text", "chr(65279) || 'a'"),
        ("csv", "'PAR1'"),
        ("csv", "'sep=;'"),
        ("csv", "'\\\\server \"x\" \\'"),
        ("csv", "''"),
        ("text", "''"),
        ("csv", "repeat('x', 70000000)"),
        ("json", "repeat('x', 70000000)"),
        ("text", "repeat('x', 70000000)"),
    ],
)
@pytest.mark.one_case
def test_an_odd_first_value(lake, using, value):
    lake.sql(f"CREATE TABLE t (s STRING) USING {using}")
    job = lake.start("sql", "-c", f"INSERT INTO t SELECT {value}")
    job.communicate()
    assert (job.returncode, lake.column(f"SELECT s = {value} FROM t")) in [(0, [True]), (1, [])]


def test_new_csv_tables_are_rfc_4180(lake, store):
    lake.sql("""CREATE TABLE t USING csv AS SELECT 'say "hi", \\\\server' AS s""")
    assert store.get(f"{T}/{data_files(store)[0]}") == b'"say ""hi"", \\\\server"\n'


def test_an_avro_table_with_more_columns_than_can_be_read(lake):
    columns = ", ".join(f"c{i} INT" for i in range(4100))
    create = f"CREATE TABLE t ({columns}) TBLPROPERTIES ('file.format' = 'avro')"
    assert "4,096" in lake.fails(f"{create}; INSERT INTO t (c1) VALUES (1)").replace("4096", "4,096")


@pytest.mark.parametrize("using", ["parquet", "orc", "json", "paimon"])
def test_the_deepest_type_is_written(lake, using):
    lake.sql(f"CREATE TABLE t (v INT, a INT{'[]' * 62}) USING {using}; INSERT INTO t VALUES (1, NULL)")
    assert lake.rows("FROM t") == [(1, None)]
    assert "62" in lake.fails(f"CREATE TABLE u (a INT{'[]' * 63}) USING {using}")


@both_kinds
def test_no_digit_of_a_time_is_cut_unasked(lake, using):
    assert "TIME(" in lake.fails(f"CREATE TABLE t (a TIME({6 if using == 'paimon' else 9})) USING {using}")
    assert "'a'" in lake.fails(f"CREATE TABLE t USING {using} AS SELECT TIME '01:02:03.000456' AS a")
    lake.sql(f"CREATE TABLE t (a TIMESTAMP(9) WITH LOCAL TIME ZONE) USING {using}")
    insert = "INSERT INTO t VALUES ('2026-05-01 00:00:00.123456789')"
    assert "sql.cut-nanoseconds" in lake.fails(insert)
    assert lake.column(f"SET 'sql.cut-nanoseconds' = true; {insert}; SELECT microsecond(a) FROM t") == [123456]


@both_kinds
@pytest.mark.parametrize("blank", ["", " "])
def test_a_blank_key_does_not_replace_the_null_partition(lake, using, blank):
    lake.sql(f"CREATE TABLE t (id INT, d STRING) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES (1, NULL)")
    assert "'d' is blank in row 1" in lake.fails(f"INSERT OVERWRITE t VALUES (2, '{blank}')")
    assert lake.rows("FROM t") == [(1, None)]


def test_the_null_partition_has_hives_name(lake, store):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 1 AS v, NULL::STRING AS d")
    assert directories(store) == ["d=__HIVE_DEFAULT_PARTITION__"]


@both_kinds
@pytest.mark.parametrize(
    "statement",
    [
        "INSERT OVERWRITE t PARTITION (d = '${day}') SELECT 1",
        "INSERT INTO t SELECT 1, '{{ ds }}'",
        "TRUNCATE TABLE t PARTITION (d = '${hiveconf:day}')",
        "CREATE TABLE u (v INT) USING parquet LOCATION '${root}/u'",
    ],
)
def test_a_variable_that_nothing_filled_is_refused(lake, using, statement):
    lake.sql(f"CREATE TABLE t (v INT, d STRING) USING {using} PARTITIONED BY (d)")
    assert "a variable that nothing has filled in" in lake.fails(statement)


@both_kinds
def test_columns_in_another_order_are_refused(lake, using):
    lake.sql(f"CREATE TABLE t (price INT, qty INT) USING {using}")
    query = "SELECT 2 AS qty, 100 AS price"
    assert "BY NAME" in lake.fails(f"INSERT INTO t {query}")
    assert "BY NAME" in lake.fails(f"INSERT INTO t SELECT qty::INT, price::INT FROM ({query})")
    assert lake.rows(f"INSERT INTO t BY NAME {query}; FROM t") == [(100, 2)]


def test_delete_reads_its_table_and_not_a_view_of_that_name(lake):
    lake.sql("CREATE TABLE t (id INT PRIMARY KEY, v STRING); INSERT INTO t VALUES (1, 'keep'), (2, 'drop')")
    lake.sql("CREATE TEMPORARY VIEW t AS SELECT 1 AS id, 'drop' AS v; DELETE FROM default.t WHERE v = 'drop'")
    assert lake.rows("FROM t") == [(1, "keep")]


def test_the_dialect_of_lochans_own_files_cannot_change(lake):
    header = "ALTER TABLE t SET TBLPROPERTIES ('csv.include-header' = '{}')"
    lake.sql(f"CREATE TABLE t (s STRING) USING csv; {header.format('true')}; INSERT INTO t VALUES ('x')")
    assert "would be misread" in lake.fails(header.format("false"))


def test_a_view_of_a_file_is_read_as_what_it_is_bound_for(lake, tmp_path):
    (tmp_path / "p.csv").write_text("code,amount\n1.10,5\n")
    lake.sql("CREATE TABLE t (code STRING, amount INT)")
    script = (
        f"CREATE TEMP VIEW v AS FROM '{tmp_path}/p.csv'; INSERT INTO t SELECT * FROM v; SELECT amount FROM v; FROM t"
    )
    assert lake.rows(script) == [(5,), ("1.10", 5)]


def test_a_view_keeps_its_table_after_use(lake):
    lake.sql("CREATE DATABASE other; CREATE TABLE t AS SELECT 1 AS v; CREATE TABLE other.t AS SELECT 2 AS v")
    assert lake.column("CREATE TEMP VIEW w AS FROM t; USE other; FROM w; FROM t") == [1, 2]


@both_kinds
@pytest.mark.parametrize("statement", ["INSERT OVERWRITE t VALUES (1)", "DELETE FROM t"])
def test_the_rows_that_go_are_counted(lake, using, statement):
    lake.sql(f"CREATE TABLE t USING {using} AS SELECT 1 AS id FROM range(4321)")
    assert lake.using("--dry-run").records(statement)[0]["rows_deleted"] == 4321
    assert using == "parquet" or "4,321 rows" in lake.sql(statement)


def test_a_scan_gives_a_partitions_rows_as_they_were_written(lake, store):
    lake.sql("CREATE TABLE t (v BIGINT) USING csv TBLPROPERTIES ('target-file-size' = '16 kb')")
    lake.sql("INSERT INTO t FROM range(100000); INSERT INTO t FROM range(100000, 100010)")
    assert len(data_files(store)) > 11
    assert lake.column("FROM t") == list(range(100010))


def test_messages_escape_control_characters(lake, store, tmp_path):
    lake.sql("CREATE TABLE t (id INT, n INT) USING parquet")
    (tmp_path / "rows.csv").write_text("id,n\x1b[31m\n1,x\n")
    store.put(f"{T}/notes\x1b[31m.txt", b"x")
    for said in lake.fails(f"INSERT INTO t FROM '{tmp_path}/rows.csv'"), lake.sql("FROM t"):
        assert "\x1b" not in said and re.search(r"\\\w+\[31m", said)
