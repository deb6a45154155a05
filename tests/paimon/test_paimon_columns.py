"""Changes of columns, and the functions that combine arrays and maps, beside Java."""

import base64
import json

import pytest

from tests.support.paimon_helpers import CHANGES, INSERTS, random_rows

ITEMS = "ARRAY<ROW<k INT, s INT, w STRING>>"
COLLECTING = {
    "collect": ("ARRAY<INT>", CHANGES, {}),
    "collect distinct": ("ARRAY<ROW<k INT, s INT, w STRING>>", CHANGES, {"distinct": "true"}),
    "merge_map": ("MAP<STRING, INT>", CHANGES, {}),
    "merge_map_with_keytime": ("MAP<STRING, ROW<k INT, s INT, w STRING>>", INSERTS, {}),
    "nested_update": (ITEMS, CHANGES, {"nested-key": "k"}),
    "nested_update by sequence": (ITEMS, INSERTS, {"nested-key": "k", "nested-sequence-field": "s"}),
    "nested_update without a key": (ITEMS, CHANGES, {"count-limit": "3"}),
    "nested_partial_update": (ITEMS, INSERTS, {"nested-key": "k"}),
    "listagg distinct": ("STRING", INSERTS, {"distinct": "true"}),
}


@pytest.fixture
def table(java, store):
    return java.table(store.url)


def values_of(rng, kind):
    def item():
        return {"k": rng.randrange(3), "s": rng.choice([None, 1, 2]), "w": rng.choice([None, "a", "b"])}

    def one():
        if kind == "STRING":
            return ",".join(rng.choices("abc", k=2))
        elements = [item() if "ROW" in kind else rng.randrange(3) for _ in range(rng.randrange(3))]
        return dict(zip(rng.sample("xyz", 2), elements, strict=False)) if kind.startswith("MAP") else elements

    return [None, *(one() for _ in range(30))]


def unordered(rows):
    """Java gives most results in the order of a hash table."""

    def spelled(value):
        return sorted(json.dumps(each, sort_keys=True) for each in value) if isinstance(value, list) else value

    return {row["id"]: spelled(row["v"]) for row in rows}


@pytest.mark.parametrize("case", COLLECTING)
def test_functions_that_collect(ours, table, rng, case):
    kind, kinds, own = COLLECTING[case]
    options = {f"fields.v.{key}": value for key, value in (own | {"aggregate-function": case.split()[0]}).items()}
    table.create(
        f"id INT, v {kind}",
        ["id"],
        options=options | {"merge-engine": "aggregation", "bucket": "1", "write-only": "true"},
    )
    for _ in range(4):
        rows = random_rows(rng, f"id INT, v {kind}", 40, id=range(25), v=values_of(rng, kind))
        table.write(rows, [rng.choice(kinds) for _ in rows])
    expected = unordered(table.read()[1])
    assert unordered(ours.read()) == expected
    ours.call("compact")
    assert unordered(table.read()[1]) == expected


def test_bitmaps_are_united(ours, table):
    def bitmap(number):
        header = bytes.fromhex("3a300000 01000000 00000000 10000000")
        return base64.b64encode(header + number.to_bytes(2, "little")).decode()

    options = {
        "merge-engine": "aggregation",
        "fields.v.aggregate-function": "rbm32",
        "bucket": "1",
        "write-only": "true",
    }
    table.create("id INT, v BYTES", ["id"], options=options)
    for number in (7, 900, 7):
        table.write([{"id": 1, "v": bitmap(number)}])
    [row] = ours.assert_reads_as(table)
    assert base64.b64decode(row["v"]).endswith(bytes.fromhex("0700 8403"))


@pytest.mark.parametrize(
    ("old", "value", "new"),
    [
        ("BIGINT", "12", "SMALLINT"),
        ("INT", "12", "STRING"),
        ("STRING", "'12'", "INT"),
        ("DOUBLE", "2", "INT"),
        ("DECIMAL(9, 3)", "1.5", "DECIMAL(4, 1)"),
        ("STRING", "'2026-05-01'", "DATE"),
        ("TIMESTAMP(3)", "'2026-05-01 00:00:00'", "DATE"),
        ("TIMESTAMP(3)", "'2026-05-01 10:00:00'", "BIGINT"),
        ("BIGINT", "1777593600", "TIMESTAMP(3)"),
        ("INT", "1", "BOOLEAN"),
    ],
)
def test_a_type_changes_if_its_values_fit(ours, table, old, value, new):
    ours.lake.sql(
        f"CREATE TABLE t (v {old}); INSERT INTO t VALUES ({value}), (NULL); ALTER TABLE t ALTER COLUMN v TYPE {new}"
    )
    assert sorted(row["v"] is None for row in ours.assert_reads_as(table)) == [False, True]


@pytest.mark.parametrize(
    ("old", "value", "new", "why"),
    [
        ("BIGINT", "70000", "SMALLINT", "'70000' would change"),
        ("STRING", "'007'", "INT", "'007' would change"),
        ("STRING", "'seven'", "INT", "not one of that type"),
        ("DOUBLE", "2.5", "INT", "'2.5' would change"),
        ("STRING", "'long'", "VARCHAR(2)", "'long' would change"),
        ("DATE", "'2026-05-01'", "DOUBLE", "cannot go from DATE to DOUBLE"),
    ],
)
def test_no_change_of_type_alters_a_value(lake, old, value, new, why):
    lake.sql(f"CREATE TABLE t (v {old}); INSERT INTO t VALUES ({value})")
    assert why in lake.fails(f"ALTER TABLE t ALTER COLUMN v TYPE {new}")


@pytest.mark.parametrize(
    ("first", "value", "second", "third"),
    [("DOUBLE", "2", "INT", "STRING"), ("TIMESTAMP(0)", "'2026-05-01 10:00:00'", "BIGINT", "DECIMAL(30, 0)")],
)
def test_a_second_change_of_type_is_checked_against_the_files(lake, first, value, second, third):
    lake.sql(f"CREATE TABLE t (v {first}); INSERT INTO t VALUES ({value}); ALTER TABLE t ALTER COLUMN v TYPE {second}")
    assert "INSERT OVERWRITE" in lake.fails(f"ALTER TABLE t ALTER COLUMN v TYPE {third}")
    lake.sql(f"INSERT OVERWRITE t FROM t; ALTER TABLE t ALTER COLUMN v TYPE {third}")


def test_old_rows_that_no_longer_fit_are_neither_restored_nor_listed(lake):
    lake.sql(
        "CREATE TABLE t (v INT); INSERT INTO t VALUES (300); UPDATE t SET v = 44; ALTER TABLE t ALTER COLUMN v TYPE TINYINT"
    )
    for statement in ("RESTORE TABLE t TO VERSION AS OF 1", "FROM table_changes('t', 1)"):
        assert "'300' would change" in lake.fails(statement)
    assert lake.column("ALTER TABLE t ALTER COLUMN v TYPE INT; RESTORE TABLE t TO VERSION AS OF 1; FROM t") == [300]


def test_fields_inside_columns_change(ours, table):
    ours.lake.sql("""CREATE TABLE t (id INT PRIMARY KEY, r ROW<a INT, b STRING>, items ARRAY<ROW<x BIGINT>>) TBLPROPERTIES ('bucket-key' = 'id');
                     INSERT INTO t VALUES (1, (1, 'b'), [{'x': 5}]);
                     ALTER TABLE t RENAME COLUMN r.a TO c; ALTER TABLE t DROP COLUMN r.b; ALTER TABLE t ADD COLUMN r.b INT FIRST;
                     ALTER TABLE t ADD COLUMN items.element.y STRING; ALTER TABLE t ALTER COLUMN items.element.x TYPE INT;
                     ALTER TABLE t ADD COLUMN n INT DEFAULT 4 AFTER id; INSERT INTO t (id, r) VALUES (2, (7, 8))""")
    assert sorted(ours.assert_reads_as(table), key=lambda row: row["id"]) == [
        {"id": 1, "n": None, "r": {"b": None, "c": 1}, "items": [{"x": 5, "y": None}]},
        {"id": 2, "n": 4, "r": {"b": 7, "c": 8}, "items": None},
    ]
    for change in ("DROP COLUMN items.element", "RENAME COLUMN items.element TO e", "ADD COLUMN items.more INT"):
        assert "an array its element" in ours.lake.fails(f"ALTER TABLE t {change}")
    assert "part of a key" in ours.lake.fails("ALTER TABLE t ALTER COLUMN id DROP NOT NULL")
    assert "is not a value of its type" in ours.lake.fails("ALTER TABLE t ALTER COLUMN n SET DEFAULT 'x'")


def test_a_multiset_is_left_out(ours, table):
    table.create("id INT, m MULTISET<INT>")
    table.write([{"id": 1}])
    assert ours.lake.rows("SELECT id FROM t") == [(1,)]
    assert "is MULTISET<INT>" in ours.lake.fails("FROM t") and "is MULTISET<INT>" in ours.lake.fails(
        "INSERT INTO t (id) VALUES (1)"
    )
