"""lochan's data source in real Spark. The tests share one application, whose two executors are processes of their own."""

import datetime
import json
import os
import re
import signal
import subprocess
import sys
from decimal import Decimal

import duckdb
import pytest

from tests.change.helpers import EVERY_CHANGE, UPKEEP, fill
from tests.support.helpers import T, create, data_files, markers, on_lab, parquet
from tests.support.iceberg_builder import Builder, column
from tests.support.manual import promised
from tests.support.stores import Bucket, Disk
from tools import servers, spark_cluster
from tools.program import ROOT, Lochan

pytestmark = [pytest.mark.one_case, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")]
on_disk_and_minio = pytest.mark.parametrize("store", ["disk", "minio"], indirect=True)
every_kind = pytest.mark.parametrize("kind", ["parquet", "paimon", "iceberg"])

MODE = "spark.sql.sources.partitionOverwriteMode"
FORTY = [(i, i // 10) for i in range(40)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with spark_cluster.cluster(tmp_path_factory.mktemp("spark")) as running:
        yield running


@pytest.fixture(scope="module")
def session(cluster):
    # Neither UTC nor the zone of any process, so that a time that goes through the wrong one shows.
    settings = {"spark.sql.session.timeZone": "Asia/Kolkata", "spark.task.maxFailures": "2"}
    with cluster.session(settings | {"spark.sql.python.filterPushdown.enabled": "true"}) as spark:
        yield spark


@pytest.fixture
def spark(session, store):
    """With the store's warehouse as `lochan`. A test's settings end with it."""
    register(session, store)
    yield session
    for key in (MODE, "spark.paimon.format-table.implementation"):
        session.conf.unset(key)


def options_for(store):
    return store.server.options() if store.server else {}


def register(spark, store, **arguments):
    import lochan.spark

    return lochan.spark.register(spark, store.url, **({"options": options_for(store)} | arguments))


def load(spark, table="t", **options):
    return spark.read.format("lochan").options(**dashed(options)).load(table)


def save(frame, mode="append", table="t", **options):
    frame.write.format("lochan").mode(mode).options(**dashed(options)).save(table)


def dashed(options):
    return {key.replace("__", ".").replace("_", "-"): value for key, value in options.items()}


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def forty(spark):
    """Four tasks, each with one partition."""
    return spark.range(40, numPartitions=4).selectExpr("id", "id DIV 10 AS p")


def values(spark, listed, columns="id, p"):
    return spark.sql(f"SELECT * FROM VALUES {listed} AS given({columns})").coalesce(1)


def by_p(kind="parquet"):
    return f"CREATE TABLE t (id BIGINT, p BIGINT) USING {kind} PARTITIONED BY (p);"


def stored(lake):
    return lake.rows("FROM t ORDER BY ALL")


def tasks(frame):
    return frame.rdd.getNumPartitions()


def refused(words):
    return pytest.raises(Exception, match=re.escape(words))


def test_sparks_own_reader_and_duckdb_agree_after_each_kind_of_change(spark, lake, store):
    fill(lake)
    for statement, ids in EVERY_CHANGE + UPKEEP:
        lake.sql(statement)
        expected = lake.rows("FROM t ORDER BY id")
        assert [row[0] for row in expected] == ids
        if ids:
            directory = f"{store.url}/{T}"
            assert sorted(map(tuple, spark.read.parquet(directory).collect())) == expected, statement
            assert spark.read.option("recursiveFileLookup", "true").parquet(directory).count() == len(ids)
            assert duckdb.sql(f"FROM '{directory}/**/*.parquet' ORDER BY id").fetchall() == expected, statement


def test_sparks_own_reader_skips_only_the_right_pages(spark, lake, store):
    columns = "range AS id, if(range // 20000 = 1, NULL, 'n' || range // 7) AS name, range % 3 = 0 AS flag"
    lake.sql(f"CREATE TABLE t USING parquet AS SELECT {columns} FROM range(70000)")
    table = spark.read.parquet(f"{store.url}/{T}")
    for condition in [
        "id IN (0, 19999, 20000, 69999)",
        "name = 'n6000'",
        "name IS NULL AND id % 5000 = 0",
        "id > 69990 AND flag",
    ]:
        assert sorted(map(tuple, table.where(condition).collect())) == lake.rows(
            f"FROM t WHERE {condition} ORDER BY id"
        )


@every_kind
def test_a_constraint_fails_the_job(spark, lake, kind):
    lake.sql(by_p(kind) + "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 39)")
    with refused("small"):
        save(forty(spark))
    assert stored(lake) == []


@on_disk_and_minio
@every_kind
def test_tasks_append_in_one_commit_and_spark_reads_it_back(spark, lake, store, kind):
    lake.sql(by_p(kind))
    save(forty(spark).select("p", "id"))
    assert stored(lake) == FORTY
    commits = [path for path in store.files(T) if re.search(r"\.commit$|snapshot-\d+$", path)]
    assert len(commits) == 1
    assert store.staged() == []
    assert sorted(rows(load(spark))) == FORTY


@on_disk_and_minio
@every_kind
def test_an_overwrite_follows_the_sessions_mode_as_it_is_at_the_write(spark, lake, store, kind):
    lake.sql(by_p(kind) + "INSERT INTO t VALUES (0, 1), (0, 2)")
    spark.conf.set(MODE, "DYNAMIC")
    save(values(spark, "(1, 2), (1, 3)"), "overwrite")
    assert stored(lake) == [(0, 1), (1, 2), (1, 3)]
    spark.conf.unset(MODE)
    with pytest.raises(Exception, match="would clear 2 partitions that get no rows: p=1, p=3"):
        save(values(spark, "(2, 2)"), "overwrite")
    save(values(spark, "(3, 1), (3, 2), (3, 3)"), "overwrite")
    spark.conf.set(MODE, "static")
    save(values(spark, "(2, 2)"), "overwrite")
    assert stored(lake) == [(2, 2)]
    assert store.staged() == []
    assert lake.run("recover", "--dry-run").stdout == ""


@pytest.mark.parametrize(
    ("mode", "other", "left"), [("dynamic", "static", [(0, 1), (1, 2)]), ("static", "dynamic", [(1, 2)])]
)
def test_the_writers_mode_wins_over_the_sessions(spark, lake, mode, other, left):
    lake.sql(by_p() + "INSERT INTO t VALUES (0, 1), (0, 2)")
    spark.conf.set(MODE, other)
    save(values(spark, "(1, 2)"), "overwrite", partitionOverwriteMode=mode)
    assert stored(lake) == left


def test_an_overwrite_without_rows_empties_only_a_static_target(spark, lake):
    lake.sql(by_p() + "INSERT INTO t VALUES (0, 1), (0, 2)")
    nothing = forty(spark).limit(0)
    save(nothing, "overwrite", partitionOverwriteMode="dynamic")
    assert stored(lake) == [(0, 1), (0, 2)]
    save(nothing, "overwrite", partition="p=2")
    assert stored(lake) == [(0, 1)]
    save(nothing, "overwrite", partitionOverwriteMode="static")
    assert rows(load(spark)) == []


@on_disk_and_minio
def test_a_static_overwrite_keeps_to_its_partition_and_marks_what_it_wrote(spark, lake, store):
    lake.sql(create(managed="false") + "INSERT INTO t VALUES (0, 'a,b', 1), (0, 'a,b', 2), (0, 'c', 1)")
    save(values(spark, "(1, 2)", "v, h"), "overwrite", partition='{"d": "a,b"}')
    assert stored(lake) == [(0, "c", 1), (1, "a,b", 2)]
    assert markers(store) == ["d=a,b/h=2", "d=c/h=1"]
    with refused("InvalidArgumentError"):
        save(values(spark, "(2, 'other', 1)", "v, d, h"), "overwrite", partition="d=c, h=1")
    assert stored(lake) == [(0, "c", 1), (1, "a,b", 2)]


def test_tasks_upsert_into_a_table_with_a_primary_key(spark, lake):
    lake.sql(
        "CREATE TABLE t (id BIGINT, p BIGINT, PRIMARY KEY (id)) TBLPROPERTIES ('bucket' = '2'); INSERT INTO t VALUES (1, 99), (77, 7)"
    )
    save(forty(spark))
    assert sorted(rows(load(spark))) == stored(lake) == [*FORTY, (77, 7)]
    assert rows(load(spark, version=1)) == [(1, 99), (77, 7)]


@every_kind
def test_a_write_under_a_commit_id_lands_once(spark, lake, store, kind):
    lake.sql(by_p(kind))
    save(values(spark, "(1, 1)"), "overwrite", commit_id="load-1")
    lake.sql("INSERT INTO t VALUES (2, 2)")
    save(values(spark, "(1, 1)"), "overwrite", commit_id="load-1")
    assert stored(lake) == [(1, 1), (2, 2)]
    assert store.staged() == []


def failing(frame, attempts):
    """The last task's first attempts fail once they have handed on their rows."""

    def fail(batches):
        from pyspark import TaskContext

        yield from batches
        if TaskContext.get().partitionId() == 3 and TaskContext.get().attemptNumber() < attempts:
            raise RuntimeError("this attempt fails")

    return frame.mapInArrow(fail, frame.schema)


@on_disk_and_minio
@every_kind
def test_a_failed_job_changes_nothing_and_a_retried_task_adds_its_rows_once(spark, lake, store, kind):
    lake.sql(by_p(kind) + "INSERT INTO t VALUES (99, 0)")
    before = data_files(store)
    with refused("this attempt fails"):
        save(failing(forty(spark), attempts=2), "overwrite")
    assert (stored(lake), data_files(store), store.staged()) == ([(99, 0)], before, [])
    save(failing(forty(spark), attempts=1))
    assert (stored(lake), store.staged()) == ([*FORTY, (99, 0)], [])


@pytest.mark.exhaustive
def test_speculation_and_a_job_killed_after_two_of_four_tasks_give_each_row_once(
    cluster, session, lab, minio, tmp_path
):
    stores = [Bucket(lab), Disk(tmp_path / "warehouse"), Bucket(minio)]
    lakes = [Lochan(store.url, variables=store.server.environment() if store.server else {}) for store in stores]
    for lake in lakes:
        lake.sql(by_p())
    lab.fault("hang_after", op="UploadPart", key="p=3/", nth=1)
    targets = json.dumps([(store.url, options_for(store)) for store in stores])
    command = [sys.executable, "-m", "tests.engines.spark_doomed_job", cluster.url, cluster.directory, targets]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, process_group=0, **pipes) as job:
        try:
            assert 3 in json.loads(job.stdout.readline())
            assert job.stdout.readline() == "halfway\n"
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    lab.heal()
    assert stored(lakes[0]) == FORTY
    assert len(data_files(stores[0])) == 4

    for store, lake in zip(stores[1:], lakes[1:], strict=True):
        assert len(store.staged()) >= 2
        assert (stored(lake), data_files(store)) == ([], [])
        register(session, store)
        save(forty(session))
        assert stored(lake) == FORTY
        lake.run("recover", "--older-than", "0")
        assert (stored(lake), store.staged()) == (FORTY, [])


@every_kind
def test_an_abort_after_the_commit_deletes_nothing(spark, lake, store, kind):
    from lochan._lake import ConnectionSettings
    from lochan.spark._write import Writer
    from pyspark.sql.datasource import DataSource

    address = ConnectionSettings.of(store.url, None, None)

    class Unlucky(Writer):
        def commit(self, messages):
            super().commit(messages)
            raise RuntimeError("the reply was lost")

    class Source(DataSource):
        def writer(self, schema, overwrite):
            return Unlucky(address, self.options, schema, overwrite)

    lake.sql(by_p(kind))
    spark.dataSource.register(Source)
    with refused("the reply was lost"):
        forty(spark).write.format("Source").mode("overwrite").save("t")
    assert stored(lake) == FORTY


@on_lab
def test_a_commit_of_unknown_outcome_says_so_and_outlives_sparks_abort(spark, lake, lab):
    lake.sql(by_p() + "INSERT INTO t VALUES (99, 0)")
    lab.fault("error", op="CompleteMultipartUpload", key="p=2/", status=403, code="AccessDenied")
    with refused("lochan.CommitUnknownError"):
        save(forty(spark), "overwrite")
    lab.heal()
    lake.run("recover", "--older-than", "0")
    assert stored(lake) == FORTY


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"partition.end-input-to-done": "true", "partition.mark-done-action": "done-partition"}, "done-partition"),
        ({"format-table.implementation": "engine"}, "format-table.implementation=engine is not supported"),
        ({"replaceWhere": "p = 1"}, "replacewhere"),
        ({"partitionOverwriteMode": "dinamic"}, "It takes static or dynamic"),
        ({"dynamic-partition-overwrite": "true"}, "Give the writer partitionOverwriteMode"),
        ({"partition": "p"}, "It takes a value for each key"),
        ({"partition": ""}, "It takes a value for each key"),
        ({"partition": "p=1,p=2"}, "It takes a value for each key"),
        ({"TABLE": "u"}, "Two tables are named"),
        ({"s3.secret-key": "x"}, "Give it to lochan.spark.register"),
    ],
)
def test_a_wrong_write_is_refused_before_any_task(cluster, spark, lake, options, words):
    lake.sql(by_p())
    before = len(cluster.events(spark, "TaskStart"))
    with refused(words):
        save(forty(spark), "overwrite", **options)
    assert len(cluster.events(spark, "TaskStart")) == before


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("1 AS extra", "extra"),
        ("current_timestamp() AS plain", "The column plain of default.t is not an instant"),
        ("array(named_struct('at', '2026-05-01')) AS deep", "The column deep.element.at of default.t is an instant"),
    ],
)
def test_columns_that_do_not_fit_are_refused(spark, lake, store, given, words):
    lake.sql("CREATE TABLE t (plain TIMESTAMP, deep ARRAY<ROW<`at` TIMESTAMP_LTZ>>) USING parquet")
    with refused(words):
        save(spark.sql(f"SELECT {given}"))
    assert data_files(store) == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format-table.implementation": "engine"}, "format-table.implementation=engine is not supported"),
        ({"colums": "id"}, "colums"),
        ({"columns": "id, missing"}, "missing"),
        ({"task-size": "0"}, "It takes a size"),
        ({"as-of": "2026-05-01 12:00"}, "It takes a time with its zone"),
        ({"push-filters": "yes"}, "It takes true or false"),
    ],
)
def test_a_wrong_read_is_refused_when_it_is_loaded(spark, lake, options, words):
    lake.sql(by_p())
    with refused(words):
        load(spark, **options)


def test_the_engines_own_implementation_is_refused_in_the_session(spark, lake, store):
    lake.sql(by_p())
    spark.conf.set("spark.paimon.format-table.implementation", "engine")
    for use in (lambda: register(spark, store), lambda: save(values(spark, "(1, 1)")), load(spark).collect):
        with refused("spark.paimon.format-table.implementation=engine is not supported"):
            use()
    assert stored(lake) == []


@on_lab
@every_kind
def test_a_condition_prunes_partitions_and_each_split_is_a_task(spark, lake, lab, kind):
    lake.sql(by_p(kind) + "INSERT INTO t SELECT range, range // 10 FROM range(40)")
    assert (tasks(load(spark, task_size="1")), tasks(load(spark, task_size="1 GB"))) in [(4, 1), (4, 4)]
    wanted = load(spark, where="p % 2 = 1 AND id <> 10 -- odd", columns="id", task_size="1")
    lab.reset()
    assert tasks(wanted) == 2
    assert rows(wanted) == [(i,) for i in [*range(11, 20), *range(30, 40)]]
    assert {p for entry in lab.log("GetObject") for p in re.findall(r"/p=(\d)/", entry["key"])} == {"1", "3"}


@on_disk_and_minio
def test_an_iceberg_table_is_read_without_its_deleted_rows(spark, lake, store, tmp_path):
    location = f"{store.url}/ice"
    columns = column(1, "id", "long"), column(2, "p", "int")
    table = Builder(tmp_path / "ice", *columns, spec=[(2, "identity", "int")], location=location)
    first = table.data([(1, 1), (2, 1)], [1])
    table.commit(first, table.data([(3, 2)], [2]))
    table.commit(table.positions([(first, 0)], [1]))
    table.upload(store)
    lake.sql(f"CREATE TABLE t USING iceberg LOCATION '{location}'")
    assert rows(load(spark)) == [(2, 1), (3, 2)]
    pruned = load(spark, push_filters=True, task_size="1").filter("p = 1")
    assert (rows(pruned), tasks(pruned)) == ([(2, 1)], 1)
    assert rows(load(spark, as_of="2026-01-01T00:00:01.5Z")) == [(1, 1), (2, 1), (3, 2)]
    with refused("Iceberg"):
        save(values(spark, "(1, 1)"))


def test_a_dataframe_can_be_filtered_in_several_ways(spark, lake):
    lake.sql(by_p() + "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    table = load(spark)
    assert rows(table.filter("p = 1").union(table.filter("p = 2"))) == [(1, 1), (2, 2)]
    assert table.count() == 3


PUSHED = [
    "p = 1",
    "p <> 1",
    "p <=> 2",
    "NOT p <=> 2",
    "p IS NULL",
    "p IN (1, 3)",
    "id NOT IN (1, 2)",
    r"`it's.a` = 'x\'; --\\'",
    "`it's.a` > '\uff5e'",
    "`it's.a` LIKE 'x%'",
    "amount <= 1.5",
    "day >= DATE '2026-05-02'",
    "plain = TIMESTAMP_NTZ '2026-05-01 00:00:00.000001'",
    "instant < TIMESTAMP '2026-05-01 05:30:01'",
    "flag",
]
KEPT_BY_SPARK = [
    "f > 1e300",
    "f = 0",
    "wide = 12345678901234567890123456789012345678",
    "day = DATE '1582-10-10'",
    "fine = TIMESTAMP_NTZ '2026-05-01 00:00:00'",
    "`it's.a` = 'X' COLLATE UTF8_LCASE",
    "pair.x = 1",
    "`it's.a` LIKE '%!%%' ESCAPE '!'",
]


def test_pushed_filters_give_the_rows_that_spark_would(spark, lake):
    lake.sql(
        r"""CREATE TABLE t (id INT, "it's.a" STRING, amount DECIMAL(5, 2), wide DECIMAL(38, 0), day DATE, plain TIMESTAMP,
          instant TIMESTAMP_LTZ, fine TIMESTAMP(9), flag BOOLEAN, f DOUBLE, pair ROW<x INT>, p INT) USING parquet PARTITIONED BY (p);
        INSERT INTO t VALUES
          (1, 'x''; --\', 1.5, '12345678901234567890123456789012345678', '2026-05-01', '2026-05-01 00:00:00.000001',
            '2026-05-01 00:00:00Z', '2026-05-01 00:00:00.000000001', true, 'nan', {x: 1}, 1),
          (2, '😀%', 1.51, '1', '2026-05-02', '2026-05-01 05:30:00.000001', '2026-05-01 00:00:01Z', NULL, false, '-0', {x: 2}, 2),
          (3, 'x', NULL, NULL, '1582-10-10', NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
    )
    whole = load(spark).localCheckpoint()
    for condition in PUSHED + KEPT_BY_SPARK:
        found = load(spark, push_filters=True).filter(condition).select("id")
        expected = rows(whole.filter(condition).select("id"))
        assert 0 < len(expected) < 3, condition
        assert rows(found) == expected, condition
        plan = found._jdf.queryExecution().executedPlan().toString()
        assert ("Filter (" in plan or "Filter " in plan.replace("Filters", "")) == (condition in KEPT_BY_SPARK), plan


def test_a_schema_chooses_columns_but_changes_no_type(spark, lake):
    lake.sql(by_p() + "INSERT INTO t VALUES (1, 2)")
    assert rows(spark.read.format("lochan").schema("P BIGINT, id BIGINT").load("t")) == [(2, 1)]
    with refused("The column id of t is bigint, not string"):
        spark.read.format("lochan").schema("id STRING").load("t").collect()


def test_spark_sql_reads_and_appends_through_a_view(spark, lake):
    lake.sql(by_p())
    spark.sql("CREATE OR REPLACE TEMPORARY VIEW v USING lochan OPTIONS (table 't')")
    spark.sql("INSERT INTO v VALUES (1, 2)")
    assert rows(spark.sql("SELECT * FROM v")) == stored(lake) == [(1, 2)]


TYPES = {
    "flag BOOLEAN": "true",
    "i8 TINYINT": "-128Y",
    "i16 SMALLINT": "32767S",
    "i64 BIGINT": "-9223372036854775807L",
    "f32 FLOAT": "0.1F",
    "f64 DOUBLE": "double('nan')",
    "d5 DECIMAL(5, 2)": "-123.45BD",
    "d38 DECIMAL(38, 10)": "1234567890123456789012345678.0123456789BD",
    "words STRING": "'żółć 😀'",
    "raw BYTES": "X'00FF'",
    "day DATE": "DATE '1969-12-31'",
    "plain TIMESTAMP_NTZ": "TIMESTAMP_NTZ '2026-03-08 02:30:00.123456'",
    "instant TIMESTAMP_LTZ": "TIMESTAMP '2026-05-01 00:00:00.123456Z'",
    "items ARRAY<INT>": "array(1, NULL)",
    "by_name MAP<STRING, TIMESTAMP_LTZ>": "map('a', TIMESTAMP '2026-05-01 00:00:00Z', 'b', NULL)",
    "deep ARRAY<ROW<amount DECIMAL(3, 2), days MAP<INT, ARRAY<DATE>>>>": "array(named_struct('amount', 1.25BD, 'days', map(1, array(DATE '2026-05-01'))), NULL)",
    "key STRING": "'a/b=c %é'",
    "dt DATE": "DATE '2026-05-01'",
}


def every_type(spark):
    """A row of values, and one of nulls."""
    listed = ", ".join(f"if(id = 0, {value}, NULL) AS {name.split()[0]}" for name, value in TYPES.items())
    return spark.sql(f"SELECT {listed} FROM range(0, 2, 1, 1)")


def assert_same(found, expected):
    assert found.schema.simpleString() == expected.schema.simpleString()
    assert sorted(map(repr, found.collect())) == sorted(map(repr, expected.collect()))


@pytest.mark.parametrize("kind", ["parquet", "paimon"])  # Iceberg has no small integers.
def test_every_type_comes_back_as_it_went(spark, lake, kind):
    lake.sql(f"CREATE TABLE t ({', '.join(TYPES)}) USING {kind} PARTITIONED BY (key, dt)")
    save(every_type(spark))
    assert_same(load(spark), every_type(spark))
    times = "SELECT plain::TEXT, epoch_us(instant) FROM t WHERE flag"
    assert lake.rows(times) == [("2026-03-08 02:30:00.123456", 1777593600123456)]


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_sparks_own_reader_and_writer_share_a_directory_table(spark, lake, store, tmp_path, file_format):
    # ORC has no timestamp without a zone that both take for one.
    names = [name for name in TYPES if file_format == "parquet" or "NTZ" not in name]
    frame = every_type(spark).select(*(name.split()[0] for name in names))
    table = f"({', '.join(names)}) USING {file_format} PARTITIONED BY (key, dt)"
    frame.write.partitionBy("key", "dt").format(file_format).save(str(tmp_path / "theirs"))
    lake.sql(
        f"CREATE TABLE theirs {table} LOCATION '{tmp_path}/theirs';"
        f"CREATE TABLE t {table} TBLPROPERTIES ('partition.default-name' = '__HIVE_DEFAULT_PARTITION__')"
    )
    assert_same(load(spark, "theirs"), frame)
    save(frame)
    assert_same(spark.read.format(file_format).load(f"{store.url}/{T}"), frame)


def test_types_that_spark_lacks_are_read_as_its_nearest(spark, lake):
    lake.sql(
        "CREATE TABLE t (clock TIME(3), coarse TIMESTAMP(0), fine TIMESTAMP(9), fixed CHAR(3), amount DECIMAL(9, 3), "
        "inside MAP<STRING, ROW<clock TIME(3), moment TIMESTAMP(3)>>) USING parquet;"
        "INSERT INTO t VALUES ('01:02:03.456', '2026-05-01 00:00:01', '1969-12-31 23:59:59.999999999', 'a', 1, "
        "MAP {'k': {clock: TIME '01:00:00', moment: TIMESTAMP '2026-05-01'}})"
    )
    second, fine = datetime.datetime(2026, 5, 1, 0, 0, 1), datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)
    inside = {"k": ("01:00:00.000", datetime.datetime(2026, 5, 1))}
    save(load(spark))
    assert rows(load(spark)) == [("01:02:03.456", second, fine, "a", Decimal(1), inside)] * 2


@on_disk_and_minio
def test_a_job_analyzes_on_its_executors_and_marks_partitions(cluster, spark, sqlite_lake, store, tmp_path):
    sqlite_lake.sql(create(keys="h", columns="v INT, h INT"))
    for h in (1, 2):
        for n in range(3):
            store.put(f"{T}/h={h}/{n}.parquet", parquet(v=list(range(h + n))))
    store.put(f"{T}/h=3/damaged.parquet", b"not Parquet")
    sqlite_lake.sql("MSCK REPAIR TABLE t")
    lake = register(spark, store, catalog=f"sqlite:{tmp_path}/catalog.db")
    counts = 'SELECT record_count FROM "t$partitions" ORDER BY partition'

    before = len(cluster.events(spark, "TaskEnd"))
    lake.table("t").analyze(noscan=True)
    assert (sqlite_lake.column(counts), len(cluster.events(spark, "TaskEnd"))) == ([None] * 3, before)
    lake.table("t").analyze({"h": 1})
    assert sqlite_lake.column(counts) == [6, None, None]
    lake.table("t").analyze()
    assert sqlite_lake.column(counts) == [6, 9, None]
    assert len(cluster.events(spark, "TaskEnd")) >= before + 2

    lake.table("t").mark_done({"h": 1})
    lake.sql("CALL sys.mark_partition_done(table => 't', partitions => 'h=2')")
    assert markers(store) == ["h=1", "h=2"]


@pytest.mark.parametrize("store", ["minio"], indirect=True)
def test_secrets_reach_no_plan_event_log_or_error(cluster, spark, lake, store, postgresql, capfd):
    catalog = postgresql.address(postgresql.new_database())
    register(spark, store, catalog=catalog).sql(by_p().rstrip(";"))
    save(forty(spark))
    table = load(spark)
    assert table.count() == 40
    table.explain(extended=True)
    register(spark, store, catalog=catalog, options=options_for(store) | {"s3.secret-key": servers.SECRET_KEY + "?"})
    with refused("PermissionDeniedError") as failure:
        load(spark).count()
    assert cluster.events(spark, "JobEnd")
    logs = [*cluster.directory.glob("app-*"), *cluster.directory.glob("*.log"), *cluster.directory.rglob("stderr")]
    shown = "".join([*capfd.readouterr(), str(failure.value), *(log.read_text() for log in logs)])
    assert "BatchScan" in shown
    assert servers.SECRET_KEY not in shown
    assert servers.DATABASE_PASSWORD.partition("/")[0] not in shown


def test_the_manual(session, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = "docs/guides/spark.md"
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), {})
    assert capsys.readouterr().out == promised(page)
