"""DuckDB's side of the TPC-H queries: FILES_BY_TABLE QUERY... It prints all their rows as JSON."""

import json
import sys
import time
from pathlib import Path

import duckdb

files, *queries = sys.argv[1:]
database = duckdb.connect()
database.execute("SET parquet_metadata_cache = true")
for table, paths in json.loads(files).items():
    database.read_parquet(paths).create_view(table)

start = time.perf_counter()
rows = [row for query in queries for row in database.execute(Path(query).read_text()).fetchall()]
print(time.perf_counter() - start)
print(json.dumps(rows, default=str))
