"""The REST client, against catalogs that differ from `lochan serve` and networks that fail."""

import json
import subprocess
import time

import pytest

from tests.support.crashes import finish
from tests.support.helpers import T, create, data_files, markers, on_disk_and_lab, on_lab, parquet, seed
from tests.support.rest_proxy import LOSE, proxy_for
from tools import paimon_peers, servers
from tools.catalog_server import READ_WRITE
from tools.prerequisites import need
from tools.program import Lochan

PAIMON = "CREATE TABLE t (v INT, d STRING) PARTITIONED BY (d);"
REGISTERED = create("v INT, d INT", "d")
COUNTS = 'SELECT partition, record_count FROM "t$partitions"'


@pytest.fixture(autouse=True)
def proxy(served, lake):
    with proxy_for(served) as proxy:
        lake.flags += ["--catalog", proxy.url]
        yield proxy


def error(code, status=None, **more):
    return lambda _: (status or code, {"code": code, "message": "It says no.", **more})


def applied_then(answer):
    return lambda request: request.forward() and answer


@on_disk_and_lab
def test_a_paimon_table_from_start_to_end(lake, store, proxy):
    lake.sql("""CREATE TABLE t (k INT, v STRING, x INT, PRIMARY KEY (k)); INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0);
                ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t DROP COLUMN x; ALTER TABLE t ADD COLUMN n ARRAY<INT>;
                ALTER TABLE t SET TBLPROPERTIES ('write-only' = 'true'); DELETE FROM t WHERE k = 1""")
    assert lake.records("FROM t") == [{"k": 2, "w": "b", "n": None}]
    assert lake.column("CALL sys.rollback(table => 't', snapshot => 1); SELECT k FROM t ORDER BY k")[-2:] == [1, 2]
    assert len(proxy.seen("POST .*/commit")) == 3 and len(proxy.seen("POST .*/tables/t$")) == 4
    assert lake.column("DROP TABLE t; CREATE TABLE u AS SELECT 5 AS v; FROM u") == [5] and store.files(T) == {}


def test_a_commit_names_its_base_and_how_each_partition_changes(lake, proxy):
    lake.sql(PAIMON + "INSERT INTO t VALUES (1, 'a/b'), (2, 'a/b'); INSERT OVERWRITE t VALUES (3, 'a/b')")
    first, second = (request.body for request in proxy.seen("POST .*/commit"))
    assert first["baseSnapshotUuid"] is None and second["baseSnapshotUuid"] == first["snapshot"]["uuid"]
    changes = [(s["spec"], s["recordCount"], s["fileCount"]) for s in first["statistics"] + second["statistics"]]
    assert changes == [({"d": "a/b"}, 2, 1), ({"d": "a/b"}, -1, 0)]


@pytest.mark.parametrize(
    ("answer", "requests"),
    [
        (applied_then(LOSE), 1),
        (applied_then((503, "<html>")), 1),
        (lambda _: LOSE, 2),
        (error(429), 2),
        (lambda request: request.forward() and request.forward(), 1),
    ],
    ids=["lost reply", "a proxy's 503", "lost request", "too many", "sent twice"],
)
def test_a_commit_lands_once(lake, proxy, answer, requests):
    proxy.on("POST .*/commit", answer, times=1)
    assert lake.column(PAIMON + "INSERT INTO t VALUES (1, 'a'); SELECT v FROM t") == [1]
    assert len(proxy.seen("POST .*/commit")) == requests


def test_files_stay_while_a_commit_may_yet_land_and_go_when_it_is_refused(lake, store, proxy):
    insert = "SET 'commit.max-retries' = '1'; INSERT INTO t VALUES (1, 'a')"
    proxy.on("POST .*/commit", error(403), times=1)
    assert "It says no" in lake.fails(PAIMON + insert)
    assert not [path for path in data_files(store) if path.endswith(".parquet")]
    proxy.on("POST .*/commit", lambda _: LOSE)
    assert "unknown" in lake.fails(insert, code=3)
    assert proxy.seen("POST .*/commit")[-1].forward()[1]["success"] and lake.column("SELECT v FROM t") == [1]


def test_only_what_is_safe_is_repeated(lake, proxy):
    proxy.on("GET .*/databases/default$", lambda _: LOSE, times=2)
    proxy.on("POST .*/partitions$", applied_then((503, "")), times=1)
    assert lake.rows(REGISTERED + "INSERT INTO t VALUES (1, 1);" + COUNTS) == [("d=1", 1)]
    proxy.on("POST .*/rename", applied_then(LOSE))
    assert "may have been done" in lake.fails("ALTER TABLE t RENAME TO u", code=3)
    assert len(proxy.seen("POST .*/rename")) == 1


def test_a_drop_is_not_repeated(lake, proxy):
    proxy.on("DELETE", applied_then(LOSE))
    assert "may have been done" in lake.fails(PAIMON + "DROP TABLE t", code=3)
    assert len(proxy.seen("DELETE")) == 1


def test_a_new_table_whose_first_commit_is_in_doubt_stays(lake, proxy):
    proxy.on("POST .*/commit", lambda _: proxy.on(".", lambda _: LOSE) or LOSE)
    lake.using("-orest.max-attempts=1").fails("CREATE TABLE t AS SELECT 1 AS v", code=3)
    assert proxy.seen("DELETE") == []


def test_an_external_paimon_table_goes_by_its_files(lake, store, proxy):
    lake.sql(f"CREATE TABLE t LOCATION '{store.url}/outside' AS SELECT 1 AS v")
    assert lake.column("INSERT INTO t VALUES (2); FROM t ORDER BY v") == [1, 2]
    assert proxy.seen("/commit|/snapshot") == []


def test_a_catalogs_table_defaults_apply(lake, proxy):
    proxy.configure(lambda defaults: defaults.update({"table-default.write-only": "true"}))
    assert ("write-only", "true") in lake.rows(PAIMON + "SHOW TBLPROPERTIES t")
    lake.sql("CREATE TABLE u (v INT) USING parquet; FROM u")


def test_partitions_are_handed_to_a_catalog_that_wants_the_option_first(lake, proxy):
    lake.sql(create("v INT, d INT", "d", managed="false") + "INSERT INTO t VALUES (1, 1)")
    proxy.on("/partitions", lambda request: request.forward() if proxy.seen("POST .*/t$") else error(501)(request))
    assert lake.column("ALTER TABLE t SET TBLPROPERTIES ('metastore.partitioned-table' = 'true'); SELECT v FROM t") == [
        1
    ]


def test_recovery_passes_over_what_it_cannot_see(lake, proxy):
    lake.sql("CREATE DATABASE closed;" + PAIMON)
    proxy.on("closed/table-details", error(403))
    proxy.on(
        "default/table-details", lambda _: (200, {"tableDetails": [{"name": "h", "path": "hdfs://x/y", "schema": {}}]})
    )
    assert "passed over" in lake.run("recover").stderr


def test_paging_survives_empty_pages_and_stops_at_a_loop(lake, proxy):
    pages = {"": (["b"], "1"), "1": ([], "2"), "2": (None, "3"), "3": (["A"], None)}

    def page(request):
        names, token = pages[request.query.get("pageToken", "")]
        return 200, {"tables": names, "nextPageToken": token}

    proxy.on("GET .*/tables$", page)
    assert lake.column("SHOW TABLES") == ["a", "b"]
    pages["3"] = ([], "1")
    assert "same page" in lake.fails("SHOW TABLES")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda _: (404, "<html>"), "Check that this is a Paimon REST catalog"),
        (lambda _: (200, "<html>"), "Check that this is a Paimon REST catalog"),
        (lambda _: (200, {"schema": 5}), "does not follow Paimon's protocol"),
        (error(403, status=404), "answered 403"),
        (error(500), "answered 500"),
        (error(401, message="Bearer a-secret-token\x1b[2J is wrong"), "Bearer *** [2J is wrong"),
    ],
)
def test_a_failure_is_never_taken_for_absence(lake, proxy, answer, message):
    proxy.on("GET .*/tables/t$", answer)
    assert message in lake.using("-otoken=a-secret-token").fails("DROP TABLE IF EXISTS t")


@pytest.mark.parametrize(("key", "value"), [("type", "object-table"), ("query-auth.enabled", "true")])
def test_tables_that_lochan_must_not_read_are_refused_by_name(lake, proxy, key, value):
    def altered(request):
        status, table = request.forward()
        table["schema"]["options"][key] = value
        return status, table

    lake.sql(PAIMON)
    proxy.on("GET .*/tables/t$", altered)
    assert (value if key == "type" else key) in lake.fails("FROM t")


def test_headers_come_from_the_options_and_the_configuration(lake, proxy):
    proxy.configure(lambda defaults: defaults.update({"header.X-Team": "theirs", "header.X-Zone": "z"}))
    lake.variables["LOCHAN_TOKEN"] = "abc"
    lake.using("-oheader.X-Team=ours").sql("SHOW DATABASES")
    headers = proxy.requests[-1].headers
    assert (headers["authorization"], headers["x-team"], headers["x-zone"]) == ("Bearer abc", "ours", "z")
    assert "line break" in lake.using("-oheader.X=a\r\nY: b").fails("SHOW DATABASES")


@on_lab
def test_partitions_go_in_batches_and_one_is_found_without_the_rest(lake, store, proxy):
    lake.sql(REGISTERED)
    seed(store, [f"{T}/d={d}/f.parquet" for d in [*range(2500), "02500"]], parquet(v=[1]))
    lake.sql("MSCK REPAIR TABLE t")
    assert [len(request.body["partitionSpecs"]) for request in proxy.seen("POST .*/partitions$")] == [1000, 1000, 501]
    assert len(lake.column("SHOW PARTITIONS t")) == 2501
    proxy.requests.clear()
    assert lake.column("SHOW PARTITIONS t PARTITION (d = 2500)") == ["d=2500"]
    assert [request.query["partitionNamePattern"] for request in proxy.seen("GET .*/partitions$")] == ["d=0%"]


@pytest.mark.parametrize(("key_type", "other_spellings"), [("STRING", []), ("INT", ["d=-0%", "d=0%"])])
def test_marking_many_partitions_looks_them_up_together(lake, store, proxy, key_type, other_spellings):
    lake.sql(create(f"v INT, d {key_type}", "d", partition__end_input_to_done="false"))
    lake.sql("INSERT INTO t SELECT 1, range FROM range(40)")
    proxy.requests.clear()
    lake.sql(f"CALL sys.mark_partition_done('t', '{';'.join(f'd={d}' for d in range(30))}')")
    assert len(markers(store)) == 30 and len(proxy.seen("/list-by-names")) == 1
    assert [request.query["partitionNamePattern"] for request in proxy.seen("GET .*/partitions$")] == other_spellings


def test_analyze_asks_to_replace_and_sends_an_unknown_count_as_minus_one(lake, store, proxy):
    lake.sql(REGISTERED + "ALTER TABLE t ADD PARTITION (d = 1)")
    store.put(f"{T}/d=1/f.parquet", parquet(v=[1]))
    proxy.requests.clear()
    lake.sql("ANALYZE TABLE t COMPUTE STATISTICS NOSCAN")
    (request,) = proxy.seen("POST .*/partitions$")
    (sent,) = request.body["partitionStatistics"]
    assert request.body["replaceStatistics"] and (sent["recordCount"], sent["fileCount"]) == (-1, 1)


def test_analyze_warns_when_an_old_count_stays(lake, store):
    lake.sql(create("v INT, d INT", "d", "csv") + "INSERT INTO t VALUES (1, 1)")
    store.put(f"{T}/d=1/more.csv", b"2\n")
    assert "an old one stays for d=1" in lake.sql("ANALYZE TABLE t COMPUTE STATISTICS")


@on_lab
def test_statistics_that_arrive_late_do_not_replace_a_newer_commits(lake, proxy):
    def late(request):
        lake.sql("INSERT OVERWRITE t VALUES (1, 1), (2, 1)")
        return request.forward()

    lake.sql(REGISTERED + "INSERT INTO t VALUES (1, 1)")
    proxy.on("POST .*/partitions$", late, times=1)
    assert lake.rows("ANALYZE TABLE t COMPUTE STATISTICS;" + COUNTS) == [("d=1", 2)]


def test_a_directory_that_the_protocol_cannot_name_is_refused(lake, store):
    lake.sql(create("v INT, d STRING", "d"))
    store.put(f"{T}/d=a%20b/f.parquet", parquet(v=[1]))
    assert "Rename the directory" in lake.fails("MSCK REPAIR TABLE t")


def test_an_older_catalog_lacks_the_lock_marks_and_locations(lake, store, proxy):
    proxy.configure(lambda defaults: defaults.pop("lochan.lock-version"))
    proxy.on("/mark|/snapshot$", error(501))
    proxy.on("POST .*/partitions$", lambda request: request.forward(request.body | {"partitionOptions": None}))
    assert "has no lock" in lake.using("-olock.enabled=true").sql(REGISTERED + "INSERT INTO t VALUES (1, 1)")
    lake.run("wait", "t", "d=1", "--timeout", "0")
    assert proxy.seen("/mark")[0].body == {"specs": [{"d": "1"}]} and proxy.seen("/lock") == []
    assert "LOCATION" in lake.fails(f"ALTER TABLE t ADD PARTITION (d = 2) LOCATION '{store.url}/elsewhere'")
    assert lake.column("SHOW PARTITIONS t; CREATE TABLE u AS SELECT 1 AS v; FROM u") == ["d=1", 1]


def test_with_the_lock_no_attempt_is_wasted(lake, proxy):
    lake.sql(PAIMON)
    jobs = [
        lake.using("-olock.enabled=true").start("sql", "-c", "INSERT INTO t VALUES (1, 'a');" * 3) for _ in range(3)
    ]
    assert [finish(job)[0] for job in jobs] == [0] * 3
    assert lake.column("SELECT count(*) FROM t") == [len(proxy.seen("POST .*/commit"))] == [9]


def test_a_dry_run_sends_nothing_but_questions(lake, proxy):
    script = f"CREATE DATABASE s; USE s; {REGISTERED} INSERT INTO t VALUES (1, 1); CREATE TABLE u AS SELECT 1 AS v"
    lake.using("--dry-run").sql(script)
    assert {request.method for request in proxy.requests} == {"GET"}


def vend(proxy, lab, seconds, claimed=None):
    def token(_):
        keys = {"s3.endpoint": lab.endpoint, "s3.access-key": "a", "fs.s3a.secret.key": "b", "other": "c"}
        token = keys | {"s3.session.token": f"until-{time.time() + seconds}"}
        return 200, {"token": token, "expiresAtMillis": int((time.time() + (claimed or seconds)) * 1000)}

    proxy.configure(lambda defaults: defaults.update({"data-token.enabled": "true"}))
    proxy.on("GET .*/token$", token)


@on_lab
@pytest.mark.parametrize("claimed", [None, 7200], ids=["on time", "revoked early"])
def test_credentials_are_renewed_in_the_middle_of_an_upload(lake, lab, proxy, claimed):
    lake.sql(REGISTERED + "INSERT INTO t VALUES (0, 1), (0, 2)")
    vend(proxy, lab, 3, claimed)
    lab.reset()
    lab.fault("hang_after", op="CreateMultipartUpload", nth=1)
    job = lake.start("sql", "-c", "INSERT OVERWRITE t SELECT v + 1, d FROM t")
    lab.wait_until_held()
    [started] = [entry for entry in lab.log("CreateMultipartUpload") if entry["fault"]]
    time.sleep(max(0, float(started["token"].removeprefix("until-")) - time.time()))
    lab.heal()
    assert finish(job)[0] == 0
    later = [entry for entry in lab.log() if entry["op"] in ("DeleteObjects", "CompleteMultipartUpload")]
    assert len(later) >= 3 and all(entry["token"] not in (None, started["token"]) for entry in later)
    assert any(entry["status"] == 400 for entry in lab.log()) or not claimed
    assert lake.column("SELECT v FROM t") == [1, 1]


@on_lab
def test_pvfs_paths_resolve_through_the_catalog(lake, lab, proxy):
    lake.sql(REGISTERED + "INSERT INTO t VALUES (7, 1), (8, 2); CREATE TABLE p AS SELECT 9 AS v")
    vend(proxy, lab, 3600)
    lake.warehouse = "c"
    lab.reset()
    assert lake.column("SELECT v FROM 'pvfs://c/default/t/d=1/*.parquet'") == [7]
    assert all(entry["token"] for entry in lab.log())
    assert lake.column("FROM paimon_scan('pvfs://c/default/p')") == [9]
    lake.run("wait", "pvfs://c/default/t/d=1/_SUCCESS", "--timeout", "0")
    lake.run("wait", "pvfs://c/default/t/d=3", "--timeout", "0", code=124)
    assert "catalog 'other'" in lake.fails("FROM 'pvfs://other/default/t/d=1/*.parquet'")
    assert "*.parquet" in lake.fails("FROM 'pvfs://c/default/t/d=1/'")
    assert "pvfs://CATALOG" in lake.run("wait", "pvfs://c/t/d=1/_SUCCESS", code=1).stderr
    assert "no table" in lake.fails("FROM 'pvfs://c/default/none/*.parquet'")


SIGN = """
import json, sys
from pypaimon.api.auth.dlf_signer import DLFDefaultSigner, DLFOpenApiSigner
from pypaimon.api.token_loader import DLFToken
from pypaimon.api.typedef import RESTAuthParameter
from datetime import datetime, timezone
for algorithm, method, path, query, text, sent in json.load(sys.stdin):
    signer = DLFDefaultSigner("cn-hangzhou") if algorithm == "default" else DLFOpenApiSigner()
    headers = signer.sign_headers(text, datetime.now(timezone.utc), "the-token", sent["host"])
    headers |= {name: sent[name.lower()] for name in headers if name in ("x-dlf-date", "Date", "x-acs-signature-nonce")}
    assert all(sent[name.lower()] == value for name, value in headers.items()), (headers, sent)
    keys = DLFToken("the-id", "the-secret", "the-token")
    print(signer.authorization(RESTAuthParameter(method, path, text, query), keys, sent["host"], headers))
"""


def test_dlf_signatures_are_pypaimons(lake, proxy, tmp_path):
    keys = {"AccessKeyId": "the-id", "AccessKeySecret": "the-secret", "SecurityToken": "the-token"}
    (tmp_path / "keys").write_text(json.dumps(keys))
    given = ["-odlf.access-key-id=the-id", "-odlf.access-key-secret=the-secret", "-odlf.security-token=the-token"]
    cases = []
    for algorithm, flags in [("default", given), ("openapi", [f"-odlf.token-path={tmp_path}/keys"])]:
        proxy.requests.clear()
        signed = lake.using(
            "-otoken.provider=dlf", "-odlf.region=cn-hangzhou", f"-odlf.signing-algorithm={algorithm}", *flags
        )
        signed.sql("CREATE TABLE `é t` (v INT) USING parquet; SHOW TABLES; DROP TABLE `é t`")
        cases += [(algorithm, r.method, r.path, r.query, r.text, r.headers) for r in proxy.requests]
    need("paimon")
    theirs = subprocess.run(
        [paimon_peers.PYTHON, "-c", SIGN],
        input=json.dumps(cases),
        env=paimon_peers.environment(),
        capture_output=True,
        text=True,
    )
    assert theirs.stdout.splitlines() == [case[-1]["authorization"] for case in cases], theirs.stderr
    assert {case[1] for case in cases} == {"GET", "POST", "DELETE"}


def test_an_unreachable_catalog_and_a_secret_in_its_address(lake):
    lake.flags = ["-orest.max-attempts=2"]
    assert "that the catalog is running" in lake.using("--catalog", f"http://127.0.0.1:{servers.free_port()}").fails(
        "SHOW TABLES"
    )
    assert "http(s)://" in Lochan("").using("--catalog", "localhost:1").fails("SHOW TABLES", code=2)
    assert "hunter2" not in lake.using("--catalog", "http://me:hunter2@127.0.0.1:1").fails("SHOW TABLES", code=2)


@pytest.mark.parametrize(
    ("host", "refused"), [("127.0.0.1", False), ("localhost", False), ("127.0.0.1.localhost", True)]
)
def test_a_token_is_not_sent_in_the_clear_unless_the_host_is_plainly_loopback(served, store, host, refused):
    lake = Lochan(store.url, ["--catalog", f"http://{host}:{served.port}", f"-otoken={READ_WRITE}"])
    assert ("unencrypted" in lake.run("sql", "-c", "SHOW TABLES", code=int(refused)).stderr) == refused
    assert ("/v1/config" in served.log()) != refused
    lake.using("-orest.allow-plain-http=true").sql("SHOW TABLES")
