"""What is left when a statement on an Iceberg table stops at any request, or at any system call."""

import itertools
from functools import partial

import pyarrow as pa
import pytest

from tests.iceberg.helpers import MODES, properties
from tests.support.crashes import NEW, ROWS
from tests.support.every_stop import KILLED, Scene, noting, stop_at_call, stop_at_request
from tests.support.helpers import T, parquet

OLD = [(0, "a"), (0, "b"), (5, "a")]
MERGE = "MERGE INTO t USING (VALUES (5, 'a'), (2, 'c')) s(v, d) ON t.v = s.v WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *"
# Each statement's rows afterwards.
STATEMENTS = {
    "append": ("INSERT INTO t VALUES (1, 'a'), (1, 'b')", sorted(OLD + NEW)),
    "overwrite": ("INSERT OVERWRITE t VALUES (1, 'a'), (1, 'b')", NEW),
    "replace where": ("INSERT INTO t REPLACE WHERE v < 5 VALUES (1, 'a')", [(1, "a"), (5, "a")]),
    "delete": ("DELETE FROM t WHERE v = 5", OLD[:2]),
    "update": ("UPDATE t SET v = 6 WHERE v = 5", [*OLD[:2], (6, "a")]),
    "merge": (MERGE, [*OLD[:2], (2, "c")]),
    "truncate": ("TRUNCATE TABLE t", []),
    "replace table": ("CREATE OR REPLACE TABLE t AS SELECT 1::BIGINT AS v, 'a' AS d", NEW[:1]),
    "restore": ("RESTORE TABLE t TO VERSION AS OF 'first'", NEW),
    "fast forward": ("CALL sys.fast_forward('t', 'main', 'ahead')", [*OLD, (7, "a")]),
    "add files": ("CALL sys.add_files(table => 't', path => '{}/more', format => 'parquet')", [*OLD, (8, "a")]),
    "evolve": ("ALTER TABLE t ALTER COLUMN v TYPE BIGINT", OLD),
    "optimize": ("OPTIMIZE t ORDER BY (v)", OLD),
    "rewrite manifests": ("CALL sys.rewrite_manifests('t')", OLD),
    "vacuum": ("VACUUM t RETAIN 0 HOURS", OLD),
    "migrate": ("CALL sys.migrate(table => 't', format => 'iceberg')", OLD),
}


def fill(lake, store, name):
    create = "CREATE TABLE t (v INT, d STRING) USING {} PARTITIONED BY (d)"
    # Half of the statements that change rows write delete files.
    iceberg = f"{create.format('iceberg')} {properties(3, MODES[name in ('delete', 'merge')])}"
    lake.sql(f"{create.format('parquet') if name == 'migrate' else iceberg}; INSERT INTO t VALUES (1, 'a'), (1, 'b')")
    if name == "restore":
        lake.sql("ALTER TABLE t CREATE TAG first")
    lake.sql("INSERT OVERWRITE t VALUES (0, 'a'), (5, 'a'), (0, 'b')")
    if name == "fast forward":
        lake.sql("ALTER TABLE t CREATE BRANCH ahead; INSERT INTO t$branch_ahead VALUES (7, 'a')")
    store.put("more/d=a/part-0.parquet", parquet(v=pa.array([8], "int32")))


@pytest.mark.parametrize(
    ("name", "catalog_kind", "store"),
    [(name, "sqlite", "lab") for name in STATEMENTS]
    + [(name, "filesystem", "disk") for name in ["update", "vacuum", "migrate"]]
    + [("update", "filesystem", "lab"), ("migrate", "sqlite", "disk")],
    indirect=["store"],
)
@pytest.mark.exhaustive
def test_a_stop_leaves_the_old_rows_or_the_new_and_nothing_that_vacuum_misses(
    lake, store, tmp_path, name, catalog_kind
):
    sqlite = [f"sqlite:{tmp_path}/catalog.db", "-olock.enabled=false"]
    lake.flags += ["--catalog", *(sqlite if catalog_kind == "sqlite" else ["filesystem"])]
    fill(lake, store, name)
    scene, (statement, new) = Scene(lake, store, tmp_path), STATEMENTS[name]
    stop_at = partial(stop_at_request, lake, store.server) if store.server else partial(stop_at_call, lake, tmp_path)
    # Errors take the same ways out of every statement that commits rows.
    hows = ["kill", "error", "drop" if store.server else "error_after"] if name in ("update", "vacuum") else ["kill"]
    left = {}
    for how in hows:
        for nth in itertools.count(1):
            scene.restore()
            code, said, reached = stop_at(how, nth, "sql", "-c", statement.format(store.url))
            with noting(f"{how} at step {nth}: exit code {code}, {said}"):
                if (key := scene.fingerprint()) not in left:
                    left[key] = lake.rows(ROWS)
                    check_that_it_goes_on(lake, store, left[key])
                assert left[key] in {0: [new], 1: [OLD], 3: [OLD, new], KILLED: [OLD, new]}[code]
            if not reached:
                break
        assert code == 0 and nth > 4
    assert OLD in left.values() and new in left.values()


def check_that_it_goes_on(lake, store, rows):
    lake.run("recover", "t", "--older-than", "0s")
    drop_refs = "ALTER TABLE t DROP TAG IF EXISTS first; ALTER TABLE t DROP BRANCH IF EXISTS ahead;"
    migrate = "CALL sys.migrate(table => 't', format => 'iceberg');"
    script = f"{migrate} {drop_refs} INSERT INTO t VALUES (9, 'z'); VACUUM t RETAIN 0 HOURS; {ROWS}"
    assert lake.rows(script) == [*rows, (9, "z")]
    used = {path.rpartition(f"{T}/")[2] for path in lake.column('SELECT file_path FROM "t$files"') if T in path}
    assert {path for path in store.files(T) if path.endswith((".parquet", ".puffin"))} == used
    assert store.staged() == []
