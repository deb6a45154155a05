"""Java Paimon and pypaimon, each a long-lived process that tests tell what to do.

A request is a line of JSON with `op`, `catalog` (Paimon's catalog options), `table` and the arguments that `Table`
gives it. The reply is a line with `result` or `error`. Types are as in Paimon's schema files. A row is an object, and
values are spelled as in lochan's JSON output: dates and times in ISO 8601, instants in UTC, decimals as text, bytes in
base64, maps and rows as objects.
"""

from __future__ import annotations

import itertools
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tools import line_peer
from tools.prerequisites import need
from tools.program import ROOT, clean_environment

ENVIRONMENT = ROOT / ".env/paimon"
PYTHON = str(ENVIRONMENT / "bin/python")

Row = dict[str, Any]


def environment() -> dict[str, str]:
    """pip's pyarrow would load the system's C++ library, which may be too old for conda's libraries."""
    return clean_environment() | {"LD_LIBRARY_PATH": str(ENVIRONMENT / "lib")}


def _split(text: str) -> list[str]:
    """Splits at the commas outside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def _type(text: str, ids: Iterator[int]) -> Any:
    nested = re.fullmatch(r"(ARRAY|MULTISET|MAP|ROW)<(.*)>", text, re.DOTALL)
    if not nested:
        return text
    kind, inner = nested.groups()
    if kind == "ROW":
        named = (part.split(None, 1) for part in _split(inner))
        return {"type": kind, "fields": [{"id": next(ids), "name": n, "type": _type(t, ids)} for n, t in named]}
    roles = ["key", "value"] if kind == "MAP" else ["element"]
    return {"type": kind} | {role: _type(part, ids) for role, part in zip(roles, _split(inner), strict=True)}


def parse_type(text: str) -> Any:
    """`ARRAY<ROW<x INT>>`, say, in the form of a schema file."""
    return _type(text, itertools.count())


def parse_columns(columns: str) -> Any:
    return parse_type(f"ROW<{columns}>")["fields"]


class Peer(line_peer.Peer):
    def table(self, warehouse: str, name: str = "default.t", catalog: Mapping[str, str] | None = None) -> Table:
        """In the filesystem catalog, unless the options in `catalog` choose another."""
        return Table(self, {"warehouse": warehouse, **(catalog or {})}, name)


@dataclass
class Table:
    peer: Peer
    catalog: dict[str, str]
    name: str

    def _call(self, op: str, **arguments: Any) -> Any:
        return self.peer.call({"op": op, "catalog": self.catalog, "table": self.name} | arguments)

    def create(
        self,
        columns: str,
        primary_key: Sequence[str] = (),
        partition_by: Sequence[str] = (),
        options: Mapping[str, str] | None = None,
    ) -> None:
        fields = parse_columns(columns)
        self._call("create", fields=fields, primary_key=primary_key, partition_by=partition_by, options=options or {})

    def write(
        self, rows: Sequence[Row], kinds: Sequence[str] | None = None, overwrite: Mapping[str, str] | None = None
    ) -> None:
        """One commit. `kinds` has +I, -U, +U or -D for each row (Java only); `overwrite` is a partition, or {}."""
        self._call("write", rows=rows, kinds=kinds, overwrite=overwrite)

    def read(
        self, where: tuple[str, str, Any] | None = None, snapshot: int | None = None, tag: str | None = None
    ) -> tuple[Any, list[Row]]:
        """The fields and the rows. `where` is a column, one of =, <, >=, IS and IS NOT, and a value."""
        options = {"scan.snapshot-id": snapshot, "scan.tag-name": tag}
        found = self._call("read", where=where, options={k: str(v) for k, v in options.items() if v is not None})
        return found["fields"], found["rows"]

    def stream(self, first_snapshot: int = 1) -> list[tuple[str, Row]]:
        """Java only. What a streaming reader gets, each row with its kind."""
        return [(kind, row) for kind, row in self._call("stream", **{"from": first_snapshot})]

    def alter(self, change: str, column: str, to: str = "") -> None:
        """`change` is add, retype, rename or drop. Dots lead into rows, to an array's `element` or a map's `value`."""
        self._call("alter", change=change, path=column.split("."), to=parse_type(to))

    def tag(self, name: str, snapshot: int) -> None:
        self._call("tag", name=name, snapshot=snapshot)

    def branch(self, name: str, tag: str) -> Table:
        self._call("branch", name=name, tag=tag)
        return Table(self.peer, self.catalog, f"{self.name}$branch_{name}")

    def consume(self, name: str, next_snapshot: int) -> None:
        self._call("consume", name=name, next_snapshot=next_snapshot)

    def partitions(self) -> list[Row]:
        """As the catalog lists them, each with `spec`, `rows` and `done`."""
        return list(self._call("partitions"))

    def add_partitions(self, *specs: Mapping[str, str]) -> None:
        self._call("add_partitions", specs=specs)

    def roll_back(self, to: int | str) -> None:
        """Through the catalog, to a snapshot or a tag."""
        self._call("roll_back", to=to)

    def drop(self) -> None:
        self._call("drop")

    def exists_in_pvfs(self, path: str) -> bool:
        """pypaimon only. `path` is below the table's."""
        return bool(self._call("exists_in_pvfs", path=path))

    def compact(self, full: bool = True) -> None:
        """Java only."""
        self._call("compact", full=full)

    def expire(self, keep: int) -> None:
        """Java only."""
        self._call("expire", keep=keep)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the table's lock in Java's JDBC catalog."""
        self._call("lock")
        try:
            yield
        finally:
            self._call("unlock")


@contextmanager
def _start(*command: str) -> Iterator[Peer]:
    with line_peer.start(command, environment()) as peer:
        yield Peer(peer.process)


@contextmanager
def java(*more_jars: str) -> Iterator[Peer]:
    need("paimon")
    # The tables are small, so a quick start matters more than the optimising compiler.
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx2g"]
    path = ":".join([f"{ENVIRONMENT}/java", f"{ENVIRONMENT}/java/*", *more_jars])
    with (
        tempfile.TemporaryDirectory() as scratch,
        _start(str(ENVIRONMENT / "bin/java"), *quick, f"-Djava.io.tmpdir={scratch}", "-cp", path, "Driver") as peer,
    ):
        yield peer


@contextmanager
def pypaimon() -> Iterator[Peer]:
    need("paimon")
    with _start(PYTHON, "-m", "tools.paimon_peers.driver") as peer:
        yield peer
