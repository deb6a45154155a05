"""CSV, JSON and text tables."""

import bz2
import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.helpers import T, data_files, on_disk_and_lab

AWKWARD = [
    "a,b",
    'say "hi"',
    "back\\slash",
    "ends\\",
    '\\"',
    "two\nlines",
    "cr\r\nlf",
    " padded ",
    "",
    " ",
    "NULL",
    "é雪😀",
    "sep=;",
    None,
]


def table(lake, store, file_format, columns, data, properties="", name="f"):
    lake.sql(
        f"CREATE TABLE t ({columns}) USING {file_format}" + (f" TBLPROPERTIES ({properties})" if properties else "")
    )
    store.put(f"{T}/{name}", data.encode() if isinstance(data, str) else data)


@on_disk_and_lab
@pytest.mark.parametrize("file_format", ["csv", "json", "text"])
@pytest.mark.parametrize(
    "codec, suffix, unpack",
    [
        ("none", "", bytes),
        ("gzip", ".gz", gzip.decompress),
        ("bzip2", ".bz2", bz2.decompress),
        ("zstd", ".zst", lambda data: pa.input_stream(pa.py_buffer(data), compression="zstd").read()),
    ],
)
def test_codecs(lake, store, file_format, codec, suffix, unpack):
    lake.sql(
        f"CREATE TABLE t USING {file_format} TBLPROPERTIES (compression = '{codec}') AS SELECT md5(range::TEXT) AS s FROM range(80000)"
    )
    (name,) = data_files(store)
    assert name.endswith(f"-0.{file_format}{suffix}") and unpack(store.get(f"{T}/{name}")).count(b"\n") == 80000
    assert lake.column("SELECT count(*) FROM t JOIN range(80000) ON s = md5(range::TEXT)") == [80000]
    if suffix:
        store.put(f"{T}/{name}", store.get(f"{T}/{name}")[:-100])
        assert name in lake.fails("SELECT count(*) FROM t")


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(
    "file_format, properties",
    [
        ("json", "'file.format' = 'json'"),
        ("csv", "header = false"),
        ("csv", "header = true, escape = '\"', delimiter = '\\t'"),
        ("csv", "nullvalue = 'NULL', quote = '''', 'csv.line-delimiter' = '|#|'"),
        ("csv", "'csv.line-delimiter' = '\\r\\n', delimiter = '\\u0001'"),
    ],
)
def test_awkward_text_survives_across_buffer_boundaries(lake, tmp_path, file_format, properties, width):
    rng = random.Random(4)
    source = pa.table({f"c{i}": rng.choices([*AWKWARD, "x" * 200], k=60000) for i in range(width)})
    pq.write_table(source, tmp_path / "in.parquet")
    found = lake.records(
        f"CREATE TABLE t USING {file_format} TBLPROPERTIES ({properties}) AS FROM '{tmp_path}/in.parquet'; FROM t"
    )
    assert found == source.to_pylist()


SCALARS = """true AS b, 1::TINYINT AS i, 1e10::DOUBLE AS f, 'nan'::FLOAT AS n, 1.50 AS d, 'a"b' AS s, 'hi'::BLOB AS y, DATE '2026-05-01' AS day,
  TIME '10:15:00' AS tm, TIMESTAMP_MS '2026-05-01 10:15:00' AS ts, TIMESTAMPTZ '2026-05-01 10:15:00+00' AS tz, NULL::INT AS z"""


def test_a_table_in_another_encoding(lake, store):
    table(lake, store, "csv", "s STRING", "Łódź\n".encode("cp1250"))
    assert "file.encoding" in lake.fails("FROM t")
    assert lake.column("ALTER TABLE t SET TBLPROPERTIES ('file.encoding' = 'windows-1250'); FROM t") == ["Łódź"]


def test_values_are_written_as_paimon_spells_them(lake, store):
    assert lake.rows(f"CREATE TABLE t USING csv AS SELECT {SCALARS}; FROM t") == lake.rows(f"SELECT {SCALARS}")
    assert store.get(f"{T}/{data_files(store)[0]}") == (
        b'true,1,1.0E10,NaN,1.50,"a""b",aGk=,2026-05-01,10:15:00.000,2026-05-01 10:15:00.000,2026-05-01 10:15:00.000000,\n'
    )


def test_json_holds_nested_values_and_is_plain_json(lake, store):
    query = f"SELECT {SCALARS}, [{{a: 1, b: [NULL, 'x']}}, NULL] AS l, map {{1: 2.5}} AS m"
    assert lake.rows(f"CREATE TABLE t USING json AS {query}; FROM t") == lake.rows(query)
    stored = json.loads(store.get(f"{T}/{data_files(store)[0]}"))
    assert (stored["i"], stored["d"], stored["z"], stored["m"]) == (1, "1.50", None, {"1": "2.5"})


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_rfc_4180_files(lake, store, quoting):
    rows = [(0, "C:\\new, dir\\"), (1, 'say "hi"'), (2, "two\r\nlines"), (3, "\\\\server\\share")]
    out = io.StringIO()
    csv.writer(out, quoting=quoting).writerows(rows)
    table(lake, store, "csv", "i INT, s STRING", out.getvalue())
    assert lake.rows("FROM t") == rows


def test_javas_files(lake, store):
    store.put("java/f", b'1,"a\\"b"\n2,"c:\\\\dir\\\\"\n3,"x""y"\n4,\n')
    lake.sql(f"CREATE TABLE t (i INT, s STRING) USING csv LOCATION '{store.url}/java'")
    assert lake.column("SELECT s FROM t") == ['a"b', "c:\\dir\\", 'x"y', None]
    lake.sql("DROP TABLE t")
    lines = '{"i":"1","b":"true","l":["1.5"],"r":{"t":"2026-05-01 10:15:00.000"}}\n{"I":2,"b":false,"l":[12345678901234567.89],"x":0}\n'
    table(lake, store, "json", "i INT, b BOOLEAN, l ARRAY<DECIMAL(20, 2)>, r ROW<t TIMESTAMP(3)>", lines)
    assert lake.rows("FROM t") == [
        (1, True, ["1.50"], {"t": "2026-05-01T10:15:00"}),
        (2, False, ["12345678901234567.89"], None),
    ]
    lake.sql("DROP TABLE t")
    table(lake, store, "text", "s STRING", gzip.compress(b"a\r\n\nb"), name="data-0.text.gz")
    assert lake.column("FROM t") == ["a", None, "b"]


CLEAN = "id,name,day\n1,Zoë,2026-05-13\n2,Bo,2026-05-14\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        "Sales report\n\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Day,ID,Name\n13/05/2026,1,Zoë\n14 May 2026, 2 ,Bo",
    ],
)
def test_files_as_people_save_them(lake, store, data):
    table(lake, store, "csv", "id INT, name STRING, day DATE", data, "header = true")
    assert lake.rows("FROM t") == [(1, "Zoë", "2026-05-13"), (2, "Bo", "2026-05-14")]


@pytest.mark.parametrize(
    "data",
    ['[\r\n  {\r\n "a": 1},\r\n  {"a": 2}\r\n]', '{\n  "a": 1\n}\n{\n  "a": 2\n}', '\ufeff{"a":1}\r\n\r\n{"a":2}'],
)
def test_json_as_people_save_it(lake, store, data):
    table(lake, store, "json", "a INT", data)
    assert lake.column("FROM t") == [1, 2]


@pytest.mark.parametrize(
    "file_format, data, message",
    [
        ("csv", '1,"a\nb",2026-05-01\nx,b,2026-05-01\n', "line 3, column 'id': 'x' is not a value of type INT"),
        ("csv", "1,a,2026-05-01\n2,b\n", "line 2, column 'day': it has 2 fields, not 3"),
        ("csv", "1,a,2026-05-01,extra\n", "line 1: it has 4 fields"),
        ("csv", "1;a;2026-05-01\n", "'csv.field-delimiter' = ';'"),
        ("csv", '1,"a,2026-05-01\n', "a quote is never closed"),
        ("csv", "1,a,01/02/2026\n", "'csv.date-order'"),
        ("csv", '"1,234",a,\n', "'csv.decimal-separator'"),
        ("csv", "NA,a,\n", "'csv.null-literal'"),
        ("csv", "id,name,day\n", "'csv.include-header'"),
        ("csv", "1,Привет,\n".encode("cp1251"), "line 1 is not UTF-8"),
        ("json", '{"id":1}\n\n{"id":1.5}\n', "line 3, column 'id': '1.5' is not"),
        ("json", '{"id":1}\n{"id":\n{"id":2}', "line 2: '{\"id\":' is not valid JSON"),
        ("json", '{"id":1} x', "not valid JSON"),
        ("json", '{"other":1}', "none of the table's columns"),
        ("json", '[{"id":1},', "before its array is closed"),
        ("json", '{"id":' + "[" * 100000 + "]" * 100000 + "}", "nests more than 64"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_row_is_named(lake, store, file_format, data, message):
    table(lake, store, file_format, "id INT, name STRING, day DATE", data)
    said = lake.fails("FROM t")
    assert f"{T}/f" in said and message in said


@pytest.mark.parametrize(
    "file_format, properties, data, rows",
    [
        ("csv", "'csv.mode' = 'permissive'", "1,2\nx,3\n4\n", [(1, 2), (None, 3), (4, None)]),
        ("csv", "mode = 'DROPMALFORMED'", '1,2\nx,3\n"4,5\n6,7\n', [(1, 2), (6, 7)]),
        ("json", "'json.ignore-parse-errors' = true", '[{"a":"x","b":1},{"a":"y","b":2}]', [(None, 1), (None, 2)]),
        ("json", "'json.ignore-parse-errors' = true", '{"a":1,"b":2}\n{"a":"x","b":3}\n{oops\n', [(1, 2), (None, 3)]),
    ],
)
def test_a_lenient_table_says_how_many_rows_it_touched(lake, store, file_format, properties, data, rows):
    table(lake, store, file_format, "a INT, b INT", data, properties)
    assert lake.rows("FROM t") == rows and lake.column("SELECT count(*) FROM t") == [len(rows)]
    assert "has 2 malformed rows" in lake.sql("FROM t")


@pytest.mark.parametrize(
    "statement, message",
    [
        ("CREATE TABLE t (a INT[]) USING csv", "CSV cannot hold"),
        ("CREATE TABLE t (a STRING, b STRING) USING text", "one STRING column"),
        ("CREATE TABLE t (a INT) USING csv TBLPROPERTIES (delimiter = '||')", "one ASCII character"),
        ("CREATE TABLE t (a INT) USING csv TBLPROPERTIES (compression = 'snappy')", "cannot be compressed with snappy"),
        ("CREATE TABLE t USING text AS SELECT 'a' || chr(10) AS s", "holds a line end"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(lake, statement, message):
    assert message in lake.fails(statement)


def test_a_decimal_comma_says_what_a_point_means(lake, store):
    table(lake, store, "csv", "n DOUBLE", "1.234,50\n1.234\n", "delimiter = ';'")
    assert lake.column("FROM t") == [1234.5, 1234]
    store.put(f"{T}/f", b"1.234\n1.234,50\n")
    assert "the point in line 1 may separate thousands" in lake.fails("FROM t")


def test_a_chosen_date_order_holds_for_dates_with_dots(lake, store):
    table(lake, store, "csv", "d DATE", "01.05.2026\n", "'csv.date-order' = 'mdy'")
    assert lake.column("FROM t") == ["2026-01-05"]


def test_hives_own_text_files(lake, store):
    properties = "delimiter = '\\u0001', quote = '\\u0000', nullvalue = '\\N'"
    table(lake, store, "csv", "i INT, s STRING", '1\x01"Heat\n2\x01\\N\n3\x0112"\n', properties)
    assert lake.rows("FROM t") == [(1, '"Heat'), (2, None), (3, '12"')]
