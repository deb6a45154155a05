"""CREATE, ALTER, RENAME and DROP are ordered with commits and with each other, and a table is whole or absent."""

import signal
from dataclasses import replace

import pytest

from tests.support.crashes import finish, held_at, kill
from tests.support.helpers import T, both_kinds, data_files, on_lab
from tests.support.races import Piped, held_at_each_request, meanwhile
from tests.support.serve_helpers import wait_for

FILLED = "CREATE TABLE t (v INT, d INT) USING {} PARTITIONED BY (d); INSERT INTO t VALUES (1, 1)"
in_both_catalogs = pytest.mark.parametrize("kept_in", ["filesystem", "sqlite"])


@pytest.fixture
def chosen(lake, sqlite_lake, kept_in):
    return sqlite_lake if kept_in == "sqlite" else lake


def test_an_insert_while_registration_is_turned_on(lake, tmp_path):
    lake.sql(FILLED.format("parquet"))
    insert = Piped(lake, "INSERT INTO t FROM INPUT", tmp_path)
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('metastore.partitioned-table' = 'true')")
    code, said = insert.finish("2,2\n")
    assert code == 1 and "Another job altered default.t" in said
    assert lake.rows("FROM t") == [(1, 1)]


@both_kinds
def test_an_insert_outlives_a_new_column(lake, tmp_path, using):
    lake.sql(FILLED.format(using))
    insert = Piped(lake, "INSERT INTO t FROM INPUT", tmp_path)
    lake.sql("ALTER TABLE t ADD COLUMNS (c INT)")
    assert insert.finish("2,2\n")[0] == 0
    assert lake.rows("SELECT v, d, c FROM t ORDER BY v") == [(1, 1, None), (2, 2, None)]


@both_kinds
@pytest.mark.on_shared_catalogs
def test_a_write_to_a_dropped_table_spares_its_successor(lake, tmp_path, using):
    lake.sql(FILLED.format(using))
    overwrite = Piped(lake, "INSERT OVERWRITE t FROM INPUT", tmp_path)
    successor = f"CREATE TABLE t (name STRING, d INT) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES ('new', 2)"
    replaced = finish(lake.start("sql", "-c", f"DROP TABLE t; {successor}"))[0] == 0
    code, said = overwrite.finish("2,2\n")
    assert (code, lake.rows("FROM t WHERE d = 2")) == ((1, [("new", 2)]) if replaced else (0, [(2, 2)])), said


def test_a_write_to_a_renamed_table_fails(lake, tmp_path):
    lake.sql(FILLED.format("parquet"))
    insert = Piped(lake, "INSERT INTO t FROM INPUT", tmp_path)
    lake.sql("ALTER TABLE t RENAME TO u")
    code, said = insert.finish("2,2\n")
    assert code == 1 and "dropped or renamed" in said
    assert lake.rows("FROM u") == [(1, 1)]


@on_lab
def test_a_table_is_not_dropped_under_a_snapshot_on_its_way(sqlite_lake, lab):
    sqlite_lake.sql("CREATE TABLE t AS SELECT 1 AS v")
    insert = held_at(sqlite_lake, lab, "INSERT INTO t VALUES (2)", op="PutObject", key="snapshot-2$")
    assert meanwhile(sqlite_lake, lab, "DROP TABLE t; CREATE TABLE t (name STRING)") == 1
    assert finish(insert)[0] == 0
    assert sqlite_lake.column("FROM t ORDER BY v") == [1, 2]


@on_lab
@both_kinds
@in_both_catalogs
@pytest.mark.exhaustive
def test_a_drop_that_is_killed_anywhere_leaves_all_or_nothing(chosen, lab, store, using):
    create = f"CREATE TABLE IF NOT EXISTS t USING {using} PARTITIONED BY (d) AS SELECT 1 AS v, range AS d FROM range(3)"
    for job in held_at_each_request(
        chosen, lab, "DROP TABLE t", lambda: chosen.sql(f"DROP TABLE IF EXISTS t; {create}")
    ):
        kill(lab, job)
        code, rows, said = finish(chosen.start("sql", "-c", "SELECT count(*) FROM t"))
        assert rows == [(3,)] or (code == 1 and "no table" in said.lower()), said
    assert store.files(T) == {}


@on_lab
@both_kinds
@pytest.mark.parametrize("kept_in", ["filesystem", "sqlite", "rest"])
@pytest.mark.exhaustive
def test_a_creation_that_is_killed_anywhere_is_made_whole_by_its_rerun(chosen, lab, using, kept_in, request):
    if kept_in == "rest":
        chosen = chosen.using("--catalog", request.getfixturevalue("served").url)
    create = f"CREATE TABLE IF NOT EXISTS t USING {using} AS SELECT 1 AS v"
    for job in held_at_each_request(chosen, lab, create, lambda: chosen.sql("DROP TABLE IF EXISTS t")):
        kill(lab, job)
        code, rows, said = finish(chosen.start("sql", "-c", "FROM t"))
        assert rows == [(1,)] or code == 1, said
        assert chosen.column(f"{create}; FROM t") == [1]


@on_lab
@in_both_catalogs
def test_a_creation_that_loses_to_another_engine_spares_its_table(chosen, lake, lab, store):
    lake.sql("CREATE TABLE theirs AS SELECT 1 AS v; INSERT INTO theirs VALUES (2)")
    create = held_at(chosen, lab, "CREATE TABLE t AS SELECT 3 AS v", op="PutObject", key=r"\.parquet$")
    theirs = [path for path in store.files("default.db/theirs") if not path.startswith("_lochan/")]
    for path in theirs:
        store.put(f"{T}/{path}", store.get(f"default.db/theirs/{path}"))
    lab.heal()
    assert finish(create)[0] == 1
    assert lake.column("FROM t ORDER BY v") == [1, 2]
    assert sorted(path for path in store.files(T) if not path.startswith("_lochan/")) == sorted(theirs)


@on_lab
@in_both_catalogs
def test_a_paimon_creation_that_stalled_and_was_cleared_fails(chosen, lab):
    create = held_at(
        chosen.using("-oheartbeat-lease=2s"), lab, "CREATE TABLE t AS SELECT 1 AS v", op="PutObject", key="schema-0$"
    )
    create.send_signal(signal.SIGSTOP)
    wait_for(lambda: "unfinished creation" in chosen.run("recover").stdout)
    create.send_signal(signal.SIGCONT)
    lab.heal()
    assert finish(create)[0] == 1
    assert chosen.rows("SHOW TABLES") == []
    assert chosen.column("CREATE TABLE t AS SELECT 2 AS v; FROM t") == [2]


@on_lab
def test_the_entry_of_a_killed_creation_that_arrives_late_makes_no_empty_table(lake, lab):
    create = "CREATE TABLE IF NOT EXISTS t USING parquet AS SELECT 1 AS v"
    killed = held_at(lake, lab, create, op="PutObject", key=r"t\.json$")
    killed.kill()
    killed.communicate()
    retry = held_at(lake, lab, create, op="PutObject", key=r"t\.json$")
    retry.kill()
    retry.communicate()
    lab.heal()
    lab.call("wait?in_flight=0")
    code, rows, said = finish(lake.start("sql", "-c", "FROM t"))
    assert code == 1 and ("cut short" in said or "lochan recover" in said), rows
    assert lake.column(f"{create}; FROM t") == [1]


@on_lab
def test_the_claim_of_a_failed_drop_means_nothing_to_another_catalog(lake, lab, store):
    lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    kill(lab, held_at(lake, lab, "DROP TABLE t", op="PutObject", key="t.versions/"))
    other = replace(lake, warehouse=f"{store.url}-other")
    assert other.column(f"CREATE TABLE x (v INT) USING parquet LOCATION '{store.url}/{T}'; FROM x") == [1]
    assert lake.column("FROM t") == [1]


@on_lab
def test_a_rename_beside_a_drop_fails(sqlite_lake, lab):
    sqlite_lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    drop = held_at(sqlite_lake, lab, "DROP TABLE t", op="DeleteObjects")
    assert meanwhile(sqlite_lake, lab, "ALTER TABLE t RENAME TO kept") == 1
    assert finish(drop)[0] == 0
    assert sqlite_lake.rows("SHOW TABLES") == []


@on_lab
def test_a_slow_drop_spares_the_table_that_took_its_name(lake, lab):
    lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v; CREATE TABLE n USING parquet AS SELECT 2 AS v")
    drop = held_at(lake, lab, "DROP TABLE t", op="DeleteObjects")
    assert meanwhile(lake, lab, "DROP TABLE IF EXISTS t; ALTER TABLE n RENAME TO t") == 0
    assert finish(drop)[0] == 0
    assert lake.column("FROM t") == [2]


@on_lab
@pytest.mark.exhaustive
def test_two_alters_at_once_lose_no_column(lake, lab):
    anew = "DROP TABLE IF EXISTS t; CREATE TABLE t (id INT) USING parquet"
    for first in held_at_each_request(lake, lab, "ALTER TABLE t ADD COLUMNS (a INT)", lambda: lake.sql(anew)):
        codes = {"b": meanwhile(lake, lab, "ALTER TABLE t ADD COLUMNS (b INT)"), "a": finish(first)[0]}
        added = sorted(lake.column("DESCRIBE SELECT * FROM t")[1:])
        assert added == sorted(column for column, code in codes.items() if code == 0) and added


@on_lab
@pytest.mark.exhaustive
def test_a_rename_that_is_killed_anywhere_leaves_one_name(lake, lab, store):
    anew = "DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS u; CREATE TABLE t USING parquet AS SELECT 1 AS v"
    for job in held_at_each_request(lake, lab, "ALTER TABLE t RENAME TO u", lambda: lake.sql(anew)):
        kill(lab, job)
        [name] = lake.column("SHOW TABLES")
        assert lake.column(f"FROM {name}") == [1]
    assert len(data_files(store, "default.db")) == 1


def test_the_bucket_key_does_not_change_under_the_first_write(lake, tmp_path):
    lake.sql("CREATE TABLE t (v INT, d INT, PRIMARY KEY (v, d)) TBLPROPERTIES ('bucket' = '8')")
    insert = Piped(lake, "INSERT INTO t FROM INPUT", tmp_path)
    altered = finish(lake.start("sql", "-c", "ALTER TABLE t SET TBLPROPERTIES ('bucket-key' = 'v')"))[0]
    assert sorted([altered, insert.finish("3,4\n5,6\n")[0]]) == [0, 1]
    assert lake.rows("INSERT INTO t VALUES (3, 4), (5, 6); FROM t ORDER BY v") == [(3, 4), (5, 6)]
