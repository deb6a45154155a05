"""The operators of a write: routers, parallel writers and one committer.

Flink tells a Python function of the end of its input in one way only: in batch mode, a keyed function's timer fires
after the key's last record, and never when a task is cancelled or fails. So each writer has one key, and is also sent
a trigger record, which sets the timer even if the writer gets no rows. The committer has one key too.
"""

from __future__ import annotations

import logging
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa
from pyflink.common import Row, RowKind, Types, WatermarkStrategy
from pyflink.common.watermark_strategy import TimestampAssigner
from pyflink.datastream import DataStream, KeyedCoProcessFunction, KeyedProcessFunction, KeyedStream, MapFunction
from pyflink.java_gateway import get_gateway

from lochan._errors import InvalidArgumentError, NotPublishedError, UnsupportedError
from lochan._lake import Lake
from lochan._records import PendingWrite, StagedFiles
from lochan.flink._task_writer import TaskWriter
from lochan.flink._types import from_flink

_END_OF_TIME = 2**63 - 1
_log = logging.getLogger("lochan.flink")


@dataclass(frozen=True)
class WritePlan:
    connect: Callable[[], Lake]
    write: PendingWrite
    row_type: pa.StructType
    #: The positions of the fields that belong to the primary key, and whether each is stored as a number. None if the
    #: table has no such key.
    primary_key: list[tuple[int, bool]] | None
    #: Flink's key for each writer.
    keys: list[int]


def needs_batch_mode(table: str) -> UnsupportedError:
    return UnsupportedError(
        f"Cannot write {table} in Flink's streaming mode, where checkpoints, savepoints and a stop with drain would "
        "commit a part of the rows. Set execution.runtime-mode to BATCH."
    )


def writer_keys(writers: int) -> list[int]:
    """Keys that Flink sends to the subtasks 0, 1, ... of an operator with as many key groups as subtasks."""
    gateway = get_gateway()
    flink = gateway.jvm.org.apache.flink
    assign = flink.runtime.state.KeyGroupRangeAssignment.assignKeyToParallelOperator
    row = flink.types.Row(1)
    found: dict[int, int] = {}
    key = 0
    while len(found) < writers:
        row.setField(0, key)
        found.setdefault(assign(row, writers, writers), key)
        key += 1
    return [found[writer] for writer in range(writers)]


def _canonical_text(value: object, is_number: bool) -> str:
    """Text to hash for a key's value. It is the same in every process, and the same for 1.5 and 1.50."""
    if is_number:
        try:
            return repr(float(Decimal(str(value))) + 0.0)
        except InvalidOperation:
            pass
    return repr(value)


class _Route(MapFunction):  # type: ignore[misc]
    """Gives Row(the writer's key, the values)."""

    def __init__(self, plan: WritePlan) -> None:
        self._plan = plan

    def open(self, context: Any) -> None:
        self._convert = from_flink(self._plan.row_type)
        self._round_robin = context.get_index_of_this_subtask()

    def map(self, row: Row) -> Row:
        plan = self._plan
        if isinstance(row, Row) and row.get_row_kind() != RowKind.INSERT:
            raise UnsupportedError(
                f"Cannot write a changelog to {plan.write.table}: a row is of the kind {row.get_row_kind().name}. "
                "Write only inserts; in a table with a primary key, they are upserts."
            )
        if row is None:
            raise InvalidArgumentError(f"Cannot write None to {plan.write.table}. Filter such records out.")
        try:
            values = self._convert(row)
        except (TypeError, ValueError) as failure:
            raise InvalidArgumentError(
                f"Cannot write a row to {plan.write.table}: {failure}. Make its values fit the stream's type."
            ) from failure
        self._round_robin += 1
        choice = self._round_robin
        if plan.primary_key is not None:
            choice = zlib.crc32(
                ",".join(_canonical_text(values[at], number) for at, number in plan.primary_key).encode()
            )
        return Row(plan.keys[choice % len(plan.keys)], values)


class _SequenceNumbers(TimestampAssigner):  # type: ignore[misc]
    _seen = 0

    def extract_timestamp(self, *_: object) -> int:
        self._seen += 1
        return self._seen


class _Write(KeyedCoProcessFunction):  # type: ignore[misc]
    def __init__(self, plan: WritePlan) -> None:
        self._plan = plan
        self._writers: dict[int, TaskWriter] = {}
        self._lake: Lake | None = None

    def open(self, context: Any) -> None:
        # The mode may have been changed since the write was added to the job.
        if not getattr(context, "_in_batch_execution_mode", False):
            raise needs_batch_mode(self._plan.write.table)
        self._lake = self._plan.connect()

    def process_element1(self, values: tuple[Any, ...], context: Any) -> None:
        self._writer(context.get_current_key()).add(values)

    def process_element2(self, _: int, context: Any) -> None:
        context.timer_service().register_event_time_timer(_END_OF_TIME)

    def on_timer(self, _: int, context: Any) -> Iterator[Row]:
        yield Row(0, self._writer(context.get_current_key()).finish())

    def close(self) -> None:
        for writer in self._writers.values():
            writer.discard()  # Does nothing to a writer that has finished.
        if self._lake:
            self._lake.close()

    def _writer(self, key: int) -> TaskWriter:
        if key not in self._writers:
            assert self._lake is not None
            plan = self._plan
            self._writers[key] = TaskWriter(self._lake, plan.write, plan.row_type, plan.keys.index(key))
        return self._writers[key]


class _Commit(KeyedProcessFunction):  # type: ignore[misc]
    def __init__(self, plan: WritePlan) -> None:
        self._plan = plan
        self._staged: list[StagedFiles] = []

    def process_element(self, staged: StagedFiles, context: Any) -> None:
        self._staged.append(staged)
        context.timer_service().register_event_time_timer(_END_OF_TIME)

    def on_timer(self, _: int, context: Any) -> list[None]:
        plan = self._plan
        if missing := sorted(set(range(len(plan.keys))) - {staged.task for staged in self._staged}):
            raise NotPublishedError(
                f"Did not commit to {plan.write.table}: the writers {missing} did not report the end of their input. "
                "Run the job again."
            )
        with plan.connect() as lake:
            summary = lake.commit(plan.write, self._staged)
        _log.info("Committed %s", summary)
        return []


def add_operators(env: Any, rows: DataStream, plan: WritePlan) -> None:
    table, writers = plan.write.table, len(plan.keys)
    record = Types.ROW([Types.INT(), Types.PICKLED_BYTE_ARRAY()])
    routed = rows.map(_Route(plan), record).name(f"Route to {table}")
    if plan.primary_key is not None:
        # Flink sorts a writer's input by key and timestamp, and keeps no other order.
        routed = routed.assign_timestamps_and_watermarks(
            WatermarkStrategy.no_watermarks().with_timestamp_assigner(_SequenceNumbers())
        )
    _inherit_parallelism(routed, rows)

    triggers = env.from_collection([Row(key, key) for key in plan.keys], Types.ROW([Types.INT(), Types.INT()]))
    triggers.name(f"Writers of {table}")
    staged = _keyed(routed).connect(_keyed(triggers)).process(_Write(plan), record)
    staged.name(f"Write {table}").set_parallelism(writers).set_max_parallelism(writers)
    _keyed(staged).process(_Commit(plan)).name(f"Commit {table}").force_non_parallel()


def _keyed(records: DataStream) -> KeyedStream:
    """Keys records that are already Row(key, value). `key_by` would start more Python workers to wrap them."""
    key_type = Types.ROW([Types.INT()]).get_java_type_info()
    keyed = records._j_data_stream.keyBy(get_gateway().jvm.KeyByKeySelector(), key_type)
    return KeyedStream(keyed, records.get_type().get_field_types()[1], records)


def _inherit_parallelism(stream: DataStream, origin: DataStream) -> None:
    """Gives the operators after `origin` its parallelism. Otherwise Flink would rebalance the rows and reorder them."""
    first, step = origin._j_data_stream.getTransformation(), stream._j_data_stream.getTransformation()
    while step.getId() != first.getId():
        step.setParallelism(first.getParallelism(), first.isParallelismConfigured())
        step = step.getInputs()[0]
