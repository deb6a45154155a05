"""lochan destroys only what it understands."""

import pytest

from tests.support.helpers import T, on_disk_and_lab, on_lab, parquet, seed
from tools.program import ROOT

REPLACING = ["INSERT OVERWRITE t FROM t", "TRUNCATE TABLE t", "ALTER TABLE t DROP PARTITION (d = 'x')"]
every_replacement = pytest.mark.parametrize("statement", REPLACING, ids=["overwrite", "truncate", "drop"])


def adopt(store, columns="(id BIGINT)", file_format="parquet"):
    return f"CREATE TABLE t {columns} USING {file_format} PARTITIONED BY (d STRING) LOCATION '{store.url}/old'"


@on_disk_and_lab
@every_replacement
@pytest.mark.parametrize(
    ("file_format", "content"),
    [("parquet", parquet(id=[1], note=["only copy"])), ("json", b'{"id": 1, "note": "x"}\n')],
    ids=["parquet", "json"],
)
def test_a_column_that_is_not_declared_is_not_lost(lake, store, statement, file_format, content):
    store.put(f"old/d=x/part-0.{file_format}", content)
    assert "has the column 'note'" in lake.sql(adopt(store, file_format=file_format))
    assert "ALTER TABLE ... ADD COLUMNS" in lake.fails(statement)
    assert store.get(f"old/d=x/part-0.{file_format}") == content
    lake.sql(f"SET 'format-table.discard-undeclared-columns' = true; {statement}")
    assert f"d=x/part-0.{file_format}" not in store.files("old")


@on_disk_and_lab
def test_a_level_that_is_not_declared_is_not_lost(lake, store):
    store.put("old/d=x/part-0.parquet", parquet(id=[1]))
    lake.sql(adopt(store))
    store.put("old/d=y/hh=03/part-0.parquet", parquet(id=[2]))
    assert "the partition level 'hh'" in lake.fails("INSERT OVERWRITE t FROM t")
    assert "partitioned by 'hh'" in lake.fails("DROP TABLE t;" + adopt(store))


@on_disk_and_lab
@every_replacement
def test_files_that_are_no_data_stay(lake, store, statement):
    others = ["d=x/notes.txt", "d=x/_temporary/0/part-1.parquet", "d=x/.hidden"]
    for path in others:
        store.put(f"old/{path}", b"not lochan's")
    store.put("old/d=x/part-0.parquet", parquet(id=[1]))
    lake.sql(f"{adopt(store)}; {statement}")
    assert set(others) <= set(store.files("old")) and "d=x/part-0.parquet" not in store.files("old")


@on_disk_and_lab
@pytest.mark.parametrize("statement", ["INSERT OVERWRITE t VALUES (2, 'x')", *REPLACING[1:]])
def test_an_unknown_suffix_stops_the_write(lake, store, statement):
    lake.sql("CREATE TABLE t (id INT, d STRING) USING parquet PARTITIONED BY (d); INSERT INTO t VALUES (1, 'x')")
    store.put(f"{T}/d=x/model.pkl", b"weights")
    before = store.files(f"{T}/d=x")
    assert "model.pkl may not be a data file" in lake.fails(statement)
    assert store.files(f"{T}/d=x") == before
    lake.sql(f"SET 'format-table.data-suffixes' = 'pkl'; {statement}")
    assert "model.pkl" not in store.files(f"{T}/d=x")


@on_disk_and_lab
@pytest.mark.parametrize("using", ["parquet", "paimon"])
def test_drop_table_keeps_what_is_not_the_tables(lake, store, using):
    lake.sql(f"CREATE TABLE t (id INT, d STRING) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES (1, 'x')")
    others = ["README.md", "d=x/model.pkl", "delta/_delta_log/0.json", "delta/part-0.parquet"]
    for path in others:
        store.put(f"{T}/{path}", b"not lochan's")
    assert "Kept 4 files" in lake.sql("DROP TABLE t")
    assert sorted(store.files(T)) == others


@pytest.mark.parametrize("places", [("ext", "ext/archive"), ("ext/archive", "ext")])
def test_no_table_is_inside_another(lake, store, places):
    first, second = (f"(id INT) USING parquet LOCATION '{store.url}/{place}'" for place in places)
    assert "is inside that of" in lake.fails(f"CREATE TABLE a {first}; CREATE TABLE b {second}")


def copy_iceberg(store):
    source = ROOT / "examples/customers"
    for file in filter(lambda path: path.is_file(), source.rglob("*")):
        store.put(f"ice/{file.relative_to(source)}", file.read_bytes())


@on_lab
@pytest.mark.parametrize("place", ["ice", "ice/data"])
@pytest.mark.parametrize("columns", ["", "(customer STRING)"])
def test_no_part_of_a_large_iceberg_table_is_adopted(lake, store, place, columns):
    copy_iceberg(store)
    seed(store, [f"ice/metadata/0000-{n:04}-m0.avro" for n in range(1100)], b"fills the first page")
    assert "holds an Iceberg table" in lake.fails(
        f"CREATE TABLE t {columns} USING parquet LOCATION '{store.url}/{place}'"
    )


@on_lab
def test_a_parent_that_may_not_be_listed_is_passed_over(lake, lab, store):
    store.put("old/d=x/part-0.parquet", parquet(id=[1]))
    lab.fault(
        "error",
        op="ListObjectsV2",
        key=f"^({store.prefix})?(metadata|snapshot|_delta_log|.hoodie)/",
        status=403,
        code="AccessDenied",
    )
    assert lake.rows(f"{adopt(store)}; FROM t") == [(1, "x")]


@on_disk_and_lab
def test_a_directory_that_has_become_a_delta_table_is_not_overwritten(lake, store):
    store.put("old/d=x/part-0.parquet", parquet(id=[1]))
    lake.sql(adopt(store))
    store.put("old/_delta_log/00000000000000000000.json", b"{}")
    assert "holds a Delta table" in lake.fails("INSERT OVERWRITE t VALUES (2, 'x')")
    assert "d=x/part-0.parquet" in store.files("old")


def test_adoption_refuses_a_misspelt_column_or_location(lake, store):
    assert f"{store.url}/old" in lake.fails(adopt(store, ""))
    store.put("old/d=x/part-0.parquet", parquet(amount=[1]))
    assert "Did you mean 'amount'?" in lake.fails(adopt(store, "(amuont BIGINT)"))
    assert "starts empty" in lake.sql(f"CREATE TABLE u (id INT) USING parquet LOCATION '{store.url}/new'")
