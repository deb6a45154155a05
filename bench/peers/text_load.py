"""Turns a CSV or JSON file into Parquet with Snappy: LOADER SOURCE TARGET."""

import sys
import time

import duckdb
import polars as pl

loader, source, target = sys.argv[1:]

start = time.perf_counter()
if loader == "duckdb":
    duckdb.execute(f"SET preserve_insertion_order = false; COPY (FROM '{source}') TO '{target}'")
else:
    dates = {f"l_{name}date": pl.Date for name in ("ship", "commit", "receipt")}
    scan = pl.scan_csv if source.endswith(".csv") else pl.scan_ndjson
    scan(source, schema_overrides=dates).sink_parquet(target, compression="snappy")
print(time.perf_counter() - start)
