"""CSV and JSON files that a query names."""

import gzip

import pytest

from tests.support.helpers import on_lab

CREATE = (
    "CREATE TABLE t (code STRING, name STRING, amount DECIMAL(20, 2), day DATE) USING parquet PARTITIONED BY (day);"
)
CLEAN = "code,name,amount,day\n007,Zoë,1234.50,2026-05-01\n1.10,Bo,-3.00,2026-05-13\n"
ROWS = [("007", "Zoë", "1234.50", "2026-05-01"), ("1.10", "Bo", "-3.00", "2026-05-13")]


@pytest.fixture
def file(tmp_path):
    def write(data, name="in.csv"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return f"'{tmp_path / name}'"

    return write


SAVED = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "german": "Code;Name;Amount;Day\n007;Zoë;1.234,50;01.05.2026\n1.10;Bo;-3;13.05.2026\n",
    "american": 'code,name,amount,day\n007,Zoë,"$1,234.50",5/1/2026 12:00:00 AM\n1.10,Bo,(3.00),5/13/2026\n',
    "british": CLEAN.replace("2026-05-01", "01/05/2026").replace("2026-05-13", "13/05/2026"),
    "month names": CLEAN.replace("2026-05-01", '"May 1, 2026"').replace("2026-05-13", "13-MAY-2026"),
    "title": "Sales, May\nExported today\n\n" + CLEAN,
    "padded title and empty cells": "Sales,,,,\n,,,,\n" + CLEAN.replace("\n", ",\n") + ",,,,\n",
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", ", "),
    "no header": CLEAN.partition("\n")[2],
    "pandas index": ",code,name,amount,day\n0,007,Zoë,1234.5,2026-05-01\n1,1.10,Bo,-3.0,2026-05-13\n",
    "other names": CLEAN.replace("code,name,amount,day", "a,b,c,d"),
    "other order": "Day,Amount,Name,Code\n2026-05-01,1234.5,Zoë,007\n2026-05-13,-3,Bo,1.10\n",
}


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16le"])
def test_another_encoding_must_be_named(lake, file, encoding):
    load = f"INSERT INTO t SELECT * FROM {file(CLEAN.encode(encoding))}; FROM t"
    assert "input.encoding" in lake.fails(f"{CREATE} {load}")
    assert lake.rows(f"SET 'input.encoding' = '{encoding}'; {load}") == ROWS


def test_one_bad_cell_in_a_column_of_numbers_is_named(lake, file):
    source = file("n\n" + "".join(f"{n}\n" for n in range(1, 101)) + "1O1\n")
    assert "1O1" in lake.sql(f"SELECT max(n) FROM {source}")


@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_loads_like_a_clean_one(lake, file, saved):
    assert lake.rows(f"{CREATE} INSERT INTO t SELECT * FROM {file(SAVED[saved])}; FROM t") == ROWS


@pytest.mark.parametrize(
    "insert",
    [
        "BY NAME FROM {}",
        "SELECT * FROM {} WHERE amount < 9999",
        "SELECT code, name, amount, day FROM {}",
        "SELECT * FROM {} AS f",
        "(day, code, amount, name) SELECT f.day, code AS c, amount, trim(name) FROM {} f",
        "WITH f AS (FROM {}) FROM f",
    ],
)
def test_text_stays_as_it_is_whatever_the_query(lake, file, insert):
    data = CLEAN.replace("007", "1.50")
    assert lake.column(f"{CREATE} INSERT INTO t {insert.format(file(data))}; SELECT code FROM t") == ["1.50", "1.10"]


def test_a_column_of_another_name_is_followed_to_its_target(lake, file):
    path = file("x,y\n1e3,12345678901234567.89\n")
    assert lake.rows(
        f"{CREATE} INSERT INTO t PARTITION (day = '2026-05-01') SELECT x, 'n', y FROM {path}; SELECT code, amount FROM t"
    ) == [("1e3", "12345678901234567.89")]


@pytest.mark.parametrize(
    "data",
    [
        '{"code":"007","name":"Zoë","amount":1234.5,"day":"2026-05-01"}\n{"day":"2026-05-13","amount":"-3","name":"Bo","code":1.10}',
        '[{"Day":"2026/05/01","Code":"007","Name":"Zoë","Amount":1234.5},\r\n{"Day":"2026/05/13","Code":"1.10","Name":"Bo","Amount":-3}]'.encode(
            "utf-16"
        ),
    ],
)
def test_json_files(lake, file, data):
    assert lake.rows(f"{CREATE} INSERT INTO t FROM {file(data, 'in.json')}; FROM t") == ROWS


def test_nested_json_is_read_with_or_without_a_target(lake, file):
    path = file('{"r": {"code": "007", "n": [1]}}', "in.jsonl")
    expected = [{"code": "007", "n": [1]}]
    assert lake.column(f"FROM {path}") == expected
    assert (
        lake.column(f"CREATE TABLE t (r ROW<n INT[], code STRING>) USING json; INSERT INTO t FROM {path}; FROM t")
        == expected
    )


@pytest.mark.parametrize(
    "data, message",
    [
        (CLEAN.replace("-3.00", "three"), "line 3, column 'amount': 'three' is not a value of type DECIMAL(20, 2)"),
        (
            CLEAN.replace("2026-05-01", "01/05/2026").replace("2026-05-13", "02/05/2026"),
            "line 2, column 'day': '01/05/2026' could be read in two ways",
        ),
        (CLEAN.replace("2026-05-01", "5/13/26"), "year of four digits"),
        ("code;name;amount;day\nx;y;1.234;2026-05-01\n", "SET 'csv.decimal-separator'"),
        (CLEAN + "x,y\n", "line 4 has 2 fields, but the header has 4"),
        (CLEAN + "x,y,1,2026-05-01,z\n", "line 4 has 5 fields"),
        (CLEAN + 'x,"y,1,2026-05-01\n', "line 4: a quote is never closed"),
        (b"PK\x03\x04 a workbook", "Save it as CSV"),
        ("", "it is empty"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_cannot_be_told_is_refused_with_its_place(lake, file, data, message):
    said = lake.fails(f"{CREATE} INSERT INTO t FROM {file(data)}")
    assert "in.csv" in said and message in said


def test_settings_settle_what_is_ambiguous(lake, file):
    path = file("x;y;1.234;01/05/2026\n")
    settings = "SET csv.decimal-separator = ','; SET csv.date-order = mdy; SET input.header = false;"
    assert lake.rows(f"{CREATE} {settings} INSERT INTO t FROM {path}; FROM t") == [("x", "y", "1234.00", "2026-01-05")]


def test_a_fraction_is_not_rounded_into_an_integer_column(lake, file):
    path = file("n\n1\n1.234\n")
    assert "line 3, column 'n'" in lake.fails(f"CREATE TABLE t (n INT) USING parquet; INSERT INTO t FROM {path}")


def test_types_are_guessed_from_every_row_and_lose_nothing(lake, file):
    rows = "1,1,1,+4930,1.5,true,2026-05-01,2026-05-01 10:00,2026-05-01T10:00:00Z,NA,192.168.100.200\n" * 30000
    path = file(
        f"n,late,zip,phone,f,b,day,ts,tz,gap,ip\n{rows}2,x,01234,+1,2,FALSE,2026-05-02,2026-05-02,2026-05-02 00:00+02,5,10.100.100.100\n"
    )
    assert [row[1] for row in lake.rows(f"DESCRIBE FROM {path}")] == (
        [
            "BIGINT",
            "VARCHAR",
            "VARCHAR",
            "VARCHAR",
            "DOUBLE",
            "BOOLEAN",
            "DATE",
            "TIMESTAMP",
            "TIMESTAMP WITH TIME ZONE",
            "BIGINT",
            "VARCHAR",
        ]
    )
    assert "30,000 cells such as NA" in lake.sql(f"FROM {path} LIMIT 0")


def test_one_column_with_decimal_commas(lake, file):
    assert lake.column(f"FROM {file('price\n1,5\n2,25\n')}") == [1.5, 2.25]


@on_lab
def test_a_wildcard_takes_files_that_were_saved_differently(lake, store):
    store.put("in/a.csv", SAVED["german"].encode())
    store.put("in/b.csv", b"day,code,name,amount\n2026-06-01,08,Al,1.5\n")
    assert lake.rows(f"{CREATE} INSERT INTO t FROM '{store.url}/in/*.csv'; FROM t") == [
        *ROWS,
        ("08", "Al", "1.50", "2026-06-01"),
    ]
    store.put("in/c.csv", b"code,name\nx,y\n")
    assert "c.csv: its columns" in lake.fails(f"INSERT INTO t FROM '{store.url}/in/*.csv'")


def test_a_header_that_only_partly_fits_is_never_loaded_crosswise(lake, file):
    said = lake.fails(
        f"CREATE TABLE t (id INT, qty INT) USING parquet; INSERT INTO t FROM {file('quantity,id\n50,1\n')}"
    )
    assert "'id' stands where default.t has 'qty'" in said


@pytest.mark.parametrize("first", ["ann,NA", "ann,"])
def test_a_first_row_with_a_missing_number_is_no_header(lake, file, first):
    assert lake.rows(f"FROM {file(first + '\nbo,2\ncy,3\n')}") == [("ann", None), ("bo", 2), ("cy", 3)]


def test_a_title_of_two_cells_a_quoted_list_and_a_quoted_null(lake, file):
    assert lake.records(f"FROM {file('Report,May 2026,\nid,tags,n\n1,"1,2",3\n')}") == [
        {"id": 1, "tags": "1,2", "n": 3}
    ]
    assert lake.column(f"FROM {file('n\n1\n""\n3\n')}") == [1, None, 3]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.xlsx", "as CSV"), ("a.csv.deflate", "Unpack it")],
)
def test_a_file_that_no_query_can_read_is_refused_by_its_kind(lake, tmp_path, name, remedy):
    (tmp_path / name).write_bytes(b"x")
    assert remedy in lake.fails(f"FROM '{tmp_path / name}'")
