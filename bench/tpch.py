"""TPC-H at scale 1: a partitioned write, the 22 queries, and a scan on s3lab."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import duckdb
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from bench.report import Comparison, Sample
from bench.timing import (
    Settings,
    median_of,
    python,
    require_equal,
    run_peer,
    sample_of,
    scratch_directory,
    start_counting,
)
from tools import servers
from tools.program import BUILD, ROOT, Lochan

DATA = ROOT / ".env/tpch"
LINEITEM = DATA / "lineitem.parquet"
TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
WRITERS = {"duckdb": "DuckDB", "pyarrow": "pyarrow", "polars": "Polars"}


def digest(files: str) -> object:
    """Equal for the same rows of lineitem, in any order and whether or not the files hold their partition's key."""
    columns = ", ".join(pq.read_schema(LINEITEM).names)
    return duckdb.execute(f"SELECT count(*), sum(hash({columns})) FROM read_parquet(?)", [files]).fetchall()


def write(writer: str, expected: object) -> Sample:
    with scratch_directory() as scratch:
        if writer == "lochan":
            create = f"CREATE TABLE t USING parquet PARTITIONED BY (l_shipdate) AS FROM '{LINEITEM}'"
            done = Lochan(scratch).measure(create)
        else:
            done = run_peer(python("partitioned_write", writer, LINEITEM, f"{scratch}/t"))
        require_equal(writer, digest(f"{scratch}/**/l_shipdate=*/*.parquet"), expected)
    return sample_of(done)


def run_write(settings: Settings) -> Iterator[Comparison]:
    expected = digest(str(LINEITEM))
    ours, *others = settings.interleaved_medians(*(partial(write, writer, expected) for writer in ["lochan", *WRITERS]))
    for name, theirs in zip(WRITERS.values(), others, strict=True):
        yield Comparison("`lineitem` written by ship date", ours, name, theirs)


def load(kind: str, scratch: str) -> Lochan:
    lake = Lochan(f"{scratch}/lake")
    if kind != "Iceberg":
        using = "paimon" if kind == "Paimon" else "parquet"
        lake.sql("".join(f"CREATE TABLE {t} USING {using} AS FROM '{DATA}/{t}.parquet';" for t in TABLES))
        return lake
    catalog = SqlCatalog("bench", uri=f"sqlite:///{scratch}/iceberg.db", warehouse=f"file://{scratch}/iceberg")
    catalog.create_namespace("tpch")
    for name in TABLES:
        rows = pq.read_table(DATA / f"{name}.parquet")
        table = catalog.create_table(f"tpch.{name}", rows.schema.remove_metadata())
        table.append(rows)
        lake.sql(f"CREATE TABLE {name} USING iceberg LOCATION '{table.metadata_location}'")
    return lake


def is_same(ours: Any, theirs: Any) -> bool:
    """The order of a sum changes a float's last digits."""
    if isinstance(ours, float):
        return math.isclose(ours, float(theirs), rel_tol=1e-9)
    return str(ours) == str(theirs)


def run_queries(settings: Settings) -> Iterator[Comparison]:
    queries = sorted(DATA.glob("q*.sql"))
    require_equal("Fetching the queries", len(queries), 22)
    script = "".join(file.read_text() for file in queries)
    for kind in ["directory", "Paimon", "Iceberg"]:
        with scratch_directory() as scratch:
            lake = load(kind, scratch)
            files = {t: [json.loads(line)["file"] for line in lake.run("plan", t).stdout.splitlines()] for t in TABLES}
            peer = python("duckdb_queries", json.dumps(files), *queries)
            turns = [(lake.measure(script), run_peer(peer)) for _ in range(settings.runs)]
        for ours, theirs in turns:
            rows = zip(ours.stdout.splitlines(), json.loads(theirs.stdout), strict=True)
            for found, expected in ((list(json.loads(line).values()), row) for line, row in rows):
                if len(found) != len(expected) or not all(map(is_same, found, expected)):
                    require_equal(f"A query on {kind} tables", found, expected)
        lochan, other = (median_of(map(sample_of, side)) for side in zip(*turns, strict=True))
        yield Comparison(f"22 TPC-H queries on {kind} tables", lochan, "DuckDB", other)


def scan(lab: servers.Lab, reader: str, expected: list[str]) -> Sample:
    start_counting(lab)
    command = python(
        "full_scan", reader, lab.endpoint, f"{servers.BUCKET}/w", environment="test" if reader == "lochan" else "bench"
    )
    done = run_peer(command, lab.environment() | {"PYTHONPATH": str(BUILD / "python")})
    require_equal(reader, done.stdout.split(), expected)
    return sample_of(done, lab)


def run_scan(settings: Settings) -> Iterator[Comparison]:
    totals = duckdb.execute("SELECT count(*), sum(l_orderkey) FROM read_parquet(?)", [str(LINEITEM)]).fetchall()
    for unit in ["month", "day"]:
        with servers.s3lab() as lab:
            lake = Lochan(f"s3://{servers.BUCKET}/w", variables=lab.environment())
            rows = f"SELECT *, date_trunc('{unit}', l_shipdate)::DATE AS p FROM '{LINEITEM}'"
            lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows}")
            expected = [str(total) for total in totals[0]]
            ours, theirs = settings.interleaved_medians(
                *(partial(scan, lab, reader, expected) for reader in ("lochan", "pyarrow"))
            )
        yield Comparison(f"Full scan of `lineitem` on S3, a file a {unit}", ours, "pyarrow", theirs)
