"""A target in profiles.yml."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from dbt.adapters.contracts.connection import Credentials
from dbt_common.exceptions import DbtConfigError

import lochan

#: dbt's names have three parts. Its schema is a lochan database, and its database is always this word.
DATABASE = "lochan"


@dataclass
class LochanCredentials(Credentials):
    database: str = DATABASE
    schema: str = "default"
    warehouse: str | None = None
    #: A profile in lochan's own configuration file.
    profile: str | None = None
    #: The kind of the tables whose config names none.
    file_format: str | None = None
    # These two may hold secrets. They are untyped because dbt's message about a wrong type quotes the value.
    catalog: Any = field(default=None, repr=False)
    options: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.catalog, str | None):
            raise DbtConfigError("The target's `catalog` is not text. Give the catalog's address.")
        if not isinstance(self.options, Mapping | None):
            raise DbtConfigError("The target's `options` is not a mapping. Write each option as `key: value`.")

    @classmethod
    def __pre_deserialize__(cls, data: dict[str, Any]) -> Any:
        known = ("warehouse", "catalog", "options", "profile", "file_format", "schema", "database")
        if unknown := sorted(data.keys() - {*known, "type", "threads"}):
            raise DbtConfigError(f"A lochan target has no setting `{unknown[0]}`. It takes {', '.join(known)}.")
        return super().__pre_deserialize__(data)

    @property
    def type(self) -> str:
        return "lochan"

    @property
    def unique_field(self) -> str:
        return self.warehouse or self.profile or self.schema

    def _connection_keys(self) -> tuple[str, ...]:
        """What `dbt debug` prints, and what `target` holds in Jinja."""
        return ("database", "schema", "warehouse", "profile", "file_format")

    def connect(self) -> lochan.Lake:
        return lochan.connect(self.warehouse, catalog=self.catalog, options=self.options, profile=self.profile)
