"""Translates a Polars predicate into a SQL condition that keeps at least the rows that the predicate keeps.

Polars shows an expression's structure only as JSON, whose form changes between releases. Whatever is not recognized
is left to Polars, which applies the whole predicate again.
"""

from __future__ import annotations

import io
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import polars as pl

from lochan import _predicates
from lochan._errors import UnsupportedError

_OPERATORS = {
    "Eq": "=",
    "NotEq": "<>",
    "Lt": "<",
    "LtEq": "<=",
    "Gt": ">",
    "GtEq": ">=",
    "EqValidity": "IS NOT DISTINCT FROM",
    "NotEqValidity": "IS DISTINCT FROM",
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_BOUNDS = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_TEXT_TESTS = {"StartsWith": "starts_with", "EndsWith": "ends_with"}
# Planning a longer list costs more than Polars takes to apply it.
_MOST_VALUES = 1000


def as_condition(predicate: pl.Expr, schema: pl.Schema) -> str | None:
    """None if no part of the predicate can be translated."""
    try:
        return _Translator(schema).at_least(json.loads(predicate.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):
        return None


class _Translator:
    def __init__(self, schema: pl.Schema) -> None:
        self._schema = schema

    def at_least(self, node: Any) -> str | None:
        """A condition that may keep more rows, and so must not be negated."""
        match node:
            case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
                parts = [part for side in (left, right) if (part := self.at_least(side))]
                return _predicates.all_of(parts) if parts else None
            case {"BinaryExpr": {"left": left, "op": "Or" | "LogicalOr", "right": right}}:
                first, second = self.at_least(left), self.at_least(right)
                return _predicates.any_of([first, second]) if first and second else None
        try:
            return self._exactly(node)
        except UnsupportedError:
            return None

    def _exactly(self, node: Any) -> str:
        match node:
            case {"Column": str(name)} if self._schema.get(name) == pl.Boolean:
                return _predicates.condition(name, "=", True)
            case {"BinaryExpr": {"left": left, "op": "And" | "LogicalAnd", "right": right}}:
                return _predicates.all_of([self._exactly(left), self._exactly(right)])
            case {"BinaryExpr": {"left": left, "op": "Or" | "LogicalOr", "right": right}}:
                return _predicates.any_of([self._exactly(left), self._exactly(right)])
            case {"BinaryExpr": {"left": {"Column": name}, "op": str(op), "right": value}} if op in _OPERATORS:
                return self._compare(name, _OPERATORS[op], value)
            case {"BinaryExpr": {"left": value, "op": str(op), "right": {"Column": name}}} if op in _OPERATORS:
                return self._compare(name, _MIRRORED.get(_OPERATORS[op], _OPERATORS[op]), value)
            case {"Function": {"input": [inner], "function": {"Boolean": "Not"}}}:
                return _predicates.negation(self._exactly(inner))
            case {"Function": {"input": [{"Column": name}, *arguments], "function": function}}:
                return self._call(function, name, arguments)
        raise _left_to_polars()

    def _call(self, function: Any, name: str, arguments: list[Any]) -> str:
        match function, arguments:
            case {"Boolean": "IsNull"}, []:
                return _predicates.is_null(name)
            case {"Boolean": "IsNotNull"}, []:
                return _predicates.negation(_predicates.is_null(name))
            case {"Boolean": {"IsBetween": {"closed": str(closed)}}}, [low, high] if closed in _BOUNDS:
                above, below = _BOUNDS[closed]
                return _predicates.all_of([self._compare(name, above, low), self._compare(name, below, high)])
            case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [listed]:
                lists = _evaluate(listed)
                if isinstance(lists.dtype, pl.List) and lists[0] is not None and len(lists[0]) <= _MOST_VALUES:
                    # Polars ignores a null in the list. In SQL it would make every miss null.
                    return _predicates.is_in(name, self._values_for(name, lists[0].drop_nulls()))
            case {"StringExpr": str(test)}, [text] if test in _TEXT_TESTS:
                return self._compare(name, _TEXT_TESTS[test], text)
            case {"StringExpr": {"Contains": {"literal": True}}}, [text]:
                return self._compare(name, "contains", text)
        raise _left_to_polars()

    def _compare(self, name: str, operator: str, node: Any) -> str:
        value = _evaluate(node)
        if value.has_nulls():
            raise _left_to_polars()
        return _predicates.condition(name, operator, self._values_for(name, value)[0])

    def _values_for(self, name: str, values: pl.Series) -> list[object]:
        """Refuses values that Polars and SQL might convert differently to compare them with the column."""
        column, given = self._schema[name], values.dtype
        if column.is_integer() and given.is_integer():
            return list(values)
        # SQL compares two decimals in a type that holds both, and there may be none.
        if isinstance(column, pl.Decimal) and given.is_decimal() and all(_fits(value, column) for value in values):
            return list(values)
        if column != given:
            raise _left_to_polars()
        # Both order text by its bytes, and take NaN for equal to itself and greater than any number.
        if column in (pl.String, pl.Boolean, pl.Float32, pl.Float64):
            return list(values)
        try:
            if column == pl.Date:
                return [date(1970, 1, 1) + timedelta(days=days) for days in values.to_physical()]
            if isinstance(column, pl.Datetime) and column.time_unit != "ns":
                epoch = datetime(1970, 1, 1, tzinfo=UTC if column.time_zone else None)
                unit = timedelta(microseconds=1000 if column.time_unit == "ms" else 1)
                return [epoch + count * unit for count in values.to_physical()]
        except OverflowError:
            pass
        raise _left_to_polars()


def _evaluate(node: Any) -> pl.Series:
    """The value of a scalar literal, as a series of one."""
    match node:
        # JSON spells NaN and the infinities as null.
        case {"Literal": {"Scalar": dict(scalar)}} if None not in scalar.values():
            return pl.select(pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")).to_series()
    raise _left_to_polars()


def _fits(value: Decimal, column: pl.Decimal) -> bool:
    scale: int = column.scale
    precision: int = column.precision or 38
    return -int(value.as_tuple().exponent) <= scale and value.adjusted() < precision - scale


def _left_to_polars() -> UnsupportedError:
    return UnsupportedError("The filter has no exact form in SQL. Apply it after the scan.")
