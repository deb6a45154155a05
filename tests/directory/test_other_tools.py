"""lochan's tables in other tools' hands, and theirs in lochan's."""

import datetime
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from tests.support.helpers import T, both_formats, data_files, directories, on_every_store, table_files

DAY = datetime.date(2026, 5, 1)
SOURCE = pa.table(
    {
        "v": [1, 2, 3, 4, 5],
        "city": ["São Paulo", "a/b+c", None, "x", "x"],
        "dt": [DAY, DAY, DAY, None, DAY],
        "month": ["01", "01", "02", "12", None],
    }
)
COLUMNS = "(v BIGINT, city STRING, dt DATE, month INT)"
KEYS = "PARTITIONED BY (city, dt, month)"
ROWS = [
    (1, "São Paulo", "2026-05-01", 1),
    (2, "a/b+c", "2026-05-01", 1),
    (3, None, "2026-05-01", 2),
    (4, "x", None, 12),
    (5, "x", "2026-05-01", None),
]


def check_reads_and_overwrites(lake, store, file_format):
    lake.sql(f"CREATE TABLE t {COLUMNS} USING {file_format} {KEYS} LOCATION '{store.url}/data'")
    assert lake.rows("FROM t ORDER BY v") == ROWS
    assert lake.column("SELECT v FROM t WHERE month = 1 AND city = 'São Paulo' AND dt = '2026-05-01'") == [1]
    assert lake.column("SELECT v FROM t WHERE city IS NULL") == [3]
    before = directories(store, "data")
    lake.sql("INSERT OVERWRITE t SELECT v + 10, city, dt, month FROM t")
    assert lake.rows("FROM t ORDER BY v") == [(v + 10, *keys) for v, *keys in ROWS]
    assert directories(store, "data") == before


@on_every_store
@both_formats
def test_data_that_pyarrow_partitioned(lake, store, file_format, tmp_path):
    path, filesystem = store.for_arrow("data")
    partitioning = ds.partitioning(SOURCE.drop(["v"]).schema, flavor="hive")
    if file_format == "parquet":
        ds.write_dataset(SOURCE, path, filesystem=filesystem, format="parquet", partitioning=partitioning)
    else:  # pyarrow writes ORC files, but not ORC datasets.
        from pyarrow import orc

        ds.write_dataset(SOURCE, tmp_path / "model", format="parquet", partitioning=partitioning)
        for file in (tmp_path / "model").rglob("*.parquet"):
            orc.write_table(pq.ParquetFile(file).read(), tmp_path / "f.orc")
            store.put(f"data/{file.parent.relative_to(tmp_path / 'model')}/f.orc", (tmp_path / "f.orc").read_bytes())
    check_reads_and_overwrites(lake, store, file_format)
    back = ds.dataset(path, filesystem=filesystem, format=file_format, partitioning=partitioning).to_table()
    assert back.sort_by("v").to_pylist() == [row | {"v": row["v"] + 10} for row in SOURCE.to_pylist()]


def test_data_that_duckdb_partitioned(lake, store):
    store.root.mkdir()
    duckdb.from_arrow(SOURCE).write_parquet(f"{store.url}/data", partition_by=["city", "dt", "month"])
    check_reads_and_overwrites(lake, store, "parquet")
    back = duckdb.sql(f"SELECT v, city, dt::DATE, month FROM '{store.url}/data/**/*.parquet' ORDER BY v").fetchall()
    assert back == [(row["v"] + 10, row["city"], row["dt"], row["month"]) for row in SOURCE.to_pylist()]


def random_value(kind, rng):
    if rng.random() < 0.2:
        return None
    if pa.types.is_map(kind):
        return [(f"k{i}", random_value(kind.item_type, rng)) for i in range(rng.randrange(3))]
    if pa.types.is_list(kind):
        return [random_value(kind.value_type, rng) for _ in range(rng.randrange(4))]
    if pa.types.is_struct(kind):
        return {field.name: random_value(field.type, rng) for field in kind}
    if pa.types.is_decimal(kind):
        return Decimal(f"{rng.randrange(1 - 10**kind.precision, 10**kind.precision)}e-{kind.scale}")
    if pa.types.is_string(kind):
        return "".join(rng.choices("aé雪 '\"\\\n", k=rng.randrange(5)))
    if pa.types.is_binary(kind):
        return rng.randbytes(rng.randrange(4))
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_floating(kind):
        return rng.choice([float("inf"), rng.randrange(-999, 999) / 8])
    if pa.types.is_timestamp(kind):
        return rng.randrange(-(10**9), 4 * 10**9) * {"ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit] + rng.randrange(
            1000
        )
    if pa.types.is_temporal(kind):
        return rng.randrange(86400)
    return rng.randrange(-(2 ** (kind.bit_width - 1)), 2 ** (kind.bit_width - 1))


TYPES = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "DECIMAL(5, 2)": pa.decimal128(5, 2),
    "DECIMAL(18, 0)": pa.decimal128(18, 0),
    "DECIMAL(38, 10)": pa.decimal128(38, 10),
    "CHAR(4)": pa.string(),
    "VARCHAR(4)": pa.string(),
    "STRING": pa.string(),
    "BINARY(3)": pa.binary(),
    "BYTES": pa.binary(),
    "DATE": pa.date32(),
    "TIME(3)": pa.time32("ms"),
    "TIMESTAMP(3)": pa.timestamp("ms"),
    "TIMESTAMP(6)": pa.timestamp("us"),
    "TIMESTAMP(9)": pa.timestamp("ns"),
    "TIMESTAMP(3) WITH LOCAL TIME ZONE": pa.timestamp("ms", "UTC"),
    "TIMESTAMP(6) WITH LOCAL TIME ZONE": pa.timestamp("us", "UTC"),
    "ARRAY<ROW<a INT, b ARRAY<STRING>>>": pa.list_(pa.struct({"a": pa.int32(), "b": pa.list_(pa.string())})),
    "MAP<STRING, ARRAY<TIMESTAMP(3)>>": pa.map_(pa.string(), pa.list_(pa.timestamp("ms"))),
    "ROW<a ROW<b DECIMAL(5, 2)>, c STRING>": pa.struct({"a": pa.struct({"b": pa.decimal128(5, 2)}), "c": pa.string()}),
}


@on_every_store
@both_formats
def test_every_type_survives_and_pyarrow_reads_it(lake, store, file_format, tmp_path):
    rng, count = random.Random(7), 5000
    columns = {f"c{i}": pa.array([random_value(t, rng) for _ in range(count)], t) for i, t in enumerate(TYPES.values())}
    source = pa.table({"id": range(count), **columns, "p": pa.array(rng.choices(range(3), k=count), pa.int32())})
    pq.write_table(source, tmp_path / "in.parquet")
    declared = ", ".join(f"c{i} {name}" for i, name in enumerate(TYPES))
    lake.sql(f"""CREATE TABLE t (id BIGINT, {declared}, p INT) USING {file_format} PARTITIONED BY (p)
                   TBLPROPERTIES ('write-buffer-size' = '1 mb');
                 INSERT INTO t FROM '{tmp_path}/in.parquet'""")

    assert [row[1] for row in lake.rows("DESCRIBE t")][1:-1] == list(TYPES)
    assert lake.rows("FROM t ORDER BY id") == lake.rows(f"FROM '{tmp_path}/in.parquet' ORDER BY id")
    path, filesystem = store.for_arrow(T)
    back = ds.dataset(path, filesystem=filesystem, format=file_format, partitioning="hive").to_table().sort_by("id")
    assert back.cast(source.schema).equals(source)


@both_formats
def test_timestamps_reach_the_year_9999(lake, file_format):
    times = ["0001-01-01T00:00:00", "1969-12-31T23:59:58.500", "9999-12-31T23:59:59.999999"]
    values = ", ".join(f"('{time}')" for time in times)
    assert (
        lake.column(f"CREATE TABLE t (v TIMESTAMP) USING {file_format}; INSERT INTO t VALUES {values}; FROM t") == times
    )


def test_parquet_columns_are_stored_as_paimon_stores_them(lake, store):
    lake.sql("""CREATE TABLE t (a TIMESTAMP(3), b TIMESTAMP(6), c TIMESTAMP(9), d DECIMAL(9), e DECIMAL(18), f DECIMAL(19))
                USING parquet; INSERT INTO t (d) VALUES (1)""")
    footer = pq.read_metadata(store.root / T / data_files(store)[0])
    chunks = [footer.row_group(0).column(i) for i in range(6)]
    assert [c.physical_type for c in chunks] == ["INT64", "INT64", "INT96", "INT32", "INT64", "FIXED_LEN_BYTE_ARRAY"]
    assert chunks[0].compression == "SNAPPY"


@pytest.mark.parametrize(
    "file_format, codec, suffix",
    [("parquet", c, s) for c, s in [("none", ""), ("gzip", ".gz"), ("zstd", ".zst"), ("lz4", ".lz4")]]
    + [("orc", c, s) for c, s in [("none", ""), ("zlib", ".gz"), ("snappy", ".snappy"), ("lz4", ".lz4")]],
)
def test_codecs(lake, store, file_format, codec, suffix):
    lake.sql(f"""CREATE TABLE t USING {file_format}
                 TBLPROPERTIES ('file.compression' = '{codec}', 'file.suffix.include.compression' = 'true')
                 AS SELECT repeat('x', 500) || range AS v FROM range(2000)""")
    ((name, size),) = table_files(store).items()
    assert name.endswith(f"-0{suffix}.{file_format}") and (size > 10**6) == (codec == "none")
    assert ds.dataset(store.root / T, format=file_format).to_table()["v"].to_pylist() == lake.column("FROM t")


def test_int96_timestamps_are_never_wrapped_around(lake, store):
    far = pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
    lake.sql("CREATE TABLE t (a TIMESTAMP(6), b TIMESTAMP(9), c TIMESTAMP(9)) USING parquet")
    table = pa.table({"a": far, "b": pa.array([1], pa.timestamp("ns")), "c": far})
    pq.write_table(table, store.root / T / "f.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert lake.rows("SELECT a, b FROM t") == [("9999-12-31T00:00:00", "1970-01-01T00:00:00.000000001")]
    assert "f.parquet: column 'c'" in lake.fails("SELECT c FROM t")
