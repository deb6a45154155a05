"""Dates and times mean to lochan what they meant to the engine that wrote them, and go back the same way."""

import datetime as dt

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.support.engine_files import FORGET_DIALECT, adopt, copy_of, files_in

TOKYO = "SET TimeZone = 'Asia/Tokyo';"
ANCIENT = [
    ("0001-01-01", "0001-01-01 00:00:00"),
    ("1500-06-15", "1500-06-15 12:00:00"),
    ("2026-05-01", "2026-05-01 12:00:00"),
]


def test_sparks_timestamps_are_instants(lake, tmp_path):
    folder = copy_of("spark_int96", tmp_path)
    assert lake.column(f"{adopt(folder, 'dt DATE')} {TOKYO} SELECT hour(seen) FROM t") == [9, 9]
    assert lake.column(f"{TOKYO} SELECT hour(seen) FROM '{folder}/*/*.parquet'") == [9, 9]


@pytest.mark.parametrize("recorded", ["", FORGET_DIALECT], ids=["recorded", "found"])
@pytest.mark.parametrize("columns", ["", "id INT, seen TIMESTAMP", "id INT, seen TIMESTAMP_LTZ"])
def test_an_instant_written_into_sparks_table_stays_put(lake, tmp_path, columns, recorded):
    folder = copy_of("spark_int96", tmp_path)
    lake.sql(adopt(folder, "dt DATE", columns) + recorded)
    lake.sql(f"{TOKYO} INSERT OVERWRITE t VALUES (1, TIMESTAMPTZ '2026-05-01 09:00:00+09', DATE '2026-05-01')")
    lake.sql(f"{TOKYO} INSERT OVERWRITE t SELECT * FROM t")
    files = [pq.ParquetFile(file) for file in files_in(folder)]
    assert [file.schema.column(1).physical_type for file in files] == ["INT96"] * 2
    assert [file.read()["seen"][0].as_py() for file in files] == [dt.datetime(2026, 5, day) for day in (1, 2)]


@pytest.mark.parametrize(("name", "using"), [("spark_orc_julian", "orc"), ("spark_parquet_julian", "parquet")])
def test_julian_dates_are_the_days_that_spark_was_given(lake, tmp_path, name, using):
    lake.sql(adopt(copy_of(name, tmp_path), using=using))
    for _ in range(2):
        assert lake.rows("SELECT day::VARCHAR, seen::TIMESTAMP::VARCHAR FROM t ORDER BY id") == ANCIENT
        assert lake.column("SELECT id FROM t WHERE day = DATE '0001-01-01' OR day = DATE '1500-06-15'") == [1, 2]
        lake.sql("INSERT OVERWRITE t FROM t")


def test_a_julian_files_statistics_hide_no_row(lake, tmp_path):
    # 1500-06-25 is what the Julian 1500-06-15 counts as.
    rows = pa.table({"day": [dt.date(1500, 6, 25)]}).replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    pq.write_table(rows, tmp_path / "old.parquet")
    assert lake.column(f"SELECT day FROM '{tmp_path}/old.parquet' WHERE day < DATE '1500-06-20'") == ["1500-06-15"]


@pytest.mark.parametrize("codec", ["none", "zstd", "snappy", "zlib", "lz4"])
def test_the_calendar_mark_leaves_an_orc_file_sound(lake, tmp_path, codec):
    folder = tmp_path / "files"
    lake.sql(adopt(folder, "", "day DATE", "orc", **{"orc.compress": codec}) + "INSERT INTO t VALUES ('1500-06-15')")
    assert orc.read_table(files_in(folder, "orc")[0])["day"].to_pylist() == [dt.date(1500, 6, 15)]
    assert lake.column("FROM t") == ["1500-06-15"]


def test_sparks_unzoned_orc_timestamps(lake, tmp_path):
    folder = copy_of("spark_orc_ntz", tmp_path)
    lake.sql(adopt(folder, using="orc") + "INSERT OVERWRITE t FROM t")
    assert lake.column("SELECT seen::VARCHAR FROM t") == ["2026-05-01 09:00:00.123456"]
    seen = orc.ORCFile(files_in(folder, "orc")[0]).schema.field("seen")
    assert (seen.type, seen.metadata) == (pa.int64(), {b"spark.sql.catalyst.type": b"timestamp_ntz"})


@pytest.mark.parametrize("recorded", ["", FORGET_DIALECT], ids=["recorded", "found"])
def test_instants_go_into_sparks_orc_table_as_its_own_type(lake, tmp_path, recorded):
    folder = copy_of("spark_orc_instants", tmp_path)
    lake.sql(adopt(folder, "dt DATE", "id INT, seen TIMESTAMP_LTZ", "orc") + recorded)
    lake.sql("INSERT OVERWRITE t FROM t WHERE dt = '2026-05-01'")
    assert [orc.ORCFile(file).schema.field("seen").type.tz for file in files_in(folder, "orc")] == [None, None]


@pytest.mark.parametrize(("name", "utc"), [("offset", "01:00:00"), ("short", "16:00:00")])
@pytest.mark.parametrize("declared", ["TIMESTAMP", "TIMESTAMP_LTZ"])
def test_orc_from_a_zone_with_javas_name(lake, tmp_path, name, utc, declared):
    folder = copy_of(f"spark_orc_zone_{name}", tmp_path)
    lake.sql(adopt(folder, "", f"id INT, seen {declared}", "orc") + "INSERT INTO t FROM t")
    wanted = "09:00:00" if declared == "TIMESTAMP" else utc
    assert lake.column("SELECT seen::TIMESTAMP::TIME::VARCHAR FROM t") == [wanted] * 2
    assert orc.read_table(folder.glob("data-*").__next__())["seen"][0].as_py().hour == 9


def test_hives_writer_zone(lake, tmp_path):
    lake.sql(adopt(copy_of("hive_parquet_zone", tmp_path)) + "INSERT INTO t FROM t")
    assert lake.column("SELECT seen::VARCHAR FROM t") == ["2026-05-01 22:30:00"] * 2


def test_hives_times_are_not_written_from_instants(lake, tmp_path):
    lake.sql(adopt(copy_of("hive_parquet_zone", tmp_path), "", "id INT, seen TIMESTAMP_LTZ"))
    assert lake.column("SELECT seen FROM t") == ["2026-05-02T02:30:00Z"]
    assert "America/New_York" in lake.fails("INSERT INTO t FROM t")


@pytest.mark.parametrize(("legacy", "stored"), [("true", "1500-06-25 17:00:00"), ("false", "1500-06-25 16:56:02")])
def test_hive_4s_old_timestamps(lake, tmp_path, legacy, stored):
    # What Hive 4.0.1 stores in New York for noon of 1500-06-15.
    marks = {"writer.time.zone": "America/New_York", "writer.zone.conversion.legacy": legacy}
    rows = pa.table({"seen": [dt.datetime.fromisoformat(stored)]})
    (tmp_path / "files").mkdir()
    with pq.ParquetWriter(
        tmp_path / "files/000000_0", rows.schema, use_deprecated_int96_timestamps=True, store_schema=False
    ) as file:
        file.write_table(rows)
        file.add_key_value_metadata(marks)
    assert lake.column(adopt(tmp_path / "files") + "SELECT seen::VARCHAR FROM t") == ["1500-06-15 12:00:00"]
    assert "Julian" in lake.fails("INSERT INTO t FROM t")


def test_an_instant_as_a_key_needs_its_zone(lake, tmp_path):
    folder = copy_of("spark_instant_key", tmp_path)
    assert "format-table.partition-time-zone" in lake.fails(adopt(folder, "slot TIMESTAMP_LTZ"))
    lake.sql(adopt(folder, "slot TIMESTAMP_LTZ", **{"format-table.partition-time-zone": "Asia/Tokyo"}))
    lake.sql("INSERT OVERWRITE t VALUES (3, TIMESTAMPTZ '2026-05-01 18:00:00+09'), (4, '2026-05-01 20:00:00.5+09')")
    assert lake.column("SELECT id FROM t ORDER BY slot") == [1, 3, 4]
    assert files_in(folder)[-1].parent.name == "slot=2026-05-01 20%3A00%3A00.5"
    lake.sql("ALTER TABLE t UNSET TBLPROPERTIES ('format-table.partition-time-zone');" + FORGET_DIALECT)
    assert "time zone" in lake.fails("INSERT INTO t VALUES (5, now())")


def test_keys_that_have_their_offset(lake, tmp_path):
    (tmp_path / "files/slot=2026-05-01 09%3A00%3A00%2B09").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), tmp_path / "files/slot=2026-05-01 09%3A00%3A00%2B09/data_0.parquet")
    lake.sql(adopt(tmp_path / "files", "slot TIMESTAMP_LTZ") + "INSERT INTO t VALUES (2, '2026-05-02 09:00:00+09')")
    assert lake.column("SELECT slot FROM t ORDER BY id") == ["2026-05-01T00:00:00Z", "2026-05-02T00:00:00Z"]
    assert files_in(tmp_path / "files")[-1].parent.name == "slot=2026-05-02 00%3A00%3A00+00"


@pytest.mark.parametrize("using", ["parquet", "orc", "csv", "json"])
def test_a_time_keeps_its_six_digits(lake, tmp_path, using):
    source = copy_of("pandas_time", tmp_path)
    lake.sql(
        f"CREATE TABLE t (id INT, opens TIME(6)) USING {using}; INSERT INTO t SELECT id, opens FROM '{source}/*/*.parquet'"
    )
    assert lake.column("SELECT opens::VARCHAR FROM t ORDER BY id") == ["09:00:00.123456", "17:30:00.999999"]
    assert lake.column("SELECT id FROM t WHERE opens > TIME '17:30:00.999998'") == [2]


@pytest.mark.parametrize(("using", "stored"), [("parquet", pa.time32("ms")), ("orc", pa.int32())])
def test_a_time_6_reads_files_of_milliseconds(lake, tmp_path, using, stored):
    (tmp_path / "files").mkdir()
    (pq if using == "parquet" else orc).write_table(pa.table({"opens": pa.array([1500], stored)}), tmp_path / "files/a")
    assert lake.column(adopt(tmp_path / "files", "", "opens TIME(6)", using) + "FROM t") == ["00:00:01.500"]


@pytest.mark.parametrize(
    "rest", ["(v INT, k TIME(6)) USING parquet PARTITIONED BY (k)", "(k TIME(9)) USING parquet", "(k TIME(6))"]
)
def test_a_precision_that_cannot_be_kept_is_refused(lake, rest):
    assert "Use TIME(" in lake.fails(f"CREATE TABLE t {rest}")


@pytest.mark.parametrize("using", ["csv", "json"])
@pytest.mark.parametrize("declared", ["TIMESTAMP", "TIMESTAMP_LTZ"])
def test_text_with_offsets_gets_offsets(lake, tmp_path, using, declared):
    (tmp_path / "files").mkdir()
    (tmp_path / f"files/a.{using}").write_text(
        "2026-05-01T00:00:00Z" if using == "csv" else '{"seen": "2026-05-01T00:00:00Z"}'
    )
    lake.sql(adopt(tmp_path / "files", "", f"seen {declared}", using))
    lake.sql(f"{TOKYO} INSERT OVERWRITE t VALUES (TIMESTAMPTZ '2026-05-02 09:00:00+09')")
    assert "2026-05-02T00:00:00Z" in files_in(tmp_path / "files", using)[0].read_text()
