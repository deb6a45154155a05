"""Short commands, beside a program that only loads their libraries."""

from __future__ import annotations

from collections.abc import Iterator

from bench.report import Comparison
from bench.timing import Settings, median_of, require_equal, sample_of, scratch_directory
from tools.program import BUILD, Lochan, measure


def run(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch:
        lake = Lochan(scratch)
        lake.sql(
            "CREATE TABLE t USING parquet PARTITIONED BY (d) TBLPROPERTIES ('partition.end-input-to-done' = 'true') "
            "AS SELECT 1 AS v, 1 AS d"
        )
        commands = {
            "`SHOW TABLES`": lake.command("sql", "-c", "SHOW TABLES"),
            "`lochan wait`": lake.command("wait", "t", "d=1", "--timeout=0"),
        }
        for name, command in commands.items():
            both = (command, [str(BUILD / "empty_program")])
            turns = [[measure(one, lake.environment()) for one in both] for _ in range(7 * settings.runs)]
            require_equal(name, '"t"' in turns[0][0].stdout, "sql" in command)
            ours, empty = (median_of(map(sample_of, side)) for side in zip(*turns, strict=True))
            yield Comparison(f"Start-up of {name}", ours, "an empty program", empty)
