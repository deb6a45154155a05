"""What CREATE TABLE ... LOCATION notices about the files that it takes over."""

import io
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.support.helpers import directories, on_disk_and_lab, parquet


def adopt(store, columns="id BIGINT", keys="", file_format="parquet"):
    partitioned = f"PARTITIONED BY ({keys})" if keys else ""
    listed = f"({columns})" if columns else ""
    return f"CREATE TABLE t {listed} USING {file_format} {partitioned} LOCATION '{store.url}/old';"


def columns_of(lake):
    return [row[:2] for row in lake.rows("DESCRIBE t")]


def test_columns_that_are_not_declared_are_named(lake, store):
    store.put("old/d=1/a.parquet", parquet(ID=[1], amount=[2], note=["x"], d=[1]))
    assert "has the column 'amount', which" in lake.sql(adopt(store, "id BIGINT, note STRING", "d INT"))
    assert "declare" not in lake.sql("DROP TABLE t;" + adopt(store, "id BIGINT, amount INT, note STRING", "d INT"))


def test_a_hudi_table_is_refused(lake, store):
    store.put("old/.hoodie/hoodie.properties", b"hoodie.table.name=t")
    assert "a Hudi table" in lake.fails(adopt(store))


@pytest.mark.parametrize(("keys", "first"), [("b, a, c", "'a' comes before 'b'"), ("a, c, b", "'b' comes before 'c'")])
def test_keys_in_another_order_are_refused(lake, store, keys, first):
    store.put("old/a=1/b=2/c=3/a.parquet", parquet(id=[1]))
    assert first in lake.fails(adopt(store, "id BIGINT, a INT, b INT, c INT", keys))


def test_new_null_partitions_are_named_as_the_old_ones(lake, store):
    store.put("old/d=1/r=__HIVE_DEFAULT_PARTITION__/a.parquet", parquet(id=[1]))
    lake.sql(adopt(store, keys="d INT, r STRING") + "INSERT INTO t VALUES (2, 2, NULL)")
    assert directories(store, "old") == [f"d={d}/r=__HIVE_DEFAULT_PARTITION__" for d in (1, 2)]


def test_duckdbs_appended_null_partition_is_null(lake, store):
    store.root.mkdir()
    duckdb.execute(f"COPY (SELECT 1 id, NULL::TEXT r) TO '{store.url}/old' (FORMAT parquet, PARTITION_BY r, APPEND)")
    assert lake.rows(adopt(store, keys="r STRING") + "FROM t") == [(1, None)]


@on_disk_and_lab
def test_without_a_list_the_columns_are_those_of_all_files(lake, store):
    store.put("old/d=1/a.parquet", parquet(id=pa.array([1], pa.int32()), note=[None], d=[1], s=[{"a": 1}]))
    store.put("old/d=2/a.parquet", parquet(s=[{"b": "x"}], ID=[2], note=[7]))
    store.put("old/d=2/_temporary/a.parquet", parquet(hidden=[1]))
    store.put("old/_backup/a.parquet", parquet(id=["x"], stray=[1]))
    assert "whose columns are id BIGINT, note BIGINT, s ROW<" in lake.sql(adopt(store, "", "d INT"))
    assert lake.records("FROM t ORDER BY id") == [
        {"id": 1, "s": {"a": 1, "b": None}, "note": None, "d": 1},
        {"id": 2, "s": {"a": None, "b": "x"}, "note": 7, "d": 2},
    ]


@pytest.mark.parametrize(
    ("one", "other", "both"),
    [
        (pa.array([1], pa.int8()), pa.array([2], pa.uint32()), "BIGINT"),
        ([1], [2.5], "DOUBLE"),
        (pa.array([1], pa.int32()), [Decimal("2.125")], "DECIMAL(13, 3)"),
        ([Decimal("100.5")], [Decimal("2.125")], "DECIMAL(6, 3)"),
        (pa.array([1], pa.timestamp("ms")), pa.array([2], pa.timestamp("us")), "TIMESTAMP(6)"),
        (pa.array([[1]], pa.list_(pa.int16())), [[2]], "ARRAY<BIGINT>"),
        ([[]], [[2]], "ARRAY<BIGINT>"),
        ([{"a": 1, "b": 2}], [{"a": 1, "b": None}], "ROW<a BIGINT, b BIGINT>"),
        ([[None]], [None], "ARRAY<STRING>"),
    ],
)
def test_an_inferred_type_holds_every_files_values(lake, store, one, other, both):
    store.put("old/a.parquet", parquet(v=one))
    store.put("old/b.parquet", parquet(v=other))
    lake.sql(adopt(store, ""))
    assert columns_of(lake) == [("v", both)]
    assert len(lake.rows("SELECT DISTINCT v FROM t")) == 2


def test_nanoseconds_are_never_cut_off(lake, store):
    out = io.BytesIO()
    pq.write_table(
        pa.table({"v": pa.array([123_456_789], pa.timestamp("ns"))}),
        out,
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    store.put("old/a.parquet", out.getvalue())
    lake.sql(adopt(store, ""))
    assert "column 'v' has a value that would change if read without its nanoseconds" in lake.fails("FROM t")
    assert lake.column(f"DROP TABLE t; {adopt(store, 'v TIMESTAMP(9)')} SELECT epoch_ns(v) FROM t") == [123_456_789]


def as_orc(**columns):
    out = io.BytesIO()
    orc.write_table(pa.table(columns), out)
    return out.getvalue()


@pytest.mark.parametrize(("file_format", "encode"), [("parquet", parquet), ("orc", as_orc)])
@pytest.mark.parametrize("values", [[b"ok", b"caf\xe9"], [b"caf\xc3", b"\xa9"]], ids=["Latin-1", "split"])
def test_text_that_is_not_utf8_is_read_only_as_bytes(lake, store, file_format, encode, values):
    text = pa.array(values).view(pa.string())
    store.put("old/a", encode(s=text, l=pa.ListArray.from_arrays([0, 0, 2], text), fine=["é", None]))
    lake.sql(adopt(store, "", file_format=file_format))
    for column in "sl":
        assert f"old/a: in column '{column}' it holds text that is not UTF-8" in lake.fails(f"SELECT {column} FROM t")
    assert lake.column("SELECT upper(fine) FROM t") == ["É", None]
    lake.sql(f"DROP TABLE t; {adopt(store, 's BYTES', file_format=file_format)}")
    assert lake.column("SELECT hex(s) FROM t") == [value.hex().upper() for value in values]


def test_an_orc_file_that_has_lost_its_stripes_is_not_empty(lake, store):
    whole = as_orc(id=[1, 2, 3])
    footer = len(whole) - 1 - whole[-1] - orc.ORCFile(io.BytesIO(whole)).file_footer_length
    at = whole.index(b"\x1a", footer)  # the tag of the list of stripes
    store.put("old/a", whole[:at] + b"\x7a" + whole[at + 1 :])
    lake.sql(adopt(store, file_format="orc"))
    assert "its stripes have 0 rows, but its footer says 3" in lake.fails("SELECT count(*) FROM t")


def test_columns_are_inferred_from_orc(lake, store):
    types = {"a b": pa.int16(), "l": pa.list_(pa.struct({"1x": pa.date32()})), "z": pa.timestamp("ns", "UTC")}
    store.put("old/000000_0", as_orc(**{name: pa.nulls(1, type) for name, type in types.items()}))
    lake.sql(adopt(store, "", file_format="orc"))
    assert columns_of(lake) == [
        ("a b", "SMALLINT"),
        ("l", "ARRAY<ROW<`1x` DATE>>"),
        ("z", "TIMESTAMP(6) WITH LOCAL TIME ZONE"),
    ]


@pytest.mark.parametrize(
    ("files", "keys", "message"),
    [
        ({"a": parquet(v=[1]), "b": parquet(v=["x"])}, "", "Column 'v' is STRING in"),
        ({"a": parquet(v=[1]), "b": b"cut short"}, "", "old/b: it is not a Parquet file"),
        ({"d=1/h=2/a": parquet(v=[1])}, "d INT", "Write PARTITIONED BY (d STRING, h STRING)"),
        ({"d=1/a": parquet(v=[1])}, "d", "write its type after it"),
        ({"d=1/a": parquet(v=[1])}, "x INT", "Check the location, USING and PARTITIONED BY"),
        ({"a.csv": b"v\n1\n"}, "", "has no parquet file whose footer"),
        ({"data/a": parquet(v=[1]), "metadata/v1.metadata.json": b"{}"}, "", "an Iceberg table"),
    ],
    ids=["types", "damaged", "key", "type of key", "other key", "no file", "iceberg"],
)
def test_columns_are_not_guessed(lake, store, files, keys, message):
    for name, data in files.items():
        store.put(f"old/{name}", data)
    assert message in lake.fails(adopt(store, "", keys))
    assert lake.rows("SHOW TABLES") == []
