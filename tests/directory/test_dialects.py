"""An adopted table is written as its files are, or the write is refused."""

import datetime as dt
import json
import uuid

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.support.engine_files import FORGET_DIALECT, adopt, copy_of, files_in

REWRITE_A = "INSERT OVERWRITE t FROM t WHERE k = 'a';"
recorded_or_found = pytest.mark.parametrize("recorded", ["", FORGET_DIALECT], ids=["recorded", "found"])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "files").mkdir()
    return tmp_path / "files"


@recorded_or_found
@pytest.mark.parametrize("name", ["pandas_duration", "pandas_zoned", "pandas_time", "pandas_index", "duckdb_uuid"])
def test_a_rewritten_partition_reads_as_before(lake, tmp_path, name, recorded):
    folder = copy_of(name, tmp_path)
    before = pd.read_parquet(folder)
    types = str(pq.ParquetFile(files_in(folder)[0]).schema.column(1).logical_type)
    lake.sql(adopt(folder, "k STRING") + recorded + REWRITE_A)
    assert files_in(folder)[0].name.startswith("data-")
    pd.testing.assert_frame_equal(pd.read_parquet(folder), before)
    assert str(pq.ParquetFile(files_in(folder)[0]).schema.column(1).logical_type) == types


def test_the_dialect_outlives_the_files_that_showed_it(lake, tmp_path):
    folder = copy_of("pandas_duration", tmp_path)
    lake.sql(adopt(folder, "k STRING") + "TRUNCATE TABLE t; INSERT INTO t VALUES (1, 1500, 'a')")
    assert pq.read_table(files_in(folder)[0])["took"].to_pylist() == [dt.timedelta(seconds=1.5)]


def test_durations_of_several_units_get_the_finest(lake, folder):
    for unit in "s", "ms":
        pq.write_table(
            pa.table({"took": pa.array([dt.timedelta(seconds=2)], pa.duration(unit))}), folder / f"{unit}.parquet"
        )
    assert lake.column(f"FROM '{folder}/*.parquet' WHERE took = 2000") == [2000] * 2
    assert lake.column(adopt(folder) + "FROM t WHERE took = 2000") == [2000] * 2


def test_a_uuid_is_text(lake, tmp_path):
    folder = copy_of("duckdb_uuid", tmp_path)
    first = "11111111-2222-4333-8444-555555555555"
    assert lake.column(adopt(folder, "k STRING") + f"SELECT id FROM t WHERE token = '{first}'") == [1]
    assert "as a UUID" in lake.fails("INSERT INTO t VALUES (3, 'no uuid', 'c')")
    lake.sql(f"INSERT INTO t VALUES (3, '{first.upper()}', 'c')")
    assert duckdb.sql(f"SELECT token FROM '{folder}/k=c/*.parquet'").fetchall() == [(uuid.UUID(first),)]


def test_sparks_char_is_padded_only_in_its_files(lake, tmp_path):
    folder = copy_of("spark_char", tmp_path)
    lake.sql(adopt(folder, "", "id INT, code CHAR(5)") + "INSERT INTO t VALUES (3, 'ab')")
    assert lake.column("SELECT id FROM t WHERE code = 'ab'") == [1, 3]
    written = pq.ParquetFile(files_in(folder)[0])
    assert written.read()["code"].to_pylist() == ["ab   "]
    fields = json.loads(written.metadata.metadata[b"org.apache.spark.sql.parquet.row.metadata"])["fields"]
    assert [field["metadata"] for field in fields] == [{}, {"__CHAR_VARCHAR_TYPE_STRING": "char(5)"}]


@pytest.mark.parametrize(
    ("stored", "columns", "value", "cause"),
    [
        (pa.array([1], pa.uint8()), "", "-1", "does not fit uint8"),
        (pa.array([1], pa.int32()), "v BIGINT", "1::BIGINT << 40", "does not fit int32"),
        (pa.array([0], pa.timestamp("ms")), "v TIMESTAMP(6)", "'2026-05-01 00:00:00.000001'", "timestamp[ms]"),
        (pa.array([[1, 2]], pa.list_(pa.int32(), 2)), "", "[1]", "another length than 2"),
        (pa.array([b"ab"], pa.binary(2)), "", "'abc'::BLOB", "fixed_size_binary[2]"),
        (pa.DictionaryArray.from_arrays([0], ["low", "high"], ordered=True), "", "'low'", "ordered categories"),
    ],
)
def test_what_the_files_types_cannot_hold_is_refused(lake, folder, stored, columns, value, cause):
    pq.write_table(pa.table({"v": stored}), folder / "a.parquet")
    lake.sql(adopt(folder, "", columns))
    assert cause in lake.fails(f"INSERT OVERWRITE t VALUES ({value})")
    assert files_in(folder) == [folder / "a.parquet"]
    lake.sql(f"ALTER TABLE t SET TBLPROPERTIES ('format-table.dialect' = '{{}}'); INSERT INTO t VALUES ({value})")


def test_a_polars_enum_takes_only_its_values(lake, folder):
    sizes = pl.Enum(["s;1", "m"])
    pl.DataFrame({"v": pl.Series(["m"], dtype=sizes)}).write_parquet(folder / "a.parquet")
    assert "not in the Enum" in lake.fails(adopt(folder) + "INSERT INTO t VALUES ('xl')")
    lake.sql("INSERT OVERWRITE t VALUES ('s;1')")
    assert pl.read_parquet(files_in(folder)[0]).schema["v"] == sizes


def test_an_interval_is_refused_in_a_table_and_read_by_name(lake, folder):
    duckdb.sql(f"COPY (SELECT 1 AS id, INTERVAL 2 DAY AS took) TO '{folder}/a.parquet'")
    assert "'took' has the type INTERVAL" in lake.fails(adopt(folder))
    assert lake.rows(f"FROM '{folder}/a.parquet'") == [(1, "2 days")]


def test_a_key_that_has_more_in_the_files_is_not_overwritten(lake, tmp_path):
    lake.sql(adopt(copy_of("pyarrow_key_in_file", tmp_path), "day DATE"))
    assert "'day' is a timestamp of its own" in lake.fails("INSERT OVERWRITE t FROM t")


@pytest.mark.parametrize("text", ["[]", "{", '{"colour": 1}', '{"arrow": "x"}', '{"zone": 1}'])
def test_a_dialect_that_is_none_is_refused(lake, folder, text):
    assert "format-table.dialect" in lake.fails(adopt(folder, "", "v INT", **{"format-table.dialect": text}))


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("spark_null_key", ["a", None, "NULL"]),
        ("duckdb_text_null", ["a", None, "NULL"]),
        ("duckdb_1_4_null", ["a", None]),
        ("duckdb_1_4_null_named", ["a", None]),
        ("polars_empty_key", ["a", ""]),
        ("spark_plain", ["a", "b"]),
    ],
)
def test_null_empty_text_and_the_text_null_stay_apart(lake, tmp_path, name, keys):
    folder = copy_of(name, tmp_path)
    assert lake.column(f"SELECT k FROM '{folder}/*/*.parquet' ORDER BY id") == keys
    lake.sql(adopt(folder, "k STRING") + "INSERT OVERWRITE t FROM t; INSERT OVERWRITE t VALUES (9, NULL)")
    assert lake.column("SELECT k FROM t ORDER BY id") == [key for key in keys if key is not None] + [None]
    null = "k=NULL" if "1_4" in name else "k=__HIVE_DEFAULT_PARTITION__"
    assert pq.read_table(folder / null)["id"].to_pylist() == [9]


def test_a_partition_of_empty_text_can_be_named_but_not_made(lake, tmp_path):
    lake.sql(adopt(copy_of("polars_empty_key", tmp_path), "k STRING") + "ALTER TABLE t DROP PARTITION (k = '')")
    assert lake.column("SELECT k FROM t") == ["a"]
    assert "cannot be blank" in lake.fails("INSERT INTO t VALUES (3, '')")


def test_null_directories_of_both_meanings_are_refused(lake, tmp_path):
    folder = copy_of("duckdb_1_4_null", tmp_path)
    pq.write_table(pa.table({"id": [3]}), folder / "k=NULL/part-0.parquet")
    assert "and for the text 'NULL'" in lake.fails(adopt(folder, "k STRING"))


def test_a_table_that_takes_the_text_for_null_does_not_delete_it(lake, tmp_path):
    lake.sql(adopt(copy_of("duckdb_text_null", tmp_path), "k STRING", **{"partition.default-name": "NULL"}))
    assert "the text 'NULL'" in lake.fails("INSERT OVERWRITE t VALUES (4, NULL)")


@pytest.mark.parametrize(
    "write",
    [
        "INSERT OVERWRITE t VALUES (9, 'a')",
        "INSERT INTO t VALUES (9, 'c')",
        "TRUNCATE TABLE t",
        "ALTER TABLE t DROP PARTITION (k = 'a')",
    ],
)
def test_a_write_leaves_no_stale_summary(lake, tmp_path, write):
    folder = copy_of("pyarrow_summary", tmp_path)
    lake.sql(adopt(folder, "k STRING"))
    lake.fails("INSERT INTO t VALUES ('no number', 'a')")
    assert ds.parquet_dataset(folder / "_metadata").count_rows() == 2
    lake.sql(write)
    assert not (folder / "_metadata").exists()


def test_nor_one_in_a_partition(lake, tmp_path):
    folder = copy_of("pyarrow_summary", tmp_path)
    (folder / "_metadata").rename(folder / "k=a/_metadata")
    assert "replacing 1 file" in lake.sql(adopt(folder, "k STRING") + REWRITE_A)
    assert not (folder / "k=a/_metadata").exists()


@pytest.mark.parametrize(
    "write",
    [
        "INSERT OVERWRITE t VALUES (9, 'latest')",
        "INSERT INTO t VALUES (9, 'latest')",
        "TRUNCATE TABLE t PARTITION (k = 'latest')",
    ],
)
def test_no_write_goes_through_a_link_to_another_partition(lake, tmp_path, write):
    folder = copy_of("spark_plain", tmp_path)
    (folder / "k=latest").symlink_to("k=b")
    assert "k=latest is a link" in lake.fails(adopt(folder, "k STRING") + write)
    lake.sql("ALTER TABLE t DROP PARTITION (k = 'latest')")
    assert lake.rows("FROM t") == [(1, "a"), (2, "b")]


def test_no_overwrite_deletes_through_a_link_in_a_partition(lake, tmp_path):
    folder = copy_of("spark_plain", tmp_path)
    (folder / "k=a/more").symlink_to((folder / "k=b").rename(tmp_path / "elsewhere"))
    assert "more is a link" in lake.fails(adopt(folder, "k STRING") + REWRITE_A)
    assert len(files_in(tmp_path / "elsewhere")) == 1


def test_durations_of_several_units_need_a_recorded_one(lake, folder):
    for unit in "s", "ms":
        pq.write_table(pa.table({"took": pa.array([1], pa.duration(unit))}), folder / f"{unit}.parquet")
    assert "several units" in lake.fails(adopt(folder) + FORGET_DIALECT + "INSERT OVERWRITE t FROM t")
    assert [file.name for file in files_in(folder)] == ["ms.parquet", "s.parquet"]


def test_a_null_among_arrays_of_a_fixed_length(lake, folder):
    pq.write_table(pa.table({"x": pa.array([[1, 2]], pa.list_(pa.int32(), 2))}), folder / "a.parquet")
    assert "pyarrow cannot read" in lake.fails(adopt(folder) + "INSERT INTO t VALUES (NULL)")
    frame = pl.DataFrame({"x": pl.Series([None, [1, 2]], dtype=pl.Array(pl.Int32, 2))})
    frame.write_parquet(folder / "a.parquet")
    assert lake.column(f"FROM '{folder}/a.parquet'") == [None, [1, 2]]
    assert lake.column("DROP TABLE t;" + adopt(folder) + "INSERT OVERWRITE t FROM t; FROM t") == [None, [1, 2]]
    assert pl.read_parquet(files_in(folder)).equals(frame)


@recorded_or_found
def test_a_column_without_a_type_keeps_none(lake, folder, recorded):
    pd.DataFrame({"id": [1, 2], "x": [None, None], "k": ["a", "b"]}).to_parquet(folder, partition_cols=["k"])
    before = pd.read_parquet(folder)
    lake.sql(adopt(folder, "k STRING") + recorded + "INSERT OVERWRITE t FROM t WHERE k = 'b'")
    pd.testing.assert_frame_equal(pd.read_parquet(folder), before)
    assert "without a type" in lake.fails("INSERT INTO t VALUES (3, 'text', 'c')")


def test_one_file_is_enough_to_give_it_one(lake, folder):
    for name, value in ("a", None), ("b", "text"), ("c", None):
        pq.write_table(pa.table({"id": [1], "x": [value]}), folder / f"{name}.parquet")
    assert lake.column(adopt(folder) + "INSERT OVERWRITE t VALUES (2, 'new'); SELECT x FROM t") == ["new"]


def test_json_stays_json(lake, folder):
    duckdb.sql(f"COPY (SELECT '{{}}'::JSON j) TO '{folder}/a.parquet'")
    assert "as JSON" in lake.fails(adopt(folder) + "INSERT INTO t VALUES ('oops')")
    lake.sql("INSERT OVERWRITE t VALUES ('[1]')")
    assert duckdb.sql(f"SELECT j->>0 FROM '{folder}/*.parquet'").fetchall() == [("1",)]


def test_text_with_an_offset_is_an_instant_where_the_files_have_instants(lake, folder):
    pq.write_table(pa.table({"seen": pa.array([0], pa.timestamp("us", "UTC"))}), folder / "a.parquet")
    lake.sql(
        adopt(folder, "", "seen TIMESTAMP") + "SET TimeZone = 'Asia/Tokyo';"
        "INSERT OVERWRITE t VALUES ('2026-05-03T09:00:00+09:00'), ('2026-05-03 00:00:00')"
    )
    assert lake.column("SELECT seen::VARCHAR FROM t") == ["2026-05-03 00:00:00"] * 2
