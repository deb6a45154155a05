"""Which files a change reads and replaces, what other readers see, and what a crash leaves."""

import duckdb
import pytest

from tests.change.helpers import FILL, ROWS, SHAPES, START, UPSERT, fill, merge
from tests.support.crashes import crash_midway, expire_uploads, shimmed
from tests.support.every_stop import KILLED
from tests.support.helpers import MANAGED, T, data_files, markers, on_lab, parquet, unless_sanitized

rewritten_shapes = pytest.mark.parametrize("shape", ["directory", "append"])
SCRIPT = f"DELETE FROM t WHERE id = 2; UPDATE t SET d = 'c' WHERE id = 3; {merge("(1, 0, 'a'), (5, 5, 'b')")}"
CHANGED = [(1, 0, "a"), (3, 30, "c"), (4, 40, "b"), (5, 5, "b")]


def files_read(lab):
    return {entry["key"] for entry in lab.log() if entry["op"] == "GetObject" and entry["key"].endswith(".parquet")}


def test_only_a_file_with_a_changed_row_is_replaced(lake, store):
    fill(lake)
    first = set(data_files(store))
    lake.sql("INSERT INTO t VALUES (5, 5, 'a'), (6, 6, 'a')")
    second = set(data_files(store)) - first
    assert "replacing 1 file by 1" in lake.sql("UPDATE t SET v = 0 WHERE id + 0 = 5")
    assert first < set(data_files(store)) and second.isdisjoint(data_files(store))


@on_lab
@rewritten_shapes
def test_a_condition_on_partition_keys_reads_no_rows(lake, lab, shape):
    fill(lake, shape)
    lab.reset()
    lake.sql("DELETE FROM t WHERE d < 'b'")
    if shape == "append":  # A directory's files are opened, to look for columns that would be lost.
        assert files_read(lab) == set()
    assert not any("d=b/" in key for key in files_read(lab))
    assert lake.rows(ROWS) == START[2:]


@on_lab
@rewritten_shapes
def test_the_sources_keys_prune_partitions(lake, lab, shape):
    fill(lake, shape)
    lab.reset()
    lake.sql(
        "MERGE INTO t USING (VALUES (1, 'a')) s(id, d) ON t.id = s.id AND t.d = s.d WHEN MATCHED THEN UPDATE SET v = 0"
    )
    assert files_read(lab) and all("d=a/" in key for key in files_read(lab))


def test_a_rewrite_never_drops_an_undeclared_column(lake, store):
    fill(lake)
    store.put(f"{T}/d=a/theirs.parquet", parquet(id=[7, 8], v=[7, 8], note=["x", "y"]))
    assert "note" in lake.fails("DELETE FROM t WHERE id = 7")
    assert "d=a/theirs.parquet" in data_files(store)


def test_markers_and_statistics_follow_a_change(sqlite_lake, store):
    sqlite_lake.sql(f"{SHAPES['directory']} {MANAGED}; {FILL}; CALL sys.mark_partition_done('t', 'd=a;d=b')")
    sqlite_lake.sql("INSERT INTO t VALUES (5, 5, 'a'); DELETE FROM t WHERE id IN (1, 3, 4)")
    assert markers(store) == ["d=a"]
    assert sqlite_lake.rows('SELECT record_count, file_count FROM "t$partitions" ORDER BY partition') == [
        (2, 2),
        (0, 0),
    ]


@pytest.mark.parametrize("using", ["parquet", "orc", "csv", "json"])
def test_each_format_of_a_directory_can_be_changed(lake, using):
    lake.sql(f"{SHAPES['directory'].replace('parquet', using)}; {FILL}; {SCRIPT}")
    assert lake.rows(ROWS) == CHANGED


def test_a_table_that_passes_over_bad_records_is_not_rewritten(lake):
    lake.sql(f"{SHAPES['directory'].replace('parquet', 'csv')} TBLPROPERTIES ('csv.mode' = 'dropmalformed'); {FILL}")
    assert "would lose its malformed rows" in lake.fails("DELETE FROM t WHERE id = 1")


def test_duckdb_reads_a_changed_directory(lake, store):
    fill(lake)
    lake.sql(SCRIPT)
    assert duckdb.sql(f"SELECT id, v, d FROM '{store.url}/{T}/**/*.parquet' ORDER BY id").fetchall() == CHANGED


@pytest.mark.parametrize("shape", ["append", "keyed"])
def test_java_reads_a_changed_paimon_table(ours, java, store, shape):
    fill(ours.lake, shape)
    ours.lake.sql(SCRIPT)
    _, rows = java.table(store.url).read()
    assert sorted((row["id"], row["v"], row["d"]) for row in rows) == CHANGED


def test_abandoning_a_change_keeps_the_rows_that_it_did_not_touch(lake, store):
    fill(lake)
    shimmed(lake, "kill", 2, match="/d=a/data-").run("sql", "-c", "DELETE FROM t WHERE id = 1", code=KILLED)
    assert not any(path.startswith("d=a/data-") for path in data_files(store))
    store.put(f"{T}/d=a/theirs.parquet", parquet(id=[7], v=[7]))
    assert "Another tool" in lake.run("recover", "t", code=1).stderr
    assert "beside what the other tool wrote" in lake.run("recover", "t", "--abandon").stdout
    assert lake.rows(ROWS) == [*START[1:], (7, 7, "a")]


@on_lab
def test_abandoning_a_change_leaves_the_copies(lake, lab, store):
    fill(lake)
    crash_midway(lake, lab, "UPDATE t SET v = 0 WHERE id IN (1, 3)")
    expire_uploads(store)
    store.put(f"{T}/d=b/theirs.parquet", parquet(id=[7], v=[7]))
    assert "copies of replaced files stay" in lake.run("recover", "t", "--abandon", "--older-than", "0s").stdout
    lake.run("recover", "t", "--older-than", "0s")
    assert sum(size > 0 for size in store.files(f"{T}/_lochan/kept").values()) == 2


@on_lab
def test_the_old_rows_come_back_if_a_dead_writers_uploads_expire(lake, lab, store):
    fill(lake)
    crash_midway(lake, lab, "UPDATE t SET v = 0 WHERE id IN (1, 3)")
    expire_uploads(store)
    assert "the old rows are put back" in lake.run("recover", "t", "--older-than", "0s").stdout
    assert lake.rows(ROWS) == START
    assert store.files(f"{T}/_lochan/kept") == {}


@pytest.mark.parametrize("store", ["lab", "minio"], indirect=True)
def test_without_history_no_copy_of_a_deleted_row_stays_on_an_object_store(lake, store):
    lake.flags.append("-ohistory.retention=0")
    lake.sql(f"{SHAPES['directory']}; INSERT INTO t VALUES (1, 1, 'a b+é%'), (2, 2, 'a b+é%')")
    lake.sql("DELETE FROM t WHERE id = 1")
    assert lake.rows(ROWS) == [(2, 2, "a b+é%")]
    assert store.files(f"{T}/_lochan/kept") == {} and len(data_files(store)) == 1


@pytest.mark.exhaustive
@unless_sanitized
def test_a_merge_of_ten_times_the_memory_limit_stays_near_it(lake):
    rows = "SELECT i AS id, repeat(md5(i::STRING), 20) AS text FROM range({}) r(i)"
    lake.sql(f"CREATE TABLE t USING parquet AS {rows.format(4_000_000)}")
    done = lake.using("-omemory-limit=256mb").measure(
        f"MERGE INTO t USING ({rows.format('2000000, 6000000')}) s ON t.id = s.id {UPSERT}"
    )
    assert "Inserted 2,000,000 rows and updated 2,000,000 rows" in done.stderr
    assert done.peak_mib < 384
    assert lake.rows("SELECT count(*), count(DISTINCT id) FROM t") == [(6_000_000, 6_000_000)]
