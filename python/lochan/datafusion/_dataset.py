"""A table as a pyarrow dataset, the one kind of table provider that DataFusion takes from Python code."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from types import SimpleNamespace

import datafusion
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from lochan._errors import StaleReadError
from lochan._lake import Lake
from lochan._predicates import identifier
from lochan._records import ScanTask
from lochan._table import Table
from lochan.datafusion._expressions import Node, columns_of, parse
from lochan.datafusion._filter import matching_rows
from lochan.datafusion._pruning import implied_condition


@dataclass
class Fragment:
    """One of DataFusion's partitions. It is also the scanner, since its columns and filter are already fixed."""

    lake: Lake
    projected_schema: pa.Schema
    filter: Node
    tasks: list[ScanTask]

    def scanner(self, schema: pa.Schema, **_: object) -> Fragment:
        return self

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        for task in self.tasks:
            for batch in self.lake.read(task).batches():
                rows = matching_rows(batch, self.filter)
                if len(rows):
                    yield rows.select(self.projected_schema.names)


class Dataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
    """Implements only what DataFusion calls. The inherited methods have no C++ dataset, so never give it to users."""

    def __init__(
        self, lake: Lake, table: Table, task_size: int, version: int | str | None = None, as_of: datetime | None = None
    ) -> None:
        self._lake = lake
        self._table = table
        self._task_size = task_size
        self._version = version
        self._as_of = as_of
        self._schema = table.scan(version=version, as_of=as_of).schema
        self._true_column = "true"
        while self._true_column in self._schema.names:
            self._true_column += "_"
        # DataFusion passes the columns only to `scanner`, and then calls `get_fragments` on the same thread.
        self._planning = threading.local()

    @property
    def schema(self) -> pa.Schema:
        return self._schema.append(pa.field(self._true_column, pa.bool_()))

    def as_table(self) -> datafusion.catalog.Table:
        """A view of this dataset, because on a bare one DataFusion fails at `NULL OR x` and `NULL AND x`.

        DataFusion cannot convert either filter to a pyarrow expression, and notices only after it has chosen to push
        the filter down. A temporary view is planned separately, so filters reach it already simplified, and
        `NULL OR x` is not pushed down. For `NULL AND x`, the view has a filter of its own, on a synthetic column that
        is always true, so that the conjunction never starts with NULL.
        """
        true_column, *columns = (datafusion.col(identifier(name)) for name in [self._true_column, *self._schema.names])
        frame = datafusion.SessionContext.global_ctx().read_table(self)
        return frame.filter(true_column).select(*columns).into_view(temporary=True)

    def scanner(self, columns: list[str], filter: pc.Expression) -> SimpleNamespace:
        self._planning.schema = pa.schema([self._schema.field(name) for name in columns], self._schema.metadata)
        return SimpleNamespace(projected_schema=self._planning.schema)

    def get_fragments(self, filter: pc.Expression) -> list[Fragment]:
        projected = vars(self._planning).pop("schema")
        node = parse(filter, self._true_column)
        tasks = self._plan(projected.names, node)
        return [Fragment(self._lake, projected, node, group) for group in _balance(tasks)]

    def _plan(self, columns: list[str], node: Node) -> list[ScanTask]:
        columns = list(dict.fromkeys(columns + columns_of(node)))
        where = implied_condition(node, self._schema)
        scan = self._table.scan(columns, where, version=self._version, as_of=self._as_of)
        for name, now in zip(columns, scan.schema, strict=True):
            if now != self._schema.field(name):
                raise StaleReadError(
                    f"The column {name} of {self._table.name} has changed since DataFusion was given the table. "
                    "Register the table again."
                )
        return scan.tasks(self._task_size)


def _balance(tasks: list[ScanTask]) -> list[list[ScanTask]]:
    """At most one group for each core: DataFusion starts all partitions at once, and each open task holds memory."""
    count = max(1, min(len(tasks), len(os.sched_getaffinity(0))))
    groups: list[list[ScanTask]] = [[] for _ in range(count)]
    sizes = [0] * count
    for task in sorted(tasks, key=lambda task: -task.size):
        lightest = sizes.index(min(sizes))
        groups[lightest].append(task)
        sizes[lightest] += task.size
    return groups
