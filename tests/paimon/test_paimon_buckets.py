"""Dynamic and postponed buckets, keys across partitions, and deletion vectors, where writers meet or fail."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.helpers import on_lab

DYNAMIC = "'bucket' = '-1', 'dynamic-bucket.target-row-num' = '10'"
VECTORS = "'deletion-vectors.enabled' = 'true'"
BUCKETS = 'SELECT bucket, sum(record_count)::INT FROM "t$files" GROUP BY ALL ORDER BY ALL'


def keyed(options, partitions=""):
    return f"CREATE TABLE t (id BIGINT PRIMARY KEY, v BIGINT) {partitions} TBLPROPERTIES ({options});"


def held(lake, lab, statement):
    """Starts the statement, and holds it once it has staged its files."""
    lab.fault("hang", op="PutObject", key="manifest/manifest-", nth=1)
    job = lake.start("sql", "-c", statement)
    lab.wait_until_held()
    return job


def release(lab, job):
    lab.call("release", {})
    said = job.communicate(timeout=60)[1]
    assert job.returncode == 0, said


def test_buckets_fill_in_turn_and_a_key_keeps_its_own(lake):
    lake.sql(f"{keyed(DYNAMIC)} INSERT INTO t SELECT range, 0 FROM range(25)")
    assert lake.rows(BUCKETS) == [(0, 10), (1, 10), (2, 5)]
    lake.sql("INSERT INTO t SELECT range, 1 FROM range(20, 33); INSERT INTO t VALUES (0, 1); OPTIMIZE t")
    assert lake.rows(BUCKETS) == [(0, 10), (1, 10), (2, 10), (3, 3)]
    assert lake.rows(f"INSERT OVERWRITE t VALUES (32, 5); INSERT INTO t VALUES (32, 6); OPTIMIZE t; {BUCKETS}") == [
        (0, 1)
    ]


def test_no_partition_gets_more_buckets_than_it_may(lake):
    lake.sql(keyed(f"{DYNAMIC}, 'dynamic-bucket.max-buckets' = '2'") + "INSERT INTO t SELECT range, 0 FROM range(99)")
    assert lake.rows('SELECT max(bucket), sum(record_count)::INT FROM "t$files"') == [(1, 99)]


@pytest.mark.parametrize("partitions", ["", "PARTITIONED BY (v)"], ids=["dynamic", "cross"])
def test_a_write_larger_than_its_memory_finds_its_own_keys(lake, partitions):
    lake.sql(keyed("'bucket' = '-1', 'dynamic-bucket.target-row-num' = '150000'", partitions))
    lake.sql("SET 'memory-limit' = '256 mb'; INSERT INTO t SELECT range % 400000, range // 400000 FROM range(1200000)")
    assert lake.rows("SELECT count(*), min(v) FROM t") == [(400_000, 2)]


@on_lab
@pytest.mark.parametrize(
    ("other", "count"),
    [
        ("INSERT INTO t SELECT range, 2 FROM range(100, 120)", 40),  # Other keys, in the same buckets.
        ("INSERT INTO t SELECT 19 - range, 2 FROM range(15)", 20),  # The same keys, in other buckets.
        ("INSERT OVERWRITE t SELECT 30 - range, 2 FROM range(31)", 31),
        ("TRUNCATE TABLE t", 20),
    ],
)
def test_two_writers_never_put_a_key_in_two_buckets(lake, lab, other, count):
    lake.sql(f"{keyed(DYNAMIC)} INSERT INTO t SELECT range, 0 FROM range(5)")
    job = held(lake, lab, "INSERT INTO t SELECT range, 1 FROM range(20)")
    lake.sql(other)
    release(lab, job)
    assert lake.rows("SELECT count(*), count(*) FILTER (v = 1) FROM t") == [(count, 20)]
    assert lake.rows("INSERT INTO t SELECT id, 9 FROM t ORDER BY id DESC; SELECT count(*), min(v) FROM t") == [
        (count, 9)
    ]


@on_lab
def test_two_writers_never_put_a_key_in_two_partitions(lake, lab):
    lake.sql(keyed("'bucket' = '-1'", "PARTITIONED BY (v)"))
    job = held(lake, lab, "INSERT INTO t VALUES (1, 1)")
    lake.sql("INSERT INTO t VALUES (1, 2)")
    release(lab, job)
    assert lake.rows("FROM t") == [(1, 1)]


def test_a_key_moves_between_partitions(lake):
    lake.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, p STRING) PARTITIONED BY (p); INSERT INTO t VALUES (1, 'a'), (2, 'a'), (1, 'b')"
    )
    assert lake.rows("UPDATE t SET p = NULL WHERE id = 2; FROM t ORDER BY id") == [(1, "b"), (2, None)]
    for statement in (
        "INSERT OVERWRITE t PARTITION (p = 'c') VALUES (1)",
        "RESTORE TABLE t TO VERSION AS OF 1 WHERE p = 'a'",
    ):
        assert "could leave a key in two" in lake.fails(statement)


@on_lab
def test_a_branch_that_is_deleted_under_a_fast_forward_takes_no_live_file(lake, lab):
    lake.sql(
        """CREATE TABLE t (id INT); INSERT INTO t VALUES (1); ALTER TABLE t CREATE BRANCH b; INSERT INTO "t$branch_b" VALUES (2)"""
    )
    job = held(lake, lab, "CALL sys.fast_forward('t', 'b')")
    lake.sql("ALTER TABLE t DROP BRANCH b")
    lab.call("release", {})
    assert job.wait(60) != 0
    assert lake.column("FROM t") == [1]


def test_a_partition_is_not_done_until_its_rows_show(lake):
    options = f"{VECTORS}, 'write-only' = 'true', 'partition.end-input-to-done' = 'true'"
    lake.sql(
        f"CREATE TABLE t (id INT, p INT, PRIMARY KEY (id, p)) PARTITIONED BY (p) TBLPROPERTIES ({options}); INSERT INTO t VALUES (1, 1)"
    )
    assert "await a compaction" in lake.run("wait", "t", "p=1", "--timeout", "0", code=124).stderr
    assert "Run OPTIMIZE" in lake.fails("ALTER TABLE t ADD CONSTRAINT c CHECK (id > 5)")
    lake.sql("OPTIMIZE t")
    lake.run("wait", "t", "p=1", "--timeout", "0")


@on_lab
def test_recovery_shows_the_rows_of_a_writer_that_died_between_its_snapshots(lake, lab):
    lake.sql(keyed(VECTORS))
    lab.fault("hang_after", op="PutObject", key="snapshot/snapshot-1", nth=1)
    job = lake.start("sql", "-c", "INSERT INTO t VALUES (1, 1)")
    lab.wait_until_held()
    job.kill()
    job.wait()
    lab.call("release", {})
    assert lake.rows("FROM t") == []
    lake.run("recover", "t")
    assert lake.rows("FROM t") == [(1, 1)]


@on_lab
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"], ids=["append", "keyed"])
@pytest.mark.parametrize("first", ["UPDATE t SET v = v + 1 WHERE id < 4", "OPTIMIZE t"])
def test_no_deleted_row_comes_back(lake, lab, key, first):
    lake.sql(f"""CREATE TABLE t (id BIGINT {key}, v BIGINT) TBLPROPERTIES ({VECTORS});
                 INSERT INTO t SELECT range, 0 FROM range(6); INSERT INTO t VALUES (6, 0)""")
    job = held(lake, lab, first)
    lake.sql("DELETE FROM t WHERE id = 2")
    release(lab, job)
    assert lake.rows("FROM t ORDER BY id") == [(i, int(i < 4 and "UPDATE" in first)) for i in (0, 1, 3, 4, 5, 6)]


@pytest.mark.parametrize("options", [VECTORS, f"{VECTORS}, {DYNAMIC}, 'changelog-producer' = 'lookup'"])
def test_writers_at_the_same_time_lose_nothing(lake, options):
    lake.sql(keyed(f"{options}, 'merge-engine' = 'aggregation', 'fields.v.aggregate-function' = 'sum'"))
    with ThreadPoolExecutor(4) as pool:
        said = list(pool.map(lake.sql, ["INSERT INTO t SELECT range, 1 FROM range(25);" * 5] * 4))
    assert "warning" not in "".join(said)
    assert lake.rows("SELECT count(*), min(v), max(v) FROM t") == [(25, 20, 20)]


def test_a_change_starts_from_rows_that_await_their_compaction(lake):
    lake.sql(keyed(f"{VECTORS}, 'write-only' = 'true'") + "INSERT INTO t VALUES (1, 1); UPDATE t SET v = v + 1")
    assert lake.rows("FROM t") == []
    assert lake.rows("OPTIMIZE t; FROM t") == [(1, 2)]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id, p)"], ids=["append", "keyed"])
def test_vectors_are_restored_listed_and_erased(lake, store, key):
    lake.sql(f"""CREATE TABLE t (id BIGINT, p BIGINT{key}) PARTITIONED BY (p) TBLPROPERTIES ({VECTORS});
                 INSERT INTO t SELECT range, range % 2 FROM range(8); DELETE FROM t WHERE id < 2""")
    [version] = lake.column('SELECT max(snapshot_id) FROM "t$snapshots"')
    lake.sql("DELETE FROM t WHERE id < 4")
    assert lake.rows(f"SELECT id, _change_type FROM table_changes('t', {version}) ORDER BY id") == [
        (2, "delete"),
        (3, "delete"),
    ]
    ids = "SELECT id FROM t ORDER BY id"
    assert lake.column(f"RESTORE TABLE t TO VERSION AS OF {version} WHERE p = 0; {ids}") == [2, 4, 5, 6, 7]
    # The files come back as copies, since a newer tag lacks them. Their vectors must follow.
    lake.sql("OPTIMIZE t; CALL sys.create_tag('t', 'later')")
    assert lake.column(f"RESTORE TABLE t TO VERSION AS OF {version}; {ids}") == [2, 3, 4, 5, 6, 7]
    assert lake.column(f"CALL sys.delete_tag('t', 'later'); VACUUM t RETAIN 0 HOURS; {ids}") == [2, 3, 4, 5, 6, 7]
    assert not [path for path in store.files() if "/index/" in path]


def test_rows_that_java_postponed_are_placed_in_their_order(lake, store, java):
    lake, table = lake.using("--catalog", "filesystem"), java.table(store.url)
    options = {"bucket": "-2", "postpone.batch-write-fixed-bucket": "false", "postpone.default-bucket-num": "3"}
    table.create("id INT, v INT", ["id"], options=options | {"changelog-producer": "lookup"})
    table.write([{"id": i % 20, "v": i} for i in range(40)])
    table.write([{"id": 0, "v": 0}, {"id": 1, "v": -1}], ["-D", "+U"])
    assert (lake.rows("FROM t"), lake.column('SELECT DISTINCT bucket FROM "t$files"')) == ([], [-2])
    expected = [(1, -1)] + [(i, i + 20) for i in range(2, 20)]
    assert lake.rows("OPTIMIZE t; FROM t ORDER BY id") == expected
    assert sorted(tuple(row.values()) for row in table.read()[1]) == expected
    assert table.read(("id", "=", 7))[1] == [{"id": 7, "v": 27}]
    assert sorted((row["id"], row["v"]) for _, row in table.stream()) == expected


def test_an_update_that_changes_nothing_can_be_left_out_of_the_changelog(lake, store, java):
    lake = lake.using("--catalog", "filesystem")
    lake.sql(keyed("'changelog-producer' = 'lookup', 'changelog-producer.row-deduplicate' = 'true'"))
    lake.sql("INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t VALUES (1, 1), (2, 3)")
    assert [(kind, row["v"]) for kind, row in java.table(store.url).stream(3)] == [("-U", 2), ("+U", 3)]


def test_a_column_can_say_what_each_row_is(lake):
    lake.sql("CREATE TABLE t (id INT PRIMARY KEY, op STRING) TBLPROPERTIES ('rowkind.field' = 'op')")
    lake.sql("INSERT INTO t VALUES (1, '+I'), (2, '+I'); INSERT INTO t VALUES (1, '-D'), (2, '+U')")
    assert lake.rows("FROM t") == [(2, "+U")]
    assert lake.rows('SELECT id, rowkind FROM "t$audit_log" ORDER BY id') == [(1, "-D"), (2, "+U")]
    assert "takes only +I, -U, +U and -D" in lake.fails("INSERT INTO t VALUES (3, 'insert')")
