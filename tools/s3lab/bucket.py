"""What each S3 operation does to a bucket."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field, replace
from email.utils import formatdate
from typing import Any, cast

from tools.s3lab.wire import Request, Response, document, error, iso, require, tags

PAGE = 1000


@dataclass(slots=True)
class Blob:
    data: bytes
    etag: str
    metadata: dict[str, str]
    modified: float = field(default_factory=time.time)
    blocks: dict[str, Blob] = field(default_factory=dict)  # Azure's committed ones

    @staticmethod
    def of(data: bytes, metadata: dict[str, str] | None = None) -> Blob:
        return Blob(data, f'"{hashlib.md5(data).hexdigest()}"', metadata or {})

    def has_etag(self, etag: str) -> bool:
        return etag.strip('"') == self.etag.strip('"')

    def tags(self) -> dict[str, object]:
        return {"LastModified": iso(self.modified), "ETag": self.etag, "Size": len(self.data)}


@dataclass(slots=True)
class Upload:
    metadata: dict[str, str]
    parts: dict[Any, Blob] = field(default_factory=dict)  # by number, or by a block's id
    started: float = field(default_factory=time.time)


class Index(dict[Any, Any]):
    """A dict whose keys are also kept sorted in `order`. Change it with put and remove only."""

    def __init__(self) -> None:
        self.order: list[Any] = []

    def put(self, key: object, value: object) -> None:
        if key not in self:
            insort(self.order, key)
        self[key] = value

    def remove(self, key: object) -> None:
        if self.pop(key, None) is not None:
            del self.order[bisect_left(self.order, key)]


@dataclass(slots=True)
class Config:
    latency_ms: float = 0
    min_part_size: int = 5 << 20
    repeat_complete_ok: bool = False
    copy_mb_per_s: float = 100
    version_ids: bool = False
    # For Azure.
    blobs_in_page: int = 5000
    lease_seconds: float = 15
    shows_blocks: bool = False
    soft_delete: bool = False


class Bucket:
    """One bucket, with a method for each S3 operation (see HANDLERS)."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.objects = Index()  # key -> Blob
        self.uploads = Index()  # (key, upload id) -> Upload
        self.completed: dict[tuple[str, str], Response] = {}
        # For Azure.
        self.directories: set[str] = set()
        self.leases: dict[str, tuple[str, float]] = {}  # key -> (id, end)
        self.soft_deleted: dict[str, Blob] = {}

    def find(self, key: str) -> Blob:
        require(key in self.objects, 404, "NoSuchKey")
        return cast(Blob, self.objects[key])

    def upload(self, r: Request) -> Upload:
        require((r.key, r.query["uploadId"]) in self.uploads, 404, "NoSuchUpload")
        return cast(Upload, self.uploads[r.key, r.query["uploadId"]])

    def check_if_match(self, r: Request) -> None:
        if etag := r.headers.get("if-match"):
            require(self.find(r.key).has_etag(etag) or etag == "*", 412, "PreconditionFailed")

    def publish(self, r: Request, blob: Blob) -> Blob:
        self.check_if_match(r)
        if "if-none-match" in r.headers:
            require(r.headers["if-none-match"] == "*", 501, "NotImplemented")
            require(r.key not in self.objects, 412, "PreconditionFailed")
        if r.headers.get("x-oss-forbid-overwrite") == "true":
            require(r.key not in self.objects, 409, "FileAlreadyExists")
        self.objects.put(r.key, blob)
        return blob

    def head_bucket(self, _: Request) -> Response:
        return Response(headers={"x-amz-bucket-region": "us-east-1"})

    def list_objects_v2(self, r: Request) -> Response:
        prefix, delimiter = r.query.get("prefix", ""), r.query.get("delimiter", "")
        limit, token = min(r.number("max-keys", PAGE), PAGE), r.query.get("continuation-token")
        after = bytes.fromhex(token).decode() if token else r.query.get("start-after", "")
        keys = self.objects.order
        names: list[tuple[str, bool]] = []  # (name, is a common prefix); one more than fits
        i = max(bisect_left(keys, prefix), bisect_right(keys, after))
        while limit and len(names) <= limit and i < len(keys) and keys[i].startswith(prefix):
            cut = keys[i].find(delimiter, len(prefix)) if delimiter else -1
            name = keys[i] if cut < 0 else keys[i][: cut + len(delimiter)]
            i = i + 1 if cut < 0 else bisect_right(keys, name + "\U0010ffff", i + 1)
            if name > after:
                names.append((name, cut >= 0))
        page, more = names[:limit], len(names) > limit
        next_token = page[-1][0].encode().hex() if more else None
        rows = [
            tags(Delimiter=r.encode(delimiter) or None, StartAfter=r.encode(r.query.get("start-after", "")) or None),
            tags(KeyCount=len(page), MaxKeys=limit, IsTruncated=more, EncodingType=r.query.get("encoding-type")),
            tags(ContinuationToken=token, NextContinuationToken=next_token),
            *(tags("Contents", Key=r.encode(n), **self.objects[n].tags()) for n, common in page if not common),
            *(tags("CommonPrefixes", Prefix=r.encode(n)) for n, common in page if common),
        ]
        return document("ListBucketResult", *rows, Name=r.bucket, Prefix=r.encode(prefix))

    def get_object(self, r: Request) -> Response:
        blob = self.find(r.key)
        self.check_if_match(r)
        headers = {"content-type": "binary/octet-stream", **blob.metadata, "ETag": blob.etag}
        headers |= {"Last-Modified": formatdate(blob.modified, usegmt=True), "Accept-Ranges": "bytes"}
        match = re.fullmatch(r"bytes=(\d*)-(\d*)", r.headers.get("range", ""))
        if not match or not any(match.groups()):
            return Response(200, blob.data, headers)
        size, (low, high) = len(blob.data), match.groups()
        first = int(low) if low else max(size - int(high), 0)
        last = min(int(high), size - 1) if low and high else size - 1
        require(first <= last, 416, "InvalidRange")
        headers["Content-Range"] = f"bytes {first}-{last}/{size}"
        return Response(206, blob.data[first : last + 1], headers)

    head_object = get_object

    def put_object(self, r: Request) -> Response:
        etag = self.publish(r, Blob.of(r.body, r.metadata())).etag
        return Response(headers={"ETag": etag} | ({"x-amz-version-id": "1"} if self.config.version_ids else {}))

    def list_object_versions(self, r: Request) -> Response:
        return error(501, "NotImplemented")

    def copy_object(self, r: Request, source: Blob) -> Response:
        fresh = r.headers.get("x-amz-metadata-directive") == "REPLACE"
        require(fresh or source is not self.objects.get(r.key), 400, "InvalidRequest")
        blob = self.publish(r, Blob(source.data, source.etag, r.metadata() if fresh else source.metadata))
        return document("CopyObjectResult", LastModified=iso(blob.modified), ETag=blob.etag)

    def delete_object(self, r: Request) -> Response:
        self.check_if_match(r)
        self.objects.remove(r.key)
        return Response(204)

    def delete_objects(self, r: Request) -> Response:
        summed = any(h.startswith(("content-md5", "x-amz-checksum-", "x-amz-trailer")) for h in r.headers)
        require(summed, 400, "InvalidRequest")
        require(0 < len(r.batch) <= PAGE, 400, "MalformedXML")
        quiet, rule, rows = r.xml().findtext("{*}Quiet") == "true", r.fault, []
        for key in r.batch:
            if not (rule and rule.action.startswith("key_") and re.search(rule.key, key)):
                self.objects.remove(key)
                rows.append("" if quiet else tags("Deleted", Key=key))
            elif rule.action == "key_error":
                rows.append(tags("Error", Key=key, Code=rule.code, Message=rule.code))
        return document("DeleteResult", *rows)

    def create_multipart_upload(self, r: Request) -> Response:
        uid = f"{time.time_ns():x}{secrets.token_hex(8)}"  # ids sort by age, as listings do
        self.uploads.put((r.key, uid), Upload(r.metadata()))
        return document("InitiateMultipartUploadResult", Bucket=r.bucket, Key=r.key, UploadId=uid)

    def upload_part(self, r: Request) -> Response:
        number = r.number("partNumber", 0)
        require(1 <= number <= 10_000, 400, "InvalidArgument")
        part = self.upload(r).parts[number] = Blob.of(r.body)
        return Response(headers={"ETag": part.etag})

    def upload_part_copy(self, r: Request, source: Blob) -> Response:
        """The ETag is no digest of the bytes, since hashing them would take a core from the client."""
        etag = self.upload_part(replace(r, body=f"{source.etag}{r.copied_range()}".encode())).headers["ETag"]
        self.upload(r).parts[r.number("partNumber", 0)] = Blob(source.data[r.copied_range()], etag, {})
        return document("CopyPartResult", LastModified=iso(time.time()), ETag=etag)

    def complete_multipart_upload(self, r: Request) -> Response:
        name = (r.key, r.query["uploadId"])
        if self.config.repeat_complete_ok and name in self.completed:
            return self.completed[name]
        upload, wanted = self.upload(r), r.xml().findall("{*}Part")
        require(wanted, 400, "MalformedXML")
        numbers = [int(part.findtext("{*}PartNumber", "")) for part in wanted]
        require(numbers == sorted(set(numbers)), 400, "InvalidPartOrder")
        require(upload.parts.keys() >= set(numbers), 400, "InvalidPart")
        parts = [upload.parts[n] for n in numbers]
        for part, claim in zip(parts, wanted, strict=True):
            require(part.has_etag(claim.findtext("{*}ETag", "")), 400, "InvalidPart")
        require(all(len(p.data) >= self.config.min_part_size for p in parts[:-1]), 400, "EntityTooSmall")
        digest = hashlib.md5(b"".join(bytes.fromhex(p.etag[1:-1]) for p in parts)).hexdigest()
        etag = f'"{digest}-{len(parts)}"'
        self.publish(r, Blob(b"".join(p.data for p in parts), etag, upload.metadata))
        self.uploads.remove(name)
        answer = document("CompleteMultipartUploadResult", Bucket=r.bucket, Key=r.key, ETag=etag)
        return self.completed.setdefault(name, answer)

    def abort_multipart_upload(self, r: Request) -> Response:
        self.upload(r)
        self.uploads.remove((r.key, r.query["uploadId"]))
        return Response(204)

    def list_parts(self, r: Request) -> Response:
        parts, limit = self.upload(r).parts, min(r.number("max-parts", PAGE), PAGE)
        after = r.number("part-number-marker", 0)
        numbers = sorted(n for n in parts if n > after)
        page, more = numbers[:limit], len(numbers) > limit
        paging = tags(MaxParts=limit, IsTruncated=more, NextPartNumberMarker=max(page, default=0))
        rows = [tags("Part", PartNumber=n, **parts[n].tags()) for n in page]
        return document("ListPartsResult", paging, *rows, Bucket=r.bucket, Key=r.key, UploadId=r.query["uploadId"])

    def list_multipart_uploads(self, r: Request) -> Response:
        require(not r.query.get("delimiter"), 501, "NotImplemented")
        prefix, limit = r.query.get("prefix", ""), min(r.number("max-uploads", PAGE), PAGE)
        after = (r.query.get("key-marker", ""), r.query.get("upload-id-marker") or "~")
        order = self.uploads.order
        i = max(bisect_left(order, (prefix, "")), bisect_right(order, after))
        names = [name for name in order[i : i + limit + 1] if name[0].startswith(prefix)]
        page = [(r.encode(k), u, iso(self.uploads[k, u].started)) for k, u in names[:limit]]
        paging = tags(MaxUploads=limit, IsTruncated=len(names) > limit, EncodingType=r.query.get("encoding-type"))
        paging += tags(NextKeyMarker=page[-1][0], NextUploadIdMarker=page[-1][1]) if page else ""
        rows = [tags("Upload", Key=k, UploadId=u, Initiated=t) for k, u, t in page]
        return document("ListMultipartUploadsResult", paging, *rows, Bucket=r.bucket, Prefix=r.encode(prefix))
