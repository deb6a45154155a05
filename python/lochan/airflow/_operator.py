from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context
from jinja2 import TemplateNotFound

from lochan._errors import AlreadyExistsError, InvalidArgumentError, NotFoundError
from lochan._records import WriteSummary
from lochan.airflow._commit_id import commit_id
from lochan.airflow._hook import LochanHook

_FILE_NAME = re.compile(r"\S+\.sql", re.IGNORECASE)


class LochanSqlOperator(BaseOperator):
    """Runs a statement, or a list of them in one session. A retry skips each write that has landed.

    `sql` is not a template. `parameters` are, and each is one value wherever the SQL has `:name`. In place of a
    statement, `sql` can name a `.sql` file that holds one, in the DAG's folder or its `template_searchpath`.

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
        statements = [self._read(text) if _FILE_NAME.fullmatch(text) else text for text in self._statements]
        writes = []
        with LochanHook(self.lochan_conn_id, self.profile).get_conn() as lake:
            for step, statement in enumerate(statements):
                step_id = commit_id(context, step, repeat_when_cleared=self.repeat_when_cleared)
                try:
                    result = lake.sql(statement, self.parameters, commit_id=step_id)
                except AlreadyExistsError as failure:
                    if step_id not in str(failure):
                        raise
                    raise AlreadyExistsError(self._changed_write_message(step, failure)) from None
                # A query that checks the data fails only when it reaches the bad row.
                for _ in result.batches():
                    pass
                if result.note:
                    self.log.info("%s", result.note)
                if result.write:
                    writes.append(self._report(result.write, step_id))
        return writes

    def _read(self, name: str) -> str:
        """Finds the file where Airflow finds templates, but does not render it."""
        missing = NotFoundError(
            f"The sql of the task {self.task_id} names the file {name}, which is not in the DAG's folder or its "
            "template_searchpath. Give a path from one of them, without `..`."
        )
        if not self.has_dag():
            raise missing
        environment = self.dag.get_template_env()
        try:
            text = str(environment.loader.get_source(environment, name)[0])
        except TemplateNotFound:
            raise missing from None
        _refuse_template(f"The file {name} of the task {self.task_id}", text)
        return text.removeprefix("\N{BYTE ORDER MARK}")

    def _changed_write_message(self, step: int, failure: AlreadyExistsError) -> str:
        return (
            f"Statement {step + 1} of the task {self.task_id} has landed in an earlier try, with other SQL or other "
            "values, so this try cannot skip it. If a value comes from SET VARIABLE, write its query as a subquery "
            "of the statement instead, as in WHERE id > (SELECT max(id) FROM t). Parameters must be the same in "
            f'each try. See "Retries and clearing" in docs/guides/airflow.md.\nThe write failed with: {failure}'
        )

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
        _refuse_template(f"The sql of the task {task_id}", statement)
    return texts


def _refuse_template(subject: str, statement: str) -> None:
    if template := re.search(r"\{\{\s*[A-Za-z_].*?\}\}", statement, re.DOTALL):
        raise InvalidArgumentError(
            f"{subject} holds {template[0]}, but it is not a template. "
            f"Write :name there, and give parameters={{'name': '{template[0]}'}}."
        )
