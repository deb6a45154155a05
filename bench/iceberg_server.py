"""Commits and loads through Iceberg's REST protocol: `lochan serve` beside Iceberg's own server."""

from __future__ import annotations

import contextlib
import http.client
import itertools
import json
import sqlite3
import time
import urllib.parse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from bench.report import Comparison, Sample
from bench.timing import Settings, require_equal, scratch_directory
from tools import iceberg_rest, servers
from tools.catalog_server import READ_WRITE, catalog_server
from tools.program import Lochan

CLIENTS = 8
COMMITS = 200
WARM_UP_RUNS = 5
TABLES = 10_000
LOADS = 1000
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}
# As large as the summary of an append by Spark.
SUMMARY = {"operation": "append"} | {f"some-counter-{number}": "1234567" for number in range(14)}
TABLE_NUMBERS = itertools.count()


class Client:
    """One connection. It parses no reply, so that the servers have the cores."""

    def __init__(self, url: str) -> None:
        parts = urllib.parse.urlsplit(url)
        self.connection, self.start = http.client.HTTPConnection(parts.netloc), f"{parts.path}/v1/namespaces"

    def send(self, path: str, body: object = None) -> bytes:
        headers = {"Authorization": f"Bearer {READ_WRITE}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        self.connection.request("GET" if body is None else "POST", self.start + path, data, headers)
        reply = self.connection.getresponse()
        text = reply.read()
        require_equal(f"{path} {text[:300]!r}", reply.status, 200)
        return text

    def new_table(self) -> str:
        name = f"t{next(TABLE_NUMBERS)}"
        self.send("/s/tables", {"name": name, "schema": SCHEMA})
        return name


def append(number: int) -> dict[str, Any]:
    parent = number - 1 or None
    snapshot = {"snapshot-id": number, "sequence-number": number, "timestamp-ms": int(time.time() * 1000)}
    snapshot |= {"parent-snapshot-id": parent} if parent else {}
    files = {"manifest-list": f"file:/lake/s/t/metadata/snap-{number:060}.avro", "summary": SUMMARY}
    return {
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent}],
        "updates": [
            {"action": "add-snapshot", "snapshot": snapshot | files},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": number},
        ],
    }


def commit_requests(url: str) -> Sample:
    def work(client: Client, table: str) -> None:
        for number in range(1, COMMITS + 1):
            client.send(f"/s/tables/{table}", append(number))

    clients = [Client(url) for _ in range(CLIENTS)]
    tables = [client.new_table() for client in clients]
    with ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        list(pool.map(work, clients, tables))
        seconds = time.perf_counter() - start
    for table in tables:
        require_equal(url, len(json.loads(clients[0].send(f"/s/tables/{table}"))["metadata"]["snapshots"]), COMMITS)
    return Sample(seconds)


def insert_statements(url: str) -> Sample:
    lake = Lochan("lake", ["--catalog", f"iceberg+{url}"], {"LOCHAN_TOKEN": READ_WRITE})
    tables = [Client(url).new_table() for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        start = time.perf_counter()
        list(pool.map(lake.sql, (f"INSERT INTO s.{table} VALUES (1);" * (COMMITS // 4) for table in tables)))
        seconds = time.perf_counter() - start
    require_equal(url, lake.column("".join(f"SELECT count(*) FROM s.{t};" for t in tables)), [COMMITS // 4] * CLIENTS)
    return Sample(seconds)


@contextlib.contextmanager
def databases(kind: str, scratch: str) -> Iterator[tuple[str, str]]:
    """Two empty ones of that kind: lochan's address of one, and Java's of the other."""
    if kind == "SQLite":
        yield f"sqlite:{scratch}/ours.db", f"jdbc:sqlite:{scratch}/theirs.db"
        return
    with servers.postgresql(is_durable=True) as server:
        login = urllib.parse.urlencode({"user": servers.DATABASE_USER, "password": servers.DATABASE_PASSWORD})
        theirs = f"jdbc:postgresql://127.0.0.1:{server.port}/{server.new_database()}?{login}"
        yield server.address(server.new_database()), theirs


def run_commits(settings: Settings) -> Iterator[Comparison]:
    for kind in ["SQLite", "PostgreSQL"]:
        with (
            scratch_directory() as scratch,
            databases(kind, scratch) as (address, jdbc_url),
            catalog_server(f"{scratch}/ours", address) as served,
            iceberg_rest.java_server(f"{scratch}/theirs", jdbc_url, quick_start=False) as java,
        ):
            urls = [served.iceberg_url, java.url]
            for url in urls:
                Client(url).send("", {"namespace": ["s"]})
            for _ in range(WARM_UP_RUNS if settings.peers else 0):
                commit_requests(java.url)
            for run, what in [
                (commit_requests, f"{CLIENTS * COMMITS:,} Iceberg commits"),
                (insert_statements, f"{CLIENTS * COMMITS // 4} `INSERT`s"),
            ]:
                ours, theirs = settings.interleaved_medians(*(partial(run, url) for url in urls))
                yield Comparison(
                    f"{CLIENTS} clients, {what} through the server, {kind}", ours, "Iceberg's server, warm", theirs
                )


def load_often(url: str, table: str) -> Sample:
    client = Client(url)
    start = time.perf_counter()
    for _ in range(LOADS):
        client.send(f"/s/tables/{table}")
    return Sample((time.perf_counter() - start) / LOADS)


def run_load(settings: Settings) -> Iterator[Comparison]:
    with scratch_directory() as scratch, contextlib.ExitStack() as stack:
        runs = []
        for count in (TABLES, 1):
            database = f"{scratch}/{count}.db"
            url = stack.enter_context(catalog_server(f"{scratch}/{count}", f"sqlite:{database}")).iceberg_url
            Client(url).send("", {"namespace": ["s"]})
            runs.append(partial(load_often, url, Client(url).new_table()))
            with contextlib.closing(sqlite3.connect(database)) as file, file:
                others = [(f"{'az'[n % 2]}{n}", f"file:/lake/{n}/metadata/v1.metadata.json") for n in range(count - 1)]
                file.executemany("INSERT INTO iceberg_tables VALUES ('default', 's', ?, ?, NULL, 'TABLE')", others)
            require_equal("The listing", len(json.loads(Client(url).send("/s/tables"))["identifiers"]), count)
        among_many, alone = settings.interleaved_medians(*runs)
    yield Comparison(f"Loading one of {TABLES:,} Iceberg tables from the server", among_many, "the only one", alone)
