"""The results of benchmarks, and their Markdown table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

COLUMNS = ["Work", "lochan", "Beside", "Its time", "Ratio", "Target", "Requests", "Peak MiB", "Runs", "Benchmark"]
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


@dataclass
class Comparison:
    work: str
    ours: Sample
    peer: str
    theirs: Sample
    #: The target: the least `ratio`, and the most memory.
    least_ratio: float | None = None
    most_mib: float | None = None

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        fits = self.most_mib is None or (self.ours.peak_mib is not None and self.ours.peak_mib <= self.most_mib)
        return fits and self.ratio >= (self.least_ratio or 0)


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


def _target(one: Comparison) -> str:
    parts = [f"{one.least_ratio:.3g}"] if one.least_ratio else []
    parts += [f"{one.most_mib:,.0f} MiB" if one.most_mib >= 1 else f"{one.most_mib:.2f} MiB"] if one.most_mib else []
    return f"{', '.join(parts)}: {'met' if one.met else '**missed**'}" if parts else ""


def row(benchmark: str, one: Comparison) -> Row:
    """A cell with two figures has lochan's first."""
    ours, theirs = one.ours, one.theirs
    ratio = f"{'over ' if theirs.stopped else ''}{_figure(one.ratio)}"
    pairs = [(ours.requests, theirs.requests), (ours.peak_mib, theirs.peak_mib), (ours.runs, theirs.runs)]
    cells = [one.work, _time(ours), one.peer, _time(theirs), ratio, _target(one), *(_pair(*pair) for pair in pairs)]
    return dict(zip(COLUMNS, [*cells, f"`{benchmark}`"], strict=True))


def table(rows: Iterable[Row]) -> str:
    lines: list[Sequence[str]] = [COLUMNS, ["---"] * len(COLUMNS), *(list(one.values()) for one in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def read_table(page: Path) -> list[Row]:
    lines = [line.split("|")[1:-1] for line in page.read_text().splitlines() if line.startswith("|")]
    return [dict(zip(COLUMNS, map(str.strip, cells), strict=True)) for cells in lines[2:]]
