import pytest

# The kinds of table whose rows change in different ways: by rewriting files, or by key.
SHAPES = {
    "directory": "CREATE TABLE t (id INT, v INT, d STRING) USING parquet PARTITIONED BY (d)",
    "append": "CREATE TABLE t (id INT, v INT, d STRING) USING paimon PARTITIONED BY (d)",
    "keyed": "CREATE TABLE t (id INT, v INT, d STRING, PRIMARY KEY (id, d)) USING paimon PARTITIONED BY (d)",
}
every_shape = pytest.mark.parametrize("shape", SHAPES)

START = [(1, 10, "a"), (2, None, "a"), (3, 30, "b"), (4, 40, "b")]
FILL = "INSERT INTO t VALUES (1, 10, 'a'), (2, NULL, 'a'), (3, 30, 'b'), (4, 40, 'b')"
ROWS = "FROM t ORDER BY id, d"
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def fill(lake, shape="directory", properties=""):
    lake.sql(f"{SHAPES[shape]} {properties and f'TBLPROPERTIES ({properties})'}; {FILL}")


def merge(rows, clauses=UPSERT):
    return f"MERGE INTO t USING (VALUES {rows}) s(id, v, d) ON t.id = s.id {clauses}"
