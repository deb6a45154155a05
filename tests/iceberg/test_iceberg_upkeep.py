"""OPTIMIZE and VACUUM of Iceberg tables, and taking in files that exist."""

import io
import json
import os
import re
import signal
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.change.helpers import versions
from tests.history.helpers import ERASE, files_that_hold
from tests.iceberg.helpers import MODES, ids, metadata, metadata_path, properties
from tests.support.crashes import finish, has_paused, held_at, shimmed
from tests.support.helpers import (
    MANAGED,
    T,
    both_formats,
    data_files,
    on_disk_and_lab,
    on_lab,
    parquet,
    unless_sanitized,
)
from tests.support.iceberg_builder import Builder, arrow_field, column, row
from tools.program import Lochan

CREATE = "CREATE TABLE t (id BIGINT, d STRING) USING iceberg PARTITIONED BY (d)"
ID = column(1, "id", "long")


def stored(store):
    return [path for path in store.files(T) if path.endswith((".parquet", ".puffin"))]


def contents(lake):
    return lake.column('SELECT content FROM "t$files" ORDER BY ALL')


def newest_file(builder):
    return max((builder.root / "metadata").glob("v*.json"), key=lambda path: int(path.name[1:].partition(".")[0]))


def register(lake, builder):
    builder.extra |= {"last-column-id": 9, "last-partition-id": 1999, "default-spec-id": 0, "format-version": 2}
    builder.extra |= {"last-sequence-number": len(builder.snapshots), "last-updated-ms": 1767225700000}
    for snapshot in builder.snapshots:
        snapshot["sequence-number"] = snapshot["snapshot-id"]
    builder.save()
    lake.sql(f"CALL sys.register_table('t', '{newest_file(builder)}')")


@pytest.mark.parametrize("version", [2, 3])
def test_optimize_applies_deletes_and_drops_their_files(lake, version):
    lake.sql(f"{CREATE} {properties(version, MODES[1])}; INSERT INTO t SELECT range, range % 2 FROM range(6)")
    lake.sql("DELETE FROM t WHERE id < 2; DELETE FROM t WHERE id = 2")
    assert contents(lake) == [0, 0, 1, 1]
    lake.sql("OPTIMIZE t WHERE d = '0'")
    assert contents(lake) == [0, 0, 1]
    lake.sql("OPTIMIZE t")
    assert (contents(lake), ids(lake)) == ([0, 0], [3, 4, 5])


@unless_sanitized
@pytest.mark.exhaustive
def test_equality_deletes_need_not_fit_in_memory(lake, tmp_path):
    """Each commit replaces half of the keys, as Flink's upserts do."""
    key, count = column(2, "key", "string"), 600_000
    t = Builder(tmp_path / "table", ID, key)
    t.commit(t.data([(0, f"{n:0200}") for n in range(count)], group=50_000))
    for turn in (1, 2, 3):
        keys = [f"{n + turn // 3 * count:0200}" for n in range(turn % 2, count, 2)]
        t.commit(t.data([(turn, keys[0])]), t.equality([key], [(one,) for one in keys], group=50_000))
    register(lake, t)
    small = lake.using("-omemory-limit=256mb")
    assert small.measure("FROM t").peak_mib < 384 and ids(small) == [1, 2, 3]
    assert small.measure("OPTIMIZE t").peak_mib < 384
    assert (contents(lake), ids(lake)) == ([0], [1, 2, 3])


def test_vacuum_follows_the_properties_and_each_refs_retention(lake, store):
    keep = properties(
        history__expire__max_snapshot_age_ms=1,
        history__expire__min_snapshots_to_keep=2,
        history__expire__max_ref_age_ms=1,
    )
    lake.sql(f"{CREATE} {keep}; INSERT INTO t VALUES (1, 'a'); ALTER TABLE t CREATE TAG kept RETAIN 1 DAYS")
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'); ALTER TABLE t CREATE TAG brief")
    lake.sql(";".join(f"INSERT OVERWRITE t VALUES ({id}, 'a')" for id in (3, 4, 5)))
    lake.sql("VACUUM t")
    assert [ids(lake, f"t VERSION AS OF {version}") for version in versions(lake)] == [[4], [5]]
    assert len(stored(store)) == 3 and set(metadata(store)["refs"]) == {"main", "kept"}
    assert "the tag 'kept'" in lake.fails(ERASE) and ids(lake, "t VERSION AS OF 'kept'") == [1]


def test_vacuum_deletes_old_orphans_and_old_metadata(lake, store):
    lake.sql(f"{CREATE} {properties(write__metadata__previous_versions_max=2)};" + "INSERT INTO t VALUES (1, 'a');" * 6)
    for name in ["old.parquet", "young.parquet", "notes.txt"]:
        store.put(f"{T}/data/{name}", b"")
        if name != "young.parquet":
            os.utime(store.root / T / "data" / name, (0, time.time() - 4 * 86400))
    lake.sql("VACUUM t")
    assert [name for name in sorted(store.files(f"{T}/data")) if "/" not in name] == ["notes.txt", "young.parquet"]
    assert len([name for name in store.files(T) if name.endswith(".metadata.json")]) == 3 and len(ids(lake)) == 6


@pytest.mark.parametrize("spelling", ["file:{}", "file://{}", "{}"])
def test_vacuum_knows_a_file_however_its_path_is_spelled(lake, tmp_path, spelling):
    t = Builder(tmp_path / "table", ID)
    entry = t.data([(1,)])
    os.utime(t.local(entry), (0, 0))
    t.commit(entry | {"file_path": spelling.format(t.local(entry))})
    register(lake, t)
    lake.sql(f"INSERT INTO t VALUES (2); VACUUM t; {ERASE}")
    assert ids(lake) == [1, 2]


@on_lab
def test_so_it_does_on_a_bucket(lake, store):
    lake.sql(f"CREATE TABLE t (id INT) USING iceberg LOCATION '{store.url.replace('s3:', 's3a:')}/t'")
    lake.sql(f"INSERT INTO t VALUES (1); INSERT OVERWRITE t VALUES (2); {ERASE}")
    assert ids(lake) == [2] and len(store.files("t/data")) == 1


def test_nothing_is_deleted_outside_the_table_or_without_gc(lake, store):
    store.put("outside/d=a/part-0.parquet", parquet(id=[1]))
    lake.sql(f"{CREATE}; CALL sys.add_files(table => 't', path => '{store.url}/outside', format => 'parquet')")
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'); INSERT OVERWRITE t VALUES (3, 'a')")
    for _ in range(2):
        assert "outside the table's directory" in lake.fails(ERASE)
    lake.sql("INSERT OVERWRITE t VALUES (4, 'a'); ALTER TABLE t SET TBLPROPERTIES ('gc.enabled' = 'false')")
    assert "gc.enabled" in lake.fails(ERASE)
    lake.sql("DROP TABLE t")
    assert len(stored(store)) == 2 and list(store.files("outside")) == ["d=a/part-0.parquet"]


@on_lab
def test_vacuum_spares_the_files_of_a_running_writer(lake, lab):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    job = held_at(lake, lab, "INSERT INTO t VALUES (2, 'a')", op="PutObject", key="avro")
    lab.call("faults", method="DELETE")
    lake.sql("VACUUM t")
    assert "alive" in lake.fails(ERASE)
    lab.heal()
    assert finish(job)[0] == 0 and ids(lake) == [1, 2]


def test_erasure_succeeds_once_the_files_outside_are_gone(lake, store):
    lake.sql(f"{CREATE} {properties(write__data__path=f'{store.url}/outside')}; INSERT INTO t VALUES (1, 'a')")
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'); VACUUM t RETAIN 1 HOURS")
    [listed] = re.findall(r"which (\S+) lists", lake.fails(ERASE))
    for path in Path(listed).read_text().split():
        Path(path).unlink()
    lake.sql(ERASE)
    assert ids(lake) == [2]


def test_erasure_takes_the_keys_of_an_equality_delete_that_bounds_rule_out(lake, store):
    key = column(1, "id", "string")
    t = Builder(store.root / "table", key)

    def bounded(entry, low, high):
        bounds = {"lower_bounds": low.encode(), "upper_bounds": high.encode(), "null_value_counts": 0}
        return entry | {name: [{"key": 1, "value": value}] for name, value in bounds.items()}

    t.commit(bounded(t.data([("a",)]), "a", "a"), t.data([("zz-secret",)]))
    t.commit(bounded(t.equality([key], [("zz-secret",)]), "zz", "zzz"))
    register(lake, t)
    lake.sql(ERASE)
    assert files_that_hold(store, "zz-secret") == [] and ids(lake) == ["a"]


@pytest.mark.parametrize("statement", ["VACUUM t", ERASE, "DROP TABLE t"])
def test_a_table_that_another_catalog_has_taken_over_loses_no_file(lake, store, tmp_path, statement):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a')")
    other = Lochan(f"{tmp_path}/other")
    other.sql(f"CALL sys.register_table('t', '{store.url}/{metadata_path(store)}'); INSERT INTO t VALUES (2, 'a')")
    said = lake.run("sql", "-c", statement, code=int(statement.startswith("VACUUM"))).stderr
    assert "its catalog does not know" in said and ids(other) == [1, 2]


def test_a_table_cannot_write_into_anothers_directory(lake, store):
    inside = properties(write__data__path=f"{store.url}/{T}/data")
    lake.sql(f"{CREATE}; CREATE TABLE u (id INT) USING iceberg")
    for statement in [f"CREATE TABLE v (id INT) USING iceberg {inside}", f"ALTER TABLE u SET {inside}"]:
        assert "inside default.t" in lake.fails(statement)


def test_optimize_into_a_new_spec_keeps_an_equality_delete_that_comes_meanwhile(lake, store):
    lake = lake.using("--catalog", "filesystem")
    t = Builder(store.root / "table", ID, column(2, "p", "int"), spec=[(2, "identity", "int")])
    t.commit(t.data([(1, 7), (2, 7)], [7]))
    register(lake, t)
    lake.sql("ALTER TABLE t ADD PARTITION FIELD bucket(2, id)")
    job = shimmed(lake, "pause", 1, match=".parquet").start("sql", "-c", "OPTIMIZE t")
    assert has_paused(job)
    # As a Flink job that began before the change of the spec does.
    t.extra |= {key: value for key, value in json.loads(newest_file(t).read_text()).items() if "snapshot" not in key}
    t.extra |= {"last-sequence-number": 2, "refs": {}}
    t.commit(t.equality([ID], [(1,)], [7]))
    document = json.loads(newest_file(t).read_text())
    document["snapshots"][-1] |= {"parent-snapshot-id": 1, "sequence-number": 2, "summary": {"operation": "delete"}}
    (t.root / "metadata/v3.metadata.json").write_text(json.dumps(document))
    assert ids(lake) == [2]
    job.send_signal(signal.SIGCONT)
    assert finish(job)[0] == 0 and ids(lake) == [2]


def with_ids(**columns):
    out = io.BytesIO()
    fields = [arrow_field(column(id, name, kind), True) for name, (id, kind, _) in columns.items()]
    pq.write_table(pa.table([[value] for *_, value in columns.values()], pa.schema(fields)), out)
    return out.getvalue()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (with_ids(s=(3, row(column(5, "x", "int"), column(4, "y", "int")), {"x": 1, "y": 2})), "field id 5"),
        (with_ids(id=(1, "long", 1), other=(9, "long", 2)), "field id 9"),
        (parquet(id=[1], d=["b"]), "other values of 'd'"),
    ],
    ids=["nested ids", "an id to come", "another partition"],
)
def test_a_file_that_would_be_misread_is_not_added(lake, store, data, message):
    store.put("more/d=a/part-0.parquet", data)
    lake.sql("CREATE TABLE t (id BIGINT, d STRING, s STRUCT<x INT, y INT>) USING iceberg PARTITIONED BY (d)")
    assert message in lake.fails(f"CALL sys.add_files(table => 't', path => '{store.url}/more')")


def test_a_new_column_is_null_in_an_added_file_that_had_one_of_its_name(lake, store):
    store.put("first/part-0.parquet", parquet(id=[1], extra=["x"]))
    store.put("second/part-0.parquet", parquet(id=[2]))
    add = f"CALL sys.add_files(table => 't', path => '{store.url}/{{}}');"
    lake.sql(f"CREATE TABLE t (id BIGINT) USING iceberg; {add.format('first')} ALTER TABLE t ADD COLUMN extra STRING")
    assert lake.rows(f"{add.format('second')} FROM t ORDER BY id") == [(1, None), (2, None)]


@pytest.mark.parametrize("value", ["'zz-secret'", "['zz-secret']"])
def test_erasure_takes_a_dropped_columns_values_too(lake, store, value):
    lake.sql(f"CREATE TABLE t USING iceberg AS SELECT 1 AS id, {value} AS s")
    lake.sql(f"ALTER TABLE t DROP COLUMN s; {ERASE}")
    assert files_that_hold(store, "zz-secret") == [] and ids(lake) == [1]


def test_rewriting_manifests_changes_no_row(lake):
    lake.sql(f"{CREATE};" + ";".join(f"INSERT INTO t VALUES ({id}, '{id % 2}')" for id in range(5)))
    before = versions(lake)[-1]
    lake.sql("CALL sys.rewrite_manifests('t')")
    assert len(lake.rows('FROM "t$manifests"')) == 1 and ids(lake) == list(range(5))
    assert lake.rows(f"FROM table_changes('t', {before})") == []


def test_added_files_are_pruned_and_are_not_added_twice(lake):
    lake.sql("CREATE TABLE old USING parquet PARTITIONED BY (d) AS FROM (VALUES (1::BIGINT, 'a'), (9, 'b')) s(id, d)")
    add = "CALL sys.add_files(table => 't', source_table => 'old')"
    assert "already" in lake.fails(f"{CREATE}; {add}; {add}")
    assert lake.rows("FROM t ORDER BY id") == [(1, "a"), (9, "b")]
    assert len(lake.run("plan", "t", "--where", "id > 5").stdout.splitlines()) == 1


@pytest.mark.parametrize("source", ["source_table => 'old'", "path => '{}/default.db/old/d=a'"])
def test_the_table_whose_files_were_added_deletes_none_of_them(lake, store, source):
    lake.sql("CREATE TABLE old USING parquet PARTITIONED BY (d) AS SELECT 1::BIGINT AS id, 'a' AS d")
    add = f"CALL sys.add_files(table => 't', {source.format(store.url)})"
    lake.fails(f"CREATE TABLE t (id DATE, d STRING) USING iceberg PARTITIONED BY (d); {add}")
    lake.sql(f"UPDATE old SET id = 2; DROP TABLE t; {CREATE}; {add}; INSERT INTO old VALUES (3, 'a')")
    for statement in [
        *("INSERT OVERWRITE old VALUES (4, 'a')", "DELETE FROM old WHERE id = 2", "TRUNCATE TABLE old", "OPTIMIZE old"),
        *("ALTER TABLE old DROP PARTITION (d = 'a')", "ALTER TABLE old RENAME COLUMN id TO n"),
        *("RESTORE TABLE old TO VERSION AS OF 1", "CALL sys.migrate(table => 'old', format => 'iceberg')"),
        "CREATE OR REPLACE TABLE old AS SELECT 1 AS n, 'a' AS d",
    ]:
        assert "were added to default.t" in lake.fails(statement), statement
    adopt = f"CREATE TABLE old USING parquet PARTITIONED BY (d STRING) LOCATION '{store.url}/default.db/old'"
    assert "were added" in lake.fails(f"DROP TABLE old; {adopt}; TRUNCATE TABLE old")
    assert ids(lake) == [2]
    lake.sql("ALTER TABLE old UNSET TBLPROPERTIES ('format-table.files-shared-with'); TRUNCATE TABLE old")


def test_added_files_are_guarded_under_any_name_that_reaches_them(lake, store):
    lake.sql(f"CREATE TABLE old (id BIGINT, d STRING) USING parquet PARTITIONED BY (d) {MANAGED}")
    lake.sql(f"ALTER TABLE old ADD PARTITION (d = 'a') LOCATION '{store.url}/far/d=a'; INSERT INTO old VALUES (1, 'a')")
    lake.sql(f"CREATE TABLE far USING parquet PARTITIONED BY (d STRING) LOCATION '{store.url}/far'")
    lake.sql(f"{CREATE}; CALL sys.add_files(table => 't', source_table => 'far')")
    lake.sql(f"CREATE TABLE part USING parquet LOCATION '{store.url}/far/d=a'")
    for table in ("old", "far", "part"):
        assert "were added" in lake.fails(f"TRUNCATE TABLE {table}")


@on_disk_and_lab
@both_formats
@pytest.mark.parametrize("shared_catalog", ["default", "hive", "glue"], indirect=True)
def test_migrate_copies_no_data(lake, store, file_format):
    rows = "FROM (VALUES (1, DATE '2026-05-01'), (2, NULL)) s(id, d)"
    lake.sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t USING {file_format} PARTITIONED BY (d) AS {rows}")
    files = data_files(store)
    lake.sql("CALL sys.migrate(table => 't', format => 'iceberg')")
    assert [path for path in data_files(store) if path.endswith(file_format)] == files
    assert lake.rows("FROM t ORDER BY id") == [(1, "2026-05-01"), (2, None)]
    lake.sql(f"UPDATE t SET id = 3 WHERE d IS NULL; {ERASE}")
    assert ids(lake) == [1, 3] == ids(lake, f"iceberg_scan('{store.url}/{T}', guess_version => true)")
    assert len(set(files) & set(data_files(store))) == 1
    lake.sql("DROP TABLE t")


def test_a_mistake_in_a_table_that_was_long_idle_survives_a_vacuum_and_can_be_undone(lake, store):
    lake.sql(f"{CREATE}; INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, 'a')")
    file = store.root / metadata_path(store)
    aged = json.loads(file.read_text())
    for entry in aged["snapshots"] + aged["snapshot-log"]:
        entry["timestamp-ms"] -= 30 * 86_400_000
    file.write_text(json.dumps(aged))
    good = aged["current-snapshot-id"]
    assert lake.column('UPDATE t SET id = 0; VACUUM t; SELECT count(*) FROM "t$snapshots"') == [2]
    assert lake.column(f"RESTORE TABLE t TO VERSION AS OF {good}; SELECT id FROM t ORDER BY id") == [1, 2]
