"""The configs that describe a table, and those that are refused."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dbt.adapters.lochan.statements import quote_name, quote_text
from dbt_common.exceptions import CompilationError

DIRECTORY_FORMATS = ("parquet", "orc", "csv", "json", "text")
FILE_FORMATS = (*DIRECTORY_FORMATS, "paimon", "iceberg")
PRIMARY_KEY = "primary-key"

_BUCKETS = "Use `bucket(n, column)` in an Iceberg table's partition_by, or a Paimon table's property `bucket`."
_LOCATION = "Remove it: a model's files go in the warehouse."
# dbt's own configs and other adapters', each with its remedy.
_UNSUPPORTED = {
    "grants": "Give access in the catalog or the store.",
    "indexes": "Sort the files with OPTIMIZE in a post_hook.",
    "cluster_by": "Sort the files with OPTIMIZE in a post_hook.",
    "liquid_clustered_by": "Sort the files with OPTIMIZE in a post_hook.",
    "zorder": "Sort the files with OPTIMIZE in a post_hook.",
    "clustered_by": _BUCKETS,
    "buckets": _BUCKETS,
    "location": _LOCATION,
    "location_root": _LOCATION,
    "external_location": _LOCATION,
    "external_volume": _LOCATION,
    "catalog_name": "Name the catalog in the profile's target.",
    "format": "Use file_format.",
    "table_format": "Use file_format.",
    "table_type": "Use file_format.",
    "partitioned_by": "Use partition_by.",
    "partitions": "insert_overwrite replaces the partitions that the model has rows for.",
    "options": "Use tblproperties.",
    "properties": "Use tblproperties.",
    "table_properties": "Use tblproperties.",
    "primary_key": f"Set `{PRIMARY_KEY}` in a Paimon table's tblproperties.",
}


def refuse_unsupported(config: Any) -> None:
    """`config` is a node's, as Jinja has it."""
    for name, remedy in _UNSUPPORTED.items():
        if config.get(name):
            raise CompilationError(f"lochan does not support the config `{name}`. {remedy}")
    if config.get("materialized") == "materialized_view":
        raise CompilationError("lochan has no `materialized_view`. Use a table or an incremental model.")
    node = config.model
    if getattr(config.get("contract"), "enforced", False) and (
        node.constraints or any(column.constraints for column in node.columns.values())
    ):
        raise CompilationError("lochan does not support a contract's `constraints`. Use data tests.")


@dataclass(frozen=True)
class Layout:
    """What cannot change once a table exists."""

    file_format: str | None
    partition_by: str
    primary_key: str

    def key_columns(self) -> set[str]:
        """The columns that the partitions and the primary key are made from, in lower case."""
        terms = re.split(r"[,()]", re.sub(r"\w+\s*\(", "", f"{self.partition_by},{self.primary_key}"))
        return {name for term in terms if (name := term.strip(' "`').lower())}

    def differences(self, wanted: Layout) -> list[str]:
        """A config that names no format accepts any."""
        pairs = {
            "file_format": (self.file_format or "", wanted.file_format or self.file_format or ""),
            "partition_by": (self.partition_by, wanted.partition_by),
            PRIMARY_KEY: (self.primary_key, wanted.primary_key),
        }
        return [
            f"`{name}` is {configured or 'not set'}, but the table has {actual or 'none'}"
            for name, (actual, configured) in pairs.items()
            if _normalized(actual) != _normalized(configured)
        ]


def _normalized(keys: str) -> str:
    """Without quotes, spaces and capitals, and with `days(c)` as `day(c)`."""
    return re.sub(r"\b(year|month|day|hour)s\(", r"\1(", re.sub(r'["`\s]', "", keys.lower()))


@dataclass(frozen=True)
class TableConfig:
    layout: Layout
    #: Without the primary key, which is in the layout.
    properties: dict[str, str]
    comment: str

    @staticmethod
    def of(config: Any) -> TableConfig:
        file_format = config.get("file_format")
        check_file_format(file_format)
        keys = config.get("partition_by") or []
        keys = [keys] if isinstance(keys, str) else keys
        if not isinstance(keys, list | tuple) or not all(isinstance(key, str) for key in keys):
            raise CompilationError(f"`partition_by` cannot be {keys}. Give a column's name, or a list of them.")
        given = config.get("tblproperties") or {}
        if not isinstance(given, Mapping):
            raise CompilationError("`tblproperties` is not a mapping. Write it as {'key': 'value'}.")
        properties = {
            key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in given.items()
        }
        terms = ", ".join(quote_name(key) if key.isidentifier() else key for key in keys)
        layout = Layout(file_format, terms, properties.pop(PRIMARY_KEY, ""))
        return TableConfig(layout, properties, relation_comment(config))

    def clauses_to_create(self, default_format: str | None) -> str:
        layout = self.layout
        file_format = layout.file_format or default_format
        check_file_format(file_format)
        key = {PRIMARY_KEY: layout.primary_key} if layout.primary_key else {}
        return (
            (f" using {file_format}" if file_format else "")
            + (f" partitioned by ({layout.partition_by})" if layout.partition_by else "")
            + self._description(self.properties | key)
        )

    def clauses_to_replace(self) -> str:
        """CREATE OR REPLACE keeps the layout."""
        return self._description(self.properties)

    def _description(self, properties: Mapping[str, str]) -> str:
        comment = f" comment {quote_text(self.comment)}" if self.comment else ""
        return comment + (f" {properties_clause(properties)}" if properties else "")


def check_file_format(file_format: object) -> None:
    if file_format is not None and file_format not in FILE_FORMATS:
        raise CompilationError(f"`file_format` cannot be {file_format}. It takes {', '.join(FILE_FORMATS)}.")


def relation_comment(config: Any) -> str:
    return str(config.model.description) if config.persist_relation_docs() else ""


def properties_clause(properties: Mapping[str, str]) -> str:
    pairs = (f"{quote_text(key)} = {quote_text(value)}" for key, value in properties.items())
    return f"tblproperties ({', '.join(pairs)})"
