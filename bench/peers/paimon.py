"""pypaimon's and pypaimon-rust's sides of bench/paimon.py. They run in the Paimon environment."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pypaimon import CatalogFactory
from pypaimon_rust.datafusion import PaimonCatalog

TABLE = "default.t"


def commit(warehouse: str, writer: int, commits: int) -> None:
    """Says when it is ready, and starts when its input ends."""
    table = CatalogFactory.create({"warehouse": warehouse}).get_table(TABLE)
    print("ready", flush=True)
    sys.stdin.read()
    for number in range(commits):
        builder = table.new_batch_write_builder()
        write, publish = builder.new_write(), builder.new_commit()
        write.write_arrow(pa.table({"writer": [writer], "number": [number]}))
        publish.commit(write.prepare_commit())
        write.close()
        publish.close()


def batches(peer: str, warehouse: str) -> Iterable[pa.RecordBatch]:
    if peer == "pypaimon":
        builder = CatalogFactory.create({"warehouse": warehouse}).get_table(TABLE).new_read_builder()
        yield from builder.new_read().to_arrow_batch_reader(builder.new_scan().plan().splits())
    else:
        builder = PaimonCatalog({"warehouse": warehouse}).get_table(TABLE).new_read_builder()
        yield from builder.new_read().read_arrow(builder.new_scan().plan().splits())


def scan(peer: str, warehouse: str) -> None:
    """Prints its seconds, without the imports, and then the totals."""
    start = time.perf_counter()
    totals = [0] * 5
    for batch in batches(peer, warehouse):
        columns = [batch["id"], batch["run"], batch["amount"], pc.utf8_length(batch["label"])]
        parts = [batch.num_rows, *(int(pc.sum(column, min_count=0).as_py()) for column in columns)]
        totals = [total + part for total, part in zip(totals, parts, strict=True)]
    print(time.perf_counter() - start)
    print(*totals)


def upsert(peer: str, warehouse: str, source: str) -> None:
    """Prints its seconds, without the imports."""
    start = time.perf_counter()
    catalog = (CatalogFactory.create if peer == "pypaimon" else PaimonCatalog)({"warehouse": warehouse})
    builder = catalog.get_table(TABLE).new_batch_write_builder()
    write = builder.new_write()
    rows = pq.read_table(source)
    rows = rows.cast(rows.schema.set(0, rows.schema.field(0).with_nullable(False))).combine_chunks()
    write.write_arrow(rows if peer == "pypaimon" else rows.to_batches()[0])
    builder.new_commit().commit(write.prepare_commit())
    print(time.perf_counter() - start)


if __name__ == "__main__":
    if sys.argv[1] == "commit":
        commit(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    elif sys.argv[1] == "upsert":
        upsert(*sys.argv[2:])
    else:
        scan(sys.argv[2], sys.argv[3])
