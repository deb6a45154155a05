"""Deleting, updating and merging from Python."""

import lochan
import pytest

from tests.python.helpers import both_kinds, frame, make_table, rows_of


@both_kinds
def test_delete_update_and_merge(py, using):
    table = make_table(py, using)
    table.append(frame((1, "a"), (2, "a"), (3, "b")))
    assert table.delete("v = 1 -- a comment").deleted_rows == 1
    assert table.update({"v": "v * 10"}, where="d = 'b'").updated_rows == 1
    summary = table.merge(frame((2, "c"), (4, "c")).to_reader(), on="v", not_matched_by_source="delete")
    assert (summary.inserted_rows, summary.updated_rows, summary.deleted_rows) == (1, 1, 1)
    assert rows_of(table.scan()) == [(2, "c"), (4, "c")]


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
