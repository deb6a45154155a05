"""A scan as tasks for other processes."""

import json
import pickle

import lochan
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.paimon.test_paimon_shared import cases  # noqa: F401
from tests.python.helpers import every_kind, frame, make_table, rows_of
from tests.support.helpers import MANAGED, on_every_store, on_lab
from tests.support.iceberg_builder import Builder, column
from tests.support.outside_data import outside_data
from tools import servers


def by_tasks(py, scan, size=1):
    tasks = pickle.loads(pickle.dumps(scan.tasks(size)))
    return sorted((row for task in tasks for row in rows_of(py.read(task))), key=repr)


@on_every_store
@every_kind
def test_tasks_give_each_wanted_row_once(py, using):
    t = make_table(py, using)
    for start in (0, 10):
        t.append(frame(*((start + i, "abc"[i % 3]) for i in range(9)), (start, None)))
    for scan in (t.scan(), t.scan(["d"], "v > 3 AND d <> 'b'"), t.scan(where="d IS NULL"), t.scan(where="1 = 2")):
        assert by_tasks(py, scan) == by_tasks(py, scan, 1 << 30) == rows_of(scan)
    assert [len(t.scan(where="d = 'a'").tasks(size)) for size in (1, 1 << 30)] == [2, 1]
    assert sum(py.read(task).to_arrow().num_rows for task in t.scan([]).tasks()) == 20


def test_the_files_of_a_merge_stay_together(py):
    py.sql("CREATE TABLE t (v INT, d STRING, PRIMARY KEY (v)) TBLPROPERTIES ('bucket' = '2')")
    t = py.table("t")
    for name in "ab":
        t.append(frame(*((i, name) for i in range(20))))
    py.sql("DELETE FROM t WHERE v >= 10")
    assert [len(task.files) for task in t.scan().tasks(1)] == [3, 3]
    assert by_tasks(py, t.scan()) == [(i, "b") for i in range(10)]
    assert by_tasks(py, t.scan(where="d = 'a'")) == []


def test_tables_that_other_engines_wrote(cases):  # noqa: F811
    py = lochan.connect(outside_data("paimon"), catalog="filesystem")
    for case in cases:
        scan = py.table(case["table"]).scan(version=case["snapshot"])
        assert repr(by_tasks(py, scan)) == repr(rows_of(scan)), case["table"]


def test_iceberg_deletes_travel_with_their_tasks(py, tmp_path):
    key = column(1, "id", "long")
    t = Builder(tmp_path / "ice", key, column(2, "p", "int"), spec=[(2, "identity", "int")])
    files = [t.data([(10 * p + i, p) for i in range(4)], (p,)) for p in range(3)]
    t.commit(*files)
    t.commit(t.positions([(files[0], 1)], (0,)), *t.vectors((files[1], [0, 2])), t.equality([key], [(23,)], (2,)))
    py.sql(f"CREATE TABLE t USING iceberg LOCATION '{tmp_path}/ice'")
    scan = py.table("t").scan("id")
    tasks = scan.tasks(1)
    t.commit(t.equality([key], [(20,)], (2,)))
    assert sorted(row[0] for task in tasks for row in rows_of(py.read(task))) == [0, 2, 3, 11, 13, 20, 21, 22]
    assert by_tasks(py, scan, 1 << 30) == rows_of(scan)


def test_a_large_file_is_shared_by_its_row_groups(py, store):
    py.sql("CREATE TABLE t (n BIGINT) USING parquet")
    pq.write_table(
        pa.table({"n": range(450000)}),
        store.root / "default.db/t/a.parquet",
        50000,
        compression="none",
        use_dictionary=False,
    )
    parts = [
        py.read(task).to_arrow()["n"].to_pylist() for task in py.table("t").scan(where="n >= 100000").tasks(1 << 20)
    ]
    assert [len(part) for part in parts] == [50000, 150000, 150000]
    assert [n for part in parts for n in part] == list(range(100000, 450000))


@on_lab
def test_a_worker_lists_nothing_and_needs_no_catalog(py, lab, s3_options):
    make_table(py).append(frame((1, "a"), (2, "b")))
    task = py.table("t").scan().tasks(1)[0]
    lab.reset()
    assert rows_of(lochan.connect("", options=s3_options).read(task)) == [(1, "a")]
    assert [entry["op"] for entry in lab.log()] == ["GetObject"]


def test_a_task_of_replaced_files_reads_the_kept_ones_or_fails_and_is_never_empty(py):
    t = make_table(py)
    t.append(frame((1, "a")))
    (task,) = t.scan().tasks()
    t.overwrite(frame((2, "a")))
    assert rows_of(py.read(task)) == [(1, "a")]
    py.sql("VACUUM t RETAIN 0 HOURS")
    with pytest.raises(lochan.StaleReadError):
        py.read(task).to_arrow()


def test_what_cannot_be_a_task_is_refused(py):
    t = make_table(py, "paimon")
    t.append(frame((1, "a")))
    (task,) = t.scan().tasks()
    with pytest.raises(lochan.UnsupportedError, match="no files to split"):
        py.table('"t$snapshots"').scan().tasks()
    with pytest.raises(lochan.InvalidArgumentError, match="another release"):
        py.read(lochan.ScanTask(task.files, task.size, b"\x7f" + task._saved[1:]))
    py.sql("ALTER TABLE t RENAME COLUMN v TO w")
    with pytest.raises(lochan.StaleReadError, match="columns of default.t have changed"):
        py.read(task)


@on_lab
@every_kind
def test_what_is_pickled_holds_no_secret(store, s3_options, postgresql, using):
    py = lochan.connect(store.url, catalog=postgresql.address(postgresql.new_database()), options=s3_options)
    t = make_table(py, using, MANAGED if using == "parquet" else "")
    write = t.begin_append()
    staged = py.stage(write, frame((1, "a")), task=0)
    py.commit(write, [staged])
    if using == "paimon":
        schema = json.loads(store.get("default.db/t/schema/schema-0"))
        schema["options"]["s3.secret-key"] = servers.SECRET_KEY
        store.put("default.db/t/schema/schema-0", json.dumps(schema).encode())
    pickled = pickle.dumps([write, staged, t.scan().tasks()])
    assert b"default.db/t/" in pickled and b"/d=a/" in pickled
    assert not any(secret.encode() in pickled for secret in (servers.ACCESS_KEY, "s3cret", "postgresql"))


def test_others_can_read_the_footers_for_analyze(py, store):
    t = make_table(py, properties=MANAGED)
    t.append(frame(*((i, str(i)) for i in range(70))))
    store.put("default.db/t/d=0/more.parquet", store.get(next(path for path in store.files() if "/d=1/" in path)))
    batches = []

    def analyze(row_counter):
        py._row_counter = row_counter
        py.table("t").analyze()

    analyze(lambda given: batches.extend(given) or sum(map(py._connection.count_rows, given), []))
    assert (len(batches), [p.record_count for p in t.partitions()]) == (2, [2] + [1] * 69)
    with pytest.raises(ZeroDivisionError):
        analyze(lambda given: 1 / 0)
    with pytest.raises(lochan.StorageError, match="counted 1 of 71"):
        analyze(lambda given: [1])


@pytest.mark.parametrize("where", ["d = (current_date - 1)::TEXT", "v < epoch(now())", "v < random()", "v IN (FROM u)"])
def test_a_condition_on_which_tasks_could_disagree_is_refused(py, where):
    t = make_table(py)
    py.sql("CREATE TABLE u USING parquet AS SELECT 1 AS v")
    with pytest.raises(lochan.InvalidArgumentError, match="as a constant"):
        t.scan(where=where).tasks()
    assert t.scan(where="v IN (1, 2) AND d < upper('a')").tasks() == []
