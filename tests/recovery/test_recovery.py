"""Readers, writers and `lochan recover` after a crash, and beside one another."""

import pytest

from tests.support.crashes import (
    APPEND,
    BOTH,
    COMPLETE,
    NEW,
    OLD,
    OVERWRITE,
    ROWS,
    crash_midway,
    fill,
    finish,
    held_at,
    kill,
    recovered_state,
)
from tests.support.helpers import T, data_files, markers, on_disk_and_lab, on_every_store, on_lab, parquet
from tests.support.issuers import limited_to

STATISTICS = 'SELECT record_count, file_count FROM "t$partitions" ORDER BY ALL'


pytestmark = pytest.mark.on_shared_catalogs


@pytest.fixture(autouse=True)
def table(lake, with_sqlite):
    fill(lake)


@pytest.fixture
def unlocked(lake, table):
    lake.flags.append("-olock.enabled=false")


@on_lab
@pytest.mark.each_catalog
def test_after_a_crash_readers_are_refused_and_the_next_writer_finishes_it(lake, store, lab, unlocked):
    crash_midway(lake, lab)
    lab.reset()
    assert "lochan recover" in lake.fails(ROWS)
    lake.run("wait", "t", "d=a", "--timeout", "0", code=1)
    assert "finish" in lake.run("recover", "--dry-run").stdout
    assert all(entry["op"].startswith(("Get", "Head", "List")) for entry in lab.log())
    lake.sql("INSERT INTO t VALUES (2, 'c')")
    assert lake.rows(ROWS) == [*NEW, (2, "c")] and markers(store) == ["d=a", "d=b", "d=c"]


@on_lab
def test_a_reader_waits_for_a_live_commit(lake, lab, unlocked):
    writer = held_at(lake, lab, OVERWRITE, op=COMPLETE, key="d=b/")
    assert "commit" in lake.fails("CALL sys.mark_partition_done(table => 't', partitions => 'd=a')")
    reader = lake.start("sql", "-c", ROWS)
    assert "Waiting for" in reader.stderr.readline()
    lab.heal()
    assert finish(writer)[0] == 0 and finish(reader)[1] == NEW


@on_lab
def test_recovery_sweeps_only_a_dead_jobs_uploads(lake, store, lab, unlocked):
    kill(lab, held_at(lake, lab, APPEND, op="UploadPart", nth=2))
    dead = lab.uploads()
    store.client.create_multipart_upload(Bucket=store.url.split("/")[2], Key=f"{store.prefix}{T}/d=a/data-x.parquet")
    live = held_at(lake, lab, APPEND, op="PutObject", key=r"\.commit$")
    before = lab.uploads()
    lake.run("recover")
    assert dead and sorted(lab.uploads()) == sorted(upload for upload in before if upload not in dead)
    lab.heal()
    assert finish(live)[0] == 0 and lake.rows(ROWS) == OLD + NEW


@on_every_store
@pytest.mark.parametrize("lock", ["true", "false"])
def test_overwrites_at_once_leave_one_writers_rows(lake, store, lock):
    racing = lake.using(f"-olock.enabled={lock}")
    jobs = [racing.start("sql", "-c", f"INSERT OVERWRITE t VALUES ({v}, 'a'), ({v}, 'b')") for v in range(1, 5)]
    jobs += [racing.start("sql", "-c", ROWS) for _ in range(2)]
    results = [finish(job) for job in jobs]
    assert [code for code, _, _ in results[:4]] == [0] * 4, results
    # A reader whose files are deleted under it may fail, but never gets a mixture.
    for rows in [*(rows for code, rows, _ in results[4:] if code == 0), lake.rows(ROWS)]:
        assert rows == [(rows[0][0], "a"), (rows[0][0], "b")]
    assert rows != OLD and store.staged() == []


@on_every_store
@pytest.mark.parametrize("using", ["parquet", "paimon"])
def test_a_write_with_a_commit_id_lands_once(lake, using):
    lake.sql(f"CREATE TABLE u (v INT) USING {using}")
    for commit_id in ["night/1", "night/1", "night/2"]:
        lake.using("--commit-id", commit_id).sql("INSERT INTO u VALUES (1)")
    assert lake.column("FROM u") == [1, 1]


@on_lab
def test_a_retry_after_a_crash_does_not_append_twice(lake, lab, unlocked):
    named = lake.using("--commit-id", "night")
    crash_midway(named, lab, APPEND)
    named.sql(APPEND)
    assert lake.rows(ROWS) == OLD + NEW


@on_lab
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record[: len(record) // 2], "commit"),
        (lambda record: record.replace(b'"version":2', b'"version":3'), "version 3"),
        (lambda record: record.replace(b"data-", b"../../../data-"), "commit"),
    ],
    ids=["cut", "newer", "outside"],
)
def test_a_record_that_cannot_be_trusted_stops_recovery(lake, store, lab, unlocked, damage, message):
    crash_midway(lake, lab)
    path = max(path for path in store.files() if path.endswith(".commit"))
    assert damage(store.get(path)) != store.get(path)
    store.put(path, damage(store.get(path)))
    before = data_files(store), lab.uploads()
    assert message in lake.run("recover", "t", code=1).stderr
    assert (data_files(store), lab.uploads()) == before


@on_lab
def test_a_commit_that_kept_no_files_and_whose_upload_is_gone_can_be_abandoned(lake, store, lab, unlocked):
    lake.flags.append("-ohistory.retention=0")
    crash_midway(lake, lab)
    for key, upload in lab.uploads():
        store.client.abort_multipart_upload(Bucket=store.url.split("/")[2], Key=key, UploadId=upload)
    assert "--abandon" in lake.run("recover", "t", code=1).stderr
    assert "--abandon" in lake.fails(ROWS)
    assert "d=b has lost old rows" in lake.run("recover", "t", "--abandon").stdout
    assert "d=b" not in markers(store)
    lake.sql(OVERWRITE)
    assert recovered_state(lake, store) == (NEW, BOTH)


@on_lab
def test_a_commit_that_another_tool_got_into_blocks_only_its_partitions_until_they_are_overwritten(
    lake, store, lab, unlocked
):
    crash_midway(lake, lab)
    store.put(f"{T}/d=b/theirs.parquet", parquet(v=[9]))
    assert "Another tool has written" in lake.sql("INSERT INTO t VALUES (2, 'c')")
    assert "d=b/theirs.parquet" in data_files(store) and lake.rows("FROM t WHERE d = 'c'") == [(2, "c")]
    for statement in [ROWS, "INSERT INTO t VALUES (3, 'b')", "ANALYZE TABLE t COMPUTE STATISTICS"]:
        assert "theirs.parquet" in lake.fails(statement)
    assert lake.rows("INSERT OVERWRITE t VALUES (4, 'a'); FROM t WHERE d = 'a'") == [(4, "a")]
    assert "--abandon" in lake.fails("FROM t WHERE d = 'b'")
    store.put(f"{T}/d=b/_SUCCESS", b"")
    lake.run("wait", "t", "d=b", "--timeout", "0", code=1)
    lake.run("wait", "t", "d=a", "--timeout", "0")
    lake.sql("INSERT OVERWRITE t VALUES (5, 'b')")
    assert recovered_state(lake, store) == ([(2, "c"), (4, "a"), (5, "b")], [*BOTH, "d=c"])


@on_lab
@pytest.mark.parametrize("query", ["FROM t", ROWS])
@pytest.mark.parametrize(
    "rule",
    [{"op": "ListObjectsV2", "key": "/t/(d=.*)?$"}, {"op": "GetObject", "key": "d=a/.*parquet"}],
    ids=["listing", "reading"],
)
def test_a_reader_starts_again_if_its_files_go_before_its_first_row(lake, lab, unlocked, rule, query):
    lake.flags.append("-ohistory.retention=0")
    reader = held_at(lake, lab, query, **rule)
    lake.sql(OVERWRITE)
    lab.heal()
    code, rows, said = finish(reader)
    assert (code, sorted(rows)) == (0, NEW), said


@on_disk_and_lab
def test_a_reader_that_counts_while_100_rows_become_70_gets_one_or_the_other(lake, unlocked):
    lake.sql("INSERT OVERWRITE t SELECT range, chr(97 + range::INT % 10) FROM range(100)")
    writer = lake.start("sql", "-c", "INSERT OVERWRITE t SELECT range, chr(97 + range::INT % 10) FROM range(70)")
    counts = []
    while writer.poll() is None:
        counts += lake.column("SELECT count(*) FROM t;" * 10)
    counts += lake.column("SELECT count(*) FROM t")
    assert finish(writer)[0] == 0 and counts[-1] == 70
    assert set(counts) <= {100, 70} and counts == sorted(counts, reverse=True)


@on_lab
@pytest.mark.parametrize("query", [ROWS, "SELECT count(*) FROM t WHERE d = 'a'"])
def test_a_query_spends_two_requests_on_the_log(lake, lab, query):
    lab.reset()
    lake.sql(query)
    assert [entry["op"] for entry in lab.log() if "_lochan/" in entry["key"]] == ["ListObjectsV2"] * 2


@pytest.mark.parametrize("store", ["minio"], indirect=True)
def test_read_only_credentials_are_enough_to_read_and_to_wait(lake, store, unlocked):
    allowed = {"Effect": "Allow", "Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::*"]}
    reader = limited_to(lake, store, {"Version": "2012-10-17", "Statement": [allowed]})
    assert "AccessDenied" in reader.fails(OVERWRITE)
    assert reader.rows(ROWS) == OLD
    reader.run("wait", "t", "d=a", "--timeout", "0")
    # Without its last file, the commit that filled the table is open, and its job is gone.
    store.delete(f"{T}/_lochan/log/000000000001.closed")
    assert "lochan recover" in reader.fails(ROWS)
    lake.run("recover")
    assert reader.rows(ROWS) == OLD


@on_lab
@pytest.mark.parametrize("noscan", ["", "NOSCAN"])
def test_analyze_waits_for_a_half_done_commit(lake, lab, unlocked, noscan):
    writer = held_at(lake, lab, OVERWRITE + ", (2, 'b')", op=COMPLETE, key="d=b/")
    analyze = lake.start("sql", "-c", f"ANALYZE TABLE t COMPUTE STATISTICS {noscan}")
    assert "Waiting for" in analyze.stderr.readline()
    lab.heal()
    assert finish(writer)[0] == finish(analyze)[0] == 0
    assert lake.rows(STATISTICS) == [(1, 1), (2, 1)]


@on_lab
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT INTO t VALUES (1, 'b')", [(1, 1), (2, 2)]),
        ("INSERT OVERWRITE t VALUES (1, 'b'), (2, 'b')", [(1, 1), (2, 1)]),
    ],
    ids=["append", "overwrite"],
)
def test_analyze_keeps_the_statistics_of_a_commit_that_overtook_it(lake, lab, unlocked, statement, expected):
    analyze = held_at(lake, lab, "ANALYZE TABLE t COMPUTE STATISTICS", op="GetObject", key="d=b/.*parquet")
    lake.sql(statement)
    lab.heal()
    code, _, said = finish(analyze)
    assert code == 0 and "Written meanwhile" in said
    assert lake.rows(STATISTICS) == expected
