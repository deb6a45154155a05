"""A long-lived process that takes a request as a line of JSON, and replies with a line that has `result` or `error`."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class PeerError(Exception):
    """The peer failed a request. The message is its stack trace."""


@dataclass
class Peer:
    """Answers one request at a time."""

    process: subprocess.Popen[str]

    def call(self, request: Mapping[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise PeerError(f"The peer exited with {self.process.wait()}.")
        reply = json.loads(line)
        if "error" in reply:
            raise PeerError(reply["error"])
        return reply["result"]


@contextmanager
def start(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[Peer]:
    root, pipe = Path(__file__).resolve().parent.parent, subprocess.PIPE
    with subprocess.Popen(command, cwd=root, env=environment, stdin=pipe, stdout=pipe, encoding="utf-8") as process:
        try:
            yield Peer(process)
        finally:
            process.kill()


def serve(answer: Callable[[Any], Any]) -> None:
    """The peer's side. Whatever else it or its children print goes to standard error."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        try:
            reply = json.dumps({"result": answer(json.loads(line))})
        except Exception:
            reply = json.dumps({"error": traceback.format_exc()})
        print(reply, file=replies, flush=True)
