"""Runs in the bench environment: `load LINEITEM TABLE`, or `merge SOURCE TABLE`, which prints the rows it changed."""

import sys
import time

import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

action, rows, table = sys.argv[1:]

start = time.perf_counter()
if action == "load":
    write_deltalake(table, ds.dataset(rows).scanner(batch_readahead=2).to_reader())
    done = {}
else:
    on = "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
    merge = DeltaTable(table).merge(pq.read_table(rows), on, source_alias="s", target_alias="t")
    done = merge.when_matched_update_all().when_not_matched_insert_all().execute()
print(time.perf_counter() - start)
print(done.get("num_target_rows_updated"), done.get("num_target_rows_inserted"))
