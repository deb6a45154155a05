import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from tools import iceberg_rest


@pytest.fixture(scope="session")
def java_rest_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("java-rest")
    with iceberg_rest.java_server(f"{directory}/warehouse", f"jdbc:sqlite:{directory}/catalog.db") as server:
        yield server


@pytest.fixture
def java_rest(java_rest_server):
    """Iceberg's own REST server, empty."""
    shutil.rmtree(java_rest_server.warehouse, ignore_errors=True)
    with contextlib.closing(sqlite3.connect(Path(java_rest_server.warehouse).with_name("catalog.db"))) as file:
        file.executescript("DELETE FROM iceberg_tables; DELETE FROM iceberg_namespace_properties")
    return java_rest_server
