"""lochan writes, and Java Paimon and pypaimon read."""

import pytest

from tests.change.helpers import EVERY_CHANGE, UPKEEP, fill
from tests.support.crashes import finish, shimmed
from tests.support.paimon_helpers import (
    CHANGES,
    LTZ,
    MERGED,
    MERGES,
    NESTED,
    SCALARS,
    Ours,
    all_types,
    assert_peer_filters,
    assert_same_rows,
    colliding_rows,
    every_format,
    names,
    random_rows,
)

with_and_without_key = pytest.mark.parametrize("key", [[], ["id", "p"]], ids=["append", "key"])

SIMPLE = "id INT, v STRING, n BIGINT, p STRING"
KEEP_ONE = "retain_max => 1, retain_min => 1"


@pytest.fixture
def table(java, store):
    return java.table(store.url)


@pytest.fixture
def twin(java, store):
    """A table to which Java writes what lochan writes to `t`."""
    return java.table(store.url, "default.twin")


@pytest.fixture
def readers(table, pypaimon, store):
    return {"Java": table, "pypaimon": pypaimon.table(store.url)}


def buckets(key):
    return {"bucket": "3"} if key else {}


def simple_rows(rng, columns=SIMPLE, partitions="xyz"):
    return random_rows(rng, columns, 15, id=range(12), p=partitions)


def directories(store, name):
    return {path.rpartition("/")[0] for path in store.files(f"default.db/{name}") if "bucket-" in path}


def assert_all_read(ours, readers, expected, what):
    for name, reader in readers.items():
        fields, rows = reader.read()
        assert_same_rows(fields, rows, expected, f"{name} {what}")
    assert_same_rows(fields, ours.read(), expected, f"lochan {what}")


@every_format
@pytest.mark.parametrize("key", [[], ["id"]], ids=["append", "key"])
@pytest.mark.one_case
def test_every_type(ours, readers, rng, file_format, key):
    columns = f"id INT, {all_types(file_format)}"
    ours.create(columns, key, options={"file.format": file_format} | buckets(key))
    rows = random_rows(rng, columns, 24)
    ours.write(rows[:8], rows[8:16], rows[16:])
    assert_peer_filters(readers["Java"], [name for name in names(columns) if name not in names(NESTED)])
    if key and "ts9" in columns:
        del readers["pypaimon"]  # Its merge cuts nanoseconds off.
    else:
        assert_peer_filters(readers["pypaimon"], ["id", "words", "d38", "ts6"])
    assert_all_read(ours, readers, rows, "after appends")
    ours.call("compact")
    assert_all_read(ours, readers, rows, "after compaction")


@pytest.mark.parametrize(
    "key",
    [
        "a INT",
        "a BIGINT",
        "a STRING",
        "a BYTES",
        "a DECIMAL(18, 4)",
        "a DECIMAL(38, 10)",
        "a TIMESTAMP(3)",
        "a TIMESTAMP(6)",
        f"a TIMESTAMP(6) {LTZ}",
        "a DOUBLE",
        "a BOOLEAN, b TINYINT, c SMALLINT, d FLOAT",
        "a STRING, b DATE, c TIME(3), d TIMESTAMP(9), e STRING",
    ],
)
@pytest.mark.one_case
def test_keys_get_the_bucket_and_order_that_java_gives_them(ours, readers, table, rng, key):
    if "TIMESTAMP(9)" in key:
        del readers["pypaimon"]  # Its merge cuts nanoseconds off.
    columns = f"{key}, v INT"
    ours.create(columns, names(key), options={"bucket": "5"})
    keys = random_rows(rng, key, 40, names(key))
    ours.write([each | {"v": 1} for each in keys], [each | {"v": 2} for each in keys[::2]])
    for reader in readers.values():
        assert_peer_filters(reader, ["a"])
    before = ours.assert_reads_as(table)
    # A key that Java looks for in another bucket, or at another place in a file, would be there twice.
    table.write([each | {"v": 3} for each in keys])
    assert_all_read(ours, readers, [row | {"v": 3} for row in before], "after Java's update")
    table.compact()
    ours.write([each | {"v": 4} for each in keys])
    assert_all_read(ours, readers, [row | {"v": 4} for row in before], "after lochan's update")


@pytest.mark.parametrize("shape", ["append", "keyed"])
def test_java_reads_the_table_after_each_kind_of_change(ours, table, shape):
    fill(ours.lake, shape)
    for statement, ids in EVERY_CHANGE + UPKEEP:
        ours.lake.sql(statement)
        assert sorted(row["id"] for row in ours.assert_reads_as(table)) == ids, statement
    table.compact()
    assert len(ours.assert_reads_as(table)) == 3


def test_an_append_table_with_buckets(ours, readers, twin, store, rng):
    columns = "id INT, k STRING, wide DECIMAL(30, 2), moment TIMESTAMP(6)"
    options = {"bucket": "64", "bucket-key": "k,wide,moment"}
    rows = random_rows(rng, columns, 20)
    for writer in (ours, twin):
        writer.create(columns, options=options)
        writer.write(rows)
    assert directories(store, "t") == directories(store, "twin")
    assert_all_read(ours, readers, rows, "after an append")


@pytest.mark.parametrize("legacy", ["true", "false"])
@pytest.mark.one_case
def test_partitions_get_the_directories_that_java_gives_them(ours, table, twin, store, rng, legacy):
    columns = f"id INT, {SCALARS}"
    keys = [name for name in names(SCALARS) if name not in ("raw", "bounded")]
    rows = random_rows(rng, columns, 15, words=[None, "a b", "a/b=c", "100%", "\"#'*:?\\{}[]^", "żółć"])
    rows[0] |= dict.fromkeys(["ts0", "ts3", "ts6", "ltz3", "ltz6"], "2026-05-01T12:00:00") | {"clock": "12:00:00"}
    rows[1] |= {"f32": 1e10, "f64": 1e-5, "d38": "0.0000000001", "ts6": "2026-05-01T12:00:00.100000"}
    for writer in (ours, twin):
        writer.create(columns, partition_by=keys, options={"partition.legacy-name": legacy})
        writer.write(rows)
    assert directories(store, "t") == directories(store, "twin")
    assert_all_read(ours, {"Java": table}, twin.read()[1], "after an append")
    assert_peer_filters(table, keys)


@pytest.mark.parametrize("merge", [name for name in MERGES if not name.endswith(("retracted", "retract", "delete"))])
def test_merges_give_what_they_give_in_java(ours, table, twin, rng, merge):
    columns, _, options = MERGES[merge]
    batches = [colliding_rows(rng, columns) for _ in range(3)]
    # lochan writes to a table with this option, but does not make one.
    for writer in (table if merge == "thin-mode" else ours, twin):
        writer.create(columns, ["id"], options=options | {"bucket": "2"})
    ours.columns = columns
    ours.write(*batches)
    for rows in batches:
        twin.write(rows)
    assert_all_read(ours, {"Java": table}, twin.read()[1], "after appends")
    ours.call("compact")
    twin.compact()
    assert_all_read(ours, {"Java": table}, twin.read()[1], "after compaction")


@pytest.mark.parametrize("merge", [name for name in MERGES if name.endswith(("retracted", "retract", "delete"))])
@pytest.mark.one_case
def test_compacting_the_retractions_that_java_wrote(ours, table, twin, rng, merge):
    columns, kinds, options = MERGES[merge]
    for writer in (table, twin):
        writer.create(columns, ["id"], options=options | {"bucket": "2"})
    for _ in range(3):
        rows = colliding_rows(rng, columns)
        chosen = [rng.choice(kinds) for _ in rows]
        for writer in (table, twin):
            writer.write(rows, chosen)
    ours.call("compact")
    twin.compact()
    assert_all_read(ours, {"Java": table}, twin.read()[1], "after compaction")


@pytest.mark.parametrize("undone", ["TRUNCATE TABLE t", "CALL sys.compact('t')"])
def test_peers_see_the_files_that_a_rollback_brings_back(ours, readers, table, undone):
    ours.create("id INT, v INT", ["id"])
    rows = [{"id": 1, "v": 1}, {"id": 2, "v": 2}]
    ours.write(rows)
    ours.lake.sql(f"{undone}; CALL sys.rollback('t', 1)")
    assert_all_read(ours, readers, rows, "after the rollback")
    table.compact()
    assert_all_read(ours, readers, rows, "after Java's compaction")


@with_and_without_key
@pytest.mark.one_case
def test_every_kind_of_commit(ours, readers, rng, key):
    ours.create(SIMPLE, key, ["p"], buckets(key))

    def merged(rows):
        return list({(row["id"], row["p"]): row for row in rows}.values()) if key else rows

    def check(what):
        assert_all_read(ours, readers, rows, f"after {what}")

    batches = [simple_rows(rng) for _ in range(3)]
    ours.write(*batches)
    rows = tagged = merged([row for batch in batches for row in batch])
    check("appends")
    ours.call("create_tag", "tag => 'early'")

    new = simple_rows(rng, partitions="x")
    ours.write(new, into="OVERWRITE t")
    rows = [row for row in rows if row["p"] != "x"] + merged(new)
    check("an overwrite")
    if key:
        ours.lake.sql("DELETE FROM t WHERE id % 3 = 0")
        rows = [row for row in rows if row["id"] % 3]
        check("DELETE")
    for reader in readers.values():
        assert_peer_filters(reader, names(SIMPLE))

    ours.call("compact", "partitions => 'p=y'")
    check("compacting a partition")
    ours.lake.sql("ALTER TABLE t DROP PARTITION (p = 'z')")
    rows = [row for row in rows if row["p"] != "z"]
    check("DROP PARTITION")
    ours.call("compact_manifest")
    check("compacting the manifests")
    ours.call("expire_snapshots", KEEP_ONE)
    check("expiry")
    for name, reader in readers.items():
        assert_same_rows(*reader.read(tag="early"), tagged, f"{name} at the tag")

    ours.lake.sql("TRUNCATE TABLE t")
    rows = []
    check("TRUNCATE")
    ours.call("rollback", "version => 'early'")
    rows = tagged
    check("a rollback")
    ours.call("delete_tag", "tag => 'early'")
    ours.call("expire_snapshots", KEEP_ONE)
    check("a rollback and expiry")


@every_format
@with_and_without_key
@pytest.mark.one_case
def test_changed_columns(ours, readers, rng, file_format, key):
    ours.create(SIMPLE, key, ["p"], {"file.format": file_format} | buckets(key))
    old = random_rows(rng, SIMPLE, 10, p="xy")
    ours.write(old)
    ours.lake.sql(
        "ALTER TABLE t RENAME COLUMN v TO w; ALTER TABLE t DROP COLUMN n;"
        "ALTER TABLE t ADD COLUMN n DATE; ALTER TABLE t ADD COLUMN v ROW<x INT, y ARRAY<STRING>>"
    )
    ours.columns = "id INT, w STRING, p STRING, n DATE, v ROW<x INT, y ARRAY<STRING>>"
    new = random_rows(rng, ours.columns, 10, p="z")
    ours.write(new)
    rows = [row | {"w": row["v"], "n": None, "v": None} for row in old] + new
    assert_all_read(ours, readers, rows, "after the changes")
    assert_peer_filters(readers["Java"], ["w", "n"])
    readers["Java"].alter("add", "last", "INT")
    ours.call("compact")
    assert_all_read(ours, readers, [row | {"last": None} for row in rows], "after compaction")


@with_and_without_key
@pytest.mark.one_case
def test_taking_turns_with_java_and_pypaimon(ours, readers, table, twin, rng, key):
    options = {"manifest.merge-min-count": "4", "num-sorted-run.compaction-trigger": "3"} | buckets(key)
    for writer in (ours, twin):
        writer.create(SIMPLE, key, ["p"], options)
    for upkeep in [
        table.compact,
        lambda: ours.call("expire_snapshots", KEEP_ONE),
        lambda: ours.call("compact"),
        lambda: table.expire(keep=1),
    ]:
        for writer in (ours, table, ours, readers["pypaimon"]):
            rows = simple_rows(rng)
            kinds = [[rng.choice(CHANGES) for _ in rows]] if key and writer is table else []
            writer.write(rows, *kinds)
            twin.write(rows, *kinds)
        upkeep()
        assert_all_read(ours, readers, twin.read()[1], "after a round")


def test_java_expires_all_the_files_that_lochan_replaced(ours, readers, table, store, rng):
    ours.create(MERGED, ["id"], options={"bucket": "2", "num-sorted-run.compaction-trigger": "3"})
    ours.write(*(colliding_rows(rng, MERGED) for _ in range(8)))
    ours.call("compact")
    rows = ours.read()
    table.expire(keep=1)
    assert_all_read(ours, readers, rows, "after expiry")
    assert [sum("bucket-" in path for path in store.files())] == ours.lake.column('SELECT count(*) FROM "t$files"')


def test_javas_expiry_keeps_the_files_of_a_rollback_to_an_older_tag(ours, readers, table):
    ours.create("id INT, v INT")
    rows = [{"id": 1, "v": 1}]
    ours.write(rows)
    ours.call("create_tag", "tag => 'old'")
    ours.write([{"id": 2, "v": 2}], into="OVERWRITE t")
    ours.call("create_tag", "tag => 'new'")
    ours.call("rollback", "version => 'old'")
    table.expire(keep=1)
    assert_all_read(ours, readers, rows, "after Java's expiry")


def test_peers_go_on_after_recovery_has_added_its_snapshot(ours, readers, table):
    ours.create("id INT, v INT", ["id"])
    finish(shimmed(ours.lake, "kill", 1, match="snapshot-1").start("sql", "-c", "INSERT INTO t VALUES (9, 9)"))
    assert "no snapshot names" in ours.lake.run("recover", "t").stdout
    rows = [{"id": 1, "v": 1}]
    table.write(rows)
    assert_all_read(ours, readers, rows, "after recovery")


def test_expiry_keeps_what_javas_tag_and_consumer_need(ours, table, rng):
    ours.create(SIMPLE)
    ours.write(*(simple_rows(rng) for _ in range(5)), into="OVERWRITE t")
    table.tag("first", 1)
    table.consume("reader", next_snapshot=4)
    versions = [{"tag": "first"}, {"snapshot": 4}]
    before = [table.read(**version) for version in versions]
    ours.call("expire_snapshots", KEEP_ONE)
    assert sorted(ours.lake.column('SELECT snapshot_id FROM "t$snapshots"')) == [4, 5]
    assert [table.read(**version) for version in versions] == before


def test_writing_to_javas_branch(ours, table, rng):
    table.create(SIMPLE)
    first, second = simple_rows(rng), simple_rows(rng)
    table.write(first)
    table.tag("start", 1)
    branch = table.branch("b", "start")
    Ours(ours.lake, SIMPLE).write(second, into='INTO "t$branch_b"')
    assert_same_rows(*branch.read(), first + second, "the branch")
    assert_same_rows(*table.read(), first, "main")
