"""A large CSV or JSON file is read in pieces, side by side. That must change neither its rows nor its messages."""

import csv
import gzip
import io
import json
import re
from datetime import date, datetime, timedelta

import pytest

from tests.support.helpers import most_at_once, on_disk_and_lab, on_lab

ROWS = 30_000


def notes(rng):
    """Some look like records, so a piece that starts inside one would parse."""
    return rng.choice(
        ["plain", "é😀", 'a "quote"', "a, b", "back\\slash", "\n7,1.5,2026-05-01,,true,x\n" * rng.randrange(9)]
    )


def records(rng, count=ROWS):
    for n in range(count):
        yield {
            "id": n - 5,
            "price": round(rng.uniform(-1, 1) * 10 ** rng.randrange(-3, 9), rng.randrange(1, 12)),
            "day": str(date(1600, 1, 1) + timedelta(rng.randrange(300_000))),
            "at": None if n % 7 == 0 else str(datetime(2026, 5, 1) + timedelta(microseconds=rng.randrange(10**12))),
            "ok": n % 3 == 0,
            "note": notes(rng) or "-",
        }


def as_csv(rows, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def as_json(rows):
    """Like Spark, it leaves out nulls."""
    present = ({key: value for key, value in row.items() if value is not None} for row in rows)
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in present)


SPELLINGS = {
    "crlf.csv": as_csv,
    "quoted.csv": lambda rows: "\ufeffA title\n\n" + as_csv(rows, quoting=csv.QUOTE_ALL, lineterminator="\n").rstrip(),
    "mac.csv": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "lines.jsonl": as_json,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_row_comes_once_and_in_order(lake, tmp_path, rng, name):
    rows = list(records(rng))
    (tmp_path / name).write_bytes(SPELLINGS[name](rows).encode())
    found = lake.records(
        f"SELECT * REPLACE (strftime(\"at\", '%Y-%m-%d %H:%M:%S.%f') AS \"at\") FROM '{tmp_path / name}'"
    )
    assert found == [
        row | {"at": row["at"] and datetime.fromisoformat(row["at"]).isoformat(" ", "microseconds")} for row in rows
    ]


@on_disk_and_lab
@pytest.mark.each_store
def test_a_load_gives_what_the_same_file_gives_in_one_piece(lake, store, rng):
    text = as_csv(list(records(rng, 3000))).encode()
    data = text + text.partition(b"\n")[2] * 70  # On a store, pieces take 8 MiB.
    store.put("in/a.csv", data)
    store.put("in/b.csv.gz", gzip.compress(data, 1))
    lake.sql(f"CREATE TABLE a AS FROM '{store.url}/in/a.csv'; CREATE TABLE b AS FROM '{store.url}/in/b.csv.gz'")
    a, b = lake.rows("SELECT count(*), sum(hash(a))::TEXT FROM a; SELECT count(*), sum(hash(b))::TEXT FROM b")
    assert len(data) > 16 << 20 and a == b and a[0] == 71 * 3000


def numbers_with(line, cell):
    lines = [f"{n},{n % 97},2026-05-01".encode() for n in range(100_000)]
    lines[0], lines[line - 1] = b"id,v,day", cell
    return b"\n".join(lines)


@pytest.mark.parametrize(
    ("row", "column", "kind"),
    [
        (b"1,2.5,2026-05-01", "v", "DOUBLE"),
        (b"1,12345678.123456789012,2026-05-01", "v", "DECIMAL(38,12)"),
        (b"1,0.00012345678901234567,2026-05-01", "v", "DOUBLE"),
        (b"1,007,2026-05-01", "v", "VARCHAR"),
        (b"1,9223372036854775808,2026-05-01", "v", "VARCHAR"),
        (b"1,NA,2026-05-01", "v", "BIGINT"),
        (b"1,1,2026-05-01 10:00:00", "day", "TIMESTAMP"),
        (b"1,1,2026-02-30", "day", "VARCHAR"),
    ],
)
def test_one_late_cell_decides_the_type(lake, tmp_path, row, column, kind):
    (tmp_path / "a.csv").write_bytes(numbers_with(90_000, row))
    assert lake.rows(f"SELECT any_value(typeof({column})), count(*) FROM '{tmp_path}/a.csv'") == [(kind, 99_999)]


@pytest.mark.parametrize("header", [b"id,v,day", b'"id","v","day"'])
def test_the_header_of_a_joined_file_is_skipped_with_its_byte_order_mark(lake, tmp_path, header):
    (tmp_path / "a.csv").write_bytes(numbers_with(90_000, b"\xef\xbb\xbf" + header))
    assert lake.rows(f"SELECT any_value(typeof(id)), count(*) FROM '{tmp_path}/a.csv'") == [("BIGINT", 99_998)]


@pytest.mark.parametrize(
    "row", [b"1,2", b'1,"2"x,2026-05-01', b"1,\xff,2026-05-01", b"1,oops,2026-05-01", b"1,300,2026-05-01"]
)
def test_an_error_names_its_true_line(lake, tmp_path, row):
    (tmp_path / "a.csv").write_bytes(numbers_with(77_777, row))
    assert "line 77777" in lake.fails(
        f"CREATE TABLE t (id INT, v TINYINT, day DATE); INSERT INTO t FROM '{tmp_path}/a.csv'"
    )
    assert lake.rows("FROM t") == []


@pytest.mark.parametrize("row", [b",,", b"1,oops,2026-05-01"])
def test_so_does_a_warning(lake, tmp_path, row):
    (tmp_path / "a.csv").write_bytes(numbers_with(77_777, row))
    assert "line 77777" in lake.sql(f"SELECT count(*) FROM '{tmp_path}/a.csv'")


@on_lab
def test_many_files_are_examined_side_by_side_and_warn_in_order(lake, store, lab):
    for n in range(50):
        store.put(f"in/{n:02}.csv", f"id,v\n{n},1\n,\n{n},2\n".encode())
    lab.reset()
    lab.latency(50)
    said = lake.sql(f"FROM '{store.url}/in/*.csv' LIMIT 0")
    assert re.findall(r"(\d+)\.csv has empty rows", said) == [f"{n:02}" for n in range(50)]
    assert most_at_once(lab.log("GetObject")) > 16


def test_a_quote_after_a_backslash_may_first_come_late(lake, tmp_path):
    (tmp_path / "a.csv").write_text("id,note\n" + '1,"a,b"\n' * 100_000 + '9,"a \\"q\\" b"\n')
    assert lake.rows(f"SELECT DISTINCT * FROM '{tmp_path}/a.csv' ORDER BY id") == [(1, "a,b"), (9, 'a "q" b')]


def test_a_key_that_first_comes_late_is_a_column(lake, tmp_path):
    rows = [
        {"id": n} | ({"Late": n} if n % 50_000 == 49_999 else {}) | ({"last": "x"} if n == 120_000 else {})
        for n in range(150_000)
    ]
    (tmp_path / "a.jsonl").write_text(as_json(rows).replace('"Late": 99999', '"late": 99999'))
    assert lake.records(f"FROM '{tmp_path}/a.jsonl' WHERE coalesce(late::TEXT, last) IS NOT NULL") == [
        {"id": 49_999, "Late": 49_999, "last": None},
        {"id": 99_999, "Late": 99_999, "last": None},
        {"id": 120_000, "Late": None, "last": "x"},
        {"id": 149_999, "Late": 149_999, "last": None},
    ]
