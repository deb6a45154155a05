"""Paimon's own clients, and a real store's credentials, with `lochan serve`."""

import boto3
import pytest
from botocore.exceptions import ClientError

from tests.support.helpers import create
from tests.support.serve_helpers import (
    AS_READER,
    DIRECTORY,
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
from tools import servers
from tools.catalog_server import READ_ONLY, READ_WRITE
from tools.line_peer import PeerError

server = pytest.fixture(one_server)
on_minio = pytest.mark.parametrize("store", ["minio"], indirect=True)


@pytest.fixture(params=["pypaimon", "java"])
def peer(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def vending(store, catalog):
    with serving(store, catalog, *VEND) as running:
        yield running


def table_of(peer, server, name="default.t", token=READ_WRITE):
    return peer.table("lake", name, {"metastore": "rest", "uri": server.url, "token.provider": "bear", "token": token})


def rows(table):
    return sorted(tuple(row.values()) for row in table.read()[1])


def counts(table):
    return sorted((each["spec"]["d"], each["rows"]) for each in table.partitions())


def test_a_paimon_table(peer, server, store, sql_lake):
    ours, theirs = client_of(server), table_of(peer, server, "s.t")
    theirs.create("k INT, d STRING, v STRING", ["k", "d"], ["d"], {"bucket": "1"})
    with pytest.raises(PeerError, match="AlreadyExist"):
        theirs.create("k INT")
    theirs.write([{"k": 1, "d": "a", "v": "x"}, {"k": 2, "d": "b", "v": "x"}])
    theirs.tag("first", 1)
    ours.sql("INSERT INTO s.t VALUES (1, 'a', 'y'), (3, 'c/d', 'y')")
    theirs.alter("rename", "v", "w")
    theirs.alter("add", "n", "INT")
    theirs.write([{"k": 4, "d": "b", "w": "z", "n": 7}])
    all_rows = [(1, "a", "y", None), (2, "b", "x", None), (3, "c/d", "y", None), (4, "b", "z", 7)]
    assert rows(theirs) == ours.rows("FROM s.t ORDER BY k") == sql_lake.rows("FROM s.t ORDER BY k") == all_rows
    assert counts(theirs) == [("a", 2), ("b", 2), ("c/d", 1)]

    reader = table_of(peer, server, "s.t", READ_ONLY)
    theirs.roll_back(2)
    assert rows(reader) == all_rows[:3]
    theirs.roll_back("first")
    assert rows(reader) == [(1, "a", "x", None), (2, "b", "x", None)]
    with pytest.raises(PeerError, match="NoPermission"):
        reader.drop()
    theirs.drop()
    assert store.files("s.db") == {}


def test_a_paimon_table_that_lochan_cannot_write(java, server):
    theirs = table_of(java, server)
    theirs.create("k INT, v STRING", ["k"], options={"bucket": "1", "deletion-vectors.enabled": "true"})
    theirs.write([{"k": 1, "v": "x"}])
    theirs.write([{"k": 1, "v": "y"}])
    assert rows(theirs) == client_of(server).rows("FROM t") == [(1, "y")]


def test_a_branch(java, server, store):
    main = table_of(java, server)
    main.create("v INT")
    main.write([{"v": 1}])
    main.tag("first", 1)
    java.table(store.url).branch("b", "first")
    branch = table_of(java, server, "default.t$branch_b")
    branch.write([{"v": 2}])
    client_of(server).sql('INSERT INTO "t$branch_b" VALUES (3)')
    assert (rows(main), rows(branch)) == ([(1,)], [(1,), (2,), (3,)])


def test_a_directory_table(peer, server):
    ours, theirs = client_of(server), table_of(peer, server)
    theirs.create("v INT, d STRING", partition_by=["d"], options=DIRECTORY | {"file.format": "parquet"})
    ours.sql("INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b'); CALL sys.mark_partition_done('t', 'd=b')")
    assert rows(theirs) == [(1, "a"), (2, "a"), (3, "b")]
    theirs.add_partitions({"d": "c"}, {"d": "a"})
    assert counts(theirs) == [("a", 2), ("b", 1), ("c", -1)]
    assert [each["done"] for each in theirs.partitions()] == [False, True, False]
    assert ours.column("SHOW PARTITIONS t") == ["d=a", "d=b", "d=c"]


def test_pypaimon_writes_a_directory_table(pypaimon, server):
    theirs = table_of(pypaimon, server)
    theirs.create("v INT, d STRING", partition_by=["d"], options={"type": "format-table", "file.format": "parquet"})
    theirs.write([{"v": 1, "d": "a"}])
    assert client_of(server).rows("FROM t") == [(1, "a")]
    assert counts(theirs) == [("a", -1)]


def test_pvfs_finds_a_marker(pypaimon, server):
    theirs = table_of(pypaimon, server, token=READ_ONLY)
    client_of(server).sql(create("v INT, d STRING", "d") + "INSERT INTO t VALUES (1, 'a')")
    assert theirs.exists_in_pvfs("d=a/_SUCCESS") and not theirs.exists_in_pvfs("d=b/_SUCCESS")


def s3_with(token):
    return boto3.client(
        "s3",
        endpoint_url=token["s3.endpoint"],
        region_name=token["s3.region"],
        aws_access_key_id=token["s3.access-key"],
        aws_secret_access_key=token["s3.secret-key"],
        aws_session_token=token["s3.session.token"],
    )


@on_minio
def test_credentials_reach_one_table_and_nothing_else(vending, store):
    def denied(call, **arguments):
        with pytest.raises(ClientError, match="AccessDenied"):
            call(Bucket=servers.BUCKET, **arguments)

    for name in ["t", "t2"]:
        ok(create_table(vending, name))
        store.put(f"default.db/{name}/file", b"x")
    own = f"{store.prefix}default.db/t"
    tokens = [ok(vending.send(T + "/token", headers=headers))["token"] for headers in [{}, AS_READER]]
    writer, reader = map(s3_with, tokens)
    for token, s3 in zip(tokens, [writer, reader], strict=True):
        assert not {servers.ACCESS_KEY, servers.SECRET_KEY} & set(token.values())
        assert token["s3.secret-key"] not in vending.log()
        assert s3.get_object(Bucket=servers.BUCKET, Key=f"{own}/file")["Body"].read() == b"x"
        assert s3.list_objects_v2(Bucket=servers.BUCKET, Prefix=f"{own}/")["KeyCount"] == 1
        for prefix in ["", store.prefix, own, f"{own}2/"]:
            denied(s3.list_objects_v2, Prefix=prefix)
        for key in [f"{own}2/file", f"{store.prefix}_lochan/x"]:
            for call in [s3.get_object, s3.put_object, s3.delete_object, s3.create_multipart_upload]:
                denied(call, Key=key)
        denied(s3.copy_object, Key=f"{own}/copy", CopySource=f"{servers.BUCKET}/{own}2/file")
    for call in [reader.put_object, reader.delete_object, reader.create_multipart_upload]:
        denied(call, Key=f"{own}/file")
    writer.delete_objects(Bucket=servers.BUCKET, Delete={"Objects": [{"Key": f"{own}/file"}, {"Key": f"{own}2/file"}]})
    assert store.files("default.db") == {"t2/file": 1}

    assert ok(vending.send(T + "/token"))["token"] == tokens[0]
    ok(create_table(vending, "alias", DIRECTORY | {"path": f"{store.url}/default.db/t2"}))
    refused(vending.send("databases/default/tables/alias/token"), 403, "external")


@on_minio
def test_lochan_needs_no_other_credentials(vending, store, tmp_path):
    writer, reader = client_of(vending, TMPDIR=str(tmp_path)), client_of(vending, READ_ONLY)
    writer.sql(create("v INT, d STRING", "d") + "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    reader.run("wait", "t", "d=c", "--timeout", "0", code=124)
    writer.sql("""INSERT OVERWRITE t VALUES (3, 'a'), (4, 'c'); ALTER TABLE t DROP PARTITION (d = 'b');
                  ANALYZE TABLE t COMPUTE STATISTICS; CREATE TABLE p AS SELECT 5 AS v; INSERT INTO p VALUES (6);
                  CALL sys.compact('p')""")
    reader.run("wait", "t", "d=c", "--timeout", "0")
    assert reader.column("SELECT v FROM t ORDER BY v; FROM p ORDER BY v") == [3, 4, 5, 6]

    endless = "SET 'target-file-row-num' = 1000; INSERT INTO t SELECT 0, 'a' FROM range(1000000000000)"
    with writer.start("sql", "-c", endless) as dying:
        try:
            wait_for(store.staged)
        finally:
            dying.kill()
    assert "sweep" in writer.run("recover", "--older-than", "0s").stdout and not store.staged()
    writer.sql("DROP TABLE t; DROP TABLE p")
    assert store.files("default.db") == {}
    writer.sql("CREATE TABLE t USING parquet AS SELECT 1 AS v")
    assert store.files("default.db") and not store.files("default.db/t"), "the old keys reach the new table"


@on_minio
def test_pypaimon_needs_no_other_credentials(pypaimon, vending):
    theirs = table_of(pypaimon, vending)
    theirs.create("v INT")
    client_of(vending).sql("INSERT INTO t VALUES (1)")
    assert rows(table_of(pypaimon, vending, token=READ_ONLY)) == [(1,)]
    theirs.write([{"v": 2}])
    assert client_of(vending).column("FROM t ORDER BY v") == [1, 2]


@on_minio
def test_a_refusal_by_sts_is_reported_without_the_keys(store, catalog):
    with serving(store, catalog, *VEND) as good:
        ok(create_table(good))
    wrong = ["-o", f"s3.access-key={servers.ACCESS_KEY}", "-o", "s3.secret-key=a-wrong-secret"]
    with serving(store, catalog, *VEND, *wrong) as bad:
        refused(bad.send(T + "/token"), 500, "STS answered 403")
        assert "a-wrong-secret" not in bad.log()
