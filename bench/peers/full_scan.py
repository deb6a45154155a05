"""Reads every column of the table `t` as Arrow batches: READER ENDPOINT WAREHOUSE. It prints two totals."""

import importlib
import sys
import time
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from bench.timing import CONNECTIONS
from tools.servers import Server

reader, endpoint, warehouse = sys.argv[1:]
lochan: Any = importlib.import_module("lochan") if reader == "lochan" else None
pa.set_io_thread_count(CONNECTIONS)

start = time.perf_counter()
if reader == "lochan":
    batches = lochan.connect(f"s3://{warehouse}").table("t").scan().batches()
else:
    files = ds.dataset(f"{warehouse}/default.db/t", filesystem=Server(endpoint).arrow_filesystem(), partitioning="hive")
    batches = files.to_batches(fragment_readahead=CONNECTIONS)
rows = keys = 0
for batch in batches:
    rows, keys = rows + batch.num_rows, keys + pc.sum(batch["l_orderkey"], min_count=0).as_py()
print(time.perf_counter() - start)
print(rows, keys)
