import pytest

from tools import hive_metastore


@pytest.fixture(scope="session")
def hive_server():
    with hive_metastore.metastore() as server:
        yield server


@pytest.fixture
def hive(hive_server):
    """The address of an empty Hive metastore."""
    hive_server.empty()
    yield hive_server
    hive_server.heal()


@pytest.fixture
def hive_lake(lake, hive):
    """lochan with that metastore, on any store."""
    return lake.using("--catalog", hive)
