"""Direct access to a warehouse's files, without lochan."""

import uuid
from pathlib import Path

from tools import clouds, servers


class Disk:
    """A warehouse's files, named by their paths below it."""

    server = None

    def __init__(self, root):
        self.root = Path(root)
        self.url = str(root)

    def files(self, prefix=""):
        found = (p for p in (self.root / prefix).rglob("*") if p.is_file())
        return {str(p.relative_to(self.root / prefix)): p.stat().st_size for p in found}

    def put(self, path, data):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_bytes(data)

    def get(self, path):
        return (self.root / path).read_bytes()

    def delete(self, path):
        (self.root / path).unlink()

    def staged(self):
        return [path for path in self.files() if path.endswith(".staged")]

    def for_arrow(self, path):
        return str(self.root / path), None


class Bucket:
    """The same, on an object store."""

    def __init__(self, server, bucket=servers.BUCKET):
        self.server = server
        self.bucket = bucket
        self.client = server.client()
        self.prefix = f"w{uuid.uuid4().hex[:8]}/"
        self.url = f"s3://{self.bucket}/{self.prefix[:-1]}"

    def files(self, prefix=""):
        start = self.prefix + (prefix + "/" if prefix else "")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=start)
        return {o["Key"][len(start) :]: o["Size"] for page in pages for o in page.get("Contents", [])}

    def put(self, path, data):
        self.client.put_object(Bucket=self.bucket, Key=self.prefix + path, Body=data)

    def get(self, path):
        return self.client.get_object(Bucket=self.bucket, Key=self.prefix + path)["Body"].read()

    def delete(self, path):
        self.client.delete_object(Bucket=self.bucket, Key=self.prefix + path)

    def staged(self):
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload["Key"] for upload in uploads if upload["Key"].startswith(self.prefix)]

    def for_arrow(self, path):
        return f"{self.bucket}/{self.prefix}{path}", self.server.arrow_filesystem()


class CloudOnLab(Bucket):
    """s3lab as `azure`, as `hns`, which is Azure with a hierarchical namespace, or as `gcs`."""

    def __init__(self, lab, kind):
        account = "hns" if kind == "hns" else clouds.ACCOUNT
        super().__init__(clouds.GoogleLab(lab.endpoint) if kind == "gcs" else clouds.AzureLab(lab.endpoint, account))
        self.url = f"{f'gs://{self.bucket}' if kind == 'gcs' else clouds.azure_url(account)}/{self.prefix[:-1]}"


class AzuriteContainer:
    def __init__(self, server):
        self.server, self.client = server, server.container()
        self.prefix = f"w{uuid.uuid4().hex[:8]}/"
        self.url = f"{clouds.azure_url()}/{self.prefix[:-1]}"

    def files(self, prefix="", include=None):
        start = self.prefix + (prefix + "/" if prefix else "")
        return {blob.name[len(start) :]: blob.size for blob in self.client.list_blobs(start, include)}

    def put(self, path, data):
        self.client.upload_blob(self.prefix + path, data, overwrite=True)

    def get(self, path):
        return self.client.download_blob(self.prefix + path).readall()

    def delete(self, path):
        self.client.delete_blob(self.prefix + path)

    def staged(self):
        return sorted(self.files(include=["uncommittedblobs"]).keys() - self.files().keys())


class VersionedBucket(Bucket):
    """A new bucket that keeps old versions."""

    def __init__(self, server):
        super().__init__(server, f"versioned-{uuid.uuid4().hex[:8]}")
        self.client.create_bucket(Bucket=self.bucket)
        self.set_versioning("Enabled")

    def set_versioning(self, status):
        self.client.put_bucket_versioning(Bucket=self.bucket, VersioningConfiguration={"Status": status})

    def versions(self):
        return self.client.get_paginator("list_object_versions").paginate(Bucket=self.bucket).build_full_result()
