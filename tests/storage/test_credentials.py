"""Credentials that expire, from stand-ins for Amazon's and Google's services."""

import base64
import json
import subprocess
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from tests.python.helpers import run_python
from tests.support.aws_signature import has_valid_signature
from tests.support.crashes import NEW, OVERWRITE, ROWS, fill, finish, held_at
from tests.support.helpers import on_lab
from tests.support.issuers import issuer
from tools.prerequisites import need
from tools.tls import OPENSSL, certificate_for_loopback

LIFETIME = 2
ROLE = "arn:aws:iam::1:role/loader"
on_gcs = pytest.mark.parametrize("store", ["gcs"], indirect=True)


def keys():
    """s3lab refuses their token once they have expired."""
    ends = int(time.time()) + LIFETIME + 1
    expiration = datetime.fromtimestamp(ends, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "AccessKeyId": "temporary",
        "SecretAccessKey": "s",
        "SessionToken": f"until-{ends}",
        "Expiration": expiration,
    }


def sts(request):
    action = request.form["Action"]
    assert request.form["RoleArn"] == ROLE
    if action == "AssumeRole":
        assert has_valid_signature(replace(request, headers=lowered(request)), "own", "secret", "sts", "us-east-1")
        assert request.form["ExternalId"] == "a&b"
    else:
        assert request.form["WebIdentityToken"] == "proof"
    members = "".join(f"<{name}>{value}</{name}>" for name, value in keys().items())
    return f"<{action}Response><{action}Result><Credentials>{members}</Credentials></{action}Result></{action}Response>"


def lowered(request):
    return {name.lower(): value for name, value in request.headers.items()}


def container_agent(request):
    assert request.headers["authorization"] == "proof"
    given = keys()
    return given | {"Token": given["SessionToken"]}


def google(request):
    if request.method == "GET":
        assert request.headers["metadata-flavor"] == "Google"
    else:
        assert "assertion" in request.form or request.form["refresh_token"] == "a&b"
    return {"access_token": f"until-{time.time() + LIFETIME}", "expires_in": LIFETIME}


def amazon_variables(source, url, directory):
    (directory / "token").write_text("proof\n" if source != "container" else "proof")
    (directory / "config").write_text(
        f"[profile loader]\nrole_arn = {ROLE}\nsource_profile = me\nexternal_id = a&b\n"
        "[profile me]\naws_access_key_id = own\naws_secret_access_key = secret\n"
    )
    token, config = str(directory / "token"), str(directory / "config")
    common = {
        "AWS_ACCESS_KEY_ID": "",
        "AWS_SECRET_ACCESS_KEY": "",
        "AWS_ENDPOINT_URL_STS": url,
        "AWS_CONFIG_FILE": config,
    }
    return (
        common
        | {
            "profile": {"AWS_PROFILE": "loader"},
            "role": {"LOCHAN_OPTIONS": f"s3.profile=me;s3.role-arn={ROLE};s3.role-external-id=a&b"},
            "web identity": {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": token},
            "container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": url, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token},
        }[source]
    )


def google_variables(source, url, directory):
    if source == "google machine":
        return {"LOCHAN_OPTIONS": "", "GCE_METADATA_HOST": url.removeprefix("http://")}
    account = {"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "a&b"}
    if source == "service account":
        certificate_for_loopback(directory)
        account = {
            "type": "service_account",
            "client_email": "loader@p",
            "private_key": (directory / "private.key").read_text(),
        }
    (directory / "google.json").write_text(json.dumps(account | {"token_uri": url}))
    return {"LOCHAN_OPTIONS": "", "GOOGLE_APPLICATION_CREDENTIALS": str(directory / "google.json")}


AMAZONS = ["profile", "role", "web identity", "container"]
GOOGLES = ["service account", "google login", "google machine"]
every_source = pytest.mark.parametrize(
    ("store", "source"), [("lab", s) for s in AMAZONS] + [("gcs", s) for s in GOOGLES], indirect=["store"]
)


@pytest.fixture
def service(lake, source, tmp_path):
    """Makes `lake` take its credentials from a new stand-in."""
    fill(lake, managed="false")
    with issuer(google if source in GOOGLES else container_agent if source == "container" else sts) as served:
        lake.variables |= (google_variables if source in GOOGLES else amazon_variables)(source, served.url, tmp_path)
        yield served


@every_source
def test_a_statement_outlasts_its_credentials_and_a_failed_renewal(lake, lab, service):
    service.failing = range(2, 3)
    job = held_at(lake, lab, f"{OVERWRITE}; {ROWS}", "hang_after", op="UploadPart")
    time.sleep(LIFETIME + 1)
    lab.heal()
    code, rows, said = finish(job)
    assert (code, rows) == (0, NEW), said
    assert len(service.requests) >= 3


@on_lab
@pytest.mark.parametrize("source", ["web identity"])
def test_credentials_serve_on_while_their_source_is_down(lake, lab, service, monkeypatch):
    monkeypatch.setitem(globals(), "LIFETIME", 9)
    service.failing = range(2, 1000)
    job = held_at(lake, lab, f"{OVERWRITE}; {ROWS}", "hang_after", op="UploadPart")
    time.sleep(5.1)  # A renewal is due halfway.
    lab.heal()
    code, rows, said = finish(job)
    assert (code, rows) == (0, NEW) and "used meanwhile" in said


@every_source
@pytest.mark.one_case
def test_a_forked_child_renews_its_parents_credentials(lake, service):
    need("module")
    script = f"""
        import os, time
        py.sql("FROM t").to_arrow()
        if os.fork() == 0:
            time.sleep({LIFETIME + 1})
            print(py.sql("FROM t").to_arrow().num_rows, flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(lake, script) == "2\n"
    assert len(service.requests) >= 2


@on_gcs
@pytest.mark.parametrize("source", ["service account"])
def test_a_service_account_signs_its_claims(lake, service, tmp_path):
    lake.sql("SHOW TABLES")
    signed, _, signature = service.requests[0].form["assertion"].rpartition(".")
    (tmp_path / "signature").write_bytes(base64.urlsafe_b64decode(signature + "=="))
    verify = [OPENSSL, "dgst", "-sha256", "-prverify", "private.key", "-signature", "signature"]
    subprocess.run(verify, input=signed.encode(), cwd=tmp_path, check=True)
    claims = json.loads(base64.urlsafe_b64decode(signed.partition(".")[2] + "=="))
    assert (claims["iss"], claims["aud"], claims["exp"] - claims["iat"]) == ("loader@p", service.url, 3600)


@on_lab
@pytest.mark.parametrize("source", ["web identity"])
def test_a_refused_role_is_named_and_its_token_is_not(lake, service, tmp_path):
    (tmp_path / "token").write_text("hunter2")
    said = lake.fails(ROWS)
    assert ROLE in said and "403" in said and "hunter2" not in said


@on_lab
@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("[profile other]", "no AWS profile 'p'"),
        (f"[profile p]\nrole_arn = {ROLE}\nsource_profile = p", "in a circle"),
        (f"[profile p]\nrole_arn = {ROLE}\nmfa_serial = m", "MFA"),
        ("[profile p]\ncredential_process = false", "credential_process of p"),
    ],
)
def test_a_profile_that_cannot_work_never_falls_back_on_other_keys(lake, lab, tmp_path, profile, message):
    (tmp_path / "config").write_text(profile + "\n")
    lake.variables["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    assert message in lake.using("-os3.profile=p").fails("SHOW TABLES") and lab.log() == []


@on_gcs
@pytest.mark.parametrize("source", ["google login"])
@pytest.mark.parametrize(
    ("text", "message"), [("{", "not a file of Google"), ('{"type": "external_account"}', "external_account")]
)
def test_google_credentials_that_cannot_be_used_are_named(lake, service, tmp_path, text, message):
    (tmp_path / "google.json").write_text(text)
    assert message in lake.fails(ROWS)


@on_gcs
@pytest.mark.parametrize("source", ["google login"])
def test_with_a_token_erasure_succeeds_and_the_project_pays_for_each_request(lake, lab, service):
    lab.reset()
    lake.using("-ogcs.user-project=p").sql("DELETE FROM t WHERE d = 'a'; VACUUM t RETAIN 0 HOURS")
    assert {entry["headers"]["x-goog-user-project"] for entry in lab.log()} == {"p"}
