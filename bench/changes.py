"""MERGE and DELETE on TPC-H's lineitem, on local disk."""

from __future__ import annotations

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from bench.report import Comparison, Sample
from bench.timing import Settings, median_of, phases_of, python, require_equal, run_peer, sample_of, scratch_directory
from bench.tpch import LINEITEM
from tools.program import ROOT, Lochan

TOOLS = ROOT / ".env/bench/bin"
MERGE = """MERGE INTO t USING '{}' s ON t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber
           WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""


def delta(*arguments: object) -> list[str]:
    return python("delta_merge", *arguments)


@contextmanager
def copy_of(directory: str) -> Iterator[str]:
    """By hard links, since neither side writes into a file that exists."""
    with tempfile.TemporaryDirectory(dir=Path(directory).parent) as copy:
        subprocess.run(["cp", "-al", f"{directory}/.", copy], check=True)
        yield copy


def write_source(lineitem: Path, source: str) -> tuple[int, int]:
    """One row in a hundred, with a new comment. A tenth of them get a new key. Gives how many are old and new."""
    chosen = "hash(l_orderkey, l_linenumber) % 1000"
    duckdb.execute(
        f"""COPY (SELECT * REPLACE ('merged' AS l_comment, l_linenumber + 10 * ({chosen} = 0)::INT AS l_linenumber)
                  FROM '{lineitem}' WHERE {chosen} < 10) TO '{source}'"""
    )
    [counts] = duckdb.execute(f"SELECT count(*), count(*) FILTER (l_linenumber > 10) FROM '{source}'").fetchall()
    return counts[0] - counts[1], counts[1]


def compare_merges(settings: Settings, lineitem: Path, scale: int) -> Iterator[Comparison]:
    with scratch_directory() as scratch:
        source = f"{scratch}/source.parquet"
        summary = Path(scratch, "summary.jsonl")
        updated, inserted = write_source(lineitem, source)
        [(before,)] = duckdb.execute(f"SELECT count(*) FROM '{lineitem}'").fetchall()
        flags = ["--catalog", "filesystem"]
        Lochan(f"{scratch}/lake", flags).sql(f"CREATE TABLE t USING parquet AS FROM '{lineitem}'")

        def with_lochan() -> Sample:
            with copy_of(f"{scratch}/lake") as copy:
                lake = Lochan(copy, flags)
                done = lake.using("--summary-file", str(summary)).measure(MERGE.format(source))
                print(done.stderr, flush=True)
                found = lake.rows("SELECT count(*), count(*) FILTER (l_comment = 'merged') FROM t")
            require_equal("The merge", found, [(before + inserted, updated + inserted)])
            return sample_of(done)

        def with_delta() -> Sample:
            with copy_of(f"{scratch}/delta") as copy:
                done = run_peer(delta("merge", source, copy))
            require_equal("delta-rs", done.stdout.split(), [str(updated), str(inserted)])
            return sample_of(done)

        if settings.peers:
            run_peer(delta("load", lineitem, f"{scratch}/delta"))
            ours, theirs = settings.interleaved_medians(with_lochan, with_delta)
            work = f"`MERGE` of 1% of `lineitem`, scale {scale}"
            yield Comparison(work, ours, "delta-rs", theirs)
            if settings.runs == 1:
                yield from phases_of(work, ours, summary)
        else:
            print(settings.median(with_lochan))
        shutil.rmtree(scratch)


def run_merge(settings: Settings) -> Iterator[Comparison]:
    return compare_merges(settings, LINEITEM, 1)


def run_large_merge(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch:
        make = [f"{TOOLS}/tpchgen-cli", "parquet", "-s", "10", "--tables", "lineitem", "--output-dir", scratch]
        subprocess.run(make, check=True)
        yield from compare_merges(Settings(1, settings.peers), Path(scratch) / "lineitem.parquet", 10)


def run_delete(settings: Settings) -> Iterator[Comparison]:
    """Each run takes another key, and then has lochan load the file that was rewritten into a new table."""
    with scratch_directory() as scratch:
        lake = Lochan(f"{scratch}/lake")
        lake.sql(f"CREATE TABLE t USING parquet AS FROM '{LINEITEM}'")
        turns = []
        for number, key in enumerate(lake.column(f"SELECT DISTINCT l_orderkey FROM t LIMIT {settings.runs}")):
            files = set(lake.run("plan", "t").stdout.splitlines())
            query = lake.measure(f"FROM t WHERE l_orderkey = {key}")
            delete = lake.measure(f"DELETE FROM t WHERE l_orderkey = {key}")
            require_equal("The delete", lake.rows(f"FROM t WHERE l_orderkey = {key}"), [])
            [new] = set(lake.run("plan", "t").stdout.splitlines()) - files
            rewrite = lake.measure(f"CREATE TABLE u{number} USING parquet AS FROM '{json.loads(new)['file']}'")
            turns.append((sample_of(delete), Sample(query.seconds + rewrite.seconds)))
    ours, theirs = (median_of(side) for side in zip(*turns, strict=True))
    yield Comparison("`DELETE` of one key of `lineitem`", ours, "a query and one file's rewrite", theirs)
