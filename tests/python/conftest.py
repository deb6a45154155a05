import pytest

from tools.catalog_server import READ_WRITE
from tools.prerequisites import need

# The test modules import lochan when they are collected.
need("module")


@pytest.fixture
def s3_options(store):
    return store.server.options() if store.server else {}


@pytest.fixture
def py(store, s3_options, shared_catalog):
    """The Python package, on the warehouse and catalog of `lake`."""
    import lochan

    catalog = shared_catalog[1] if shared_catalog else ""
    token = {"token": READ_WRITE} if catalog.startswith("http") else {}
    with lochan.connect(store.url, catalog=catalog or None, options=s3_options | token) as lake:
        yield lake
