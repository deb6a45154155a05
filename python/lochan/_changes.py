"""The SQL behind the methods of `Table` that change or maintain it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta

from lochan._arguments import as_names, checked
from lochan._errors import InvalidArgumentError

#: The name under which a merge's frame is passed to its statement.
SOURCE = "merge_source"


def quoted(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def bracketed(name: str, expression: str) -> str:
    """The line break keeps a comment at the end of the expression from hiding the bracket."""
    if not checked(name, expression, str, "an expression in SQL, as text"):
        raise InvalidArgumentError(f"{name} cannot be empty. Give an expression in SQL, such as 'true'.")
    return f"({expression}\n)"


def optional_where(where: str | None) -> str:
    return "" if where is None else f" WHERE {bracketed('where', where)}"


def delete(table: str, where: str) -> str:
    return f"DELETE FROM {table} WHERE {bracketed('where', where)}"


def update(table: str, values: Mapping[str, str], where: str | None) -> str:
    if not isinstance(values, Mapping) or not values:
        raise InvalidArgumentError("values takes a dict of columns and SQL expressions, as in {'n': 'n + 1'}.")
    assignments = ", ".join(f"{quoted(name)} = {bracketed(f'values[{name!r}]', sql)}" for name, sql in values.items())
    return f"UPDATE {table} SET {assignments}" + optional_where(where)


def clause(name: str, choice: str | None, choices: Mapping[str, str]) -> str:
    if choice is not None and choice not in choices:
        raise InvalidArgumentError(f"{name} cannot be {choice!r}. It takes {', '.join(map(repr, choices))} or None.")
    return "" if choice is None else f" WHEN {name.replace('_', ' ').upper()} THEN {choices[choice]}"


def merge(table: str, on: list[str], matched: str | None, not_matched: str | None, by_source: str | None) -> str:
    clauses = (
        clause("matched", matched, {"update": "UPDATE SET *", "delete": "DELETE"})
        + clause("not_matched", not_matched, {"insert": "INSERT *"})
        + clause("not_matched_by_source", by_source, {"delete": "DELETE"})
    )
    if not on or not clauses:
        raise InvalidArgumentError("A merge needs at least one column in `on`, and at least one action.")
    condition = " AND ".join(f"{quoted('t', column)} = {quoted('s', column)}" for column in on)
    return f"MERGE INTO {table} AS t USING {SOURCE} AS s ON {condition}{clauses}"


def restore(table: str, version: int | str | None, as_of_millis: int | None, where: str | None) -> str:
    if (version is None) == (as_of_millis is None) or isinstance(version, bool):
        raise InvalidArgumentError("restore takes either a version or as_of. Give one.")
    if version is None:
        target = f"TIMESTAMP AS OF make_timestamptz({as_of_millis} * 1000)"
    else:
        target = "VERSION AS OF '" + str(version).replace("'", "''") + "'"
    return f"RESTORE TABLE {table}{optional_where(where)} TO {target}"


def optimize(
    table: str, where: str | None, order_by: str | Iterable[str] | None, zorder_by: str | Iterable[str] | None
) -> str:
    if order_by is not None and zorder_by is not None:
        raise InvalidArgumentError("optimize takes order_by or zorder_by, and not both.")
    statement = f"OPTIMIZE {table}{optional_where(where)}"
    for words, columns in (("ORDER BY", order_by), ("ZORDER BY", zorder_by)):
        if columns is not None:
            names = [columns] if isinstance(columns, str) else as_names(columns)
            statement += f" {words} ({', '.join(quoted(name) for name in names)})"
    return statement


def vacuum(table: str, retain: timedelta | None) -> str:
    if checked("retain", retain, timedelta, "a timedelta, such as timedelta(hours=24)") is None:
        return f"VACUUM {table}"
    assert retain is not None
    if retain < timedelta(0):
        raise InvalidArgumentError("retain cannot be negative. With timedelta(0), no old version is kept.")
    return f"VACUUM {table} RETAIN {retain / timedelta(hours=1):.12f} HOURS"
