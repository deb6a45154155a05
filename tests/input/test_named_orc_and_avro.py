import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pytest

from tests.support.helpers import on_disk_and_lab


def orc(**columns):
    out = io.BytesIO()
    pyarrow.orc.write_table(pa.table(columns), out)
    return out.getvalue()


def avro(types, rows, codec="null"):
    schema = {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in types.items()]}
    out = io.BytesIO()
    fastavro.writer(out, schema, [dict(zip(types, row, strict=True)) for row in rows], codec=codec)
    return out.getvalue()


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


@on_disk_and_lab
@pytest.mark.parametrize("suffix", ["orc", "avro"])
def test_files_with_different_columns_are_one_table(lake, store, suffix):
    first = {"orc": orc(v=pa.array([1], pa.int32())), "avro": avro({"v": "int"}, [(1,)])}
    second = {"orc": orc(w=["x"], v=[2**40]), "avro": avro({"w": "string", "v": "long"}, [("x", 2**40)], "deflate")}
    store.put(f"in/d=1/a.{suffix}", first[suffix])
    store.put(f"in/d=2/b.{suffix}", second[suffix])
    files = f"'{store.url}/in/*/*.{suffix}'"
    expected = [(1, None, 1), (2**40, "x", 2)]
    assert lake.rows(f"FROM {files} ORDER BY v") == expected
    assert lake.rows(f"CREATE TABLE t USING parquet AS FROM {files}; FROM t ORDER BY v") == expected
    assert "No file matches" in lake.fails(f"FROM '{store.url}/none.{suffix}'")
    store.put(f"in/d=2/b.{suffix}", second[suffix][:-9])
    assert f"b.{suffix}" in lake.fails(f"FROM {files}")


@pytest.mark.parametrize("codec", ["null", "snappy", "zstandard"])
def test_avros_types(lake, store, codec):
    moment = datetime(2026, 5, 1, 10, 0, 0, 123000)
    cases = {
        "enum": ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b", "b"),
        "maybe": (["null", "double"], None, None),
        "money": (logical("bytes", "decimal", precision=9, scale=2), Decimal("-1.50"), "-1.50"),
        "day": (logical("int", "date"), date(2026, 5, 1), "2026-05-01"),
        "millis": (logical("int", "time-millis"), time(1, 2, 3, 4000), "01:02:03.004"),
        "micros": (logical("long", "time-micros"), time(1, 2, 3, 4), "01:02:03.000004"),
        "instant": (logical("long", "timestamp-millis"), moment.replace(tzinfo=UTC), "2026-05-01T10:00:00.123Z"),
        "local": (logical("long", "local-timestamp-micros"), moment, "2026-05-01T10:00:00.123"),
        "list": ({"type": "array", "items": ["null", "int"]}, [1, None], [1, None]),
        "map": ({"type": "map", "values": "long"}, {"k": 1}, {"k": 1}),
        "row": ({"type": "record", "name": "n", "fields": [{"name": "e", "type": "e"}]}, {"e": "a"}, {"e": "a"}),
    }
    store.put("a.AVRO", avro({k: case[0] for k, case in cases.items()}, [[case[1] for case in cases.values()]], codec))
    assert lake.records(f"FROM '{store.url}/a.AVRO'") == [{name: case[2] for name, case in cases.items()}]


def test_avro_files_whose_scales_differ_keep_their_values(lake, store):
    for scale, value in [(1, "1.5"), (3, "2.125")]:
        store.put(
            f"{scale}.avro", avro({"v": logical("bytes", "decimal", precision=9, scale=scale)}, [(Decimal(value),)])
        )
    assert lake.column(f"FROM '{store.url}/*.avro' ORDER BY v") == ["1.500", "2.125"]


def test_what_avro_has_and_lochan_lacks_is_refused_by_name(lake, store):
    store.put("union.avro", avro({"v": ["int", "string"]}, [(1,)]))
    store.put("packed.avro", avro({"v": "int"}, [(1,)], "xz"))
    assert "union of several types" in lake.fails(f"FROM '{store.url}/union.avro'")
    assert "xz" in lake.fails(f"FROM '{store.url}/packed.avro'")


def test_avros_unknown_logical_types_are_ignored_and_sparks_old_calendar_is_refused(lake, store):
    store.put("odd.avro", avro({"a": logical("long", "timestamp-seconds"), "b": logical("string", "date")}, [(7, "x")]))
    assert lake.rows(f"FROM '{store.url}/odd.avro'") == [(7, "x")]
    schema = {"type": "record", "name": "r", "fields": [{"name": "d", "type": logical("int", "date")}]}
    for year in (1000, 2026):
        out = io.BytesIO()
        fastavro.writer(out, schema, [{"d": date(year, 1, 1)}], metadata={"org.apache.spark.legacyDateTime": ""})
        store.put(f"{year}.avro", out.getvalue())
    assert lake.column(f"FROM '{store.url}/2026.avro'") == ["2026-01-01"]
    assert "legacy calendar" in lake.fails(f"FROM '{store.url}/1000.avro'")
