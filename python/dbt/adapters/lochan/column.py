"""Columns and their types."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import pyarrow as pa
from dbt.adapters.base import Column
from dbt.adapters.lochan.statements import quote_name
from dbt_common.exceptions import DbtRuntimeError

_PLAIN_TYPES = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.uint8(): "SMALLINT",
    pa.uint16(): "INT",
    pa.uint32(): "BIGINT",
    pa.uint64(): "DECIMAL(20, 0)",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.string(): "STRING",
    pa.large_string(): "STRING",
    pa.binary(): "BYTES",
    pa.large_binary(): "BYTES",
    pa.date32(): "DATE",
}


@dataclass
class LochanColumn(Column):
    """Its type is spelled as in a query, because macros put it in casts."""

    TYPE_LABELS: ClassVar[dict[str, str]] = {"STRING": "VARCHAR", "FLOAT": "DOUBLE"}
    dtype: str

    @property
    def data_type(self) -> str:
        return self.dtype

    def is_numeric(self) -> bool:
        return self.dtype.upper().startswith("DECIMAL") and not self.dtype.endswith("]")

    def is_integer(self) -> bool:
        return self.dtype.upper().removeprefix("U") in ("TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT", "HUGEINT")

    @classmethod
    def string_type(cls, size: int) -> str:
        return "VARCHAR"


def table_type(kind: pa.DataType) -> str:
    """The type of a table's column for a query's, as ALTER TABLE spells it."""
    if kind in _PLAIN_TYPES:
        return _PLAIN_TYPES[kind]
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    if pa.types.is_timestamp(kind):
        return f"{'TIMESTAMP_LTZ' if kind.tz else 'TIMESTAMP'}({9 if kind.unit == 'ns' else 6})"
    if pa.types.is_time(kind):
        return "TIME"
    if pa.types.is_map(kind):
        return f"MAP<{table_type(kind.key_type)}, {table_type(kind.item_type)}>"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return f"ARRAY<{table_type(kind.value_type)}>"
    if pa.types.is_struct(kind):
        return f"ROW<{', '.join(f'{quote_name(field.name)} {table_type(field.type)}' for field in kind)}>"
    raise DbtRuntimeError(f"A table cannot hold a column of the type {kind}. Cast it to another type.")
