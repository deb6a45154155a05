"""The SQL behind `Table.delete`, `Table.update` and `Table.merge`."""

from __future__ import annotations

from collections.abc import Mapping

from lochan._arguments import checked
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


def delete(table: str, where: str) -> str:
    return f"DELETE FROM {table} WHERE {bracketed('where', where)}"


def update(table: str, values: Mapping[str, str], where: str | None) -> str:
    if not isinstance(values, Mapping) or not values:
        raise InvalidArgumentError("values takes a dict of columns and SQL expressions, as in {'n': 'n + 1'}.")
    assignments = ", ".join(f"{quoted(name)} = {bracketed(f'values[{name!r}]', sql)}" for name, sql in values.items())
    return f"UPDATE {table} SET {assignments}" + ("" if where is None else f" WHERE {bracketed('where', where)}")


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
