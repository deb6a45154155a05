"""Loading, merging into, compacting and committing to Iceberg tables, on local disk."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import duckdb

from bench.changes import MERGE, write_source
from bench.report import Comparison, Sample
from bench.timing import Settings, median_of, require_equal, run_peer, sample_of, scratch_directory
from bench.tpch import LINEITEM
from tools import iceberg_peers, iceberg_rest
from tools.program import Lochan

NAMES = {"duckdb": "DuckDB", "polars": "Polars", "pyiceberg": "pyiceberg"}
MERGE_ON_READ = ", ".join(f"'write.{name}.mode' = 'merge-on-read'" for name in ["delete", "update", "merge"])
DIGEST = "SELECT count(*), sum(hash(l_orderkey, l_linenumber, l_shipdate, l_comment))::STRING FROM"


def new_lake(scratch: str, catalog_name: str = "default") -> Lochan:
    """Every engine writes a table that lochan made, and lochan checks the result."""
    return Lochan(
        f"{scratch}/lake", [f"--catalog=sqlite:{scratch}/catalog.db", f"-oiceberg.catalog-name={catalog_name}"]
    )


@contextmanager
def rest_catalog(scratch: str) -> Iterator[str]:
    """Iceberg's own, over the same database, since DuckDB writes only through one."""
    with iceberg_rest.java_server(f"{scratch}/warehouse", f"jdbc:sqlite:{scratch}/catalog.db", False) as server:
        run_peer(peer_command("warm", "duckdb", server.url, ""))
        yield server.url


def peer_command(*arguments: object) -> list[str]:
    return [iceberg_peers.PYTHON, "-m", "bench.peers.iceberg_writes", *map(str, arguments)]


def with_peer(work: str, engine: str, scratch: str, rows: object) -> Sample:
    if engine != "duckdb":
        return sample_of(run_peer(peer_command(work, engine, scratch, rows)))
    with rest_catalog(scratch) as url:
        return sample_of(run_peer(peer_command(work, engine, url, rows)))


def compare(settings: Settings, run: partial[Sample], engines: list[str]) -> Iterator[tuple[Sample, str, Sample]]:
    engines = engines if settings.peers else []
    ours, *others = settings.interleaved_medians(*(partial(run, engine) for engine in ["lochan", *engines]))
    print(ours, flush=True)
    for engine, theirs in zip(engines, others, strict=True):
        yield ours, NAMES[engine], theirs


def load(expected: object, engine: str) -> Sample:
    with scratch_directory() as scratch:
        lake = new_lake(scratch)
        lake.sql(f"CREATE TABLE t USING iceberg PARTITIONED BY (months(l_shipdate)) AS FROM '{LINEITEM}' LIMIT 0")
        if engine == "lochan":
            sample = sample_of(lake.measure(f"INSERT INTO t FROM '{LINEITEM}'"))
        else:
            sample = with_peer("load", engine, scratch, LINEITEM)
        require_equal(engine, lake.rows(f"{DIGEST} t"), expected)
    return sample


def run_load(settings: Settings) -> Iterator[Comparison]:
    expected = duckdb.execute(f"{DIGEST} '{LINEITEM}'").fetchall()
    for ours, name, theirs in compare(settings, partial(load, expected), list(NAMES)):
        yield Comparison("`lineitem` into an Iceberg table by month", ours, name, theirs)


def merge(source: str, properties: str, expected: object, engine: str) -> Sample:
    with scratch_directory() as scratch:
        lake = new_lake(scratch)
        lake.sql(f"CREATE TABLE t USING iceberg {properties} AS FROM '{LINEITEM}'")
        if engine == "lochan":
            sample = sample_of(lake.measure(MERGE.format(source)))
        else:
            sample = with_peer("merge", engine, scratch, source)
        require_equal(engine, lake.rows(f"{DIGEST} t"), expected)
    return sample


def run_merge(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch:
        source = f"{scratch}/source.parquet"
        write_source(LINEITEM, source)
        merged = f"(FROM '{LINEITEM}' ANTI JOIN '{source}' USING (l_orderkey, l_linenumber) UNION ALL FROM '{source}')"
        expected = duckdb.execute(f"{DIGEST} {merged}").fetchall()
        for mode, properties, engine in [
            ("copy-on-write", "", "polars"),
            ("merge-on-read", f"TBLPROPERTIES ({MERGE_ON_READ})", "duckdb"),
        ]:
            for ours, name, theirs in compare(settings, partial(merge, source, properties, expected), [engine]):
                yield Comparison(f"`MERGE` of 1% into an Iceberg table, {mode}", ours, name, theirs)


def run_compaction(settings: Settings) -> Iterator[Comparison]:
    """Each run restores the small files first. Spark's first run is its warm-up."""
    with scratch_directory() as scratch, iceberg_peers.peers(quick_start=False) as peers:
        spark, name = peers.spark_on_sqlite(f"{scratch}/catalog.db", f"{scratch}/lake")
        lake = new_lake(scratch, name)
        lake.sql(f"""CREATE TABLE t USING iceberg TBLPROPERTIES ({MERGE_ON_READ}, 'target-file-row-num' = 3001)
                     AS FROM '{LINEITEM}';
                     ALTER TABLE t UNSET TBLPROPERTIES ('target-file-row-num');
                     DELETE FROM t WHERE hash(l_orderkey, l_linenumber) % 100 = 0; ALTER TABLE t CREATE TAG small""")
        expected = lake.rows(f"{DIGEST} t")

        def compact(is_spark: bool) -> Sample:
            lake.sql("RESTORE TABLE t TO VERSION AS OF 'small'")
            require_equal("The table", lake.column('SELECT count(*) >= 4000 FROM "t$files"'), [True])
            start = time.perf_counter()
            if is_spark:
                spark.rows("CALL system.rewrite_data_files('default.t')")
            sample = Sample(time.perf_counter() - start) if is_spark else sample_of(lake.measure("OPTIMIZE t"))
            require_equal("The compaction", lake.rows(f"{DIGEST} t"), expected)
            require_equal("The compaction", lake.column('SELECT count(*) < 9 FROM "t$files" WHERE content = 0'), [True])
            return sample

        if not settings.peers:
            print(settings.median(partial(compact, False)))
            return
        compact(True)
        ours, theirs = settings.interleaved_medians(partial(compact, False), partial(compact, True))
        yield Comparison("`OPTIMIZE` of 2,000 Iceberg files with deletes", ours, "warm Spark", theirs)


def commit(count: int, engine: str) -> Sample:
    with scratch_directory() as scratch:
        lake = new_lake(scratch)
        lake.sql("CREATE TABLE t (id BIGINT) USING iceberg")
        if engine == "lochan":
            sample = sample_of(lake.measure("".join(f"INSERT INTO t VALUES ({number});" for number in range(count))))
        else:
            sample = with_peer("commit", engine, scratch, count)
        require_equal(engine, lake.column("SELECT id FROM t ORDER BY id"), list(range(count)))
    return sample


def commit_times() -> list[Sample]:
    """Of the commits around the 100th and the 1,000th. A VACUUM after every tenth keeps 100 snapshots."""
    with scratch_directory() as scratch:
        keep = "'history.expire.min-snapshots-to-keep' = 100, 'history.expire.max-snapshot-age-ms' = 1"
        lake = new_lake(scratch)
        lake.sql(f"CREATE TABLE t (id BIGINT) USING iceberg TBLPROPERTIES ({keep})")
        said = lake.sql(("INSERT INTO t VALUES (1);" * 10 + "VACUUM t;") * 105)
    seconds = [float(figure) for figure in re.findall(r"commit ([\d.]+) s", said)]
    require_equal("The commits", len(seconds), 1050)
    return [Sample(sum(seconds[nth - 50 : nth + 50]) / 100) for nth in (1000, 100)]


def run_commits(settings: Settings) -> Iterator[Comparison]:
    for ours, name, theirs in compare(settings, partial(commit, 200), ["pyiceberg"]):
        yield Comparison("200 small Iceberg commits", ours, name, theirs)
    late, early = (median_of(side) for side in zip(*(commit_times() for _ in range(settings.runs)), strict=True))
    yield Comparison("The 1,000th Iceberg commit", late, "the 100th", early)
