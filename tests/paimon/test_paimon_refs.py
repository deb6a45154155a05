"""Branches, tags that come and go by themselves, orphan files, and the system tables."""

import datetime
import json
import os

import pytest

IDS = "SELECT id FROM t ORDER BY id"
TAGS = 'SELECT tag_name, snapshot_id FROM "t$tags" ORDER BY ALL'
DAY = 86_400_000
MAY_1 = 1777593600000  # 2026-05-01 00:00 UTC


@pytest.fixture
def lake(lake):
    return lake.using("--catalog", "filesystem")


@pytest.fixture
def directory(store):
    return store.root / "default.db/t"


def test_a_branch_is_written_published_and_undone(lake, store, java, directory):
    lake.sql(
        "CREATE TABLE t (id INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); ALTER TABLE t CREATE BRANCH audit"
    )
    lake.sql(
        """ALTER TABLE "t$branch_audit" ADD COLUMN v INT; INSERT INTO "t$branch_audit" VALUES (3, 3); OPTIMIZE t"""
    )
    assert lake.rows('SELECT branch_name, snapshot_id FROM "t$branches"') == [("audit", 3)]
    assert lake.rows("CALL sys.fast_forward('t', 'audit'); FROM t ORDER BY id") == [(1, None), (2, None), (3, 3)]
    assert lake.column(
        f"""INSERT INTO "t$branch_audit" VALUES (4, 4); CALL sys.fast_forward('t', 'main', 'audit'); {IDS}"""
    ) == [1, 2, 3, 4]
    assert lake.column(f"RESTORE TABLE t TO VERSION AS OF 4; ALTER TABLE t DROP BRANCH audit; {IDS}") == [1, 2, 3]
    table = java.table(store.url)
    table.expire(1)
    assert sorted(row["id"] for row in table.read()[1]) == [1, 2, 3]
    assert not list(directory.glob("branch/*"))


def test_a_fast_forward_loses_no_rows_unless_it_is_forced(lake):
    lake.sql("""CREATE TABLE t (id INT); INSERT INTO t VALUES (1); CALL sys.create_branch('t', 'empty');
                INSERT INTO "t$branch_empty" VALUES (2)""")
    assert "would lose them" in lake.fails("CALL sys.fast_forward('t', 'empty')")
    assert lake.column(f"CALL sys.fast_forward('t', 'empty', force => true); {IDS}") == [2]


def test_an_earlier_branch_of_the_same_name_vouches_for_nothing(lake):
    lake.sql("""CREATE TABLE t (id INT); INSERT INTO t VALUES (1); ALTER TABLE t CREATE BRANCH b; INSERT INTO "t$branch_b" VALUES (2);
                CALL sys.fast_forward('t', 'b'); ALTER TABLE t DROP BRANCH b;
                CALL sys.create_branch('t', 'b'); INSERT INTO "t$branch_b" VALUES (3)""")
    assert "would lose them" in lake.fails("CALL sys.fast_forward('t', 'b')")


@pytest.mark.parametrize(
    ("changes", "lost"),
    [
        ('ALTER TABLE "t$branch_b" DROP COLUMN v', "the column 'v'"),
        (
            "ALTER TABLE t SET TBLPROPERTIES ('snapshot.time-retained' = '30 d');"
            """ALTER TABLE "t$branch_b" SET TBLPROPERTIES ('write-only' = 'true'); ALTER TABLE "t$branch_b" ADD COLUMN c INT""",
            "its options",
        ),
    ],
)
def test_a_fast_forward_loses_no_column_or_option(lake, changes, lost):
    lake.sql(f"CREATE TABLE t (id INT, v INT); INSERT INTO t VALUES (1, 1); ALTER TABLE t CREATE BRANCH b; {changes}")
    assert lost in lake.fails("CALL sys.fast_forward('t', 'b')")


def test_files_that_come_back_with_a_second_fast_forward_outlive_javas_expiry(lake, store, java):
    lake.sql("""CREATE TABLE t (id INT) TBLPROPERTIES ('deletion-vectors.enabled' = 'true'); INSERT INTO t VALUES (1), (5);
                ALTER TABLE t CREATE BRANCH b; INSERT INTO "t$branch_b" VALUES (2), (6); DELETE FROM "t$branch_b" WHERE id > 4;
                CALL sys.fast_forward('t', 'b'); OPTIMIZE t; INSERT INTO "t$branch_b" VALUES (3); CALL sys.fast_forward('t', 'b')""")
    lake.sql("ALTER TABLE t DROP BRANCH b")
    java.table(store.url).expire(1)
    assert lake.column(IDS) == [1, 2, 3]


def test_branches_that_were_both_altered_are_not_joined(lake):
    lake.sql("""CREATE TABLE t (id INT); INSERT INTO t VALUES (1); ALTER TABLE t CREATE BRANCH b; ALTER TABLE t ADD COLUMN a INT;
                ALTER TABLE "t$branch_b" ADD COLUMN other STRING; INSERT INTO "t$branch_b" VALUES (2, 'x')""")
    assert "both have been altered" in lake.fails("CALL sys.fast_forward('t', 'b', force => true)")


def test_a_branch_keeps_its_files_from_java_and_takes_its_own_with_it(lake, store, java, directory):
    lake.sql(
        "CREATE TABLE t (id INT); INSERT INTO t VALUES (1); CALL sys.create_branch('t', 'b', 1); INSERT OVERWRITE t VALUES (9)"
    )
    java.table(store.url).expire(1)
    assert lake.column('INSERT INTO "t$branch_b" VALUES (2); FROM "t$branch_b" ORDER BY id') == [1, 2]
    assert "It goes when the branch is deleted" in lake.fails("CALL sys.delete_tag('t', 'start-of-branch-b')")
    assert "has the branch 'b' already" in lake.fails("CALL sys.create_branch('t', 'b')")
    assert lake.column(f"CALL sys.delete_branch('t', 'b'); {IDS}") == [9]
    assert (len(list(directory.glob("bucket-0/*"))), len(list(directory.glob("manifest/*")))) == (1, 5)


@pytest.mark.parametrize("name", ["main", "12", "a/b", "a$b", ""])
def test_names_that_no_branch_can_have(lake, name):
    lake.sql("CREATE TABLE t (id INT)")
    assert "name" in lake.fails(f"CALL sys.create_branch('t', '{name}')")


def set_time(directory, snapshot, **times):
    file = directory / f"snapshot/snapshot-{snapshot}"
    file.write_text(json.dumps(json.loads(file.read_text()) | times))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("'tag.num-retained-max' = '9'", [("2026-04-30", 1), ("2026-05-01", 3), ("2026-05-03", 4)]),
        ("'tag.num-retained-max' = '2'", [("2026-05-01", 3), ("2026-05-03", 4)]),
        (
            "'tag.automatic-completion' = 'true'",
            [("2026-04-30", 1), ("2026-05-01", 3), ("2026-05-02", 4), ("2026-05-03", 5)],
        ),
        ("'tag.creation-delay' = '2 h', 'tag.period-formatter' = 'without_dashes'", [("20260430", 1), ("20260503", 4)]),
        ("'sink.watermark-time-zone' = 'GMT-08:00'", [("2026-04-29", 1), ("2026-04-30", 2), ("2026-05-02", 4)]),
        ("'tag.creation-period' = 'hourly', 'tag.num-retained-max' = '1'", [("2026-05-04 00", 4)]),
    ],
)
def test_tags_follow_the_watermark(lake, directory, options, expected):
    lake.sql("CREATE TABLE t (id INT);" + "INSERT INTO t VALUES (1);" * 4)
    for snapshot, days in enumerate([0, 0.5, 1, 3], 1):
        set_time(directory, snapshot, watermark=MAY_1 + int(days * DAY) + 3_600_000)
    lake.sql(
        f"ALTER TABLE t SET TBLPROPERTIES ('tag.automatic-creation' = 'watermark', {options}); INSERT INTO t VALUES (2)"
    )
    assert lake.rows(TAGS) == expected


def test_java_and_lochan_name_a_days_tag_alike(lake, store, java):
    options = {"tag.automatic-creation": "process-time", "sink.process-time-zone": "Asia/Tokyo"}
    for name in "tu":
        java.table(store.url, f"default.{name}").create("id INT", options=options)
    java.table(store.url, "default.u").write([{"id": 1}])
    assert (
        lake.rows(f"INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); {TAGS}")
        == lake.rows(TAGS.replace("t$", "u$"))
        != []
    )


def test_a_batch_tag_moves_and_a_tag_expires(lake):
    lake.sql("""CREATE TABLE t (id INT) TBLPROPERTIES ('tag.automatic-creation' = 'batch', 'tag.batch.customized-name' = 'last');
                INSERT INTO t VALUES (1); CALL sys.create_tag('t', 'brief', time_retained => '1 ms');
                ALTER TABLE t CREATE TAG kept RETAIN 2 DAYS""")
    assert lake.rows(f"INSERT INTO t VALUES (2); {TAGS}") == [("kept", 1), ("last", 2)]
    assert lake.column(
        """SELECT round(epoch(expire_time - commit_time) / 3600) FROM "t$tags" WHERE tag_name = 'kept'"""
    ) == [48]


def test_partitions_expire(lake):
    today = datetime.date.today().isoformat()
    lake.sql(
        f"CREATE TABLE t (id INT, dt STRING) PARTITIONED BY (dt); INSERT INTO t VALUES (1, '2020-01-01'), (2, '{today}')"
    )
    assert "partition.expiration-time" in lake.fails("CALL sys.expire_partitions('t')")
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('partition.expiration-time' = '7 d')")
    assert lake.column(f"CALL sys.expire_partitions('t'); {IDS}") == [2]


def test_only_old_orphans_of_this_table_are_removed(lake, directory):
    lake.sql("""CREATE TABLE t (id INT PRIMARY KEY) TBLPROPERTIES ('bucket' = '-1', 'deletion-vectors.enabled' = 'true', 'changelog-producer' = 'lookup');
                INSERT INTO t VALUES (1), (2); ALTER TABLE t CREATE BRANCH b; INSERT INTO "t$branch_b" VALUES (3); DELETE FROM t WHERE id = 1""")
    orphans = [directory / name for name in ("bucket-0/data-x.parquet", "index/index-x", "manifest/manifest-x")]
    for file in [*orphans, directory / "inner/bucket-0/data-y.parquet", directory / "notes.txt"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("x")
    before = {file for file in directory.rglob("*") if file.is_file()}
    assert lake.rows("CALL sys.remove_orphan_files('t')") == []
    for file in before:
        os.utime(file, (0, MAY_1 / 1000 - 10 * 365 * 86400))
    listed = [(str(file), 1) for file in orphans]
    assert sorted(lake.using("--dry-run").rows("CALL sys.remove_orphan_files('t')")) == listed
    assert sorted(lake.rows("CALL sys.remove_orphan_files('t')")) == listed
    assert {file for file in before if not file.exists()} == set(orphans)
    assert "in the future" in lake.fails("CALL sys.remove_orphan_files('t', '2999-01-01')")


def test_system_tables(lake):
    lake.sql(
        "CREATE TABLE t (id INT) COMMENT 'c'; INSERT INTO t VALUES (1); ALTER TABLE t SET TBLPROPERTIES ('write-only' = 'true')"
    )
    assert lake.rows("SELECT schema_id, options, comment, fields ->> '$[0].name' FROM \"t$schemas\"") == [
        (0, "{}", "c", "id"),
        (1, '{"write-only":"true"}', "c", "id"),
    ]
    assert lake.rows('FROM "t$options"') == [("write-only", "true")]
    assert lake.rows('SELECT num_added_files, num_deleted_files FROM "t$manifests"') == [(1, 0)]
    assert lake.rows('FROM "t$audit_log"') == [("+I", 1)]
