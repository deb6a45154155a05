"""What keeping the replaced files costs an overwrite, on s3lab, which has no versions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bench.overwrite import NO_HISTORY, PARTITIONS, timed, with_lochan
from bench.report import Comparison, Sample
from bench.timing import Settings, require_equal, sample_of, start_counting
from tools import servers
from tools.program import Lochan

LARGE_FILES = 8
ROWS_A_FILE = 12_500_000  # of 8 bytes that do not compress


def large_files(flags: list[str]) -> Sample:
    def rows(version: int) -> str:
        count = LARGE_FILES * ROWS_A_FILE
        return f"SELECT (hash(range + {version}) >> 1)::BIGINT AS v, range // {ROWS_A_FILE} AS p FROM range({count})"

    with servers.s3lab() as lab:
        lake = Lochan(f"s3://{servers.BUCKET}/w", flags, lab.environment())
        lake.sql(f"CREATE TABLE t USING parquet PARTITIONED BY (p) AS {rows(0)}")
        start_counting(lab)
        run = timed(lab, lake, f"INSERT OVERWRITE t {rows(1)}")
        require_equal("The overwrite", lake.column("SELECT count(*) FROM t"), [LARGE_FILES * ROWS_A_FILE])
    return run.whole


def query_after(commits: int, settings: Settings) -> Sample:
    with servers.s3lab() as lab:
        lake = Lochan(f"s3://{servers.BUCKET}/w", variables=lab.environment())
        lake.sql("CREATE TABLE t (v INT) USING parquet")
        for done in range(0, commits, 1000):
            lake.sql("INSERT OVERWRITE t VALUES (1);" * min(1000, commits - done))
        require_equal("The history", lake.column('SELECT count(*) FROM "t$history"'), [commits])

        def query() -> Sample:
            start_counting(lab)
            return sample_of(lake.measure("FROM t"), lab)

        return settings.median(query)


def run(settings: Settings) -> Iterator[Comparison]:
    works = {
        f"Overwrite of {PARTITIONS:,} files": lambda flags: with_lochan(PARTITIONS, flags=flags).whole,
        f"Overwrite of {LARGE_FILES} files of 100 MB": large_files,
    }
    for work, overwrite in works.items():
        kept, plain = settings.interleaved_medians(partial(overwrite, []), partial(overwrite, NO_HISTORY))
        yield Comparison(work, kept, "keeping no files", plain)
    yield Comparison(
        "A query after 10,000 commits", query_after(10_000, settings), "after one", query_after(1, settings)
    )
