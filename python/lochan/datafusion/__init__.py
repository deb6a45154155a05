"""lochan's tables in a DataFusion session."""

from __future__ import annotations

from datetime import datetime
from typing import NoReturn

import datafusion.catalog

from lochan._errors import InvalidArgumentError, NotFoundError, UnsupportedError
from lochan._lake import Lake
from lochan._predicates import identifier
from lochan._table import Table
from lochan.datafusion._dataset import Dataset

__all__ = ["catalog", "table"]

_TASK_SIZE = 32 << 20


def catalog(lake: Lake, *, task_size: int = _TASK_SIZE) -> datafusion.catalog.CatalogProvider:
    """For `SessionContext.register_catalog_provider`. Each query sees the current databases and tables."""
    return _Catalog(lake, _checked(task_size))


def table(
    lake: Lake,
    name: str,
    *,
    version: int | str | None = None,
    as_of: datetime | None = None,
    task_size: int = _TASK_SIZE,
) -> datafusion.catalog.Table:
    """For `SessionContext.register_table`. The columns are fixed by this call; each query reads the rows again.

    `version` and `as_of` are as in `Table.scan`. The scan is split into tasks of about `task_size` stored bytes.
    """
    return Dataset(lake, lake.table(name), _checked(task_size), version, as_of).as_table()


class _Catalog(datafusion.catalog.CatalogProvider):  # type: ignore[misc]
    def __init__(self, lake: Lake, task_size: int) -> None:
        self._lake = lake
        self._task_size = task_size

    def schema_names(self) -> set[str]:
        return set(self._lake.sql("SHOW DATABASES").to_arrow().column(0).to_pylist())

    def schema(self, name: str) -> _Database:
        # Nothing is looked up yet, because DataFusion reports any failure here as a missing table.
        return _Database(self._lake, name, self._task_size)

    def register_schema(self, name: str, schema: object) -> NoReturn:
        raise _read_only(f"create the database {name}")

    def deregister_schema(self, name: str, cascade: bool = False) -> NoReturn:
        raise _read_only(f"drop the database {name}")


class _Names(list[str]):
    """DataFusion declares `table_names` as a method, but reads it as an attribute. This serves as both."""

    def __call__(self) -> set[str]:
        return set(self)


class _Database(datafusion.catalog.SchemaProvider):  # type: ignore[misc]
    def __init__(self, lake: Lake, name: str, task_size: int) -> None:
        self._lake = lake
        self._name = name
        self._task_size = task_size

    @property
    def table_names(self) -> _Names:
        return _Names(self._lake.sql(f"SHOW TABLES IN {identifier(self._name)}").to_arrow().column(0).to_pylist())

    def table(self, name: str) -> datafusion.catalog.Table | None:
        found = self._find(name)
        return None if found is None else Dataset(self._lake, found, self._task_size).as_table()

    def table_exist(self, name: str) -> bool:
        return self._find(name) is not None

    def register_table(self, name: str, table: object) -> NoReturn:
        raise _read_only(f"create the table {self._name}.{name}")

    def deregister_table(self, name: str, cascade: bool = False) -> NoReturn:
        raise _read_only(f"drop the table {self._name}.{name}")

    def _find(self, name: str) -> Table | None:
        try:
            return self._lake.table(f"{identifier(self._name)}.{identifier(name)}")
        except NotFoundError:
            return None


def _checked(task_size: int) -> int:
    if not isinstance(task_size, int) or task_size < 1:
        raise InvalidArgumentError(f"task_size cannot be {task_size!r}. It takes a whole number of bytes, at least 1.")
    return task_size


def _read_only(action: str) -> UnsupportedError:
    return UnsupportedError(f"DataFusion cannot {action}, because it only reads lochan's tables. Use Lake.sql.")
