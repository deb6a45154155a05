"""Spark's reads. A Python process beside the driver plans the tasks, and the executors' processes read them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from lochan._errors import InvalidArgumentError
from lochan._lake import ConnectionSettings, Lake
from lochan._rows import Scan
from lochan.spark._filters import as_condition
from lochan.spark._options import Options, check_session, task_setting
from lochan.spark._types import arrow_schema, for_spark, spark_schema


@dataclass(frozen=True)
class ReadRequest:
    """What a reader's options ask for."""

    table: str
    columns: list[str] | None
    conditions: list[str]
    version: str | None
    as_of: datetime | None
    task_size: int
    push_filters: bool
    settings: ConnectionSettings

    @staticmethod
    def of(settings: ConnectionSettings, given: Mapping[str, str]) -> ReadRequest:
        options = Options(given)
        columns, where = options.text("columns"), options.text("where")
        return ReadRequest(
            table=options.table(),
            columns=None if columns is None else [name.strip() for name in columns.split(",")],
            conditions=[where] if where else [],
            version=options.text("version"),
            as_of=options.instant("as-of"),
            task_size=options.size("task-size", 128 << 20),
            push_filters=options.flag("push-filters"),
            settings=options.with_remaining(settings),
        )

    def scan(self, lake: Lake) -> Scan:
        # The line break ends a comment in the user's condition.
        where = " AND ".join(f"({condition}\n)" for condition in self.conditions)
        return lake.table(self.table).scan(self.columns, where, version=self.version, as_of=self.as_of)

    def stored_schema(self) -> pa.Schema:
        with self.settings.connect() as lake:
            return self.scan(lake).schema

    def schema(self) -> StructType:
        return spark_schema(self.stored_schema())

    def reader(self, schema: StructType) -> Reader:
        """`schema` comes from an earlier call of `schema()`, or from the user."""
        narrowed = replace(self, columns=schema.fieldNames())
        stored = narrowed.stored_schema()
        for wanted, found in zip(schema, spark_schema(stored), strict=True):
            if wanted.dataType.simpleString() != found.dataType.simpleString():
                raise InvalidArgumentError(
                    f"The column {wanted.name} of {self.table} is {found.dataType.simpleString()}, not "
                    f"{wanted.dataType.simpleString()}. Load the table without a schema, and then cast the column."
                )
        return (FilteringReader if self.push_filters else Reader)(narrowed, stored, arrow_schema(schema))


class Reader(DataSourceReader):  # type: ignore[misc]
    def __init__(self, request: ReadRequest, stored: pa.Schema, wanted: pa.Schema) -> None:
        self._request = request
        self._stored = stored
        self._wanted = wanted

    def partitions(self) -> list[InputPartition]:
        with self._request.settings.connect() as lake:
            tasks = self._request.scan(lake).tasks(self._request.task_size)
        return [InputPartition(task) for task in tasks] or [InputPartition(None)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        check_session(task_setting)
        if partition.value is not None:
            with self._request.settings.connect() as lake:
                for batch in lake.read(partition.value).batches():
                    yield for_spark(batch, self._wanted)


class FilteringReader(Reader):
    """Accepts pushed-down filters. It is used only with the option push-filters, because it can lose rows.

    Spark caches one plan for all scans of a loaded DataFrame: the plan for the filters that it pushed last. A later
    scan with other filters, or none, reuses that plan without calling Python.
    """

    def pushFilters(self, filters: list[Filter]) -> list[Filter]:
        conditions = [as_condition(one, self._stored) for one in filters]
        self._request = replace(self._request, conditions=[*self._request.conditions, *filter(None, conditions)])
        return [one for one, condition in zip(filters, conditions, strict=True) if condition is None]
