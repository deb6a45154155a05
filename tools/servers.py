"""Object stores and databases on loopback, for tests and benchmarks."""

from __future__ import annotations

import base64
import contextlib
import importlib
import json
import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tools.prerequisites import need
from tools.tls import certificate_for_loopback

BUCKET = "lake"
ACCESS_KEY = "lochan-test"
SECRET_KEY = "lochan-test-secret"
KMS_KEY = "lake-key"
DATABASE_USER = "lochan"
DATABASE_PASSWORD = "s3cret/p@ss"
_DATABASE_PROGRAMS = Path(__file__).resolve().parent.parent / ".env/databases/bin"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Server:
    endpoint: str
    certificate: str | None = field(default=None, kw_only=True)

    def environment(self) -> dict[str, str]:
        """The variables that point an AWS SDK at this server, and nowhere else."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "127.0.0.1",
        }

    def options(self) -> dict[str, str]:
        """The same as lochan's options."""
        keys = {"s3.access-key": ACCESS_KEY, "s3.secret-key": SECRET_KEY}
        return keys | {"s3.endpoint": self.endpoint, "s3.region": "us-east-1"}

    def client(self, service: str = "s3") -> Any:
        import boto3

        return boto3.client(
            service,
            verify=self.certificate,
            endpoint_url=self.endpoint,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            region_name="us-east-1",
        )

    def arrow_filesystem(self) -> Any:
        from pyarrow.fs import S3FileSystem

        return S3FileSystem(
            endpoint_override=self.endpoint, access_key=ACCESS_KEY, secret_key=SECRET_KEY, region="us-east-1"
        )


class Lab(Server):
    """s3lab, with its control API. tools/s3lab/__init__.py describes each call."""

    def call(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.endpoint}/_lab/{path}", data, method=method)
        with _DIRECT.open(request, timeout=120) as reply:
            return json.load(reply)

    def reset(self, data: bool = False) -> None:
        self.call("reset", {"data": data})

    def latency(self, milliseconds: float) -> None:
        self.call("config", {"latency_ms": milliseconds})

    def fault(self, action: str, **rule: object) -> None:
        self.call("faults", {"action": action, **rule})

    def heal(self) -> None:
        """Lets held requests go on, and injects no more faults."""
        self.call("faults", method="DELETE")
        self.call("release", {})

    def wait_until_held(self, count: int = 1) -> None:
        self.call(f"wait?held={count}&timeout=60")

    def log(self, op: str | None = None) -> list[dict[str, Any]]:
        return [entry for entry in self.call("log") if op in (None, entry["op"])]

    def uploads(self) -> list[list[str]]:
        return list(self.call(f"objects?bucket={BUCKET}&prefix=")["uploads"])


@contextlib.contextmanager
def running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def s3lab() -> Iterator[Lab]:
    command = [sys.executable, "-m", "tools.s3lab", "--bucket", BUCKET]
    with running(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[1]) as process:
        assert process.stdout is not None
        yield Lab(f"http://127.0.0.1:{int(process.stdout.readline())}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def minio(directory: Path, has_tls: bool = False) -> Iterator[Server]:
    """It has the KMS key named KMS_KEY."""
    certificate = certificate_for_loopback(directory / ".minio/certs")[0] if has_tls else None
    trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
    address = f"127.0.0.1:{free_port()}"
    settings = {
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{base64.b64encode(bytes(32)).decode()}",
        "HOME": str(directory),
    }
    command = ["minio", "server", "--quiet", "--address", address, str(directory / "data")]
    command += ["--certs-dir", str(directory / ".minio/certs")]
    with (
        (directory / "minio.log").open("w") as log,
        running(command, env=os.environ | settings, stdout=log, stderr=log) as process,
    ):
        server = Server(f"{'https' if has_tls else 'http'}://{address}", certificate=certificate)
        deadline = time.monotonic() + 60
        while True:
            with contextlib.suppress(OSError):
                opener.open(f"{server.endpoint}/minio/health/cluster", timeout=5).close()
                break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"MinIO did not start: {(directory / 'minio.log').read_text()}")
            time.sleep(0.1)
        server.client().create_bucket(Bucket=BUCKET)
        yield server


@dataclass
class DatabaseServer:
    """PostgreSQL or MySQL, with a user who may do anything. It offers TLS, as `localhost`."""

    scheme: str
    port: int
    certificate: Path

    def address(self, database: str = "lochan") -> str:
        password = urllib.parse.quote(DATABASE_PASSWORD, safe="")
        return f"{self.scheme}://{DATABASE_USER}:{password}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str = "lochan") -> Any:
        login: dict[str, Any] = {
            "host": "127.0.0.1",
            "port": self.port,
            "user": DATABASE_USER,
            "password": DATABASE_PASSWORD,
        }
        if self.scheme == "postgresql":
            import psycopg

            return psycopg.connect(dbname=database, autocommit=True, **login)
        return importlib.import_module("pymysql").connect(
            database=database, autocommit=True, ssl={"check_hostname": False}, **login
        )

    def execute(self, sql: str, database: str = "lochan") -> list[tuple[Any, ...]]:
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def new_database(self) -> str:
        name = f"c{uuid.uuid4().hex[:12]}"
        self.execute(f"CREATE DATABASE {name}")
        return name

    def drop_connections(self, database: str) -> int:
        """Ends every session with that database, and returns their number."""
        if self.scheme == "postgresql":
            return len(
                self.execute(
                    "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
                    f"WHERE datname = '{database}' AND backend_type = 'client backend'"
                )
            )
        sessions = self.execute(f"SELECT id FROM information_schema.processlist WHERE db = '{database}'")
        for (session,) in sessions:
            with contextlib.suppress(importlib.import_module("pymysql").OperationalError):  # It has just ended.
                self.execute(f"KILL {session}")
        return len(sessions)


class _DatabaseHome:
    """A server's directory. PostgreSQL refuses to run as root, so root runs both servers as `nobody`."""

    def __init__(self, path: str) -> None:
        need("databases")
        if not _DATABASE_PROGRAMS.exists():
            raise RuntimeError("The database servers are missing. `./run setup databases` installs them.")
        self.path = Path(path)
        self.data = self.path / "data"
        self.certificate = self.path / "certificate.pem"
        self.key = self.path / "key.pem"
        self.options: dict[str, Any] = {"cwd": path, "env": {"HOME": path, "LC_ALL": "C", "PATH": os.defpath}}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            shutil.chown(path, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.run(
            "openssl",
            *["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=localhost"],
            *["-addext", "subjectAltName=DNS:localhost", "-keyout", str(self.key), "-out", str(self.certificate)],
        )

    def write(self, name: str, text: str) -> Path:
        (self.path / name).write_text(text)
        (self.path / name).chmod(0o644)
        return self.path / name

    def run(self, program: str, *arguments: str) -> None:
        done = subprocess.run(
            [_DATABASE_PROGRAMS / program, *arguments], capture_output=True, text=True, **self.options
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")

    @contextlib.contextmanager
    def serving(
        self, server: DatabaseServer, database: str, program: str, *arguments: str
    ) -> Iterator[subprocess.Popen[str]]:
        """Starts the server, and waits until `database` can be connected to."""
        command = [str(_DATABASE_PROGRAMS / program), *arguments]
        with (self.path / "log").open("w") as log, running(command, stdout=log, stderr=log, **self.options) as process:
            deadline = time.monotonic() + 180
            while True:
                try:
                    server.connect(database).close()
                    break
                except Exception as failure:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"{program} did not start: {(self.path / 'log').read_text()}") from failure
                time.sleep(0.1)
            yield process


@contextlib.contextmanager
def postgresql(is_durable: bool = False) -> Iterator[DatabaseServer]:
    with tempfile.TemporaryDirectory(prefix="lochan-postgresql-") as directory:
        home = _DatabaseHome(directory)
        server = DatabaseServer("postgresql", free_port(), home.certificate)
        password = home.write("password", DATABASE_PASSWORD)
        home.run(
            "initdb",
            "--no-sync",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            f"--username={DATABASE_USER}",
            f"--pwfile={password}",
            str(home.data),
        )
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": server.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            "fsync": "on" if is_durable else "off",
            "timezone": "Asia/Shanghai",
            "ssl": "on",
            "ssl_cert_file": home.certificate,
            "ssl_key_file": home.key,
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        with home.serving(server, "postgres", "postgres", "-D", str(home.data), *flags) as process:
            try:
                server.execute("CREATE DATABASE lochan", "postgres")
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)  # Unlike a kill, this ends its children too.
                process.wait(60)


@contextlib.contextmanager
def mysql() -> Iterator[DatabaseServer]:
    with tempfile.TemporaryDirectory(prefix="lochan-mysql-") as directory:
        home = _DatabaseHome(directory)
        server = DatabaseServer("mysql", free_port(), home.certificate)
        setup = home.write(
            "setup.sql",
            f"CREATE USER {DATABASE_USER} IDENTIFIED BY '{DATABASE_PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {DATABASE_USER};\nDROP USER root@localhost;\nCREATE DATABASE lochan;\n",
        )
        flags = [
            "--no-defaults",
            f"--datadir={home.data}",
            f"--ssl-cert={home.certificate}",
            f"--ssl-key={home.key}",
            "--skip-log-bin",
            "--performance-schema=OFF",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-doublewrite=OFF",
            "--innodb-use-native-aio=OFF",
            "--innodb-redo-log-capacity=16M",
        ]
        home.run("mysqld", *flags, "--initialize-insecure")
        flags += [
            "--bind-address=127.0.0.1",
            f"--port={server.port}",
            f"--socket={home.path / 'socket'}",
            "--loose-mysqlx=OFF",
            "--default-time-zone=+08:00",
            f"--init-file={setup}",
        ]
        with home.serving(server, "lochan", "mysqld", *flags):
            yield server
