"""`lochan serve` on loopback, for tests and benchmarks."""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.program import BUILD, clean_environment

READ_WRITE = "a-token-that-may-write"
READ_ONLY = "a-token-that-only-reads"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class CatalogServer:
    url: str
    process: subprocess.Popen[str]
    log_file: Path

    @property
    def port(self) -> int:
        return int(self.url.rpartition(":")[2])

    @property
    def iceberg_url(self) -> str:
        return f"{self.url}/iceberg"

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def send(
        self, path: str, body: object = None, method: str | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, Any]:
        """The status and body of a reply. A path without a slash in front follows the catalog's prefix."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(
            self.url + (path if path.startswith("/") else f"/v1/lochan/{path}"),
            data,
            {"Authorization": f"Bearer {READ_WRITE}", "Content-Type": "application/json", **(headers or {})},
            method=method,
        )
        try:
            reply = _DIRECT.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            text = reply.read().decode()
            return reply.status, json.loads(text) if text and reply.headers[
                "Content-Type"
            ] == "application/json" else text


@contextlib.contextmanager
def catalog_server(
    warehouse: str,
    catalog: str = "",
    environment: Mapping[str, str] | None = None,
    flags: Sequence[str] = (),
    port: int = 0,
    tokens: bool = True,
) -> Iterator[CatalogServer]:
    """With `tokens`, the server accepts only READ_WRITE and READ_ONLY. Without, it generates its own token."""
    with tempfile.TemporaryDirectory(prefix="lochan-serve-") as directory:
        log_file, token_file = Path(directory, "log"), Path(directory, "tokens")
        token_file.write_text(f"{READ_WRITE} read-write\n{READ_ONLY} read-only\n")
        command = [str(BUILD / "lochan"), "serve", "--listen", f"127.0.0.1:{port}", "--warehouse", warehouse, *flags]
        command += ["--catalog", catalog] if catalog else []
        command += ["--token-file", str(token_file)] if tokens else []
        with (
            log_file.open("w") as log,
            subprocess.Popen(
                command,
                env=clean_environment() | {"XDG_STATE_HOME": directory} | dict(environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            ) as process,
        ):
            try:
                assert process.stdout is not None
                url = process.stdout.readline().strip()
                if not url:
                    raise RuntimeError(f"lochan serve exited with {process.wait()}: {log_file.read_text()}")
                yield CatalogServer(url, process, log_file)
            finally:
                process.kill()
