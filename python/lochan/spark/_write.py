"""Spark's writes. Each method runs in a process of its own, on a copy of the writer as it was made."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import DataSourceArrowWriter, WriterCommitMessage
from pyspark.sql.types import StructType

from lochan._errors import Error, InvalidArgumentError
from lochan._lake import ConnectionSettings
from lochan._records import PendingWrite, StagedFiles
from lochan.spark._options import OVERWRITE_MODE, Options, check_session, is_dynamic, task_setting
from lochan.spark._types import arrow_schema, check_zones

_SESSION_MODE = f"spark.sql.sources.{OVERWRITE_MODE}"


@dataclass(frozen=True)
class TaskResult(WriterCommitMessage):  # type: ignore[misc]
    dynamic: bool
    files: StagedFiles
    #: True if the mode is static only because that is Spark's default, and the user did not ask for it.
    by_default: bool


class Writer(DataSourceArrowWriter):  # type: ignore[misc]
    """Spark gives `commit` the result of one attempt of each task, so retried and speculative attempts add no rows.

    Only tasks can see the session's overwrite mode. Unless an option sets the mode, the writer therefore begins both a
    static and a dynamic write. The tasks stage into one of them, and `commit` aborts the other.
    """

    def __init__(
        self, settings: ConnectionSettings, given: Mapping[str, str], schema: StructType, overwrite: bool
    ) -> None:
        options = Options(given)
        name, partition, commit_id = options.table(), options.partition("partition"), options.text("commit-id")
        mode = options.text(OVERWRITE_MODE)
        modes = [False, True] if mode is None else [is_dynamic(OVERWRITE_MODE, mode)]
        self._settings = options.with_remaining(settings)
        self._names_partition = partition is not None
        self._schema = arrow_schema(schema)
        self._writes: dict[bool, PendingWrite] = {}
        with self._settings.connect() as lake:
            table = lake.table(name)
            check_zones(table.name, table.schema, self._schema)
            if not overwrite:
                self._writes[False] = table.begin_append(partition=partition, commit_id=commit_id, schema=self._schema)
                return
            try:
                for dynamic in modes if table.partition_keys else [False]:
                    self._writes[dynamic] = table.begin_overwrite(
                        partition=partition, dynamic=dynamic, commit_id=commit_id, schema=self._schema
                    )
            except Error:
                self.abort([])
                raise

    def write(self, iterator: Iterator[pa.RecordBatch]) -> TaskResult:
        check_session(task_setting)
        dynamic = _session_is_dynamic() if len(self._writes) > 1 else next(iter(self._writes))
        # The batches' own schema has the session's zone, and perhaps large strings.
        first = list(itertools.islice(iterator, 1))
        rows = pa.RecordBatchReader.from_batches(
            first[0].schema if first else self._schema, itertools.chain(first, iterator)
        )
        by_default = len(self._writes) > 1 and not self._names_partition and task_setting(_SESSION_MODE) is None
        with self._settings.connect() as lake:
            files = lake.stage(self._writes[dynamic], rows, task=TaskContext.get().partitionId())
        return TaskResult(dynamic, files, by_default)

    def commit(self, messages: list[TaskResult]) -> None:
        (dynamic,) = {task.dynamic for task in messages}
        with self._settings.connect() as lake:
            lake._commit(self._writes[dynamic], [task.files for task in messages], must_cover=messages[0].by_default)
            if unused := self._writes.get(not dynamic):
                # The rows are published. If the abort fails, `lochan recover` ends the unused write.
                with contextlib.suppress(Error):
                    lake.abort(unused)

    def abort(self, messages: list[TaskResult | None]) -> None:
        with self._settings.connect() as lake:
            for write in self._writes.values():
                lake.abort(write)


def _session_is_dynamic() -> bool:
    # An unset mode means static, provided that the session's settings reached this task. Every session has a name,
    # so a missing name shows that they did not.
    if task_setting("spark.app.name") is None:
        raise InvalidArgumentError(
            f"Spark did not tell its tasks {_SESSION_MODE}, so it is unclear what to replace. "
            f"Give the writer the option {OVERWRITE_MODE}."
        )
    return is_dynamic(_SESSION_MODE, task_setting(_SESSION_MODE) or "static")
