"""The PEP 249 interface, by itself and under pandas and Polars."""

from datetime import date, datetime
from decimal import Decimal

import lochan
import pandas as pd
import polars as pl
import pytest
from lochan import dbapi
from polars.testing import assert_frame_equal

from tests.python.helpers import every_kind, make_table
from tests.support.crashes import COMPLETE
from tests.support.helpers import on_lab

pytestmark = pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")

AWKWARD = ["it's", "'; DROP TABLE t; --", "a\nb", "\\'", ":other", '/* $$ "', "", "żółć", None]
TYPED = """SELECT 1::TINYINT AS i, 1.5::DECIMAL(10,2) AS m, 'x' AS s, 'x'::BLOB AS b, DATE '2026-05-01' AS d,
    TIMESTAMP '2026-05-01 10:00:00' AS t, NULL::SMALLINT AS n, [{'a': 1::FLOAT}] AS l"""


@pytest.fixture
def connection(py):
    return dbapi.Connection(py)


@pytest.fixture
def cursor(connection):
    return connection.cursor()


def test_connect_and_close(tmp_path):
    assert (dbapi.apilevel, dbapi.threadsafety, dbapi.paramstyle) == ("2.0", 2, "named")
    with dbapi.connect(tmp_path) as connection:
        with connection.cursor() as closed:
            assert closed.execute("SELECT 1").fetchall() == [(1,)]
        with pytest.raises(dbapi.InterfaceError, match="cursor has been closed"):
            closed.fetchone()
        cursor = connection.cursor()
    connection.close()
    for call in (connection.cursor, connection.commit, connection.rollback, lambda: cursor.execute("SELECT 1")):
        with pytest.raises(dbapi.InterfaceError, match="connection has been closed"):
            call()
    with pytest.raises(dbapi.ProgrammingError, match="no-such-option"):
        dbapi.connect(tmp_path, options={"no-such-option": 1})


@every_kind
def test_values_stay_values_and_changes_are_counted(cursor, using):
    cursor.execute(f"CREATE TABLE t (n INT, s STRING) USING {using}")
    assert (cursor.rowcount, cursor.description) == (-1, None)
    cursor.executemany("INSERT INTO t VALUES (:n, :s)", ({"n": n, "s": s} for n, s in enumerate(AWKWARD)))
    assert (cursor.rowcount, cursor.description) == (len(AWKWARD), None)
    assert list(cursor.execute("FROM t ORDER BY n")) == list(enumerate(AWKWARD))
    assert cursor.rowcount == -1
    assert cursor.execute("UPDATE t SET s = :s WHERE n < :n", {"s": AWKWARD[1], "n": 3}).rowcount == 3
    assert cursor.execute("DELETE FROM t WHERE s = :s", {"s": AWKWARD[1]}).rowcount == 3
    assert cursor.execute("DELETE FROM t WHERE n = 99").rowcount == 0
    assert cursor.executemany("DELETE FROM t", []).rowcount == 0


def test_each_way_of_fetching_goes_on_where_the_last_stopped(connection, cursor):
    cursor.execute("FROM range(300000)")
    assert cursor.fetchone() == (0,)
    assert cursor.fetchmany() == [(1,)]
    cursor.arraysize = 2
    assert (cursor.fetchmany(), cursor.fetchmany(0)) == ([(2,), (3,)], [])
    assert connection.cursor().execute("SELECT 7").fetchall() == [(7,)]
    assert next(cursor.fetch_arrow_batches(200000))[0].to_pylist() == list(range(4, 200004))
    assert cursor.fetchall() == [(n,) for n in range(200004, 300000)]
    assert (cursor.fetchone(), cursor.fetchall(), cursor.fetch_arrow_table().num_rows) == (None, [], 0)


def test_the_next_statement_drops_what_was_not_fetched(cursor):
    assert cursor.execute("FROM range(100000000000000)").fetchone() == (0,)
    assert cursor.execute("SELECT 1 AS a, 2 AS a").fetchall() == [(1, 2)]


def test_the_description_has_names_and_types(cursor):
    row = cursor.execute(TYPED).fetchone()
    assert row == (1, Decimal("1.50"), "x", b"x", date(2026, 5, 1), datetime(2026, 5, 1, 10), None, [{"a": 1.0}])
    groups = [dbapi.NUMBER, dbapi.STRING, dbapi.BINARY, dbapi.DATETIME, dbapi.ROWID]
    found = {column[0]: [n for n, group in enumerate(groups) if column[1] == group] for column in cursor.description}
    assert found == {"i": [0], "m": [0], "s": [1], "b": [2], "d": [3], "t": [3], "n": [0], "l": []}
    assert cursor.description[1][2:] == (None, None, 10, 2, True)
    given = {"d": dbapi.Date(2026, 5, 1), "t": dbapi.Timestamp(2026, 5, 1, 10)}
    assert cursor.execute(f"SELECT i FROM ({TYPED}) WHERE d = :d AND t = :t", given).fetchall() == [(1,)]


def test_errors_have_their_classes_and_causes(cursor):
    with pytest.raises(dbapi.ProgrammingError, match="no rows to fetch"):
        cursor.fetchone()
    with pytest.raises(dbapi.ProgrammingError, match="missing") as failed:
        cursor.execute("DROP TABLE missing")
    assert isinstance(failed.value.__cause__, lochan.NotFoundError)
    with pytest.raises(dbapi.ProgrammingError, match="go by name"):
        cursor.execute("SELECT :a", (1,))
    assert cursor.execute("SELECT :a", {"a": dbapi.Binary(b"\xff")}).fetchall() == [(b"\xff",)]
    with pytest.raises(dbapi.DataError, match="Column 'd'"):
        cursor.execute("SELECT DATE '20000-01-01' AS d").fetchone()


def test_a_query_that_fails_late_never_looks_complete(cursor):
    late = "SELECT if(range < 19000000, range, error('bad row')) FROM range(20000000)"
    cursor.execute(late)
    for fetch in (cursor.fetch_arrow_table, cursor.fetchall):
        with pytest.raises(dbapi.ProgrammingError, match="bad row"):
            fetch()
    cursor.execute(late)
    with pytest.raises(dbapi.ProgrammingError, match="An earlier query"):
        cursor.execute("SELECT 1")


def test_executemany_says_how_far_it_came(py, cursor):
    make_table(py)
    with pytest.raises(dbapi.ProgrammingError, match="stopped at item 2"):
        cursor.executemany("INSERT INTO t VALUES (:v, 'a')", [{"v": 1}, {"v": "x"}, {"v": 3}])
    assert cursor.execute("SELECT v FROM t").fetchall() == [(1,)]


@on_lab
def test_an_unknown_outcome_keeps_its_own_class(py, connection, cursor, lab):
    make_table(py)
    lab.fault("error", op=COMPLETE, status=403, code="AccessDenied")
    with pytest.raises(dbapi.CommitUnknownError) as failed:
        cursor.execute("INSERT OVERWRITE t VALUES (1, 'a')")
    lab.heal()
    assert isinstance(failed.value, lochan.CommitUnknownError)
    with pytest.raises(dbapi.NotSupportedError):
        connection.rollback()


def test_rollback_is_refused_only_after_a_write(connection, cursor):
    for statement in ("SELECT 1", "-- Settings\n/* too */ set 'target-file-size' = '1 mb'", "USE default"):
        cursor.execute(statement)
        connection.rollback()
    for statement in ("CREATE TABLE t (v INT)", "INSERT INTO t VALUES (1)", "DROP TABLE t"):
        cursor.execute(statement)
        with pytest.raises(dbapi.NotSupportedError, match="Cannot rollback"):
            connection.rollback()
        connection.commit()
        connection.rollback()


def test_pandas_reads(connection):
    query = "SELECT range AS n, :s AS s FROM range(5)"
    read = pd.read_sql(query, connection, params={"s": AWKWARD[1]})
    assert read.to_dict("list") == {"n": list(range(5)), "s": [AWKWARD[1]] * 5}
    assert [len(part) for part in pd.read_sql(query, connection, params={"s": ""}, chunksize=2)] == [2, 2, 1]


def test_pandas_shows_the_real_error_after_a_write(connection, cursor):
    cursor.execute("CREATE TABLE t (v INT)")
    with pytest.raises(dbapi.ProgrammingError, match="no_such_column"):
        pd.read_sql("SELECT no_such_column FROM t", connection)
    refused = pytest.raises(dbapi.NotSupportedError, match=r"(?s)Cannot rollback.*no_such_column")
    with refused, pd.io.sql.SQLiteDatabase(connection).run_transaction() as inner:
        inner.execute("SELECT no_such_column FROM t")


def test_polars_reads_with_the_types(py, connection):
    for query in (TYPED, TYPED + " WHERE false"):
        assert_frame_equal(pl.read_database(query, connection), py.sql(query).to_polars())
    given = {"parameters": {"s": AWKWARD[2]}}
    assert pl.read_database("SELECT :s AS s", connection.cursor(), execute_options=given).item() == AWKWARD[2]
    parts = pl.read_database("FROM range(5)", connection, iter_batches=True, batch_size=2)
    assert [part.height for part in parts] == [2, 2, 1]
