"""Finding, opening and pruning Iceberg tables."""

import datetime
import gzip
import json
import random
import shutil
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import write_file
from pyiceberg.partitioning import PartitionFieldValue, PartitionKey, _to_partition_representation
from pyiceberg.table import WriteTask
from pyiceberg.transforms import parse_transform

from tests.support.helpers import both_formats, on_every_store
from tests.support.iceberg_builder import Builder, array, column, row
from tests.support.outside_data import outside_data

ID = column(1, "id", "long")


@pytest.fixture
def root(tmp_path):
    return tmp_path / "table"


@on_every_store
def test_tables_that_other_engines_wrote(lake, store):
    data = outside_data("iceberg")
    base = f"{store.url}/ice" if store.server else data
    for file in data.rglob("*") if store.server else []:
        if file.is_file():
            store.put(f"ice/{file.relative_to(data)}", file.read_bytes())
    cases = json.loads((data / "expected.json").read_text())
    assert cases
    for case in cases:
        query = case["query"].replace("{t}", f"iceberg_scan('{base}/{case['table']}/{case['metadata']}')")
        assert [list(values) for values in lake.rows(query)] == case["rows"], query
    for table in {case["table"] for case in cases}:
        assert lake.rows(f"FROM iceberg_scan('{base}/{table}', guess_version => true)"), table


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_manifests_in_every_codec_and_cut_anywhere(lake, root, codec):
    t = Builder(root, ID, codec=codec)
    table = t.commit(*(t.data([(i,)]) for i in range(40)))
    assert lake.column(f"SELECT sum(id) FROM {table}") == [780]
    manifest = t.local({"file_path": t.manifests[0]["manifest_path"]})
    whole = manifest.read_bytes()
    between_blocks = whole.rindex(whole[-16:], 0, -16) + 16
    for length in [0, 3, 200, between_blocks, len(whole) - 20, len(whole) - 1]:
        manifest.write_bytes(whole[:length])
        assert manifest.name in lake.fails(f"FROM {table}")


def varint(number):
    number, out = (number << 1) ^ (number >> 63), b""
    while number > 127:
        number, out = number >> 7, out + bytes([number & 127 | 128])
    return out + bytes([number])


def container(schema, block=b"", count=1, codec="null"):
    pairs = b"".join(varint(len(text)) + text.encode() for text in ["avro.schema", schema, "avro.codec", codec])
    return b"Obj\x01" + varint(2) + pairs + b"\0" + b"s" * 16 + varint(count) + varint(len(block)) + block + b"s" * 16


def one_field(kind):
    return '{"type":"record","name":"r","fields":[{"name":"f","type":' + kind + "}]}"


@pytest.mark.parametrize(
    "data, message",
    [
        (container(one_field('"bytes"'), varint(2**62)), "damaged"),
        (container(one_field('"bytes"'), varint(-5)), "damaged"),
        (container(one_field('{"type":"array","items":"null"}'), varint(2**62)), "damaged"),
        (container(one_field('"null"'), count=2**62), "damaged"),
        (container(one_field('["null","r"]'), b"\2" * 100000), "contains itself"),
        (container('{"type":"array","items":' * 100 + '"int"' + "}" * 100), "nests more than 64"),
        (container("[" * 100000), "nests more than"),
        (container(one_field('"int"'), b"\xff\xff\xff\xff\x0f0000", codec="snappy"), "damaged"),
        (container(one_field('"int"'), b"x", codec="bzip2"), "not with 'bzip2'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_hostile_avro_gets_a_quick_error(lake, root, data, message):
    t = Builder(root, ID)
    table = t.commit(t.data([(1,)]))
    t.local({"file_path": t.snapshots[0]["manifest-list"]}).write_bytes(data)
    assert message in lake.fails(f"FROM {table}")


@both_formats
def test_columns_go_by_id_at_every_depth(lake, root, file_format):
    before = [
        column(1, "a", "int"),
        column(2, "b", "float"),
        column(3, "l", array(4, row(column(5, "x", "int"), column(6, "y", "int")))),
    ]
    t = Builder(root, *before, column(10, "d", "date"), file_format=file_format)
    t.commit(t.data([(1, 0.5, [{"x": 1, "y": 2}, None], datetime.date(2026, 5, 1))]))
    inner = row(column(6, "x", "long"), column(5, "y", "int"), column(7, "z", "string", **{"initial-default": "new"}))
    t.schemas.append(
        [
            column(2, "a", "double"),
            column(1, "b", "long"),
            column(3, "list", array(4, inner)),
            column(10, "d", "timestamp"),
            column(8, "r", row(column(9, "n", "int", **{"initial-default": 4})), **{"initial-default": {}}),
            column(11, "u", "unknown"),
        ]
    )
    assert lake.records(f"FROM {t.save()} WHERE b = 1") == [
        {
            "a": 0.5,
            "b": 1,
            "list": [{"x": 2, "y": 1, "z": "new"}, None],
            "d": "2026-05-01T00:00:00",
            "r": {"n": 4},
            "u": None,
        }
    ]


def test_what_a_file_without_ids_lacks_comes_from_partition_mapping_or_default(lake, root):
    columns = [
        ID,
        column(2, "p", "int"),
        column(3, "r", row(column(4, "x", "int"))),
        column(5, "d", "int", **{"initial-default": 8}),
    ]
    t = Builder(root, *columns, spec=[(2, "identity", "int")])
    in_file = [column(0, "old.id", "long"), column(0, "s", row(column(0, "ex", "int"))), column(0, "d", "int")]
    table = t.commit(t.data([(1, {"ex": 2}, 3)], [7], columns=in_file, with_ids=False))
    assert "cannot be read as INT" in lake.fails(f"FROM {table}")  # Without a mapping, columns go by position.
    mapping = [
        {"field-id": 1, "names": ["id", "old.id"]},
        {"field-id": 3, "names": ["s"], "fields": [{"field-id": 4, "names": ["ex"]}]},
    ]
    t.extra["properties"] = {"schema.name-mapping.default": json.dumps(mapping)}
    assert lake.rows(f"FROM {t.save()} WHERE p = 7 AND d = 8") == [(1, 7, {"x": 2}, 8)]


@pytest.fixture
def history(root):
    t = Builder(root, ID)
    t.extra["refs"] = {"audit": {"type": "branch", "snapshot-id": 2}, "first": {"type": "tag", "snapshot-id": 1}}
    for n in (1, 2, 3):
        t.commit(t.data([(n,)]))
    t.schemas.append([column(1, "renamed", "long")])
    t.save()
    return t


@pytest.mark.parametrize(
    "source, expected",
    [
        ("t", {"renamed": 3}),
        ("t VERSION AS OF 2", {"id": 2}),
        ("default.`t` FOR VERSION AS OF 'first' x", {"id": 1}),
        ("t VERSION AS OF 'audit'", {"renamed": 2}),
        ("t TIMESTAMP AS OF '2026-01-01 00:00:02.5'", {"id": 2}),
        ("iceberg_scan('{}') VERSION AS OF 1", {"id": 1}),
        ("iceberg_scan('{}', snapshot_id => 2)", {"id": 2}),
        ("iceberg_scan('{}', as_of => '2026-01-01 01:00:01+01')", {"id": 1}),
        ("iceberg_scan('{}', tag => 'first')", {"id": 1}),
        ("iceberg_scan('{}', branch => 'main')", {"renamed": 3}),
        ("iceberg_scan('{}/metadata/v2.metadata.json')", {"id": 2}),
    ],
)
def test_time_travel(lake, root, history, source, expected):
    assert lake.records(
        f"CREATE TABLE t USING iceberg LOCATION '{root}'; FROM {source.format(root)} ORDER BY 1 DESC LIMIT 1"
    ) == [expected]


@pytest.mark.parametrize(
    "statement, message",
    [
        ("FROM t VERSION AS OF 9", "no snapshot 9"),
        ("FROM t VERSION AS OF 'nope'", "a tag (first) or a branch (audit, main)"),
        ("FROM t TIMESTAMP AS OF '2020-01-01'", "history starts at 2026-01-01T00:00:01Z"),
        ("FROM t VERSION AS OF x", "expected a version's number"),
        ("FROM iceberg_scan('{}', tag => 'audit')", "no tag 'audit'"),
        ("FROM iceberg_scan('{}', tag => 'first', snapshot_id => 1)", "at most one"),
        ("FROM iceberg_scan('{}/data')", "not an Iceberg table"),
        ("INSERT INTO t VALUES (1)", "can only query"),
        ("TRUNCATE TABLE t", "can only query"),
        ("ALTER TABLE t ADD COLUMN x INT", "can only query"),
        ("VACUUM t", "sys.register_table"),
    ],
)
def test_refusals(lake, root, history, statement, message):
    assert message in lake.fails(f"CREATE TABLE t USING iceberg LOCATION '{root}'; {statement.format(root)}")


def test_a_registered_table_follows_its_commits_and_keeps_its_files(lake, root):
    t = Builder(root, ID)
    t.save()
    assert lake.column(f"CREATE TABLE t USING iceberg LOCATION '{root}'; FROM t; DESCRIBE t") == ["id"]
    table = t.commit(t.data([(1,)]))
    (statement,) = lake.column("SHOW CREATE TABLE t")
    assert lake.column(f"DROP TABLE t; {statement}; SELECT t.id FROM t VERSION AS OF 1 JOIN {table} USING (id)") == [1]
    assert json.loads(lake.run("plan", "t", "--summary").stdout)["data_files"] == 1


def test_the_newest_metadata_is_found_or_refused(lake, root, history):
    count = f"SELECT count(*) FROM iceberg_scan('{root}')"
    metadata = root / "metadata"
    (metadata / "version-hint.text").write_text("1\r\n")
    assert lake.column(count) == [3]
    (metadata / "version-hint.text").unlink()
    for n, number in [(1, "00002"), (2, "00009"), (3, "00010")]:
        old = metadata / f"v{n}.metadata.json"
        (metadata / f"{number}-{uuid.uuid4()}.gz.metadata.json").write_bytes(gzip.compress(old.read_bytes()))
        old.unlink()
    assert "00010-" in lake.fails(count) and "guess_version => true" in lake.fails(count)
    register = f"CREATE TABLE t USING iceberg LOCATION '{root}'"
    assert "iceberg.guess-version" in lake.fails(register)
    assert lake.column(f"{register} TBLPROPERTIES ('iceberg.guess-version' = 'true'); SELECT count(*) FROM t") == [3]
    count = count.replace("')", "', guess_version => true)")
    assert lake.column(count) == [3]
    shutil.copy(next(metadata.glob("00009*")), metadata / "00010-rival.metadata.json")
    assert "is ambiguous" in lake.fails(count)
    (metadata / "version-hint.text").write_text("00010-rival")
    assert lake.column(count) == [2]


@pytest.mark.parametrize(
    "location", ["s3a://gone/db/t", "hdfs://namenode.invalid:8020/t", "/no/such/place", "./relative/t"]
)
def test_a_copied_table_is_read_from_the_copy_whatever_sizes_it_recorded(lake, root, location):
    t = Builder(root, ID, location=location)
    data = t.data([(1,), (2,)], file_size_in_bytes=10)
    assert lake.column(f"FROM {t.commit(data, t.positions([(data, 0)], file_size_in_bytes=10**6))}") == [2]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda t: t.extra.update({"format-version": 4}), "format version 4"),
        (lambda t: t.schemas.append([ID, column(2, "v", "variant")]), "type variant"),
        (lambda t: t.commit(t.data([(1,)]) | {"file_format": "LANCE"}), "format 'lance'"),
        (lambda t: t.commit(t.data([(1,)], key_metadata=b"k")), "encrypted"),
    ],
)
def test_a_feature_that_lochan_lacks_is_refused_by_name(lake, root, change, message):
    t = Builder(root, ID)
    change(t)
    assert message in lake.fails(f"FROM {t.save()}")


def test_a_hint_that_a_catalog_has_outrun_is_refused(lake, root, history):
    metadata = root / "metadata"
    shutil.copy(metadata / "v3.metadata.json", metadata / "00000-a.metadata.json")
    (metadata / "version-hint.text").write_text("3")
    assert "is ambiguous" in lake.fails(f"FROM iceberg_scan('{root}')")
    for file in metadata.glob("v*.json"):
        file.rename(metadata / f"0000{file.name[1]}-a.metadata.json")
    (metadata / "version-hint.text").write_text("00002-a")
    assert "is ambiguous" in lake.fails(f"FROM iceberg_scan('{root}')")


def test_a_dropped_table_is_not_read_for_its_successor(lake, root):
    t = Builder(root, ID)
    t.commit(t.data([(1,)]))
    (root / "metadata/v1.metadata.json").rename(root / "metadata/v60.metadata.json")
    t.extra["table-uuid"] = "1"
    assert "is ambiguous" in lake.fails(f"FROM {t.commit(t.data([(2,)]))}")


def test_uuid_bounds_in_javas_order_prune_nothing(lake, root):
    low, high = uuid.UUID(int=1 << 124), uuid.UUID(int=9 << 124)
    t = Builder(root, column(1, "u", "uuid"))
    bounds = {"lower_bounds": [{"key": 1, "value": high.bytes}], "upper_bounds": [{"key": 1, "value": low.bytes}]}
    table = t.commit(t.data([(low.bytes,), (high.bytes,)], **bounds))
    assert lake.column(f"FROM {table} WHERE u = '{low}'") == [str(low)]


def test_a_replaced_table_is_read_with_the_types_of_each_snapshot(lake, root):
    t = Builder(root, ID, spec=[(1, "identity", "long")])
    t.commit(t.data([(1,)], [1]))
    t.manifests.clear()
    t.schemas.append([column(1, "id", "string")])
    t.specs[0] = [(1, "identity", "string")]
    assert lake.column(f"FROM {t.commit(t.data([('a',)], ['a']))} WHERE id = 'a'") == ["a"]
    t.schemas.append([ID, column(2, "v", "variant")])
    t.save()
    assert lake.column(f"FROM iceberg_scan('{root}', snapshot_id = 1) WHERE id = 1") == [1]


def test_metadata_kept_apart_from_its_table(lake, root, tmp_path):
    t, apart = Builder(root, ID), tmp_path / "apart/metadata"
    t.extra["properties"] = {"write.metadata.path": f"file://{apart}"}
    t.commit(t.data([(1,)]))
    apart.mkdir(parents=True)
    (root / "metadata/v1.metadata.json").rename(apart / "v1.metadata.json")
    assert lake.column(f"FROM iceberg_scan('{apart}/v1.metadata.json')") == [1]


def planned(lake, table, condition):
    return json.loads(lake.run("plan", str(table), "--summary", "--where", condition).stdout)["data_files"]


SOURCES = {
    "n": (pa.int64(), lambda i: i * 37 - 500, str),
    "m": (pa.decimal128(9, 2), lambda i: Decimal(i * 137 - 2000).scaleb(-2), str),
    "s": (pa.string(), lambda i: "é雪a"[i % 3] + chr(97 + i % 7) + str(i), "'{}'".format),
    "u": (pa.uuid(), lambda i: uuid.UUID(int=i * 3**70), "'{}'".format),
    "d": (pa.date32(), lambda i: datetime.date(1969, 6, 1) + datetime.timedelta(days=23 * i), "'{}'".format),
    "ts": (
        pa.timestamp("us"),
        lambda i: datetime.datetime(1969, 12, 30) + datetime.timedelta(hours=5 * i),
        "'{}'".format,
    ),
}


@pytest.mark.parametrize(
    "name, transform",
    [(name, "bucket[5]") for name in SOURCES]
    + [(name, "identity") for name in ["m", "s", "ts"]]
    + [("n", "truncate[100]"), ("m", "truncate[500]"), ("s", "truncate[1]")]
    + [("d", "year"), ("d", "month"), ("d", "day"), ("ts", "day"), ("ts", "hour")],
)
def test_pruning_through_each_transform_keeps_every_row(lake, tmp_path, name, transform):
    """pyiceberg computes the partitions. The files have no metrics, so only their partitions can prune them."""
    arrow_type, make, spell = SOURCES[name]
    values = [make(i) for i in range(40)]
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("db")
    schema = pa.schema({"id": pa.int64(), name: arrow_type})
    table = catalog.create_table("db.t", schema, properties={"write.metadata.metrics.default": "none"})
    with table.update_spec() as spec:
        spec.add_field(name, parse_transform(transform), "part")
    apply = parse_transform(transform).transform(table.schema().find_type(name))
    stored = [value.bytes if name == "u" else value for value in values]
    groups = {}
    for i, value in enumerate([*values, None]):
        groups.setdefault(apply(_to_partition_representation(table.schema().find_type(name), value)), []).append(i)
    rows = pa.table([range(41), pa.array([*stored, None], arrow_type)], schema=schema)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for n, (part, members) in enumerate(groups.items()):
            key = PartitionKey([PartitionFieldValue(table.spec().fields[0], part)], table.spec(), table.schema())
            task = WriteTask(uuid.uuid4(), n, table.schema(), rows.take(members).to_batches(), partition_key=key)
            for file in write_file(table.io, table.metadata, iter([task])):
                append.append_data_file(file)

    location = table.metadata_location
    rng, tests = (
        random.Random(2),
        {"=": "__eq__", "<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__", "<>": "__ne__"},
    )
    cases = [("=", value) for value in values] + [(op, rng.choice(values)) for op in tests for _ in range(5)]
    found = lake.column(
        ";".join(f"SELECT count(*) FROM iceberg_scan('{location}') WHERE {name} {op} {spell(v)}" for op, v in cases)
    )
    assert found == [sum(getattr(value, tests[op])(v) for value in values) for op, v in cases]
    assert (
        planned(lake, location, f"{name} = {spell(values[-1])}")
        == planned(lake, location, f"{name} IS NULL")
        == 1
        < len(groups)
    )


def test_pyicebergs_evolved_table_is_pruned_by_manifest_and_by_bounds(lake, tmp_path):
    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", pa.schema({"id": pa.int64(), "p": pa.string()}))
    table.append(pa.table({"id": [1, 2], "p": ["a", "b"]}))
    with table.update_spec() as spec:
        spec.add_identity("p")
    table.append(pa.table({"id": [3, 4], "p": ["a", "b"]}))
    table.append(pa.table({"id": [5], "p": ["z"]}))
    table.delete("id = 1")
    location = table.metadata_location
    assert lake.column(f"SELECT id FROM iceberg_scan('{location}') ORDER BY id") == [2, 3, 4, 5]
    assert [planned(lake, location, c) for c in ["true", "p = 'b'", "id >= 4", "id = 3 OR p = 'z'", "false"]] == [
        4,
        2,
        2,
        2,
        0,
    ]
    for manifest in table.current_snapshot().manifests(table.io):
        if manifest.partitions and manifest.partitions[0].lower_bound == b"z":
            Path(manifest.manifest_path.removeprefix("file://")).unlink()
    assert planned(lake, location, "p < 'c'") == 3
    assert "does not exist" in lake.run("plan", location, code=1).stderr


def test_plan_takes_a_directory_table(lake):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT range AS d, 1 AS v FROM range(5)")
    (planned_file,) = map(json.loads, lake.run("plan", "default.t", "--where", "d + 1 = 3").stdout.splitlines())
    assert "/t/d=2/data-" in planned_file["file"] and planned_file["deletes"] == []
    assert "nope" in lake.run("plan", "t", "--where", "nope = 1", code=1).stderr
    assert "one condition" in lake.run("plan", "t", "--where", "true; SELECT 1", code=1).stderr
