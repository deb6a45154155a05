import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tools import iceberg_peers


@pytest.fixture(scope="session")
def peers():
    with iceberg_peers.peers() as started:
        yield started


@pytest.fixture
def spark(peers, lake, store, tmp_path):
    """Spark, on a SQLite catalog that `lake` then shares."""
    engine, name = peers.spark_on_sqlite(f"{tmp_path}/catalog.db", store.url)
    engine.rows("CREATE NAMESPACE default")
    lake.flags += ["--catalog", f"sqlite:{tmp_path}/catalog.db", f"-oiceberg.catalog-name={name}"]
    return engine


@pytest.fixture
def pyiceberg(lake, store, tmp_path):
    """pyiceberg's catalog, on a SQLite file that `lake` then shares."""
    lake.flags += ["--catalog", f"sqlite:{tmp_path}/catalog.db"]
    catalog = SqlCatalog("default", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{store.url}")
    yield catalog
    catalog.close()
