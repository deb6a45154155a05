"""Azure's Blob service and Google Cloud Storage on loopback: Microsoft's emulator, and s3lab as a stand-in."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tools.prerequisites import need
from tools.program import ROOT
from tools.servers import ACCESS_KEY, BUCKET, SECRET_KEY, Lab, running

ACCOUNT = "flat"
ACCOUNT_KEY = base64.b64encode(SECRET_KEY.encode()).decode()


def azure_url(account: str = ACCOUNT) -> str:
    return f"abfss://{BUCKET}@{account}.dfs.core.windows.net"


def connection_string(endpoint: str, account: str = ACCOUNT) -> str:
    return f"AccountName={account};AccountKey={ACCOUNT_KEY};BlobEndpoint={endpoint}/{account}"


@dataclass
class AzureLab(Lab):
    """s3lab, where lochan speaks Azure's protocol. The tests' own client still speaks S3's."""

    account: str = ACCOUNT

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "AZURE_STORAGE_CONNECTION_STRING": connection_string(self.endpoint, self.account)
        }


class GoogleLab(Lab):
    """The same for Google's."""

    def environment(self) -> dict[str, str]:
        keys = f"gcs.hmac-access-id={ACCESS_KEY};gcs.hmac-secret={SECRET_KEY}"
        return super().environment() | {"STORAGE_EMULATOR_HOST": self.endpoint, "LOCHAN_OPTIONS": keys}


@dataclass
class Azurite:
    endpoint: str
    certificate: str | None = None

    def environment(self) -> dict[str, str]:
        return {"AZURE_STORAGE_CONNECTION_STRING": connection_string(self.endpoint), "no_proxy": "127.0.0.1,localhost"}

    def arrow_filesystem(self) -> Any:
        from pyarrow.fs import AzureFileSystem

        scheme, _, host = self.endpoint.partition("://")
        blob = {"blob_storage_authority": host, "blob_storage_scheme": scheme}
        return AzureFileSystem(
            ACCOUNT, account_key=ACCOUNT_KEY, dfs_storage_authority=host, dfs_storage_scheme=scheme, **blob
        )

    def container(self) -> Any:
        from azure.storage.blob import ContainerClient

        return ContainerClient.from_connection_string(
            connection_string(self.endpoint), BUCKET, connection_verify=self.certificate or True
        )


@contextlib.contextmanager
def azurite(certificate: str | None = None, key: str | None = None) -> Iterator[Azurite]:
    """With a certificate for `localhost` and its key, it has TLS and takes tokens too."""
    need("azurite")
    command = [str(ROOT / ".env/build/bin/node"), str(ROOT / ".env/azurite/node_modules/azurite/dist/src/blob/main.js")]
    command += ["--blobHost=127.0.0.1", "--blobPort=0", "--inMemoryPersistence", "--skipApiVersionCheck"]
    command += ["--disableTelemetry", "--disableProductStyleUrl", "--silent"]
    if certificate:
        command += [f"--cert={certificate}", f"--key={key}", "--oauth=basic"]
    variables = os.environ | {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{ACCOUNT_KEY}"}
    with running(command, env=variables, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        port = next(found[1] for line in process.stdout if (found := re.search(r"listens on .*:(\d+)", line)))
        server = Azurite(f"https://localhost:{port}" if certificate else f"http://127.0.0.1:{port}", certificate)
        server.container().create_container()
        yield server
