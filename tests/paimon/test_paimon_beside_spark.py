"""lochan and real Spark, with Paimon's own connector, on the same tables."""

import itertools
from pathlib import Path

import pytest

from tests.support.flink_sql import served_catalog
from tests.support.paimon_modes import BUCKETS, ENGINES, READING, VECTORS, Model, properties
from tools import iceberg_peers

COMPACT = "CALL sys.compact(table => 'default.t')"
EVERYDAY = {
    ("fixed", "aggregation", "vectors-lookup"),
    ("dynamic", "deduplicate", "vectors"),
    ("postponed", "partial-update", "plain"),
    ("cross", "deduplicate", "lookup"),
}


@pytest.fixture(scope="module")
def sparks():
    with iceberg_peers.peers(table_format="paimon") as running:
        yield running


@pytest.fixture
def spark(sparks, store):
    return sparks.spark({"warehouse": store.url})


@pytest.fixture
def files(lake):
    return lake.using("--catalog", "filesystem")


def combinations():
    for case in itertools.product(BUCKETS, ENGINES, READING):
        if Model.is_allowed(*case):
            yield pytest.param(*case, marks=[] if case in EVERYDAY else [pytest.mark.exhaustive])


def take_turns(files, spark, model, spark_leaves_level_0, rng):
    turns = list(itertools.product(["lochan", "spark"], ["insert", "delete", "compact"]))
    if model.crosses:
        turns.remove(("spark", "compact"))  # It refuses.
    rng.shuffle(turns)
    for step, (engine, action) in enumerate([(rng.choice(["lochan", "spark"]), "insert"), *turns]):
        statement = model.statement(action, model.random_rows(rng, 30 if step else 400), COMPACT)
        (files.sql if engine == "lochan" else spark.rows)(statement)
        if engine == "spark" and spark_leaves_level_0:
            assert files.rows("FROM t ORDER BY id") == sorted(spark.rows("SELECT * FROM t")), (step, action)
            files.sql(COMPACT)
        assert files.rows("FROM t ORDER BY id") == model.rows(), (step, engine, action)
        assert sorted(spark.rows("SELECT * FROM t")) == model.rows(), (step, engine, action)


@pytest.mark.parametrize(("buckets", "engine", "reading"), list(combinations()))
def test_random_changes_in_turns(files, spark, rng, buckets, engine, reading):
    options = (
        {"primary-key": "id" if buckets == "cross" else "id,p"} | BUCKETS[buckets] | ENGINES[engine] | READING[reading]
    )
    spark.rows(f"CREATE TABLE t (id INT, p INT, v BIGINT) PARTITIONED BY (p) TBLPROPERTIES ({properties(options)})")
    take_turns(
        files,
        spark,
        Model(buckets, engine),
        buckets == "postponed" and ("vectors" in reading or engine == "first-row"),
        rng,
    )


@pytest.mark.parametrize("wide", ["false", "true"])
def test_both_delete_from_an_append_table_by_vectors(files, spark, wide):
    options = VECTORS | {"deletion-vectors.bitmap64": wide}
    spark.rows(f"CREATE TABLE t (id BIGINT, v BIGINT) TBLPROPERTIES ({properties(options)})")
    files.sql("INSERT INTO t SELECT range, 0 FROM range(100)")
    first = files.column('SELECT file_path FROM "t$files"')
    expected = dict.fromkeys(range(100), 0)
    for step, run in enumerate([files.sql, spark.rows, files.sql, spark.rows]):
        run(f"DELETE FROM t WHERE id % 10 = {step}")
        run(f"UPDATE t SET v = v + 1 WHERE id % 7 = {step}")
        expected = {i: v + (i % 7 == step) for i, v in expected.items() if i % 10 != step}
        assert files.rows("FROM t ORDER BY id") == sorted(spark.rows("SELECT * FROM t")) == sorted(expected.items())
    assert first[0] in files.column('SELECT file_path FROM "t$files"')
    files.sql("OPTIMIZE t")
    assert files.column('SELECT sum(record_count)::INT FROM "t$files"') == [len(expected)]
    assert sorted(spark.rows("SELECT * FROM t")) == sorted(expected.items())


def test_row_tracking_and_data_evolution_are_read(files, spark):
    spark.rows(
        "CREATE TABLE t (id BIGINT, a STRING, b BIGINT) TBLPROPERTIES ('row-tracking.enabled' = 'true', 'data-evolution.enabled' = 'true')"
    )
    spark.rows("INSERT INTO t SELECT id, 'old', id FROM range(5000)")
    spark.rows(
        "MERGE INTO t USING (SELECT id * 3 AS id FROM range(2000)) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET t.b = -1 "
        "WHEN NOT MATCHED THEN INSERT (id, a, b) VALUES (s.id, 'new', 0)"
    )
    for query in (
        "SELECT * FROM t",
        "SELECT count(*) FROM t",
        "SELECT id FROM t WHERE b = -1",
        "SELECT a FROM t WHERE b = 3",
    ):
        assert sorted(files.rows(query)) == sorted(spark.rows(query)), query
    tracked = "SELECT * FROM `t$row_tracking`"
    assert sorted(files.rows(tracked)) == sorted(spark.rows(tracked))
    assert "data-evolution.enabled" in files.fails("DELETE FROM t WHERE id = 1")


def test_only_a_query_of_a_variant_is_refused(files, spark):
    spark.rows("CREATE TABLE t (id INT, v VARIANT, w STRING)")
    spark.rows("""INSERT INTO t VALUES (1, parse_json('{"a": 1}'), 'x')""")
    assert files.rows("SELECT * EXCLUDE (v) FROM t") == [(1, "x")]
    assert "Column 'v' of default.t is VARIANT" in files.fails("FROM t")
    assert files.rows("ALTER TABLE t DROP COLUMN v; INSERT INTO t VALUES (2, 'y'); FROM t ORDER BY id") == [
        (1, "x"),
        (2, "y"),
    ]


def test_defaults_tags_and_branches_mean_the_same(files, spark):
    spark.rows("CREATE TABLE t (id INT, a STRING DEFAULT 'theirs')")
    files.sql("ALTER TABLE t ADD COLUMN b STRING DEFAULT 'ours'; INSERT INTO t (id) VALUES (1)")
    spark.rows("INSERT INTO t (id) VALUES (2)")
    expected = [(1, "theirs", "ours"), (2, "theirs", "ours")]
    assert files.rows("FROM t ORDER BY id") == sorted(spark.rows("SELECT * FROM t")) == expected

    files.sql("CALL sys.create_tag('t', 'ours', time_retained => '2 d'); CALL sys.create_branch('t', 'b', 'ours')")
    spark.rows("CALL sys.create_tag(table => 'default.t', tag => 'theirs', time_retained => '1 ms')")
    assert spark.rows("SELECT time_retained FROM `t$tags` WHERE tag_name = 'ours'") == [("PT48H",)]
    assert "1 expired tag of default.t: theirs" in files.run("sql", "-c", "CALL sys.expire_tags('t')").stderr
    spark.rows("DELETE FROM `t$branch_b` WHERE id = 1")
    files.sql("CALL sys.fast_forward('t', 'b'); CALL sys.delete_branch('t', 'b')")
    spark.rows("CALL sys.expire_snapshots(table => 'default.t', retain_max => 1, retain_min => 1)")
    assert spark.rows("SELECT * FROM t") == expected[1:]


def test_spark_runs_its_sql_through_the_server(lake, served, sparks):
    spark, ours = sparks.spark(served_catalog(served)), lake.using("--catalog", served.url)
    for statement in [
        "CREATE TABLE t (id INT, r STRUCT<a: INT>) TBLPROPERTIES ('primary-key' = 'id')",
        "INSERT INTO t VALUES (1, struct(1))",
        "ALTER TABLE t ADD COLUMN r.b STRING",
        "ALTER TABLE t CREATE TAG first",
        "CALL sys.create_branch('default.t', 'b', 'first')",
        "CALL sys.delete_branch('default.t', 'b')",
        "ALTER TABLE t RENAME TO u",
        "CREATE TABLE t (other INT)",
        "INSERT INTO u VALUES (2, struct(2, 'x'))",
        "CREATE VIEW v AS SELECT r.b FROM u WHERE id = 2",
    ]:
        spark.rows(statement)
    assert spark.rows("SELECT * FROM v") == ours.rows("FROM v") == [("x",)]
    assert spark.rows("SELECT id FROM u VERSION AS OF 'first'") == [(1,)]
    assert ours.rows("INSERT INTO u VALUES (1, (5, 'y')); SELECT id, r.b FROM u ORDER BY id") == [(1, "y"), (2, "x")]
    for statement in ["DROP VIEW v", "DROP TABLE t", "ALTER TABLE u RENAME TO t", "ALTER TABLE t DELETE TAG first"]:
        spark.rows(statement)
    assert spark.rows("SELECT count(*) FROM t") == ours.rows("SELECT count(*) FROM t") == [(2,)]


def test_spark_writes_a_directory_table_through_the_server(lake, served, sparks):
    spark, ours = sparks.spark(served_catalog(served)), lake.using("--catalog", served.url)
    ours.sql("""CREATE TABLE d (id INT, dt STRING) USING parquet PARTITIONED BY (dt) TBLPROPERTIES ('metastore.partitioned-table' = 'true', 'partition.end-input-to-done' = 'true');
                INSERT OVERWRITE d VALUES (1, 'a'), (2, 'b')""")
    assert sorted(spark.rows("SELECT * FROM d")) == [(1, "a"), (2, "b")]
    spark.rows("INSERT INTO d VALUES (3, 'c')")
    spark.rows("INSERT OVERWRITE d PARTITION (dt = 'a') VALUES (4)")
    assert ours.rows("FROM d ORDER BY id") == sorted(spark.rows("SELECT * FROM d")) == [(2, "b"), (3, "c"), (4, "a")]
    ours.run("wait", "d", "dt=b", "--timeout", "0")
    ours.run("wait", "d", "dt=c", "--timeout", "0", code=124)
    # Spark leaves the marker of the rows that it replaced.
    assert "Another engine has changed" in ours.run("wait", "d", "dt=a", "--timeout", "0", code=124).stderr
    ours.sql("CALL sys.mark_partition_done('d', 'dt=a')")
    ours.run("wait", "d", "dt=a", "--timeout", "0")

    # Halfway through its overwrite, Spark has deleted the old file and not yet added its own.
    Path(ours.column("""SELECT file_path FROM "d$files" WHERE "partition" = 'dt=b'""")[0]).unlink()
    ours.run("wait", "d", "dt=b", "--timeout", "0", code=124)
