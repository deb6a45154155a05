"""What DELETE, UPDATE, MERGE and REPLACE WHERE do to rows, the same in each kind of table."""

import duckdb
import pytest

from tests.change.helpers import FILL, ROWS, SHAPES, START, UPSERT, every_shape, fill, merge
from tests.support.crashes import finish
from tests.support.helpers import on_every_store

A1, A2, B3, B4 = START
CHANGES = {
    "delete": ("DELETE FROM t WHERE v > 10", [A1, A2], "Deleted 2 rows"),
    "null is not true": ("DELETE FROM t WHERE v <> 10", [A1, A2], "Deleted 2 rows"),
    "not in a null": ("DELETE FROM t WHERE id NOT IN (SELECT v FROM t)", START, "Changed no rows"),
    "subquery": ("DELETE FROM t AS x WHERE v = (SELECT max(v) FROM t WHERE d = x.d)", [A2, B3], "Deleted 2 rows"),
    "partition": ("DELETE FROM t WHERE upper(d) = 'A'", [B3, B4], "Deleted"),
    "pasted spaces": ("DELETE FROM t WHERE\u00a0v\u3000IS NULL", [A1, B3, B4], "Deleted 1 row"),
    "whole row": ("DELETE FROM t WHERE t::STRING = '{''id'': 1, ''v'': 10, ''d'': a}'", [A2, B3, B4], "Deleted 1 row"),
    "collation": (
        "MERGE INTO t USING (SELECT 'A' COLLATE NOCASE AS d) s ON t.d = s.d WHEN MATCHED THEN DELETE",
        [B3, B4],
        "Deleted 2 rows",
    ),
    "update": ("UPDATE t SET v = v + 1 WHERE d = 'a'", [(1, 11, "a"), A2, B3, B4], "Updated 2 rows"),
    "move": ("UPDATE t SET d = 'c' WHERE id = 1", [(1, 10, "c"), A2, B3, B4], "Updated 1 row"),
    "swap keys": ("UPDATE t SET id = 7 - id WHERE d = 'b'", [A1, A2, (3, 40, "b"), (4, 30, "b")], "Updated 2 rows"),
    "update from": (
        "UPDATE t SET v = s.n FROM (VALUES (2, 5), (9, 9)) s(k, n) WHERE id = k",
        [A1, (2, 5, "a"), B3, B4],
        "Updated 1 row",
    ),
    "upsert": (
        merge("(1, 0, 'b'), (5, 50, 'c')"),
        [(1, 0, "b"), A2, B3, B4, (5, 50, "c")],
        "Inserted 1 row and updated 1 row",
    ),
    "first clause wins": (
        merge(
            "(1, NULL, 'a'), (3, 3, 'b'), (5, 5, 'b'), (6, 6, 'b')",
            "WHEN MATCHED AND s.v IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v + s.v "
            "WHEN NOT MATCHED AND v = 5 THEN INSERT (id, d) VALUES (id, d) "
            "WHEN NOT MATCHED BY SOURCE AND d = 'b' THEN DELETE WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 0",
        ),
        [(2, 0, "a"), (3, 33, "b"), (5, None, "b")],
        "Inserted 1 row, updated 2 rows and deleted 2 rows",
    ),
    "one of two source rows acts": (
        merge("(1, 1, 'a'), (1, 2, 'a')", "WHEN MATCHED AND s.v = 2 THEN UPDATE SET *"),
        [(1, 2, "a"), A2, B3, B4],
        "Updated 1 row",
    ),
    "itself as the source": (
        "MERGE INTO t USING t AS s ON t.id = s.id + 1 WHEN MATCHED THEN UPDATE SET v = s.v",
        [A1, (2, 10, "a"), (3, None, "b"), (4, 30, "b")],
        "Updated 3 rows",
    ),
    "replace where": (
        "INSERT INTO t REPLACE WHERE id >= 2 AND id < 4 VALUES (3, 0, 'b')",
        [A1, (3, 0, "b"), B4],
        "Inserted 1 row and deleted 2 rows",
    ),
}
MISTAKES = {
    "two source rows": (merge("(1, 1, 'a'), (1, 2, 'a')"), "would change the row with 'id = 1"),
    "two joined rows": ("UPDATE t SET v = n FROM (VALUES (1, 1), (1, 2)) s(k, n) WHERE id = k", "row with 'id = 1"),
    "row outside": ("INSERT INTO t REPLACE WHERE d = 'a' VALUES (9, 9, 'b')", "does not meet the condition"),
    "null is outside": ("INSERT INTO t REPLACE WHERE v > 0 VALUES (9, NULL, 'a')", "does not meet the condition"),
    "unfilled variable": ("DELETE FROM t WHERE d < '{{ ds }}'", "nothing has filled in"),
    "own column as the list": ("DELETE FROM t WHERE id IN (SELECT id FROM (SELECT 1 AS k))", "each row with itself"),
    "unknown column": ("UPDATE t SET w = 1", "no column 'w'"),
    "set twice": ("UPDATE t SET v = 1, v = 2", "set twice"),
    "bad value": ("UPDATE t SET v = 'ten' WHERE id = 4", "ten"),
    "open bracket": ("DELETE FROM t WHERE id = 1) OR (true", "line 1"),
    "no key": (merge("(9, 9, 'a')", "WHEN NOT MATCHED THEN INSERT (id) VALUES (9)"), "partition key 'd'"),
}


@on_every_store
@every_shape
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_gives_the_right_rows_and_counts_them(lake, shape, change):
    statement, rows, summary = CHANGES[change]
    fill(lake, shape)
    assert summary in lake.sql(statement)
    assert lake.rows(ROWS) == rows


@every_shape
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_named_and_changes_nothing(lake, store, shape, mistake):
    statement, message = MISTAKES[mistake]
    fill(lake, shape)
    said = lake.fails(statement)
    assert message in said and "_lochan" not in said
    assert lake.rows(ROWS) == START and store.staged() == []


@every_shape
def test_a_dry_run_counts_and_changes_nothing(lake, store, shape):
    fill(lake, shape)
    before = store.files("default.db")
    said = lake.run("sql", "--dry-run", "-c", merge("(1, 0, 'a'), (5, 5, 'a')")).stderr
    assert "insert 1 row and update 1 row" in said
    assert store.files("default.db") == before


@every_shape
def test_a_commit_id_applies_a_change_once(lake, shape):
    fill(lake, shape)
    for _ in range(2):
        lake.run("sql", "--commit-id", "raise", "-c", "UPDATE t SET v = v + 1 WHERE id = 1")
    assert lake.rows(ROWS)[0] == (1, 11, "a")


@pytest.mark.on_shared_catalogs
@on_every_store
@every_shape
def test_six_merges_of_one_row_all_count(lake, shape):
    fill(lake, shape)
    add = merge("(9, 1, 'a')", "WHEN MATCHED THEN UPDATE SET v = t.v + s.v WHEN NOT MATCHED THEN INSERT *")
    ended = [finish(job) for job in [lake.start("sql", "-c", add) for _ in range(6)]]
    assert [code for code, _, _ in ended] == [0] * 6, ended
    assert lake.rows(ROWS) == [*START, (9, 6, "a")]


def test_a_files_text_is_read_as_the_tables_types(lake, tmp_path):
    (tmp_path / "fixes.csv").write_text("Zip;Code\n007;1.10\n010;2.50\n")
    lake.sql("CREATE TABLE t (zip STRING, code STRING) USING parquet; INSERT INTO t VALUES ('007', ''), ('7', '')")
    lake.sql(f"MERGE INTO t USING '{tmp_path}/fixes.csv' s ON t.zip = s.zip {UPSERT}")
    assert lake.rows("FROM t ORDER BY zip") == [("007", "1.10"), ("010", "2.50"), ("7", "")]


CODES = "CREATE TABLE t (id STRING, n INT) USING parquet; INSERT INTO t VALUES ('12', 1), ('012', 1);"


@pytest.mark.parametrize(
    "statement",
    [
        "MERGE INTO t USING FILE s ON s.code = t.id WHEN MATCHED THEN DELETE",
        "DELETE FROM t WHERE id IN (SELECT code FROM FILE)",
        "DELETE FROM t WHERE EXISTS (FROM FILE WHERE code = id)",
        "UPDATE t SET n = 0 FROM FILE s WHERE id = s.code",
    ],
)
def test_a_file_of_digits_is_compared_with_a_text_key_as_text(lake, tmp_path, statement):
    (tmp_path / "keys.csv").write_text("code\n12\n")
    lake.sql(CODES + statement.replace("FILE", f"'{tmp_path}/keys.csv'"))
    assert lake.column("SELECT id FROM t WHERE n = 1") == ["012"]


@pytest.mark.parametrize(
    "statement",
    ["DELETE FROM t WHERE id = 12", "MERGE INTO t USING (SELECT 12 AS k) s ON t.id = s.k WHEN MATCHED THEN DELETE"],
)
def test_a_text_key_is_not_compared_with_a_number(lake, statement):
    assert "'012' would count as 12" in lake.fails(CODES + statement)


def test_a_cell_that_does_not_fit_its_column_is_refused(lake, tmp_path):
    (tmp_path / "fixes.csv").write_text("id,n\n12,1.5\n")
    assert "line 2, column 'n'" in lake.fails(
        f"{CODES} MERGE INTO t USING '{tmp_path}/fixes.csv' s ON t.id = s.id {UPSERT}"
    )


@pytest.mark.parametrize("option", ["'merge-engine' = 'aggregation'", "'sequence.field' = 'v'"])
def test_a_table_that_would_merge_the_new_row_with_the_old_is_refused(lake, option):
    fill(lake, "keyed", option)
    assert option in lake.fails("UPDATE t SET v = 0")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE t SET id = 2 WHERE id = 1",
        "UPDATE t SET id = 9",
        merge("(9, 1, 'a'), (9, 2, 'a')"),
        "INSERT INTO t REPLACE WHERE id = 1 VALUES (1, 1, 'a'), (1, 2, 'a')",
        merge("(1, 0, 'a'), (9, 0, 'a')", "WHEN MATCHED THEN UPDATE SET id = 9 WHEN NOT MATCHED THEN INSERT *"),
    ],
)
def test_two_rows_cannot_get_one_key(lake, statement):
    fill(lake, "keyed")
    assert "two rows of default.t with the primary key" in lake.fails(statement)
    assert lake.rows(ROWS) == START


def test_an_upsert_deletes_no_keys(lake):
    fill(lake, "keyed", "'ignore-delete' = 'true'")
    assert lake.rows(f"{merge("(1, 0, 'a')")}; {ROWS}")[0] == (1, 0, "a")


def random_condition(rng):
    return rng.choice(
        [
            f"t.id % {rng.randint(2, 5)} = 1",
            f"t.d = '{rng.choice('abc')}'",
            f"t.v > {rng.randrange(50)}",
            f"t.v IS NULL OR t.id < {rng.randrange(9)}",
            "t.v < (SELECT median(v) FROM t)",
        ]
    )


def random_statement(rng):
    """No two rows get one id, so a primary key makes no difference."""
    values = [f"({n}, {rng.choice(['NULL::INT', n, 45])}, '{rng.choice('abc')}')" for n in rng.sample(range(30), 6)]
    where = random_condition(rng)
    return rng.choice(
        [
            f"DELETE FROM t WHERE {where}",
            f"UPDATE t SET v = coalesce(v, 0) + id WHERE {where}",
            f"UPDATE t SET d = '{rng.choice('abc')}' WHERE {where}",
            merge(", ".join(values)),
            merge(", ".join(values), f"WHEN MATCHED AND ({where}) THEN DELETE {UPSERT}"),
            merge(", ".join(values), f"{UPSERT} WHEN NOT MATCHED BY SOURCE AND t.id % 4 = 0 THEN DELETE"),
        ]
    )


@every_shape
@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_random_changes_agree_with_a_duckdb_table(lake, rng, shape, file_format):
    model = duckdb.connect()
    model.sql(f"CREATE TABLE t (id INT, v INT, d STRING); {FILL}")
    create = SHAPES[shape].replace("parquet", file_format)
    key = "write.format.default" if "iceberg" in create else "file.format"
    lake.sql(f"{create} TBLPROPERTIES ('{key}' = '{file_format}'); {FILL}")
    for _ in range(20):
        statement = random_statement(rng)
        model.execute(statement)
        assert lake.rows(f"{statement}; {ROWS}") == model.sql(ROWS).fetchall(), statement


def test_a_replacement_may_repeat_the_primary_key_as_a_property(lake):
    replace = "CREATE OR REPLACE TABLE t USING paimon TBLPROPERTIES ('primary-key' = '{}') AS SELECT {} AS id, 0 AS v"
    assert lake.column(f"{replace.format('id', 1)}; {replace.format('id', 2)}; FROM t") == [2]
    assert "primary key" in lake.fails(replace.format("v", 3))


@pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])
@pytest.mark.parametrize("create", ["(id INT) USING {}", "USING {} AS SELECT 1 AS id WHERE false"])
def test_a_rerun_does_not_empty_a_table_that_it_had_made_without_rows(lake, using, create):
    for _ in range(3):
        lake.using("--commit-id=run").sql(f"CREATE OR REPLACE TABLE t {create.format(using)}; INSERT INTO t VALUES (1)")
        assert lake.column("FROM t") == [1]


@pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])
@pytest.mark.parametrize(("old", "new"), [("DATE '2026-05-01'", "TIMESTAMP '2026-05-01 10:00:00'"), ("1", "1.5")])
def test_a_replacement_does_not_round_a_key_to_its_old_type(sqlite_lake, using, old, new):
    sqlite_lake.sql(f"CREATE TABLE t USING {using} PARTITIONED BY (k) AS SELECT 1 AS v, {old} AS k")
    assert "cannot change the type of 'k'" in sqlite_lake.fails(
        f"CREATE OR REPLACE TABLE t AS SELECT 2 AS v, {new} AS k"
    )
    assert sqlite_lake.column(f"CREATE OR REPLACE TABLE t AS SELECT 3 AS v, {old}::VARCHAR AS k; SELECT v FROM t") == [
        3
    ]
