from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

import lochan
from lochan.dbapi._errors import DataError, Error, InterfaceError, ProgrammingError, translating_errors

if TYPE_CHECKING:
    from lochan.dbapi._connection import Connection

Row = tuple[Any, ...]


class Column(NamedTuple):
    name: str
    type_code: pa.DataType
    display_size: None
    internal_size: None
    precision: int | None
    scale: int | None
    null_ok: bool


class _Reader:
    """A result's rows, which can be taken as tuples and as Arrow in any order."""

    def __init__(self, result: lochan.Result) -> None:
        self.result = result
        self._batches = result.batches()
        self._batch: pa.RecordBatch | None = None
        self._taken = 0
        self._tuples: list[Row] | None = None
        self._failure: BaseException | None = None

    def next_row(self) -> Row | None:
        if (batch := self._current()) is None:
            return None
        if self._tuples is None:
            self._tuples = list(zip(*map(_values, batch.schema.names, batch.columns), strict=True))
        self._taken += 1
        return self._tuples[self._taken - 1]

    def next_table(self, most: int) -> pa.Table:
        parts = []
        while most > 0 and (batch := self._current()) is not None:
            parts.append(batch.slice(self._taken, min(most, batch.num_rows)))
            self._taken += parts[-1].num_rows
            most -= parts[-1].num_rows
        return pa.Table.from_batches(parts, self.result.schema)

    def _current(self) -> pa.RecordBatch | None:
        """The batch that has the next row."""
        while self._batch is None or self._taken == self._batch.num_rows:
            # A generator that has raised only stops from then on, which would pass for the end of the rows.
            if self._failure is not None:
                raise ProgrammingError(f"The query has failed: {self._failure!r}. Execute it again.")
            try:
                with translating_errors():
                    self._batch, self._taken, self._tuples = next(self._batches, None), 0, None
            except BaseException as failure:
                self._failure = failure
                raise
            if self._batch is None:
                return None
        return self._batch


class Cursor:
    """Runs statements, and gives the rows of the last. Use it from one thread at a time."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        #: How many rows `fetchmany` gives by default.
        self.arraysize = 1
        #: The rows that the last statement inserted, updated and deleted. -1 for a query, or if it is not known.
        self.rowcount = -1
        self._reader: _Reader | None = None
        self._is_closed = False

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    @property
    def description(self) -> list[Column] | None:
        """None unless the last statement gave rows."""
        return None if self._reader is None else [_describe(field) for field in self._reader.result.schema]

    def close(self) -> None:
        self._is_closed = True
        self._reader = None

    def execute(self, operation: str, parameters: Mapping[str, object] | None = None) -> Cursor:
        """Runs one statement, in which `:name` stands for one of `parameters`."""
        self._reset()
        _offer_arrow_to_polars()
        result = self.connection._run(operation, parameters)
        if result._has_columns():
            self._reader = _Reader(result)
        if result.write is not None:
            self.rowcount = _affected_rows(result.write)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Mapping[str, object]]) -> Cursor:
        """Runs the statement for each dict, as a commit of its own. To add many rows at once, use `Table.append`."""
        self._reset()
        counts: list[int] = []
        for parameters in seq_of_parameters:
            try:
                counts.append(self.execute(operation, parameters).rowcount)
            except Error as failure:
                failure.add_note(f"executemany stopped at item {len(counts) + 1}. Those before it are committed.")
                raise
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def fetchone(self) -> Row | None:
        return self._rows().next_row()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        rows = iter(self._rows().next_row, None)
        return list(islice(rows, _checked_size(self.arraysize if size is None else size, 0)))

    def fetchall(self) -> list[Row]:
        return list(iter(self._rows().next_row, None))

    def fetch_arrow_table(self) -> pa.Table:
        """The remaining rows, with their types."""
        return self._rows().next_table(sys.maxsize)

    def fetch_arrow_batches(self, size: int) -> Iterator[pa.Table]:
        """The same, `size` rows at a time."""
        reader = self._rows()
        _checked_size(size, 1)
        return iter(lambda: reader.next_table(size) or None, None)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def _reset(self) -> None:
        """Drops the last result, so that the next statement does not load its remaining rows."""
        self._check_open()
        self._reader = None
        self.rowcount = -1

    def _rows(self) -> _Reader:
        self._check_open()
        if self._reader is None:
            raise ProgrammingError("There are no rows to fetch: the cursor's last statement was no query. Execute one.")
        return self._reader

    def _check_open(self) -> None:
        if self._is_closed:
            raise InterfaceError("The cursor has been closed. Call cursor() on the connection again.")
        self.connection._check_open()


def _describe(field: pa.Field) -> Column:
    precision, scale = (field.type.precision, field.type.scale) if pa.types.is_decimal(field.type) else (None, None)
    return Column(field.name, field.type, None, None, precision, scale, field.nullable)


def _values(name: str, column: pa.Array) -> list[Any]:
    try:
        values: list[Any] = column.to_pylist()
    except (OverflowError, ValueError) as failure:
        raise DataError(
            f"Column {name!r} has a value that Python cannot hold: {failure}. Cast it, or use fetch_arrow_table()."
        ) from failure
    return values


def _affected_rows(write: lochan.WriteSummary) -> int:
    if write.updated_rows is None:
        return write.rows
    if write.deleted_rows is None:
        return -1
    return (write.inserted_rows or 0) + write.updated_rows + write.deleted_rows


def _checked_size(size: int, least: int) -> int:
    if size < least:
        raise ProgrammingError(f"The number of rows to fetch cannot be {size}. It takes {least} or more.")
    return size


def _offer_arrow_to_polars() -> None:
    """Polars takes Arrow only from the drivers in a list of its own. From others it takes tuples, and guesses types."""
    registry = getattr(sys.modules.get("polars.io.database._arrow_registry"), "ARROW_DRIVER_REGISTRY", None)
    if registry is None:
        return
    methods = {
        "fetch_all": "fetch_arrow_table",
        "fetch_batches": "fetch_arrow_batches",
        "exact_batch_size": True,
        "repeat_batch_calls": False,
        "minimum_version": None,
    }
    # Older releases have one entry for a driver, and newer ones a list.
    registry.setdefault("lochan", [methods] if isinstance(registry.get("duckdb"), list) else methods)
