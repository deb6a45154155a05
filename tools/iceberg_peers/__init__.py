"""Spark with Iceberg's own runtime, and DuckDB with its Iceberg extension, in one process that tests tell what to do.
The same Spark can have Paimon's connector instead.

A request is a line of JSON with `engine`, `statement` and, for Spark, the `catalog` to run it in. The reply is a line
with `result`, a list of rows, or `error`. Values are spelled as in lochan's JSON output.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tools import paimon_peers
from tools.line_peer import Peer, start
from tools.prerequisites import need
from tools.program import ROOT, clean_environment

ENVIRONMENT = ROOT / ".env/iceberg-peers"
PYTHON = str(ENVIRONMENT / "bin/python")


def environment() -> dict[str, str]:
    java = str(paimon_peers.ENVIRONMENT / "lib/jvm")
    return clean_environment() | {"JAVA_HOME": java, "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": PYTHON}


@dataclass
class Engine:
    peer: Peer
    settings: Mapping[str, Any]

    def rows(self, statement: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.peer.call({"statement": statement, **self.settings})]


@dataclass
class Peers:
    peer: Peer

    def spark(self, catalog: Mapping[str, str]) -> Engine:
        """Spark in the database `default` of a new catalog with these properties."""
        name = self.peer.call({"engine": "catalog", "catalog": {"default-namespace": "default", **catalog}})
        return Engine(self.peer, {"engine": "spark", "catalog": name})

    def spark_on_sqlite(self, database: str, warehouse: str) -> tuple[Engine, str]:
        """With Iceberg's JDBC catalog. Also gives that catalog's name, for `iceberg.catalog-name`."""
        uri = f"jdbc:sqlite:{database}?busy_timeout=60000"
        engine = self.spark({"type": "jdbc", "uri": uri, "warehouse": warehouse, "clients": "1"})
        return engine, engine.settings["catalog"]

    def duckdb(self) -> Engine:
        return Engine(self.peer, {"engine": "duckdb"})


@contextmanager
def peers(quick_start: bool = True, table_format: str = "iceberg") -> Iterator[Peers]:
    """`quick_start` does without Java's optimising compiler, which suits small tables."""
    need("iceberg" if table_format == "iceberg" else "paimon-spark")
    jars = ENVIRONMENT / "java" if table_format == "iceberg" else ROOT / ".env/paimon-spark"
    flags = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" if quick_start else ""
    with (
        tempfile.TemporaryDirectory() as scratch,
        start(
            [PYTHON, "-m", "tools.iceberg_peers.driver", scratch, flags, table_format, str(jars)], environment()
        ) as peer,
    ):
        yield Peers(peer)
