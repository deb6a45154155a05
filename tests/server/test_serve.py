"""`lochan serve` as a program: its flags, who may use it, its limits, and how it ends."""

import contextlib
import http.client
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.helpers import create, on_lab
from tests.support.serve_helpers import (
    AS_READER,
    VEND,
    T,
    client_of,
    create_table,
    ok,
    one_server,
    refused,
    serving,
    wait_for,
)
from tools.catalog_server import READ_ONLY, READ_WRITE, catalog_server
from tools.program import Lochan
from tools.tls import certificate_for_loopback

server = pytest.fixture(one_server)

AS_WRITER = {"Authorization": f"Bearer {READ_WRITE}"}


def connect(server):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60))


def ask(connection, method, path, body=None, headers=AS_WRITER):
    connection.request(method, path, body, headers)
    reply = connection.getresponse()
    return reply.status, json.load(reply)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--listen", "0.0.0.0:0"], "--allow-plain-http"),
        (["--listen", "[::]:0"], "--allow-plain-http"),
        (["--listen", "8181"], "Write HOST:PORT"),
        (["--listen", "127.0.0.1:70000"], "Write HOST:PORT"),
        (["--catalog", "filesystem"], "SQL catalog"),
        (["--token-file", "/nonexistent"], "Cannot read the token file"),
        (["--token-file", "/dev/null"], "has no token"),
        (["--tls-cert", "/dev/null", "--tls-key", "/dev/null"], "Cannot use the certificate"),
        (["--tls-cert", "/dev/null"], "--tls-key"),
        (VEND, "only for an s3:// warehouse"),
        (["-o", "no-such=1"], "no-such"),
    ],
)
def test_bad_flags_are_wrong_usage(lake, flags, message):
    done = lake.run("serve", *flags, code=2)
    assert message in done.stderr and not done.stdout


def test_a_warehouse_that_a_policy_cannot_name_is_refused(catalog):
    assert "special in a policy" in Lochan("s3://lake/a*").run("serve", "--catalog", catalog, *VEND, code=2).stderr


@pytest.mark.parametrize("line", ["s3cr3t-s3cr3t-s3cr3t", "s3cr3t-s3cr3t-s3cr3t admin", "s3cr3t read-only"])
def test_a_bad_token_file_is_refused_without_quoting_it(lake, tmp_path, line):
    (tmp_path / "tokens").write_text(f"# Jobs\n\n{line}\n")
    said = lake.run("serve", "--token-file", str(tmp_path / "tokens"), code=2).stderr
    assert "Line 3" in said and "s3cr3t" not in said


def test_a_port_is_not_shared(server, lake):
    assert "Cannot listen" in lake.run("serve", "--listen", f"127.0.0.1:{server.port}", code=1).stderr


def test_everything_but_health_needs_a_token(server):
    for header in ["", "Bearer ", f"Bearer {READ_WRITE[:-1]}", f"Bearer {READ_WRITE}x", f"Basic {READ_WRITE}"]:
        for path in ["/v1/config", "databases", "/metrics", "/no/such/route"]:
            refused(server.send(path, headers={"Authorization": header}), 401)
        assert ok(server.send("/health", headers={"Authorization": header})) == {"status": "ok"}
    assert "LOCHAN_TOKEN" in client_of(server, "another-catalogs-token").fails("SHOW TABLES")
    assert READ_WRITE[:-1] not in server.log()


def test_a_read_only_token_changes_nothing(server):
    ok(create_table(server))
    posts = ["", "/commit", "/lock", "/rollback", "/partitions", "/partitions/drop", "/partitions/mark"]
    others = ["databases", "databases/default/tables", "databases/default/register", "tables/rename"]
    for path in [T + route for route in posts] + others:
        refused(server.send(path, {}, headers=AS_READER), 403, "read-only")
    for path in [T, "databases/default"]:
        refused(server.send(path, method="DELETE", headers=AS_READER), 403, "read-only")
    client_of(server).sql("INSERT INTO t VALUES (1, 'a')")
    assert client_of(server, READ_ONLY).column("SELECT v FROM t WHERE d = 'a'; SHOW PARTITIONS t") == [1, "d=a"]


def test_a_read_only_token_changes_no_file_that_its_client_could_reach(server, store):
    writer, reader = client_of(server), client_of(server, READ_ONLY)
    writer.sql(create("v INT, d STRING", "d") + "INSERT INTO t VALUES (1, 'a'); CREATE TABLE p AS SELECT 1 AS v")
    writer.sql("CREATE TABLE listed USING parquet AS SELECT 1 AS v")
    before = store.files("default.db")
    for statement in [
        "INSERT OVERWRITE t VALUES (2, 'a')",
        "ALTER TABLE t DROP PARTITION (d = 'a')",
        "TRUNCATE TABLE listed",
        "INSERT INTO p VALUES (2)",
    ]:
        said = reader.fails(statement)
        assert "read-only" in said and "warning" not in said and "could not" not in said
    assert store.files("default.db") == before


def test_without_a_token_file_it_makes_a_token_for_its_owner(store, tmp_path):
    file = tmp_path / "lochan/serve.token"
    for _ in range(2):
        with catalog_server(store.url, environment={"XDG_STATE_HOME": str(tmp_path)}, tokens=False) as server:
            refused(server.send("databases"), 401)
            assert client_of(server, file.read_text().strip()).column("SHOW DATABASES") == ["default"]
            assert file.stat().st_mode & 0o777 == 0o600 and file.read_text().strip() not in server.log()


def test_a_database_with_tables_is_not_dropped(served):
    client_of(served).sql("CREATE DATABASE s; CREATE TABLE s.t AS SELECT 1 AS v")
    assert served.send("databases/s", method="DELETE")[0] in range(400, 500)
    assert client_of(served).column("FROM s.t; DROP DATABASE s CASCADE; SHOW DATABASES") == [1, "default"]


def test_secrets_are_blanked_in_the_process_list(store):
    with catalog_server(store.url, flags=["-o", "s3.secret-key=hunter2", "-os3.access-key=hunter3"]) as server:
        shown = Path(f"/proc/{server.process.pid}/cmdline").read_text()
        assert "s3.secret-key=*******" in shown and "hunter" not in shown


def test_tls(store, catalog, tmp_path):
    certificate, key = certificate_for_loopback(tmp_path)
    with serving(store, catalog, "--tls-cert", certificate, "--tls-key", key) as secure:
        assert secure.url.startswith("https://")
        assert "rest.ca-file" in client_of(secure).fails("SHOW DATABASES")
        with connect(secure) as plain, pytest.raises((OSError, http.client.HTTPException)):
            ask(plain, "GET", "/health")
        trusting = client_of(secure).using("-o", f"rest.ca-file={certificate}")
        assert trusting.column("CREATE TABLE t AS SELECT 1 AS v; FROM t; DROP TABLE t; SHOW TABLES") == [1]


def test_bad_requests_get_the_protocols_error(server):
    for body, words in [
        (b"{", "not valid JSON"),
        (b'{"name": "\xff"}', "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b'{"name": ' + b"[" * 100_000, "nests more than 300"),
        ({}, "'name'"),
        ({"name": 1}, "must be string"),
    ]:
        refused(server.send("databases", body), 400, words)
    refused(server.send("databases", b"", headers={"Content-Type": "multipart/form-data; boundary=x"}), 415)
    refused(server.send("databases?maxResults=-1"), 400, "maxResults")
    refused(server.send("databases/" + "x" * 9000), 414)
    refused(server.send("databases/%FF%0A"), 404, resource="DATABASE")
    refused(server.send("/v1/other/databases"), 400, "prefix")
    for path, method in [("databases/default/functions", "POST"), (T + "/consumers", "GET"), (T, "PUT"), ("/", "GET")]:
        refused(server.send(path, method=method), 501)
    assert ok(server.send("databases", headers={"Range": "bytes=0-1"}))["databases"] == ["default"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_has_a_limit(server, chunked):
    def send(size):
        body = b'{"name": "s"}'.ljust(size)
        with connect(server) as connection:
            return ask(connection, "POST", "/v1/lochan/databases", iter([body]) if chunked else body)

    refused(send((16 << 20) + 1), 413, "16 MiB")
    ok(send(16 << 20))


def test_a_connection_serves_many_requests_and_idle_ones_hold_up_none(server):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(100)]
        for connection in connections:
            ok(ask(connection, "GET", "/health"))
        busy = connections[-1]
        first = busy.sock
        ok(ask(busy, "POST", "/v1/lochan/databases", '{"name": "s"}'))
        ok(ask(busy, "DELETE", "/v1/lochan/databases/s"))
        for _ in range(150):
            assert ok(ask(busy, "GET", "/v1/lochan/databases"))["databases"] == ["default"]
        assert busy.sock is first


def test_requests_are_logged_and_counted(server):
    client_of(server).sql("CREATE TABLE t AS SELECT 1 AS v; INSERT INTO t VALUES (2)")
    with connect(server) as connection:
        connection.request("GET", "/v1/lochan/databases/nope?secret=1", headers=AS_READER)
        request_id = connection.getresponse().headers["x-request-id"]
    assert f"{request_id} 127.0.0.1 token=2 GET /v1/lochan/databases/nope 404 " in server.log()
    lines = ok(server.send("/metrics", headers=AS_READER)).splitlines()
    metrics = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert metrics['lochan_requests_total{route="commit",status="200"}'] == "2"
    assert metrics['lochan_request_duration_seconds_bucket{route="commit",le="+Inf"}'] == "2"
    assert metrics['lochan_commits_total{outcome="published"}'] == "2"
    assert metrics["lochan_requests_in_flight"] == "1"


def test_health_tells_of_a_broken_catalog(server, catalog):
    ok(create_table(server))
    catalog.execute("DROP TABLE paimon_tables")
    refused(server.send("/health"), 503)
    refused(server.send(T), 500)
    assert "paimon_tables" in server.log()


@on_lab
def test_a_stop_finishes_the_requests_that_have_begun(server, store):
    store.server.fault("hang", op="PutObject")
    with ThreadPoolExecutor() as pool, connect(server) as idle:
        ok(ask(idle, "GET", "/health"))
        creating = pool.submit(create_table, server, options={})
        store.server.wait_until_held()
        server.process.send_signal(signal.SIGTERM)
        wait_for(lambda: "Stopping" in server.log())
        store.server.heal()
        ok(creating.result())
        assert server.process.wait(60) == 0
    assert "default.db/t/schema/schema-0" in store.files()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))


def test_requests_that_wait_for_a_lock_starve_nobody_and_end_at_a_second_signal(store, catalog):
    with serving(store, catalog, "-o", "lock.enabled=true") as locking, ThreadPoolExecutor(30) as pool:
        ok(create_table(locking, options={}))
        ok(locking.send(T + "/lock", {"action": "acquire", "owner": "me", "lengthSeconds": 600}))
        change = {"changes": [{"action": "updateComment", "comment": "x"}]}
        waiting = [pool.submit(locking.send, T, change) for _ in range(30)]
        wait_for(lambda: "lochan_requests_in_flight 31" in ok(locking.send("/metrics")))
        assert ok(locking.send(T + "/lock", {"action": "renew", "owner": "me"}))["success"]
        locking.process.send_signal(signal.SIGINT)
        wait_for(lambda: "Stopping" in locking.log())
        locking.process.send_signal(signal.SIGINT)
        assert {each.result()[0] for each in waiting} == {503}
        assert locking.process.wait(60) == 0
    assert list(store.files("default.db/t/schema")) == ["schema-0"]


@pytest.mark.parametrize("catalog", ["postgresql"], indirect=True)
@pytest.mark.parametrize("lock", ["false", "true"])
def test_two_servers_and_a_direct_client_share_one_postgresql(store, catalog, sql_lake, lock):
    locking = ["-o", f"lock.enabled={lock}"]
    with serving(store, catalog, *locking) as one, serving(store, catalog, *locking) as two:
        with ThreadPoolExecutor(6) as pool:
            statuses = pool.map(lambda each: create_table(each)[0], [one, two] * 3)
            assert sorted(statuses) == [200] + [409] * 5
            client_of(one).sql("CREATE TABLE p (v INT) TBLPROPERTIES ('commit.max-retries' = '200')")
            clients = [client_of(one), client_of(two), sql_lake.using(*locking)]
            script = "INSERT INTO p VALUES ({0}); INSERT INTO t VALUES ({0}, 'a');"
            list(pool.map(lambda i: clients[i].sql("".join(script.format(i * 5 + n) for n in range(5))), range(3)))
        assert catalog.drop_connections() > 0
        for client in clients:
            assert client.column("FROM p ORDER BY v; SELECT v FROM t ORDER BY v") == list(range(15)) * 2
        assert [each["recordCount"] for each in ok(two.send(T + "/partitions"))["partitions"]] == [15]
