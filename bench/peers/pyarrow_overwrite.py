"""The peer of the overwrite benchmark: s3|azurite ENDPOINT DIRECTORY PARTITIONS."""

import sys
import time

import pyarrow as pa
import pyarrow.dataset as ds

from bench.timing import CONNECTIONS
from tools.clouds import Azurite
from tools.servers import Server

# pyarrow holds about 11 MB for each open file, and slows to a crawl past 1,024 of them.
PARTITIONS_PER_CALL = 256
ROWS_PER_PARTITION = 10

store, endpoint, directory, partitions = sys.argv[1:]
# On Azure, closing a file waits for an upload that needs another thread. With too few, pyarrow hangs.
pa.set_io_thread_count(PARTITIONS_PER_CALL + CONNECTIONS if store == "azurite" else CONNECTIONS)
filesystem = (Azurite if store == "azurite" else Server)(endpoint).arrow_filesystem()
ids = range(int(partitions) * ROWS_PER_PARTITION)
table = pa.table({"id": ids, "version": [1] * len(ids), "p": [i // ROWS_PER_PARTITION for i in ids]})
step = PARTITIONS_PER_CALL * ROWS_PER_PARTITION

start = time.perf_counter()
for first in range(0, len(ids), step):
    ds.write_dataset(
        table.slice(first, step),
        directory,
        filesystem=filesystem,
        format="parquet",
        partitioning=["p"],
        partitioning_flavor="hive",
        existing_data_behavior="delete_matching",
    )
print(time.perf_counter() - start)
