"""Parses a reader's or writer's options, and the Spark session's settings."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from pyspark import TaskContext

from lochan._arguments import IMPLEMENTATION, check_implementation
from lochan._errors import InvalidArgumentError
from lochan._lake import ConnectionSettings

OVERWRITE_MODE = "partitionOverwriteMode"
_MAY_BE_SECRET = re.compile(r"warehouse|catalog|token|(s3|fs\.oss|dlf|header)\..*")
_UNITS = {"": 1, "b": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30}


def for_spark(settings: ConnectionSettings, more: Mapping[str, str]) -> ConnectionSettings:
    """`settings` with more options. Refuses the options that do not apply in Spark."""
    options = settings.options | dict(more)
    check_implementation(IMPLEMENTATION, options.pop(IMPLEMENTATION, None))
    if "dynamic-partition-overwrite" in options:
        raise InvalidArgumentError(
            f"Spark does not take the option dynamic-partition-overwrite. Give the writer {OVERWRITE_MODE}."
        )
    return replace(settings, options=options)


class Options:
    """A reader's or writer's options. Reading one removes it. The remaining ones go to lochan, which checks them."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._left = {key.lower(): value for key, value in given.items()}

    def text(self, key: str) -> str | None:
        return self._left.pop(key.lower(), None)

    def table(self) -> str:
        path, table = self.text("path"), self.text("table")
        # Spark's catalog gives its tables a directory of its own as `path`.
        names = {name for name in (table, None if table and "/" in (path or "") else path) if name}
        if len(names) != 1:
            raise InvalidArgumentError(
                f"{'Two tables are' if names else 'No table is'} named. "
                'Name one, as in load("db.t") or save("db.t"), or with the option table.'
            )
        return names.pop()

    def flag(self, key: str) -> bool:
        value = self.text(key)
        if value is not None and value.lower() not in ("true", "false"):
            raise _invalid_option(key, value, "true or false")
        return value is not None and value.lower() == "true"

    def size(self, key: str, default: int) -> int:
        if (value := self.text(key)) is None:
            return default
        found = re.fullmatch(r"\s*([1-9]\d{0,11})\s*([kmg]?b|)\s*", value.lower())
        if not found:
            raise _invalid_option(key, value, "a size, such as 128 mb")
        return min(int(found[1]) * _UNITS[found[2]], 1 << 62)

    def instant(self, key: str) -> datetime | None:
        if (value := self.text(key)) is None:
            return None
        try:
            instant = datetime.fromisoformat(value)
        except ValueError:
            instant = None
        if instant is None or instant.tzinfo is None:
            raise _invalid_option(key, value, "a time with its zone, such as 2026-05-01T12:00:00Z")
        return instant

    def partition(self, key: str) -> dict[str, object] | None:
        if (value := self.text(key)) is None:
            return None
        try:
            if value.lstrip().startswith("{"):
                pairs = json.loads(value, object_pairs_hook=list, parse_float=str)
            else:
                pairs = [[side.strip() for side in term.split("=")] for term in value.split(",")]
            terms = dict(pairs)
        except ValueError:
            pairs, terms = [], {}
        if not terms or len(terms) != len(pairs) or any(isinstance(one, list) for one in terms.values()):
            raise _invalid_option(
                key, value, 'a value for each key, as dt=2026-05-01,hh=3 or {"dt": "2026-05-01", "hh": 3}'
            )
        return terms

    def with_remaining(self, settings: ConnectionSettings) -> ConnectionSettings:
        for key in filter(_MAY_BE_SECRET.fullmatch, self._left):
            raise InvalidArgumentError(
                f"A reader or writer does not take the option {key}, since Spark may show it. "
                "Give it to lochan.spark.register."
            )
        return for_spark(settings, self._left)


def is_dynamic(key: str, mode: str) -> bool:
    if mode.lower() not in ("static", "dynamic"):
        raise _invalid_option(key, mode, "static or dynamic")
    return mode.lower() == "dynamic"


def check_session(setting: Callable[[str], str | None]) -> None:
    key = f"spark.paimon.{IMPLEMENTATION}"
    check_implementation(key, setting(key))


def task_setting(key: str) -> str | None:
    """A setting of the session, if it was set. Spark passes settings to tasks, but not to the planning process."""
    value: str | None = TaskContext.get().getLocalProperty(key)
    return value


def _invalid_option(key: str, value: str, takes: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"The option {key} cannot be {value!r}. It takes {takes}.")
