"""Runs in .env/iceberg-peers: WORK ENGINE CATALOG ROWS, on the table default.t.

CATALOG is a directory with catalog.db, or for DuckDB the URL of a REST catalog. ROWS is a Parquet file, or a count.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import duckdb
import duckdb_extensions
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

work, engine, catalog, rows = sys.argv[1:]
KEYS = ["l_orderkey", "l_linenumber"]

if engine == "duckdb":
    duck = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ["httpfs", "avro", "iceberg"]:
        duckdb_extensions.import_extension(name, con=duck)
        duck.sql(f"LOAD {name}")
    duck.sql(f"ATTACH '' AS lake (TYPE iceberg, ENDPOINT '{catalog}', AUTHORIZATION_TYPE 'none'); USE lake.default")
else:
    table = SqlCatalog("default", uri=f"sqlite:///{catalog}/catalog.db").load_table("default.t")


def load_with_pyiceberg() -> None:
    table.append(pq.read_table(rows, schema=table.schema().as_arrow()))


def merge_with_polars() -> None:
    source = pl.scan_parquet(rows)
    kept = pl.scan_iceberg(table).join(source, on=KEYS, how="anti")
    pl.concat([kept, source]).sink_iceberg(table, mode="overwrite", maintain_order=False)


def commit_with_pyiceberg() -> None:
    for number in range(int(rows)):
        table.append(pa.table({"id": [number]}))


MERGE = f"""MERGE INTO t USING '{rows}' s USING ({", ".join(KEYS)})
            WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"""
WORK: dict[tuple[str, str], Callable[[], Any]] = {
    ("warm", "duckdb"): lambda: duck.sql("FROM t LIMIT 1").fetchall(),
    ("load", "duckdb"): lambda: duck.sql(f"INSERT INTO t FROM '{rows}'"),
    ("load", "polars"): lambda: pl.scan_parquet(rows).sink_iceberg(table, mode="append", maintain_order=False),
    ("load", "pyiceberg"): load_with_pyiceberg,
    ("merge", "duckdb"): lambda: duck.sql(MERGE),
    ("merge", "polars"): merge_with_polars,
    ("commit", "pyiceberg"): commit_with_pyiceberg,
}

start = time.perf_counter()
WORK[work, engine]()
print(time.perf_counter() - start)
