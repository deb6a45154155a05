"""The SQL catalog on SQLite, PostgreSQL and MySQL."""

import socket

import pytest

from tests.support.helpers import MANAGED, on_database_servers, on_every_database
from tools import servers

CREATE = f"CREATE TABLE IF NOT EXISTS t (v INT, d STRING) USING parquet PARTITIONED BY (d) {MANAGED};"


@on_every_database
@pytest.mark.each_catalog
def test_many_first_users_lose_no_table_partition_or_statistic(sql_lake):
    def at_once(script):
        jobs = [sql_lake.start("sql", "-c", script.format(i)) for i in range(8)]
        said = [job.communicate()[1] for job in jobs]
        assert [job.returncode for job in jobs] == [0] * 8, said

    at_once(CREATE + "INSERT INTO t VALUES (1, 'own{}')")
    sql_lake.sql("INSERT INTO t VALUES (1, 'all')")
    at_once("INSERT INTO t VALUES ({}, 'all')")
    assert sql_lake.rows('SELECT partition, record_count FROM "t$partitions" ORDER BY 1') == [
        ("d=all", 9),
        *((f"d=own{i}", 1) for i in range(8)),
    ]


@on_every_database
@pytest.mark.each_catalog
def test_partitions_that_differ_in_case_accent_or_spaces_stay_apart(sql_lake):
    values = ["A", "a", "a ", "it's", "á", "😀", "😁"]
    rows = ", ".join("({}, '{}')".format(i, value.replace("'", "''")) for i, value in enumerate(values))
    sql_lake.sql(
        f"{CREATE} INSERT INTO t VALUES {rows}; ALTER TABLE t DROP PARTITION (d = 'A'); ANALYZE TABLE t PARTITION (d) COMPUTE STATISTICS NOSCAN"
    )
    assert sql_lake.column("SELECT d FROM t ORDER BY v") == values[1:]
    assert sql_lake.column('SELECT file_count FROM "t$partitions"') == [1] * 6


@on_every_database
def test_a_renamed_table_keeps_its_partitions_and_a_dropped_one_leaves_none(sql_lake, catalog):
    assert sql_lake.column(f"{CREATE} INSERT INTO t VALUES (1, 'x'); ALTER TABLE t RENAME TO u; SHOW PARTITIONS u") == [
        "d=x"
    ]
    assert catalog.execute("SELECT * FROM paimon_tables") == [("jdbc", "default", "u")]
    sql_lake.sql("DROP TABLE u")
    for table in ("paimon_tables", "lochan_tables", "lochan_partitions"):
        assert catalog.execute(f"SELECT * FROM {table}") == []


@on_database_servers
@pytest.mark.each_catalog
def test_a_wrong_password_is_not_repeated(lake, catalog):
    said = lake.using("--catalog", catalog.replace("s3cret", "hunter2")).fails("SHOW TABLES")
    assert "its password" in said and f"lochan@127.0.0.1:{catalog.server.port}" in said and "hunter2" not in said


@on_database_servers
def test_the_password_can_come_from_the_environment(lake, catalog):
    lake.variables |= {"PGPASSWORD": servers.DATABASE_PASSWORD, "MYSQL_PWD": servers.DATABASE_PASSWORD}
    address = f"{catalog.server.scheme}://{servers.DATABASE_USER}@{catalog.partition('@')[2]}"
    assert lake.using("--catalog", address).column("SHOW DATABASES") == ["default"]


@on_database_servers
@pytest.mark.each_catalog
def test_tls_is_verified_on_request(lake, catalog, postgresql, mysql):
    def using(parameters):
        return lake.using("--catalog", f"{catalog.replace('127.0.0.1', 'localhost')}?{parameters}")

    ours = catalog.server.certificate
    (other,) = {postgresql.certificate, mysql.certificate} - {ours}
    for parameters in ("sslmode=disable", "sslmode=require", f"sslmode=verify-full&sslrootcert={ours}"):
        assert using(parameters).column("SHOW DATABASES") == ["default"]
    assert "certificate" in using(f"sslmode=verify-full&sslrootcert={other}").fails("SHOW DATABASES")
    assert "certificate" in using("sslmode=verify-full").fails("SHOW DATABASES")
    if catalog.server.scheme == "postgresql":  # MySQL's client does not compare the name on loopback.
        by_another_name = lake.using("--catalog", f"{catalog}?sslmode=verify-full&sslrootcert={ours}")
        assert "certificate" in by_another_name.fails("SHOW DATABASES")


def test_a_mysql_without_tls_is_used_only_if_tls_is_optional(lake):
    with servers.mysql() as server:
        with server.connect() as connection, connection.cursor() as cursor:
            cursor.execute("SET GLOBAL tls_version = ''")
            cursor.execute("ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR")
            cursor.execute("FLUSH PRIVILEGES")  # The next login must prove the password in full.
        assert "SSL is required" in lake.using("--catalog", server.address() + "?sslmode=require").fails("SHOW TABLES")
        assert lake.using("--catalog", server.address()).column("SHOW DATABASES") == ["default"]


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_says_nothing_is_given_up(lake, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"{scheme}://me:hunter2@127.0.0.1:{silent.getsockname()[1]}/db?connect_timeout=1"
        said = lake.using("--catalog", address).fails("SHOW TABLES")
    assert "that the server is running" in said and "hunter2" not in said
