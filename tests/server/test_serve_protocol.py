"""What `lochan serve` answers to requests that lochan's own client does not send."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.helpers import on_every_database, on_lab
from tests.support.serve_helpers import DIRECTORY, T, client_of, create_table, ok, one_server, pages, refused, serving

server = pytest.fixture(one_server)

PARTITIONS = T + "/partitions"


def add(server, *values, **more):
    return server.send(PARTITIONS, {"partitionSpecs": [{"d": value} for value in values]} | more)


def alter(server, action, **change):
    return server.send(T, {"changes": [{"action": action} | change]})


def register(server, name, path):
    return server.send(
        "databases/default/register", {"identifier": {"database": "default", "object": name}, "path": path}
    )


def head(server):
    return ok(server.send(T + "/snapshot"))["snapshot"]["snapshot"]


def test_the_configuration(server, store):
    for warehouse in ["", "any-name", store.url + "/"]:
        defaults = ok(server.send(f"/v1/config?warehouse={warehouse}"))["defaults"]
        assert defaults == {"prefix": "lochan", "lochan.lock-version": "1"}
    refused(server.send(f"/v1/config?warehouse={store.url}2"), 400, "Leave out --warehouse")
    ok(create_table(server))
    refused(server.send(T + "/token"), 501, "--vend-role")


def test_names_are_listed_in_pages(server):
    for name in ["a_1", "a_2", "ab", "b c"]:
        ok(create_table(server, name, {} if name == "ab" else DIRECTORY))
    tables = "databases/default/tables"
    assert pages(server, tables, "tables", "maxResults=3") == [["a_1", "a_2", "ab"], ["b c"]]
    assert pages(server, tables, "tables", "tableNamePattern=a_%25") == [["a_1", "a_2"]]
    assert pages(server, tables, "tables", "tableType=table") == [["ab"]]
    assert pages(server, "tables", "tables", "tableNamePattern=b+c") == [[{"database": "default", "object": "b c"}]]
    [details] = pages(server, "databases/default/table-details", "tableDetails")
    assert [ok(server.send(f"tables/id/{table['id']}")) for table in details] == details
    assert ok(server.send(tables + "/b+c")) == details[3]


def test_only_a_taken_name_is_a_conflict_and_only_a_missing_one_is_not_found(server, store):
    ok(create_table(server))
    ok(create_table(server, "p", {}))
    refused(create_table(server), 409, resource="TABLE")
    refused(server.send("databases", {"name": "default"}), 409, resource="DATABASE")
    store.put("default.db/u/file", b"x")
    refused(create_table(server, "u"), 400, "Add LOCATION")

    def rename(old, new):
        source, destination = ({"database": "default", "object": name} for name in (old, new))
        return server.send("tables/rename", {"source": source, "destination": destination})

    refused(rename("t", "p"), 409, resource="TABLE")
    refused(rename("q", "r"), 404, resource="TABLE")
    refused(rename("t", "../x"), 400, "cannot name a table")
    refused(server.send("databases/default/tables/p%24branch_b"), 404, resource="TABLE")
    refused(server.send("databases/default/tables/p/snapshot"), 404, resource="SNAPSHOT")


def test_a_table_with_a_damaged_schema_can_be_dropped(server, store):
    ok(create_table(server, options={}))
    store.put("default.db/t/schema/schema-0", b"{")
    client_of(server).sql("DROP TABLE t")
    assert store.files("default.db") == {}


def test_what_would_not_be_stored_is_refused(server):
    refused(create_table(server, options={"type": "object-table"}), 400, "object-table")
    refused(create_table(server, options=DIRECTORY | {"no-such": "1"}), 400, "no-such")
    refused(create_table(server, options={}, keys=["x"]), 400, "not a column")
    refused(
        create_table(server, options=DIRECTORY, fields=[{"id": 0, "name": "d", "type": "INT", "defaultValue": "1"}]),
        501,
    )
    refused(server.send("databases", {"name": "s", "options": {"location": "/elsewhere"}}), 501, "location")
    assert ok(server.send("tables"))["tables"] == []


def test_tags_branches_and_views_name_what_is_taken_or_missing(server):
    ok(create_table(server, options={}))
    refused(server.send(T + "/tags", {"tagName": "a"}), 404, resource="SNAPSHOT")
    refused(server.send(T + "/tags/a"), 404, resource="TAG")
    refused(server.send(T + "/branches", {"branch": "b", "fromTag": "a"}), 404, resource="TAG")
    ok(server.send(T + "/branches", {"branch": "b"}))
    refused(server.send(T + "/branches", {"branch": "b"}), 409, resource="BRANCH")
    assert ok(server.send(T + "/branches"))["branches"] == ["b"]
    ok(server.send(T + "/branches/b", method="DELETE"))
    refused(server.send(T + "/branches/b/forward", {}), 404, resource="BRANCH")

    def create_view(name):
        identifier = {"database": "default", "object": name}
        return server.send(
            "databases/default/views", {"identifier": identifier, "schema": {"fields": [], "query": "q"}}
        )

    ok(create_view("v"))
    for taken in "vt":
        refused(create_view(taken), 409, resource="VIEW")
    refused(create_view("../x"), 400)
    add = {"changes": [{"action": "addDialect", "dialect": "spark", "query": "other"}]}
    ok(server.send("databases/default/views/v", add))
    refused(server.send("databases/default/views/v", add), 409, resource="DIALECT")
    [view] = ok(server.send("databases/default/view-details"))["viewDetails"]
    assert (view["name"], view["schema"]["dialects"]) == ("v", {"spark": "other"})


def test_schema_changes(server):
    ok(create_table(server, options={}))
    ok(alter(server, "addColumn", fieldNames=["a"], dataType="INT", move={"fieldName": "a", "type": "FIRST"}))
    ok(alter(server, "updateColumnPosition", move={"fieldName": "a", "type": "AFTER", "referenceFieldName": "v"}))
    ok(alter(server, "updateColumnComment", fieldNames=["a"], newComment="new"))
    refused(alter(server, "addColumn", fieldNames=["a"], dataType="INT"), 409, resource="COLUMN")
    refused(alter(server, "dropColumn", fieldNames=["x"]), 404, resource="COLUMN")
    refused(alter(server, "dropColumn", fieldNames=["d"]), 501, "part of a key")
    refused(alter(server, "updateColumnType", fieldNames=["a"], newDataType="DATE"), 501, "widen")
    table = ok(server.send(T))
    assert table["schemaId"] == 3
    assert table["schema"]["fields"][1] == {"id": 2, "name": "a", "type": "INT", "description": "new"}


@pytest.mark.parametrize("options", [{}, DIRECTORY], ids=["paimon", "directory"])
def test_changes_at_the_same_time_are_all_kept(server, options):
    ok(create_table(server, options=options))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: ok(alter(server, "addColumn", fieldNames=[f"c{i}"], dataType="INT")), range(8)))
    assert sorted(field["id"] for field in ok(server.send(T))["schema"]["fields"]) == list(range(10))


def test_no_name_or_location_leads_outside(store, catalog, tmp_path):
    allowed, outside = tmp_path / "allowed", tmp_path / "allowed-not"
    allowed.mkdir()
    outside.mkdir()
    (allowed / "link").symlink_to(outside)
    with serving(store, catalog, "--allow-prefix", str(allowed)) as guarded:
        ok(create_table(guarded))
        ok(create_table(guarded, "p", {}))
        before = store.files()
        for name in ["..", "../x", "a/b", "_lochan", "a.b", "t$branch_b", "", "a\0"]:
            refused(create_table(guarded, name), 400, "cannot name")
            refused(guarded.send("databases", {"name": name}), 400, "cannot name")
        for name in ["..", "%2E%2E%2F_lochan", "t%24branch_..%2F.."]:
            refused(guarded.send(f"databases/default/tables/{name}", method="DELETE"), 404, resource="TABLE")
        refused(guarded.send("databases/default/tables/p%24branch_..%2F..%2Ft"), 400, "cannot name a branch")
        refused(guarded.send("databases/default/tables/p/snapshots/..%2Fx"), 400, "cannot name a tag")

        for path, status, words in [
            (str(outside), 403, "--allow-prefix"),
            (f"file:{allowed}/../allowed-not", 403, "--allow-prefix"),
            (f"{allowed}/link/x", 403, "--allow-prefix"),
            ("s3://another/bucket", 403, "--allow-prefix"),
            (str(tmp_path), 400, "contains the warehouse"),
            (f"{store.url}/_lochan/x", 400, "belongs to the catalog"),
            (f"{allowed}/x/_lochan", 400, "belongs to the catalog"),
            (f"{store.url}/default.db", 400, "belongs to the catalog"),
            (f"{store.url}/default.db/p/manifest", 400, "is inside default.p"),
        ]:
            for options in [{}, DIRECTORY]:
                refused(create_table(guarded, "u", options | {"path": path}), status, words)
            refused(create_table(guarded, "u", {"type": "iceberg-table", "path": path}, [], fields=[]), status, words)
            refused(create_table(guarded, "u", {"data-file.external-paths": f"{allowed}/x,{path}"}), status, words)
            refused(register(guarded, "u", path), status, words)
            refused(add(guarded, "a", partitionOptions=[{"path": path}]), status, words)

        for table in ["p", "t"]:
            path = f"{store.url}/default.db/{table}"
            refused(register(guarded, "u", path), 400, "overlaps")
            refused(create_table(guarded, "u", {"path": path}), 400, "overlaps")
            refused(add(guarded, "a", partitionOptions=[{"path": path}]), 400, "overlaps")
        refused(create_table(guarded, "u", DIRECTORY | {"path": "~/x"}), 400, "relative")
        refused(create_table(guarded, "u", {"data-file.path-directory": "../t"}), 400, "leads out")
        refused(alter(guarded, "setOption", key="data-file.prefix", value="../../p/"), 400, "leads out")
        refused(alter(guarded, "setOption", key="path", value=str(allowed)), 400, "cannot change")
        refused(add(guarded, "a", "b", partitionOptions=[{"path": f"{allowed}/a"}] * 2), 400, "its own")
        assert store.files() == before and not list(outside.iterdir())

        ok(add(guarded, "a", partitionOptions=[{"path": f"{allowed}/a"}]))
        ok(create_table(guarded, "u", {"path": f"{allowed}/u"}))
        ok(guarded.send("databases/default/tables/u", method="DELETE"))
        ok(register(guarded, "again", f"{allowed}/u"))


def test_a_new_table_never_takes_in_an_external_one(server, store):
    ok(create_table(server, "inner", DIRECTORY | {"path": f"{store.url}/default.db/t/inner"}))
    refused(create_table(server), 400, "overlaps")


def test_no_partition_value_leads_outside(server):
    ok(create_table(server, options=DIRECTORY | {"format-table.partition-path-only-value": "true"}))
    for value in ["..", ".", "", "_lochan", "../x"]:
        refused(add(server, "fine", value), 400, "cannot be a partition")
    refused(server.send(PARTITIONS, {"partitionSpecs": [{"d": "a", "e": "b"}]}), 400, "each of the keys")
    ok(add(server, "a/../.."))
    assert client_of(server).column("SHOW PARTITIONS t") == ["d=a%2F..%2F.."]


def test_a_schema_file_cannot_lead_the_server_into_another_table(server, store):
    client_of(server).sql("""CREATE TABLE t (v INT, d STRING) PARTITIONED BY (d);
                             INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES (2, 'b')""")
    schema = json.loads(store.get("default.db/t/schema/schema-0"))
    schema["options"] |= {"data-file.path-directory": "../other", "partition.end-input-to-done": "true"}
    store.put("default.db/t/schema/schema-0", json.dumps(schema).encode())
    store.put("default.db/other/d=b/_SUCCESS", b"")
    refused(server.send(T + "/rollback", {"instant": {"type": "snapshot", "snapshotId": 1}}), 400, "does not follow")
    assert store.files("default.db/other") == {"d=b/_SUCCESS": 0}


@on_every_database
def test_partitions_are_paged_and_found_by_name(server):
    ok(create_table(server))
    long = "x" * 3000
    values = ["A", "a", "a%", "a_1", "ab", "b", long + "1", long + "2", long + "21", "é"]
    ok(add(server, *values))

    def listed(query):
        found = pages(server, PARTITIONS, "partitions", f"maxResults=2&{query}")
        assert max(map(len, found)) <= 2
        return sorted(each["spec"]["d"] for page in found for each in page)

    assert listed("") == values
    assert listed("partitionNamePattern=d%3Da%25") == ["a", "a%", "a_1", "ab"]
    assert listed("partitionNamePattern=d%3Da_%25") == ["a_1"]
    assert listed("partitionNamePattern=d%3Da") == ["a"]
    assert listed(f"partitionNamePattern=d%3D{long}2%25") == [long + "2", long + "21"]
    named = ok(server.send(PARTITIONS + "/list-by-names", {"specs": [{"d": long + "2"}, {"d": "none"}]}))
    assert [each["spec"] for each in named["partitions"]] == [{"d": long + "2"}]
    assert len(ok(server.send(PARTITIONS + "/list-by-filter", {"filter": "{}", "maxResults": 3}))["partitions"]) == 3


def test_statistics_are_added_or_replaced(server):
    def send(replace, rows, files, time):
        sent = {"spec": {"d": "a"}, "recordCount": rows, "fileCount": files, "lastFileCreationTime": time}
        ok(add(server, "a", partitionStatistics=[sent], replaceStatistics=replace))
        [stored] = ok(server.send(PARTITIONS))["partitions"]
        return stored["recordCount"], stored["fileCount"], stored["lastFileCreationTime"]

    ok(create_table(server))
    assert send(False, -1, 2, 50) == (-1, 2, 50)
    assert send(False, 7, 3, 40) == (-1, 5, 50)
    assert send(True, 7, -1, 40) == (7, 5, 40)
    refused(add(server, "b", partitionStatistics=[{"spec": {"d": "a"}}]), 400, "without the partition")
    refused(add(server, "b", "a", ignoreIfExists=False), 409, resource="PARTITION")
    specs = {"partitionSpecs": [{"d": "a"}, {"d": "b"}]}
    refused(server.send(PARTITIONS + "/drop", specs | {"ignoreIfNotExists": False}), 404, resource="PARTITION")
    assert ok(server.send(PARTITIONS + "/drop", specs)) == {"dropped": [{"d": "a"}], "missing": [{"d": "b"}]}


@on_every_database
def test_a_partition_is_done_until_its_files_change(server, sql_lake):
    def done():
        return [each["done"] for each in ok(server.send(PARTITIONS))["partitions"]]

    ok(create_table(server))
    for client in [client_of(server), sql_lake]:
        client.sql("INSERT OVERWRITE t VALUES (1, 'a'), (2, 'b')")
        assert done() == [False, False]
        ok(server.send(PARTITIONS + "/mark", {"specs": [{"d": "a"}, {"d": "b"}]}))
        client.sql("ANALYZE TABLE t COMPUTE STATISTICS; INSERT INTO t VALUES (3, 'b')")
        assert done() == [True, False]


def test_the_lock_comes_with_the_head_and_a_commit_that_has_lost_it_fails(server):
    def acquire(owner):
        return ok(server.send(T + "/lock", {"action": "acquire", "owner": owner, "lengthSeconds": 600}))

    def commit(owner):
        return ok(server.send(T + "/commit", {"lockOwner": owner, "snapshot": first | {"id": 2}}))["success"]

    client_of(server).sql("CREATE TABLE t AS SELECT 1 AS v")
    first = head(server)
    assert acquire("a") == {"success": True, "snapshot": first}
    ok(server.send(T + "/lock", {"action": "break", "owner": "a", "ageSeconds": 0}))
    assert acquire("b")["success"] and acquire("c") == {"success": False}
    assert not commit("a") and head(server) == first
    assert commit("b") and head(server)["id"] == 2


def test_a_commit_must_follow_the_head(server, store):
    client_of(server).sql("CREATE TABLE t AS SELECT 1 AS v")
    first = head(server)

    def commit(snapshot, base=first["uuid"], table="default.t"):
        return server.send(T + "/commit", {"tableId": table, "baseSnapshotUuid": base, "snapshot": first | snapshot})

    for reply in [commit({"id": 1}), commit({"id": 3}), commit({"id": 2}, "stale")]:
        assert ok(reply) == {"success": False}
    refused(commit({"id": 2}, table="another"), 404, resource="TABLE")
    refused(commit({"id": 2, "deltaManifestList": "../../u/manifest/x"}), 400, "not the table's")
    ok(server.send(T + "/lock", {"action": "acquire", "owner": "the committer", "lengthSeconds": 600}))
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda i: ok(commit({"id": 2, "properties": {"by": str(i)}}))["success"], range(8)))
    assert won.count(True) == 1
    assert json.loads(store.get("default.db/t/snapshot/snapshot-2"))["properties"] == {"by": str(won.index(True))}
    assert pages(server, T + "/snapshots", "snapshots", "maxResults=1") == [[head(server)], [first]]
    assert ok(server.send(T + "/snapshots/EARLIEST")) == ok(server.send(T + "/snapshots/1")) == {"snapshot": first}


@on_lab
def test_commits_are_kept_apart_on_a_store_that_ignores_create_only(server, store):
    store.server.fault("overwrite")
    client_of(server, **store.server.environment()).sql("CREATE TABLE t AS SELECT 1 AS v")
    store.server.latency(10)
    bodies = [{"snapshot": head(server) | {"id": 2, "commitUser": user}} for user in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda body: ok(server.send(T + "/commit", body))["success"], bodies)) == 1


def test_a_rollback_can_insist_on_the_head(server):
    client = client_of(server)
    client.sql("CREATE TABLE t AS SELECT 1 AS v; INSERT INTO t VALUES (2)")
    first = {"instant": {"type": "snapshot", "snapshotId": 1}}
    refused(server.send(T + "/rollback", first | {"fromSnapshot": 1}), 409, "not the latest")
    refused(server.send(T + "/rollback", {"instant": {"type": "tag", "tagName": "x"}}), 404, resource="TAG")
    ok(server.send(T + "/rollback", first | {"fromSnapshot": 2}))
    assert (head(server)["id"], client.column("FROM t")) == (3, [1])


def test_the_lock_is_the_one_that_direct_clients_take(server, sql_lake, catalog):
    def do(action, **more):
        return ok(server.send(T + "/lock", {"action": action} | more))["success"]

    ok(create_table(server, options={}))
    assert do("release-expired") and ok(server.send(T + "/lock")) == {"lease": None}
    assert do("acquire", owner="a", lengthSeconds=600) and not do("acquire", owner="b", lengthSeconds=600)
    assert do("renew", owner="a") and not do("renew", owner="b") and not do("break", owner="a", ageSeconds=500)
    do("release", owner="b")
    do("release-expired")
    impatient = sql_lake.using(
        "-o", "lock.enabled=true", "-o", "lock-acquire-timeout=50ms", "-o", "commit.max-retries=0"
    )
    assert "lock" in impatient.fails("INSERT INTO t VALUES (1, 'a')")
    catalog.execute("UPDATE paimon_distributed_locks SET acquired_at = datetime('now', '-1 hour')")
    lease = ok(server.send(T + "/lock"))["lease"]
    assert (lease["owner"], lease["lengthSeconds"], lease["expired"]) == ("a", 600, True)
    assert do("break", owner="a", ageSeconds=3600)
    impatient.sql("INSERT INTO t VALUES (1, 'a')")
    for bad in [{"lengthSeconds": 0}, {"lengthSeconds": 10**12}, {"owner": "x" * 37}, {"action": "steal"}]:
        refused(server.send(T + "/lock", {"action": "acquire", "owner": "a", "lengthSeconds": 1} | bad), 400)
