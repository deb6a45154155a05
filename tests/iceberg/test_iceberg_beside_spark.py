"""lochan and Spark, with Iceberg's own runtime, on one table. pyiceberg and DuckDB read it too."""

import base64
import datetime
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyiceberg.table import StaticTable

from tests.iceberg.helpers import MODES, head, ids, metadata_path, properties
from tests.support.helpers import T, both_formats, parquet
from tools.line_peer import PeerError

DAYS = [datetime.date(2026, 5, day) for day in (1, 2, 30)]
TEXTS = ["a", "b", "a" * 16 + "x", "a" * 16 + "z", "é/=%", None]
COLUMNS = "id, v, d, day"
FILTERS = {
    "v > 50": lambda row: row[1] is not None and row[1] > 50,
    "v IS NULL": lambda row: row[1] is None,
    "id % 3 = 0": lambda row: row[0] % 3 == 0,
    "id IN (1, 8, 13, 21)": lambda row: row[0] in (1, 8, 13, 21),
    "d = 'a'": lambda row: row[2] == "a",
    f"d = '{'a' * 16}z'": lambda row: row[2] == "a" * 16 + "z",
    "d > 'b'": lambda row: row[2] is not None and row[2] > "b",
    "day = DATE '2026-05-02'": lambda row: row[3] == "2026-05-02",
}
SPECS = ["d", "bucket(3, id)", "days(day)", "truncate(2, d)", "truncate(50, v)"]


class Script:
    """Random statements that mean the same to both engines, and the rows that they leave."""

    def __init__(self, rng):
        self.rng, self.rows, self.next_id = rng, {}, 0
        self.fields = ["d"]

    def row(self, key=None):
        if key is None:
            key, self.next_id = self.next_id, self.next_id + 1
        return key, self.rng.choice([None, *range(0, 100, 9)]), self.rng.choice(TEXTS), str(self.rng.choice(DAYS))

    def put(self, rows):
        self.rows |= {row[0]: row for row in rows}
        cells = [(i, "NULL" if v is None else v, "NULL" if d is None else f"'{d}'", day) for i, v, d, day in rows]
        return ", ".join(f"({i}, CAST({v} AS INT), CAST({d} AS STRING), DATE '{day}')" for i, v, d, day in cells)

    def insert(self, _):
        return f"INSERT INTO t VALUES {self.put([self.row() for _ in range(8)])}"

    def delete(self, _):
        text, holds = self.rng.choice(list(FILTERS.items()))
        self.rows = {key: row for key, row in self.rows.items() if not holds(row)}
        return f"DELETE FROM t WHERE {text}"

    def update(self, _):
        text, holds = self.rng.choice(list(FILTERS.items()))
        self.rows |= {key: (key, key, "b", row[3]) for key, row in self.rows.items() if holds(row)}
        return f"UPDATE t SET v = id, d = 'b' WHERE {text}"

    def merge(self, _):
        old = self.rng.sample(sorted(self.rows), min(4, len(self.rows)))
        values = self.put([*map(self.row, old), self.row(), self.row()])
        doomed = old[0] if old else -1
        self.rows.pop(doomed, None)
        return f"""MERGE INTO t USING (SELECT * FROM (VALUES {values}) x({COLUMNS})) s ON t.id = s.id
                   WHEN MATCHED AND s.id = {doomed} THEN DELETE WHEN MATCHED THEN UPDATE SET *
                   WHEN NOT MATCHED THEN INSERT *"""

    def compact(self, is_spark):
        everything = "options => map('rewrite-all', 'true')"
        return f"CALL system.rewrite_data_files(table => 'default.t', {everything})" if is_spark else "OPTIMIZE t"

    def rewrite_manifests(self, is_spark):
        return f"CALL {'system' if is_spark else 'sys'}.rewrite_manifests('default.t')"

    def evolve(self, _):
        field = self.rng.choice(SPECS)
        verb = "DROP" if field in self.fields else "ADD"
        self.fields = [one for one in self.fields if one != field] + [field] * (verb == "ADD")
        return f"ALTER TABLE t {verb} PARTITION FIELD {field}"

    def statements(self):
        """Each kind for each engine, in a random order."""
        kinds = [self.insert, self.delete, self.update, self.merge] * 2
        kinds += [self.compact, self.rewrite_manifests, self.evolve]
        yield False, self.insert(False)
        for ours, theirs in zip(*(self.rng.sample(kinds, len(kinds)) for _ in range(2)), strict=True):
            yield False, ours(False)
            yield True, theirs(True)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("version", [2, 3])
def test_random_statements_in_turns(lake, store, spark, peers, rng, version, mode):
    lake.sql(
        f"CREATE TABLE t (id BIGINT, v INT, d STRING, day DATE) USING iceberg PARTITIONED BY (d) {properties(version, mode)}"
    )
    script, seen = Script(rng), {}
    for is_spark, statement in script.statements():
        print("Spark:" if is_spark else "lochan:", statement)
        (spark.rows if is_spark else lake.sql)(statement)
        seen[head(lake)] = sorted(script.rows.values())
        assert lake.rows("FROM t ORDER BY id") == seen[head(lake)]
    path = f"{store.url}/{metadata_path(store)}"
    table = StaticTable.from_metadata(path)
    for snapshot, rows in seen.items():
        for text, holds in [("true", lambda _: True), rng.choice(list(FILTERS.items()))]:
            query = f"SELECT {COLUMNS} FROM t VERSION AS OF {snapshot} WHERE {text}"
            assert sorted(spark.rows(query)) == sorted(lake.rows(query)) == list(filter(holds, rows)), query
        found = table.scan(snapshot_id=snapshot).to_arrow().to_pylist()
        assert sorted((*list(row.values())[:3], str(row["day"])) for row in found) == rows
        # DuckDB 1.5.5 can drop a live row of a file whose rows and deletion vector Spark wrote, which the
        # other three readers keep. So it is not asked about vectors that Spark has just committed.
        by_spark = table.snapshot_by_id(snapshot).summary.get("engine-name") == "spark"
        if not (by_spark and (version, mode) == (3, "merge-on-read")):
            scan = f"iceberg_scan('{path}', snapshot_from_id = {snapshot})"
            assert peers.duckdb().rows(f"FROM {scan} ORDER BY id") == rows
    if version == 3:
        assert sorted(spark.rows("SELECT id, _row_id FROM t")) == lake.rows("SELECT id, _row_id FROM t ORDER BY id")
    assert lake.rows("VACUUM t RETAIN 0 HOURS; FROM t ORDER BY id") == sorted(spark.rows("SELECT * FROM t")) == rows


TYPES = {
    "BOOLEAN": ["true", "false"],
    "INT": ["-2147483648", "-1", "34"],
    "BIGINT": ["-9223372036854775800", "-1", "34"],
    "FLOAT": ["'NaN'", "'-0.0'", "1.5", "'-Infinity'"],
    "DOUBLE": ["'NaN'", "0.0", "-2.25", "'Infinity'"],
    "DECIMAL(9,2)": ["-1.28", "1.28", "14.20"],
    "DECIMAL(18,2)": ["-1.29", "0", "1234567890123456.78"],
    "DECIMAL(38,10)": ["-0.0000000001", "2.55", "'1234567890123456789012345678.5'"],
    "DATE": ["'1969-12-31'", "'2017-11-16'", "'1582-10-10'"],
    "TIMESTAMP_NTZ": ["'1969-12-31 23:59:58.999999'", "'2017-11-16 22:31:08'"],
    "TIMESTAMP_LTZ": ["'1969-12-31 23:59:58.999999+00:00'", "'2017-11-16 14:31:08-08:00'"],
    "STRING": ["''", "'iceberg'", f"'{'é😀' * 9}'", f"'{chr(0x10FFFF) * 17}'"],
    "BINARY": ["''", "'ab'", f"'{'z' * 17}'"],
}
TRANSFORMS = {
    "bucket(7, {})": ("INT", "BIGINT", "DECIMAL", "DATE", "TIMESTAMP", "STRING", "BINARY"),
    "truncate(3, {})": ("BIGINT", "DECIMAL", "STRING", "BINARY"),
    "years({})": ("DATE", "TIMESTAMP"),
    "months({})": ("DATE", "TIMESTAMP"),
    "days({})": ("DATE", "TIMESTAMP"),
    "hours({})": ("TIMESTAMP",),
    "{}": tuple(TYPES),
}


def rows_of_every_type():
    """A statement for each row, so that each has a file whose bounds and partition are its own values."""
    for row in range(5):
        cells = [f"CAST({[*values, 'NULL'][min(row, len(values))]} AS {kind})" for kind, values in TYPES.items()]
        yield f"INSERT INTO {{}} VALUES ({row}, {', '.join(cells)})"


def for_lochan(statement):
    return statement.replace("TIMESTAMP_NTZ", "TIMESTAMP").replace("TIMESTAMP_LTZ", "TIMESTAMPTZ")


EVERY_TYPE = "id INT, " + ", ".join(f"c{number} {kind}" for number, kind in enumerate(TYPES))


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_row_goes_to_the_partition_that_spark_chooses(lake, spark, transform):
    fields = [transform.format(f"c{n}") for n, kind in enumerate(TYPES) if kind.startswith(TRANSFORMS[transform])]
    for name in ["t", "theirs"]:
        spark.rows(f"CREATE TABLE {name} ({EVERY_TYPE}) USING iceberg PARTITIONED BY ({', '.join(fields)})")
    lake.sql(";".join(for_lochan(insert).format("t") for insert in rows_of_every_type()))
    spark.rows("INSERT INTO theirs SELECT * FROM t")
    partitions = "SELECT id, CAST(_partition AS STRING) FROM {} ORDER BY id"
    assert spark.rows(partitions.format("t")) == spark.rows(partitions.format("theirs"))
    assert lake.rows("FROM t ORDER BY id") == lake.rows("FROM theirs ORDER BY id")


@both_formats
def test_every_type_has_the_values_and_statistics_that_spark_gives_it(lake, spark, file_format):
    nested = "s STRUCT<a: INT, b: STRUCT<c: STRING>>, l ARRAY<DOUBLE>, m MAP<STRING, INT>"
    for name in ["t", "theirs"]:
        spark.rows(f"CREATE TABLE {name} ({EVERY_TYPE}) USING iceberg {properties(write__format__default=file_format)}")
    for insert in rows_of_every_type():
        lake.sql(for_lochan(insert).format("t"))
        spark.rows(insert.format("theirs"))
    for name in ["t", "theirs"]:
        spark.rows(f"ALTER TABLE {name} ADD COLUMNS ({nested})")
    lake.sql("INSERT INTO t (id, s, l, m) VALUES (9, {a: 1, b: {c: 'x'}}, [1.5, NULL], MAP {'k': 2})")
    values = "named_struct('a', 1, 'b', named_struct('c', 'x')), array(1.5, NULL), map('k', 2)"
    spark.rows(f"INSERT INTO theirs VALUES (9, {'NULL, ' * len(TYPES)}{values})")
    text = "SELECT CAST(struct(*) AS STRING) FROM {} ORDER BY id"
    assert spark.rows(text.format("t")) == spark.rows(text.format("theirs"))
    assert lake.rows("FROM t ORDER BY id") == lake.rows("FROM theirs ORDER BY id")
    if file_format == "parquet":
        figures = "value_counts, null_value_counts, nan_value_counts, lower_bounds, upper_bounds"
        files = f"SELECT {figures} FROM default.{{}}.files ORDER BY readable_metrics.id.lower_bound"
        ours, theirs = spark.rows(files.format("t")), spark.rows(files.format("theirs"))
        # lochan's bounds take in both zeros. The second row has -0.0 in field 5, and 0.0 in field 6.
        *_, lower, upper = theirs[1]
        lower["6"], upper["5"] = (base64.b64encode(raw).decode() for raw in [struct.pack("<d", -0.0), bytes(4)])
        assert ours == theirs
    for number, (kind, values) in enumerate(TYPES.items()):
        wanted = ", ".join(f"CAST({value} AS {kind})" for value in values)
        query = f"SELECT id FROM {{}} WHERE c{number} IN ({wanted}) ORDER BY id"
        # Spark misses a date of the Julian calendar's time in its own ORC files too.
        expected = spark.rows(query.format("theirs")) if file_format == "orc" else [(n,) for n in range(len(values))]
        assert spark.rows(query.format("t")) == expected, query


@pytest.mark.parametrize("mode", MODES)
def test_a_changed_row_keeps_its_lineage(lake, spark, mode):
    lake.sql(f"CREATE TABLE t USING iceberg {properties(3, mode)} AS SELECT range AS id, 0 AS v FROM range(4)")
    lineage = "SELECT id, _row_id, _last_updated_sequence_number FROM t ORDER BY id"
    assert spark.rows(lineage) == [(id, id, 1) for id in range(4)]
    lake.sql("UPDATE t SET v = 1 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, 0); OPTIMIZE t")
    *kept, added = spark.rows(lineage)
    assert kept == [(0, 0, 1), (1, 1, 2), (3, 3, 1)] and added[1] > 3 and added[2] == 4


def test_spark_follows_evolution_defaults_and_refs(lake, spark):
    lake.sql(f"""
        CREATE TABLE t (id INT, s STRUCT<a INT, b STRING>, l ARRAY<STRUCT<x FLOAT>>) USING iceberg {properties(3)};
        INSERT INTO t VALUES (1, {{a: 1, b: 'b'}}, [{{x: 1.5}}]); ALTER TABLE t CREATE TAG first;
        ALTER TABLE t RENAME COLUMN s.a TO z; ALTER TABLE t ALTER COLUMN s.z TYPE BIGINT; ALTER TABLE t DROP COLUMN s.b;
        ALTER TABLE t ADD COLUMN s.b INT FIRST; ALTER TABLE t ALTER COLUMN l.element.x TYPE DOUBLE;
        ALTER TABLE t ADD COLUMN n INT DEFAULT 7; ALTER TABLE t WRITE ORDERED BY id DESC;
        ALTER TABLE t CREATE BRANCH audit; INSERT INTO t$branch_audit (id) VALUES (2)""")
    first = (1, {"b": None, "z": 1}, [{"x": 1.5}], 7)
    assert spark.rows("SELECT * FROM t") == lake.rows("FROM t") == [first]
    assert spark.rows("SELECT * FROM t VERSION AS OF 'first'") == [(1, {"a": 1, "b": "b"}, [{"x": 1.5}])]
    spark.rows("INSERT INTO default.t.branch_audit VALUES (3, NULL, NULL, 7)")
    lake.sql("CALL sys.fast_forward('t', 'main', 'audit')")
    assert spark.rows("SELECT id, n FROM t ORDER BY id") == [(1, 7), (2, 7), (3, 7)]
    assert ("sort-order", "id DESC NULLS LAST") in spark.rows("SHOW TBLPROPERTIES t")


def test_a_version_1_table_is_appended_to_and_upgraded(lake, spark):
    spark.rows(
        "CREATE TABLE t (id INT, d STRING) USING iceberg PARTITIONED BY (d) TBLPROPERTIES ('format-version' = 1)"
    )
    spark.rows("INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a')")
    left = [1, 2, 3]
    for version in [1, 2, 3]:
        lake.sql(f"ALTER TABLE t SET {properties(version, MODES[version > 1])}")
        lake.sql(f"INSERT INTO t VALUES ({version + 3}, 'a'); DELETE FROM t WHERE id = {version + 1}")
        left = [id for id in [*left, version + 3] if id != version + 1]
        assert spark.rows("SELECT id FROM t ORDER BY id") == [(id,) for id in left]
    assert spark.rows("SELECT count(DISTINCT _row_id) FROM t") == [(3,)]


def test_avro_data_files_are_read_and_rewritten(lake, spark):
    for name, file_format in [("t", "avro"), ("plain", "parquet")]:
        options = properties(mode="merge-on-read", write__format__default=file_format)
        spark.rows(f"CREATE TABLE {name} ({EVERY_TYPE}) USING iceberg {options}")
        spark.rows(
            " UNION ALL ".join(rows_of_every_type())
            .replace("INSERT INTO {}", f"INSERT INTO {name}", 1)
            .replace("INSERT INTO {}", "")
        )
        spark.rows(f"ALTER TABLE {name} ADD COLUMNS (s STRUCT<a: INT>, l ARRAY<STRING>, m MAP<INT, STRING>)")
        spark.rows(f"UPDATE {name} SET s = named_struct('a', 1), l = array('x', NULL), m = map(1, 'y') WHERE id = 1")
    expected = lake.rows("FROM plain ORDER BY id")
    assert lake.rows("FROM t ORDER BY id") == expected
    assert "write.format.default" in lake.fails("INSERT INTO t (id) VALUES (7)")
    lake.sql("ALTER TABLE t SET TBLPROPERTIES ('write.format.default' = 'parquet'); OPTIMIZE t")
    assert lake.rows("FROM t ORDER BY id") == expected


def test_only_a_query_that_needs_a_variant_is_refused(lake, spark):
    spark.rows(f"CREATE TABLE t (id INT, doc VARIANT) USING iceberg {properties(3)}")
    spark.rows("""INSERT INTO t SELECT /*+ COALESCE(1) */ id, parse_json('{"a": 1}') FROM range(2)""")
    assert ids(lake) == [0, 1]
    for statement in ["FROM t", "DELETE FROM t WHERE id = 1", "INSERT INTO t (id) VALUES (2)"]:
        assert "variant" in lake.fails(statement)
    assert spark.rows("SELECT id, to_json(doc) FROM t ORDER BY id") == [(0, '{"a":1}'), (1, '{"a":1}')]


@both_formats
def test_spark_reads_a_migrated_table(lake, spark, store, file_format):
    lake.sql(f"""CREATE TABLE t USING {file_format} PARTITIONED BY (d) AS
                 SELECT range::INT AS id, {{a: 'x' || range}} AS s, ['a b', NULL][range % 2 + 1] AS d FROM range(3)""")
    expected = lake.rows("FROM t ORDER BY id")
    lake.sql("CALL sys.migrate(table => 't', format => 'iceberg')")
    assert spark.rows("SELECT * FROM t ORDER BY id") == lake.rows("FROM t ORDER BY id") == expected
    assert spark.rows("SELECT id FROM t WHERE id = 2 AND d = 'a b' AND s.a = 'x2'") == [(2,)]
    spark.rows("DELETE FROM t WHERE id = 0")
    assert lake.rows("VACUUM t RETAIN 0 HOURS; FROM t ORDER BY id") == expected[1:]


def test_both_read_the_files_that_either_added(lake, spark, store):
    for number, source in enumerate(["ours", "theirs"]):
        store.put(f"{source}/d=a/part-0.parquet", parquet(id=[number]))
    lake.sql("CREATE TABLE t (id BIGINT, d STRING) USING iceberg PARTITIONED BY (d)")
    lake.sql(f"CALL sys.add_files(table => 't', path => '{store.url}/ours', format => 'parquet')")
    spark.rows(f"CALL system.add_files('default.t', '`parquet`.`{store.url}/theirs`')")
    lake.sql("ALTER TABLE t RENAME COLUMN id TO n")
    assert spark.rows("SELECT n, d FROM t ORDER BY n") == lake.rows("FROM t ORDER BY n") == [(0, "a"), (1, "a")]


def test_a_hadoop_table_is_shared_through_the_filesystem_catalog(lake, peers, store):
    lake = lake.using("--catalog", "filesystem")
    lake.sql("CREATE TABLE t USING iceberg AS SELECT 1 AS id")
    spark = peers.spark({"type": "hadoop", "warehouse": store.url})
    spark.rows("INSERT INTO `default.db`.t VALUES (2)")
    lake.sql("INSERT INTO t VALUES (3)")
    assert spark.rows("SELECT id FROM `default.db`.t ORDER BY id") == [(1,), (2,), (3,)]
    assert (
        store.get(f"{T}/metadata/version-hint.text")
        == metadata_path(store).rpartition("/v")[2].partition(".")[0].encode()
    )


def test_sixteen_writers_lose_no_commit(lake, spark):
    lake.sql("CREATE TABLE t USING iceberg PARTITIONED BY (id) AS SELECT -1 AS id, 0 AS n")

    def ours(writer):
        lake.sql(f"INSERT INTO t VALUES ({writer}, 1); UPDATE t SET n = n + 1 WHERE id = -1;" * 3)

    def theirs(writer):
        left = 3
        while left:
            try:
                spark.rows(f"INSERT INTO t VALUES ({writer}, 1)")
                left -= 1
            except PeerError as error:
                assert "CommitFailedException" in str(error)  # Java gives up after four lost races.

    spark.rows("SELECT * FROM t")
    with ThreadPoolExecutor(16) as pool:
        for job in [pool.submit(ours if writer else theirs, writer) for writer in range(16)]:
            job.result()
    totals = "SELECT id, CAST(sum(n) AS INT) FROM t GROUP BY id ORDER BY id"
    assert spark.rows(totals) == lake.rows(totals) == [(-1, 45), *((writer, 3) for writer in range(16))]
