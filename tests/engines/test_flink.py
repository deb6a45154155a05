"""Real Flink jobs at parallelism 4. The jobs themselves are in flink_jobs.py."""

import re

import pytest

from tests.engines.flink_process import Flink
from tests.support.helpers import create, data_files, markers
from tests.support.iceberg_builder import Builder, column
from tools import servers
from tools.program import ROOT

pytestmark = pytest.mark.one_case

on_disk_and_minio = pytest.mark.parametrize("store", ["disk", "minio"], indirect=True)
on_minio = pytest.mark.parametrize("store", ["minio"], indirect=True)

DIRECTORY = create("v BIGINT, d STRING", "d", managed="false")
PAIMON = "CREATE TABLE t (v BIGINT, d STRING) PARTITIONED BY (d);"
ICEBERG = "CREATE TABLE t (v BIGINT, d STRING) USING iceberg PARTITIONED BY (d);"
OLD = "INSERT INTO t VALUES (-1, 'p0'), (-2, 'other');"
# Each of four writers gets more than one batch.
MANY = 20_000
QUARTERS = [(task, MANY // 4) for task in range(4)]


@pytest.fixture(scope="module")
def flink(tmp_path_factory):
    process = Flink(tmp_path_factory.mktemp("flink"))
    yield process
    process.kill()


@pytest.fixture
def at(store):
    """What a Connector takes."""
    return {"warehouse": store.url, "options": store.server.options() if store.server else {}}


def values(lake):
    return lake.column("SELECT v FROM t ORDER BY v")


@on_disk_and_minio
@pytest.mark.parametrize("table", [DIRECTORY, PAIMON, ICEBERG], ids=["directory", "paimon", "iceberg"])
def test_an_overwrite_is_one_commit_of_four_parallel_writers(flink, lake, store, at, table):
    lake.sql(table + OLD)
    seen = flink.write_with_writers_in_step(at, MANY)
    assert sorted(seen["staged"]) == QUARTERS and len(seen["connections"]) == 4
    assert seen["commits"] == [(MANY, False)]
    assert values(lake) == [-2, *range(MANY)]
    assert lake.column("SELECT count(*) FROM t WHERE v >= 0 AND d <> 'p' || (v % 3)") == [0]
    assert store.staged() == []
    if table != DIRECTORY:
        assert lake.column('SELECT count(*) FROM "t$snapshots"') == [2]
    else:
        assert markers(store) == ["d=other", "d=p0", "d=p1", "d=p2"]


@pytest.mark.exhaustive
def test_writers_without_rows_report_too(flink, lake, at):
    lake.sql(DIRECTORY + OLD)
    seen = flink.write(at, "overwrite", 1, dynamic=False)
    assert sorted(rows for _, rows in seen["staged"]) == [0, 0, 0, 1]
    assert values(lake) == [0]


@pytest.mark.exhaustive
def test_an_overwrite_without_rows_empties_its_partition_and_marks_it(flink, lake, store, at):
    lake.sql(DIRECTORY + OLD)
    store.delete("default.db/t/d=p0/_SUCCESS")
    assert flink.write(at, "overwrite", 0, partition={"d": "p0"})["commits"] == [(0, False)]
    assert values(lake) == [-2]
    assert markers(store) == ["d=other", "d=p0"]


@on_disk_and_minio
@pytest.mark.exhaustive
def test_restarts_of_writers_and_committer_give_each_row_once(flink, lake, store, at):
    lake.sql(DIRECTORY)
    faults = ["amid writer 1", "after writer 2", "before the commit", "after the commit"]
    seen = flink.write_with_faults(at, MANY, faults, restart=True)
    assert (seen["failure"], seen["faults left"]) == (None, set())
    assert [landed_before for _, landed_before in seen["commits"]] == [True]
    assert values(lake) == list(range(MANY))
    assert len(data_files(store)) == 12 and store.staged() == []
    assert markers(store) == ["d=p0", "d=p1", "d=p2"]


@pytest.mark.exhaustive
def test_a_job_restarted_after_its_commit_changes_nothing(flink, lake, at):
    lake.sql(PAIMON)
    # More rows than can wait for a stage that takes none.
    seen = flink.write_twice(at, 4 * MANY)
    assert [landed_before for _, landed_before in seen["commits"]] == [True]
    assert values(lake) == list(range(4 * MANY))


@pytest.mark.parametrize("fault", ["amid writer 3", "before the commit"])
def test_a_failed_job_publishes_nothing(flink, lake, store, at, fault):
    lake.sql(DIRECTORY + OLD)
    seen = flink.write_with_faults(at, MANY, [fault], restart=False)
    assert f"Broken {fault}" in seen["failure"]
    assert seen["commits"] == [] and values(lake) == [-2, -1]
    assert markers(store) == ["d=other", "d=p0"]


@pytest.mark.exhaustive
def test_a_constraint_fails_the_job(flink, lake, at):
    lake.sql(f"{DIRECTORY} ALTER TABLE t ADD CONSTRAINT small CHECK (v < 9)")
    seen = flink.write_with_faults(at, 10, [], restart=False)
    assert "small" in seen["failure"] and values(lake) == []


@pytest.mark.exhaustive
def test_an_abort_after_the_commit_deletes_nothing(flink, lake, at):
    lake.sql(DIRECTORY)
    seen = flink.write_with_faults(at, 10, ["after the commit"], restart=False)
    assert "Broken after the commit" in seen["failure"]
    flink.abort(at, seen["write"])
    assert values(lake) == list(range(10))


@on_minio
@pytest.mark.exhaustive
def test_a_cancelled_job_commits_nothing(flink, lake, store, at):
    lake.sql(DIRECTORY + OLD)
    seen = flink.hold_after_two_writers(at, MANY, cancel=True)
    assert "Job was cancelled" in seen["failure"]
    assert seen["commits"] == [] and values(lake) == [-2, -1]
    assert store.staged() != []
    flink.abort(at, seen["write"])
    assert store.staged() == []


def test_the_last_row_of_a_primary_key_wins(flink, lake, at):
    lake.sql("CREATE TABLE t (k INT PRIMARY KEY, v INT) TBLPROPERTIES ('bucket' = '2')")
    seen = flink.write_versions(at, keys=40, versions=500)
    assert len(seen["staged"]) == 4 and all(rows for _, rows in seen["staged"])
    assert lake.rows("FROM t ORDER BY k") == [(k, 499) for k in range(40)]


@on_disk_and_minio
def test_reading_each_kind_of_table(flink, lake, store, at, tmp_path):
    iceberg = Builder(tmp_path / "ice", column(1, "v", "long"), location=f"{store.url}/ice")
    iceberg.commit(iceberg.data([(1,), (2,)]), iceberg.data([(3,)]))
    iceberg.save()
    for file in iceberg.root.rglob("*.*"):
        store.put(f"ice/{file.relative_to(iceberg.root)}", file.read_bytes())
    lake.sql(
        DIRECTORY + "INSERT INTO t SELECT range, 'p' || (range % 9) FROM range(90);"
        "CREATE TABLE p (k INT PRIMARY KEY, v STRING); INSERT INTO p VALUES (1, 'old'), (2, NULL); INSERT INTO p VALUES (1, 'new');"
        f"CREATE TABLE i USING iceberg LOCATION '{store.url}/ice'"
    )
    store.put("default.db/t/d=p8/broken.parquet", b"The condition spares the job this file.")
    found, splits = flink.read(
        at,
        {
            "directory": {"table": "t", "columns": ["v"], "where": "d <> 'p8' AND v < 50", "task_size": 1},
            "paimon": {"table": "p"},
            "earlier": {"table": "p", "where": "k = 1", "version": 1},
            "iceberg": {"table": "i", "where": "v > 1"},
            "none": {"table": "t", "where": "d = 'absent'"},
        },
    )
    assert {name: sorted(rows, key=lambda row: row.get("k", row["v"])) for name, rows in found.items()} == {
        "directory": [{"v": v} for v in range(50) if v % 9 != 8],
        "paimon": [{"k": 1, "v": "new"}, {"k": 2, "v": None}],
        "earlier": [{"k": 1, "v": "old"}],
        "iceberg": [{"v": 2}, {"v": 3}],
        "none": [],
    }
    assert splits == [1, 1, 1, 2, 2, 2, 2]


# The name, lochan's type, Flink's type and two values.
TYPES = [
    ("b", "BOOLEAN", "BOOLEAN", "true", "false"),
    ("i8", "TINYINT", "TINYINT", "-128", "127"),
    ("i16", "SMALLINT", "SMALLINT", "-32768", "32767"),
    ("i64", "BIGINT", "BIGINT", "-9223372036854775808", "9223372036854775807"),
    ("f", "FLOAT", "FLOAT", "0.1", "'inf'"),
    ("g", "DOUBLE", "DOUBLE", "0.1", "-1e308"),
    ("a b.c", "STRING", "STRING", "''", "'Zoë 🦆'"),
    ("y", "BYTES", "BYTES", "''::BLOB", r"'\x00\xFF'::BLOB"),
    ("n", "DECIMAL(38, 10)", "DECIMAL(38, 10)", "'-9999999999999999999999999999.9999999999'", "'0.0000000001'"),
    ("day", "DATE", "DATE", "'0001-01-01'", "'9999-12-31'"),
    ("tm", "TIME(3)", "TIME(3)", "'00:00:00'", "'23:59:59.999'"),
    ("ms", "TIMESTAMP(3)", "TIMESTAMP(3)", "'1969-12-31 23:59:59.999'", "'2026-03-08 02:30:00'"),
    ("us", "TIMESTAMP(6)", "TIMESTAMP(6)", "'0001-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'"),
    ("ns", "TIMESTAMP(9)", "TIMESTAMP(9)", "'1969-12-31 23:59:59.999999999'", "'2100-01-01 00:00:00.000000001'"),
    ("z", "TIMESTAMP_LTZ(6)", "TIMESTAMP_LTZ(6)", "'1969-12-31 23:59:59.999999+00'", "'9999-11-01 01:30:00.000001-08'"),
    ("l", "ARRAY<DECIMAL(5, 2)>", "ARRAY<DECIMAL(5, 2)>", "[]", "[1.5, NULL]"),
    ("m", "MAP<STRING, ARRAY<INT>>", "MAP<STRING, ARRAY<INT>>", "MAP {'a': NULL}", "MAP {'b': [1, NULL]}"),
    (
        "r",
        "ROW<s ARRAY<STRING>, t TIMESTAMP(6), z ARRAY<TIMESTAMP_LTZ(6)>>",
        "ROW<`s` ARRAY<STRING>, `t` TIMESTAMP(6), `z` ARRAY<TIMESTAMP_LTZ(6)>>",
        "{s: NULL, t: NULL, z: NULL}",
        "{s: ['x', NULL], t: '2050-01-01 00:00:00.000001', z: ['2050-01-01 00:00:00.000001+00']}",
    ),
]


def test_every_type_comes_back_as_it_was(flink, lake, at):
    columns = ", ".join(f'"{name}" {kind}' for name, kind, *_ in TYPES)
    lake.sql("".join(f"CREATE TABLE {name} (id INT, {columns}) USING parquet;" for name in ("t", "s", "q")))
    rows = [[kind[3] for kind in TYPES], [kind[4] for kind in TYPES], ["NULL"] * len(TYPES)]
    lake.sql("".join(f"INSERT INTO t SELECT {id}, {', '.join(row)};" for id, row in enumerate(rows)))
    schema = flink.copy(at, "t", by_stream="s", by_table="q")
    assert [line.strip(" ,") for line in schema.splitlines()[2:-1]] == [f"`{one[0]}` {one[2]}" for one in TYPES]
    expected = lake.records("FROM t ORDER BY id")
    assert len(expected) == 3
    assert lake.records("FROM s ORDER BY id") == expected
    assert lake.records("FROM q ORDER BY id") == expected


@pytest.mark.exhaustive
def test_a_query_is_cast_to_the_columns_by_name(flink, lake, at):
    lake.sql("CREATE TABLE t (v BIGINT, n DECIMAL(5, 1), ts TIMESTAMP(3), c STRING, absent INT)")
    flink.write_query(at, "SELECT 'ab' AS c, TIMESTAMP '2050-01-01 10:00:00.123' AS ts, 1.20 AS n, 7 AS v", "t")
    assert lake.rows("SELECT v, n::STRING, ts::STRING, c, absent FROM t") == [
        (7, "1.2", "2050-01-01 10:00:00.123", "ab", None)
    ]


def test_marking_partitions_done(flink, lake, store, at):
    lake.sql(
        "CREATE TABLE t (v INT, d STRING) USING parquet PARTITIONED BY (d);"
        "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')"
    )
    assert flink.mark_from_sql(at, ["d=a", "d=b"]) == [1, 1]
    assert flink.mark(at, {"d": "c"}) == 1
    assert markers(store) == ["d=a", "d=b", "d=c"]


REFUSALS = {
    "streaming": "UnsupportedError: Cannot write t in Flink's streaming mode.*execution.runtime-mode to BATCH",
    "streaming later": "Cannot write default.t in Flink's streaming mode",
    "unbounded": "UNBOUNDED source",
    "threads": "UnsupportedError: .*python.execution-mode",
    "changelog": "Cannot write a changelog to default.t: a row is of the kind DELETE",
    "fraction": "Cannot write a row to default.t.*float",
    "text": "InvalidArgumentError: .*'one'",
    "unknown column": r"^InvalidArgumentError: .*\bw\b",
    "pickled field": "^InvalidArgumentError: The field v is pickled",
    "SQL_TIMESTAMP": "^UnsupportedError: The field v is a SQL_TIMESTAMP",
    "untyped": "^InvalidArgumentError: .*Types.ROW_NAMED",
    "list": "^InvalidArgumentError: Cannot write this list",
    "interval": "^UnsupportedError: The column v has Flink's type INTERVAL",
    "no writers": "^InvalidArgumentError: Cannot write t with 0 writers",
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_is_refused_changes_nothing(flink, lake, at, case):
    lake.sql(DIRECTORY + OLD)
    assert re.search(REFUSALS[case], flink.refusal(at, case))
    assert values(lake) == [-2, -1]


def test_an_unsupported_mark_done_action_fails_before_the_job_starts(flink, lake, store, at):
    lake.sql(create("v BIGINT, d STRING", "d", partition__mark_done_action="done-partition"))
    assert re.match("UnsupportedError: .*'done-partition'", flink.refusal(at, "write"))
    assert store.staged() == [] and data_files(store) == []


@pytest.mark.parametrize("case", ["read", "write"])
def test_the_engine_implementation_is_refused(flink, lake, store, at, case):
    refused = "^(InvalidArgument|Unsupported)Error: .*format-table.implementation.*engine"
    lake = lake.using("--catalog", "filesystem")
    at["catalog"] = "filesystem"
    lake.sql(create("v BIGINT, d STRING", "d", managed="false", format_table__implementation="paimon"))
    assert re.search(refused, flink.refusal(at | {"options": {"format-table.implementation": "engine"}}, case))
    for path in store.files("_lochan"):
        store.put(f"_lochan/{path}", store.get(f"_lochan/{path}").replace(b'"paimon"', b'"engine"'))
    assert re.search(refused, flink.refusal(at, case))


@on_minio
def test_secrets_stay_out_of_plans_errors_and_logs(flink, lake, at, postgresql):
    catalog = postgresql.address(postgresql.new_database())
    lake.using("--catalog", catalog).sql(DIRECTORY + OLD)
    plan, failure = flink.plan_and_failure(at | {"catalog": catalog})
    logs = flink.logs()
    assert "Write default.t" in plan and "'one'" in failure and "Write default.t" in logs
    for secret in (servers.SECRET_KEY, servers.DATABASE_PASSWORD.partition("/")[0]):
        assert secret not in plan + failure + logs


@pytest.mark.exhaustive
def test_the_manual_prints_what_it_says(flink, tmp_path):
    page = (ROOT / "docs/guides/flink.md").read_text()
    script, promised = ("".join(re.findall(f"```{kind}\n(.*?)```", page, re.DOTALL)) for kind in ("python", "text"))
    assert flink.run_script(script, tmp_path) == promised


@on_disk_and_minio
@pytest.mark.exhaustive
def test_a_job_killed_after_two_of_four_writers_and_run_again_gives_each_row_once(flink, lake, store, at):
    lake.sql(DIRECTORY)
    assert flink.hold_after_two_writers(at, MANY, cancel=False, commit_id="load")["finished"] == QUARTERS[:2]
    flink.kill()
    assert values(lake) == [] and markers(store) == [] and store.staged() != []
    assert flink.write(at, "append", MANY, commit_id="load")["commits"] == [(MANY, False)]
    assert [landed for _, landed in flink.write(at, "append", MANY, commit_id="load")["commits"]] == [True]
    assert values(lake) == list(range(MANY))
    lake.run("recover", "--older-than", "0s")
    assert store.staged() == [] and values(lake) == list(range(MANY))
