from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from airflow.sdk import BaseHook
from airflow.sdk.log import mask_secret

from lochan import _native
from lochan._errors import InvalidArgumentError
from lochan._lake import Lake, connect

_EXTRAS = ("warehouse", "catalog", "options", "profile")
#: Stands for the connection's password in its catalog's address.
_PASSWORD = "{password}"


class LochanHook(BaseHook):
    """Opens a lake. Only the names of the connection and the profile are kept, so a DAG holds no secret.

    The extra of the Airflow connection takes the arguments of `lochan.connect`. With neither a connection nor a
    profile, the worker's environment variables name the lake.
    """

    def __init__(self, lochan_conn_id: str | None = None, profile: str | None = None) -> None:
        super().__init__()
        self.lochan_conn_id = lochan_conn_id
        self.profile = profile

    def get_conn(self) -> Lake:
        settings = self._settings() if self.lochan_conn_id else {}
        if self.profile:
            settings["profile"] = self.profile
        return connect(**settings)

    def _settings(self) -> dict[str, Any]:
        connection = self.get_connection(self.lochan_conn_id)
        name = f"The Airflow connection {self.lochan_conn_id}"
        settings = dict(connection.extra_dejson)
        if not settings or settings.keys() - _EXTRAS:
            found = f"has `{min(settings.keys() - _EXTRAS)}` in its extra" if settings else "has no extra"
            raise InvalidArgumentError(f"{name} {found}. Give a JSON object with any of {', '.join(_EXTRAS)}.")
        options = settings.get("options") or {}
        if not isinstance(options, Mapping):
            raise InvalidArgumentError(f"{name} has `options` that are not a JSON object. Write them as one.")
        for key, value in options.items():
            if _native.is_secret(key):
                mask_secret(str(value))

        catalog = settings.get("catalog") or ""
        if bool(connection.password) != (_PASSWORD in catalog):
            raise InvalidArgumentError(
                f"{name} must have both a password and {_PASSWORD} in the address of its `catalog`, or neither."
            )
        if connection.password:
            encoded = quote(connection.password, safe="")
            mask_secret(encoded)
            settings["catalog"] = catalog.replace(_PASSWORD, encoded)
        return settings
