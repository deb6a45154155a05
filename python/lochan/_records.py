"""Plain values. All can be pickled, and none holds a password, key or token."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class WriteSummary:
    """What a published write did."""

    table: str
    #: An earlier run made this write, so this one changed nothing.
    landed_before: bool
    rows: int
    files: int
    bytes: int
    deleted_files: int
    #: The rows deleted or replaced. None if only reading the old files would tell.
    deleted_rows: int | None
    #: Set for DELETE, UPDATE, MERGE and REPLACE WHERE. `deleted_rows` then counts only the rows that are gone.
    inserted_rows: int | None = None
    updated_rows: int | None = None
    #: The partitions written, as `dt=2026-05-01/hh=3`.
    partitions: list[str]
    marked_partitions: int
    #: The table's version that the write made, as `Table.history` shows it. None if it committed nothing.
    version: int | None = None
    #: For a Paimon table: the new snapshot, and the number of attempts that its commit took.
    snapshot_id: int | None
    attempts: int
    #: The time that each phase took.
    seconds: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Partition:
    """None stands for unknown, which is never the same as zero."""

    name: str
    record_count: int | None
    file_size_in_bytes: int | None
    file_count: int | None
    last_update_time: datetime | None
    done: bool


@dataclass(frozen=True)
class RecoveryStep:
    table: str
    #: `finish`, `abort`, `abandon`, `stop`, `sweep`, `unlock`, `wait` or `leave`.
    action: str
    detail: str


@dataclass(frozen=True)
class ScanTask:
    """A part of a scan, which any process can give to `Lake.read`."""

    files: tuple[str, ...]
    size: int
    _saved: bytes = field(repr=False)


@dataclass(frozen=True)
class PendingWrite:
    """A write that has begun. Workers give it to `Lake.stage`, and one process to `Lake.commit` or `Lake.abort`."""

    table: str
    id: str
    _saved: bytes = field(repr=False)


@dataclass(frozen=True)
class StagedFiles:
    """The files that one task staged for a pending write. Readers cannot see them yet."""

    task: int
    rows: int
    _saved: bytes = field(repr=False)
