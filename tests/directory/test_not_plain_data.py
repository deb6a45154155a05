"""Directories whose rows are not simply their files are refused, as a table and under a wildcard."""

import pytest

from tests.support.engine_files import DATA, adopt, files_in
from tests.support.helpers import on_disk_and_lab, parquet

pytestmark = on_disk_and_lab

TELLING_FILES = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Iceberg": "metadata/v1.metadata.json",
    "Paimon": "snapshot/snapshot-1",
    "streaming": "_spark_metadata/9.compact",
}


def upload(store, name, to="in"):
    source = DATA / "engines" / name
    for file in source.rglob("*"):
        if file.is_file():
            store.put(f"{to}/{file.relative_to(source)}", file.read_bytes())
    return f"{store.url}/{to}"


@pytest.mark.parametrize("kind", TELLING_FILES)
@pytest.mark.one_case
def test_at_any_depth(lake, store, kind):
    store.put(f"in/a/{TELLING_FILES[kind]}", b"{}")
    store.put("in/a/b/c.parquet", parquet(v=[1]))
    for place in "in", "in/a", "in/a/b":
        assert kind in lake.fails(adopt(f"{store.url}/{place}", "", "v INT"))
    for pattern in "in/**/*.parquet", "in/*/b/*.parquet", "in/a/b/*.parquet", "i*/a/b/c.parquet":
        assert kind in lake.fails(f"FROM '{store.url}/{pattern}'")
        assert kind in lake.fails(f"FROM read_parquet('{store.url}/{pattern}', union_by_name = true)")
    assert lake.column(f"FROM '{store.url}/in/a/b/c.parquet'") == [1]


def test_a_neighbour_of_such_a_table_is_read(lake, store):
    upload(store, "delta", "in/d")
    store.put("in/plain/a/b/c.parquet", parquet(v=[1]))
    assert lake.column(f"FROM '{store.url}/in/*/a/b/*.parquet'") == [1]
    assert lake.column(f"SELECT count(*) > 0 FROM read_json('{store.url}/in/d/_delta_log/*.json')") == [True]


def test_real_ones(lake, store):
    assert "Delta" in lake.fails(f"FROM '{upload(store, 'delta', 'd')}/**/*.parquet'")
    assert "_spark_metadata" in lake.fails(adopt(upload(store, "spark_stream", "s")))
    acid = upload(store, "hive_acid", "h")
    assert "ACID" in lake.fails(adopt(acid, "k STRING", using="orc"))
    assert "ACID" in lake.fails(adopt(f"{acid}/k=a/base_0000001", "", "row ROW<id INT>", "orc"))


def test_a_table_that_has_become_transactional_is_neither_read_nor_overwritten(lake, store):
    store.put("in/k=a/000000_0", parquet(v=[1]))
    lake.sql(adopt(f"{store.url}/in", "k STRING"))
    store.put("in/k=a/delta_0000002_0000002_0000/000000_0.parquet", parquet(v=[2]))
    for statement in "FROM t", "INSERT OVERWRITE t VALUES (3, 'a')", f"FROM '{store.url}/in/**/*.parquet'":
        assert "ACID" in lake.fails(statement)


@pytest.mark.parametrize(
    ("keys", "columns"), [("_year INT", ""), ("", "id INT"), ("", ""), ("year INT", "id INT"), ("_year INT", "id INT")]
)
def test_a_key_that_starts_with_an_underscore_is_named(lake, store, keys, columns):
    assert "'_year'" in lake.fails(adopt(upload(store, "spark_underscore_key"), keys, columns))


def test_a_pattern_reads_such_a_key_if_it_names_it(lake, store):
    place = upload(store, "spark_underscore_key")
    assert "'_year'" in lake.fails(f"FROM '{place}/*/*.parquet'")
    assert lake.rows(f"FROM '{place}/_year=*/*.parquet'") == [(1, 2024), (2, 2025)]


def test_such_a_key_is_not_an_empty_table_later_either(lake, store):
    lake.sql(adopt(f"{store.url}/in", "", "id INT"))
    store.put("in/_year=2024/a.parquet", files_in(DATA / "engines/spark_underscore_key")[0].read_bytes())
    assert "'_year'" in lake.fails("FROM t")
    assert "'_year'" in lake.fails("INSERT OVERWRITE t VALUES (1)")


def test_an_underscore_still_hides_a_partition(lake, store):
    for name in "k=a", "_k=b", "_old_k=c":
        store.put(f"in/{name}/a.parquet", parquet(v=[1]))
    assert (
        lake.rows(f"{adopt(f'{store.url}/in', 'k STRING')} FROM t; FROM '{store.url}/in/*/*.parquet'") == [(1, "a")] * 2
    )


@pytest.mark.parametrize("name", ["delta_20240101", "delta_1700000000", "base_20240101", "delta_2024_01"])
def test_a_name_that_only_starts_as_hives_do(lake, store, name):
    store.put(f"in/{name}/a.parquet", parquet(v=[1]))
    assert lake.column(f"FROM '{store.url}/in/**/*.parquet'") == [1]
