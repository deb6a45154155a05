"""Marking and waiting for all the partitions under some leading keys."""

import lochan
import pytest

from tests.python.helpers import kinds_with_markers


def hourly(py, using="parquet"):
    py.sql(f"CREATE TABLE t (v INT, d STRING, h INT) USING {using} PARTITIONED BY (d, h)")
    py.sql("INSERT INTO t VALUES (0, 'a;b', 1), (0, 'a;b', 2), (0, 'c', 1), (0, 'c', 2), (0, 'c', 3)")
    return py.table("t")


@kinds_with_markers
def test_leading_keys_are_marked_and_counted(py, using):
    t = hourly(py, using)
    assert t.mark_done({"d": "a;b"}) == 2
    t.wait({"d": "a;b"}, count=2, timeout=0)
    t.wait(count=2, timeout=0)
    with pytest.raises(lochan.TimedOutError, match="2 more of the 2 partitions wanted under d=c"):
        t.wait("d=a;b", "d=c", count=2, timeout=0)
    assert t.mark_done("d=c") == 3
    t.wait("d=a;b", "d=c", count=2, timeout=0)
    with pytest.raises(lochan.TimedOutError, match="1 more of the 6 partitions"):
        t.wait(count=6, timeout=0)


def test_keys_that_select_nothing_or_everything_are_refused(py):
    t = hourly(py)
    with pytest.raises(lochan.NotFoundError, match="no partition under d=x"):
        t.mark_done("d=c", {"d": "x"})
    for wrong in ([], [{}], [{"h": 1}]):
        with pytest.raises(lochan.InvalidArgumentError):
            t.mark_done(*wrong)
    assert not any(partition.done for partition in t.partitions())
    with pytest.raises(lochan.InvalidArgumentError, match="each of its keys"):
        t.wait("d=c", timeout=0)
    with pytest.raises(lochan.InvalidArgumentError, match="at least 1"):
        t.wait("d=c", count=0)
