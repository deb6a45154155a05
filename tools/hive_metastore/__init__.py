"""A real Hive metastore on loopback, with Hive's own Java client and faults that tests can inject."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tools import paimon_peers
from tools.prerequisites import need
from tools.program import ROOT

JARS = ROOT / ".env/hive"


class Metastore(str):
    """The address for `--catalog`, with methods that inspect the server and inject faults."""

    peer: paimon_peers.Peer
    warehouse: str

    def call(self, method: str, *arguments: Any) -> Any:
        """A call of the Thrift interface. A struct is a dict with the interface's field names."""
        return self.peer.call({"op": "call", "method": method, "arguments": arguments})

    def empty(self) -> None:
        """Forgets every table, database, lock, fault and logged call, and deletes no file."""
        self.peer.call({"op": "empty"})

    def fault(self, method: str, action: str, count: int = 1, skip: int = 0) -> None:
        """`fail` and `hang-up` come instead of the call, `hold` before it, and `lose-reply` after it."""
        self.peer.call({"op": "fault", "rule": {"method": method, "action": action, "count": count, "skip": skip}})

    def heal(self) -> None:
        """Lets held calls go on, and injects no more faults."""
        self.peer.call({"op": "heal"})

    def wait_until_held(self, count: int = 1) -> None:
        deadline = time.monotonic() + 120
        while self.peer.call({"op": "held"}) < count:
            if time.monotonic() > deadline:
                raise TimeoutError("no call was held")
            time.sleep(0.02)

    def log(self) -> list[str]:
        """The methods that were called since this was last asked."""
        return list(self.peer.call({"op": "log"}))

    def expire_locks(self, millis: int = 0) -> None:
        """Runs the metastore's reaper once, as if `hive.txn.timeout` were that long."""
        self.peer.call({"op": "expire", "millis": millis})


def _warm_up(server: Metastore) -> None:
    """The metastore creates its backing tables on first use. Do that now, before concurrent clients race for it."""
    common = {"dbName": "default", "tableName": "t", "sd": {"cols": [], "serdeInfo": {}}}
    server.call("create_table", common | {"partitionKeys": [{"name": "k", "type": "int"}]})
    server.call("add_partition", common | {"values": ["1"]})
    server.empty()


@contextmanager
def metastore() -> Iterator[Metastore]:
    need("hive")
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx1g"]
    path = f"{JARS}:{paimon_peers.ENVIRONMENT}/java/*:{JARS}/*"
    java = str(paimon_peers.ENVIRONMENT / "bin/java")
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory() as scratch:
        command = [java, *quick, f"-Djava.io.tmpdir={scratch}", "-cp", path, "Metastore", f"{scratch}/warehouse"]
        environment = paimon_peers.environment()
        with subprocess.Popen(command, cwd=scratch, env=environment, stdin=pipe, stdout=pipe, encoding="utf-8") as p:
            try:
                assert p.stdout
                port = p.stdout.readline().strip()
                if not port:
                    raise RuntimeError(f"The metastore exited with {p.wait()}.")
                server = Metastore(f"thrift://127.0.0.1:{port}")
                server.peer, server.warehouse = paimon_peers.Peer(p), f"{scratch}/warehouse"
                _warm_up(server)
                yield server
            finally:
                p.kill()
