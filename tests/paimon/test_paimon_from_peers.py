"""Java Paimon and pypaimon write, and lochan reads what they read."""

import pytest

from tests.support.paimon_helpers import (
    CHANGES,
    LTZ,
    MERGED,
    MERGES,
    NESTED,
    PARTIAL,
    SCALARS,
    all_types,
    colliding_rows,
    every_format,
    names,
    random_rows,
)

pytestmark = pytest.mark.one_case

with_and_without_key = pytest.mark.parametrize("key", [[], ["id"]], ids=["append", "key"])


@pytest.fixture
def table(java, store):
    return java.table(store.url)


def buckets(key):
    return {"bucket": "2"} if key else {}


def write_changes(table, rng, columns, kinds, commits):
    for _ in range(commits):
        rows = colliding_rows(rng, columns)
        table.write(rows, [rng.choice(kinds) for _ in rows])


@every_format
@with_and_without_key
def test_every_type(ours, table, rng, file_format, key):
    columns = f"id INT, {all_types(file_format)}"
    table.create(columns, key, options={"file.format": file_format} | buckets(key))
    for _ in range(3):
        table.write(random_rows(rng, columns, 12, id=range(25)))
    assert ours.assert_reads_as(table)
    ours.assert_filters_as(table, [name for name in names(columns) if name not in names(NESTED)])


@every_format
def test_numbers_that_are_not_finite(ours, table, file_format):
    table.create("f FLOAT, d DOUBLE", options={"file.format": file_format})
    table.write([{"f": value, "d": value} for value in ["NaN", "Infinity", "-Infinity", -0.0, 0.1, 1e-40]])
    assert len(ours.assert_reads_as(table)) == 6


@pytest.mark.parametrize("legacy", ["true", "false"])
def test_partition_keys_of_every_type(ours, table, rng, legacy):
    keys = [name for name in names(SCALARS) if name not in ("raw", "words", "bounded")]
    table.create(f"id INT, {SCALARS}", partition_by=keys, options={"partition.legacy-name": legacy})
    rows = random_rows(rng, f"id INT, {SCALARS}", 15)
    # Java leaves out the seconds of a whole minute, and gives large and small numbers an exponent.
    rows[0] |= dict.fromkeys(["ts0", "ts3", "ts6", "ltz3", "ltz6"], "2026-05-01T12:00:00") | {"clock": "12:00:00"}
    rows[1] |= {"f32": 1e10, "f64": 1e-5, "d38": "0.0000000001", "ts6": "2026-05-01T12:00:00.100000"}
    table.write(rows)
    assert len(ours.assert_reads_as(table)) == 15
    ours.assert_filters_as(table, keys)


@pytest.mark.parametrize("options", [{}, {"partition.default-name": "none"}], ids=["default", "named"])
def test_null_blank_and_escaped_partition_values(ours, table, options):
    values = [
        None,
        "",
        " ",
        "\t",
        "\u2003",
        "a b",
        "a/b=c",
        "100%",
        "%41",
        "\"#'*:?\\{}[]^",
        "a\nb\x7f",
        "żółć",
        "+~<>|",
    ]
    table.create("id INT, p STRING", partition_by=["p"], options=options)
    table.write([{"id": i, "p": value} for i, value in enumerate(values)])
    assert len(ours.assert_reads_as(table)) == len(values)
    ours.assert_filters_as(table, ["p"])


@pytest.mark.parametrize("merge", MERGES)
def test_random_histories(ours, table, rng, merge):
    columns, kinds, options = MERGES[merge]
    table.create(columns, ["id"], options=options | {"bucket": "2", "write-only": "true"})
    write_changes(table, rng, columns, kinds, 3)
    ours.assert_reads_as(table)
    table.compact()
    write_changes(table, rng, columns, kinds, 2)
    assert ours.assert_reads_as(table)
    ours.assert_filters_as(table, names(columns)[:2])


@pytest.mark.parametrize(
    "options",
    [
        {"bucket": "2", "num-sorted-run.compaction-trigger": "3"},
        {"bucket": "2", "deletion-vectors.enabled": "true"},
        {"bucket": "2", "deletion-vectors.enabled": "true", "deletion-vectors.bitmap64": "true"},
        {
            "bucket": "2",
            "deletion-vectors.enabled": "true",
            "index-file-in-data-file-dir": "true",
            "file.format": "orc",
        },
        {"bucket": "2", "deletion-vectors.enabled": "true", "file.format": "avro", "sequence.field": "s1"},
        {"bucket": "2", "deletion-vectors.enabled": "true", "ignore-delete": "true"} | PARTIAL,
        {"bucket": "-1", "dynamic-bucket.target-row-num": "300"},
        {"bucket": "2", "changelog-producer": "input", "manifest.merge-min-count": "2"},
        {"bucket": "2", "file.format.per.level": "0:avro", "metadata.stats-mode": "none"},
    ],
    ids=["levels", "dv32", "dv64", "dv-orc", "dv-avro", "dv-partial", "dynamic", "changelog", "mixed-formats"],
)
def test_tables_that_java_compacts_as_it_writes(ours, table, store, rng, options):
    table.create(MERGED, ["id"], options=options)
    # A large first commit is not rewritten by the small ones, so it gets deletion vectors.
    table.write(random_rows(rng, MERGED, 2000))
    write_changes(table, rng, MERGED, CHANGES, 2)
    ours.assert_reads_as(table)
    if "deletion-vectors.enabled" in options:
        assert any("/index-" in path and "/manifest/" not in path for path in store.files())
    write_changes(table, rng, MERGED, CHANGES, 3)
    ours.assert_reads_as(table)
    ours.assert_filters_as(table, ["id"])
    assert ours.lake.column("SELECT count(*) FROM t") == [len(table.read()[1])]


@pytest.mark.parametrize("function", ["mod", "default"])
def test_filters_on_a_bucket_key_that_is_part_of_the_key(ours, table, rng, function):
    columns = "k BIGINT, words STRING, p INT, v INT"
    options = {"bucket": "5", "bucket-key": "k", "bucket-function.type": function}
    table.create(columns, ["words", "p", "k"], ["p"], options)
    for _ in range(3):
        table.write(random_rows(rng, columns, 30, ["words"], k=range(-4, 5), p=[1, 2]))
    ours.assert_filters_as(table, names(columns))


@every_format
@with_and_without_key
def test_changed_types(ours, table, rng, file_format, key):
    changes = [
        ("INT", "BIGINT"),
        ("TINYINT", "DECIMAL(10, 2)"),
        ("INT", "DOUBLE"),
        ("INT", "STRING"),
        ("BIGINT", "INT"),
        ("FLOAT", "DOUBLE"),
        ("DOUBLE", "INT"),
        ("DOUBLE", "STRING"),
        ("DECIMAL(5, 2)", "DECIMAL(25, 4)"),
        ("DECIMAL(9, 4)", "DECIMAL(9, 1)"),
        ("DECIMAL(5, 2)", "STRING"),
        ("BOOLEAN", "INT"),
        ("VARCHAR(40)", "STRING"),
        ("DATE", "TIMESTAMP(3)"),
        ("DATE", "STRING"),
        ("TIMESTAMP(3)", "TIMESTAMP(6)"),
        ("TIMESTAMP(6)", "TIMESTAMP(3)"),
        ("TIMESTAMP(6)", f"TIMESTAMP(6) {LTZ}"),
    ]
    before, after = (", ".join(["id INT"] + [f"c{i} {c[side]}" for i, c in enumerate(changes)]) for side in (0, 1))
    table.create(before, key, options={"file.format": file_format} | buckets(key))
    table.write(random_rows(rng, before, 20))
    for i, (_, kind) in enumerate(changes):
        table.alter("retype", f"c{i}", kind)
    table.write(random_rows(rng, after, 5))
    ours.assert_reads_as(table)
    ours.assert_reads_as(table, "t VERSION AS OF 1", snapshot=1)
    ours.assert_filters_as(table, names(after))


@every_format
@with_and_without_key
def test_changed_columns_at_every_depth(ours, table, rng, file_format, key):
    before = "id INT, a INT, b STRING, gone INT, r ROW<x INT, y STRING, z INT>, l ARRAY<ROW<x INT, y INT>>, m MAP<STRING, ROW<x INT, y INT>>"
    after = "id INT, b INT, a STRING, r ROW<x BIGINT, w STRING, z DATE>, l ARRAY<ROW<y INT, n STRING>>, m MAP<STRING, ROW<x DOUBLE, v INT>>, gone INT"
    table.create(before, key, options={"file.format": file_format} | buckets(key))
    table.write(random_rows(rng, before, 20))
    for change in [
        ("rename", "a", "swap"),
        ("rename", "b", "a"),
        ("rename", "swap", "b"),
        ("drop", "gone"),
        ("add", "gone", "INT"),
        ("retype", "r.x", "BIGINT"),
        ("rename", "r.y", "w"),
        ("drop", "r.z"),
        ("add", "r.z", "DATE"),
        ("drop", "l.element.x"),
        ("add", "l.element.n", "STRING"),
        ("retype", "m.value.x", "DOUBLE"),
        ("rename", "m.value.y", "v"),
    ]:
        table.alter(*change)
    ours.assert_reads_as(table)
    table.write(random_rows(rng, after, 8))
    ours.assert_reads_as(table)
    ours.assert_filters_as(table, ["a", "b", "gone"])


@with_and_without_key
def test_tags_branches_overwrites_and_expiry(ours, table, store, rng, key):
    location = f"{store.url}/default.db/t"
    table.create(MERGED, key, options=buckets(key))
    write_changes(table, rng, MERGED, ["+I"], 2)
    table.tag("early", 1)
    branch = table.branch("b", "early")
    branch.alter("add", "extra", "INT")
    branch.write(random_rows(rng, f"{MERGED}, extra INT", 5))
    table.write(colliding_rows(rng, MERGED), overwrite={})
    ours.assert_reads_as(table, "t VERSION AS OF 2", snapshot=2)
    write_changes(table, rng, MERGED, ["+I"], 1)
    table.compact()
    table.expire(keep=1)
    ours.assert_reads_as(table)
    ours.assert_reads_as(table, "t VERSION AS OF 'early'", tag="early")
    ours.assert_reads_as(table, f"paimon_scan('{location}', tag = 'early')", tag="early")
    ours.assert_reads_as(branch, '"t$branch_b"')
    ours.assert_reads_as(branch, f"paimon_scan('{location}', branch = 'b')")
    assert ours.lake.rows('SELECT tag_name, snapshot_id FROM "t$tags"') == [("early", 1)]
    assert ours.lake.rows('SELECT snapshot_id, commit_kind FROM "t$snapshots"') == [(5, "COMPACT")]


@every_format
@with_and_without_key
def test_what_pypaimon_writes(ours, pypaimon, table, store, rng, file_format, key):
    # pypaimon's Avro files cannot hold maps, or arrays with nulls.
    columns = f"id INT, p STRING, {SCALARS}" + ("" if file_format == "avro" else f", {NESTED}")
    writer = pypaimon.table(store.url)
    writer.create(columns, key and ["id", "p"], ["p"], {"file.format": file_format} | buckets(key))
    for _ in range(3):
        writer.write(random_rows(rng, columns, 12, id=range(15), p=["x", "y"]))
    writer.tag("three", 3)
    assert ours.assert_reads_as(writer)
    writer.write(random_rows(rng, columns, 5, p=["x"]), overwrite={"p": "x"})
    writer.alter("add", "extra", "INT")
    writer.write(random_rows(rng, f"{columns}, extra INT", 5, p=["y", "z"]))
    ours.assert_reads_as(writer)
    ours.assert_reads_as(writer, "t VERSION AS OF 3", snapshot=3)
    ours.assert_filters_as(writer, ["id", "p", "words", "d38", "ts6", "extra"])
    if file_format != "orc":  # Java fails on the microseconds before 1970 that pypaimon writes to ORC.
        table.compact()
    table.expire(keep=1)
    ours.assert_reads_as(writer)
