from __future__ import annotations

import re
import sys
from collections.abc import Mapping

import lochan
from lochan._arguments import Location
from lochan.dbapi._cursor import Cursor
from lochan.dbapi._errors import InterfaceError, NotSupportedError, translating_errors

_FIRST_WORD = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*+(\w*)", re.DOTALL)
_CHANGE_ONLY_THE_SESSION = {"SET", "RESET", "USE", "ATTACH", "DETACH"}
_MAY_CHANGE_AND_GIVE_ROWS = {"CALL", "COPY", "VACUUM"}


class Connection:
    """A lake behind PEP 249's interface. Closing the connection closes the lake."""

    def __init__(self, lake: lochan.Lake) -> None:
        #: For what PEP 249 lacks, such as writing a frame. It shares the connection's settings.
        self.lake = lake
        self._is_closed = False
        self._has_written = False

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *failure: object) -> None:
        self._is_closed = True
        with translating_errors():
            self.lake.__exit__(*failure)

    def close(self) -> None:
        self.__exit__(None, None, None)

    def cursor(self) -> Cursor:
        self._check_open()
        return Cursor(self)

    def commit(self) -> None:
        """Each statement has committed already. This only lets a later `rollback` pass."""
        self._check_open()
        self._has_written = False

    def rollback(self) -> None:
        """Refused if a statement has written since the last `commit`, and otherwise does nothing."""
        self._check_open()
        if not self._has_written:
            return
        message = (
            "Cannot rollback: each statement commits by itself, and one has written since the last commit(). "
            "RESTORE undoes a write."
        )
        # pandas and others call this while they handle an error, which the refusal must not hide.
        if (failure := sys.exception()) is not None:
            message += f"\nThe rollback followed this error: {failure}"
        raise NotSupportedError(message)

    def _run(self, statement: str, parameters: Mapping[str, object] | None) -> lochan.Result:
        with translating_errors():
            try:
                result = self.lake.sql(statement, parameters)
            except lochan.CommitUnknownError:
                self._has_written = True
                raise
        if _has_changed_something(statement, result):
            self._has_written = True
        return result

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("The connection has been closed. Call lochan.dbapi.connect() again.")


def connect(
    warehouse: Location | None = None,
    *,
    catalog: str | lochan.Secret | None = None,
    options: Mapping[str, object] | None = None,
    profile: str | None = None,
) -> Connection:
    """Takes what `lochan.connect` takes."""
    with translating_errors():
        return Connection(lochan.connect(warehouse, catalog=catalog, options=options, profile=profile))


def _has_changed_something(statement: str, result: lochan.Result) -> bool:
    found = _FIRST_WORD.match(statement)
    word = found[1].upper() if found else ""
    if result.write is not None or word in _MAY_CHANGE_AND_GIVE_ROWS:
        return True
    return not result._has_columns() and word not in _CHANGE_ONLY_THE_SESSION
