"""Flink's streaming jobs, with Paimon's own connector, beside lochan."""

import re
import threading

import pytest

from tests.support.flink_sql import flink, served_catalog, started
from tests.support.manual import run_blocks
from tools.program import ROOT

STREAMING = {"runtime-mode": "streaming"}
CHANGES = [
    "INSERT INTO t SELECT range, range FROM range(40, 70)",
    "UPDATE t SET v = v + 100 WHERE id % 3 = 0",
    "DELETE FROM t WHERE id % 5 = 1",
    "OPTIMIZE t",
    "MERGE INTO t USING (SELECT range AS id FROM range(60, 80)) s ON t.id = s.id "
    "WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)",
    "INSERT INTO t VALUES (999, 999)",
]


@pytest.fixture
def files(lake):
    return lake.using("--catalog", "filesystem")


def test_the_manuals_flink_sql_reads_the_manuals_table(tmp_path):
    page = "docs/guides/share-with-flink.md"
    run_blocks(page, tmp_path)
    [warehouse] = tmp_path.glob("tmp.*")
    script = re.search(r"```sql\n(.*?);\n```", (ROOT / page).read_text(), re.DOTALL)[1]
    statements = script.replace("/path/of/the/warehouse", str(warehouse)).split(";\n")
    assert flink({"warehouse": tmp_path / "unused"}, tmp_path, *statements)[-1] == ["+I[1, 9]", "+I[2, 20]"]


@pytest.mark.parametrize(
    "options",
    [
        "'changelog-producer' = 'lookup', 'deletion-vectors.enabled' = 'true', 'bucket' = '-1'",
        pytest.param("'changelog-producer' = 'input'", marks=pytest.mark.exhaustive),
        pytest.param("'changelog-producer' = 'full-compaction'", marks=pytest.mark.exhaustive),
        pytest.param(
            "'changelog-producer' = 'none', 'deletion-vectors.enabled' = 'true'", marks=pytest.mark.exhaustive
        ),
    ],
    ids=["lookup", "input", "full-compaction", "none"],
)
def test_a_stream_ends_with_the_rows_of_the_table(files, store, tmp_path, options):
    files.sql(f"CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT) TBLPROPERTIES ({options})")
    files.sql("INSERT INTO t SELECT range, 0 FROM range(50)")
    query = "SELECT * FROM t /*+ OPTIONS('continuous.discovery-interval' = '100 ms') */"
    seen, printed = {}, []
    with started({"warehouse": store.url}, tmp_path, [query], STREAMING) as job:
        deadline = threading.Timer(180, job.kill)
        deadline.start()
        for line in job.stdout:
            printed.append(line)
            if not (change := re.fullmatch(r"([-+])[IUD]\[(\d+), (\d+)]\n", line)):
                continue
            if not seen:
                files.sql(";".join(CHANGES))
            seen.pop(int(change[2]), None)
            if change[1] == "+":
                seen[int(change[2])] = int(change[3])
            if 999 in seen:
                break
        deadline.cancel()
    assert seen == dict(files.rows("FROM t")), "".join(printed[-40:])


@pytest.mark.parametrize(
    "options",
    [
        "'bucket' = '-1', 'dynamic-bucket.target-row-num' = '400', 'deletion-vectors.enabled' = 'true'",
        pytest.param("'bucket' = '-2'", marks=pytest.mark.exhaustive),
        pytest.param("'bucket' = '2', 'changelog-producer' = 'lookup'", marks=pytest.mark.exhaustive),
    ],
    ids=["dynamic", "postponed", "fixed"],
)
def test_nothing_is_lost_when_lochan_compacts_what_flink_is_writing(lake, served, tmp_path, options):
    ours = lake.using("--catalog", served.url)
    ours.sql(f"CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT) TBLPROPERTIES ({options}, 'write-only' = 'true')")
    source = (
        "CREATE TEMPORARY TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '600', "
        "'fields.n.kind' = 'sequence', 'fields.n.start' = '0', 'fields.n.end' = '2999')"
    )
    statements = [source, "INSERT INTO t SELECT MOD(n, 1000), n FROM numbers"]
    with started(served_catalog(served), tmp_path, statements, STREAMING | {"checkpointing.interval": "300ms"}) as job:
        while job.poll() is None:
            ours.sql("OPTIMIZE t")
        assert job.returncode == 0, job.stdout.read()
    kinds = "".join(kind[0] for kind in ours.column('SELECT commit_kind FROM "t$snapshots" ORDER BY snapshot_id'))
    assert re.search("AC+A+C", kinds), "the compactions did not overlap the job"
    assert ours.rows("OPTIMIZE t; FROM t ORDER BY id") == [(i, i + 2000) for i in range(1000)]
