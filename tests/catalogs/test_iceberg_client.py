"""The client of Iceberg's REST protocol, against catalogs and networks that behave in every way that is allowed."""

import time
import urllib.parse

import pytest

from tests.iceberg.helpers import head, ids
from tests.support.aws_signature import has_valid_signature
from tests.support.helpers import on_lab
from tests.support.rest_proxy import LOSE, proxy_for
from tests.support.serve_helpers import VEND, serving
from tools.catalog_server import READ_ONLY, READ_WRITE
from tools.program import Lochan

COMMIT = "POST .*/tables/t$"
EXPIRE = "ALTER TABLE t SET TBLPROPERTIES ('history.expire.max-snapshot-age-ms' = '1'); VACUUM t"
LOAD = "GET .*/tables/t$"


def error(status, kind="RESTException", message="It went wrong."):
    return status, {"error": {"message": message, "type": kind, "code": status}}


def client_at(url, **variables):
    return Lochan("lake", ["--catalog", f"iceberg+{url}/iceberg"], {"no_proxy": "*"} | variables)


@pytest.fixture
def proxy(served):
    with proxy_for(served) as running:
        yield running


@pytest.fixture
def client(proxy):
    return client_at(proxy.url)


@pytest.fixture
def other(served):
    """A job that does not go through the proxy."""
    return client_at(served.url, LOCHAN_TOKEN=READ_WRITE)


@pytest.fixture
def table(other):
    other.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (0)")


def configure(proxy, change):
    def answer(request):
        status, config = request.forward()
        change(config)
        return status, config

    proxy.on("GET .*/v1/config", answer)


def test_the_configuration_gives_the_prefix_the_separator_and_headers(proxy, client, other):
    other.sql("CREATE DATABASE a; CREATE DATABASE a.b; CREATE TABLE a.b.t AS SELECT 1 AS id")
    defaults = {"prefix": "lost", "header.X-Team": "theirs", "header.X-Zone": "eu"}
    overrides = {"prefix": "catalogs/main|lake", "namespace-separator": "%2E", "uri": "http://127.0.0.1:1"}
    configure(proxy, lambda config: config.update(defaults=defaults, overrides=overrides))

    def without_prefix(request):
        request.target = request.target.replace("/catalogs/main%7Clake/", "/").replace("a%2Eb", "a%1Fb")
        return request.forward()

    proxy.on("/v1/catalogs/main%7Clake/namespaces/a%2Eb/", without_prefix)
    assert ids(client.using("-oheader.X-Team=ours", "-oprefix=mine"), "a.b.t") == [1]
    assert proxy.requests[0].query == {"warehouse": "lake"}
    assert [proxy.requests[1].headers[name] for name in ["x-team", "x-zone"]] == ["ours", "eu"]


def test_an_endpoint_that_the_catalog_lacks_is_refused_by_name(proxy, client, table):
    configure(proxy, lambda config: config["endpoints"].remove("POST /v1/{prefix}/tables/rename"))
    assert "does not offer POST /tables/rename" in client.fails("ALTER TABLE t RENAME TO u")
    proxy.rules.clear()
    configure(proxy, lambda config: config.pop("endpoints"))
    assert client.column("ALTER TABLE t RENAME TO u; SHOW TABLES") == ["u"]


def test_a_query_loads_its_table_once(proxy, client, table):
    assert client.column("SELECT count(*) FROM t a, t b, t$snapshots") == [1]
    assert len(proxy.requests) == 2


def test_listings_follow_their_pages_and_a_failed_one_is_not_empty(proxy, client, other):
    other.sql("; ".join(f"CREATE TABLE t{i} (v INT)" for i in range(5)))

    def in_twos(request):
        request.target = request.target.replace("pageSize=1000", "pageSize=2")
        return request.forward()

    proxy.on("GET .*/tables$", lambda _: (200, {"identifiers": [], "next-page-token": "a b+&"}), times=1)
    proxy.on("GET .*/tables$", in_twos, times=3)
    assert client.column("SHOW TABLES") == [f"t{i}" for i in range(5)]
    assert [request.query.get("pageToken") for request in proxy.seen("/tables$")] == [None, "a b+&", "t1", "t3"]
    for reply, words in [
        (error(500), "answered 500"),
        ((200, {"other": 1}), "has no 'identifiers'"),
        ((404, "<html>"), "Check that this is an Iceberg REST catalog"),
        ((200, {"identifiers": [], "next-page-token": "x"}), "the same page again"),
    ]:
        proxy.rules.clear()
        proxy.on("GET .*/tables$", lambda _, reply=reply: reply)
        assert words in client.fails("SHOW TABLES")


@pytest.mark.parametrize("reply", [(404, "<html>"), error(404, "NotFoundException"), error(403)])
def test_only_the_catalog_can_say_that_a_table_is_missing(proxy, client, table, reply):
    proxy.on(LOAD, lambda _: reply)
    assert f"answered {reply[0]}" in client.fails("DROP TABLE IF EXISTS t")


def test_a_conflict_is_retried_from_the_new_head(proxy, client, other, table):
    proxy.on(COMMIT, lambda request: (other.sql("INSERT INTO t VALUES (1)"), request.forward())[1], times=1)
    client.sql("INSERT INTO t VALUES (2)")
    assert ids(other) == [0, 1, 2] and len(proxy.seen(COMMIT)) == 2


OUTCOMES = {
    "applied and lost": lambda request: (request.forward(), LOSE)[1],
    "applied and 500": lambda request: (request.forward(), error(500, "CommitStateUnknownException"))[1],
    "applied and 504": lambda request: (request.forward(), (504, "<html>"))[1],
    "sent twice": lambda request: (request.forward(), request.forward())[1],
    "lost on the way": lambda _: LOSE,
    "503": lambda _: error(503),
    "429": lambda _: error(429),
}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_commit_lands_once_whatever_becomes_of_its_reply(proxy, client, other, outcome):
    for statement in ["CREATE TABLE t AS SELECT 0 AS id", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD COLUMN v INT"]:
        proxy.on(COMMIT, OUTCOMES[outcome], times=1)
        client.sql(statement)
    assert other.rows("FROM t ORDER BY id") == [(0, None), (1, None)]
    assert other.column("SELECT count(*) FROM t$snapshots") == [2]


@pytest.mark.parametrize("winner", [0, 1])
@pytest.mark.parametrize(
    "statement", ["CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE t (id INT); INSERT INTO t VALUES (1)"]
)
def test_of_two_attempts_in_doubt_the_one_that_landed_keeps_its_files(proxy, client, other, statement, winner):
    def land_one(request):
        proxy.seen(COMMIT)[winner].forward()
        return request.forward() if winner == 0 else error(502)

    proxy.on(COMMIT, lambda _: error(503), times=1)
    proxy.on(COMMIT, land_one, times=1)
    client.sql(statement)
    assert ids(other) == [1]


def test_a_catalog_that_never_purges_still_drops(proxy, client, table):
    proxy.on("DELETE", lambda request: error(403) if request.query["purgeRequested"] == "true" else request.forward())
    assert "are kept" in client.sql("DROP TABLE t") and client.column("SHOW TABLES") == []


@on_lab
def test_ones_own_keys_go_to_no_endpoint_that_only_the_catalog_names(proxy, client, store, lab):
    client_at(proxy.url, **lab.environment()).sql("CREATE TABLE t AS SELECT 1 AS id")
    configure(proxy, lambda config: config["defaults"].update({"s3.endpoint": lab.endpoint}))
    client.variables |= {key: value for key, value in lab.environment().items() if key != "AWS_ENDPOINT_URL"}
    assert "gives no keys for it" in client.fails("FROM t")
    assert ids(client.using(f"-os3.endpoint={lab.endpoint}")) == [1]


def test_a_request_that_arrives_late_cannot_land(proxy, client, other, table):
    proxy.on(COMMIT, lambda _: LOSE, times=1)
    client.sql("INSERT INTO t VALUES (1)")
    assert proxy.seen(COMMIT)[0].forward()[0] == 409 and ids(other) == [0, 1]


def test_while_the_outcome_is_unknown_nothing_is_deleted(proxy, client, other, table):
    proxy.on(COMMIT, lambda _: error(502))
    assert "It is unknown whether" in client.using("-ocommit.retry.num-retries=1").fails("INSERT INTO t VALUES (1)", 3)
    assert proxy.seen(COMMIT)[0].forward()[0] == 200 and ids(other) == [0, 1]


def test_a_commit_that_may_have_landed_and_expired_is_not_made_again(proxy, client, other, table):
    def land_and_expire(request):
        request.forward()
        other.sql(f"INSERT INTO t VALUES (2); INSERT INTO t VALUES (3); {EXPIRE}")
        return LOSE

    proxy.on(COMMIT, land_and_expire, times=1)
    client.fails("INSERT INTO t VALUES (1)", 3)
    assert ids(other) == [0, 1, 2, 3]


@pytest.mark.parametrize("status", [400, 403])
def test_a_refused_commit_leaves_no_file(proxy, client, table, store, status):
    before = store.files("default.db")
    proxy.on(COMMIT, lambda _: error(status, message="Not today."))
    assert "Not today" in client.fails("INSERT INTO t VALUES (1)")
    assert store.files("default.db") == before


@pytest.mark.parametrize(
    "meanwhile, statement",
    [
        ("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 5)", "INSERT INTO t VALUES (9)"),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 0 AS id", "INSERT INTO t VALUES (9)"),
    ],
)
def test_a_commit_in_flight_does_not_miss_a_new_definition(proxy, client, other, table, meanwhile, statement):
    proxy.on(COMMIT, lambda request: (other.sql(meanwhile), request.forward())[1], times=1)
    client.fails(statement)
    assert ids(other) == [0]


def test_a_stalled_commit_cannot_land_after_its_files_are_swept(proxy, client, other, table):
    def sweep_first(request):
        assert "sweep" in other.run("recover", "t", "--older-than", "0s").stdout
        return request.forward()

    proxy.on(COMMIT, sweep_first, times=1)
    client.fails("INSERT INTO t VALUES (1)")
    assert ids(other) == [0]


def test_a_restore_cannot_land_after_its_target_has_expired(proxy, client, other, table):
    first = head(other)
    other.sql("INSERT OVERWRITE t VALUES (1)")
    proxy.on(COMMIT, lambda request: (other.sql(EXPIRE), request.forward())[1], times=1)
    client.fails(f"RESTORE TABLE t TO VERSION AS OF {first}")
    assert ids(other) == [1]


def test_a_catalog_that_cannot_stage_still_creates_empty_tables(proxy, client):
    def without_staging(request):
        return (
            error(400, message="Stage create is not supported.") if request.body["stage-create"] else request.forward()
        )

    proxy.on("POST .*/tables$", without_staging)
    assert "and then INSERT" in client.fails("CREATE TABLE t AS SELECT 1 AS id")
    assert client.column("CREATE TABLE t (id INT); INSERT INTO t VALUES (1); FROM t") == [1]


class TokenServer:
    def __init__(self, proxy, path, seconds):
        self.issued, self.valid, self.seconds = [], set(), seconds
        proxy.on(f"POST {path}", self.issue)
        proxy.on("/iceberg/", self.admit)

    def issue(self, request):
        form = dict(urllib.parse.parse_qsl(request.text))
        if (form["client_id"], form["client_secret"]) != ("job", "s3cret:&=+word"):
            return 401, {"error": "invalid_client", "error_description": f"No such client: {request.text}"}
        self.issued.append(form)
        self.valid = {f"Bearer issued-{len(self.issued)}"}
        return 200, {"access_token": f"issued-{len(self.issued)}", "token_type": "bearer", "expires_in": self.seconds}

    def admit(self, request):
        if request.headers.get("authorization") not in self.valid:
            return error(419, "AuthenticationTimeoutException")
        if request.method == "POST" and self.seconds == 1:
            time.sleep(0.6)
        return request.forward()


def test_oauth_tokens_are_fetched_and_renewed_in_time(proxy, client, table):
    tokens = TokenServer(proxy, "/iceberg/v1/oauth/tokens", seconds=1)
    client.using("-ocredential=job:s3cret:&=+word").sql("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    assert len(tokens.issued) > 1 and len(proxy.seen(COMMIT)) == 2
    assert [tokens.issued[0][key] for key in ["grant_type", "scope"]] == ["client_credentials", "catalog"]


def test_a_rejected_oauth_token_is_replaced(proxy, client, other, table):
    proxy.on(COMMIT, lambda _: error(401, "NotAuthorizedException"), times=1)
    tokens = TokenServer(proxy, "/login", seconds=3600)
    client = client.using(f"-ooauth2-server-uri={proxy.url}/login", "-oscope=PRINCIPAL_ROLE:ALL")
    client.using("-ocredential=job:s3cret:&=+word").sql("INSERT INTO t VALUES (1)")
    assert ids(other) == [0, 1] and [form["scope"] for form in tokens.issued] == ["PRINCIPAL_ROLE:ALL"] * 2
    said = client.using("-ocredential=job:wrong s3cret").fails("FROM t")
    assert "invalid_client" in said and "s3cret" not in said


@pytest.mark.parametrize("prefix", ["", "catalogs/1:lake%2Fa"])
def test_requests_are_signed_as_botocore_signs_them(proxy, prefix):
    def check(request):
        if not has_valid_signature(request, "key", "secret-key", "glue", "eu-west-1"):
            return 403, {"message": "The signature does not match."}
        assert (
            request.headers["x-amz-security-token"] == "session"
            and request.headers["original-authorization"] == "Bearer t"
        )
        request.target = request.target.replace(f"/{prefix}/", "/")
        return request.forward()

    proxy.on("", check)
    keys = {
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SESSION_TOKEN": "session",
        "AWS_REGION": "eu-west-1",
        "AWS_ENDPOINT_URL": proxy.url,
    }
    flags = ["-orest.sigv4-enabled=true", "-orest.signing-name=glue", f"-oprefix={prefix}", "-otoken=t"]
    script = "CREATE DATABASE `é a`; CREATE DATABASE `é a`.b; CREATE TABLE `é a`.b.t AS SELECT 1 AS v; SHOW DATABASES"
    signed = client_at(proxy.url, AWS_SECRET_ACCESS_KEY="secret-key", **keys).using(*flags)
    assert signed.column(script) == ["default", "é a", "é a.b"]
    assert "does not match" in client_at(proxy.url, AWS_SECRET_ACCESS_KEY="wrong", **keys).using(*flags).fails(
        "SHOW TABLES"
    )


def test_a_wrong_address_or_token_says_what_to_do(served):
    assert "'token'" in client_at(served.url).fails("SHOW TABLES")
    with_token = {"LOCHAN_TOKEN": READ_WRITE}
    assert f"iceberg+{served.url}/iceberg" in Lochan("lake", ["--catalog", f"iceberg+{served.url}"], with_token).fails(
        "SHOW TABLES"
    )
    assert "iceberg+" in Lochan("lake", ["--catalog", served.iceberg_url], with_token).fails("SHOW TABLES")
    assert "unencrypted" in client_at("http://catalog.invalid").fails("SHOW TABLES", 2)


def test_a_read_only_token_changes_no_file(served, table, store):
    reader, before = client_at(served.url, LOCHAN_TOKEN=READ_ONLY), store.files("default.db")
    for statement in ["INSERT INTO t VALUES (1)", "VACUUM t RETAIN 0 HOURS", "DROP TABLE t", "CREATE TABLE u (v INT)"]:
        assert "read-only" in reader.fails(statement)
    assert ids(reader) == [0] and store.files("default.db") == before


@pytest.mark.parametrize("store", ["minio"], indirect=True)
@pytest.mark.parametrize("place", ["storage-credentials", "config"])
def test_vended_credentials_are_renewed_during_a_statement(store, catalog, place):
    def short_lived(request):
        status, reply = request.forward()
        for config in [reply.get("config", {}), *(one["config"] for one in reply.get("storage-credentials", []))]:
            config["s3.session-token-expires-at-ms"] = str(int(time.time() * 1000) + 1000)
        if "metadata" in reply:
            reply.pop({"config": "storage-credentials", "storage-credentials": "config"}[place], None)
        return status, reply

    with serving(store, catalog, *VEND) as server, proxy_for(server) as proxy:
        proxy.on("POST .*/tables/t$", lambda request: (time.sleep(0.7), request.forward())[1])
        proxy.on("/tables", short_lived)
        client = client_at(proxy.url, AWS_ENDPOINT_URL="http://127.0.0.1:1")
        client.sql("CREATE TABLE t AS SELECT 1 AS id")
        proxy.requests.clear()
        client.sql("INSERT INTO t VALUES (2)")
        assert proxy.seen("/credentials$") and ids(client) == [1, 2]
        client.sql("DELETE FROM t WHERE id = 1; VACUUM t; DROP TABLE t")
        client.sql(
            "CREATE TABLE u (id INT); INSERT INTO u VALUES (1); DROP TABLE u; CREATE TABLE u AS SELECT 2 AS id; DROP TABLE u"
        )
    assert store.files("default.db") == {}
