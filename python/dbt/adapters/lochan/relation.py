"""Names of tables and views."""

from __future__ import annotations

from dataclasses import dataclass

from dbt.adapters.base import BaseRelation
from dbt.adapters.contracts.relation import ComponentName
from dbt.adapters.lochan.credentials import DATABASE


@dataclass(frozen=True, eq=False, repr=False)
class LochanRelation(BaseRelation):
    """One without a schema is a temporary view."""

    #: Otherwise dbt names the subquery that stands for a table in `--empty`, and the model's own alias cannot follow.
    require_alias: bool = False

    def render(self) -> str:
        """Any other database than the adapter's own stays in the name, so that it cannot be taken for that one."""
        named = self.include(database=False) if self.database == DATABASE else self
        return str(BaseRelation.render(named))

    def _is_exactish_match(self, field: ComponentName, value: str) -> bool:
        """lochan folds names to lower case, also in quotes."""
        return bool(self.path.get_lowered_part(field) == value.lower())
