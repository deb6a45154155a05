"""Raises the errors of large queries whose results nobody has looked at."""

from __future__ import annotations

import os
import textwrap
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from lochan import _native
from lochan._errors import Error


@dataclass(frozen=True)
class _Query:
    statement: str
    rows: _native.Rows
    #: Alive while the program holds the result, and so may still read it.
    result: weakref.finalize  # type: ignore[type-arg]


class UnreadQueries:
    """For each thread of a lake, its last query, if `sql` left that unfinished and nobody has looked at it since.

    A query's error goes to the thread that ran it, so that it never stops another thread's statement.
    """

    def __init__(self) -> None:
        self._queries: dict[tuple[int, threading.Thread], _Query] = {}

    def add(self, statement: str, rows: _native.Rows, result: object) -> Callable[[], None]:
        """Returns the function to call when somebody looks at `result`."""
        caller = _caller()
        finalizer = weakref.finalize(result, rows.discard)
        self._queries[caller] = _Query(statement, rows, finalizer)

        def forget() -> None:
            finalizer.detach()
            query = self._queries.get(caller)
            if query is not None and query.result is finalizer:
                self._queries.pop(caller, None)

        return forget

    def before_statement(self) -> None:
        """Runs this thread's query to its end. The statement needs the session, so a held result goes to memory."""
        self._finish(_caller())

    def before_write(self) -> None:
        """The same, but only if the result was dropped: one that is held may yet be streamed, into a write too."""
        self._finish_if_dropped(_caller())

    def before_close(self) -> None:
        """The same for the dropped results of all threads."""
        for caller in list(self._queries):
            if caller[0] == os.getpid():
                self._finish_if_dropped(caller)

    def clear(self) -> None:
        self._queries.clear()

    def _finish_if_dropped(self, caller: tuple[int, threading.Thread]) -> None:
        query = self._queries.get(caller)
        if query is not None and not query.result.alive:
            self._finish(caller)

    def _finish(self, caller: tuple[int, threading.Thread]) -> None:
        query = self._queries.pop(caller, None)
        if query is None:
            return
        try:
            query.rows.finish()
        except Error as failure:
            excerpt = textwrap.shorten(query.statement, 200)
            raise type(failure)(
                f"An earlier query, whose rows were not read, failed: {failure}\nThe query was: {excerpt}"
            ) from None


def _caller() -> tuple[int, threading.Thread]:
    """A forked child has its parent's thread object, but cannot run its queries."""
    return os.getpid(), threading.current_thread()
