"""Casts that fail where INSERT and MERGE would round or cut a value."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dbt.adapters.lochan.statements import quote_name, quote_text


@dataclass(frozen=True)
class StoredColumn:
    table: str
    name: str
    #: As a query has it.
    query_type: str
    #: As the table declares it. Only this one has the precision of a time.
    declared_type: str
    #: Whether the partitions or the primary key are made from it.
    is_key: bool

    def may_change(self, selected_type: str) -> bool:
        return selected_type != self.query_type or self._step_in_microseconds() > 1

    def cast(self, value: str, selected_type: str, materialized: str) -> str:
        """SQL that gives `value` the column's type, and fails unless casting it back gives the same value.

        It checks values and not types, so that a bare NULL, or a wide type with small values, is still accepted.
        """
        stored = f"try_cast({value} as {self.query_type})"
        if self.query_type == "VARCHAR":
            return stored
        changes = f"try_cast({stored} as {selected_type}) is distinct from ({value})"
        if (step := self._step_in_microseconds()) > 1:
            changes += f" or epoch_us({stored}) % {step} != 0"
        before = f"The column {self.name} of {self.table} is {self.declared_type}, which cannot hold the value "
        after = f" ({selected_type}) unchanged. {self._remedy(selected_type, materialized)}"
        message = f"concat({quote_text(before)}, left(cast({value} as varchar), 100), {quote_text(after)})"
        return f"case when {changes} then error({message}) else {stored} end"

    def _step_in_microseconds(self) -> int:
        time = re.match(r"TIME\w*\(([0-5])\)", self.declared_type)
        return int(10 ** (6 - int(time[1]))) if time else 1

    def _remedy(self, selected_type: str, materialized: str) -> str:
        if self.is_key:
            return "The type of a key cannot change. Round or cast it in the query, or drop the table."
        if materialized != "snapshot":
            return (
                "Round or cast it in the model, run with --full-refresh, or widen the column, as the "
                "`on_schema_change` sync_all_columns does where it can."
            )
        name = quote_name(self.name)
        return (
            "Round or cast it in the snapshot's query, or give the column a type that holds the old and the new "
            f"values, as in: CREATE OR REPLACE TABLE {self.table} AS "
            f"SELECT * REPLACE (CAST({name} AS {selected_type}) AS {name}) FROM {self.table}"
        )
