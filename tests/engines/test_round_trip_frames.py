"""pandas, Polars and DuckDB write every type; lochan adopts, reads and rewrites a partition; they read it unchanged."""

import datetime as dt
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pytest

from tests.support.engine_files import adopt, files_in, in_zone

ZONE = "America/Los_Angeles"
# The partition that is rewritten is the one whose file gives the engine its schema, or one that must fit it.
first_or_last = pytest.mark.parametrize("rewritten", ["a", "b"])

DAYS = [dt.date(1, 1, 1), dt.date(1500, 6, 15), dt.date(9999, 12, 31), None]
MOMENTS = [
    dt.datetime(1, 1, 1),
    dt.datetime(1969, 12, 31, 23, 59, 59, 999999),
    dt.datetime(9999, 12, 31, 23, 59, 59, 999999),
    None,
]
NANOSECONDS = [-(2**63) + 1000, -1, 2**63 - 1000, None]
# 01:30 comes twice on that night in Los Angeles.
INSTANTS = [dt.datetime(2026, 11, 1, hour, 30, tzinfo=dt.UTC) for hour in (8, 9)] + [
    dt.datetime(1800, 1, 1, tzinfo=dt.UTC),
    None,
]
TIMES = [dt.time(0), dt.time(9, 0, 0, 123456), dt.time(23, 59, 59, 999999), None]
TEXTS = ["", "NULL", "żółć 😀\0\n", None]
FLOATS = [float("nan"), float("-inf"), -0.0, None]
DECIMALS = [Decimal("-" + "9" * 28 + "." + "9" * 10), Decimal("0.0000000001"), Decimal(0), None]
INTEGERS = {f"{sign}int{bits}": np.iinfo(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)}


def rewrite(lake, folder, rewritten):
    lake = in_zone(lake, ZONE)
    lake.sql(adopt(folder, "k STRING"))
    before = lake.rows("FROM t ORDER BY k, id")
    assert lake.rows(f"SELECT * EXCLUDE (k), k FROM '{folder}/*/*.parquet' ORDER BY k, id") == before
    assert lake.column("SELECT epoch(instant)::BIGINT FROM t WHERE k = 'a' ORDER BY id") == [
        moment and moment.timestamp() for moment in INSTANTS
    ]
    assert lake.rows("SELECT day, text FROM t WHERE k = 'a' ORDER BY id") == [
        (day and day.isoformat(), text) for day, text in zip(DAYS, TEXTS, strict=True)
    ]
    lake.sql(f"INSERT OVERWRITE t FROM t WHERE k = '{rewritten}' ORDER BY id")
    assert files_in(folder / f"k={rewritten}")[0].name.startswith("data-")
    assert lake.rows("FROM t ORDER BY k, id") == before


@first_or_last
def test_pandas(lake, tmp_path, rewritten):
    frame = pd.DataFrame(
        {
            "id": range(4),
            **{name: np.array([limits.min, limits.max, 0, 1], name) for name, limits in INTEGERS.items()},
            "nullable": pd.array([-(2**63), 2**63 - 1, 0, None], "Int64"),
            "flag": pd.array([True, False, None, None], "boolean"),
            **{name: np.array(FLOATS, name) for name in ("float16", "float32", "float64")},
            "decimal": DECIMALS,
            "text": TEXTS,
            "category": pd.Categorical(["a", "b", "a", None]),
            "raw": [b"", b"\xff\0", b"a", None],
            "day": DAYS,
            "time": TIMES,
            "micros": pd.array(MOMENTS, "datetime64[us]"),
            "nanos": pd.to_datetime(pd.array(NANOSECONDS, "Int64"), unit="ns"),
            "instant": pd.array(INSTANTS, "datetime64[us, UTC]").tz_convert(ZONE),
            "instant_ns": pd.array(INSTANTS, "datetime64[ns, UTC]").tz_convert("Asia/Tokyo"),
            **{
                f"took_{unit}": pd.to_timedelta([-1, 0, 90, None], unit="s").as_unit(unit)
                for unit in ("s", "ms", "us", "ns")
            },
            "month": pd.PeriodIndex(["2026-05", "1999-12", "2000-01", None], freq="M"),
            "span": pd.interval_range(0, 4),
            "items": [[1, None], [], [2], None],
            "pair": [{"x": 1, "took": dt.timedelta(1)}, {"x": None, "took": None}, None, None],
        }
    )
    frame.index = pd.Index(list("wxyz"), name="label")
    folder = tmp_path / "files"
    pd.concat([frame.assign(k=key) for key in "ab"]).to_parquet(folder, partition_cols=["k"])
    before = pd.read_parquet(folder)
    rewrite(lake, folder, rewritten)
    pd.testing.assert_frame_equal(pd.read_parquet(folder), before)


@first_or_last
def test_polars(lake, tmp_path, rewritten):
    columns = {
        "id": (range(4), pl.Int32),
        **{
            name: ([limits.min, limits.max, 0, None], getattr(pl, name.replace("i", "I").replace("u", "U")))
            for name, limits in INTEGERS.items()
        },
        "flag": ([True, False, None, None], pl.Boolean),
        "single": (FLOATS, pl.Float32),
        "double": (FLOATS, pl.Float64),
        "decimal": (DECIMALS, pl.Decimal(38, 10)),
        "small": ([Decimal("-9.99"), Decimal("0.01"), Decimal(0), None], pl.Decimal(3, 2)),
        "text": (TEXTS, pl.String),
        "category": (["a", "b", "a", None], pl.Categorical),
        "size": (["s", "l", "s", None], pl.Enum(["s", "m", "l"])),
        "raw": ([b"", b"\xff\0", b"a", None], pl.Binary),
        "day": (DAYS, pl.Date),
        "time": (TIMES, pl.Time),
        "millis": (MOMENTS, pl.Datetime("ms")),
        "micros": (MOMENTS, pl.Datetime("us")),
        "nanos": (NANOSECONDS, pl.Datetime("ns")),
        "instant": (INSTANTS, pl.Datetime("us", ZONE)),
        **{f"took_{unit}": ([-1, 0, 2**62, None], pl.Duration(unit)) for unit in ("ms", "us", "ns")},
        "items": ([[1, None], [], [2], None], pl.List(pl.UInt16)),
        "vector": ([[1, 2], [3, None], [5, 6], [7, 8]], pl.Array(pl.Float32, 2)),
        "pair": (
            [{"at": INSTANTS[0], "tags": ["a"]}, {"at": None, "tags": []}, None, None],
            pl.Struct({"at": pl.Datetime("ms", ZONE), "tags": pl.List(pl.Categorical)}),
        ),
    }
    frame = pl.DataFrame([pl.Series(name, values, dtype) for name, (values, dtype) in columns.items()])
    folder = tmp_path / "files"
    pl.concat(frame.with_columns(k=pl.lit(key)) for key in "ab").write_parquet(folder, partition_by="k")
    before = pl.read_parquet(folder)
    rewrite(lake, folder, rewritten)
    polars.testing.assert_frame_equal(pl.read_parquet(folder / "k=*/*.parquet", hive_partitioning=True), before)


@first_or_last
def test_duckdb(lake, tmp_path, rewritten):
    names = {"int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT"}
    columns = {
        "id": (range(4), "INT"),
        **{
            f'"{name}"': (
                [int(limits.min), int(limits.max), 0, None],
                name.startswith("u") * "U" + names[name.lstrip("u")],
            )
            for name, limits in INTEGERS.items()
        },
        "flag": ([True, False, None, None], "BOOLEAN"),
        "single": (["nan", "-inf", "1e-45", None], "FLOAT"),
        "twice": (["nan", "inf", "1.7976931348623157e308", None], "DOUBLE"),
        "amount": (DECIMALS, "DECIMAL(38, 10)"),
        "text": (TEXTS, "VARCHAR"),
        "size": (["s", "l", "s", None], "ENUM('s', 'm', 'l')"),
        "document": (['{"a": 1}', "[]", "null", None], "JSON"),
        "token": ([uuid.UUID(int=0), uuid.UUID(int=2**128 - 1), uuid.UUID(int=2**64), None], "UUID"),
        "raw": ([b"", b"\xff\0", b"a", None], "BLOB"),
        "day": (DAYS, "DATE"),
        "endless": (["infinity", "-infinity", "epoch", None], "DATE"),
        "clock": (TIMES, "TIME"),
        "zoned_clock": (["09:00:00+00", "00:00:00+00", None, None], "TIMETZ"),
        **{
            f"at_{unit}": (["1900-01-01", "1969-12-31 23:59:59", "2200-01-01", None], f"TIMESTAMP_{unit}")
            for unit in ("S", "MS", "NS")
        },
        "micros": (MOMENTS, "TIMESTAMP"),
        "instant": ([moment and moment.isoformat() for moment in INSTANTS], "TIMESTAMPTZ"),
        "items": (["[1, NULL]", "[]", "[2]", None], "UTINYINT[]"),
        "lookup": (["{1=a}", "{}", "{2=NULL}", None], "MAP(USMALLINT, VARCHAR)"),
        "pair": ([f"{{u: {uuid.UUID(int=1)}, t: 09:00}}", "{u: NULL, t: NULL}", None, None], "STRUCT(u UUID, t TIME)"),
    }
    folder = tmp_path / "files"
    with duckdb.connect() as database:
        database.sql(f"SET TimeZone = '{ZONE}'")
        database.sql(f"CREATE TABLE s ({', '.join(f'{name} {kind}' for name, (_, kind) in columns.items())})")
        database.executemany(
            f"INSERT INTO s VALUES ({', '.join('?' * len(columns))})",
            list(zip(*(values for values, _ in columns.values()), strict=True)),
        )
        database.sql(f"COPY (FROM s, (VALUES ('a'), ('b')) v(k)) TO '{folder}' (FORMAT parquet, PARTITION_BY k)")

        def read():
            rows = database.sql(f"FROM '{folder}/*/*.parquet' ORDER BY k, id")
            return rows.types, rows.select("COLUMNS(*)::VARCHAR").fetchall()

        before = read()
        rewrite(lake, folder, rewritten)
        assert read() == before
