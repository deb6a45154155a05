"""A query's error is raised even if nobody reads its rows."""

from concurrent.futures import ThreadPoolExecutor

import lochan
import pyarrow as pa
import pytest

from tests.python.helpers import frame, make_table, rows_of, run_python

SMALL = "SELECT if(range < 900000, range, error('bad row')) AS n FROM range(1000000)"
# Both have more rows than sql() computes ahead.
LARGE = "SELECT if(range < 19000000, range, error('bad row')) AS n FROM range(20000000)"
ENDLESS = "FROM range(100000000000000)"
EARLIER = r"(?s)An earlier query.*bad row.*The query was: SELECT if"


def test_an_error_after_many_batches_is_raised_at_once(py):
    with pytest.raises(lochan.InvalidArgumentError, match="bad row"):
        py.sql(SMALL)
    with pytest.raises(lochan.InvalidArgumentError, match="bad row"):
        py.sql(LARGE + ", one", one=pa.table({"x": [1]}))
    assert rows_of(py.sql("SELECT 1")) == [(1,)]


@pytest.mark.parametrize(
    "write",
    [
        lambda py, t: py.sql("INSERT INTO t VALUES (1, 'a')"),
        lambda py, t: t.append(frame((1, "a"))),
        lambda py, t: t.merge(frame((1, "a")), "v"),
    ],
    ids=["sql", "append", "merge"],
)
def test_a_large_querys_error_stops_the_next_write_once(py, write):
    t = make_table(py)
    py.sql(LARGE)
    with pytest.raises(lochan.InvalidArgumentError, match=EARLIER):
        write(py, t)
    assert rows_of(t.scan()) == []
    write(py, t)
    assert rows_of(t.scan()) == [(1, "a")]


def test_a_held_result_stops_the_next_statement_and_keeps_its_error(py):
    held = py.sql(LARGE)
    with pytest.raises(lochan.InvalidArgumentError, match=EARLIER):
        py.sql("SELECT 1")
    with pytest.raises(lochan.InvalidArgumentError, match="bad row"):
        held.to_arrow()


def test_a_held_result_keeps_its_rows(py):
    first, second = py.sql("FROM range(6000000)"), py.sql("FROM range(7000000)")
    py.close()
    assert [sum(batch.num_rows for batch in result.batches()) for result in (first, second)] == [6000000, 7000000]


def test_close_raises_the_error_and_closes(py):
    py.sql(LARGE)
    with pytest.raises(lochan.InvalidArgumentError, match=EARLIER):
        py.close()
    with pytest.raises(lochan.Error, match="has been closed"):
        py.sql("SELECT 1")


def test_a_block_that_fails_does_not_finish_the_query(py):
    def fail():
        with py:
            py.sql(ENDLESS)
            raise KeyError("own")

    with pytest.raises(KeyError, match="own"):
        fail()


@pytest.mark.parametrize(
    "look",
    [lambda r: r.schema, lambda r: next(r.batches()), lambda r: r._repr_html_(), pa.RecordBatchReader.from_stream],
    ids=["schema", "batch", "html", "stream"],
)
def test_a_result_that_was_looked_at_is_not_finished(py, look):
    look(py.sql(ENDLESS))
    assert rows_of(py.sql("SELECT 1")) == [(1,)]


def test_a_held_result_is_not_loaded_by_a_write_or_by_close(py):
    t = make_table(py)
    held = py.sql(ENDLESS)
    t.append(frame((1, "a")))
    py.close()
    assert next(held.batches())[0][0].as_py() == 0


def test_rows_without_buffers_end_the_work_ahead(py):
    assert py.sql(f"SELECT NULL AS n {ENDLESS}").schema.names == ["n"]


def test_the_error_goes_to_the_thread_that_ran_the_query(py):
    py.sql(LARGE)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: rows_of(py.sql("SELECT 1"))).result() == [(1,)]
    with pytest.raises(lochan.InvalidArgumentError, match=EARLIER):
        py.sql("SELECT 1")


def test_neither_finishing_nor_streaming_keeps_the_rows(lake):
    script = """
        def peak_mib():
            return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) // 1024
        two_gigabytes = "SELECT range, range, range, range FROM range(64000000)"
        py.sql("FROM range(9000000)").schema
        before = peak_mib()
        py.sql(two_gigabytes)
        print(sum(batch.num_rows for batch in py.sql(two_gigabytes).batches()), peak_mib() - before)
    """
    rows, growth = map(int, run_python(lake, script).split())
    assert rows == 64000000
    assert growth < 500
