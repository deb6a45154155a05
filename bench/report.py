"""The results of benchmarks, and their Markdown table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

COLUMNS = ["Work", "lochan", "Beside", "Its time", "Ratio", "Requests", "Peak MiB", "Busy cores", "Runs", "Benchmark"]
#: What a phase is compared with. The ratio is then the number of busy cores, and no speed.
CPU_TIME = "its CPU time"
#: A line of the table, by column.
Row = dict[str, str]


@dataclass
class Sample:
    seconds: float
    requests: int | None = None
    peak_mib: float | None = None
    #: The number of runs whose median this is. 0 for a computed figure, such as a lower bound.
    runs: int = 0
    #: True if the run was stopped early, so that `seconds` is a lower bound.
    stopped: bool = False
    busy_cores: float | None = None


@dataclass
class Comparison:
    work: str
    ours: Sample
    peer: str
    theirs: Sample

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def _time(sample: Sample) -> str:
    scale, unit = (1, "s") if sample.seconds >= 1 else (1e3, "ms") if sample.seconds >= 1e-3 else (1e6, "µs")
    return f"{'over ' if sample.stopped else ''}{_figure(sample.seconds * scale)} {unit}"


def _pair(ours: float | None, theirs: float | None) -> str:
    if not ours and not theirs:
        return ""
    shown = [f"{value:,.0f}" if value >= 1 else f"{value:.2f}" for value in (ours, theirs) if value]
    return " / ".join(shown if ours else ["-", *shown])


def row(benchmark: str, one: Comparison) -> Row:
    """A cell with two figures has lochan's first."""
    ours, theirs = one.ours, one.theirs
    ratio = f"{'over ' if theirs.stopped else ''}{_figure(one.ratio)}"
    cells = [one.work, _time(ours), one.peer, _time(theirs), ratio]
    cells += [_pair(ours.requests, theirs.requests), _pair(ours.peak_mib, theirs.peak_mib)]
    cells += [f"{ours.busy_cores:.1f}" if ours.busy_cores else "", _pair(ours.runs, theirs.runs)]
    return dict(zip(COLUMNS, [*cells, f"`{benchmark}`"], strict=True))


def table(rows: Iterable[Row]) -> str:
    lines: list[Sequence[str]] = [COLUMNS, ["---"] * len(COLUMNS), *(list(one.values()) for one in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def read_table(page: Path) -> list[Row]:
    lines = [line.split("|")[1:-1] for line in page.read_text().splitlines() if line.startswith("|")]
    return [dict(zip(COLUMNS, map(str.strip, cells), strict=True)) for cells in lines[2:]]
