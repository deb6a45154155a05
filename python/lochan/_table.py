from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from lochan import _changes, _html, _native
from lochan._arguments import (
    Frame,
    PartitionValues,
    as_frame,
    as_names,
    as_partitions,
    as_terms,
    checked,
    duration_millis,
    instant_millis,
)
from lochan._progress import showing_progress
from lochan._records import Partition, PendingWrite, WriteSummary
from lochan._rows import Scan
from lochan._unread import UnreadQueries

if TYPE_CHECKING:
    import pyarrow as pa

#: Runs `Connection.count_rows` on each batch of files, for example on a cluster, and returns the counts in order.
RowCounter = Callable[[list[bytes]], list[int | None]]


class Table:
    """A table of any kind. Its attributes are as of `Lake.table`; each method sees the table as it then is."""

    def __init__(
        self, connection: _native.Connection, name: str, row_counter: RowCounter | None, unread: UnreadQueries
    ) -> None:
        self._connection = connection
        self._row_counter = row_counter
        self._unread = unread
        self._name, kind, location, partition_keys, primary_keys, self._schema = connection.describe(name)
        self.name: str = ".".join(self._name)
        self.kind: Literal["directory", "paimon", "iceberg"] = kind
        self.location: str = location
        self.partition_keys: list[str] = partition_keys
        self.primary_keys: list[str] = primary_keys

    def __repr__(self) -> str:
        return f"<lochan.Table {self.name} ({self.kind})>"

    def _repr_html_(self) -> str:
        about = f"{self.name}: {self.kind} table at {self.location}"
        if self.partition_keys:
            about += f", partitioned by {', '.join(self.partition_keys)}"
        if self.primary_keys:
            about += f", with the primary key {', '.join(self.primary_keys)}"
        return _html.paragraph(about) + self.scan()._repr_html_()

    @property
    def schema(self) -> pa.Schema:
        import pyarrow as pa

        return pa.schema(self._schema)

    def scan(
        self,
        columns: Iterable[str] | None = None,
        where: str | None = None,
        *,
        version: int | str | None = None,
        as_of: datetime | None = None,
    ) -> Scan:
        """`where` is a condition in SQL. `version` is a number from `history`, a tag or a branch."""
        checked("where", where, str, "a condition in SQL, as text")
        names = None if columns is None else as_names(columns)
        chosen = None if version is None else str(version)
        request = _native.ScanRequest(self._name, names, where or "", chosen, instant_millis("as_of", as_of))
        return Scan(self._connection, request)

    def to_lazy(self, *, version: int | str | None = None, as_of: datetime | None = None) -> Any:
        """A Polars LazyFrame. Each `collect` reads the table anew, and only the columns and files that it needs."""
        from lochan._polars import lazy_frame

        return lazy_frame(lambda columns, where: self.scan(columns, where, version=version, as_of=as_of))

    def append(
        self, frame: Frame, *, partition: PartitionValues | None = None, commit_id: str | None = None
    ) -> WriteSummary:
        """Adds rows; in a table with a primary key, upserts them.

        Columns go by name, and those left out are null. `partition` gives keys that the frame may leave out. A write
        that has landed under `commit_id` is not repeated.
        """
        return self._write(frame, _request(False, partition, None, commit_id))

    def overwrite(
        self,
        frame: Frame,
        *,
        partition: PartitionValues | None = None,
        dynamic: bool | None = None,
        commit_id: str | None = None,
    ) -> WriteSummary:
        """As INSERT OVERWRITE: replaces the partitions that the frame has rows for, or else all under `partition`.

        `dynamic=False` without `partition` replaces the whole table. `dynamic=True` never empties a partition.
        """
        return self._write(frame, _request(True, partition, dynamic, commit_id))

    def delete(self, where: str, *, commit_id: str | None = None) -> WriteSummary:
        """As DELETE. `where` is a condition in SQL."""
        return self._change(_changes.delete(_changes.quoted(*self._name), where), commit_id)

    def update(
        self, values: Mapping[str, str], where: str | None = None, *, commit_id: str | None = None
    ) -> WriteSummary:
        """As UPDATE. `values` has an expression in SQL for each column to set, so text needs its quotes."""
        return self._change(_changes.update(_changes.quoted(*self._name), values, where), commit_id)

    def merge(
        self,
        frame: Frame,
        on: str | Iterable[str],
        *,
        matched: Literal["update", "delete"] | None = "update",
        not_matched: Literal["insert"] | None = "insert",
        not_matched_by_source: Literal["delete"] | None = None,
        commit_id: str | None = None,
    ) -> WriteSummary:
        """As MERGE, with the rows that are equal in the columns `on` as matches. By default it upserts.

        To update or insert, the frame needs all of the table's columns. For anything else, give the statement and the
        frame to `Lake.sql`.
        """
        columns = [on] if isinstance(on, str) else as_names(on)
        statement = _changes.merge(_changes.quoted(*self._name), columns, matched, not_matched, not_matched_by_source)
        return self._change(statement, commit_id, {_changes.SOURCE: as_frame(frame)})

    def history(self) -> pa.Table:
        """As DESCRIBE HISTORY: one row for each commit, newest first."""
        return self._system_table("history")

    def restore(
        self,
        version: int | str | None = None,
        *,
        as_of: datetime | None = None,
        where: str | None = None,
        commit_id: str | None = None,
    ) -> WriteSummary:
        """As RESTORE, to a version or a time. `where` is a condition in SQL on the partition keys."""
        return self._change(
            _changes.restore(_changes.quoted(*self._name), version, instant_millis("as_of", as_of), where), commit_id
        )

    def optimize(
        self,
        where: str | None = None,
        *,
        order_by: str | Iterable[str] | None = None,
        zorder_by: str | Iterable[str] | None = None,
    ) -> WriteSummary:
        """As OPTIMIZE: joins small files, or sorts all files by these columns."""
        return self._change(_changes.optimize(_changes.quoted(*self._name), where, order_by, zorder_by), None)

    def vacuum(self, *, retain: timedelta | None = None) -> None:
        """As VACUUM: deletes what only the versions older than `retain` need. `timedelta(0)` erases deleted rows."""
        self._sql(_changes.vacuum(_changes.quoted(*self._name), retain), "", {})

    def begin_append(
        self, *, partition: PartitionValues | None = None, commit_id: str | None = None, schema: object = None
    ) -> PendingWrite:
        """Starts an `append` that many processes stage. An Arrow `schema` is checked against the table at once."""
        return self._begin(schema, _request(False, partition, None, commit_id))

    def begin_overwrite(
        self,
        *,
        partition: PartitionValues | None = None,
        dynamic: bool | None = None,
        commit_id: str | None = None,
        schema: object = None,
    ) -> PendingWrite:
        """The same for an `overwrite`."""
        return self._begin(schema, _request(True, partition, dynamic, commit_id))

    def partitions(self) -> list[Partition]:
        rows = self._system_table("partitions").select(range(len(fields(Partition)))).to_pylist()
        return [Partition(name=row.pop("partition"), **row) for row in rows]

    def analyze(self, partition: PartitionValues | None = None, *, noscan: bool = False) -> None:
        """As ANALYZE TABLE: stores the statistics of all partitions, or of those under `partition`."""
        self._connection.analyze(self._name, as_terms(partition), noscan, self._row_counter)

    def mark_done(self, *partitions: str | PartitionValues) -> int:
        """Writes `_SUCCESS` for each partition, given as `"dt=2026-05-01,hh=3"` or as a dict. Returns the count.

        Leading keys alone stand for all the partitions that exist under them.
        """
        self._unread.before_write()
        return self._connection.mark_done(self._name, as_partitions(partitions))

    def wait(
        self,
        *partitions: str | PartitionValues,
        timeout: float | timedelta | None = None,
        newer_than: datetime | None = None,
        count: int | None = None,
    ) -> None:
        """Returns once all the partitions are marked done. Raises TimedOutError after `timeout` seconds.

        With `count`, each may have only leading keys, and that many partitions under it must be done. If none is given,
        those of the whole table count.
        """
        self._connection.wait(
            self._name,
            as_partitions(partitions),
            duration_millis("timeout", timeout),
            instant_millis("newer_than", newer_than),
            checked("count", count, int, "a whole number"),
        )

    def _system_table(self, kind: str) -> pa.Table:
        request = _native.ScanRequest((self._name[0], f"{self._name[1]}${kind}"), None, "", None, None)
        return Scan(self._connection, request).to_arrow()

    def _write(self, frame: Frame, request: _native.WriteRequest) -> WriteSummary:
        with showing_progress():
            self._unread.before_write()
            if isinstance(frame, Scan) and frame._connection is self._connection:
                return WriteSummary(**self._connection.write_scan(self._name, request, frame._request))
            return WriteSummary(**self._connection.write(self._name, request, as_frame(frame)))

    def _sql(self, statement: str, commit_id: str, frames: dict[str, Frame]) -> dict[str, Any] | None:
        with showing_progress():
            self._unread.before_statement()
            _, write, _ = self._connection.sql(statement, commit_id, frames, [])
        return write

    def _change(self, statement: str, commit_id: str | None, frames: dict[str, Frame] | None = None) -> WriteSummary:
        write = self._sql(statement, checked("commit_id", commit_id, str, "text") or "", frames or {})
        assert write is not None
        return WriteSummary(**write)

    def _begin(self, schema: object, request: _native.WriteRequest) -> PendingWrite:
        self._unread.before_write()
        return PendingWrite(self.name, *self._connection.begin(self._name, request, schema))


def _request(
    overwrite: bool, partition: PartitionValues | None, dynamic: bool | None, commit_id: str | None
) -> _native.WriteRequest:
    checked("dynamic", dynamic, bool, "True or False")
    return _native.WriteRequest(
        overwrite, as_terms(partition), dynamic, checked("commit_id", commit_id, str, "text") or ""
    )
