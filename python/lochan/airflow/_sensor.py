from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from airflow.sdk import BaseSensorOperator, Context

from lochan._errors import InvalidArgumentError, NotFoundError, StorageError, TimedOutError
from lochan._lake import Lake
from lochan._table import Table
from lochan.airflow._hook import LochanHook


class LochanPartitionSensor(BaseSensorOperator):
    """Waits until partitions are marked done, as `Table.wait` does. Between two looks it holds no worker.

    `partitions` is a dict of keys and values, or a list of them. With `count`, each has only leading keys, and that
    many partitions under it must be done. `newer_than` is a datetime or ISO 8601 text, in UTC unless it has an offset.

    It goes on waiting through an outage of the catalog or the store. It fails if access is denied, if a partition's
    writer has died in its commit, or if the table is missing, unless `wait_for_table` is set.
    """

    template_fields: Sequence[str] = ("table", "partitions", "count", "newer_than")

    def __init__(
        self,
        *,
        table: str,
        partitions: Mapping[str, object] | Sequence[Mapping[str, object]] = (),
        count: int | str | None = None,
        newer_than: datetime | str | None = None,
        wait_for_table: bool = False,
        lochan_conn_id: str | None = None,
        profile: str | None = None,
        mode: str = "reschedule",
        **kwargs: Any,
    ) -> None:
        super().__init__(mode=mode, **kwargs)
        self.table = table
        self.partitions = partitions
        self.count = count
        self.newer_than = newer_than
        self.wait_for_table = wait_for_table
        self.lochan_conn_id = lochan_conn_id
        self.profile = profile

    def poke(self, context: Context) -> bool:
        partitions, count, newer_than = self._partitions(), self._count(), self._newer_than()
        try:
            with LochanHook(self.lochan_conn_id, self.profile).get_conn() as lake:
                table = self._find_table(lake)
                if table is None:
                    return False
                table.wait(*partitions, count=count, newer_than=newer_than, timeout=0)
        except TimedOutError as pending:
            self.log.info("%s", pending)
            return False
        except StorageError as outage:
            self.log.warning("%s Still waiting.", outage)
            return False
        return True

    def _find_table(self, lake: Lake) -> Table | None:
        try:
            return lake.table(self.table)
        except NotFoundError as missing:
            if not self.wait_for_table:
                raise
            self.log.info("%s Still waiting.", missing)
            return None

    def _partitions(self) -> list[Mapping[str, object]]:
        """Text such as `dt=x,hh=3` is refused: a comma in a templated value would change its meaning."""
        partitions = [self.partitions] if isinstance(self.partitions, Mapping) else list(self.partitions)
        if not all(isinstance(partition, Mapping) for partition in partitions):
            raise InvalidArgumentError(f"partitions cannot be {self.partitions!r}. Write each as {{'key': value}}.")
        return partitions

    def _count(self) -> int | None:
        try:
            return None if self.count is None else int(self.count)
        except ValueError:
            raise InvalidArgumentError(f"count cannot be {self.count!r}. It takes a whole number.") from None

    def _newer_than(self) -> datetime | None:
        if self.newer_than is None:
            return None
        try:
            time = datetime.fromisoformat(str(self.newer_than))
        except ValueError:
            raise InvalidArgumentError(f"newer_than cannot be {self.newer_than!r}. It takes ISO 8601.") from None
        return time if time.tzinfo else time.replace(tzinfo=UTC)
