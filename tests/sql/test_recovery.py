"""What is left when a write to a directory table, or its recovery, stops at any request."""

import itertools
import json
import signal

import pytest

from tests.helpers import T, create, data_files, markers, on_every_store, on_lab

COMPLETE = "CompleteMultipartUpload"
OLD = [(0, "a"), (0, "b")]
NEW = [(1, "a"), (1, "b")]
FILL = "INSERT OVERWRITE t VALUES (0, 'a'), (0, 'b')"
OVERWRITE = "INSERT OVERWRITE t VALUES (1, 'a'), (1, 'b')"
APPEND = "INSERT INTO t VALUES (1, 'a'), (1, 'b')"
ROWS = "FROM t ORDER BY ALL"
# Each write's rows and markers afterwards.
WRITES = {
    "append": (APPEND, OLD + NEW, ["d=a", "d=b"]),
    "overwrite": (OVERWRITE, NEW, ["d=a", "d=b"]),
    "truncate": ("TRUNCATE TABLE t", [], []),
    "drop": ("ALTER TABLE t DROP PARTITION (d = 'a')", OLD[1:], ["d=b"]),
}


@pytest.fixture(autouse=True)
def table(lake, with_sqlite):
    lake.sql(create("v INT, d STRING", "d") + FILL)


def finish(job):
    out, said = job.communicate()
    return job.returncode, [tuple(json.loads(line).values()) for line in out.splitlines()], said


def kill(lab, job):
    job.kill()
    job.communicate()
    lab.call("faults", method="DELETE")
    lab.call("release", {"drop": True})
    lab.call("wait?in_flight=0")


def held_at(lake, lab, statement, **rule):
    lab.fault("hang", **{"nth": 1} | rule)
    job = lake.start("sql", "-c", statement)
    lab.wait_until_held()
    return job


def crash_midway(lake, lab, statement=OVERWRITE):
    kill(lab, held_at(lake, lab, statement, op=COMPLETE, key="d=b/"))


def stop_at(lake, lab, how, nth, *arguments):
    """Returns the exit code, or None for a kill, and whether the program came to that request."""
    lab.fault("hang_after" if how == "kill" else how, nth=nth, times=0 if how == "error" else 1)
    job = lake.using("-ostorage.max-attempts=1", "-olock.enabled=false").start(*arguments)
    while how == "kill" and job.poll() is None:
        if lab.call("stats")["held"]:
            kill(lab, job)
            return None, True
    job.communicate()
    [rule] = lab.call("faults")
    lab.heal()
    return job.returncode, rule["seen"] >= nth


def recovered_state(lake, store, lab):
    lake.run("recover", "t", "--older-than", "0s")
    found = lake.rows(f'{ROWS}; SELECT -1, sum(record_count)::INT, sum(file_count)::INT FROM "t$partitions"')
    *rows, (_, records, files) = found
    assert records == len(rows) and files == len(data_files(store)) and lab.uploads() == []
    return rows, markers(store)


@on_lab
@pytest.mark.parametrize("how", ["error", "drop", "kill"])
@pytest.mark.parametrize("write", WRITES)
def test_a_write_that_stops_at_any_request_leaves_the_old_rows_or_the_new(lake, store, lab, write, how):
    statement, new_rows, new_markers = WRITES[write]
    old, new = (OLD, ["d=a", "d=b"]), (new_rows, new_markers)
    for nth in itertools.count(1):
        code, reached = stop_at(lake, lab, how, nth, "sql", "-c", statement)
        read_code, rows, said = finish(lake.using("-ocommit-wait-timeout=0s").start("sql", "-c", ROWS))
        assert rows in (OLD, new_rows) if read_code == 0 else "commit" in said, (nth, said)
        state = recovered_state(lake, store, lab)
        assert state in {0: [new], 1: [old], 3: [old, new], None: [old, new]}[code], (nth, code)
        if not reached:
            break
        if state != old:
            lake.sql(FILL)
    assert code == 0 and nth > 8


@on_lab
@pytest.mark.parametrize("how", ["error", "kill"])
def test_a_recovery_that_stops_at_any_request_can_be_run_again(lake, store, lab, how):
    lake.flags.append("-olock.enabled=false")
    for nth in itertools.count(1):
        crash_midway(lake, lab)
        code, reached = stop_at(lake, lab, how, nth, "recover", "t")
        assert recovered_state(lake, store, lab) == (NEW, ["d=a", "d=b"]), nth
        if not reached:
            break
        lake.sql(FILL)
    assert code == 0 and nth > 8


@pytest.fixture
def unlocked(lake, table):
    lake.flags.append("-olock.enabled=false")


@on_lab
def test_without_its_record_a_crash_does_lose_rows(lake, store, lab, unlocked):
    crash_midway(lake, lab)
    for path in store.files(f"{T}/_lochan/log"):
        store.delete(f"{T}/_lochan/log/{path}")
    assert lake.rows(ROWS) not in (OLD, NEW)


@on_lab
def test_after_a_crash_readers_are_refused_and_the_next_writer_finishes_it(lake, store, lab, unlocked):
    crash_midway(lake, lab)
    lab.reset()
    assert "lochan recover" in lake.fails(ROWS)
    lake.run("wait", "t", "d=a", "--timeout", "0", code=124)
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


@on_lab
@pytest.mark.parametrize(
    "rule",
    [
        {"op": "PutObject", "key": r"\.commit$"},
        {"op": "PutObject", "key": r"\.decision$"},
        {"op": "DeleteObjects", "key": "parquet"},
        {"op": COMPLETE, "key": "d=b/"},
        {"op": "PutObject", "key": r"\.closed$"},
    ],
    ids=["record", "decision", "clean-up", "publish", "close"],
)
def test_a_writer_that_stalls_past_its_lease_harms_no_later_commit(lake, store, lab, unlocked, rule):
    stalled = held_at(lake.using("-oheartbeat-lease=2s"), lab, OVERWRITE, **rule)
    stalled.send_signal(signal.SIGSTOP)
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'), (2, 'b')")
    lab.heal()
    stalled.send_signal(signal.SIGCONT)
    code, _, said = finish(stalled)
    # Without a record it had no place in the order yet, so it comes last.
    expected = NEW if "commit" in rule["key"] else [(2, "a"), (2, "b")]
    assert code == (1 if "decision" in rule["key"] else 0), said
    assert recovered_state(lake, store, lab) == (expected, ["d=a", "d=b"])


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
        (lambda record: record.replace(b'"version":1', b'"version":2'), "version 2"),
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
def test_a_commit_whose_upload_is_gone_can_be_abandoned(lake, store, lab, unlocked):
    crash_midway(lake, lab)
    for key, upload in lab.uploads():
        store.client.abort_multipart_upload(Bucket=store.url.split("/")[2], Key=key, UploadId=upload)
    assert "--abandon" in lake.run("recover", "t", code=1).stderr
    assert "--abandon" in lake.fails(ROWS)
    assert "d=b has lost the rows" in lake.run("recover", "t", "--abandon").stdout
    assert "d=b" not in markers(store)
    lake.sql(OVERWRITE)
    assert recovered_state(lake, store, lab) == (NEW, ["d=a", "d=b"])
