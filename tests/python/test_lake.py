"""Statements, results and tables in Python."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import duckdb
import lochan
import polars as pl
import pyarrow as pa
import pytest

from tests.python.helpers import every_kind, frame, kinds_with_markers, make_table, rows_of, run_python
from tests.support.crashes import COMPLETE
from tests.support.helpers import MANAGED, on_every_store, on_lab
from tests.support.manual import promised, python_blocks


@on_every_store
@kinds_with_markers
def test_the_main_job(py, lake, using):
    t = make_table(py, using)
    assert (t.name, t.kind, t.partition_keys) == ("default.t", "paimon" if using == "paimon" else "directory", ["d"])
    assert t.append(frame((1, "a"), (2, "b"))).partitions == ["d=a", "d=b"]
    written = t.overwrite(frame((3, "b"), (4, "c")))
    assert (written.rows, written.deleted_files, written.marked_partitions) == (2, 1, 2)
    t.wait("d=a", {"d": "c"}, timeout=0)
    assert rows_of(t.scan()) == lake.rows("FROM t ORDER BY v") == [(1, "a"), (3, "b"), (4, "c")]
    assert [(p.name, p.file_count, p.done) for p in t.partitions()] == [(f"d={d}", 1, True) for d in "abc"]


@every_kind
def test_what_an_overwrite_replaces(py, using):
    py.sql(f"CREATE TABLE t (v INT, d DATE, h INT) USING {using} PARTITIONED BY (d, h)")
    t, day = py.table("t"), date(2026, 5, 1)

    def after(rows, **how):
        t.overwrite(pa.table({"v": [0, 0, 0], "d": [day, day, date(2026, 5, 2)], "h": [1, 2, 1]}), dynamic=False)
        t.overwrite(pa.table(rows), **how)
        return sorted((d.day, h, v) for v, d, h in rows_of(t.scan()))

    new = {"v": [9], "d": [day], "h": [1]}
    assert after(new) == after(new, partition={"d": day}, dynamic=True) == [(1, 1, 9), (1, 2, 0), (2, 1, 0)]
    assert after(new, dynamic=False) == [(1, 1, 9)]
    assert (
        after(new, partition={"d": day}) == after({"h": [1], "v": [9]}, partition={"d": day}) == [(1, 1, 9), (2, 1, 0)]
    )
    assert after({"v": pa.array([], pa.int32())}, partition={"d": day, "h": 2}) == [(1, 1, 0), (2, 1, 0)]
    with pytest.raises(lochan.InvalidArgumentError, match="Row 1 has another 'd'"):
        after(new, partition={"d": "2026-05-02"})
    assert len(rows_of(t.scan())) == 3


@every_kind
def test_a_commit_id_lands_once_with_the_program_too(py, lake, using):
    t = make_table(py, using)
    first = t.append(frame((1, "a")), commit_id="night")
    assert (first.landed_before, first.attempts) == (False, 1)
    assert t.append(frame((1, "a")), commit_id="night").landed_before
    with pytest.raises(lochan.AlreadyExistsError, match="Another write"):
        t.append(frame((3, "a")), commit_id="night")
    lake.using("--commit-id", "day").sql("INSERT INTO t VALUES (2, 'a')")
    assert py.sql("INSERT INTO t VALUES (2, 'a')", commit_id="day").write.landed_before
    assert rows_of(t.scan()) == [(1, "a"), (2, "a")]


def test_a_scan_selects_exactly_and_travels_in_time(py):
    t = make_table(py, "paimon")
    t.append(frame((1, "a"), (2, "a"), (3, "it's")))
    t.overwrite(frame((4, "a")))
    assert rows_of(t.scan(["D", "v"], "v > 1 -- not one", version=1)) == [("it's", 3), ("a", 2)]
    assert rows_of(t.scan("v", as_of=datetime.now(UTC) + timedelta(days=1))) == [(3,), (4,)]
    assert t.scan([], "d = 'a'").to_arrow().shape == (1, 0)
    assert t.scan([]).to_arrow().shape == (2, 0)
    assert t.scan(where="false").to_arrow().schema == t.scan().to_arrow().schema == t.schema
    with pytest.raises(lochan.InvalidArgumentError, match="no column 'w'"):
        t.scan(["w"])
    with pytest.raises(lochan.InvalidArgumentError, match="one condition"):
        t.scan(where="true; DROP TABLE t").to_arrow()


def test_analyze_and_mark_done(py, store):
    t = make_table(py, properties=MANAGED)
    t.append(frame((1, "a"), (2, "a"), (3, "x,y;z=1"), (4, None)))
    first = next(path for path in store.files() if "/d=a/" in path)
    store.put("default.db/t/d=a/more.parquet", store.get(first))
    t.analyze({"d": "a"})
    assert [p.record_count for p in t.partitions()] == [1, 4, 1]
    with pytest.raises(lochan.TimedOutError):
        t.wait({"d": "x,y;z=1"}, timeout=0)
    assert t.mark_done({"d": "x,y;z=1"}, {"d": None}) == 2
    t.wait(*(p.name for p in t.partitions() if p.done), timeout=timedelta(0))
    assert [p.done for p in t.partitions()] == [True, False, True]
    with pytest.raises(TimeoutError):
        t.wait({"d": None}, timeout=0, newer_than=datetime.now(UTC) + timedelta(hours=1))


def test_a_result_outlives_the_next_statement_and_the_lake(py):
    first, second = py.sql("FROM range(300000)"), py.sql("FROM range(5000)")
    batches = second.batches()
    taken = next(batches).num_rows
    third = py.sql("FROM range(7)")
    py.close()
    assert first.to_arrow().num_rows == len(first.to_pandas()) == first.to_polars().height == 300000
    assert taken + sum(batch.num_rows for batch in batches) == 5000
    assert third.to_arrow().num_rows == 7
    with pytest.raises(lochan.Error, match="has been closed"):
        py.sql("SELECT 1")


def test_a_second_stream_of_a_result_is_an_error_and_never_empty(py):
    result = py.sql("FROM range(3)")
    assert pl.DataFrame(result).height == 3
    with pytest.raises(OSError, match="streamed already"):
        pa.table(result)
    with pytest.raises(lochan.InvalidArgumentError, match="streamed already"):
        result.to_arrow()


def test_duckdb_reads_results_and_scans(py):
    make_table(py).append(frame((1, "a"), (2, "b")))
    result, scan = py.sql("FROM t"), py.table("t").scan()  # noqa: F841
    assert duckdb.sql("SELECT sum(v) FROM result").fetchall() == [(3,)]
    assert duckdb.sql("SELECT count(*) FROM scan a, scan b").fetchall() == [(4,)]


def test_a_failure_in_the_middle_of_a_stream_is_raised(py):
    query = "SELECT if(range < 19000000, range, error('too far')) FROM range(20000000)"
    with pytest.raises(lochan.InvalidArgumentError, match="too far"):
        py.sql(query).to_arrow()
    with pytest.raises((OSError, lochan.Error), match="too far"):
        pa.table(py.sql(query))


def test_tables_follow_set_and_use(py):
    py.sql("CREATE DATABASE sales")
    py.sql("USE sales")
    t = make_table(py)
    py.sql("USE default")
    t.append(frame((1, "a")))
    py.sql("SET 'dynamic-partition-overwrite' = 'false'")
    t.overwrite(frame((2, "b")))
    py.sql("RESET 'dynamic-partition-overwrite'")
    t.overwrite(frame((3, "c")))
    assert (t.name, rows_of(t.scan())) == ("sales.t", [(2, "b"), (3, "c")])


def test_a_wait_holds_neither_the_gil_nor_the_lake(py):
    t = make_table(py)
    with ThreadPoolExecutor(9) as pool:
        waiting = pool.submit(t.wait, *(f"d={i}" for i in range(8)), timeout=300)
        for job in [pool.submit(py.sql, f"INSERT INTO t VALUES ({i}, '{i}')") for i in range(4)] + [
            pool.submit(t.append, frame((i, str(i)))) for i in range(4, 8)
        ]:
            job.result()
        waiting.result()
    assert rows_of(t.scan("v")) == [(i,) for i in range(8)]


def test_threads_get_their_own_rows(py):
    start = threading.Barrier(4)

    def count(n):
        start.wait()
        return [sum(batch.num_rows for batch in py.sql(f"FROM range({n})").batches()) for _ in range(5)]

    sizes = [10000, 20000, 30000, 40000]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, sizes)) == [[n] * 5 for n in sizes]


@on_lab
def test_errors_keep_the_outcomes_apart(py, lab):
    t = make_table(py)
    t.append(frame((0, "a")))
    lab.fault("error", op="UploadPart", status=403, code="AccessDenied")
    with pytest.raises(lochan.PermissionDeniedError, match="Nothing was written") as failed:
        t.overwrite(frame((1, "a")))
    assert isinstance(failed.value, lochan.NotPublishedError)
    lab.heal()
    lab.fault("error", op=COMPLETE, status=403, code="AccessDenied")
    with pytest.raises(lochan.CommitUnknownError) as unknown:
        t.overwrite(frame((2, "a")))
    assert not isinstance(unknown.value, lochan.NotPublishedError)
    assert type(pickle.loads(pickle.dumps(unknown.value))) is lochan.CommitUnknownError
    lab.heal()
    assert py.recover("t")[0].action == "finish"
    assert rows_of(t.scan()) == [(2, "a")]


def test_bad_arguments_are_named(py):
    with pytest.raises(lochan.InvalidArgumentError, match="no-such"):
        lochan.connect(options={"no-such": 1})
    with pytest.raises(lochan.NotFoundError, match="no table default.nope"):
        py.table("nope")
    with pytest.raises(lochan.InvalidArgumentError, match="exactly one statement"):
        py.sql("SELECT 1; SELECT 2")
    with pytest.raises(TypeError, match="secrets"):
        pickle.dumps(py)


@on_every_store
def test_a_forked_child_can_use_its_parents_lake(py, lake):
    make_table(py).append(frame(*((i, str(i)) for i in range(4))))
    script = """
        import multiprocessing
        def count(task):
            return py.read(task).to_arrow().num_rows + py.sql("SELECT v FROM t WHERE v = 0").to_arrow().num_rows
        tasks = py.table("t").scan(where="v >= 0").tasks(1)
        count(tasks[0])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map_async(count, tasks).get(120))
    """
    assert run_python(lake, script) == "[2, 2, 2, 2]\n"


def test_the_manual_prints_what_it_says(lake, tmp_path):
    script = f"import os; os.chdir({str(tmp_path)!r})\n" + python_blocks("docs/guides/python.md")
    assert run_python(lake, script) == promised("docs/guides/python.md")
