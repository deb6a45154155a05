"""Parquet files that a query names give what they give as a table."""

import subprocess

import pyarrow as pa
import pytest

from tests.support.engine_files import DATA, adopt
from tests.support.helpers import most_at_once, on_disk_and_lab, on_lab, parquet, seed

ENGINES = DATA / "engines"
both_spellings = pytest.mark.parametrize("named", ["'{}'", "read_parquet('{}')"])


@both_spellings
@pytest.mark.parametrize("file", ["with", "without"])
def test_nan_is_larger_than_any_number(lake, named, file):
    source = named.format(f"{ENGINES}/pyarrow_nan/{file}_statistics.parquet")
    assert lake.column(f"SELECT id FROM {source} WHERE x > 5") == [2]
    assert lake.column(f"SELECT id FROM {source} AS f WHERE f.x < 5") == [1, 3]


@both_spellings
def test_a_column_that_later_files_add(lake, named):
    assert lake.rows(f"FROM {named.format(ENGINES / 'pyarrow_new_column/*.parquet')}") == [(1, None), (2, "SPRING")]


def test_a_directory_does_not_replace_a_files_column(lake):
    for rest in "day=2026-05-01/part-0.parquet", "*/*.parquet":
        assert lake.column(f"SELECT day::VARCHAR FROM '{ENGINES}/pyarrow_key_in_file/{rest}'") == [
            "2026-05-01 07:04:58"
        ]


@on_disk_and_lab
def test_the_same_rows_as_the_table(lake, store):
    store.put("in/y=2026/m=01/a.parquet", parquet(v=pa.array([1], pa.int32())))
    store.put(
        "in/y=2026/m=__HIVE_DEFAULT_PARTITION__/a.parquet", parquet(V=[1.5], fine=pa.array([1], pa.timestamp("ns")))
    )
    store.put("in/y=2026/m=01/empty.parquet", b"")
    for hidden in "_temporary/0/a.parquet", "y=2026/m=01/.a.parquet", "y=2026/.hive-staging/a.parquet":
        store.put(f"in/{hidden}", parquet(v=[9]))
    rows = lake.records(f"FROM '{store.url}/in/**/*.parquet' ORDER BY v")
    assert rows == [
        {"v": 1, "fine": None, "y": 2026, "m": "01"},
        {"v": 1.5, "fine": "1970-01-01T00:00:00.000000001", "y": 2026, "m": None},
    ]
    assert lake.records(adopt(f"{store.url}/in", "y BIGINT, m STRING") + "FROM t ORDER BY v") == rows
    assert lake.column(f"FROM '{store.url}/in/_temporary/*/*.parquet'") == [9]


def test_types_that_do_not_go_together_name_the_file(lake, store):
    store.put("in/a.parquet", parquet(v=[1]))
    store.put("in/b.parquet", parquet(v=["x"]))
    assert "STRING in " + f"{store.url}/in/b.parquet" in lake.fails(f"FROM '{store.url}/in/*.parquet'")


def test_keys_prune_and_each_row_knows_its_file(lake, store):
    for day in 1, 2:
        store.put(f"in/dt=2026-05-0{day}/a.parquet", parquet(v=[day]))
    query = f"SELECT v, filename FROM '{store.url}/in/*/*.parquet' WHERE day(dt) = 2"
    assert lake.rows(query) == [(2, f"{store.url}/in/dt=2026-05-02/a.parquet")]
    assert "Files: 1" in " ".join(lake.column(f"EXPLAIN {query}"))


def test_the_working_directory_gives_no_key(lake, store):
    store.put("run=1/k=a/f.parquet", parquet(v=[1]))
    command = lake.command("sql", "-c", "FROM '*/*.parquet'")
    assert subprocess.check_output(command, env=lake.environment(), cwd=f"{store.url}/run=1") == b'{"v":1,"k":"a"}\n'


def test_a_link_in_a_circle_ends(lake, store):
    store.put("in/a/f.parquet", parquet(v=[1]))
    (store.root / "in/a/back").symlink_to("..")
    assert lake.column(f"FROM '{store.url}/in/**/*.parquet'") == [1]


@on_lab
def test_each_small_file_is_fetched_once_and_many_at_a_time(lake, store, lab):
    seed(store, [f"in/k={i % 10}/{i}.parquet" for i in range(200)], parquet(v=[1]))
    lab.latency(50)
    lab.reset()
    assert lake.column(f"SELECT sum(v) FROM '{store.url}/in/*/*.parquet'") == [200]
    reads = [entry for entry in lab.log() if entry["op"] == "GetObject" and entry["key"].endswith(".parquet")]
    assert len(reads) == 200
    assert most_at_once(reads) > 16


def test_list_views_and_names_that_differ_in_case(lake, store):
    store.put("a.parquet", parquet(v=pa.array([[1], None], pa.list_view(pa.int32()))))
    store.put("b.parquet", parquet(x=[1], X=[2]))
    assert lake.column(f"FROM '{store.url}/a.parquet'") == [[1], None]
    assert lake.rows(f"FROM '{store.url}/b.parquet'") == [(1, 2)]
