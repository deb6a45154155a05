"""A seed's rows go to lochan as an Arrow table of text, so no value is ever part of a statement."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

import agate
import pyarrow as pa
from dbt.adapters.lochan.statements import quote_name
from dbt_common.exceptions import CompilationError

FRAME = "dbt_seed"


def as_frame(seed: agate.Table) -> pa.Table:
    def text(value: object) -> str | None:
        if value is None:
            return None
        return format(value, "f") if isinstance(value, Decimal) else str(value)

    return pa.table({column.name: pa.array(map(text, column.values()), pa.string()) for column in seed.columns})


def query(types: Mapping[str, str], column_types: Mapping[str, str]) -> str:
    """Casts each column of the frame to its configured type, or else to the one in `types`."""
    if unknown := sorted(column_types.keys() - types.keys()):
        raise CompilationError(
            f"`column_types` names `{unknown[0]}`, which the seed lacks. Its columns are {', '.join(types)}."
        )
    casts = (
        f"cast({quote_name(name)} as {column_types.get(name, inferred)}) as {quote_name(name)}"
        for name, inferred in types.items()
    )
    return f"select {', '.join(casts)} from {FRAME}"


def number_type(column: agate.Column) -> str:
    numbers = [Decimal(value) for value in column.values_without_nulls()]
    if not all(number.is_finite() and number == number.to_integral_value() for number in numbers):
        return "DOUBLE"
    for name, limit in ("INTEGER", 2**31), ("BIGINT", 2**63), ("DECIMAL(38, 0)", 10**38 - 1):
        if all(-limit <= number < limit for number in numbers):
            return name
    return "DOUBLE"


def timestamp_type(column: agate.Column) -> str:
    has_zone = any(value.tzinfo for value in column.values_without_nulls())
    return "TIMESTAMPTZ" if has_zone else "TIMESTAMP"
