from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal, NoReturn

from lochan import _native
from lochan._arguments import (
    IMPLEMENTATION,
    Frame,
    Location,
    as_frame,
    as_names,
    as_options,
    as_parameters,
    check_implementation,
    checked,
    duration_millis,
)
from lochan._errors import InvalidArgumentError
from lochan._progress import showing_progress
from lochan._records import PendingWrite, RecoveryStep, ScanTask, StagedFiles, WriteSummary
from lochan._rows import Result
from lochan._secrets import Secret, by_reference, revealed
from lochan._table import RowCounter, Table
from lochan._unread import UnreadQueries


class Lake:
    """A warehouse and its catalog. Threads may share one. `sql` calls run one at a time, others concurrently."""

    def __init__(self, connection: _native.Connection) -> None:
        self._connection = connection
        self._row_counter: RowCounter | None = None
        self._unread = UnreadQueries()

    def __enter__(self) -> Lake:
        return self

    def __exit__(self, *failure: object) -> None:
        # The block's own error must be neither delayed nor replaced by an unread query's.
        if failure and failure[0] is not None:
            self._unread.clear()
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Lake may hold secrets, so it cannot be pickled. Call lochan.connect in each process.")

    def close(self) -> None:
        """Closes the connections. Rows that are being read can be read to their end.

        Raises the error of a query whose result was dropped unread, and closes all the same.
        """
        try:
            self._unread.before_close()
        finally:
            self._unread.clear()
            self._connection.close()

    def sql(
        self,
        statement: str,
        parameters: Mapping[str, object] | None = None,
        /,
        *,
        commit_id: str | None = None,
        **frames: Frame,
    ) -> Result:
        """Runs one statement. `:name` stands for one of `parameters`, and its query can read each of `frames` once.

        It computes the first 32 MiB of a query's rows. If nobody looks at a larger result, this thread's next statement
        first runs that query to its end, and raises its error.
        """
        inputs = {name: as_frame(frame) for name, frame in frames.items()}
        with showing_progress():
            self._unread.before_statement()
            rows, write, note = self._connection.sql(
                statement, commit_id or "", inputs, as_parameters(parameters or {})
            )
        result = Result(rows, WriteSummary(**write) if write else None, note)
        if rows.has_more_to_compute:
            result._on_open = self._unread.add(statement, rows, result)
        return result

    def table(self, name: str) -> Table:
        """`name` is `table`, `database.table` or `catalog.database.table`, as in SQL."""
        return Table(self._connection, name, self._row_counter, self._unread)

    def read(self, task: ScanTask) -> Result:
        """The rows of one of `Scan.tasks`."""
        return Result(self._connection.read(task._saved))

    def stage(self, write: PendingWrite, frame: Frame, *, task: int) -> StagedFiles:
        """Stores a task's rows where nobody sees them. Tasks are numbered from 0; a retry keeps its number."""
        if not 0 <= task < 2**31:
            raise InvalidArgumentError(f"A task's number cannot be {task}. Number the tasks from 0.")
        return StagedFiles(task, *self._connection.stage(write._saved, task, as_frame(frame)))

    def commit(self, write: PendingWrite, staged: Iterable[StagedFiles]) -> WriteSummary:
        """Publishes exactly these files, and discards those of all other attempts. A repeat changes nothing."""
        return self._commit(write, staged, must_cover=False)

    def _commit(self, write: PendingWrite, staged: Iterable[StagedFiles], *, must_cover: bool) -> WriteSummary:
        """With `must_cover`, an overwrite is refused if it would clear a partition that gets no rows."""
        parts = [files._saved for files in staged]
        with showing_progress():
            self._unread.before_write()
            return WriteSummary(**self._connection.commit(write._saved, parts, must_cover))

    def abort(self, write: PendingWrite) -> None:
        """Ends a write and discards what is staged. It never touches what a commit has published or may publish."""
        self._connection.abort(write._saved)

    def recover(
        self, table: str | None = None, *, older_than: float | timedelta | None = None, abandon: bool = False
    ) -> list[RecoveryStep]:
        """As `lochan recover`: finishes or undoes what dead writers left, in one table or in all."""
        steps = self._connection.recover(table or "", duration_millis("older_than", older_than), abandon)
        return [RecoveryStep(*step) for step in steps]


@dataclass(frozen=True, repr=False)
class ConnectionSettings:
    """The arguments of `connect`, made independent of the working directory and environment. They may hold secrets."""

    warehouse: str
    catalog: str | Secret
    options: dict[str, str | Secret]

    @staticmethod
    def of(
        warehouse: Location | None,
        catalog: str | Secret | None,
        options: Mapping[str, object] | None,
        profile: str | None = None,
    ) -> ConnectionSettings:
        if warehouse is None and catalog is None and profile is None:
            profile = os.environ.get("LOCHAN_PROFILE") or None
        if checked("profile", profile, str, "a name, as text") is not None:
            its_warehouse, its_catalog, its_options = _native.read_profile(str(profile))
            warehouse = its_warehouse if warehouse is None else warehouse
            catalog = its_catalog if catalog is None else catalog
            options = {**its_options, **(options or {})}
        elif warehouse is None and catalog is None:
            warehouse, catalog = os.environ.get("LOCHAN_WAREHOUSE"), os.environ.get("LOCHAN_CATALOG")
        warehouse, catalog = os.fspath(warehouse or ""), catalog or ""
        # With a REST catalog, the warehouse is a name.
        if warehouse and not re.match(r"\w+:", warehouse) and not re.match(r"(iceberg\+)?https?://", revealed(catalog)):
            warehouse = os.path.abspath(warehouse)
        if isinstance(catalog, str) and re.match("sqlite:[^/:]", catalog):
            catalog = "sqlite:" + os.path.abspath(catalog.removeprefix("sqlite:"))
        given = as_options(options)
        check_implementation(IMPLEMENTATION, given.pop(IMPLEMENTATION, None))
        return ConnectionSettings(warehouse, catalog, given)

    def without_secrets(self) -> ConnectionSettings:
        """A copy with each secret replaced by a reference, which is safe to pickle into a job."""
        options = {
            key: by_reference(value) if isinstance(value, str) and _native.is_secret(key) else value
            for key, value in self.options.items()
        }
        catalog = self.catalog
        if isinstance(catalog, str) and re.search(r"://[^/@]*:.*@|[?&;](password|token)=", catalog, re.IGNORECASE):
            catalog = by_reference(catalog)
        return replace(self, catalog=catalog, options=options)

    def connect(self) -> Lake:
        return Lake(_native.Connection(self.warehouse, revealed(self.catalog), _revealed(self.options)))


def _revealed(options: Mapping[str, str | Secret]) -> dict[str, str]:
    return {key: revealed(value) for key, value in options.items()}


def connect(
    warehouse: Location | None = None,
    *,
    catalog: str | Secret | None = None,
    options: Mapping[str, object] | None = None,
    profile: str | None = None,
) -> Lake:
    """Takes what `--warehouse`, `--catalog`, `-o` and `--profile` take. It checks them, but connects only when it must.

    The other arguments override the profile's settings. Without a warehouse, a catalog or a profile, LOCHAN_PROFILE
    names the profile. If that is not set, LOCHAN_WAREHOUSE and LOCHAN_CATALOG are used.
    """
    return ConnectionSettings.of(warehouse, catalog, options, profile).connect()


def write_dataset(
    frame: Frame,
    location: Location,
    *,
    partition_by: str | Iterable[str] = (),
    mode: Literal["append", "overwrite_partitions", "overwrite"] = "append",
    format: Literal["parquet", "orc", "csv", "json"] = "parquet",
    options: Mapping[str, object] | None = None,
    commit_id: str | None = None,
) -> WriteSummary:
    """Writes a Hive-style directory with lochan's commit, and without a catalog.

    `overwrite_partitions` replaces the partitions that the frame has rows for, and `overwrite` replaces all.
    `options` are those of a connection or of a directory table.
    """
    if mode not in ("append", "overwrite_partitions", "overwrite"):
        raise InvalidArgumentError(f"The mode cannot be {mode!r}. It takes append, overwrite_partitions or overwrite.")
    request = _native.WriteRequest(mode != "append", [], mode == "overwrite_partitions", commit_id or "")
    keys = as_names(partition_by)
    settings = _revealed(as_options(options))
    with showing_progress():
        write = _native.write_dataset(as_frame(frame), os.fspath(location), keys, format, settings, request)
    return WriteSummary(**write)
