"""A load of one large file guesses the types from its first rows. It must end as if it had looked at all of them."""

import json

import pytest

from tests.support.helpers import on_lab, unless_sanitized

PADDING = "x" * 200
ROWS = 45_000  # With the padding, over the 8 MiB from which the types are guessed.


def csv_with(late):
    lines = [f"{n},{n % 97},2026-05-01,{PADDING}" for n in range(ROWS)]
    lines[0], lines[-100] = "A title\nid,v,day,note", late
    return "\n".join(lines)


def json_with(late):
    lines = [json.dumps({"id": n, "v": n % 97, "day": "2026-05-01", "note": PADDING}) for n in range(ROWS)]
    lines[-100] = late
    return "\n".join(lines)


LATE_ROWS = [
    ("a.csv", "1,1,2026-05-01,as the others"),
    ("a.csv", "1,2.5,2026-05-01,a fraction"),
    ("a.csv", "1,007,2026-05-01,a code that would fit a number"),
    ("a.csv", "1,NA,2026-05-01,a null"),
    ("a.csv", "1,many,2026-05-01,no number"),
    ("a.csv", "1,1,05/13/2026,the month first"),
    ("a.csv", "1,1,01/02/2026,either first"),
    ("a.csv", ",,,"),
    ("a.csv", '1,1,2026-05-01,"a \\" after a backslash"'),
    ("a.csv", '1,1,2026-05-01,"' + "\n7,7,2026-05-07,no record" * 30_000 + '"'),
    ("a.jsonl", '{"id": 1}'),
    ("a.jsonl", '{"id": 1, "new": true}'),
    ("a.jsonl", '{"id": 1, "v": "2"}'),
    ("a.jsonl", '{"id": 1, "note": [1]}'),
]


def messages(said):
    return [line for line in said.splitlines() if not line.startswith(("Wrote", " "))]


def contents(lake, table):
    return lake.rows(f"DESCRIBE {table}; SELECT count(*), sum(hash(t))::TEXT FROM {table} t")


@pytest.mark.parametrize(("name", "late"), LATE_ROWS, ids=lambda text: text[:40])
def test_a_late_row_gives_the_table_and_the_warnings_of_two_passes(lake, tmp_path, name, late):
    path = tmp_path / name
    path.write_text((csv_with if name.endswith(".csv") else json_with)(late))
    once = lake.sql(f"CREATE TABLE a USING parquet AS FROM '{path}'")
    twice = lake.sql(f"CREATE TABLE b USING parquet AS FROM '{path}' WHERE true")
    assert contents(lake, "a") == contents(lake, "b")
    assert messages(once) == messages(twice)


@pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])
def test_a_wrong_guess_leaves_no_trace(lake, tmp_path, using):
    path = tmp_path / "a.csv"
    path.write_text(csv_with("1,007,2026-05-01,a code"))
    job = lake.using("--commit-id", "monday")
    job.sql(f"CREATE TABLE t USING {using} AS FROM '{path}'; CREATE OR REPLACE TABLE t AS FROM '{path}'")
    assert lake.rows("SELECT count(*), count(*) FILTER (v = '007') FROM t") == [(ROWS - 1, 1)]
    assert len(lake.rows("DESCRIBE HISTORY t")) == 2


@pytest.mark.parametrize(
    ("late", "problem"),
    [("1,2.5,2026-05-01,", "column 'v'"), ("1,1,01/02/2026,", "in two ways"), ("1,1,2026-05-01,,5", "has 5 fields")],
)
def test_a_late_row_that_does_not_fit_the_table_is_named_by_its_line(lake, tmp_path, late, problem):
    (tmp_path / "a.csv").write_text(csv_with(late))
    lake.sql("CREATE TABLE t (id INT, v INT, day DATE, note STRING) USING parquet")
    said = lake.fails(f"INSERT INTO t FROM '{tmp_path}/a.csv'")
    assert f"line {ROWS - 98}" in said and problem in said
    assert lake.column("SELECT count(*) FROM t") == [0]


@pytest.mark.parametrize("statement", ["CREATE OR REPLACE TABLE t AS", "INSERT INTO t"])
def test_distinct_is_applied_to_a_large_file(lake, tmp_path, statement):
    (tmp_path / "a.csv").write_text("v,note\n" + "".join(f"{n % 10},{PADDING}\n" for n in range(ROWS)))
    lake.sql(f"CREATE TABLE t (v BIGINT, note STRING); {statement} SELECT DISTINCT * FROM '{tmp_path}/a.csv'")
    assert lake.column("SELECT count(*) FROM t") == [10]


@on_lab  # There a piece takes 8 MiB even of a small file.
@unless_sanitized
def test_sparse_rows_are_not_held_by_the_piece(lake, store):
    keys = json.dumps({f"k{n}": n for n in range(200)})
    padded = f"{keys}\n" * 500 + '{"k0":1}\n' * 400_000 + f'{{"k0":1}}{" " * 5000}\n' * 2500
    store.put("a.jsonl", padded.encode())
    load = f"CREATE TABLE t USING parquet AS FROM '{store.url}/a.jsonl'"
    assert lake.using("-o", "memory-limit=2gb").measure(load).peak_mib < 700
    assert lake.column("SELECT count(k0) FROM t") == [403_000]


@on_lab
def test_a_file_on_a_store_is_fetched_once(lake, store, lab):
    text = csv_with("1,1,2026-05-01,")
    store.put("in/a.csv", (text + ("\n" + text.split("\n", 2)[2]) * 7).encode())

    def requests(query):
        lab.reset()
        lake.sql(f"CREATE OR REPLACE TABLE t USING parquet AS {query}")
        return sum(entry["key"].endswith("a.csv") for entry in lab.log("GetObject"))

    assert requests(f"FROM '{store.url}/in/a.csv'") < 0.7 * requests(f"FROM '{store.url}/in/a.csv' WHERE true")
