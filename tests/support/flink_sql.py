"""Real Flink with Paimon's own connector, on loopback."""

import contextlib
import subprocess

from tools import paimon_peers
from tools.catalog_server import READ_WRITE
from tools.prerequisites import need
from tools.program import ROOT

CLASS_PATH = [ROOT / ".env/flink/lib/python3.12/site-packages/pyflink/lib/*", ROOT / ".env/paimon-flink/*"]


def served_catalog(server):
    return {"metastore": "rest", "uri": server.url, "warehouse": "lake", "token.provider": "bear", "token": READ_WRITE}


@contextlib.contextmanager
def started(catalog, directory, statements, execution=None):
    """The process. It prints `> ` and each statement, and then that statement's rows."""
    need("paimon-flink")
    jars = paimon_peers.ENVIRONMENT / "java"
    class_path = [*CLASS_PATH, *jars.glob("hadoop-client-*"), *jars.glob("commons-logging-*")]
    options = ", ".join(f"'{key}' = '{value}'" for key, value in ({"type": "paimon"} | catalog).items())
    command = [
        paimon_peers.ENVIRONMENT / "bin/java",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        f"-Djava.io.tmpdir={directory}",
        *(f"-Dexecution.{key}={value}" for key, value in (execution or {}).items()),
        "-cp",
        ":".join(map(str, class_path)),
        ROOT / "tools/paimon_flink/FlinkSql.java",
        f"CREATE CATALOG p WITH ({options})",
        "USE CATALOG p",
        *statements,
    ]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=paimon_peers.environment(), cwd=directory, **output) as process:
        try:
            yield process
        finally:
            process.kill()


def flink(catalog, directory, *statements):
    """The rows of each batch statement, as Flink prints them."""
    with started(catalog, directory, statements) as process:
        printed = process.communicate(timeout=600)[0]
    assert process.returncode == 0, printed
    return [sorted(result.splitlines()[1:]) for result in f"\n{printed}".split("\n> ")[3:]]
