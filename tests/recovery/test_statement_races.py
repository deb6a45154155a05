"""A statement sees one version of a table, and commits only if what it read still stands."""

import pytest

from tests.support.crashes import COMPLETE, finish, held_at, kill
from tests.support.helpers import T, both_kinds, on_lab
from tests.support.races import Piped, held_at_each_request, meanwhile

READING = {"action": "hang_after", "op": "GetObject", "key": r"\.parquet$"}


def by_day(lake, using, rows="(1, 'a', 'x')"):
    lake.sql(
        f"CREATE TABLE t (id INT, v STRING, d STRING) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES {rows}"
    )


@on_lab
@both_kinds
@pytest.mark.on_shared_catalogs
@pytest.mark.parametrize("source", ["t", "(FROM default.t)", "w"], ids=["table", "subquery", "view"])
def test_a_rewrite_runs_again_after_an_append(lake, lab, using, source):
    by_day(lake, using)
    rewrite = f"CREATE TEMP VIEW w AS FROM t; INSERT OVERWRITE t SELECT id, upper(v), d FROM {source}"
    job = held_at(lake, lab, rewrite, **READING)
    assert meanwhile(lake, lab, "INSERT INTO t VALUES (2, 'b', 'x')") == 0
    assert finish(job)[0] == 0
    assert lake.column("SELECT v FROM t ORDER BY id") == ["A", "B"]


@on_lab
@pytest.mark.parametrize(
    ("using", "source"),
    [("parquet", "'{}/*/*.parquet'"), ("parquet", "'{}*/*/*.parquet'"), ("paimon", "paimon_scan('{}')")],
)
def test_so_does_one_that_reads_its_table_by_path(lake, lab, store, using, source):
    by_day(lake, using)
    job = held_at(
        lake, lab, f"INSERT OVERWRITE t SELECT id, upper(v), d FROM {source.format(f'{store.url}/{T}')}", **READING
    )
    assert meanwhile(lake, lab, "INSERT INTO t VALUES (2, 'b', 'x')") == 0
    assert finish(job)[0] == 0
    assert lake.column("SELECT v FROM t ORDER BY id") == ["A", "B"]


@on_lab
@both_kinds
def test_a_write_elsewhere_is_no_conflict(lake, lab, using):
    by_day(lake, using)
    lab.reset()
    job = held_at(lake, lab, "INSERT OVERWRITE t SELECT id, upper(v), d FROM t WHERE d = 'x'", **READING)
    assert meanwhile(lake, lab, "INSERT INTO t VALUES (2, 'b', 'y')") == 0
    assert finish(job)[0] == 0
    assert len([entry for entry in lab.log("GetObject") if entry["key"].endswith(".parquet")]) == 1
    assert lake.column("SELECT v FROM t ORDER BY id") == ["A", "b"]


@on_lab
def test_a_rewrite_sees_the_file_of_another_tool(lake, lab, store):
    by_day(lake, "parquet")
    [old] = [path for path in store.files(T) if path.endswith(".parquet")]
    job = held_at(lake, lab, "INSERT OVERWRITE t SELECT id, upper(v), d FROM t", **READING)
    store.put(f"{T}/d=x/part-0.parquet", store.get(f"{T}/{old}"))
    lab.heal()
    assert finish(job)[0] == 0
    assert lake.column("SELECT v FROM t") == ["A", "A"]


@both_kinds
def test_a_statement_that_read_a_pipe_fails_instead(lake, using, tmp_path):
    lake.sql(f"CREATE TABLE t (v INT, d INT) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES (1, 1)")
    rewrite = Piped(lake, "INSERT OVERWRITE t FROM t UNION ALL FROM INPUT", tmp_path)
    lake.sql("INSERT INTO t VALUES (2, 1)")
    code, said = rewrite.finish("3,1\n")
    found = lake.column("SELECT v FROM t ORDER BY v")
    # It depends on whether the table was listed before the pipe was opened.
    assert (code, found) in [(1, [1, 2]), (0, [1, 2, 3])], said


@on_lab
def test_delete_spares_a_row_that_no_longer_matches(lake, lab):
    lake.sql("CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 1)")
    job = held_at(lake, lab, "DELETE FROM t WHERE v = 1", **READING)
    assert meanwhile(lake, lab, "INSERT INTO t VALUES (2, 9)") == 0
    assert finish(job)[0] == 0
    assert lake.rows("FROM t") == [(2, 9)]


@on_lab
@pytest.mark.parametrize("engine", ["deduplicate", "first-row"])
def test_of_two_upserts_the_order_of_the_commits_decides(lake, lab, engine):
    lake.sql(f"CREATE TABLE t (k INT PRIMARY KEY, v STRING) TBLPROPERTIES ('merge-engine' = '{engine}')")
    later = held_at(
        lake, lab, "INSERT INTO t SELECT range, 'later' FROM range(50, 100)", op="PutObject", key=r"\.parquet$"
    )
    assert meanwhile(lake, lab, "INSERT INTO t SELECT range, 'earlier' FROM range(100)") == 0
    assert finish(later)[0] == 0
    assert lake.column("SELECT DISTINCT v FROM t WHERE k >= 50") == ["later" if engine == "deduplicate" else "earlier"]


@on_lab
@both_kinds
@pytest.mark.exhaustive
def test_a_table_that_is_named_twice_has_one_version(lake, lab, using):
    both = "INSERT INTO t VALUES (1, 'a'), (1, 'b')"
    lake.sql(f"CREATE TABLE t (n INT, d STRING) USING {using} PARTITIONED BY (d)")
    query = "SELECT (SELECT sum(n) FROM t WHERE d = 'a')::INT - (SELECT sum(n) FROM default.t WHERE d = 'b')::INT AS x"
    for reader in held_at_each_request(
        lake,
        lab,
        query,
        lambda: lake.sql(f"DROP TABLE t; CREATE TABLE t (n INT, d STRING) USING {using} PARTITIONED BY (d); {both}"),
    ):
        assert meanwhile(lake, lab, both) == 0
        assert finish(reader)[:2] == (0, [(0,)])


@on_lab
def test_a_query_by_path_sees_no_half_commit(lake, lab, store):
    by_day(lake, "parquet", "(1, 'old', 'x'), (2, 'old', 'y')")
    kill(lab, held_at(lake, lab, "INSERT OVERWRITE t VALUES (1, 'new', 'x'), (2, 'new', 'y')", op=COMPLETE, key="d=y/"))
    query = f"SELECT v FROM '{store.url}/{T}/*/*.parquet'"
    assert "lochan recover" in lake.fails(query)
    lake.run("recover", "t")
    assert lake.column(query) == ["new", "new"]


@both_kinds
def test_another_write_under_a_used_id_is_refused(lake, using):
    lake.sql(f"CREATE TABLE t (id INT) USING {using}")
    nightly = lake.using("--commit-id", "nightly")
    nightly.sql("INSERT INTO t VALUES (1)")
    assert "already landed" in nightly.sql("insert  into t /* again */ values (1)")
    assert "Another write to default.t has landed under the commit id 'nightly'" in nightly.fails(
        "INSERT INTO t VALUES (2)"
    )
    assert lake.column("FROM t") == [1]


@both_kinds
def test_a_view_is_part_of_the_write_that_reads_it(lake, using):
    lake.sql(f"CREATE TABLE t (id INT) USING {using}")
    script = "CREATE TEMP VIEW a AS SELECT {}; CREATE TEMP VIEW b AS FROM a; INSERT INTO t FROM b"
    nightly = lake.using("--commit-id", "nightly")
    nightly.sql(script.format(1))
    assert "already landed" in nightly.sql(script.format(1))
    assert "Another write" in nightly.fails(script.format(2))


@both_kinds
@pytest.mark.parametrize(
    "clear",
    [
        "ALTER TABLE t DROP IF EXISTS PARTITION (d = 'x')",
        "TRUNCATE TABLE t",
        "INSERT OVERWRITE t PARTITION (d = 'x') SELECT 1 WHERE false",
        "INSERT OVERWRITE t SELECT -id, d FROM t",
    ],
)
def test_a_retry_does_not_repeat_a_write_that_had_nothing_to_change(lake, using, clear):
    lake.sql(f"CREATE TABLE t (id INT, d STRING) USING {using} PARTITIONED BY (d)")
    for _ in range(2):
        assert lake.using("--commit-id", "n").rows(f"{clear}; INSERT INTO t VALUES (1, 'x'); FROM t") == [(1, "x")]


@on_lab
def test_nor_does_an_append_whose_killed_run_lands_late(sqlite_lake, lab):
    lab.fault("overwrite", key="create-only")
    sqlite_lake.sql("CREATE TABLE t (id INT)")
    kill(lab, held_at(sqlite_lake, lab, "INSERT INTO t VALUES (1)", op="PutObject", key="snapshot-1$"))
    lab.fault("overwrite")
    assert sqlite_lake.column("INSERT INTO t VALUES (1); FROM t") == [1]


@on_lab
@pytest.mark.parametrize(
    ("using", "last_step"),
    [("parquet", {"op": COMPLETE}), ("paimon", {"action": "hang_after", "op": "PutObject", "key": "snapshot-1$"})],
)
@pytest.mark.parametrize("value", ["7", "(random() * 1e9)::INT"], ids=["same rows", "other rows"])
def test_the_rerun_of_a_killed_append_does_not_land_twice(lake, lab, using, last_step, value):
    lake.sql(f"CREATE TABLE t (id INT) USING {using}")
    append = f"INSERT INTO t SELECT {value}"
    kill(lab, held_at(lake, lab, append, **last_step))
    said = lake.sql(append) if value == "7" else lake.fails(append)
    assert "has already landed" in said or "An interrupted run of this statement has landed" in said
    assert lake.column("SELECT count(*) FROM t") == [1]
    lake.sql(append)
    assert lake.column("SELECT count(*) FROM t") == [2]
