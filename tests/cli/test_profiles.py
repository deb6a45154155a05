import pytest

from tests.support.helpers import on_lab
from tools.program import Lochan


class WithoutWarehouse(Lochan):
    def command(self, *arguments):
        return [super().command()[0], *arguments, *self.flags]


@pytest.fixture
def configured(tmp_path):
    def write(text, **variables):
        path = tmp_path / ".config/lochan/profiles.ini"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return WithoutWarehouse("", [], {"HOME": str(tmp_path), "XDG_CONFIG_HOME": "", **variables})

    return write


def warehouse_of(lake, *flags):
    return lake.using(*flags).rows("SHOW CATALOGS")[0][2]


@on_lab
def test_a_profile_has_the_secrets_of_a_store(configured, store):
    keys = store.server.environment()
    lake = configured(f"""# Production.
[prod]
warehouse = {store.url}
s3.endpoint = {keys["AWS_ENDPOINT_URL"]}
s3.access-key = {keys["AWS_ACCESS_KEY_ID"]}
s3.secret-key = "{keys["AWS_SECRET_ACCESS_KEY"]}"
target-file-size = 7 mb
""").using("--profile", "prod")
    assert lake.column("CREATE TABLE t USING parquet AS SELECT 1 AS v; FROM t") == [1]
    assert store.files("default.db/t")
    assert lake.rows("SET 'target-file-size'")[0][1] == "7 mb"
    assert lake.using("-o", "target-file-size=9 mb").rows("SET 'target-file-size'")[0][1] == "9 mb"


def test_flags_come_before_a_profile_and_that_before_variables(configured, tmp_path):
    text = "\ufeff[a]\r\nWarehouse = lakes/a\r\n[b]\r\nwarehouse = ~/b\r\n"
    lake = configured(text, LOCHAN_PROFILE="a", LOCHAN_WAREHOUSE="/none", LOCHAN_CATALOG="nonsense")
    assert warehouse_of(lake) == f"{tmp_path}/.config/lochan/lakes/a"
    assert warehouse_of(lake, "--profile", "b") == f"{tmp_path}/b"
    assert warehouse_of(lake, "--profile", "b", "-w", f"{tmp_path}/c") == f"{tmp_path}/c"


@pytest.mark.parametrize(
    "text, words",
    [
        ("[other]\ntoken = hunter22\n", "Choose from: other"),
        ("[p]\ntoken hunter22\n", "Line 2"),
        ("[p]\ntoken = hunter22\ntoken = hunter22\n", "duplicate"),
        ("token = hunter22\n[p]\nwarehouse = w\n", "before its first"),
        ("[p]\ncatalog: postgresql://u:hunter22@h/x?sslmode=disable\n", "starts with 'catalog'"),
        ("[p]\nwarehouse = lake  # hunter22\n", "comment"),
        ("[p]\ns3.secret-kye = hunter22\n", "s3.secret-key"),
    ],
)
def test_a_bad_profile_is_refused_without_showing_its_secret(configured, text, words):
    message = configured(text).using("--profile", "p").fails("SELECT 1", code=2)
    assert words in message and "hunter22" not in message
