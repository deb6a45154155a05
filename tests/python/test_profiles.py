"""Connecting by a profile's name."""

import pickle

import lochan
import pytest
from lochan._lake import ConnectionSettings

PROFILES = """
[near]
warehouse = near
target-file-size = 64 mb
write-buffer-size = 32 mb

[far]
warehouse = s3://bucket/lake
catalog = postgresql://me:hunter1@localhost/lake
s3.access-key = me
s3.secret-key = hunter2

[rest]
warehouse = sales
catalog = iceberg+http://localhost
"""


@pytest.fixture(autouse=True)
def profiles(tmp_path, monkeypatch):
    (tmp_path / "profiles.ini").write_text(PROFILES)
    monkeypatch.setenv("LOCHAN_CONFIG", str(tmp_path / "profiles.ini"))
    for name in ("LOCHAN_PROFILE", "LOCHAN_WAREHOUSE", "LOCHAN_CATALOG"):
        monkeypatch.delenv(name, raising=False)


def location_of_a_new_table(lake):
    lake.sql("CREATE TABLE t (v INT)")
    return lake.table("t").location


def test_a_profile_names_the_warehouse(tmp_path):
    assert location_of_a_new_table(lochan.connect(profile="near")) == f"{tmp_path}/near/default.db/t"


def test_arguments_override_the_profile(tmp_path):
    settings = ConnectionSettings.of(tmp_path / "other", None, {"target-file-size": "1 mb"}, "near")
    assert settings.warehouse == f"{tmp_path}/other"
    assert settings.options == {"target-file-size": "1 mb", "write-buffer-size": "32 mb"}


def test_the_variable_chooses_only_if_the_call_names_no_lake(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCHAN_PROFILE", "near")
    monkeypatch.setenv("LOCHAN_WAREHOUSE", str(tmp_path / "other"))
    assert location_of_a_new_table(lochan.connect()) == f"{tmp_path}/near/default.db/t"
    assert ConnectionSettings.of(tmp_path / "other", None, None).options == {}
    assert ConnectionSettings.of(None, None, None, "rest").warehouse == "sales"


def test_an_unknown_profile_is_refused_with_the_choices():
    with pytest.raises(lochan.InvalidArgumentError, match=r"no profile 'nigh' .* near, far, rest"):
        lochan.connect(profile="nigh")


def test_a_job_gets_a_profiles_secrets_only_by_reference():
    pickled = pickle.dumps(ConnectionSettings.of(None, None, None, "far").without_secrets())
    assert b"hunter" not in pickled
    assert pickle.loads(pickled).options["s3.secret-key"].reveal() == "hunter2"
