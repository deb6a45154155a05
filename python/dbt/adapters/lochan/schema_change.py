"""What `on_schema_change` does to an incremental model's table."""

from __future__ import annotations

from dataclasses import dataclass, field

import pyarrow as pa
from dbt.adapters.lochan.column import table_type
from dbt_common.exceptions import CompilationError

MODES = ("ignore", "fail", "append_new_columns", "sync_all_columns")


@dataclass
class SchemaChange:
    #: The columns that the run writes.
    written: list[str]
    #: Names with their types.
    added: dict[str, str] = field(default_factory=dict)
    widened: dict[str, str] = field(default_factory=dict)
    #: These go only after the run's rows have landed, so that a failed run loses nothing.
    dropped: list[str] = field(default_factory=list)


def plan(mode: str, model: pa.Schema, table: pa.Schema, common: pa.Schema | None) -> SchemaChange:
    """`common` has the types that hold the values of both the model and the table. sync_all_columns needs it."""
    in_model, in_table = _types(model), _types(table)
    added = {column.name: table_type(column.type) for column in model if column.name.lower() not in in_table}
    missing = [name for name in table.names if name.lower() not in in_model]
    if mode == "fail":
        retyped = [name for name in in_model if name in in_table and not _is_stored_as(in_model[name], in_table[name])]
        if added or missing or retyped:
            raise CompilationError(
                f"The model's columns are not the table's, and `on_schema_change` is fail. New: {list(added)}. "
                f"Missing: {missing}. Of another type: {retyped}. Run with --full-refresh, or choose "
                "append_new_columns or sync_all_columns."
            )
    if mode != "sync_all_columns":
        return SchemaChange(model.names, added)
    assert common is not None
    widened = {name: kind for name, kind in _types(common).items() if in_table.get(name, kind) != kind}
    return SchemaChange(model.names, added, widened, missing)


def _types(schema: pa.Schema) -> dict[str, str]:
    return {column.name.lower(): table_type(column.type) for column in schema}


def _is_stored_as(selected: str, stored: str) -> bool:
    """Iceberg has no small integers."""
    return selected == stored or (selected in ("TINYINT", "SMALLINT") and stored == "INT")
