"""The pages that lochan encodes itself, as pyarrow and DuckDB read them."""

import math
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.support.helpers import T, data_files

ROWS = 45_001  # Three pages, of which the last ends within a group of 8.
MAKERS = {
    "flag": (pa.bool_(), lambda n: n % 3 == 0),
    "tiny": (pa.int8(), lambda n: n % 256 - 128),
    "small": (pa.int16(), lambda n: n % 65536 - 32768),
    "whole": (pa.int32(), lambda n: -n),
    "big": (pa.int64(), lambda n: (n * 0x9E3779B97F4A7C15) % 2**64 - 2**63),
    "single": (pa.float32(), lambda n: n / 4),
    "wide": (pa.float64(), lambda n: [0.0, -0.0, math.inf][n] if n < 3 else -n / 7),
    "cents": (pa.decimal128(9, 2), lambda n: Decimal(-n).scaleb(-2)),
    "micros": (pa.decimal128(18, 6), lambda n: Decimal(n * 10**9 - 5).scaleb(-6)),
    "day": (pa.date32(), lambda n: n % 100_000 - 500),
    "moment": (pa.timestamp("us"), lambda n: n * 1001 - 10**6),
    "short": (pa.string(), lambda n: format(n, "b") if n else ""),
    "long": (pa.string(), lambda n: f"{'ż' * 20}{n}{'x' * 30}"),
    "raw": (pa.binary(), lambda n: b"\xff" * (n % 5) + bytes(n % 11)),
}


def numbers_with(rng, distinct, run, null_share):
    numbers = []
    while len(numbers) < ROWS:
        number = None if rng.random() < null_share else rng.randrange(distinct)
        numbers += [number] * rng.randint(1, run)
    return numbers[:ROWS]


@pytest.mark.parametrize(
    ("distinct", "run", "null_share", "codec"),
    [
        (1, 1, 0, "snappy"),
        (2, 40, 0.3, "none"),
        (257, 1, 0, "zstd"),
        (5000, 12, 0.01, "gzip"),
        (10**6, 1, 0, "lz4"),
        (10**6, 1, 0.5, "snappy"),
        (9, 1, 1, "snappy"),
    ],
)
def test_values_and_statistics_are_read_back(lake, store, rng, tmp_path, distinct, run, null_share, codec):
    numbers = numbers_with(rng, distinct, run, null_share)
    given = pa.table(
        {
            name: pa.array([None if n is None else make(n) for n in numbers], kind)
            for name, (kind, make) in MAKERS.items()
        }
    )
    pq.write_table(given, tmp_path / "given.parquet")
    lake.sql(
        f"CREATE TABLE t USING parquet TBLPROPERTIES ('file.compression' = '{codec}') AS FROM '{tmp_path}/given.parquet'"
    )
    [path] = (store.root / T / name for name in data_files(store))

    written = pq.ParquetFile(path, page_checksum_verification=True)
    assert written.read().cast(given.schema).equals(given)
    if codec != "lz4":  # DuckDB lacks Hadoop's framing.
        assert duckdb.read_parquet(str(path)).to_arrow_table().cast(given.schema).equals(given)
    assert lake.column(f"SELECT count(*) FROM (FROM t EXCEPT ALL FROM '{tmp_path}/given.parquet')") == [0]
    for group in range(written.num_row_groups):
        for i, values in enumerate(written.read_row_group(group).columns):
            chunk = written.metadata.row_group(group).column(i)
            bounds = {"min": chunk.statistics.min, "max": chunk.statistics.max}
            assert (bounds, chunk.statistics.null_count) == (pc.min_max(values).as_py(), values.null_count)
            assert chunk.has_column_index and chunk.has_offset_index
    assert written.metadata.row_group(0).column(4).has_dictionary_page == (distinct <= 5000 and null_share < 1)
