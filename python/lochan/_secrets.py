"""Secrets by reference, so that a job's code and graph hold none."""

from __future__ import annotations

import os
import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lochan._errors import InvalidArgumentError, NotFoundError

_TAG_LENGTH = 32
_process_secrets: dict[str, Secret] = {}


@dataclass(frozen=True)
class Secret:
    """Says where each process finds a password, key or token: in a file, or in an environment variable."""

    file: str | os.PathLike[str] | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        if (self.file is None) == (self.variable is None):
            raise InvalidArgumentError("A Secret takes one of file and variable.")

    def reveal(self) -> str:
        try:
            return os.environ[self.variable] if self.variable else Path(self.file or "").read_text().rstrip("\r\n")
        except KeyError:
            raise NotFoundError(f"The variable {self.variable} is not set. Set it wherever the job runs.") from None
        except OSError as failure:
            raise NotFoundError(
                f"Cannot read the secret in {self.file}: {failure.strerror}. Put it there wherever the job runs."
            ) from None


@dataclass(frozen=True)
class _ProcessSecret(Secret):
    """A secret in an unlinked file that the submitting process keeps open, and that others read through /proc.

    On another machine the same path can name an unrelated file, so the file starts with a random tag to check.
    """

    tag: str = ""

    def reveal(self) -> str:
        try:
            with open(self.file or "", "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as held:
                if os.pread(held.fileno(), _TAG_LENGTH, 0) == self.tag.encode():
                    return held.read()[_TAG_LENGTH:].decode()
        except OSError:
            pass
        raise NotFoundError(
            "A secret that is given as text stays in the program that was given it, which this process cannot reach. "
            "Give lochan.Secret(file=...), with a file that every worker has."
        )


def by_reference(secret: str) -> Secret:
    """A reference that only this user's processes on this machine can resolve, and only while this process runs."""
    if secret not in _process_secrets:
        tag = secrets.token_hex(_TAG_LENGTH // 2)
        with tempfile.TemporaryFile() as file:
            file.write((tag + secret).encode())
            _process_secrets[secret] = _ProcessSecret(f"/proc/{os.getpid()}/fd/{os.dup(file.fileno())}", tag=tag)
    return _process_secrets[secret]


def revealed(value: str | Secret) -> str:
    return value.reveal() if isinstance(value, Secret) else value
