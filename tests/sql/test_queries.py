"""Scans: what they return, and what they skip."""

import random

import pytest

from tests.support.helpers import T, both_formats, data_files, on_disk_and_lab, on_every_store, on_lab, parquet

ROWS = """SELECT range AS id, (range // 500)::INT AS n, 's' || lpad((range // 300)::TEXT, 3, '0') AS s,
  CASE WHEN range % 4000 = 7 THEN 'nan'::DOUBLE WHEN range // 1000 = 3 THEN NULL ELSE range / 100 END AS f,
  (range / 100)::DECIMAL(9, 2) AS m, TIMESTAMP '2026-01-01' + to_minutes(range) AS ts,
  DATE '2026-01-01' + (range // 4000)::INT AS day, nullif(range // 2000 % 3, 2)::INT AS k FROM range(12000)"""
LITERALS = {
    "n": ["0", "7", "23", "7.5", "-1"],
    "s": ["'s000'", "'s017'", "'s0'", "'t'"],
    "f": ["0", "35", "119.99", "'nan'::DOUBLE"],
    "m": ["0", "35.01", "35.015"],
    "ts": ["'2026-01-03'", "TIMESTAMP '2026-01-05 01:00:00.5'"],
    "day": ["'2026-01-02'", "DATE '2026-01-01'", "TIMESTAMP '2026-01-02 12:00:00'"],
    "k": ["0", "1", "5"],
    "year(day) + k": ["2026", "2027"],
}


def random_condition(rng, depth=0):
    if depth < 2 and rng.random() < 0.5:
        joined = rng.choice([" AND ", " OR "]).join(random_condition(rng, depth + 1) for _ in range(2))
        return f"{rng.choice(['', '', 'NOT '])}({joined})"
    column = rng.choice(list(LITERALS))
    a, b = rng.choices(LITERALS[column], k=2)
    comparisons = [f"{op} {a}" for op in ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"]]
    others = [f"IN ({a}, {b})", f"NOT IN ({a}, {b})", f"BETWEEN {a} AND {b}", "IS NULL", "IS NOT NULL"]
    return f"{column} {rng.choice(comparisons + others)}"


@on_disk_and_lab
@both_formats
def test_pruning_never_changes_a_result(lake, file_format):
    lake.sql(
        f"CREATE TABLE t USING {file_format} PARTITIONED BY (day, k) TBLPROPERTIES ('file.block-size' = '8 kb') AS {ROWS}"
    )
    rng = random.Random(11)
    conditions = [random_condition(rng) for _ in range(150)]
    pruned = lake.rows(";".join(f"SELECT count(*), sum(id) FROM t WHERE {c}" for c in conditions))
    plain = lake.rows(";".join(f"SELECT count(*), sum(id) FROM ({ROWS}) WHERE {c}" for c in conditions))
    assert dict(zip(conditions, pruned, strict=True)) == dict(zip(conditions, plain, strict=True))


@pytest.mark.parametrize(
    "condition, partitions",
    [
        ("true", 6),
        ("k = 1", 2),
        ("k IS NULL", 2),
        ("day > '2026-01-02'", 2),
        ("day(day) = 1 AND k + 1 = 2", 1),
        ("k = 9", 0),
    ],
)
def test_explain_shows_what_is_left_after_pruning(lake, condition, partitions):
    lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (day, k) AS {ROWS}")
    assert f"Partitions: {partitions} " in "".join(lake.column(f"EXPLAIN SELECT id FROM t WHERE {condition}"))


@both_formats
def test_row_groups_and_columns_that_are_not_needed_are_not_read(lake, store, file_format):
    lake.sql(f"""CREATE TABLE t USING {file_format} TBLPROPERTIES ('file.block-size' = '256 kb', 'file.compression' = 'zstd')
                 AS SELECT range AS id, sha256(range::TEXT) AS s FROM range(100000)""")
    path = f"{T}/{data_files(store)[0]}"
    damaged = bytearray(store.get(path))
    damaged[60000:61000] = bytes(1000)  # In the column s of the first rows.
    store.put(path, damaged)
    assert lake.column("SELECT count(DISTINCT id) FROM t") == [100000]
    assert lake.column("SELECT count(*) FROM t WHERE id >= 90000 AND s = sha256(id::TEXT)") == [10000]
    done = lake.start("sql", "-c", "SELECT count(*) AS n FROM t WHERE s = sha256(id::TEXT)")
    assert done.communicate()[0] != '{"n":100000}\n'


@on_lab
def test_neighbouring_columns_come_in_one_request(lake, lab):
    lake.sql("CREATE TABLE t USING parquet AS SELECT range AS a, range * 3 AS b, range * 7 AS c FROM range(100000)")
    lab.reset()
    assert lake.column("SELECT count(*) FROM t WHERE a * 10 = b + c") == [100000]
    assert len([e for e in lab.log("GetObject") if T in e["key"]]) == 2


@on_every_store
def test_joins_across_tables_and_files(lake, store, tmp_path):
    (tmp_path / "names.csv").write_text("id,name\n1,one\n2,two\n")
    store.put("in/a/1.parquet", parquet(id=[1], score=[10]))
    store.put("in/b/2.parquet", parquet(id=[2], score=[20]))
    store.put("in/ranks.csv", b"id,rank\n2,high\n")
    rows = lake.rows(f"""
        CREATE DATABASE temp; CREATE TABLE temp.a USING orc AS SELECT range AS id FROM range(5);
        CREATE TABLE `My-Table` USING parquet PARTITIONED BY (id) AS SELECT range AS id, range * 2 AS `twice it` FROM range(5);
        WITH both_ AS (FROM temp.a JOIN default.`my-table` USING (id))
        SELECT id, `twice it`, name, score, rank FROM both_ JOIN '{tmp_path}/names.csv' USING (id)
          JOIN '{store.url}/in/**/*.parquet' USING (id) LEFT JOIN '{store.url}/in/ranks.csv' USING (id)
        WHERE id IN (SELECT id FROM both_) ORDER BY id""")
    assert rows == [(1, 2, "one", 10, None), (2, 4, "two", 20, "high")]


def test_files_are_matched_to_the_table_by_column_name(lake, store):
    lake.sql("CREATE TABLE t (a BIGINT, b STRING, r ROW<x INT, y INT>) USING parquet")
    store.put(f"{T}/1.parquet", parquet(extra=[0], B=["b"], r=[{"y": 2}], a=[1]))
    store.put(f"{T}/2.parquet", parquet(a=[2]))
    assert lake.rows("FROM t") == [(1, "b", {"x": None, "y": 2}), (2, None, None)]
    store.put(f"{T}/3.parquet", parquet(z=[2]))
    assert "3.parquet: it has none of the table's columns" in lake.fails("FROM t")


@both_formats
def test_a_truncated_file_is_named(lake, store, file_format):
    lake.sql(f"CREATE TABLE t USING {file_format} AS SELECT range AS v FROM range(1000)")
    (name,) = data_files(store)
    store.put(f"{T}/{name}", store.get(f"{T}/{name}")[:-20])
    said = lake.fails("SELECT count(*) FROM t")
    assert name in said and "cut short" in said
