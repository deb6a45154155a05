"""Runs the benchmarks, each beside its peer, and writes the table and the chart of the latest result of each."""

import argparse
import subprocess
from pathlib import Path

from bench import (
    analyze,
    changes,
    growth,
    history,
    iceberg,
    iceberg_server,
    iceberg_writes,
    load,
    overwrite,
    paimon,
    paimon_changes,
    pattern,
    report,
    server,
    spark,
    start_up,
    tpch,
)
from bench.timing import Benchmark, Settings
from tools.program import BUILD, ROOT

BENCHMARKS: dict[str, Benchmark] = {
    "overwrite": overwrite.run,
    "overwrite-one-day": overwrite.run_one_day,
    "overwrite-growth": overwrite.run_growth,
    "overwrite-azurite": overwrite.run_azurite,
    "history": history.run,
    "merge": changes.run_merge,
    "merge-large": changes.run_large_merge,
    "delete": changes.run_delete,
    "growth": growth.run,
    "spark-overwrite": spark.run,
    "text-load": load.run_text,
    "load-growth": load.run_growth,
    "tpch-write": tpch.run_write,
    "tpch-queries": tpch.run_queries,
    "s3-scan": tpch.run_scan,
    "pattern": pattern.run,
    "analyze": analyze.run,
    "delete-index": iceberg.run_index,
    "plan": iceberg.run_plan,
    "iceberg-load": iceberg_writes.run_load,
    "iceberg-merge": iceberg_writes.run_merge,
    "iceberg-compaction": iceberg_writes.run_compaction,
    "iceberg-commits": iceberg_writes.run_commits,
    "iceberg-server-commits": iceberg_server.run_commits,
    "iceberg-server-load": iceberg_server.run_load,
    "paimon-commits": paimon.run_commits,
    "paimon-merge": paimon.run_merge,
    "paimon-changes": paimon_changes.run,
    "server-commits": server.run_commits,
    "server-lookup": server.run_lookup,
    "start-up": start_up.run,
}

parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
parser.add_argument("names", nargs="*", choices=list(BENCHMARKS), help="which to run; all by default")
parser.add_argument("--runs", type=int, default=3, choices=range(1, 100, 2), metavar="N", help="an odd number; 3")
parser.add_argument("--no-peers", action="store_true", help="skip the slow peers and keep no result, for tuning")
parser.add_argument("--out", type=Path, default=BUILD / "bench", help="the directory for results.md and results.svg")
arguments = parser.parse_args()

table, chart = arguments.out / "results.md", arguments.out / "results.svg"
rows = report.read_table(table) if table.exists() else []
for name in arguments.names or BENCHMARKS:
    print(f"Running {name}...", flush=True)
    new = [report.row(name, one) for one in BENCHMARKS[name](Settings(arguments.runs, not arguments.no_peers))]
    print(report.table(new), flush=True)
    if arguments.no_peers:
        continue
    rows = [one for one in rows if one["Benchmark"] != f"`{name}`"] + new
    arguments.out.mkdir(parents=True, exist_ok=True)
    table.write_text(
        "# Results\n\n`./run bench` writes this page; [Benchmarks](benchmarks.md) has the method and the machine. The "
        "ratio is the other's time\nover lochan's, so more is better. A cell with two figures has lochan's first.\n\n"
        "![The ratios](results.svg)\n\n"
        + report.table(one for known in BENCHMARKS for one in rows if one["Benchmark"] == f"`{known}`")
    )

if not arguments.no_peers:
    subprocess.run([ROOT / ".env/bench/bin/python", "-m", "bench.chart", chart, table], check=True)
    print(f"Wrote {table} and {chart}.")
