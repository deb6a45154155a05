"""Measures 10,000 partitions of one small file each."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bench.report import Comparison, Sample
from bench.timing import (
    CONNECTIONS,
    Settings,
    floor,
    python,
    require_equal,
    run_peer,
    sample_of,
    scratch_directory,
    start_counting,
)
from tools import servers
from tools.program import Lochan

PARTITIONS = 10_000
ROWS = PARTITIONS * 10


def with_lochan(lab: servers.Lab, lake: Lochan, clause: str) -> Sample:
    lab.latency(0)
    lake.sql(f"""DROP TABLE IF EXISTS t;
        CREATE TABLE t (id BIGINT, p BIGINT) USING parquet PARTITIONED BY (p)
        LOCATION '{lake.warehouse}/default.db/s' TBLPROPERTIES ('metastore.partitioned-table' = 'true')""")
    start_counting(lab)
    sample = sample_of(lake.measure(f"ANALYZE TABLE t COMPUTE STATISTICS {clause}"), lab)
    found = lake.rows('SELECT sum(file_count), sum(record_count) FROM "t$partitions"')
    require_equal("ANALYZE", found, [(PARTITIONS, None if clause else ROWS)])
    return sample


def with_pyarrow(lab: servers.Lab) -> Sample:
    start_counting(lab)
    peer = run_peer(python("pyarrow_footers", lab.endpoint, f"{servers.BUCKET}/w/default.db/s"), lab.environment())
    require_equal("pyarrow", peer.stdout.split(), [str(PARTITIONS), str(ROWS)])
    return sample_of(peer, lab)


def run(settings: Settings) -> Iterator[Comparison]:
    with servers.s3lab() as lab, scratch_directory() as scratch:
        flags = [f"--catalog=sqlite:{scratch}/catalog.db", f"-oformat-table.statistics.parallelism={CONNECTIONS}"]
        lake = Lochan(f"s3://{servers.BUCKET}/w", flags, lab.environment())
        lake.sql(
            f"CREATE TABLE s USING parquet PARTITIONED BY (p) AS SELECT range id, range // 10 p FROM range({ROWS})"
        )
        work = f"`ANALYZE` of {PARTITIONS:,} files"
        yield Comparison(f"{work}, `NOSCAN`", settings.median(partial(with_lochan, lab, lake, "NOSCAN")), *floor(30))
        ours = settings.median(partial(with_lochan, lab, lake, ""))
        yield Comparison(work, ours, "pyarrow", settings.median(partial(with_pyarrow, lab)))
