"""A table as a Polars LazyFrame."""

import operator
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from math import inf, nan
from pathlib import Path

import lochan
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.python.helpers import every_kind, frame, make_table

COLUMNS = {
    "i": ("INT", [-(2**31), -1, 0, 1, 7, 2**31 - 1]),
    "f": ("FLOAT", [nan, -inf, -0.0, 0.0, 0.1, 1.5, inf]),
    "g": ("DOUBLE", [nan, -inf, -0.0, 0.0, 0.1, 1 / 3, 5e-324, inf]),
    "m": ("DECIMAL(38,10)", [Decimal("-1.5"), Decimal(0), Decimal("0.0000000001"), Decimal(10**27)]),
    "Odd name": ("STRING", ["", "a", "A", "a ", "a%", "it's;\n--", "é", "z", "😀", "\uffff"]),
    "c": ("CHAR(3)", ["a", "a ", "abc"]),
    "b": ("BOOLEAN", [False, True]),
    "d": ("DATE", [date(1, 1, 1), date(1969, 12, 31), date(2026, 5, 1)]),
    "t": ("TIMESTAMP_NTZ", [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2026, 5, 1), datetime(2026, 5, 1, 1)]),
    "z": ("TIMESTAMP_LTZ", [datetime(2026, 5, 1, hour, tzinfo=UTC) for hour in (0, 1, 23)]),
    "p": ("STRING", ["a", "B", "it's"]),
}
OF_OTHER_TYPES = {
    "i": [0.5, 2**40],
    "f": [1],
    "m": [1, Decimal(10**30), Decimal("1e-12")],
    "d": [datetime(2026, 5, 1, 1)],
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture
def scans(monkeypatch):
    """The columns and the condition of each scan."""
    seen, scan = [], lochan.Table.scan

    def record(table, columns=None, where=None, **more):
        seen.append((columns, where))
        return scan(table, columns, where, **more)

    monkeypatch.setattr(lochan.Table, "scan", record)
    return seen


def random_predicate(rng, schema, depth):
    if depth and rng.random() < 0.7:
        left, right = (random_predicate(rng, schema, depth - 1) for _ in range(2))
        return rng.choice([left & right, left | right, ~left, ~(left & right)])
    name = rng.choice(list(COLUMNS))
    column, values = pl.col(name), COLUMNS[name][1]
    value, other = rng.choice(values + OF_OTHER_TYPES.get(name, [])), rng.choice(values)
    listed = pl.Series(rng.sample([*values, None], rng.randrange(3)), dtype=schema[name]).implode()
    choices = [
        rng.choice(COMPARISONS)(column, pl.lit(value)),
        rng.choice(COMPARISONS)(column, pl.lit(value)),
        rng.choice(COMPARISONS)(pl.lit(value), column),
        rng.choice([column.is_null(), column.is_not_null(), column.cast(pl.String).str.len_chars() > 2]),
        rng.choice([column.eq_missing, column.ne_missing])(pl.lit(rng.choice([other, None]))),
        column.is_in(listed, nulls_equal=rng.random() < 0.2),
        column.is_between(pl.lit(value), pl.lit(other), rng.choice(["both", "left", "right", "none"])),
    ]
    if isinstance(value, str):
        choices += [
            column.str.starts_with(value),
            column.str.ends_with(value),
            column.str.contains(value, literal=True),
        ]
    return column if name == "b" and rng.random() < 0.5 else rng.choice(choices)


@every_kind
def test_random_filters_give_the_rows_of_the_eager_frame(py, using, scans):
    rng = random.Random(1)
    columns = ", ".join(f"`{name}` {kind}" for name, (kind, _) in COLUMNS.items())
    py.sql(f"CREATE TABLE t (id BIGINT, {columns}) USING {using} PARTITIONED BY (p)")
    t = py.table("t")
    # Files of few rows have narrow statistics, so a wrong condition would prune them.
    for start in range(0, 60, 6):
        values = {name: rng.choices([*pool, None], k=6) for name, (_, pool) in COLUMNS.items()}
        t.append(pl.DataFrame({"id": range(start, start + 6), **values}))
    eager, lazy = t.scan().to_polars(), t.to_lazy()
    assert_frame_equal(lazy.collect(), eager, check_row_order=False)
    for _ in range(150):
        predicate = random_predicate(rng, eager.schema, rng.randrange(3))
        found = lazy.filter(predicate).select("id").collect()
        assert sorted(found["id"]) == sorted(eager.filter(predicate)["id"]), (str(predicate), scans[-1])
    assert sum(where is not None for _, where in scans) > 75


@every_kind
@pytest.mark.parametrize(
    "predicate",
    [
        pl.col("d") == "a",
        pl.col("d").is_in(["a", "x"]),
        (pl.col("d") < "b") & (pl.col("v") % 2 == 1),
        ~pl.col("d").is_between(pl.lit("b"), pl.lit("c")),
    ],
    ids=["equal", "in", "partly", "negated"],
)
def test_a_filter_prunes_files(py, using, predicate):
    t = make_table(py, using)
    t.append(frame((1, "a"), (2, "b")))
    for task in t.scan(where="d = 'b'").tasks():
        Path(task.files[0]).write_bytes(b"not Parquet")
    assert t.to_lazy().filter(predicate).collect().rows() == [(1, "a")]
    with pytest.raises(lochan.Error, match="Cannot read"):
        t.to_lazy().collect()


def test_only_the_needed_columns_are_read(py, scans):
    t = make_table(py)
    t.append(frame((1, "a"), (2, "b")))
    assert t.to_lazy().select("v").sum().collect().item() == 3
    assert scans[-1] == (["v"], None)
    assert t.to_lazy().select(pl.len()).collect().item() == 2


def test_a_limit_stops_the_scan_and_comes_before_a_later_filter(py):
    py.sql("CREATE TABLE t (v BIGINT, d STRING) USING parquet PARTITIONED BY (d)")
    # A scan opens some files ahead, so the damaged one comes after many.
    py.sql("INSERT INTO t SELECT range, printf('a%03d', range // 2) FROM range(600) UNION ALL SELECT 0, 'b'")
    t = py.table("t")
    Path(t.scan(where="d = 'b'").tasks()[0].files[0]).write_bytes(b"not Parquet")
    assert t.to_lazy().head(3).collect()["v"].to_list() == [0, 1, 2]
    assert t.to_lazy().head(3).filter(pl.col("v") > 1).collect()["v"].to_list() == [2]


def test_each_collect_reads_anew_unless_a_version_is_given(py):
    t = make_table(py, "paimon")
    lazy = t.to_lazy()
    assert lazy.collect().schema == {"v": pl.Int32, "d": pl.String}
    first = t.to_lazy(version=t.append(frame((1, "a"))).version)
    t.append(frame((2, "a")))
    assert (lazy.collect().height, first.collect().height) == (2, 1)
    assert lazy.join(first, on="d").collect(engine="streaming").height == 2
