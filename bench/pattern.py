"""Reads many small Parquet files by a wildcard, beside the same files as a table."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bench.report import Comparison, Sample
from bench.timing import Settings, require_equal, sample_of, scratch_directory, start_counting
from tools import servers
from tools.program import Lochan

FILES = 1000
ROWS = FILES * 1000


def total_of(lab: servers.Lab, lake: Lochan, source: str) -> Sample:
    start_counting(lab)
    run = lake.using("--format=csv").measure(f"SELECT sum(id) FROM {source}")
    require_equal(source, run.stdout.split()[-1], str(sum(range(ROWS))))
    return sample_of(run, lab)


def run(settings: Settings) -> Iterator[Comparison]:
    with servers.s3lab() as lab, scratch_directory() as scratch:
        lake = Lochan(f"s3://{servers.BUCKET}/w", [f"--catalog=sqlite:{scratch}/catalog.db"], lab.environment())
        rows = f"SELECT range id, range % {FILES} p FROM range({ROWS})"
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows}")
        pattern = f"'{lake.warehouse}/default.db/t/*/*.parquet'"
        by_pattern, by_table = settings.interleaved_medians(
            *(partial(total_of, lab, lake, source) for source in (pattern, "t"))
        )
        yield Comparison(f"{FILES:,} Parquet files by a wildcard", by_pattern, "as a table", by_table)
