"""OPTIMIZE, and dropping partitions by range or by age."""

import datetime
import json
import time

import pyarrow.parquet as pq
import pytest

from tests.change.helpers import ROWS, SHAPES, START, every_shape, fill, versions
from tests.support.crashes import finish, held_at
from tests.support.helpers import both_kinds, create, markers, on_disk_and_lab, on_lab

MORE = "INSERT INTO t VALUES (5, 50, 'a'), (6, 60, 'b')"
ALL = [*START, (5, 50, "a"), (6, 60, "b")]


def file_count(lake):
    return len(lake.run("plan", "t").stdout.splitlines())


@on_disk_and_lab
@every_shape
def test_small_files_are_joined_and_no_row_changes(lake, shape):
    fill(lake, shape)
    lake.sql(f"{MORE}; OPTIMIZE t WHERE d = 'a'")
    assert file_count(lake) == 3
    lake.sql("OPTIMIZE t")
    assert (file_count(lake), lake.rows(ROWS)) == (2, ALL)
    assert lake.rows(f"FROM table_changes('t', {versions(lake)[1]})") == []


@both_kinds
@pytest.mark.parametrize(("order", "columns"), [("ORDER BY (x)", "x"), ("ZORDER BY (x, y)", "xy")])
def test_sorted_files_each_cover_a_small_range(lake, using, order, columns):
    grid = "SELECT range % 64 AS x, range // 64 AS y FROM range(4096) ORDER BY hash(range)"
    lake.sql(f"CREATE TABLE t USING {using} TBLPROPERTIES ('target-file-row-num' = 256) AS {grid}; OPTIMIZE t {order}")
    assert lake.rows("SELECT count(*), count(DISTINCT (x, y)) FROM t") == [(4096, 4096)]
    files = [record["file"] for record in map(json.loads, lake.run("plan", "t").stdout.splitlines())]
    for column in columns:
        assert sum(5 in pq.read_table(file)[column].to_pylist() for file in files) <= 6 < len(files)


def test_a_consumer_is_not_woken_and_a_partition_stays_done(lake, store):
    lake.sql(create("id INT, v INT, d STRING", "d") + f"{MORE}; {MORE}")
    since = datetime.datetime.now(datetime.UTC).isoformat()
    lake.sql("OPTIMIZE t")
    assert file_count(lake) == 2 and markers(store) == ["d=a", "d=b"]
    lake.run("wait", "t", "d=a", "--timeout", "0")
    lake.run("wait", "t", "d=a", "--newer-than", since, "--timeout", "0", code=124)


@on_lab
@every_shape
@pytest.mark.parametrize(
    ("other", "expected"),
    [("INSERT INTO t VALUES (7, 70, 'a')", [*ALL, (7, 70, "a")]), ("DELETE FROM t WHERE id = 1", ALL[1:])],
    ids=["append", "delete"],
)
def test_a_write_beside_it_is_not_lost(lake, lab, shape, other, expected):
    fill(lake, shape)
    lake.sql(MORE)
    job = held_at(lake, lab, "OPTIMIZE t", action="hang_after", op="GetObject", key=r"d=a/.*parquet")
    lab.call("faults", method="DELETE")
    lake.sql(other)
    lab.heal()
    code, _, said = finish(job)
    assert code == 0, said
    assert lake.rows(ROWS) == expected


@both_kinds
def test_partitions_are_dropped_by_a_range_of_their_type(lake, using):
    lake.sql(
        f"CREATE TABLE t USING {using} PARTITIONED BY (h) AS FROM (VALUES (1, 2), (1, 9), (1, 10), (1, NULL)) s(v, h)"
    )
    lake.sql("ALTER TABLE t DROP PARTITION (h < 10)")
    assert lake.column("SELECT h FROM t ORDER BY h") == [10, None]


@on_lab
@every_shape
def test_a_partition_that_is_written_while_it_expires_stays(lake, lab, shape):
    fill(lake, shape, "'partition.expiration-time' = '3 s', 'partition.expiration-strategy' = 'update-time'")
    time.sleep(3.1)
    vacuum = held_at(lake, lab, "VACUUM t", op="PutObject")
    lab.call("faults", method="DELETE")
    lake.sql("INSERT INTO t VALUES (5, 50, 'a')")
    lab.heal()
    assert finish(vacuum)[0] == 0
    assert lake.rows(ROWS) == [*START[:2], (5, 50, "a")]


@every_shape
def test_vacuum_drops_expired_partitions_and_that_can_be_undone(lake, shape):
    today = str(datetime.date.today())
    lake.sql(f"{SHAPES[shape]} TBLPROPERTIES ('partition.expiration-time' = '7 d')")
    lake.sql(f"INSERT INTO t VALUES (1, 1, '2001-01-01'), (2, 2, '{today}'), (3, 3, 'no day'); VACUUM t")
    assert lake.column("SELECT id FROM t ORDER BY id") == [2, 3]
    assert lake.column(f"RESTORE TABLE t TO VERSION AS OF {versions(lake)[0]}; SELECT id FROM t ORDER BY id") == [
        1,
        2,
        3,
    ]
