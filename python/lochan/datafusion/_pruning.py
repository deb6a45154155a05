"""Derives from DataFusion's filter a condition for `Table.scan`, which may keep more rows but never fewer."""

from __future__ import annotations

import pyarrow as pa

from lochan import _predicates
from lochan._errors import UnsupportedError
from lochan.datafusion._expressions import COMPARISONS, CONNECTIVES, Call, Column, Literal, Node


def implied_condition(node: Node, schema: pa.Schema, outcome: bool = True) -> str | None:
    """Holds for every row for which `node` is `outcome`. None if it would rule out nothing."""
    match node:
        case Literal(value):
            return None if value.as_py() is outcome else _predicates.any_of([])
        case Call("invert", [inner]):
            return implied_condition(inner, schema, not outcome)
        case Call(function, arguments) if function in CONNECTIVES:
            parts = [part for argument in arguments if (part := implied_condition(argument, schema, outcome))]
            if (function == "and_kleene") == outcome:
                return _predicates.all_of(parts) if parts else None
            return _predicates.any_of(parts) if len(parts) == len(arguments) else None
    try:
        condition = _equivalent_condition(node, schema)
    except (UnsupportedError, OverflowError, ValueError):  # Neither Python nor SQL can hold every value of Arrow's.
        return None
    return _predicates.negation(condition) if condition and not outcome else condition


def _equivalent_condition(node: Node, schema: pa.Schema) -> str | None:
    match node:
        case Column(name):
            return _predicates.condition(name, "=", True)
        case Call(_, [Column(name), *_]) if "timestamp[ns, tz" in str(schema.field(name).type):
            return None  # SQL cannot hold such a column.
        case Call("is_null", [Column(name)]):
            return _predicates.is_null(name)
        case Call("is_valid", [Column(name)]):
            return _predicates.negation(_predicates.is_null(name))
        case Call(function, [Column(name), Literal(value)]) if _compares_the_same(schema.field(name).type):
            if function == "is_in":
                return _predicates.is_in(name, value.as_py())
            return _predicates.condition(name, COMPARISONS[function], value.as_py())
    return None


def _compares_the_same(kind: pa.DataType) -> bool:
    """DuckDB and DataFusion differ on a negative NaN, on nulls inside a value, and on nanoseconds."""
    return not (pa.types.is_floating(kind) or pa.types.is_nested(kind) or getattr(kind, "unit", None) == "ns")
