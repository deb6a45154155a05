"""What is particular to Azure: credentials, blocks, batches and the hierarchical namespace."""

import base64
import json
import time
from datetime import UTC, datetime, timedelta

import pytest
from azure.storage.blob import generate_container_sas

from tests.support.crashes import COMPLETE, NEW, OLD, OVERWRITE, ROWS, fill, finish, held_at, kill
from tests.support.helpers import T, data_files, parquet
from tests.support.issuers import issuer
from tools import clouds, servers
from tools.program import Lochan
from tools.tls import certificate_for_loopback

on_azure = pytest.mark.parametrize("store", ["azure"], indirect=True)
on_azurite = pytest.mark.parametrize("store", ["azurite"], indirect=True)
on_hns = pytest.mark.parametrize("store", ["hns"], indirect=True)


def with_options(url, endpoint, **options):
    flags = [f"-oazure.{key.replace('_', '-')}={value}" for key, value in options.items()]
    return Lochan(url, [f"-oazure.endpoint={endpoint}/{clouds.ACCOUNT}", *flags], {"no_proxy": "127.0.0.1,localhost"})


def sas(permission):
    ends = datetime.now(UTC) + timedelta(hours=1)
    return generate_container_sas(
        clouds.ACCOUNT, servers.BUCKET, clouds.ACCOUNT_KEY, permission=permission, expiry=ends
    )


@on_azurite
def test_a_sas_token_allows_what_it_names_and_is_never_shown(store):
    writer = with_options(store.url, store.server.endpoint, sas_token="?" + sas("rwdl"))
    fill(writer, managed="false")
    assert writer.rows(f"{OVERWRITE}; {ROWS}") == NEW
    token = sas("rl")
    reader = with_options(store.url, store.server.endpoint, sas_token=token)
    assert reader.rows(ROWS) == NEW
    said = reader.fails("TRUNCATE TABLE t")
    assert "403" in said and "credentials" in said and token.rpartition("sig=")[2] not in said


@on_azurite
@pytest.mark.parametrize("option", ["azure.sas-token", f"azure.account.{clouds.ACCOUNT}.sas-token"])
@pytest.mark.parametrize("root", [clouds.azure_url(), f"az://{servers.BUCKET}"])
def test_a_token_replaces_the_key_of_a_connection_string_and_keeps_its_endpoint(lake, store, option, root):
    fill(lake, managed="false")
    general = f"-oazure.connection-string={clouds.connection_string(store.server.endpoint)}"
    reader = Lochan(f"{root}/{store.prefix}", [general, f"-o{option}={sas('rl')}"], lake.variables)
    assert reader.rows(ROWS) == OLD and "403" in reader.fails(OVERWRITE)


@on_azure
def test_a_secret_in_the_wrong_place_is_neither_stored_nor_shown(lake, store, lab):
    signed = Lochan(f"{store.url}?se=1&sig=hunter2", [], lake.variables)
    for mistaken in (signed, lake.using("-oazure.account-key:hunter2==")):
        code, _, said = finish(mistaken.start("sql", "-c", "CREATE TABLE t AS SELECT 1 AS v"))
        assert code != 0 and "hunter2" not in said and lab.log() == []


@on_azurite
def test_az_paths_are_in_the_account_that_the_options_name(lake, store):
    fill(lake, managed="false")
    short = f"az://{servers.BUCKET}/{store.prefix[:-1]}"
    keyed = with_options(short, store.server.endpoint, account_key=clouds.ACCOUNT_KEY)
    assert "azure.account-name" in keyed.fails(ROWS)
    assert keyed.using(f"-oazure.account-name={clouds.ACCOUNT}").rows(f"{OVERWRITE}; {ROWS}") == NEW
    assert lake.rows(ROWS) == NEW


@on_azurite
@pytest.mark.parametrize(("key", "message"), [("d3Jvbmc=", "403"), ("not base64!", "not base64")])
def test_a_wrong_key_is_an_error_and_no_empty_table(store, key, message):
    said = with_options(store.url, store.server.endpoint, account_key=key).fails("SHOW TABLES")
    assert message in said and key not in said


@pytest.mark.parametrize("url", ["abfss://lake@flat.example.com/w", "abfss://lake:secret@flat.dfs.core.windows.net/w"])
def test_only_azures_own_hosts_are_accepted(url):
    said = finish(Lochan(url).start("sql", "-c", "SHOW TABLES"))[2]
    assert "go in options" in said and "secret" not in said


def test_default_credentials_come_from_the_managed_identity(tmp_path):
    def token(request):
        assert request.headers["x-identity-header"] == "proof"
        now = int(time.time())
        claims = {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/t/", "iat": now, "nbf": now - 60}
        # Azurite checks the claims and not the signature.
        parts = [json.dumps(part).encode() for part in ({"alg": "none"}, claims | {"exp": now + 3600}, "signature")]
        jwt = ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
        return {"access_token": jwt, "expires_on": now + 3600}

    certificate, key = certificate_for_loopback(tmp_path)
    with clouds.azurite(certificate, key) as server, issuer(token) as identity:
        lake = with_options(clouds.azure_url() + "/w", server.endpoint)
        lake.variables |= {"IDENTITY_ENDPOINT": identity.url, "IDENTITY_HEADER": "proof"}
        assert "SSL_CERT_FILE" in lake.fails("SHOW TABLES")
        lake.variables["SSL_CERT_FILE"] = certificate
        fill(lake, managed="false")
        assert lake.rows(f"{OVERWRITE}; {ROWS}") == NEW
        assert len(identity.requests) == 3  # One for each process.


@on_azure
def test_each_account_has_its_own_settings_in_one_statement(lake, store, azurite):
    azurite.container().upload_blob("accounts/a.parquet", parquet(v=[1]), overwrite=True)
    store.put("b.parquet", parquet(v=[2]))
    other = f"-oazure.account.hns.connection-string={clouds.connection_string(store.server.endpoint, 'hns')}"
    both = Lochan(store.url, [other], azurite.environment())
    files = f"{clouds.azure_url()}/accounts/a.parquet", f"{clouds.azure_url('hns')}/{store.prefix}b.parquet"
    assert both.column(f"FROM '{files[0]}' UNION FROM '{files[1]}' ORDER BY v") == [1, 2]


@on_azure
def test_a_publish_that_arrives_after_its_blob_was_deleted_does_not_bring_it_back(lake, store, lab):
    fill(lake, managed="false")
    job = held_at(lake, lab, OVERWRITE, op=COMPLETE, key="d=b/")
    job.kill()
    job.communicate()
    lake.sql("INSERT OVERWRITE t VALUES (2, 'a'), (2, 'b')")
    lab.heal()
    lab.call("wait?in_flight=0")
    assert [entry["status"] for entry in lab.log(COMPLETE) if entry["fault"]] == [400]
    assert lake.rows(ROWS) == [(2, "a"), (2, "b")]


@on_azure
def test_blocks_of_a_dead_job_stay_invisible_until_recovery_drops_them(lake, store, lab):
    fill(lake, managed="false")
    before = data_files(store)
    kill(lab, held_at(lake, lab, OVERWRITE, op="PutObject", key=r"\.commit$"))
    assert len(store.staged()) == 2 and data_files(store) == before and lake.rows(ROWS) == OLD
    lake.run("recover", "t")
    assert store.staged() == [] and data_files(store) == before


@on_azure
def test_a_store_that_shows_uncommitted_blobs_is_refused_for_writing(lake, store, lab):
    fill(lake, managed="false")
    lab.call("config", {"shows_blocks": True})
    assert "shows a blob before its blocks are committed" in lake.fails(OVERWRITE)
    assert lake.rows(ROWS) == OLD and store.staged() == []


@on_azure
@pytest.mark.parametrize("has_batches", [True, False])
def test_files_go_in_batches_of_256_or_else_one_by_one(lake, store, lab, has_batches):
    lake.sql("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT 0 AS v, range AS p FROM range(300)")
    lab.reset()
    if not has_batches:
        lab.fault("error", op="DeleteObjects", status=400, code="FeatureNotSupported")
    assert lake.rows("INSERT OVERWRITE t SELECT 1, range FROM range(300); SELECT min(v), count(*) FROM t") == [(1, 300)]
    singles = [entry for entry in lab.log("DeleteObject") if entry["key"].endswith(".parquet")]
    assert len(singles) == (0 if has_batches else 300)
    assert max(len(entry["keys"]) for entry in lab.log("DeleteObjects")) <= 256


@on_azure
def test_a_blob_that_a_batch_could_not_delete_fails_the_statement(lake, lab):
    fill(lake, managed="false")
    lab.fault("key_error", op="DeleteObjects", key="d=b/.*parquet", status=403, code="AuthorizationFailure")
    lab.fault("error", op="DeleteObject", key="d=b/.*parquet", status=403, code="AuthorizationFailure")
    code, _, said = finish(lake.using("-ocommit-retry-timeout=0s").start("sql", "-c", OVERWRITE))
    assert code != 0 and "403" in said
    lab.heal()
    lake.run("recover", "t")
    assert lake.rows(ROWS) == NEW


@on_azure
def test_erasure_fails_while_soft_delete_keeps_the_rows(lake, lab):
    lab.call("config", {"soft_delete": True})
    fill(lake, managed="false")
    assert "soft delete" in lake.fails("DELETE FROM t WHERE d = 'a'; VACUUM t RETAIN 0 HOURS")


@on_hns
def test_a_hierarchical_namespace_gives_every_row_whatever_its_order_and_pages(lake, lab):
    lab.call("config", {"blobs_in_page": 3})
    values = ["a", "a-b", "a.b", "a0", "a!", "b"]
    rows = sorted((d, h) for d in values for h in values)
    listed = ", ".join(f"(1, '{d}', '{h}')" for d, h in rows)
    lake.sql(
        f"CREATE TABLE t (v INT, d STRING, h STRING) USING parquet PARTITIONED BY (d, h); INSERT INTO t VALUES {listed}"
    )
    assert lake.rows("INSERT OVERWRITE t FROM t; SELECT d, h FROM t ORDER BY ALL") == rows


@on_hns
def test_a_dropped_partition_leaves_no_directory_behind(lake, lab):
    fill(lake, managed="false")
    assert lake.column("ALTER TABLE t DROP PARTITION (d = 'a'); SHOW PARTITIONS t") == ["d=b"]
    assert any(entry["key"].endswith(f"{T}/d=a") and entry["status"] == 202 for entry in lab.log("DeleteObject"))
