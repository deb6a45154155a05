"""Converts Python's values to the forms that the native module takes."""

from __future__ import annotations

import contextlib
import math
import numbers
import os
import sys
import weakref
from collections.abc import Iterable, Mapping, Sized
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Protocol, TypeVar

from lochan import _native
from lochan._errors import InvalidArgumentError, UnsupportedError
from lochan._rows import Rows
from lochan._secrets import Secret

IMPLEMENTATION = "format-table.implementation"

T = TypeVar("T")
PartitionValues = Mapping[str, object]
Terms = list[tuple[str, str | None]]
Location = str | os.PathLike[str]


class Frame(Protocol):
    """Rows in Arrow's PyCapsule interface, as pandas, Polars, pyarrow and DuckDB give them."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


_readers: weakref.WeakKeyDictionary[Frame, _native.StreamState] = weakref.WeakKeyDictionary()


class _Stream:
    """Wraps a frame that may be readable only once. A reader keeps its state across calls, to detect a second use."""

    def __init__(self, frame: Frame) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__
        self.lochan_stream_state = _native.StreamState()
        if hasattr(frame, "read_next_batch"):
            with contextlib.suppress(TypeError):
                self.lochan_stream_state = _readers.setdefault(frame, self.lochan_stream_state)


def as_frame(frame: Frame) -> Frame:
    """Prepares a frame for the native module. pandas goes through pyarrow: its own stream drops a named RangeIndex."""
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, Sized | Rows):
        return _Stream(frame)
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        return frame
    import pyarrow as pa

    for name, kind in frame.dtypes.items():
        if isinstance(kind, pandas.PeriodDtype | pandas.IntervalDtype):
            raise UnsupportedError(f"Column {name!r} is a {kind}, which no table holds. Convert it first.")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    try:
        table: Frame = pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as failure:
        causes = ". ".join(map(str, failure.args))
        raise InvalidArgumentError(f"The DataFrame cannot be read: {causes}. Convert that column first.") from None
    return table


def checked(name: str, value: T, kind: type, takes: str) -> T:
    if value is not None and not isinstance(value, kind):
        raise InvalidArgumentError(f"{name} cannot be a {type(value).__name__}. It takes {takes}.")
    return value


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.decode() if isinstance(value, bytes) else str(value)


def as_options(options: Mapping[str, object] | None) -> dict[str, str | Secret]:
    given = {key: value for key, value in (options or {}).items() if value is not None}
    return {key: value if isinstance(value, Secret) else as_text(value) for key, value in given.items()}


def check_implementation(key: str, value: str | Secret | None) -> None:
    if value is not None and str(value).lower() != "paimon":
        raise UnsupportedError(
            f"{key}={value} is not supported: the engine's own file source would skip lochan's commit and markers. "
            "Remove the setting."
        )


def as_terms(partition: PartitionValues | None) -> Terms:
    if partition is not None and not isinstance(partition, Mapping):
        raise InvalidArgumentError(f"The partition cannot be {partition!r}. Write it as {{'key': value}}.")
    return [(key, None if value is None else as_text(value)) for key, value in (partition or {}).items()]


def as_partitions(partitions: Iterable[str | PartitionValues]) -> list[str | Terms]:
    return [one if isinstance(one, str) else as_terms(one) for one in partitions]


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def duration_millis(name: str, value: float | timedelta | None) -> int | None:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if seconds is None or seconds >= 1e12:
        return None
    if not seconds >= 0:
        raise InvalidArgumentError(f"{name} cannot be {value}. It takes 0 or more seconds.")
    return round(seconds * 1000)


def instant_millis(name: str, value: datetime | None) -> int | None:
    """As everywhere in Python, a time without a zone is local."""
    checked(name, value, datetime, "a datetime")
    return None if value is None else int(value.replace(microsecond=0).timestamp()) * 1000 + value.microsecond // 1000


def _time_type(value: date | time) -> str:
    if isinstance(value, time):
        return "TIME" if value.utcoffset() is None else "TIMETZ"
    if not isinstance(value, datetime):
        return "DATE"
    has_nanoseconds = getattr(value, "nanosecond", 0) != 0
    if value.utcoffset() is None:
        return "TIMESTAMP_NS" if has_nanoseconds else "TIMESTAMP"
    if has_nanoseconds:
        raise UnsupportedError(f"SQL would cut the nanoseconds of the parameter {value}. Round it first.")
    return "TIMESTAMPTZ"


def as_parameters(parameters: Mapping[str, object]) -> list[tuple[str, int, str, str]]:
    """Each with its name, the number of its kind in `Variable::Kind`, its text, and its type if it needs one."""
    text, number, boolean, null = range(4)

    def spelled(name: str, value: object) -> tuple[int, str, str]:
        pandas, numpy = sys.modules.get("pandas"), sys.modules.get("numpy")
        if value is None or (pandas is not None and (value is pandas.NaT or value is pandas.NA)):
            return null, "", ""
        if isinstance(value, bool) or (numpy is not None and isinstance(value, numpy.bool_)):
            return boolean, str(value).lower(), ""
        if isinstance(value, numbers.Integral):
            return number, str(int(value)), ""
        if isinstance(value, Decimal) and value.is_finite():
            return number, f"{value:f}", ""
        if isinstance(value, numbers.Real | Decimal):
            return number if math.isfinite(value) else text, repr(float(value)), "DOUBLE"
        if isinstance(value, date | time):
            return text, str(value), _time_type(value)
        if isinstance(value, str):
            return text, str(value), ""
        if isinstance(value, bytes | bytearray | memoryview):
            return text, "".join(f"\\x{byte:02X}" for byte in bytes(value)), "BLOB"
        raise InvalidArgumentError(
            f"The parameter {name} is {type(value).__name__}. Give text, bytes, a number, a boolean, a date, a time "
            "or None."
        )

    if not isinstance(parameters, Mapping):
        raise InvalidArgumentError("The parameters go by name. Give a dict, and write :name in the statement.")
    return [(name, *spelled(name, value)) for name, value in parameters.items()]
