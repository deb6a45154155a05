"""Damage gives an error, never an answer."""

import shutil

import pyarrow as pa
import pytest

from tests.support.crashes import COMPLETE, held_at, kill
from tests.support.helpers import MANAGED, T, both_kinds, data_files, on_disk_and_lab, on_lab, parquet
from tests.support.outside_data import outside_data


def cut_after_header(path):
    """An Avro file's header and each of its blocks end with the same 16 bytes."""
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(whole[-16:]) + 16])


@on_disk_and_lab
@both_kinds
@pytest.mark.parametrize("source", ["t", "'{}'", "read_parquet('{}')"], ids=["table", "file", "function"])
def test_a_flipped_bit_in_a_page(lake, store, using, source):
    lake.sql(f"CREATE TABLE t USING {using} AS SELECT (hash(i) >> 1)::BIGINT AS n FROM range(5000) r(i)")
    [path] = [f"{T}/{path}" for path in store.files(T) if path.endswith(".parquet")]
    query, whole = f"SELECT sum(n) FROM {source.format(f'{store.url}/{path}')}", store.get(path)
    lake.sql(query)
    for sixth in range(1, 6):
        damaged = bytearray(whole)
        damaged[len(whole) * sixth // 6] ^= 1
        store.put(path, bytes(damaged))
        said = lake.fails(query)
        assert path.rpartition("/")[2] in said and "checksum" in said


@on_disk_and_lab
def test_a_file_of_lochans_that_has_become_empty(lake, store):
    lake.sql("CREATE TABLE t USING csv AS SELECT 1 AS v")
    store.put(f"{T}/{data_files(store)[0]}", b"")
    assert "it is empty" in lake.fails("FROM t")
    assert lake.column("INSERT OVERWRITE t VALUES (2); FROM t") == [2]


@on_disk_and_lab
@pytest.mark.parametrize("path", ["part-0.parquet", "other/part-0.parquet"])
def test_a_data_file_outside_the_partitions(lake, store, path):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 1 AS v, 1 AS d")
    store.put(f"{T}/{path}", parquet(v=[2]))
    assert path in lake.fails("FROM t")


@on_disk_and_lab
def test_a_registered_partition_whose_files_are_gone(sqlite_lake, store):
    sqlite_lake.sql(
        f"CREATE TABLE t USING parquet PARTITIONED BY (d) {MANAGED} AS SELECT 1 AS v, range AS d FROM range(2)"
    )
    store.delete(f"{T}/{data_files(store)[0]}")
    assert "The catalog counts rows in d=0" in sqlite_lake.fails("FROM t")
    assert sqlite_lake.rows("ANALYZE TABLE t COMPUTE STATISTICS; FROM t") == [(1, 1)]


def test_one_of_a_registered_partitions_files_is_gone(lake, store):
    lake.sql(
        f"CREATE TABLE t USING parquet PARTITIONED BY (d) {MANAGED} AS SELECT 1 AS v, 1 AS d; INSERT INTO t FROM t"
    )
    store.delete(f"{T}/{data_files(store)[0]}")
    assert "The catalog counts rows in d=1" in lake.fails("FROM t")


@pytest.mark.parametrize(("codec", "suffix"), [("gzip", "gz"), ("zstd", "zst")])
@pytest.mark.parametrize("source", ["'{}/*/*'", "read_csv('{}/*/*')"])
def test_compressed_text_that_is_cut_short(lake, store, codec, suffix, source):
    whole = pa.compress("\n".join(["id", *map(str, range(100_000))]).encode(), codec, asbytes=True)
    query = "SELECT count(*) FROM " + source.format(f"{store.url}/in").replace("*'", f"*.csv.{suffix}'")
    store.put(f"in/d=a/f.csv.{suffix}", whole)
    assert lake.column(query) == [100_000]
    store.put(f"in/d=a/f.csv.{suffix}", whole[: len(whole) // 2])
    assert f"f.csv.{suffix}" in lake.fails(query)


@pytest.fixture
def two_snapshots(lake, store):
    lake.sql("CREATE TABLE t (v INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    return store.root / T


@pytest.mark.parametrize("files", ["manifest-list-*", "manifest-[!l]*"])
def test_paimon_manifests_that_are_cut_between_blocks(lake, two_snapshots, files):
    for path in two_snapshots.glob(f"manifest/{files}"):
        cut_after_header(path)
    assert "manifest-" in lake.fails("FROM t")


def test_the_newest_paimon_snapshot_is_missing(lake, two_snapshots):
    (two_snapshots / "snapshot/snapshot-2").unlink()
    assert "had a snapshot 2, which is missing" in lake.fails("FROM t")
    assert "had a snapshot 2, which is missing" in lake.fails("INSERT INTO t VALUES (3)")


def test_a_paimon_file_with_other_rows_than_its_manifest_says(lake, two_snapshots):
    next(two_snapshots.glob("bucket-0/*")).write_bytes(parquet(v=[7, 8]))
    assert "bucket-0" in lake.fails("SELECT sum(v) FROM t")


@pytest.fixture
def iceberg(tmp_path):
    source = outside_data("iceberg") / "eq_upsert_partitioned"
    table = shutil.copytree(source, tmp_path / "ice", copy_function=shutil.copyfile)
    (table / "metadata").chmod(0o755)
    return table


def test_the_hinted_iceberg_version_is_missing(lake, iceberg):
    (iceberg / "metadata/v5.metadata.json").unlink()
    assert "says 5, but that metadata file is missing" in lake.fails(f"FROM iceberg_scan('{iceberg}')")


@pytest.mark.parametrize("files", ["snap-*.avro", "*-m?.avro"])
def test_iceberg_manifests_that_are_cut_between_blocks(lake, iceberg, files):
    for path in iceberg.glob(f"metadata/{files}"):
        cut_after_header(path)
    assert ".avro" in lake.fails(f"FROM iceberg_scan('{iceberg}')")


@on_lab
def test_a_commit_whose_decision_is_lost_keeps_its_files(lake, lab, store):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 1 AS v, 1 AS d")
    kill(lab, held_at(lake, lab, "INSERT OVERWRITE t VALUES (2, 1)", op=COMPLETE))
    store.delete(max(path for path in store.files() if path.endswith(".decision")))
    lake.fails("FROM t")
    lake.run("recover", "t")
    assert lake.rows("FROM t") == [(2, 1)]
