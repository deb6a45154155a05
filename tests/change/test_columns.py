"""Changing columns, and CREATE OR REPLACE."""

import pyarrow.dataset as ds
import pytest

from tests.change.helpers import ROWS, START, every_shape, fill
from tests.history.helpers import as_of, version_made
from tests.support.crashes import held_at, kill
from tests.support.helpers import T, both_kinds, on_lab


@both_kinds
@pytest.mark.on_shared_catalogs
@pytest.mark.each_catalog
def test_columns_are_widened_renamed_and_dropped(lake, using):
    fill(lake, "append" if using == "paimon" else "directory")
    lake.sql("ALTER TABLE t ALTER COLUMN v TYPE BIGINT; INSERT INTO t VALUES (5, 5000000000, 'a')")
    lake.sql("ALTER TABLE t RENAME COLUMN v TO w")
    assert lake.column("SELECT w FROM t ORDER BY id") == [10, None, 30, 40, 5_000_000_000]
    assert lake.column("RESTORE TABLE t TO VERSION AS OF 1; SELECT w FROM t ORDER BY id") == [10, None, 30, 40]
    lake.sql("ALTER TABLE t DROP COLUMN w; ALTER TABLE t ADD COLUMN w BIGINT")
    assert lake.column("SELECT w FROM t") == [None] * 4
    assert lake.column("RESTORE TABLE t TO VERSION AS OF 2; SELECT DISTINCT w FROM t") == [None]


def test_other_engines_find_the_new_columns_in_the_files(lake, store):
    fill(lake)
    lake.sql("ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t DROP COLUMN id")
    found = ds.dataset(store.root / T).to_table()
    assert found.column_names == ["w"] and set(found["w"].to_pylist()) == {10, None, 30, 40}


@pytest.mark.parametrize("using", ["csv", "json", "orc"])
def test_an_old_version_is_read_with_todays_columns_in_every_format(lake, using):
    lake.sql(f"CREATE TABLE t (a INT, b INT, c INT) USING {using}; INSERT INTO t VALUES (1, 2, 3)")
    lake.sql("ALTER TABLE t DROP COLUMN a; ALTER TABLE t RENAME COLUMN b TO a; DELETE FROM t")
    assert lake.records("FROM t VERSION AS OF 1") == [{"a": 2, "c": 3}]


@every_shape
@pytest.mark.parametrize("change", ["ALTER COLUMN v TYPE SMALLINT", "ALTER COLUMN v TYPE FLOAT", "DROP COLUMN d"])
def test_a_change_that_could_lose_values_is_refused(lake, shape, change):
    fill(lake, shape)
    lake.sql("INSERT INTO t VALUES (5, 16777217, 'b')")  # Neither a SMALLINT nor a FLOAT holds it.
    lake.fails(f"ALTER TABLE t {change}")
    assert lake.rows(ROWS) == [*START, (5, 16777217, "b")]


@both_kinds
@pytest.mark.on_shared_catalogs
@pytest.mark.each_catalog
def test_a_replaced_table_keeps_its_history(lake, using):
    fill(lake, "append" if using == "paimon" else "directory")
    lake.sql("CREATE OR REPLACE TABLE t AS SELECT 'x' || id AS name, d FROM t WHERE id < 3")
    assert lake.records("FROM t ORDER BY name") == [{"name": "x1", "d": "a"}, {"name": "x2", "d": "a"}]
    assert lake.rows(as_of(1)) == START == lake.rows(f"RESTORE TABLE t TO VERSION AS OF 1; {ROWS}")


@every_shape
def test_a_replacement_that_fails_leaves_the_table_as_it_was(lake, shape):
    fill(lake, shape)
    lake.fails("CREATE OR REPLACE TABLE t AS SELECT id, d::INT AS name, d FROM t")
    assert lake.rows(ROWS) == START


@both_kinds
def test_undoing_a_replacement_gives_the_columns_of_just_before_it(lake, using):
    lake.sql(f"CREATE TABLE t (id INT, gone STRING) USING {using}; INSERT INTO t VALUES (1, 'x')")
    lake.sql("ALTER TABLE t DROP COLUMN gone; ALTER TABLE t ADD COLUMN note STRING")
    version = version_made(lake, "CREATE OR REPLACE TABLE t AS SELECT 'oops' AS x")
    assert lake.records(f"RESTORE TABLE t TO VERSION AS OF {version - 1}; FROM t") == [{"id": 1, "note": None}]


@both_kinds
def test_so_it_does_if_the_table_was_empty(lake, using):
    lake.sql(f"CREATE TABLE t (a INT, b INT) USING {using}; INSERT INTO t VALUES (1, 2); TRUNCATE TABLE t")
    lake.sql("CREATE OR REPLACE TABLE t (a INT, b STRING)")
    assert lake.rows("FROM t") == []
    if using == "paimon":
        assert "RESTORE" in lake.fails("CALL sys.rollback('default.t', 1)")
    assert lake.rows("RESTORE TABLE t TO VERSION AS OF 1; FROM t") == [(1, 2)]


@on_lab
@pytest.mark.parametrize("shape", ["append", "keyed"])
def test_an_interrupted_paimon_replacement_never_shows_old_rows_under_new_columns(lake, lab, shape):
    fill(lake, shape)
    replace = "CREATE OR REPLACE TABLE t AS SELECT id, v::STRING AS s, d FROM t"
    kill(lab, held_at(lake, lab, replace, op="PutObject", key="/snapshot-2$"))
    lake.fails("INSERT INTO t VALUES (9, 'x', 'z')")
    lake.run("recover", "t")
    for statement in ["VACUUM t RETAIN 0 HOURS", "FROM t", "SELECT count(*) FROM t WHERE s IS NOT NULL"]:
        assert "VERSION AS OF 1" in lake.fails(statement)
    assert lake.rows(f"CREATE OR REPLACE TABLE t AS FROM t VERSION AS OF 1; {ROWS}") == START


@every_shape
def test_a_migration_with_a_commit_id_can_be_run_again(lake, shape):
    fill(lake, shape)
    for _ in range(2):
        lake.using("--commit-id", "migration").sql("ALTER TABLE t RENAME COLUMN v TO w; UPDATE t SET w = w + 1")
    assert lake.column("SELECT w FROM t ORDER BY id") == [11, None, 31, 41]
