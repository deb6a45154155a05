"""TPC-H's `lineitem` from one text file into a table, and how that and the partitioned write grow with the data."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from bench.report import Comparison, Sample
from bench.timing import Settings, phases_of, python, require_equal, run_peer, sample_of, scratch_directory
from bench.tpch import LINEITEM
from tools.program import ROOT, Lochan

LOADERS = {"duckdb": "DuckDB", "polars": "Polars"}
BY_DATE = "PARTITIONED BY (l_shipdate)"


def totals(files: str) -> object:
    """The same whether a loader has made doubles or decimals of the prices."""
    exact = (
        "hash(l_orderkey::BIGINT, l_linenumber::BIGINT, l_extendedprice::DECIMAL(15, 2), l_shipdate::DATE, l_comment)"
    )
    return duckdb.execute(f"SELECT count(*), sum({exact}) FROM read_parquet(?)", [files]).fetchall()


def load(loader: str, source: Path, expected: object, keys: str = "") -> Sample:
    with scratch_directory() as scratch:
        if loader == "lochan":
            done = Lochan(scratch).measure(f"CREATE TABLE t USING parquet {keys} AS FROM '{source}'")
        else:
            done = run_peer(python("text_load", loader, source, f"{scratch}/t.parquet"))
        require_equal(loader, totals(f"{scratch}/**/*.parquet"), expected)
    return sample_of(done)


def run_text(settings: Settings) -> Iterator[Comparison]:
    expected = totals(str(LINEITEM))
    for suffix, name in [("csv", "CSV"), ("jsonl", "JSON lines")]:
        with scratch_directory() as scratch:
            source = Path(scratch, f"lineitem.{suffix}")
            duckdb.execute(f"COPY (FROM '{LINEITEM}') TO '{source}' (FORMAT {suffix.removesuffix('l')})")
            loaders = ["lochan", *LOADERS] if settings.peers else ["lochan"]
            ours, *others = settings.interleaved_medians(*(partial(load, one, source, expected) for one in loaders))
            source.unlink()
        for peer, theirs in zip(LOADERS.values(), others, strict=False):
            yield Comparison(f"`lineitem` from {name}", ours, peer, theirs)


def generated(scale: int, file_format: str, directory: str) -> Path:
    size = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={directory}"]
    subprocess.run([ROOT / ".env/bench/bin/tpchgen-cli", file_format, *size], check=True)
    return Path(directory, f"lineitem.{file_format}")


def run_growth(settings: Settings) -> Iterator[Comparison]:
    for work, file_format, keys in [("from CSV", "csv", ""), ("written by ship date", "parquet", BY_DATE)]:
        samples = []
        for scale in (1, 10):
            with scratch_directory() as scratch:
                source = generated(scale, file_format, scratch)
                lake = Lochan(f"{scratch}/lake")
                summary = Path(scratch, "summary.jsonl")
                done = lake.using("--summary-file", str(summary)).measure(
                    f"CREATE TABLE t USING parquet {keys} AS FROM '{source}'"
                )
                require_equal(work, lake.column("SELECT count(*) FROM t"), [{1: 6_001_215, 10: 59_986_052}[scale]])
                samples.append(replace(sample_of(done), runs=1))
                if scale == 10:
                    yield from phases_of(f"`lineitem` {work}, scale 10", samples[-1], summary)
                shutil.rmtree(scratch)
        small, large = samples
        yield Comparison(
            f"`lineitem` {work}, scale 10", large, "10 times scale 1", replace(small, seconds=10 * small.seconds)
        )
