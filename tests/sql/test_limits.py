"""Memory stays within its limit, and work grows with the job. `./run bench growth` times the latter."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.helpers import on_lab, unless_sanitized

LIMIT = "-omemory-limit=256 mb"


@unless_sanitized
@pytest.mark.exhaustive
def test_a_keyed_insert_and_its_compaction(lake):
    lake.sql("CREATE TABLE t (k BIGINT PRIMARY KEY, s STRING)")
    insert = "INSERT INTO t SELECT hash(i) >> 1, repeat(md5(i::TEXT), 10) FROM range(1500000) r(i)"
    assert lake.using(LIMIT).measure(insert).peak_mib < 512
    assert lake.column("SELECT count(*) FROM t") == [1500000]


@unless_sanitized
@pytest.mark.parametrize("flags", [[LIMIT], []], ids=["limit", "default"])
@pytest.mark.parametrize("using", ["orc", "parquet"])
def test_a_wide_table_in_many_partitions(lake, using, flags):
    columns = ", ".join(f"i + {n} AS c{n}" for n in range(500))
    create = f"CREATE TABLE t USING {using} PARTITIONED BY (d) AS SELECT {columns}, i % 20 AS d FROM range(2000) r(i)"
    assert lake.using(*flags).measure(create).peak_mib < 512


@unless_sanitized
@pytest.mark.parametrize(("values", "status"), [(5 << 20, 413), (900_000, 409)])
def test_large_requests_to_the_server(served, values, status):
    body = b'{"name": "default", "unknown": [' + b"{}," * values + b"{}]}"

    def post(_):
        with contextlib.suppress(ConnectionError):
            return served.send("databases", body)[0]

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(post, range(12))) == {status}
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())
    assert int(peak[1]) < 640 << 10


@on_lab
def test_dropping_many_paimon_partitions_reads_the_table_once(lake, lab):
    lake.sql("CREATE TABLE t PARTITIONED BY (d) AS SELECT 1 AS v, range::INT AS d FROM range(700)")
    reads = []
    for values in [699], range(600):
        lab.reset()
        lake.sql("ALTER TABLE t DROP " + ", ".join(f"PARTITION (d = {d})" for d in values))
        reads.append(len(lab.log("GetObject")))
    assert reads[1] <= 2 * reads[0]
    assert lake.rows("SELECT min(d), max(d) FROM t") == [(600, 698)]


@on_lab
def test_dropping_a_database_asks_about_each_table_as_often(lake, lab):
    requests = []
    for tables in 5, 40:
        lake.sql("CREATE DATABASE x;" + "".join(f"CREATE TABLE x.t{n} (v INT) USING parquet;" for n in range(tables)))
        lab.reset()
        lake.sql("DROP DATABASE x CASCADE")
        requests.append(len(lab.log()) / tables)
    assert requests[1] <= requests[0]


@pytest.mark.parametrize(
    ("operator", "extra", "count"), [("IN", "", 249), ("NOT IN", "", 251), ("NOT IN", ", NULL", 0)]
)
def test_a_long_list_on_an_expression_of_the_key(lake, operator, extra, count):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 1 AS v, range::INT AS d FROM range(500)")
    numbers = ", ".join(str(2 * n) for n in range(5000) if n != 7)
    assert lake.column(f"SELECT count(*) FROM t WHERE d + 1 {operator} ({numbers}{extra})") == [count]
