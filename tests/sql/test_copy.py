"""COPY ... TO makes one file, which appears whole or not at all."""

import csv

import duckdb
import pytest

from tests.support.helpers import on_every_store

ROWS = [(1, 'it\'s; "quoted",\nand long'), (2, None), (3, "żółć")]
FILL = "CREATE TABLE t AS FROM (VALUES (1, 'it''s; \"quoted\",\nand long'), (2, NULL), (3, 'żółć')) v(id, words);"


@pytest.mark.parametrize("name", ["t.parquet", "t.csv", "T.CSV", "t.tsv", "t.csv.gz", "t.json", "t.jsonl.zst"])
def test_another_reader_gets_the_rows(lake, tmp_path, name):
    assert "Wrote 3 rows" in lake.sql(f"{FILL} COPY t TO '{tmp_path}/new/{name}'")
    assert duckdb.sql(f"FROM '{tmp_path}/new/{name}' ORDER BY id").fetchall() == ROWS
    assert [file.name for file in (tmp_path / "new").iterdir()] == [name]


def test_options_and_an_empty_result(lake, tmp_path):
    lake.sql(
        f"{FILL} COPY (FROM t ORDER BY id DESC) TO '{tmp_path}/a' WITH (FORMAT csv, HEADER false, DELIMITER ';', NULL 'none')"
    )
    with open(tmp_path / "a", newline="") as file:
        assert list(csv.reader(file, delimiter=";")) == [[str(i), words or "none"] for i, words in reversed(ROWS)]
    lake.sql(";".join(f"COPY (FROM t WHERE false) TO '{tmp_path}/none.{suffix}'" for suffix in ("csv", "parquet")))
    assert (tmp_path / "none.csv").read_text() == "id,words\n"
    assert duckdb.sql(f"FROM '{tmp_path}/none.parquet'").columns == ["id", "words"]


@on_every_store
def test_a_failure_leaves_the_old_file(lake, store):
    file = f"{store.url}/out/n.parquet"
    lake.sql(f"COPY (SELECT 1 AS n) TO '{file}'")
    assert "add (OVERWRITE)" in lake.fails(f"COPY (SELECT 2 AS n) TO '{file}'")
    failing = "SELECT if(range < 900000, range, error('late')) AS n FROM range(1000000)"
    assert "late" in lake.fails(f"COPY ({failing}) TO '{file}' (OVERWRITE)")
    lake.using("--dry-run").sql(f"COPY (SELECT 2 AS n) TO '{file}' (OVERWRITE)")
    assert [path for path in store.files() if path.startswith("out/")] == ["out/n.parquet"]
    assert lake.column(
        f"FROM '{file}'; COPY (SELECT n + 1 AS n FROM '{file}') TO '{file}' (OVERWRITE); FROM '{file}'"
    ) == [1, 2]


@pytest.mark.parametrize(
    ("rest", "why"),
    [
        ("TO '{}/default.db/t/bucket-0/x.parquet'", "inside the table default.t"),
        ("TO '{}/_lochan/x.csv'", "belongs to the catalog"),
        ("TO '{}/x.xlsx'", "does not tell its format"),
        ("TO '{}/x.csv' (PARTITION_BY id)", "PARTITION_BY"),
        ("TO '{}/x.parquet' (HEADER)", "are for CSV"),
        ("FROM '{}/x.csv'", "INSERT INTO"),
    ],
)
def test_refusals(lake, store, rest, why):
    assert why in lake.fails(f"{FILL} COPY t {rest.format(store.url)}")


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_an_instant_is_the_same_in_any_readers_zone(lake, tmp_path, suffix):
    lake.sql(f"COPY (SELECT TIMESTAMPTZ '2026-05-01 10:00:00+02' AS ts) TO '{tmp_path}/z.{suffix}'")
    load = f"SET TimeZone = 'Asia/Tokyo'; CREATE TABLE t (ts TIMESTAMP_LTZ); INSERT INTO t FROM '{tmp_path}/z.{suffix}'"
    assert lake.column(f"{load}; FROM t") == ["2026-05-01T08:00:00Z"]


def test_a_replaced_file_stays_private(lake, tmp_path):
    (tmp_path / "a.csv").touch(0o600)
    lake.sql(f"COPY (SELECT 1 AS v) TO '{tmp_path}/a.csv' (OVERWRITE)")
    assert ((tmp_path / "a.csv").stat().st_mode & 0o777, (tmp_path / "a.csv").read_text()) == (0o600, "v\n1\n")


@pytest.mark.parametrize(
    "target, words",
    [
        ("a.csv'", "empty line"),
        ("a.parquet.gz'", "does not fit its compression"),
        ("a.csv.gz' (COMPRESSION zstd)", "does not fit its compression"),
        ("a.csv.bz2' (FORMAT csv)", "does not fit its compression"),
        ("a.parquet' (PARTITION_BY (v))", "CREATE TABLE"),
    ],
)
def test_a_file_that_would_be_misread_is_not_written(lake, tmp_path, target, words):
    assert words in lake.fails(f"COPY (FROM (VALUES (1), (NULL)) t(v)) TO '{tmp_path}/out/{target}")
    assert not list((tmp_path / "out").glob("*"))
