import pytest

ICEBERG = "CREATE TABLE t (id INT, v INT, d STRING) USING iceberg PARTITIONED BY (d)"
MERGE_ON_READ = ", ".join(f"'write.{name}.mode' = 'merge-on-read'" for name in ["delete", "update", "merge"])

# The kinds of table whose rows change in different ways: by rewriting files, by key, or by delete files.
SHAPES = {
    "directory": "CREATE TABLE t (id INT, v INT, d STRING) USING parquet PARTITIONED BY (d)",
    "append": "CREATE TABLE t (id INT, v INT, d STRING) USING paimon PARTITIONED BY (d)",
    "keyed": "CREATE TABLE t (id INT, v INT, d STRING, PRIMARY KEY (id, d)) USING paimon PARTITIONED BY (d)",
    "iceberg": ICEBERG,
    "positions": f"{ICEBERG} OPTIONS ({MERGE_ON_READ})",
    "vectors": f"{ICEBERG} OPTIONS ({MERGE_ON_READ}, 'format-version' = '3')",
}
every_shape = pytest.mark.parametrize("shape", SHAPES)

START = [(1, 10, "a"), (2, None, "a"), (3, 30, "b"), (4, 40, "b")]
FILL = "INSERT INTO t VALUES (1, 10, 'a'), (2, NULL, 'a'), (3, 30, 'b'), (4, 40, 'b')"
ROWS = "FROM t ORDER BY id, d"
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def fill(lake, shape="directory", properties=""):
    lake.sql(f"{SHAPES[shape]} {properties and f'TBLPROPERTIES ({properties})'}; {FILL}")


def versions(lake):
    """The oldest first."""
    return lake.column('SELECT version FROM "t$history" ORDER BY version')


def merge(rows, clauses=UPSERT):
    return f"MERGE INTO t USING (VALUES {rows}) s(id, v, d) ON t.id = s.id {clauses}"


# A statement of each kind, with the ids that are left after it and those before it. Version 1 has START.
EVERY_CHANGE = [
    ("INSERT INTO t VALUES (5, 50, 'c')", [1, 2, 3, 4, 5]),
    ("DELETE FROM t WHERE id = 1", [2, 3, 4, 5]),
    ("UPDATE t SET d = 'c', id = 13 WHERE id = 3", [2, 4, 5, 13]),
    (merge("(2, 22, 'a'), (6, 60, 'a')"), [2, 4, 5, 6, 13]),
    ("INSERT OVERWRITE t VALUES (7, 70, 'b')", [2, 5, 6, 7, 13]),
    ("INSERT INTO t REPLACE WHERE v > 55 VALUES (8, 80, 'a')", [2, 5, 8, 13]),
    ("ALTER TABLE t DROP PARTITION (d > 'b')", [2, 8]),
    ("TRUNCATE TABLE t", []),
]
# The same, to follow those.
UPKEEP = [
    ("RESTORE TABLE t TO VERSION AS OF 1", [1, 2, 3, 4]),
    ("INSERT INTO t VALUES (5, 50, 'a'); OPTIMIZE t", [1, 2, 3, 4, 5]),
    ("ALTER TABLE t ALTER COLUMN v TYPE BIGINT", [1, 2, 3, 4, 5]),
    ("ALTER TABLE t RENAME COLUMN v TO w", [1, 2, 3, 4, 5]),
    ("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0); DELETE FROM t WHERE id = 2", [1, 3, 4, 5]),
    ("VACUUM t RETAIN 0 HOURS", [1, 3, 4, 5]),
    ("CREATE OR REPLACE TABLE t AS SELECT id, 'x' || w AS name, d FROM t WHERE id > 1", [3, 4, 5]),
]
