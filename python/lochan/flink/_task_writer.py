"""Flink pushes rows and `Lake.stage` pulls them, so a thread and a bounded queue connect the two."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from lochan._errors import NotPublishedError
from lochan._lake import Lake
from lochan._records import PendingWrite, StagedFiles

_BATCH_ROWS = 4096
_MAX_QUEUED_BATCHES = 2


class TaskWriter:
    """Stages one task's rows on a background thread as they are added."""

    def __init__(self, lake: Lake, write: PendingWrite, row_type: pa.StructType, task: int) -> None:
        self._row_type = row_type
        self._rows: list[tuple[Any, ...]] = []
        self._changed = threading.Condition()
        self._batches: deque[pa.RecordBatch] = deque()
        self._complete = False
        self._discarded = False
        self._outcome: StagedFiles | BaseException | None = None
        self._thread = threading.Thread(target=self._stage, args=(lake, write, task), daemon=True)
        self._thread.start()

    def add(self, row: tuple[Any, ...]) -> None:
        if self._complete:
            raise NotPublishedError("Flink gave a writer a row after the end of its input. Run the job in batch mode.")
        self._rows.append(row)
        if len(self._rows) == _BATCH_ROWS:
            self._enqueue_batch()

    def finish(self) -> StagedFiles:
        if self._rows:
            self._enqueue_batch()
        with self._changed:
            self._complete = True
            self._changed.notify_all()
        self._thread.join()
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        assert self._outcome is not None
        return self._outcome

    def discard(self) -> None:
        with self._changed:
            self._discarded = True
            self._changed.notify_all()
        self._thread.join()

    def _enqueue_batch(self) -> None:
        batch = pa.RecordBatch.from_struct_array(pa.array(self._rows, self._row_type))
        self._rows = []
        with self._changed:
            self._changed.wait_for(lambda: len(self._batches) < _MAX_QUEUED_BATCHES or self._outcome is not None)
            if isinstance(self._outcome, BaseException):
                raise self._outcome
            # Once the write is committed, `stage` returns without taking any rows.
            if self._outcome is None:
                self._batches.append(batch)
                self._changed.notify_all()

    def _dequeue_batches(self) -> Iterator[pa.RecordBatch]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._batches or self._complete or self._discarded)
                if self._discarded:
                    raise InterruptedError("The writer was closed before the end of its input.")
                if not self._batches:
                    return
                batch = self._batches.popleft()
                self._changed.notify_all()
            yield batch

    def _stage(self, lake: Lake, write: PendingWrite, task: int) -> None:
        outcome: StagedFiles | BaseException
        try:
            stream = pa.RecordBatchReader.from_batches(pa.schema(self._row_type), self._dequeue_batches())
            outcome = lake.stage(write, stream, task=task)
        except BaseException as failure:
            outcome = failure
        with self._changed:
            self._outcome = outcome
            self._changed.notify_all()
