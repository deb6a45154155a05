"""Writes that many workers stage and one process commits."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import lochan
import pyarrow as pa
import pytest

from tests.python.helpers import every_kind, frame, if_marked, kinds_with_markers, make_table, rows_of, start_python
from tests.support.crashes import COMPLETE, kill
from tests.support.helpers import MANAGED, T, markers, on_disk_and_lab, on_every_store, on_lab
from tools.servers import BUCKET

OLD = [(0, "a"), (0, "c")]
NEW = [(0, "c"), (1, "a"), (2, "a"), (2, "b")]


def staged_overwrite(py, using, **how):
    t = make_table(py, using)
    t.append(frame(*OLD))
    write = t.begin_overwrite(**how)
    return t, write, [py.stage(write, frame((1, "a")), task=0), py.stage(write, frame((2, "a"), (2, "b")), task=1)]


def leftovers(store):
    return store.staged() + list(store.files(f"{T}/_lochan/jobs"))


@pytest.mark.on_shared_catalogs
@on_every_store
@every_kind
def test_only_the_given_attempts_are_published(py, store, using):
    t, write, staged = staged_overwrite(py, using)
    py.stage(write, frame((9, "a"), (9, "z")), task=1)
    assert rows_of(t.scan()) == OLD
    done = py.commit(*pickle.loads(pickle.dumps((write, staged))))
    assert (done.rows, done.files, sorted(done.partitions)) == (3, 3, ["d=a", "d=b"])
    assert done.marked_partitions == len(if_marked(using, done.partitions))
    assert (rows_of(t.scan()), markers(store), leftovers(store)) == (NEW, if_marked(using, ["d=a", "d=b", "d=c"]), [])


@on_disk_and_lab
@every_kind
def test_after_a_commit_nothing_changes_anything(py, store, using):
    t, write, staged = staged_overwrite(py, using)
    py.commit(write, staged)
    py.abort(write)
    assert rows_of(t.scan()) == NEW
    t.overwrite(frame((5, "b")))
    late = py.stage(write, frame((9, "a")), task=0)
    assert py.commit(write, staged).landed_before and py.commit(write, [late]).landed_before
    assert (late.rows, rows_of(t.scan()), leftovers(store)) == (0, [*NEW[:3], (5, "b")], [])


@on_disk_and_lab
@every_kind
def test_after_an_abort_nothing_can_be_committed(py, store, using):
    t, write, staged = staged_overwrite(py, using)
    py.abort(write)
    with pytest.raises(lochan.ConflictError, match="has been aborted"):
        py.stage(write, frame((9, "a")), task=2)
    with pytest.raises(lochan.ConflictError, match="has been aborted"):
        py.commit(write, staged)
    assert (rows_of(t.scan()), markers(store), leftovers(store)) == (OLD, if_marked(using, ["d=a", "d=c"]), [])


@every_kind
@pytest.mark.parametrize("end", ["commit", "abort"])
def test_a_straggler_cleans_up_after_itself(py, store, using, end):
    t, write, staged = staged_overwrite(py, using)

    def slow():
        yield from frame((9, "a")).to_batches()
        if end == "commit":
            py.commit(write, staged)
        else:
            py.abort(write)

    try:
        assert py.stage(write, pa.RecordBatchReader.from_batches(t.schema, slow()), task=1).rows == 0
    except lochan.ConflictError:
        assert end == "abort"
    assert (rows_of(t.scan()), leftovers(store)) == (NEW if end == "commit" else OLD, [])


@every_kind
def test_a_write_without_rows(py, store, using):
    t = make_table(py, using)
    t.append(frame(*OLD))
    idle = t.begin_append()
    assert not py.commit(idle, [py.stage(idle, frame(), task=0)]).landed_before
    assert py.commit(idle, []).landed_before
    assert py.commit(t.begin_overwrite(partition={"d": "a"}), []).marked_partitions == (using != "iceberg")
    assert (rows_of(t.scan()), leftovers(store)) == ([(0, "c")], [])


@every_kind
def test_a_job_that_is_run_again_under_its_commit_id_lands_once(py, store, using):
    t = make_table(py, using)
    first, second = t.begin_append(commit_id="night"), t.begin_append(commit_id="night")
    staged = [py.stage(write, frame((1, "a")), task=0) for write in (first, second)]
    assert [py.commit(first, staged[:1]).landed_before, py.commit(second, staged[1:]).landed_before] == [False, True]
    third = t.begin_append(commit_id="night")
    assert py.commit(third, [py.stage(third, frame((1, "a")), task=0)]).landed_before
    assert (rows_of(t.scan()), leftovers(store)) == ([(1, "a")], [])


@every_kind
def test_committers_that_race_commit_once(py, store, using):
    t = make_table(py, using)
    write = t.begin_append()
    attempts = [[py.stage(write, frame((1, "a")), task=0)] for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        done = list(pool.map(lambda staged: py.commit(write, staged), attempts * 2))
    assert sorted(one.landed_before for one in done) == [False, True, True, True]
    assert (rows_of(t.scan()), store.staged()) == ([(1, "a")], [])


@kinds_with_markers
def test_what_is_wrong_is_refused_before_any_data(py, store, using):
    t = make_table(py, using)
    with pytest.raises(lochan.InvalidArgumentError, match="Column 'v' is INT"):
        t.begin_append(schema=pa.schema({"v": pa.list_(pa.int32()), "d": pa.string()}))
    py.sql("ALTER TABLE t SET TBLPROPERTIES ('partition.mark-done-action' = 'done-partition')")
    with pytest.raises(lochan.UnsupportedError, match="done-partition"):
        t.begin_append()
    assert leftovers(store) == []


@every_kind
def test_wrong_parts_are_refused_and_the_write_stays_open(py, using):
    t, write, staged = staged_overwrite(py, using)
    with pytest.raises(lochan.InvalidArgumentError, match="task 0 are given twice"):
        py.commit(write, [*staged, py.stage(write, frame((1, "a")), task=0)])
    with pytest.raises(lochan.InvalidArgumentError, match="another write"):
        py.commit(write, [*staged, py.stage(t.begin_append(), frame((1, "a")), task=2)])
    py.commit(write, staged)
    assert rows_of(t.scan()) == NEW


def test_a_table_that_changed_meanwhile_is_not_written(py, store):
    t, write, staged = staged_overwrite(py, "parquet")
    with pytest.raises(lochan.ConflictError, match="--older-than"):
        py.sql("DROP TABLE t")
    py.sql("ALTER TABLE t ADD COLUMNS (w INT)")
    with pytest.raises(lochan.ConflictError, match="altered"):
        py.commit(write, staged)
    py.abort(write)
    assert (rows_of(t.scan(["v", "d"])), leftovers(store)) == (OLD, [])


@every_kind
def test_a_retry_finds_its_commit_though_the_table_has_changed_since(py, using):
    _, write, staged = staged_overwrite(py, using)
    py.commit(write, staged)
    py.sql("ALTER TABLE t ADD COLUMNS (w INT)")
    assert py.commit(write, staged).landed_before


@on_lab
@pytest.mark.parametrize("using", ["parquet", "paimon"])  # An Iceberg table has the id in its snapshot.
def test_a_retry_that_cannot_look_does_not_say_that_nothing_was_published(py, lab, using):
    _, write, staged = staged_overwrite(py, using)
    py.commit(write, staged)
    lab.fault("error", key="_lochan/commit-ids/", status=403, code="AccessDenied")
    with pytest.raises(lochan.CommitUnknownError, match="earlier try"):
        py.commit(write, staged)


def test_files_for_other_buckets_are_not_committed(py):
    py.sql("CREATE TABLE t (v INT PRIMARY KEY, d STRING) TBLPROPERTIES ('bucket' = '4')")
    write = py.table("t").begin_append()
    staged = py.stage(write, frame((1, "a")), task=0)
    py.sql("ALTER TABLE t SET TBLPROPERTIES ('bucket' = '8')")
    with pytest.raises(lochan.ConflictError, match="altered"):
        py.commit(write, [staged])


@on_lab
def test_any_upload_that_has_expired_stops_the_commit_before_it_deletes(py, store):
    t, write, staged = staged_overwrite(py, "parquet")
    last = store.client.list_multipart_uploads(Bucket=BUCKET)["Uploads"][-1]
    store.client.abort_multipart_upload(Bucket=BUCKET, Key=last["Key"], UploadId=last["UploadId"])
    with pytest.raises(lochan.NotFoundError, match="d=b/.*is gone"):
        py.commit(write, staged)
    assert rows_of(t.scan()) == OLD


@on_lab
def test_an_abort_stops_a_paimon_commit_that_has_published_its_files(py, lab):
    t, write, staged = staged_overwrite(py, "paimon")
    lab.fault("hang", op="PutObject", key="/manifest/", nth=1)
    with ThreadPoolExecutor(1) as pool:
        committing = pool.submit(py.commit, write, staged)
        lab.wait_until_held()
        py.abort(write)
        lab.call("release", {})
        with pytest.raises(lochan.ConflictError, match="aborted"):
            committing.result()
    assert rows_of(t.scan()) == OLD


@on_disk_and_lab
@every_kind
def test_a_sweep_spares_a_write_until_it_is_taken_for_dead(py, store, using):
    t, write, staged = staged_overwrite(py, using)
    assert [step.action for step in py.recover("t")] == ["leave"]
    assert "sweep" in [step.action for step in py.recover("t", older_than=0)]
    with pytest.raises(lochan.ConflictError, match="took it for dead"):
        py.commit(write, staged)
    assert (rows_of(t.scan()), leftovers(store)) == (OLD, [])


@on_lab
@every_kind
def test_a_worker_that_is_killed_adds_no_rows(py, lake, lab, store, using):
    t, write, staged = staged_overwrite(py, using)
    lab.fault("hang", op="UploadPart", key="d=y/")
    script = f"py.stage(pickle.loads({pickle.dumps(write)!r}), pa.table({{'v': [9, 9], 'd': ['x', 'y']}}), task=1)"
    worker = start_python(lake, script)
    lab.wait_until_held()
    kill(lab, worker)
    assert [step.action for step in py.recover("t")] == ["leave"]
    py.commit(write, staged)
    assert (rows_of(t.scan()), leftovers(store)) == (NEW, [])


@on_lab
@every_kind
@pytest.mark.parametrize("then", ["commit", "abort"])
@pytest.mark.exhaustive
def test_a_committer_killed_at_any_change_is_followed_by_another(py, lake, lab, store, using, then):
    t = make_table(py, using)
    outcomes = []
    for op in ("PutObject", COMPLETE, "DeleteObjects"):
        for nth in range(1, 40):
            t.overwrite(frame(*OLD), dynamic=False)
            write = t.begin_overwrite()
            staged = [py.stage(write, frame((1, "a")), task=0), py.stage(write, frame((2, "a"), (2, "b")), task=1)]
            lab.reset()
            lab.fault("hang_after", op=op, nth=nth)
            committer = start_python(lake, f"py.commit(*pickle.loads({pickle.dumps((write, staged))!r}))")
            while committer.poll() is None and not lab.call("stats")["held"]:
                pass
            finished = committer.poll() == 0
            kill(lab, committer)
            if then == "commit":
                py.commit(write, staged)
            else:
                py.abort(write)
            py.recover("t")
            outcomes.append(rows_of(t.scan()))
            assert outcomes[-1] in ([NEW] if then == "commit" else [OLD, NEW]), (op, nth)
            assert store.staged() == []
            if then == "commit" or using == "parquet":
                assert markers(store) == if_marked(using, sorted({f"d={d}" for _, d in outcomes[-1]})), (op, nth)
            if finished:
                break
    assert NEW in outcomes and (OLD in outcomes) == (then == "abort")


@on_lab
def test_an_abort_after_an_unknown_outcome_loses_nothing(py, lab):
    t, write, staged = staged_overwrite(py, "parquet")
    lab.fault("error", op=COMPLETE, key="d=b/", status=403, code="AccessDenied")
    with pytest.raises(lochan.CommitUnknownError):
        py.commit(write, staged)
    py.abort(write)
    with pytest.raises(lochan.CommitUnknownError, match="earlier try"):
        py.commit(write, staged)
    lab.heal()
    py.recover("t")
    assert rows_of(t.scan()) == NEW


def test_statistics_add_up_over_the_tasks(py):
    t = make_table(py, properties=MANAGED)
    write = t.begin_append()
    py.commit(write, [py.stage(write, frame((i, "a"), (i, "a")), task=i) for i in range(3)])
    assert [(p.record_count, p.file_count) for p in t.partitions()] == [(6, 3)]


@pytest.mark.parametrize("begin", ["begin_append", "begin_overwrite"])
def test_java_settles_the_tasks_rows_of_one_key_as_lochan_does(java, ours, store, begin):
    table = java.table(store.url)
    table.create("v INT, d STRING", ["v"], options={"bucket": "2", "write-only": "true"})
    table.write([{"v": i, "d": "old"} for i in range(12)])
    py = lochan.connect(store.url, catalog="filesystem")
    write = getattr(py.table("t"), begin)()
    py.commit(write, [py.stage(write, frame(*((i, str(task)) for i in range(10))), task=task) for task in (1, 2, 0)])
    py.table("t").append(frame((0, "later")))
    rows = ours.assert_reads_as(table)
    assert sorted(row["d"] for row in rows) == ["2"] * 9 + ["later"] + ["old"] * (2 if begin == "begin_append" else 0)
