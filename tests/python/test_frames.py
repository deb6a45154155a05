"""Rows from pandas, Polars, pyarrow and DuckDB, into tables, queries and datasets."""

import sqlite3
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import lochan
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from tests.python.helpers import every_kind, frame, make_table, rows_of
from tests.support.helpers import data_files, directories, on_every_store

COLUMNS = """i INT, x DECIMAL(10,2), s STRING, b BYTES, ts TIMESTAMP, z TIMESTAMP WITH LOCAL TIME ZONE, l ARRAY<BIGINT>,
    r ROW<a STRING, n INT>, d DATE"""
NOON = datetime(2026, 5, 1, 12, 0, 0, 5)
FULL = {"i": 1, "x": Decimal("9.50"), "s": "é", "b": b"\xff", "ts": NOON, "z": NOON.replace(tzinfo=UTC), "l": [1, 2]}
FULL |= {"r": {"a": "x", "n": 2}, "d": date(2026, 5, 1)}
ROWS = [FULL, dict.fromkeys(FULL)]


@every_kind
@pytest.mark.parametrize("library", ["pyarrow", "batch", "pandas", "polars", "duckdb", "lochan"])
def test_each_library_gives_the_same_rows(py, using, library):
    py.sql(f"CREATE TABLE t ({COLUMNS}) USING {using} PARTITIONED BY (d)")
    source = pa.Table.from_pylist(ROWS).select(sorted(FULL))
    given = {
        "pyarrow": lambda: source,
        "batch": lambda: source.to_batches()[0],
        "pandas": lambda: pd.DataFrame(ROWS),
        "polars": lambda: pl.DataFrame(ROWS),
        "duckdb": lambda: duckdb.from_arrow(source),
        "lochan": lambda: py.sql("FROM given", given=source),
    }[library]()
    py.table("t").append(given)
    assert py.table("t").scan().to_arrow().sort_by("i").to_pylist() == ROWS


def test_frames_as_people_have_them(py):
    py.sql(
        "CREATE TABLE t (n INT, price DECIMAL(10,2), tag STRING, note STRING, d DATE) USING parquet PARTITIONED BY (d)"
    )
    t = py.table("t")
    loose = pd.DataFrame({"N": [1, 2, None], "price": [0, 0.1, 2.5], "tag": pd.Categorical(["a", "b", "b"])})
    loose["d"] = pd.to_datetime(["2026-05-01"] * 3)
    t.append(loose.iloc[[2, 1, 0, 2]].iloc[:2])
    t.append(pl.DataFrame({"tag": pl.Series(["c"], dtype=pl.Categorical), "price": [7], "d": ["2026-05-01"]}))
    assert rows_of(t.scan(["n", "price", "tag", "note"], "d = '2026-05-01'")) == [
        (2, Decimal("0.10"), "b", None),
        (None, Decimal("2.50"), "b", None),
        (None, Decimal("7.00"), "c", None),
    ]


def test_long_batches_of_nested_columns_keep_their_order(py):
    py.sql("CREATE TABLE t (l ARRAY<INT>, r ROW<s STRING, n INT>, m MAP<STRING, INT>, s STRING) USING parquet")
    rows = [{"l": [i], "r": {"s": str(i)}, "m": [(str(i), i)], "s": str(i)} for i in range(140000)]
    types = {"l": pa.large_list(pa.int64()), "r": pa.struct({"s": pa.large_string()})}
    types |= {"m": pa.map_(pa.string(), pa.int64()), "s": pa.large_string()}
    py.table("t").append(pa.Table.from_pylist(rows, pa.schema(types)).slice(3))
    assert py.table("t").scan().to_arrow().to_pylist() == [row | {"r": row["r"] | {"n": None}} for row in rows[3:]]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        (pa.table({"v": [2**40], "d": ["a"]}), "Column 'v' is INT.*1099511627776"),
        (pa.table({"v": [1.5], "d": ["a"]}), "Column 'v' is INT.*1.5"),
        (pa.table({"v": [NOON], "d": ["a"]}), "Column 'v' is INT.*timestamp"),
        (pa.table({"v": [1], "d": [NOON]}), "Column 'd' is STRING.*timestamp"),
        (pa.table({"v": pa.array([1], pa.duration("s")), "d": ["a"]}), "Column 'v' is INT.*duration"),
        (pa.table({"v": [1], "d": pa.array([b"caf\xe9"]).view(pa.string())}), "Column 'd' .* not UTF-8"),
        (pa.table({"vv": [1], "d": ["a"]}), "no column 'vv'"),
        (pa.table({"v": [1]}), "Nothing fills the partition key 'd'"),
        (pa.table([[1], [2], ["a"]], names=["v", "V", "d"]), "given twice"),
        (pa.chunked_array([[1]]), "no table of named columns"),
        ([{"v": 1}], "list is no frame"),
        (None, "NoneType is no frame"),
    ],
)
def test_rows_that_do_not_fit_change_nothing(py, given, complaint):
    t = make_table(py)
    t.append(frame((0, "a")))
    with pytest.raises(lochan.InvalidArgumentError, match=complaint):
        t.overwrite(given)
    assert rows_of(t.scan()) == [(0, "a")]


@pytest.mark.parametrize(
    ("kind", "fits", "changes"),
    [
        ("FLOAT", 0.5, 1e300),
        ("BOOLEAN", 1, 5),
        ("DATE", datetime(2026, 5, 1), NOON),
        ("TIME", NOON.time(), NOON),
        ("TIMESTAMP", NOON, NOON.replace(tzinfo=UTC)),
        ("TIMESTAMP WITH LOCAL TIME ZONE", NOON.replace(tzinfo=UTC), NOON),
    ],
)
def test_a_conversion_that_would_change_a_value_is_refused(py, kind, fits, changes):
    py.sql(f"CREATE TABLE t (v {kind}) USING parquet")
    assert py.table("t").append(pa.table({"v": [fits, None]})).rows == 2
    with pytest.raises(lochan.InvalidArgumentError, match="Column 'v'"):
        py.table("t").append(pa.table({"v": [changes]}))


def test_a_statement_that_fails_amid_a_frame_stops_reading_it(py):
    py.sql("CREATE TABLE t (v TINYINT) USING parquet")
    taken = []

    def batches():
        while True:
            taken.append(1)
            yield pa.record_batch({"v": pa.repeat(1000 if len(taken) == 40 else 1, 100_000)})

    for _ in range(3):
        taken.clear()
        endless = pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches())
        with pytest.raises(lochan.InvalidArgumentError, match="1000"):
            py.sql("INSERT INTO t FROM endless", endless=endless)
        read = len(taken)
        assert (rows_of(py.sql("FROM t")), len(taken)) == ([], read)


def test_a_failure_of_lochans_own_rows_keeps_its_kind(py, store):
    t = make_table(py)
    t.append(frame((1, "a")))
    store.put("default.db/t/d=a/cut.parquet", b"PAR1")
    with pytest.raises(lochan.CorruptError, match="cut.parquet"):
        t.append(t.scan())


def test_a_condition_keeps_the_nanoseconds_of_instants(py):
    py.sql("CREATE TABLE t (id INT, z TIMESTAMP_LTZ(9), l ARRAY<TIMESTAMP_LTZ(9)>)")
    t = py.table("t")
    rows = pa.table({"id": [1, 2], "z": [None, 2001], "l": [None, [1, None]]}, t.schema)
    t.append(rows)
    assert t.scan(where="id = 2").to_arrow() == rows.slice(1)
    with pytest.raises(lochan.UnsupportedError, match="sql.cut-nanoseconds"):
        t.scan(where="z = '1970-01-01 00:00:00.000002+00'").to_arrow()


def test_a_named_index_is_a_column_whatever_its_values(py):
    t = make_table(py)
    t.append(pd.DataFrame({"d": ["a", "b"]}, index=pd.RangeIndex(10, 30, 10, name="v")))
    assert rows_of(t.scan()) == [(10, "a"), (20, "b")]


def test_finer_digits_are_cut_towards_the_past(py):
    py.sql("CREATE TABLE t (v TIMESTAMP(3), l ARRAY<TIMESTAMP(3)>) USING parquet")
    times = [datetime(1960, 12, 31, 23, 59, 59, 999999), datetime(1960, 1, 1), NOON]
    rows = pa.table({"v": times, "l": [[time] for time in times]})
    py.table("t").append(rows)
    py.sql("INSERT INTO t FROM given", given=rows)
    cut = [time.replace(microsecond=time.microsecond // 1000 * 1000) for time in times]
    assert rows_of(py.table("t").scan()) == sorted(((time, [time]) for time in cut * 2), key=repr)


def test_a_map_with_a_key_twice_is_refused(py):
    py.sql("CREATE TABLE t (m MAP<STRING, INT>) USING parquet")
    t = py.table("t")
    with pytest.raises(lochan.InvalidArgumentError, match="row 2 it has a key twice"):
        t.append(pa.table({"m": [[("x", 1), ("y", 1)], [("x", 1), ("y", 1), ("x", 2)]]}, t.schema))


@pytest.mark.parametrize("values", [[None], [pd.Period("2026-01")], [1, "x"]], ids=["null", "period", "mixed"])
def test_a_dataset_guesses_no_type(tmp_path, values):
    with pytest.raises(lochan.NotPublishedError, match="odd"):
        lochan.write_dataset(pd.DataFrame({"odd": values}), tmp_path)


def test_a_dataset_keeps_microseconds_of_the_day(tmp_path):
    rows = pa.table({"at": [time(1, 2, 3, 4)]})
    for _ in range(2):
        lochan.write_dataset(rows, tmp_path, mode="overwrite")
    assert ds.dataset(tmp_path).to_table() == rows


def test_an_adopted_table_takes_its_durations_and_uuids(py, tmp_path):
    def rows(unit):
        return pa.table(
            {"took": pa.array([timedelta(seconds=2)], pa.duration(unit)), "id": pa.array([b"a" * 16], pa.uuid())}
        )

    ds.write_dataset(rows("ms"), tmp_path / "files", format="parquet")
    py.sql(f"CREATE TABLE t USING parquet LOCATION '{tmp_path}/files'")
    py.table("t").overwrite(rows("s"))
    assert ds.dataset(tmp_path / "files").to_table() == rows("ms")


def test_a_dataset_in_csv_has_a_header(tmp_path):
    lochan.write_dataset(frame((1, "a")), tmp_path, format="csv")
    assert ds.dataset(tmp_path, format="csv").to_table().to_pylist() == [{"v": 1, "d": "a"}]


def test_a_struct_loses_no_field(py):
    py.sql("CREATE TABLE t (r ROW<a INT>) USING parquet")
    with pytest.raises(lochan.InvalidArgumentError, match="no field 'b'"):
        py.table("t").append(pa.table({"r": [{"a": 1, "b": 2}]}))


@every_kind
def test_a_stream_that_fails_leaves_nothing(py, store, using):
    def batches():
        yield from frame((1, "a")).to_batches()
        raise RuntimeError("the source went away")

    t = make_table(py, using)
    with pytest.raises(lochan.NotPublishedError, match="the source went away"):
        t.append(pa.RecordBatchReader.from_batches(t.schema, batches()))
    assert (rows_of(t.scan()), store.staged()) == ([], [])


def test_a_stream_is_read_on_the_thread_that_made_it(py):
    t, database = make_table(py), sqlite3.connect(":memory:")

    def stream():
        rows = (frame(*database.execute("SELECT ?, 'a'", [i])).to_batches()[0] for i in range(2))
        return pa.RecordBatchReader.from_batches(t.schema, rows)

    t.append(stream())
    py.sql("INSERT INTO t FROM given", given=stream())
    assert rows_of(t.scan("v")) == [(0,), (0,), (1,), (1,)]
    database.close()


def test_queries_read_frames(py):
    made = py.sql(
        "CREATE TABLE t USING parquet PARTITIONED BY (d) AS FROM New", New=pd.DataFrame({"v": [1], "d": ["a"]})
    )
    assert made.write.rows == 1
    names = pl.DataFrame({"d": ["a"], "name": ["first"]})
    assert rows_of(py.sql("SELECT v, name FROM t JOIN names USING (d)", names=names)) == [(1, "first")]
    assert len(rows_of(py.sql("FROM many LIMIT 3", many=pa.table({"n": range(500000)})))) == 3
    with pytest.raises(lochan.InvalidArgumentError, match="MATERIALIZED"):
        py.sql("FROM names a, names b", names=names)
    assert (
        len(rows_of(py.sql("WITH kept AS MATERIALIZED (FROM names) SELECT a.d FROM kept a, kept b", names=names))) == 1
    )
    with pytest.raises(lochan.NotFoundError):
        py.sql("FROM names")


def test_a_table_can_be_overwritten_from_itself(py):
    t = make_table(py)
    t.append(frame((1, "a"), (2, "b")))
    t.overwrite(py.sql("SELECT v + 10 AS v, d FROM t"))
    t.append(t.scan(where="d = 'a'"))
    assert rows_of(t.scan("v")) == [(11,), (11,), (12,)]


@on_every_store
def test_a_dataset_is_spelled_as_hive_does(store, s3_options):
    def write(values, days, mode):
        rows = pa.table({"v": values, "dt": pa.array(days, pa.date32())})
        return lochan.write_dataset(rows, f"{store.url}/clicks", partition_by=["dt"], mode=mode, options=s3_options)

    def read():
        path, filesystem = store.for_arrow("clicks")
        keys = ds.partitioning(pa.schema({"dt": pa.date32()}), flavor="hive")
        return ds.dataset(path, filesystem=filesystem, partitioning=keys).to_table().sort_by("v").to_pydict()

    first, second = date(2026, 5, 1), date(2026, 5, 2)
    write([1, 2, 3], [first, second, None], "append")
    assert directories(store, "clicks") == ["dt=2026-05-01", "dt=2026-05-02", "dt=__HIVE_DEFAULT_PARTITION__"]
    assert write([4, 5], [second, None], "overwrite_partitions").deleted_files == 2
    assert read() == {"v": [1, 4, 5], "dt": [first, second, None]}
    write([6], [first], "overwrite")
    assert read() == {"v": [6], "dt": [first]}
    assert all(path.startswith("clicks/") for path in store.files())


def test_a_dataset_takes_over_from_pyarrow(store):
    ds.write_dataset(
        frame((1, "a b"), (2, "c")), store.root / "x", format="parquet", partitioning=["d"], partitioning_flavor="hive"
    )
    options = {"partition.end-input-to-done": True, "file.compression": "gzip"}
    done = lochan.write_dataset(
        frame((3, "a b")), store.root / "x", partition_by="d", mode="overwrite_partitions", options=options
    )
    assert (done.deleted_files, done.marked_partitions) == (1, 1)
    assert sorted(ds.dataset(store.root / "x", partitioning="hive").to_table()["v"].to_pylist()) == [2, 3]


@pytest.mark.parametrize(
    ("place", "how", "complaint"),
    [
        ("x", {}, "holds d=a.*partitioned by nothing"),
        ("x", {"partition_by": ["v"]}, "holds d=a.*partitioned by v"),
        ("x", {"partition_by": ["d"], "format": "orc"}, "no part of a orc dataset"),
        ("x/d=a", {"partition_by": ["d"]}, "parquet, which is no part"),
        ("", {}, "holds (default.db|x), which"),
        ("default.db/t", {"partition_by": ["d"]}, "Paimon snapshot table"),
        ("x", {"partition_by": ["d"], "mode": "replace"}, "'replace'"),
        ("x", {"partition_by": ["d"], "format": "paimon"}, "'paimon'"),
        ("x", {"partition_by": ["d"], "options": {"metastore.partitioned-table": True}}, "need a catalog"),
    ],
)
def test_a_dataset_of_another_shape_is_left_alone(py, store, place, how, complaint):
    make_table(py, "paimon").append(frame((1, "a")))
    lochan.write_dataset(frame((1, "a")), store.root / "x", partition_by=["d"])
    before = data_files(store, "")
    with pytest.raises(lochan.NotPublishedError, match=complaint):
        lochan.write_dataset(frame((2, "a")), store.root / place, **{"mode": "overwrite"} | how)
    assert data_files(store, "") == before
