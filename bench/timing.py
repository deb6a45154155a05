"""How both sides of a benchmark are run and checked."""

from __future__ import annotations

import functools
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.report import CPU_TIME, Comparison, Sample
from tools.program import ROOT, Measured, clean_environment, measure
from tools.servers import Lab

LATENCY_SECONDS = 0.030
CONNECTIONS = 64
#: A run that takes longer is not repeated, and a peer that may never end is stopped.
PATIENCE_SECONDS = 45


@dataclass
class Settings:
    runs: int
    peers: bool

    def median(self, run: Callable[[], Sample]) -> Sample:
        return median_of(self.repeat(run, lambda sample: sample.seconds))

    def interleaved_medians(self, *runs: Callable[[], Sample]) -> list[Sample]:
        """The median of each. Their runs alternate, so a change in the machine's speed affects all of them."""
        turns = [[run() for run in runs] for _ in range(self.runs)]
        return [median_of(side) for side in zip(*turns, strict=True)]

    def repeat[T](self, run: Callable[[], T], seconds: Callable[[T], float]) -> list[T]:
        first = run()
        return [first, *(run() for _ in range(self.runs - 1 if seconds(first) < PATIENCE_SECONDS else 0))]


Benchmark = Callable[[Settings], Iterator[Comparison]]


@functools.cache
def _all_scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="lochan-bench-")


@contextmanager
def scratch_directory() -> Iterator[str]:
    """It is deleted only at exit, because ext4 can be slow to create files for minutes after a mass deletion."""
    yield tempfile.mkdtemp(dir=_all_scratch().name)


def median_of(samples: Iterable[Sample]) -> Sample:
    ordered = sorted(samples, key=lambda sample: sample.seconds)
    return replace(ordered[len(ordered) // 2], runs=len(ordered))


def sample_of(run: Measured, lab: Lab | None = None) -> Sample:
    """A sample that includes the number of requests since `start_counting`."""
    return Sample(run.seconds, lab.call("stats")["total"] if lab else None, run.peak_mib, busy_cores=run.busy_cores)


def phases_of(work: str, whole: Sample, summary_file: Path) -> Iterator[Comparison]:
    """Each phase of the file's last write beside its CPU time. Those that take under 1% of the time go together."""
    write = json.loads(summary_file.read_text().splitlines()[-1])
    wall, cpu = whole.seconds, whole.seconds * (whole.busy_cores or 0)
    for name, seconds in write["seconds"].items():
        if seconds >= whole.seconds / 100:
            yield Comparison(
                f"{work}: the phase `{name}`", Sample(seconds), CPU_TIME, Sample(write["cpu_seconds"][name])
            )
            wall, cpu = wall - seconds, cpu - write["cpu_seconds"][name]
    yield Comparison(f"{work}: start-up and the other phases", Sample(wall), CPU_TIME, Sample(cpu))


def start_counting(lab: Lab) -> None:
    lab.reset()
    lab.latency(LATENCY_SECONDS * 1000)


def floor(trips: int) -> tuple[str, Sample]:
    return f"{trips} round trips", Sample(trips * LATENCY_SECONDS)


def python(module: str, *arguments: object, environment: str = "bench") -> list[str]:
    """The command for a module of bench/peers. The environment `bench` has the newest peers."""
    return [str(ROOT / ".env" / environment / "bin/python"), "-m", f"bench.peers.{module}", *map(str, arguments)]


def run_peer(command: Sequence[str], variables: dict[str, str] | None = None) -> Measured:
    """A peer prints the seconds that its work took, without start-up, and then its answer."""
    run = measure(list(command), clean_environment() | (variables or {}))
    seconds, _, run.stdout = run.stdout.partition("\n")
    run.seconds = float(seconds)
    return run


def run_slow_peer(
    command: Sequence[str], check: Callable[[str], None], variables: dict[str, str] | None = None
) -> Sample:
    """Stops a peer that takes too long. Its time is then a lower bound, less 5 seconds for its imports."""
    try:
        run = run_peer(["timeout", str(PATIENCE_SECONDS + 5), *command], variables)
    except subprocess.CalledProcessError as failure:
        if failure.returncode != 124:
            raise
        return Sample(PATIENCE_SECONDS, stopped=True)
    check(run.stdout)
    return sample_of(run)


def require_equal(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"{what} gave a wrong result: {str(found)[:2000]}, not {str(expected)[:2000]}")
