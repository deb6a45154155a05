from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context

from lochan._errors import InvalidArgumentError
from lochan._records import WriteSummary
from lochan.airflow._commit_id import commit_id
from lochan.airflow._hook import LochanHook


class LochanSqlOperator(BaseOperator):
    """Runs a statement, or a list of them in one session. A retry skips each write that has landed.

    `sql` is not a template. `parameters` are, and each is one value wherever the SQL has `:name`.

    A task that is cleared skips its landed writes too. `repeat_when_cleared` makes it write again, which suits an
    overwrite or a merge, and would double an append.

    Returns the table, version, rows and landed_before of each write.
    """

    template_fields: Sequence[str] = ("parameters",)

    def __init__(
        self,
        *,
        sql: str | Sequence[str],
        parameters: Mapping[str, object] | None = None,
        repeat_when_cleared: bool = False,
        lochan_conn_id: str | None = None,
        profile: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sql = sql
        self.parameters = parameters
        self.repeat_when_cleared = repeat_when_cleared
        self.lochan_conn_id = lochan_conn_id
        self.profile = profile
        self._statements = _checked_statements(self.task_id, sql)

    def execute(self, context: Context) -> list[dict[str, object]]:
        writes = []
        with LochanHook(self.lochan_conn_id, self.profile).get_conn() as lake:
            for step, statement in enumerate(self._statements):
                step_id = commit_id(context, step, repeat_when_cleared=self.repeat_when_cleared)
                result = lake.sql(statement, self.parameters, commit_id=step_id)
                # A query that checks the data fails only when it reaches the bad row.
                for _ in result.batches():
                    pass
                if result.note:
                    self.log.info("%s", result.note)
                if result.write:
                    writes.append(self._report(result.write, step_id))
        return writes

    def _report(self, write: WriteSummary, step_id: str) -> dict[str, object]:
        if write.landed_before:
            self.log.warning(
                "An earlier try has written to %s under the commit id %s, so this one wrote nothing.%s",
                write.table,
                step_id,
                "" if self.repeat_when_cleared else " For a cleared task to write again, set repeat_when_cleared.",
            )
        else:
            self.log.info(
                "Wrote %d rows to %s as version %s, under %s.", write.rows, write.table, write.version, step_id
            )
        return {name: getattr(write, name) for name in ("table", "version", "rows", "landed_before")}


def _checked_statements(task_id: str, sql: str | Sequence[str]) -> list[str]:
    statements = list(sql) if isinstance(sql, list | tuple) else [sql]
    texts = [statement for statement in statements if isinstance(statement, str)]
    if not texts or len(texts) != len(statements):
        raise InvalidArgumentError(f"The sql of the task {task_id} must be a statement, or a list of them, as text.")
    for statement in texts:
        if template := re.search(r"\{\{\s*[A-Za-z_].*?\}\}", statement, re.DOTALL):
            raise InvalidArgumentError(
                f"The sql of the task {task_id} holds {template[0]}, but it is not a template. "
                f"Write :name there, and give parameters={{'name': '{template[0]}'}}."
            )
    return texts
