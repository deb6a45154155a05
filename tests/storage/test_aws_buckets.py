"""Buckets as companies set them up: encrypted, paid for by the caller, behind policies, proxies and authorities."""

import base64
import json
import re
import shlex
import subprocess

import pytest

from tests.support.crashes import APPEND, NEW, OLD, OVERWRITE, ROWS, fill
from tests.support.helpers import T, data_files, on_lab, parquet
from tests.support.issuers import limited_to
from tests.support.store_proxy import in_front_of
from tests.support.stores import Bucket
from tools import servers
from tools.program import ROOT, Lochan

OWN_KEY = base64.b64encode(bytes(range(32))).decode()
SSE = "x-amz-server-side-encryption"
CREATING = {"PutObject", "CopyObject", "CreateMultipartUpload"}
# These need a customer's key besides those.
READING = {"GetObject", "HeadObject", "UploadPart", "UploadPartCopy", "CompleteMultipartUpload", "ListParts"}
LIFE = f"{OVERWRITE}; RESTORE TABLE t TO VERSION AS OF 1; {ROWS}"
on_minio = pytest.mark.parametrize("store", ["minio"], indirect=True)
every_kind = pytest.mark.parametrize("using", ["parquet", "paimon", "iceberg"])


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    with servers.minio(tmp_path_factory.mktemp("secure"), has_tls=True) as server:
        yield server


@on_lab
def test_every_request_carries_what_it_needs_and_no_more(lake, lab):
    lake.flags += ["-os3.sse.type=kms", "-os3.sse.key=alias/k", "-os3.requester-pays=true"]
    lake.flags += ["-os3.storage-class=standard_ia", "-os3.acl=bucket-owner-full-control"]
    fill(lake, managed="false")
    assert lake.rows(LIFE) == OLD
    assert {entry["op"] for entry in lab.log()} >= CREATING | {"UploadPartCopy", "DeleteObjects"}
    paid = {"x-amz-request-payer": "requester"}
    new = {SSE: "aws:kms", f"{SSE}-aws-kms-key-id": "alias/k", "x-amz-storage-class": "STANDARD_IA"}
    new |= {"x-amz-acl": "bucket-owner-full-control"}
    for entry in lab.log():
        assert entry["headers"] == (paid | new if entry["op"] in CREATING else paid), entry


@on_lab
def test_a_customers_key_goes_with_each_read_write_and_copy(lake, lab):
    lake.flags += ["-os3.sse.type=custom", f"-os3.sse.key={OWN_KEY}"]
    fill(lake, managed="false")
    assert lake.rows(LIFE) == OLD
    for entry in lab.log():
        wanted = {f"{SSE}-customer-key": OWN_KEY} if entry["op"] in CREATING | READING else {}
        if "Copy" in entry["op"]:
            wanted["x-amz-copy-source-server-side-encryption-customer-key"] = OWN_KEY
        assert entry.get("headers", {}) == wanted, entry


@every_kind
@pytest.mark.parametrize(
    ("kind", "key"), [("s3", ""), ("kms", servers.KMS_KEY), ("custom", OWN_KEY)], ids=["s3", "kms", "own"]
)
def test_minio_encrypts_every_object(secure, tmp_path, kind, key, using):
    store = Bucket(secure)
    flags = [f"-os3.sse.type={kind}", f"--catalog=sqlite:{tmp_path}/c.db", *([f"-os3.sse.key={key}"] if key else [])]
    lake = Lochan(store.url, flags, secure.environment() | {"AWS_CA_BUNDLE": secure.certificate})
    lake.sql(
        f"CREATE TABLE t (v INT, d STRING) USING {using} PARTITIONED BY (d); INSERT INTO t VALUES (0, 'a'), (0, 'b')"
    )
    [first] = lake.column('SELECT max(version) FROM "t$history"')
    assert lake.rows(f"{OVERWRITE}; RESTORE TABLE t TO VERSION AS OF {first}; {ROWS}") == OLD
    own = {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": base64.b64decode(key)} if kind == "custom" else {}
    for path in store.files():
        head = store.client.head_object(Bucket=store.bucket, Key=store.prefix + path, **own)
        assert head.get("ServerSideEncryption", head.get("SSECustomerAlgorithm")) == (
            "aws:kms" if kind == "kms" else "AES256"
        )
    if kind == "custom":
        said = Lochan(store.url, flags[1:2], lake.variables).fails(ROWS)
        assert "s3.sse" in said and key not in said


@on_minio
def test_the_rerun_of_a_killed_append_is_noticed_although_an_etag_is_no_md5(lake, store):
    lake.flags += ["-os3.sse.type=kms", f"-os3.sse.key={servers.KMS_KEY}"]
    lake.sql(f"CREATE TABLE t (v INT, d STRING) USING parquet; {APPEND}")
    # Without its last file, the commit looks as if its job had been killed.
    store.delete(f"{T}/_lochan/log/000000000001.closed")
    assert "has already landed" in lake.sql(APPEND)
    assert lake.rows(ROWS) == NEW


@on_lab
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-os3.sse.key=alias/k"], "would not be used"),
        (["-os3.sse.type=custom", "-os3.sse.key=c2hvcnQ="], "32 bytes"),
        (["-os3.sse.type=kms", "-os3.sse.key=a\r\nx: y"], "no id, alias or ARN"),
        (["-os3.role-external-id=x"], "would not be used"),
        (["-os3.bucket.lake.endpoint=http://127.0.0.1"], "not given the general credentials"),
        (["-os3.storage-class=glacier"], "standard_ia"),
        (["-os3.bucket.lake.sse.typo=kms"], "has no option"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_any_request(lake, lab, flags, message):
    job = lake.using(*flags).start("sql", "-c", "SHOW TABLES")
    assert message in job.communicate()[1] and job.returncode != 0 and lab.log() == []


@on_minio
def test_one_statement_reaches_two_buckets_with_their_own_keys_and_endpoints(lake, store, lab):
    lab.call("seed", {"bucket": "other", "keys": ["a.parquet"], "base64": base64.b64encode(parquet(v=[5])).decode()})
    own = {"endpoint": lab.endpoint, "access-key": "a", "secret-key": "b", "session-token": "for-other"}
    both = lake.using(*(f"-os3.bucket.other.{key}={value}" for key, value in own.items()))
    assert both.column("CREATE TABLE t USING parquet AS FROM 's3://other/a.parquet'; FROM t") == [5]
    assert len(data_files(store)) == 1
    assert {(entry["bucket"], entry["token"]) for entry in lab.log()} == {("other", "for-other")}


@pytest.mark.parametrize("store", ["lab", "azure", "gcs"], indirect=True)
@pytest.mark.each_store
def test_requests_go_through_the_proxy(lake, lab):
    hosts = []

    def note(headers, forward):
        hosts.append(headers["Host"])
        return forward()

    with in_front_of(lab, note) as proxy:
        lake.variables |= {"http_proxy": proxy, "no_proxy": "", "NO_PROXY": ""}
        fill(lake, managed="false")
    assert len(hosts) == len(lab.log()) and set(hosts) == {lab.endpoint.removeprefix("http://")}


@pytest.mark.parametrize(
    "bundle",
    ["ssl/certs/ca-certificates.crt", "pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "ssl/ca-bundle.pem"],
    ids=["debian", "redhat-and-amazon", "suse"],
)
def test_the_systems_authorities_are_found(secure, tmp_path, bundle):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    lake = Lochan(Bucket(secure).url, [], secure.environment() | {"SSL_CERT_FILE": ""})
    assert "AWS_CA_BUNDLE" in lake.fails("SHOW TABLES")
    (tmp_path / bundle).parent.mkdir(parents=True)
    (tmp_path / bundle).hardlink_to(secure.certificate)
    command = shlex.join(lake.command("sql", "-c", "CREATE TABLE t AS SELECT 1 AS v"))
    in_its_own_etc = ["unshare", "-rm", "sh", "-c", f'mount --bind "$0" /etc && {command}', tmp_path]
    subprocess.run(in_its_own_etc, env=lake.environment(), check=True)


def policies_of_the_manual(store):
    """The reader's, the writer's and the consumer's."""
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "docs/guides/aws.md").read_text(), re.DOTALL)
    return [
        json.loads(block.replace("warehouse/", store.prefix).replace(":::lake", f":::{store.bucket}"))
        for block in blocks
    ]


@pytest.mark.parametrize("store", ["minio", "versioned"], indirect=True)
@pytest.mark.parametrize("using", ["parquet", "paimon"])
def test_the_manuals_policies_allow_each_role_its_work_and_no_more(lake, store, using):
    reader, writer, consumer = (limited_to(lake, store, policy) for policy in policies_of_the_manual(store))
    writer.sql(
        f"CREATE TABLE t (v INT, d STRING) USING {using} PARTITIONED BY (d) "
        f"TBLPROPERTIES ('partition.end-input-to-done' = 'true'); INSERT INTO t VALUES (0, 'a'), (0, 'b'); {OVERWRITE}"
    )
    assert reader.rows(ROWS) == NEW and reader.rows("FROM t VERSION AS OF 1 ORDER BY ALL") == OLD
    consumer.run("wait", "t", "d=a", "--timeout", "0")
    consumer.run("wait", "t", "d=c", "--timeout", "0", code=124)
    assert "403" in consumer.fails(ROWS) and "403" in consumer.fails("FROM t VERSION AS OF 1")
    assert "403" in reader.fails(APPEND)
    assert "403" in writer.fails(f"COPY t TO 's3://{store.bucket}/elsewhere.csv'")
    writer.run("recover", "t")
    assert writer.rows(f"RESTORE TABLE t TO VERSION AS OF 1; VACUUM t RETAIN 0 HOURS; {ROWS}") == OLD
    writer.sql("DROP TABLE t")
    assert store.files(T) == {}
