"""A pytest plugin that points the fixtures of dbt's test suite at a new warehouse."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--file-format", required=True, help="the kind of table that dbt makes")


@pytest.fixture(scope="session")
def file_format(request):
    return request.config.getoption("--file-format")


@pytest.fixture(scope="session", autouse=True)
def no_version_check():
    """`dbt debug` would ask the package index for the newest versions, and no setting stops that."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dbt.version.get_latest_version", lambda *_, **__: None)
        yield


@pytest.fixture(scope="class")
def warehouse(tmp_path_factory):
    return str(tmp_path_factory.mktemp("warehouse"))


@pytest.fixture(scope="class")
def dbt_profile_target(warehouse, file_format):
    return {"type": "lochan", "warehouse": warehouse, "file_format": file_format, "threads": 2}


@pytest.fixture(scope="class")
def logs_dir(tmp_path_factory):
    """dbt's own fixture writes to the checkout."""
    directory = str(tmp_path_factory.mktemp("logs"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DBT_LOG_PATH", directory)
        yield directory
