"""A standalone Spark cluster on loopback, whose executors and Python workers come from .env/spark."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from tools.prerequisites import need
from tools.program import BUILD, INSTALLED, ROOT, clean_environment
from tools.servers import free_port

_PREFIX = ROOT / ".env/spark"
_HOME = _PREFIX / "lib/python3.12/site-packages/pyspark"
S3A_JARS = _PREFIX / "s3a"
# Spark starts a speculative attempt only on another host. It takes these for two hosts.
_HOSTS = ["127.0.0.1", "localhost"]
_SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def use_pyspark() -> None:
    """Lets this process import lochan and PySpark, but none of the other packages of Spark's environment."""
    need("spark")
    if not _HOME.exists():
        raise RuntimeError("Spark is missing. `./run setup spark` installs it.")
    paths = map(str, [BUILD / "python", *(_HOME / "python/lib").glob("*.zip")])
    sys.path += [path for path in paths if path not in sys.path]


def _environment(directory: Path) -> dict[str, str]:
    return clean_environment() | {
        "JAVA_HOME": str(ROOT / ".env/paimon/lib/jvm"),
        "SPARK_HOME": str(_HOME),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_CONF_DIR": str(directory),
        "SPARK_LOCAL_DIRS": str(directory),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": f"{_SHORT_LIVED} -Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": str(_PREFIX / "bin/python"),
        "PYTHONPATH": str(INSTALLED),
        "no_proxy": "127.0.0.1",
    }


@dataclass
class Cluster:
    url: str
    #: Holds the logs.
    directory: Path

    @contextlib.contextmanager
    def session(self, settings: Mapping[str, str] | None = None) -> Iterator[Any]:
        """An application with two executors of one core each. A process can have one at a time."""
        use_pyspark()
        pyspark = importlib.import_module("pyspark.sql")
        defaults = {
            "spark.master": self.url,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": _SHORT_LIVED,
            "spark.executor.extraJavaOptions": _SHORT_LIVED,
            "spark.executor.cores": "1",
            "spark.cores.max": "2",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.locality.wait": "0",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(self.directory),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(self.directory / "spark-warehouse"),
        }
        with mock.patch.dict(os.environ, _environment(self.directory), clear=True):
            spark = pyspark.SparkSession.builder.config(map=defaults | dict(settings or {})).getOrCreate()
        context = type(spark.sparkContext)
        java = context._gateway
        try:
            yield spark
        finally:
            if java.proc.poll() is None:
                spark.stop()
            java.shutdown()
            java.proc.kill()
            java.proc.wait()
            context._gateway = context._jvm = None

    def events(self, spark: Any, kind: str) -> list[dict[str, Any]]:
        """The application's logged events of that kind, for the jobs that have ended."""
        spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty()
        (log,) = self.directory.glob(f"{spark.sparkContext.applicationId}*")
        lines = log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith(f'{{"Event":"SparkListener{kind}"')]


@contextlib.contextmanager
def _daemon(directory: Path, role: str, host: str, *arguments: str) -> Iterator[int]:
    port = free_port()
    main = f"org.apache.spark.deploy.{role.lower()}.{role}"
    command = [str(_HOME / "bin/spark-class"), main, "--host", host, "--port", str(port), "--webui-port", "0"]
    path = directory / f"{role.lower()}-{host}.log"
    with (
        path.open("w") as log,
        subprocess.Popen(
            [*command, *arguments], env=_environment(directory), stdout=log, stderr=log, process_group=0
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Spark's {role.lower()} did not start: {path.read_text()}")
                time.sleep(0.1)
            yield port
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # This also ends a worker's executors.


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def cluster(directory: Path) -> Iterator[Cluster]:
    """It has room for two applications."""
    need("spark")
    need("package")
    with contextlib.ExitStack() as daemons:
        url = f"spark://127.0.0.1:{daemons.enter_context(_daemon(directory, 'Master', '127.0.0.1'))}"
        for host in _HOSTS:
            room = ["--cores", "3", "--memory", "2g", "--work-dir", str(directory / host)]
            daemons.enter_context(_daemon(directory, "Worker", host, *room, url))
        yield Cluster(url, directory)
