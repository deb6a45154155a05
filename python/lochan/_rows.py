"""The results of statements and scans, as Arrow streams."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from lochan import _html, _native
from lochan._errors import InvalidArgumentError
from lochan._records import ScanTask, WriteSummary

if TYPE_CHECKING:
    import pyarrow as pa


class Rows(ABC):
    @abstractmethod
    def _open(self) -> _native.Rows: ...

    @abstractmethod
    def __arrow_c_schema__(self) -> object: ...

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._open().__arrow_c_stream__()

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self)

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Computes the rows as they are taken."""
        import pyarrow as pa

        cursor = self._open().cursor()
        while (batch := cursor.next()) is not None:
            yield pa.record_batch(batch)

    def to_arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.table(self._materialized())

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        import polars

        return polars.DataFrame(self._materialized())

    def _repr_html_(self) -> str:
        import pyarrow as pa

        preview = self._open().peek(_html.MOST_ROWS + 1)
        if preview is None:
            return _html.paragraph(f"The rows of {', '.join(self.schema.names)} have been streamed already.")
        batches, total = preview
        return _html.rows(self.schema, [pa.record_batch(batch) for batch in batches], total)

    def _materialized(self) -> _native.Rows:
        rows = self._open()
        rows.keep()
        return rows


class Result(Rows):
    """What a statement gives back. Its rows can be streamed once; after a `to_` method, any number of times."""

    def __init__(self, rows: _native.Rows, write: WriteSummary | None = None, note: str = "") -> None:
        self._rows = rows
        #: Set if the statement published a write.
        self.write = write
        #: A remark for the user, or empty.
        self.note = note
        self._on_open: Callable[[], None] | None = None

    def _open(self) -> _native.Rows:
        if self._on_open is not None:
            self._on_open()
        return self._rows

    def _has_columns(self) -> bool:
        return bool(self._rows.names())

    def __arrow_c_schema__(self) -> object:
        return self._open().__arrow_c_schema__()

    def _repr_html_(self) -> str:
        parts = [super()._repr_html_()] if self._has_columns() else []
        if self.note:
            parts.append(_html.paragraph(self.note))
        elif self.write is not None:
            parts.append(_html.write(self.write))
        return "".join(parts) or _html.paragraph("Done.")

    def __repr__(self) -> str:
        return f"<lochan.Result {self.write or self.note or self._rows.names()}>"


class Scan(Rows):
    """Some of a table's rows. Each use reads the table anew."""

    def __init__(self, connection: _native.Connection, request: _native.ScanRequest) -> None:
        self._connection = connection
        self._request = request
        self._schema = connection.scan_schema(request)

    def _open(self) -> _native.Rows:
        return self._connection.scan(self._request)

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def tasks(self, size: int = 128 << 20) -> list[ScanTask]:
        """Splits the scan, as the table is now, into parts of about `size` stored bytes."""
        if size < 1:
            raise InvalidArgumentError(f"A task's size cannot be {size}. It takes a number of bytes, at least 1.")
        return [
            ScanTask(tuple(files), stored, saved) for files, stored, saved in self._connection.plan(self._request, size)
        ]

    def __repr__(self) -> str:
        return f"<lochan.Scan {self._schema.names()}>"
