"""Which rows Iceberg's delete files remove."""

import json
import struct
import subprocess
import sys
from collections import Counter

import pytest
from pyiceberg.table import StaticTable

from tests.support.helpers import both_formats, on_lab
from tests.support.iceberg_builder import PATH_ID, Builder, column, row
from tools.program import ROOT

ID, K, P = column(1, "id", "long"), column(2, "k", "string"), column(3, "p", "int")
BY_P = [(3, "identity", "int")]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "table"


def ids(lake, table, rest=""):
    return lake.column(f"SELECT id FROM {table} {rest} ORDER BY id")


@both_formats
def test_null_keys_equal_only_each_other(lake, root, file_format):
    t = Builder(root, ID, K, file_format=file_format)
    t.commit(t.data([(1, "a"), (2, "b"), (3, None), (4, "")]))
    assert ids(lake, t.commit(t.equality([K], [("a",)]))) == [2, 3, 4]
    assert ids(lake, t.commit(t.equality([K], [(None,)]))) == [2, 4]


@both_formats
@pytest.mark.parametrize("kind", ["positions", "vector"])
def test_positions_count_the_row_groups_that_were_skipped(lake, root, file_format, kind):
    t = Builder(root, ID, file_format=file_format)
    data = t.data([(i,) for i in range(60000)], group=20000)
    t.commit(data)
    gone = [5, 40000, 40001, 56384, 59999]
    table = t.commit(*(t.vectors((data, gone)) if kind == "vector" else [t.positions([(data, i) for i in gone])]))
    assert ids(lake, table, "WHERE id >= 40000") == [i for i in range(40000, 60000) if i not in gone]
    assert lake.column(f"SELECT count(*) FROM {table}") == [59995]


def test_keys_apply_when_the_query_ignores_them_and_after_they_are_dropped(lake, root):
    t = Builder(root, ID, K, P)
    t.commit(t.data([(1, "a", 7), (2, "b", 7), (3, "c", 7)]))
    table = t.commit(t.equality([ID], [(1,)]), t.equality([K, P], [("b", 7), ("c", 8)]))
    assert lake.column(f"SELECT k FROM {table} WHERE p = 7; SELECT count(*) FROM {table}") == ["c", 1]
    t.schemas.append([ID, column(9, "k", "string")])
    assert lake.rows(f"FROM {t.save()}") == [(3, None)]


def test_nested_promoted_and_later_key_columns(lake, root):
    narrow, wide = (column(4, "r", row(column(5, "x", kind), column(6, "y", "string"))) for kind in ("int", "long"))
    t = Builder(root, ID, narrow)
    t.commit(t.data([(1, {"x": 1}), (2, {"x": 2}), (3, None), (4, {"x": None}), (5, {"x": 5})]))
    later = column(7, "later", "int", **{"initial-default": 9})
    t.schemas.append([ID, wide, later])
    assert ids(lake, t.commit(t.equality([wide], [({"x": 1},), ({"x": None},)], ids=[5]))) == [2, 5]
    assert ids(lake, t.commit(t.equality([ID, later], [(2, 9), (5, None)]))) == [5]


def test_thousands_of_equality_files(lake, root):
    t = Builder(root, ID)
    t.commit(t.data([(i,) for i in range(40000)]))
    kept = [0, 7, 999, 20000, 20001, 31337, 39999]
    table = t.commit(*(t.equality([ID], [(i,) for i in range(n, 40000, 2000) if i not in kept]) for n in range(2000)))
    assert ids(lake, table) == kept


def test_a_commits_position_deletes_reach_its_rows_and_its_equality_deletes_do_not(lake, root):
    t = Builder(root, ID)
    t.commit(t.data([(1,)]))
    data = t.data([(1,), (2,), (3,)])
    assert ids(lake, t.commit(data, t.positions([(data, 1)]), t.equality([ID], [(1,), (3,)]))) == [1, 3]
    # A rewrite states the old sequence number, and an entry that is marked deleted is no longer there.
    assert ids(lake, t.commit(t.data([(3,), (4,)], sequence=1), t.equality([ID], [(1,)], status=2))) == [1, 3, 4]


@pytest.mark.parametrize("later_spec, left", [([], []), ([(3, "void", "int")], []), (BY_P, [1, 1])])
def test_only_equality_deletes_of_an_unpartitioned_spec_are_global(lake, root, later_spec, left):
    t = Builder(root, ID, P, spec=BY_P)
    first = t.data([(1, 1), (2, 1)], [1])
    t.commit(first, t.data([(1, 2), (2, 2)], [2]))
    t.specs.append(later_spec)
    partition = [None if transform == "void" else 1 for _, transform, _ in later_spec]
    assert ids(lake, t.commit(t.equality([ID], [(1,)], partition), t.positions([(first, 1)], partition))) == [
        *left,
        2,
        2,
    ]


def test_partitioned_deletes_stay_in_their_partition_and_nan_is_one(lake, root):
    f = column(3, "f", "double")
    t = Builder(root, ID, f, spec=[(3, "identity", "double")])
    values = [float("nan"), 0.0, -0.0, None]
    files = [t.data([(10 * n + i, value) for i in range(3)], [value]) for n, value in enumerate(values)]
    t.commit(*files)
    other_nan = struct.unpack("<d", struct.pack("<Q", 0xFFF8000000000001))[0]
    everywhere = [(10 * n,) for n in range(4)]
    table = t.commit(
        t.equality([ID], everywhere, [other_nan]),
        t.equality([ID], everywhere, [0.0]),
        t.positions([(data, 1) for data in files], [None]),
        t.positions([(data, 2) for data in files], [other_nan]),
    )
    assert ids(lake, table) == [1, 11, 12, 20, 21, 22, 30, 32]
    assert ids(lake, table, "WHERE f > 5") == [1] and ids(lake, table, "WHERE f = 0") == [11, 12, 20, 21, 22]


def test_a_deletion_vector_hides_position_files_but_not_equality_files(lake, root):
    t = Builder(root, ID)
    a, b = t.data([(0,), (1,), (2,)]), t.data([(10,), (11,)])
    t.commit(a, b)
    t.commit(t.positions([(a, 0), (b, 0)]), t.equality([ID], [(2,)]))
    assert ids(lake, t.commit(*t.vectors((a, [1])))) == [0, 11]
    assert "two deletion vectors" in lake.fails(f"FROM {t.commit(*t.vectors((a, [0])))}")


def test_a_damaged_or_missing_delete_file_is_never_passed_over(lake, root):
    t = Builder(root, ID, K)
    data = t.data([(0, "a"), (1, "b")])
    (vector,) = t.vectors((data, [1]))
    table = t.commit(data, vector)
    damaged = bytearray(t.local(vector).read_bytes())
    damaged[40] ^= 1
    t.local(vector).write_bytes(damaged)
    assert "fails its checksum" in lake.fails(f"FROM {table}")
    t.local(vector).unlink()
    assert f"{t.local(vector)}: the table names it" in lake.fails(f"SELECT count(*) FROM {table}")
    t.manifests.clear()
    t.commit(data)
    assert "lacks the column 'k'" in lake.fails(f"FROM {t.commit(t.equality([ID], [(0,)], ids=[2]))}")


@on_lab
def test_each_delete_file_is_read_once(lake, store, lab, root):
    t = Builder(root, ID)
    files = [t.data([(10 * n + i,) for i in range(4)]) for n in range(200)]
    t.commit(*files)
    t.commit(
        t.positions([(data, 0) for data in files[:100]]),
        *t.vectors(*((data, [1, 2]) for data in files[100:])),
        t.equality([ID], [(10 * n + 3,) for n in range(200)]),
    )
    table = t.upload(store)
    lab.reset()
    assert lake.column(f"SELECT count(*) FROM {table}") == [300]
    reads = Counter(e["key"] for e in lab.log() if "/data/" in e["key"])
    assert len(reads) == 203 and set(reads.values()) == {1}


def test_equality_files_whose_keys_cannot_match_are_not_planned(lake, root):
    def bounds(low, high):
        pair = lambda value: [{"key": 1, "value": value}]  # noqa: E731
        return {
            "lower_bounds": pair(struct.pack("<q", low)),
            "upper_bounds": pair(struct.pack("<q", high)),
            "null_value_counts": pair(0),
        }

    t = Builder(root, ID)
    low, high = t.data([(1,), (5,)], **bounds(1, 5)), t.data([(6,), (9,)], **bounds(6, 9))
    t.commit(low, high)
    delete = t.equality([ID], [(5,)], **bounds(5, 5))
    assert ids(lake, t.commit(delete)) == [1, 6, 9]
    assert [json.loads(line) for line in lake.run("plan", str(root)).stdout.splitlines()] == [
        {"file": str(t.local(low)), "deletes": [str(t.local(delete))]},
        {"file": str(t.local(high)), "deletes": []},
    ]


def test_position_files_are_planned_by_reference_by_path_bounds_or_by_partition(lake, root):
    def between(low, high):
        pair = lambda data: [{"key": PATH_ID, "value": data["file_path"].encode()}]  # noqa: E731
        return {"lower_bounds": pair(low), "upper_bounds": pair(high)}

    t = Builder(root, ID, P, spec=BY_P)
    a, b, c = sorted((t.data([(n, 1) for n in range(5)], [1]) for _ in range(3)), key=lambda data: data["file_path"])
    other = t.data([(0, 2)], [2])
    t.commit(a, b, c, other)
    named = t.positions([(a, 0)], [1], referenced_data_file=a["file_path"])
    exact = t.positions([(b, 1)], [1], **between(b, b))
    ranged = t.positions([(b, 2), (c, 2)], [1], **between(b, c))
    unbounded = t.positions([(c, 3)], [1])
    assert len(ids(lake, t.commit(named, exact, ranged, unbounded))) == 11
    expected = [(a, [named, unbounded]), (b, [exact, ranged, unbounded]), (c, [ranged, unbounded]), (other, [])]
    plan = map(json.loads, lake.run("plan", str(root)).stdout.splitlines())
    assert {task["file"]: set(task["deletes"]) for task in plan} == {
        str(t.local(data)): {str(t.local(delete)) for delete in deletes} for data, deletes in expected
    }


@pytest.mark.parametrize("shape", ["sparse", "partitions", "mixed"])
def test_rows_equal_pyicebergs(lake, root, shape):
    size = ["--data-files=60", "--delete-files=20", "--partitions=5", "--rows-per-file=10", "--files-per-manifest=7"]
    command = [sys.executable, "-m", "tools.make_iceberg_deletes", root, "--shape", shape, *size]
    expected = json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)
    theirs = StaticTable.from_metadata(expected["metadata"]).scan().to_arrow().sort_by("id").to_pylist()
    assert lake.records(f"FROM iceberg_scan('{root}') ORDER BY id") == theirs and len(theirs) == expected["live_rows"]
    assert json.loads(lake.run("plan", str(root), "--summary").stdout) == {
        "data_files": 60,
        "delete_files": 20,
        "pairs": expected["pairs"],
    }
