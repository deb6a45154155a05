"""Iceberg's delete index beside iceberg-go's, and planning beside pyiceberg's and Java Iceberg's."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.report import Comparison, Sample
from bench.timing import (
    Settings,
    median_of,
    python,
    require_equal,
    run_peer,
    run_slow_peer,
    sample_of,
    scratch_directory,
)
from tools.program import BUILD, ROOT, clean_environment, measure

ICEBERG_GO = "github.com/apache/iceberg-go/table"
ICEBERG_GO_VERSION = "v0.7.0"
# Each workload, with iceberg-go's benchmark of it, and the matches.
WORKLOADS = {
    "sparse/2000": ("PlanningSparsePaths/indexed", 500),
    "sparse/20000": ("IndexSparsePaths20KBy5K", 5000),
    "selective/2000": ("PlanningSelectivePartition/indexed", 10000),
    "mixed/2000": ("PlanningMixed/indexed", 1250),
}
JAVA = [str(ROOT / ".env/paimon/bin/java"), "-cp", f"{ROOT}/.env/iceberg:{ROOT}/.env/iceberg/*", "Planner"]


def iceberg_go(runs: int) -> dict[str, Sample]:
    """A sample for each Go benchmark, whose memory is the bytes allocated. The first build takes minutes."""
    module = ROOT / ".env" / f"iceberg-go-{ICEBERG_GO_VERSION}"
    program = module / "table.test"
    if not program.exists():
        if not shutil.which("go"):
            raise SystemExit("The comparison with iceberg-go needs Go 1.25 or later on the PATH. --no-peers skips it.")
        module.mkdir(exist_ok=True)
        (module / "go.mod").write_text("module scratch\n")
        subprocess.run(["go", "get", "-t", f"{ICEBERG_GO}@{ICEBERG_GO_VERSION}"], cwd=module, check=True)
        subprocess.run(["go", "test", "-c", "-o", program, ICEBERG_GO], cwd=module, check=True)
    results = {}
    for name, _ in WORKLOADS.values():
        pattern = "/".join(f"^{part}$" for part in f"BenchmarkPositionalDelete{name}".split("/"))
        command = [str(program), "-test.run=^$", f"-test.bench={pattern}", "-test.benchmem", f"-test.count={runs}"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        found = re.findall(r"([\d.]+) ns/op.*?(\d+) B/op", printed)
        results[name] = median_of(Sample(float(ns) / 1e9, peak_mib=int(size) / 2**20) for ns, size in found)
    return results


def run_index(settings: Settings) -> Iterator[Comparison]:
    samples: dict[str, list[Sample]] = {}
    for _ in range(settings.runs):
        for line in subprocess.check_output([BUILD / "delete_index_bench"], text=True).splitlines():
            print(line)
            name, nanoseconds, size, matches = line.split()
            if name in WORKLOADS:
                require_equal(name, int(matches), WORKLOADS[name][1])
                samples.setdefault(name, []).append(Sample(int(nanoseconds) / 1e9, peak_mib=int(size) / 2**20))
    theirs = iceberg_go(settings.runs) if settings.peers else {}
    for name, (benchmark, _) in WORKLOADS.items() if theirs else []:
        shape, files = name.split("/")
        work, peer = f"Delete index, {shape}, {int(files):,} files", theirs[benchmark]
        yield Comparison(work, median_of(samples[name]), "iceberg-go", peer)


def make_table(folder: Path, shape: str, files: int) -> Any:
    sizes = [f"--data-files={files}", f"--delete-files={files // 4}", f"--partitions={files // 200}"]
    command = [
        sys.executable,
        "-m",
        "tools.make_iceberg_deletes",
        str(folder),
        f"--shape={shape}",
        "--metadata-only",
        *sizes,
    ]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def check_plan(table: Any, printed: str) -> None:
    files, pairs = map(int, printed.split())
    require_equal("A plan", (files, pairs in (table["pairs"], table["pairs_without_bounds"])), (table["tasks"], True))


def with_lochan(table: Any, runs: int) -> Sample:
    command = [str(BUILD / "lochan"), "plan", table["metadata"], "--summary", "--format=jsonl"]
    each = [measure(command, clean_environment()) for _ in range(runs)]
    found = json.loads(each[0].stdout)
    require_equal("lochan plan", (found["data_files"], found["pairs"]), (table["tasks"], table["pairs"]))
    return median_of(map(sample_of, each))


def with_java(table: Any) -> Sample:
    done = run_peer([*JAVA, table["metadata"]])
    check_plan(table, done.stdout)
    return replace(sample_of(done), runs=9)


def run_plan(settings: Settings) -> Iterator[Comparison]:
    version = [str(BUILD / "lochan"), "--version"]
    start_up = median_of(sample_of(measure(version, clean_environment())) for _ in range(21)).seconds
    for shape in ["sparse", "partitions", "mixed"]:
        with scratch_directory() as scratch:
            table, work = make_table(Path(scratch, "table"), shape, 20_000), f"Iceberg plan, {shape}"
            ours = with_lochan(table, 3 * settings.runs)
            started = replace(ours, seconds=ours.seconds - start_up)
            yield Comparison(f"{work}, less start-up", started, "warm Java Iceberg", with_java(table))
            if not settings.peers:
                continue
            peer = partial(
                run_slow_peer,
                python("pyiceberg_plan", table["metadata"], environment="iceberg-peers"),
                partial(check_plan, table),
            )
            yield Comparison(work, ours, "pyiceberg", settings.median(peer))
            tenfold = with_lochan(make_table(Path(scratch, "large"), shape, 200_000), settings.runs)
            yield Comparison(f"{work}, 200,000 files", tenfold, "10 of 20,000", Sample(10 * ours.seconds))
