"""Spent streams, clashing datasets, rewrites from a scan, and secrets."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import lochan
import pyarrow as pa
import pytest
from lochan._lake import ConnectionSettings

from tests.python.helpers import every_kind, frame, make_table, rows_of
from tests.support.helpers import on_lab
from tools import servers


@every_kind
@pytest.mark.parametrize("target", [{"partition": {"d": "a"}}, {"dynamic": False}, {}])
def test_a_stream_that_was_read_is_refused(py, using, target):
    t = make_table(py, using)
    stream = frame((1, "a")).to_reader()
    t.overwrite(stream, **target)
    with pytest.raises(lochan.InvalidArgumentError, match="anew"):
        t.overwrite(stream, **target)
    assert rows_of(t.scan()) == [(1, "a")]


def test_so_is_one_that_another_library_read_but_not_an_empty_table(py):
    t = make_table(py)
    t.append(frame((1, "a")))
    stream = frame((2, "a")).to_reader()
    stream.read_all()
    with pytest.raises(lochan.InvalidArgumentError, match="give an empty table"):
        t.overwrite(stream, dynamic=False)
    with pytest.raises(lochan.InvalidArgumentError, match="give an empty table"):
        py.sql("INSERT OVERWRITE t PARTITION (d = 'a') SELECT v FROM spent", spent=stream)
    t.overwrite(frame(), dynamic=False)
    assert rows_of(t.scan()) == []


@pytest.mark.parametrize(
    ("columns", "message"), [({"v": ["x"], "w": [1]}, "Column 'v' is BIGINT"), ({"v": [2]}, "has the column 'w'")]
)
def test_a_dataset_refuses_columns_that_clash(tmp_path, columns, message):
    lochan.write_dataset(pa.table({"v": [1], "w": [1], "d": [1]}), tmp_path, partition_by=["d"])
    with pytest.raises(lochan.InvalidArgumentError, match=message):
        lochan.write_dataset(pa.table(columns | {"d": [2]}), tmp_path, partition_by=["d"])
    assert not (tmp_path / "d=2").exists()


@on_lab
@every_kind
def test_an_overwrite_from_its_own_scan_loses_no_append(py, lake, lab, using):
    t = make_table(py, using)
    t.append(frame((1, "a"), (2, "a")))
    lab.fault("hang_after", op="GetObject", key=r"\.parquet$", nth=1)
    with ThreadPoolExecutor(1) as pool:
        rewriting = pool.submit(t.overwrite, t.scan(where="v > 1"))
        lab.wait_until_held()
        lake.sql("INSERT INTO t VALUES (3, 'a')")
        lab.heal()
        rewriting.result()
    assert rows_of(t.scan()) == [(2, "a"), (3, "a")]


def test_a_frame_is_part_of_the_write_that_reads_it(py):
    make_table(py)
    for landed in False, True:
        assert py.sql("INSERT INTO t FROM f", f=frame((1, "a")), commit_id="c").write.landed_before == landed
    with pytest.raises(lochan.AlreadyExistsError, match="Another write"):
        py.sql("INSERT INTO t FROM f", f=frame((2, "a")), commit_id="c")


def test_a_csv_dataset_has_one_header_unless_all_of_it_is_replaced(tmp_path):
    lochan.write_dataset(pa.table({"a": [1]}), tmp_path, format="csv")
    with pytest.raises(lochan.InvalidArgumentError, match="has the column 'a'"):
        lochan.write_dataset(pa.table({"x": [1]}), tmp_path, format="csv")
    lochan.write_dataset(pa.table({"x": [1]}), tmp_path, format="csv", mode="overwrite")
    assert [file.read_text() for file in tmp_path.glob("*.csv")] == ["x\n1\n"]


def test_the_later_task_wins_a_key(py):
    py.sql("CREATE TABLE t (k INT PRIMARY KEY, task INT)")
    write = py.table("t").begin_append()
    keys = [range(100), range(90, 100), range(95, 100)]
    staged = [py.stage(write, pa.table({"k": some, "task": [n] * len(some)}), task=n) for n, some in enumerate(keys)]
    py.commit(write, reversed(staged))
    assert rows_of(py.sql("SELECT task, min(k) FROM t GROUP BY task")) == [(0, 0), (1, 90), (2, 95)]


@every_kind
def test_the_rows_that_go_are_counted_or_unknown(py, using):
    t = make_table(py, using)
    assert t.append(frame((1, "a"), (2, "a"))).deleted_rows == 0
    assert t.overwrite(frame((3, "a"))).deleted_rows == (None if using == "parquet" else 2)


@on_lab
def test_a_job_gets_only_references_to_secrets(store, s3_options, tmp_path):
    (tmp_path / "key").write_text(servers.SECRET_KEY + "\n")
    for secret in servers.SECRET_KEY, lochan.Secret(file=tmp_path / "key"):
        packed = pickle.dumps(
            ConnectionSettings.of(store.url, None, s3_options | {"s3.secret-key": secret}).without_secrets()
        )
        assert servers.SECRET_KEY.encode() not in packed
        with pickle.loads(packed).connect() as connected:
            assert rows_of(connected.sql("SHOW DATABASES")) == [("default",)]
    with pytest.raises(lochan.NotFoundError, match="NO_SUCH_KEY"):
        lochan.connect(store.url, options=s3_options | {"s3.secret-key": lochan.Secret(variable="NO_SUCH_KEY")})
