"""Statements whose time must grow no faster than their job, each beside a smaller or plainer one."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from bench.report import Comparison, Sample
from bench.timing import Settings, scratch_directory
from tools.program import Lochan


def seconds_of(setting: str, statement: str, catalog: str = "") -> Sample:
    with scratch_directory() as scratch:
        lake = Lochan(str(scratch), ["--catalog", catalog] if catalog else [])
        lake.sql(setting)
        return Sample(lake.measure(statement).seconds)


def drop_partitions(count: int) -> Sample:
    table = "CREATE TABLE t PARTITIONED BY (d) AS SELECT 1 AS v, range::INT AS d FROM range(2000)"
    return seconds_of(table, "ALTER TABLE t DROP " + ", ".join(f"PARTITION (d = {d})" for d in range(count)))


def drop_database(count: int) -> Sample:
    tables = "".join(f"CREATE TABLE x.t{n} (v INT) USING parquet;" for n in range(count))
    return seconds_of(f"CREATE DATABASE x; {tables}", "DROP DATABASE x CASCADE", "filesystem")


def filter_by(key: str) -> Sample:
    table = "CREATE TABLE t USING parquet PARTITIONED BY (d) AS SELECT 1 AS v, range::INT AS d FROM range(500)"
    return seconds_of(table, f"SELECT count(*) FROM t WHERE {key} IN ({', '.join(str(2 * n) for n in range(5000))})")


def run(settings: Settings) -> Iterator[Comparison]:
    many, one = (settings.median(partial(drop_partitions, count)) for count in (600, 1))
    yield Comparison("Dropping 600 Paimon partitions", many, "dropping one", one)
    many, few = (settings.median(partial(drop_database, count)) for count in (600, 75))
    yield Comparison("Dropping a database of 600 tables", many, "one of 75", few)
    computed, plain = (settings.median(partial(filter_by, key)) for key in ("d + 1", "d"))
    yield Comparison("`d + 1 IN` 5,000 numbers", computed, "`d IN` them", plain)
