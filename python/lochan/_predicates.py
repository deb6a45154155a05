"""Writes an engine's filters as SQL conditions for `Table.scan`. Names and values are always quoted or escaped.

A filter with no exact SQL form raises UnsupportedError, and the engine then applies it itself. Every condition is
in parentheses or is a function call, so conditions can be combined freely.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from decimal import Decimal

from lochan._errors import UnsupportedError

_COMPARISONS = {"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}
_TEXT_TESTS = {"starts_with", "ends_with", "contains"}
_MAX_DIGITS = 38


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise UnsupportedError(f"SQL cannot name a column {name!r}. Rename the column.")
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A datetime with a zone is an instant, and one without is a TIMESTAMP."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int() if abs(value) < 10**_MAX_DIGITS:
            return str(int(value))
        case float():
            return f"'{float(value)!r}'::DOUBLE"
        case Decimal() if value.is_finite():
            return _decimal(value)
        case str():
            return _text(value)
        case bytes() | bytearray():
            return f"unhex('{value.hex()}')"
        case datetime() if getattr(value, "nanosecond", 0) == 0:
            return _timestamp(value)
        case date() if not isinstance(value, datetime):
            return f"DATE '{value.isoformat()}'"
        case time() if value.tzinfo is None:
            return f"TIME '{value.isoformat()}'"
    raise _no_literal(value)


def condition(column: str, operator: str, value: object) -> str:
    """`operator` is one of SQL's comparisons, `starts_with`, `ends_with` or `contains`."""
    if operator in _COMPARISONS:
        return f"({identifier(column)} {operator} {literal(value)})"
    if operator in _TEXT_TESTS:
        return f"{operator}({identifier(column)}, {literal(value)})"
    raise UnsupportedError(f"A filter's operator cannot be {operator!r}. Apply the filter after the scan.")


def is_in(column: str, values: Iterable[object]) -> str:
    listed = ", ".join(map(literal, values))
    return f"({identifier(column)} IN ({listed}))" if listed else "(FALSE)"


def is_null(column: str) -> str:
    return f"({identifier(column)} IS NULL)"


def negation(inner: str) -> str:
    return f"(NOT {inner})"


def all_of(conditions: Iterable[str]) -> str:
    return f"({' AND '.join(conditions) or 'TRUE'})"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or 'FALSE'})"


def _text(value: str) -> str:
    try:
        encoded = value.encode()
    except UnicodeEncodeError:
        raise _no_literal(value) from None
    return f"decode(unhex('{encoded.hex()}'))" if "\0" in value else "'" + value.replace("'", "''") + "'"


def _decimal(value: Decimal) -> str:
    scale = max(0, -int(value.as_tuple().exponent))
    digits = max(1, max(0, value.adjusted() + 1) + scale)
    if digits > _MAX_DIGITS:
        raise _no_literal(value)
    return f"'{value:f}'::DECIMAL({digits}, {scale})"


def _timestamp(value: datetime) -> str:
    if value.utcoffset() is None:
        return f"TIMESTAMP '{value.isoformat(' ')}'"
    try:
        return f"TIMESTAMPTZ '{value.astimezone(UTC).isoformat(' ')}'"
    except OverflowError:
        raise _no_literal(value) from None


def _no_literal(value: object) -> UnsupportedError:
    return UnsupportedError(f"SQL has no exact literal for {value!r}. Apply the filter after the scan.")
