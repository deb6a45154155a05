"""History, time travel, table_changes and RESTORE, on every kind of table."""

import getpass
import time
from datetime import UTC, datetime

import pytest

from tests.change.helpers import EVERY_CHANGE, ROWS, START, every_shape, fill, versions
from tests.history.helpers import as_of, version_made
from tests.support.crashes import crash_midway, expire_uploads, finish
from tests.support.helpers import T, create, data_files, markers, on_lab, parquet, seed

on_every_store = pytest.mark.parametrize("store", ["disk", "lab", "minio", "versioned"], indirect=True)


@on_every_store
@every_shape
@pytest.mark.on_shared_catalogs
def test_every_change_can_be_read_past_and_undone(lake, shape):
    fill(lake, shape)
    seen = {lake.column('SELECT max(version) FROM "t$history"')[0]: START}
    for change, ids in EVERY_CHANGE:
        version = version_made(lake, change)
        seen[version] = lake.rows(ROWS)
        assert [row[0] for row in seen[version]] == ids
    assert {version: lake.rows(as_of(version)) for version in seen} == seen
    for version, rows in seen.items():
        assert lake.rows(f"RESTORE TABLE t TO VERSION AS OF {version}; {ROWS}") == rows


@pytest.mark.parametrize("using", ["orc", "csv", "json", "csv TBLPROPERTIES ('file.compression' = 'gzip')"])
def test_so_it_can_in_every_format(lake, using):
    lake.sql(f"CREATE TABLE t (id INT, v INT, d STRING) USING {using}; INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'a')")
    lake.sql("DELETE FROM t WHERE id = 1")
    both = [(1, 1, "a"), (2, 2, "a")]
    assert lake.rows(as_of(1)) == both == lake.rows(f"RESTORE TABLE t TO VERSION AS OF 1; {ROWS}")


@every_shape
def test_the_history_says_who_did_what(lake, shape):
    fill(lake, shape)
    update = "UPDATE t SET v = 0 WHERE id = 3"
    version = version_made(lake.using("--commit-id", "nightly", "-ohistory.user=scheduler"), update)
    newest, first = lake.records("DESCRIBE HISTORY t")
    assert (first["operation"], first["user"], first["rows_added"]) == ("INSERT", getpass.getuser(), 4)
    assert newest.pop("committed_at") >= first["committed_at"]
    assert newest == {
        "version": version,
        "operation": "UPDATE",
        "user": "scheduler",
        "commit_id": "nightly",
        "statement": update,
        "partitions": "d=b",
        "rows_added": 1,
        "rows_removed": 1,
        "restorable": True,
    }


@every_shape
@pytest.mark.parametrize(
    "condition",
    [
        "d = 'postgresql://me:hunter2@db/x'",
        "id = 1 /* password: hunter2 */ OR false",
        "(SELECT password = md5('hunter2') FROM (SELECT '' AS password))",
        """d = '{"api_key": "hunter2"}'""",
        "d = 'Authorization: Bearer hunter2'",
    ],
)
def test_a_secret_in_a_statement_is_not_stored(lake, store, shape, condition):
    fill(lake, shape)
    lake.sql(f"DELETE FROM t WHERE id = 1 OR {condition}")
    assert "DELETE FROM t" in lake.records("DESCRIBE HISTORY t")[0]["statement"]
    assert [path for path in store.files() if b"hunter2" in store.get(path)] == []


@every_shape
def test_a_time_selects_the_version_that_stood_then(lake, shape):
    fill(lake, shape)
    time.sleep(0.02)
    then = f"TIMESTAMP AS OF '{datetime.now(UTC).isoformat()}'"
    time.sleep(0.02)
    lake.sql("DELETE FROM t")
    assert lake.rows(f"FROM t {then} ORDER BY id") == START == lake.rows(f"RESTORE TABLE t TO {then}; {ROWS}")
    assert "2001" in lake.fails("FROM t TIMESTAMP AS OF '2001-01-01'")
    assert "99" in lake.fails("RESTORE TABLE t TO VERSION AS OF 99")


@every_shape
def test_table_changes_gives_only_the_rows_that_changed(lake, shape):
    fill(lake, shape)
    lake.sql("UPDATE t SET v = 11 WHERE id = 1; DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (5, 50, 'c')")
    changes = "SELECT _commit_version, _change_type, id, v FROM table_changes('t', {}) ORDER BY ALL"
    first, second, third, last = versions(lake)
    updated = [(second, "delete", 1, 10), (second, "insert", 1, 11)]
    assert lake.rows(changes.format(first)) == [*updated, (third, "delete", 4, 40), (last, "insert", 5, 50)]
    assert lake.rows(changes.format(f"{second}, {third}")) == [(third, "delete", 4, 40)]


def test_table_changes_counts_equal_rows(lake):
    lake.sql("CREATE TABLE t USING parquet AS SELECT unnest(['a', 'a', 'a', 'b', NULL, 'NULL']) AS s")
    lake.sql("INSERT OVERWRITE t SELECT unnest(['a', 'b', 'b', 'c', 'c', 'NULL'])")
    found = lake.rows("SELECT _change_type[1], s FROM table_changes('t', 1) ORDER BY ALL")
    assert found == [("d", "a"), ("d", "a"), ("d", None), ("i", "b"), ("i", "c"), ("i", "c")]


@pytest.mark.exhaustive
def test_table_changes_of_more_than_the_memory_limit(lake):
    lake.sql("CREATE TABLE t USING parquet AS SELECT i, repeat(md5(i::STRING), 10) AS s FROM range(2000000) r(i)")
    lake.sql("UPDATE t SET s = upper(s) || 'x' WHERE i % 2 = 0")
    query = "SELECT count(*), max(length(s)) FROM table_changes('t', 1)"
    assert lake.using("-omemory-limit=512mb").rows(query) == [(2_000_000, 321)]


@pytest.mark.parametrize("shape", ["directory", "append", "keyed"])
def test_a_restored_partition_is_done_again(lake, shape):
    fill(lake, shape, "'partition.end-input-to-done' = 'true'")
    lake.sql("ALTER TABLE t DROP PARTITION (d = 'b'); RESTORE TABLE t TO VERSION AS OF 1")
    lake.run("wait", "t", "d=b", "--timeout", "0")


@on_lab
def test_a_version_from_while_a_commit_was_stuck_is_not_read_without_its_partitions(lake, lab, store):
    fill(lake)
    crash_midway(lake, lab, "UPDATE t SET v = 0 WHERE id = 3")
    expire_uploads(store)
    version = version_made(lake, "INSERT INTO t VALUES (5, 50, 'a')")
    lake.run("recover", "t")
    assert lake.rows(ROWS) == [*START, (5, 50, "a")]
    for statement in [as_of(2), "RESTORE TABLE t TO VERSION AS OF 2"]:
        assert "commit 2" in lake.fails(statement)
    restorable = lake.column(f'SELECT restorable FROM "t$history" WHERE version = {version}') == [True]
    code, rows, _ = finish(lake.start("sql", "-c", as_of(version)))
    assert (code, rows) == ((0, [*START, (5, 50, "a")]) if restorable else (1, []))


def test_a_restore_does_not_bring_back_another_tools_later_file(lake, store):
    fill(lake)
    time.sleep(0.02)
    store.put(f"{T}/d=a/theirs.parquet", parquet(id=[8, 9], v=[8, 9]))
    lake.sql("DELETE FROM t WHERE id = 9")
    assert "theirs.parquet" in lake.fails("RESTORE TABLE t TO VERSION AS OF 1")


def test_kept_files_are_read_with_the_options_that_they_were_written_with(lake):
    lake.sql("CREATE TABLE t (v INT) USING csv; INSERT INTO t VALUES (1), (2); TRUNCATE TABLE t")
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('csv.include-header' = 'true')")
    assert lake.column("FROM t VERSION AS OF 1") == [1, 2] == lake.column("RESTORE t TO VERSION AS OF 1; FROM t")


def test_a_restore_does_not_move_a_partition_away_from_its_location(lake, tmp_path):
    lake.sql(create("v INT, d STRING", "d") + f"ALTER TABLE t ADD PARTITION (d = 'x') LOCATION '{tmp_path}/x'")
    version = version_made(lake, "INSERT INTO t VALUES (1, 'x')")
    lake.sql("ALTER TABLE t DROP PARTITION (d = 'x'); ALTER TABLE t RENAME COLUMN v TO w")
    assert f"{tmp_path}/x" in lake.fails(f"RESTORE TABLE t TO VERSION AS OF {version}")
    assert lake.rows("FROM t") == []


@every_shape
def test_a_restore_of_some_partitions_leaves_the_others_and_can_be_undone(lake, shape):
    fill(lake, shape)
    version = version_made(lake, "UPDATE t SET v = 0")
    zeros = lake.rows(ROWS)
    first = versions(lake)[0]
    restore = f"RESTORE TABLE t WHERE d < 'b' TO VERSION AS OF {first}"
    lake.using("--dry-run").sql(restore)
    assert lake.rows(ROWS) == zeros
    assert lake.rows(f"{restore}; {ROWS}") == START[:2] + zeros[2:]
    assert lake.rows(f"RESTORE TABLE t TO VERSION AS OF {version}; {ROWS}") == zeros
    assert "partition" in lake.fails(f"RESTORE TABLE t WHERE id = 1 TO VERSION AS OF {first}")


def test_a_restore_uses_new_names_and_sets_markers_and_statistics(lake, store):
    lake.sql(create("v INT, d STRING", "d") + "INSERT INTO t VALUES (1, 'a'), (2, 'a')")
    first = data_files(store)
    lake.sql("ALTER TABLE t DROP PARTITION (d = 'a'); INSERT INTO t VALUES (3, 'b'); RESTORE t TO VERSION AS OF 1")
    [restored] = data_files(store)
    assert restored not in first and (store.root / T / restored).stat().st_nlink == 1
    assert markers(store) == ["d=a"]
    assert lake.rows('SELECT record_count, file_count FROM "t$partitions" WHERE file_count > 0') == [(2, 1)]


@pytest.mark.parametrize("store", ["disk", "lab"], indirect=True)
def test_a_restore_stops_at_another_tools_newer_file(lake, store):
    fill(lake)
    lake.sql("DELETE FROM t WHERE id IN (1, 3)")
    time.sleep(1.1 if store.server else 0.02)  # A bucket's times are whole seconds.
    store.put(f"{T}/d=a/theirs.parquet", parquet(id=[9], v=[9]))
    assert "theirs.parquet" in lake.fails("RESTORE TABLE t TO VERSION AS OF 1")
    lake.sql("RESTORE TABLE t WHERE d = 'b' TO VERSION AS OF 1")
    assert lake.column("SELECT id FROM t ORDER BY id") == [2, 3, 4, 9]


def test_adopted_files_are_version_0(lake, store):
    store.put("theirs/d=a/part-0.parquet", parquet(id=[1], v=[10]))
    lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (d STRING) LOCATION '{store.url}/theirs'")
    lake.sql("INSERT OVERWRITE t VALUES (2, 20, 'a')")
    assert lake.rows(as_of(0)) == [(1, 10, "a")] == lake.rows(f"RESTORE TABLE t TO VERSION AS OF 0; {ROWS}")


def test_a_read_across_a_commit_that_kept_nothing_names_it(lake):
    fill(lake)
    lake.using("-ohistory.retention=0").sql("DELETE FROM t WHERE id = 1")
    lake.sql("DELETE FROM t WHERE id = 3")
    for statement in [as_of(1), "RESTORE TABLE t TO VERSION AS OF 1"]:
        assert "ommit 2" in lake.fails(statement)
    assert lake.rows(as_of(2)) == START[1:]


def test_a_missing_record_or_kept_file_fails_the_read(lake, store):
    fill(lake)
    lake.sql("UPDATE t SET v = 0 WHERE id = 1;" + "INSERT INTO t VALUES (9, 9, 'z');" * 12)
    assert lake.rows(as_of(1)) == START
    [kept] = store.files(f"{T}/_lochan/kept")
    store.delete(f"{T}/_lochan/kept/{kept}")
    assert "ommit 2" in lake.fails(as_of(1))
    for name in store.files(f"{T}/_lochan/history"):
        if name.startswith("000000000003."):
            store.delete(f"{T}/_lochan/history/{name}")
    assert "3" in lake.fails(as_of(2))


@on_lab
@pytest.mark.parametrize("keys", ["", "PARTITIONED BY (d)"])
def test_a_long_history_costs_a_query_no_request(lake, lab, store, keys):
    def requests():
        lab.reset()
        assert len(lake.rows(ROWS)) == 1
        return lab.call("stats")["ops"]

    lake.sql(f"CREATE TABLE t (id INT, v INT, d STRING) USING parquet {keys}; INSERT OVERWRITE t VALUES (1, 1, 'a')")
    few = requests()
    lake.sql("INSERT OVERWRITE t VALUES (1, 1, 'a');" * 40)
    seed(store, [f"{T}/_lochan/kept/more/{number}" for number in range(3000)], b"")
    assert requests() == few and not any("/history/" in entry["key"] for entry in lab.log())
    assert lake.column('SELECT count(*) FROM "t$history"') == [41]
