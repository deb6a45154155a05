"""However Parquet stores a column, and however a write buffers it, its values stay the same."""

import io
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.helpers import T

ROWS = 40_000
COLUMNS = {
    "i": ("INT", pa.int32(), [-(2**31), 0, 7]),
    "b": ("BIGINT", pa.int64(), [-(2**63), 1, 2**63 - 1]),
    "f": ("DOUBLE", pa.float64(), [-1.5, 1e300]),
    "day": ("DATE", pa.date32(), [date(1960, 1, 1), date(2026, 5, 1)]),
    "small": ("DECIMAL(4, 2)", pa.decimal128(4, 2), [Decimal("-99.99"), Decimal("0.01")]),
    "mid": ("DECIMAL(9, 2)", pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
    "big": ("DECIMAL(18, 2)", pa.decimal128(18, 2), [Decimal("-9999999999999999.99"), Decimal("0.01")]),
    "word": ("STRING", pa.string(), ["", "é", "a word of more than twelve bytes"]),
    "flag": ("BOOLEAN", pa.bool_(), [True, False]),
    "list": ("ARRAY<STRING>", pa.list_(pa.string()), [[], ["a", None]]),
    "pair": ("ROW<n INT>", pa.struct({"n": pa.int32()}), [{"n": 1}, {"n": None}]),
}
DECLARED = "id BIGINT, text STRING, " + ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())


def drawn(rng, nulls):
    """Runs of nulls fill whole pages, and `text` outgrows its dictionary halfway."""
    present = [not nulls or (row // 3000 % 3 != 1 and rng.random() < 0.8) for row in range(ROWS)]
    columns = {"id": pa.array(range(ROWS)), "text": pa.array([str(max(row - ROWS // 2, 0)) for row in range(ROWS)])}
    for name, (_, kind, values) in COLUMNS.items():
        columns[name] = pa.array([rng.choice(values) if there else None for there in present], kind)
    return pa.table(columns)


def stored(rows, **how):
    out = io.BytesIO()
    pq.write_table(rows, out, store_decimal_as_integer=True, data_page_size=1000, write_batch_size=333, **how)
    return out.getvalue()


@pytest.mark.parametrize("nulls", ["some", "none", "forbidden"])
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"use_dictionary": False},
        {"data_page_version": "2.0"},
        {"row_group_size": 3000, "dictionary_pagesize_limit": 999},
    ],
    ids=["dictionary", "plain", "v2", "small groups"],
)
def test_a_query_gives_the_stored_values(lake, store, rng, tmp_path, nulls, how):
    rows = drawn(rng, nulls == "some")
    if nulls == "forbidden":
        rows = rows.cast(pa.schema(field.with_nullable(False) for field in rows.schema))
    lake.sql(f"CREATE TABLE t ({DECLARED}) USING parquet")
    store.put(f"{T}/a.parquet", stored(rows, **how))
    by_duckdb = f"read_parquet('{store.url}/{T}/a.parquet')"
    assert lake.rows(f"SELECT count(*), (SELECT count(*) FROM (FROM t EXCEPT FROM {by_duckdb})) FROM t") == [(ROWS, 0)]


@pytest.mark.parametrize("nulls", [False, True])
@pytest.mark.one_case
def test_rows_that_spill_keep_their_values_and_order(lake, store, rng, tmp_path, nulls):
    rows = drawn(rng, nulls)
    (tmp_path / "given.parquet").write_bytes(stored(rows))
    lake.sql(f"""CREATE TABLE t USING parquet PARTITIONED BY (p) TBLPROPERTIES ('write-buffer-size' = '1 mb')
                 AS SELECT *, id % 97 AS p FROM '{tmp_path}/given.parquet'""")
    expected = rows.to_pylist()
    for p in range(97):
        assert pq.read_table(store.root / T / f"p={p}").to_pylist() == expected[p::97]


def test_only_values_that_repeat_get_a_dictionary(lake, store):
    columns = "range AS id, 'n' || range AS name, range % 50 AS few, range // 100 AS runs, 'n' || range % 9 AS word"
    lake.sql(f"CREATE TABLE t USING parquet AS SELECT {columns} FROM range(5000)")
    (file,) = (store.root / T).glob("*.parquet")
    group = pq.read_metadata(file).row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(5)] == [False, False, True, True, True]
