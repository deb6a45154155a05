import contextlib
import os
import random
import sqlite3

import pytest

from tests.change.helpers import SHAPES
from tests.support.glue_fixtures import glue, glue_lake, moto  # noqa: F401
from tests.support.hive_fixtures import hive, hive_lake, hive_server  # noqa: F401
from tests.support.iceberg_rest_fixtures import java_rest, java_rest_server  # noqa: F401
from tests.support.paimon_helpers import Ours
from tests.support.stores import AzuriteContainer, Bucket, CloudOnLab, Disk, VersionedBucket
from tools import clouds, paimon_peers, servers
from tools.catalog_server import READ_WRITE, catalog_server
from tools.program import Lochan

SHARED_CATALOGS = os.environ.get("LOCHAN_TEST_CATALOGS", "default rest hive glue iceberg java_rest").split()
# Runs the tests that use MinIO on another store: azurite, azure, hns or gcs.
INSTEAD_OF_MINIO = os.environ.get("LOCHAN_TEST_STORE", "minio")
# The tests' metastore takes most of a minute to register their thousands of partitions.
TOO_SLOW_FOR_HIVE = {
    "test_5000_partitions_fit_in_512_mib",
    "test_markers_go_first_in_batches_and_come_last_in_parallel",
}
# These start first, so that both workers finish at about the same time.
SLOWEST_FILES = ("tests/engines/", "tests/pipeline/", "tests/packages/", "tests/test_native.py")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("on_shared_catalogs") and "shared_catalog" in metafunc.fixturenames:
        metafunc.parametrize("shared_catalog", SHARED_CATALOGS, indirect=True)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.nodeid.startswith(SLOWEST_FILES))
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        creates_iceberg = given.get("using") == "iceberg" or "iceberg" in SHAPES.get(given.get("shape"), "")
        if creates_iceberg and given.get("shared_catalog") == "rest":
            item.add_marker(pytest.mark.skip(reason="Paimon's REST protocol makes no Iceberg tables"))
        is_of_iceberg = creates_iceberg or "iceberg" in item.nodeid.partition("::")[0]
        if not is_of_iceberg and given.get("shared_catalog") in ("iceberg", "java_rest"):
            item.add_marker(pytest.mark.skip(reason="an Iceberg REST catalog holds only Iceberg tables"))
        if given.get("shared_catalog") == "java_rest" and given.get("store", "disk") != "disk":
            item.add_marker(pytest.mark.skip(reason="the Java server is run without its S3 client"))
        if item.originalname in TOO_SLOW_FOR_HIVE and item.callspec.params["shared_catalog"] in ("hive", "glue"):
            item.add_marker(pytest.mark.skip(reason="too slow on the Hive metastore and on moto"))


class CatalogAddress(str):
    """What `--catalog` takes, with a way into the database behind it."""

    server = None
    database = None

    def execute(self, sql):
        if self.server:
            return self.server.execute(sql, self.database)
        with contextlib.closing(sqlite3.connect(self.removeprefix("sqlite:"), timeout=60, autocommit=True)) as file:
            return file.execute(sql).fetchall()

    def drop_connections(self):
        """Says how many there were. SQLite has none."""
        return self.server.drop_connections(self.database) if self.server else 0


@pytest.fixture(scope="session")
def lab_server():
    with servers.s3lab() as server:
        yield server


@pytest.fixture
def lab(lab_server):
    lab_server.reset(data=True)
    lab_server.call(
        "config",
        {"latency_ms": 0, "blobs_in_page": 5000, "lease_seconds": 15, "shows_blocks": False, "soft_delete": False},
    )
    return lab_server


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def azurite():
    with clouds.azurite() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with servers.mysql() as server:
        yield server


@pytest.fixture(scope="session")
def java():
    with paimon_peers.java() as peer:
        yield peer


@pytest.fixture(scope="session")
def pypaimon():
    with paimon_peers.pypaimon() as peer:
        yield peer


@pytest.fixture
def catalog(request, tmp_path):
    """An empty database: SQLite, unless the test is marked `on_every_database` or `on_database_servers`."""
    kind = getattr(request, "param", "sqlite")
    if kind == "sqlite":
        return CatalogAddress(f"sqlite:{tmp_path}/catalog.db")
    server = request.getfixturevalue(kind)
    database = server.new_database()
    address = CatalogAddress(server.address(database))
    address.server, address.database = server, database
    return address


@pytest.fixture
def store(request, tmp_path):
    """Local disk, unless the test is marked with one of the `on_` decorators of tests/support/helpers.py."""
    kind = getattr(request, "param", "disk")
    kind = INSTEAD_OF_MINIO if kind == "minio" else kind
    if kind in ("azure", "hns", "gcs"):
        return CloudOnLab(request.getfixturevalue("lab"), kind)
    if kind == "azurite":
        return AzuriteContainer(request.getfixturevalue("azurite"))
    if kind == "versioned":
        return VersionedBucket(request.getfixturevalue("minio"))
    return Disk(tmp_path / "warehouse") if kind == "disk" else Bucket(request.getfixturevalue(kind))


@pytest.fixture
def served(store, tmp_path):
    """`lochan serve` for the store."""
    variables = store.server.environment() if store.server else {}
    allowed = [f"--allow-prefix={tmp_path}", "--allow-prefix=s3://other"]
    with catalog_server(store.url, f"sqlite:{tmp_path}/served.db", variables, allowed) as server:
        yield server


@pytest.fixture
def shared_catalog(request):
    """The flags for one, if the test is marked `on_shared_catalogs`."""
    kind = getattr(request, "param", "default")
    if kind == "default":
        return []
    if kind == "rest":
        return ["--catalog", request.getfixturevalue("served").url]
    if kind == "iceberg":
        return ["--catalog", f"iceberg+{request.getfixturevalue('served').iceberg_url}"]
    server = request.getfixturevalue(kind)
    if kind == "java_rest":
        return ["--catalog", f"iceberg+{server.url}"]
    if kind == "glue":
        return server.flags
    return ["--catalog", server if kind == "hive" else server.address(server.new_database())]


@pytest.fixture
def lake(store, tmp_path, shared_catalog):
    """lochan with the store's default catalog, or a shared one."""
    variables = store.server.environment() if store.server else {}
    return Lochan(store.url, list(shared_catalog), variables | {"TMPDIR": str(tmp_path), "LOCHAN_TOKEN": READ_WRITE})


@pytest.fixture
def sqlite_lake(lake, tmp_path, shared_catalog):
    """lochan with a catalog that can manage partitions, on any store."""
    return lake if shared_catalog else lake.using("--catalog", f"sqlite:{tmp_path}/catalog.db")


@pytest.fixture
def sql_lake(lake, catalog):
    """lochan with `catalog`, on any store."""
    return lake.using("--catalog", catalog)


@pytest.fixture
def with_sqlite(lake, sqlite_lake):
    """Gives `lake` itself that catalog."""
    lake.flags = sqlite_lake.flags


@pytest.fixture
def ours(lake):
    return Ours(lake.using("--catalog", "filesystem"))


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)
