"""Converts Spark's filters to scan conditions, where the conversion is exact."""

from __future__ import annotations

from datetime import date

import pyarrow as pa
from pyspark.sql import datasource

from lochan import _predicates
from lochan._errors import UnsupportedError

_OPERATORS = {
    datasource.EqualTo: "=",
    datasource.EqualNullSafe: "IS NOT DISTINCT FROM",
    datasource.LessThan: "<",
    datasource.LessThanOrEqual: "<=",
    datasource.GreaterThan: ">",
    datasource.GreaterThanOrEqual: ">=",
    datasource.StringStartsWith: "starts_with",
    datasource.StringEndsWith: "ends_with",
    datasource.StringContains: "contains",
}
# PySpark rounds a filter's decimal to Python's default precision.
_EXACT_DIGITS = 28
# Java's Julian calendar and historical zone offsets can shift a date or time before this year.
_FIRST_EXACT_YEAR = 1900


def as_condition(wanted: datasource.Filter, stored: pa.Schema) -> str | None:
    """None if Spark must apply the filter itself."""
    if isinstance(wanted, datasource.Not):
        inner = as_condition(wanted.child, stored)
        return inner and _predicates.negation(inner)
    path: tuple[str, ...] = getattr(wanted, "attribute", ())
    if len(path) != 1:
        return None
    column = next((field for field in stored if field.name.lower() == path[0].lower()), None)
    try:
        return None if column is None else _condition(wanted, column)
    except UnsupportedError:
        return None


def _condition(wanted: datasource.Filter, column: pa.Field) -> str | None:
    if isinstance(wanted, datasource.IsNull):
        return _predicates.is_null(column.name)
    if isinstance(wanted, datasource.IsNotNull):
        return _predicates.negation(_predicates.is_null(column.name))
    if not _compares_the_same(column.type):
        return None
    if isinstance(wanted, datasource.In) and wanted.value and all(map(_is_exact, wanted.value)):
        return _predicates.is_in(column.name, wanted.value)
    if type(wanted) in _OPERATORS and _is_exact(wanted.value):
        return _predicates.condition(column.name, _OPERATORS[type(wanted)], wanted.value)
    return None


def _compares_the_same(stored: pa.DataType) -> bool:
    """False for floats, because of NaN and negative zero, and for types that Spark reads as a different type."""
    if pa.types.is_decimal(stored):
        return bool(stored.precision <= _EXACT_DIGITS)
    if pa.types.is_timestamp(stored):
        return bool(stored.unit != "ns")
    return pa.types.is_integer(stored) or stored in (pa.bool_(), pa.string(), pa.large_string(), pa.date32())


def _is_exact(value: object) -> bool:
    return not isinstance(value, date) or value.year >= _FIRST_EXACT_YEAR
