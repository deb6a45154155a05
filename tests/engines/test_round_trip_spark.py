"""Spark writes every type; lochan adopts, reads and rewrites a partition; Spark reads it all back unchanged."""

import pytest

from tests.support.engine_files import adopt, files_in, in_zone
from tools import spark_cluster

pytestmark = [pytest.mark.exhaustive, pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")]

ZONE = "America/Los_Angeles"
OLD = ["0001-01-01", "1500-06-15", "1582-10-04", "1582-10-15", "1883-01-01"]
DAYS = [*OLD, "1969-12-31", "9999-12-31"]
MOMENTS = [f"{day} 12:00:00.123" for day in DAYS[:-1]] + ["9999-12-31 00:00:00"]
# 01:30 comes twice on that night.
INSTANTS = [
    "2026-11-01 08:30:00Z",
    "2026-11-01 09:30:00Z",
    "2026-03-08 10:00:00Z",
    "1970-01-01 03:00:00.5Z",
    "1969-12-31 22:00:00.5Z",
]

# For each column: Spark's type, lochan's, and the values as text.
FLAT = {
    "flag": ("BOOLEAN", "BOOLEAN", ["true", "false"]),
    **{
        f"i{bits}": (kind, kind, [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1])
        for kind, bits in [("TINYINT", 8), ("SMALLINT", 16), ("INT", 32), ("BIGINT", 64)]
    },
    "f32": ("FLOAT", "FLOAT", ["NaN", "Infinity", "-Infinity", "1.4E-45", "3.4028235E38"]),
    "f64": ("DOUBLE", "DOUBLE", ["NaN", "Infinity", "-Infinity", "4.9E-324", "1.7976931348623157E308", "0.1"]),
    "d5": ("DECIMAL(5, 2)", "DECIMAL(5, 2)", ["-999.99", "0.01"]),
    "d38": ("DECIMAL(38, 10)", "DECIMAL(38, 10)", ["-" + "9" * 28 + "." + "9" * 10, "0.0000000001"]),
    "words": ("STRING", "STRING", ["NULL", "żółć 😀", 'a "b", c', r"\\files, C:\dir", r"a\b", "1.10"]),
    "day": ("DATE", "DATE", DAYS),
    "unzoned": ("TIMESTAMP_NTZ", "TIMESTAMP", [*MOMENTS[:-1], "2026-03-08 02:30:00"]),
    "instant": ("TIMESTAMP", "TIMESTAMP_LTZ", INSTANTS),
}
NESTED = {
    "raw": ("BINARY", "BYTES", ["", "é"]),
    "blank": ("STRING", "STRING", ["", " ", "a\nb"]),
}
BINARY_ONLY = {
    "old": ("TIMESTAMP", "", MOMENTS),
    "fine": ("TIMESTAMP", "", ["2026-05-01 09:00:00.123456", "1969-12-30 09:00:00.000001"]),
    "took": ("INTERVAL DAY TO SECOND", "", ["1 02:03:04.000005"]),
    "age": ("INTERVAL YEAR TO MONTH", "", ["1-2"]),
}
AROUND = {
    "items": ("array(instant, NULL)", "ARRAY<TIMESTAMP_LTZ>"),
    "lookup": ("map('a', day)", "MAP<STRING, DATE>"),
    "pair": ("named_struct('at', unzoned, 'amounts', array(d38))", "ROW<at TIMESTAMP, amounts ARRAY<DECIMAL(38, 10)>>"),
}
ROWS = 8


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.defaultJavaOptions": f"-Duser.timezone={ZONE}",
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": "1",
    }
    with spark_cluster.Cluster("", tmp_path_factory.mktemp("spark")).session(settings) as session:
        assert session._jvm.java.util.TimeZone.getDefault().getID() == ZONE
        yield session


def frame_of(spark, columns, nests):
    cells = [
        [str(values[row]) if row < len(values) else None for _, _, values in columns.values()] for row in range(ROWS)
    ]
    rows = ", ".join(f"({row}, {', '.join('?' for _ in columns)})" for row in range(ROWS))
    text = spark.sql(
        f"SELECT * FROM VALUES {rows} t(id, {', '.join(columns)})", [cell for row in cells for cell in row]
    )
    typed = text.selectExpr("id", *(f"CAST({name} AS {kind}) AS {name}" for name, (kind, _, _) in columns.items()))
    return typed.selectExpr(
        "*", *(f"{value} AS {name}" for name, (value, _) in nests.items()), "explode(array('a', 'b')) AS k"
    )


def shown(frame):
    """An instant as a number too, since two can look alike."""
    texts = frame.selectExpr(*(f"string(`{name}`)" for name in frame.columns), "unix_micros(instant)")
    return frame.dtypes, sorted(texts.collect(), key=lambda row: (row[-2], row[0]))


def check_what_lochan_reads(lake, using):
    ordered = "FROM t WHERE k = 'a' AND {0} IS NOT NULL ORDER BY id"
    assert lake.column("SELECT day " + ordered.format("day")) == DAYS
    assert lake.column("SELECT words " + ordered.format("words")) == FLAT["words"][2]
    given = ", ".join(f"TIMESTAMPTZ '{instant}'" for instant in INSTANTS)
    assert lake.column(f"SELECT instant = [{given}][id + 1] " + ordered.format("instant")) == [True] * len(INSTANTS)
    assert lake.column("SELECT unzoned::VARCHAR " + ordered.format("unzoned")) == FLAT["unzoned"][2]
    if using in ("parquet", "orc"):
        # Los Angeles kept its own mean time until 1883.
        assert lake.column("SET TimeZone = 'UTC'; SELECT old::TIMESTAMP::VARCHAR " + ordered.format("old"))[:5] == [
            f"{day} 19:52:58.123" for day in OLD
        ]


@pytest.mark.parametrize("rewritten", ["a", "b"])
@pytest.mark.parametrize(
    ("using", "settings"),
    [
        ("parquet", {}),
        (
            "parquet",
            {
                "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
                "spark.sql.parquet.writeLegacyFormat": "true",
            },
        ),
        ("parquet", {f"spark.sql.parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}),
        (
            "parquet",
            {
                "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
                "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
            },
        ),
        ("orc", {}),
        ("csv", {}),
        ("json", {}),
    ],
    ids=["parquet", "micros", "julian", "julian-micros", "orc", "csv", "json"],
)
def test_every_type(spark, lake, tmp_path, using, settings, rewritten):
    has_footer = using in ("parquet", "orc")
    columns = FLAT | (NESTED if using != "csv" else {}) | (BINARY_ONLY if has_footer else {})
    nests = AROUND if using != "csv" else {}
    frame, folder = frame_of(spark, columns, nests), tmp_path / "files"
    for key, value in settings.items():
        spark.conf.set(key, value)
    frame.coalesce(1).write.partitionBy("k").format(using).save(str(folder))
    for key in settings:
        spark.conf.unset(key)

    def read():
        return shown((spark.read if has_footer else spark.read.schema(frame.schema)).format(using).load(str(folder)))

    before = read()
    assert before == shown(frame)
    declared = ["id INT", *(f"{name} {kinds[1]}" for name, kinds in (columns | nests).items())]
    lake = in_zone(lake, ZONE)
    lake.sql(
        adopt(
            folder,
            "k STRING",
            "" if has_footer else ", ".join(declared),
            using,
            **({"csv.escape-character": "\\"} if using == "csv" else {}),
        )
    )
    check_what_lochan_reads(lake, using)
    lake.sql(f"INSERT OVERWRITE t FROM t WHERE k = '{rewritten}'")
    assert files_in(folder / f"k={rewritten}", using)[0].name.startswith("data-")
    assert read() == before
    check_what_lochan_reads(lake, using)


@pytest.mark.parametrize("using", ["parquet", "orc"])
def test_padded_text(spark, lake, tmp_path, using):
    folder = tmp_path / "files"
    spark.sql(f"CREATE TABLE padded_{using} (id INT, code CHAR(5), name VARCHAR(9)) USING {using} LOCATION '{folder}'")
    spark.sql(f"INSERT INTO padded_{using} VALUES (1, 'ab', 'x ')")
    before = spark.read.format(using).load(str(folder)).collect()
    lake.sql(
        adopt(folder, "", "id INT, code CHAR(5), name VARCHAR(9)", using)
        + "INSERT OVERWRITE t FROM t WHERE code = 'ab' AND name = 'x '"
    )
    assert spark.read.format(using).load(str(folder)).collect() == before


def test_lochans_own_orc_dates(spark, lake, store):
    lake.sql("CREATE TABLE t USING orc AS SELECT DATE '1500-06-15' AS day, TIMESTAMP '1500-06-15 12:00:00' AS moment")
    rows = spark.read.orc(f"{store.url}/default.db/t").selectExpr("string(day)", "string(moment)").collect()
    assert [tuple(row) for row in rows] == [("1500-06-15", "1500-06-15 12:00:00")]
