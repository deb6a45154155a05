"""PEP 249's type objects and constructors. A column's type code is its Arrow type."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, time

import pyarrow as pa


class TypeObject:
    """Equal to each Arrow type of a group."""

    def __init__(self, name: str, *tests: Callable[[pa.DataType], bool]) -> None:
        self._name = name
        self._tests = tests

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, pa.DataType) and any(test(other) for test in self._tests))

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"lochan.dbapi.{self._name}"


STRING = TypeObject("STRING", pa.types.is_string, pa.types.is_large_string, pa.types.is_dictionary)
BINARY = TypeObject("BINARY", pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary)
NUMBER = TypeObject("NUMBER", pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
DATETIME = TypeObject("DATETIME", pa.types.is_temporal)
ROWID = TypeObject("ROWID")

Date = date
Time = time
Timestamp = datetime
Binary = bytes
DateFromTicks = date.fromtimestamp
TimestampFromTicks = datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> time:
    return datetime.fromtimestamp(ticks).time()
