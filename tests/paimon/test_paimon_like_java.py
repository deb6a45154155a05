"""lochan reads what Java Paimon reads from a table, and makes none that Java cannot use."""

import json
import shutil

import pytest

from tests.support.engine_files import DATA, in_zone

NOON = 1777636800000  # 2026-05-01 12:00:00 UTC
KEYED = "id INT, a INT, b INT, s INT, PRIMARY KEY (id)"
APPEND = "id INT, a INT"
AGGREGATION = {"merge-engine": "aggregation"}
PARTIAL = {"merge-engine": "partial-update"}


@pytest.fixture
def files(lake):
    return lake.using("--catalog", "filesystem")


@pytest.fixture
def sparks(files, store):
    """Makes one of the tables that Spark wrote the table `t`."""

    def copy(name):
        shutil.copytree(DATA / "paimon" / name, store.root / "default.db/t")
        return files

    return copy


def create(columns, options):
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE t ({columns}) TBLPROPERTIES ({listed});"


@pytest.mark.parametrize("name", ["lookup_sum", "force_lookup_sum", "lookup_partial_sum", "plain_sum"])
def test_a_sum_counts_each_row_once(sparks, name):
    assert sparks(name).rows("SELECT id, total FROM t WHERE id <= 2 ORDER BY id") == [(1, 101), (2, 100)]


@pytest.mark.parametrize("name", ["fallback_keyed", "fallback_append", "fallback_same"])
def test_a_fallback_branch_is_read_by_its_own_key(sparks, name):
    lake = sparks(name)
    old = [] if name == "fallback_keyed" else [("d1", "old")]
    assert lake.rows("SELECT dt, v FROM t ORDER BY ALL") == [("d1", "new"), *old, ("d2", "main")]
    assert lake.column("SELECT v FROM t WHERE v = 'hidden'") == []
    for query in "SHOW PARTITIONS t", 'SELECT "partition" FROM "t$partitions"':
        assert lake.column(query) == ["dt=d1", "dt=d2"]


@pytest.mark.parametrize("name", ["fallback_append", "fallback_same"])
def test_rows_cannot_be_changed_through_a_fallback_branch(sparks, name):
    assert "sets 'scan.fallback-branch'" in sparks(name).fails("DELETE FROM t WHERE true")


def test_a_fallback_branch_must_exist(files):
    assert "no branch" in files.fails(create(APPEND, {"scan.fallback-branch": "b"}))
    assert "no branch" in files.fails(
        f"CREATE TABLE t ({APPEND}); ALTER TABLE t SET TBLPROPERTIES ('scan.fallback-branch' = 'b')"
    )


@pytest.mark.parametrize("name", ["orc_zoned", "orc_zoned_not_legacy"])
def test_orc_instants_read_as_in_the_jvms_zone(sparks, store, name):
    lake = in_zone(sparks(name), "Asia/Shanghai")
    lake.sql("INSERT INTO t FROM t")
    assert lake.column("SELECT epoch_ms(ts) FROM t") == [NOON] * 2
    # Java's file names no zone, and lochan's does.
    shift = 8 * 3_600_000 if name == "orc_zoned" else 0
    assert in_zone(lake, "UTC").column("SELECT epoch_ms(ts) FROM t") == [NOON - shift, NOON]


def test_an_instant_that_a_shifted_file_cannot_hold_is_refused(sparks):
    lake = in_zone(sparks("orc_zoned"), "Europe/Berlin")
    assert "skipped that hour" in lake.fails("INSERT INTO t VALUES (2, '2026-03-29 02:30:00Z')")


@pytest.mark.parametrize("zone", ["CST-8", ":Asia/Shanghai", "/usr/share/zoneinfo/Asia/Shanghai"])
def test_each_spelling_of_tz(sparks, zone):
    assert in_zone(sparks("orc_zoned"), zone).column("SELECT epoch_ms(ts) FROM t") == [NOON]


@pytest.mark.parametrize(("name", "other"), [("orc_zoned", "false"), ("orc_zoned_not_legacy", "true")])
def test_the_meaning_of_stored_instants_cannot_be_changed(sparks, name, other):
    key = "orc.timestamp-ltz.legacy.type"
    assert key in sparks(name).fails(f"ALTER TABLE t SET TBLPROPERTIES ('{key}' = '{other}')")


def test_a_new_orc_table_has_true_instants(files, store):
    files.sql(create("ts TIMESTAMP_LTZ", {"file.format": "orc"}))
    assert json.loads(store.get("default.db/t/schema/schema-0"))["options"]["orc.timestamp-ltz.legacy.type"] == "false"


def test_an_unknown_version_is_offered_only_what_the_statement_takes(sparks):
    lake = sparks("fast_forward")
    assert "a tag (start) or a branch (main, b)" in lake.fails("FROM t VERSION AS OF 'nope'")
    assert "has no tag 'b'. It has: start." in lake.fails("CALL sys.rollback('t', 'b')")


def test_expiry_after_a_fast_forward_keeps_the_branch(sparks):
    lake = sparks("fast_forward")
    lake.sql(
        "INSERT OVERWRITE t VALUES (9); CALL sys.expire_snapshots(table => 'default.t', retain_max => 1, retain_min => 1)"
    )
    assert lake.column('SELECT id FROM "t$branch_b" ORDER BY id') == [1, 2]


@pytest.mark.parametrize("scheme", ["FILE:", "File://", "file://localhost"])
def test_a_path_with_a_scheme_in_any_case(lake, scheme):
    assert lake.column(f"SELECT count(*) FROM paimon_scan('{scheme}{DATA}/paimon/plain_sum')") == [200]


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        (KEYED, AGGREGATION | {"sequence.field": "s", "fields.s.aggregate-function": "max"}, "no aggregate function"),
        (KEYED, {"sequence.field": "s,s"}, "twice"),
        (KEYED, PARTIAL | {"fields.s.sequence-group": "id,a"}, "primary key"),
        (KEYED, PARTIAL | {"fields.id.sequence-group": "a"}, "primary key"),
        (KEYED, PARTIAL | {"fields.s.sequence-group": "a", "fields.b.sequence-group": "a"}, "twice"),
        (
            KEYED,
            PARTIAL
            | {"sequence.field": "s", "fields.b.sequence-group": "a", "fields.default-aggregate-function": "sum"},
            "no aggregate function",
        ),
        (KEYED, PARTIAL | {"partial-update.remove-record-on-delete": "true", "ignore-delete": "true"}, "ignore-delete"),
        (
            KEYED,
            PARTIAL
            | {"sequence.field": "s", "fields.b.sequence-group": "a,s", "fields.default-aggregate-function": "sum"},
            "no aggregate function",
        ),
        ("id INT, a VARCHAR(9), PRIMARY KEY (id)", AGGREGATION | {"fields.a.aggregate-function": "listagg"}, "STRING"),
        (APPEND, {"bucket": "1"}, "bucket-key"),
        (APPEND, {"bucket": "2", "bucket-key": "id,id"}, "'id'"),
        ('id INT, "a.b" INT', {"fields.a.b.stats-mode": "none"}, "has a dot"),
        (APPEND, {"commit.max-retries": "3000000000"}, "2147483647"),
    ],
)
def test_what_java_cannot_open_is_not_created(files, columns, options, cause):
    assert cause in files.fails(create(columns, options))
    assert files.rows("SHOW TABLES") == []


@pytest.mark.parametrize("by", ["CREATE", "ALTER"])
@pytest.mark.parametrize(
    ("columns", "others", "key", "value"),
    [
        (KEYED, AGGREGATION, "fields.a.aggregate-function", "SUM"),
        (KEYED, PARTIAL, "fields.s.sequence-group", "a, b"),
        (KEYED, PARTIAL, "fields.s, b.sequence-group", "a"),
        (KEYED, {}, "sequence.field", "a, b"),
        (KEYED, {}, "sequence.field", ""),
        (KEYED, {}, "bucket", " 2"),
        (APPEND, {}, "write-only", " true"),
        (APPEND, {}, "target-file-size", "1.5 mb"),
        (APPEND, {}, "target-file-size", "64 MiB"),
        (APPEND, {}, "snapshot.time-retained", "1.5 h"),
        (APPEND, {}, "metadata.stats-mode", " Counts"),
        (APPEND, {}, "parquet.compression", "none"),
        *(
            (APPEND, {"file.format": file_format}, "file.compression", codec)
            for file_format, codecs in [
                ("orc", "gzip uncompressed lz4"),
                ("avro", "none uncompressed"),
                ("parquet", "zlib uncompressed lz4"),
            ]
            for codec in codecs.split()
        ),
    ],
)
@pytest.mark.one_case
def test_java_writes_and_reads_a_table_whatever_the_options_spelling(
    files, store, java, columns, others, key, value, by
):
    if by == "CREATE":
        files.sql(create(columns, others | {key: value}))
    else:
        files.sql(
            create(columns, others | {"write-only": "false"}) + f"ALTER TABLE t SET TBLPROPERTIES ('{key}' = '{value}')"
        )
    names = [column.split()[0] for column in columns.split(", ") if "KEY" not in column]
    theirs = java.table(store.url)
    theirs.write([dict.fromkeys(names, 1)])
    files.sql("INSERT INTO t SELECT COLUMNS(*) + 1 FROM t")
    assert sorted(row["id"] for row in theirs.read()[1]) == [1, 2]
