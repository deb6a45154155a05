"""How values become directories and come back."""

import io
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.helpers import MANAGED, T, data_files, directories, on_disk_and_lab, on_every_store, parquet

PATHS = {
    "09:30": "09%3A30",
    "a/b": "a%2Fb",
    "5%": "5%25",
    "a+b": "a+b",
    "a b": "a b",
    "it's": "it%27s",
    "a&amp;b<c>": "a&amp;b<c>",
    "%41": "%2541",
    "..": "..",
    "é雪": "é雪",
    "x\ny": "x%0Ay",
    "007": "007",
    "7": "7",
    "7B": "7B",
    "NULL": "NULL",
}


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


@on_every_store
def test_text_keys_get_paimons_paths_and_are_found_again(lake, store):
    values = ", ".join(f"({i}, {quoted(key)})" for i, key in enumerate(PATHS))
    lake.sql(f"""CREATE TABLE t (v INT, k STRING) USING parquet PARTITIONED BY (k);
                 INSERT INTO t VALUES {values}; INSERT OVERWRITE t VALUES {values}""")
    assert directories(store) == sorted(f"k={path}" for path in PATHS.values())
    assert lake.rows(";".join(f"FROM t WHERE k = {quoted(key)}" for key in PATHS)) == list(enumerate(PATHS))


def test_files_are_named_and_filled_as_paimon_does(lake, store):
    lake.sql("""CREATE TABLE t (k INT, v INT) USING parquet PARTITIONED BY (k) TBLPROPERTIES ('target-file-row-num' = '1');
                INSERT INTO t VALUES (1, 10), (1, 11), (2, 20)""")
    uuid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    names = [re.fullmatch(rf"k=(\d)/data-({uuid})-(\d)\.parquet", path).groups() for path in data_files(store)]
    assert [(k, n) for k, _, n in names] == [("1", "0"), ("1", "1"), ("2", "0")]
    assert names[0][1] == names[1][1] != names[2][1]
    assert pq.read_table(io.BytesIO(store.get(f"{T}/{data_files(store)[1]}"))).to_pylist() == [{"v": 11}]


@on_disk_and_lab
@pytest.mark.parametrize("value_only, path", [("false", "a={0}/b={0}"), ("true", "{0}/{0}")])
def test_the_null_partition(lake, store, value_only, path):
    lake.sql(f"""CREATE TABLE t (v INT, a STRING, b DATE) USING parquet PARTITIONED BY (a, b)
                   TBLPROPERTIES ('format-table.partition-path-only-value' = '{value_only}');
                 INSERT INTO t VALUES (1, NULL, NULL), (2, NULL, NULL), (3, NULL, NULL)""")
    assert [p.rpartition("/")[0] for p in data_files(store)] == [path.format("__HIVE_DEFAULT_PARTITION__")]
    assert lake.rows("FROM t WHERE a IS NULL AND b IS NULL") == [(v, None, None) for v in (1, 2, 3)]
    assert lake.column("INSERT OVERWRITE t PARTITION (a = NULL, b = NULL) SELECT 4; SELECT v FROM t") == [4]
    assert "a = NULL" in lake.fails("INSERT OVERWRITE t PARTITION (a = '') SELECT 5, NULL")


@pytest.mark.parametrize("value", ["..", ".", "_x", "__DEFAULT_PARTITION__", "x" * 300])
def test_a_value_that_would_not_read_back_is_refused(lake, store, value):
    lake.sql("""CREATE TABLE t (v INT, k STRING) USING parquet PARTITIONED BY (k)
                TBLPROPERTIES ('format-table.partition-path-only-value' = 'true')""")
    assert "The partition key 'k' cannot be" in lake.fails(f"INSERT INTO t VALUES (1, 'fine'), (1, '{value}')")
    assert store.files(T) == {}


@on_disk_and_lab
@pytest.mark.parametrize("properties", ["", MANAGED], ids=["listed", "registered"])
@pytest.mark.parametrize(
    "key_type, literal, spellings",
    [
        ("INT", "1", ["01", "001", "1"]),
        ("INT", "-1", ["-01"]),
        ("DATE", "'2026-05-01'", ["20574", "20260501"]),
        ("BOOLEAN", "true", ["t", "TRUE"]),
        ("DECIMAL(4,2)", "1.5", ["1.5", "1.50"]),
        ("TIMESTAMP", "'2026-05-01 10:15:00'", ["2026-05-01T10%3A15", "2026-05-01%2010%3A15%3A00.000000"]),
        ("STRING", "'é b'", ["%C3%A9%20b", "%E9 b"]),
        ("STRING", "NULL", ["__HIVE_DEFAULT_PARTITION__", "__DEFAULT_PARTITION__"]),
    ],
)
def test_a_partition_is_its_value_not_its_spelling(sqlite_lake, store, properties, key_type, literal, spellings):
    for spelling in spellings:
        store.put(f"data/k={spelling}/old", parquet(v=[0]))
    select = f"SELECT v FROM t WHERE k IS NOT DISTINCT FROM {literal}"
    create = f"CREATE TABLE t (v INT, k {key_type}) USING parquet PARTITIONED BY (k) LOCATION '{store.url}/data' {properties}"
    assert sqlite_lake.column(f"{create}; {select}") == [0] * len(spellings)
    assert sqlite_lake.column(f"INSERT OVERWRITE t VALUES (1, {literal}); SELECT v FROM t") == [1]
    assert directories(store, "data")[0].removeprefix("k=") in spellings


def test_legacy_names_are_javas(lake, store):
    lake.sql("""CREATE TABLE t (v INT, d DATE, s TIMESTAMP(3)) USING parquet PARTITIONED BY (d, s)
                  TBLPROPERTIES ('partition.legacy-name' = 'true');
                INSERT INTO t VALUES (1, '2026-05-01', '2026-05-01 10:15:00')""")
    assert directories(store) == ["d=20574/s=2026-05-01T10%3A15"]
    assert lake.rows("FROM t WHERE d = '2026-05-01'") == [(1, "2026-05-01", "2026-05-01T10:15:00")]


def test_the_tables_type_wins_and_a_lossy_cast_names_the_file(lake, store):
    lake.sql("CREATE TABLE t (v DECIMAL(5, 1), d INT) USING parquet PARTITIONED BY (d)")
    for d, precision, value in [(1, 3, "12.5"), (2, 9, "1234.5"), (3, 9, "12345678.5")]:
        store.put(f"{T}/d={d}/f.parquet", parquet(v=pa.array([Decimal(value)], pa.decimal128(precision, 1))))
    assert lake.rows("SELECT v, typeof(v) FROM t WHERE d < 3") == [("12.5", "DECIMAL(5,1)"), ("1234.5", "DECIMAL(5,1)")]
    said = lake.fails("FROM t")
    assert "d=3/f.parquet" in said and "column 'v'" in said and "DECIMAL(5, 1)" in said


@pytest.mark.parametrize(
    "column_type, values",
    [
        ("INT", pa.array([2**40])),
        ("INT", pa.array([1.5])),
        ("FLOAT", pa.array([0.1])),
        ("BIGINT", pa.array(["x"])),
        ("DATE", pa.array([1], pa.timestamp("s"))),
        ("TIMESTAMP(3)", pa.array([1], pa.timestamp("us"))),
        ("TIMESTAMP", pa.array([1])),
        ("ARRAY<TINYINT>", pa.array([[300]])),
    ],
)
def test_no_cast_on_reading_changes_a_value(lake, store, column_type, values):
    lake.sql(f"CREATE TABLE t (v {column_type}) USING parquet")
    store.put(f"{T}/f.parquet", parquet(v=values))
    assert "f.parquet: in column 'v'" in lake.fails("FROM t")


@on_disk_and_lab
def test_directories_that_do_not_fit_the_keys_are_reported(lake, store):
    store.put("data/Month=x/f.parquet", parquet(v=[1]))
    create = "CREATE TABLE t (v INT, {}) USING parquet PARTITIONED BY ({}) LOCATION '" + store.url + "/data'"
    assert "Declare the column as 'Month'" in lake.fails(create.format("month STRING", "month"))
    assert "'Month=x' does not name a value" in lake.fails(create.format("Month INT", "Month"))
    assert "outside the directories of its partition keys (day)" in lake.fails(create.format("day INT", "day"))


@pytest.mark.parametrize(
    "key_type, literal, message",
    [
        ("DATE", "'202605'", "Write dates as"),
        ("DATE", "2026", "Write dates as"),
        ("TIMESTAMP_LTZ", "'2026-05-01 10:00'", "Give its offset"),
    ],
)
def test_a_literal_that_could_name_the_wrong_partition_is_refused(lake, key_type, literal, message):
    lake.sql(f"CREATE TABLE t (v INT, k {key_type}) USING parquet PARTITIONED BY (k)")
    assert message in lake.fails(f"INSERT OVERWRITE t PARTITION (k = {literal}) SELECT 1")
