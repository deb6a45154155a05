"""Azure's Blob service over the same buckets, as its documentation has it. Operations go by their S3 names."""

from __future__ import annotations

import re
import secrets
import time
from dataclasses import replace
from email.utils import formatdate
from urllib.parse import unquote, urlsplit

from tools.s3lab.bucket import Blob, Bucket, Upload
from tools.s3lab.wire import XML_HEAD, Request, Response, S3Error, require, tags

#: The account of this name has a hierarchical namespace.
HIERARCHICAL = "hns"
#: A blob's uncommitted blocks are an upload with this id.
BLOCKS = "blocks"
DIRECTORY = Blob.of(b"", {"x-amz-meta-hdi_isfolder": "true"})
CODES = {"NoSuchKey": "BlobNotFound", "NoSuchBucket": "ContainerNotFound", "PreconditionFailed": "ConditionNotMet"}
OPERATIONS = {
    ("GET", "list"): "ListObjectsV2",
    ("POST", "batch"): "DeleteObjects",
    ("HEAD", ""): "HeadObject",
    ("GET", ""): "GetObject",
    ("PUT", ""): "PutObject",
    ("DELETE", ""): "DeleteObject",
    ("PUT", "block"): "UploadPart",
    ("PUT", "blocklist"): "CompleteMultipartUpload",
    ("GET", "blocklist"): "ListParts",
    ("PUT", "lease"): "AbortMultipartUpload",
}


def is_for_azure(r: Request) -> bool:
    return "x-ms-version" in r.headers


def take_account(r: Request) -> str:
    """Moves the account from the start of the path to `r.account`, and gives the operation."""
    r.account, (r.bucket, _, r.key) = r.bucket, r.key.partition("/")
    r.batch = (
        [key_in(path) for path in re.findall(r"DELETE (\S+) HTTP", r.body.decode("latin-1"))]
        if r.method == "POST"
        else []
    )
    if "uncommittedblobs" in r.query.get("include", ""):
        return "ListMultipartUploads"
    if "x-ms-copy-source" in r.headers:
        return "CopyObject"
    return OPERATIONS.get((r.method, r.query.get("comp", "")), "Unsupported")


def key_in(url: str) -> str:
    return unquote(urlsplit(url).path).split("/", 3)[3]


def xml(root: str, content: str, attributes: str = "") -> Response:
    return Response(
        200, f"{XML_HEAD}<{root}{attributes}>{content}</{root}>".encode(), {"Content-Type": "application/xml"}
    )


def as_azures(response: Response) -> Response:
    now = formatdate(usegmt=True)
    headers = {
        "Date": now,
        "ETag": '"0"',
        "Last-Modified": now,
        "x-ms-creation-time": now,
        "x-ms-blob-type": "BlockBlob",
    }
    headers |= {"x-ms-server-encrypted": "true", "x-ms-request-server-encrypted": "true"}
    headers |= {re.sub("^x-amz-", "x-ms-", name): value for name, value in response.headers.items()}
    if response.status < 400 or not (found := re.search(rb"<Code>(.*?)</Code>", response.body)):
        return Response(response.status, response.body, headers)
    code = CODES.get(found[1].decode(), found[1].decode())
    return Response(
        response.status, tags("Error", Code=code, Message=code).encode(), headers | {"x-ms-error-code": code}
    )


class Container:
    """One request's work on a bucket."""

    def __init__(self, bucket: Bucket, r: Request) -> None:
        self.bucket, self.r = bucket, r
        self.is_hierarchical = r.account == HIERARCHICAL

    def apply(self, op: str) -> Response:
        handlers = {
            "ListObjectsV2": self.list_blobs,
            "ListMultipartUploads": self.list_blobs,
            "DeleteObjects": self.delete_batch,
            "HeadObject": self.get_blob,
            "GetObject": self.get_blob,
            "PutObject": lambda: self.store(self.r.body),
            "CopyObject": self.copy_blob,
            "DeleteObject": lambda: self.delete_blob(self.r.key),
            "UploadPart": self.put_block,
            "CompleteMultipartUpload": self.put_block_list,
            "ListParts": self.get_block_list,
            "AbortMultipartUpload": self.lease,
        }
        require(op in handlers, 501, "NotImplemented")
        return handlers[op]()

    def directories(self) -> set[str]:
        """Those that outlast their files, and those that the files imply, however they were written."""
        if not self.is_hierarchical:
            return set()
        for key in [*self.bucket.objects, *(key for key, _ in self.bucket.uploads)]:
            while (key := key.rpartition("/")[0]) and key not in self.bucket.directories:
                self.bucket.directories.add(key)
        return self.bucket.directories

    def exists(self, key: str) -> bool:
        return key in self.bucket.objects or (key, BLOCKS) in self.bucket.uploads

    def check_lease(self, key: str) -> None:
        holder, ends = self.bucket.leases.get(key, ("", 0.0))
        if given := self.r.headers.get("x-ms-lease-id"):
            require(given == holder, 412, "LeaseIdMismatchWithBlobOperation")
        else:
            require(time.time() >= ends, 412, "LeaseIdMissing")

    def store(self, data: bytes) -> Response:
        self.check_lease(self.r.key)
        require(
            "if-none-match" not in self.r.headers or self.r.key not in self.bucket.objects, 409, "BlobAlreadyExists"
        )
        metadata = {
            name.replace("x-ms-", "x-amz-"): v for name, v in self.r.headers.items() if name.startswith("x-ms-meta-")
        }
        blob = Blob(data, f'"0x{secrets.token_hex(8)}"', metadata)
        self.bucket.objects.put(self.r.key, blob)
        self.bucket.uploads.remove((self.r.key, BLOCKS))
        return Response(201, headers={"ETag": blob.etag})

    def get_blob(self) -> Response:
        if self.r.key not in self.bucket.objects and self.r.key in self.directories():
            return Response(headers=DIRECTORY.metadata)
        if self.bucket.config.shows_blocks and self.r.key not in self.bucket.objects and self.exists(self.r.key):
            return Response()
        return self.bucket.get_object(
            replace(self.r, headers=self.r.headers | {"range": self.r.headers.get("x-ms-range", "")})
        )

    def copy_blob(self) -> Response:
        source = self.bucket.find(key_in(self.r.headers["x-ms-copy-source"]))
        require(source.has_etag(self.r.headers.get("x-ms-source-if-match", source.etag)), 412, "SourceConditionNotMet")
        self.store(source.data)
        return Response(202, headers={"x-ms-copy-id": "1", "x-ms-copy-status": "success"})

    def delete_blob(self, key: str) -> Response:
        if key in self.directories():
            names = [*self.bucket.directories, *self.bucket.objects, *(name for name, _ in self.bucket.uploads)]
            require(not any(name.startswith(key + "/") for name in names), 409, "DirectoryIsNotEmpty")
            self.bucket.directories.remove(key)
            return Response(202)
        require(self.exists(key), 404, "BlobNotFound")
        self.check_lease(key)
        if self.bucket.config.soft_delete and key in self.bucket.objects:
            self.bucket.soft_deleted[key] = self.bucket.objects[key]
        self.bucket.objects.remove(key)
        self.bucket.uploads.remove((key, BLOCKS))
        self.bucket.leases.pop(key, None)
        return Response(202)

    def delete_batch(self) -> Response:
        require(0 < len(self.r.batch) <= 256, 400, "ExceedsMaxBatchRequestCount")
        parts = []
        for number, key in enumerate(self.r.batch):
            status, code, rule = 202, "", self.r.fault
            try:
                require(
                    not (rule and rule.action == "key_error" and re.search(rule.key, key)),
                    rule.status if rule else 0,
                    rule.code if rule else "",
                )
                self.delete_blob(key)
            except S3Error as problem:
                status, code = problem.args
            reply = f"HTTP/1.1 {status} Status\r\n" + (f"x-ms-error-code: {code}\r\n" if code else "")
            parts.append(f"--b\r\nContent-Type: application/http\r\nContent-ID: {number}\r\n\r\n{reply}\r\n")
        return Response(202, f"{''.join(parts)}--b--".encode(), {"Content-Type": "multipart/mixed; boundary=b"})

    def put_block(self) -> Response:
        require(self.r.body, 400, "InvalidHeaderValue")
        if (self.r.key, BLOCKS) not in self.bucket.uploads:
            self.bucket.uploads.put((self.r.key, BLOCKS), Upload({}))
        self.bucket.uploads[self.r.key, BLOCKS].parts[self.r.query["blockid"]] = Blob(self.r.body, "", {})
        return Response(201)

    def put_block_list(self) -> Response:
        """`Latest` also finds the blocks that the blob has now."""
        blocks: dict[str, Blob] = dict(getattr(self.bucket.objects.get(self.r.key), "blocks", {}))
        blocks |= self.bucket.uploads.get((self.r.key, BLOCKS), Upload({})).parts
        wanted = [element.text or "" for element in self.r.xml()]
        if "if-none-match" not in self.r.headers or self.r.key not in self.bucket.objects:
            require(blocks.keys() >= set(wanted), 400, "InvalidBlockList")
        response = self.store(b"".join(blocks[name].data for name in wanted if name in blocks))
        self.bucket.objects[self.r.key].blocks = {name: blocks[name] for name in wanted}
        return response

    def get_block_list(self) -> Response:
        require(self.exists(self.r.key), 404, "BlobNotFound")
        parts = self.bucket.uploads.get((self.r.key, BLOCKS), Upload({})).parts
        rows = "".join(tags("Block", Name=name, Size=len(block.data)) for name, block in parts.items())
        return xml("BlockList", f"<UncommittedBlocks>{rows}</UncommittedBlocks>")

    def lease(self) -> Response:
        require(self.exists(self.r.key), 404, "BlobNotFound")
        if self.r.headers["x-ms-lease-action"] == "release":
            self.check_lease(self.r.key)
            del self.bucket.leases[self.r.key]
            return Response()
        wanted = self.r.headers["x-ms-proposed-lease-id"]
        holder, ends = self.bucket.leases.get(self.r.key, ("", 0.0))
        require(holder == wanted or time.time() >= ends, 409, "LeaseAlreadyPresent")
        self.bucket.leases[self.r.key] = (wanted, time.time() + self.bucket.config.lease_seconds)
        return Response(201, headers={"x-ms-lease-id": wanted})

    def list_blobs(self) -> Response:
        query, include = self.r.query, self.r.query.get("include", "")
        require(
            not (self.is_hierarchical and "versions" in include),
            400,
            "FeatureNotYetSupportedForHierarchicalNamespaceAccounts",
        )
        prefix, delimiter = query.get("prefix", ""), query.get("delimiter", "")
        blobs: dict[str, Blob | None] = {key: None for key, _ in self.bucket.uploads if "uncommittedblobs" in include}
        deleted = self.bucket.soft_deleted if "deleted" in include else {}
        blobs |= deleted | dict.fromkeys(self.directories(), DIRECTORY) | self.bucket.objects
        names = set()
        for key, blob in blobs.items():
            name = key + "/" if delimiter and blob is DIRECTORY else key
            cut = name.find(delimiter, len(prefix)) if delimiter else -1
            if key.startswith(prefix):
                names.add(name if cut < 0 else name[: cut + 1])

        def place(name: str) -> str:
            return name.replace("/", "\0") if self.is_hierarchical and not delimiter else name

        after = bytes.fromhex(query.get("marker", "")).decode()
        listed = sorted((name for name in names if place(name) > place(after)), key=place)
        page = listed[: int(self.bucket.config.blobs_in_page)]
        rows = "".join(
            self.row_of(name, blobs[name], name in deleted and name not in self.bucket.objects)
            if name in blobs
            else tags("BlobPrefix", Name=name)
            for name in page
        )
        marker = tags(NextMarker=page[-1].encode().hex() if len(page) < len(listed) else "")
        return xml(
            "EnumerationResults",
            f"<Blobs>{rows}</Blobs>{marker}",
            f' ServiceEndpoint="lab" ContainerName="{self.r.bucket}"',
        )

    @staticmethod
    def row_of(name: str, blob: Blob | None, is_deleted: bool) -> str:
        """One with only uncommitted blocks has neither a time nor an ETag."""
        facts: dict[str, object] = {"Content-Length": len(blob.data) if blob else 0, "BlobType": "BlockBlob"}
        if blob:
            facts |= {"Last-Modified": formatdate(blob.modified, usegmt=True), "Etag": blob.etag.strip('"')}
        metadata = {
            k.removeprefix("x-amz-meta-"): v for k, v in (blob.metadata if blob else {}).items() if "-meta-" in k
        }
        parts = tags(Name=name, Deleted=is_deleted or None), tags("Properties", **facts), tags("Metadata", **metadata)
        return f"<Blob>{''.join(parts)}</Blob>"
