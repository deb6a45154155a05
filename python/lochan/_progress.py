"""Shows the progress of a long call in a notebook. Elsewhere it shows nothing."""

from __future__ import annotations

import html
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

#: A call that ends sooner shows nothing.
DELAY_SECONDS = 1.0
_REFRESH_SECONDS = 0.25


class _ProgressLine:
    """One output of the running cell, which is updated in place."""

    def __init__(self, display: Any) -> None:
        self._display = display
        self._started = time.monotonic()
        self._due = self._started + DELAY_SECONDS
        self._handle: Any = None

    def update(self, activity: str, done: int, total: int) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _REFRESH_SECONDS
        text = f"{now - self._started:.0f} s"
        if activity:
            text += f", {activity}: {done:,}" + (f" of {total:,}" if total else "")
        # A bar without a value moves to and fro.
        bar = f'<progress value="{done}" max="{total}">' if total else "<progress>"
        self._show({"text/plain": text, "text/html": f"{bar}</progress> {html.escape(text)}"})

    def erase(self) -> None:
        if self._handle is not None:
            self._show({"text/plain": "", "text/html": ""})

    def _show(self, formats: dict[str, str]) -> None:
        if self._handle is None:
            self._handle = self._display(formats, raw=True, display_id=True)
        else:
            self._handle.update(formats, raw=True)


_line: ContextVar[_ProgressLine | None] = ContextVar("lochan_progress", default=None)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Shows the progress of the native calls that this thread makes meanwhile."""
    ipython = sys.modules.get("IPython")
    # IPython in a terminal has no kernel, and cannot update an output.
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel") or _line.get() is not None:
        yield
        return
    line = _ProgressLine(sys.modules["IPython.display"].display)
    token = _line.set(line)
    try:
        yield
    finally:
        _line.reset(token)
        line.erase()


def report(activity: str, done: int, total: int) -> None:
    """The native module calls this on the caller's thread, many times a second. `total` is 0 if it is not known."""
    if (line := _line.get()) is not None:
        line.update(activity, done, total)
