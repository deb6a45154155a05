"""CHECK constraints."""

import pytest

from tests.change.helpers import ROWS, START, every_shape, fill, merge, versions
from tests.support.crashes import finish, held_at
from tests.support.helpers import on_lab

ADD = "ALTER TABLE t ADD CONSTRAINT positive CHECK (v > 0)"


@every_shape
@pytest.mark.on_shared_catalogs
def test_every_write_is_checked_until_the_constraint_is_dropped(lake, store, shape):
    fill(lake, shape)
    lake.sql(ADD)
    for write in [
        "INSERT INTO t VALUES (5, 5, 'a'), (6, -77, 'c')",
        "INSERT OVERWRITE t VALUES (6, -77, 'a')",
        "UPDATE t SET v = -77 WHERE id = 1",
        merge("(6, -77, 'a')"),
        "INSERT INTO t REPLACE WHERE d = 'a' VALUES (6, -77, 'a')",
    ]:
        said = lake.fails(write)
        assert "positive" in said and "-77" in said
    assert lake.rows(ROWS) == START and store.staged() == []
    lake.sql("ALTER TABLE t DROP CONSTRAINT positive; UPDATE t SET v = -77")
    assert "positive" in lake.fails("ALTER TABLE t DROP CONSTRAINT positive")


@every_shape
def test_the_rows_that_exist_or_are_restored_are_checked(lake, shape):
    fill(lake, shape)
    add = "ALTER TABLE t ADD CONSTRAINT small CHECK (v < 40)"
    assert "40" in lake.fails(add)
    lake.sql(f"DELETE FROM t WHERE v = 40; {add}")
    assert "small" in lake.fails(f"RESTORE TABLE t TO VERSION AS OF {versions(lake)[0]}")
    assert lake.rows(ROWS) == START[:3]


@pytest.mark.parametrize(
    "statement",
    [
        "ADD CONSTRAINT c CHECK (v > random())",
        "ADD CONSTRAINT c CHECK (v IN (SELECT v FROM t))",
        "ADD CONSTRAINT c CHECK (nothing > 0)",
        "ADD CONSTRAINT positive CHECK (id > 0)",
        "DROP COLUMN v",
        "RENAME COLUMN v TO w",
    ],
)
def test_what_would_make_a_constraint_meaningless_is_refused(lake, statement):
    fill(lake)
    lake.sql(ADD)
    before = lake.rows("SHOW CREATE TABLE t")
    lake.fails(f"ALTER TABLE t {statement}")
    assert lake.rows("SHOW CREATE TABLE t") == before


@on_lab
@every_shape
def test_a_write_that_began_before_the_constraint_does_not_slip_past_it(lake, lab, shape):
    fill(lake, shape)
    job = held_at(lake, lab, "INSERT INTO t VALUES (5, -5, 'c')", key=r"d=c/.*parquet")
    lab.call("faults", method="DELETE")
    lake.sql(ADD)
    lab.heal()
    assert finish(job)[0] == 1 and lake.rows(ROWS) == START
