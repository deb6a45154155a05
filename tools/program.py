"""Running the built program."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("LOCHAN_BUILD_DIR", ROOT / "build"))
#: The Python package as the wheel has it. Unlike the one in BUILD / "python", it loads beside PyPI's pyarrow.
INSTALLED = BUILD / "package/python"

# A child inherits its parent's peak memory figure, so a small intermediate process starts the measured command.
_METER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def clean_environment() -> dict[str, str]:
    """This process's variables, without any that would lead lochan to a real store or warehouse."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AWS_", "AZURE_", "GOOGLE_", "LOCHAN_"))}
    nowhere = {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull, "CLOUDSDK_CONFIG": os.devnull}
    return kept | nowhere | {"AWS_EC2_METADATA_DISABLED": "true", "TZ": "UTC"}


@dataclass
class Measured:
    seconds: float
    peak_mib: float
    stdout: str
    stderr: str
    #: The process's CPU time over its wall time.
    busy_cores: float


def measure(command: list[str], environment: dict[str, str]) -> Measured:
    """Runs a command that must succeed."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", _METER, *command], env=environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        failure = subprocess.CalledProcessError(done.returncode, command[0])
        failure.add_note(done.stderr)
        raise failure
    stderr, _, figures = done.stderr.rstrip().rpartition("\n")
    seconds, cpu_seconds, kib = map(float, figures.split())
    return Measured(seconds, kib / 1024, done.stdout, stderr, cpu_seconds / seconds)


@dataclass
class Lochan:
    """`lochan` with one warehouse."""

    warehouse: str
    flags: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def using(self, *flags: str) -> Lochan:
        return replace(self, flags=[*self.flags, *flags])

    def command(self, *arguments: str) -> list[str]:
        return [str(BUILD / "lochan"), *arguments, "--warehouse", self.warehouse, *self.flags]

    def environment(self) -> dict[str, str]:
        return clean_environment() | {"LOCHAN_FORMAT": "jsonl"} | self.variables

    def start(self, *arguments: str) -> subprocess.Popen[str]:
        pipe = subprocess.PIPE
        return subprocess.Popen(
            self.command(*arguments),
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            stdout=pipe,
            stderr=pipe,
            text=True,
        )

    def run(self, *arguments: str, code: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            self.command(*arguments),
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        if done.returncode != code:
            raise AssertionError(f"expected exit code {code}, got {done.returncode}: {done.stderr}")
        return done

    def sql(self, script: str) -> str:
        """Runs statements and returns their standard error."""
        return self.run("sql", "-c", script).stderr

    def fails(self, script: str, code: int = 1) -> str:
        return self.run("sql", "-c", script, code=code).stderr

    def records(self, script: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.run("sql", "-c", script).stdout.split("\n") if line]

    def rows(self, script: str) -> list[tuple[Any, ...]]:
        return [tuple(record.values()) for record in self.records(script)]

    def column(self, script: str) -> list[Any]:
        return [row[0] for row in self.rows(script)]

    def measure(self, script: str) -> Measured:
        return measure(self.command("sql", "-c", script), self.environment())
