"""Deleting, updating and merging from Python."""

from datetime import timedelta

import lochan
import pytest

from tests.python.helpers import every_kind, frame, make_table, rows_of
from tests.support.helpers import on_lab


@every_kind
def test_delete_update_and_merge(py, using):
    table = make_table(py, using)
    table.append(frame((1, "a"), (2, "a"), (3, "b")))
    assert table.delete("v = 1 -- a comment").deleted_rows == 1
    assert table.update({"v": "v * 10"}, where="d = 'b'").updated_rows == 1
    summary = table.merge(frame((2, "c"), (4, "c")).to_reader(), on="v", not_matched_by_source="delete")
    assert (summary.inserted_rows, summary.updated_rows, summary.deleted_rows) == (1, 1, 1)
    assert rows_of(table.scan()) == [(2, "c"), (4, "c")]


@every_kind
def test_history_restore_optimize_and_vacuum(py, using):
    table = make_table(py, using)
    first, good = (table.append(frame((v, "a"))).version for v in (1, 2))
    last = table.overwrite(frame((9, "a"))).version
    assert table.history()["version"].to_pylist() == [last, good, first]
    table.restore(good, where="d = 'a'")
    assert table.optimize(order_by="v").files == 1
    assert rows_of(table.scan()) == [(1, "a"), (2, "a")]
    table.vacuum(retain=timedelta(0))
    with pytest.raises(lochan.Error, match="expired|no snapshot"):
        table.restore(good)


@every_kind
def test_a_constraint_checks_frames_and_workers(py, using):
    table = make_table(py, using)
    py.sql("ALTER TABLE t ADD CONSTRAINT positive CHECK (v > 0)")
    with pytest.raises(lochan.Error, match="positive"):
        table.append(frame((1, "a"), (-1, "b")))
    with pytest.raises(lochan.Error, match="positive"):
        py.stage(table.begin_append(), frame((-1, "b")), task=0)
    assert rows_of(table.scan()) == []


@on_lab
def test_the_workers_of_an_overwrite_copy_each_old_file_once(py, lab):
    table = make_table(py)
    table.append(frame((0, "a"), (0, "b")))
    write = table.begin_overwrite()
    staged = [py.stage(write, frame((1, "a"), (1, "b")), task=task) for task in range(3)]
    assert len(lab.log("CopyObject")) == 2
    py.commit(write, staged)
    assert len(lab.log("CopyObject")) == 2
    assert rows_of(py.sql("FROM t VERSION AS OF 1")) == [(0, "a"), (0, "b")]


def test_a_merge_names_the_column_that_its_frame_lacks(py):
    with pytest.raises(lochan.Error, match="The source has no column 'd'"):
        make_table(py).merge(frame((1, "a")).drop_columns("d"), on="v")


def test_a_stream_that_was_read_already_deletes_nothing(py):
    table = make_table(py)
    stream = frame((1, "a")).to_reader()
    table.append(stream)
    with pytest.raises(lochan.InvalidArgumentError, match="read already"):
        table.merge(stream, on="v", not_matched_by_source="delete")
    assert rows_of(table.scan()) == [(1, "a")]


@pytest.mark.parametrize("where", ["", " ", "true); DROP TABLE t; SELECT (1"])
def test_a_condition_must_be_one_expression(py, where):
    table = make_table(py)
    table.append(frame((1, "a")))
    with pytest.raises(lochan.Error):
        table.delete(where)
    assert rows_of(table.scan()) == [(1, "a")]
