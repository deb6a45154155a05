"""An upsert into dynamic buckets, and a full compaction, beside Spark, pypaimon and pypaimon-rust."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from functools import partial

from bench.paimon import PEER, in_directories
from bench.report import Comparison, Sample
from bench.timing import Settings, require_equal, run_slow_peer, sample_of, scratch_directory
from tools import iceberg_peers, paimon_peers

ROWS = 10_000_000
UPSERTED = 1_000_000
DIGEST = "SELECT count(*), sum(hash(id, round, amount, label))::VARCHAR FROM"
SPARK_WARM_UPS = 2


def rows(key: str, count: int, round_number: int) -> str:
    return (
        f"SELECT ({key})::BIGINT AS id, {round_number} AS round, (hash(i, {round_number}) % 100000)::DOUBLE AS amount, "
        f"'label-' || hash({round_number}, i) % 1000000 AS label FROM range({count}) numbers(i)"
    )


def run(settings: Settings) -> Iterator[Comparison]:
    """Each run starts from a copy of the table. Half of the upserted keys are new; the others lie in every bucket."""
    with scratch_directory() as scratch, iceberg_peers.peers(quick_start=False, table_format="paimon") as peers:
        lake = in_directories(scratch)
        spark = peers.spark({"warehouse": lake.warehouse})
        table = f"{lake.warehouse}/default.db/t"
        old, new = rows("i", ROWS, 0), rows(f"if(i % 2 = 0, i * {ROWS // UPSERTED}, {ROWS} + i)", UPSERTED, 1)
        lake.sql(f"""CREATE TABLE changes USING parquet AS {new} ORDER BY hash(id);
                     CREATE TABLE t TBLPROPERTIES ('primary-key' = 'id', 'bucket' = '-1') AS {old}""")
        changes = f"{lake.warehouse}/default.db/changes"
        expected = lake.rows(f"{DIGEST} (FROM changes UNION ALL FROM ({old}) ANTI JOIN changes USING (id))")
        shutil.copytree(table, f"{scratch}/before")
        lake.sql("INSERT INTO t FROM changes")
        shutil.copytree(table, f"{scratch}/after")

        def work(start: str, engine: str) -> Sample:
            shutil.rmtree(table)
            shutil.copytree(f"{scratch}/{start}", table)
            compacts = start == "after"
            if engine == "lochan":
                sample = sample_of(lake.measure("OPTIMIZE t" if compacts else "INSERT INTO t FROM changes"))
            elif engine == "warm Spark":
                began = time.perf_counter()
                spark.rows(
                    "CALL sys.compact('default.t')" if compacts else f"INSERT INTO t SELECT * FROM parquet.`{changes}`"
                )
                sample = Sample(time.perf_counter() - began)
            else:
                command = [*PEER, "upsert", engine, lake.warehouse, changes]
                sample = run_slow_peer(command, lambda _: None, paimon_peers.environment())
            if not sample.stopped:
                require_equal(engine, lake.rows(f"{DIGEST} t"), expected)
            if compacts:
                require_equal(engine, lake.column('SELECT sum(record_count) FROM "t$files"'), [expected[0][0]])
            return sample

        for start, what, others in [
            ("before", f"Upsert of {UPSERTED:,} rows into {ROWS:,}, dynamic buckets", ["pypaimon-rust", "pypaimon"]),
            ("after", "Full compaction of that Paimon table", []),
        ]:
            if not settings.peers:
                print(what, settings.median(partial(work, start, "lochan")))
                continue
            for _ in range(SPARK_WARM_UPS):
                work(start, "warm Spark")
            ours, theirs = settings.interleaved_medians(
                *(partial(work, start, one) for one in ["lochan", "warm Spark"])
            )
            yield Comparison(what, ours, "warm Spark", theirs)
            for peer in others:
                yield Comparison(what, ours, peer, settings.median(partial(work, start, peer)))
