"""`lochan serve` as a client of Iceberg's protocol sees it, request by request."""

import http.client
import json
import os
import random
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
import pytest
from botocore.exceptions import ClientError

from tests.support.helpers import on_every_database, on_lab
from tests.support.serve_helpers import AS_READER, VEND, ok, serving, wait_for
from tools.catalog_server import READ_WRITE, catalog_server
from tools.program import Lochan

V1 = "/iceberg/v1"
TABLES = f"{V1}/namespaces/default/tables"
FIELDS = [{"id": 7, "name": "id", "type": "long", "required": True}]
SCHEMA = {"type": "struct", "fields": FIELDS}


@pytest.fixture
def server(store, catalog):
    with serving(store, catalog) as running:
        yield running


def refused(reply, status, words=""):
    assert (reply[0], reply[1]["error"]["code"]) == (status, status) and words in reply[1]["error"]["message"], reply
    return reply[1]["error"]["type"]


def create(server, name="t", **more):
    return server.send(TABLES, {"name": name, "schema": SCHEMA} | more)


def change(*updates, requirements=()):
    return {"requirements": list(requirements), "updates": list(updates)}


def commit(server, *updates, requirements=(), name="t"):
    return server.send(f"{TABLES}/{name}", change(*updates, requirements=requirements))


def load(server, name="t"):
    return ok(server.send(f"{TABLES}/{name}"))


def update(action, **members):
    return {"action": action} | {key.replace("_", "-"): value for key, value in members.items()}


def set_property(key, value):
    return update("set-properties", updates={key: value})


def append(number, parent=None, sequence=None):
    snapshot = {
        "snapshot-id": number,
        "sequence-number": sequence or number,
        "timestamp-ms": 1_800_000_000_000 + number % 1000,
    }
    snapshot |= {"manifest-list": "file:/nowhere.avro", "summary": {"operation": "append"}}
    snapshot |= {"parent-snapshot-id": parent} if parent else {}
    return [
        update("add-snapshot", snapshot=snapshot),
        update("set-snapshot-ref", ref_name="main", type="branch", snapshot_id=number),
    ]


def main_is(snapshot):
    return {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": snapshot}


def path_of(uri):
    return Path(uri.removeprefix("file://"))


def test_the_warehouse_is_the_servers_own_any_name_or_none(server, store):
    for given in ["", "lake", store.url, f"file://{store.url}/"]:
        config = ok(server.send(f"{V1}/config?warehouse={urllib.parse.quote(given)}"))
    assert "POST /v1/{prefix}/transactions/commit" in config["endpoints"]
    refused(server.send(f"{V1}/config?warehouse=/other"), 400, "This catalog's warehouse is")


def test_tokens_limits_metrics_and_the_log_are_shared(server):
    assert refused(server.send(f"{V1}/config", headers={"Authorization": "Bearer no"}), 401) == "NotAuthorizedException"
    refused(server.send(TABLES, {"name": "t", "schema": SCHEMA}, headers=AS_READER), 403, "read-only")
    refused(server.send(TABLES, b"{"), 400, "not valid JSON")
    refused(server.send(TABLES, b" " * (17 << 20)), 413)
    refused(server.send(f"{TABLES}/t/plan", {}), 406)
    ok(create(server))
    assert server.send(f"{TABLES}/t/metrics", {"report-type": "scan-report"}, headers=AS_READER)[0] == 204
    assert 'route="iceberg_create_table"' in ok(server.send("/metrics"))
    assert f"POST {TABLES} 200" in server.log() and READ_WRITE not in server.log()


@on_every_database
def test_namespaces_nest_and_are_listed_in_pages(server):
    for levels in [["a", "b", "c"], ["a", "d"], ["e"]]:
        ok(server.send(f"{V1}/namespaces", {"namespace": levels, "properties": {"k": "v"}}))
    assert ok(server.send(f"{V1}/namespaces?pageSize=1"))["namespaces"] == [["a"], ["default"], ["e"]]
    assert ok(server.send(f"{V1}/namespaces?parent=a%1Fb"))["namespaces"] == [["a", "b", "c"]]
    page = ok(server.send(f"{V1}/namespaces?parent=a&pageToken=&pageSize=1"))
    last = ok(server.send(f"{V1}/namespaces?parent=a&pageToken={page['next-page-token']}&pageSize=1"))
    assert (page["namespaces"], last) == ([["a", "b"]], {"namespaces": [["a", "d"]], "next-page-token": None})
    assert refused(server.send(f"{V1}/namespaces/a%1Fb", method="DELETE"), 409) == "NamespaceNotEmptyException"
    for missing in ["?parent=x", "?parent=..", "/A", "/a.b"]:
        assert refused(server.send(f"{V1}/namespaces{missing}"), 404) == "NoSuchNamespaceException"
    properties = f"{V1}/namespaces/e/properties"
    reply = ok(server.send(properties, {"removals": ["k", "x"], "updates": {"comment": "hi"}}))
    assert reply == {"updated": ["comment"], "removed": ["k"], "missing": ["x"]}
    assert (
        ok(server.send("databases/e"))["options"]
        == ok(server.send(f"{V1}/namespaces/e"))["properties"]
        == {"comment": "hi"}
    )
    refused(server.send(properties, {"removals": ["k"], "updates": {"k": ""}}), 422)
    refused(server.send(properties, {"updates": {"k": "x" * 1001}}), 400, "at most")


@pytest.mark.parametrize("name", ["", "..", "a/b", "_lochan", "a.b", "a\0b"])
def test_a_name_that_could_lead_elsewhere_is_refused(server, name):
    refused(create(server, name), 400, "cannot name")
    refused(server.send(f"{V1}/namespaces", {"namespace": [name]}), 400, "cannot name")


def test_tables_of_other_kinds_keep_their_names_and_stay_unseen(server, sql_lake):
    sql_lake.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    assert ok(server.send(TABLES))["identifiers"] == []
    refused(server.send(f"{TABLES}/t?purgeRequested=true", method="DELETE"), 404)
    refused(create(server, "T"), 409, "another format")
    assert sql_lake.column("FROM t") == [1]


@pytest.mark.parametrize(
    "kind, key, right",
    [
        ("last-assigned-field-id", "last-assigned-field-id", 1),
        ("current-schema-id", "current-schema-id", 0),
        ("last-assigned-partition-id", "last-assigned-partition-id", 999),
        ("default-spec-id", "default-spec-id", 0),
        ("default-sort-order-id", "default-sort-order-id", 0),
        ("ref-snapshot-id", "snapshot-id", None),
        ("table-uuid", "uuid", "own"),
    ],
)
def test_each_requirement_is_checked(server, kind, key, right):
    uuid = ok(create(server))["metadata"]["table-uuid"]
    right, wrong = (uuid, uuid[::-1]) if right == "own" else (right, 5)
    requirement = {"type": f"assert-{kind}", "ref": "main"}
    reply = commit(server, set_property("k", "wrong"), requirements=[requirement | {key: wrong}])
    assert refused(reply, 409, "Requirement failed") == "CommitFailedException"
    assert "k" not in load(server)["metadata"]["properties"]
    assert (
        ok(commit(server, set_property("k", "v"), requirements=[requirement | {key: right}]))["metadata"]["properties"][
            "k"
        ]
        == "v"
    )


def test_the_updates_that_no_engine_here_sends(server):
    ok(create(server))
    file = {"snapshot-id": 1, "statistics-path": "p", "file-size-in-bytes": 1}
    statistics = file | {"file-footer-size-in-bytes": 1, "blob-metadata": []}
    key = {"key-id": "k", "encrypted-key-metadata": "AA=="}
    wider = {"fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
    spec = {"fields": [{"source-id": 1, "name": "b", "transform": "bucket[2]"}]}
    after = ok(
        commit(
            server,
            *append(1),
            *append(2, 1),
            update("set-statistics", statistics=statistics),
            update("set-partition-statistics", partition_statistics=file),
            update("add-encryption-key", encryption_key=key),
            update("add-schema", schema=wider),
            update("add-spec", spec=spec),
        )
    )["metadata"]
    assert (after["statistics"], after["partition-statistics"], after["encryption-keys"]) == (
        [statistics],
        [file],
        [key],
    )
    assert [entry["snapshot-id"] for entry in after["snapshot-log"]] == [2]
    assert (len(after["schemas"]), after["partition-specs"][1]["fields"][0]["field-id"]) == (2, 1000)
    removals = [update("remove-statistics", snapshot_id=1), update("remove-partition-statistics", snapshot_id=1)]
    removals += [update("remove-encryption-key", key_id="k"), update("remove-schemas", schema_ids=[1])]
    removals += [update("remove-partition-specs", spec_ids=[1]), update("remove-snapshot-ref", ref_name="main")]
    after = ok(commit(server, *removals, update("remove-snapshots", snapshot_ids=[2])))["metadata"]
    assert (
        after["statistics"] == after["partition-statistics"] == after["encryption-keys"] == after["snapshot-log"] == []
    )
    assert [len(after[key]) for key in ["schemas", "partition-specs", "snapshots"]] == [1, 1, 1]
    assert after["current-snapshot-id"] == -1 and len(after["metadata-log"]) == 2


def test_an_update_that_would_damage_the_table_changes_nothing(server, store):
    ok(create(server, **{"partition-spec": {"fields": [{"source-id": 7, "name": "id", "transform": "identity"}]}}))
    ok(commit(server, *append(1)))
    before, files = load(server), store.files("default.db")
    current = update("set-current-schema", schema_id=-1)

    def with_field(**field):
        return [update("add-schema", schema={"fields": [FIELDS[0] | {"id": 1} | field]}), current]

    def with_spec(**field):
        spec = {"fields": [{"source-id": 1, "name": "p", "transform": "identity"} | field]}
        return [update("add-spec", spec=spec), update("set-default-spec", spec_id=-1)]

    for status, updates in [
        *[
            (400, [update("no-such")]),
            (400, [{}]),
            (400, [current]),
            (400, [update("set-properties", updates={"k": 1})]),
        ],
        *[(400, with_field(type="text")), (400, with_field(type="variant")), (400, with_field(id=2))],
        *[
            (400, with_spec(transform="day")),
            (400, with_spec(transform="zorder")),
            (400, with_spec(**{"source-id": 9})),
        ],
        *[(400, [update("upgrade-format-version", format_version=version)]) for version in [1, 4]],
        *[(400, [update("remove-schemas", schema_ids=[0])]), (400, [update("assign-uuid", uuid="x")])],
        *[(400, append(1)), (400, append(2)[1:]), (400, [update("add-snapshot", snapshot={"snapshot-id": 2})])],
        (400, [update("set-snapshot-ref", ref_name="main", type="tag", snapshot_id=1)]),
        *[(409, append(2, parent=1, sequence=1)), (409, [update("remove-snapshots", snapshot_ids=[1])])],
    ]:
        refused(commit(server, set_property("k", "v"), *updates), status)
    refused(commit(server, requirements=[{"type": "assert-no-such"}]), 400, "assert-no-such")
    assert (load(server), store.files("default.db")) == (before, files)


@on_every_database
def test_a_transaction_changes_all_its_tables_or_none(server, store):
    def of(name, *updates, **more):
        return {"identifier": {"namespace": ["default"], "name": name}} | change(*updates, **more)

    def transaction(*changes):
        return server.send(f"{V1}/transactions/commit", {"table-changes": list(changes)})

    for name in "abc":
        ok(create(server, name))
    files = store.files("default.db")
    refused(transaction(of("a", *append(1)), of("b", *append(1), requirements=[main_is(5)])), 409)
    refused(transaction(of("a", *append(1)), of("b", update("no-such"))), 400)
    refused(transaction(of("a", *append(1)), of("missing", *append(1))), 404)
    refused(transaction(of("a", *append(1)), of("c", requirements=[main_is(5)])), 409)
    assert store.files("default.db") == files
    assert transaction(of("b", *append(1)), of("a", *append(1)), of("c", requirements=[main_is(None)]))[0] == 204
    assert [load(server, name)["metadata"]["current-snapshot-id"] for name in "abc"] == [1, 1, -1]


@on_every_database
def test_a_kill_among_commits_loses_and_doubles_none(store, catalog, rng):
    """Four clients commit to two tables at once, through two servers, of which one is killed again and again."""
    acknowledged, stop = [], threading.Event()

    def work(server, seed):
        numbers = random.Random(seed)
        while not stop.is_set():
            try:
                head = load(server, "a")["metadata"]
                parent, number = head["refs"].get("main", {}).get("snapshot-id"), numbers.getrandbits(62)
                both = change(*append(number, parent, head["last-sequence-number"] + 1), requirements=[main_is(parent)])
                changes = [both | {"identifier": {"namespace": ["default"], "name": name}} for name in "ab"]
                status, _ = server.send(f"{V1}/transactions/commit", {"table-changes": changes})
            except (OSError, ValueError, http.client.HTTPException):
                return
            assert status in (204, 409)
            if status == 204:
                acknowledged.append(number)

    with serving(store, catalog) as steady, ThreadPoolExecutor(8) as pool:
        ok(create(steady, "a"))
        ok(create(steady, "b"))
        jobs = [pool.submit(work, steady, rng.random())]
        try:
            for _ in range(5):
                with serving(store, catalog) as doomed:
                    jobs += [pool.submit(work, doomed, rng.random()) for _ in range(3)]
                    goal = len(acknowledged) + rng.randint(5, 25)
                    wait_for(lambda goal=goal: len(acknowledged) >= goal)
        finally:
            stop.set()
        for job in jobs:
            job.result()
        a, b = (load(steady, name)["metadata"]["snapshots"] for name in "ab")
    numbers = [snapshot["snapshot-id"] for snapshot in a]
    assert a == b and len(set(numbers)) == len(numbers) and set(acknowledged) <= set(numbers)
    assert [snapshot.get("parent-snapshot-id") for snapshot in a] == [None, *numbers[:-1]]


@pytest.fixture
def outside(tmp_path, store):
    """A directory that the server may not touch, with a table in it, and a link to it in the warehouse."""
    Lochan(f"{tmp_path}/outside").sql("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    store.root.mkdir(exist_ok=True)
    (store.root / "link").symlink_to(tmp_path / "outside")
    before = {path: path.read_bytes() for path in (tmp_path / "outside").rglob("*") if path.is_file()}
    yield tmp_path / "outside/default.db/t"
    assert {path: path.read_bytes() for path in (tmp_path / "outside").rglob("*") if path.is_file()} == before


def test_no_request_can_name_a_place_outside(server, store, outside):
    other = ok(create(server, "other"))["metadata"]["location"]
    ok(create(server))
    places = [outside, f"{store.url}/link/x", f"{store.url}/../outside", "s3://other/x", "relative", "hdfs://h/x"]
    for place in map(
        str, [*places, store.url, f"{store.url}/_lochan/x", f"{store.url}/default.db", other, f"{other}/data"]
    ):
        replies = [create(server, "u", location=place), create(server, "u", location=place, **{"stage-create": True})]
        replies += [create(server, "u", properties={"write.metadata.path": place})]
        replies += [commit(server, update("set-location", location=place))]
        replies += [commit(server, set_property(key, place)) for key in ["write.metadata.path", "write.data.path"]]
        assert {status for status, _ in replies} <= {400, 403, 406}, place
    refused(server.send(f"{V1}/namespaces", {"namespace": ["n"], "properties": {"location": str(outside)}}), 403)
    assert [one["name"] for one in ok(server.send(TABLES))["identifiers"]] == ["other", "t"]


def test_no_metadata_file_can_lead_the_server_outside(server, store, outside):
    def register(document=None, file=f"{store.url}/mine/metadata/v1.metadata.json"):
        if document:
            store.put("mine/metadata/v1.metadata.json", json.dumps(document).encode())
        return server.send(
            f"{V1}/namespaces/default/register", {"name": "t", "metadata-location": str(file), "overwrite": True}
        )

    (theirs,) = outside.glob("metadata/*.json")
    document = json.loads(theirs.read_text())
    mine = document | {"location": f"{store.url}/mine"}
    refused(register(file=theirs), 403)
    refused(register(file=f"{store.url}/link/{theirs.relative_to(outside.parents[1])}"), 403)
    refused(register(document), 403)
    refused(register(mine | {"properties": {"write.metadata.path": str(outside)}}), 403)
    refused(reply := register({"private": "words"}), 400, "not the metadata file")
    assert "private" not in str(reply)

    # Its log, its statistics and its manifests name files outside, and a link inside leads there.
    (store.root / "mine/metadata/00001-link.metadata.json").symlink_to(theirs)
    log = [
        {"timestamp-ms": 1, "metadata-file": str(file)}
        for file in [theirs, store.root / "mine/metadata/00001-link.metadata.json"]
    ]
    trimming = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}
    ok(register(mine | {"metadata-log": log, "properties": trimming}))
    ok(commit(server, set_property("k", "v")))
    refused(server.send(f"{TABLES}/t?purgeRequested=true", method="DELETE"), 403, "without a purge")
    ok(register(mine | {"metadata-log": log, "snapshots": [], "refs": {}, "current-snapshot-id": -1}))

    # The file is rewritten after it was checked.
    store.put("mine/metadata/v1.metadata.json", json.dumps(document).encode())
    refused(commit(server, set_property("k", "v")), 403)
    refused(server.send(f"{TABLES}/t?purgeRequested=true", method="DELETE"), 403)
    ok(register(mine | {"metadata-log": log, "snapshots": [], "refs": {}, "current-snapshot-id": -1}))
    assert server.send(f"{TABLES}/t?purgeRequested=true", method="DELETE")[0] == 204


@on_every_database
def test_no_two_tables_or_views_share_a_directory(server, store):
    def register(name, file, route="register"):
        return server.send(f"{V1}/namespaces/default/{route}", {"name": name, "metadata-location": file})

    ok(create(server, "apart", location=f"{store.url}/x", properties={"write.metadata.path": f"{store.url}/meta"}))
    assert (
        server.send(
            f"{V1}/tables/rename",
            {
                key: {"namespace": ["default"], "name": name}
                for key, name in [("source", "apart"), ("destination", "b")]
            },
        )[0]
        == 204
    )
    refused(create(server, "second", location=f"{store.url}/x/inner"), 400, "default.b")
    assert server.send(f"{TABLES}/b", method="DELETE")[0] == 204
    ok(create(server, "second", location=f"{store.url}/x/inner"))

    before_move = ok(create(server))["metadata-location"]
    ok(commit(server, update("set-location", location=f"{store.url}/moved")))
    refused(register("backup", before_move), 400, "has used")

    version = {"version-id": 1, "timestamp-ms": 1, "summary": {}, "representations": [], "default-namespace": []}
    view = ok(server.send(f"{V1}/namespaces/default/views", {"name": "v", "schema": SCHEMA, "view-version": version}))
    refused(register("v2", view["metadata-location"], "register-view"), 400, "default.v")

    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda i: create(server, f"racer{i}", location=f"{store.url}/one")[0], range(8))
    assert sorted(replies) == [200] + [400] * 7


@on_lab
def test_a_slow_table_holds_up_no_other(server, lab):
    ok(create(server))
    ok(create(server, "other"))
    lab.fault("hang", op="PutObject", nth=1)
    with ThreadPoolExecutor(24) as pool:
        try:
            waiting = [pool.submit(commit, server, set_property("k", str(i))) for i in range(24)]
            wait_for(lambda: "lochan_requests_in_flight 25" in ok(server.send("/metrics")))
            assert load(server, "other") and ok(server.send("/health"))
        finally:
            lab.call("release", {})
        assert [job.result()[0] for job in waiting] == [200] * 24


def test_a_purge_deletes_only_what_the_table_names(server, store):
    client = Lochan("lake", ["--catalog", f"iceberg+{server.iceberg_url}"], {"LOCHAN_TOKEN": READ_WRITE})
    client.sql(f"CREATE TABLE t LOCATION '{store.url}/shared' AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    store.put("shared/data/theirs.parquet", b"x")
    assert server.send(f"{TABLES}/t?purgeRequested=True", method="DELETE")[0] == 204
    assert list(store.files("shared")) == ["data/theirs.parquet"]


def test_a_table_is_unregistered_with_its_last_metadata(server):
    created = ok(create(server))
    assert ok(server.send(f"{TABLES}/t/unregister", {}))["metadata"] == created["metadata"]
    assert server.send(f"{TABLES}/t", method="HEAD")[0] == 404 and os.path.exists(path_of(created["metadata-location"]))


@pytest.mark.parametrize("store", ["minio"], indirect=True)
def test_vended_keys_reach_one_table_with_the_tokens_rights(store, catalog):

    def s3(reply):
        config = reply["storage-credentials"][0]["config"]
        keys = [config[f"s3.{key}"] for key in ["access-key-id", "secret-access-key", "session-token"]]
        return boto3.Session(*keys, config["client.region"]).client("s3", endpoint_url=config["s3.endpoint"])

    def key(reply):
        return reply["metadata-location"].removeprefix("s3://lake/")

    with catalog_server(store.url, catalog, store.server.environment(), VEND) as server:
        mine, other = ok(create(server)), ok(create(server, "other"))
        reader = s3(ok(server.send(f"{TABLES}/t/credentials", headers=AS_READER)))
        assert "storage-credentials" not in ok(create(server, "placed", location=f"{store.url}/placed"))
    s3(mine).put_object(
        Bucket="lake", Key=key(mine) + ".copy", Body=reader.get_object(Bucket="lake", Key=key(mine))["Body"].read()
    )
    for denied in [
        lambda: s3(mine).get_object(Bucket="lake", Key=key(other)),
        lambda: reader.delete_object(Bucket="lake", Key=key(mine)),
    ]:
        with pytest.raises(ClientError, match="AccessDenied"):
            denied()
