"""dbt's connections. Each thread has its own lake, and so its own session."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from dbt.adapters.contracts.connection import AdapterResponse, Connection, ConnectionState
from dbt.adapters.events.logging import AdapterLogger
from dbt.adapters.exceptions import FailedToConnectError
from dbt.adapters.lochan import statements
from dbt.adapters.sql import SQLConnectionManager
from dbt_common.exceptions import DbtDatabaseError

import lochan


class _ToDbtLog(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        AdapterLogger("lochan").warning("{}", record.getMessage())


logging.getLogger("lochan").addHandler(_ToDbtLog(logging.WARNING))


@dataclass
class Bindings:
    """What a statement takes beside its text."""

    parameters: Mapping[str, object] = field(default_factory=dict)
    frames: Mapping[str, pa.Table] = field(default_factory=dict)


class Cursor:
    """The part of PEP 249's cursor that dbt uses. It takes a script, and holds the last statement's result."""

    def __init__(self, lake: lochan.Lake) -> None:
        self._lake = lake
        self._rows = pa.table({})
        self.write: lochan.WriteSummary | None = None

    def execute(self, sql: str, bindings: Bindings | Mapping[str, object] | None = None) -> None:
        given = bindings if isinstance(bindings, Bindings) else Bindings(bindings or {})
        for statement in statements.split(sql):
            result = self._lake.sql(statement, given.parameters, **given.frames)
            self._rows, self.write = result.to_arrow(), result.write

    @property
    def description(self) -> list[tuple[str, pa.DataType]] | None:
        return [(column.name, column.type) for column in self._rows.schema] or None

    def fetchmany(self, size: int) -> list[tuple[Any, ...]]:
        taken, self._rows = self._rows.slice(0, size), self._rows.slice(size)
        return list(zip(*(column.to_pylist() for column in taken.columns), strict=True))

    def fetchall(self) -> list[tuple[Any, ...]]:
        return self.fetchmany(len(self._rows))

    def fetchone(self) -> tuple[Any, ...] | None:
        return next(iter(self.fetchmany(1)), None)


@dataclass
class Handle:
    lake: lochan.Lake

    def cursor(self) -> Cursor:
        return Cursor(self.lake)

    def close(self) -> None:
        self.lake.close()


class LochanConnectionManager(SQLConnectionManager):
    TYPE = "lochan"

    @classmethod
    def open(cls, connection: Connection) -> Connection:
        if connection.state != ConnectionState.OPEN:
            try:
                connection.handle = Handle(connection.credentials.connect())
            except lochan.Error as failure:
                connection.handle, connection.state = None, ConnectionState.FAIL
                raise FailedToConnectError(str(failure)) from None
            connection.state = ConnectionState.OPEN
        return connection

    @contextmanager
    def exception_handler(self, sql: str) -> Iterator[None]:
        try:
            yield
        except lochan.Error as failure:
            raise DbtDatabaseError(str(failure)) from failure

    @classmethod
    def get_response(cls, cursor: Cursor) -> AdapterResponse:
        write = cursor.write
        if write is None:
            return AdapterResponse(_message="OK")
        rows = write.rows
        if write.inserted_rows is not None:
            rows = write.inserted_rows + (write.updated_rows or 0)
        version = "" if write.version is None else f", version {write.version}"
        return AdapterResponse(_message=f"{rows} row{'' if rows == 1 else 's'}{version}", rows_affected=rows)

    def begin(self) -> None:
        """There are no transactions: each statement commits by itself."""

    def commit(self) -> None:
        """As for `begin`."""

    def cancel(self, connection: Connection) -> None:
        """dbt does not call this, because the adapter says that it is not cancelable."""
