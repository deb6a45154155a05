"""A load changes no text and swaps no columns, whatever the shape of its query."""

import gzip

import pytest

from tests.support.engine_files import adopt, copy_of

VERSIONS = "id,version\n1,1.1\n2,1.10\n"


@pytest.fixture
def file(tmp_path):
    def save(text, name="in.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return f"'{tmp_path / name}'"

    return save


def load(columns, query):
    return f"CREATE TABLE t ({columns}) USING parquet; INSERT INTO t {query}; FROM t ORDER BY ALL"


@pytest.mark.parametrize("name", ["version", "label"])
@pytest.mark.parametrize(
    "query",
    [
        "WITH s AS (SELECT * FROM {f}) SELECT * FROM s",
        "WITH s AS MATERIALIZED (SELECT id, version AS v FROM {f}) SELECT a.id, b.v FROM s a JOIN s b USING (id)",
        "SELECT * FROM (SELECT * FROM {f} WHERE id > 0)",
        "SELECT * FROM {f} WHERE id = 1 UNION ALL SELECT * FROM {f} WHERE id = 2",
        "SELECT min(id), v FROM (SELECT id, version AS v FROM {f}) GROUP BY v",
        "SELECT id, coalesce(version, NULL) FROM {f}",
        "SELECT id, CASE WHEN id > 0 THEN version END FROM {f}",
        "SELECT id, version::VARCHAR FROM {f}",
        "SELECT id, '' || version FROM {f}",
        "SELECT id, concat(version) FROM {f}",
        "SELECT id, any_value(version) FROM {f} GROUP BY id",
        "SELECT id, (SELECT version FROM {f} i WHERE i.id = o.id) FROM {f} o",
        "SELECT id, unnest([version]) FROM {f}",
        "SELECT * FROM (FROM {f} WHERE version = '1.1' OR version = '1.10')",
        "SELECT id, v FROM {f} UNPIVOT (v FOR q IN (version))",
        "SELECT id, z FROM {f}, LATERAL (SELECT version z)",
        "SELECT id, (SELECT o.version) FROM {f} o",
        "SELECT id, z FROM {f}, unnest([version]) u(z)",
        "SELECT id, z FROM {f}, (VALUES (version)) u(z)",
        "SELECT id, list_transform([version], x -> x)[1] FROM {f}",
        "SELECT id, list_transform([version], x -> x::VARCHAR)[1] FROM {f}",
        "SELECT id, try(version) FROM {f}",
        "SELECT id, format('{{}}', version) FROM {f}",
        "FROM v",
    ],
)
def test_text_stays_as_written(lake, file, query, name):
    source = file(VERSIONS)
    script = f"CREATE TEMPORARY VIEW v AS FROM {source};" + load(f"id INT, {name} STRING", query.format(f=source))
    assert lake.rows(script) == [(1, "1.1"), (2, "1.10")]


@pytest.mark.parametrize(
    "cells",
    [
        ("1", "NA"),
        ("1 May 2026", "2 May 2026"),
        ("TRUE", "false"),
        ("1e3", "2.5"),
        ("1", "2.5"),
        ("2026-05-01T10:00", "2026-05-02 10:00"),
    ],
)
def test_so_does_any_other_spelling(lake, file, cells):
    source = file("id,v\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells)))
    script = load("id INT, label STRING", f"SELECT * FROM (FROM {source})")
    done = lake.run("sql", "-c", script)
    assert "warning" not in done.stderr
    assert lake.column("SELECT label FROM t ORDER BY id") == list(cells)


def test_in_json_under_keys_and_in_a_new_table(lake, file, tmp_path):
    file('{"version": 1.10}', "k=01/a.json")
    source = f"'{tmp_path}/k=*/*.json'"
    assert lake.rows(load("label STRING, k STRING", f"SELECT * FROM (FROM {source})")) == [("1.10", "01")]
    assert lake.rows(f"CREATE TABLE u AS SELECT 'v' || version AS label FROM {source}; FROM u") == [("v1.10",)]


PRICES = "id,price\n1,9.50\n2,10.50\n"


@pytest.mark.parametrize(
    ("columns", "query", "rows"),
    [
        ("price STRING", "SELECT sum(price) AS price FROM {f}", [("20.0",)]),
        ("price STRING", "SELECT price FROM (SELECT sum(price) AS price FROM {f})", [("20.0",)]),
        ("id INT, price STRING", "SELECT id, 'dear' FROM {f} WHERE price > 10", [(2, "dear")]),
        ("id INT, price STRING", "SELECT id, 'top' FROM {f} ORDER BY price DESC LIMIT 1", [(2, "top")]),
        ("price STRING", "SELECT * FROM (SELECT price::DECIMAL(4, 1) FROM {f})", [("10.5",), ("9.5",)]),
        ("price STRING", "SELECT price FROM {f} ORDER BY price::DOUBLE DESC LIMIT 1", [("10.50",)]),
        ("label STRING", "SELECT * FROM (SELECT price FROM {f} WHERE price::DOUBLE > 10)", [("10.50",)]),
        ("price STRING", "SELECT trim(price) FROM {f}", [("10.50",), ("9.50",)]),
        ("label STRING", "SELECT json_object('p', price) FROM {f} WHERE id = 1", [('{"p":9.5}',)]),
        (
            "label STRING",
            "SELECT format('{{:.0f}}', price + 0.1) || format('{{:.1f}}', price) FROM {f} LIMIT 1",
            [("109.5",)],
        ),
        ("id STRING", "SELECT id FROM {f} WHERE id = 1 OR id IN (3, 4)", [("1",)]),
        ("price STRING", "SELECT price FROM {f} WHERE price::DOUBLE <> 10", [("10.50",), ("9.50",)]),
    ],
)
def test_numbers_stay_numbers(lake, file, columns, query, rows):
    assert lake.rows(load(columns, query.format(f=file(PRICES)))) == rows


@pytest.mark.parametrize(
    "query",
    [
        "SELECT price FROM {f} WHERE price > 10",
        "SELECT price FROM {f} ORDER BY price DESC LIMIT 1",
        "SELECT max(price) FROM {f}",
        "SELECT price FROM {f} WHERE price <> 10",
        "SELECT * FROM (SELECT price FROM {f} WHERE price IN (10, 11))",
        "SELECT CASE WHEN price = 10 THEN 'ten' ELSE 'costs ' || price END FROM {f}",
        "SELECT price FROM {f} JOIN range(20) ON price = range",
        "SELECT * FROM (SELECT price FROM {f} QUALIFY row_number() OVER (ORDER BY price) = 1)",
    ],
)
def test_a_column_that_is_both_text_and_number_needs_a_cast(lake, file, query):
    assert "::DOUBLE" in lake.fails(load("label STRING", query.format(f=file(PRICES))))


def test_duckdbs_guess_is_not_stored_as_text(lake, file):
    assert "1.10" in lake.fails(load("id INT, label STRING", f"FROM read_csv({file(VERSIONS)})"))
    lake.sql(f"INSERT INTO t FROM read_csv({file(VERSIONS)}, all_varchar = true)")
    assert lake.column("SELECT label FROM t") == ["1.1", "1.10"]


@pytest.mark.parametrize("cell", ["1.10", "01/02/2024", "yes", "2026-05-01T10:00:00"])
def test_a_type_for_another_column_does_not_help(lake, file, cell):
    source = file(f"id,v\n1,{cell}\n")
    assert "column 'v'" in lake.fails(load("id STRING, v STRING", f"FROM read_csv({source}, types = {{'id': 'INT'}})"))
    assert lake.rows(f"INSERT INTO t FROM read_csv({source}, types = {{'v': 'VARCHAR'}}); FROM t") == [("1", cell)]


def test_a_guessed_date_in_isos_spelling_is_safe(lake, file):
    source = file("day\n2026-05-01\n")
    assert lake.column(load("day STRING", f"FROM read_csv({source})")) == ["2026-05-01"]


@pytest.mark.parametrize("header", ["id,payee_name,payer_name", "ID,Payee Name,Payer Name"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM {crossed} WHERE id = 1",
        "WITH s AS (FROM {crossed}) FROM s",
        "FROM {straight} UNION ALL FROM {crossed}",
        "SELECT 0, 'a', 'b' UNION ALL SELECT * FROM {crossed}",
        "SELECT 0, 'a' payer_name, 'b' payee_name UNION ALL SELECT * FROM {crossed}",
        "FROM {straight} WHERE payer_name <> payee_name UNION ALL FROM {crossed}",
        "FROM read_csv({straight}) UNION ALL FROM read_csv({crossed})",
    ],
)
def test_columns_are_never_swapped(lake, file, header, query):
    crossed, straight = file(f"{header}\n1,Birch,Ash\n"), file("id,payer_name,payee_name\n2,Ash,Birch\n", "b.csv")
    script = load("id INT, payer_name STRING, payee_name STRING", query.format(crossed=crossed, straight=straight))
    assert "by position" in lake.fails(script)
    assert lake.rows(f"INSERT INTO t FROM {crossed}; FROM t") == [(1, "Ash", "Birch")]


def test_a_swap_that_the_query_spells_out_is_made(lake, file):
    source = file("a,b\nx,y\n")
    assert lake.rows(load("a STRING, b STRING", f"SELECT a, b FROM {source} UNION ALL SELECT b, a FROM {source}")) == [
        ("x", "y"),
        ("y", "x"),
    ]


@pytest.mark.parametrize("query", ["SELECT * FROM {f}", "SELECT * FROM (FROM {f})", "FROM {f} LIMIT 5"])
def test_a_first_row_that_could_be_data_stops_an_insert(lake, file, query):
    source = file("Ash,Leeds\nBirch,York\n")
    assert "input.header" in lake.fails(load("name STRING, town STRING", query.format(f=source)))
    lake.sql(f"SET 'input.header' = false; INSERT INTO t {query.format(f=source)}")
    assert lake.column("SELECT name FROM t") == ["Ash", "Birch"]
    assert lake.records(f"FROM {source}") == [{"Ash": "Birch", "Leeds": "York"}]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("who,age\nAsh,3\n", "FROM {f}"),
        ("Ash,3\n", "FROM {f}"),
        ("who,age\nAsh,three\n", "SELECT who, 3 FROM {f}"),
        ("Name,x\nAsh,3\n", "FROM {f}"),
    ],
)
def test_one_that_can_only_be_one_thing_does_not(lake, file, text, query):
    assert lake.rows(load("name STRING, n INT", query.format(f=file(text)))) == [("Ash", 3)]


def test_another_encoding_is_refused_until_it_is_named(lake, tmp_path):
    query = f"SELECT town FROM '{copy_of('csv', tmp_path)}/windows_1250.csv'"
    assert "input.encoding" in lake.fails(query)
    assert lake.column(f"SET 'input.encoding' = 'windows-1250'; {query}") == ["Plzeň", "Győr", "Gdańsk", "Łódź"]


def test_utf_16_needs_its_byte_order(lake, file):
    query = "FROM " + file("id,t\n1,abc\n".encode("utf-16-le"))
    assert "utf-16le" in lake.fails(f"SET 'input.encoding' = 'utf-16'; {query}")
    assert lake.rows(f"SET 'input.encoding' = 'utf-16le'; {query}") == [(1, "abc")]


def test_adoption_records_the_delimiter_of_the_headers(lake, file, tmp_path):
    file('id;s\n1;"a ""b"""\n', "files/a.csv")
    lake.sql(adopt(tmp_path / "files", "", "id INT, s STRING", "csv", **{"csv.include-header": "true"}))
    assert lake.rows("INSERT INTO t VALUES (2, 'y'); FROM t ORDER BY id") == [(1, 'a "b"'), (2, "y")]
    assert next(tmp_path.glob("files/data-*")).read_text() == "id;s\n2;y\n"


def test_a_table_goes_by_suffixes_and_options(lake, file, tmp_path):
    file("BZh91AY&SY\n", "files/a.txt")
    file(b"\xff\xfe!\n", "files/b.txt")
    file(gzip.compress(b"packed\n"), "files/c.txt.GZ")
    lake.sql(adopt(tmp_path / "files", "", "s STRING", "text", **{"file.encoding": "latin1"}))
    assert lake.column("FROM t") == ["BZh91AY&SY", "ÿþ!", "packed"]


def test_a_compressed_file_without_its_suffix_is_named(lake, file, tmp_path):
    file(gzip.compress(b"packed\n"), "files/a.txt")
    assert "suffix" in lake.fails(adopt(tmp_path / "files", "", "s STRING", "text") + "FROM t")
    assert "suffix" in lake.fails("ALTER TABLE t SET TBLPROPERTIES ('file.compression' = 'gzip'); FROM t")


@pytest.mark.parametrize("text", ["a\0b\0c\0d", "BZh91AY&SY", "PAR1\x15", "PK\x03\x04"])
def test_a_text_table_reads_back_any_start(lake, text):
    value = " || ".join(f"chr({ord(letter)})" for letter in text)
    assert lake.column(f"CREATE TABLE t (s STRING) USING text; INSERT INTO t VALUES ({value}); FROM t") == [text]


@pytest.mark.parametrize(
    ("files", "escape"),
    [
        ({"a.csv": "1,x\n", "b.csv": '2,"a \\"b\\" c"\n'}, "\\"),
        ({"part-00000-1-c000.csv": "1,x\n"}, "\\"),
        ({"part-00000-1-c000.csv": '1,"a ""b"""\n'}, '"'),
        ({"a.csv": "1,x\n"}, '"'),
        ({"a.csv": '1,"a ""b"""\n', "b.csv": '2,"a \\"b\\" c"\n'}, None),
        ({"a.csv": "1,x\n", "b.csv": '1,"\\\\files"\n'}, None),
    ],
)
def test_adoption_records_the_escape_or_asks_for_it(lake, file, tmp_path, files, escape):
    for name, text in files.items():
        file(text, f"files/{name}")
    create = adopt(tmp_path / "files", "", "id INT, s STRING", "csv")
    if escape:
        assert dict(lake.rows(create + "SHOW TBLPROPERTIES t"))["csv.escape-character"] == escape
    else:
        assert "csv.escape-character" in lake.fails(create)
